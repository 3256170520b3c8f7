//! Grows painted strokes into the regions that they lie in, so that a class is learnt from more than a few strips.

use ndarray::{ArrayView2, ArrayViewMut2, Axis};

use super::discriminant::{fisher, lane_means};
use super::smoothing::{IMPOSSIBLE, Potts, first_beliefs, winners};
use super::subject::{Subject, tiles};
use crate::features::frame::CELL;
use crate::filter::blurred;
use crate::filter::pooling::pooled_cells;
use crate::image::{Cells, Plane, Shape, View};
use crate::runtime::error::{Result, expect_shape};
use crate::runtime::parallel::map;
use crate::runtime::simd::*;

/// Each round fits the classes again, and lets them grow this many cells further.
const ROUNDS: usize = 4;
const CELLS_PER_ROUND: usize = 4;
/// In cells: how far the features are averaged, since one cell alone is too noisy to judge.
const FEATURE_SIGMA: f32 = 0.6;
/// The features are correlated and few cells fit them, so a log likelihood counts only this much.
const LIKELIHOOD_WEIGHT: f32 = 0.1;
/// No cell says more than this against a class.
const MOST_EVIDENCE: f32 = 4.0;
const SMOOTHING: Potts = Potts { sigma: 1.2, pull: 4.0, rounds: 3 };
/// A cell joins a class only if this share of its neighbours within a cell would too. That leaves borders out.
const PURITY: f32 = 0.9;
/// Nor does it join if some sixteen of its features are this far, squared, from the class, in standard
/// deviations. It may be of a material that was not painted.
const FARTHEST: f32 = 8.0;
/// In cells: how far that distance is averaged.
const DISTANCE_SIGMA: f32 = 1.5;
/// The least variance of a feature. A smooth class has next to none.
const LEAST_VARIANCE: f32 = 0.002;

/// The class of each cell, from 0, if it has one.
type Members = Vec<Option<usize>>;

/// Gives each cell of eight pixels that surely belongs to a painted class its number, and the others 0.
///
/// `strokes` numbers the classes from 1 to `classes`, with 0 where nothing is painted.
pub fn grow_strokes(
    subject: &Subject,
    strokes: ArrayView2<u16>,
    classes: usize,
    mut out: ArrayViewMut2<u16>,
) -> Result<()> {
    let shape = subject.shape().map(|len| len.div_ceil(CELL));
    expect_shape("the strokes", strokes.shape(), &subject.shape())?;
    expect_shape("the map of cells", out.shape(), &shape)?;
    let (features, blank) = local_features(subject, shape)?;
    let seeds = seeds(strokes, classes);
    let mut members = seeds.clone();
    for round in 1..=ROUNDS {
        let candidates = candidates(&features, &members, classes);
        let admits = |cell: usize, class: usize| !blank[cell] && candidates[cell] == Some(class);
        members = spread(&seeds, shape[1], round * CELLS_PER_ROUND, admits);
    }
    // A seed is left out, since only part of it may be painted. The strokes themselves stay.
    let candidates = candidates(&features, &members, classes);
    for (cell, number) in out.iter_mut().enumerate() {
        *number =
            members[cell].filter(|_| members[cell] == candidates[cell]).map_or(0, |class| class as u16 + 1);
    }
    Ok(())
}

/// The class that each cell could join, as judged by the present members.
pub(super) fn candidates(features: &Cells, members: &Members, classes: usize) -> Members {
    let lanes: Vec<usize> = members.iter().map(|member| member.unwrap_or(0)).collect();
    let weights: Vec<f32> = members.iter().map(|member| f32::from(member.is_some())).collect();
    let means = lane_means(features, &lanes, &weights, classes);
    let (discriminant, variances) = fisher(features, &lanes, &weights, &means, classes);
    let depth = discriminant.outputs();
    let evidence = Cells::from_rows(features.shape(), depth, |y, row| {
        row.copy_from_slice(&discriminant.apply(View::new([features.cols, features.depth], features.row(y))));
        for scores in row.chunks_mut(depth) {
            let best = scores.iter().copied().fold(f32::MIN, f32::max);
            scores
                .iter_mut()
                .for_each(|score| *score = ((*score - best) * LIKELIHOOD_WEIGHT).max(-MOST_EVIDENCE));
            scores[classes..].fill(IMPOSSIBLE);
        }
    });
    let beliefs = SMOOTHING.settle(&evidence, first_beliefs(&evidence, 1.0));
    let (chosen, nearby) = (winners(&beliefs), pooled_cells(&beliefs, 1.0));
    let mut distances = Plane::scratch(features.shape());
    vectorized!(simd => for (cell, (&class, farthest)) in chosen.iter().zip(distances.iter_mut()).enumerate() {
        *farthest = 0.0;
        for at in steps(features.depth) {
            let gap = load(simd, features.cell(cell), at) - load(simd, means.row(class), at);
            let squares = gap * gap / (load(simd, &variances, at) + LEAST_VARIANCE);
            *farthest = farthest.max(squares.reduce_sum() / LANES as f32).min(2.0 * FARTHEST);
        }
    });
    // One odd cell, such as a joint between bricks, is still a part of its material.
    let distances = blurred(distances.view(), DISTANCE_SIGMA);
    let candidate = |(cell, &class): (usize, &usize)| {
        (nearby.cell(cell)[class] > PURITY && distances[cell] < FARTHEST).then_some(class)
    };
    chosen.iter().enumerate().map(candidate).collect()
}

/// The local features of all cells, and which cells have no signal or lie outside the mask.
fn local_features(subject: &Subject, shape: Shape) -> Result<(Cells, Vec<bool>)> {
    let tiles = tiles(subject.shape());
    let parts = map(&tiles, |tile| {
        let features = subject.features(&subject.frames(tile)?[0], tile);
        Ok((pooled_cells(&features.local, FEATURE_SIGMA), features.blank))
    });
    let mut all = Cells::scratch(shape, subject.set().local_sources().len() * LANES);
    let mut all_blank = vec![false; all.count()];
    for (tile, part) in tiles.iter().zip(parts) {
        let (local, blank): (Cells, Vec<bool>) = part?;
        let [rows, cols] = tile.each_ref().map(|span| span.core.start / CELL..span.core.end.div_ceil(CELL));
        let [top, left] = tile.each_ref().map(|span| span.origin as usize / CELL);
        for (y, x) in rows.flat_map(|y| cols.clone().map(move |x| (y, x))) {
            let (from, to) = ((y - top) * local.cols + x - left, y * shape[1] + x);
            all.cell_mut(to).copy_from_slice(local.cell(from));
            all_blank[to] = blank[from];
        }
    }
    Ok((all, all_blank))
}

/// The cells that are painted at least half, and in the middle, with one class.
pub(super) fn seeds(strokes: ArrayView2<u16>, classes: usize) -> Members {
    let mut seeds = Vec::new();
    for band in strokes.axis_chunks_iter(Axis(0), CELL) {
        for cell in band.axis_chunks_iter(Axis(1), CELL) {
            let middle = cell[[cell.nrows() / 2, cell.ncols() / 2]];
            let is_seed = (1..=classes).contains(&middle.into())
                && 2 * cell.iter().filter(|&&number| number == middle).count() >= cell.len();
            seeds.push(is_seed.then(|| usize::from(middle) - 1));
        }
    }
    seeds
}

/// Spreads each class from its seeds for `steps` steps, into the neighbouring cells that `admits(cell, class)`.
fn spread(seeds: &Members, cols: usize, steps: usize, admits: impl Fn(usize, usize) -> bool) -> Members {
    let mut members = seeds.clone();
    let mut front: Vec<usize> = (0..seeds.len()).filter(|&cell| seeds[cell].is_some()).collect();
    for _ in 0..steps {
        for cell in std::mem::take(&mut front) {
            let left = (cell % cols > 0).then(|| cell - 1);
            let right = ((cell + 1) % cols > 0).then_some(cell + 1);
            for next in [left, right, cell.checked_sub(cols), Some(cell + cols)].into_iter().flatten() {
                if members.get(next) == Some(&None) && members[cell].is_some_and(|class| admits(next, class))
                {
                    members[next] = members[cell];
                    front.push(next);
                }
            }
        }
    }
    members
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_spreads_step_by_step_and_not_round_the_end_of_a_row() {
        let mut seeds = vec![None; 12];
        seeds[3] = Some(1);
        let grown = spread(&seeds, 4, 2, |cell, _| cell != 7);
        let reached: Vec<usize> = (0..12).filter(|&cell| grown[cell] == Some(1)).collect();
        assert_eq!(reached, [1, 2, 3, 6]);
    }

    #[test]
    fn a_seed_is_at_least_half_painted() {
        let strokes = ndarray::Array2::from_shape_fn([8, 24], |(y, x)| {
            [2 * u16::from(y >= 4), u16::from(y == 4), 3][x / 8]
        });
        assert_eq!(seeds(strokes.view(), 2), [Some(1), None, None]);
    }
}
