//! Smoothing of labels: the mean-field approximation to a Potts model with a Gaussian neighbourhood.

use crate::filter::blur_directly;
use crate::filter::resample::Kernel;
use crate::image::{Plane, View};
use crate::runtime::parallel::map;
use crate::runtime::simd::*;

/// A Gaussian average of a map of cells.
pub(crate) fn pooled(cells: View, sigma: f32) -> Plane {
    let mut out = Plane::scratch(cells.shape());
    blur_directly(cells, Kernel::Pool(sigma), &mut out);
    out
}

/// The highest of the planes at each cell.
pub(crate) fn highest(planes: &[Plane]) -> Plane {
    let mut best = planes[0].view().to_plane();
    planes[1..].iter().for_each(|plane| each_lane!(&mut best, best, |plane| best.max(plane)));
    best
}

/// Turns scores into probabilities.
pub(crate) fn softmax(mut scores: Vec<Plane>) -> Vec<Plane> {
    let (best, mut total) = (highest(&scores), Plane::filled(scores[0].shape(), 0.0));
    for plane in &mut scores {
        each_lane!(plane, score, |best| exp((score - best).max(-30.0)));
        each_lane!(&mut total, total, |plane| total + plane);
    }
    scores.iter_mut().for_each(|plane| each_lane!(plane, odds, |total| odds / total));
    scores
}

/// How much, and from how many cells away, neighbours draw a cell to their label.
#[derive(Clone, Copy)]
pub(crate) struct Neighbours {
    pub sigma: f32,
    pub pull: f32,
    pub rounds: usize,
}

impl Neighbours {
    /// Each label's evidence, plus the pull of the belief in it nearby.
    pub fn scores(self, evidence: &[Plane], beliefs: &[Plane]) -> Vec<Plane> {
        map(evidence.iter().zip(beliefs), |(evidence, belief)| {
            let mut score = pooled(belief.view(), self.sigma);
            each_lane!(&mut score, nearby, |evidence| nearby.mul_add(self.pull, evidence));
            score
        })
    }

    /// The beliefs after all the rounds.
    pub fn settle(self, evidence: &[Plane], beliefs: Vec<Plane>) -> Vec<Plane> {
        (0..self.rounds).fold(beliefs, |beliefs, _| softmax(self.scores(evidence, &beliefs)))
    }
}

/// The sum over the labels of one plane times another.
pub(crate) fn sum_of_products(a: &[Plane], b: &[Plane]) -> Plane {
    let mut total = Plane::filled(a[0].shape(), 0.0);
    a.iter().zip(b).for_each(|(a, b)| each_lane!(&mut total, total, |a, b| a.mul_add(b, total)));
    total
}
