//! Written by tools/fit_confidence.py, from simulated montages.

/// The weights of the cues, for a cell that has a class.
pub(super) const OF_CLASS: [f32; 7] = [-2.044, 0.576, -0.225, 1.229, 0.424, -2.298, 0.156];
/// The same for a cell that is none of the classes.
pub(super) const OF_NONE: [f32; 7] = [1.332, -0.481, 0.303, -0.189, 0.556, 6.598, 0.525];
/// The relative squared distance at which novelty is 1.
pub(super) const NOVELTY_LIMIT: f32 = 1.78;
