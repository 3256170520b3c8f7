//! A small square of samples that stays in the first cache, and what is done to it.

use std::ops::Range;

use fearless_simd::i32x16;
use ndarray::ArrayViewMut2;

use crate::features::frame::CELL;
use crate::filter::resample::{Kernel, weighted_sum};
use crate::image::Border;
use crate::runtime::buffer::Buffer;
use crate::runtime::simd::*;

/// Cues have one sample for each two pixels, so a cell has this many along a side.
pub(super) const PER_CELL: usize = CELL / 2;
/// In cells: the side of a block, and the margin that is smoothed with it.
pub(super) const BLOCK: usize = 8;
pub(super) const MARGIN: usize = 2;
/// In samples: the side of a block with its margins.
pub(super) const WINDOW: usize = (BLOCK + 2 * MARGIN) * PER_CELL;
/// In samples: from the edge of a window to its block.
const INSET: usize = MARGIN * PER_CELL;
const VECTORS: usize = WINDOW / LANES;

/// One value for each sample of a window.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Patch(pub [[f32; WINDOW]; WINDOW]);

impl Patch {
    pub const ZERO: Self = Self([[0.0; WINDOW]; WINDOW]);

    pub fn flat(&self) -> &[f32] {
        self.0.as_flattened()
    }

    pub fn flat_mut(&mut self) -> &mut [f32] {
        self.0.as_flattened_mut()
    }
}

/// A linear map along one axis of a window: `rows[i][j]` is how much input `i` gives to output `j`.
pub(super) struct Spreading {
    rows: Vec<[f32; WINDOW]>,
    /// The inputs that give to each output.
    reach: Vec<Range<usize>>,
}

impl Spreading {
    /// Output `j` lies at `position(j)` among `inputs` inputs, which are mirrored at their ends.
    pub fn new(inputs: usize, kernel: Kernel, position: impl Fn(usize) -> f32) -> Self {
        let (mut rows, mut reach) = (vec![[0.0; WINDOW]; inputs], Vec::new());
        for j in 0..WINDOW {
            let (first, weights) = kernel.around(position(j));
            for (i, weight) in (first..).zip(&weights) {
                rows[Border::Reflect.index(i, inputs)][j] += weight;
            }
            reach.push(first.max(0) as usize..inputs.min((first + weights.len() as isize) as usize));
        }
        Self { rows, reach }
    }

    /// From one value for each square of `side` samples, to the samples.
    pub fn from_squares(side: usize, kernel: Kernel) -> Self {
        Self::new(WINDOW / side, kernel, |j| (j as f32 + 0.5) / side as f32 - 0.5)
    }

    /// Applies the map along both axes of a square of values.
    pub fn apply(&self, source: &[f32], out: &mut Patch) {
        let inputs = self.rows.len();
        let mut across = Buffer::scratch(inputs * WINDOW);
        let across = across.as_chunks_mut::<WINDOW>().0;
        vectorized!(simd => {
            for (rows, to) in source.chunks_exact(4 * inputs).zip(across.as_chunks_mut::<4>().0) {
                for vector in 0..VECTORS {
                    let mut sums = [splat(simd, 0.0); 4];
                    for i in self.reach[vector * LANES].start..self.reach[vector * LANES + LANES - 1].end {
                        let weights = load(simd, &self.rows[i], vector * LANES);
                        for row in 0..4 {
                            sums[row] = weights.mul_add(rows[row * inputs + i], sums[row]);
                        }
                    }
                    for row in 0..4 {
                        store(sums[row], &mut to[row], vector * LANES);
                    }
                }
            }
            for (first, to) in (0..).step_by(4).zip(out.0.as_chunks_mut::<4>().0) {
                let mut sums = [[splat(simd, 0.0); VECTORS]; 4];
                for i in self.reach[first].start..self.reach[first + 3].end {
                    for row in 0..4 {
                        for vector in 0..VECTORS {
                            sums[row][vector] = load(simd, &across[i], vector * LANES).mul_add(self.rows[i][first + row], sums[row][vector]);
                        }
                    }
                }
                for row in 0..4 {
                    for vector in 0..VECTORS {
                        store(sums[row][vector], &mut to[row], vector * LANES);
                    }
                }
            }
        })
    }
}

/// A wide Gaussian mean over a window, from the means of small squares. Those lose nothing that it would keep.
pub(super) struct Neighbours {
    /// The side of a square, in samples: 2 or 4.
    side: usize,
    spreading: Spreading,
}

impl Neighbours {
    /// `sigma` is in samples, and 2 or more.
    pub fn new(sigma: f32) -> Self {
        let side: usize = if sigma < 4.0 { 2 } else { 4 };
        // The mean of a square has smoothed by this variance already.
        let rest = (sigma * sigma - (side * side - 1) as f32 / 12.0).sqrt() / side as f32;
        Self { side, spreading: Spreading::from_squares(side, Kernel::Pool(rest)) }
    }

    pub fn mean(&self, source: &Patch, out: &mut Patch) {
        let (side, count) = (self.side, WINDOW / self.side);
        let (mut squares, share) =
            (Buffer::scratch(count * count + 2 * LANES), ((side * side) as f32).recip());
        vectorized!(simd => for (y, rows) in source.0.chunks_exact(side).enumerate() {
            let zero = splat(simd, 0.0);
            let mut columns = [zero; VECTORS];
            for row in rows {
                for vector in 0..VECTORS {
                    columns[vector] = load(simd, row, vector * LANES).mul_add(share, columns[vector]);
                }
            }
            // Lanes past the end of a row are overwritten by the next.
            let [left, middle, right] = columns;
            let (first, last) = (pair_sums(left, middle), pair_sums(right, zero));
            store(if side == 2 { first } else { pair_sums(first, last) }, &mut squares, y * count);
            store(last, &mut squares, y * count + LANES);
        });
        self.spreading.apply(&squares[..count * count], out);
    }
}

/// Smooths the block of a window, and the samples beside it, by the centred `weights`. The rest is left as it is.
pub(super) fn soften(patch: &mut Patch, weights: &[f32]) {
    let (radius, top, len) = (weights.len() / 2, INSET - 1, (BLOCK * PER_CELL + 2) * WINDOW);
    let down: Vec<usize> = (0..weights.len()).map(|tap| (top + tap - radius) * WINDOW - LANES).collect();
    let across: Vec<usize> = (0..weights.len()).map(|tap| LANES + tap - radius).collect();
    let mut between = Buffer::scratch(len + 2 * LANES);
    weighted_sum(patch.flat(), &down, weights, &mut between);
    weighted_sum(&between, &across, weights, &mut patch.flat_mut()[top * WINDOW..][..len]);
}

pub(super) fn softmax_patches(scores: &mut [Patch]) {
    vectorized!(simd => for at in steps(WINDOW * WINDOW) {
        let (mut best, mut total) = (splat(simd, f32::MIN), splat(simd, 0.0));
        for patch in scores.iter() {
            best = best.max(load(simd, patch.flat(), at));
        }
        for patch in scores.iter_mut() {
            let odds = exp((load(simd, patch.flat(), at) - best).max(-20.0));
            store(odds, patch.flat_mut(), at);
            total += odds;
        }
        let share = total.recip();
        for patch in scores.iter_mut() {
            store(load(simd, patch.flat(), at) * share, patch.flat_mut(), at);
        }
    })
}

/// Interpolates the scores of a window's block to its pixels, and gives each the label of the highest.
pub(super) fn write_labels(scores: &[Patch], labels: &[i16], mut out: ArrayViewMut2<i16>) {
    vectorized!(simd => for (y, row) in out.rows_mut().into_iter().enumerate() {
        let (near, far) = (INSET + y / 2, INSET + y / 2 + y % 2 * 2 - 1);
        let mut line = [0i16; BLOCK * CELL];
        for x in steps(BLOCK * PER_CELL) {
            let (mut best, mut winners) = ([splat(simd, f32::MIN); 2], [splat(simd, 0.0); 2]);
            for (patch, &label) in scores.iter().zip(labels) {
                let mut columns = [splat(simd, 0.0); 3];
                for i in 0..3 {
                    let at = INSET + x + i - 1;
                    columns[i] = load(simd, &patch.0[near], at).mul_add(3.0, load(simd, &patch.0[far], at));
                }
                for side in 0..2 {
                    let score = columns[1].mul_add(3.0, columns[2 * side]);
                    winners[side] = score.simd_gt(best[side]).select(splat(simd, label.into()), winners[side]);
                    best[side] = best[side].max(score);
                }
            }
            let (low, high) = winners[0].interleave(winners[1]);
            low.to_int::<i32x16<_>>().narrow(high.to_int::<i32x16<_>>()).store_slice(&mut line[2 * x..2 * x + 2 * LANES]);
        }
        let row = row.into_slice().expect("the caller checked the layout");
        row.copy_from_slice(&line[..row.len()]);
    })
}
