//! Grows painted strokes into the regions that they lie in, so that a class is learnt from more than a few strips.

use ndarray::{ArrayView2, ArrayViewMut2};

use super::discriminant::fisher;
use super::smoothing::{IMPOSSIBLE, Potts, winners};
use super::subject::{Subject, cells_outside, tiles};
use crate::features::frame::CELL;
use crate::filter::pooling::pooled_cells;
use crate::image::{Cells, View};
use crate::knob;
use crate::runtime::error::{Result, expect_shape};
use crate::runtime::parallel::map;
use crate::runtime::simd::*;

/// Gives each cell of eight pixels that surely belongs to a painted class its number, and the others 0.
///
/// `strokes` numbers the classes from 1 to `classes`, with 0 where nothing is painted.
pub fn grow_strokes(
    subject: &Subject,
    strokes: ArrayView2<u16>,
    classes: usize,
    mut out: ArrayViewMut2<u16>,
) -> Result<()> {
    expect_shape("the strokes", strokes.shape(), &subject.shape())?;
    expect_shape("the map of cells", out.shape(), &subject.shape().map(|len| len.div_ceil(CELL)))?;
    let (features, usable) = local_features(subject)?;
    let seeds = seeds(strokes, classes);
    let (shape, count) = (features.shape(), features.count());
    let reach = knob("greach", 14.0) as usize;
    let mut members = seeds.clone();
    for round in 1..=knob("grounds", 4.0) as usize {
        let lanes: Vec<usize> = members.iter().map(|member| member.unwrap_or(0)).collect();
        let weights: Vec<f32> = members.iter().map(|member| f32::from(member.is_some())).collect();
        let discriminant = fisher(&features, &lanes, &weights, classes, classes, knob("greg", 0.002));
        let mut near = Cells::one_hot(
            shape,
            &members.iter().map(|member| member.unwrap_or(classes)).collect::<Vec<_>>(),
            classes + 1,
        );
        near = pooled_cells(&near, knob("gnear", 4.0));
        let depth = discriminant.outputs();
        let (weight, most, far) = (knob("gweight", 0.1), knob("gmost", 4.0), knob("gfar", 0.3));
        let evidence = Cells::from_rows(shape, depth, |y, row| {
            row.copy_from_slice(&discriminant.apply(View::new([shape[1], features.depth], features.row(y))));
            for (x, scores) in row.chunks_mut(depth).enumerate() {
                let (cell, best) = (y * shape[1] + x, scores.iter().copied().fold(f32::MIN, f32::max));
                let nearby = &near.cell(cell)[..depth];
                each_lane!(scores, score, |nearby| ln(nearby + 1e-3)
                    .mul_add(far, ((score - best) * weight).max(-most)));
                scores[classes..].fill(IMPOSSIBLE);
                if let Some(painted) = seeds[cell] {
                    scores[painted] += 2.0 * most;
                }
            }
        });
        let potts = Potts { sigma: knob("gsigma", 1.5), pull: knob("gpull", 6.0), rounds: 4 };
        let beliefs = potts.settle(&evidence, super::smoothing::first_beliefs(&evidence, 1.0, 2.0));
        let (chosen, purity) = (winners(&beliefs), pooled_cells(&beliefs, knob("gerode", 1.0)));
        let sure = |cell: usize| usable[cell] && purity.cell(cell)[chosen[cell]] > knob("gsure", 0.9);
        members = spread(
            &seeds,
            shape[1],
            (reach * round).div_ceil(knob("grounds", 4.0) as usize),
            |cell, class| chosen[cell] == class && sure(cell),
        );
    }
    for cell in 0..count {
        if let Some(number) = out.get_mut([cell / shape[1], cell % shape[1]]) {
            *number = members[cell]
                .filter(|_| seeds[cell].is_none() || usable[cell])
                .map_or(0, |class| class as u16 + 1);
        }
    }
    Ok(())
}

/// The local features of all cells, in whole nodes, and which cells have signal and lie in the mask.
fn local_features(subject: &Subject) -> Result<(Cells, Vec<bool>)> {
    let shape = subject.shape().map(|len| len.div_ceil(2 * CELL) * 2).map(|len| len.next_multiple_of(4));
    let tiles = tiles(subject.shape());
    let parts = map(&tiles, |tile| {
        let frame = subject.frames(tile)?.remove(0);
        let mut features = frame.features(true);
        let outside = subject.mask_of(tile).map(|mask| cells_outside(mask, frame.cells()));
        features
            .blank
            .iter_mut()
            .zip(outside.iter().flatten())
            .for_each(|(blank, outside)| *blank |= outside);
        Ok((pooled_cells(&features.local, knob("gpool", 0.6)), features.blank))
    });
    let depth = subject.set().local_sources().len() * LANES;
    let (mut all, mut usable) = (Cells::scratch(shape, depth), vec![false; shape[0] * shape[1]]);
    all.fill(0.0);
    for (tile, part) in tiles.iter().zip(parts) {
        let (local, blank): (Cells, Vec<bool>) = part?;
        let [rows, cols] = tile.each_ref().map(|span| span.core.start / CELL..span.core.end.div_ceil(CELL));
        let [top, left] = tile.each_ref().map(|span| span.origin as usize / CELL);
        for (y, x) in rows.flat_map(|y| cols.clone().map(move |x| (y, x))) {
            let from = (y - top) * local.cols + x - left;
            all.cell_mut(y * shape[1] + x).copy_from_slice(local.cell(from));
            usable[y * shape[1] + x] = !blank[from];
        }
    }
    Ok((all, usable))
}

/// The class, from 0, of each cell that is mostly painted with one.
fn seeds(strokes: ArrayView2<u16>, classes: usize) -> Vec<Option<usize>> {
    let [rows, cols] =
        [strokes.nrows(), strokes.ncols()].map(|len| (len.div_ceil(2 * CELL) * 2).next_multiple_of(4));
    let mut seeds = vec![None; rows * cols];
    for (y, band) in strokes.axis_chunks_iter(ndarray::Axis(0), CELL).enumerate() {
        for (x, cell) in band.axis_chunks_iter(ndarray::Axis(1), CELL).enumerate() {
            let middle = cell[[cell.nrows() / 2, cell.ncols() / 2]];
            if (1..=classes).contains(&middle.into())
                && 2 * cell.iter().filter(|&&number| number == middle).count() >= cell.len()
            {
                seeds[y * cols + x] = Some(usize::from(middle) - 1);
            }
        }
    }
    seeds
}

/// Spreads each class from its seeds for `steps` steps, into the neighbouring cells that `admits(cell, class)`.
fn spread(
    seeds: &[Option<usize>],
    cols: usize,
    steps: usize,
    admits: impl Fn(usize, usize) -> bool,
) -> Vec<Option<usize>> {
    let mut members = seeds.to_vec();
    let mut front: Vec<usize> = (0..seeds.len()).filter(|&cell| seeds[cell].is_some()).collect();
    for _ in 0..steps {
        for cell in std::mem::take(&mut front) {
            let sideways = [(cell % cols > 0).then(|| cell - 1), ((cell + 1) % cols > 0).then_some(cell + 1)];
            for next in sideways.into_iter().chain([cell.checked_sub(cols), Some(cell + cols)]).flatten() {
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
