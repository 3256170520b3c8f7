//! The Gaussian of textures in general, which `tools/fit_generic_textures.py` fits on the simulator.

use std::sync::LazyLock;

use super::examples::Example;
use super::novelty::{Place, rows_of, width};
use crate::features::FeatureSet;
use crate::image::Plane;
use crate::runtime::error::Result;
use crate::runtime::simd::LANES;
use crate::stats::network::Layer;
use crate::stats::{Moments, Whitener};

/// The least standard deviation of a feature.
const FLOOR: f64 = 0.015;

/// Whitens the textures of a row of [`rows_of`].
pub(super) fn generic(set: FeatureSet) -> &'static Layer {
    fn parsed(bytes: &[u8], set: FeatureSet) -> Layer {
        let mut values = bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
        let mut layer = Plane::filled([width(set) + 1, width(set)], 0.0);
        stored_entries(set).for_each(|at| layer[at] = values.next().unwrap_or(0.0));
        Layer(layer)
    }
    static PHOTOGRAPH: LazyLock<Layer> =
        LazyLock::new(|| parsed(include_bytes!("generic_photograph.f32"), FeatureSet::Photograph));
    static SURFACE: LazyLock<Layer> =
        LazyLock::new(|| parsed(include_bytes!("generic_surface.f32"), FeatureSet::Surface));
    if set == FeatureSet::Photograph { &PHOTOGRAPH } else { &SURFACE }
}

/// Where the entries of a stored whitener go: the triangle of the textures, and their offsets.
fn stored_entries(set: FeatureSet) -> impl Iterator<Item = usize> {
    let (width, end) = (width(set), width(set) - LANES);
    (LANES..end).flat_map(move |j| (LANES..=j).chain([width]).map(move |i| i * width + j))
}

/// A new table, from examples of many classes.
pub(super) fn fit_generic(examples: &[Example], set: FeatureSet) -> Result<Vec<f32>> {
    let patches = examples.iter().flat_map(|example| &example.patches);
    let places: Vec<Place> = patches.map(|patch| patch.place([0.0; LANES])).collect();
    let whitener = Whitener::new(&Moments::of(rows_of(&places, set).view())?, |_| FLOOR * FLOOR)?.layer();
    Ok(stored_entries(set).map(|at| whitener.0[at]).collect())
}
