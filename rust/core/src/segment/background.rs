//! Gives a plain background, such as a belt, the cells of it that a part has drawn to itself.
//!
//! The step to a part disturbs the wide features for several cells, and a narrow strip of belt loses to its
//! neighbours in the smoothing. A cell's own contrast still shows that it is belt.

use super::regions::Regions;
use crate::features::frame::Features;
use crate::features::plain::{LEAST_BACKGROUND, log_contrast};

/// The logarithm of how many times the background's contrast a cell of it may have.
const CALM: f32 = 0.5;

impl Regions {
    /// Cells that are `outside` the mask are left as they are.
    pub(super) fn extend_background(&mut self, features: &Features, outside: Option<&[bool]>) {
        let counts = |&cell: &usize| features.plain[cell] && outside.is_none_or(|outside| !outside[cell]);
        let plain: Vec<usize> = (0..self.winners.len()).filter(counts).collect();
        let (mut rejected, labelled): (Vec<usize>, Vec<usize>) =
            plain.iter().partition(|&&cell| self.labels[self.winners[cell]] < 0);
        // Otherwise what is plain may be a trained material.
        if rejected.len() < LEAST_BACKGROUND.max(labelled.len()) {
            return;
        }
        let contrast = |cell: usize| log_contrast(features.local.cell(cell));
        let middle = rejected.len() / 2;
        let typical =
            *rejected.select_nth_unstable_by(middle, |&a, &b| contrast(a).total_cmp(&contrast(b))).1;
        let lane = self.winners[typical];
        let is_calm = |&cell: &usize| features.blank[cell] || contrast(cell) < contrast(typical) + CALM;
        for cell in labelled.into_iter().filter(is_calm) {
            self.areas[self.winners[cell]] -= 1.0;
            self.areas[lane] += 1.0;
            (self.winners[cell], self.novelty[cell]) = (lane, self.novelty[typical]);
            self.beliefs.cell_mut(cell).fill(0.0);
            self.beliefs.cell_mut(cell)[lane] = 1.0;
        }
    }
}
