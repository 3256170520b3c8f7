//! What both kinds of conjugate gradients for the height share: those on a mask's rim, and those on all of it.

use crate::runtime::error::{Result, expect_range};
use crate::runtime::parallel::{GRAIN, for_runs, total};
use crate::runtime::simd::*;

/// They stop when the energy of the residual has fallen by this much over the squared rounds.
/// The rounds grow as the root of the condition number, which is how far the residual understates the error.
const TOLERANCE: f64 = 1e-6;
/// Ordinary masks take tens of rounds, and a maze of thin paths thousands.
const MOST_ROUNDS: usize = 20_000;

/// Whether a residual of this `energy` is small enough, beside that of the slopes. Refuses too many rounds.
pub(super) fn has_converged(energy: f64, of_slopes: f64, round: usize) -> Result<bool> {
    let allowed = "fewer: the mask is a maze of thin paths, so close its gaps or crop it";
    expect_range("the number of rounds that the height needs", round as f64, round <= MOST_ROUNDS, allowed)?;
    Ok(energy * (round * round) as f64 <= TOLERANCE * of_slopes)
}

pub(super) fn inner_product(a: &[f32], b: &[f32]) -> f64 {
    total(a.len(), GRAIN, |span| [dot(&a[span.clone()], &b[span])])[0]
}

/// `out = keep * out + share * other`.
pub(super) fn blend(out: &mut [f32], keep: f64, other: &[f32], share: f64) {
    let (keep, share) = (keep as f32, share as f32);
    for_runs(out, |span, out| {
        let other = &other[span];
        each_lane!(out, old, |other| other.mul_add(share, old * keep));
    });
}
