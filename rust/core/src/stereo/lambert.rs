//! Lambert's law fitted to a few hundred pixels, to judge how well a capture obeys it.
//!
//! [`recover`](super::recover) is no judge of that: it explains away gloss and odd lamps, which are what is
//! being looked for.

use super::equations::Equations;
use crate::image::light::dot3;
use crate::image::{Light, View};
use crate::runtime::error::{Result, expect_shape};
use crate::runtime::simd::*;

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

/// Reweighted least squares with Cauchy's weights. Samples that are not finite are left out.
///
/// `samples` and `predicted` have a row for each light. `usual` is each pixel's median, and above zero.
pub fn fit_lambert(
    samples: View,
    usual: &[f32],
    lights: &[Light],
    predicted: &mut [f32],
    albedo: &mut [f32],
) -> Result<()> {
    let [count, pixels] = samples.shape();
    let lengths = [lights.len(), usual.len(), albedo.len(), predicted.len()];
    expect_shape("the sample of pixels", &lengths, &[count, pixels, pixels, count * pixels])?;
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
    Ok(())
}
