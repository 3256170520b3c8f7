//! The papers' solvers, which weigh all samples alike: least squares, and its closed form for three lights.

use nalgebra::Vector3;

use super::fields::{Fields, Fit, bits};
use super::geometry::Geometry;
use crate::image::light::{Vector, dot3, length};
use crate::image::{Light, Samples};
use crate::runtime::simd::*;

/// Degrees by which a light may miss its place in the closed form.
const TOLERANCE: f32 = 0.1;

/// The thesis's lights: tilts 0, 90 and 180 at one slant.
#[derive(Clone, Copy)]
pub(super) struct ThreeLights {
    /// Which photograph is at each of those tilts.
    order: [usize; 3],
    weights: [f32; 3],
    slant_tangent: f32,
}

impl ThreeLights {
    pub fn find(lights: &[Light]) -> Option<Self> {
        let slant = lights.first().filter(|_| lights.len() == 3)?.slant();
        let near = |a: f32, b: f32| ((a - b + 180.0).rem_euclid(360.0) - 180.0).abs() < TOLERANCE;
        let at =
            |tilt| lights.iter().position(|light| near(light.tilt(), tilt) && near(light.slant(), slant));
        let order = [at(0.0)?, at(90.0)?, at(180.0)?];
        let slant = slant.to_radians();
        let [a, b, c] = order.map(|k| 0.5 / (Vector3::from(lights[k].0).norm() * slant.sin()));
        Some(Self { order, weights: [a, 2.0 * b, c], slant_tangent: slant.tan() })
    }

    /// Thesis 5.8 to 5.10, multiplied through by 5.5 to give albedo times the normal.
    #[inline(always)]
    fn solve<S: Simd>(self, simd: S, rows: [&[f32]; 3], at: usize) -> Fit<S> {
        let i0 = load(simd, rows[0], at);
        let i90 = load(simd, rows[1], at) * self.weights[1];
        let i180 = load(simd, rows[2], at) * self.weights[2];
        let (total, difference) = (i0.mul_add(self.weights[0], i180), i0.mul_add(self.weights[0], -i180));
        matte([difference, i90 - total, total * self.slant_tangent], i0.min(i90).min(i180).simd_gt(0.0))
    }
}

/// From albedo times the normal, and where three samples were lit.
#[inline(always)]
fn matte<S: Simd>(normal: Vector<S>, lit: Flags<S>) -> Fit<S> {
    let albedo = length(normal);
    let residual = splat(albedo.simd, 0.0);
    Fit { normal, length: albedo, albedo, brightness: albedo, residual, usable: !0, trusted: bits(lit) }
}

#[inline(always)]
fn least_squares<S: Simd>(simd: S, geometry: &Geometry, samples: &Samples, at: usize) -> Fit<S> {
    let zero = splat(simd, 0.0);
    let (mut scaled, mut lit) = ([zero; 3], zero);
    for (k, column) in geometry.inverse.iter().enumerate() {
        let value = load(simd, samples.of(k), at);
        for axis in 0..3 {
            scaled[axis] = value.mul_add(column[axis], scaled[axis]);
        }
        lit = value.simd_gt(0.0).select(lit + 1.0, lit);
    }
    let (mut fit, count) = (matte(scaled, lit.simd_ge(3.0)), geometry.lights.len());
    if count > 3 {
        let mut squares = zero;
        for (k, &light) in geometry.lights.iter().enumerate() {
            let gap = load(simd, samples.of(k), at) - dot3(scaled, Light(light).lanes(simd));
            squares = gap.mul_add(gap, squares);
        }
        fit.residual = (squares * (count as f32).recip()).sqrt() / fit.albedo.max(1e-30);
    }
    fit
}

/// Saturated samples stay in these fits, so one is enough to spoil a pixel. `count` is 0 if none can be.
#[inline(always)]
fn mark_saturated<S: Simd>(mut fit: Fit<S>, samples: &Samples, count: usize, at: usize) -> Fit<S> {
    if count > 0 {
        // One bit a pixel: at least one, two and three samples are not saturated.
        let (mut one, mut two, mut three) = (0, 0, 0);
        for k in 0..count {
            let clear = !samples.clipped(k, at);
            (one, two, three) = (one | clear, two | (one & clear), three | (two & clear));
            fit.trusted &= clear;
        }
        fit.usable = three;
    }
    fit
}

/// Solves a run of pixels; false if a sample was not finite.
pub(super) fn solve_linearly(
    geometry: &Geometry,
    three: Option<ThreeLights>,
    samples: Samples,
    exposure: f32,
    out: &mut Fields,
) -> bool {
    let checked = if samples.can_clip() { geometry.lights.len() } else { 0 };
    // These fits give only an albedo, so the exposure becomes the albedo of a level facet that is as bright.
    let level_shading =
        geometry.lights.iter().map(|light| light[2]).sum::<f32>() / geometry.lights.len() as f32;
    let exposure = exposure / level_shading;
    vectorized!(simd => match three {
        Some(three) => {
            let rows = [samples.of(three.order[0]), samples.of(three.order[1]), samples.of(three.order[2])];
            out.fill(simd, exposure, #[inline(always)] move |at| {
                mark_saturated(three.solve(simd, rows, at), &samples, checked, at)
            })
        }
        None => out.fill(simd, exposure, #[inline(always)] move |at| {
            mark_saturated(least_squares(simd, geometry, &samples, at), &samples, checked, at)
        }),
    })
}
