//! Moves borders from cells to pixels.
//!
//! Near a border each region gets a Gaussian of a few local cues, fitted on its own side. The cues are those of this
//! very frame, so brightness counts here although it names no class.

mod cues;
mod patch;
#[cfg(test)]
mod tests;

use ndarray::{ArrayViewMut2, Axis};

use self::cues::{Cue, Side};
use self::patch::{
    BLOCK, MARGIN, Neighbours, PER_CELL, Patch, Spreading, soften, softmax_patches, write_labels,
};
use super::regions::Regions;
use super::smoothing::Potts;
use super::tuning::Tuning;
use crate::features::frame::{CELL, Frame};
use crate::filter::pooling::pooled_cells;
use crate::filter::resample::Kernel;
use crate::image::{Border, Cells};
use crate::runtime::parallel::for_each;
use crate::runtime::simd::*;

/// A cell describes its region by this power of its belief, so those on the border hardly count.
const PURITY_POWER: i32 = 8;
/// The most that one sample can say against a region.
const EVIDENCE_LIMIT: f32 = 4.0;
/// The first beliefs come from an average of evidence, which counts as this many samples.
const FIRST_WEIGHT: f32 = 3.0;
/// In samples: the last round smooths the evidence itself, or borders would be ragged.
const SOFTENING_SIGMA: f32 = 1.0;

struct Refiner<'a> {
    regions: &'a Regions,
    tuning: &'a Tuning,
    cues: Vec<Cue<'a>>,
    /// The beliefs, averaged over the distance that a border may move.
    nearby: Cells,
    from_cells: Spreading,
    neighbours: Neighbours,
    softening: Vec<f32>,
}

/// As [`label_pixels`], but each pixel gets the label of its cell.
pub(super) fn label_cells(regions: &Regions, [top, left]: [usize; 2], mut out: ArrayViewMut2<i16>) {
    for ((y, x), label) in out.indexed_iter_mut() {
        *label = regions.labels[regions.winners[(top + y / CELL) * regions.beliefs.cols + left + x / CELL]];
    }
}

/// Writes the label of each pixel of `out`, whose first pixel is in cell `first` of the frame.
pub(super) fn label_pixels(
    frame: &Frame,
    regions: &Regions,
    tuning: &Tuning,
    first: [usize; 2],
    mut out: ArrayViewMut2<i16>,
) {
    if regions.winners.iter().all(|&lane| regions.labels[lane] == regions.labels[regions.winners[0]]) {
        return out.fill(regions.labels[regions.winners[0]]);
    }
    let mut cues = vec![Cue::Plain(&frame.pyramids[0].0[1]), Cue::Contrast(&frame.pyramids[0].0[0])];
    cues.extend(frame.pyramids.iter().map(|pyramid| Cue::Detail(&pyramid.0[1])));
    cues.extend(frame.colour.iter().flatten().map(Cue::Plain));
    let refiner = Refiner {
        regions,
        tuning,
        cues,
        nearby: pooled_cells(&regions.beliefs, tuning.border_reach),
        from_cells: Spreading::from_squares(PER_CELL, Kernel::Tent(1.0)),
        neighbours: Neighbours::new(tuning.border_smoothing.sigma),
        softening: Kernel::Pool(SOFTENING_SIGMA).around(0.0).1,
    };
    for_each(out.axis_chunks_iter_mut(Axis(0), BLOCK * CELL).enumerate(), |(row, mut band)| {
        for (col, block) in band.axis_chunks_iter_mut(Axis(1), BLOCK * CELL).enumerate() {
            refiner.label_block([first[0] + row * BLOCK, first[1] + col * BLOCK], block);
        }
    });
}

impl Refiner<'_> {
    /// The indices of the cells of a block with `margin` around it, mirrored past the frame's edges.
    fn cells(&self, corner: [usize; 2], margin: usize) -> Vec<usize> {
        let [rows, cols] = self.nearby.shape();
        let along = |axis: usize, len: usize| {
            (0..BLOCK + 2 * margin)
                .map(move |i| Border::Reflect.index((corner[axis] + i) as isize - margin as isize, len))
        };
        let (columns, mut cells): (Vec<usize>, _) =
            (along(1, cols).collect(), Vec::with_capacity(along(0, rows).len().pow(2)));
        along(0, rows).for_each(|y| cells.extend(columns.iter().map(|x| y * cols + x)));
        cells
    }

    fn label_block(&self, corner: [usize; 2], mut out: ArrayViewMut2<i16>) {
        let (regions, cells) = (self.regions, self.cells(corner, MARGIN));
        let mut rivals: Vec<usize> = Vec::new();
        for &cell in &self.cells(corner, 1) {
            if !rivals.contains(&regions.winners[cell]) {
                rivals.push(regions.winners[cell]);
            }
        }
        if rivals.iter().all(|&lane| regions.labels[lane] == regions.labels[rivals[0]]) {
            return out.fill(regions.labels[rivals[0]]);
        }
        let first_sample = corner.map(|cell| (cell as isize - MARGIN as isize) * PER_CELL as isize);
        let cues: Vec<Patch> = self.cues.iter().map(|cue| cue.patch(first_sample)).collect();
        let (mut evidence, mut beliefs) = (vec![Patch::ZERO; rivals.len()], vec![Patch::ZERO; rivals.len()]);
        for (&lane, fit) in rivals.iter().zip(&mut evidence) {
            let weight = |&cell: &usize| {
                if regions.winners[cell] == lane {
                    self.nearby.cell(cell)[lane].powi(PURITY_POWER) + 1e-6
                } else {
                    0.0
                }
            };
            Side::fitted(&cues, &Vec::from_iter(cells.iter().map(weight))).log_likelihood(&cues, fit);
        }
        let mut best = evidence[0];
        for fit in &evidence[1..] {
            let fit = fit.flat();
            each_lane!(best.flat_mut(), best, |fit| best.max(fit));
        }
        let mut prior = Patch::ZERO;
        for ((&lane, fit), belief) in rivals.iter().zip(&mut evidence).zip(&mut beliefs) {
            let mut coarse: Vec<f32> = cells.iter().map(|&cell| self.nearby.cell(cell)[lane]).collect();
            each_lane!(&mut coarse, belief, || ln(belief + 1e-3) * self.tuning.border_prior);
            self.from_cells.apply(&coarse, &mut prior);
            let (prior, best) = (prior.flat(), best.flat());
            each_lane!(fit.flat_mut(), fit, |prior, best| (fit - best).max(-EVIDENCE_LIMIT) + prior);
            self.neighbours.mean(fit, belief);
            each_lane!(belief.flat_mut(), score, || score * FIRST_WEIGHT);
        }
        let Potts { pull, rounds, .. } = self.tuning.border_smoothing;
        for round in 0..rounds {
            softmax_patches(&mut beliefs);
            for (belief, fit) in beliefs.iter_mut().zip(&mut evidence) {
                if round + 1 == rounds {
                    soften(fit, &self.softening);
                }
                self.neighbours.mean(belief, &mut prior);
                let (nearby, fit) = (prior.flat(), fit.flat());
                each_lane!(belief.flat_mut(), |nearby, fit| nearby.mul_add(pull, fit));
            }
        }
        let labels: Vec<i16> = rivals.iter().map(|&lane| regions.labels[lane]).collect();
        write_labels(&beliefs, &labels, out);
    }
}
