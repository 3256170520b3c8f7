//! Moves borders from cells to pixels.
//!
//! Near a border each region gets a Gaussian of a few local cues, fitted on its own side. The cues are those of this
//! very frame, so brightness counts here although it names no class.

use std::ops::Range;

use fearless_simd::i32x16;
use nalgebra::{SMatrix, SVector};
use ndarray::{ArrayViewMut2, Axis};

use super::regions::Regions;
use crate::features::frame::{CELL, Frame};
use crate::features::pyramid::{Level, Slot, cell_means};
use crate::filter::pooling::pooled_cells;
use crate::filter::resample::Kernel;
use crate::image::{Border, Cells};
use crate::knob;
use crate::runtime::parallel::for_each;
use crate::runtime::simd::*;

/// Cues have one sample for each two pixels, so a cell has this many along a side.
const PER_CELL: usize = CELL / 2;
/// In cells: the side of a block, and the margin that is smoothed with it.
const BLOCK: usize = 8;
const MARGIN: usize = 2;
/// In samples: the side of a block with its margins.
const WINDOW: usize = (BLOCK + 2 * MARGIN) * PER_CELL;
const VECTORS: usize = WINDOW / LANES;
/// The most cues: brightness, two of contrast, and two of colour.
const CUES: usize = 6;

/// One value for each sample of a window.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Patch([[f32; WINDOW]; WINDOW]);

impl Patch {
    const ZERO: Self = Self([[0.0; WINDOW]; WINDOW]);

    fn flat(&self) -> &[f32] {
        self.0.as_flattened()
    }

    fn flat_mut(&mut self) -> &mut [f32] {
        self.0.as_flattened_mut()
    }
}

/// The cues of a frame, and their first and second moments in each cell.
struct Cues<'a> {
    planes: Vec<&'a Level>,
    /// Subtracted from each cue, so that its moments keep their digits.
    origins: [f32; CUES],
    moments: Cells,
}

/// The logarithm of the steepness around each sample of a plane that has one for each two pixels.
fn contrast(fine: &Level, floor: f32) -> Level {
    Level::from_rows([fine.rows / 2, fine.cols / 2], |y, out| {
        let lines = [fine.line(2 * y, -1), fine.line(2 * y, 0), fine.line(2 * y, 1), fine.line(2 * y, 2)];
        vectorized!(simd => for x in steps(out.len()) {
            let mut halves = [splat(simd, 0.0); 2];
            for (half, total) in halves.iter_mut().enumerate() {
                let at = 2 * x + half * LANES;
                for row in 1..3 {
                    let across = lines[row].at(simd, at, 1) - lines[row].at(simd, at, -1);
                    *total += across.abs() + (lines[row + 1].at(simd, at, 0) - lines[row - 1].at(simd, at, 0)).abs();
                }
            }
            let (even, odd) = halves[0].deinterleave(halves[1]);
            store(ln((even + odd).mul_add(0.125, floor)), out, x);
        })
    })
}

/// The logarithm of the curvature at each sample of a plane.
fn detail(plane: &Level, floor: f32) -> Level {
    Level::from_rows(plane.shape(), |y, out| {
        let [above, here, below] = [plane.line(y, -1), plane.line(y, 0), plane.line(y, 1)];
        vectorized!(simd => for x in steps(out.len()) {
            let twice = here.at(simd, x, 0) * 2.0;
            let across = here.at(simd, x, -1) + here.at(simd, x, 1) - twice;
            let down = above.at(simd, x, 0) + below.at(simd, x, 0) - twice;
            store(ln((across.abs() + down.abs()).mul_add(0.5, floor)), out, x);
        })
    })
}

impl<'a> Cues<'a> {
    fn new(planes: Vec<&'a Level>) -> Self {
        let mut origins = [0.0; CUES];
        origins[0] = planes[0].row(planes[0].rows / 2)[planes[0].cols / 2];
        let moments = Cells::from_rows(
            planes[0].shape().map(|len| len / PER_CELL),
            2 * LANES,
            |cell_row, cells| {
                vectorized!(simd => {
                    cell_means(simd, PER_CELL, cell_row, Slot { cells, depth: 2 * LANES, offset: 0 }, #[inline(always)] |y, x| products::<_, 0>(simd, &planes, &origins, y, x));
                    cell_means(simd, PER_CELL, cell_row, Slot { cells, depth: 2 * LANES, offset: LANES }, #[inline(always)] |y, x| products::<_, LANES>(simd, &planes, &origins, y, x));
                })
            },
        );
        Self { planes, origins, moments }
    }

    /// The window whose first sample is at `corner`, mirrored past the frame's edges.
    fn patch(&self, cue: usize, corner: [isize; 2]) -> Patch {
        let (plane, mut patch) = (self.planes[cue], Patch::ZERO);
        for (y, out) in (corner[0]..).zip(&mut patch.0) {
            let row = plane.row(Border::Reflect.index(y, plane.rows));
            match row.get(corner[1] as usize..).and_then(<[f32]>::first_chunk) {
                Some(whole) => *out = *whole,
                None => (corner[1]..)
                    .zip(out)
                    .for_each(|(x, out)| *out = row[Border::Reflect.index(x, plane.cols)]),
            }
        }
        patch
    }
}

/// Sixteen entries, from `FIRST`, of the lower triangle of the outer product of 1 and the cues.
#[inline(always)]
fn products<S: Simd, const FIRST: usize>(
    simd: S,
    planes: &[&Level],
    origins: &[f32; CUES],
    y: usize,
    x: usize,
) -> [Lanes<S>; LANES] {
    let mut values = [splat(simd, 0.0); CUES + 1];
    values[0] = splat(simd, 1.0);
    for cue in 0..CUES {
        if let Some(plane) = planes.get(cue) {
            values[cue + 1] = plane.line(y, 0).at(simd, x, 0) - origins[cue];
        }
    }
    let mut all = [splat(simd, 0.0); 2 * LANES];
    macro_rules! rows {
        ($($i:literal),*) => {$(for j in 0..$i + 1 {
            all[$i * ($i + 1) / 2 + j] = values[$i] * values[j];
        })*};
    }
    rows!(0, 1, 2, 3, 4, 5, 6);
    std::array::from_fn(|i| all[FIRST + i])
}

/// The cues of one region near one block.
struct Side {
    mean: SVector<f32, CUES>,
    covariance: SMatrix<f32, CUES, CUES>,
}

impl Side {
    fn from_moments(sums: &[f32], origins: &[f32; CUES]) -> Self {
        let moment = |i: usize, j: usize| sums[i.max(j) * (i.max(j) + 1) / 2 + i.min(j)] / sums[0];
        let mean = SVector::<f32, CUES>::from_fn(|i, _| moment(i + 1, 0));
        let covariance = SMatrix::from_fn(|i, j| moment(i + 1, j + 1) - mean[i] * mean[j]);
        Self { mean: mean + SVector::from(*origins), covariance }
    }

    /// The log likelihood of each sample under Student's t, whose long tails forgive a highlight or a shadow.
    fn log_likelihood(&self, cues: &[Patch], out: &mut Patch) {
        let freedom = knob("freedom", 5.0);
        let floor = SMatrix::identity() * knob("bfloor", 0.015).powi(2);
        let factor =
            (self.covariance + floor).cholesky().map_or(SMatrix::identity(), |factor| factor.unpack());
        let whitener = factor
            .solve_lower_triangular(&SMatrix::<f32, CUES, CUES>::identity())
            .unwrap_or(SMatrix::identity());
        let (offsets, spread) =
            (-whitener * self.mean, (0..cues.len()).map(|i| factor[(i, i)].ln()).sum::<f32>());
        let weight = -0.5 * (freedom + cues.len() as f32);
        vectorized!(simd => for at in steps(WINDOW * WINDOW) {
            let mut values = [splat(simd, 0.0); CUES];
            for i in 0..CUES {
                if let Some(cue) = cues.get(i) {
                    values[i] = load(simd, cue.flat(), at);
                }
            }
            let mut square = splat(simd, 0.0);
            for i in 0..CUES {
                let mut whitened = splat(simd, offsets[i]);
                for j in 0..CUES {
                    if j <= i {
                        whitened = values[j].mul_add(whitener[(i, j)], whitened);
                    }
                }
                square = whitened.mul_add(whitened, square);
            }
            store(ln(square.mul_add(freedom.recip(), 1.0)).mul_add(weight, -spread), out.flat_mut(), at);
        })
    }
}

/// A linear map along one axis of a window: `rows[i][j]` is how much input `i` gives to output `j`.
struct Spreading {
    rows: Vec<[f32; WINDOW]>,
    /// The inputs that give to each output.
    reach: Vec<Range<usize>>,
}

impl Spreading {
    /// Output `j` lies at `position(j)` among `inputs` inputs, which are mirrored at their ends.
    fn new(inputs: usize, kernel: Kernel, position: impl Fn(usize) -> f32) -> Self {
        let (mut rows, mut reach) = (vec![[0.0; WINDOW]; inputs], Vec::new());
        for j in 0..WINDOW {
            let (first, weights) = kernel.around(position(j));
            for (i, weight) in (first..).zip(&weights) {
                rows[Border::Reflect.index(i, inputs)][j] += weight;
            }
            reach.push(first.max(0) as usize..inputs.min((first + weights.len() as isize) as usize));
        }
        Self { rows, reach }
    }

    /// Applies the map along both axes of a square of values.
    fn apply(&self, source: &[f32], out: &mut Patch) {
        let (inputs, mut across) = (self.rows.len(), Patch::ZERO);
        vectorized!(simd => {
            for (rows, to) in source.chunks_exact(4 * inputs).zip(across.0.as_chunks_mut::<4>().0) {
                for vector in 0..VECTORS {
                    let mut sums = [splat(simd, 0.0); 4];
                    for i in self.reach[vector * LANES].start..self.reach[vector * LANES + LANES - 1].end {
                        let weights = load(simd, &self.rows[i], vector * LANES);
                        for row in 0..4 {
                            sums[row] = weights.mul_add(rows[row * inputs + i], sums[row]);
                        }
                    }
                    for row in 0..4 {
                        store(sums[row], &mut to[row], vector * LANES);
                    }
                }
            }
            for (first, to) in (0..).step_by(4).zip(out.0.as_chunks_mut::<4>().0) {
                let mut sums = [[splat(simd, 0.0); VECTORS]; 4];
                for i in self.reach[first].start..self.reach[first + 3].end {
                    for row in 0..4 {
                        for vector in 0..VECTORS {
                            sums[row][vector] = load(simd, &across.0[i], vector * LANES).mul_add(self.rows[i][first + row], sums[row][vector]);
                        }
                    }
                }
                for row in 0..4 {
                    for vector in 0..VECTORS {
                        store(sums[row][vector], &mut to[row], vector * LANES);
                    }
                }
            }
        })
    }
}

struct Refiner<'a> {
    regions: &'a Regions,
    cues: Cues<'a>,
    /// The beliefs, averaged over the distance that a border may move.
    nearby: Cells,
    from_cells: Spreading,
    neighbours: Spreading,
    softening: Spreading,
}

/// Writes the label of each pixel of `out`, whose first pixel is in cell `first` of the frame.
pub(super) fn label_pixels(frame: &Frame, regions: &Regions, first: [usize; 2], mut out: ArrayViewMut2<i16>) {
    if regions.winners.iter().all(|&lane| regions.labels[lane] == regions.labels[regions.winners[0]]) {
        return out.fill(regions.labels[regions.winners[0]]);
    }
    let last = &frame.pyramids[frame.pyramids.len() - 1].0;
    let floor = knob("cfloor", 0.01);
    let mut contrasts = vec![contrast(&frame.pyramids[0].0[0], floor), detail(&last[1], floor)];
    if frame.pyramids.len() > 1 {
        contrasts.push(detail(&frame.pyramids[0].0[1], floor));
    }
    let planes = [&frame.pyramids[0].0[1]].into_iter().chain(&contrasts).chain(frame.colour.iter().flatten());
    let refiner = Refiner {
        regions,
        cues: Cues::new(planes.collect()),
        nearby: pooled_cells(&regions.beliefs, knob("bnear", 1.0)),
        from_cells: Spreading::new(BLOCK + 2 * MARGIN, Kernel::Tent(1.0), |j| {
            (j as f32 + 0.5) / PER_CELL as f32 - 0.5
        }),
        neighbours: Spreading::new(WINDOW, Kernel::Pool(knob("bsigma", 3.0)), |j| j as f32),
        softening: Spreading::new(WINDOW, Kernel::Pool(knob("bsoft", 1.0)), |j| j as f32),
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
        along(0, rows).flat_map(|y| along(1, cols).map(move |x| y * cols + x)).collect()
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
        let cues: Vec<Patch> =
            (0..self.cues.planes.len()).map(|cue| self.cues.patch(cue, first_sample)).collect();
        let (mut evidence, mut beliefs) = (vec![Patch::ZERO; rivals.len()], vec![Patch::ZERO; rivals.len()]);
        let around = self.cells(corner, knob("bstat", 3.0) as usize);
        for (&lane, fit) in rivals.iter().zip(&mut evidence) {
            let mut sums = [0.0; 2 * LANES];
            vectorized!(simd => {
                let mut totals = [splat(simd, 0.0); 2];
                for &cell in around.iter().filter(|&&cell| regions.winners[cell] == lane) {
                    let weight = self.nearby.cell(cell)[lane].powi(8) + 1e-6;
                    for half in 0..2 {
                        totals[half] = load(simd, self.cues.moments.cell(cell), half * LANES).mul_add(weight, totals[half]);
                    }
                }
                store(totals[0], &mut sums, 0);
                store(totals[1], &mut sums, LANES);
            });
            Side::from_moments(&sums, &self.cues.origins).log_likelihood(&cues, fit);
        }
        let mut best = evidence[0];
        for fit in &evidence[1..] {
            let fit = fit.flat();
            each_lane!(best.flat_mut(), best, |fit| best.max(fit));
        }
        let (most, weight, of_prior) = (knob("bmost", 4.0), knob("bweight", 1.0), knob("bprior", 0.5));
        let mut prior = Patch::ZERO;
        for ((&lane, fit), belief) in rivals.iter().zip(&mut evidence).zip(&mut beliefs) {
            let mut coarse: Vec<f32> = cells.iter().map(|&cell| self.nearby.cell(cell)[lane]).collect();
            each_lane!(&mut coarse, belief, || ln(belief + 1e-3) * of_prior);
            self.from_cells.apply(&coarse, &mut prior);
            let (prior, best) = (prior.flat(), best.flat());
            each_lane!(fit.flat_mut(), fit, |prior, best| (fit - best).max(-most).mul_add(weight, prior));
            self.neighbours.apply(fit.flat(), belief);
            let sharp = knob("bsharp", 3.0);
            each_lane!(belief.flat_mut(), score, || score * sharp);
        }
        let pull = knob("bpull", 6.0);
        let rounds = knob("brounds", 3.0) as usize;
        for round in 0..rounds {
            softmax_patches(&mut beliefs);
            for (belief, fit) in beliefs.iter_mut().zip(&mut evidence) {
                if round + 1 == rounds {
                    self.softening.apply(fit.flat(), &mut prior);
                    *fit = prior;
                }
                self.neighbours.apply(belief.flat(), &mut prior);
                let (nearby, fit) = (prior.flat(), fit.flat());
                each_lane!(belief.flat_mut(), |nearby, fit| nearby.mul_add(pull, fit));
            }
        }
        let labels: Vec<i16> = rivals.iter().map(|&lane| regions.labels[lane]).collect();
        write_labels(&beliefs, &labels, out);
    }
}

fn softmax_patches(scores: &mut [Patch]) {
    vectorized!(simd => for at in steps(WINDOW * WINDOW) {
        let (mut best, mut total) = (splat(simd, f32::MIN), splat(simd, 0.0));
        for patch in scores.iter() {
            best = best.max(load(simd, patch.flat(), at));
        }
        for patch in scores.iter_mut() {
            let odds = exp((load(simd, patch.flat(), at) - best).max(-20.0));
            store(odds, patch.flat_mut(), at);
            total += odds;
        }
        let share = total.recip();
        for patch in scores.iter_mut() {
            store(load(simd, patch.flat(), at) * share, patch.flat_mut(), at);
        }
    })
}

/// Interpolates the scores of a window's block to its pixels, and gives each the label of the highest.
fn write_labels(scores: &[Patch], labels: &[i16], mut out: ArrayViewMut2<i16>) {
    const INSET: usize = MARGIN * PER_CELL;
    vectorized!(simd => for (y, row) in out.rows_mut().into_iter().enumerate() {
        let (near, far) = (INSET + y / 2, INSET + y / 2 + y % 2 * 2 - 1);
        let mut line = [0i16; BLOCK * CELL];
        for x in steps(BLOCK * PER_CELL) {
            let (mut best, mut winners) = ([splat(simd, f32::MIN); 2], [splat(simd, 0.0); 2]);
            for (patch, &label) in scores.iter().zip(labels) {
                let mut columns = [splat(simd, 0.0); 3];
                for i in 0..3 {
                    let at = INSET + x + i - 1;
                    columns[i] = load(simd, &patch.0[near], at).mul_add(3.0, load(simd, &patch.0[far], at));
                }
                for side in 0..2 {
                    let score = columns[1].mul_add(3.0, columns[2 * side]);
                    winners[side] = score.simd_gt(best[side]).select(splat(simd, label.into()), winners[side]);
                    best[side] = best[side].max(score);
                }
            }
            let (low, high) = winners[0].interleave(winners[1]);
            low.to_int::<i32x16<_>>().narrow(high.to_int::<i32x16<_>>()).store_slice(&mut line[2 * x..2 * x + 2 * LANES]);
        }
        let row = row.into_slice().expect("the caller checked the layout");
        row.copy_from_slice(&line[..row.len()]);
    })
}
