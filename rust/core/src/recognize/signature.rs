//! What the default recognizer keeps of one class.

use nalgebra::{DMatrix, DVector};
use num_complex::Complex32;

use super::rotation::Compass;
use crate::features::descriptor::{BANDS, Descriptor, FEATURES, HARMONICS, centre};
use crate::features::patches::{SIDES, training_patches};
use crate::runtime::error::{Error, Result, expect_shape};
use crate::stats::Moments;
use crate::surface::Surface;

const WAVES: usize = 2 * BANDS * HARMONICS;
/// Floats for one size of patch: the independent patches, the features' mean and covariance, the harmonics' too.
const STORED: usize = 1 + FEATURES + FEATURES * (FEATURES + 1) / 2 + 3 * WAVES;

/// The statistics of a class's patches, for each size that it holds.
pub struct Signature {
    values: Vec<f32>,
}

impl Signature {
    /// Changes whenever stored values stop meaning what they did.
    pub const FEATURE_SET: &str = "bands-98/1";

    pub fn learn(surfaces: &[Surface]) -> Result<Self> {
        let area: usize = surfaces
            .iter()
            .map(|surface| surface.mask.map_or(surface.pixels(), |mask| mask.iter().filter(|&&v| v).count()))
            .sum();
        let mut values = Vec::new();
        for (patches, side) in training_patches(surfaces, |patch| Descriptor::of(&patch))?.iter().zip(SIDES) {
            let count = patches.len() as f32;
            let columns: Vec<Vec<f32>> =
                (0..FEATURES).map(|i| patches.iter().map(|patch| patch.features[i]).collect()).collect();
            let moments = Moments::of_planes(&columns, &(0..patches.len()).collect::<Vec<_>>());
            let covariance = moments.covariance();
            values.push((area as f32 / (side * side) as f32).clamp(1.0, count));
            values.extend(moments.mean.iter().map(|&value| value as f32));
            values.extend(
                (0..FEATURES).flat_map(|i| (0..=i).map(move |j| (i, j))).map(|at| covariance[at] as f32),
            );
            for wave in 0..WAVES {
                let all = patches.iter().map(|patch| patch.harmonics[wave]);
                let mean = all.clone().sum::<Complex32>() / count;
                values.extend([
                    mean.re,
                    mean.im,
                    all.map(|each| (each - mean).norm_sqr()).sum::<f32>() / count,
                ]);
            }
        }
        Self::from_values(values)
    }

    /// From what [`Self::values`] gave under the same [`Self::FEATURE_SET`].
    pub fn from_values(values: Vec<f32>) -> Result<Self> {
        expect_shape(
            "a class's statistics",
            &[values.len()],
            &[(values.len() / STORED).clamp(1, SIDES.len()) * STORED],
        )?;
        if values.iter().all(|value| value.abs() < 1e9) {
            Ok(Self { values })
        } else {
            Err(Error::NotFinite("a class's statistics"))
        }
    }

    pub fn values(&self) -> &[f32] {
        &self.values
    }

    pub(super) fn sizes(&self) -> usize {
        self.values.len() / STORED
    }

    /// How many patches of this size the class's area would hold without overlap.
    pub(super) fn independent(&self, size: usize) -> f32 {
        self.values[size * STORED].max(1.0)
    }

    pub(super) fn mean(&self, size: usize) -> DVector<f64> {
        DVector::from_column_slice(&self.values[size * STORED + 1..][..FEATURES]).cast()
    }

    /// Overlapping patches of a small sample scatter too little, so there the next size down stands in.
    pub(super) fn covariance(&self, size: usize) -> DMatrix<f64> {
        let triangle = &self.values[size * STORED + 1 + FEATURES..];
        let own = DMatrix::from_fn(FEATURES, FEATURES, |i, j| {
            f64::from(triangle[i.max(j) * (i.max(j) + 1) / 2 + i.min(j)])
        });
        if size == 0 { own } else { own + self.covariance(size - 1) * f64::from(self.borrowed(size)) }
    }

    /// The share of the smaller size's scatter to add. A patch of twice the side has about a third of it.
    fn borrowed(&self, size: usize) -> f32 {
        0.5 / self.independent(size)
    }

    fn harmonics(&self, size: usize) -> (Vec<Complex32>, Vec<f32>) {
        let stored = self.values[(size + 1) * STORED - 3 * WAVES..][..3 * WAVES].as_chunks().0;
        let (means, mut variances): (Vec<_>, Vec<f32>) =
            stored.iter().map(|&[re, im, variance]| (Complex32::new(re, im), variance.abs())).unzip();
        // Patches scatter less about their own mean than about the true one.
        let independent = self.independent(size).max(1.5);
        variances.iter_mut().for_each(|variance| *variance *= independent / (independent - 1.0));
        if size > 0 {
            variances
                .iter_mut()
                .zip(self.harmonics(size - 1).1)
                .for_each(|(own, smaller)| *own += smaller * self.borrowed(size));
        }
        // Chance alone scatters the bins of a band's ring by this much.
        for (band, variances) in variances.chunks_mut(HARMONICS).enumerate() {
            let least = 0.3 / (centre(band % BANDS) * SIDES[size] as f32).powi(2);
            variances.iter_mut().for_each(|variance| *variance = variance.max(least));
        }
        (means, variances)
    }

    pub(super) fn compass(&self, size: usize) -> Compass {
        let [mut compass, surest] = [size, self.sizes() - 1].map(|size| {
            let (means, variances) = self.harmonics(size);
            Compass::new(&means, &variances, self.independent(size))
        });
        // The symmetry is the material's, whatever the size of the query.
        compass.period = compass.period.and(surest.period);
        compass
    }
}
