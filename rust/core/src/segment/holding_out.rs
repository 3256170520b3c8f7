//! Fits each class's Gaussians, and learns the limit of novelty from the classes themselves.
//!
//! Half of each class is held out, which shows how far a class's own regions lie from it. Each class is held out
//! too, which shows how far a stranger lies.

use super::conditions::{LIGHT_LANES, SLANT};
use super::examples::Example;
use super::novelty::{Familiar, Place, RAKING, rows_of};
use crate::features::FeatureSet;
use crate::runtime::error::{Error, Result};
use crate::runtime::parallel::map;
use crate::stats::novelty::{Expected, Limit};
use crate::stats::{Moments, quantile};

const EXPECTED: Expected = Expected { untrained: 0.07, most_rejected: 0.03, strangeness: 2.5 };
/// About how many patches show a class's spread, and how many stand for strangers.
const SAMPLE: usize = 600;
/// The least share of a class's patches that makes a half.
const LEAST_HALF: f32 = 0.15;
/// A held-out patch counts as at most this many times as far as nearly all the class's fitted ones. Halves that lie
/// further apart are two kinds of the material, or two lights, and do not show how a new piece will differ.
const MOST_GROWTH: f32 = 1.5;
/// Colour and relief keep strangers far off, which leaves room for what no half of a piece shows: another batch,
/// or another rig. Their limits are this many times as wide.
const ALLOWANCE_FOR_COLOUR: f32 = 1.12;
const ALLOWANCE_FOR_RELIEF: f32 = 1.4;
/// The pixels of a class whose limit is doubled. Its halves are so small that they show the same.
const SCARCE: f32 = 96.0 * 96.0;

/// The patches of one class.
#[derive(Default, Clone)]
struct Seen<'a> {
    /// Under a light that is not raking, from each half of it.
    gentle: [Vec<Place<'a>>; 2],
    raking: Vec<Place<'a>>,
}

/// For each class: under a light that is not raking, and under any. `areas` are the pixels of each class.
pub(super) fn fit_classes(
    examples: &[Example],
    set: FeatureSet,
    areas: &[usize],
) -> Result<Vec<[Familiar; 2]>> {
    let seen = by_class(examples, set, areas.len());
    let (mut classes, own): (Vec<_>, Vec<_>) =
        map(&seen, |class| fit_class(class, set)).into_iter().collect::<Result<_>>()?;

    let gentle: Vec<Place> = seen.iter().flat_map(|class| class.gentle.iter().flatten()).copied().collect();
    let strangers = sample(&gentle);
    let from_classes = map(&classes, |[class, _]| class.distances(&strangers, set));
    let limits = [0, 1].map(|colour| {
        let from_nearest_other = |(row, place): (usize, &Place)| {
            let others = (0..areas.len()).filter(|&class| class != place.class);
            others.map(|class| from_classes[class][row][colour]).reduce(f32::min)
        };
        let others: Vec<f32> = strangers.iter().enumerate().filter_map(from_nearest_other).collect();
        let own: Vec<f32> = own.iter().flatten().map(|distances| distances[colour]).collect();
        let allowance = match set {
            FeatureSet::Surface => ALLOWANCE_FOR_RELIEF,
            FeatureSet::Photograph => [1.0, ALLOWANCE_FOR_COLOUR][colour],
        };
        Limit::learn(&own, &others, areas.len(), EXPECTED).distance() * allowance
    });
    for (pair, &area) in classes.iter_mut().zip(areas) {
        for class in pair {
            class.limits =
                [0, 1].map(|colour| class.limits[colour] * limits[colour] * (1.0 + SCARCE / area as f32));
        }
    }
    Ok(classes)
}

fn sample<'a>(places: &[Place<'a>]) -> Vec<Place<'a>> {
    places.iter().copied().step_by(places.len().div_ceil(SAMPLE)).collect()
}

fn by_class(examples: &[Example], set: FeatureSet, classes: usize) -> Vec<Seen<'_>> {
    let mut seen = vec![Seen::default(); classes];
    for example in examples {
        for patch in &example.patches {
            let (class, mut code) = (&mut seen[patch.origin.class], example.code);
            if !patch.origin.light_known {
                code[..LIGHT_LANES].fill(0.0);
            }
            // A surface looks the same under any light.
            let is_raking = set == FeatureSet::Photograph && code[SLANT] >= RAKING;
            if is_raking { &mut class.raking } else { &mut class.gentle[patch.origin.half] }
                .push(patch.place(code));
        }
    }
    seen
}

/// Its two Gaussians, with limits relative to the first; and the distances of each half from the Gaussian of the other.
fn fit_class(seen: &Seen, set: FeatureSet) -> Result<([Familiar; 2], Vec<[f32; 2]>)> {
    let all = seen.gentle.concat();
    if all.len() < 2 {
        return Err(Error::Empty("the texture of a class"));
    }
    // One half may be all but blank, or a scrap. Any two halves must then do.
    let [first, second] = &seen.gentle;
    let is_lopsided = LEAST_HALF * (all.len() as f32) > first.len().min(second.len()) as f32;
    let (first, second) = all.split_at(if is_lopsided { all.len() / 2 } else { first.len() });
    let moments = |places: &[Place]| Moments::of(rows_of(places, set).view());
    let (mut total, other) = (moments(first)?, moments(second)?);
    let mut held_out = Familiar::fit(&total)?.distances(second, set);
    held_out.extend(Familiar::fit(&other)?.distances(first, set));
    total.merge(&other);
    let gentle = Familiar::fit(&total)?;
    let usual = reach(&gentle, &all, set);
    held_out
        .iter_mut()
        .for_each(|both| *both = [0, 1].map(|colour| both[colour].min(MOST_GROWTH * usual[colour])));
    if seen.raking.is_empty() {
        return Ok(([gentle, Familiar::fit(&total)?], held_out));
    }
    total.merge(&moments(&seen.raking)?);
    let mut any_light = Familiar::fit(&total)?;
    // Long shadows scatter a class's patches further.
    let raking = reach(&any_light, &seen.raking, set);
    any_light.limits = [0, 1].map(|colour| (raking[colour] / usual[colour]).max(1.0));
    Ok(([gentle, any_light], held_out))
}

/// The distance within which nearly all these `places` lie: without colour, and with it.
fn reach(class: &Familiar, places: &[Place], set: FeatureSet) -> [f32; 2] {
    let distances = class.distances(&sample(places), set);
    [0, 1].map(|colour| {
        quantile(
            &mut distances.iter().map(|both| both[colour]).collect::<Vec<_>>(),
            1.0 - EXPECTED.most_rejected,
        )
    })
}
