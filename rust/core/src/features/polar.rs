//! Spectra in polar form, and their polar and radial integrals (Wu 8 to 12).

use ndarray::Array2;

use super::patches::Patch;
use super::power::{densities, half_plane, hann};
use crate::filter::fft::next_fast;
use crate::filter::transpose::transposed;
use crate::image::{Plane, Shape, View};
use crate::runtime::error::{Error, Result};
use crate::runtime::memory::with_capacity;
use crate::runtime::parallel::map;
use crate::runtime::simd::*;
use crate::surface::Surface;

/// Directions, one a degree. A real field's spectrum repeats after them.
pub const ANGLES: usize = 180;
/// The shortest side that has a spectrum worth the name.
const SMALLEST: usize = 16;

/// Where the points of a polar grid lie in a half-plane density, for bilinear interpolation.
pub(crate) struct PolarGrid {
    pub radii: usize,
    stride: usize,
    /// For each point, the first of the four bins around it.
    corners: Vec<u32>,
    /// For each point, how far it lies toward the next row, and toward the next column.
    shares: [Vec<f32>; 2],
}

impl PolarGrid {
    /// Radii run from 1 to `side / 2 - 1` cycles for each `side` pixels, over a transform of `shape`.
    pub fn new(side: usize, shape: Shape) -> Self {
        let (radii, stride) = (side / 2 - 1, half_plane(shape)[1]);
        let mut corners = with_capacity(radii * ANGLES);
        let mut shares = [(); 2].map(|_| with_capacity(radii * ANGLES));
        let headings: Vec<(f32, f32)> =
            (0..ANGLES).map(|degrees| (degrees as f32).to_radians().sin_cos()).collect();
        for radius in 1..=radii {
            let frequency = radius as f32 / side as f32;
            for (sin, cos) in &headings {
                // These directions point up the image, so the stored half holds their opposites.
                let row = (0.5 - frequency * cos) * shape[1] as f32;
                let column = frequency * sin * shape[0] as f32;
                corners.push((row as usize * stride + column as usize) as u32);
                shares[0].push(row.fract());
                shares[1].push(column.fract());
            }
        }
        Self { radii, stride, corners, shares }
    }

    /// One row for each radius, one column for each degree counter-clockwise from +x.
    pub fn sample(&self, density: &[f32]) -> Plane {
        const RUN: usize = 16 * LANES;
        let mut polar = Plane::scratch([self.radii, ANGLES]);
        let (mut upper, mut lower) = ([[0.0; 2]; RUN], [[0.0; 2]; RUN]);
        for (index, (out, corners)) in polar.chunks_mut(RUN).zip(self.corners.chunks(RUN)).enumerate() {
            // Neighbours in a row are fetched as a pair, and the arithmetic is then done on whole vectors.
            for ((upper, lower), &corner) in upper.iter_mut().zip(&mut lower).zip(corners) {
                let bins = &density[corner as usize..corner as usize + self.stride + 2];
                upper.copy_from_slice(&bins[..2]);
                lower.copy_from_slice(&bins[self.stride..]);
            }
            vectorized!(simd => for at in steps(out.len()) {
                let to_next_row = load(simd, &self.shares[0], index * RUN + at);
                let to_next_column = load(simd, &self.shares[1], index * RUN + at);
                let upper = between_pairs(simd, &upper[at..], to_next_column);
                let lower = between_pairs(simd, &lower[at..], to_next_column);
                store((lower - upper).mul_add(to_next_row, upper), out, at);
            });
        }
        polar
    }
}

/// Interpolates within each of the first sixteen pairs.
#[inline(always)]
fn between_pairs<S: Simd>(simd: S, pairs: &[[f32; 2]], share: Lanes<S>) -> Lanes<S> {
    let (first, second) =
        load(simd, pairs.as_flattened(), 0).deinterleave(load(simd, pairs.as_flattened(), LANES));
    (second - first).mul_add(share, first)
}

/// The mean over the radii (Wu 9 and 12).
pub(crate) fn polar_profile(polar: View) -> Vec<f32> {
    let (mut profile, share) = (vec![0.0; ANGLES], (polar.rows as f32).recip());
    polar
        .values
        .chunks(ANGLES)
        .for_each(|ring| each_lane!(&mut profile, sum, |ring| ring.mul_add(share, sum)));
    profile
}

/// The mean over the directions (Wu 8 and 11).
pub(crate) fn radial_profile(polar: View) -> Vec<f32> {
    polar.values.chunks(ANGLES).map(|ring| (sum(ring) / ANGLES as f64) as f32).collect()
}

/// One field's power density, and its integrals.
pub struct Spectra {
    /// The whole plane, with zero frequency at `[rows / 2, cols / 2]` and y up.
    pub plane: Array2<f32>,
    /// Over frequency from 0 to 0.5, at each degree.
    pub polar: Vec<f32>,
    /// Over a full turn, at each of `frequencies`.
    pub radial: Vec<f32>,
    /// In cycles per pixel.
    pub frequencies: Vec<f32>,
}

/// The spectra of p, of q and of the albedo over its mean. The gradient spectrum is the sum of the first two.
pub fn spectra(surface: Surface) -> Result<[Spectra; 3]> {
    let (shape, side) = (surface.shape().map(next_fast), surface.p.rows.min(surface.p.cols));
    if side < SMALLEST {
        return Err(Error::TooSmall { what: "the surface", side: SMALLEST });
    }
    let grid = PolarGrid::new(side, shape);
    let Patch { fields, weight } = Patch::cut(surface, [0, 0], surface.shape());
    let halves = densities(&fields, weight.as_ref(), &hann(surface.shape()));
    let all = map(&halves, |half| {
        let polar = grid.sample(half);
        Spectra {
            plane: whole_plane(half.view(), shape[0]),
            polar: polar_profile(polar.view())
                .iter()
                .map(|mean| mean * grid.radii as f32 / side as f32)
                .collect(),
            radial: radial_profile(polar.view()).iter().map(|mean| mean * std::f32::consts::TAU).collect(),
            frequencies: (1..=grid.radii).map(|radius| radius as f32 / side as f32).collect(),
        }
    });
    Ok(all.try_into().ok().expect("three fields"))
}

/// From a half-plane density of a transform of `rows` rows.
fn whole_plane(half: View, rows: usize) -> Array2<f32> {
    let (by_ky, cols) = (transposed(half), half.rows - 1);
    let mut values = with_capacity(rows * cols);
    for ky in (1..=rows / 2).rev() {
        values.extend(by_ky.row(ky)[1..].iter().rev());
    }
    for ky in 0..rows / 2 {
        values.extend(&by_ky.row(ky)[..cols]);
    }
    Array2::from_shape_vec([rows, cols], values).expect("every row is filled")
}

#[cfg(test)]
mod tests {
    use std::f32::consts::TAU;

    use super::*;

    #[test]
    fn a_wave_shows_at_its_frequency_and_direction_with_its_power() {
        // Twelve cycles to the left and five up: thirteen, at 157.4 degrees.
        let p = Plane::from_fn([64; 2], |y, x| (TAU * (12 * x + 5 * y) as f32 / 64.0).cos());
        let flat = Plane::filled([64; 2], 1.0);
        let [found, ..] = spectra(Surface::new(p.view(), flat.view(), flat.view(), None).unwrap()).unwrap();
        let peak =
            |values: &[f32]| (0..values.len()).max_by(|&a, &b| values[a].total_cmp(&values[b])).unwrap();
        assert_eq!((peak(&found.polar), found.frequencies[peak(&found.radial)]), (157, 13.0 / 64.0));
        assert!((found.plane.mean().unwrap() - 0.5).abs() < 1e-3);
        for at in [[32 + 5, 32 + 12], [32 - 5, 32 - 12]] {
            assert!((found.plane[at] / (64.0 * 64.0 / 9.0) - 1.0).abs() < 1e-3);
        }
    }
}
