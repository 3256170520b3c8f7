//! What the default segmenter learns, and what it makes of a frame's conditions and of a place's novelty.

mod evidence;
mod learning;
mod values;

use super::appearance::Appearance;
use super::conditions::{Code, HAS_COLOUR, Survey};
use super::novelty::{Familiar, Place, familiarity};
use super::options::Options;
use super::training::MEMBERS;
use crate::features::frame::Features;
use crate::image::Plane;
use crate::runtime::parallel::map;
use crate::runtime::simd::*;
use crate::stats::network::Network;

/// About how many nodes the wide features average.
const WIDE_AREA: f32 = 4.0;
/// At least this many cells, where there are any, are asked for a frame's conditions.
const SURVEYED: usize = 160;
/// Rows in one product of matrices.
const BATCH: usize = 48;

/// The trained default segmenter.
pub struct Classifier {
    pub(super) options: Options,
    networks: Vec<Network>,
    /// For each class, the median lead of its cells in training over the next class, up to the limit of evidence.
    pub(super) usual_leads: Vec<f32>,
    pub(super) appearance: Appearance,
    pub(super) familiar: Vec<[Familiar; 2]>,
}

impl Classifier {
    /// The class with the highest of these `scores`.
    pub(super) fn best(&self, scores: &[f32]) -> usize {
        (0..self.classes()).max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(0)
    }

    /// By how much the score of one class is above all the others, up to the limit of evidence.
    pub(super) fn lead(&self, scores: &[f32], class: usize) -> f32 {
        let others = (0..self.classes()).filter(|&other| other != class).map(|other| scores[other]);
        (scores[class] - others.fold(f32::MIN, f32::max)).min(self.options.tuning().evidence_limit)
    }

    /// The number of classes.
    pub fn classes(&self) -> usize {
        self.familiar.len()
    }

    /// Room for the features of so many items, and for the conditions after them.
    fn inputs(&self, items: usize) -> Plane {
        Plane::scratch([items, self.options.features() + LANES])
    }

    /// The networks' mean outputs for [`Self::inputs`] that hold their features.
    fn outputs(&self, inputs: &mut Plane, told: &Code) -> Plane {
        let width = inputs.cols;
        inputs.chunks_mut(width).for_each(|row| self.options.complete(row, told));
        mean_of_members(self.networks.iter().map(|network| network.apply(inputs.view())))
    }

    /// The conditions of a frame: the mean estimate of a sample of its cells, of which strange ones count little.
    pub(super) fn survey(&self, features: &Features, told: Code) -> Survey {
        let shown = features.blank.iter().filter(|&&blank| !blank).count();
        let (stride, cols) = (((shown / SURVEYED) as f32).sqrt().max(1.0) as usize, features.local.cols);
        let on_grid = |cell: &usize| cell / cols % stride == stride / 2 && cell % cols % stride == stride / 2;
        let cells: Vec<usize> =
            (0..features.blank.len()).filter(|&cell| !features.blank[cell]).filter(on_grid).collect();
        let parts = map(cells.chunks(BATCH), |cells| {
            let mut inputs = self.inputs(cells.len());
            self.options.gather(features, cells, &mut inputs);
            let wide = inputs.view().to_plane();
            let outputs = self.outputs(&mut inputs, &told);
            let places: Vec<Place> =
                (0..cells.len()).map(|row| self.place(outputs.row(row), wide.row(row), WIDE_AREA)).collect();
            let weights = self.novelty(&places, told[HAS_COLOUR] > 0.0).into_iter().map(familiarity);
            places.iter().zip(weights).fold(Survey::new(told), |survey, (place, weight)| {
                survey.merged(&Survey { told, total: place.code.map(|lane| lane * weight), weight })
            })
        });
        parts.iter().fold(Survey::new(told), Survey::merged)
    }

    /// Some `features`, with the class and the conditions that the networks' `outputs` give them.
    fn place<'a>(&self, outputs: &[f32], features: &'a [f32], area: f32) -> Place<'a> {
        Place {
            class: self.best(outputs),
            features,
            area,
            code: *outputs.last_chunk().expect("the conditions come last"),
        }
    }

    /// The novelty of the mean features of some `areas` of a photograph, each under the conditions that it shows.
    pub(super) fn novelty_alone(&self, means: &Plane, areas: &[f32], told: &Code) -> Vec<f32> {
        let mut inputs = self.inputs(means.rows);
        (0..means.rows).for_each(|mean| inputs.row_mut(mean)[..means.cols].copy_from_slice(means.row(mean)));
        let outputs = self.outputs(&mut inputs, told);
        let place = |(mean, row): (usize, &[f32])| self.place(row, means.row(mean), areas[mean]);
        let places: Vec<Place> = outputs.chunks(outputs.cols).enumerate().map(place).collect();
        self.novelty(&places, told[HAS_COLOUR] > 0.0)
    }

    /// The novelty of each place, for the class that it is taken for.
    pub(super) fn novelty(&self, places: &[Place], colour: bool) -> Vec<f32> {
        let (mut order, mut novelty): (Vec<usize>, _) =
            ((0..places.len()).collect(), vec![0.0; places.len()]);
        order.sort_by_key(|&index| places[index].class);
        let groups =
            order.chunk_by(|&a, &b| places[a].class == places[b].class).flat_map(|group| group.chunks(BATCH));
        let found = map(groups, |group| {
            let members: Vec<Place> = group.iter().map(|&index| places[index]).collect();
            Familiar::choose(&self.familiar[members[0].class], &members).novelty(
                &members,
                self.options.set,
                colour,
            )
        });
        order.iter().zip(found.into_iter().flatten()).for_each(|(&index, value)| novelty[index] = value);
        novelty
    }
}

fn mean_of_members(outputs: impl Iterator<Item = Plane>) -> Plane {
    let add = |mut total: Plane, other: Plane| {
        each_lane!(&mut total, total, |other| total + other);
        total
    };
    let mut mean = outputs.reduce(add).expect("there is a member");
    each_lane!(&mut mean, total, || total * (MEMBERS as f32).recip());
    mean
}
