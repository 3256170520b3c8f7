//! Lambert's law (thesis 5.1).

use super::{Relief, Surface};
use crate::capture::Light;
use crate::error::{Result, expect_shape};
use crate::parallel::{GRAIN, for_each, for_runs, spans};
use crate::simd::*;

#[derive(Clone, Copy)]
pub enum Shadows<'a> {
    /// The thesis's form: facets that face away are negative.
    None,
    /// Facets that face away are black.
    Own,
    /// So are those that the relief hides from the light.
    Cast(&'a Relief),
}

/// The image of `surface` under `light`, into the row-major `out`.
pub fn render(surface: Surface, light: Light, shadows: Shadows, out: &mut [f32]) -> Result<()> {
    surface.expect_plane(out)?;
    if let Shadows::Cast(relief) = shadows {
        expect_shape("the height", &relief.shape(), &surface.shape())?;
        relief.light_reaching(light, out);
    }
    // On large images, threads take whole huge pages of the output, and do not wait for one another's faults.
    let size = if out.len() < 1 << 22 { GRAIN } else { 32 * GRAIN };
    for_each(spans(out.len(), size).zip(out.chunks_mut(size)), |(span, out)| {
        let [p, q, albedo] = [surface.p, surface.q, surface.albedo].map(|field| &field.values[span.clone()]);
        match shadows {
            Shadows::None => each_lane!(out, |p, q, albedo| albedo * cosine(p, q, light)),
            Shadows::Own => each_lane!(out, |p, q, albedo| albedo * cosine(p, q, light).max(0.0)),
            Shadows::Cast(_) => each_lane!(out, lit, |p, q, albedo| lit * albedo * cosine(p, q, light).max(0.0)),
        }
    });
    Ok(())
}

/// The cosine between the normal and a direction.
#[inline(always)]
pub(super) fn cosine<S: Simd>(p: Lanes<S>, q: Lanes<S>, Light([x, y, z]): Light) -> Lanes<S> {
    p.mul_add(-x, q.mul_add(-y, z)) / p.mul_add(p, q.mul_add(q, 1.0)).sqrt()
}

/// Unit normals, with x, y and z interleaved.
pub fn normals(surface: Surface, out: &mut [f32]) -> Result<()> {
    expect_shape("the output", &[out.len()], &[3 * surface.pixels()])?;
    for_runs(out.as_chunks_mut::<3>().0, |span, out| {
        let slopes = surface.p.values[span.clone()].iter().zip(&surface.q.values[span]);
        vectorized!(_ => for (normal, (p, q)) in out.iter_mut().zip(slopes) {
            let z = (p * p + q * q + 1.0).sqrt().recip();
            *normal = [-p * z, -q * z, z];
        })
    });
    Ok(())
}
