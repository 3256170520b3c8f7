//! What is known of a part at each pixel, and the step from one level of its pyramid to the next.

use crate::filter::resample::weighted_sum;
use crate::image::{Border, Shape, View};
use crate::runtime::buffer::Buffer;
use crate::runtime::error::{Error, Result, expect_shape};
use crate::runtime::parallel::{for_bands, for_runs};
use crate::runtime::simd::*;

/// The weights of the four pixels around the middle of two.
const TENT: [f32; 4] = [0.125, 0.375, 0.375, 0.125];

/// One level of a part's pyramid. All planes have one shape.
#[derive(Debug, Clone, Copy)]
pub struct Fields<'a> {
    pub(super) brightness: View<'a>,
    pub(super) slopes: Option<[View<'a>; 2]>,
    pub(super) chroma: Option<[View<'a>; 2]>,
    pub(super) cover: Option<View<'a>>,
}

impl<'a> Fields<'a> {
    /// From log brightness, the slopes p and q, the chroma, and a `cover` that is 1 where a pixel lies wholly
    /// on the part.
    pub fn new(
        brightness: View<'a>,
        slopes: Option<[View<'a>; 2]>,
        chroma: Option<[View<'a>; 2]>,
        cover: Option<View<'a>>,
    ) -> Result<Self> {
        for plane in slopes.iter().chain(&chroma).flatten().chain(&cover) {
            expect_shape("a field of the part", &plane.shape(), &brightness.shape())?;
        }
        Ok(Self { brightness, slopes, chroma, cover })
    }

    /// Rows and columns.
    pub fn shape(&self) -> Shape {
        self.brightness.shape()
    }
}

/// Replaces linear values by `ln(linear / mean + floor)`, which no change of exposure alters.
///
/// `floor` keeps the noise of shadows small.
pub fn log_brightness(values: &mut [f32], mean: f32, floor: f32) {
    let gain = mean.max(f32::MIN_POSITIVE).recip();
    for_runs(values, |_, run| {
        each_lane!(run, linear, || ln((linear.max_precise(0.0) * gain).min(f32::MAX) + floor));
    });
}

/// The next level of a pyramid for each plane: each pixel stands for 2 x 2, and odd sides round up.
///
/// `out` holds the planes one after another. The general resampler is slower, since it transposes.
pub fn halve(planes: &[View], out: &mut [f32]) -> Result<()> {
    let shape = planes.first().ok_or(Error::Empty("the list of planes"))?.shape();
    planes.iter().try_for_each(|plane| expect_shape("a plane", &plane.shape(), &shape))?;
    let [rows, cols] = shape.map(|len| len.div_ceil(2));
    expect_shape("the output", &[out.len()], &[planes.len() * rows * cols])?;
    for_bands(out, cols, |first, band| {
        // Pixel x of a row lies at LANES + x here.
        let mut smooth = Buffer::filled(shape[1] + 4 * LANES, 0.0);
        for (index, out) in (first..).zip(band.chunks_mut(cols)) {
            let (plane, y) = (planes[index / rows], (index % rows) as isize);
            let starts =
                [-1, 0, 1, 2].map(|down| Border::Reflect.index(2 * y + down, plane.rows) * plane.cols);
            weighted_sum(plane.values, &starts, &TENT, &mut smooth[LANES..][..plane.cols]);
            for x in [-1, plane.cols as isize, plane.cols as isize + 1] {
                smooth[LANES.wrapping_add_signed(x)] = smooth[LANES + Border::Reflect.index(x, plane.cols)];
            }
            vectorized!(simd => for x in steps(cols) {
                let run = &smooth[LANES - 1 + 2 * x..];
                // The even and the odd lanes of `a b` are the first two pixels of each four; `c d` has the
                // rest.
                let (a, b) = (load(simd, run, 0), load(simd, run, LANES));
                let (c, d) = (load(simd, run, 2), load(simd, run, 2 + LANES));
                let (outer, inner) = (a.unzip_low(b) + c.unzip_high(d), a.unzip_high(b) + c.unzip_low(d));
                store(outer.mul_add(TENT[0], inner * TENT[1]), out, x);
            });
        }
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::Plane;

    #[test]
    fn halving_samples_a_ramp_between_its_pixels() {
        let planes = [1.0, -2.0].map(|gain| Plane::from_fn([9, 71], |y, x| gain * (100 * y + x) as f32));
        let mut out = vec![0.0; 2 * 5 * 36];
        halve(&[planes[0].view(), planes[1].view()], &mut out).unwrap();
        for x in 1..35 {
            let middle = 250.0 + 2.0 * x as f32 + 0.5;
            assert_eq!([out[36 + x], out[6 * 36 + x]], [middle, -2.0 * middle]);
        }
        // Mirrored: columns 0 0 1 2, and 69 70 70 69.
        assert_eq!([out[36], out[71]], [250.625, 319.75]);
    }

    #[test]
    fn brightness_is_relative_and_has_a_floor() {
        let mut out = [0.5, 2.0, -1.0, f32::NAN];
        log_brightness(&mut out, 0.5, 0.25);
        for (found, expected) in out.iter().zip([1.25_f32, 4.25, 0.25, 0.25]) {
            assert!((found - expected.ln()).abs() < 1e-6);
        }
    }
}
