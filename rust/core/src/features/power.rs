//! Power spectra of a patch's slopes and albedo.

use std::f32::consts::PI;

use super::patches::Patch;
use crate::filter::blurred;
use crate::filter::fft::batch::Complex;
use crate::filter::fft::{Spectrum, next_fast};
use crate::image::{Plane, Shape};
use crate::runtime::parallel::map;
use crate::runtime::simd::*;

/// The width over which a window falls to zero at a mask's edge, as a Gaussian's sigma in pixels.
const MASK_TAPER: f32 = 3.0;
/// The width of a disc's soft rim, and where the rim ends, as shares of half the side.
const RIM: f32 = 0.3;
const RIM_END: f32 = 1.03;

/// Hann's window. The paper states none.
pub(crate) fn hann(shape: Shape) -> Plane {
    let [down, across] = shape
        .map(|len| (0..len).map(|i| (PI * (i as f32 + 0.5) / len as f32).sin().powi(2)).collect::<Vec<_>>());
    Plane::from_fn(shape, |y, x| down[y] * across[x])
}

/// A disc with a soft rim. It keeps more of a patch than Hann's, and spreads power in no direction of its own.
pub(crate) fn disc(side: usize) -> Plane {
    let unit = |at: usize| (2 * at + 1) as f32 / side as f32 - 1.0;
    Plane::from_fn([side; 2], |y, x| {
        (PI / 2.0 * ((RIM_END - unit(y).hypot(unit(x))) / RIM).clamp(0.0, 1.0)).sin().powi(2)
    })
}

/// The shape of the [`densities`] of a transform of `shape`.
pub(crate) fn half_plane([rows, cols]: Shape) -> Shape {
    [cols + 1, (rows / 2 + 1).next_multiple_of(LANES)]
}

/// The power densities of some fields, on the half plane `ky >= 0`, with `ky` counted down the image.
///
/// There is a row for each `kx` from minus to plus half the columns, and a column for each `ky` and a few more.
/// Patches that are not of a fast size are padded with zeros.
pub(crate) fn densities<const N: usize>(
    fields: &[Plane; N],
    weight: Option<&Plane>,
    window: &Plane,
) -> [Plane; N] {
    let ([rows, cols], padded) = (window.shape(), window.shape().map(next_fast));
    // A mask's edge is tapered too, or it would spread power over all frequencies.
    let masked = weight.map(|weight| {
        let mut soft = blurred(weight.view(), MASK_TAPER);
        each_lane!(&mut soft, cover, |window| cover.mul_add(2.0, -1.0).max(0.0) * window);
        soft
    });
    let window = masked.as_ref().unwrap_or(window);
    let scale = dot(window, window).max(1.0).recip() as f32;
    let planes = map(fields, |field| {
        let spectrum = Spectrum::of(padded, |y, row| {
            if y >= rows || cols < row.len() {
                row.fill(0.0);
            }
            if y < rows {
                let (value, weight) = (field.row(y), window.row(y));
                each_lane!(&mut row[..cols], |value, weight| value * weight);
            }
        });
        let mut density = Plane::scratch(half_plane(padded));
        let width = density.cols;
        vectorized!(simd => for (row, out) in density.chunks_mut(width).enumerate() {
            let place = spectrum.place(row as isize - padded[1] as isize / 2);
            for (strip, out) in vectors_mut(out).iter_mut().enumerate() {
                *out = (Complex::load(simd, &spectrum.strip(strip)[place]).norm_sqr() * scale).to_array();
            }
        });
        density
    });
    planes.try_into().expect("one for each field")
}

/// The gradient spectrum M = |P|^2 + |Q|^2 (Wu 6), which has no direction of its own, and the albedo's (Wu 7).
pub(crate) fn gradient_and_albedo(patch: &Patch, window: &Plane) -> [Plane; 2] {
    let [mut gradient, q, albedo] = densities(&patch.fields, patch.weight.as_ref(), window);
    each_lane!(&mut gradient, p, |q| p + q);
    [gradient, albedo]
}
