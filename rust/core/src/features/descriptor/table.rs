//! The table of the features, in the order in which they are measured.

use std::sync::LazyLock;

use super::bands::{BAND_FEATURES, BANDS};
use super::kind::Kind;
use super::shapes::{LEVEL_BANDS, SHAPE_FEATURES};

/// How many there are.
pub(crate) const FEATURES: usize = BANDS * BAND_FEATURES.len() + LEVEL_BANDS.len() * SHAPE_FEATURES.len();

pub(crate) struct Feature {
    pub name: String,
    pub kind: Kind,
    /// The band of frequencies that it responds to most.
    pub band: usize,
}

pub(crate) fn features() -> &'static [Feature] {
    static TABLE: LazyLock<Vec<Feature>> = LazyLock::new(|| {
        let of_bands = (0..BANDS).flat_map(|band| {
            BAND_FEATURES.map(|(name, kind)| Feature { name: format!("{name}, band {band}"), kind, band })
        });
        let of_levels = LEVEL_BANDS.into_iter().enumerate().flat_map(|(level, band)| {
            SHAPE_FEATURES.map(|(name, kind)| Feature { name: format!("{name}, level {level}"), kind, band })
        });
        of_bands.chain(of_levels).collect()
    });
    &TABLE
}
