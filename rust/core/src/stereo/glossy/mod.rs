//! The normal of a glossy pixel, fitted together with its highlight and its indirect light.
//!
//! The model is that of [`reflectance`](crate::surface::reflectance), with six unknowns. Gauss-Newton steps with
//! Cauchy's weights start from two guesses, since neither suits every material. One is the matte fit, with the
//! gloss that is typical of the sample. The other is a mirror that faces the brightest lamps, with any gloss.

mod estimate;
mod part;

use self::estimate::{ALBEDO, ALL, Estimate, LINEAR, Linearised, UNKNOWNS, linearise};
use self::part::Part;
use super::equations::{Equations, Unknowns};
use super::fields::{Fit, POOR_FIT, bits};
use super::lighting::{Lighting, PARTS};
use crate::image::Samples;
use crate::image::light::{Beam, dot3};
use crate::runtime::simd::*;
use crate::surface::reflectance::Lobe;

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
/// A pixel whose matte fit misses by less than this share is matte: the rest is noise and flicker.
const MATTE_MISFIT: f32 = 0.02;
/// The mirror has more freedom than the other guess, so its loss must be smaller by this factor,
const MIRROR_HANDICAP: f32 = 1.1;
/// plus this over the number of lights, since freedom buys most where the samples are few.
const HANDICAP_OF_FEW: f32 = 5.0;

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

pub(super) struct GlossySolver {
    parts: [Part; PARTS],
    rows: Vec<Linearised>,
}

impl GlossySolver {
    pub fn new(typical: TypicalGloss, lights: usize) -> Self {
        Self {
            parts: std::array::from_fn(|_| Part::new(typical, lights)),
            rows: vec![Linearised::default(); lights],
        }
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
