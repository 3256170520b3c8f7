//! How unlike the labelled parts of the scenes a place is, by the encoder's last stage.

use fastrand::Rng;

use super::crops::{Crop, Sampler};
use super::targets::NONE;
use super::training::Learner;
use crate::filter::blurred;
use crate::filter::pooling::pooled_cells;
use crate::image::{Cells, Plane, View};
use crate::network::{COARSEST_CELL, Encoder, Trunk};
use crate::runtime::parallel::map;
use crate::runtime::simd::*;
use crate::stats::nearest::Neighbours;
use crate::stats::quantile;
use crate::stats::random::index;

/// In cells: how far the features are averaged, and then their distances.
const SIGMA: f32 = 1.0;
/// So many crops are remembered, and as many others show how far the familiar lies from those.
const CROPS: usize = 48;
const CELLS_PER_CROP: usize = 6;
/// A place is strange at this many times the distance within which this share of the familiar lies.
const MARGIN: f32 = 1.4;
const FAMILIAR_SHARE: f32 = 0.99;
/// The limit is at least this share of the features' own length, since flat scenes hardly vary.
const LEAST_LIMIT: f32 = 0.15;
/// A place is also strange if it has this many times less detail than nearly all the familiar, as a blank frame has.
const CALMER: f32 = 4.0;
/// No novelty is higher.
const STRANGEST: f32 = 10.0;

/// Some cells of the scenes, and how far from them a place is strange.
pub(super) struct Familiar {
    pub cells: Neighbours,
    pub limit: f32,
    /// Any less [`detail`] is strange. It is 0 if a class is flat.
    pub least_detail: f32,
}

/// Their roots, so that a few strong features do not hide the rest.
fn features(trunk: &Trunk) -> Cells {
    let mut features = pooled_cells(&trunk.coarsest.to_cells(), SIGMA);
    each_lane!(&mut features, feature, || root(feature.max(0.0)));
    features
}

/// For each cell, how much the encoder's first stage changes from place to place along its middle.
fn detail(trunk: &Trunk) -> Plane {
    const SIDE: usize = COARSEST_CELL / 2;
    let mut detail = Plane::scratch(trunk.coarsest.shape());
    for (y, row) in detail.chunks_mut(trunk.coarsest.cols).enumerate() {
        let [upper, lower] = [0, 1].map(|next| trunk.finest.line(y * SIDE + SIDE / 2 + next, 0));
        vectorized!(simd => for (x, out) in row.iter_mut().enumerate() {
            let mut total = splat(simd, 0.0);
            // The places at a cell's ends are left out, since at the picture's edge they always differ.
            for at in x * SIDE + 1..(x + 1) * SIDE - 2 {
                let own = Lanes::load_array(simd, upper[at]);
                total += (own - Lanes::load_array(simd, upper[at + 1])).abs() + (own - Lanes::load_array(simd, lower[at])).abs();
            }
            *out = total.reduce_sum();
        })
    }
    detail
}

impl Familiar {
    /// From crops as training draws them, so whatever change it was taught to bear is familiar.
    pub fn of(sampler: &Sampler, learner: Learner, rng: &mut Rng) -> Self {
        let crops = CROPS.max(learner.classes);
        let found = map((0..2 * crops).map(|turn| (turn, rng.fork())), |(turn, mut rng)| {
            let Crop { picture, targets } = sampler.draw(turn, &mut rng);
            let trunk = learner.network.trunk(picture.into_input(learner.scalings));
            let (features, detail) = (features(&trunk), detail(&trunk));
            let cell_of = |at: usize| {
                at / targets.cols / COARSEST_CELL * features.cols + at % targets.cols / COARSEST_CELL
            };
            let labelled: Vec<usize> =
                (0..targets.len()).filter(|&at| targets[at] != f32::from(NONE)).collect();
            let cells = [(); CELLS_PER_CROP]
                .map(|()| labelled.get(index(&mut rng, labelled.len().max(1))).map_or(0, |&at| cell_of(at)));
            (cells.map(|cell| features.cell(cell)).concat(), cells.map(|cell| detail[cell]))
        });
        let (features, details): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        let (kept, others) = (features[..crops].concat(), features[crops..].concat());
        let shape = [crops * CELLS_PER_CROP, Encoder::DEPTH];
        let (cells, mut squares) = (Neighbours::new(View::new(shape, &kept)), vec![0.0; shape[0]]);
        cells.squared_distances(View::new(shape, &others), &mut squares);
        let (reach, length) = (
            quantile(&mut squares, FAMILIAR_SHARE).sqrt(),
            (dot(&kept, &kept) as f32 / shape[0] as f32).sqrt(),
        );
        let limit = (MARGIN * reach).max(LEAST_LIMIT * length).max(f32::EPSILON);
        Self { cells, limit, least_detail: quantile(&mut details.concat(), 1.0 - FAMILIAR_SHARE) / CALMER }
    }

    /// For each cell of [`COARSEST_CELL`] pixels. Above 1 is strange.
    pub fn novelty(&self, trunk: &Trunk) -> Plane {
        let (features, detail) = (features(trunk), blurred(detail(trunk).view(), SIGMA));
        let mut squares = Plane::scratch(features.shape());
        self.cells.squared_distances(View::new([features.count(), features.depth], &features), &mut squares);
        each_lane!(&mut squares, square, || root(square) / self.limit);
        let mut novelty = blurred(squares.view(), SIGMA);
        each_lane!(&mut novelty, distance, |detail| {
            let calm = splat(detail.simd, self.least_detail) / detail.max(f32::EPSILON);
            distance.max(calm).min(STRANGEST)
        });
        novelty
    }
}
