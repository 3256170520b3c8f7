//! Lambert's law by reweighted least squares, a batch of pixels at a time.

use super::fields::{Fit, POOR_FIT, bits};
use super::geometry::Geometry;
use super::lighting::{Lamp, Lighting, PARTS, Symmetric};
use crate::image::Samples;
use crate::image::light::{Vector, dot3, length, scaled};
use crate::runtime::simd::*;

/// One round of reweighting.
struct Round {
    /// How much more a sample darker than the fit counts as an outlier. Shadows are the commoner fault.
    shadow_bias: f32,
    /// The correction is multiplied by this. The next weights would lead on in the same direction, so going
    /// further at once saves rounds.
    relaxation: f32,
}

const FIRST_ROUND: Round = Round { shadow_bias: 1.4, relaxation: 1.6 };
const LAST_ROUND: Round = Round { shadow_bias: 1.0, relaxation: 1.0 };
const ROUNDS: [Round; 3] = [FIRST_ROUND, Round { shadow_bias: 1.2, ..FIRST_ROUND }, LAST_ROUND];
/// Cauchy's weight is as wide as this many RMS residuals,
const WIDTH_IN_RESIDUALS: f32 = 0.9;
/// plus this share of the albedo, so that exact photographs do not make it vanish.
pub(super) const LEAST_WIDTH: f32 = 0.008;
/// Lambert's law is not linear where a facet turns from the light. Weight fades below this share of the albedo.
const TERMINATOR: f32 = 0.1;
/// Under four lamps, a sample darker than the fit is in shadow below this share of the next darkest.
const CAST_SHADOW: f32 = 0.5;
/// One brighter than the fit may face away from its lamp. A highlight opposite looks the same, so it must be darker.
const SELF_SHADOW: f32 = 0.12;
/// No sample loses all its weight, so that a pixel with no better ones still gets a value.
const TRACE: f32 = 1e-5;
/// Levenberg's damping, as a share of the total weight: it holds what the samples leave undetermined.
const DAMPING: f32 = 2e-4;
/// Corrections with fixed weights after which the damping has left no bias.
const PLAIN_ROUNDS: usize = 2;
/// Samples beyond this would overflow when squared, and count as not finite.
pub(super) const LARGEST: f32 = 1e18;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Weights {
    /// Every finite sample counts alike.
    Finite,
    /// Shadows, highlights and saturated samples lose their weight.
    Robust,
}

/// One light's samples: values over the pixel's mean, whether each can be used, and its present weight.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Staged {
    value: [f32; LANES],
    usable: [f32; LANES],
    weight: [f32; LANES],
}

pub(super) struct MatteSolver<'a> {
    parts: [Part<'a>; PARTS],
    rounds: &'static [Round],
}

/// The samples of sixteen pixels.
struct Part<'a> {
    geometry: &'a Geometry,
    weights: Weights,
    staged: Vec<Staged>,
}

/// What the samples of sixteen pixels show before any fit.
#[derive(Clone, Copy)]
struct Tally<S: Simd> {
    mean: Lanes<S>,
    /// How many are finite and not saturated.
    usable: Lanes<S>,
    /// How many of those are above zero.
    lit: Lanes<S>,
    /// One bit a pixel: some sample is saturated.
    saturated: u16,
}

impl<S: Simd> Tally<S> {
    #[inline(always)]
    fn empty(simd: S) -> Self {
        let zero = splat(simd, 0.0);
        Self { mean: zero, usable: zero, lit: zero, saturated: 0 }
    }
}

/// The normal equations for a correction to the fit. The lamps' outer products make them cheaper than general ones.
#[derive(Clone, Copy)]
struct MatteEquations<S: Simd> {
    matrix: Symmetric<S>,
    right: Vector<S>,
    /// The weighted sum of the squared gaps, and the sum of the weights.
    squares: Lanes<S>,
    weights: Lanes<S>,
}

impl<S: Simd> MatteEquations<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self {
            matrix: [splat(simd, 0.0); 6],
            right: [splat(simd, 0.0); 3],
            squares: splat(simd, 0.0),
            weights: splat(simd, 1e-20),
        }
    }

    #[inline(always)]
    fn add(&mut self, lamp: &impl Lamp, weight: Lanes<S>, gap: Lanes<S>) {
        let (light, outer_product) = (lamp.vector(gap.simd), lamp.outer_product(gap.simd));
        for i in 0..6 {
            self.matrix[i] = weight.mul_add(outer_product[i], self.matrix[i]);
        }
        let pull = weight * gap;
        self.squares = pull.mul_add(gap, self.squares);
        self.weights += weight;
        for i in 0..3 {
            self.right[i] = pull.mul_add(light[i], self.right[i]);
        }
    }

    /// Gaussian elimination, added to `fit` times the `relaxation`. Returns the weighted RMS residual of the solution.
    #[inline(always)]
    fn correct(&self, fit: &mut Vector<S>, relaxation: f32) -> Lanes<S> {
        let ([xx, xy, xz, yy, yz, zz], [a, b, c]) = (self.matrix, self.right);
        let damping = (xx + yy + zz).mul_add(DAMPING, 1e-12);
        let first = (xx + damping).recip();
        let (down_y, down_z) = (xy * first, xz * first);
        let second = (-down_y).mul_add(xy, yy + damping).recip();
        let (yz, b) = ((-down_y).mul_add(xz, yz), (-down_y).mul_add(a, b));
        let (zz, c) = ((-down_z).mul_add(xz, zz + damping), (-down_z).mul_add(a, c));
        let z = (-yz * b).mul_add(second, c) / (-yz * yz).mul_add(second, zz);
        let y = (-yz).mul_add(z, b) * second;
        let x = (-down_y).mul_add(y, (-down_z).mul_add(z, a * first));
        *fit = [x.mul_add(relaxation, fit[0]), y.mul_add(relaxation, fit[1]), z.mul_add(relaxation, fit[2])];
        // The squares fall by the solution times the right-hand side, which spares a pass over the samples.
        ((self.squares - dot3([x, y, z], self.right)).max(0.0) * self.weights.approximate_recip()).sqrt()
    }
}

/// [`MatteEquations::correct`] for each part. In a loop of their own, their divisions overlap.
#[inline(always)]
fn correct_all<S: Simd>(
    equations: &[MatteEquations<S>; PARTS],
    fits: &mut [Vector<S>; PARTS],
    relaxation: f32,
) -> [Lanes<S>; PARTS] {
    let mut residuals = [splat(fits[0][0].simd, 0.0); PARTS];
    for i in 0..PARTS {
        residuals[i] = equations[i].correct(&mut fits[i], relaxation);
    }
    residuals
}

impl<'a> MatteSolver<'a> {
    pub fn new(geometry: &'a Geometry, weights: Weights) -> Self {
        let part = |_| Part { geometry, weights, staged: vec![Staged::default(); geometry.lights.len()] };
        Self { parts: std::array::from_fn(part), rounds: &ROUNDS }
    }

    /// With fewer rounds, which are enough where the glossy fit goes on from this one.
    pub fn before_gloss(self) -> Self {
        Self { rounds: &[FIRST_ROUND, LAST_ROUND], ..self }
    }

    /// The last weights of one light's samples.
    pub fn weight(&self, part: usize, light: usize) -> [f32; LANES] {
        self.parts[part].staged[light].weight
    }

    /// Solves the batch from `at`, at which `lighting` must be aimed.
    #[inline(always)]
    pub fn solve<S: Simd, L: Lighting>(
        &mut self,
        simd: S,
        lighting: &L,
        samples: &Samples,
        at: usize,
        solved: &mut [Fit<S>; PARTS],
    ) {
        let parts = &mut self.parts;
        let (robust, count) = (parts[0].weights == Weights::Robust, parts[0].staged.len());
        let mut tallies = [Tally::empty(simd); PARTS];
        // Albedo times the normal, over the pixel's mean.
        let mut fits = [[splat(simd, 0.0); 3]; PARTS];
        for i in 0..PARTS {
            tallies[i] = parts[i].stage(simd, samples, at + i * LANES);
        }
        for i in 0..PARTS {
            fits[i] = parts[i].first_fit(simd, tallies[i].mean);
        }
        let mut equations = [MatteEquations::new(simd); PARTS];
        let reweighted = robust && count > 4;
        for i in 0..PARTS {
            // The first fit is least squares already, unless weights differ, lamps are near or samples are lost.
            if reweighted || !L::UNIFORM || tallies[i].usable.simd_lt(count as f32).any_true() {
                equations[i] = parts[i].equations(simd, lighting.lamps(i), fits[i]);
            }
        }
        let mut residuals = correct_all(&equations, &mut fits, 1.0);
        if reweighted {
            for round in self.rounds {
                for i in 0..PARTS {
                    equations[i] = parts[i].reweighted_equations(
                        simd,
                        lighting.lamps(i),
                        fits[i],
                        residuals[i],
                        round.shadow_bias,
                    );
                }
                residuals = correct_all(&equations, &mut fits, round.relaxation);
            }
        } else {
            if robust {
                for i in 0..PARTS {
                    parts[i].weigh_down_a_shadow(simd, lighting.lamps(i), fits[i]);
                }
            }
            for _ in 0..PLAIN_ROUNDS {
                for i in 0..PARTS {
                    equations[i] = parts[i].equations(simd, lighting.lamps(i), fits[i]);
                }
                correct_all(&equations, &mut fits, 1.0);
            }
        }
        for i in 0..PARTS {
            solved[i] = parts[i].judged(simd, lighting.lamps(i), fits[i], tallies[i]);
        }
    }
}

impl Part<'_> {
    /// The final fit, with its residual and how far it can be trusted.
    #[inline(always)]
    fn judged<S: Simd>(&self, simd: S, lamps: &[impl Lamp], fit: Vector<S>, tally: Tally<S>) -> Fit<S> {
        let (robust, size) = (self.weights == Weights::Robust, length(fit));
        let residual = self.residual(simd, lamps, fit) / size.max(1e-6);
        let sound = if robust { bits(residual.simd_lt(POOR_FIT)) } else { !tally.saturated };
        Fit {
            normal: scaled(fit, tally.mean),
            length: size * tally.mean,
            albedo: size * tally.mean,
            brightness: tally.mean,
            residual,
            usable: bits(tally.usable.simd_ge(3.0)),
            trusted: bits(tally.lit.simd_ge(3.0)) & sound,
        }
    }

    #[inline(always)]
    fn stage<S: Simd>(&mut self, simd: S, samples: &Samples, at: usize) -> Tally<S> {
        let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
        let saturated_weight = if self.weights == Weights::Robust { splat(simd, TRACE) } else { one };
        let (mut total, mut finite_count) = (zero, zero);
        let mut tally = Tally::empty(simd);
        // A load may call out at the end of the run, which would keep the sums out of the registers.
        for (k, staged) in self.staged.iter_mut().enumerate() {
            staged.value = load(simd, samples.of(k), at).to_array();
        }
        for (k, staged) in self.staged.iter_mut().enumerate() {
            let value = Lanes::load_array(simd, staged.value);
            let finite = value.abs().simd_lt(LARGEST);
            let saturated = Flags::from_bitmask(simd, samples.clipped(k, at).into());
            staged.usable = finite.select(saturated.select(saturated_weight, one), zero).to_array();
            total = finite.select(total + value.abs(), total);
            finite_count = finite.select(finite_count + 1.0, finite_count);
            let usable = finite & !saturated;
            tally.usable = usable.select(tally.usable + 1.0, tally.usable);
            tally.lit = (usable & value.simd_gt(0.0)).select(tally.lit + 1.0, tally.lit);
            tally.saturated |= samples.clipped(k, at);
        }
        tally.mean = total / finite_count.max(1.0);
        tally
    }

    /// Divides the samples by their mean, gives them their first weights, and returns the plain fit.
    #[inline(always)]
    fn first_fit<S: Simd>(&mut self, simd: S, mean: Lanes<S>) -> Vector<S> {
        let distrust_dark = self.weights == Weights::Robust && self.staged.len() > 4;
        let (scale, mut fit) = (mean.max(1e-30).recip(), [splat(simd, 0.0); 3]);
        for (staged, column) in self.staged.iter_mut().zip(&self.geometry.inverse) {
            let usable = Lanes::load_array(simd, staged.usable);
            let value = Lanes::load_array(simd, staged.value) * scale;
            let value = usable.simd_gt(0.0).select(value, splat(simd, 1.0));
            for axis in 0..3 {
                fit[axis] = value.mul_add(column[axis], fit[axis]);
            }
            let light_share = value.max(0.0).min(1.0);
            let weight =
                if distrust_dark { usable * light_share.mul_add(light_share, TRACE) } else { usable };
            (staged.value, staged.weight) = (value.to_array(), weight.to_array());
        }
        fit
    }

    #[inline(always)]
    fn equations<S: Simd>(&self, simd: S, lamps: &[impl Lamp], fit: Vector<S>) -> MatteEquations<S> {
        let mut equations = MatteEquations::new(simd);
        for (staged, lamp) in self.staged.iter().zip(lamps) {
            let gap = Lanes::load_array(simd, staged.value) - dot3(fit, lamp.vector(simd));
            equations.add(lamp, Lanes::load_array(simd, staged.weight), gap);
        }
        equations
    }

    /// Four samples leave one residual, which cannot tell a shadow in one from a highlight in another.
    /// Least squares splits the difference, so it stands unless one sample is far darker than all the others.
    #[inline(always)]
    fn weigh_down_a_shadow<S: Simd>(&mut self, simd: S, lamps: &[impl Lamp], fit: Vector<S>) {
        let (mut darkest, mut next_darkest) = (splat(simd, f32::MAX), splat(simd, f32::MAX));
        for staged in &self.staged {
            let value = Lanes::load_array(simd, staged.value);
            (darkest, next_darkest) = (darkest.min(value), next_darkest.min(darkest.max(value)));
        }
        let scale = next_darkest.max(1e-6).recip();
        let (if_cast, if_self) = (scale * CAST_SHADOW.recip(), scale * SELF_SHADOW.recip());
        for (staged, lamp) in self.staged.iter_mut().zip(lamps) {
            let value = Lanes::load_array(simd, staged.value);
            let below_fit = value.simd_lt(dot3(fit, lamp.vector(simd)));
            let light_share = (value * below_fit.select(if_cast, if_self)).max(0.0).min(1.0);
            let squared = light_share * light_share;
            staged.weight =
                (Lanes::load_array(simd, staged.usable) * squared.mul_add(squared, TRACE)).to_array();
        }
    }

    /// One round of Cauchy's weights, around a fit that has this RMS `residual`.
    #[inline(always)]
    fn reweighted_equations<S: Simd>(
        &mut self,
        simd: S,
        lamps: &[impl Lamp],
        fit: Vector<S>,
        residual: Lanes<S>,
        shadow_bias: f32,
    ) -> MatteEquations<S> {
        let albedo = root(dot3(fit, fit)).max(1e-6);
        let (width, terminator) =
            (residual.mul_add(WIDTH_IN_RESIDUALS, albedo * LEAST_WIDTH), albedo * TERMINATOR);
        let (squared_width, faintest) = (width * width, terminator * TRACE);
        // With this, a sample that is lit and fits has a weight of one.
        let unit = squared_width * terminator.approximate_recip();
        let mut equations = MatteEquations::new(simd);
        for (staged, lamp) in self.staged.iter_mut().zip(lamps) {
            let (value, predicted) = (Lanes::load_array(simd, staged.value), dot3(fit, lamp.vector(simd)));
            let gap = value - predicted;
            let outlier = gap.max(gap * -shadow_bias);
            let facing = predicted.min(value).max(faintest).min(terminator);
            let weight = facing
                * (Lanes::load_array(simd, staged.usable) * unit)
                * outlier.mul_add(outlier, squared_width).approximate_recip();
            staged.weight = weight.to_array();
            equations.add(lamp, weight, gap);
        }
        equations
    }

    /// The weighted RMS residual.
    #[inline(always)]
    fn residual<S: Simd>(&self, simd: S, lamps: &[impl Lamp], fit: Vector<S>) -> Lanes<S> {
        let (mut squares, mut weights) = (splat(simd, 0.0), splat(simd, 1e-20));
        let darkest = if self.weights == Weights::Robust { 0.0 } else { f32::MIN };
        for (staged, lamp) in self.staged.iter().zip(lamps) {
            let weight = Lanes::load_array(simd, staged.weight);
            let gap = Lanes::load_array(simd, staged.value) - dot3(fit, lamp.vector(simd)).max(darkest);
            squares = (weight * gap).mul_add(gap, squares);
            weights += weight;
        }
        (squares / weights).sqrt()
    }
}
