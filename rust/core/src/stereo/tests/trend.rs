use nalgebra::{Matrix3, Vector3};

use crate::image::{Encoding, Levels, Stack};
use crate::stereo::lighting_trend;
use crate::testing::{assert_close, grid, random_plane};

#[test]
fn each_node_is_a_plane_fitted_to_the_logarithms_of_the_blocks_nearby() {
    // With four nodes a block is 5 pixels across, and those at the far edges are smaller.
    let (shape, side, sigma) = ([23, 38], 5, 10.0);
    let mut levels = random_plane(shape, 0);
    levels[100] = f32::NAN;
    levels
        .iter_mut()
        .enumerate()
        .for_each(|(pixel, level)| *level *= 1.0 + (pixel % 38).pow(2) as f32 / 100.0);
    let stack = Stack::new(Levels::F32(&levels), 1, shape, Encoding::LINEAR).unwrap();
    let corner = grid(shape, |y, x| y + x < 31);

    for mask in [None, Some(&corner[..])] {
        let at_node = |row: usize, col: usize| {
            let (mut matrix, mut right) = (Matrix3::zeros(), Vector3::zeros());
            for block in grid([5, 8], |y, x| [y, x]) {
                let [rows, cols] =
                    [0, 1].map(|axis| side * block[axis]..shape[axis].min(side * (block[axis] + 1)));
                let pixels = rows.clone().flat_map(|y| cols.clone().map(move |x| y * 38 + x));
                let usable = pixels.filter(|&i| levels[i].is_finite() && mask.is_none_or(|mask| mask[i]));
                let values: Vec<f64> = usable.map(|i| levels[i].into()).collect();
                if values.is_empty() {
                    continue;
                }
                let down = (rows.start + rows.end - 1) as f64 / 2.0 - row as f64 * 22.0 / 2.0;
                let across = (cols.start + cols.end - 1) as f64 / 2.0 - col as f64 * 37.0 / 3.0;
                let terms = Vector3::new(1.0, down / sigma, across / sigma);
                let weight = values.len() as f64 * (-0.5 * terms.yz().norm_squared()).exp();
                // A thousandth of the weight holds the plane level.
                matrix +=
                    (terms * terms.transpose() + Matrix3::from_diagonal(&[0.0, 1e-3, 1e-3].into())) * weight;
                right += terms * weight * (values.iter().sum::<f64>() / values.len() as f64).ln();
            }
            (matrix.try_inverse().unwrap() * right)[0] as f32
        };
        let found = lighting_trend(&stack, mask, 4).unwrap().map(|value| value.ln());
        assert_close(found.as_slice().unwrap(), &grid([3, 4], at_node), 1e-5);
    }
}

#[test]
fn a_speck_of_a_mask_gives_its_own_brightness_everywhere() {
    let (levels, mask) = (random_plane([8, 600], 1), grid([8, 600], |y, x| (y, x) == (3, 5)));
    let stack = Stack::new(Levels::F32(&levels), 1, [8, 600], Encoding::LINEAR).unwrap();
    let found = lighting_trend(&stack, Some(&mask), 100).unwrap();
    assert!(found.iter().all(|value| (value / levels.row(3)[5] - 1.0).abs() < 1e-3));
    assert!(lighting_trend(&stack, None, 1).is_err() && lighting_trend(&stack, Some(&[true]), 4).is_err());
}
