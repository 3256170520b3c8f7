//! What training minimises: the cross-entropy, less the mean of the classes' Dice coefficients.
//!
//! The second term makes a rare class count as much as a common one (Milletari and others 2016). It needs sums over
//! many crops, which come from the steps before, so each crop's gradient takes one pass and no other thread.

use std::sync::OnceLock;

use super::crops::Crop;
use super::targets::GROWN;
use crate::network::{Maps, ScoreRow};
use crate::runtime::simd::*;

/// How much of each running mean is kept at a step.
const MEMORY: f32 = 0.9;
/// Together, the pixels that were not painted weigh about this many times as much as those that were.
const GROWN_OVER_PAINTED: f32 = 2.0;
/// A share of the weight. It bounds the gradient of a class that was not seen lately.
const LEAST_SHARE: f32 = 1e-3;

/// Sums over the pixels of some crops.
#[derive(Clone)]
pub(super) struct Tally {
    pixels: f32,
    painted: f32,
    /// For each class, with the pixels' weights: the chance where it is the target, the chance, and the targets.
    classes: Vec<[f32; 3]>,
}

pub(super) struct Loss {
    lately: Tally,
}

impl Loss {
    pub fn new(classes: usize) -> Self {
        let share = 1.0 / classes as f32;
        Self {
            lately: Tally {
                pixels: 1.0,
                painted: 1.0,
                classes: vec![[share * share, share, share]; classes],
            },
        }
    }

    /// Takes note of one step's crops.
    pub fn remember(&mut self, tallies: &[Tally]) {
        let blend = |own: &mut f32, of: &dyn Fn(&Tally) -> f32| {
            *own = MEMORY * *own + tallies.iter().map(of).sum::<f32>()
        };
        blend(&mut self.lately.pixels, &|tally| tally.pixels);
        blend(&mut self.lately.painted, &|tally| tally.painted);
        for (class, sums) in self.lately.classes.iter_mut().enumerate() {
            (0..3).for_each(|k| blend(&mut sums[k], &|tally| tally.classes[class][k]));
        }
    }

    /// The gradient in the `scores` of a crop, and the crop's tally.
    pub fn errors(&self, scores: &Maps, crop: &Crop) -> (Maps, Tally) {
        let Tally { pixels, painted, classes } = &self.lately;
        let (count, total) = (classes.len(), classes.iter().map(|sums| sums[2]).sum::<f32>());
        let grown_weight = (GROWN_OVER_PAINTED * painted / pixels).min(1.0);
        // Dice is 2 I / (P + Y). Its derivative in a pixel's chance is (2 [is the target] - Dice) / (P + Y).
        let terms = |[overlap, chances, targets]: &[f32; 3]| {
            let both = (chances + targets) / total + LEAST_SHARE;
            [2.0 * overlap / total / both, 1.0 / (both * count as f32)]
        };
        let terms: Vec<[f32; 2]> = classes.iter().map(terms).collect();
        // Threads take the rows in any order, so each row has sums of its own.
        let of_rows = vec![OnceLock::<Vec<[Vector; 3]>>::new(); scores.shape()[0]];
        let no_offsets = vec![0.0; count];
        let errors = Maps::from_scores(scores.shape(), count, |y, rows| {
            scores.read_scores(y, rows);
            let mut sums = vec![[[0.0; LANES]; 3]; count];
            for (y, row) in (2 * y..).zip(rows) {
                row.soften(1.0, &no_offsets);
                differentiate(row, crop.target_row(y), grown_weight, &terms, &mut sums);
            }
            of_rows[y].get_or_init(|| sums);
        });
        let mut sums = vec![[[0.0; LANES]; 3]; count];
        for row in of_rows.iter().filter_map(OnceLock::get) {
            let terms = row.as_flattened().as_flattened();
            each_lane!(sums.as_flattened_mut().as_flattened_mut(), sum, |terms| sum + terms);
        }
        let tally = Tally {
            pixels: crop.targets.len() as f32,
            painted: crop.targets.iter().filter(|target| (0.0..GROWN.into()).contains(*target)).count()
                as f32,
            classes: sums.iter().map(|sums| sums.map(|lanes| lanes.iter().sum())).collect(),
        };
        (errors, tally)
    }
}

/// Replaces a row's chances by the gradient in its scores. `terms` has each class's Dice and the factor of its derivative.
fn differentiate(
    row: &mut ScoreRow,
    targets: &[f32],
    grown_weight: f32,
    terms: &[[f32; 2]],
    sums: &mut [[Vector; 3]],
) {
    vectorized!(simd => for (x, chances) in row.groups() {
        let (target, zero, one) = (load(simd, targets, x), splat(simd, 0.0), splat(simd, 1.0));
        let is_grown = target.simd_ge(f32::from(GROWN));
        let counts = target.simd_ge(0.0) & (ramp(simd) + x as f32).simd_lt(targets.len() as f32);
        let weight = counts.select(is_grown.select(splat(simd, grown_weight), one), zero);
        let target = is_grown.select(target - f32::from(GROWN), target);
        let mut mean_cost = zero;
        for (class, (chance, &[dice, factor])) in chances.iter().zip(terms).enumerate() {
            let wanted = target.simd_eq(class as f32).select(one, zero);
            mean_cost = (wanted.mul_add(-2.0, dice) * factor).mul_add(Lanes::load_array(simd, *chance), mean_cost);
        }
        for (class, ((out, &[dice, factor]), sums)) in chances.iter_mut().zip(terms).zip(&mut *sums).enumerate() {
            let (chance, wanted) = (Lanes::load_array(simd, *out), target.simd_eq(class as f32).select(one, zero));
            let cost = wanted.mul_add(-2.0, dice) * factor;
            *out = (weight * (chance * (cost - mean_cost + 1.0) - wanted)).to_array();
            for (sum, term) in sums.iter_mut().zip([chance * wanted, chance, wanted]) {
                *sum = term.mul_add(weight, Lanes::load_array(simd, *sum)).to_array();
            }
        }
    })
}
