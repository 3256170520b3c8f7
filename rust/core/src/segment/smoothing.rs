//! From evidence at each cell to regions: the mean-field approximation to a Potts model.

use crate::filter::pooling::pooled_then;
use crate::image::Cells;
use crate::runtime::simd::*;
use crate::stats::softmax;

/// How much, and from how many cells away, neighbours draw a cell to their label.
#[derive(Clone, Copy)]
pub(super) struct Potts {
    pub sigma: f32,
    pub pull: f32,
    pub rounds: usize,
}

/// The evidence for a lane that holds no label.
pub(super) const IMPOSSIBLE: f32 = -1e4;

impl Potts {
    /// The beliefs after all the rounds.
    pub fn settle(self, evidence: &Cells, beliefs: Cells) -> Cells {
        (0..self.rounds).fold(beliefs, |beliefs, _| {
            pooled_then(&beliefs, self.sigma, nearest, |y, row| {
                let evidence = evidence.row(y);
                each_lane!(&mut *row, nearby, |evidence| nearby.mul_add(self.pull, evidence));
                softmax(row, beliefs.depth);
            })
        })
    }
}

/// The frame's last cells are repeated. A mirror would bend each border that meets the edge at a slant.
fn nearest(at: isize, len: usize) -> usize {
    at.clamp(0, len as isize - 1) as usize
}

/// The lane with the highest value in each cell.
pub(super) fn winners(cells: &Cells) -> Vec<usize> {
    let mut winners = vec![0; cells.count()];
    vectorized!(simd => for (cell, winner) in cells.chunks(cells.depth).zip(&mut winners) {
        let mut best = f32::MIN;
        for at in steps(cells.depth) {
            let lanes = load(simd, cell, at);
            let highest = lanes.reduce_max();
            if highest > best {
                (best, *winner) = (highest, at + lanes.simd_eq(highest).to_bitmask().trailing_zeros() as usize % LANES);
            }
        }
    });
    winners
}
