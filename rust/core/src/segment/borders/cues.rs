//! What tells two regions apart from one pixel to the next, and a distribution of it for each side of a border.

use nalgebra::{SMatrix, SVector};

use super::patch::{PER_CELL, Patch, WINDOW};
use crate::features::pyramid::{Level, Slot, column_sums, write_means};
use crate::image::{Border, Cells};
use crate::runtime::simd::*;

/// The most cues: brightness, three of contrast, and two of colour.
const CUES: usize = 6;
/// Added to a contrast before its logarithm is taken.
const CONTRAST_FLOOR: f32 = 0.01;
/// The least standard deviation of a cue.
const SPREAD_FLOOR: f32 = 0.015;
/// Student's degrees of freedom.
const FREEDOM: f32 = 5.0;

/// The cues of a frame, and their first and second moments in each cell.
pub(super) struct Cues<'a> {
    pub planes: Vec<&'a Level>,
    /// Subtracted from each cue, so that its moments keep their digits.
    pub origins: [f32; CUES],
    pub moments: Cells,
}

/// The logarithm of the steepness around each sample of a plane that has one for each two pixels.
pub(super) fn contrast(fine: &Level) -> Level {
    Level::from_rows([fine.rows / 2, fine.cols / 2], |y, out| {
        let lines = [fine.line(2 * y, -1), fine.line(2 * y, 0), fine.line(2 * y, 1), fine.line(2 * y, 2)];
        vectorized!(simd => for x in steps(out.len()) {
            let mut halves = [splat(simd, 0.0); 2];
            for (half, total) in halves.iter_mut().enumerate() {
                let at = 2 * x + half * LANES;
                for row in 1..3 {
                    let across = lines[row].at(simd, at, 1) - lines[row].at(simd, at, -1);
                    *total += across.abs() + (lines[row + 1].at(simd, at, 0) - lines[row - 1].at(simd, at, 0)).abs();
                }
            }
            store(ln(pair_sums(halves[0], halves[1]).mul_add(0.125, CONTRAST_FLOOR)), out, x);
        })
    })
}

/// The logarithm of the curvature at each sample of a plane.
pub(super) fn detail(plane: &Level) -> Level {
    Level::from_rows(plane.shape(), |y, out| {
        let [above, here, below] = [plane.line(y, -1), plane.line(y, 0), plane.line(y, 1)];
        vectorized!(simd => for x in steps(out.len()) {
            let twice = here.at(simd, x, 0) * 2.0;
            let across = here.at(simd, x, -1) + here.at(simd, x, 1) - twice;
            let down = above.at(simd, x, 0) + below.at(simd, x, 0) - twice;
            store(ln((across.abs() + down.abs()).mul_add(0.5, CONTRAST_FLOOR)), out, x);
        })
    })
}

impl<'a> Cues<'a> {
    pub fn new(planes: Vec<&'a Level>) -> Self {
        let mut origins = [0.0; CUES];
        for (origin, plane) in origins.iter_mut().zip(&planes) {
            *origin = plane.row(plane.rows / 2)[plane.cols / 2];
        }
        let moments = Cells::from_rows(
            planes[0].shape().map(|len| len / PER_CELL),
            2 * LANES,
            |cell_row, cells| {
                // Every other row gives a region's moments well enough.
                let (top, rows, depth) = (cell_row * PER_CELL, 0..PER_CELL / 2, 2 * LANES);
                vectorized!(simd => for (x, cells) in steps(planes[0].cols).zip(cells.chunks_mut(LANES / PER_CELL * depth)) {
                    let values = [centred(simd, &planes, &origins, top, x), centred(simd, &planes, &origins, top + 2, x)];
                    let first = column_sums(simd, rows.clone(), #[inline(always)] |row| products::<_, 0>(values[row]));
                    write_means(first, [rows.len(), PER_CELL], Slot { cells, depth, offset: 0 });
                    let second = column_sums(simd, rows.clone(), #[inline(always)] |row| products::<_, LANES>(values[row]));
                    write_means(second, [rows.len(), PER_CELL], Slot { cells, depth, offset: LANES });
                })
            },
        );
        Self { planes, origins, moments }
    }

    /// The window whose first sample is at `corner`, mirrored past the frame's edges.
    pub fn patch(&self, cue: usize, corner: [isize; 2]) -> Patch {
        let (plane, mut patch) = (self.planes[cue], Patch::ZERO);
        for (y, out) in (corner[0]..).zip(&mut patch.0) {
            let row = plane.row(Border::Reflect.index(y, plane.rows));
            match row.get(corner[1] as usize..).and_then(<[f32]>::first_chunk) {
                Some(whole) => *out = *whole,
                None => (corner[1]..)
                    .zip(out)
                    .for_each(|(x, out)| *out = row[Border::Reflect.index(x, plane.cols)]),
            }
        }
        patch
    }
}

/// 1, and then each cue less its origin, for sixteen samples.
#[inline(always)]
fn centred<S: Simd>(
    simd: S,
    planes: &[&Level],
    origins: &[f32; CUES],
    y: usize,
    x: usize,
) -> [Lanes<S>; CUES + 1] {
    let mut values = [splat(simd, 0.0); CUES + 1];
    values[0] = splat(simd, 1.0);
    for cue in 0..CUES {
        if let Some(plane) = planes.get(cue) {
            values[cue + 1] = plane.line(y, 0).at(simd, x, 0) - origins[cue];
        }
    }
    values
}

/// Sixteen entries, from `FIRST`, of the lower triangle of the outer product of the `values`.
#[inline(always)]
fn products<S: Simd, const FIRST: usize>(values: [Lanes<S>; CUES + 1]) -> [Lanes<S>; LANES] {
    let mut all = [splat(values[0].simd, 0.0); 2 * LANES];
    macro_rules! rows {
        ($($i:literal),*) => {$(for j in 0..$i + 1 {
            all[$i * ($i + 1) / 2 + j] = values[$i] * values[j];
        })*};
    }
    rows!(0, 1, 2, 3, 4, 5, 6);
    std::array::from_fn(|i| all[FIRST + i])
}

/// The cues of one region near one block.
pub(super) struct Side {
    mean: SVector<f32, CUES>,
    covariance: SMatrix<f32, CUES, CUES>,
}

impl Side {
    pub fn from_moments(sums: &[f32], origins: &[f32; CUES]) -> Self {
        let moment = |i: usize, j: usize| sums[i.max(j) * (i.max(j) + 1) / 2 + i.min(j)] / sums[0];
        let mean = SVector::<f32, CUES>::from_fn(|i, _| moment(i + 1, 0));
        let covariance = SMatrix::from_fn(|i, j| moment(i + 1, j + 1) - mean[i] * mean[j]);
        Self { mean: mean + SVector::from(*origins), covariance }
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
