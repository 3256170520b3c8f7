//! Which nodes show just one region, and so count in its mean features.

use crate::features::frame::Features;
use crate::filter::blurred;
use crate::image::Plane;

/// How much each cell shows in a node's features, from two cells before the node to two after it.
const REACH: [f32; 6] = [0.095, 0.095, 0.31, 0.31, 0.095, 0.095];
/// A node counts by this power of its own region's share of that neighbourhood.
const PURITY_POWER: i32 = 8;
/// The same for a background. The step to it can be many times a material's contrast, so it shows further.
const BACKGROUND_SIGMA: f32 = 1.0;
const BACKGROUND_POWER: i32 = 40;

/// How much each node says of the region of its first cell, from 0 to 1. `regions` numbers that of each cell.
///
/// Features near a border, or near the cells of the `background`, mix two materials.
pub(super) fn purities(features: &Features, regions: &[usize], background: &[bool]) -> Plane {
    let [rows, cols] = features.local.shape();
    let around = |node: usize, len: usize| -> [usize; 6] {
        std::array::from_fn(|step| (2 * node + step).saturating_sub(2).min(len - 1))
    };
    let near_background = background.contains(&true).then(|| share_nearby(features, background));
    Plane::from_fn(features.nodes.shape(), |y, x| {
        let (first, columns) = (2 * y * cols + 2 * x, around(x, cols));
        let of_row = |row: usize| -> f32 {
            let is_own = |column: usize| regions[row * cols + column] == regions[first];
            columns.iter().zip(REACH).map(|(&column, weight)| if is_own(column) { weight } else { 0.0 }).sum()
        };
        let share: f32 = around(y, rows).iter().zip(REACH).map(|(&row, weight)| weight * of_row(row)).sum();
        let clear =
            near_background.as_ref().map_or(1.0, |near| (1.0 - near.row(y)[x]).powi(BACKGROUND_POWER));
        share.powi(PURITY_POWER) * clear * f32::from(!features.blank[first])
    })
}

/// For each node, the share of those around it that hold any `background`. A strip of it may be one cell wide.
fn share_nearby(features: &Features, background: &[bool]) -> Plane {
    let holds =
        |node: usize| features.corners().iter().any(|corner| background[features.cell(node) + corner]);
    let nodes = Plane::from_fn(features.nodes.shape(), |y, x| f32::from(holds(y * features.nodes.cols + x)));
    blurred(nodes.view(), BACKGROUND_SIGMA)
}
