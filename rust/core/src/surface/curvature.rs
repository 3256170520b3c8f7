//! Derivatives of the slopes: curvature, and the curl that a true surface cannot have.

use super::fields::Surface;
use super::height::differences;
use crate::runtime::buffer::Buffer;
use crate::runtime::error::Result;
use crate::runtime::parallel::{band_rows, for_band_pairs, total};
use crate::runtime::simd::*;

/// A change of slope from pixel to pixel past which the curl counts no more.
const CREASE: f32 = 0.2;

/// The derivatives of p and q along one row.
struct Second {
    px: Buffer,
    py: Buffer,
    qx: Buffer,
    qy: Buffer,
}

impl Second {
    /// Zero wherever a difference would reach outside the mask.
    fn of(surface: Surface, y: usize) -> Self {
        let [rows, cols] = surface.shape();
        let [mut px, mut py, mut qx, mut qy] = [(); 4].map(|_| Buffer::scratch(cols));
        differences(surface.p, y, &mut px, &mut py);
        differences(surface.q, y, &mut qx, &mut qy);
        if let Some(mask) = surface.mask {
            let [above, here, below] =
                [y.saturating_sub(1), y, (y + 1).min(rows - 1)].map(|y| &mask[y * cols..][..cols]);
            for x in 0..cols {
                if !(above[x]
                    && below[x]
                    && here[x]
                    && here[x.saturating_sub(1)]
                    && here[(x + 1).min(cols - 1)])
                {
                    (px[x], py[x], qx[x], qy[x]) = (0.0, 0.0, 0.0, 0.0);
                }
            }
        }
        Self { px, py, qx, qy }
    }
}

/// Mean curvature, positive on a bump, and Gaussian curvature; per pixel and per square pixel.
pub fn curvature(surface: Surface, mean: &mut [f32], gaussian: &mut [f32]) -> Result<()> {
    surface.expect_plane(mean)?;
    surface.expect_plane(gaussian)?;
    let cols = surface.p.cols;
    for_band_pairs(mean, gaussian, cols, |first, mean, gaussian| {
        for (y, (mean, gaussian)) in (first..).zip(mean.chunks_mut(cols).zip(gaussian.chunks_mut(cols))) {
            let second = Second::of(surface, y);
            vectorized!(simd => for at in steps(cols) {
                let (p, q) = (load(simd, surface.p.row(y), at), load(simd, surface.q.row(y), at));
                let (xx, yy) = (load(simd, &second.px, at), load(simd, &second.qy, at));
                let xy = (load(simd, &second.py, at) + load(simd, &second.qx, at)) * 0.5;
                let cosine = inverse_root(p * p + q * q + 1.0);
                let square = cosine * cosine;
                let bend = (q * q + 1.0) * xx - p * q * xy * 2.0 + (p * p + 1.0) * yy;
                store(bend * -0.5 * square * cosine, mean, at);
                store((xx * yy - xy * xy) * square * square, gaussian, at);
            });
        }
    });
    Ok(())
}

/// The mean magnitude of the curl `dp/dy - dq/dx`, over that of the four derivatives' root sum of squares.
pub fn curl(surface: Surface) -> f64 {
    let [rows, cols] = surface.shape();
    let [curl, size] = total(rows, band_rows(cols), |band| {
        let (mut sums, mut row) = ([0.0; 2], Buffer::scratch(cols));
        for Second { px, py, qx, qy } in band.map(|y| Second::of(surface, y)) {
            // Creases and failed pixels are compressed, so that they do not outvote the rest.
            each_lane!(&mut row, |px, py, qx, qy| (py - qx).abs() / softened(px, py, qx, qy));
            sums[0] += sum(&row);
            each_lane!(&mut row, |px, py, qx, qy| magnitude(px, py, qx, qy) / softened(px, py, qx, qy));
            sums[1] += sum(&row);
        }
        sums
    });
    curl / size.max(1e-30)
}

#[inline(always)]
fn magnitude<S: Simd>(a: Lanes<S>, b: Lanes<S>, c: Lanes<S>, d: Lanes<S>) -> Lanes<S> {
    (a * a + b * b + c * c + d * d).sqrt()
}

#[inline(always)]
fn softened<S: Simd>(a: Lanes<S>, b: Lanes<S>, c: Lanes<S>, d: Lanes<S>) -> Lanes<S> {
    magnitude(a, b, c, d) + CREASE
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::Plane;

    /// Slopes that are linear in x and y, with these rates: p by x and y, then q by x and y.
    fn with_rates<T>([px, py, qx, qy]: [f32; 4], measure: impl Fn(Surface) -> T) -> T {
        let linear = |by_x: f32, by_y: f32| {
            Plane::from_fn([9, 9], |y, x| by_x * (x as f32 - 4.0) + by_y * (4.0 - y as f32))
        };
        let (p, q) = (linear(px, py), linear(qx, qy));
        measure(Surface::new(p.view(), q.view(), p.view(), None).unwrap())
    }

    #[test]
    fn a_quadric_has_its_closed_forms() {
        let (mean, gaussian) = with_rates([-0.2, 0.1, 0.1, -0.4], |surface| {
            let (mut mean, mut gaussian) = ([0.0; 81], [0.0; 81]);
            curvature(surface, &mut mean, &mut gaussian).unwrap();
            (mean, gaussian)
        });
        assert!((mean[40] - 0.3).abs() < 1e-5 && (gaussian[40] - 0.07).abs() < 1e-5);
        // Three pixels to the right, p is -0.6 and q is 0.3.
        let bend = 1.09 * -0.2 + 2.0 * 0.18 * 0.1 + 1.36 * -0.4;
        assert!((mean[43] + 0.5 * bend / 1.45f32.powf(1.5)).abs() < 1e-5);
        assert!((gaussian[43] - 0.07 / 1.45 / 1.45).abs() < 1e-5);
    }

    #[test]
    fn only_slopes_of_no_surface_have_curl() {
        assert!(with_rates([0.3, 0.1, 0.1, -0.2], curl) < 1e-5);
        assert!((with_rates([0.0, 0.1, -0.1, 0.0], curl) - 2f64.sqrt()).abs() < 1e-4);
    }
}
