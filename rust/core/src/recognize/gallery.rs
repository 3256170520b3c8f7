//! The default recognizer: a quick pass over all classes, then a close look at the few nearest.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::answer::{Match, ranked};
use super::piece::{Kind, Measured, Piece};
use super::rotation::AngularTemplate;
use super::samples::{Samples, gaussian, pooled};
use super::signature::Signature;
use super::strangers::{Metric, Strangers};
use crate::features::descriptor::colour::{COLOUR_FEATURES, Colour};
use crate::runtime::deferred::Deferred;
use crate::runtime::error::{Error, Result};
use crate::runtime::parallel::map_pair;
use crate::runtime::simd::dot;
use crate::stats::Gaussian;

/// The factor on the costs of texture that makes the chances of the classes honest. `tools/fit_recognizer.py` fits it.
const TEMPER: f32 = 0.16;
/// The degrees of freedom of Student's t. Its heavy tails forgive a piece that is unlike the trained ones.
const FREEDOM: f32 = 30.0;
/// The share of a class's own covariance; the rest is that of all classes, which is steadier.
const OWN_SHARE: f64 = 0.2;
/// Even the camera that trained changes a little, by this share of the variance of all cameras. A photograph
/// changes with its lamp too.
const STEADY_SHARE_OF_SURFACES: f64 = 0.02;
const STEADY_SHARE_OF_PHOTOGRAPHS: f64 = 0.05;
/// In nats. Most queries come from the camera that trained, and many materials differ in nothing but their scale.
const COST_OF_A_CHANGE: f32 = 6.0;
/// The share of each variance that is added, for what few samples do not show.
const UNSEEN_VARIANCE: f64 = 0.001;
/// A covariance from few samples overstates how narrow a class is, so its determinant counts only in part.
const DETERMINANT_WEIGHT: f32 = 0.5;
/// A cast of 10% is a little over one standard deviation. Noise and gloss change the variation of colour.
const COLOUR_TOLERANCE: Colour = [0.08, 0.08, 0.25, 0.25];
/// The limit for colour: chi-squared with four degrees of freedom passes it once in 3,000 times.
const COLOUR_LIMIT: f32 = 5.25;
/// Classes that get a close look.
const SHORTLIST: usize = 7;
/// Keeps the others strictly behind those.
const BEHIND: f32 = 1e-3;

/// Classes of one kind. All that it derives from them is made on first use, so adding one is cheap.
pub(super) struct Gallery {
    classes: Vec<Arc<Signature>>,
    /// For each size of tile that every class holds.
    sizes: Vec<Deferred<AtSize>>,
}

/// The classes at one size of tile.
struct AtSize {
    /// The mean of their covariances: under one camera, and over all cameras.
    pooled: [DMatrix<f64>; 2],
    metric: Metric,
    strangers: Strangers,
    close_looks: Vec<Deferred<CloseLook>>,
}

/// One class at one size of tile.
struct CloseLook {
    /// Under the camera that trained, where tight limits tell look-alikes apart; and under any camera.
    gaussians: [Gaussian; 2],
    angles: AngularTemplate,
}

impl AtSize {
    fn new(classes: &[Arc<Signature>], size: usize) -> Result<Self> {
        let samples: Vec<Samples> = classes.iter().map(|class| class.samples(size)).collect();
        let pooled = map_pair([true, false], |is_steady| {
            pooled(samples.iter().map(|it| if is_steady { it.steady_covariance() } else { it.covariance() }))
        });
        Ok(Self {
            metric: Metric::new(&samples, &pooled[1])?,
            strangers: Strangers::learn(&samples, classes[0].kind(), |class| classes[class].is_one_tile())?,
            close_looks: classes.iter().map(|_| Deferred::default()).collect(),
            pooled,
        })
    }
}

impl CloseLook {
    fn new(class: &Signature, size: usize, pooled: &[DMatrix<f64>; 2]) -> Result<Self> {
        let samples = class.samples(size);
        let changed = samples.covariance() * OWN_SHARE + &pooled[1] * (1.0 - OWN_SHARE);
        let steady = samples.steady_covariance() * OWN_SHARE + &pooled[0] * (1.0 - OWN_SHARE);
        let share = match class.kind() {
            Kind::Surface => STEADY_SHARE_OF_SURFACES,
            Kind::Photograph => STEADY_SHARE_OF_PHOTOGRAPHS,
        };
        let steady = steady * (1.0 - share) + &changed * share;
        let gaussians = [
            gaussian(&samples.mean_as_given(), &steady, UNSEEN_VARIANCE)?,
            gaussian(&samples.mean(), &changed, UNSEEN_VARIANCE)?,
        ];
        Ok(Self { gaussians, angles: class.angular_template(size) })
    }

    /// Minus the logarithm of the likelihood under the likelier camera, but for a constant.
    fn cost(&self, features: &[f32]) -> f32 {
        let [steady, changed] = self.gaussians.each_ref().map(|gaussian| {
            let whitened = gaussian.whiten(features);
            student_cost(dot(&whitened, &whitened) as f32, features.len())
                + DETERMINANT_WEIGHT * gaussian.half_log_det(features.len())
        });
        steady.min(changed + COST_OF_A_CHANGE)
    }
}

impl Gallery {
    /// Of at least one class.
    pub fn new(classes: Vec<Arc<Signature>>) -> Result<Self> {
        let sizes =
            classes.iter().map(|class| class.sizes()).min().ok_or(Error::Empty("the list of classes"))?;
        Ok(Self { classes, sizes: (0..sizes).map(|_| Deferred::default()).collect() })
    }

    /// Compares the mean of the largest tiles that the query and every class hold. `pieces` are views of one sample.
    pub fn recognize(&self, pieces: &[Piece]) -> Result<Match> {
        let (size, Measured { features, harmonics, colour, blank }) =
            Measured::of_whole(pieces, self.sizes.len())?;
        let at_size = self.sizes[size].get_or_make(|| AtSize::new(&self.classes, size))?;
        let close_look = |class: usize| {
            at_size.close_looks[class]
                .get_or_make(|| CloseLook::new(&self.classes[class], size, &at_size.pooled))
        };
        let colour_distances: Vec<f32> =
            self.classes.iter().map(|class| colour_distance(colour, class.colour(size))).collect();
        let with_colour = |class: usize, of_texture: f32| {
            TEMPER * of_texture + student_cost(colour_distances[class], COLOUR_FEATURES.len())
        };

        let distances = at_size.metric.distances(&features);
        let quick_cost = |class: usize| with_colour(class, student_cost(distances[class], features.len()));
        let mut costs: Vec<f32> = (0..distances.len()).map(quick_cost).collect();
        refine_the_best(&mut costs, |class| Ok(with_colour(class, close_look(class)?.cost(&features))))?;
        let mut ranking = ranked(&costs, 1.0);

        let best = ranking[0].0;
        let compared_colour = colour.is_some() && self.classes[best].colour(size).is_some();
        let of_colour = f32::from(compared_colour) * colour_distances[best]
            / (COLOUR_FEATURES.len() as f32 * COLOUR_LIMIT);
        let novelty =
            if blank { f32::INFINITY } else { at_size.strangers.novelty(&distances, best).max(of_colour) };
        let trained = at_size.strangers.limit.chance_of_trained(novelty);
        ranking.iter_mut().for_each(|(_, chance)| *chance *= trained);
        Ok(Match { ranking, novelty, rotation: close_look(best)?.angles.turn(&harmonics) })
    }
}

/// Minus the logarithm of Student's t at a squared distance, but for a constant.
fn student_cost(distance: f32, features: usize) -> f32 {
    0.5 * (FREEDOM + features as f32) * (distance / FREEDOM).ln_1p()
}

/// Replaces the lowest costs by closer ones. The others rank behind those, in the order that they had.
fn refine_the_best(costs: &mut [f32], close_cost: impl Fn(usize) -> Result<f32>) -> Result<()> {
    let mut order: Vec<usize> = (0..costs.len()).collect();
    let count = SHORTLIST.min(costs.len());
    order.select_nth_unstable_by(count - 1, |&a, &b| costs[a].total_cmp(&costs[b]));
    let (shortlist, others) = order.split_at(count);
    let (last_quick, mut last_close) = (costs[shortlist[count - 1]], f32::MIN);
    for &class in shortlist {
        costs[class] = close_cost(class)?;
        last_close = last_close.max(costs[class]);
    }
    others.iter().for_each(|&class| costs[class] += last_close - last_quick + BEHIND);
    Ok(())
}

/// In squared standard deviations. Where either side is grey, it is what a true match has on average.
fn colour_distance(seen: Option<Colour>, class: Option<[Colour; 2]>) -> f32 {
    let (Some(seen), Some([means, variances])) = (seen, class) else { return COLOUR_FEATURES.len() as f32 };
    let term = |i: usize| (seen[i] - means[i]).powi(2) / (variances[i].abs() + COLOUR_TOLERANCE[i].powi(2));
    (0..seen.len()).map(term).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortlist_is_reordered_and_the_rest_stay_behind_it() {
        let mut costs = [9.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0];
        refine_the_best(&mut costs, |class| Ok(100.0 - class as f32)).unwrap();
        let expected = [101.0, 99.0, 98.0, 97.0, 96.0, 95.0, 94.0, 93.0, 100.0];
        assert!(costs.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 0.01));
    }

    #[test]
    fn colour_is_measured_against_the_class_s_scatter_and_a_cast() {
        let class = [[0.5, 0.0, 0.0, 0.0], [0.0036, 0.0, 0.0, 0.0]];
        assert!((colour_distance(Some([0.7, 0.0, 0.0, 0.25]), Some(class)) - 5.0).abs() < 1e-4);
        assert_eq!([colour_distance(None, Some(class)), colour_distance(Some([0.7; 4]), None)], [4.0; 2]);
    }
}
