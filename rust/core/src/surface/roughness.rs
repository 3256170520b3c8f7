//! Roughness: thesis 2.7 to 2.9, and the height and hybrid parameters of ISO 25178-2.

use nalgebra::{SMatrix, SVector};

use super::fields::{Surface, bounded, clear_outside};
use super::height::differences;
use crate::filter::{blurred, blurred_within};
use crate::image::{Plane, Shape, View};
use crate::runtime::buffer::Buffer;
use crate::runtime::error::{Error, Result, expect_range, expect_shape};
use crate::runtime::parallel::{band_rows, for_rows, for_runs, map, spans, total};
use crate::runtime::simd::*;

/// The Gaussian of ISO 16610-61 passes half the amplitude at its cut-off: sigma = sqrt(ln 2 / 2) / pi of it.
const SIGMA_PER_CUTOFF: f32 = 0.187_39;
/// Where less of that Gaussian than this lies in the mask, its mean is mostly rounding, and fades to 0.
const LEAST_COVER: f32 = 1e-4;
/// Slope histograms have this many bins from -1 to 1 (thesis appendix B).
const BINS: usize = 256;

/// Heights are in pixels.
#[derive(Debug, Clone)]
pub struct Roughness {
    /// Thesis 2.7, about each row's own mean line, averaged over the rows.
    pub rms: f64,
    /// Thesis 2.8, likewise.
    pub centre_line_average: f64,
    /// The absolute average slope ratio, thesis 2.9.
    pub aasr: f64,
    /// The mean magnitude of the height.
    pub sa: f64,
    /// The RMS height.
    pub sq: f64,
    /// The skewness of the height.
    pub ssk: f64,
    /// The kurtosis of the height.
    pub sku: f64,
    /// The RMS slope.
    pub sdq: f64,
    /// The area that the relief adds: a ratio, not a percentage.
    pub sdr: f64,
    /// The share of the pixels in each bin, for p and for q.
    pub histograms: [Vec<f64>; 2],
}

/// The least-squares polynomial of a height, with `terms` terms from 1, x, y, xx, xy, yy. It writes the row asked for.
fn form(surface: Surface, height: View, terms: usize) -> impl Fn(usize, &mut [f32]) + Sync + use<> {
    const POWERS: [[usize; 2]; 6] = [[0, 0], [1, 0], [0, 1], [2, 0], [1, 1], [0, 2]];
    let unit = |at: usize, len: usize| (2 * at + 1) as f32 / len as f32 - 1.0;
    let xs: Vec<Vec<f32>> =
        (0..5).map(|n| (0..height.cols).map(|x| unit(x, height.cols).powi(n)).collect()).collect();
    let sums: [f64; 42] = total(height.rows, band_rows(height.cols), |band| {
        let (mut sums, mut inside) = ([0.0; 42], Buffer::scratch(height.cols));
        for y in band {
            let ys = [0, 1, 2, 3, 4].map(|n| f64::from(unit(y, height.rows)).powi(n));
            surface.read_weight(y * height.cols, &mut inside);
            let (area, z) = ([0, 1, 2, 3, 4].map(|n| dot(&inside, &xs[n])), height.row(y));
            each_lane!(&mut inside, weight, |z| z * weight);
            let moment = [0, 1, 2].map(|n| dot(&inside, &xs[n]));
            for (i, [a, b]) in POWERS.into_iter().enumerate().take(terms) {
                sums[36 + i] += moment[a] * ys[b];
                for (j, [c, d]) in POWERS.into_iter().enumerate().take(terms) {
                    sums[6 * i + j] += area[a + c] * ys[b + d];
                }
            }
        }
        sums
    });
    let normal = SMatrix::<f64, 6, 6>::from_row_slice(&sums[..36]) + SMatrix::identity() * (1e-12 * sums[0]);
    let c = normal
        .cholesky()
        .map_or(SVector::zeros(), |solver| solver.solve(&SVector::from_row_slice(&sums[36..])))
        .cast::<f32>();
    let rows = height.rows;
    move |row, out| {
        let (x, y) = (&xs[1], unit(row, rows));
        each_lane!(out, |x| x.mul_add(c[3], c[1] + c[4] * y).mul_add(x, c[0] + (c[2] + c[5] * y) * y));
    }
}

/// Writes the trend of a height map: its plane, or with a cut-off its quadratic form and its waviness.
fn write_trend(surface: Surface, height: View, cutoff: Option<f32>, out: &mut [f32]) -> Result<()> {
    let Some(cutoff) = cutoff else {
        for_rows(out, height.cols, form(surface, height, 3));
        return Ok(());
    };
    expect_range("the cut-off in pixels", cutoff.into(), cutoff >= 2.0, "at least 2")?;
    // The form goes first, since a mirrored border would leave a dome's rim behind.
    let (form, sigma) = (form(surface, height, 6), SIGMA_PER_CUTOFF * cutoff);
    // This is `blurred_within`, with `out` for two more planes that it would need.
    let cover = surface.mask.map(|_| {
        for_runs(out, |span, out| surface.read_weight(span.start, out));
        blurred(View::new(height.shape(), out), sigma)
    });
    for_rows(out, height.cols, |y, out| {
        form(y, out);
        subtract_from(surface, height, y, out);
    });
    let waviness = blurred(View::new(height.shape(), out), sigma);
    for_rows(out, height.cols, |y, out| {
        form(y, out);
        match (waviness.row(y), cover.as_ref().map(|cover| cover.row(y))) {
            (waviness, None) => each_lane!(out, form, |waviness| form + waviness),
            (waviness, Some(cover)) => {
                each_lane!(out, form, |waviness, cover| form + waviness / cover.max(LEAST_COVER))
            }
        }
    });
    Ok(())
}

/// Replaces row `y` of a trend by the height less that, and by zero outside the mask.
fn subtract_from(surface: Surface, height: View, y: usize, trend: &mut [f32]) {
    let z = height.row(y);
    each_lane!(&mut *trend, slow, |z| z - slow);
    if let Some(mask) = surface.mask {
        clear_outside(&mask[y * height.cols..], trend);
    }
}

/// The height of `surface` less its plane and, given a cut-off in pixels, all longer wavelengths.
pub fn without_trend(surface: Surface, height: View, cutoff: Option<f32>, out: &mut [f32]) -> Result<()> {
    expect_shape("the height", &height.shape(), &surface.shape())?;
    surface.expect_plane(out)?;
    write_trend(surface, height, cutoff, out)?;
    for_rows(out, height.cols, |y, out| subtract_from(surface, height, y, out));
    Ok(())
}

/// Takes from a map of slopes, within the mask, what changes more slowly than a Gaussian of `sigma` pixels.
pub fn without_slow_slope(shape: Shape, mask: Option<&[bool]>, sigma: f32, slope: &mut [f32]) -> Result<()> {
    let pixels = shape[0] * shape[1];
    expect_shape("the slopes", &[slope.len(), mask.map_or(pixels, <[bool]>::len)], &[pixels; 2])?;
    expect_range("sigma", sigma.into(), sigma > 0.0, "above 0")?;
    // Steep slopes are held to 45 degrees, so that failed pixels do not tilt their neighbours.
    let mut gentle = Plane::scratch(shape);
    each_lane!(&mut gentle, |slope| slope.max(-1.0).min(1.0));
    let Some(mask) = mask else {
        let slow = blurred(gentle.view(), sigma);
        each_lane!(slope, slope, |slow| slope - slow);
        return Ok(());
    };
    let weight = Plane::from_fn(shape, |y, x| mask[y * shape[1] + x].into());
    let slow = blurred_within(gentle.view(), weight.view(), sigma);
    each_lane!(slope, slope, |slow, weight| slope - slow * weight);
    Ok(())
}

/// Measures what [`without_trend`] leaves. Slopes are the measured ones, less those of the trend.
pub fn roughness(surface: Surface, height: View, cutoff: Option<f32>) -> Result<Roughness> {
    expect_shape("the height", &height.shape(), &surface.shape())?;
    let ([rows, cols], mut trend) = (surface.shape(), Plane::scratch(surface.shape()));
    write_trend(surface, height, cutoff, &mut trend)?;
    let [area, volume] = total(rows, band_rows(cols), |band| {
        let mut inside = Buffer::scratch(cols);
        band.fold([0.0; 2], |[area, volume], y| {
            surface.read_weight(y * cols, &mut inside);
            [area + sum(&inside), volume + dot(height.row(y), &inside) - dot(trend.row(y), &inside)]
        })
    });
    if area == 0.0 {
        return Err(Error::Empty("the mask"));
    }
    let level = (volume / area) as f32;
    let parts = map(spans(rows, band_rows(cols)), |band| {
        let (mut sums, mut counts) = ([0.0; 9], vec![[0u32; BINS + 2]; 2]);
        let [mut z, mut p, mut q, mut work, mut inside] = [(); 5].map(|_| Buffer::scratch(cols));
        for y in band {
            surface.read_weight(y * cols, &mut inside);
            let (inside, raw, slow, raw_p, raw_q) =
                (&inside[..], height.row(y), trend.row(y), surface.p.row(y), surface.q.row(y));
            differences(trend.view(), y, &mut p, &mut q);
            each_lane!(&mut z, |raw, slow, inside| (raw - slow - level) * inside);
            each_lane!(&mut p, slow, |raw_p, inside| (bounded(raw_p) - slow) * inside);
            each_lane!(&mut q, slow, |raw_q, inside| (bounded(raw_q) - slow) * inside);
            macro_rules! total_of {
                ($($formula:tt)*) => {{
                    each_lane!(&mut work, $($formula)*);
                    sum(&work)
                }};
            }
            let length = sum(inside);
            let line = (sum(&z) / length.max(1.0)) as f32;
            let terms = [
                (total_of!(|z, inside| (z - line) * (z - line) * inside) * length).sqrt(),
                total_of!(|z, inside| (z - line).abs() * inside),
                total_of!(|p, q| (p.abs() + q.abs()) * 0.5),
                total_of!(|z| z.abs()),
                total_of!(|z| z * z),
                total_of!(|z| z * z * z),
                total_of!(|z| z * z * z * z),
                total_of!(|p, q| p * p + q * q),
                total_of!(|p, q| (p * p + q * q) / ((p * p + q * q + 1.0).sqrt() + 1.0)),
            ];
            sums = std::array::from_fn(|i| sums[i] + terms[i]);
            for (slopes, counts) in [&p, &q].into_iter().zip(&mut counts) {
                for (slope, &inside) in slopes.iter().zip(inside) {
                    counts[(((slope + 1.0) * (BINS / 2) as f32 + 1.0) as usize).min(BINS + 1)] +=
                        inside as u32;
                }
            }
        }
        (sums, counts)
    });
    let [rms, centre_line_average, aasr, sa, z2, z3, z4, slope2, sdr] =
        std::array::from_fn(|i| parts.iter().map(|part| part.0[i]).sum::<f64>() / area);
    let share =
        |axis: usize, bin: usize| parts.iter().map(|part| f64::from(part.1[axis][bin])).sum::<f64>() / area;
    let spread = z2.max(1e-30);
    Ok(Roughness {
        rms,
        centre_line_average,
        aasr,
        sa,
        sq: z2.sqrt(),
        ssk: z3 / spread.powf(1.5),
        sku: z4 / (spread * spread),
        sdq: slope2.sqrt(),
        sdr,
        histograms: [0, 1].map(|axis| (1..=BINS).map(|bin| share(axis, bin)).collect()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wave_on_a_slope_has_its_closed_forms() {
        let (shape, k) = ([8, 800], std::f32::consts::TAU / 40.0);
        let z = Plane::from_fn(shape, |y, x| {
            2.0 * (k * (x as f32 + 0.5)).cos() + 0.1 * x as f32 - 0.2 * y as f32
        });
        let p = Plane::from_fn(shape, |_, x| 0.1 - 2.0 * k * (k * (x as f32 + 0.5)).sin());
        let q = Plane::filled(shape, 0.2);
        let found =
            roughness(Surface::new(p.view(), q.view(), q.view(), None).unwrap(), z.view(), None).unwrap();
        let (root, pi, slope) = (2f64.sqrt(), std::f64::consts::PI, 2.0 * f64::from(k));
        for (found, expected) in [
            (found.rms, root),
            (found.sq, root),
            (found.centre_line_average, 4.0 / pi),
            (found.sa, 4.0 / pi),
            (found.ssk + 1.0, 1.0),
            (found.sku, 1.5),
            (found.aasr, slope / pi),
            (found.sdq, slope / root),
            (found.sdr, slope.powi(2) / 4.0 - 3.0 * slope.powi(4) / 64.0),
            (found.histograms[1][BINS / 2 - 1] + found.histograms[1][BINS / 2], 1.0),
        ] {
            assert!((found / expected - 1.0).abs() < 0.005, "{found} is not {expected}");
        }
    }

    #[test]
    fn a_dome_goes_whatever_lies_outside_the_mask() {
        let mask: Vec<bool> = (0..30 * 40).map(|i| i % 40 < 25).collect();
        let z =
            Plane::from_fn(
                [30, 40],
                |y, x| if x < 25 { (x * x + 2 * y * y + x * y) as f32 / 100.0 } else { 99.0 },
            );
        let mut out = Plane::scratch([30, 40]);
        without_trend(
            Surface::new(z.view(), z.view(), z.view(), Some(&mask)).unwrap(),
            z.view(),
            Some(20.0),
            &mut out,
        )
        .unwrap();
        assert!(out.iter().all(|rest| rest.abs() < 1e-3));
    }

    #[test]
    fn a_steady_slope_goes_and_a_ripple_stays() {
        let mask: Vec<bool> = (0..40 * 40).map(|i| i / 40 < 30).collect();
        for mask in [None, Some(&mask[..])] {
            let mut slope = Plane::from_fn([40, 40], |_, x| if x % 2 == 0 { 0.4 } else { 0.2 });
            without_slow_slope([40, 40], mask, 3.0, &mut slope).unwrap();
            assert!((slope.row(29)[20] - 0.1).abs() < 1e-3 && (slope.row(29)[21] + 0.1).abs() < 1e-3);
        }
    }
}
