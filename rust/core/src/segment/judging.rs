//! The class of each segment, and how unlike that class it is.

use super::classifier::Classifier;
use super::conditions::{Code, Survey};
use super::light_fit::fitted_conditions;
use super::merging::Segments;
use super::novelty::Place;
use super::purity::purities;
use crate::features::frame::Features;
use crate::image::Cells;

/// The network is less sure of a stranger than of a class. Each unit of lead that it lacks raises the logarithm of
/// novelty by this much.
const PER_LEAD: f32 = 0.08;

/// One value for each segment.
pub(super) struct Judgement {
    pub classes: Vec<usize>,
    /// Above 1 is strange.
    pub novelties: Vec<f32>,
    /// How many of its nodes are clear of its borders.
    pub areas: Vec<f32>,
    /// The light and the camera under which the novelties hold.
    pub conditions: Code,
}

impl Judgement {
    /// Nodes near the cells of the `background` count little. With `refit`, the survey's conditions are only a start.
    pub fn new(
        classifier: &Classifier,
        Segments { of_cells, count }: &Segments,
        (features, evidence): (&Features, &Cells),
        background: &[bool],
        survey: &Survey,
        refit: bool,
    ) -> Self {
        let purities = purities(features, of_cells, background);
        let of_nodes: Vec<usize> = (0..purities.len()).map(|node| of_cells[features.cell(node)]).collect();
        let (means, areas) = features.nodes.group_means(&of_nodes, &purities, *count);
        let shown: Vec<f32> = features.blank.iter().map(|&blank| f32::from(!blank)).collect();
        let (evidence, _) = evidence.group_means(of_cells, &shown, *count);
        let classes: Vec<usize> =
            evidence.chunks(evidence.cols).map(|scores| classifier.best(scores)).collect();

        let places = |code: Code| -> Vec<Place> {
            (0..*count)
                .map(|k| Place { class: classes[k], features: means.row(k), area: areas[k], code })
                .collect()
        };
        let mut conditions = survey.best_guess();
        let mut novelties = classifier.novelty(&places(conditions), survey.has_colour());
        if refit {
            conditions = fitted_conditions(classifier, &places(conditions), &novelties, conditions);
            novelties = classifier.novelty(&places(conditions), survey.has_colour());
        }
        for (segment, (novelty, &class)) in novelties.iter_mut().zip(&classes).enumerate() {
            let lacking = classifier.usual_leads[class] - classifier.lead(evidence.row(segment), class);
            *novelty *= (PER_LEAD * lacking).exp();
        }
        Self { classes, novelties, areas, conditions }
    }
}
