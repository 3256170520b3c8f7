//! The image of a surface under a lamp: Lambert's law (thesis 5.1), and the surface's gloss if it has any.

use super::fields::Surface;
use super::reflectance::{Gloss, Lobe, indirect_share, squared_width};
use super::shadows::Relief;
use crate::image::light::{Beam, dot3, normal_of};
use crate::image::{Light, NearLamp, View};
use crate::runtime::buffer::Buffer;
use crate::runtime::error::{Result, expect_shape};
use crate::runtime::parallel::{for_bands, for_each, spans, streaming_grain};
use crate::runtime::simd::*;

/// Which parts of a surface are dark.
#[derive(Clone, Copy)]
pub enum Shadows<'a> {
    /// The thesis's form: facets that face away are negative.
    None,
    /// Facets that face away get no direct light.
    Own,
    /// Nor do those that the relief hides from the lamp.
    Cast(&'a Relief),
}

impl Shadows<'_> {
    fn least_shading(self) -> f32 {
        if matches!(self, Self::None) { f32::MIN } else { 0.0 }
    }

    /// Calls `shade(y, lit, row)` for each row, with the share of the direct light that reaches its pixels.
    pub(super) fn for_rows(
        self,
        surface: &Surface,
        light: Light,
        out: &mut [f32],
        shade: impl Fn(usize, &[f32], &mut [f32]) + Sync,
    ) -> Result<()> {
        surface.expect_plane(out)?;
        let cols = surface.p.cols;
        if let Self::Cast(relief) = self {
            expect_shape("the height", &relief.shape(), &surface.shape())?;
            relief.light_reaching(light, out, shade);
        } else {
            for_bands(out, cols, |first, band| {
                let lit = Buffer::filled(cols, 1.0);
                band.chunks_mut(cols).enumerate().for_each(|(y, row)| shade(first + y, &lit, row));
            });
        }
        Ok(())
    }
}

/// The image of `surface` under a distant `light`, into the row-major `out`.
pub fn render(surface: Surface, light: Light, shadows: Shadows, out: &mut [f32]) -> Result<()> {
    let least = shadows.least_shading();
    if surface.gloss.is_some() || matches!(shadows, Shadows::Cast(_)) {
        return shadows
            .for_rows(&surface, light, out, |y, lit, row| shade_row(&surface, light, least, y, lit, row));
    }
    // This is bound by memory, so it goes in long runs that take no notice of rows.
    surface.expect_plane(out)?;
    let size = streaming_grain(out.len());
    for_each(spans(out.len(), size).zip(out.chunks_mut(size)), |(span, out)| {
        let [p, q, albedo] = surface.run(span);
        each_lane!(out, |p, q, albedo| albedo * cosine(p, q, light).max(least));
    });
    Ok(())
}

/// Row `y` under a distant light, of which the shares `lit` arrive. No shading is below `least`.
pub(super) fn shade_row(surface: &Surface, light: Light, least: f32, y: usize, lit: &[f32], row: &mut [f32]) {
    if surface.gloss.is_none() {
        let (p, q, albedo) = (surface.p.row(y), surface.q.row(y), surface.albedo.row(y));
        return each_lane!(row, |lit, p, q, albedo| lit * albedo * cosine(p, q, light).max(least));
    }
    let maps = RowMaps::of(surface, y);
    vectorized!(simd => {
        let beam = Beam::new(light.lanes(simd));
        for at in steps(row.len()) {
            store(maps.shade(simd, at, &beam, least, load(simd, lit, at)), row, at);
        }
    })
}

/// The image of `surface` under a near `lamp`, whose distance is measured from the row and column `centre`.
///
/// `height` is in pixels. Cast shadows all fall as they do at the centre.
pub fn render_near(
    surface: Surface,
    lamp: NearLamp,
    centre: [f32; 2],
    height: View,
    shadows: Shadows,
    out: &mut [f32],
) -> Result<()> {
    expect_shape("the height", &height.shape(), &surface.shape())?;
    let least = shadows.least_shading();
    shadows.for_rows(&surface, lamp.direction, out, |y, lit, row| {
        let maps = RowMaps::of(&surface, y);
        vectorized!(simd => for at in steps(row.len()) {
            let right = ramp(simd) + (at as f32 - centre[1]);
            let point = [right, splat(simd, centre[0] - y as f32), load(simd, height.row(y), at)];
            let beam = Beam::new(lamp.seen_from(point));
            store(maps.shade(simd, at, &beam, least, load(simd, lit, at)), row, at);
        })
    })
}

/// One row of each of a surface's maps.
struct RowMaps<'a> {
    p: &'a [f32],
    q: &'a [f32],
    albedo: &'a [f32],
    gloss: Option<[&'a [f32]; 3]>,
}

impl<'a> RowMaps<'a> {
    fn of(surface: &Surface<'a>, y: usize) -> Self {
        let rows = |gloss: Gloss<'a>| [gloss.strength.row(y), gloss.roughness.row(y), gloss.indirect.row(y)];
        Self {
            p: surface.p.row(y),
            q: surface.q.row(y),
            albedo: surface.albedo.row(y),
            gloss: surface.gloss.map(rows),
        }
    }

    /// The equation of [`reflectance`](super::reflectance), for the sixteen pixels from `at`.
    #[inline(always)]
    fn shade<S: Simd>(&self, simd: S, at: usize, beam: &Beam<S>, least: f32, lit: Lanes<S>) -> Lanes<S> {
        let normal = normal_of(load(simd, self.p, at), load(simd, self.q, at));
        let shading = dot3(normal, beam.direction).max(least) * lit;
        let mut image = shading * load(simd, self.albedo, at);
        if let Some([strength, roughness, indirect]) = self.gloss {
            let lobe = Lobe::new(normal, beam, squared_width(load(simd, roughness, at)));
            image = (shading.max(0.0) * lobe.value).mul_add(load(simd, strength, at), image);
            image = indirect_share(beam).mul_add(load(simd, indirect, at), image);
        }
        image * beam.brightness
    }
}

/// The cosine between the normal and a direction.
#[inline(always)]
pub(super) fn cosine<S: Simd>(p: Lanes<S>, q: Lanes<S>, Light([x, y, z]): Light) -> Lanes<S> {
    p.mul_add(-x, q.mul_add(-y, z)) * inverse_root(p.mul_add(p, q.mul_add(q, 1.0)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::Plane;

    #[test]
    fn the_image_is_the_documented_sum() {
        // The facet leans by 30 degrees, and so mirrors a lamp at 60.
        let [p, q, albedo, strength, roughness, indirect] =
            [-(30f32.to_radians().tan()), 0.0, 0.4, 0.06, 0.5, 0.1]
                .map(|value| Plane::filled([2, 17], value));
        let matte = Surface::new(p.view(), q.view(), albedo.view(), None).unwrap();
        let gloss =
            Gloss { strength: strength.view(), roughness: roughness.view(), indirect: indirect.view() };
        let image = |surface, tilt, slant, shadows| {
            let mut out = [0.0; 34];
            render(surface, Light::new(tilt, slant), shadows, &mut out).unwrap();
            out[33]
        };
        let (glossy, shading) = (matte.with_gloss(gloss).unwrap(), 0.75f32.sqrt());
        for (found, expected) in [
            (image(matte, 0.0, 60.0, Shadows::Own), 0.4 * shading),
            (image(matte, 180.0, 90.0, Shadows::None), -0.2),
            (image(matte, 180.0, 90.0, Shadows::Own), 0.0),
            (image(glossy, 0.0, 60.0, Shadows::Own), shading * (0.4 + 0.06 * 16.0 / 3.0) + 0.085),
            (image(glossy, 180.0, 90.0, Shadows::Own), 0.07),
        ] {
            assert!((found - expected).abs() < 1e-5, "{found} is not {expected}");
        }
    }

    #[test]
    fn a_near_lamp_is_brightest_under_itself() {
        let [level, white, height] = [0.0, 1.0, 20.0].map(|value| Plane::filled([70, 40], value));
        let surface = Surface::new(level.view(), level.view(), white.view(), None).unwrap();
        let (lamp, mut out) =
            (NearLamp { direction: Light([0.2, 0.56, 0.804]), distance: 50.0 }, Plane::scratch([70, 40]));
        render_near(surface, lamp, [35.0, 15.0], height.view(), Shadows::Own, &mut out).unwrap();
        assert!((out.row(7)[25] - (50.0f32 / 20.2).powi(2)).abs() < 1e-3);
    }
}
