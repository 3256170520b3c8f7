//! What the unit tests of all modules share.

use std::f64::consts::TAU;

use fastrand::Rng;
use num_complex::Complex64;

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

/// The plane of `value(row, column)`, for a function that cannot be shared between threads.
pub fn plane_of(shape: Shape, value: impl Fn(usize, usize) -> f32) -> Plane {
    let mut plane = Plane::scratch(shape);
    plane.copy_from_slice(&grid(shape, value));
    plane
}

/// The Gaussian mean at every `step`th place between the samples of a mirrored plane, cut at `reach` sigmas.
pub fn resampled_gaussian(plane: &Plane, sigma: f32, reach: f32, step: usize) -> Plane {
    // Filters along the rows, and gives them as columns.
    let pass = |plane: &Plane| {
        plane_of([plane.cols / step, plane.rows], |index, y| {
            let centre = (index * step) as f32 + (step - 1) as f32 / 2.0;
            let (mut total, mut weights) = (0.0, 0.0);
            for x in (centre - reach * sigma).ceil() as isize..=(centre + reach * sigma).floor() as isize {
                let weight = f64::from((-0.5 * ((x as f32 - centre) / sigma).powi(2)).exp());
                total += weight * f64::from(plane.row(y)[mirrored(x, plane.cols)]);
                weights += weight;
            }
            (total / weights) as f32
        })
    };
    pass(&pass(plane))
}

/// The Gaussian filter by its definition, with a mirrored border.
pub fn plain_gaussian(plane: &Plane, sigma: f32) -> Plane {
    resampled_gaussian(plane, sigma, 5.0, 1)
}

/// The discrete Fourier transform by its definition, row after row. `sign` is -1 forward and 1 back.
pub fn fourier(values: &[Complex64], [rows, cols]: Shape, sign: f64) -> Vec<Complex64> {
    // Transforms the rows, and gives them as columns.
    let pass = |values: &[Complex64], len: usize| {
        let roots: Vec<_> = (0..len).map(|k| Complex64::cis(sign * TAU * k as f64 / len as f64)).collect();
        grid([len, values.len() / len], |k, y| {
            (0..len).map(|x| values[y * len + x] * roots[k * x % len]).sum()
        })
    };
    pass(&pass(values, cols), rows)
}

/// Keys's cubic kernel, multiplied out. With `a` at -0.5 it is Catmull and Rom's.
pub fn keys(a: f32, distance: f32) -> f32 {
    match distance.abs() {
        d if d < 1.0 => (a + 2.0) * d.powi(3) - (a + 3.0) * d * d + 1.0,
        d if d < 2.0 => a * d.powi(3) - 5.0 * a * d * d + 8.0 * a * d - 4.0 * a,
        _ => 0.0,
    }
}
