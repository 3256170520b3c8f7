//! Written by tools/fit_confidence.py, from simulated montages.

/// The weights of the cues, for a cell that has a class.
pub(super) const OF_CLASS: [f32; 7] = [-2.934, 0.54, -0.167, 1.147, 0.446, -3.584, 0.106];
/// The same for a cell that is none of the classes.
pub(super) const OF_NONE: [f32; 7] = [2.333, 1.582, -2.003, -0.23, -0.061, 2.133, 0.252];
/// The relative squared distance at which novelty is 1.
pub(super) const NOVELTY_LIMIT: f32 = 1.83;
