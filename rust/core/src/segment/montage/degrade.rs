//! What a camera does to a training montage: focus, noise and JPEG.

use std::sync::LazyLock;

use fastrand::Rng;

use crate::filter::blur_directly;
use crate::filter::resample::Kernel;
use crate::filter::transpose::transposed;
use crate::image::{Plane, View};
use crate::runtime::simd::*;
use crate::stats::matrix::{Strided, add_product};
use crate::stats::random::noise;

/// A Gaussian of `sigma` pixels, or below zero an unsharp mask of that strength.
pub(super) fn refocused(image: Plane, sigma: f32) -> Plane {
    /// Less than this changes nothing that matters.
    const SLIGHT: f32 = 0.3;
    const UNSHARP_SIGMA: f32 = 0.9;
    if (-SLIGHT / 3.0..SLIGHT).contains(&sigma) {
        return image;
    }
    let mut out = Plane::scratch(image.shape());
    blur_directly(image.view(), Kernel::Pool(if sigma > 0.0 { sigma } else { UNSHARP_SIGMA }), &mut out);
    if sigma < 0.0 {
        each_lane!(&mut out, soft, |image| (soft - image).mul_add(sigma, image));
    }
    out
}

/// Shot noise of standard deviation `level` at a brightness of 1, and some read noise.
pub(super) fn add_noise(image: &mut Plane, level: f32, rng: &mut Rng) {
    /// The brightness at which shot noise equals read noise.
    const READ: f32 = 0.25;
    let cols = image.cols;
    for row in image.chunks_mut(cols) {
        let noise = noise(rng, cols);
        each_lane!(row, value, |noise| ((value.max(0.0) + READ).sqrt() * level)
            .mul_add(noise, value)
            .max(0.0));
    }
}

/// The side of a JPEG block.
const BLOCK: usize = 8;

/// The orthonormal cosine transform of two blocks side by side: one row a sample, one column a frequency.
static COSINES: LazyLock<Plane> = LazyLock::new(|| {
    Plane::from_fn([LANES; 2], |sample, frequency| {
        let (at, k) = ((sample % BLOCK) as f32, (frequency % BLOCK) as f32);
        let scale =
            if k == 0.0 { 0.125f32 } else { 0.25 }.sqrt() * f32::from(sample / BLOCK == frequency / BLOCK);
        scale * ((at + 0.5) * k * std::f32::consts::PI / BLOCK as f32).cos()
    })
});

/// Applies `matrix` along the rows and down the columns, and leaves the plane transposed.
fn transformed(image: View, matrix: &[f32]) -> Plane {
    let along = |plane: View| {
        let mut out = Plane::filled(plane.shape(), 0.0);
        add_product(Strided::rows(plane.values, LANES), matrix, LANES, &mut out);
        out
    };
    along(transposed(along(image).view()).view())
}

/// Quantises the cosine transform of each block, as JPEG does. The image's mean is about 1, and its sides
/// are multiples of 16.
pub(super) fn compressed(mut image: Plane, quality: f32) -> Plane {
    /// The stored level of a brightness of 1. A square root stands for sRGB.
    const MID_LEVEL: f32 = 125.0;
    each_lane!(&mut image, value, || value.sqrt() * MID_LEVEL);
    let mut bins = transformed(image.view(), &COSINES);
    // A smooth fit to the standard's table of steps, scaled for the quality as its reference library does.
    let step = |u: usize, v: usize| (10.0 + 1.9 * (u * u + v * v) as f32).min(105.0) * (2.0 - quality / 50.0);
    let steps_of = Plane::from_fn([BLOCK, bins.cols], |u, v| step(u, v % BLOCK));
    for (y, row) in bins.chunks_mut(steps_of.cols).enumerate() {
        let step = steps_of.row(y % BLOCK);
        each_lane!(row, bin, |step| (bin / step).round_ties_even() * step);
    }
    let mut image = transformed(bins.view(), &transposed(COSINES.view()));
    each_lane!(&mut image, level, || level * level * (MID_LEVEL * MID_LEVEL).recip());
    image
}
