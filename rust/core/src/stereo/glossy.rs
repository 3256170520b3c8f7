//! The normal of a glossy pixel, fitted together with its highlight and its indirect light.
//!
//! The model is that of [`reflectance`](crate::surface::reflectance), with six unknowns. Gauss-Newton steps with
//! Cauchy's weights start from two guesses, since neither suits every material. One is the matte fit, with the
//! gloss that is typical of the sample. The other is a mirror that faces the brightest lamps, with any gloss.

use super::equations::{Equations, FIXED};
use super::fields::{Fit, POOR_FIT, bits};
use super::lighting::Lighting;
use super::matte::{LARGEST, LEAST_WIDTH, WIDTH_IN_RESIDUALS};
use crate::image::Samples;
use crate::image::light::{Beam, Vector, dot3, scaled};
use crate::runtime::simd::*;
use crate::surface::reflectance::{Lobe, NARROWEST, indirect_share};

/// Steps from each guess before the better is chosen, and steps after that.
const TRIAL_STEPS: usize = 3;
const FINAL_STEPS: usize = 3;
/// A pixel whose matte fit misses by less than this share is matte: the rest is noise and flicker.
const MATTE_MISFIT: f32 = 0.02;
/// The mirror has more freedom than the other guess, so its loss must be smaller by this factor,
const MIRROR_HANDICAP: f32 = 1.1;
/// plus this over the number of lights, since freedom buys most where the samples are few.
const HANDICAP_OF_FEW: f32 = 5.0;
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
const FIRST_ALBEDO: f32 = 0.7;
/// A first albedo past this many times the pixel's level comes from a failed matte fit.
const LARGEST_FIRST_ALBEDO: f32 = 1.5;
/// Marquardt's damping.
const DAMPING: f32 = 0.01;
/// The model is near enough linear within this turn of the normal, in radians, and this change of log width.
const LARGEST_TURN: f32 = 0.25;
const LARGEST_WIDENING: f32 = 0.7;
/// A wider lobe cannot be told from the albedo.
const WIDEST: f32 = 0.74;
/// The normal's z is kept above this, so that it has slopes.
const LEAST_Z: f32 = 0.03;

/// The unknowns, in the order of the equations. The first two are the x and y of the normal.
const ALBEDO: usize = 2;
const STRENGTH: usize = 3;
const LOG_WIDTH: usize = 4;
const INDIRECT: usize = 5;
const UNKNOWNS: usize = 6;

/// The gloss that the pixels of one sample share, which steadies the fit of each. See [`survey`](super::survey()).
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TypicalGloss {
    /// Of the highlight.
    pub strength: f32,
    /// The standard deviation of that.
    pub strength_spread: f32,
    /// The natural logarithm of the lobe's width.
    pub log_width: f32,
    /// The standard deviation of that.
    pub log_width_spread: f32,
}

impl TypicalGloss {
    /// Any strength, and a width anywhere between polish and satin.
    pub(super) const UNKNOWN: Self =
        Self { strength: 0.0, strength_spread: f32::INFINITY, log_width: -1.5, log_width_spread: 1.0 };
}

/// A normal and a material for sixteen pixels. Albedo, strength and indirect light are over the pixels' levels.
#[derive(Clone, Copy)]
struct Estimate<S: Simd> {
    normal: Vector<S>,
    albedo: Lanes<S>,
    strength: Lanes<S>,
    log_width: Lanes<S>,
    indirect: Lanes<S>,
    /// The weighted mean of the relative errors at the last step, which sets the width of the next weights.
    spread: Lanes<S>,
    /// One over the prior variances.
    strength_precision: Lanes<S>,
    width_precision: Lanes<S>,
}

impl<S: Simd> Estimate<S> {
    #[inline(always)]
    fn or(self, keep: Flags<S>, other: Self) -> Self {
        let mut normal = self.normal;
        for axis in 0..3 {
            normal[axis] = keep.select(self.normal[axis], other.normal[axis]);
        }
        Self {
            normal,
            albedo: keep.select(self.albedo, other.albedo),
            strength: keep.select(self.strength, other.strength),
            log_width: keep.select(self.log_width, other.log_width),
            indirect: keep.select(self.indirect, other.indirect),
            spread: keep.select(self.spread, other.spread),
            strength_precision: keep.select(self.strength_precision, other.strength_precision),
            width_precision: keep.select(self.width_precision, other.width_precision),
        }
    }

    #[inline(always)]
    fn squared_width(&self) -> Lanes<S> {
        exp(self.log_width * 2.0)
    }

    /// The sample that it predicts under a beam of unit brightness.
    #[inline(always)]
    fn predict(&self, beam: &Beam<S>, lobe: &Lobe<S>) -> Lanes<S> {
        let shading = dot3(self.normal, beam.direction).max(0.0);
        shading.mul_add(self.strength.mul_add(lobe.value, self.albedo), self.indirect * indirect_share(beam))
    }
}

/// Sixteen pixels, each with the glossy fit or the matte one, whichever explains it.
pub(super) struct GlossyFit<S: Simd> {
    pub fit: Fit<S>,
    /// Strength, roughness and indirect light.
    pub gloss: [Lanes<S>; 3],
    /// The robust RMS of the relative errors: of the matte fit, and of the chosen one.
    pub matte_misfit: Lanes<S>,
    pub misfit: Lanes<S>,
    estimate: Estimate<S>,
    level: Lanes<S>,
}

impl<S: Simd> GlossyFit<S> {
    /// The sample that the fit predicts under a beam.
    #[inline(always)]
    pub fn predict(&self, beam: &Beam<S>) -> Lanes<S> {
        let lobe = Lobe::new(self.estimate.normal, beam, self.estimate.squared_width());
        self.estimate.predict(beam, &lobe) * self.level * beam.brightness
    }
}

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

pub(super) struct GlossySolver {
    typical: TypicalGloss,
    staged: Vec<Staged>,
    /// The typical strength over each pixel's level.
    expected_strength: [f32; LANES],
}

impl GlossySolver {
    pub fn new(typical: TypicalGloss, lights: usize) -> Self {
        Self { typical, staged: vec![Staged::default(); lights], expected_strength: [0.0; LANES] }
    }

    /// Improves on the `matte` fit of the sixteen pixels from `at`, at which `lighting` must be aimed.
    #[inline(always)]
    pub fn solve<S: Simd>(
        &mut self,
        simd: S,
        lighting: &impl Lighting,
        samples: &Samples,
        at: usize,
        matte: Fit<S>,
    ) -> GlossyFit<S> {
        let (level, mirror_normal) = self.stage(simd, lighting, samples, at);
        let lambert = self.as_estimate(simd, &matte, level);
        let matte_loss = self.loss(simd, lighting, &lambert);
        let matte_misfit = self.misfit(matte_loss);
        let (mut fit, mut estimate, mut misfit) = (matte, lambert, matte_misfit);

        let unexplained = matte_misfit.simd_gt(MATTE_MISFIT);
        if unexplained.any_true() {
            let (best, loss) = self.search(simd, lighting, lambert, mirror_normal);
            // A fit that has failed has a loss of NaN, and is not chosen.
            let glossy = unexplained & loss.simd_lt(matte_loss);
            estimate = best.or(glossy, lambert);
            misfit = glossy.select(self.misfit(loss), matte_misfit);
            let residual = best.spread * self.residual_per_spread();
            let changed = bits(glossy);
            fit = Fit {
                normal: estimate.normal,
                length: splat(simd, 1.0),
                albedo: glossy.select(best.albedo * level, matte.albedo),
                residual: glossy.select(residual, matte.residual),
                trusted: (changed & bits(residual.simd_lt(POOR_FIT))) | (!changed & matte.trusted),
                ..matte
            };
        }
        let gloss = [estimate.strength * level, exp(estimate.log_width * 0.5), estimate.indirect * level];
        GlossyFit { fit, gloss, matte_misfit, misfit, estimate, level }
    }

    /// Stages the samples. Returns each pixel's level, and the normal that would mirror its brightest lamps.
    ///
    /// The level is the square of the mean root, which a few highlights hardly raise.
    #[inline(always)]
    fn stage<S: Simd>(
        &mut self,
        simd: S,
        lighting: &impl Lighting,
        samples: &Samples,
        at: usize,
    ) -> (Lanes<S>, Vector<S>) {
        let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
        let mut roots = zero;
        for (k, staged) in self.staged.iter_mut().enumerate() {
            let value = load(simd, samples.of(k), at);
            let finite = value.abs().simd_lt(LARGEST);
            let saturated = Flags::from_bitmask(simd, samples.clipped(k, at).into());
            let value = finite.select(value.max(0.0) / lighting.beam(simd, k).brightness, zero);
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
        for (k, staged) in self.staged.iter_mut().enumerate() {
            let value = Lanes::load_array(simd, staged.value) * scale;
            let light_share = (value * SHADOW_LEVEL.recip()).min(1.0);
            let if_darker =
                Lanes::load_array(simd, staged.if_darker) * light_share.mul_add(light_share, SHADOW_TRACE);
            (staged.value, staged.if_darker) = (value.to_array(), if_darker.to_array());
            // The fourth power leaves the highlight and little else.
            let (squared, halfway) = (value * value, lighting.beam(simd, k).halfway);
            for axis in 0..3 {
                mirror[axis] = (squared * squared).mul_add(halfway[axis], mirror[axis]);
            }
        }
        (level, unit(scaled(mirror, mirror[2].recip())))
    }

    /// The matte fit, with no gloss and the priors of a typical pixel.
    #[inline(always)]
    fn as_estimate<S: Simd>(&self, simd: S, matte: &Fit<S>, level: Lanes<S>) -> Estimate<S> {
        let level_in_spreads = level * self.typical.strength_spread.recip();
        Estimate {
            normal: scaled(matte.normal, matte.length.max(1e-30).recip()),
            albedo: matte.albedo / level,
            strength: splat(simd, 0.0),
            log_width: splat(simd, self.typical.log_width),
            indirect: splat(simd, 0.0),
            // So wide that the first step weighs all samples nearly alike.
            spread: splat(simd, 1.0),
            strength_precision: (level_in_spreads * level_in_spreads).min(FIXED),
            width_precision: splat(simd, self.typical.log_width_spread.powi(-2)),
        }
    }

    /// The best estimate from both guesses, and its loss.
    #[inline(always)]
    fn search<S: Simd>(
        &self,
        simd: S,
        lighting: &impl Lighting,
        lambert: Estimate<S>,
        mirror_normal: Vector<S>,
    ) -> (Estimate<S>, Lanes<S>) {
        let mut typical = Estimate {
            albedo: lambert.albedo.min(LARGEST_FIRST_ALBEDO) * FIRST_ALBEDO,
            strength: Lanes::load_array(simd, self.expected_strength),
            ..lambert
        };
        let mut mirror = Estimate {
            normal: mirror_normal,
            strength_precision: splat(simd, 0.0),
            width_precision: splat(simd, TypicalGloss::UNKNOWN.log_width_spread.powi(-2)),
            ..typical
        };
        for guess in [&mut typical, &mut mirror] {
            self.step::<S, false>(simd, lighting, guess);
            for _ in 0..TRIAL_STEPS {
                self.step::<S, true>(simd, lighting, guess);
            }
        }
        let handicap = MIRROR_HANDICAP + HANDICAP_OF_FEW / self.staged.len() as f32;
        let mirror_loss = self.loss(simd, lighting, &mirror) * handicap;
        let mut best = mirror.or(mirror_loss.simd_lt(self.loss(simd, lighting, &typical)), typical);
        for _ in 0..FINAL_STEPS {
            self.step::<S, true>(simd, lighting, &mut best);
        }
        (best, self.loss(simd, lighting, &best))
    }

    /// Cauchy's loss on the relative errors, summed over the lights.
    #[inline(never)]
    fn loss<S: Simd>(&self, simd: S, lighting: &impl Lighting, estimate: &Estimate<S>) -> Lanes<S> {
        simd.vectorize(
            #[inline(always)]
            || {
                let (squared_width, mut loss) = (estimate.squared_width(), splat(simd, 0.0));
                for (k, staged) in self.staged.iter().enumerate() {
                    let (beam, value) = (lighting.beam(simd, k), Lanes::load_array(simd, staged.value));
                    let predicted =
                        estimate.predict(&beam, &Lobe::new(estimate.normal, &beam, squared_width));
                    let gap = value - predicted;
                    let error = gap / (expected_error((value + predicted) * 0.5) * LOSS_WIDTH);
                    loss = staged.weight(simd, gap).mul_add(ln(error.mul_add(error, 1.0)), loss);
                }
                // The logarithm would hide a NaN.
                loss + (squared_width + estimate.albedo + estimate.strength + estimate.normal[2]) * 0.0
            },
        )
    }

    #[inline(always)]
    fn misfit<S: Simd>(&self, loss: Lanes<S>) -> Lanes<S> {
        (loss * (self.staged.len() as f32).recip()).sqrt() * LOSS_WIDTH
    }

    /// From the mean error to the RMS residual that the matte fit would report for the same noise.
    fn residual_per_spread(&self) -> f32 {
        // The three further unknowns take up as many samples' noise.
        let count = self.staged.len() as f32;
        ((count - 3.0) / (count - UNKNOWNS as f32).max(1.0)).sqrt()
    }

    /// One Gauss-Newton step. Without `ALL`, the normal and the width stay, and the model is linear in the rest.
    #[inline(never)]
    fn step<S: Simd, const ALL: bool>(&self, simd: S, lighting: &impl Lighting, estimate: &mut Estimate<S>) {
        simd.vectorize(
            #[inline(always)]
            || {
                let zero = splat(simd, 0.0);
                let now = *estimate;
                let squared_width = now.squared_width();
                // As the normal's x or y grows, its z falls at these rates.
                let inverse_z = now.normal[2].max(LEAST_Z).recip();
                let lean = [-now.normal[0] * inverse_z, -now.normal[1] * inverse_z];
                let if_brighter = now.spread.mul_add(WIDTH_IN_RESIDUALS, LEAST_WIDTH).recip();
                let if_darker = if_brighter * -SHADOW_BIAS;

                let mut equations = Equations::new(simd);
                let (mut errors, mut weights) = (zero, splat(simd, 1e-9));
                for (k, staged) in self.staged.iter().enumerate() {
                    let beam = lighting.beam(simd, k);
                    let lobe = Lobe::new(now.normal, &beam, squared_width);
                    let predicted = now.predict(&beam, &lobe);
                    let gap = Lanes::load_array(simd, staged.value) - predicted;
                    let inverse_error = expected_error(predicted).recip();
                    let error = gap * inverse_error;
                    let outlier = (error * if_brighter).max(error * if_darker);
                    let weight = staged.weight(simd, gap) / outlier.mul_add(outlier, 1.0);
                    errors = weight.mul_add(error.abs(), errors);
                    weights += weight;

                    let shading = dot3(now.normal, beam.direction).max(0.0);
                    let mut derivatives =
                        [zero, zero, shading, shading * lobe.value, zero, indirect_share(&beam)];
                    if ALL {
                        let highlight = derivatives[STRENGTH] * now.strength;
                        let by_shading =
                            shading.simd_gt(0.0).select(now.strength.mul_add(lobe.value, now.albedo), zero);
                        let by_cosine = highlight * lobe.by_cosine();
                        for axis in 0..2 {
                            let toward_lamp = lean[axis].mul_add(beam.direction[2], beam.direction[axis]);
                            let toward_halfway = lean[axis].mul_add(beam.halfway[2], beam.halfway[axis]);
                            derivatives[axis] = by_shading.mul_add(toward_lamp, by_cosine * toward_halfway);
                        }
                        derivatives[LOG_WIDTH] = highlight * lobe.by_log_width();
                    }
                    let precision = inverse_error * if_brighter;
                    equations.add(derivatives, weight * precision * precision, gap);
                }
                self.add_priors(simd, &mut equations, &now);
                let mut change = equations.solve();
                if !ALL {
                    (change[0], change[1], change[LOG_WIDTH]) = (zero, zero, zero);
                }
                *estimate = Estimate { spread: errors / weights, ..moved(now, lean, change) };
            },
        )
    }

    #[inline(always)]
    fn add_priors<S: Simd>(&self, simd: S, equations: &mut Equations<S, UNKNOWNS>, now: &Estimate<S>) {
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

/// The error of a sample of this brightness, over that of one at the pixel's level.
#[inline(always)]
fn expected_error<S: Simd>(brightness: Lanes<S>) -> Lanes<S> {
    brightness.mul_add(PROPORTIONAL_ERROR, 1.0 - PROPORTIONAL_ERROR)
}

#[inline(always)]
fn unit<S: Simd>(vector: Vector<S>) -> Vector<S> {
    scaled(vector, inverse_root(dot3(vector, vector)))
}

/// The estimate after as much of a change as the linear model can be trusted with.
#[inline(always)]
fn moved<S: Simd>(now: Estimate<S>, lean: [Lanes<S>; 2], change: [Lanes<S>; UNKNOWNS]) -> Estimate<S> {
    let turn = [change[0], change[1], lean[0].mul_add(change[0], lean[1] * change[1])];
    let excess = (dot3(turn, turn).sqrt() * LARGEST_TURN.recip())
        .max(change[LOG_WIDTH].abs() * LARGEST_WIDENING.recip());
    let share = excess.max(1.0).recip();
    let [x, y, z] = now.normal;
    let normal =
        [share.mul_add(turn[0], x), share.mul_add(turn[1], y), share.mul_add(turn[2], z).max(LEAST_Z)];
    Estimate {
        normal: unit(normal),
        albedo: share.mul_add(change[ALBEDO], now.albedo).max(0.0),
        strength: share.mul_add(change[STRENGTH], now.strength).max(0.0),
        log_width: share.mul_add(change[LOG_WIDTH], now.log_width).max(NARROWEST.ln()).min(WIDEST.ln()),
        indirect: share.mul_add(change[INDIRECT], now.indirect).max(0.0),
        ..now
    }
}
