mod adaptation;
mod background;
mod classifier;
mod conditions;
mod confidence;
mod examples;
mod light_fit;
mod merging;
mod novelty;
mod partition;
mod published;
mod purity;
mod query;
mod regions;
mod smoothing;
mod specimen;
mod subject;
mod training;
mod whitening;

use ndarray::Array2;

use super::Outputs;
use super::classifier::Classifier;
use super::conditions::{HAS_COLOUR, Survey};
use super::judging::Judgement;
use super::merging::Segments;
use super::novelty::{Place, width};
use super::options::Options;
use super::partition::Partition;
use super::regions::Regions;
use super::smoothing::IMPOSSIBLE;
use super::training::{MEMBERS, widths};
use crate::features::frame::{FeatureSet, Features};
use crate::image::{Cells, Shape};
use crate::runtime::simd::LANES;
use crate::stats::components::components;
use crate::testing::{cells_from, grid};

const PLANTED_LEAD: f32 = 2.0;
pub(super) const SET: FeatureSet = FeatureSet::Photograph;
pub(super) const GREY: Options = Options { set: SET, any_rotation: false, colour: false };

/// Evidence of `strength` against all of `classes` but the one that `class(row, column)` names.
fn evidence(
    shape: Shape,
    classes: usize,
    strength: f32,
    class: impl Fn(usize, usize) -> usize + Sync,
) -> Cells {
    cells_from(shape, classes, |y, x, lane| match lane {
        _ if lane >= classes => IMPOSSIBLE,
        _ if lane == class(y, x) => 0.0,
        _ => -strength,
    })
}

/// Features that are zero but for one local feature and the first of colour. Both take the row and column of a cell.
fn features(
    shape: Shape,
    local: impl Fn(usize, usize) -> f32 + Sync,
    colour: impl Fn(usize, usize) -> f32 + Sync,
) -> Features {
    let nodes = {
        cells_from(shape.map(|len| len / 2), SET.depth(), |y, x, lane| {
            if lane == SET.textures() { colour(2 * y, 2 * x) } else { 0.0 }
        })
    };
    let local = cells_from(shape, 3 * LANES, |y, x, lane| if lane == 0 { local(y, x) } else { 0.0 });
    Features { nodes, local, blank: vec![false; shape[0] * shape[1]] }
}

/// An untrained classifier, for which the novelty of a large region is its first feature of colour.
fn planted_classifier(classes: usize) -> Classifier {
    let weights: usize = widths(GREY, classes).windows(2).map(|pair| (pair[0] + 1) * pair[1]).sum();
    let (depth, colour) = (width(SET), width(SET) - LANES);
    let others = classes + (SET.depth() + 1) * LANES + 2 * classes * ((depth + 1) * depth + 2);
    let values = vec![0.0; MEMBERS * weights + others];
    let mut classifier =
        Classifier::from_values(&values, classes, Options { set: SET, any_rotation: false, colour: false })
            .unwrap();
    for class in classifier.familiar.as_flattened_mut() {
        (class.whitener.0.row_mut(colour)[colour], class.limits) = (1.0, [1.0; 2]);
    }
    let unit = features([2, 2], |_, _| 0.0, |_, _| 1.0);
    let novelty = classifier
        .novelty(&[Place { class: 0, features: unit.nodes.cell(0), area: 1e6, code: [0.0; LANES] }], true)[0];
    classifier.familiar.iter_mut().flatten().for_each(|class| class.limits = [novelty * novelty; 2]);
    classifier.usual_leads.fill(PLANTED_LEAD);
    classifier
}

fn survey_in_colour() -> Survey {
    Survey {
        told: std::array::from_fn(|lane| f32::from(lane == HAS_COLOUR)),
        total: [0.0; LANES],
        weight: 1.0,
    }
}

/// A segment for each connected piece of a `class`, with clear evidence for it and a planted `novelty`.
fn planted_judgement(
    shape: Shape,
    classes: usize,
    class: impl Fn(usize, usize) -> usize + Sync,
    novelty: impl Fn(usize, usize) -> f32 + Sync,
) -> (Segments, Judgement, Cells) {
    let (of_cells, count) = components(&grid(shape, &class), shape[1]);
    let (segments, evidence) = (Segments { of_cells, count }, evidence(shape, classes, PLANTED_LEAD, &class));
    let shown = (&features(shape, |_, _| 0.0, novelty), &evidence);
    let judged =
        Judgement::new(&planted_classifier(classes), &segments, shown, &[], &survey_in_colour(), false);
    (segments, judged, evidence)
}

/// Likewise the regions, of three classes.
pub(super) fn planted_regions(
    shape: Shape,
    class: impl Fn(usize, usize) -> usize + Sync,
    novelty: impl Fn(usize, usize) -> f32 + Sync,
    strictness: f32,
) -> Regions {
    let ((segments, judged, evidence), limit) =
        (planted_judgement(shape, 3, class, novelty), 0.5 / strictness);
    let partition = Partition::new(&segments, &judged, limit);
    let beliefs = partition.members(shape);
    Regions::new(partition, beliefs, &evidence, &planted_classifier(3), limit)
}

/// With nothing novel in it.
fn partition(classes: Vec<usize>, lanes: Vec<usize>) -> Partition {
    let (novelties, first) = (vec![0.0; classes.len()], lanes.iter().map(|&lane| (lane, 0.0)).collect());
    Partition { classes, novelties, lanes, first }
}

fn labels(regions: &Regions) -> Vec<i16> {
    regions.winners.iter().map(|&lane| regions.labels[lane]).collect()
}

/// Room for what a segmenter gives, with cells of eight pixels.
struct Answer {
    labels: Array2<i16>,
    confidence: Array2<f32>,
    novelty: Array2<f32>,
}

impl Answer {
    fn new(shape: Shape) -> Self {
        let [confidence, novelty] = [(); 2].map(|_| Array2::zeros(shape.map(|len| len.div_ceil(8))));
        Self { labels: Array2::from_elem(shape, 99), confidence, novelty }
    }

    fn outputs(&mut self) -> Outputs<'_> {
        let Self { labels, confidence, novelty } = self;
        Outputs { labels: labels.view_mut(), confidence: confidence.view_mut(), novelty: novelty.view_mut() }
    }
}
