//! The test of novelty: a limit on the distance from a class, learnt from the classes themselves.
//!
//! Samples that were held out of training show how far a class's own lie from it. The same samples, measured
//! from the nearest other class, show how far a stranger lies. A logistic regression on the logarithm of the
//! distance parts the two.

use nalgebra::{Matrix2, Vector2};

use super::median::quantile;

/// However far strangers lie, the limit is at most this many times what `most_rejected` asks for.
const LAXEST: f32 = 6.0;
/// Nor does it go beyond this share of the samples of other classes.
const MOST_ACCEPTED: f32 = 0.9;
/// The penalty on the regression's squared slope, which would grow for ever where the two sets lie apart.
const RIDGE: f64 = 1e-4;
const NEWTON_STEPS: usize = 20;

/// What a task expects of its queries.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Expected {
    /// The share of them that is of no class.
    pub untrained: f32,
    /// The greatest share of the held-out samples that may be rejected, where strangers are hard to tell.
    pub most_rejected: f32,
    /// Few classes show little of what strangers are like. They are then taken to be this many times as far as a
    /// class's own samples, with a weight of one over the square of the number of classes.
    pub strangeness: f32,
}

/// Turns a distance into a novelty, which is 1 at the limit.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Limit {
    distance: f32,
    /// The odds that a query is untrained are its novelty to this power.
    power: f32,
}

impl Limit {
    /// From the distances of held-out samples from their `own` class, of which there are some, and from the
    /// nearest of the `others`. Any positive measure of distance will do.
    pub fn learn(own: &[f32], others: &[f32], classes: usize, expected: Expected) -> Self {
        let least = quantile(&mut own.to_vec(), 1.0 - expected.most_rejected);
        let assumed = if others.is_empty() { 1.0 } else { (classes as f32).powi(-2) };
        let points = |distances: &[f32], factor: f32, share: f32, is_stranger: bool| -> Vec<Point> {
            let weight = f64::from(share) / distances.len() as f64;
            let point = |it: &f32| Point { at: f64::from(it * factor / least).ln(), weight, is_stranger };
            distances.iter().map(point).collect()
        };
        let [intercept, slope] = logistic(
            &[
                points(own, 1.0, 1.0 - expected.untrained, false),
                points(own, expected.strangeness, expected.untrained * assumed, true),
                points(others, 1.0, expected.untrained * (1.0 - assumed), true),
            ]
            .concat(),
        );
        // Classes that are all alike give no slope.
        let power = slope.max(1.0);
        // Where few strangers are expected, and they lie among a class's own, it never pays to reject. But not all
        // strangers will be as close as the classes are to each other.
        let most =
            if others.is_empty() { LAXEST } else { quantile(&mut others.to_vec(), MOST_ACCEPTED) / least };
        let beyond = (-intercept / power).exp().min(most).clamp(1.0, LAXEST);
        Self { distance: least * beyond, power }
    }

    /// At which novelty is 1.
    pub fn distance(&self) -> f32 {
        self.distance
    }

    pub fn novelty(&self, distance: f32) -> f32 {
        distance / self.distance
    }

    /// The chance that a query of this `novelty` is of one of the classes.
    pub fn chance_of_trained(&self, novelty: f32) -> f32 {
        (1.0 + novelty.powf(self.power)).recip()
    }
}

#[derive(Clone, Copy)]
struct Point {
    at: f64,
    weight: f64,
    is_stranger: bool,
}

/// The intercept and the slope of the log odds of a stranger, by Newton's method.
fn logistic(points: &[Point]) -> [f32; 2] {
    let mut line = Vector2::zeros();
    for _ in 0..NEWTON_STEPS {
        let mut curvature = Matrix2::identity() * RIDGE;
        let mut gradient = curvature * line;
        for point in points {
            let input = Vector2::new(1.0, point.at);
            let chance = (1.0 + (-line.dot(&input)).exp()).recip();
            gradient += input * (point.weight * (chance - f64::from(point.is_stranger)));
            curvature += input * input.transpose() * (point.weight * chance * (1.0 - chance));
        }
        line -= curvature.try_inverse().unwrap_or_default() * gradient;
    }
    line.cast::<f32>().into()
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::stats::random::factor;

    const EVEN: Expected = Expected { untrained: 0.5, most_rejected: 0.5, strangeness: 6.0 };

    /// Log-normal, with a spread of 0.5.
    fn around(middle: f32, seed: u64) -> Vec<f32> {
        let mut rng = Rng::with_seed(seed);
        (0..4000).map(|_| middle * factor(&mut rng, 0.5)).collect()
    }

    #[test]
    fn between_two_log_normal_sets_the_limit_and_the_odds_are_those_of_bayes() {
        let limit = Limit::learn(&around(10.0, 0), &around(40.0, 1), 100, EVEN);
        assert!((limit.novelty(20.0) - 1.0).abs() < 0.03, "{limit:?}");
        assert!((limit.power - 4f32.ln() / 0.25).abs() < 0.3, "{limit:?}");
        assert_eq!(limit.chance_of_trained(1.0), 0.5);
    }

    #[test]
    fn classes_that_are_alike_or_alone_still_accept_their_own_and_reject_what_is_far() {
        let (own, expected) =
            (around(10.0, 0), Expected { untrained: 0.3, most_rejected: 0.04, strangeness: 6.0 });
        for (others, classes) in [(around(10.0, 1), 2), (around(12.0, 1), 50), (Vec::new(), 1)] {
            let limit = Limit::learn(&own, &others, classes, expected);
            assert!(own.iter().filter(|&&it| limit.novelty(it) > 1.0).count() <= 161);
            assert!(limit.novelty(200.0) > 1.0, "{limit:?}");
        }
    }
}
