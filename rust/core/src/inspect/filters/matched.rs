//! Matched filters: the sum of all bands that best tells a blob in one field from what good parts hold.

use std::ops::Range;

use nalgebra::{DMatrix, DVector};

use super::channel::Field;
use super::derivatives::{BAND_VARIANCES, Derivatives};
use super::pipeline::STEP;
use super::tile::Tile;
use crate::image::Plane;
use crate::inspect::fields::Fields;
use crate::runtime::error::{Error, Result};
use crate::runtime::parallel::map;
use crate::runtime::simd::*;

/// The variance of the narrow and of the wide blob, in square pixels: half an octave apart.
const BLOB_VARIANCES: [f64; 2] = [1.7, 3.6];
/// The share by which each band's variance is raised, so that no filter rests on an exact cancellation.
const SHRINKAGE: f64 = 0.02;
/// The variance of a band that only rounding to about 12 bits has touched.
const LEAST_VARIANCE: f64 = 1e-8;

/// How many bands a part has, with or without slopes and chroma.
pub fn band_count(relief: bool, colour: bool) -> usize {
    BAND_VARIANCES.len() * (1 + usize::from(relief)) + 2 * usize::from(colour)
}

/// The mean products of the bands of one level.
pub fn band_covariance(fields: &Fields) -> DMatrix<f64> {
    let count = band_count(fields.slopes.is_some(), fields.chroma.is_some());
    let sums = map(Tile::covering(fields.shape()), |tile| {
        let Derivatives { pipeline, bands, inside, .. } = Derivatives::of(fields);
        let taps: Vec<_> = bands.iter().chain(&inside).map(|node| node.times(1.0)).collect();
        let (mut products, mut pixels, cols) = (DMatrix::zeros(count, count), 0.0, tile.cols.len());
        let mut cores = Plane::scratch([taps.len(), STEP * cols]);
        pipeline.run(&pipeline.plan(&tile, taps.iter().copied()), |rows, values| {
            for (&tap, core) in taps.iter().zip(cores.chunks_mut(STEP * cols)) {
                for (y, out) in rows.clone().zip(core.chunks_mut(cols)) {
                    out.copy_from_slice(values.core(&values.place(tap), y, 0..cols));
                }
            }
            let core = |k: usize| &cores.row(k)[..rows.len() * cols];
            (0..count).for_each(|i| (0..=i).for_each(|j| products[(i, j)] += dot(core(i), core(j))));
            pixels += if inside.is_some() { sum(core(count)) } else { (rows.len() * cols) as f64 };
        });
        products.fill_upper_triangle_with_lower_triangle();
        (products, pixels)
    });
    let pixels: f64 = sums.iter().map(|(_, pixels)| pixels).sum();
    sums.into_iter().map(|(products, _)| products).sum::<DMatrix<f64>>() / pixels.max(1.0)
}

/// The matched filters of one level.
#[derive(Debug, Clone)]
pub(super) struct MatchedFilters {
    covariance: DMatrix<f64>,
    inverse: DMatrix<f64>,
    relief: bool,
}

impl MatchedFilters {
    pub fn new(mut covariance: DMatrix<f64>, relief: bool) -> Result<Self> {
        covariance.set_diagonal(&covariance.diagonal().map(|own| own * (1.0 + SHRINKAGE) + LEAST_VARIANCE));
        let factors =
            covariance.clone().cholesky().ok_or(Error::NotFinite("the covariance of the good parts"))?;
        Ok(Self { covariance, inverse: factors.inverse(), relief })
    }

    /// Where a field's bands lie among all.
    fn bands_of(&self, field: Field) -> Range<usize> {
        let (each, red) = (BAND_VARIANCES.len(), band_count(self.relief, false));
        match field {
            Field::Brightness => 0..each,
            Field::Relief => each..2 * each,
            Field::Red => red..red + 1,
            Field::Blue => red + 1..red + 2,
        }
    }

    /// The standard deviation of a field's finest band on good parts.
    pub fn spread(&self, field: Field) -> f32 {
        let band = self.bands_of(field).start;
        self.covariance[(band, band)].sqrt() as f32
    }

    /// The weight of each band: the inverse covariance times the blob's own bands, scaled to unit variance.
    pub fn weights(&self, field: Field, size: usize) -> Vec<f32> {
        let mut blob = DVector::zeros(self.inverse.nrows());
        for (band, smoothing) in self.bands_of(field).zip(BAND_VARIANCES) {
            // The Laplacian at the middle of a Gaussian falls as the square of its variance.
            blob[band] = (BLOB_VARIANCES[size] + f64::from(smoothing)).powi(-2);
        }
        let weights = &self.inverse * &blob;
        let spread = weights.dot(&blob).sqrt();
        weights.iter().map(|weight| (weight / spread) as f32).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_matched_filter_cancels_what_another_field_explains() {
        // Red follows the finest band of brightness closely.
        let mut covariance = DMatrix::identity(5, 5);
        (covariance[(0, 3)], covariance[(3, 0)], covariance[(1, 1)]) = (0.9, 0.9, 4.0);
        let filters = MatchedFilters::new(covariance.clone(), false).unwrap();
        let weights =
            DVector::from_iterator(5, filters.weights(Field::Brightness, 0).into_iter().map(f64::from));
        assert!(weights[0] > 0.0 && (weights[3] / weights[0] + 0.9 / 1.02).abs() < 1e-5 && weights[4] == 0.0);
        assert!((weights[1] / weights[2] - (8.7_f64 / 4.7).powi(2) / 4.0).abs() < 1e-5);
        assert!((weights.dot(&(&filters.covariance * &weights)) - 1.0).abs() < 1e-5);
        assert!(filters.weights(Field::Blue, 0)[4] > 0.9 && (filters.spread(Field::Red) - 1.01).abs() < 1e-3);
    }

    #[test]
    fn the_covariance_of_a_wave_follows_from_the_gain_of_each_band() {
        let turn = std::f32::consts::TAU / 16.0;
        let wave = Plane::from_fn([40, 320], |_, x| (turn * (x as f32 + 0.5)).cos());
        let covariance = band_covariance(&Fields::new(wave.view(), None, None, None).unwrap());
        let fine = (2.0 - 2.0 * turn.cos()) * (turn / 2.0).cos().powi(4);
        let gains = [fine, fine * turn.cos().powi(2), fine * turn.cos().powi(6)];
        let expected = DMatrix::from_fn(3, 3, |i, j| f64::from(gains[i] * gains[j] / 2.0));
        assert!((covariance - expected).amax() < 1e-6);
    }
}
