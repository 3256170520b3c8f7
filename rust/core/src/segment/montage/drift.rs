//! The light and the camera of one training montage, drawn at random from what real stations meet.

use fastrand::Rng;

use crate::image::Light;
use crate::runtime::simd::LANES;
use crate::segment::conditions::{CONDITION_LANES, Code, LIGHT_LANES, light_code};
use crate::stats::random::{Mixture, between, chance, normal};

const ANY_TILT: [f32; 2] = [0.0, 360.0];
/// In degrees. Raking light is the hardest, so it is drawn more often than it is met.
const SLANT: Mixture = Mixture(&[(0.08, [0.0, 22.0]), (0.6, [22.0, 66.0]), (0.32, [66.0, 87.0])]);
/// The share of montages that use real photographs. They hold the shadows and highlights that a render lacks.
const OF_PHOTOGRAPHS: f32 = 0.22;
/// Lamps besides the main one: how many, their slant, and their power.
const OTHER_LAMPS: Mixture = Mixture(&[(0.8, [0.0, 0.0]), (0.14, [1.0, 1.0]), (0.06, [3.0, 3.0])]);
const OTHER_SLANT: [f32; 2] = [20.0, 65.0];
const OTHER_POWER: [f32; 2] = [0.5, 1.2];
/// In each of these, the first range is a steady station and the second one that has drifted.
const AMBIENT: Mixture = Mixture(&[(0.92, [0.01, 0.1]), (0.08, [0.3, 1.5])]);
const ZOOM: Mixture = Mixture(&[(0.5, [0.96, 1.04]), (0.5, [0.77, 1.3])]);
const BLUR: Mixture = Mixture(&[(0.6, [-0.4, 0.4]), (0.4, [0.4, 1.8])]);
/// The same, and then a picture that was denoised or scaled down.
const NOISE: Mixture = Mixture(&[(0.425, [0.004, 0.015]), (0.425, [0.015, 0.09]), (0.15, [0.0005, 0.004])]);
/// Noise much below this changes no feature.
const UNSEEN_NOISE: f32 = 0.004;
/// Cheap cameras are noisy, and save JPEG. These are the chances of it below and above that noise.
const CHEAP_NOISE: f32 = 0.03;
const JPEG_CHANCES: [f32; 2] = [0.08, 0.5];
const QUALITY: [f32; 2] = [55.0, 92.0];
/// The white balance, in logarithms: red against blue, and the spread of both against green.
const WARMTH: [f32; 2] = [-0.12, 0.12];
const TINT: f32 = 0.025;
/// The mean and the spread that the draws give to each of the camera's lanes, in the order of [`Conditions::code`].
const CAMERA_SCALES: [[f32; 2]; CONDITION_LANES - LIGHT_LANES] =
    [[0.5, 0.6], [-4.0, 0.8], [0.0, 0.11], [0.0, 0.14], [0.0, 0.1], [0.2, 0.5]];

/// What all the pieces of one training montage share.
pub(in crate::segment) struct Conditions {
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
        let prefers_photographs = chance(rng, OF_PHOTOGRAPHS);
        let drawn = Light::new(between(rng, ANY_TILT), SLANT.uniform(rng));
        let mut lamps = vec![(taken.filter(|_| prefers_photographs).unwrap_or(drawn), 1.0)];
        for _ in 0..if prefers_photographs { 0 } else { OTHER_LAMPS.uniform(rng) as usize } {
            lamps.push((
                Light::new(between(rng, ANY_TILT), between(rng, OTHER_SLANT)),
                between(rng, OTHER_POWER),
            ));
        }
        let (warmth, tint, noise) = (between(rng, WARMTH), TINT * normal(rng), NOISE.logarithmic(rng));
        Self {
            lamps,
            ambient: AMBIENT.logarithmic(rng),
            zoom: ZOOM.logarithmic(rng),
            blur: BLUR.uniform(rng),
            noise,
            quality: chance(rng, JPEG_CHANCES[usize::from(noise > CHEAP_NOISE)])
                .then(|| between(rng, QUALITY)),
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
        let [red, blue] = self.cast;
        let camera = [
            self.blur,
            (self.noise + UNSEEN_NOISE).ln(),
            self.zoom.ln(),
            red - blue,
            red + blue,
            self.quality.is_some().into(),
        ];
        for ((lane, value), [mean, spread]) in code[LIGHT_LANES..].iter_mut().zip(camera).zip(CAMERA_SCALES) {
            *lane = (value - mean) / spread;
        }
        code
    }
}
