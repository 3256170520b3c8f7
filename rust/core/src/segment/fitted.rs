//! Written by tools/fit_confidence.py, from simulated montages.

use super::Cues;

/// The weights of the cues for a cell that has a class: for its border, its class, and its novelty.
pub(super) const OF_CLASS: [Cues; 3] =
    [[-0.032, 1.739, 0.0, 0.0, 0.0], [-0.583, 0.0, 1.728, 0.0, 0.343], [0.049, 0.0, 0.0, -8.966, -4.356]];
/// For a cell that is none of the classes: for its border, and its novelty.
pub(super) const OF_NONE: [Cues; 2] = [[3.957, 2.88, 0.0, 0.0, 0.0], [-2.021, 0.0, 0.0, 4.724, -0.466]];
