//! How unlike its class a region is, from the Mahalanobis distance of its mean features.
//!
//! A real photograph of a fine weave can be far from all its training montages, and yet like nothing else. So the
//! distance to the class is divided by a power of the distance to textures in general (Ren and others 2021).

use super::conditions::{Code, SLANT, with_products};
use super::generic::generic;
use crate::features::FeatureSet;
use crate::image::Plane;
use crate::runtime::error::Result;
use crate::runtime::simd::*;
use crate::stats::network::Layer;
use crate::stats::{Moments, Whitener};

/// At 1, novelty would say only whether a region is more like its class than like textures in general.
const GENERIC_POWER: f32 = 0.6;
/// Added to that squared distance for each feature, so that a region is not strange just for being ordinary.
const LEAST_GENERIC: f32 = 0.15;
/// That of a usual texture, likewise.
const USUAL_GENERIC: f32 = 0.5;
/// The terms of tone that count. The others depend on highlights and on the colour of shadows.
const COLOURS: usize = 6;
/// No texture is known more closely than the first, and no colour than the second.
const FLOOR: f64 = 0.03;
const COLOUR_FLOOR: f64 = 0.04;
/// The variance of an estimated condition.
const CONDITION_DOUBT: f64 = 0.05;
/// A mean of this many nodes counts half.
const HALF_TRUSTED: f32 = 8.0;
/// Times the width over the number of rows: the share that is added to each variance.
const SHRINKAGE: f64 = 0.1;
/// The code of a slant of 66 degrees. Shadows beyond it make materials alike, which would hide strangers at any slant.
pub(super) const RAKING: f32 = 0.8;
/// An estimated slant may be too low, so a query counts as raking beyond this one.
pub(super) const MAY_BE_RAKING: f32 = 0.6;

/// A row holds the conditions, the chosen textures, and then the colours.
pub(super) fn width(set: FeatureSet) -> usize {
    LANES + set.novelty_sources().len() * LANES + LANES
}

fn write_row(set: FeatureSet, code: &Code, features: &[f32], row: &mut [f32]) {
    let vectors = row.as_chunks_mut::<LANES>().0;
    vectors[0] = *code;
    for (to, from) in vectors[1..].iter_mut().zip(set.novelty_sources().chain([set.textures()])) {
        to.copy_from_slice(&features[from..from + LANES]);
    }
    vectors[vectors.len() - 1][COLOURS..].fill(0.0);
}

pub(super) fn rows_of(places: &[Place], set: FeatureSet) -> Plane {
    let mut rows = Plane::scratch([places.len(), width(set)]);
    for (row, place) in rows.chunks_mut(width(set)).zip(places) {
        write_row(set, &with_products(place.code), place.features, row);
    }
    rows
}

/// How much a place of this novelty may say of its frame's conditions, from 1 down to 0.
pub(super) fn familiarity(novelty: f32) -> f32 {
    /// It counts half at this novelty, and hardly at all above it.
    const STRANGE: f32 = 0.95;
    const STEEPNESS: i32 = 12;
    (1.0 + (novelty / STRANGE).powi(STEEPNESS)).recip()
}

/// The sum of squares of some columns in each row.
fn squares(rows: &Plane, columns: std::ops::Range<usize>) -> Vec<f32> {
    vectorized!(simd => {
        let mut all = Vec::with_capacity(rows.rows);
        for row in rows.chunks(rows.cols) {
            let mut total = splat(simd, 0.0);
            for at in columns.clone().step_by(LANES) {
                total = load(simd, row, at).mul_add(load(simd, row, at), total);
            }
            all.push(total.reduce_sum());
        }
        all
    })
}

/// One class's Gaussian, given the conditions.
pub(super) struct Familiar {
    pub whitener: Layer,
    /// The relative distance at which novelty is 1: without colour, and with it.
    pub limits: [f32; 2],
}

impl Familiar {
    /// From the moments of some [`rows_of`]. Its limits are 1.
    pub fn fit(moments: &Moments) -> Result<Self> {
        let width = moments.mean.len();
        // Few rows for their width make a class look tighter than it is.
        let shrinkage = SHRINKAGE * width as f64 / moments.count.powi(2);
        let floor = |i: usize| match i {
            ..LANES => CONDITION_DOUBT,
            _ if i < width - LANES => FLOOR.powi(2),
            _ => COLOUR_FLOOR.powi(2),
        };
        let whitener = Whitener::new(moments, |i| floor(i) + shrinkage * moments.scatter[(i, i)])?;
        Ok(Self { whitener: whitener.layer(), limits: [1.0; 2] })
    }

    /// Which of a class's two to use.
    pub fn choose<'a>(pair: &'a [Self; 2], places: &[Place]) -> &'a Self {
        let slant = places.iter().map(|place| place.code[SLANT]).sum::<f32>() / places.len() as f32;
        &pair[usize::from(slant > MAY_BE_RAKING)]
    }

    /// From now on no colour is strange, as befits a class that was seen only in grey.
    pub fn forget_colour(&mut self) {
        let outputs = self.whitener.outputs();
        self.whitener.0.chunks_mut(outputs).for_each(|weights| weights[outputs - LANES..].fill(0.0));
        self.limits[1] = self.limits[0];
    }

    /// How far each texture of a place lies from what the class shows under its conditions, in standard deviations.
    pub fn residuals(&self, place: &Place, set: FeatureSet) -> Vec<f32> {
        self.whitener.apply(rows_of(&[*place], set).view())[LANES..width(set) - LANES].to_vec()
    }

    /// How those change with one lane of the conditions.
    pub fn slopes(&self, lane: usize) -> &[f32] {
        &self.whitener.0.row(lane)[LANES..self.whitener.outputs() - LANES]
    }

    /// Each place's squared distance, relative to that from textures in general: without colour, and with it.
    pub fn distances(&self, places: &[Place], set: FeatureSet) -> Vec<[f32; 2]> {
        let (width, rows) = (width(set), rows_of(places, set));
        let (textures, whitened) = (LANES..width - LANES, self.whitener.apply(rows.view()));
        let [of_texture, of_colour] =
            [textures.clone(), textures.end..width].map(|part| squares(&whitened, part));
        let [least, usual] = [LEAST_GENERIC, USUAL_GENERIC].map(|square| square * textures.len() as f32);
        let generic = squares(&generic(set).apply(rows.view()), textures);
        let distance = |i: usize| {
            // The mean of a small area scatters more, so its distance counts less.
            let trust = places[i].area / (places[i].area + HALF_TRUSTED);
            let relative = |own: f32, generic: f32| own * trust / (generic + least).powf(GENERIC_POWER);
            // An unusual texture is no excuse for a strange colour.
            let in_grey = relative(of_texture[i], generic[i]);
            [in_grey, in_grey + relative(of_colour[i], usual)]
        };
        (0..places.len()).map(distance).collect()
    }

    /// The novelty of each place. Above 1 is strange.
    pub fn novelty(&self, places: &[Place], set: FeatureSet, colour: bool) -> Vec<f32> {
        let colour = usize::from(colour);
        self.distances(places, set).iter().map(|both| (both[colour] / self.limits[colour]).sqrt()).collect()
    }
}

/// Somewhere in a frame, with the class that it is taken for.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub class: usize,
    /// Their mean over `area` nodes.
    pub features: &'a [f32],
    pub area: f32,
    /// The conditions of the frame.
    pub code: Code,
}
