//! Power spectra of a patch's slopes and albedo.

use super::patches::Patch;
use crate::filter::blurred;
use crate::filter::fft::{Spectrum, next_fast, power};
use crate::parallel::map;
use crate::plane::{Plane, Shape};
use crate::simd::*;

/// A window that is flat but for raised cosines over `share` of its length (Tukey's); 1 is Hann's.
fn taper(len: usize, share: f32) -> Vec<f32> {
    let from_edge = |i: usize| (i.min(len - 1 - i) as f32 + 0.5) / len as f32;
    (0..len).map(|i| (std::f32::consts::PI * (from_edge(i) / share).min(0.5)).sin().powi(2)).collect()
}

/// The power densities of p, q and the albedo, on the half plane `kx >= 0`, with one row for each `kx`.
///
/// Patches that are not of a fast size are padded with zeros.
pub(super) fn densities(patch: &Patch, tapered: f32) -> [Plane; 3] {
    let [rows, cols] = patch.fields[0].shape();
    let (down, across, padded): (_, _, Shape) = (taper(rows, tapered), taper(cols, tapered), [rows, cols].map(next_fast));
    // A mask's edge is tapered too, or it would spread power over all frequencies.
    let soft = patch.weight.as_ref().map(|weight| {
        let mut soft = blurred(weight.view(), 3.0);
        each_lane!(&mut soft, cover, | | cover.mul_add(2.0, -1.0).max(0.0));
        soft
    });
    let windowed = |y: usize, values: &[f32], out: &mut [f32]| {
        let height = down[y];
        each_lane!(&mut *out, |values, across| values * across * height);
        if let Some(soft) = soft.as_ref().map(|soft| soft.row(y)) {
            each_lane!(out, value, |soft| value * soft);
        }
    };
    let energy = match soft {
        None => dot(&down, &down) * dot(&across, &across),
        Some(_) => {
            let (ones, mut window) = (vec![1.0; cols], vec![0.0; cols]);
            (0..rows).fold(0.0, |total, y| {
                windowed(y, &ones, &mut window);
                total + dot(&window, &window)
            })
        }
    };
    let scale = energy.max(1.0).recip() as f32;
    let planes = map(&patch.fields, |field| {
        let spectrum = Spectrum::of(padded, |y, row| {
            if y < rows {
                windowed(y, field.row(y), &mut row[..cols]);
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
pub(super) fn gradient_and_albedo(patch: &Patch, tapered: f32) -> [Plane; 2] {
    let [mut gradient, q, albedo] = densities(patch, tapered);
    each_lane!(&mut gradient, p, |q| p + q);
    [gradient, albedo]
}
