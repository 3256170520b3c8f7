//! How far a query lies from each class under the covariance that they share, and how far is too far.

use nalgebra::DMatrix;

use super::piece::Kind;
use super::samples::{FOLDS, Samples, gaussian, pooled, squared_distance};
use crate::runtime::error::Result;
use crate::runtime::parallel::map;
use crate::stats::Gaussian;
use crate::stats::novelty::{Expected, Limit};

/// A photograph shows less than a surface, so rejecting its strangers costs more of its own.
const OF_SURFACES: Expected = Expected { untrained: 1.0 / 6.0, most_rejected: 0.01, strangeness: 6.0 };
const OF_PHOTOGRAPHS: Expected = Expected { untrained: 0.3, most_rejected: 0.04, ..OF_SURFACES };
/// The share of each variance that is added. Without it, the distance would hang on the steadiest mixtures of
/// features, which any small change of the camera upsets.
const UNSEEN_VARIANCE: f64 = 0.1;
/// An uneven class's own samples lie further from it. Its limit follows their mean only to this power, since they are few.
const FOLLOWING: f32 = 0.75;
/// Only copies can be held out of a class of one tile. Other pieces lie about this many times as far.
const BEYOND_COPIES: f32 = 12.0;
/// About the most samples that are held out in one fold, of all the classes; and the fewest of any one.
const MOST_HELD_OUT: usize = 3000;
const FEWEST_OF_A_CLASS: usize = 4;
/// Keeps the logarithm of a distance finite.
const NEAREST: f32 = 1e-3;

/// The classes' means, under one covariance.
pub(super) struct Metric {
    common: Gaussian,
    whitened_means: Vec<Vec<f32>>,
}

impl Metric {
    pub fn new(classes: &[Samples], covariance: &DMatrix<f64>) -> Result<Self> {
        let means: Vec<Vec<f32>> = classes.iter().map(Samples::mean).collect();
        let common = gaussian(&means[0], covariance, UNSEEN_VARIANCE)?;
        Ok(Self { whitened_means: means.iter().map(|mean| common.whiten(mean)).collect(), common })
    }

    /// The squared Mahalanobis distance from each class.
    pub fn distances(&self, features: &[f32]) -> Vec<f32> {
        let seen = self.common.whiten(features);
        self.whitened_means.iter().map(|mean| squared_distance(&seen, mean) + NEAREST).collect()
    }
}

/// The distance from one class, times its ratio to the mean distance from all.
///
/// Another camera moves a query away from every class alike, and the ratio discounts that.
fn strangeness(distances: &[f32], class: usize) -> f32 {
    distances[class].powi(2) / (distances.iter().sum::<f32>() / distances.len() as f32)
}

/// A sample that was held out: its strangeness to its own class, and to the nearest other with that one's index.
struct HeldOut {
    class: usize,
    own: f32,
    other: Option<(usize, f32)>,
}

pub(super) struct Strangers {
    /// For each class, what its strangeness is divided by.
    scales: Vec<f32>,
    pub limit: Limit,
}

impl Strangers {
    /// `is_one_tile` tells of a class whether its folds are only copies of each other.
    pub fn learn(classes: &[Samples], kind: Kind, is_one_tile: impl Fn(usize) -> bool) -> Result<Self> {
        let mut held: Vec<HeldOut> = Vec::new();
        for fold in map(0..FOLDS, |fold| hold_out(classes, fold)) {
            held.extend(fold?);
        }
        held.iter_mut().filter(|it| is_one_tile(it.class)).for_each(|it| it.own *= BEYOND_COPIES);
        let mut totals = vec![(0.0, 0.0f32); classes.len()];
        for sample in &held {
            totals[sample.class].0 += sample.own;
            totals[sample.class].1 += 1.0;
        }
        let scale = |&(total, count): &(f32, f32)| (total / count).powf(FOLLOWING);
        let scales: Vec<f32> = totals.iter().map(scale).collect();
        let own: Vec<f32> = held.iter().map(|sample| sample.own / scales[sample.class]).collect();
        let others: Vec<f32> =
            held.iter().filter_map(|sample| sample.other).map(|(class, it)| it / scales[class]).collect();
        let expected = if kind == Kind::Surface { OF_SURFACES } else { OF_PHOTOGRAPHS };
        Ok(Self { limit: Limit::learn(&own, &others, classes.len(), expected), scales })
    }

    /// Of a query at these `distances`, as one of this `class`.
    pub fn novelty(&self, distances: &[f32], class: usize) -> f32 {
        self.limit.novelty(strangeness(distances, class) / self.scales[class])
    }
}

/// The samples of one fold, as a model of the others sees them.
fn hold_out(classes: &[Samples], fold: usize) -> Result<Vec<HeldOut>> {
    // A class that lies wholly in this fold cannot do without it.
    let rest = |class| Some(Samples::without(class, fold)).filter(|rest| !rest.own.is_empty());
    let rests: Vec<Samples> =
        classes.iter().map(|class| rest(class).unwrap_or_else(|| class.without(FOLDS))).collect();
    let metric = Metric::new(&rests, &pooled(rests.iter().map(Samples::covariance)))?;
    let (most, mut held) = ((MOST_HELD_OUT / classes.len()).max(FEWEST_OF_A_CLASS), Vec::new());
    for (class, samples) in classes.iter().enumerate() {
        let in_fold: Vec<_> = samples.own.iter().filter(|sample| sample.fold == fold).collect();
        let count = in_fold.len().min(most);
        for sample in (0..count).map(|i| in_fold[i * in_fold.len() / count]) {
            let mut distances = metric.distances(&sample.features);
            let own = strangeness(&distances, class);
            distances.remove(class);
            let nearest = (0..distances.len()).min_by(|&a, &b| distances[a].total_cmp(&distances[b]));
            let other = nearest.map(|it| (it + usize::from(it >= class), strangeness(&distances, it)));
            held.push(HeldOut { class, own, other });
        }
    }
    Ok(held)
}
