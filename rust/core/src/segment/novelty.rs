//! How unlike its class a region is: the Mahalanobis distance of its mean features, over the class's own limit.

use nalgebra::DMatrix;

use super::examples::Example;
use super::recipe::Recipe;
use super::region_means::area;
use crate::features::tone::SHADE;
use crate::image::Plane;
use crate::knob;
use crate::runtime::error::{Error, Result};
use crate::runtime::parallel::map;
use crate::runtime::simd::*;
use crate::stats::network::Layer;
use crate::stats::{Moments, class_moments};

/// One class's Gaussian.
pub(super) struct Familiar {
    /// Whitens the features. It is triangular, so the outputs of texture do not depend on colour.
    pub whitener: Layer,
    /// The squared distances at which a region becomes strange: without colour, and with it.
    pub limits: [f32; 2],
}

fn moments(rows: &[&[f32]], depth: usize) -> Result<Moments> {
    if rows.is_empty() {
        return Ok(Moments::empty(depth));
    }
    let values = rows.concat();
    let samples = ndarray::ArrayView2::from_shape([rows.len(), depth], &values).expect("whole rows");
    Ok(class_moments(samples, None, 1)?.remove(0))
}

impl Familiar {
    pub fn fit_all(examples: &[Example], recipe: Recipe, classes: usize) -> Result<Vec<Self>> {
        let depth = recipe.set.depth();
        let mut folds: Vec<[Vec<&[f32]>; 2]> = vec![Default::default(); classes];
        for example in examples {
            for (origin, mean) in example.region_origins.iter().zip(example.regions.chunks(depth)) {
                folds[origin.class][origin.fold].push(mean);
            }
        }
        let fitted = map(&folds, |folds| -> Result<Self> {
            let halves = [moments(&folds[0], depth)?, moments(&folds[1], depth)?];
            let mut whole = halves[0].clone();
            whole.merge(&halves[1]);
            if whole.count < 2.0 {
                return Err(Error::Empty("the texture of a class"));
            }
            // The limit comes from each half of the material, as judged by the other.
            let even = halves.iter().all(|half| half.count > whole.count / 5.0);
            let mut distances = [Vec::new(), Vec::new()];
            for (rows, other) in folds.iter().zip(halves.iter().rev()) {
                let judge = Self::new(if even { other } else { &whole }, recipe)?;
                let rows: Vec<&[f32]> = rows.iter().copied().step_by(3).collect();
                for (colour, distances) in distances.iter_mut().enumerate() {
                    let found = judge.novelty(&rows, recipe, colour > 0);
                    distances
                        .extend(found.iter().zip(&rows).map(|(distance, row)| distance * trust(area(row))));
                }
            }
            let limits = distances.map(|mut all| {
                let rank = (knob("quant", 0.7) * all.len() as f32) as usize;
                *all.select_nth_unstable_by(rank, f32::total_cmp).1
            });
            Ok(Self { limits, ..Self::new(&whole, recipe)? })
        });
        fitted.into_iter().collect()
    }

    fn new(moments: &Moments, recipe: Recipe) -> Result<Self> {
        let (depth, used) =
            (recipe.set.depth(), recipe.set.textures() + if recipe.colour { SHADE } else { 0 });
        let floor = f64::from(knob("nfloor", 0.04)).powi(2);
        let covariance =
            moments.covariance().view((0, 0), (used, used)) + DMatrix::identity(used, used) * floor;
        let inverse = covariance
            .cholesky()
            .and_then(|factor| factor.unpack().solve_lower_triangular(&DMatrix::identity(used, used)));
        let inverse = inverse.ok_or(Error::NotFinite("a covariance"))?;
        let offsets = -(&inverse * moments.mean.rows(0, used));
        let entry = |i: usize, j: usize| match (i, j) {
            _ if j >= used => 0.0,
            _ if i == depth => offsets[j] as f32,
            _ if i >= used => 0.0,
            _ => inverse[(j, i)] as f32,
        };
        Ok(Self { whitener: Layer(Plane::from_fn([depth + 1, depth], entry)), limits: [1.0; 2] })
    }

    /// The squared distance of each row of features, over the limit.
    pub fn novelty(&self, rows: &[&[f32]], recipe: Recipe, colour: bool) -> Vec<f32> {
        let depth = recipe.set.depth();
        let used = if colour { depth } else { recipe.set.textures() };
        let mut distances = Vec::with_capacity(rows.len());
        for rows in rows.chunks(64) {
            let mut samples = Plane::scratch([rows.len(), depth]);
            samples.chunks_mut(depth).zip(rows).for_each(|(to, from)| to.copy_from_slice(from));
            let whitened = self.whitener.apply(samples.view());
            let squares =
                whitened.chunks(depth).take(rows.len()).map(|row| dot(&row[..used], &row[..used]) as f32);
            distances.extend(squares.map(|square| square / self.limits[usize::from(colour)]));
        }
        distances
    }
}

/// The mean of a small area scatters more, so its distance counts only this much.
pub(super) fn trust(area: f32) -> f32 {
    area / (area + knob("narea", 2.0))
}
