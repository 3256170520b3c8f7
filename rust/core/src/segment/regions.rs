//! From evidence to regions of cells: which class, and then whether it is one at all.

use super::classifier::Classifier;
use super::conditions::{Code, Survey};
use super::partition::Partition;
use super::rejection::Novelty;
use super::smoothing::{first_beliefs, winners};
use crate::features::frame::Features;
use crate::image::{Cells, Plane};
use crate::runtime::simd::*;

/// No cell says more than this for or against "none of these".
const MOST_FOR_NONE: f32 = 4.0;
/// The log odds of "none of these" for each unit of the logarithm of novelty.
const NONE_SLOPE: f32 = 8.0;

/// The regions of one tile. Each has a lane, and the last lane is "none of these".
pub(super) struct Regions {
    /// The label of each lane: a class, or -1.
    pub labels: Vec<i16>,
    /// For each lane, those that have its label.
    alike: Vec<Vec<usize>>,
    /// Of each lane: its cells, and by how much the networks prefer its class to the next, on average.
    pub areas: Vec<f32>,
    pub margins: Vec<f32>,
    pub beliefs: Cells,
    /// The lane of each cell.
    pub winners: Vec<usize>,
    /// The networks' evidence for each cell's class, from 0 down.
    pub doubt: Plane,
    pub novelty: Plane,
    /// The light and the camera that suit the regions best.
    pub conditions: Code,
}

impl Regions {
    /// Cells that are `outside` the mask take the label of their neighbours.
    pub fn find(
        classifier: &Classifier,
        features: &Features,
        mut evidence: Cells,
        survey: &Survey,
        outside: Option<&[bool]>,
        strictness: f32,
    ) -> Self {
        let (classes, depth) = (classifier.classes(), evidence.depth);
        for (cell, _) in evidence.chunks_mut(depth).zip(&features.blank).filter(|(_, blank)| **blank) {
            cell[..classes].fill(0.0);
        }
        let tuning = classifier.recipe.tuning();
        let potts = tuning.smoothing;
        let beliefs = potts.settle(&evidence, first_beliefs(&evidence, potts.sigma));
        let mut partition = Partition::merged(&winners(&beliefs), &evidence, classes, tuning.border_cost);
        // Grey texture alone leaves rough first regions, so they are adapted and merged once more.
        if !classifier.recipe.is_detailed() && !survey.has_colour() {
            partition.adapt(features, &evidence, tuning);
            partition = Partition::merged(&partition.lanes, &evidence, classes, tuning.border_cost);
        }
        partition.split_off(&features.plain);
        let (mut combined, mut beliefs) = partition.adapt(features, &evidence, tuning);

        let none = partition.classes.len();
        let mut margins = partition.margins(&evidence, classes, tuning.evidence_limit);
        let Novelty { of_cells: novelty, of_lanes, conditions } =
            Novelty::measure(classifier, features, &partition, &margins, survey);
        // A region that is strange as a whole keeps its lane, and so its borders.
        let rejected: Vec<bool> =
            of_lanes.iter().map(|whole| whole.is_some_and(|whole| whole * strictness > 0.5)).collect();
        let mut any_strange = false;
        let mut excess = Plane::scratch(novelty.shape());
        each_lane!(&mut excess, |novelty| (ln(novelty * (2.0 * strictness) + 1e-9) * NONE_SLOPE)
            .max(-MOST_FOR_NONE)
            .min(MOST_FOR_NONE));
        for (cell, &lane) in partition.lanes.iter().enumerate() {
            let excess = match features.blank[cell] {
                true if outside.is_some_and(|outside| outside[cell]) => -f32::EPSILON,
                true => MOST_FOR_NONE,
                false if rejected[lane] => -MOST_FOR_NONE,
                false => excess[cell],
            };
            combined.cell_mut(cell)[none] = combined.cell(cell)[lane] + excess;
            if excess > 0.0 {
                beliefs.cell_mut(cell).fill(0.0);
                beliefs.cell_mut(cell)[none] = 1.0;
                any_strange = true;
            }
        }
        let beliefs = if any_strange { potts.settle(&combined, beliefs) } else { beliefs };
        let winners = if any_strange { winners(&beliefs) } else { partition.lanes.clone() };

        let labels: Vec<i16> = partition
            .classes
            .iter()
            .zip(rejected)
            .map(|(&class, rejected)| if rejected { -1 } else { class as i16 })
            .chain([-1])
            .collect();
        let mut areas = vec![0.0; none + 1];
        winners.iter().for_each(|&lane| areas[lane] += 1.0);
        let mut doubt = Plane::scratch(novelty.shape());
        for (cell, &lane) in partition.lanes.iter().enumerate() {
            doubt[cell] = evidence.cell(cell)[partition.classes[lane]];
        }
        // The lane of "none of these" has no class to prefer.
        margins.push(0.0);
        let alike =
            labels.iter().map(|label| (0..=none).filter(|&lane| labels[lane] == *label).collect()).collect();
        Self { labels, alike, areas, margins, beliefs, winners, doubt, novelty, conditions }
    }

    /// The lanes that have the label of this one, itself included.
    pub fn same_label(&self, lane: usize) -> &[usize] {
        &self.alike[lane]
    }
}
