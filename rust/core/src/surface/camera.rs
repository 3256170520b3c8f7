//! A simulated photograph, with what Lambert's law leaves out.

use fearless_simd::{i32x16, u32x16};

use super::fields::Surface;
use super::render::{Shadows, cosine, shade_row};
use super::shadows::Relief;
use crate::filter::blurred;
use crate::image::{Light, Plane, View};
use crate::runtime::error::{Result, expect_range};
use crate::runtime::parallel::for_runs;
use crate::runtime::simd::*;

/// Pixels over which bounced light travels.
const BOUNCE_SIGMA: f32 = 6.0;
/// The share of a vertical facet's bounced light that a level one still receives.
const LEVEL_BOUNCE: f32 = 0.06;
/// The highlight fades below this cosine between normal and lamp, or it would end in a step.
const TERMINATOR: f32 = 0.1;
/// The sensor's noise in the dark equals the shot noise at this brightness.
const READ_NOISE: f32 = 0.04;
/// The mean and standard deviation of the sum of four random bytes.
const BYTES_MEAN: f32 = 510.0;
const BYTES_DEVIATION: f32 = 147.8;

/// What a photograph has beyond [`render`](super::render()).
#[derive(Debug, Clone, Copy, Default)]
pub struct Camera {
    /// The height of a Blinn-Phong highlight, which comes on top of the surface's own gloss.
    pub gloss: f32,
    /// Its exponent.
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
    for value in [camera.gloss, camera.shininess, camera.bounce, camera.blur, camera.noise] {
        expect_range("a setting of the camera", value.into(), value >= 0.0, "0 or more")?;
    }
    let shape = surface.shape();
    let halfway =
        Light((nalgebra::Vector3::from(light.0).normalize() + nalgebra::Vector3::z()).normalize().into());
    Shadows::Cast(relief).for_rows(&surface, light, out, |y, lit, row| {
        shade_row(&surface, light, 0.0, y, lit, row);
        if camera.gloss > 0.0 {
            let (p, q) = (surface.p.row(y), surface.q.row(y));
            each_lane!(row, image, |lit, p, q| {
                let shine = exp(ln(cosine(p, q, halfway).max(1e-3)) * camera.shininess);
                let facing = (cosine(p, q, light) * TERMINATOR.recip()).max(0.0).min(1.0);
                (lit * facing * shine).mul_add(camera.gloss, image)
            });
        }
    })?;
    if camera.bounce > 0.0 {
        let nearby = blurred(View::new(shape, out), BOUNCE_SIGMA);
        for_runs(out, |span, out| {
            let (nearby, [p, q, albedo]) = (&nearby[span.clone()], surface.run(span));
            // A facet sees the surface around it in the measure that it leans, and a little when level.
            each_lane!(out, direct, |p, q, albedo, nearby| {
                let seen = cosine(p, q, Light([0.0, 0.0, LEVEL_BOUNCE - 1.0])) + 1.0;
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
            let deviation = (value.max(0.0) + READ_NOISE).sqrt() * camera.noise;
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
    (bytes.bitcast::<i32x16<S>>().to_float::<Lanes<S>>() - BYTES_MEAN) * BYTES_DEVIATION.recip()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn level_plane(camera: Camera, slant: f32) -> Plane {
        let [level, albedo] = [0.0, 0.5].map(|value| Plane::filled([64, 64], value));
        let (surface, mut out) = (
            Surface::new(level.view(), level.view(), albedo.view(), None).unwrap(),
            Plane::scratch([64, 64]),
        );
        photograph(surface, &Relief::new(level.view(), None), Light::new(0.0, slant), camera, 7, &mut out)
            .unwrap();
        out
    }

    #[test]
    fn gloss_bounce_and_noise_have_their_stated_sizes() {
        let glossy = level_plane(Camera { gloss: 0.2, shininess: 4.0, ..Camera::default() }, 60.0);
        assert!((glossy[0] - (0.25 + 0.2 * 0.75 * 0.75)).abs() < 1e-5);
        let bounced = level_plane(Camera { bounce: 0.8, ..Camera::default() }, 0.0);
        assert!((bounced[0] - 0.5 * (1.0 + 0.8 * 0.5 * LEVEL_BOUNCE)).abs() < 1e-4);
        let noisy = level_plane(Camera { noise: 0.1, ..Camera::default() }, 0.0);
        let variance = noisy.iter().map(|value| (value - 0.5).powi(2)).sum::<f32>() / noisy.len() as f32;
        assert!((variance / (0.01 * (0.5 + READ_NOISE)) - 1.0).abs() < 0.06);
    }
}
