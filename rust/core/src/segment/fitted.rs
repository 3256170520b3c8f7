//! Written by tools/fit_confidence.py, from simulated montages.

/// The weights of the cues, for a cell that has a class.
pub(super) const OF_CLASS: [f32; 7] = [-2.441, 0.576, -0.269, 1.21, 0.415, -2.924, 0.068];
/// The same for a cell that is none of the classes.
pub(super) const OF_NONE: [f32; 7] = [3.697, -0.262, -0.15, -0.197, 0.68, 3.305, 0.627];
/// The relative squared distance at which novelty is 1.
pub(super) const NOVELTY_LIMIT: f32 = 1.75;
