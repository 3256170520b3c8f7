//! The light and the camera of one frame: drawn at random for training, and estimated for a query.

use fastrand::Rng;

use crate::image::Light;
use crate::knob;
use crate::runtime::simd::LANES;
use crate::stats::random::{between, chance, log_between, normal};

/// The conditions as a network reads and predicts them.
pub(super) type Code = [f32; LANES];

/// The first lanes describe the light.
pub(super) const LIGHT_LANES: usize = 5;
/// Then the camera, up to here.
pub(super) const CONDITION_LANES: usize = 11;
/// Whether the camera's lanes hold an estimate.
pub(super) const ESTIMATED: usize = 13;
/// Whether the light's lanes hold a light that was stated.
pub(super) const LIGHT_STATED: usize = 14;
/// Whether the features hold colour.
pub(super) const HAS_COLOUR: usize = 15;

/// What all the pieces of one training montage share.
pub(super) struct Conditions {
    /// Each lamp with its share of the light; the main one first.
    pub lamps: Vec<(Light, f32)>,
    /// Light from all sides, as a share of the lamps'.
    pub ambient: f32,
    pub zoom: f32,
    /// A Gaussian's sigma in pixels. Below zero the image is sharpened.
    pub blur: f32,
    /// The standard deviation of shot noise, over the mean brightness.
    pub noise: f32,
    /// The JPEG quality, if any.
    pub quality: Option<f32>,
    /// The logarithms of the gains of red and of blue.
    pub cast: [f32; 2],
    /// Whether the pieces are real photographs where there are any.
    pub prefers_photographs: bool,
}

impl Conditions {
    /// `taken` is the light of some training photograph.
    pub fn random(rng: &mut Rng, taken: Option<Light>) -> Self {
        let prefers_photographs = chance(rng, knob("photo", 0.3));
        let mut lamps =
            vec![(taken.filter(|_| prefers_photographs).unwrap_or_else(|| random_light(rng)), 1.0)];
        if !prefers_photographs && chance(rng, knob("multi", 0.2)) {
            let others = if chance(rng, 0.7) { 1 } else { 3 };
            lamps.extend((0..others).map(|_| {
                (Light::new(between(rng, [0.0, 360.0]), between(rng, [20.0, 65.0])), between(rng, [0.5, 1.2]))
            }));
        }
        let drift = knob("drift", 0.5);
        let warmth = between(rng, [-0.12, 0.12]);
        let tint = 0.025 * normal(rng);
        let noise = if chance(rng, drift) {
            log_between(rng, [0.015, 0.09])
        } else {
            log_between(rng, [0.004, 0.015])
        };
        Self {
            lamps,
            ambient: if chance(rng, 0.08) { between(rng, [0.2, 1.5]) } else { log_between(rng, [knob("amb0", 0.01), knob("amb1", 0.1)]) },
            zoom: if chance(rng, drift) {
                log_between(rng, [0.77, 1.3])
            } else {
                log_between(rng, [0.96, 1.04])
            },
            blur: if chance(rng, drift * knob("pblur", 0.8)) {
                between(rng, [0.4, 1.8])
            } else {
                between(rng, [-0.4, 0.4])
            },
            noise,
            quality: chance(rng, if noise > 0.03 { 0.5 } else { 0.08 }).then(|| between(rng, [55.0, 92.0])),
            cast: [warmth + tint, tint - warmth],
            prefers_photographs,
        }
    }

    /// Each lane has a spread of about 1.
    pub fn code(&self) -> Code {
        let (mut code, total) = ([0.0; LANES], self.lamps.iter().map(|lamp| lamp.1).sum::<f32>());
        for &(light, share) in &self.lamps {
            code.iter_mut().zip(light_code(light)).for_each(|(lane, value)| *lane += value * share / total);
        }
        code[LIGHT_LANES..CONDITION_LANES].copy_from_slice(&[
            (self.blur - 0.5) / 0.6,
            (self.noise / 0.018).ln() / 0.9,
            self.zoom.ln() / 0.11,
            (self.cast[0] - self.cast[1]) / 0.14,
            (self.cast[0] + self.cast[1]) / 0.1,
            if self.quality.is_some() { 1.6 } else { -0.4 },
        ]);
        code
    }
}

fn random_light(rng: &mut Rng) -> Light {
    let draw = rng.f32();
    let slants = if draw < 0.08 {
        [0.0, 22.0]
    } else if draw < 1.0 - knob("raking", 0.27) {
        [22.0, 66.0]
    } else {
        [66.0, knob("top", 85.0)]
    };
    Light::new(between(rng, [0.0, 360.0]), between(rng, slants))
}

/// The tilt, twice the tilt, and the slant. Most textures show only twice the tilt.
pub(super) fn light_code(light: Light) -> [f32; LIGHT_LANES] {
    let (tilt, sideways) = (light.tilt().to_radians(), 2.0 * light.slant().to_radians().sin());
    let ((sin, cos), (sin2, cos2)) = (tilt.sin_cos(), (2.0 * tilt).sin_cos());
    [sideways * cos, sideways * sin, sideways * cos2, sideways * sin2, (light.slant() - 50.0) / 20.0]
}

/// The conditions, followed by the few products of them that bend the features most.
pub(super) fn with_products(mut code: Code) -> Code {
    let [_, _, cos2, sin2, slant, blur, noise, ..] = code;
    code[CONDITION_LANES..].copy_from_slice(&[slant * slant, blur * blur, blur * noise, slant * cos2, slant * sin2].map(|product| product / 2.0));
    code
}

/// A light that was found in a photograph.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct LightEstimate {
    /// Its direction.
    pub light: Light,
    /// A lamp and its opposite often look alike. This is true where they could be told apart.
    pub sided: bool,
    /// About how many places of a trained material it was found from.
    pub support: f32,
}

impl LightEstimate {
    fn from_code(code: &Code, support: f32) -> Self {
        /// The share of the sideways light that must point to one side.
        const ONE_SIDED: f32 = 0.3;
        let [x, y, cos2, sin2, slant, ..] = *code;
        let (axis, slant) = (sin2.atan2(cos2) / 2.0, (50.0 + 20.0 * slant).clamp(0.0, 89.0));
        let along = (x * axis.cos() + y * axis.sin()) / (2.0 * slant.to_radians().sin()).max(0.5);
        let tilt = axis.to_degrees() + if along < 0.0 { 180.0 } else { 0.0 };
        Self { light: Light::new(tilt, slant), sided: along.abs() > ONE_SIDED, support }
    }
}

/// What some cells say of their frame's conditions.
#[derive(Debug, Clone, Copy)]
pub(super) struct Survey {
    /// What the networks were told while they estimated.
    pub told: Code,
    /// The sum of the estimates, each times its weight.
    pub total: Code,
    pub weight: f32,
}

impl Survey {
    pub fn merged(mut self, other: &Self) -> Self {
        self.total.iter_mut().zip(other.total).for_each(|(total, more)| *total += more);
        self.weight += other.weight;
        self
    }

    pub fn estimate(&self) -> Code {
        self.total.map(|total| total / self.weight.max(1e-30))
    }

    /// The stated light or the estimated one, and the estimated camera.
    pub fn best_guess(&self) -> Code {
        /// Each place's estimate is drawn toward the usual conditions, and their mean keeps that bias.
        const UNSHRINK: f32 = 1.15;
        let mut code = self.estimate().map(|lane| lane * UNSHRINK);
        if self.told[LIGHT_STATED] > 0.0 {
            code[..LIGHT_LANES].copy_from_slice(&self.told[..LIGHT_LANES]);
        }
        code
    }

    pub fn light(&self) -> LightEstimate {
        LightEstimate::from_code(&self.estimate(), self.weight)
    }

    pub fn has_colour(&self) -> bool {
        self.told[HAS_COLOUR] > 0.0
    }

    pub fn told_with_estimate(&self) -> Code {
        let (mut told, estimate) = (self.told, self.estimate());
        if self.weight > 1.0 && knob("told", 1.0) > 0.0 {
            let first = if told[LIGHT_STATED] > 0.0 { LIGHT_LANES } else { 0 };
            told[first..CONDITION_LANES].copy_from_slice(&estimate[first..CONDITION_LANES]);
            told[ESTIMATED] = 1.0;
        }
        told
    }
}
