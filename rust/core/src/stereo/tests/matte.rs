//! The matte solvers against the same equations for one pixel, in double precision.

use nalgebra::{Matrix3, Vector3};

use super::{is_saturated, normal_of, samples_of, spoil, uneven_rig, vectors};
use crate::image::Clipping;
use crate::stereo::fixtures::{PIXELS, Truth, solved, stack};
use crate::stereo::{Method, Scene};

/// The weight that a useless sample keeps.
const TRACE: f64 = 1e-5;

/// One pixel while it is fitted. Samples and fit are over the mean sample.
struct Pixel<'a> {
    lights: &'a [Vector3<f64>],
    values: Vec<f64>,
    /// 1, or next to nothing for a sample that is lost or saturated.
    usable: Vec<f64>,
    weights: Vec<f64>,
    /// Albedo times the normal.
    fit: Vector3<f64>,
}

impl Pixel<'_> {
    fn gap(&self, k: usize) -> f64 {
        self.values[k] - self.fit.dot(&self.lights[k])
    }

    /// One step of weighted least squares, with Levenberg's damping as a share of the trace.
    fn correct(&mut self, damping: f64) {
        let (mut matrix, mut right) = (Matrix3::zeros(), Vector3::zeros());
        for (k, light) in self.lights.iter().enumerate() {
            matrix += light * light.transpose() * self.weights[k];
            right += light * self.weights[k] * self.gap(k);
        }
        self.fit += (matrix + Matrix3::identity() * damping * matrix.trace()).try_inverse().unwrap() * right;
    }

    fn reweigh(&mut self, weight: impl Fn(&Self, usize) -> f64) {
        self.weights = (0..self.values.len()).map(|k| self.usable[k] * weight(self, k)).collect();
    }

    /// The weighted mean of a power of the errors. No prediction is below `darkest`.
    fn mean_error(&self, power: i32, darkest: f64) -> f64 {
        let error = |k: usize| self.values[k] - self.fit.dot(&self.lights[k]).max(darkest);
        let total: f64 = (0..self.values.len()).map(|k| self.weights[k] * error(k).abs().powi(power)).sum();
        total / self.weights.iter().sum::<f64>()
    }

    /// Dark samples start with little weight. Then come Cauchy's weights, ever less biased against shadows.
    fn fit_many(&mut self) {
        self.reweigh(|pixel, k| pixel.values[k].clamp(0.0, 1.0).powi(2) + TRACE);
        self.correct(DAMPING);
        for shadow_bias in [1.7, 1.5, 1.35, 1.2, 1.1] {
            let albedo = self.fit.norm();
            let width = 1.7 * self.mean_error(1, 0.0) + 0.008 * albedo;
            self.reweigh(|pixel, k| {
                let outlier = pixel.gap(k) / width * if pixel.gap(k) < 0.0 { shadow_bias } else { 1.0 };
                let darker = pixel.fit.dot(&pixel.lights[k]).min(pixel.values[k]);
                (darker / (0.1 * albedo)).clamp(TRACE, 1.0) / (1.0 + outlier * outlier)
            });
            self.correct(DAMPING);
        }
    }

    /// Only a sample that is far darker than the next darkest loses weight.
    fn weigh_four(&mut self) {
        let mut sorted = self.values.clone();
        sorted.sort_by(f64::total_cmp);
        self.reweigh(|pixel, k| {
            let lit_from = sorted[1].max(1e-6) * if pixel.gap(k) < 0.0 { 0.5 } else { 0.12 };
            (pixel.values[k] / lit_from).clamp(0.0, 1.0).powi(4) + TRACE
        });
    }
}

const DAMPING: f64 = 2e-4;

/// Albedo times the normal, and the residual over the albedo.
fn plain_fit(lights: &[Vector3<f64>], samples: &[f64], robust: bool) -> (Vector3<f64>, f64) {
    let finite: Vec<f64> = samples.iter().copied().filter(|sample| sample.is_finite()).collect();
    let mean = finite.iter().map(|sample| sample.abs()).sum::<f64>() / finite.len() as f64;
    let usable =
        |&sample: &f64| if robust && is_saturated(sample) { TRACE } else { sample.is_finite().into() };
    let mut pixel = Pixel {
        lights,
        values: samples.iter().map(|sample| if sample.is_finite() { sample / mean } else { 1.0 }).collect(),
        usable: samples.iter().map(usable).collect(),
        weights: vec![1.0; lights.len()],
        fit: Vector3::zeros(),
    };
    pixel.correct(0.0);
    if robust && lights.len() > 4 {
        pixel.fit_many();
    } else {
        pixel.reweigh(|_, _| 1.0);
        pixel.correct(DAMPING);
        if robust {
            pixel.weigh_four();
        }
        (0..2).for_each(|_| pixel.correct(DAMPING));
    }
    let squared_error = pixel.mean_error(2, if robust { 0.0 } else { f64::MIN });
    (pixel.fit * mean, squared_error.sqrt() / pixel.fit.norm())
}

/// With `lost` false every sample is finite, and least squares then takes its quicker path.
fn assert_follows_its_equations(method: Method, count: usize, lost: bool) {
    let (lights, robust) = (uneven_rig(count), method == Method::Robust);
    let mut levels = Truth::matte().photographs(&lights);
    spoil(&mut levels);
    levels.iter_mut().filter(|level| level.is_nan() && !lost).for_each(|level| *level = 0.0);
    let scene = Scene::new(stack(&levels).with_clipping(Clipping::AtWhite), &lights, None).unwrap();
    let found = solved(&scene, method);

    for pixel in 0..PIXELS {
        let samples = samples_of(&levels, pixel);
        let usable = || samples.iter().filter(|&&sample| sample.is_finite() && !is_saturated(sample));
        assert_eq!(found.not_measured.contains(&pixel), usable().count() < 3, "{samples:?}");
        let (fit, residual) = plain_fit(&vectors(&lights), &samples, robust);
        if usable().count() < 3 || fit.z < 0.01 {
            assert!(found.not_valid.contains(&pixel));
            continue;
        }
        let gap = normal_of(&found, pixel) * f64::from(found.maps[2][pixel]) - fit;
        assert!(gap.norm() < 3e-4, "{method:?}: {samples:?} is off by {gap}");
        assert!((f64::from(found.residual[pixel]) - residual).abs() < 3e-4, "{method:?}: {samples:?}");

        let lit = usable().filter(|&&sample| sample > 0.0).count() >= 3;
        let sound = if robust { residual < 0.15 } else { !samples.iter().copied().any(is_saturated) };
        let gentle = fit.normalize().z > 85f64.to_radians().cos();
        assert_eq!(!found.not_valid.contains(&pixel), lit && sound && gentle, "{method:?}: {samples:?}");
    }
}

#[test]
fn least_squares_counts_all_finite_samples_alike() {
    for (count, lost) in [(4, false), (4, true), (7, false), (7, true)] {
        assert_follows_its_equations(Method::LeastSquares, count, lost);
    }
}

#[test]
fn among_four_samples_only_a_deep_shadow_or_saturation_loses_weight() {
    assert_follows_its_equations(Method::Robust, 4, true);
}

#[test]
fn from_five_samples_the_weights_are_cauchys() {
    for count in [5, 9] {
        assert_follows_its_equations(Method::Robust, count, true);
    }
}
