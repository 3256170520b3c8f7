//! A grid of cells with several values in each, stored cell after cell.

use std::ops::{Deref, DerefMut};

use super::plane::{Plane, Shape, View};
use crate::runtime::buffer::Buffer;
use crate::runtime::parallel::for_each;
use crate::runtime::simd::*;

/// Rows of cells in one piece of work.
const BAND: usize = 8;

/// The values of one cell fill whole vectors, so a kernel treats all of them at once.
pub(crate) struct Cells {
    pub rows: usize,
    pub cols: usize,
    /// Values in a cell: a multiple of the vector's width.
    pub depth: usize,
    values: Buffer,
}

impl Cells {
    /// With arbitrary contents, and room for at least `depth` values in each cell.
    pub fn scratch([rows, cols]: Shape, depth: usize) -> Self {
        let depth = depth.next_multiple_of(LANES);
        Self { rows, cols, depth, values: Buffer::scratch(rows * cols * depth) }
    }

    /// Calls `fill(y, row)` for each row of a new grid, on all threads.
    pub fn from_rows(shape: Shape, depth: usize, fill: impl Fn(usize, &mut [f32]) + Sync) -> Self {
        let mut cells = Self::scratch(shape, depth);
        let width = cells.cols * cells.depth;
        cells
            .for_bands(|first, band| (first..).zip(band.chunks_mut(width)).for_each(|(y, row)| fill(y, row)));
        cells
    }

    /// In each cell, 1 in the lane of its label and 0 in the others.
    pub fn one_hot(shape: Shape, labels: &[usize], depth: usize) -> Self {
        let mut cells = Self::scratch(shape, depth);
        cells.fill(0.0);
        labels.iter().enumerate().for_each(|(cell, &label)| cells.cell_mut(cell)[label] = 1.0);
        cells
    }

    /// Calls `work(first row, rows)` on bands of rows, on all threads.
    pub fn for_bands(&mut self, work: impl Fn(usize, &mut [f32]) + Sync) {
        let size = BAND * self.cols * self.depth;
        for_each(self.values.chunks_mut(size).enumerate(), |(band, rows)| work(band * BAND, rows));
    }

    /// For each of `count` groups, a row with the weighted mean of its cells, and the sum of their weights.
    pub fn group_means(&self, groups: &[usize], weights: &[f32], count: usize) -> (Plane, Vec<f32>) {
        let (mut means, mut totals) = (Plane::filled([count, self.depth], 0.0), vec![0.0f32; count]);
        let mut first = 0;
        // Neighbours are mostly of one group. Their sum then stays in a register.
        vectorized!(simd => for run in groups.chunk_by(PartialEq::eq).flat_map(|run| run.chunks(LANES)) {
            let (weights, cells) = (&weights[first..][..run.len()], &self.values[first * self.depth..][..run.len() * self.depth]);
            prefetch(cells);
            totals[run[0]] += weights.iter().sum::<f32>();
            let (cells, width) = (vectors(cells), self.depth / LANES);
            for (vector, sums) in vectors_mut(means.row_mut(run[0])).iter_mut().enumerate() {
                let mut sum = splat(simd, 0.0);
                for (cell, &weight) in weights.iter().enumerate() {
                    sum = Lanes::load_array(simd, cells[cell * width + vector]).mul_add(weight, sum);
                }
                *sums = (Lanes::load_array(simd, *sums) + sum).to_array();
            }
            first += run.len();
        });
        for (mean, total) in means.chunks_mut(self.depth).zip(&totals) {
            mean.iter_mut().for_each(|sum| *sum /= total.max(f32::MIN_POSITIVE));
        }
        (means, totals)
    }

    pub fn shape(&self) -> Shape {
        [self.rows, self.cols]
    }

    /// The number of cells.
    pub fn count(&self) -> usize {
        self.rows * self.cols
    }

    /// Cell `index`, counted row by row.
    #[inline(always)]
    pub fn cell(&self, index: usize) -> &[f32] {
        &self.values[index * self.depth..][..self.depth]
    }

    #[inline(always)]
    pub fn cell_mut(&mut self, index: usize) -> &mut [f32] {
        &mut self.values[index * self.depth..][..self.depth]
    }

    #[inline(always)]
    pub fn row(&self, y: usize) -> &[f32] {
        self.view().row(y)
    }

    /// As a plane whose rows hold all the values of a row of cells.
    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        View::new([self.rows, self.cols * self.depth], &self.values)
    }
}

impl Deref for Cells {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        &self.values
    }
}

impl DerefMut for Cells {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.values
    }
}
