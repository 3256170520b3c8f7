//! The Gaussian filter with a mirrored border, at a cost that does not grow with its width.

use super::resample::{GAUSSIAN_REACH, Kernel, Taps, enlarge, shrink, weighted_sum};
use crate::image::Image;
use crate::image::{Border, Plane, View};
use crate::runtime::buffer::Buffer;
use crate::runtime::error::{Result, expect_range, expect_shape};
use crate::runtime::parallel::for_bands;
use crate::runtime::simd::*;

/// Samples a standard deviation at which a smoothed signal aliases by less than 1e-4.
pub(crate) const SAMPLES_PER_SIGMA: f32 = 1.5;

/// A finer grid than this saves less than going to it and back costs.
const LEAST_STEP: usize = 3;
/// Below this weight a mean is mostly rounding, and fades to 0.
const LEAST_COVER: f32 = 1e-4;

/// Smooths `image` into the row-major `out` (thesis 5.20).
pub fn gaussian(image: Image, sigma: f32, out: &mut [f32]) -> Result<()> {
    let [rows, cols] = image.shape();
    expect_range("sigma", sigma.into(), sigma >= 0.0, "0 or more pixels")?;
    expect_shape("the output", &[out.len()], &[rows * cols])?;
    match image.as_view() {
        Some(view) => blur_into(view, sigma, out),
        None => blur_into(image.read([0, 0], [rows, cols], Border::Reflect).view(), sigma, out),
    }
    Ok(())
}

pub(crate) fn blurred(source: View, sigma: f32) -> Plane {
    let mut out = Plane::scratch(source.shape());
    blur_into(source, sigma, &mut out);
    out
}

/// The Gaussian mean of the values that have weight (normalised convolution); 0 far from any.
pub(crate) fn blurred_within(source: View, weight: View, sigma: f32) -> Plane {
    let (mut weighted, values, weights) = (Plane::scratch(source.shape()), source.values, weight.values);
    each_lane!(&mut weighted, |values, weights| values * weights);
    let (mut mean, cover) = (blurred(weighted.view(), sigma), blurred(weight, sigma));
    each_lane!(&mut mean, total, |cover| total / cover.max(LEAST_COVER));
    mean
}

fn blur_into(source: View, sigma: f32, out: &mut [f32]) {
    // Wider than this, the mirrored image blurs to its mean.
    let sigma = sigma.min(2.0 * source.rows.max(source.cols) as f32);
    let step = (sigma / SAMPLES_PER_SIGMA) as usize;
    if step < LEAST_STEP {
        return blur_directly(source, Kernel::Gaussian(sigma), out);
    }
    // Two Gaussians of sigma / sqrt(2), one down to a coarse grid and one back up, make one of sigma.
    let half = sigma * std::f32::consts::FRAC_1_SQRT_2;
    let margin = (GAUSSIAN_REACH * half / step as f32) as usize + 2;
    let down = source.shape().map(|len| {
        let start = -((margin * step) as f32);
        Taps::shrinking(len / step + 2 * margin + 1, start, step, Kernel::Gaussian(half), Border::Reflect)
    });
    let up = source
        .shape()
        .map(|len| Taps::enlarging(len, margin as f32, step, Kernel::Gaussian(half / step as f32)));
    enlarge(shrink(source, &down).view(), &up, out);
}

/// Both passes on one row at a time, so that the intermediate result never leaves the cache.
pub(crate) fn blur_directly(source: View, kernel: Kernel, out: &mut [f32]) {
    let cols = source.cols;
    let down = Taps::shrinking(source.rows, 0.0, 1, kernel, Border::Reflect);
    let weights = down.at(0).1;
    let (radius, margin) = (weights.len() / 2, (weights.len() / 2).next_multiple_of(LANES));
    let shifts: Vec<usize> = (margin - radius..=margin + radius).collect();
    for_bands(out, cols, |first, band| {
        let (mut row, mut starts) = (Buffer::scratch(cols + 2 * margin), shifts.clone());
        for (y, out) in band.chunks_mut(cols).enumerate() {
            down.source_rows(first + y, source, &mut starts);
            weighted_sum(source.values, &starts, weights, &mut row[margin..margin + cols]);
            for i in 0..radius {
                row[margin - 1 - i] = row[margin + Border::Reflect.index(i as isize, cols)];
                row[margin + cols + i] =
                    row[margin + Border::Reflect.index(cols as isize - 1 - i as isize, cols)];
            }
            weighted_sum(&row, &shifts, weights, out);
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wave_that_fits_the_mirror_fades_by_the_transfer_function() {
        let frequency = std::f32::consts::PI * 3.0 / 90.0;
        let wave = Plane::from_fn([90, 90], |y, x| {
            [y, x].map(|at| (frequency * (at as f32 + 0.5)).cos()).iter().product()
        });
        for sigma in [1.5, 4.0, 9.0] {
            let (found, gain) = (blurred(wave.view(), sigma), (-(sigma * frequency).powi(2)).exp());
            assert!(found.iter().zip(&wave[..]).all(|(found, value)| (found - gain * value).abs() < 1e-3));
        }
    }

    #[test]
    fn values_without_weight_do_not_count() {
        let weight = Plane::from_fn([8, 8], |_, x| f32::from(x != 3));
        let source = Plane::from_fn([8, 8], |_, x| if x == 3 { 99.0 } else { 2.0 });
        assert!(
            blurred_within(source.view(), weight.view(), 1.0).iter().all(|mean| (mean - 2.0).abs() < 1e-5)
        );
    }
}
