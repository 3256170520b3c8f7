//! Lambert's law by reweighted least squares, sixteen pixels at a time.

use super::fields::{Fit, POOR_FIT, bits};
use super::geometry::Geometry;
use super::lighting::{Lighting, Symmetric};
use crate::image::Samples;
use crate::image::light::{Vector, dot3, length, scaled};
use crate::runtime::simd::*;

/// How much more a sample darker than the fit counts as an outlier, by round. Shadows are the commoner fault.
const SHADOW_BIAS: [f32; 5] = [1.7, 1.5, 1.35, 1.2, 1.1];
/// Cauchy's weight is as wide as this many mean residuals,
pub(super) const WIDTH_IN_RESIDUALS: f32 = 1.7;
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
    geometry: &'a Geometry,
    weights: Weights,
    staged: Vec<Staged>,
}

/// What the samples of sixteen pixels show before any fit.
struct Tally<S: Simd> {
    mean: Lanes<S>,
    /// How many are finite and not saturated.
    usable: Lanes<S>,
    /// How many of those are above zero.
    lit: Lanes<S>,
    /// One bit a pixel: some sample is saturated.
    saturated: u16,
}

/// The normal equations for a correction to the fit. The lamps' outer products make them cheaper than general ones.
struct MatteEquations<S: Simd> {
    matrix: Symmetric<S>,
    right: Vector<S>,
}

impl<S: Simd> MatteEquations<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self { matrix: [splat(simd, 0.0); 6], right: [splat(simd, 0.0); 3] }
    }

    #[inline(always)]
    fn add(&mut self, light: Vector<S>, outer_product: Symmetric<S>, weight: Lanes<S>, gap: Lanes<S>) {
        for i in 0..6 {
            self.matrix[i] = weight.mul_add(outer_product[i], self.matrix[i]);
        }
        let pull = weight * gap;
        for i in 0..3 {
            self.right[i] = pull.mul_add(light[i], self.right[i]);
        }
    }

    /// Gaussian elimination, added to `fit`.
    #[inline(always)]
    fn correct(&self, fit: &mut Vector<S>) {
        let ([xx, xy, xz, yy, yz, zz], [a, b, c]) = (self.matrix, self.right);
        let damping = (xx + yy + zz).mul_add(DAMPING, 1e-12);
        let first = (xx + damping).recip();
        let (down_y, down_z) = (xy * first, xz * first);
        let second = (yy + damping - down_y * xy).recip();
        let (yz, b) = (yz - down_y * xz, b - down_y * a);
        let z = (c - down_z * a - yz * second * b) / (zz + damping - down_z * xz - yz * second * yz);
        let y = (b - yz * z) * second;
        let x = a * first - down_y * y - down_z * z;
        *fit = [fit[0] + x, fit[1] + y, fit[2] + z];
    }
}

impl<'a> MatteSolver<'a> {
    pub fn new(geometry: &'a Geometry, weights: Weights) -> Self {
        Self { geometry, weights, staged: vec![Staged::default(); geometry.lights.len()] }
    }

    /// The last weights of one light's samples.
    pub fn weight(&self, light: usize) -> [f32; LANES] {
        self.staged[light].weight
    }

    /// Solves the sixteen pixels from `at`, at which `lighting` must be aimed.
    #[inline(always)]
    pub fn solve<S: Simd, L: Lighting>(
        &mut self,
        simd: S,
        lighting: &L,
        samples: &Samples,
        at: usize,
    ) -> Fit<S> {
        let (robust, count) = (self.weights == Weights::Robust, self.staged.len());
        let tally = self.stage(simd, samples, at);
        // Albedo times the normal, over the pixel's mean.
        let mut fit = self.first_fit(simd, tally.mean);
        if robust && count > 4 {
            self.correct(simd, lighting, &mut fit);
            for bias in SHADOW_BIAS {
                self.reweigh_and_correct(simd, lighting, bias, &mut fit);
            }
        } else {
            // The first fit is least squares already, unless lamps are near or samples are lost.
            if !L::UNIFORM || tally.usable.simd_lt(count as f32).any_true() {
                self.correct(simd, lighting, &mut fit);
            }
            if robust {
                self.weigh_down_a_shadow(simd, lighting, fit);
            }
            for _ in 0..PLAIN_ROUNDS {
                self.correct(simd, lighting, &mut fit);
            }
        }
        let size = length(fit);
        let residual = self.spread::<S, true>(simd, lighting, fit).sqrt() / size.max(1e-6);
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
        let mut tally = Tally { mean: zero, usable: zero, lit: zero, saturated: 0 };
        for (k, staged) in self.staged.iter_mut().enumerate() {
            let value = load(simd, samples.of(k), at);
            let finite = value.abs().simd_lt(LARGEST);
            let saturated = Flags::from_bitmask(simd, samples.clipped(k, at).into());
            staged.usable = finite.select(saturated.select(saturated_weight, one), zero).to_array();
            staged.value = value.to_array();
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
    fn correct<S: Simd>(&self, simd: S, lighting: &impl Lighting, fit: &mut Vector<S>) {
        let mut equations = MatteEquations::new(simd);
        for (k, staged) in self.staged.iter().enumerate() {
            let light = lighting.vector(simd, k);
            let gap = Lanes::load_array(simd, staged.value) - dot3(*fit, light);
            equations.add(
                light,
                lighting.outer_product(simd, k),
                Lanes::load_array(simd, staged.weight),
                gap,
            );
        }
        equations.correct(fit);
    }

    /// Four samples leave one residual, which cannot tell a shadow in one from a highlight in another.
    /// Least squares splits the difference, so it stands unless one sample is far darker than all the others.
    #[inline(always)]
    fn weigh_down_a_shadow<S: Simd>(&mut self, simd: S, lighting: &impl Lighting, fit: Vector<S>) {
        let (mut darkest, mut next_darkest) = (splat(simd, f32::MAX), splat(simd, f32::MAX));
        for staged in &self.staged {
            let value = Lanes::load_array(simd, staged.value);
            (darkest, next_darkest) = (darkest.min(value), next_darkest.min(darkest.max(value)));
        }
        let scale = next_darkest.max(1e-6).recip();
        let (if_cast, if_self) = (scale * CAST_SHADOW.recip(), scale * SELF_SHADOW.recip());
        for (k, staged) in self.staged.iter_mut().enumerate() {
            let value = Lanes::load_array(simd, staged.value);
            let below_fit = value.simd_lt(dot3(fit, lighting.vector(simd, k)));
            let light_share = (value * below_fit.select(if_cast, if_self)).max(0.0).min(1.0);
            let squared = light_share * light_share;
            staged.weight =
                (Lanes::load_array(simd, staged.usable) * squared.mul_add(squared, TRACE)).to_array();
        }
    }

    /// One round of Cauchy's weights.
    #[inline(always)]
    fn reweigh_and_correct<S: Simd>(
        &mut self,
        simd: S,
        lighting: &impl Lighting,
        shadow_bias: f32,
        fit: &mut Vector<S>,
    ) {
        let albedo = length(*fit).max(1e-6);
        let spread = self.spread::<S, false>(simd, lighting, *fit);
        let if_brighter = spread.mul_add(WIDTH_IN_RESIDUALS, albedo * LEAST_WIDTH).recip();
        let (if_darker, rise) = (if_brighter * -shadow_bias, (albedo * TERMINATOR).recip());
        let mut equations = MatteEquations::new(simd);
        for (k, staged) in self.staged.iter_mut().enumerate() {
            let light = lighting.vector(simd, k);
            let (value, predicted) = (Lanes::load_array(simd, staged.value), dot3(*fit, light));
            let gap = value - predicted;
            let outlier = (gap * if_brighter).max(gap * if_darker);
            let facing = (predicted.min(value) * rise).max(TRACE).min(1.0);
            let weight = facing * Lanes::load_array(simd, staged.usable) / outlier.mul_add(outlier, 1.0);
            staged.weight = weight.to_array();
            equations.add(light, lighting.outer_product(simd, k), weight, gap);
        }
        equations.correct(fit);
    }

    /// The weighted mean of the residuals' magnitudes, or of their squares.
    #[inline(always)]
    fn spread<S: Simd, const SQUARED: bool>(
        &self,
        simd: S,
        lighting: &impl Lighting,
        fit: Vector<S>,
    ) -> Lanes<S> {
        let (mut total, mut weights) = (splat(simd, 0.0), splat(simd, 1e-20));
        let darkest = if self.weights == Weights::Robust { 0.0 } else { f32::MIN };
        for (k, staged) in self.staged.iter().enumerate() {
            let weight = Lanes::load_array(simd, staged.weight);
            let gap =
                Lanes::load_array(simd, staged.value) - dot3(fit, lighting.vector(simd, k)).max(darkest);
            total = weight.mul_add(if SQUARED { gap * gap } else { gap.abs() }, total);
            weights += weight;
        }
        total / weights
    }
}
