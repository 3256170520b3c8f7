//! The light and the camera, from the regions of a frame together.
//!
//! The network's mean estimate is biased where a material has a direction: ridges show the light's angle to them,
//! but not on which side of them it stands. Each class's Gaussian says how its features follow the conditions, and
//! how well. So weighted least squares over the regions trusts each only for what it can show.

use std::collections::BTreeMap;

use nalgebra::{SMatrix, SVector};

use super::classifier::Classifier;
use super::conditions::{CONDITION_LANES, Code, SLANT};
use super::novelty::{Familiar, MAY_BE_RAKING, Place, familiarity};
use crate::runtime::simd::*;

/// A region of this many nodes counts half. A larger one differs from its class no less, so none counts more than 1.
const HALF_COUNTED: f32 = 10.0;
/// A class whose regions count less than this is left out.
const NEGLIGIBLE: f32 = 1e-4;

impl Classifier {
    /// Whether the features of any class follow the light. Plain photographs teach nothing of it.
    pub(super) fn knows_light(&self) -> bool {
        self.familiar.iter().any(|[_, any_light]| any_light.slopes(SLANT).iter().any(|&slope| slope != 0.0))
    }
}

/// The conditions that fit the `regions` best, each of which has its novelty. They start from `guess`.
pub(super) fn fitted_conditions(
    classifier: &Classifier,
    regions: &[Place],
    novelties: &[f32],
    guess: Code,
) -> Code {
    // Each condition has a spread of 1, which is how far it is taken to lie from the guess.
    let mut normal = SMatrix::<f64, CONDITION_LANES, CONDITION_LANES>::identity();
    let mut gradient = SVector::<f64, CONDITION_LANES>::zeros();
    // Regions of one class have the same slopes, so they are summed first.
    let mut of_classes: BTreeMap<usize, (f32, Vec<f32>)> = BTreeMap::new();
    for (region, &novelty) in regions.iter().zip(novelties) {
        let weight = familiarity(novelty) * region.area / (region.area + HALF_COUNTED);
        let (total, sums) =
            of_classes.entry(region.class).or_insert_with(|| (0.0, vec![0.0; region.features.len()]));
        *total += weight;
        let features = region.features;
        each_lane!(sums, sum, |features| features.mul_add(weight, sum));
    }
    for (class, (weight, mut mean)) in of_classes.into_iter().filter(|(_, (weight, _))| *weight > NEGLIGIBLE)
    {
        each_lane!(&mut mean, sum, || sum * weight.recip());
        let place = Place { class, features: &mean, area: 0.0, code: guess };
        let familiar = Familiar::choose(&classifier.familiar[class], &[place]);
        let residuals = familiar.residuals(&place, classifier.options.set);
        for i in 0..CONDITION_LANES {
            gradient[i] += f64::from(weight) * dot(familiar.slopes(i), &residuals);
            for j in 0..=i {
                normal[(i, j)] += f64::from(weight) * dot(familiar.slopes(i), familiar.slopes(j));
            }
        }
    }
    // Cholesky's method reads only the lower triangle.
    let step = normal.cholesky().map_or_else(SVector::zeros, |factor| factor.solve(&gradient));
    let mut fitted: Code =
        std::array::from_fn(|lane| guess[lane] - step.get(lane).map_or(0.0, |&step| step as f32));
    // The fit holds only for the Gaussians that the guess chose.
    const ROUNDING: f32 = 1e-3;
    fitted[SLANT] = match guess[SLANT] > MAY_BE_RAKING {
        true => fitted[SLANT].max(MAY_BE_RAKING + ROUNDING),
        false => fitted[SLANT].min(MAY_BE_RAKING - ROUNDING),
    };
    fitted
}
