//! What the unit tests of all modules share.

use fastrand::Rng;

use crate::image::{Cells, Plane, Shape};
use crate::runtime::simd::LANES;

/// Fails unless the two have one length and agree within `tolerance`.
#[track_caller]
pub fn assert_close(found: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance, "value {index} is {found}, not {expected}");
    }
}

/// Uniform from 0 to 1.
pub fn random_plane(shape: Shape, seed: u64) -> Plane {
    let (mut plane, mut rng) = (Plane::scratch(shape), Rng::with_seed(seed));
    plane.fill_with(|| rng.f32());
    plane
}

/// Cells of `value(row, column, lane)`.
pub fn cells_from(shape: Shape, depth: usize, value: impl Fn(usize, usize, usize) -> f32 + Sync) -> Cells {
    let depth = depth.next_multiple_of(LANES);
    Cells::from_rows(shape, depth, |y, row| {
        row.iter_mut().enumerate().for_each(|(at, out)| *out = value(y, at / depth, at % depth))
    })
}

/// `value(row, column)`, row after row.
pub fn grid<T>([rows, cols]: Shape, value: impl Fn(usize, usize) -> T) -> Vec<T> {
    (0..rows * cols).map(|at| value(at / cols, at % cols)).collect()
}

/// The index that `at` reads in a line that is mirrored at both ends.
pub fn mirrored(at: isize, len: usize) -> usize {
    let at = at.rem_euclid(2 * len as isize) as usize;
    at.min(2 * len - 1 - at)
}

pub fn mean_and_spread(values: &[f32]) -> [f32; 2] {
    let count = values.len() as f64;
    let mean = values.iter().map(|&value| f64::from(value)).sum::<f64>() / count;
    let variance = values.iter().map(|&value| (f64::from(value) - mean).powi(2)).sum::<f64>() / count;
    [mean as f32, variance.sqrt() as f32]
}
