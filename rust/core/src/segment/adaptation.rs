//! Tidies regions with what this very frame shows.
//!
//! The network ignores brightness, focus and much else, since these name no class. Within one frame they still tell
//! one region from the next. So a linear discriminant is fitted to the regions as they stand, and moves their borders.

use super::discriminant::fisher;
use super::partition::Partition;
use super::smoothing::{IMPOSSIBLE, winners};
use super::tuning::Tuning;
use crate::features::frame::Features;
use crate::filter::pooling::pooled_cells;
use crate::image::{Cells, Plane, View};
use crate::runtime::simd::*;
use crate::stats::matrix::{Strided, add_product};

/// In cells: the neighbourhood in which a region's share is measured.
const NEAR_SIGMA: f32 = 1.3;
/// Neighbouring cells are not independent, so the discriminant's log odds count this much, and up to a limit.
const WEIGHT: f32 = 0.3;
const LIMIT: f32 = 6.0;

impl Partition {
    /// Moves the borders. Returns each cell's belief in each lane.
    pub fn adapt(&mut self, features: &Features, evidence: &Cells, tuning: &Tuning) -> Cells {
        let local = &features.local;
        let (shape, count) = (local.shape(), self.classes.len());
        let members = self.members(shape);
        if count == 1 {
            return members;
        }
        let nearby = pooled_cells(&members, NEAR_SIGMA);
        // Cells well inside a region describe it best.
        let inside = |(cell, &lane): (usize, &usize)| {
            if features.blank[cell] { 0.0 } else { nearby.cell(cell)[lane].powi(4) + 1e-6 }
        };
        let weights: Vec<f32> = self.lanes.iter().enumerate().map(inside).collect();
        let (means, _) = local.group_means(&self.lanes, &weights, count);
        let discriminant = fisher(local, &self.lanes, &weights, &means, count + 1);
        let depth = members.depth;
        let mut selection = Plane::filled([evidence.depth, depth], 0.0);
        self.classes
            .iter()
            .enumerate()
            .for_each(|(lane, &class)| selection.row_mut(class)[lane] = tuning.network_weight);
        let combined = Cells::from_rows(shape, depth, |y, row| {
            prefetch(local.row(y));
            let mut scores = discriminant.apply(View::new([local.cols, local.depth], local.row(y)));
            scores
                .chunks_mut(depth)
                .zip(&features.blank[y * local.cols..])
                .filter(|(_, blank)| **blank)
                .for_each(|(cell, _)| cell[..count].fill(0.0));
            vectorized!(simd => for (cell, nearby) in scores.chunks_mut(depth).zip(nearby.row(y).chunks(depth)) {
                let mut best = splat(simd, f32::MIN);
                for at in steps(depth) {
                    best = best.max(load(simd, cell, at));
                }
                let best = best.reduce_max();
                for at in steps(depth) {
                    let fit = ((load(simd, cell, at) - best) * WEIGHT).max(-LIMIT);
                    let total = ln(load(simd, nearby, at) + 1e-4).mul_add(tuning.nearness_weight, fit);
                    store((ramp(simd) + at as f32).simd_lt(count as f32).select(total, splat(simd, IMPOSSIBLE)), cell, at);
                }
            });
            add_product(Strided::rows(evidence.row(y), evidence.depth), &selection, depth, &mut scores);
            row.copy_from_slice(&scores);
        });
        let beliefs = tuning.adapted_smoothing.settle(&combined, members);
        self.lanes = winners(&beliefs);
        beliefs
    }
}
