//! What tells two regions apart from one pixel to the next, and a distribution of it for each side of a border.

use nalgebra::{SMatrix, SVector};

use super::patch::{PER_CELL, Patch, WINDOW};
use crate::features::pyramid::Level;
use crate::image::Border;
use crate::runtime::simd::*;

/// The most cues: brightness, three of contrast, and two of colour.
const CUES: usize = 6;
/// Added to a contrast before its logarithm is taken.
const CONTRAST_FLOOR: f32 = 0.01;
/// The least standard deviation of a cue.
const SPREAD_FLOOR: f32 = 0.015;
/// Student's degrees of freedom.
const FREEDOM: f32 = 5.0;

/// The cells along a side of a window.
const CELLS: usize = WINDOW / PER_CELL;
/// The entries in the lower triangle of the outer product of 1 and the cues.
const MOMENTS: usize = (CUES + 1) * (CUES + 2) / 2;

/// One value for each two pixels. It is worked out only where a border runs.
#[derive(Clone, Copy)]
pub(super) enum Cue<'a> {
    /// The samples of a plane.
    Plain(&'a Level),
    /// The logarithm of the curvature at each sample of a plane.
    Detail(&'a Level),
    /// The logarithm of the steepness of a plane that has a sample for each pixel.
    Contrast(&'a Level),
}

impl Cue<'_> {
    /// The window whose first sample is at `[top, left]`, mirrored past the frame's edges.
    pub fn patch(self, [top, left]: [isize; 2]) -> Patch {
        let [rows, cols] = match self {
            Self::Plain(plane) | Self::Detail(plane) => plane.shape(),
            Self::Contrast(fine) => fine.shape().map(|len| len / 2),
        };
        // The window is moved inside the frame, where it holds all that its mirrored part needs.
        let (first, mut patch) = (left.min(cols as isize - WINDOW as isize).max(0) as usize, Patch::ZERO);
        vectorized!(simd => for (y, out) in (top..).zip(&mut patch.0) {
            let y = Border::Reflect.index(y, rows);
            for x in steps(WINDOW.min(cols)) {
                store(self.at(simd, y, first + x), out, x);
            }
        });
        if first as isize != left || cols < WINDOW {
            let sources: [usize; WINDOW] =
                std::array::from_fn(|x| Border::Reflect.index(left + x as isize, cols) - first);
            patch.0.iter_mut().for_each(|row| *row = sources.map(|x| row[x]));
        }
        patch
    }

    /// Sixteen samples from column `x`.
    #[inline(always)]
    fn at<S: Simd>(self, simd: S, y: usize, x: usize) -> Lanes<S> {
        match self {
            Self::Plain(plane) => plane.line(y, 0).at(simd, x, 0),
            Self::Detail(plane) => {
                let [above, here, below] = [plane.line(y, -1), plane.line(y, 0), plane.line(y, 1)];
                let twice = here.at(simd, x, 0) * 2.0;
                let across = here.at(simd, x, -1) + here.at(simd, x, 1) - twice;
                let down = above.at(simd, x, 0) + below.at(simd, x, 0) - twice;
                ln((across.abs() + down.abs()).mul_add(0.5, CONTRAST_FLOOR))
            }
            Self::Contrast(fine) => {
                let lines =
                    [fine.line(2 * y, -1), fine.line(2 * y, 0), fine.line(2 * y, 1), fine.line(2 * y, 2)];
                let mut halves = [splat(simd, 0.0); 2];
                for (half, total) in halves.iter_mut().enumerate() {
                    let at = 2 * x + half * LANES;
                    for row in 1..3 {
                        let across = lines[row].at(simd, at, 1) - lines[row].at(simd, at, -1);
                        let down = lines[row + 1].at(simd, at, 0) - lines[row - 1].at(simd, at, 0);
                        *total += across.abs() + down.abs();
                    }
                }
                ln(pair_sums(halves[0], halves[1]).mul_add(0.125, CONTRAST_FLOOR))
            }
        }
    }
}

/// The cues of one region near one block.
pub(super) struct Side {
    mean: SVector<f32, CUES>,
    covariance: SMatrix<f32, CUES, CUES>,
}

impl Side {
    /// From the `cues` of a window, where each of its cells counts by one of the `weights`.
    pub fn fitted(cues: &[Patch], weights: &[f32]) -> Self {
        // A cue's own level is taken off, so that its moments keep their digits.
        let origins = SVector::<f32, CUES>::from_fn(|i, _| {
            cues.get(i).map_or(0.0, |cue| cue.0[WINDOW / 2][WINDOW / 2])
        });
        let mut sums = [0.0; MOMENTS];
        vectorized!(simd => {
            let mut totals = [splat(simd, 0.0); MOMENTS];
            for (run, weights) in weights.as_chunks::<{ LANES / PER_CELL }>().0.iter().enumerate() {
                if weights.iter().all(|&weight| weight == 0.0) {
                    continue;
                }
                let cell = run * weights.len();
                let weight = Lanes::load_array(simd, std::array::from_fn(|lane| weights[lane / PER_CELL]));
                // Every other row gives a region's moments well enough.
                for y in (cell / CELLS * PER_CELL..).step_by(2).take(PER_CELL / 2) {
                    let mut values = [splat(simd, 0.0); CUES + 1];
                    values[0] = splat(simd, 1.0);
                    for i in 0..CUES {
                        if let Some(cue) = cues.get(i) {
                            values[i + 1] = load(simd, &cue.0[y], cell % CELLS * PER_CELL) - origins[i];
                        }
                    }
                    add_products(values, weight, &mut totals);
                }
            }
            for i in 0..MOMENTS {
                sums[i] = totals[i].reduce_sum();
            }
        });
        let moment = |i: usize, j: usize| sums[i.max(j) * (i.max(j) + 1) / 2 + i.min(j)] / sums[0];
        let mean = SVector::<f32, CUES>::from_fn(|i, _| moment(i + 1, 0));
        let covariance = SMatrix::from_fn(|i, j| moment(i + 1, j + 1) - mean[i] * mean[j]);
        Self { mean: mean + origins, covariance }
    }

    /// The log likelihood of each sample under Student's t, whose long tails forgive a highlight or a shadow.
    pub fn log_likelihood(&self, cues: &[Patch], out: &mut Patch) {
        let floor = SMatrix::identity() * SPREAD_FLOOR.powi(2);
        let factor =
            (self.covariance + floor).cholesky().map_or(SMatrix::identity(), |factor| factor.unpack());
        let whitener = factor
            .solve_lower_triangular(&SMatrix::<f32, CUES, CUES>::identity())
            .unwrap_or(SMatrix::identity());
        let (offsets, spread) =
            (-whitener * self.mean, (0..cues.len()).map(|i| factor[(i, i)].ln()).sum::<f32>());
        let weight = -0.5 * (FREEDOM + cues.len() as f32);
        vectorized!(simd => for at in steps(WINDOW * WINDOW) {
            let mut values = [splat(simd, 0.0); CUES];
            for i in 0..CUES {
                if let Some(cue) = cues.get(i) {
                    values[i] = load(simd, cue.flat(), at);
                }
            }
            let mut square = splat(simd, 0.0);
            for i in 0..CUES {
                let mut whitened = splat(simd, offsets[i]);
                for j in 0..CUES {
                    if j <= i {
                        whitened = values[j].mul_add(whitener[(i, j)], whitened);
                    }
                }
                square = whitened.mul_add(whitened, square);
            }
            store(ln(square.mul_add(FREEDOM.recip(), 1.0)).mul_add(weight, -spread), out.flat_mut(), at);
        })
    }
}

/// Adds the lower triangle of the outer product of the `values`, times `weight`, to the `totals`.
#[inline(always)]
fn add_products<S: Simd>(values: [Lanes<S>; CUES + 1], weight: Lanes<S>, totals: &mut [Lanes<S>; MOMENTS]) {
    // Loops of a fixed length are unrolled, which keeps the totals in registers.
    for i in 0..CUES + 1 {
        let (weighted, first) = (values[i] * weight, i * (i + 1) / 2);
        for j in 0..CUES + 1 {
            if j <= i {
                totals[first + j] = weighted.mul_add(values[j], totals[first + j]);
            }
        }
    }
}
