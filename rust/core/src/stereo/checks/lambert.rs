//! Lambert's law fitted to a few hundred pixels, to judge how well a capture obeys it.
//!
//! [`recover`](crate::stereo::recover) is no judge of that: it explains away gloss and odd lamps, which are what is
//! being looked for.

use crate::image::light::dot3;
use crate::image::{Light, Plane, View};
use crate::runtime::simd::*;
use crate::stats::quantile;
use crate::stereo::equations::Equations;

const ROUNDS: usize = 4;
/// Of a pixel's usual value: a darker sample may be in shadow, and counts less.
const SHADOW: f32 = 0.3;
/// The root of the weight that a black sample keeps.
const BLACK: f32 = 1e-3;
/// Of a pixel's usual value: a sample with this residual counts half.
const OUTLIER: f32 = 0.1;
/// Keeps the pivots positive in single precision, where fewer than three lamps light a pixel.
const DAMPING: f32 = 1e-5;
/// The same for a pixel without any sample.
const LEAST_PIVOT: f32 = 1e-12;
/// Of the brightest sample: a pixel's usual value is at least this.
const LEAST_USUAL: f32 = 1e-6;

pub(super) struct LambertFit {
    /// A row for each light.
    pub predicted: Plane,
    pub albedo: Vec<f32>,
}

impl LambertFit {
    /// Reweighted least squares with Cauchy's weights, from a row for each light. What is not finite is left out.
    pub fn new(samples: View, lights: &[Light]) -> Self {
        let mut fit = Self { predicted: Plane::scratch(samples.shape()), albedo: vec![0.0; samples.cols] };
        reweight(samples, &usual_values(samples), lights, &mut fit);
        fit
    }
}

/// The median of each pixel, and above zero.
fn usual_values(samples: View) -> Vec<f32> {
    let finite = |value: f32| if value.is_finite() { value } else { 0.0 };
    let brightest = samples.values.iter().fold(1e-20, |most, &value| finite(value).abs().max(most));
    let mut column = vec![0.0; samples.rows];
    let of_pixel = |pixel: usize| {
        column.iter_mut().enumerate().for_each(|(k, value)| *value = finite(samples.row(k)[pixel]));
        quantile(&mut column, 0.5).max(LEAST_USUAL * brightest)
    };
    (0..samples.cols).map(of_pixel).collect()
}

fn reweight(
    samples: View,
    usual: &[f32],
    lights: &[Light],
    LambertFit { predicted, albedo }: &mut LambertFit,
) {
    let pixels = samples.cols;
    vectorized!(simd => for at in steps(pixels) {
        let (usual, zero) = (load(simd, usual, at), splat(simd, 0.0));
        let mut normal = [zero; 3];
        for round in 0..ROUNDS {
            let mut equations = Equations::<_, 3>::new(simd);
            for (k, light) in lights.iter().enumerate() {
                let sample = load(simd, samples.row(k), at);
                let value = sample.is_finite().select(sample / usual, zero);
                let lit = sample.is_finite().select((value * SHADOW.recip()).max(BLACK).min(1.0), zero);
                let residual = (value - dot3(normal, light.lanes(simd)).max(0.0)) * OUTLIER.recip();
                let weight = if round == 0 { lit * lit } else { lit * lit / residual.mul_add(residual, 1.0) };
                equations.add(light.lanes(simd), weight, value);
            }
            for unknown in 0..3 {
                equations.damp(unknown, DAMPING, LEAST_PIVOT);
            }
            normal = equations.solve();
        }
        store(dot3(normal, normal).sqrt() * usual, albedo, at);
        for (light, row) in lights.iter().zip(predicted.chunks_mut(pixels)) {
            store(dot3(normal, light.lanes(simd)).max(0.0) * usual, row, at);
        }
    });
}
