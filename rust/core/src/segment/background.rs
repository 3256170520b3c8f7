//! Finds what is no material at all, right up to the edge of what lies on it: a plain belt, or black or saturated areas.
//!
//! The network must call a belt something, and a narrow strip of it would lose to its neighbours in the smoothing.
//! So it is found first. The later stages take its cells for blank, and it is labelled last.

use super::classifier::Classifier;
use super::conditions::Code;
use crate::features::frame::{FeatureSet, Features};
use crate::image::Plane;
use crate::runtime::simd::*;
use crate::stats::components::components;
use crate::stats::seeds::nearest_seeds;

/// The novelty of a cell without signal.
pub(super) const BLANK: f32 = 10.0;
/// Fewer cells than this without signal are a shadow or a highlight of the material around them.
const LEAST_BLANK_CELLS: usize = 16;
/// Fewer nodes than this are no belt.
const LEAST_PLAIN_NODES: f32 = 8.0;
/// The logarithm of a contrast of 1%.
const FAINT: f32 = -4.6;
/// White noise loses more than this in two levels of the pyramid. A material loses less.
const NOISE_FALL: f32 = 0.8;
/// Mere noise is more often a belt than a material, so it is rejected from this share of the usual limit.
const BELT_SHARE: f32 = 0.8;
/// In cells: how far an edge disturbs the features of a belt.
const REACH: usize = 24;
/// The cells of one belt differ by less than this share of their brightness.
const SAME_LEVEL: f32 = 0.03;
/// The logarithm of how many times the belt's contrast a cell of it may have.
const CALM: f32 = 0.5;

/// For each cell that is background, its novelty.
pub(super) type Background = Vec<Option<f32>>;

/// The large areas without signal.
pub(super) fn blank_areas(blank: &[bool], cols: usize) -> Background {
    if !blank.contains(&true) {
        return vec![None; blank.len()];
    }
    let (area_of, count) =
        components(&blank.iter().map(|&blank| usize::from(blank)).collect::<Vec<_>>(), cols);
    let mut sizes = vec![0; count];
    area_of.iter().for_each(|&area| sizes[area] += 1);
    let is_large = |area: usize| sizes[area] >= LEAST_BLANK_CELLS || count == 1;
    blank.iter().zip(area_of).map(|(&blank, area)| (blank && is_large(area)).then_some(BLANK)).collect()
}

/// Adds the cells that show only a camera's noise. `levels` is the mean luminance of each cell.
///
/// A smooth material may have been trained, so they must also be novel. `limit` is the most novelty that is accepted.
pub(super) fn add_belts(
    background: &mut Background,
    classifier: &Classifier,
    features: &Features,
    levels: &Plane,
    told: &Code,
    limit: f32,
) {
    let nodes = &features.nodes;
    let shows_noise = |node: usize| is_noise(nodes.cell(node)) && !features.blank[features.cell(node)];
    let noisy: Vec<usize> = (0..nodes.count()).map(|node| usize::from(shows_noise(node))).collect();
    // The albedo of a surface may be even while its relief is not.
    if classifier.options.set == FeatureSet::Surface || !noisy.contains(&1) {
        return;
    }
    // Each connected patch of noise is judged by its mean features.
    let (patch_of, count) = components(&noisy, nodes.cols);
    let (mut means, mut areas) = (Plane::filled([count, nodes.depth], 0.0), vec![0.0f32; count]);
    for node in (0..nodes.count()).filter(|&node| noisy[node] > 0) {
        let (patch, own) = (patch_of[node], nodes.cell(node));
        areas[patch] += 1.0;
        let share = areas[patch].recip();
        each_lane!(means.row_mut(patch), mean, |own| (own - mean).mul_add(share, mean));
    }
    let novelties = classifier.novelty_alone(&means, &areas, told);
    let is_belt = |patch: usize| areas[patch] > 0.0 && novelties[patch] > BELT_SHARE * limit;
    if !(0..count).any(|patch| is_belt(patch) && areas[patch] >= LEAST_PLAIN_NODES) {
        return;
    }
    // A node near an edge does not look like noise. Its cells still have the belt's level and contrast.
    let patch = |cell: usize| patch_of[features.node(cell)];
    let seeds: Vec<bool> = (0..levels.len()).map(|cell| is_belt(patch(cell))).collect();
    let is_level =
        |seed: usize, cell: usize| (levels[cell] - levels[seed]).abs() <= SAME_LEVEL * levels[seed];
    for (cell, seed) in nearest_seeds(&seeds, levels.cols, REACH, is_level).into_iter().enumerate() {
        if let Some(belt) = seed.map(patch)
            && log_contrast(features.local.cell(cell)) < log_contrast(means.row(belt)) + CALM
        {
            background[cell].get_or_insert(novelties[belt]);
        }
    }
}

/// The logarithm of the contrast at one level, whose first features are the gradients in four directions.
fn log_contrast(features: &[f32]) -> f32 {
    features[..4].iter().sum::<f32>() / 4.0
}

/// Whether a node shows only a camera's noise.
fn is_noise(node: &[f32]) -> bool {
    let [fine, coarse] = [0, 2].map(|level| log_contrast(&node[level * LANES..]));
    coarse < FAINT && fine - coarse > NOISE_FALL
}
