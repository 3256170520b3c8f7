//! Reweighted least squares, sixteen pixels at a time.

use super::solve::{Geometry, dot3, length};
use crate::image::Samples;
use crate::runtime::simd::*;

/// How much more a sample darker than the fit counts as an outlier, by round. Shadows are the commoner fault.
const SHADOW_BIAS: [f32; 5] = [1.7, 1.5, 1.35, 1.2, 1.1];
/// The width of Cauchy's weight: so many mean residuals, and so much of the albedo.
const WIDTH: [f32; 2] = [1.7, 0.008];
/// Levenberg's damping, as a share of the total weight: it holds what the samples leave undetermined.
const DAMPING: f32 = 2e-4;
/// Samples beyond this would overflow when squared, and count as not finite.
const LARGEST: f32 = 1e18;

/// Sixteen solved pixels.
#[derive(Clone, Copy)]
pub(super) struct Fit<S: Simd> {
    /// Albedo times the unit normal.
    pub scaled: [Lanes<S>; 3],
    pub residual: Lanes<S>,
    /// Where at least three samples were lit and usable.
    pub supported: Flags<S>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Weights {
    /// Every finite sample counts alike.
    Finite,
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

pub(super) struct Reweighting<'a> {
    geometry: &'a Geometry,
    weights: Weights,
    /// The upper triangle of each light's outer product.
    products: Vec<[f32; 6]>,
    staged: Vec<Staged>,
}

/// The normal equations for a correction to the fit, and the weighted sums of its residuals.
struct Normal<S: Simd> {
    matrix: [Lanes<S>; 6],
    right: [Lanes<S>; 3],
}

impl<S: Simd> Normal<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self { matrix: [splat(simd, 0.0); 6], right: [splat(simd, 0.0); 3] }
    }

    #[inline(always)]
    fn add(&mut self, light: &[f32; 3], product: &[f32; 6], weight: Lanes<S>, gap: Lanes<S>) {
        for i in 0..6 {
            self.matrix[i] = weight.mul_add(product[i], self.matrix[i]);
        }
        let pull = weight * gap;
        for i in 0..3 {
            self.right[i] = pull.mul_add(light[i], self.right[i]);
        }
    }

    /// Gaussian elimination, added to `scaled`.
    #[inline(always)]
    fn correct(&self, scaled: &mut [Lanes<S>; 3]) {
        let ([xx, xy, xz, yy, yz, zz], [a, b, c]) = (self.matrix, self.right);
        let damping = (xx + yy + zz).mul_add(DAMPING, 1e-12);
        let first = (xx + damping).recip();
        let (down_y, down_z) = (xy * first, xz * first);
        let (second, yz, b) = ((yy + damping - down_y * xy).recip(), yz - down_y * xz, b - down_y * a);
        let z = (c - down_z * a - yz * second * b) / (zz + damping - down_z * xz - yz * second * yz);
        let y = (b - yz * z) * second;
        *scaled = [scaled[0] + a * first - down_y * y - down_z * z, scaled[1] + y, scaled[2] + z];
    }
}

impl<'a> Reweighting<'a> {
    pub fn new(geometry: &'a Geometry, weights: Weights) -> Self {
        let products =
            geometry.lights.iter().map(|&[x, y, z]| [x * x, x * y, x * z, y * y, y * z, z * z]).collect();
        Self { geometry, weights, products, staged: vec![Staged::default(); geometry.lights.len()] }
    }

    /// The last weights of one light's samples.
    pub fn weight(&self, light: usize) -> [f32; LANES] {
        self.staged[light].weight
    }

    pub fn count(&self) -> usize {
        self.staged.len()
    }

    /// Stages the samples with their first weights. Returns their mean, the plain fit over it, and the support.
    #[inline(always)]
    fn stage<S: Simd>(
        &mut self,
        simd: S,
        samples: &Samples,
        at: usize,
    ) -> (Lanes<S>, [Lanes<S>; 3], Flags<S>) {
        let (zero, one, robust) = (splat(simd, 0.0), splat(simd, 1.0), self.weights == Weights::Robust);
        let (mut total, mut count, mut lit) = (zero, zero, zero);
        for (k, staged) in self.staged.iter_mut().enumerate() {
            let value = load(simd, samples.of(k), at);
            let finite = value.abs().simd_lt(LARGEST);
            let clipped = Flags::from_bitmask(simd, if robust { samples.clipped(k, at).into() } else { 0 });
            // A saturated sample keeps a trace of weight, so that a pixel with no others still gets a value.
            finite.select(clipped.select(splat(simd, 1e-5), one), zero).store_array(&mut staged.usable);
            value.store_array(&mut staged.value);
            (total, count) = (finite.select(total + value.abs(), total), finite.select(count + 1.0, count));
            lit = (finite & !clipped & value.simd_gt(0.0)).select(lit + 1.0, lit);
        }
        let mean = total / count.max(1.0);
        let (scale, mut scaled, four) = (mean.max(1e-30).recip(), [zero; 3], self.count() == 4);
        for (staged, column) in self.staged.iter_mut().zip(&self.geometry.inverse) {
            let usable = Lanes::load_array(simd, staged.usable);
            let value = usable.simd_gt(0.0).select(Lanes::load_array(simd, staged.value) * scale, one);
            value.store_array(&mut staged.value);
            for axis in 0..3 {
                scaled[axis] = value.mul_add(column[axis], scaled[axis]);
            }
            // Dark samples may be in shadow. With four lights that is all there is to go by.
            let dim = (value * if four { 1.25 } else { 1.0 }).max(0.0).min(1.0);
            let prior = if four { dim * dim * dim * dim } else { dim * dim };
            (if robust { usable * (prior + 1e-5) } else { usable }).store_array(&mut staged.weight);
        }
        (mean, scaled, lit.simd_ge(3.0))
    }

    /// The weighted mean of the residuals' magnitudes, or of their squares.
    #[inline(always)]
    fn spread<S: Simd, const SQUARED: bool>(&self, simd: S, scaled: [Lanes<S>; 3]) -> Lanes<S> {
        let (mut total, mut weights) = (splat(simd, 0.0), splat(simd, 1e-20));
        let darkest = if self.weights == Weights::Robust { 0.0 } else { f32::MIN };
        for (staged, &light) in self.staged.iter().zip(&self.geometry.lights) {
            let weight = Lanes::load_array(simd, staged.weight);
            let gap = Lanes::load_array(simd, staged.value) - dot3(scaled, light).max(darkest);
            total = weight.mul_add(if SQUARED { gap * gap } else { gap.abs() }, total);
            weights += weight;
        }
        total / weights
    }

    #[inline(always)]
    pub fn solve<S: Simd>(&mut self, simd: S, samples: &Samples, at: usize) -> Fit<S> {
        let (mean, mut scaled, supported) = self.stage(simd, samples, at);
        // Four samples leave one residual, which cannot say which of them is wrong.
        let by_residual = self.weights == Weights::Robust && self.count() > 4;
        for _ in 0..if by_residual { 1 } else { 3 } {
            let mut normal = Normal::new(simd);
            for ((staged, light), product) in
                self.staged.iter().zip(&self.geometry.lights).zip(&self.products)
            {
                let gap = Lanes::load_array(simd, staged.value) - dot3(scaled, *light);
                normal.add(light, product, Lanes::load_array(simd, staged.weight), gap);
            }
            normal.correct(&mut scaled);
        }
        for &bias in if by_residual { &SHADOW_BIAS[..] } else { &[] } {
            let albedo = length(scaled).max(1e-6);
            let sharpness =
                self.spread::<S, false>(simd, scaled).mul_add(WIDTH[0], albedo * WIDTH[1]).recip();
            let (on_dark, rise, mut normal) = (sharpness * -bias, albedo.recip() * 10.0, Normal::new(simd));
            for ((staged, light), product) in
                self.staged.iter_mut().zip(&self.geometry.lights).zip(&self.products)
            {
                let (value, predicted) = (Lanes::load_array(simd, staged.value), dot3(scaled, *light));
                let gap = value - predicted;
                let outlier = (gap * sharpness).max(gap * on_dark);
                // Lambert's law is not linear where the facet turns from the light.
                let facing = (predicted.min(value) * rise).max(1e-5).min(1.0);
                let weight = facing * Lanes::load_array(simd, staged.usable) / outlier.mul_add(outlier, 1.0);
                weight.store_array(&mut staged.weight);
                normal.add(light, product, weight, gap);
            }
            normal.correct(&mut scaled);
        }
        let residual = self.spread::<S, true>(simd, scaled).sqrt() / length(scaled).max(1e-6);
        Fit { scaled: [scaled[0] * mean, scaled[1] * mean, scaled[2] * mean], residual, supported }
    }
}
