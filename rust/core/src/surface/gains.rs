//! Lamps that are brighter or dimmer than the rest.

use nalgebra::{DMatrix, DVector, Vector3};

use super::robust::{Reweighting, Weights};
use super::stereo::Geometry;
use crate::capture::{Light, Samples, Stack};
use crate::error::{Result, expect_shape};
use crate::plane::Plane;
use crate::simd::*;

/// With fewer lights, one odd lamp cannot be told from a tilt of the sample.
const FEWEST_LIGHTS: usize = 6;
/// From this many, a trend with slant can be told apart too. It belongs to the material, not the lamps.
const ENOUGH_FOR_TREND: usize = 9;
const GRID: usize = 32;
/// The natural logarithm of the largest gain.
const LARGEST: f64 = 0.7;

pub(crate) fn median(values: &mut [f64]) -> f64 {
    let (middle, even) = (values.len() / 2, values.len().is_multiple_of(2));
    let (below, &mut upper, _) = values.select_nth_unstable_by(middle, f64::total_cmp);
    if even { (below.iter().copied().fold(f64::MIN, f64::max) + upper) / 2.0 } else { upper }
}

/// Each lamp's brightness, as a multiple of the length of its light. It is 1 unless the photographs say otherwise.
pub fn lamp_gains(stack: &Stack, lights: &[Light], mask: Option<&[bool]>) -> Result<Vec<f32>> {
    expect_shape("the list of lights", &[lights.len()], &[stack.count()])?;
    expect_shape("the mask", &[mask.map_or(stack.pixels(), <[bool]>::len)], &[stack.pixels()])?;
    // The grid is its own mirror image, so a mirrored capture gives the same gains.
    let [down, across] = stack.shape().map(|len| {
        let near = (0..GRID / 2).map(move |i| (2 * i + 1) * len / (2 * GRID));
        near.clone().chain(near.map(move |at| len - 1 - at)).collect::<Vec<_>>()
    });
    let grid = down.iter().flat_map(|y| across.iter().map(move |x| y * stack.shape()[1] + x));
    let pixels: Vec<usize> = grid.filter(|&pixel| mask.is_none_or(|mask| mask[pixel])).collect();
    let mut gains = vec![1.0; lights.len()];
    if lights.len() < FEWEST_LIGHTS || pixels.len() < 32 {
        return Ok(gains);
    }
    let samples = stack.gather(&pixels)?;
    for _ in 0..3 {
        let scaled: Vec<Light> =
            lights.iter().zip(&gains).map(|(l, gain)| Light(l.0.map(|v| v * gain))).collect();
        let fits = fit(&Geometry::new(&scaled)?, &samples);
        let next = gains_given(&fits, &samples, lights);
        if std::mem::replace(&mut gains, next) == gains {
            break;
        }
    }
    Ok(gains)
}

fn fit(geometry: &Geometry, samples: &Plane) -> Vec<Vector3<f32>> {
    let (mut reweighting, mut fits) = (Reweighting::new(geometry, Weights::Robust), Vec::new());
    vectorized!(simd => for at in steps(samples.cols) {
        let [x, y, z] = reweighting.solve(simd, &Samples::gathered(samples.view()), at).scaled;
        fits.extend((0..LANES).map(|lane| Vector3::new(x[lane], y[lane], z[lane])));
    });
    fits.truncate(samples.cols);
    fits
}

fn gains_given(fits: &[Vector3<f32>], samples: &Plane, lights: &[Light]) -> Vec<f32> {
    let normals: Vec<Vector3<f32>> =
        fits.iter().map(|fit| fit.try_normalize(1e-20).unwrap_or_default()).collect();
    let excess = crate::parallel::map(lights.iter().enumerate(), |(k, light)| {
        let light = Vector3::from(light.0);
        let lit = (0..fits.len()).filter(|&i| normals[i].dot(&light) > 0.15 && samples.row(k)[i] > 0.0);
        let mut ratios: Vec<f64> = lit.map(|i| (samples.row(k)[i] / fits[i].dot(&light)).into()).collect();
        if ratios.len() < 16 { 0.0 } else { median(&mut ratios).clamp(1e-3, 1e3).ln() }
    });
    let mean_normal = normals.iter().sum::<Vector3<f32>>().try_normalize(1e-20).unwrap_or(Vector3::z());
    let unexplained = without_tilt_or_trend(DVector::from_vec(excess), lights, mean_normal);
    // A lamp is odd only if it stands out from the scatter of the others.
    let scatter = 3.0 * median(&mut unexplained.iter().map(|e| e.abs()).collect::<Vec<_>>()) + 0.02;
    let credence = |excess: f64| (excess.abs() / scatter - 1.0).clamp(0.0, 1.0);
    unexplained.iter().map(|&e| (e * credence(e)).clamp(-LARGEST, LARGEST).exp() as f32).collect()
}

/// Removes what a tilt of the sample or its reflectance could explain, by least absolute deviations.
fn without_tilt_or_trend(excess: DVector<f64>, lights: &[Light], mean_normal: Vector3<f32>) -> DVector<f64> {
    let terms = if lights.len() >= ENOUGH_FOR_TREND { 5 } else { 3 };
    let basis = DMatrix::from_fn(lights.len(), terms, |k, term| {
        let light = Vector3::from(lights[k].0).normalize();
        let tilt = light / light.dot(&mean_normal).max(0.2);
        f64::from([tilt.x, tilt.y, tilt.z, 1.0, light.z * light.z][term])
    });
    let mut rest = excess.clone();
    for _ in 0..30 {
        let weighted =
            DMatrix::from_fn(terms, lights.len(), |term, k| basis[(k, term)] / (rest[k].abs() + 0.002));
        let normal = &weighted * &basis + DMatrix::identity(terms, terms) * 1e-3;
        let Some(solver) = normal.cholesky() else { break };
        rest = &excess - &basis * solver.solve(&(&weighted * &excess));
    }
    rest
}
