//! How far a query is turned, from the phases of its angular harmonics.

use std::sync::LazyLock;

use num_complex::Complex32;

use crate::features::descriptor::HARMONICS;

/// Half-degree steps over 180 degrees.
const STEPS: usize = 360;
/// What the square grid of pixels alone can leave in a harmonic's mean.
const GRID_BIAS: f32 = 0.02;
/// What the shadows and the noise of a lopsided rig can leave in the first.
const RIG_BIAS: f32 = 0.06;

/// The strength, in squared standard deviations, from which a material has a direction.
const DIRECTIONAL: f32 = 25.0;
/// The share of that strength which may break a symmetry.
const ASYMMETRY: f32 = 0.08;

/// The class's mean harmonics, each weighted by how reliable it is.
pub(super) struct Compass {
    weighted: Vec<Complex32>,
    /// 180, 90 or 60; `None` where the material has no direction.
    pub period: Option<f32>,
}

impl Compass {
    /// `variances` are those of one patch about `means`, and `independent` patches went into the means.
    pub fn new(means: &[Complex32], variances: &[f32], independent: f32) -> Self {
        let mut strength = [0.0; HARMONICS];
        let weigh = |(index, (mean, variance)): (usize, (&Complex32, &f32))| {
            let bias = if index % HARMONICS == 0 { RIG_BIAS } else { GRID_BIAS };
            let noise = variance + bias * bias;
            let signal = (mean.norm_sqr() - (4.5 * variance / independent + 3.0 * bias * bias)).max(0.0);
            strength[index % HARMONICS] += signal / (noise + 0.05 * signal);
            mean * (signal / mean.norm_sqr().max(1e-20) / (noise + 0.05 * signal))
        };
        let weighted = means.iter().zip(variances).enumerate().map(weigh).collect();
        let total: f32 = strength.iter().sum();
        // With n-fold symmetry in half a turn, only every nth harmonic is there.
        let breaking =
            |folds: usize| (1..=HARMONICS).filter(|m| m % folds != 0).map(|m| strength[m - 1]).sum::<f32>();
        let folds = [3, 2].into_iter().find(|&folds| breaking(folds) < ASYMMETRY * total).unwrap_or(1);
        Self { weighted, period: (total > DIRECTIONAL).then_some(180.0 / folds as f32) }
    }

    /// The counter-clockwise turn and its period, in degrees.
    pub fn turn(&self, seen: &[Complex32]) -> Option<(f32, f32)> {
        static CIRCLE: LazyLock<Vec<Complex32>> = LazyLock::new(|| {
            (0..STEPS).map(|i| Complex32::cis(-std::f32::consts::TAU * i as f32 / STEPS as f32)).collect()
        });
        let (period, mut products) = (self.period?, [Complex32::ZERO; HARMONICS]);
        for (index, (seen, known)) in seen.iter().zip(&self.weighted).enumerate() {
            products[index % HARMONICS] += seen * known.conj();
        }
        let circle = &CIRCLE[..];
        let fit = |step: usize| {
            (1..=HARMONICS).map(|m| (products[m - 1] * circle[m * step % STEPS]).re).sum::<f32>()
        };
        let fits: Vec<f32> = (0..STEPS).map(fit).collect();
        let best = (0..STEPS).max_by(|&a, &b| fits[a].total_cmp(&fits[b]))?;
        let (before, after) = (fits[(best + STEPS - 1) % STEPS], fits[(best + 1) % STEPS]);
        let step = best as f32 + 0.5 * (after - before) / (2.0 * fits[best] - before - after).max(1e-12);
        Some(((step * 180.0 / STEPS as f32).rem_euclid(period) % period, period))
    }
}
