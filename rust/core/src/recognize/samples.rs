//! The features of a class's tiles, and how they scatter.

use std::collections::BTreeMap;

use nalgebra::{DMatrix, DVector};

use super::piece::mean;
use crate::runtime::error::Result;
use crate::runtime::simd::*;
use crate::stats::Gaussian;
use crate::stats::matrix::{Strided, add_product};

/// The parts into which each class is cut, to be held out in turn.
pub(super) const FOLDS: usize = 4;
/// Few tiles show only some of the ways in which a class varies, and their quarters show more. The mean of four
/// has about this share of the scatter among them.
const OF_SMALLER_TILES: f64 = 0.3;
/// No feature is taken to be steadier than this standard deviation.
const LEAST_SPREAD: f64 = 0.01;

/// One tile.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Sample {
    /// Which of the class's largest tiles it lies in.
    pub region: usize,
    pub fold: usize,
    /// 0 for the piece as it was given.
    pub copy: usize,
    pub features: Vec<f32>,
}

/// A class's tiles of one size, and those of the next size down. Each copy weighs the same, whatever its count.
pub(super) struct Samples<'a> {
    pub own: Vec<&'a Sample>,
    pub smaller: Vec<&'a Sample>,
}

impl Samples<'_> {
    pub fn without(&self, fold: usize) -> Self {
        let [own, smaller] =
            [&self.own, &self.smaller].map(|all| all.iter().copied().filter(|it| it.fold != fold).collect());
        Self { own, smaller }
    }

    /// Under the camera that trained.
    pub fn mean_as_given(&self) -> Vec<f32> {
        mean(self.own.iter().filter(|sample| sample.copy == 0).map(|sample| &sample.features[..]))
    }

    /// Over all cameras.
    pub fn mean(&self) -> Vec<f32> {
        mean(means_by(&self.own, |sample| sample.copy).values().map(Vec::as_slice))
    }

    /// Under any one camera.
    pub fn steady_covariance(&self) -> DMatrix<f64> {
        let means = means_by(&self.own, |sample| sample.copy);
        self.with_smaller(scatter(&self.own, |sample| &means[&sample.copy]))
    }

    /// Over all cameras.
    pub fn covariance(&self) -> DMatrix<f64> {
        let mean = self.mean();
        self.with_smaller(scatter(&self.own, |_| &mean))
    }

    fn with_smaller(&self, covariance: DMatrix<f64>) -> DMatrix<f64> {
        if self.smaller.is_empty() {
            return covariance;
        }
        let means = means_by(&self.smaller, |sample| (sample.copy, sample.region));
        covariance + scatter(&self.smaller, |sample| &means[&(sample.copy, sample.region)]) * OF_SMALLER_TILES
    }
}

fn means_by<K: Ord>(samples: &[&Sample], key: impl Fn(&Sample) -> K) -> BTreeMap<K, Vec<f32>> {
    let mut groups: BTreeMap<K, Vec<&[f32]>> = BTreeMap::new();
    samples.iter().for_each(|sample| groups.entry(key(sample)).or_default().push(&sample.features));
    groups.into_iter().map(|(key, group)| (key, mean(group.into_iter()))).collect()
}

/// The mean outer product of the samples' deviations, each from its own `centre`.
fn scatter<'a>(samples: &[&Sample], centre: impl Fn(&Sample) -> &'a [f32]) -> DMatrix<f64> {
    let mut counts: BTreeMap<usize, usize> = BTreeMap::new();
    samples.iter().for_each(|sample| *counts.entry(sample.copy).or_default() += 1);
    let features = samples[0].features.len();
    let cols = features.next_multiple_of(LANES);
    let (mut deviations, mut product) = (vec![0.0; samples.len() * cols], vec![0.0; cols * cols]);
    for (row, sample) in deviations.chunks_mut(cols).zip(samples) {
        let scale = ((counts.len() * counts[&sample.copy]) as f32).sqrt().recip();
        for ((out, value), centre) in row.iter_mut().zip(&sample.features).zip(centre(sample)) {
            *out = (value - centre) * scale;
        }
    }
    add_product(Strided::rows(&deviations, cols).transposed(), &deviations, cols, &mut product);
    DMatrix::from_fn(features, features, |i, j| product[j * cols + i].into())
}

/// Of at least one.
pub(super) fn pooled(covariances: impl ExactSizeIterator<Item = DMatrix<f64>>) -> DMatrix<f64> {
    let count = covariances.len() as f64;
    covariances.sum::<DMatrix<f64>>() / count
}

/// With this `share` of each variance added to it, for what the samples do not show.
pub(super) fn gaussian(mean: &[f32], covariance: &DMatrix<f64>, share: f64) -> Result<Gaussian> {
    let added = covariance.diagonal().map(|variance| variance * share + LEAST_SPREAD.powi(2));
    let covariance = covariance + DMatrix::from_diagonal(&added);
    Gaussian::new(&DVector::from_column_slice(mean).cast(), &covariance, &covariance.diagonal())
}

pub(super) fn squared_distance(a: &[f32], b: &[f32]) -> f32 {
    vectorized!(simd => {
        let mut sums = splat(simd, 0.0);
        for at in steps(a.len()) {
            let difference = load(simd, a, at) - load(simd, b, at);
            sums = difference.mul_add(difference, sums);
        }
        sums.reduce_sum()
    })
}
