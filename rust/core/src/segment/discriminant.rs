//! Fisher's linear discriminant between the regions of one frame.

use nalgebra::DMatrix;

use super::smoothing::IMPOSSIBLE;
use crate::image::{Cells, Plane};
use crate::runtime::simd::*;
use crate::stats::matrix::{Strided, add_product};
use crate::stats::network::Layer;

/// About how many cells the covariance is taken from.
const SAMPLE: usize = 800;

/// Scores each of `count` lanes by its log likelihood under a shared covariance, with room for `room` lanes.
///
/// Each cell counts toward its lane by its weight. `ridge` is added to every variance.
pub(super) fn fisher(
    local: &Cells,
    lanes: &[usize],
    weights: &[f32],
    count: usize,
    room: usize,
    ridge: f32,
) -> Layer {
    let depth = local.depth;
    let (mut means, mut totals) = (Plane::filled([count, depth], 0.0), vec![0.0; count]);
    let counted: Vec<usize> = (0..lanes.len()).filter(|&cell| weights[cell] > 0.0).collect();
    let sample: Vec<usize> = counted.iter().copied().step_by((counted.len() / SAMPLE) | 1).collect();
    let mut residuals = Plane::filled([sample.len().max(1), depth], 0.0);
    vectorized!(simd => {
        for (cell, (&lane, &weight)) in lanes.iter().zip(weights).enumerate() {
            totals[lane] += weight;
            let sums = means.row_mut(lane);
            for at in steps(depth) {
                store(load(simd, local.cell(cell), at).mul_add(weight, load(simd, sums, at)), sums, at);
            }
        }
        for (mean, total) in means.chunks_mut(depth).zip(&totals) {
            mean.iter_mut().for_each(|sum| *sum /= f32::max(*total, f32::MIN_POSITIVE));
        }
        for (&cell, row) in sample.iter().zip(residuals.chunks_mut(depth)) {
            for at in steps(depth) {
                let gap = load(simd, local.cell(cell), at) - load(simd, means.row(lanes[cell]), at);
                store(gap * weights[cell].sqrt(), row, at);
            }
        }
    });
    let mut scatter = Plane::filled([depth, depth], 0.0);
    add_product(Strided::rows(&residuals, depth).transposed(), &residuals, depth, &mut scatter);
    let share = sample.iter().map(|&cell| weights[cell]).sum::<f32>().max(f32::MIN_POSITIVE).recip();
    let covariance =
        DMatrix::from_row_slice(depth, depth, &scatter) * share + DMatrix::identity(depth, depth) * ridge;
    // Scores are taken about the first mean, which keeps their digits.
    let gaps = DMatrix::from_fn(depth, count, |i, lane| means.row(lane)[i] - means[i]);
    let solved = covariance.cholesky().map_or_else(|| &gaps * 0.0, |factor| factor.solve(&gaps));
    let mut layer = Plane::filled([depth + 1, room.next_multiple_of(LANES)], 0.0);
    layer.row_mut(depth)[count..].fill(IMPOSSIBLE * 1e3);
    for lane in 0..count {
        for i in 0..depth {
            layer.row_mut(i)[lane] = solved[(i, lane)];
            layer.row_mut(depth)[lane] -= solved[(i, lane)] * (means.row(lane)[i] + means[i]) / 2.0;
        }
    }
    Layer(layer)
}
