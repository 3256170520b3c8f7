//! From scores on a grid of cells to a label for every pixel.

use std::borrow::Borrow;
use std::cell::OnceCell;
use std::ops::Range;

use fearless_simd::i32x16;
use ndarray::{ArrayViewMut2, Axis};

use super::{BLOCK, Block};
use crate::filter::resample::Taps;
use crate::image::{Plane, View};
use crate::runtime::buffer::Buffer;
use crate::runtime::parallel::{for_each, spans};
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

/// The side of the squares of pixels for which the competing planes are chosen.
const SQUARE: usize = 64;

/// Enlarges the scores and gives each pixel the label of the highest. Only those that win a cell nearby compete.
pub(crate) fn label_pixels(
    scores: &[Plane],
    labels: &[i16],
    [down, across]: &[Taps; 2],
    mut out: ArrayViewMut2<i16>,
) {
    let (_, winners) = winners(scores);
    for_each(out.axis_chunks_iter_mut(Axis(0), SQUARE).enumerate(), |(band, mut out)| {
        let ys = band * SQUARE..band * SQUARE + out.nrows();
        let cell_rows = cells_near(down, &ys, winners.rows);
        let cells = cell_rows.start * winners.cols..cell_rows.end * winners.cols;
        // The scores of these rows of cells at every column of pixels, for the planes that have competed.
        let wide: Vec<OnceCell<Plane>> = scores.iter().map(|_| OnceCell::new()).collect();
        let widen = |index: usize| {
            across.horizontally(View::new([cell_rows.len(), winners.cols], &scores[index][cells.clone()]))
        };
        // For each row of pixels, where its rows of cells begin in those, with their weights.
        let (mut taps, mut starts) = (Vec::new(), Vec::new());
        let mut rows = Vec::new();
        for (y, out) in ys.zip(out.rows_mut()) {
            let (weights, first) =
                (down.source_rows(y, View::new([winners.rows, 1], &winners), &mut starts), taps.len());
            taps.extend(
                starts
                    .iter()
                    .zip(weights)
                    .map(|(row, &weight)| ((row - cell_rows.start) * across.len, weight)),
            );
            rows.push((first..taps.len(), out.into_slice().expect("the caller checked the layout")));
        }
        let mut nearby = Vec::new();
        for xs in spans(across.len, SQUARE) {
            let cell_cols = cells_near(across, &xs, winners.cols);
            nearby.clear();
            cell_rows.clone().for_each(|row| nearby.extend_from_slice(&winners.row(row)[cell_cols.clone()]));
            let rivals = present(&nearby, scores.len());
            if let [only] = rivals[..] {
                vectorized!(_simd => for (_, out) in &mut rows {
                    out[xs.clone()].fill(labels[only]);
                });
                continue;
            }
            let rival =
                |&index: &usize| (&wide[index].get_or_init(|| widen(index))[xs.start..], labels[index]);
            let rivals: Vec<(&[f32], i16)> = rivals.iter().map(rival).collect();
            vectorized!(simd => for (own, out) in &mut rows {
                label_run(simd, &rivals, &taps[own.clone()], &mut out[xs.clone()]);
            });
        }
    });
}

/// The cells that some pixels are interpolated from, and one more on each side.
fn cells_near(taps: &Taps, pixels: &Range<usize>, cells: usize) -> Range<usize> {
    let (first, (last, weights)) = (taps.at(pixels.start).0, taps.at(pixels.end - 1));
    (first - 1).max(0) as usize..cells.min((last + weights.len() as isize + 1) as usize)
}

/// Labels at most [`SQUARE`] pixels of a row. A rival's score is the sum of its runs at `taps`.
#[inline(always)]
fn label_run<S: Simd>(simd: S, rivals: &[(&[f32], i16)], taps: &[(usize, f32)], out: &mut [i16]) {
    const VECTORS: usize = SQUARE / LANES;
    let (mut best, mut winners) = ([splat(simd, f32::MIN); VECTORS], [i32x16::splat(simd, 0); VECTORS]);
    for &(scores, label) in rivals {
        let mut sums = [splat(simd, 0.0); VECTORS];
        for &(start, weight) in taps {
            for i in 0..VECTORS {
                sums[i] = load(simd, scores, start + i * LANES).mul_add(weight, sums[i]);
            }
        }
        for i in 0..VECTORS {
            let higher = sums[i].simd_gt(best[i]);
            best[i] = higher.select(sums[i], best[i]);
            winners[i] = higher.select(i32x16::splat(simd, label.into()), winners[i]);
        }
    }
    let mut run = [[0; LANES]; VECTORS];
    for i in 0..VECTORS {
        let (low, high) = winners[i].split();
        low.narrow(high).store_array(&mut run[i]);
    }
    match out.first_chunk_mut::<SQUARE>() {
        Some(whole) => whole.copy_from_slice(run.as_flattened()),
        None => out.copy_from_slice(&run.as_flattened()[..out.len()]),
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;
    use crate::filter::resample::Kernel;

    #[test]
    fn a_border_falls_where_the_interpolated_scores_cross() {
        let (cells, pixels) = ([40, 40], [150, 141]);
        let scores = [Plane::filled(cells, 30.1), Plane::from_fn(cells, |y, x| (y + 2 * x) as f32)];
        let taps = pixels.map(|len| Taps::enlarging(len, 1.0, 4, Kernel::Cubic));
        let mut found = Array2::from_elem(pixels, 99);
        label_pixels(&scores, &[-1, 7], &taps, found.view_mut());
        let expected = |(y, x): (usize, usize)| if 3.0 + (y + 2 * x) as f32 / 4.0 > 30.1 { 7 } else { -1 };
        assert_eq!(found, Array2::from_shape_fn(pixels, expected));
    }
}
