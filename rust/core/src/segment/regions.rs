//! The regions of one tile as the stages leave them: which class, or none.

use super::background::Background;
use super::classifier::Classifier;
use super::partition::Partition;
use crate::image::{Cells, Plane};

/// Each region has a lane, and the last lane is "none of these".
pub(super) struct Regions {
    /// The label of each lane: a class, or -1.
    pub labels: Vec<i16>,
    /// Of each lane: its cells, and by how much the network prefers its class to the next, on average.
    pub areas: Vec<f32>,
    pub margins: Vec<f32>,
    pub beliefs: Cells,
    /// The lane of each cell.
    pub winners: Vec<usize>,
    pub novelty: Plane,
}

impl Regions {
    /// Lanes with a novelty over the `limit` are rejected, and keep their borders.
    ///
    /// `beliefs` has room for one lane more than the partition.
    pub fn new(
        partition: Partition,
        beliefs: Cells,
        evidence: &Cells,
        classifier: &Classifier,
        limit: f32,
    ) -> Self {
        let Partition { classes, novelties, lanes, first } = partition;
        let mut novelty = Plane::scratch(evidence.shape());
        for (out, (&lane, (first_lane, of_segment))) in novelty.iter_mut().zip(lanes.iter().zip(first)) {
            *out = if lane == first_lane { of_segment } else { novelties[lane] };
        }
        let (means, areas) = evidence.group_means(&lanes, &vec![1.0; lanes.len()], classes.len() + 1);
        let margin = |(scores, &class)| classifier.lead(scores, class);
        // The lane of "none of these" has no class to prefer.
        let margins = means.chunks(means.cols).zip(&classes).map(margin).chain([0.0]).collect();
        let label = |(&class, &novelty): (&usize, &f32)| if novelty > limit { -1 } else { class as i16 };
        let labels = classes.iter().zip(&novelties).map(label).chain([-1]).collect();
        Self { labels, areas, margins, beliefs, winners: lanes, novelty }
    }

    /// Cells `outside` the mask keep the label of their neighbours, which some of their pixels may need.
    pub fn label_background(&mut self, background: &Background, outside: &[bool]) {
        for cell in (0..outside.len()).filter(|&cell| !outside[cell]) {
            if let Some(novelty) = background[cell] {
                self.novelty[cell] = novelty;
                self.reject_cell(cell);
            }
        }
    }

    fn reject_cell(&mut self, cell: usize) {
        let none = self.labels.len() - 1;
        self.areas[std::mem::replace(&mut self.winners[cell], none)] -= 1.0;
        self.areas[none] += 1.0;
        self.beliefs.cell_mut(cell).fill(0.0);
        self.beliefs.cell_mut(cell)[none] = 1.0;
    }

    /// For each lane, those that have its label, itself included.
    pub fn alike(&self) -> Vec<Vec<usize>> {
        let with_label =
            |label: &i16| (0..self.labels.len()).filter(|&lane| self.labels[lane] == *label).collect();
        self.labels.iter().map(with_label).collect()
    }
}
