//! The slow trend of each photograph's brightness, for `flatten` and for white cards.

use ndarray::{Array3, ArrayView2};

use crate::image::{Shape, Stack};
use crate::runtime::buffer::Buffer;
use crate::runtime::error::{Result, expect_range, expect_shape};
use crate::runtime::parallel::{for_each, spans};
use crate::runtime::simd::sum;

/// Blocks along the longer side that the trend is fitted to, for each node of the result.
const BLOCKS_PER_NODE: usize = 2;
/// The weight of the farthest blocks.
const TAIL: f64 = 1e-9;
/// The share of the weight that holds a plane level, for a mask too thin to give it a slope.
const LEVELLING: f64 = 1e-3;

/// Each photograph's brightness on a grid that runs from edge to edge, with `nodes` along the longer side.
///
/// At each node a plane is fitted to the logarithm nearby, so a gradient runs on to the edge.
pub fn lighting_trend(stack: &Stack, mask: Option<&[bool]>, nodes: usize) -> Result<Array3<f32>> {
    expect_shape("the mask", &[mask.map_or(stack.pixels(), <[bool]>::len)], &[stack.pixels()])?;
    expect_range("the number of nodes", nodes as f64, (2..=256).contains(&nodes), "from 2 to 256")?;
    let shape = stack.shape();
    let longer = shape[0].max(shape[1]);
    let side = longer.div_ceil(BLOCKS_PER_NODE * nodes);
    let grid = shape.map(|len| (len * (nodes - 1)).div_ceil(longer) + 1);
    let mut trend = Array3::zeros([stack.count(), grid[0], grid[1]]);
    for_each(trend.outer_iter_mut().enumerate(), |(photograph, mut trend)| {
        let blocks = block_means(stack, photograph, mask, side);
        let blocks =
            ArrayView2::from_shape(shape.map(|len| len.div_ceil(side)), &blocks).expect("one for each block");
        for ((row, col), value) in trend.indexed_iter_mut() {
            let at = [(row, 0), (col, 1)]
                .map(|(node, axis)| (node * (shape[axis] - 1)) as f64 / (grid[axis] - 1) as f64);
            *value = local_plane(blocks, at, side, shape).exp() as f32;
        }
    });
    Ok(trend)
}

/// Each block's total brightness and its number of usable pixels.
fn block_means(stack: &Stack, photograph: usize, mask: Option<&[bool]>, side: usize) -> Vec<[f64; 2]> {
    let [rows, cols] = stack.shape();
    let (mut blocks, mut row) =
        (vec![[0.0; 2]; rows.div_ceil(side) * cols.div_ceil(side)], Buffer::scratch(cols));
    for y in 0..rows {
        stack.read(photograph, y * cols, &mut row);
        for (block, span) in blocks[y / side * cols.div_ceil(side)..].iter_mut().zip(spans(cols, side)) {
            let mut part = [sum(&row[span.clone()]), span.len() as f64];
            if mask.is_some() || !part[0].is_finite() {
                let usable =
                    span.filter(|&x| row[x].is_finite() && mask.is_none_or(|mask| mask[y * cols + x]));
                part = usable.fold([0.0; 2], |[all, count], x| [all + f64::from(row[x]), count + 1.0]);
            }
            *block = [block[0] + part[0], block[1] + part[1]];
        }
    }
    blocks
}

fn local_plane(blocks: ArrayView2<[f64; 2]>, at: [f64; 2], side: usize, shape: Shape) -> f64 {
    let sigma = (BLOCKS_PER_NODE * side) as f64;
    let [down, across] = [0, 1].map(|axis| {
        let offsets = spans(shape[axis], side)
            .map(|span| ((span.start + span.end - 1) as f64 / 2.0 - at[axis]) / sigma);
        // The faint long tail gives a value far outside the mask too.
        offsets.map(|offset| (offset, (-0.5 * offset * offset).exp() + TAIL)).collect::<Vec<_>>()
    });
    let (mut normal, mut right) = (nalgebra::Matrix3::zeros(), nalgebra::Vector3::zeros());
    for ((y, x), &[all, count]) in blocks.indexed_iter().filter(|(_, block)| block[0] > 0.0) {
        let (basis, weight) =
            (nalgebra::Vector3::new(1.0, down[y].0, across[x].0), count * down[y].1 * across[x].1);
        normal += basis * basis.transpose() * weight;
        right += basis * (weight * (all / count).ln());
    }
    normal += nalgebra::Matrix3::from_diagonal(&[0.0, LEVELLING, LEVELLING].into()) * normal[(0, 0)];
    normal.cholesky().map_or(0.0, |solver| solver.solve(&right)[0])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::{Encoding, Levels};

    #[test]
    fn an_exponential_falloff_runs_on_to_the_corners() {
        let falloff = |y: usize, x: usize| (0.004 * x as f32 - 0.006 * y as f32).exp();
        let levels: Vec<f32> =
            (0..48 * 96).map(|i| if i == 7 { f32::NAN } else { falloff(i / 96, i % 96) }).collect();
        let stack = Stack::new(Levels::F32(&levels), 1, [48, 96], Encoding::LINEAR).unwrap();
        let trend = lighting_trend(&stack, None, 9).unwrap();
        assert_eq!(trend.dim(), (1, 5, 9));
        assert!((trend[[0, 4, 0]] / falloff(47, 0) - 1.0).abs() < 0.002);
        assert!((trend[[0, 0, 8]] / falloff(0, 95) - 1.0).abs() < 0.002);
    }
}
