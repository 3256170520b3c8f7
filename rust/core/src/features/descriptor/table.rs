//! The names of a surface's features, in the order in which they are measured.

use super::bands::{BAND_FEATURES, BANDS};
use super::shapes::{LEVELS, SHAPE_FEATURES};

/// How many there are.
pub(crate) const FEATURES: usize = BANDS * BAND_FEATURES.len() + LEVELS * SHAPE_FEATURES.len();

pub(crate) fn names() -> Vec<String> {
    let of_bands = (0..BANDS).flat_map(|band| BAND_FEATURES.map(|name| format!("{name}, band {band}")));
    let of_levels = (0..LEVELS).flat_map(|level| SHAPE_FEATURES.map(|name| format!("{name}, level {level}")));
    of_bands.chain(of_levels).collect()
}
