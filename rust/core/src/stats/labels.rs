//! From scores on a grid of cells to a label for every pixel.

use std::borrow::Borrow;

use fearless_simd::i32x16;
use ndarray::{ArrayViewMut2, Axis};

use super::{BLOCK, Block};
use crate::filter::resample::{Taps, weighted_sum};
use crate::image::{Plane, View};
use crate::runtime::buffer::Buffer;
use crate::runtime::parallel::{band_rows, for_each};
use crate::runtime::simd::*;

/// Calls `score(features, scores)` on each block of cells, and returns one plane for each score.
pub(crate) fn score_planes<P: Borrow<Plane> + Sync>(
    features: &[P],
    outputs: usize,
    score: impl Fn(&[Block], &mut [Block]) + Sync,
) -> Vec<Plane> {
    const CELLS_PER_TASK: usize = 16 * BLOCK;
    let mut planes: Vec<Plane> = (0..outputs).map(|_| Plane::scratch(features[0].borrow().shape())).collect();
    let mut runs: Vec<_> = planes.iter_mut().map(|plane| plane.chunks_mut(CELLS_PER_TASK)).collect();
    let tasks = std::iter::from_fn(|| runs.iter_mut().map(Iterator::next).collect::<Option<Vec<_>>>());
    for_each(tasks.enumerate(), |(task, mut runs)| {
        let (mut block, mut scores) =
            (Buffer::filled(features.len() * BLOCK, 0.0), Buffer::scratch(outputs * BLOCK));
        for first in (0..runs[0].len()).step_by(BLOCK) {
            vectorized!(simd => for (feature, block) in features.iter().zip(block.as_chunks_mut::<BLOCK>().0) {
                for at in steps(BLOCK) {
                    store(load(simd, feature.borrow(), task * CELLS_PER_TASK + first + at), block, at);
                }
            });
            score(block.as_chunks().0, scores.as_chunks_mut().0);
            vectorized!(simd => for (run, scores) in runs.iter_mut().zip(scores.as_chunks::<BLOCK>().0) {
                for at in steps(BLOCK) {
                    store(load(simd, scores, at), run, first + at);
                }
            });
        }
    });
    planes
}

/// Keeps the higher of `best` and `scores`, and in `winners` the index that each came with.
fn challenge(scores: &[f32], index: f32, best: &mut [f32], winners: &mut [f32]) {
    vectorized!(simd => for at in steps(best.len()) {
        let (score, held) = (load(simd, scores, at), load(simd, best, at));
        let higher = score.simd_gt(held);
        store(higher.select(score, held), best, at);
        store(higher.select(splat(simd, index), load(simd, winners, at)), winners, at);
    })
}

/// The highest score of each cell, and the index of its plane.
pub(crate) fn winners(scores: &[Plane]) -> (Plane, Plane) {
    let (mut best, mut winners) = (scores[0].view().to_plane(), Plane::filled(scores[0].shape(), 0.0));
    for (index, plane) in scores.iter().enumerate().skip(1) {
        challenge(plane, index as f32, &mut best, &mut winners);
    }
    (best, winners)
}

/// Which of `count` planes win somewhere among these cells.
pub(crate) fn present(winners: &[f32], count: usize) -> Vec<usize> {
    let mut seen = vec![false; count];
    winners.chunk_by(|a, b| a == b).for_each(|run| seen[run[0] as usize] = true);
    (0..count).filter(|&index| seen[index]).collect()
}

/// Enlarges the scores and gives each pixel the label of the highest. Only those that win a cell nearby compete.
pub(crate) fn label_pixels(
    scores: &[Plane],
    labels: &[i16],
    [down, across]: &[Taps; 2],
    mut out: ArrayViewMut2<i16>,
) {
    let ((_, winners), cols) = (winners(scores), across.len);
    let rows = band_rows(cols).max(64);
    for_each(out.axis_chunks_iter_mut(Axis(0), rows).enumerate(), |(band, mut out)| {
        let (first, (last, weights)) = (band * rows, down.at(band * rows + out.nrows() - 1));
        let top = (down.at(first).0 - 1).max(0) as usize;
        let bottom = winners.rows.min((last + weights.len() as isize + 1) as usize);
        let cells = top * winners.cols..bottom * winners.cols;
        let rivals = present(&winners[cells.clone()], scores.len());
        if let [only] = rivals[..] {
            return out.fill(labels[only]);
        }
        let widen = |&index: &usize| {
            across.horizontally(View::new([bottom - top, winners.cols], &scores[index][cells.clone()]))
        };
        let wide: Vec<Plane> = rivals.iter().map(widen).collect();
        let ([mut score, mut best, mut label], mut starts) =
            ([(); 3].map(|_| Buffer::filled(cols, 0.0)), Vec::new());
        for (y, row) in (first..).zip(out.rows_mut()) {
            let weights = down.source_rows(y, winners.view(), &mut starts);
            starts.iter_mut().for_each(|start| *start = (*start / winners.cols - top) * cols);
            best.fill(f32::MIN);
            for (plane, &index) in wide.iter().zip(&rivals) {
                weighted_sum(plane, &starts, weights, &mut score);
                challenge(&score, labels[index].into(), &mut best, &mut label);
            }
            let row = row.into_slice().expect("the caller checked the layout");
            vectorized!(simd => for (at, row) in steps(cols).zip(row.chunks_mut(LANES)) {
                let whole = load(simd, &label, at).to_int::<i32x16<_>>().split();
                let narrow = whole.0.narrow(whole.1);
                match row.first_chunk_mut() {
                    Some(row) => narrow.store_array(row),
                    None => row.copy_from_slice(&narrow.as_slice()[..row.len()]),
                }
            });
        }
    });
}
