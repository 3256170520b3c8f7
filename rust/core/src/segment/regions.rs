//! From features to regions: which class, then whether it is one at all, then where exactly it ends.

use super::appearance::HALO;
use super::confidence::{confidence, margin};
use super::labeller::{Labeller, Outputs};
use super::measures::{CELL, Measures, NARROW, SHARP};
use super::novelty::novelty;
use super::tone::Tone;
use crate::filter::Tile;
use crate::filter::resample::{Kernel, Taps, enlarge, shrink};
use crate::image::Image;
use crate::image::{Border, Plane, Shape};
use crate::runtime::parallel::map;
use crate::runtime::simd::*;
use crate::stats::labels::{label_pixels, present, score_planes, winners};
use crate::stats::smoothing::{Neighbours, highest, pooled, softmax, sum_of_products};
use crate::stats::{BLOCK, Block, Gaussian};

/// Of Student's t, whose long tails forgive what a render gets wrong.
const FREEDOM: f32 = 12.0;
/// Neighbouring cells share their pixels, so each counts for this much of its log likelihood.
const SHARE: f32 = 0.25;
/// No context cell may say more than this against a class, nor a fine cell more than the second.
pub(super) const MOST_EVIDENCE: f32 = 4.5;
const MOST_FINE_EVIDENCE: f32 = 1.25;
/// "None of these" has no model, so a fine cell speaks for it when this far, squared, from every class nearby.
const FINE_LIMIT: f32 = 61.0;
/// A label less likely than this does not compete for a fine cell.
const ABSENT: f32 = 0.01;

/// The smoothing of each stage; the last is on fine cells.
const NAMING: Neighbours = Neighbours { sigma: 4.0, pull: 6.0, rounds: 8 };
const SNAPPING: Neighbours = Neighbours { sigma: 3.0, pull: 6.0, rounds: 3 };
const REJECTING: Neighbours = Neighbours { sigma: 2.5, pull: 5.0, rounds: 6 };
const OUTLINING: Neighbours = Neighbours { sigma: 2.5, pull: 5.0, rounds: 4 };

/// One class in one pose.
pub(super) struct Pose {
    pub context: Gaussian,
    pub fine: Gaussian,
    pub region: Gaussian,
}

/// The default segmenter under one light.
pub struct Lit {
    /// The poses of each class.
    pub(super) classes: Vec<Vec<Pose>>,
}

/// The highest log likelihood that any of the models gives each cell. Returns the least squared distance.
pub(super) fn best_fit<'a>(
    models: impl IntoIterator<Item = &'a Gaussian>,
    features: &[Block],
    out: &mut Block,
) -> Block {
    let (mut distance, mut least, weight) = ([0.0; BLOCK], [1e9; BLOCK], -0.5 * (FREEDOM + NARROW as f32));
    out.fill(-1e9);
    for model in models {
        model.distance(features, &mut distance);
        each_lane!(&mut least, least, |distance| least.min(distance));
        let spread = model.half_log_det(features.len());
        each_lane!(out, best, |distance| best
            .max(ln(distance.mul_add(FREEDOM.recip(), 1.0)).mul_add(weight, -spread)));
    }
    least
}

/// The labels that compete in one tile. Each list has one item for each label.
struct Contest {
    labels: Vec<i16>,
    evidence: Vec<Plane>,
    beliefs: Vec<Plane>,
    /// Of the trained classes, once their regions are known.
    tones: Vec<Tone>,
}

impl Contest {
    /// The trained class that fits each region best.
    fn naming(evidence: &[Plane]) -> Self {
        let start = |plane: &Plane| {
            let mut nearby = pooled(plane.view(), 2.0);
            each_lane!(&mut nearby, mean, || mean * 2.0);
            (plane.view().to_plane(), nearby)
        };
        let (evidence, start): (Vec<Plane>, Vec<Plane>) = map(evidence, start).into_iter().unzip();
        let labels = (0..evidence.len() as i16).collect();
        Self { labels, evidence, beliefs: softmax(start), tones: Vec::new() }.thinned().smoothed(NAMING)
    }

    /// Moves borders to steps in brightness, whose energy would otherwise go to the most varied class.
    fn snapped(mut self, brightness: &Plane) -> Self {
        let taps = brightness
            .shape()
            .map(|len| Taps::shrinking(len.div_ceil(2), 0.5, 2, Kernel::Tent(1.5), Border::Reflect));
        let brightness = shrink(brightness.view(), &taps);
        for (tone, evidence) in Tone::of_labels(&self.beliefs, &brightness).iter().zip(&mut self.evidence) {
            tone.testify(&brightness, 1.0, evidence);
        }
        self = self.smoothed(SNAPPING);
        self.tones = Tone::of_labels(&self.beliefs, &brightness);
        self
    }

    /// Adds the label -1, whose evidence is `excess` more than that of the label which a cell has.
    fn with_none(mut self, excess: Plane) -> Self {
        let held = sum_of_products(&self.beliefs, &self.evidence);
        self.evidence.iter_mut().for_each(|plane| each_lane!(plane, score, |held| score - held));
        let mut belief = pooled(excess.view(), 1.0);
        each_lane!(&mut belief, odds, || (exp(odds * -2.0) + 1.0).recip());
        self.beliefs.iter_mut().for_each(|known| each_lane!(known, known, |belief| known - known * belief));
        self.labels.push(-1);
        self.evidence.push(excess);
        self.beliefs.push(belief);
        self.smoothed(REJECTING)
    }

    fn smoothed(self, neighbours: Neighbours) -> Self {
        Self { beliefs: neighbours.settle(&self.evidence, self.beliefs), ..self }.thinned()
    }

    /// Drops the labels that win no cell.
    fn thinned(self) -> Self {
        fn only<T>(all: Vec<T>, kept: &[usize]) -> Vec<T> {
            all.into_iter()
                .enumerate()
                .filter(|(index, _)| kept.binary_search(index).is_ok())
                .map(|(_, item)| item)
                .collect()
        }
        let kept = &present(&winners(&self.beliefs).1, self.labels.len());
        Self {
            labels: only(self.labels, kept),
            evidence: only(self.evidence, kept),
            beliefs: only(self.beliefs, kept),
            tones: only(self.tones, kept),
        }
    }
}

impl Lit {
    fn poses(&self, label: i16) -> &[Pose] {
        self.classes.get(label as usize).map_or(&[], Vec::as_slice)
    }

    /// For each class, how its best pose fits each context cell, against the best class.
    fn evidence(&self, context: &[Plane]) -> Vec<Plane> {
        score_planes(&context[..NARROW], self.classes.len(), |features, scores| {
            for (poses, score) in self.classes.iter().zip(scores.iter_mut()) {
                best_fit(poses.iter().map(|pose| &pose.context), features, score);
            }
            against_the_best(scores, MOST_EVIDENCE);
        })
    }

    /// Scores on the fine cells, for which only the labels nearby compete.
    fn outline(&self, contest: &Contest, Measures { fine, brightness, .. }: &Measures) -> Vec<Plane> {
        let shape = brightness.shape();
        let priors = map(&contest.beliefs, |belief| refined(&pooled(belief.view(), 1.5), shape));
        if priors.len() == 1 {
            return priors;
        }
        let inputs: Vec<&Plane> = fine[..SHARP].iter().chain(&priors).collect();
        let mut evidence = score_planes(&inputs, priors.len(), |inputs, scores| {
            let (features, priors) = inputs.split_at(SHARP);
            let mut least = [1e9; BLOCK];
            let contested = priors.iter().filter(|prior| any_above(&prior[..], ABSENT)).count() > 1;
            for ((&label, prior), score) in contest.labels.iter().zip(priors).zip(scores.iter_mut()) {
                let poses = if contested && any_above(prior, ABSENT) { self.poses(label) } else { &[] };
                let distance = best_fit(poses.iter().map(|pose| &pose.fine), features, score);
                each_lane!(&mut least, least, |distance, prior| prior
                    .simd_gt(ABSENT)
                    .select(least.min(distance), least));
                each_lane!(score, score, |prior| prior
                    .simd_gt(ABSENT)
                    .select(score, splat(score.simd, -2e9)));
            }
            against_the_best(scores, MOST_FINE_EVIDENCE);
            for ((&label, prior), score) in contest.labels.iter().zip(priors).zip(scores) {
                if label < 0 {
                    each_lane!(score, |least| (ln(least * FINE_LIMIT.recip()) * 2.5).max(-2.0).min(2.0));
                }
                each_lane!(score, fit, |prior| ln(prior + 1e-4).mul_add(0.7, fit));
            }
        });
        let tones = map(&contest.tones, |tone| {
            let mut fit = Plane::filled(shape, 0.0);
            Tone { mean: refined(&tone.mean, shape), variance: refined(&tone.variance, shape) }
                .testify(brightness, 0.5, &mut fit);
            fit
        });
        let best = highest(&tones);
        tones
            .iter()
            .zip(&mut evidence)
            .for_each(|(fit, evidence)| each_lane!(evidence, score, |fit, best| score + fit - best));
        let beliefs = OUTLINING.settle(&evidence, priors);
        OUTLINING.scores(&map(&evidence, |plane| pooled(plane.view(), 1.0)), &beliefs)
    }

    pub(super) fn label(&self, measures: &Measures, tile: &Tile, mut out: Outputs) {
        let evidence = self.evidence(&measures.context);
        let contest = Contest::naming(&evidence).snapped(&measures.brightness);
        let margin = margin(&evidence, &contest.labels, &contest.beliefs);
        let poses: Vec<&[Pose]> = contest.labels.iter().map(|&label| self.poses(label)).collect();
        let (novelty, excess) = novelty(&poses, &contest.beliefs, &contest.tones, &measures.context);
        let contest = contest.with_none(excess);
        let scores = self.outline(&contest, measures);

        let first = tile.each_ref().map(|span| (span.inset() - span.inside.start) / CELL);
        let pixels = |axis: usize| {
            Taps::enlarging(tile[axis].core.len(), first[axis] as f32 - 0.375, CELL, Kernel::Tent(1.0))
        };
        label_pixels(&scores, &contest.labels, &[pixels(0), pixels(1)], out.labels.view_mut());
        let [margin, novelty] = [margin, novelty].map(|context| refined(&context, scores[0].shape()));
        out.keep(&confidence(&scores, &contest.labels, &margin, &novelty), &novelty, first);
    }
}

/// Turns log likelihoods into evidence from `-most` to 0.
fn against_the_best(scores: &mut [Block], most: f32) {
    let mut best = [f32::MIN; BLOCK];
    scores.iter().for_each(|score| each_lane!(&mut best, best, |score| best.max(score)));
    scores.iter_mut().for_each(|score| each_lane!(score, score, |best| ((score - best) * SHARE).max(-most)));
}

/// From context cells to fine ones.
fn refined(context: &Plane, shape: Shape) -> Plane {
    let mut fine = Plane::scratch(shape);
    enlarge(context.view(), &shape.map(|len| Taps::enlarging(len, -0.25, 2, Kernel::Tent(1.0))), &mut fine);
    fine
}

impl Labeller for Lit {
    fn tiles(&self, shape: Shape) -> Vec<Tile> {
        HALO.tiles(shape)
    }

    fn cell(&self) -> usize {
        CELL
    }

    fn label_tile(&self, image: Image, tile: &Tile, out: Outputs) {
        self.label(&Measures::of(image, tile), tile, out);
    }
}
