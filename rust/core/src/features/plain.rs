//! Finds the cells of a plain background, such as a belt, right up to the edge of what lies on it.

use crate::image::{Cells, Plane};
use crate::runtime::simd::LANES;

/// Fewer cells than this are no background.
pub(crate) const LEAST_BACKGROUND: usize = 32;
/// The logarithm of a contrast of 1%.
const FAINT: f32 = -4.6;
/// White noise loses more than this in two levels of the pyramid. A material loses less.
const NOISE_FALL: f32 = 0.8;
/// In cells: how far an edge disturbs the features of the background.
const REACH: usize = 24;
/// The cells of one background differ by less than this share of their brightness.
const SAME_LEVEL: f32 = 0.03;

/// The logarithm of the contrast at one level, whose first features are the gradients in four directions.
pub(crate) fn log_contrast(features: &[f32]) -> f32 {
    features[..4].iter().sum::<f32>() / 4.0
}

/// Whether a node shows only a camera's noise.
fn is_noise(node: &[f32]) -> bool {
    let [fine, coarse] = [0, 2].map(|level| log_contrast(&node[level * LANES..]));
    coarse < FAINT && fine - coarse > NOISE_FALL
}

/// The cells that are blank or mere noise. `levels` is each cell's mean luminance. `blank` is extended likewise.
pub(super) fn plain_cells(nodes: &Cells, levels: &Plane, blank: &mut [bool]) -> Vec<bool> {
    let noisy: Vec<bool> = nodes.chunks(nodes.depth).map(is_noise).collect();
    if !noisy.contains(&true) && !blank.contains(&true) {
        return blank.to_vec();
    }
    // No material has cells of exactly one level, so those are followed to any distance.
    extend(blank, levels, 0.0, levels.len());
    let node = |cell: usize| cell / levels.cols / 2 * nodes.cols + cell % levels.cols / 2;
    let mut plain: Vec<bool> = (0..blank.len()).map(|cell| blank[cell] || noisy[node(cell)]).collect();
    extend(&mut plain, levels, SAME_LEVEL, REACH);
    plain
}

/// Adds the cells within `reach` steps that are linked to a member through cells of its level.
fn extend(members: &mut [bool], levels: &Plane, tolerance: f32, reach: usize) {
    let (cols, count) = (levels.cols, members.len());
    let mut front: Vec<(usize, f32)> =
        (0..count).filter(|&cell| members[cell]).map(|cell| (cell, levels[cell])).collect();
    for _ in 0..reach {
        for (cell, level) in std::mem::take(&mut front) {
            let beside = [(cell % cols > 0).then(|| cell - 1), (cell % cols + 1 < cols).then_some(cell + 1)];
            let around = beside.into_iter().chain([cell.checked_sub(cols), Some(cell + cols)]).flatten();
            for next in around.filter(|&next| next < count) {
                if !members[next] && (levels[next] - level).abs() <= tolerance * level {
                    members[next] = true;
                    front.push((next, level));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_background_is_followed_to_the_edge_of_a_part_and_no_further() {
        let levels = Plane::from_fn([3, 8], |_, x| [1.0, 1.01, 0.99, 1.02, 0.6, 1.0, 1.0, 1.0][x]);
        let mut members = vec![false; 24];
        members[8] = true;
        extend(&mut members, &levels, SAME_LEVEL, REACH);
        assert_eq!(members, (0..24).map(|cell| cell % 8 < 4).collect::<Vec<_>>());
    }
}
