//! Averages over neighbouring cells.

use super::resample::{Kernel, weighted_sum};
use crate::image::{Border, Cells, Plane};
use crate::runtime::buffer::Buffer;
use crate::runtime::parallel::spans;
use crate::runtime::simd::*;

/// Values across that are averaged down a whole band, so that its rows stay in the first cache.
const STRIP: usize = 384;

/// The Gaussian mean of each value over `sigma` cells, with a mirrored border.
pub(crate) fn pooled_cells(source: &Cells, sigma: f32) -> Cells {
    pooled_then(source, sigma, |at, len| Border::Reflect.index(at, len), |_, _| {})
}

/// [`pooled_cells`] for just some cells, each of which comes with a row to write it to the start of.
pub(crate) fn pool_some_cells<'a>(
    source: &Cells,
    sigma: f32,
    rows: impl Iterator<Item = (usize, &'a mut [f32])>,
) {
    let (first_tap, along) = Kernel::Pool(sigma).around(0.0);
    let weights: Vec<f32> =
        along.iter().flat_map(|down| along.iter().map(move |across| down * across)).collect();
    let taps = |at: usize, len| {
        (0..along.len() as isize).map(move |tap| Border::Reflect.index(at as isize + first_tap + tap, len))
    };
    let mut starts = Vec::with_capacity(weights.len());
    for (cell, row) in rows {
        starts.clear();
        for y in taps(cell / source.cols, source.rows) {
            starts
                .extend(taps(cell % source.cols, source.cols).map(|x| (y * source.cols + x) * source.depth));
        }
        weighted_sum(source, &starts, &weights, &mut row[..source.depth]);
    }
}

/// [`pooled_cells`], where `inside(position, length)` gives the cell that stands for one past the border.
///
/// It calls `finish(y, row)` on each row while that is still in the cache.
pub(crate) fn pooled_then(
    source: &Cells,
    sigma: f32,
    inside: fn(isize, usize) -> usize,
    finish: impl Fn(usize, &mut [f32]) + Sync,
) -> Cells {
    let (cols, depth) = (source.cols, source.depth);
    let (first_tap, weights) = Kernel::Pool(sigma).around(0.0);
    let radius = weights.len() / 2;
    let shifts: Vec<usize> = (0..weights.len()).map(|tap| tap * depth).collect();
    let mut out = Cells::scratch(source.shape(), depth);
    out.for_bands(|first, band| {
        let (width, rows) = (cols * depth, band.len() / (cols * depth));
        let mut lines = Plane::scratch([rows, width + 2 * radius * depth]);
        let read = (first as isize + first_tap..).take(rows + 2 * radius);
        let starts: Vec<usize> = read.map(|at| inside(at, source.rows) * width).collect();
        for strip in spans(width, STRIP) {
            for (y, starts) in starts.windows(weights.len()).enumerate() {
                let out = &mut lines.row_mut(y)[radius * depth..][strip.clone()];
                weighted_sum(&source[strip.start..], starts, &weights, out);
            }
        }
        for (y, row) in (first..).zip(band.chunks_mut(width)) {
            let line = lines.row_mut(y - first);
            for outside in (0..radius).chain(radius + cols..cols + 2 * radius) {
                let from = radius + inside(outside as isize - radius as isize, cols);
                line.copy_within(from * depth..(from + 1) * depth, outside * depth);
            }
            weighted_sum(line, &shifts, &weights, row);
            finish(y, row);
        }
    });
    out
}

/// Twice the rows and columns, by linear interpolation.
pub(crate) fn doubled(source: &Cells) -> Cells {
    let (depth, [rows, cols]) = (source.depth, source.shape());
    // The farther of the two source cells that an output lies between.
    let far = |at: usize, len: usize| Border::Reflect.index((at / 2 + at % 2 * 2) as isize - 1, len);
    Cells::from_rows([2 * rows, 2 * cols], depth, |y, row| {
        let (mut line, near, other) =
            (Buffer::scratch(cols * depth), source.row(y / 2), source.row(far(y, rows)));
        each_lane!(&mut line, |near, other| near.mul_add(3.0, other) * (1.0 / 16.0));
        vectorized!(simd => for (x, cell) in row.chunks_mut(depth).enumerate() {
            for at in steps(depth) {
                store(load(simd, &line, x / 2 * depth + at).mul_add(3.0, load(simd, &line, far(x, cols) * depth + at)), cell, at);
            }
        })
    })
}
