//! How each photograph brightens across the frame, as it does toward a near lamp.

use nalgebra::{Matrix3, Vector3};

use super::sample::level;
use crate::image::Stack;
use crate::runtime::error::{Result, expect_range, expect_shape};
use crate::runtime::simd::sum;
use crate::stats::quantile;

/// The plastic number. Steps of its powers spread points evenly over a square, and follow no period of the sample.
const PLASTIC: f64 = 1.324_717_957_244_746;
/// A pixel under this share of the median is background.
const DARK: f32 = 0.1;
/// Of the logarithm of a photograph over the mean: shadows and highlights count no more than this.
const FARTHEST: f32 = 1.5;

/// What [`light_slopes`] found.
#[derive(Debug, Clone)]
pub struct LightSlopes {
    /// The share of the frame that the sample fills.
    pub filled: f64,
    /// Of the logarithm of each photograph over the mean of all: to the right and up, over the frame's longer side.
    pub slopes: Vec<[f64; 2]>,
}

/// Fits a plane to so many `pixels` of each of the `photographs`. `None` if one is black, or no plane fits.
pub fn light_slopes(
    stack: &Stack,
    mask: Option<&[bool]>,
    photographs: &[usize],
    pixels: usize,
) -> Result<Option<LightSlopes>> {
    expect_shape("the mask", &[mask.map_or(stack.pixels(), <[bool]>::len)], &[stack.pixels()])?;
    let [rows, cols] = stack.shape();
    let along = |k: usize, step: f64, len: usize| ((k as f64 / step).fract() * len as f64) as usize;
    let mut places: Vec<usize> =
        (0..pixels).map(|k| along(k, PLASTIC, rows) * cols + along(k, PLASTIC * PLASTIC, cols)).collect();
    places.sort_unstable();
    let (gathered, mut relative, mut shared) = (stack.gather(&places)?, Vec::new(), vec![0.0; pixels]);
    for &photograph in photographs {
        expect_range("the photograph", photograph as f64, photograph < stack.count(), "one of the stack")?;
        let mut values: Vec<f32> = gathered.row(photograph).iter().copied().map(level).collect();
        let mean = (sum(&values) / pixels as f64) as f32;
        if mean <= 0.0 {
            return Ok(None);
        }
        for (value, shared) in values.iter_mut().zip(&mut shared) {
            *value /= mean;
            *shared += *value / photographs.len() as f32;
        }
        relative.push(values);
    }
    let floor = DARK * quantile(&mut shared.clone(), 0.5).max(1.0);
    let lit: Vec<usize> =
        (0..pixels).filter(|&k| shared[k] > floor && mask.is_none_or(|mask| mask[places[k]])).collect();

    let side = rows.max(cols) as f64;
    let position =
        |k: usize| Vector3::new((places[k] % cols) as f64 / side, -((places[k] / cols) as f64) / side, 1.0);
    let normal: Matrix3<f64> = lit.iter().map(|&k| position(k) * position(k).transpose()).sum();
    let Some(solver) = normal.cholesky() else { return Ok(None) };
    let slope = |values: &Vec<f32>| {
        let logarithm =
            |k: usize| f64::from((values[k] / shared[k]).max(0.0).ln().clamp(-FARTHEST, FARTHEST));
        solver.solve(&lit.iter().map(|&k| position(k) * logarithm(k)).sum::<Vector3<f64>>()).xy().into()
    };
    Ok(Some(LightSlopes {
        filled: lit.len() as f64 / pixels as f64,
        slopes: relative.iter().map(slope).collect(),
    }))
}
