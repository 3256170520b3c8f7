//! Written by tools/fit_confidence.py, from simulated montages.

/// For a cell that has a class.
pub(super) const OF_CLASS: [f32; 7] = [-1.0, 0.5, 0.5, 1.0, 0.5, -1.0, 0.5];
/// For a cell that is none of the classes.
pub(super) const OF_NONE: [f32; 7] = [-1.0, 0.5, 0.5, 0.0, 0.0, 1.0, 0.5];
/// The relative squared distance at which novelty is 1.
pub(super) const NOVELTY_LIMIT: f32 = 2.0;
