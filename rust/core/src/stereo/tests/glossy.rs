//! The glossy solver against the same steps for one pixel, in double precision and by finite differences.

use nalgebra::{Matrix6, Vector3, Vector6};

use super::{add_noise, is_saturated, normal_of, samples_of, spoil, uneven_rig, vectors};
use crate::image::Clipping;
use crate::stereo::fixtures::{PIXELS, Truth, solved, stack};
use crate::stereo::{Method, Scene, TypicalGloss};

const TYPICAL: TypicalGloss =
    TypicalGloss { strength: 0.08, strength_spread: 0.05, log_width: -1.3, log_width_spread: 0.4 };

/// The normal's x and y, and then these. All brightness is over the pixel's level.
type Unknowns = Vector6<f64>;
const ALBEDO: usize = 2;
const STRENGTH: usize = 3;
const LOG_WIDTH: usize = 4;
const INDIRECT: usize = 5;

fn normal(unknowns: &Unknowns) -> Vector3<f64> {
    unknowns.xy().push((1.0 - unknowns.xy().norm_squared()).sqrt())
}

fn halfway(direction: &Vector3<f64>) -> Vector3<f64> {
    (direction + Vector3::z()).normalize()
}

/// The equation of `surface::reflectance`.
fn predict(unknowns: &Unknowns, direction: &Vector3<f64>) -> f64 {
    let (width, cosine) = (unknowns[LOG_WIDTH].exp(), normal(unknowns).dot(&halfway(direction)).max(0.0));
    let ggx = (width / (cosine * cosine * (width * width - 1.0) + 1.0)).powi(2);
    let lobe = ggx / (4.0 * halfway(direction).z.powi(2));
    normal(unknowns).dot(direction).max(0.0) * (unknowns[ALBEDO] + unknowns[STRENGTH] * lobe)
        + unknowns[INDIRECT] * (0.7 + 0.3 * direction.z)
}

fn expected_error(brightness: f64) -> f64 {
    0.6 + 0.4 * brightness
}

struct Sample {
    direction: Vector3<f64>,
    value: f64,
    saturated: bool,
}

impl Sample {
    /// Below the model, a saturated sample says nothing, and a dark one may be in shadow.
    fn weight(&self, predicted: f64) -> f64 {
        match self.value > predicted {
            true => 1.0,
            false if self.saturated => 0.0,
            false => (self.value / 0.75).min(1.0).powi(2) + 1e-6,
        }
    }
}

/// Cauchy's.
fn loss(samples: &[Sample], unknowns: &Unknowns) -> f64 {
    let of_sample = |sample: &Sample| {
        let predicted = predict(unknowns, &sample.direction);
        let error = (sample.value - predicted) / expected_error((sample.value + predicted) / 2.0);
        sample.weight(predicted) * (error / 0.2).powi(2).ln_1p()
    };
    samples.iter().map(of_sample).sum()
}

#[derive(Clone, Copy)]
struct Guess {
    unknowns: Unknowns,
    prior_means: Unknowns,
    prior_precisions: Unknowns,
    /// The weighted mean of the relative errors at the last step.
    spread: f64,
}

impl Guess {
    /// A damped Gauss-Newton step in the unknowns that are `free`.
    fn step(&mut self, samples: &[Sample], free: &[usize]) {
        let (now, width) = (self.unknowns, 1.7 * self.spread + 0.008);
        let (mut matrix, mut right, mut errors, mut weights) = (Matrix6::zeros(), Vector6::zeros(), 0.0, 0.0);
        for sample in samples {
            let predicted = predict(&now, &sample.direction);
            let error = (sample.value - predicted) / expected_error(predicted);
            let outlier = error / width * if error < 0.0 { 1.3 } else { 1.0 };
            let weight = sample.weight(predicted) / (1.0 + outlier * outlier);
            (errors, weights) = (errors + weight * error.abs(), weights + weight);

            let mut slopes = Vector6::zeros();
            for &i in free {
                slopes[i] = (predict(&(now + Vector6::ith(i, 1e-8)), &sample.direction) - predicted) / 1e-8;
            }
            let precision = weight / (expected_error(predicted) * width).powi(2);
            matrix += slopes * slopes.transpose() * precision;
            right += slopes * precision * (sample.value - predicted);
        }
        for i in 0..6 {
            matrix[(i, i)] =
                1.01 * matrix[(i, i)] + if i < ALBEDO { 1.0 } else { 1e-6 } + self.prior_precisions[i];
            right[i] += self.prior_precisions[i] * (self.prior_means[i] - now[i]);
            let would_be_negative =
                [ALBEDO, STRENGTH, INDIRECT].contains(&i) && now[i] <= 0.0 && right[i] < 0.0;
            if would_be_negative || !free.contains(&i) {
                matrix[(i, i)] += 1e12;
            }
        }
        self.advance(matrix.cholesky().unwrap().solve(&right));
        self.spread = errors / weights;
    }

    /// The normal turns by at most a quarter of a radian, and the width at most doubles or halves.
    fn advance(&mut self, change: Unknowns) {
        let before = normal(&self.unknowns);
        let turn = change.xy().push(-before.xy().dot(&change.xy()) / before.z.max(0.03));
        let share = (turn.norm() / 0.25).max(change[LOG_WIDTH].abs() / 0.7).max(1.0).recip();
        let (turned, moved) = (before + turn * share, self.unknowns + change * share);
        let after = turned.xy().push(turned.z.max(0.03)).normalize();
        self.unknowns = moved.map(|value| value.max(0.0));
        (self.unknowns.x, self.unknowns.y) = (after.x, after.y);
        self.unknowns[LOG_WIDTH] = moved[LOG_WIDTH].clamp(0.0183f64.ln(), 0.74f64.ln());
    }
}

/// From the matte fit with typical gloss, and from a mirror that faces the brightest lamps.
fn search(samples: &[Sample], count: usize, level: f64, matte: Unknowns) -> Guess {
    const ALL: [usize; 6] = [0, 1, 2, 3, 4, 5];
    let strength = f64::from(TYPICAL.strength) / level;
    let spreads = [f64::from(TYPICAL.strength_spread) / level, TYPICAL.log_width_spread.into(), 0.3];
    let mut typical = Guess {
        unknowns: matte,
        prior_means: [0.0, 0.0, 0.0, strength, TYPICAL.log_width.into(), 0.0].into(),
        prior_precisions: Vector6::from_iterator([0.0; 3].into_iter().chain(spreads.map(|s| s.powi(-2)))),
        spread: 1.0,
    };
    (typical.unknowns[ALBEDO], typical.unknowns[STRENGTH]) = (0.7 * matte[ALBEDO].min(1.5), strength);

    let mut mirror = typical;
    let facing: Vector3<f64> = samples.iter().map(|each| halfway(&each.direction) * each.value.powi(4)).sum();
    (mirror.unknowns.x, mirror.unknowns.y) = (facing.normalize().x, facing.normalize().y);
    (mirror.prior_precisions[STRENGTH], mirror.prior_precisions[LOG_WIDTH]) = (0.0, 1.0);

    for guess in [&mut typical, &mut mirror] {
        guess.step(samples, &[ALBEDO, STRENGTH, INDIRECT]);
        (0..3).for_each(|_| guess.step(samples, &ALL));
    }
    let handicap = 1.1 + 5.0 / count as f64;
    let mirror_wins = handicap * loss(samples, &mirror.unknowns) < loss(samples, &typical.unknowns);
    let mut best = if mirror_wins { mirror } else { typical };
    (0..3).for_each(|_| best.step(samples, &ALL));
    best
}

/// The pixels whose maps differ from the plain fit's, and those that the plain fit finds glossy.
fn differing_and_glossy(material: [f32; 4], damage: fn(&mut [f32])) -> [usize; 2] {
    const COUNT: usize = 14;
    let lights = uneven_rig(COUNT);
    let mut levels = Truth::new(material).photographs(&lights);
    damage(&mut levels);
    let scene = Scene::new(stack(&levels).with_clipping(Clipping::AtWhite), &lights, None).unwrap();
    let [matte, found] = [scene, scene.with_gloss(TYPICAL)].map(|scene| solved(&scene, Method::Robust));

    let (mut differing, mut glossy) = (0, 0);
    // A matte fit that faces away has no slopes to start the plain fit from.
    for pixel in (0..PIXELS).step_by(7).filter(|&pixel| normal_of(&matte, pixel).z > 0.03) {
        let seen = vectors(&lights).into_iter().zip(samples_of(&levels, pixel));
        let sample = |(light, value): (Vector3<f64>, f64)| Sample {
            direction: light.normalize(),
            value: value.max(0.0) / light.norm(),
            saturated: is_saturated(value),
        };
        let mut samples: Vec<Sample> = seen.filter(|(_, value)| value.is_finite()).map(sample).collect();
        let level = (samples.iter().map(|sample| sample.value.sqrt()).sum::<f64>() / COUNT as f64).powi(2);
        samples.iter_mut().for_each(|sample| sample.value /= level);

        let (start, albedo) = (normal_of(&matte, pixel), f64::from(matte.maps[2][pixel]) / level);
        let mut fit = Unknowns::from([start.x, start.y, albedo, 0.0, TYPICAL.log_width.into(), 0.0]);
        let (mut residual, mut valid) = (matte.residual[pixel].into(), !matte.not_valid.contains(&pixel));
        let (best, matte_loss) = (search(&samples, COUNT, level, fit), loss(&samples, &fit));
        if 0.2 * (matte_loss / COUNT as f64).sqrt() > 0.02 && loss(&samples, &best.unknowns) < matte_loss {
            // Three more unknowns take up as many samples' noise.
            residual = best.spread * ((COUNT - 3) as f64 / (COUNT - 6) as f64).sqrt();
            (fit, valid, glossy) = (best.unknowns, residual < 0.15, glossy + 1);
        }
        let expected =
            [level * fit[ALBEDO], level * fit[STRENGTH], (fit[LOG_WIDTH] / 2.0).exp(), level * fit[INDIRECT]];
        let near = |found: f32, expected: f64| (f64::from(found) - expected).abs() < 2e-4;
        let agrees = (normal_of(&found, pixel) - normal(&fit)).norm() < 2e-4
            && found.maps[2..].iter().zip(expected).all(|(map, expected)| near(map[pixel], expected))
            && near(found.residual[pixel], residual)
            && found.not_valid.contains(&pixel) != valid;
        differing += usize::from(!agrees);
    }
    [differing, glossy]
}

/// Rounding may tip a choice between two guesses, and so change a pixel's whole fit.
const MOST_DIFFERING: usize = 2;

#[test]
fn plastic_and_metal_get_the_plain_fit_through_shadows_and_saturation() {
    for material in [[0.4, 0.05, 0.4, 0.05], [0.02, 0.2, 0.45, 0.0], [0.1, 0.01, 0.2, 0.0]] {
        let [differing, glossy] = differing_and_glossy(material, spoil);
        assert!(differing <= MOST_DIFFERING && glossy > 60, "{material:?}: {differing} of {glossy}");
    }
}

#[test]
fn a_pixel_keeps_its_matte_fit_while_that_misses_by_little() {
    let [differing, glossy] = differing_and_glossy([0.6, 0.0, 1.0, 0.0], |levels| add_noise(levels, 0.01));
    assert!(differing <= MOST_DIFFERING && (10..80).contains(&glossy), "{differing} of {glossy}");
}
