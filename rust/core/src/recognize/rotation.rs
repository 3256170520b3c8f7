//! How far a query is turned, from the phases of its angular harmonics.

use std::f32::consts::TAU;
use std::sync::LazyLock;

use num_complex::Complex32;

use super::piece::Kind;
use crate::features::descriptor::bands::{BANDS, HARMONICS, centre};
use crate::features::patches::SIDES;
use crate::filter::correlation::vertex;
use crate::filter::resample::weighted_sum;

/// The turns that are tried, over 180 degrees. A parabola places the best between them.
const STEPS: usize = 360;
/// What the square grid of pixels alone can leave in a harmonic's mean.
const GRID_BIAS: f32 = 0.02;
/// What the light can leave in the first two. In a surface it is the shadows and the noise of a lopsided rig. In a
/// photograph, one lamp shows the slopes that face it and hides those across it.
const RIG_BIAS: [f32; 2] = [0.06, GRID_BIAS];
const LAMP_BIAS: [f32; 2] = [0.2, 0.05];
/// The squared mean of a harmonic counts beyond this many variances of that mean, which chance passes once
/// in ninety times, and beyond this many squares of its bias.
const CHANCE_VARIANCES: f32 = 4.5;
const BIAS_SQUARES: f32 = 3.0;
/// The variance that another piece adds to a harmonic, over its power. It bounds the say of any one.
const PIECE_VARIANCE: f32 = 0.05;
/// Chance gives a harmonic this variance, over the square of its band's radius in bins.
const RING_VARIANCE: f32 = 0.3;
/// The strength, in squared standard deviations, from which a material has a direction.
const DIRECTIONAL: f32 = 25.0;
/// The share of that strength which may break a symmetry.
const ASYMMETRY: f32 = 0.08;

/// The harmonics of a class's patches of one size.
#[derive(Debug, PartialEq)]
pub(super) struct HarmonicStatistics {
    pub means: Vec<Complex32>,
    /// Of one patch.
    pub variances: Vec<f32>,
    /// How many patches that do not overlap went into the means.
    pub independent: f32,
}

/// A class's mean harmonics, each weighted by how reliable it is.
pub(super) struct AngularTemplate {
    pub weighted: Vec<Complex32>,
    /// 180, 90 or 60; `None` where the material has no direction.
    pub period: Option<f32>,
}

impl AngularTemplate {
    /// `size` is the index of the patches' side.
    pub fn new(statistics: &HarmonicStatistics, size: usize, kind: Kind) -> Self {
        let of_light = if kind == Kind::Surface { RIG_BIAS } else { LAMP_BIAS };
        let (mut weighted, mut strengths) = (Vec::new(), [0.0; HARMONICS]);
        for (wave, (mean, variance)) in statistics.means.iter().zip(&statistics.variances).enumerate() {
            let (band, harmonic) = (wave / HARMONICS % BANDS, wave % HARMONICS);
            let variance = variance.max(RING_VARIANCE / (centre(band) * SIDES[size] as f32).powi(2));
            let squared_bias = of_light.get(harmonic).unwrap_or(&GRID_BIAS).powi(2);
            let by_chance =
                CHANCE_VARIANCES * variance / statistics.independent + BIAS_SQUARES * squared_bias;
            let signal = (mean.norm_sqr() - by_chance).max(0.0);
            let strength = signal / (variance + squared_bias + PIECE_VARIANCE * signal);
            strengths[harmonic] += strength;
            weighted.push(mean * (strength / mean.norm_sqr().max(by_chance)));
        }
        let total: f32 = strengths.iter().sum();
        // With n-fold symmetry in half a turn, only every nth harmonic is there.
        let breaking =
            |folds: usize| (1..=HARMONICS).filter(|m| m % folds != 0).map(|m| strengths[m - 1]).sum::<f32>();
        let folds = [3, 2].into_iter().find(|&folds| breaking(folds) < ASYMMETRY * total).unwrap_or(1);
        Self { weighted, period: (total > DIRECTIONAL).then_some(180.0 / folds as f32) }
    }

    /// The counter-clockwise turn that fits best, in degrees and modulo 180.
    pub fn best_turn(&self, seen: &[Complex32]) -> f32 {
        /// For each harmonic, its cosine at each step and then its sine.
        static CURVES: LazyLock<Vec<f32>> = LazyLock::new(|| {
            let angles =
                |m: usize| (0..STEPS).map(move |step| TAU * (m * step % STEPS) as f32 / STEPS as f32);
            (1..=HARMONICS).flat_map(|m| angles(m).map(f32::cos).chain(angles(m).map(f32::sin))).collect()
        });
        let mut products = [Complex32::ZERO; HARMONICS];
        for (wave, (seen, known)) in seen.iter().zip(&self.weighted).enumerate() {
            products[wave % HARMONICS] += seen * known.conj();
        }
        let starts: [usize; 2 * HARMONICS] = std::array::from_fn(|curve| curve * STEPS);
        let mut fits = [0.0; STEPS];
        weighted_sum(&CURVES, &starts, bytemuck::cast_slice(&products), &mut fits);
        let best = (0..STEPS).max_by(|&a, &b| fits[a].total_cmp(&fits[b])).unwrap_or(0);
        let (before, after) = (fits[(best + STEPS - 1) % STEPS], fits[(best + 1) % STEPS]);
        let offset = vertex([before, fits[best], after]);
        (best as f32 + offset) * 180.0 / STEPS as f32
    }

    /// The counter-clockwise turn, from 0 to below its period, and that period.
    pub fn turn(&self, seen: &[Complex32]) -> Option<(f32, f32)> {
        // A tiny negative turn rounds up to the period itself, hence the second remainder.
        self.period.map(|period| (self.best_turn(seen).rem_euclid(period) % period, period))
    }
}

/// Makes the harmonics those of the patch turned counter-clockwise.
pub(super) fn turn_harmonics(harmonics: &mut [Complex32], degrees: f32) {
    for (wave, value) in harmonics.iter_mut().enumerate() {
        *value *= Complex32::cis(TAU * (wave % HARMONICS + 1) as f32 * degrees / 180.0);
    }
}

/// The sum of the harmonics of some patches.
pub(super) fn sum_harmonics<'a>(patches: impl Iterator<Item = &'a [Complex32]>) -> Vec<Complex32> {
    let mut sums = Vec::new();
    for patch in patches {
        sums.resize(patch.len(), Complex32::ZERO);
        sums.iter_mut().zip(patch).for_each(|(sum, value)| *sum += value);
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

    const WAVES: usize = 2 * BANDS * HARMONICS;

    /// Every `folds`th harmonic is there.
    fn symmetric(folds: usize, size: f32) -> HarmonicStatistics {
        let is_there = |wave: usize| (wave % HARMONICS + 1).is_multiple_of(folds);
        let mean = |wave: usize| Complex32::from_polar(size * f32::from(is_there(wave)), wave as f32);
        HarmonicStatistics {
            means: (0..WAVES).map(mean).collect(),
            variances: vec![0.01; WAVES],
            independent: 9.0,
        }
    }

    #[test]
    fn the_turn_is_found_modulo_the_period_of_the_symmetry() {
        for (folds, period) in [(1, 180.0), (2, 90.0), (3, 60.0)] {
            let class = symmetric(folds, 0.4);
            let mut seen = class.means.clone();
            turn_harmonics(&mut seen, 131.3);
            let (turn, found) = AngularTemplate::new(&class, 2, Kind::Surface).turn(&seen).unwrap();
            assert!(found == period && (turn - 131.3 % period).abs() < 0.02, "{turn} of {found}");
        }
    }

    #[test]
    fn harmonics_within_chance_give_no_direction() {
        let period = |size| AngularTemplate::new(&symmetric(1, size), 2, Kind::Surface).period;
        assert_eq!([period(0.078), period(0.1)], [None, Some(180.0)]);
    }
}
