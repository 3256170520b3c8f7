//! The feature maps that pass from layer to layer, laid out for the convolutions.

use super::encoder::COARSEST_CELL;
use crate::image::{Border, Cells, Shape, View};
use crate::runtime::buffer::Buffer;
use crate::runtime::parallel::for_each;
use crate::runtime::simd::*;

/// Values in one piece of work. A convolution does over a hundred multiplications for each.
const GRAIN: usize = 1 << 14;

/// The usual level of one plane of a picture, and how much it varies.
#[derive(Debug, Clone, Copy, serde::Serialize, serde::Deserialize)]
pub(crate) struct Scaling {
    pub middle: f32,
    pub spread: f32,
}

/// Several channels on one grid.
///
/// A row holds one line for each block of sixteen channels, and a line holds its cells one after the other. The
/// few channels of a picture make a single, narrower block. A rim of zeros, one cell wide, spares the kernels
/// every test for the edge.
pub struct Maps {
    pub(crate) rows: usize,
    pub(crate) cols: usize,
    pub(crate) depth: usize,
    values: Buffer,
    /// The values that lie before the rim.
    skipped: usize,
}

impl Maps {
    /// Calls `fill(y, row)` for each row, on all threads. It need not write the rim, and what it puts there is lost.
    pub(super) fn from_rows(shape: Shape, depth: usize, fill: impl Fn(usize, &mut [f32]) + Sync) -> Self {
        Self::from_bands(shape, depth, 1, fill)
    }

    /// The same with `fill(first row, rows)` for `count` rows at a time, and at the end perhaps fewer.
    pub(super) fn from_bands(
        [rows, cols]: Shape,
        depth: usize,
        count: usize,
        fill: impl Fn(usize, &mut [f32]) + Sync,
    ) -> Self {
        debug_assert!(depth < LANES || depth.is_multiple_of(LANES));
        let mut maps =
            Self { rows, cols, depth, values: Buffer::scratch((rows + 2) * (cols + 2) * depth), skipped: 0 };
        let (width, line_len, row_len) = (maps.width(), maps.line_len(), maps.row_len());
        maps.values[..row_len].fill(0.0);
        maps.values[(rows + 1) * row_len..].fill(0.0);
        let piece = GRAIN.div_ceil(row_len).next_multiple_of(count);
        let pieces = maps.values[row_len..][..rows * row_len].chunks_mut(piece * row_len);
        for_each((0..).step_by(piece).zip(pieces), |(top, rows)| {
            for (first, band) in (top..).step_by(count).zip(rows.chunks_mut(count * row_len)) {
                fill(first, band);
                for line in band.chunks_exact_mut(line_len) {
                    line[..width].fill(0.0);
                    line[line_len - width..].fill(0.0);
                }
            }
        });
        maps
    }

    /// Takes its first and its last row for the rim, so that a band of larger maps can be convolved alone.
    pub(super) fn with_outer_rows_as_rim(self) -> Self {
        Self { rows: self.rows - 2, skipped: self.row_len(), ..self }
    }

    /// A picture of one, three or six planes, each less the `middle` and over the `spread` of its [`Scaling`].
    ///
    /// It is mirrored at its far edges to a multiple of [`COARSEST_CELL`].
    pub(crate) fn of_picture(planes: &[View], scalings: &[Scaling]) -> Self {
        fn interleave<const DEPTH: usize>(lines: &[f32], out: &mut [f32]) {
            let cols = lines.len() / DEPTH;
            let lines: [&[f32]; DEPTH] = std::array::from_fn(|k| &lines[k * cols..][..cols]);
            vectorized!(_ => for (x, pixel) in out.as_chunks_mut::<DEPTH>().0[..cols].iter_mut().enumerate() {
                for k in 0..DEPTH {
                    pixel[k] = lines[k][x];
                }
            })
        }
        let ([rows, cols], depth) = (planes[0].shape(), planes.len());
        let shape = [rows, cols].map(|len| len.next_multiple_of(COARSEST_CELL));
        let scale = |y: usize, lines: &mut [f32]| {
            for ((plane, scaling), line) in planes.iter().zip(scalings).zip(lines.chunks_mut(shape[1])) {
                let (levels, gain) =
                    (plane.row(Border::Reflect.index(y as isize, rows)), scaling.spread.recip());
                each_lane!(&mut line[..cols], |levels| (levels - scaling.middle) * gain);
                (cols..shape[1]).for_each(|x| line[x] = line[Border::Reflect.index(x as isize, cols)]);
            }
        };
        Self::from_rows(shape, depth, |y, row| {
            if depth == 1 {
                return scale(y, &mut row[1..=shape[1]]);
            }
            let mut lines = Buffer::scratch(depth * shape[1]);
            scale(y, &mut lines);
            match depth {
                3 => interleave::<3>(&lines, &mut row[depth..]),
                6 => interleave::<6>(&lines, &mut row[depth..]),
                _ => unreachable!("no layer reads a picture of {depth} channels"),
            }
        })
    }

    /// Rows and columns.
    pub fn shape(&self) -> Shape {
        [self.rows, self.cols]
    }

    /// The number of channels.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// The channels in one block.
    pub(super) fn width(&self) -> usize {
        self.depth.min(LANES)
    }

    pub(super) fn line_len(&self) -> usize {
        (self.cols + 2) * self.width()
    }

    pub(super) fn row_len(&self) -> usize {
        (self.cols + 2) * self.depth
    }

    /// All the values, from the corner of the rim.
    pub(super) fn with_rim(&self) -> &[f32] {
        &self.values[self.skipped..]
    }

    /// Counted from the rim above the first row.
    pub(super) fn row_from_rim(&self, y: usize) -> &[f32] {
        &self.with_rim()[y * self.row_len()..][..self.row_len()]
    }

    pub(super) fn row(&self, y: usize) -> &[f32] {
        self.row_from_rim(y + 1)
    }

    /// The cells of one block in row `y`.
    #[inline(always)]
    pub(crate) fn line(&self, y: usize, block: usize) -> &[Vector] {
        &vectors(self.row(y))[block * (self.cols + 2) + 1..][..self.cols]
    }

    /// The same values, cell after cell.
    pub(crate) fn to_cells(&self) -> Cells {
        let blocks = self.depth / LANES;
        Cells::from_rows(self.shape(), self.depth, |y, row| {
            for block in 0..blocks {
                let cells = vectors_mut(row).chunks_exact_mut(blocks);
                cells.zip(self.line(y, block)).for_each(|(cell, values)| cell[block] = *values);
            }
        })
    }

    /// The values in the order of row, column and channel.
    pub fn to_vec(&self) -> Vec<f32> {
        self.to_cells().to_vec()
    }

    /// The largest size of a value.
    pub(super) fn largest(&self) -> f32 {
        let values = self.with_rim();
        vectorized!(simd => {
            let mut largest = splat(simd, 0.0);
            for at in steps(values.len()) {
                largest = largest.max(load(simd, values, at).abs());
            }
            largest.reduce_max()
        })
    }

    /// Adds `other`, which has the same shape.
    pub(super) fn add(&mut self, other: &Self) {
        let other = other.with_rim();
        each_lane!(&mut self.values, own, |other| own + other);
    }

    /// Takes a gradient back through the rectifier that gave `output`.
    pub(super) fn before_rectifier(mut self, output: &Self) -> Self {
        let output = output.with_rim();
        each_lane!(&mut self.values, gradient, |output| output.simd_gt(0.0).select(gradient, output));
        self
    }
}
