//! Photometric stereo: slopes and albedo from photographs under known lights.

use nalgebra::{Matrix3, Vector3};

use super::robust::{Fit, Reweighting, Weights};
use crate::image::{Light, Samples, Stack};
use crate::runtime::error::{Error, Result, expect_shape};
use crate::runtime::parallel::{GRAIN, for_each, spans, streaming_grain};
use crate::runtime::simd::*;

/// The least cosine of a normal's slant; facets that would face away are held here.
const GRAZING: f32 = 1e-4;
/// A facet whose cosine is below this (85 degrees) is not trusted.
const TRUSTED: f32 = 0.087;
/// A robust fit whose residual passes this share of the albedo is poor.
const POOR_FIT: f32 = 0.15;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// The thesis's closed form, for tilts 0, 90 and 180 at one slant.
    Simple,
    LeastSquares,
    /// Shadows, highlights and saturated samples lose their weight.
    Robust,
}

/// Where [`recover`] writes, each in row-major order.
pub struct Fields<'a> {
    pub p: &'a mut [f32],
    pub q: &'a mut [f32],
    pub albedo: &'a mut [f32],
    /// One bit a pixel, the lowest first.
    pub valid: &'a mut [u16],
    /// The weighted RMS residual over the albedo. Empty with three lights, which always fit.
    pub residual: &'a mut [f32],
}

/// The lights, and the columns of their pseudo-inverse.
pub(crate) struct Geometry {
    pub lights: Vec<[f32; 3]>,
    pub inverse: Vec<[f32; 3]>,
}

impl Geometry {
    pub fn new(lights: &[Light]) -> Result<Self> {
        if lights.len() < 3 {
            return Err(Error::TooFewLights(lights.len()));
        }
        let vectors = lights.iter().map(|light| Vector3::from(light.0).cast::<f64>());
        let gram: Matrix3<f64> = vectors.clone().map(|l| l * l.transpose()).sum();
        let inverse = gram
            .try_inverse()
            .filter(|inverse| inverse.trace() * gram.trace() < 1e5 && inverse.trace() > 0.0);
        let inverse = inverse.ok_or(Error::CoplanarLights)?;
        Ok(Self {
            lights: lights.iter().map(|light| light.0).collect(),
            inverse: vectors.map(|l| (inverse * l).cast::<f32>().into()).collect(),
        })
    }

    /// The variance of a photograph predicted under `light`, over that of one that was taken.
    pub fn leverage(&self, light: Light) -> f32 {
        self.inverse.iter().map(|&column| Vector3::from(column).dot(&Vector3::from(light.0)).powi(2)).sum()
    }
}

/// Refuses lights that cannot give a surface.
pub fn check_lights(lights: &[Light]) -> Result<()> {
    Geometry::new(lights).map(drop)
}

/// Which photographs are at tilts 0, 90 and 180.
struct ThreeLights {
    order: [usize; 3],
    /// The weight of each, and then the tangent of their slant.
    scales: [f32; 4],
}

impl ThreeLights {
    fn find(lights: &[Light]) -> Option<Self> {
        let slant = lights.first().filter(|_| lights.len() == 3)?.slant();
        let near = |a: f32, b: f32| ((a - b + 180.0).rem_euclid(360.0) - 180.0).abs() < 0.1;
        let at =
            |tilt| lights.iter().position(|light| near(light.tilt(), tilt) && near(light.slant(), slant));
        let order = [at(0.0)?, at(90.0)?, at(180.0)?];
        let slant = slant.to_radians();
        let [a, b, c] = order.map(|k| 0.5 / (Vector3::from(lights[k].0).norm() * slant.sin()));
        Some(Self { order, scales: [a, 2.0 * b, c, slant.tan()] })
    }

    /// Thesis 5.8 to 5.10, multiplied through by 5.5 to give albedo times the normal.
    #[inline(always)]
    fn solve<S: Simd>(simd: S, rows: [&[f32]; 3], scales: [f32; 4], at: usize) -> Fit<S> {
        let [i0, i90, i180] = [
            load(simd, rows[0], at),
            load(simd, rows[1], at) * scales[1],
            load(simd, rows[2], at) * scales[2],
        ];
        let total = i0.mul_add(scales[0], i180);
        let scaled = [i0.mul_add(scales[0], -i180), i90 - total, total * scales[3]];
        Fit { scaled, residual: splat(simd, 0.0), supported: i0.min(i90).min(i180).simd_gt(0.0) }
    }
}

#[inline(always)]
pub(super) fn dot3<S: Simd>(vector: [Lanes<S>; 3], light: [f32; 3]) -> Lanes<S> {
    vector[0].mul_add(light[0], vector[1].mul_add(light[1], vector[2] * light[2]))
}

#[inline(always)]
pub(super) fn length<S: Simd>([x, y, z]: [Lanes<S>; 3]) -> Lanes<S> {
    x.mul_add(x, y.mul_add(y, z * z)).sqrt()
}

#[inline(always)]
fn least_squares<S: Simd>(simd: S, geometry: &Geometry, samples: &Samples, at: usize) -> Fit<S> {
    let zero = splat(simd, 0.0);
    let (mut scaled, mut lit, mut squares) = ([zero; 3], zero, zero);
    for (k, column) in geometry.inverse.iter().enumerate() {
        let value = load(simd, samples.of(k), at);
        for axis in 0..3 {
            scaled[axis] = value.mul_add(column[axis], scaled[axis]);
        }
        lit = value.simd_gt(0.0).select(lit + 1.0, lit);
    }
    let count = geometry.lights.len();
    if count > 3 {
        for (k, &light) in geometry.lights.iter().enumerate() {
            let gap = load(simd, samples.of(k), at) - dot3(scaled, light);
            squares = gap.mul_add(gap, squares);
        }
        squares = (squares * (count as f32).recip()).sqrt() / length(scaled).max(1e-30);
    }
    Fit { scaled, residual: squares, supported: lit.simd_ge(3.0) }
}

impl Fields<'_> {
    /// Stores what `solve(at)` gives for `len` pixels from `offset`, with the lanes that it trusts.
    /// Returns whether all were finite.
    #[inline(always)]
    fn fill<S: Simd>(
        &mut self,
        simd: S,
        offset: usize,
        len: usize,
        mut solve: impl FnMut(usize) -> (Fit<S>, u16),
    ) -> bool {
        let span = offset..offset + len;
        let (p, q, albedo) =
            (&mut self.p[span.clone()], &mut self.q[span.clone()], &mut self.albedo[span.clone()]);
        let (residual, mut total) = (self.residual.get_mut(span).unwrap_or_default(), splat(simd, 0.0));
        for (at, valid) in steps(len).zip(&mut self.valid[offset / LANES..]) {
            let (fit, trusted) = solve(at);
            let ([x, y, z], length) = (fit.scaled, length(fit.scaled));
            let inverse = splat(simd, -1.0) / z.max((x.abs() + y.abs()).mul_add(GRAZING, 1e-30));
            store(x * inverse, p, at);
            store(y * inverse, q, at);
            store(length, albedo, at);
            if !residual.is_empty() {
                store(fit.residual, residual, at);
            }
            *valid = (fit.supported & z.simd_gt(length * TRUSTED)).to_bitmask() as u16 & trusted;
            total += length;
        }
        total.is_finite().all_true()
    }

    fn clear_outside(&mut self, mask: &[bool]) {
        for (i, _) in mask.iter().enumerate().filter(|(_, inside)| !**inside) {
            (self.p[i], self.q[i], self.albedo[i]) = (0.0, 0.0, 0.0);
            self.valid[i / LANES] &= !(1 << (i % LANES));
            if let Some(residual) = self.residual.get_mut(i) {
                *residual = 0.0;
            }
        }
    }
}

/// Recovers every pixel. Outside `mask` the surface is flat, black and not valid.
pub fn recover(
    stack: &Stack,
    lights: &[Light],
    mask: Option<&[bool]>,
    method: Method,
    out: Fields,
) -> Result<()> {
    let (geometry, pixels, count) = (Geometry::new(lights)?, stack.pixels(), lights.len());
    expect_shape("the list of lights", &[count], &[stack.count()])?;
    expect_shape("the mask", &[mask.map_or(pixels, <[bool]>::len)], &[pixels])?;
    let found = [out.p.len(), out.q.len(), out.albedo.len(), out.valid.len(), out.residual.len()];
    let expected = [pixels, pixels, pixels, pixels.div_ceil(LANES), if count > 3 { pixels } else { 0 }];
    expect_shape("the output", &found, &expected)?;
    let three = ThreeLights::find(lights).filter(|_| method == Method::Simple);
    if method == Method::Simple && three.is_none() {
        return Err(Error::NotSimpleGeometry);
    }
    let robust = method == Method::Robust && count > 3;

    let size = if robust { GRAIN / 4 } else { streaming_grain(pixels) };
    let mut residuals = out.residual.chunks_mut(size);
    let planes = out.p.chunks_mut(size).zip(out.q.chunks_mut(size)).zip(out.albedo.chunks_mut(size));
    let parts = planes.zip(out.valid.chunks_mut(size / LANES)).map(|(((p, q), albedo), valid)| Fields {
        p,
        q,
        albedo,
        valid,
        residual: residuals.next().unwrap_or_default(),
    });
    for_each(spans(pixels, size).zip(parts), |(span, mut out)| {
        stack.for_samples(span.clone(), |start, samples| {
            let offset = start - span.start;
            let finite = !robust && solve_linearly(&geometry, three.as_ref(), &samples, &mut out, offset);
            if !finite {
                let mut reweighting =
                    Reweighting::new(&geometry, if robust { Weights::Robust } else { Weights::Finite });
                solve_reweighted(&mut reweighting, robust, &samples, &mut out, offset);
            }
        });
        if let Some(mask) = mask {
            out.clear_outside(&mask[span]);
        }
    });
    Ok(())
}

/// The pixels, one bit each, that no photograph saturates.
#[inline(always)]
fn unclipped(samples: &Samples, count: usize, at: usize) -> u16 {
    !(0..count).fold(0, |any, k| any | samples.clipped(k, at))
}

/// Solves a run with equal weights; false if a sample was not finite.
fn solve_linearly(
    geometry: &Geometry,
    three: Option<&ThreeLights>,
    samples: &Samples,
    out: &mut Fields,
    offset: usize,
) -> bool {
    let samples = *samples;
    let checked = if samples.can_clip() { geometry.lights.len() } else { 0 };
    vectorized!(simd => match three {
        Some(three) => {
            let scales = three.scales;
            let rows = [samples.of(three.order[0]), samples.of(three.order[1]), samples.of(three.order[2])];
            out.fill(simd, offset, samples.len, #[inline(always)] move |at| {
                (ThreeLights::solve(simd, rows, scales, at), unclipped(&samples, checked, at))
            })
        }
        None => out.fill(simd, offset, samples.len, #[inline(always)] move |at| {
            (least_squares(simd, geometry, &samples, at), unclipped(&samples, checked, at))
        }),
    })
}

fn solve_reweighted(
    reweighting: &mut Reweighting,
    robust: bool,
    samples: &Samples,
    out: &mut Fields,
    offset: usize,
) {
    vectorized!(simd => out.fill(simd, offset, samples.len, #[inline(always)] |at| {
        let fit = reweighting.solve(simd, samples, at);
        let good = fit.residual.simd_lt(POOR_FIT).to_bitmask() as u16;
        (fit, if robust { good } else { unclipped(samples, reweighting.count(), at) })
    }));
}
