//! The normal of a glossy pixel, fitted together with its highlight and its indirect light.
//!
//! The model is that of [`reflectance`](crate::surface::reflectance), with six unknowns. Gauss-Newton steps with
//! Cauchy's weights start from two guesses, since neither suits every material. One is the matte fit, with the
//! gloss that is typical of the sample. The other is a mirror that faces the brightest lamps, with any gloss.

use super::equations::{Equations, FIXED, Unknowns, has};
use super::fields::{Fit, POOR_FIT, bits};
use super::lighting::{Lamp, Lighting, PARTS};
use super::matte::{LARGEST, LEAST_WIDTH};
use crate::image::Samples;
use crate::image::light::{Beam, Vector, dot3, scaled};
use crate::runtime::simd::*;
use crate::surface::reflectance::{Lobe, NARROWEST, indirect_share};

/// The steps from each guess before the better is chosen, as multiples of Gauss-Newton's. From the matte normal
/// the new weights lead on in the same direction, and from the mirror a narrow lobe makes the steps overshoot.
const STEPS_FROM_TYPICAL: [f32; 3] = [1.3; 3];
const STEPS_FROM_MIRROR: [f32; 3] = [0.85; 3];
/// The steps after that. Most pixels need one, and those beside a sharp, bright highlight more.
const LAST_STEP: f32 = 1.3;
const MOST_LAST_STEPS: usize = 4;
/// A pixel goes on while a step turns its normal by more than this, in radians.
const SETTLED_TURN: f32 = 0.06;
/// A step measures the errors from before its own change. The linear step, which comes first, leaves this share.
const LEFT_BY_LINEAR_STEP: f32 = 0.3;
/// Cauchy's weight is as wide as this many mean errors.
const WIDTH_IN_ERRORS: f32 = 1.7;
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
const FIRST_ALBEDO: f32 = 0.9;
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
const NORMAL: Unknowns = 0b11;
/// Those in which the model is linear.
const LINEAR: Unknowns = 1 << ALBEDO | 1 << STRENGTH | 1 << INDIRECT;
const ALL: Unknowns = NORMAL | LINEAR | 1 << LOG_WIDTH;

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
    /// It follows from the logarithm.
    squared_width: Lanes<S>,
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
            squared_width: keep.select(self.squared_width, other.squared_width),
            indirect: keep.select(self.indirect, other.indirect),
            spread: keep.select(self.spread, other.spread),
            strength_precision: keep.select(self.strength_precision, other.strength_precision),
            width_precision: keep.select(self.width_precision, other.width_precision),
        }
    }

    /// Zero, unless the fit has failed.
    #[inline(always)]
    fn nan_if_failed(&self) -> Lanes<S> {
        (self.squared_width + self.albedo + self.strength + self.normal[2]) * 0.0
    }

    /// As the normal's x or y grows, its z falls at these rates.
    #[inline(always)]
    fn lean(&self) -> [Lanes<S>; 2] {
        let inverse_z = -self.normal[2].max(LEAST_Z).recip();
        [self.normal[0] * inverse_z, self.normal[1] * inverse_z]
    }

    /// Makes as much of a change as the linear model can be trusted with.
    #[inline(always)]
    fn advance<const FREE: Unknowns>(&mut self, change: [Lanes<S>; UNKNOWNS]) {
        let mut share = splat(self.albedo.simd, 1.0);
        if FREE & NORMAL != 0 {
            let (lean, [x, y, z]) = (self.lean(), self.normal);
            let turn = [change[0], change[1], lean[0].mul_add(change[0], lean[1] * change[1])];
            let widening = change[LOG_WIDTH] * LARGEST_WIDENING.recip();
            let squared_excess = (dot3(turn, turn) * LARGEST_TURN.powi(-2)).max(widening * widening);
            share = inverse_root(squared_excess.max(1.0));
            let z = share.mul_add(turn[2], z).max(LEAST_Z);
            self.normal = unit([share.mul_add(turn[0], x), share.mul_add(turn[1], y), z]);
        }
        if has(FREE, LOG_WIDTH) {
            let log_width = share.mul_add(change[LOG_WIDTH], self.log_width);
            self.log_width = log_width.max(NARROWEST.ln()).min(WIDEST.ln());
            self.squared_width = exp(self.log_width * 2.0);
        }
        self.albedo = share.mul_add(change[ALBEDO], self.albedo).max(0.0);
        self.strength = share.mul_add(change[STRENGTH], self.strength).max(0.0);
        self.indirect = share.mul_add(change[INDIRECT], self.indirect).max(0.0);
    }

    /// The sample that it predicts under a beam of unit brightness.
    #[inline(always)]
    fn predict(&self, beam: &Beam<S>, lobe: &Lobe<S>) -> Lanes<S> {
        let shading = dot3(self.normal, beam.direction).max(0.0);
        shading.mul_add(self.strength.mul_add(lobe.value, self.albedo), self.indirect * indirect_share(beam))
    }
}

/// Sixteen pixels, each with the glossy fit or the matte one, whichever explains it.
#[derive(Clone, Copy)]
pub(super) struct GlossyFit<S: Simd> {
    /// The robust RMS of the relative errors: of the matte fit, and of the chosen one.
    pub matte_misfit: Lanes<S>,
    pub misfit: Lanes<S>,
    estimate: Estimate<S>,
    level: Lanes<S>,
}

impl<S: Simd> GlossyFit<S> {
    /// Strength, roughness and indirect light.
    #[inline(always)]
    pub fn gloss(&self) -> [Lanes<S>; 3] {
        let Estimate { strength, log_width, indirect, .. } = self.estimate;
        [strength * self.level, exp(log_width * 0.5), indirect * self.level]
    }

    /// The sample that the fit predicts under a beam.
    #[inline(always)]
    pub fn predict(&self, beam: &Beam<S>) -> Lanes<S> {
        let lobe = Lobe::new(self.estimate.normal, beam, self.estimate.squared_width);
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

/// One light's equation in a step: what the estimate predicts, and how far the sample lies above that.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Linearised {
    derivatives: [[f32; LANES]; UNKNOWNS],
    predicted: [f32; LANES],
    weight: [f32; LANES],
    gap: [f32; LANES],
}

impl Linearised {
    #[inline(always)]
    fn derivatives<S: Simd>(&self, simd: S) -> [Lanes<S>; UNKNOWNS] {
        let mut derivatives = [splat(simd, 0.0); UNKNOWNS];
        for i in 0..UNKNOWNS {
            derivatives[i] = Lanes::load_array(simd, self.derivatives[i]);
        }
        derivatives
    }
}

pub(super) struct GlossySolver {
    parts: [Part; PARTS],
    rows: Vec<Linearised>,
}

/// The samples of sixteen pixels.
struct Part {
    typical: TypicalGloss,
    staged: Vec<Staged>,
    /// The typical strength over each pixel's level.
    expected_strength: [f32; LANES],
}

impl GlossySolver {
    pub fn new(typical: TypicalGloss, lights: usize) -> Self {
        let part =
            |_| Part { typical, staged: vec![Staged::default(); lights], expected_strength: [0.0; LANES] };
        Self { parts: std::array::from_fn(part), rows: vec![Linearised::default(); lights] }
    }

    /// Improves on the matte `fits` of the batch from `at`, at which `lighting` must be aimed.
    #[inline(always)]
    pub fn solve<S: Simd>(
        &mut self,
        simd: S,
        lighting: &impl Lighting,
        samples: &Samples,
        at: usize,
        fits: &mut [Fit<S>; PARTS],
    ) -> [GlossyFit<S>; PARTS] {
        let zero = splat(simd, 0.0);
        let (mut levels, mut mirror_normals) = ([zero; PARTS], [[zero; 3]; PARTS]);
        for i in 0..PARTS {
            (levels[i], mirror_normals[i]) =
                self.parts[i].stage(simd, lighting.lamps(i), samples, at + i * LANES);
        }
        // Closures would lose the SIMD level, so the arrays are filled with anything first.
        let estimate = self.parts[0].as_estimate(simd, &fits[0], levels[0]);
        let mut found = [GlossyFit { matte_misfit: zero, misfit: zero, estimate, level: zero }; PARTS];
        let (mut best, mut mirrors, mut searched, mut count) =
            ([estimate; PARTS], [estimate; PARTS], [0; PARTS], 0);
        for (i, part) in self.parts.iter().enumerate() {
            let estimate = part.as_estimate(simd, &fits[i], levels[i]);
            let misfit = part.misfit::<S, false>(simd, lighting.lamps(i), &estimate);
            found[i] = GlossyFit { matte_misfit: misfit, misfit, estimate, level: levels[i] };
            [best[i], mirrors[i]] = part.guesses(simd, estimate, mirror_normals[i]);
            if misfit.simd_gt(MATTE_MISFIT).any_true() {
                searched[count] = i;
                count += 1;
            }
        }
        let searched = &searched[..count];
        let mut misfits = [zero; PARTS];
        if !searched.is_empty() {
            misfits = self.search(simd, lighting, searched, &mut best, &mut mirrors);
        }
        for &i in searched {
            let (part, best, matte, found) = (&self.parts[i], best[i], fits[i], &mut found[i]);
            let misfit = misfits[i] + best.nan_if_failed();
            // A fit that has failed has a misfit of NaN, and is not chosen.
            let glossy = found.matte_misfit.simd_gt(MATTE_MISFIT) & misfit.simd_lt(found.matte_misfit);
            found.estimate = best.or(glossy, found.estimate);
            found.misfit = glossy.select(misfit, found.matte_misfit);
            let (residual, changed) = (best.spread * part.residual_per_spread(), bits(glossy));
            fits[i] = Fit {
                normal: found.estimate.normal,
                length: splat(simd, 1.0),
                albedo: glossy.select(best.albedo * found.level, matte.albedo),
                residual: glossy.select(residual, matte.residual),
                trusted: (changed & bits(residual.simd_lt(POOR_FIT))) | (!changed & matte.trusted),
                ..matte
            };
        }
        found
    }

    /// Refines both guesses of the `searched` parts, and leaves the better estimate in place of the `typical`.
    /// Returns its misfit from before the last steps, which seldom change that much.
    #[inline(always)]
    fn search<S: Simd>(
        &mut self,
        simd: S,
        lighting: &impl Lighting,
        searched: &[usize],
        typical: &mut [Estimate<S>; PARTS],
        mirrors: &mut [Estimate<S>; PARTS],
    ) -> [Lanes<S>; PARTS] {
        let room = &mut [Equations::new(simd); PARTS];
        for (guesses, lengths) in [(&mut *typical, &STEPS_FROM_TYPICAL[..]), (mirrors, &STEPS_FROM_MIRROR)] {
            self.step::<S, LINEAR>(simd, lighting, searched, room, guesses, 1.0);
            for &i in searched {
                guesses[i].spread *= LEFT_BY_LINEAR_STEP;
            }
            for &length in lengths {
                self.step::<S, ALL>(simd, lighting, searched, room, guesses, length);
            }
        }
        // The handicap is on the loss, which is the square of the misfit.
        let handicap = (MIRROR_HANDICAP + HANDICAP_OF_FEW / self.rows.len() as f32).sqrt();
        let mut misfits = [splat(simd, 0.0); PARTS];
        for &i in searched {
            let to_beat = self.parts[i].misfit::<S, true>(simd, lighting.lamps(i), &typical[i]);
            let misfit = self.parts[i].misfit::<S, true>(simd, lighting.lamps(i), &mirrors[i]);
            let is_mirror = (misfit * handicap).simd_lt(to_beat);
            (typical[i], misfits[i]) =
                (mirrors[i].or(is_mirror, typical[i]), is_mirror.select(misfit, to_beat));
        }
        self.settle(simd, lighting, searched, room, typical);
        misfits
    }

    /// Takes the last steps. A pixel that has settled stays, so that its result does not depend on its neighbours.
    #[inline(always)]
    fn settle<S: Simd>(
        &mut self,
        simd: S,
        lighting: &impl Lighting,
        searched: &[usize],
        room: &mut [Equations<S, UNKNOWNS>; PARTS],
        estimates: &mut [Estimate<S>; PARTS],
    ) {
        let (mut unsettled, mut count) = ([0; PARTS], searched.len());
        unsettled[..count].copy_from_slice(searched);
        let mut moving = [Flags::from_bitmask(simd, u64::MAX); PARTS];
        for _ in 0..MOST_LAST_STEPS {
            let (mut stepped, parts) = (*estimates, unsettled);
            self.step::<S, ALL>(simd, lighting, &parts[..count], room, &mut stepped, LAST_STEP);
            for &i in &parts[..std::mem::take(&mut count)] {
                let cosine = dot3(stepped[i].normal, estimates[i].normal);
                estimates[i] = stepped[i].or(moving[i], estimates[i]);
                moving[i] &= cosine.simd_lt(SETTLED_TURN.cos());
                if moving[i].any_true() {
                    unsettled[count] = i;
                    count += 1;
                }
            }
            if count == 0 {
                break;
            }
        }
    }

    /// `length` times a Gauss-Newton step in the `FREE` unknowns. `room` holds the equations on the way.
    #[inline(never)]
    fn step<S: Simd, const FREE: Unknowns>(
        &mut self,
        simd: S,
        lighting: &impl Lighting,
        searched: &[usize],
        room: &mut [Equations<S, UNKNOWNS>; PARTS],
        estimates: &mut [Estimate<S>; PARTS],
        length: f32,
    ) {
        simd.vectorize(
            #[inline(always)]
            || {
                for &i in searched {
                    let (part, now) = (&self.parts[i], &mut estimates[i]);
                    linearise::<S, FREE>(simd, lighting.lamps(i), now, &mut self.rows);
                    let mut equations = Equations::new(simd);
                    now.spread =
                        part.add_samples::<S, FREE>(simd, &mut equations, &mut self.rows, now.spread);
                    part.add_priors(simd, &mut equations, now);
                    equations.eliminate(FREE, 0..ALBEDO);
                    room[i] = equations;
                }
                // The rest is one long chain of divisions. In short loops, the chains of the parts overlap.
                let mut changes = [[splat(simd, 0.0); UNKNOWNS]; PARTS];
                for &i in searched {
                    let mut equations = room[i];
                    equations.eliminate(FREE, ALBEDO..UNKNOWNS);
                    changes[i] = equations.substitute(FREE);
                    for change in &mut changes[i] {
                        *change *= length;
                    }
                }
                for &i in searched {
                    estimates[i].advance::<FREE>(changes[i]);
                }
            },
        )
    }
}

impl Part {
    /// Stages the samples. Returns each pixel's level, and the normal that would mirror its brightest lamps.
    ///
    /// The level is the square of the mean root, which a few highlights hardly raise.
    #[inline(always)]
    fn stage<S: Simd>(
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
    fn as_estimate<S: Simd>(&self, simd: S, matte: &Fit<S>, level: Lanes<S>) -> Estimate<S> {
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
    fn guesses<S: Simd>(&self, simd: S, lambert: Estimate<S>, mirror_normal: Vector<S>) -> [Estimate<S>; 2] {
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
    fn misfit<S: Simd, const GLOSSY: bool>(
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
    fn residual_per_spread(&self) -> f32 {
        // The three further unknowns take up as many samples' noise.
        let count = self.staged.len() as f32;
        ((count - 3.0) / (count - UNKNOWNS as f32).max(1.0)).sqrt()
    }

    /// Weighs the samples against the last `spread`, and adds their `rows` to the equations. Returns the new spread.
    #[inline(always)]
    fn add_samples<S: Simd, const FREE: Unknowns>(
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

/// Writes what an estimate predicts under each lamp, and the derivatives of that.
#[inline(always)]
fn linearise<S: Simd, const FREE: Unknowns>(
    simd: S,
    lamps: &[impl Lamp],
    now: &Estimate<S>,
    rows: &mut [Linearised],
) {
    let (now, lean) = (*now, now.lean());
    for (lamp, row) in lamps.iter().zip(rows) {
        let beam = lamp.beam(simd);
        let lobe = Lobe::new(now.normal, &beam, now.squared_width);
        let shading = dot3(now.normal, beam.direction).max(0.0);
        row.predicted = now.predict(&beam, &lobe).to_array();
        row.derivatives[ALBEDO] = shading.to_array();
        row.derivatives[STRENGTH] = (shading * lobe.value).to_array();
        row.derivatives[INDIRECT] = indirect_share(&beam).to_array();
        let highlight = shading * lobe.value * now.strength;
        if FREE & NORMAL != 0 {
            let by_shading =
                shading.simd_gt(0.0).select(now.strength.mul_add(lobe.value, now.albedo), splat(simd, 0.0));
            // The bisector is the direction plus z, so the gradient by the normal has just those two terms.
            let along_z = highlight * lobe.by_alignment();
            let along_direction = by_shading + along_z;
            let by_z = along_direction.mul_add(beam.direction[2], along_z);
            for axis in 0..2 {
                row.derivatives[axis] =
                    lean[axis].mul_add(by_z, along_direction * beam.direction[axis]).to_array();
            }
        }
        if has(FREE, LOG_WIDTH) {
            row.derivatives[LOG_WIDTH] = (highlight * lobe.by_log_width()).to_array();
        }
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

#[inline(always)]
fn unit<S: Simd>(vector: Vector<S>) -> Vector<S> {
    scaled(vector, inverse_root(dot3(vector, vector)))
}
