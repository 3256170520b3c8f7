//! A simulated photograph, with what Lambert's law leaves out.

use fearless_simd::{i32x16, u32x16};

use super::render::cosine;
use super::{Relief, Surface};
use crate::filter::blurred;
use crate::image::Light;
use crate::image::{Plane, View};
use crate::runtime::error::{Result, expect_range, expect_shape};
use crate::runtime::parallel::for_runs;
use crate::runtime::simd::*;

/// Pixels over which bounced light travels.
const BOUNCE_SIGMA: f32 = 6.0;

#[derive(Debug, Clone, Copy, Default)]
pub struct Camera {
    /// The height of the Blinn-Phong highlight, and its exponent.
    pub gloss: f32,
    pub shininess: f32,
    /// The share of nearby light that a vertical facet receives.
    pub bounce: f32,
    /// The lens's Gaussian, in pixels.
    pub blur: f32,
    /// The standard deviation of shot noise at white.
    pub noise: f32,
}

/// Photographs `surface`. The same seed gives the same noise.
pub fn photograph(
    surface: Surface,
    relief: &Relief,
    light: Light,
    camera: Camera,
    seed: u32,
    out: &mut [f32],
) -> Result<()> {
    surface.expect_plane(out)?;
    for value in [camera.gloss, camera.shininess, camera.bounce, camera.blur, camera.noise] {
        expect_range("a setting of the camera", value.into(), value >= 0.0, "0 or more")?;
    }
    let shape = surface.shape();
    expect_shape("the height", &relief.shape(), &shape)?;
    let fields = |span: std::ops::Range<usize>| {
        [surface.p, surface.q, surface.albedo].map(|field| &field.values[span.clone()])
    };
    let half =
        Light((nalgebra::Vector3::from(light.0).normalize() + nalgebra::Vector3::z()).normalize().into());
    relief.light_reaching(light, out, |y, lit, out| {
        let [p, q, albedo] = fields(y * shape[1]..(y + 1) * shape[1]);
        each_lane!(out, |lit, p, q, albedo| {
            let (diffuse, mut shine) = (cosine(p, q, light).max(0.0), lit * 0.0);
            if camera.gloss > 0.0 {
                shine = exp(ln(cosine(p, q, half).max(1e-3)) * camera.shininess) * (diffuse * 10.0).min(1.0);
            }
            lit * shine.mul_add(camera.gloss, albedo * diffuse)
        });
    });
    if camera.bounce > 0.0 {
        let nearby = blurred(View::new(shape, out), BOUNCE_SIGMA);
        for_runs(out, |span, out| {
            let (nearby, [p, q, albedo]) = (&nearby[span.clone()], fields(span));
            // A facet sees the surface around it in the measure that it leans, and a little when level.
            each_lane!(out, direct, |p, q, albedo, nearby| {
                let seen = cosine(p, q, Light([0.0, 0.0, -0.94])) + 1.0;
                (albedo * nearby * seen).mul_add(camera.bounce, direct)
            });
        });
    }
    let soft: Option<Plane> = (camera.blur > 0.0).then(|| blurred(View::new(shape, out), camera.blur));
    if soft.is_none() && camera.noise == 0.0 {
        return Ok(());
    }
    for_runs(out, |span, out| {
        if let Some(soft) = &soft {
            out.copy_from_slice(&soft[span.clone()]);
        }
        vectorized!(simd => for at in steps(out.len()) {
            let value = load(simd, out, at);
            let deviation = (value.max(0.0) + 0.04).sqrt() * camera.noise;
            store(normal_noise(simd, seed, span.start + at).mul_add(deviation, value).max(0.0), out, at);
        });
    });
    Ok(())
}

/// Nearly normal, of unit variance: the sum of the four bytes of a hash of the position.
#[inline(always)]
fn normal_noise<S: Simd>(simd: S, seed: u32, at: usize) -> Lanes<S> {
    let mut bits = (ramp(simd).to_int::<i32x16<S>>().bitcast::<u32x16<S>>() + at as u32) * 0x9E37_79B1;
    for (key, multiplier) in [(seed, 0x85EB_CA6B), (seed.rotate_left(15), 0xC2B2_AE35), (0, 0x27D4_EB2F)] {
        bits = (bits ^ (bits >> 15) ^ key) * multiplier;
    }
    bits ^= bits >> 16;
    let bytes = (bits & 255) + ((bits >> 8) & 255) + ((bits >> 16) & 255) + (bits >> 24);
    (bytes.bitcast::<i32x16<S>>().to_float::<Lanes<S>>() - 510.0) * (1.0 / 147.8)
}
