//! Trains the networks that name each cell's class and estimate the frame's conditions.

use std::hint::black_box;

use fastrand::Rng;

use super::conditions::{CONDITION_LANES, Code, ESTIMATED, HAS_COLOUR, LIGHT_LANES, LIGHT_STATED};
use super::examples::{CELLS_KEPT, Example};
use super::options::Options;
use super::whitening::{fold_into, input_whitener};
use crate::image::Plane;
use crate::runtime::error::Result;
use crate::runtime::parallel::{for_each, map};
use crate::runtime::simd::*;
use crate::stats::network::{Network, Trainer};
use crate::stats::random::{chance, index, noise};
use crate::stats::softmax;

/// Networks whose answers are averaged. Each trains on a thread of its own.
pub(super) const MEMBERS: usize = 2;
/// A batch is so many runs of so many cells, each run from one montage.
const RUNS: usize = 32;
const RUN: usize = 4;
/// Adam's highest rate, the share of the steps that it takes to reach it, and the decay of the weights.
const RATE: f32 = 0.01;
const WARM_UP: f32 = 0.05;
const DECAY: f32 = 0.05;
/// Noise on the whitened features.
const JITTER: f32 = 0.05;
/// The chances that a run is told an estimate of its conditions, is told its light, and shows its colour.
const WITH_ESTIMATE: f32 = 0.6;
const WITH_LIGHT: f32 = 0.45;
const WITH_COLOUR: f32 = 0.65;
/// The error of an estimate, and of a light that a user states, in the units of their code.
const ESTIMATE_ERROR: f32 = 0.15;
const STATED_ERROR: f32 = 0.25;
/// How far one cell moves its montage's running estimate.
const ESTIMATE_STEP: f32 = 0.06;
/// The weight of the conditions' squared error, beside the cross-entropy.
const CONDITIONS_WEIGHT: f32 = 0.15;
/// The share of each label that is spread over all classes. Surfaces differ plainly, and need less.
const LABEL_SMOOTHING: f32 = 0.02;
const DETAILED_LABEL_SMOOTHING: f32 = 0.002;

/// The widths of the input and of each layer. The outputs are the classes' scores, then the conditions.
pub(super) fn widths(options: Options, classes: usize) -> [usize; 4] {
    let outputs = classes.next_multiple_of(LANES) + LANES;
    let first = if options.colour { 2 * LANES } else { 4 * LANES };
    let first = (first + outputs - 2 * LANES).min(8 * LANES);
    [options.features() + LANES, first, (first / 2).next_multiple_of(2 * LANES), outputs]
}

/// How much a classifier is trained.
pub(super) struct Effort {
    pub montages_per_class: f32,
    pub batches: usize,
}

impl Effort {
    pub fn of(options: Options, classes: usize) -> Self {
        /// Montages and batches for each class. Grey photographs show the least, so they need the most.
        const SURFACE: [f32; 2] = [120.0, 250.0];
        const COLOUR: [f32; 2] = [220.0, 300.0];
        const GREY: [f32; 2] = [700.0, 1000.0];
        /// Fewer classes than this are trained as long.
        const FEWEST_CLASSES_BUDGETED: f32 = 4.0;
        /// With more classes than this, each gets fewer montages, down to this share.
        const FULL_EFFORT_UP_TO: f32 = 20.0;
        const LEAST_SHARE: f32 = 0.25;
        let [montages, batches] = match options {
            _ if options.is_detailed() => SURFACE,
            _ if options.colour => COLOUR,
            _ => GREY,
        };
        let count = classes as f32;
        let total = count.max(FEWEST_CLASSES_BUDGETED) * if options.any_rotation { 2.0 } else { 1.0 };
        let share =
            if options.is_detailed() { 1.0 } else { (FULL_EFFORT_UP_TO / count).clamp(LEAST_SHARE, 1.0) };
        Self { montages_per_class: montages * share * total / count, batches: (batches * total) as usize }
    }
}

/// The examples' cells are whitened in place.
pub(super) fn train(
    examples: &mut [Example],
    options: Options,
    classes: usize,
    batches: usize,
) -> Result<Vec<Network>> {
    let whitener = input_whitener(examples, options)?;
    let layer = whitener.layer();
    for_each(examples.iter_mut(), |example| {
        let whitened = layer.apply(example.cells.view());
        example.cells.copy_from_slice(&whitened);
    });
    Ok(map(0..MEMBERS, |member| {
        let mut network = train_member(examples, options, classes, batches, Rng::with_seed(member as u64));
        fold_into(&mut network.layers[0], &whitener, options);
        network
    }))
}

/// One run of a batch.
struct Run<'a> {
    number: usize,
    example: &'a Example,
    first: usize,
    /// The conditions that the network is told.
    told: Code,
}

fn train_member(
    examples: &[Example],
    options: Options,
    classes: usize,
    batches: usize,
    mut rng: Rng,
) -> Network {
    let widths = widths(options, classes);
    let (inputs, features) = (widths[0], widths[0] - LANES);
    let mut trainer = Trainer::new(Network::random(&widths, &mut rng));
    // A query is told the conditions that the network itself estimates, so training does the same.
    let mut estimates: Vec<Code> = vec![[0.0; LANES]; examples.len()];
    let mut batch = Plane::scratch([RUNS * RUN, inputs]);
    let smooth = if options.is_detailed() { DETAILED_LABEL_SMOOTHING } else { LABEL_SMOOTHING };
    for step in 0..batches {
        let drawn =
            [(); RUNS].map(|_| (index(&mut rng, examples.len()), index(&mut rng, CELLS_KEPT - RUN + 1)));
        // The examples are too many for the cache. So all is fetched before any of it is used.
        for (number, first) in drawn {
            prefetch(&examples[number].cells[first * features..][..RUN * features]);
            black_box([0, first, first + RUN - 1].map(|cell| examples[number].origins[cell].class));
        }
        let runs = drawn.map(|(number, first)| {
            let example = &examples[number];
            Run {
                number,
                example,
                first,
                told: told_conditions(example, &estimates[number], options, &mut rng),
            }
        });
        for (run, rows) in runs.iter().zip(batch.chunks_mut(RUN * inputs)) {
            for (cell, row) in (run.first..).zip(rows.chunks_mut(inputs)) {
                let (values, noise) = (run.example.cells.row(cell), noise(&mut rng, features));
                each_lane!(&mut row[..features], |values, noise| noise.mul_add(JITTER, values));
                options.complete(row, &run.told);
            }
        }
        let progress = step as f32 / batches as f32;
        let rate = RATE * (progress / WARM_UP + WARM_UP).min(1.0) * (1.0 - progress);
        trainer.step(batch.view(), rate, DECAY, |outputs| {
            differentiate(&runs, outputs, classes, smooth, &mut estimates);
        });
    }
    trainer.network
}

/// At random, the network is told nothing, or the light, or its own estimate, and sees colour or not.
pub(super) fn told_conditions(example: &Example, estimate: &Code, options: Options, rng: &mut Rng) -> Code {
    let mut told = [0.0; LANES];
    if chance(rng, WITH_ESTIMATE) {
        for (lane, noise) in noise(rng, CONDITION_LANES).iter().enumerate() {
            told[lane] = estimate[lane] + ESTIMATE_ERROR * noise;
        }
        told[ESTIMATED] = 1.0;
    }
    if example.one_lamp
        && example.origins.iter().take(RUN).all(|origin| origin.light_known)
        && chance(rng, WITH_LIGHT)
    {
        for (lane, noise) in noise(rng, LIGHT_LANES).iter().enumerate() {
            told[lane] = example.code[lane] + STATED_ERROR * noise;
        }
        told[LIGHT_STATED] = 1.0;
    }
    told[HAS_COLOUR] = f32::from(options.colour && chance(rng, WITH_COLOUR));
    told
}

/// Replaces a batch's outputs by the derivatives of the cross-entropy and of the conditions' squared error.
fn differentiate(runs: &[Run], outputs: &mut Plane, classes: usize, smooth: f32, estimates: &mut [Code]) {
    let (width, depth) = (outputs.cols, outputs.cols - LANES);
    let mut chances = Plane::scratch([outputs.rows, depth]);
    vectorized!(simd => for (chances, scores) in chances.chunks_mut(depth).zip(outputs.chunks(width)) {
        for at in steps(depth) {
            let is_class = (ramp(simd) + at as f32).simd_lt(classes as f32);
            store(is_class.select(load(simd, scores, at), splat(simd, f32::MIN)), chances, at);
        }
    });
    softmax(&mut chances, depth);
    vectorized!(simd => for (number, row) in outputs.chunks_mut(width).enumerate() {
        let Run { example, first, told, number: montage, .. } = &runs[number / RUN];
        let (origin, zero) = (example.origins[first + number % RUN], splat(simd, 0.0));
        for at in steps(depth) {
            let class = ramp(simd) + at as f32;
            let spread = class.simd_lt(classes as f32).select(splat(simd, smooth / classes as f32), zero);
            let truth = class.simd_eq(origin.class as f32).select(spread + (1.0 - smooth), spread);
            store(load(simd, chances.row(number), at) - truth, row, at);
        }
        let (code, estimate) = (load(simd, row, depth), load(simd, &estimates[*montage], 0));
        if told[ESTIMATED] == 0.0 && told[LIGHT_STATED] == 0.0 {
            estimates[*montage] = (code - estimate).mul_add(ESTIMATE_STEP, estimate).to_array();
        }
        let first_known = if origin.light_known { 0 } else { LIGHT_LANES };
        let known = ramp(simd).simd_ge(first_known as f32) & ramp(simd).simd_lt(CONDITION_LANES as f32);
        let weight = CONDITIONS_WEIGHT * f32::from(told[ESTIMATED] == 0.0);
        store(known.select((code - load(simd, &example.code, 0)) * weight, zero), row, depth);
    })
}
