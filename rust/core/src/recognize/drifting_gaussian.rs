//! The distribution of a class's features, whose mean follows the camera.

use std::sync::LazyLock;

use nalgebra::{DMatrix, DVector};

use super::drift::{CAMERAS, searched_cameras};
use crate::features::descriptor::FEATURES;
use crate::filter::resample::weighted_sum;
use crate::runtime::error::Result;
use crate::runtime::simd::*;
use crate::stats::Gaussian;

/// The degrees of freedom of Student's t. Its heavy tails forgive a piece that is unlike the trained ones.
const FREEDOM: f32 = 30.0;
/// A typical variance of a feature, which sets the floor of a singular covariance.
const TYPICAL_VARIANCE: f64 = 1e-2;

pub(super) fn gaussian(mean: &DVector<f64>, covariance: &DMatrix<f64>) -> Result<Gaussian> {
    Gaussian::new(mean, covariance, &DVector::repeat(FEATURES, TYPICAL_VARIANCE))
}

/// Minus the logarithm of Student's t at a squared distance, but for a constant.
pub(super) fn student_cost(distance: f32, features: usize) -> f32 {
    0.5 * (FREEDOM + features as f32) * (distance.max(0.0) / FREEDOM).ln_1p()
}

/// A matrix that is multiplied by many vectors, stored column by column.
pub(super) struct Columns {
    values: Vec<f32>,
    starts: Vec<usize>,
    rows: usize,
}

impl Columns {
    pub fn from_rows(rows: &[impl AsRef<[f32]>]) -> Self {
        let count = rows[0].as_ref().len();
        Self {
            values: (0..count).flat_map(|column| rows.iter().map(move |row| row.as_ref()[column])).collect(),
            starts: (0..count).map(|column| column * rows.len()).collect(),
            rows: rows.len(),
        }
    }

    pub fn times(&self, vector: &[f32]) -> Vec<f32> {
        let mut product = vec![0.0; self.rows];
        weighted_sum(&self.values, &self.starts, vector, &mut product);
        product
    }
}

/// The fine grid of cameras, in the form that the search wants.
struct Search {
    /// From a value for each coarse camera to one for each fine one.
    interpolation: Columns,
    /// Multiplying `FREEDOM + distance` by this adds the camera's cost to that of Student's t.
    handicaps: Vec<f32>,
}

static SEARCH: LazyLock<Search> = LazyLock::new(|| {
    let cameras = searched_cameras();
    Search {
        interpolation: Columns::from_rows(&cameras.iter().map(|camera| &camera.weights).collect::<Vec<_>>()),
        handicaps: cameras
            .iter()
            .map(|camera| (2.0 * camera.cost / (FREEDOM + FEATURES as f32)).exp())
            .collect(),
    }
});

pub(super) struct DriftingGaussian {
    /// About the mean under the camera that trained.
    gaussian: Gaussian,
    /// The whitened shift of each coarse camera.
    shifts: Columns,
    /// The squared length of the whitened shift of each fine camera.
    squared_lengths: Vec<f32>,
}

impl DriftingGaussian {
    /// `shifts` has one column for each coarse camera.
    pub fn new(mean: &DVector<f64>, covariance: &DMatrix<f64>, shifts: &DMatrix<f64>) -> Result<Self> {
        let gaussian = gaussian(mean, covariance)?;
        let whitened: Vec<Vec<f32>> = (0..CAMERAS)
            .map(|camera| gaussian.whiten((mean + shifts.column(camera)).cast().as_slice()))
            .collect();
        let mut squared_lengths = vec![0.0; SEARCH.handicaps.len()];
        for feature in 0..FEATURES {
            let fine =
                SEARCH.interpolation.times(&whitened.iter().map(|shift| shift[feature]).collect::<Vec<_>>());
            each_lane!(&mut squared_lengths, sum, |fine| fine.mul_add(fine, sum));
        }
        Ok(Self { gaussian, shifts: Columns::from_rows(&whitened), squared_lengths })
    }

    /// The squared Mahalanobis distance under the likeliest camera, with that camera's cost folded in.
    pub fn distance(&self, features: &[f32]) -> f32 {
        let seen = self.gaussian.whiten(features);
        let mut scores = SEARCH.interpolation.times(&self.shifts.times(&seen));
        let (own, lengths, handicaps) = (dot(&seen, &seen) as f32, &self.squared_lengths, &SEARCH.handicaps);
        each_lane!(&mut scores, overlap, |lengths, handicaps| (lengths - overlap * 2.0 + (own + FREEDOM))
            * handicaps);
        (scores.into_iter().fold(f32::MAX, f32::min) - FREEDOM).max(0.0)
    }

    /// Minus the logarithm of the likelihood, but for a constant.
    pub fn cost(&self, features: &[f32]) -> f32 {
        student_cost(self.distance(features), FEATURES) + self.gaussian.half_log_det(FEATURES)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_drift_costs_its_prior_and_anything_else_its_distance() {
        let mean = DVector::repeat(FEATURES, 1.0);
        let shifts =
            DMatrix::from_fn(FEATURES, CAMERAS, |feature, camera| f64::from(feature == camera) * 60.0);
        let class =
            DriftingGaussian::new(&mean, &(DMatrix::identity(FEATURES, FEATURES) * 4.0), &shifts).unwrap();
        for camera in searched_cameras().iter().step_by(97) {
            let mut seen = [1.0; FEATURES];
            seen.iter_mut().zip(&camera.weights).for_each(|(value, weight)| *value += 60.0 * weight);
            seen[FEATURES - 1] += 6.0;
            let likelihood = 64.0 * (1.0 + 9.0 / 30f32).ln() + FEATURES as f32 * 2f32.ln();
            assert!((class.cost(&seen) - likelihood - camera.cost).abs() < 0.01);
        }
    }
}
