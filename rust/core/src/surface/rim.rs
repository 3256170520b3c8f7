//! Poisson's equation within a mask, from that of the whole rectangle (the capacitance method).
//!
//! On the rectangle, height leaks across the edge of the mask. Sources on the mask's rim can make up for that
//! exactly, and conjugate gradients find them. So only the rows of the rim take part in the rounds, and the
//! result is harmonic outside the mask.

use std::ops::Range;

use super::conjugate::{blend, has_converged, inner_product};
use super::cosine::Poisson;
use crate::image::{Plane, Shape};
use crate::runtime::buffer::Buffer;
use crate::runtime::error::Result;
use crate::runtime::memory::{filled, with_capacity};
use crate::runtime::parallel::{GRAIN, for_each, for_runs};
use crate::runtime::simd::*;
use crate::stats::components::{Touching, runs};

/// Pixels of a row that are searched for the rim at once.
const SEARCHED: usize = 64;

/// The pixels of a mask that have a neighbour outside it. The edge of the frame does not count.
pub(super) struct Rim {
    /// In row-major order.
    pixels: Vec<RimPixel>,
    /// Those that follow one another on one island, and the number of that.
    stretches: Vec<(Range<usize>, usize)>,
    /// How many of them each island has. An island is a connected part of the mask.
    island_sizes: Vec<usize>,
    /// The rows from the first to the last that has such a pixel or such a neighbour.
    band: Range<usize>,
    /// For each row of the band, whether it has one.
    touched: Vec<bool>,
    cols: usize,
}

struct RimPixel {
    /// Its index in the band.
    at: usize,
    /// Whether the neighbour on the left, on the right, above and below is outside.
    open: [bool; 4],
}

impl Rim {
    /// None if the mask is full or empty.
    pub fn of(mask: &[bool], [rows, cols]: Shape) -> Option<Self> {
        let row = |y: usize| &mask[y.min(rows - 1) * cols..][..cols];
        let is_touched = |&y: &usize| {
            row(y)[1..] != row(y)[..cols - 1] || row(y) != row(y.saturating_sub(1)) || row(y) != row(y + 1)
        };
        let touched_rows: Vec<usize> = (0..rows).filter(is_touched).collect();
        let band = *touched_rows.first()?..touched_rows.last()? + 1;
        // The other rows repeat their neighbours, so the islands are the same without them.
        let (mut touched, mut shortened) =
            (vec![false; band.len()], with_capacity(touched_rows.len() * cols));
        for &y in &touched_rows {
            touched[y - band.start] = true;
            shortened.extend_from_slice(row(y));
        }
        let (runs, islands) = runs(&shortened, cols, Touching::Sides);
        let (mut pixels, mut island_sizes) = (Vec::new(), vec![0; islands]);
        let mut stretches: Vec<(Range<usize>, usize)> = Vec::new();
        for run in runs.iter().filter(|run| shortened[run.row * cols + run.cols.start]) {
            let (y, first) = (touched_rows[run.row], pixels.len());
            let (above, own, below) = (row(y.saturating_sub(1)), row(y), row(y + 1));
            for start in run.cols.clone().step_by(SEARCHED) {
                let span = start..run.cols.end.min(start + SEARCHED);
                let is_full = |row: &[bool]| row[span.clone()] == [true; SEARCHED][..span.len()];
                if start > run.cols.start && span.end < run.cols.end && is_full(above) && is_full(below) {
                    continue;
                }
                for x in span {
                    let open = [!own[x.saturating_sub(1)], !own[(x + 1).min(cols - 1)], !above[x], !below[x]];
                    if open != [false; 4] {
                        pixels.push(RimPixel { at: (y - band.start) * cols + x, open });
                    }
                }
            }
            island_sizes[run.region] += pixels.len() - first;
            match stretches.last_mut() {
                Some((stretch, island)) if *island == run.region => stretch.end = pixels.len(),
                _ if first < pixels.len() => stretches.push((first..pixels.len(), run.region)),
                _ => {}
            }
        }
        Some(Self { pixels, stretches, island_sizes, band, touched, cols })
    }

    /// Adds the rim's sources to those whose rows are transformed in `spectra`.
    ///
    /// `scale` is the energy of the slopes, against which the residual is judged.
    pub fn add_sources(&self, poisson: &Poisson, spectra: &mut [f32], scale: f64) -> Result<()> {
        let is_touched = |y: usize| self.touched[y];
        let mut work = Plane::scratch([self.band.len(), self.cols]);
        let beyond = poisson.reduce_to_band(spectra, self.band.clone(), &mut work);
        let solve = |work: &mut [f32]| {
            poisson.eliminate(work, Some(&beyond));
            poisson.restore_rows(work, is_touched);
        };
        let transform = |sources: &[f32], work: &mut [f32]| {
            self.scatter(sources, work);
            poisson.transform_rows(work, is_touched);
        };
        let zeros = |()| Buffer::filled(self.pixels.len(), 0.0);
        let [mut found, mut residual, mut heights, mut leaks] = [(); 4].map(zeros);
        // A direction is known by its sources, by its height on the rim, and by its Laplacian within the mask.
        let [mut sources, mut direction, mut laplacian] = [(); 3].map(zeros);
        solve(&mut work);
        self.gather(&work, &mut heights, &mut residual);
        let mut previous = f64::INFINITY;
        // That solution on the rectangle was the first round.
        for round in 2.. {
            self.balance(&mut residual);
            transform(&residual, &mut work);
            solve(&mut work);
            self.gather(&work, &mut heights, &mut leaks);
            let energy = inner_product(&residual, &heights);
            let kept = energy / std::mem::replace(&mut previous, energy);
            blend(&mut sources, kept, &residual, 1.0);
            blend(&mut direction, kept, &heights, 1.0);
            blend(&mut leaks, -1.0, &residual, 1.0);
            blend(&mut laplacian, kept, &leaks, 1.0);
            let stiffness = inner_product(&direction, &laplacian);
            if stiffness <= 0.0 || has_converged(energy, scale, round)? {
                break;
            }
            blend(&mut found, 1.0, &sources, energy / stiffness);
            blend(&mut residual, 1.0, &laplacian, -energy / stiffness);
        }
        transform(&found, &mut work);
        blend(&mut spectra[self.band.start * self.cols..self.band.end * self.cols], 1.0, &work, 1.0);
        Ok(())
    }

    /// Writes the band with the `values` on the rim, and with zeros elsewhere.
    fn scatter(&self, values: &[f32], band: &mut [f32]) {
        for_runs(band, |span, run| {
            run.fill(0.0);
            let [first, last] =
                [span.start, span.end].map(|at| self.pixels.partition_point(|pixel| pixel.at < at));
            for (pixel, &value) in self.pixels[first..last].iter().zip(&values[first..]) {
                run[pixel.at - span.start] = value;
            }
        });
    }

    /// The height of each pixel of the rim in a `band` of heights, and what flows from it out of the mask.
    fn gather(&self, band: &[f32], heights: &mut [f32], leaks: &mut [f32]) {
        let pieces = self.pixels.chunks(GRAIN).zip(heights.chunks_mut(GRAIN)).zip(leaks.chunks_mut(GRAIN));
        for_each(pieces, |((pixels, heights), leaks)| {
            for ((&RimPixel { at, open }, height), leak) in pixels.iter().zip(heights).zip(leaks) {
                // A closed side leads back to the pixel itself, which spares a branch.
                let [left, right, up, down] = open.map(usize::from);
                let neighbours = [at - left, at + right, at - up * self.cols, at + down * self.cols];
                *height = band[at];
                *leak = neighbours.iter().map(|&neighbour| band[at] - band[neighbour]).sum();
            }
        });
    }

    /// Nothing can leave an island, so its residuals add up to zero. The rounds would chase any rounding in that.
    fn balance(&self, residual: &mut [f32]) {
        let mut sums = filled(self.island_sizes.len(), 0.0);
        for (stretch, island) in &self.stretches {
            sums[*island] += sum(&residual[stretch.clone()]);
        }
        for (stretch, island) in &self.stretches {
            let mean = (sums[*island] / self.island_sizes[*island] as f64) as f32;
            residual[stretch.clone()].iter_mut().for_each(|rest| *rest -= mean);
        }
    }
}
