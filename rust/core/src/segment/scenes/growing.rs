//! Grows strokes into the regions that they lie in, by the network's own sure answers.
//!
//! Only an answer that is joined to a stroke of its class is believed. A stray patch of another class within a
//! region is then left out, and the network unlearns it from what lies around.

use fastrand::Rng;

use super::crops::{SIDE, window_around};
use super::targets::{Example, GROWN, NONE, Place, is_painted};
use super::training::Learner;
use crate::runtime::memory::filled;
use crate::runtime::parallel::{for_bands, for_each, map};
use crate::source::set_outside;
use crate::stats::components::{Run, Touching, runs};
use crate::stats::random::index;

/// The chance from which an answer counts as sure.
const SURE: f32 = 0.9;
/// Each class is trained about as much, so a rare one is found too often, and its share of the scenes is the prior
/// that takes this back. It counts only in part, since what has grown is trained in its true shares already: from
/// the first of these for one source, on which a class is easily mistaken for rare, toward the second for many.
const PRIOR_WEIGHTS: [f32; 2] = [0.35, 0.8];
/// Random crops on which the classes' shares of the scenes are judged, and the step between their pixels.
const SURVEYED_CROPS: usize = 24;
const SURVEY_STEP: usize = 4;
/// No class counts as having less of the scenes.
const LEAST_SHARE: f32 = 0.002;

/// Replaces what the strokes had grown into.
pub(super) fn grow(examples: &mut [Example], learner: Learner, sources: usize, rng: &mut Rng) {
    let weight = PRIOR_WEIGHTS[1] + (PRIOR_WEIGHTS[0] - PRIOR_WEIGHTS[1]) / (sources as f32).sqrt();
    let shares = shares_of_scenes(examples, learner, rng);
    let offsets: Vec<f32> = shares.iter().map(|share| weight * share.ln()).collect();
    let unfinished =
        examples.iter_mut().filter(|example| !example.targets.iter().all(|&target| is_painted(target)));
    for_each(unfinished.map(|example| (example, rng.fork())), |(example, mut rng)| {
        let answers = sure_answers(example, learner, &offsets, &mut rng);
        keep_joined(&answers, example.scene.shape()[1], &mut example.targets);
    });
}

/// The mean chance of each class, at places that are spread evenly over the scenes.
fn shares_of_scenes(examples: &[Example], learner: Learner, rng: &mut Rng) -> Vec<f32> {
    let sums = map((0..SURVEYED_CROPS).map(|_| rng.fork()), |mut rng| {
        let example = index(&mut rng, examples.len());
        let (scene, mut sums) = (examples[example].scene, vec![0.0; learner.classes]);
        let place = Place { example, pixel: scene.shape().map(|len| index(&mut rng, len)) };
        let (window, no_offsets) =
            (window_around(place, SIDE, examples, &mut rng), vec![0.0; learner.classes]);
        let trunk = learner.trunk(scene, &window, &mut rng);
        learner.network.for_scores(&trunk, learner.classes, 0..window[0].len(), |y, row| {
            if y % SURVEY_STEP == 0 {
                row.soften(1.0, &no_offsets);
                for x in (0..window[1].len()).step_by(SURVEY_STEP) {
                    sums.iter_mut().zip(row.at(x)).for_each(|(sum, chance)| *sum += chance);
                }
            }
        });
        sums
    });
    let total: f32 = sums.iter().flatten().sum();
    (0..learner.classes)
        .map(|class| sums.iter().map(|sums| sums[class]).sum::<f32>() / total + LEAST_SHARE)
        .collect()
}

/// For each pixel its painted class, or else the network's if that is sure, or else none.
fn sure_answers(example: &Example, learner: Learner, offsets: &[f32], rng: &mut Rng) -> Vec<i16> {
    let (scene, [rows, cols]) = (example.scene, example.scene.shape());
    let (trunk, mut answers) = (learner.trunk(scene, &scene.whole(), rng), filled(rows * cols, NONE));
    for_bands(&mut answers, cols, |first, band| {
        let mut chances = vec![0.0; cols];
        learner.network.for_scores(&trunk, learner.classes, first..first + band.len() / cols, |y, row| {
            let labels = &mut band[(y - first) * cols..][..cols];
            row.soften(1.0, offsets);
            row.winners(labels, &mut chances);
            for ((label, &chance), &target) in
                labels.iter_mut().zip(&chances).zip(&example.targets[y * cols..])
            {
                let found = if chance > SURE { *label } else { NONE };
                *label = if is_painted(target) { target } else { found };
            }
        });
    });
    if let Some(mask) = scene.mask() {
        set_outside(&mut answers, mask, NONE);
    }
    answers
}

/// Gives each pixel that is not painted its answer, if that answer's region holds a painted pixel.
pub(super) fn keep_joined(answers: &[i16], cols: usize, targets: &mut [i16]) {
    let (runs, count) = runs(answers, cols, Touching::SidesAndCorners);
    let pixels = |run: &Run| run.row * cols + run.cols.start..run.row * cols + run.cols.end;
    let mut is_joined = vec![false; count];
    for run in &runs {
        is_joined[run.region] =
            is_joined[run.region] || targets[pixels(run)].iter().any(|&target| is_painted(target));
    }
    for run in &runs {
        let grown = if is_joined[run.region] { GROWN + answers[pixels(run).start] } else { NONE };
        targets[pixels(run)]
            .iter_mut()
            .for_each(|target| *target = if is_painted(*target) { *target } else { grown });
    }
}
