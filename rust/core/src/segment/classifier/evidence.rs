//! The evidence that the networks give for each cell of a frame.
//!
//! Their first layer and the averaging of the wide features are both linear. So the layer comes first, which leaves
//! fewer values to average, and does the part that four cells share just once.

use super::{Classifier, mean_of_members};
use crate::features::frame::{Features, WIDE_SIGMA};
use crate::filter::pooling::{doubled, pooled_cells};
use crate::image::{Cells, Plane};
use crate::runtime::simd::*;
use crate::segment::conditions::{Code, Survey};
use crate::segment::smoothing::IMPOSSIBLE;
use crate::stats::matrix::{Strided, add_product};

impl Classifier {
    /// For each cell and class, the logarithm of its probability over that of the likeliest class.
    ///
    /// A blank cell speaks for no class.
    pub(in crate::segment) fn evidence(&self, features: &Features, survey: &Survey) -> Cells {
        let (weights, biases) = self.first_layers(&survey.told_with_estimate());
        let (Features { nodes, local, blank }, width) = (features, weights.cols);
        let (of_wide, of_local) = weights.split_at(nodes.depth * width);
        let of_nodes = Cells::from_rows(nodes.shape(), width, |y, row| {
            row.chunks_mut(width).for_each(|node| node.copy_from_slice(&biases));
            prefetch(nodes.row(y));
            add_product(Strided::rows(nodes.row(y), nodes.depth), of_wide, width, row);
        });
        let of_nodes = pooled_cells(&of_nodes, WIDE_SIGMA);

        let depth = self.classes().next_multiple_of(LANES);
        let mut evidence = if self.options.is_detailed() {
            Cells::from_rows(local.shape(), depth, |y, row| {
                let mut first = Plane::scratch([local.cols, width]);
                for (x, cell) in first.chunks_mut(width).enumerate() {
                    cell.copy_from_slice(of_nodes.cell(y / 2 * nodes.cols + x / 2));
                }
                add_product(Strided::rows(local.row(y), local.depth), of_local, width, &mut first);
                self.write_evidence(&first, row);
            })
        } else {
            doubled(&Cells::from_rows(nodes.shape(), depth, |y, row| {
                self.write_evidence(of_nodes.row(y), row)
            }))
        };
        for (cell, _) in evidence.chunks_mut(depth).zip(blank).filter(|(_, blank)| **blank) {
            cell[..self.classes()].fill(0.0);
        }
        evidence
    }

    /// The first layers of all members side by side: a row of weights for each feature, and the biases that `told` gives.
    fn first_layers(&self, told: &Code) -> (Plane, Vec<f32>) {
        let layers = || self.networks.iter().map(|network| &network.layers[0]);
        let mut inputs = self.inputs(1);
        inputs.fill(0.0);
        self.options.complete(&mut inputs, told);
        let biases: Vec<f32> = layers().flat_map(|layer| layer.apply(inputs.view()).to_vec()).collect();

        // This leaves 0 for the features that do not count.
        inputs.fill(1.0);
        self.options.complete(&mut inputs, told);
        let mut weights = Plane::filled([self.options.features(), biases.len()], 0.0);
        for (feature, row) in weights.chunks_mut(biases.len()).enumerate().filter(|&(at, _)| inputs[at] > 0.0)
        {
            for (part, layer) in row.chunks_mut(biases.len() / self.networks.len()).zip(layers()) {
                part.copy_from_slice(layer.0.row(feature));
            }
        }
        (weights, biases)
    }

    /// The evidence of a row of cells, from what the [`Self::first_layers`] give for each.
    fn write_evidence(&self, first: &[f32], out: &mut [f32]) {
        let (classes, most) = (self.classes(), self.options.tuning().evidence_limit);
        let (depth, members) = (classes.next_multiple_of(LANES), self.networks.len());
        let outputs = mean_of_members(self.networks.iter().enumerate().map(|(member, network)| {
            let width = network.layers[0].outputs();
            let mut own = Plane::scratch([out.len() / depth, width]);
            for (own, all) in own.chunks_mut(width).zip(first.chunks(members * width)) {
                own.copy_from_slice(&all[member * width..][..width]);
            }
            network.after_first_layer(own)
        }));
        vectorized!(simd => for (out, scores) in out.chunks_mut(depth).zip(outputs.chunks(outputs.cols)) {
            let mut best = splat(simd, IMPOSSIBLE);
            for at in steps(depth) {
                let is_class = (ramp(simd) + at as f32).simd_lt(classes as f32);
                let score = is_class.select(load(simd, scores, at), splat(simd, IMPOSSIBLE));
                store(score, out, at);
                best = best.max(score);
            }
            let best = best.reduce_max();
            for at in steps(depth) {
                let score = load(simd, out, at);
                store(score.simd_gt(IMPOSSIBLE).select((score - best).max(-most), score), out, at);
            }
        });
    }
}
