//! What a classifier is trained for, and so what its network reads.

use super::conditions::{Code, HAS_COLOUR};
use super::tuning::{COARSE, DETAILED, Tuning};
use crate::features::frame::{FeatureSet, Features, Group, Sampling};
use crate::features::tone::SHADE;
use crate::image::Plane;
use crate::runtime::simd::LANES;

/// What a [`Classifier`](super::Classifier) is to do.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// Whether it labels photographs or surfaces.
    pub set: FeatureSet,
    /// Whether pieces may lie at any angle.
    pub any_rotation: bool,
    /// Whether colour counts. Every specimen must then have it; a query need not.
    pub colour: bool,
}

impl Options {
    /// Whether the network judges each cell, with its local features, and not only each node. Thin regions need that.
    pub(super) fn is_detailed(self) -> bool {
        self.set == FeatureSet::Surface
    }

    /// The side of the squares of cells that the network gives one answer for.
    pub(super) fn cells_judged_together(self) -> usize {
        if self.is_detailed() { 1 } else { 2 }
    }

    /// Where colour helps, half the samples of the finest texture make no more errors than all of them.
    pub(super) fn sampling(self) -> Sampling {
        if self.colour && !self.is_detailed() { Sampling::Checkerboard } else { Sampling::Every }
    }

    pub(super) fn tuning(self) -> &'static Tuning {
        if self.is_detailed() { &DETAILED } else { &COARSE }
    }

    /// How many features a network reads: the wide ones, and perhaps the local ones. The conditions follow them.
    pub(super) fn features(self) -> usize {
        self.set.depth() + if self.is_detailed() { self.set.local_sources().len() * LANES } else { 0 }
    }

    /// The first input of each sixteen that hold tone.
    fn tones(self) -> [usize; 2] {
        [self.set.textures(), self.features() - LANES]
    }

    pub(super) fn group(self, input: usize) -> Group {
        match self.tones().into_iter().find(|first| (*first..first + LANES).contains(&input)) {
            Some(first) => self.set.group(self.set.textures() + input - first),
            None => Group::Texture,
        }
    }

    /// Writes the features of each of the `cells` to the start of its row.
    pub(super) fn gather(self, features: &Features, cells: &[usize], rows: &mut Plane) {
        let width = rows.cols;
        features.write_wide(cells.iter().map(|&cell| features.node(cell)).zip(rows.chunks_mut(width)));
        if self.is_detailed() {
            for (&cell, row) in cells.iter().zip(rows.chunks_mut(width)) {
                row[self.set.depth()..self.features()].copy_from_slice(features.local.cell(cell));
            }
        }
    }

    /// Ends a row of features with the conditions. Without colour, its features become zero.
    pub(super) fn complete(self, row: &mut [f32], told: &Code) {
        *row.last_chunk_mut().expect("the row has room for the conditions") = *told;
        if told[HAS_COLOUR] == 0.0 {
            self.tones().into_iter().for_each(|first| row[first..first + SHADE].fill(0.0));
        }
    }
}
