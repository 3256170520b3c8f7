//! The weights of the steps from evidence to pixels, for two sizes of region.

use super::smoothing::Potts;

#[derive(Clone, Copy)]
pub(super) struct Tuning {
    /// The most that one cell can say against a class, so that a speck cannot outvote its region.
    pub evidence_limit: f32,
    /// The evidence that each node's length of border must earn, or its two sides are merged.
    pub border_cost: f32,
    /// How much of that a contrast in appearance earns for each node, and the most contrast that counts.
    pub contrast_weight: f32,
    pub contrast_limit: f32,
    /// Smooths the evidence of the frame's own discriminant.
    pub adapted_smoothing: Potts,
    /// Beside it: the weights of the network's evidence, and of the logarithm of a region's share nearby.
    pub network_weight: f32,
    pub nearness_weight: f32,
    /// In cells: about how far a border may move when it goes from cells to pixels.
    pub border_reach: f32,
    /// The weight of the cells' beliefs at each pixel.
    pub border_prior: f32,
    /// Smooths the evidence of pixels. Its sigma is in pairs of pixels.
    pub border_smoothing: Potts,
}

/// For one photograph, where a cell says little and regions must be some 50 pixels across.
pub(super) const COARSE: Tuning = Tuning {
    evidence_limit: 3.0,
    border_cost: 5.0,
    contrast_weight: 4.0,
    contrast_limit: 3.0,
    adapted_smoothing: Potts { sigma: 2.0, pull: 8.0, rounds: 2 },
    network_weight: 1.0,
    nearness_weight: 0.15,
    border_reach: 1.0,
    border_prior: 0.5,
    border_smoothing: Potts { sigma: 4.0, pull: 10.0, rounds: 4 },
};

/// For surfaces, where a cell says enough to keep a vein of 16 pixels.
pub(super) const DETAILED: Tuning = Tuning {
    evidence_limit: 8.0,
    border_cost: 2.0,
    contrast_weight: 0.8,
    contrast_limit: 1.5,
    adapted_smoothing: Potts { sigma: 1.2, pull: 5.0, rounds: 3 },
    network_weight: 0.6,
    nearness_weight: 0.05,
    border_reach: 0.7,
    border_prior: 0.3,
    border_smoothing: Potts { sigma: 2.0, pull: 4.0, rounds: 3 },
};
