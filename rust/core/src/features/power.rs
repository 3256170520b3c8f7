//! Power spectra of a patch's slopes and albedo.

use std::f32::consts::PI;

use super::patches::Patch;
use crate::filter::blurred;
use crate::filter::fft::{Spectrum, next_fast, power};
use crate::image::{Plane, Shape};
use crate::runtime::parallel::map;
use crate::runtime::simd::*;

/// Hann's window. The paper states none.
pub(crate) fn hann(shape: Shape) -> Plane {
    let [down, across] = shape
        .map(|len| (0..len).map(|i| (PI * (i as f32 + 0.5) / len as f32).sin().powi(2)).collect::<Vec<_>>());
    Plane::from_fn(shape, |y, x| down[y] * across[x])
}

/// A disc with a soft rim. It keeps more of a patch than Hann's, and spreads power in no direction of its own.
pub(crate) fn disc(side: usize) -> Plane {
    // As shares of the radius.
    let (rim, reach) = (0.3, 1.03);
    let unit = |at: usize| (2 * at + 1) as f32 / side as f32 - 1.0;
    Plane::from_fn([side; 2], |y, x| {
        (PI / 2.0 * ((reach - unit(y).hypot(unit(x))) / rim).clamp(0.0, 1.0)).sin().powi(2)
    })
}

/// The power densities of p, q and the albedo, on the half plane `kx >= 0`, with one row for each `kx`.
///
/// Patches that are not of a fast size are padded with zeros.
pub(crate) fn densities(patch: &Patch, window: &Plane) -> [Plane; 3] {
    let ([rows, cols], padded) = (window.shape(), window.shape().map(next_fast));
    // A mask's edge is tapered too, or it would spread power over all frequencies.
    let masked = patch.weight.as_ref().map(|weight| {
        let mut soft = blurred(weight.view(), 3.0);
        each_lane!(&mut soft, cover, |window| cover.mul_add(2.0, -1.0).max(0.0) * window);
        soft
    });
    let window = masked.as_ref().unwrap_or(window);
    let scale = dot(window, window).max(1.0).recip() as f32;
    let planes = map(&patch.fields, |field| {
        let spectrum = Spectrum::of(padded, |y, row| {
            if y < rows {
                let (value, weight) = (field.row(y), window.row(y));
                each_lane!(&mut row[..cols], |value, weight| value * weight);
            }
            row[if y < rows { cols } else { 0 }..].fill(0.0);
        });
        let mut density = Plane::scratch([padded[1] / 2 + 1, padded[0]]);
        vectorized!(simd => for (kx, out) in density.chunks_mut(padded[0]).enumerate() {
            for at in steps(out.len()) {
                store(power(simd, spectrum.column(kx), at) * scale, out, at);
            }
        });
        density
    });
    planes.try_into().expect("three fields")
}

/// The gradient spectrum M = |P|^2 + |Q|^2 (Wu 6), which has no direction of its own, and the albedo's (Wu 7).
pub(crate) fn gradient_and_albedo(patch: &Patch, window: &Plane) -> [Plane; 2] {
    let [mut gradient, q, albedo] = densities(patch, window);
    each_lane!(&mut gradient, p, |q| p + q);
    [gradient, albedo]
}
