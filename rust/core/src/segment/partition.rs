//! The segments of a frame in a few lanes, so that one vector holds a cell's belief in all of them.

use super::judging::Judgement;
use super::merging::Segments;
use crate::image::{Cells, Shape};
use crate::runtime::simd::LANES;

/// Cells that are taken for one material, each set in a lane of its own.
pub(super) struct Partition {
    /// The class of each lane, and the novelty of its largest segment.
    pub classes: Vec<usize>,
    pub novelties: Vec<f32>,
    /// The lane of each cell.
    pub lanes: Vec<usize>,
    /// For each cell, the lane and the novelty of the segment that it was in, before any border moved.
    pub first: Vec<(usize, f32)>,
}

impl Partition {
    /// Large segments get their own lanes. The others share one with a segment of their class that is as strange.
    ///
    /// Novelty over the `limit` is strange.
    pub fn new(segments: &Segments, judged: &Judgement, limit: f32) -> Self {
        let Judgement { classes, novelties, areas, .. } = judged;
        let kind = |segment: usize| (classes[segment], novelties[segment] > limit);
        let mut order: Vec<usize> = (0..segments.count).collect();
        order.sort_by(|&a, &b| areas[b].total_cmp(&areas[a]));
        let (mut firsts, mut lanes, mut later) = (Vec::new(), vec![0; order.len()], Vec::new());
        for segment in order {
            lanes[segment] =
                firsts.iter().position(|&first| kind(first) == kind(segment)).unwrap_or(firsts.len());
            if lanes[segment] == firsts.len() { &mut firsts } else { &mut later }.push(segment);
        }
        let room = (firsts.len() + 1).next_multiple_of(LANES) - 1 - firsts.len();
        for segment in later.into_iter().take(room) {
            lanes[segment] = firsts.len();
            firsts.push(segment);
        }
        Self {
            classes: firsts.iter().map(|&segment| classes[segment]).collect(),
            novelties: firsts.iter().map(|&segment| novelties[segment]).collect(),
            lanes: segments.of_cells.iter().map(|&segment| lanes[segment]).collect(),
            first: segments.of_cells.iter().map(|&segment| (lanes[segment], novelties[segment])).collect(),
        }
    }

    /// 1 in the lane of each cell. One lane more stays free, for "none of these".
    pub fn members(&self, shape: Shape) -> Cells {
        Cells::one_hot(shape, &self.lanes, self.classes.len() + 1)
    }
}
