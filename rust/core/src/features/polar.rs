//! Spectra in polar form, and their polar and radial integrals (Wu 8 to 12).

use ndarray::Array2;

use super::patches::Patch;
use super::power::{densities, hann};
use crate::filter::fft::next_fast;
use crate::image::{Plane, Shape, View};
use crate::runtime::error::{Error, Result};
use crate::runtime::simd::*;
use crate::surface::Surface;

/// Directions, one a degree. A real field's spectrum repeats after them.
pub const ANGLES: usize = 180;

/// Where the points of a polar grid lie in a half-plane density, for bilinear interpolation.
pub(crate) struct PolarGrid {
    pub radii: usize,
    stride: usize,
    /// The two rows around each point, in the first of its two columns, and the shares of the second ones.
    points: Vec<([u32; 2], [f32; 2])>,
}

impl PolarGrid {
    /// Radii run from 1 to `side / 2 - 1` cycles for each `side` pixels, over a transform of `shape`.
    pub fn new(side: usize, shape: Shape) -> Self {
        let radii = side / 2 - 1;
        let headings: Vec<(f32, f32)> =
            (0..ANGLES).map(|degrees| (degrees as f32).to_radians().sin_cos()).collect();
        let point = |radius: usize, (sin, cos): (f32, f32)| {
            let frequency = (radius as f32 / side as f32).copysign(cos);
            let (kx, ky) = (frequency * cos * shape[1] as f32, -frequency * sin * shape[0] as f32);
            let rows = [0, 1].map(|step| {
                (kx as usize * shape[0] + (ky.floor() as isize + step).rem_euclid(shape[0] as isize) as usize)
                    as u32
            });
            (rows, [ky - ky.floor(), kx.fract()])
        };
        Self {
            radii,
            stride: shape[0],
            points: (1..=radii)
                .flat_map(|radius| headings.iter().map(move |&heading| point(radius, heading)))
                .collect(),
        }
    }

    /// One row for each radius, one column for each degree counter-clockwise from +x.
    pub fn sample(&self, density: &[f32]) -> Plane {
        let mut polar = Plane::scratch([self.radii, ANGLES]);
        for (value, &([above, below], [down, right])) in polar.iter_mut().zip(&self.points) {
            let between = |start: usize| {
                let upper = density[start + above as usize];
                upper + (density[start + below as usize] - upper) * down
            };
            *value = between(0) * (1.0 - right) + between(self.stride) * right;
        }
        polar
    }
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
    pub frequencies: Vec<f32>,
}

/// The spectra of p, of q and of the albedo over its mean. The gradient spectrum is the sum of the first two.
pub fn spectra(surface: Surface) -> Result<[Spectra; 3]> {
    let (shape, side) = (surface.shape().map(next_fast), surface.p.rows.min(surface.p.cols));
    if side < 16 {
        return Err(Error::TooSmall { what: "the surface", side: 16 });
    }
    let grid = PolarGrid::new(side, shape);
    let halves = densities(&Patch::cut(surface, [0, 0], surface.shape()), &hann(surface.shape()));
    let all = crate::runtime::parallel::map(&halves, |half| {
        let polar = grid.sample(half);
        Spectra {
            plane: whole_plane(half.view()),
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

fn whole_plane(half: View) -> Array2<f32> {
    let by_row = crate::filter::transpose::transposed(half);
    let (rows, middle) = (by_row.rows, by_row.cols - 1);
    let mut values = crate::runtime::memory::with_capacity(2 * rows * middle);
    for ky in (rows / 2..rows).chain(0..rows / 2) {
        values.extend(by_row.row((rows - ky) % rows)[1..].iter().rev());
        values.extend(&by_row.row(ky)[..middle]);
    }
    Array2::from_shape_vec([rows, 2 * middle], values).expect("every row is filled")
}
