//! All that is measured on one patch.

use num_complex::Complex32;

use super::bands::{self, Bands};
use super::shapes::{self, Shapes};
use crate::features::patches::Patch;
use crate::runtime::parallel::for_each;

pub(crate) struct Descriptor {
    /// Those of the table. A turn leaves them alone.
    pub features: Vec<f32>,
    /// Of each band of the gradient, then of the albedo. A turn shifts their phases.
    pub harmonics: Vec<Complex32>,
    /// Whether the patch shows nothing but a camera's noise.
    pub blank: bool,
}

impl Descriptor {
    pub fn of(patch: &Patch) -> Self {
        let (mut spectral, mut spatial) = (Bands::default(), Shapes::default());
        let halves: [&mut (dyn FnMut() + Send); 2] =
            [&mut || spectral = bands::measure(patch), &mut || spatial = shapes::measure(patch)];
        for_each(halves, |half| half());
        Self {
            features: [spectral.features, spatial.features].concat(),
            harmonics: spectral.harmonics,
            blank: spectral.could_be_noise && !spatial.has_relief,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::f32::consts::TAU;

    use fastrand::Rng;

    use super::*;
    use crate::features::descriptor::bands::{HARMONICS, centre};
    use crate::features::descriptor::names;
    use crate::image::Plane;
    use crate::stats::random::normal;

    /// Ridges across the direction of 30 degrees, with noise in every field.
    fn ridges(depth: f32, markings: f32, noise: f32) -> Descriptor {
        let (sin, cos) = 30f32.to_radians().sin_cos();
        let wave = |y: usize, x: usize| (TAU * centre(5) * (x as f32 * cos - y as f32 * sin)).sin();
        let mut rng = Rng::with_seed(1);
        let fields = [(0.0, depth * cos), (0.0, depth * sin), (1.0, markings)].map(|(mean, amplitude)| {
            let mut field = Plane::from_fn([128; 2], |y, x| mean + amplitude * wave(y, x));
            field.iter_mut().for_each(|value| *value += noise * normal(&mut rng));
            field
        });
        Descriptor::of(&Patch::of_fields(fields, None))
    }

    fn check(found: &Descriptor, name: &str, expected: f32, tolerance: f32) {
        let value = found.features[names().iter().position(|known| known == name).unwrap()];
        assert!((value - expected).abs() < tolerance, "{name} is {value}, not {expected}");
    }

    #[test]
    fn ridges_have_the_statistics_of_a_sine() {
        let (found, mean_size) = (ridges(0.2, 0.1, 0.0), 4.0 / TAU);
        let spikiness = (0.5 / mean_size.powi(2)).ln();
        check(&found, "slope, level 0", (0.2 * mean_size).ln(), 0.02);
        check(&found, "bend, level 0", (0.2 * mean_size * TAU * centre(5)).ln(), 0.07);
        check(&found, "steep slopes, level 0", 2.0 * spikiness, 0.02);
        check(&found, "sharp bends, level 1", spikiness, 0.02);
        check(&found, "twist over bend, level 0", 0.0, 0.02);
        check(&found, "bend on slopes, level 0", mean_size / mean_size.powi(2), 0.03);
        check(&found, "albedo contrast, level 0", (0.1 * mean_size + 0.003).ln(), 0.02);
        check(&found, "first harmonic, band 5", 1.0, 0.02);
        assert!((found.harmonics[5 * HARMONICS].arg().to_degrees() - 60.0).abs() < 2.0);
    }

    #[test]
    fn noise_has_its_own_level_in_every_band_and_is_blank() {
        let found = ridges(0.0, 0.0, 0.05);
        check(&found, "gradient level, band 7", 0.5 * (1.08 * 2.0 * 0.05f32.powi(2)).ln(), 0.06);
        check(&found, "albedo level, band 8", 0.5 * (1.08 * 0.05f32.powi(2)).ln(), 0.06);
        assert!(found.blank && ridges(0.0, 0.0, 0.0).blank);
        assert!(!ridges(0.003, 0.0, 0.002).blank && !ridges(0.0, 0.05, 0.01).blank);
    }
}
