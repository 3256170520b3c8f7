//! The chance that a label is right.
//!
//! A label is wrong if its border is misplaced, if its region has the wrong class, or if novelty has misjudged the
//! region. Each has a logistic regression, and their chances multiply: to be sure of one does not make up for another.

use super::fitted::{OF_CLASS, OF_NONE};
use super::regions::Regions;
use crate::filter::pooling::pooled_cells;
use crate::image::Plane;
use crate::runtime::simd::*;

/// What is known about one cell's label:
///
/// 0. 1, for the regression's offset;
/// 1. how far inside its region it lies, as the logarithm of the share of its neighbours that do not;
/// 2. by how much the network prefers its class to the next, over its whole region;
/// 3. the logarithm of its novelty;
/// 4. the logarithm of its region's area.
pub type Cues = [f32; 5];

/// In cells: how far those neighbours reach.
const SIGMA: f32 = 0.7;
/// The least share of other neighbours that is told from none.
const FAR_INSIDE: f32 = 0.01;
/// Outside these bounds, novelty says no more.
const NOVELTIES: [f32; 2] = [0.3, 3.0];
/// In cells. A larger region is no surer.
const LARGE: f32 = 400.0;

/// The cues of all cells, one plane each from cue 1 on.
fn planes(regions: &Regions) -> [Plane; 4] {
    let shape = regions.beliefs.shape();
    let of_cells = |value: &dyn Fn(usize, usize) -> f32| {
        let mut plane = Plane::scratch(shape);
        plane
            .iter_mut()
            .zip(regions.winners.iter().enumerate())
            .for_each(|(out, (cell, &lane))| *out = value(cell, lane));
        plane
    };
    let (alike, nearby) = (regions.alike(), pooled_cells(&regions.beliefs, SIGMA));
    let mut inward = of_cells(&|cell, lane| alike[lane].iter().map(|&same| nearby.cell(cell)[same]).sum());
    each_lane!(&mut inward, share, || -ln((-share + 1.0).max(0.0) + FAR_INSIDE));
    let (mut novelty, mut area) =
        (regions.novelty.view().to_plane(), of_cells(&|_, lane| regions.areas[lane]));
    each_lane!(&mut novelty, value, || ln(value.max(NOVELTIES[0]).min(NOVELTIES[1])));
    each_lane!(&mut area, cells, || ln(cells.min(LARGE).max(1.0) * LARGE.recip()));
    [inward, of_cells(&|_, lane| regions.margins[lane]), novelty, area]
}

pub(super) fn cues(regions: &Regions) -> Vec<Cues> {
    let planes = planes(regions);
    (0..regions.winners.len())
        .map(|cell| std::array::from_fn(|cue| if cue == 0 { 1.0 } else { planes[cue - 1][cell] }))
        .collect()
}

/// From 0 to 1 for each cell.
pub(super) fn confidence(regions: &Regions) -> Plane {
    let planes = planes(regions);
    let chance_of_all = |regressions: &[Cues]| {
        let mut chance = Plane::filled(planes[0].shape(), 1.0);
        for weights in regressions {
            let mut odds = Plane::filled(chance.shape(), weights[0]);
            for (cue, &weight) in planes.iter().zip(&weights[1..]).filter(|&(_, &weight)| weight != 0.0) {
                each_lane!(&mut odds, odds, |cue| cue.mul_add(weight, odds));
            }
            each_lane!(&mut chance, chance, |odds| chance / (exp(-odds) + 1.0));
        }
        chance
    };
    let (mut chance, of_none) = (chance_of_all(&OF_CLASS), chance_of_all(&OF_NONE));
    for (cell, _) in regions.winners.iter().enumerate().filter(|&(_, &lane)| regions.labels[lane] < 0) {
        chance[cell] = of_none[cell];
    }
    chance
}

/// A frame of fewer `pixels` than the features average over is beyond what the regression was fitted on.
pub(super) fn doubt_if_small(confidence: &mut Plane, pixels: usize) {
    const SMALLEST_SURE: usize = 32 * 32;
    const GUESS: f32 = 0.5;
    if pixels < SMALLEST_SURE {
        each_lane!(confidence, chance, || chance.min(GUESS));
    }
}
