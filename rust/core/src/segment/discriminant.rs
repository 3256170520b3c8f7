//! Fisher's linear discriminant between the regions of one frame.

use nalgebra::{DMatrix, DVector};

use super::smoothing::IMPOSSIBLE;
use crate::image::{Cells, Plane};
use crate::runtime::simd::*;
use crate::stats::Linear;
use crate::stats::matrix::{Strided, add_product};
use crate::stats::network::Layer;

/// About how many cells the covariance is taken from.
const SAMPLE: usize = 800;
/// Added to every variance: some features do not vary at all, such as colour in a grey frame.
const RIDGE: f32 = 0.002;

/// Scores each lane of `means` by its log likelihood under a shared covariance, with room for `room` lanes.
pub(super) fn fisher(cells: &Cells, lanes: &[usize], weights: &[f32], means: &Plane, room: usize) -> Layer {
    let (depth, count) = (cells.depth, means.rows);
    let counted: Vec<usize> = (0..lanes.len()).filter(|&cell| weights[cell] > 0.0).collect();
    // An odd step follows no period of the grid.
    let sample: Vec<usize> = counted.iter().copied().step_by((counted.len() / SAMPLE) | 1).collect();
    let mut residuals = Plane::filled([sample.len().max(1), depth], 0.0);
    vectorized!(simd => for (&cell, row) in sample.iter().zip(residuals.chunks_mut(depth)) {
        for at in steps(depth) {
            let gap = load(simd, cells.cell(cell), at) - load(simd, means.row(lanes[cell]), at);
            store(gap * weights[cell].sqrt(), row, at);
        }
    });
    let mut scatter = Plane::filled([depth, depth], 0.0);
    add_product(Strided::rows(&residuals, depth).transposed(), &residuals, depth, &mut scatter);
    let total = sample.iter().map(|&cell| weights[cell]).sum::<f32>().max(f32::MIN_POSITIVE);
    let covariance = DMatrix::from_fn(depth, depth, |i, j| {
        f64::from(scatter.row(j)[i] / total + if i == j { RIDGE } else { 0.0 })
    });
    let means: Vec<DVector<f64>> =
        means.chunks(depth).map(|mean| DVector::from_row_slice(mean).cast()).collect();
    // Features that are not finite tell no lane from another.
    let rule = Linear::new(&means, &[covariance], &DVector::zeros(depth))
        .unwrap_or_else(|_| Linear { rows: vec![vec![0.0; depth + 1]; count] });
    // A score may be far below the limit of evidence, and an empty lane must be lower still.
    rule.layer(room, -IMPOSSIBLE * IMPOSSIBLE)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::View;

    #[test]
    fn the_difference_of_two_scores_is_the_log_likelihood_ratio() {
        // One feature, with means 1 and 4 and a variance of 0.25. The last cell has no weight.
        let (values, lanes, weights) =
            ([0.5, 1.5, 3.5, 4.5, 99.0], [0, 0, 1, 1, 1], [2.0, 2.0, 2.0, 2.0, 0.0]);
        let cells = Cells::from_rows([5, 1], 1, |y, cell| {
            cell.fill(0.0);
            cell[0] = values[y];
        });
        let layer = fisher(&cells, &lanes, &weights, &cells.group_means(&lanes, &weights, 2).0, 3);
        let (scores, variance) = (layer.apply(View::new([5, LANES], &cells)), 0.25 + RIDGE);
        for (y, x) in values.into_iter().enumerate().take(4) {
            let expected = ((x - 1.0).powi(2) - (x - 4.0).powi(2)) / (2.0 * variance);
            assert!((scores.row(y)[1] - scores.row(y)[0] - expected).abs() < 1e-3);
            assert!(scores.row(y)[2] < IMPOSSIBLE);
        }
    }
}
