//! Brightness names no class, since the lamp sets it. But where it steps between two regions, the border is there.

use super::measures::{BRIGHTNESS_SIGMA, CELL};
use crate::image::Plane;
use crate::runtime::parallel::map;
use crate::runtime::simd::*;
use crate::stats::smoothing::pooled;

/// In context cells: how far a region's brightness is averaged.
const REACH: f32 = 4.0;
/// The least standard deviation of the log brightness.
const FLOOR: f32 = 0.05;

/// The mean and the variance of the log brightness in the heart of one label's region, around each cell.
pub(super) struct Tone {
    pub mean: Plane,
    pub variance: Plane,
}

impl Tone {
    pub fn of_labels(beliefs: &[Plane], brightness: &Plane) -> Vec<Self> {
        // Moments about the tile's own level keep their digits.
        let level = brightness.view().mean() as f32;
        map(beliefs, |belief| {
            let mut weight = pooled(belief.view(), 1.5);
            each_lane!(&mut weight, inner, || (inner * inner * inner * inner).mul_add(inner * inner, 1e-6));
            let area = pooled(weight.view(), REACH);
            let [mut mean, mut variance] = [(); 2].map(|_| {
                each_lane!(&mut weight, weight, |brightness| weight * (brightness - level));
                pooled(weight.view(), REACH)
            });
            each_lane!(&mut mean, total, |area| total / area);
            each_lane!(&mut variance, total, |area, mean| (total / area - mean * mean).max(0.0)
                + FLOOR * FLOOR);
            each_lane!(&mut mean, mean, || mean + level);
            Self { mean, variance }
        })
    }

    /// The squared logarithm of the factor by which other regions' shades have changed each cell's contrast.
    pub fn glare(tones: &[Self], beliefs: &[Plane]) -> Plane {
        let mut own = Plane::filled(beliefs[0].shape(), 0.0);
        for (Self { mean, .. }, belief) in tones.iter().zip(beliefs) {
            each_lane!(&mut own, own, |mean, belief| exp(mean).mul_add(belief, own));
        }
        let mut glare = pooled(own.view(), BRIGHTNESS_SIGMA / (2 * CELL) as f32);
        each_lane!(&mut glare, around, |own| {
            let gap = ln(around.max(1e-25) / own.max(1e-25));
            (gap * gap).min(4.0)
        });
        pooled(glare.view(), 1.5)
    }

    /// Adds `weight` times the log likelihood of `brightness`, under Student's t with four degrees of freedom, to `evidence`.
    pub fn testify(&self, brightness: &Plane, weight: f32, evidence: &mut Plane) {
        let Self { mean, variance } = self;
        each_lane!(evidence, before, |brightness, mean, variance| {
            let gap = brightness - mean;
            ln(variance).mul_add(0.5, ln(gap * gap / (variance * 4.0) + 1.0) * 2.5).mul_add(-weight, before)
        });
    }
}
