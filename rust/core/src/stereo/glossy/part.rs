//! The samples of sixteen glossy pixels: their weights, their first guesses, and how far an estimate misses them.

use super::TypicalGloss;
use super::estimate::{
    ALBEDO, Estimate, INDIRECT, LINEAR, LOG_WIDTH, Linearised, NORMAL, STRENGTH, UNKNOWNS, unit,
};
use crate::image::Samples;
use crate::image::light::{Vector, dot3, scaled};
use crate::runtime::simd::*;
use crate::stereo::equations::{Equations, FIXED, Unknowns};
use crate::stereo::fields::Fit;
use crate::stereo::lighting::Lamp;
use crate::stereo::matte::{LARGEST, LEAST_WIDTH};
use crate::surface::reflectance::Lobe;

/// Cauchy's weight is as wide as this many mean errors.
const WIDTH_IN_ERRORS: f32 = 1.7;
/// The relative error past which the loss grows only as a logarithm.
const LOSS_WIDTH: f32 = 0.2;
/// The share of a sample's expected error that grows with its brightness. The rest is the same for all.
const PROPORTIONAL_ERROR: f32 = 0.4;
/// A sample that is below the model and below this share of the pixel's level may be in a cast shadow.
const SHADOW_LEVEL: f32 = 0.75;
/// Such a sample keeps at least this much of its weight.
const SHADOW_TRACE: f32 = 1e-6;
/// How much more a sample darker than the model counts as an outlier.
const SHADOW_BIAS: f32 = 1.3;
/// The prior standard deviation of the indirect light, as a share of the pixel's level.
const INDIRECT_SPREAD: f32 = 0.3;
/// The albedo of either guess, as a share of the matte fit's, which has taken in some of the highlight.
const FIRST_ALBEDO: f32 = 0.9;
/// A first albedo past this many times the pixel's level comes from a failed matte fit.
const LARGEST_FIRST_ALBEDO: f32 = 1.5;
/// Marquardt's damping.
const DAMPING: f32 = 0.01;

/// One light's samples, over the lamp's brightness and the pixel's level.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Staged {
    value: [f32; LANES],
    /// The weight where the sample is above the model.
    if_brighter: [f32; LANES],
    /// The weight where it is below. A saturated sample has none there, and one that may be in shadow has little.
    if_darker: [f32; LANES],
}

impl Staged {
    #[inline(always)]
    fn weight<S: Simd>(&self, simd: S, gap: Lanes<S>) -> Lanes<S> {
        let (brighter, darker) =
            (Lanes::load_array(simd, self.if_brighter), Lanes::load_array(simd, self.if_darker));
        gap.simd_gt(0.0).select(brighter, darker)
    }
}

/// The samples of sixteen pixels.
pub(super) struct Part {
    typical: TypicalGloss,
    staged: Vec<Staged>,
    /// The typical strength over each pixel's level.
    expected_strength: [f32; LANES],
}

impl Part {
    pub fn new(typical: TypicalGloss, lights: usize) -> Self {
        Self { typical, staged: vec![Staged::default(); lights], expected_strength: [0.0; LANES] }
    }

    /// Stages the samples. Returns each pixel's level, and the normal that would mirror its brightest lamps.
    ///
    /// The level is the square of the mean root, which a few highlights hardly raise.
    #[inline(always)]
    pub fn stage<S: Simd>(
        &mut self,
        simd: S,
        lamps: &[impl Lamp],
        samples: &Samples,
        at: usize,
    ) -> (Lanes<S>, Vector<S>) {
        let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
        let mut roots = zero;
        for (k, (staged, lamp)) in self.staged.iter_mut().zip(lamps).enumerate() {
            let value = load(simd, samples.of(k), at);
            let finite = value.abs().simd_lt(LARGEST);
            let saturated = Flags::from_bitmask(simd, samples.clipped(k, at).into());
            let value = finite.select(value.max(0.0) / lamp.beam(simd).brightness, zero);
            roots += value.sqrt();
            staged.value = value.to_array();
            staged.if_brighter = finite.select(one, zero).to_array();
            staged.if_darker = (finite & !saturated).select(one, zero).to_array();
        }
        let mean_root = roots * (self.staged.len() as f32).recip();
        let level = (mean_root * mean_root).max(1e-30);
        let scale = level.recip();
        self.expected_strength = (scale * self.typical.strength).min(LARGEST).to_array();

        let mut mirror = [zero, zero, splat(simd, 1e-9)];
        for (staged, lamp) in self.staged.iter_mut().zip(lamps) {
            let value = Lanes::load_array(simd, staged.value) * scale;
            let light_share = (value * SHADOW_LEVEL.recip()).min(1.0);
            let if_darker =
                Lanes::load_array(simd, staged.if_darker) * light_share.mul_add(light_share, SHADOW_TRACE);
            (staged.value, staged.if_darker) = (value.to_array(), if_darker.to_array());
            // The fourth power leaves the highlight and little else.
            let (squared, halfway) = (value * value, lamp.beam(simd).halfway);
            for axis in 0..3 {
                mirror[axis] = (squared * squared).mul_add(halfway[axis], mirror[axis]);
            }
        }
        (level, unit(scaled(mirror, mirror[2].recip())))
    }

    /// The matte fit, with no gloss and the priors of a typical pixel.
    #[inline(always)]
    pub fn as_estimate<S: Simd>(&self, simd: S, matte: &Fit<S>, level: Lanes<S>) -> Estimate<S> {
        let level_in_spreads = level * self.typical.strength_spread.recip();
        Estimate {
            normal: scaled(matte.normal, matte.length.max(1e-30).recip()),
            albedo: matte.albedo / level,
            strength: splat(simd, 0.0),
            log_width: splat(simd, self.typical.log_width),
            squared_width: exp(splat(simd, 2.0 * self.typical.log_width)),
            indirect: splat(simd, 0.0),
            // So wide that the first step weighs all samples nearly alike.
            spread: splat(simd, 1.0),
            strength_precision: (level_in_spreads * level_in_spreads).min(FIXED),
            width_precision: splat(simd, self.typical.log_width_spread.powi(-2)),
        }
    }

    /// The matte normal with the typical gloss, and the mirror with any gloss.
    #[inline(always)]
    pub fn guesses<S: Simd>(
        &self,
        simd: S,
        lambert: Estimate<S>,
        mirror_normal: Vector<S>,
    ) -> [Estimate<S>; 2] {
        let typical = Estimate {
            albedo: lambert.albedo.min(LARGEST_FIRST_ALBEDO) * FIRST_ALBEDO,
            strength: Lanes::load_array(simd, self.expected_strength),
            ..lambert
        };
        let mirror = Estimate {
            normal: mirror_normal,
            strength_precision: splat(simd, 0.0),
            width_precision: splat(simd, TypicalGloss::UNKNOWN.log_width_spread.powi(-2)),
            ..typical
        };
        [typical, mirror]
    }

    /// The robust RMS of the relative errors, by Cauchy's loss. Without `GLOSSY` the estimate must be matte.
    #[inline(never)]
    pub fn misfit<S: Simd, const GLOSSY: bool>(
        &self,
        simd: S,
        lamps: &[impl Lamp],
        estimate: &Estimate<S>,
    ) -> Lanes<S> {
        simd.vectorize(
            #[inline(always)]
            || {
                let (squared_width, mut loss) = (estimate.squared_width, splat(simd, 0.0));
                for (staged, lamp) in self.staged.iter().zip(lamps) {
                    let (beam, value) = (lamp.beam(simd), Lanes::load_array(simd, staged.value));
                    let predicted = if GLOSSY {
                        estimate.predict(&beam, &Lobe::new(estimate.normal, &beam, squared_width))
                    } else {
                        dot3(estimate.normal, beam.direction).max(0.0) * estimate.albedo
                    };
                    let gap = value - predicted;
                    let error = gap
                        * expected_error((value + predicted) * 0.5, splat(simd, LOSS_WIDTH))
                            .approximate_recip();
                    loss = staged.weight(simd, gap).mul_add(rough_ln(error.mul_add(error, 1.0)), loss);
                }
                // The logarithm would hide a NaN.
                loss += estimate.nan_if_failed();
                (loss * (self.staged.len() as f32).recip()).sqrt() * LOSS_WIDTH
            },
        )
    }

    /// From the mean error to the RMS residual that the matte fit would report for the same noise.
    pub fn residual_per_spread(&self) -> f32 {
        // The three further unknowns take up as many samples' noise.
        let count = self.staged.len() as f32;
        ((count - 3.0) / (count - UNKNOWNS as f32).max(1.0)).sqrt()
    }

    /// Weighs the samples against the last `spread`, and adds their `rows` to the equations. Returns the new spread.
    #[inline(always)]
    pub fn add_samples<S: Simd, const FREE: Unknowns>(
        &self,
        simd: S,
        equations: &mut Equations<S, UNKNOWNS>,
        rows: &mut [Linearised],
        spread: Lanes<S>,
    ) -> Lanes<S> {
        let relative_width = spread.mul_add(WIDTH_IN_ERRORS, LEAST_WIDTH);
        let (mut errors, mut weights) = (splat(simd, 0.0), splat(simd, 1e-9));
        // The sums of all the unknowns would not fit the registers, so they take two loops.
        let first = if FREE == LINEAR { LINEAR } else { NORMAL };
        for (staged, row) in self.staged.iter().zip(&mut *rows) {
            let predicted = Lanes::load_array(simd, row.predicted);
            let gap = Lanes::load_array(simd, staged.value) - predicted;
            let (width, outlier) = (expected_error(predicted, relative_width), gap.max(gap * -SHADOW_BIAS));
            // Cauchy's weight, over the square of its width.
            let weight =
                staged.weight(simd, gap) * outlier.mul_add(outlier, width * width).approximate_recip();
            errors = (weight * width).mul_add(gap.abs(), errors);
            weights = (weight * width).mul_add(width, weights);
            (row.weight, row.gap) = (weight.to_array(), gap.to_array());
            equations.add_for(first, FREE, row.derivatives(simd), weight, gap);
        }
        if FREE != first {
            for row in rows {
                let (weight, gap) = (Lanes::load_array(simd, row.weight), Lanes::load_array(simd, row.gap));
                equations.add_for(FREE & !first, FREE, row.derivatives(simd), weight, gap);
            }
        }
        relative_width * errors / weights
    }

    #[inline(always)]
    pub fn add_priors<S: Simd>(&self, simd: S, equations: &mut Equations<S, UNKNOWNS>, now: &Estimate<S>) {
        for i in 0..UNKNOWNS {
            // The normal is also held to within about a radian, for pixels that nothing else decides.
            let least = if i < ALBEDO { 1.0 } else { 1e-6 };
            equations.damp(i, DAMPING, least);
        }
        let expected_strength = Lanes::load_array(simd, self.expected_strength);
        equations.add_prior(STRENGTH, now.strength_precision, expected_strength - now.strength);
        equations.add_prior(LOG_WIDTH, now.width_precision, -now.log_width + self.typical.log_width);
        equations.add_prior(INDIRECT, splat(simd, INDIRECT_SPREAD.powi(-2)), -now.indirect);
        equations.keep_positive(ALBEDO, now.albedo);
        equations.keep_positive(STRENGTH, now.strength);
        equations.keep_positive(INDIRECT, now.indirect);
    }
}

/// The natural logarithm of numbers from one up, to about 1%: Hermite's cubic between the powers of two.
#[inline(always)]
fn rough_ln<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    use std::f32::consts::LN_2;
    // The bits of a float rise in a straight line from each power of two to the next.
    let bits = x.bitcast::<fearless_simd::i32x16<S>>() - 1f32.to_bits() as i32;
    let octaves = bits.to_float::<Lanes<S>>() * f32::EPSILON;
    let rest = octaves - octaves.floor();
    let bulge = rest.mul_add(2.0 * LN_2 - 1.5, 1.0 - LN_2);
    rest.mul_add(-rest, rest).mul_add(bulge, octaves * LN_2)
}

/// The error of a sample of this brightness, if one at the pixel's level has an error of `usual`.
#[inline(always)]
fn expected_error<S: Simd>(brightness: Lanes<S>, usual: Lanes<S>) -> Lanes<S> {
    brightness.mul_add(usual * PROPORTIONAL_ERROR, usual * (1.0 - PROPORTIONAL_ERROR))
}
