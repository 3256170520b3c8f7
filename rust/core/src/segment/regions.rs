//! From features to regions: which class, then whether it is one at all, then where exactly it ends.

use super::appearance::HALO;
use super::labeller::{Labeller, Outputs};
use super::measures::{CELL, Measures, NARROW};
use super::novelty::novelty;
use crate::capture::Image;
use crate::classify::labels::{label_pixels, present, score_planes, winners};
use crate::classify::smoothing::{highest, mean_field, pooled, softmax, sum_of_products, with_neighbours};
use crate::classify::{BLOCK, Block, Gaussian};
use crate::filter::Tile;
use crate::filter::resample::{Kernel, Taps, enlarge};
use crate::parallel::map;
use crate::plane::{Plane, Shape};
use crate::simd::*;
use crate::tune;

/// One class in one pose.
pub(super) struct Pose {
    pub class: usize,
    pub context: Gaussian,
    pub fine: Gaussian,
    pub region: Gaussian,
}

/// The default segmenter under one light.
pub struct Lit {
    poses: Vec<Pose>,
}

static FREEDOM: std::sync::LazyLock<f32> = std::sync::LazyLock::new(|| tune("nu", 20.0));

/// Student's t, whose long tails forgive what a render gets wrong, from a squared distance.
#[inline(always)]
fn student<S: Simd>(distance: Lanes<S>, half_log_det: f32, freedom: f32) -> Lanes<S> {
    ln(distance.mul_add(freedom.recip(), 1.0)).mul_add(-0.5 * (freedom + NARROW as f32), -half_log_det)
}

pub(super) fn log_likelihood(gaussian: &Gaussian, features: &[Block], out: &mut Block) {
    gaussian.distance(features, out);
    let freedom = *FREEDOM;
    each_lane!(out, distance, | | student(distance, gaussian.half_log_det(features.len()), freedom));
}

/// What is known of the labels that compete in one tile. Each list has one plane for each label.
struct Contest {
    labels: Vec<i16>,
    evidence: Vec<Plane>,
    beliefs: Vec<Plane>,
}

impl Contest {
    /// Drops the labels that win no cell.
    fn thinned(self) -> Self {
        let kept = present(&winners(&self.beliefs).1, self.labels.len());
        fn only<T>(all: Vec<T>, kept: &[usize]) -> Vec<T> {
            all.into_iter().enumerate().filter(|(index, _)| kept.contains(index)).map(|(_, item)| item).collect()
        }
        Self { labels: only(self.labels, &kept), evidence: only(self.evidence, &kept), beliefs: only(self.beliefs, &kept) }
    }
}

impl Lit {
    pub(super) fn new(poses: Vec<Pose>) -> Self {
        Self { poses }
    }

    fn classes(&self) -> impl Iterator<Item = &[Pose]> {
        self.poses.chunk_by(|a, b| a.class == b.class)
    }

    /// For each class, the likelihood of its best pose.
    fn context_scores(&self, context: &[Plane]) -> Vec<Plane> {
        score_planes(&context[..NARROW], self.classes().count(), |features, out| {
            let mut score = [0.0; BLOCK];
            for (poses, best) in self.classes().zip(out) {
                best.fill(f32::MIN);
                for pose in poses {
                    log_likelihood(&pose.context, features, &mut score);
                    each_lane!(best, best, |score| best.max(score));
                }
            }
        })
    }

    /// The trained class that fits each region best.
    fn identify(mut scores: Vec<Plane>) -> Contest {
        let (best, cap, weight) = (highest(&scores), tune("cap", 18.0), tune("w1", 0.25));
        // No one cell may outvote its neighbourhood.
        scores.iter_mut().for_each(|plane| each_lane!(plane, score, |best| (score - best).max(-cap) * weight));
        let start = map(&scores, |plane| {
            let (mut wide, sharp) = (pooled(plane.view(), tune("s0", 2.0)), tune("t0", 2.0));
            each_lane!(&mut wide, wide, | | wide * sharp);
            wide
        });
        let mut contest = Contest { labels: (0..scores.len() as i16).collect(), evidence: scores, beliefs: softmax(start) }.thinned();
        contest.beliefs = mean_field(&contest.evidence, contest.beliefs, tune("s1", 3.0), tune("p1", 5.0), tune("r1", 8.0) as usize);
        contest.thinned()
    }

    /// Adds the label -1 where no class fits, and returns the novelty.
    fn reject(&self, contest: &mut Contest, context: &[Plane]) -> Plane {
        let classes: Vec<&[Pose]> = self.classes().collect();
        let classes: Vec<&[Pose]> = contest.labels.iter().map(|&label| classes[label as usize]).collect();
        let (novelty, excess) = novelty(&classes, &contest.beliefs, context);
        let mut strange = sum_of_products(&contest.beliefs, &contest.evidence);
        each_lane!(&mut strange, known, |excess| known + excess);
        let mut belief = pooled(strange.view(), tune("sn", 1.0));
        each_lane!(&mut belief, odds, | | (exp(odds * -2.0) + 1.0).recip());
        contest.beliefs.iter_mut().for_each(|known| each_lane!(known, known, |belief| known - known * belief));
        contest.labels.push(-1);
        contest.evidence.push(strange);
        contest.beliefs.push(belief);
        contest.beliefs = mean_field(&contest.evidence, std::mem::take(&mut contest.beliefs), tune("s2", 2.5), tune("p2", 5.0), tune("r2", 6.0) as usize);
        novelty
    }

    /// Scores on the fine cells. Only the labels that are near a cell compete for it.
    fn outline(&self, contest: &Contest, fine: &[Plane]) -> Vec<Plane> {
        const ABSENT: f32 = 0.01;
        let shape = fine[0].shape();
        let priors = map(&contest.beliefs, |belief| refined(&pooled(belief.view(), tune("s3", 1.2)), shape));
        if priors.len() == 1 {
            return priors;
        }
        let classes: Vec<&[Pose]> = self.classes().collect();
        let (cap, weight, lean, none) = (tune("cap3", 5.0), tune("w3", 0.25), tune("pw", 0.7), tune("none", -1.0));
        let ff = tune("ff", 39.0) as usize;
        let inputs: Vec<&Plane> = fine[..NARROW].iter().chain(&priors).collect();
        let evidence = score_planes(&inputs, priors.len(), |inputs, scores| {
            let ((features, priors), mut best, mut score) = (inputs.split_at(NARROW), [-1e9; BLOCK], [0.0; BLOCK]);
            let near = |prior: &Block| any_above(prior, ABSENT);
            let contested = priors.iter().filter(|prior| near(prior)).count() > 1;
            for ((&label, prior), out) in contest.labels.iter().zip(priors).zip(scores.iter_mut()) {
                out.fill(-1e9);
                for pose in if label >= 0 && contested && near(prior) { classes[label as usize] } else { &[] } {
                    log_likelihood(&pose.fine, &features[..ff], &mut score);
                    each_lane!(out, best, |score, prior| prior.simd_gt(ABSENT).select(best.max(score), best));
                }
                each_lane!(&mut best, best, |out| best.max(out));
            }
            for ((&label, prior), out) in contest.labels.iter().zip(priors).zip(scores) {
                each_lane!(out, score, |best, prior| {
                    let fit = if label < 0 { splat(score.simd, none) } else { (score - best).max(-cap) * weight };
                    ln(prior + 1e-4).mul_add(lean, prior.simd_gt(ABSENT).select(fit, splat(score.simd, -cap * weight)))
                });
            }
        });
        let (sigma, pull) = (tune("s4", 2.5), tune("p4", 5.0));
        let beliefs = mean_field(&evidence, priors, sigma, pull, tune("r4", 4.0) as usize);
        let evidence = map(&evidence, |plane| pooled(plane.view(), tune("s5", 1.0)));
        with_neighbours(&evidence, &beliefs, sigma, pull)
    }

    pub(super) fn label(&self, measures: &Measures, tile: &Tile, mut out: Outputs) {
        let mut contest = Self::identify(self.context_scores(&measures.context));
        let novelty = self.reject(&mut contest, &measures.context);
        let contest = contest.thinned();
        let scores = self.outline(&contest, &measures.fine);

        let first = tile.each_ref().map(|span| (span.inset() - span.inside.start) / CELL);
        let taps = [0, 1].map(|axis| Taps::enlarging(tile[axis].core.len(), first[axis] as f32 - 0.375, CELL, Kernel::Tent(1.0)));
        label_pixels(&scores, &contest.labels, &taps, out.labels.view_mut());
        let shape = scores[0].shape();
        out.keep(&highest(&softmax(scores)), &refined(&novelty, shape), first);
    }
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
