//! Fine-tunes the shared encoder, under a new decoder, on a model's scenes.

use std::sync::Arc;

use fastrand::Rng;

use super::crops::{SIDE, Sampler, window_around};
use super::growing::grow;
use super::holding_out::{HeldOut, Reserve};
use super::loss::Loss;
use super::novelty::Familiar;
use super::picture::{Form, Picture, scalings};
use super::scene::Scene;
use super::targets::{Example, NONE, Places, is_painted};
use super::turns::{Turn, harmless_turns};
use crate::image::Window;
use crate::network::{Optimiser, Rates, Scaling, Trunk, UNet};
use crate::runtime::parallel::map;

/// The crops of one step. Each is one thread's work.
const BATCH: usize = 4;
/// Crops on which the scenes' levels are judged.
const SCALING_CROPS: usize = 32;
/// Crops on which the ranges of the layers' inputs are judged. Each range is so many times the largest that they
/// give. That costs one bit, and what lies beyond is only slower.
const RANGE_CROPS: usize = 48;
const HEADROOM: f32 = 2.0;
/// Each class gets so many steps, and so many more times the root of the number of sources.
const STEPS_PER_CLASS: [f32; 2] = [35.0, 25.0];
/// And so many are taken for each two classes that must be told apart.
const STEPS_PER_PAIR: usize = 8;
/// One more step is taken for so many labelled pixels.
const PIXELS_PER_STEP: usize = 2500;
/// The steps stay within these, unless there are so many classes that their own steps are more.
const STEPS: [usize; 2] = [200, 1000];
/// The longest steps. They rise to that over this share of the training, and then fall evenly to nothing.
const RATES: Rates = Rates { encoder: 0.015, decoder: 0.02, adam: 0.005 };
const WARM_UP: f32 = 0.05;
/// Training has this many equal parts. The strokes grow after each, and after some the held-out labels come back.
const PARTS: usize = 6;
const PARTS_WITH_RESERVE: usize = 4;
/// Before so many steps a network is sure of what is wrong, and growing would keep it so.
const STEPS_BEFORE_GROWING: usize = 80;

/// A network for one form of source, with all that a query needs beside it.
pub(super) struct Trained {
    pub scalings: Vec<Scaling>,
    pub network: UNet,
    /// The scores are divided by it before the softmax.
    pub temperature: f32,
    pub familiar: Familiar,
    pub held_out: Option<HeldOut>,
}

/// A network at some point of its training.
#[derive(Clone, Copy)]
pub(super) struct Learner<'a> {
    pub network: &'a UNet,
    pub form: Form,
    pub scalings: &'a [Scaling],
    pub classes: usize,
}

impl Learner<'_> {
    pub fn trunk(&self, scene: &Scene, window: &Window, rng: &mut Rng) -> Trunk {
        self.network.trunk(scene.picture(self.form, window, rng).into_input(self.scalings))
    }
}

/// The same scenes give the same network, on any number of threads.
pub(super) fn train(scenes: &[Arc<Scene>], classes: usize, form: Form, any_rotation: bool) -> Trained {
    let rng = &mut Rng::with_seed(0);
    let mut examples: Vec<Example> = scenes.iter().map(|scene| Example::new(scene)).collect();
    let all_painted = Places::of(&examples, classes, is_painted);
    let scalings = scalings(&survey(&examples, &all_painted, form, rng), form);
    let sources = scenes.chunk_by(|a, b| a.source == b.source).count();
    let labels = || scenes.iter().flat_map(|scene| &scene.labels);
    let labelled = labels().filter(|&&label| label != NONE).count();
    let has_strokes = labelled < labels().count();

    let (any_turn, painted, grown) = (Turn::all(), &all_painted, None);
    let whole = Sampler {
        examples: &examples,
        form,
        any_rotation,
        turns: &any_turn,
        sources,
        scalings: &scalings,
        painted,
        grown,
    };
    let turns = harmless_turns(&whole, rng);

    let mut descent =
        Descent::new(UNet::new(form.tints(), classes, rng), classes, steps_for(classes, sources, labelled));
    let mut reserve = Some(Reserve::take(&mut examples, &all_painted, rng));
    let (mut painted, mut grown) = (Places::of(&examples, classes, is_painted), None);
    let (mut held_out, mut temperature) = (None, 1.0);
    let mut part = 0;
    let familiar = loop {
        part += 1;
        let sampler = Sampler {
            examples: &examples,
            form,
            any_rotation,
            turns: &turns,
            sources,
            scalings: &scalings,
            painted: &painted,
            grown: grown.as_ref(),
        };
        while descent.step < part * descent.steps / PARTS {
            descent.take_step(&sampler, rng);
        }
        if part == PARTS {
            set_ranges(&mut descent.network, &sampler, classes);
        }
        let learner = Learner { network: &descent.network, form, scalings: &scalings, classes };
        if part == PARTS {
            break Familiar::of(&sampler, learner, rng);
        }
        if let Some(reserve) = reserve.take_if(|_| part == PARTS_WITH_RESERVE) {
            (held_out, temperature) = reserve.give_back(&mut examples, learner, rng);
            painted = Places::of(&examples, classes, is_painted);
        }
        if has_strokes && descent.step >= STEPS_BEFORE_GROWING {
            grow(&mut examples, learner, sources, rng);
            grown = Some(Places::of(&examples, classes, |target| target != NONE));
        }
    };
    Trained { scalings, network: descent.network, temperature, familiar, held_out }
}

/// A network on its way down the loss.
struct Descent {
    network: UNet,
    optimiser: Optimiser,
    loss: Loss,
    /// How many steps it has taken, and how many it will have.
    step: usize,
    steps: usize,
}

impl Descent {
    fn new(network: UNet, classes: usize, steps: usize) -> Self {
        Self { optimiser: Optimiser::new(&network), network, loss: Loss::new(classes), step: 0, steps }
    }

    fn take_step(&mut self, sampler: &Sampler, rng: &mut Rng) {
        let backward = self.network.backward();
        let draws = (self.step * BATCH..).take(BATCH).map(|turn| (turn, rng.fork()));
        let outcomes = map(draws, |(turn, mut rng)| {
            let crop = sampler.draw(turn, &mut rng);
            let input = crop.picture.input(sampler.scalings);
            let pass = self.network.pass(&input);
            let (errors, tally) = self.loss.errors(&pass.scores, &crop);
            (backward.gradient(&input, &pass, &errors), tally)
        });
        let (gradients, tallies): (Vec<_>, Vec<_>) = outcomes.into_iter().unzip();
        self.loss.remember(&tallies);
        let (done, all) = (self.step as f32, self.steps as f32);
        let share = ((done + 1.0) / (WARM_UP * all)).min(1.0 - done / all);
        let rates = Rates {
            encoder: share * RATES.encoder,
            decoder: share * RATES.decoder,
            adam: share * RATES.adam,
        };
        self.optimiser.step(&mut self.network, &gradients, rates);
        self.step += 1;
    }
}

/// Has a trained network work in whole numbers, on whatever is like the crops that it learnt from.
fn set_ranges(network: &mut UNet, sampler: &Sampler, classes: usize) {
    let of_crops = map(0..RANGE_CROPS.max(classes), |turn| {
        let crop = sampler.draw(turn, &mut Rng::with_seed(turn as u64));
        network.largest_inputs(&crop.picture.input(sampler.scalings))
    });
    let range = |layer: usize| HEADROOM * of_crops.iter().map(|largest| largest[layer]).fold(0.0, f32::max);
    let ranges: Vec<f32> = (0..of_crops[0].len()).map(range).collect();
    network.set_ranges(&ranges).expect("each layer has an input");
}

/// Pictures from around the labels of every class.
fn survey(examples: &[Example], painted: &Places, form: Form, rng: &mut Rng) -> Vec<Picture> {
    map((0..SCALING_CROPS).map(|turn| (turn, rng.fork())), |(turn, mut rng)| {
        let place = painted.draw(turn, &mut rng);
        examples[place.example].scene.picture(form, &window_around(place, SIDE, examples, &mut rng), &mut rng)
    })
}

/// The effort grows with what is painted.
fn steps_for(classes: usize, sources: usize, pixels: usize) -> usize {
    let [own, per_root] = STEPS_PER_CLASS.map(|steps| classes as f32 * steps);
    let for_classes =
        (own + per_root * (sources as f32).sqrt()) as usize + STEPS_PER_PAIR * classes * (classes - 1) / 2;
    let steps = for_classes + pixels / PIXELS_PER_STEP;
    steps.clamp(STEPS[0], STEPS[1].max(own as usize))
}
