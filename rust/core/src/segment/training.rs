//! Trains the networks that name each cell's class and estimate the frame's conditions.

use fastrand::Rng;
use nalgebra::{DMatrix, DVector};

use super::conditions::{CONDITION_LANES, Code, ESTIMATED, HAS_COLOUR, LIGHT_LANES, LIGHT_STATED};
use super::examples::{CELLS_KEPT, Example};
use super::recipe::Recipe;
use crate::features::frame::Group;
use crate::image::Plane;
use crate::knob;
use crate::runtime::parallel::{for_each, map};
use crate::runtime::simd::*;
use crate::stats::Moments;
use crate::stats::network::{Layer, Network, Trainer};
use crate::stats::random::{chance, index, noise, normal};

/// Networks whose answers are averaged. Each trains on a thread of its own.
pub(super) const MEMBERS: usize = 2;
/// A batch is so many runs of so many cells, each run from one montage.
const RUNS: usize = 32;
const RUN: usize = 4;

/// The widths of the input and of each layer. The outputs are the classes' scores, then the conditions.
pub(super) fn widths(recipe: Recipe, classes: usize) -> Vec<usize> {
    let hidden = if classes > 24 { 128 } else { knob("h1", 32.0) as usize };
    let mut widths = vec![
        recipe.features() + LANES,
        hidden,
        knob("h2", 32.0) as usize,
        classes.next_multiple_of(LANES) + LANES,
    ];
    widths.retain(|&width| width > 0);
    widths
}

/// Decorrelates the features, so that the faint differences between them are learnt as quickly as their level.
struct Whitening {
    mean: DVector<f64>,
    matrix: DMatrix<f64>,
}

impl Whitening {
    fn fit(examples: &[Example], recipe: Recipe) -> Self {
        let inputs = recipe.features();
        let per_example = (6000 / examples.len()).clamp(1, CELLS_KEPT);
        let rows: Vec<f32> =
            examples.iter().flat_map(|each| &each.cells[..per_example * inputs]).copied().collect();
        let rows = ndarray::ArrayView2::from_shape([rows.len() / inputs, inputs], &rows).expect("whole rows");
        let moments = crate::stats::class_moments(rows, None, 1)
            .map_or_else(|_| Moments::empty(inputs), |mut all| all.remove(0));
        let (covariance, mut matrix) = (moments.covariance(), DMatrix::zeros(inputs, inputs));
        // Each group is whitened alone, so that colour can be left out by setting its inputs to zero.
        let used = [
            Some(Group::Texture),
            recipe.colour.then_some(Group::Colour),
            (recipe.shade).then_some(Group::Shade),
        ];
        for group in used.into_iter().flatten() {
            let members: Vec<usize> = (0..inputs).filter(|&i| recipe.group(i) == group).collect();
            let mut eigen = covariance.select_rows(&members).select_columns(&members).symmetric_eigen();
            let floor =
                f64::from(if group == Group::Texture { knob("white", 0.002) } else { knob("whitec", 0.01) });
            eigen.eigenvalues.apply(|variance| *variance = (variance.max(0.0) + floor).powf(-0.5));
            let block = eigen.recompose();
            for (a, &i) in members.iter().enumerate() {
                members.iter().enumerate().for_each(|(b, &j)| matrix[(i, j)] = block[(a, b)]);
            }
        }
        Self { mean: moments.mean, matrix }
    }

    fn layer(&self) -> Layer {
        let (inputs, offsets) = (self.mean.len(), -(&self.matrix * &self.mean));
        Layer(Plane::from_fn(
            [inputs + 1, inputs],
            |i, j| if i < inputs { self.matrix[(i, j)] } else { offsets[j] } as f32,
        ))
    }

    /// Changes a first layer so that it takes the features as they are.
    fn fold_into(&self, layer: &mut Layer, recipe: Recipe) {
        let (inputs, outputs, last) = (self.mean.len(), layer.outputs(), layer.inputs());
        let weights = &self.matrix * DMatrix::from_fn(inputs, outputs, |i, j| f64::from(layer.0.row(i)[j]));
        for i in 0..inputs {
            // The mean of colour is taken off only where there is colour.
            let offset_row = if recipe.group(i) == Group::Colour { inputs + HAS_COLOUR } else { last };
            for j in 0..outputs {
                layer.0.row_mut(i)[j] = weights[(i, j)] as f32;
                layer.0.row_mut(offset_row)[j] -= (self.mean[i] * weights[(i, j)]) as f32;
            }
        }
    }
}

/// The examples are spoilt.
pub(super) fn train(
    examples: &mut [Example],
    recipe: Recipe,
    classes: usize,
    batches: usize,
) -> Vec<Network> {
    let whitening = Whitening::fit(examples, recipe);
    let layer = whitening.layer();
    for_each(examples.iter_mut(), |example| example.cells = layer.apply(example.cells.view()));
    map(0..knob("members", MEMBERS as f32) as usize, |member| {
        let mut network = train_member(examples, recipe, classes, batches, Rng::with_seed(member as u64));
        whitening.fold_into(&mut network.layers[0], recipe);
        network
    })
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
    recipe: Recipe,
    classes: usize,
    batches: usize,
    mut rng: Rng,
) -> Network {
    let widths = widths(recipe, classes);
    let (inputs, features) = (widths[0], widths[0] - LANES);
    let mut trainer = Trainer::new(Network::random(&widths, &mut rng));
    // A query is told the conditions that the network itself estimates, so training does the same.
    let mut estimates: Vec<Code> = vec![[0.0; LANES]; examples.len()];
    let mut batch = Plane::scratch([RUNS * RUN, inputs]);
    let jitter = knob("jitter", 0.05);
    for step in 0..batches {
        let mut runs = Vec::with_capacity(RUNS);
        for rows in batch.chunks_mut(RUN * inputs) {
            let number = index(&mut rng, examples.len());
            let (example, first) = (&examples[number], index(&mut rng, CELLS_KEPT - RUN + 1));
            let told = told_conditions(example, &estimates[number], recipe, &mut rng);
            for (cell, row) in (first..).zip(rows.chunks_mut(inputs)) {
                let (values, noise) = (example.cells.row(cell), noise(&mut rng, features));
                each_lane!(&mut row[..features], |values, noise| noise.mul_add(jitter, values));
                recipe.complete(row, &told);
            }
            runs.push(Run { number, example, first, told });
        }
        let progress = step as f32 / batches as f32;
        let rate = knob("rate", 0.01) * (20.0 * progress + 0.05).min(1.0) * (1.0 - progress);
        trainer.step(batch.view(), rate, knob("decay", 0.05), |outputs| {
            let width = outputs.cols;
            for (run, rows) in runs.iter().zip(outputs.chunks_mut(RUN * width)) {
                differentiate(run, rows, classes, &mut estimates[run.number]);
            }
        });
    }
    trainer.network
}

/// At random, the network is told nothing, or the light, or its own estimate, and sees colour or not.
fn told_conditions(example: &Example, estimate: &Code, recipe: Recipe, rng: &mut Rng) -> Code {
    let mut told = [0.0; LANES];
    if chance(rng, knob("told", 0.6)) {
        let doubt = knob("doubt", 0.15);
        for (lane, noise) in noise(rng, CONDITION_LANES).iter().enumerate() {
            told[lane] = estimate[lane] + doubt * noise;
        }
        told[ESTIMATED] = 1.0;
    }
    if example.one_lamp
        && example.origins.iter().take(RUN).all(|origin| origin.light_known)
        && chance(rng, knob("stated", 0.3))
    {
        for lane in 0..LIGHT_LANES {
            told[lane] = example.code[lane] + 0.25 * normal(rng);
        }
        told[LIGHT_STATED] = 1.0;
    }
    told[HAS_COLOUR] = f32::from(recipe.colour && chance(rng, knob("pcolour", 0.65)));
    told
}

/// Replaces a run's outputs by the derivatives of the cross-entropy and of the conditions' squared error.
fn differentiate(run: &Run, outputs: &mut [f32], classes: usize, estimate: &mut Code) {
    let (width, weight) = (outputs.len() / RUN, knob("aux", 0.15));
    let unaided = run.told[ESTIMATED] == 0.0 && run.told[LIGHT_STATED] == 0.0;
    let smooth = knob("smooth", 0.02);
    for (origin, row) in run.example.origins[run.first..].iter().zip(outputs.chunks_mut(width)) {
        let (scores, code) = row.split_at_mut(width - LANES);
        scores[classes..].fill(f32::MIN);
        crate::stats::softmax_in_place(scores);
        scores[..classes].iter_mut().for_each(|chance| *chance -= smooth / classes as f32);
        scores[origin.class] -= 1.0 - smooth;
        for lane in 0..LANES {
            if unaided {
                estimate[lane] += (code[lane] - estimate[lane]) * 0.06;
            }
            let known = lane < CONDITION_LANES && (lane >= LIGHT_LANES || origin.light_known);
            let counts = known && run.told[ESTIMATED] == 0.0;
            code[lane] = if counts { weight * (code[lane] - run.example.code[lane]) } else { 0.0 };
        }
    }
}
