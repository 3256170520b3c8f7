//! Slow changes across an image, such as a lamp's falloff, kept at a few nodes that run from edge to edge.

use ndarray::{ArrayView3, ArrayViewMut3};

use super::plane::{Shape, View};
use crate::runtime::error::Result;
use crate::runtime::simd::*;

/// The bilinear interpolation at a row and column of the nodes.
fn interpolate(grid: View, row: f32, col: f32) -> f32 {
    let node = |y: usize, x: usize| grid.row(y.min(grid.rows - 1))[x.min(grid.cols - 1)];
    let (top, left) = (row as usize, col as usize);
    let along = |y: usize| node(y, left) + (node(y, left + 1) - node(y, left)) * col.fract();
    along(top) + (along(top + 1) - along(top)) * row.fract()
}

/// Interpolates each of `grids` at the nodes of `out`, whose first and last rows and columns lie at `ends`.
///
/// Those are shares of the way from edge to edge: `[[0.0, 1.0]; 2]` keeps the whole image.
pub fn regrid(grids: ArrayView3<f32>, ends: [[f32; 2]; 2], mut out: ArrayViewMut3<f32>) -> Result<()> {
    for (grid, mut out) in grids.outer_iter().zip(out.outer_iter_mut()) {
        let (grid, nodes) = (View::try_from(grid)?, [out.nrows(), out.ncols()]);
        let position = |axis: usize, node: usize| {
            let [first, last] = ends[axis];
            let share = first + (last - first) * node as f32 / (nodes[axis] - 1).max(1) as f32;
            share.clamp(0.0, 1.0) * (grid.shape()[axis] - 1) as f32
        };
        for ((y, x), value) in out.indexed_iter_mut() {
            *value = interpolate(grid, position(0, y), position(1, x));
        }
    }
    Ok(())
}

/// Divides by `grid` a run of pixels, from pixel `start` of an image of this shape.
pub(super) fn divide_by_grid(grid: View, [rows, cols]: Shape, start: usize, mut values: &mut [f32]) {
    let nodes_per_row = (grid.rows - 1) as f32 / (rows - 1).max(1) as f32;
    let nodes_per_col = (grid.cols - 1) as f32 / (cols - 1).max(1) as f32;
    let (mut y, mut x) = (start / cols, start % cols);
    // Along a row, the grid is a straight line from each node to the next.
    while !values.is_empty() {
        let (row, col) = (y as f32 * nodes_per_row, x as f32 * nodes_per_col);
        let next_node = col.floor() + 1.0;
        let end = ((next_node / nodes_per_col).ceil() as usize).clamp(x + 1, cols);
        let (run, rest) = values.split_at_mut(values.len().min(end - x));
        let first = interpolate(grid, row, col);
        let slope = (interpolate(grid, row, next_node) - interpolate(grid, row, col.floor())) * nodes_per_col;
        vectorized!(_ => for (i, value) in run.iter_mut().enumerate() {
            *value /= first + slope * i as i32 as f32;
        });
        (y, x, values) = (y + end / cols, end % cols, rest);
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array3, array};

    use super::*;

    #[test]
    fn a_run_is_divided_across_nodes_and_rows() {
        let mut values = [1.0; 7];
        divide_by_grid(View::new([2, 3], &[1.0, 3.0, 11.0, 5.0, 7.0, 15.0]), [3, 5], 3, &mut values);
        assert_eq!(values, [7.0, 11.0, 3.0, 4.0, 5.0, 9.0, 13.0].map(f32::recip));
    }

    #[test]
    fn a_part_of_a_grid_is_interpolated() {
        let mut part = Array3::zeros([1, 2, 3]);
        let grid = array![[[1.0, 3.0, 11.0], [5.0, 7.0, 15.0]]];
        regrid(grid.view(), [[0.5, 1.0], [0.25, 0.75]], part.view_mut()).unwrap();
        assert_eq!(part, array![[[4.0, 5.0, 9.0], [6.0, 7.0, 11.0]]]);
    }
}
