//! Written by tools/fit_confidence.py, from simulated montages.

/// The weights of the cues, for a cell that has a class.
pub(super) const OF_CLASS: [f32; 7] = [-2.346, 0.515, -0.179, 1.114, 0.446, -3.503, 0.113];
/// The same for a cell that is none of the classes.
pub(super) const OF_NONE: [f32; 7] = [2.642, 1.438, -1.816, -0.239, 0.286, 2.203, 0.226];
/// The relative squared distance at which novelty is 1.
pub(super) const NOVELTY_LIMIT: f32 = 1.83;
