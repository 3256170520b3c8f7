//! Lambert's law (thesis 5.1).

use std::ops::Range;

use super::{Relief, Surface};
use crate::image::Light;
use crate::runtime::error::{Result, expect_shape};
use crate::runtime::parallel::{for_each, for_runs, spans, streaming_grain};
use crate::runtime::simd::*;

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
    let fields =
        |span: Range<usize>| [surface.p, surface.q, surface.albedo].map(|field| &field.values[span.clone()]);
    if let Shadows::Cast(relief) = shadows {
        expect_shape("the height", &relief.shape(), &surface.shape())?;
        relief.light_reaching(light, out, |y, lit, row| {
            let [p, q, albedo] = fields(y * row.len()..(y + 1) * row.len());
            each_lane!(row, |lit, p, q, albedo| lit * albedo * cosine(p, q, light).max(0.0));
        });
        return Ok(());
    }
    let (size, darkest) =
        (streaming_grain(out.len()), if matches!(shadows, Shadows::Own) { 0.0 } else { f32::MIN });
    for_each(spans(out.len(), size).zip(out.chunks_mut(size)), |(span, out)| {
        let [p, q, albedo] = fields(span);
        each_lane!(out, |p, q, albedo| albedo * cosine(p, q, light).max(darkest));
    });
    Ok(())
}

/// The cosine between the normal and a direction.
#[inline(always)]
pub(super) fn cosine<S: Simd>(p: Lanes<S>, q: Lanes<S>, Light([x, y, z]): Light) -> Lanes<S> {
    p.mul_add(-x, q.mul_add(-y, z)) * inverse_root(p.mul_add(p, q.mul_add(q, 1.0)))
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
