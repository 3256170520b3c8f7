//! From scores to probabilities, for the values of one cell.

use crate::runtime::simd::*;

/// No probability is more than this many natural logarithms below the highest. That keeps clear of subnormal numbers.
const RANGE: f32 = 20.0;

/// `scores` fills whole vectors. Returns the logarithm of the sum of their exponentials.
#[inline(always)]
pub(crate) fn softmax<S: Simd>(simd: S, scores: &mut [f32]) {
    let (mut best, mut total) = (splat(simd, f32::MIN), splat(simd, 0.0));
    for at in steps(scores.len()) {
        best = best.max(load(simd, scores, at));
    }
    let best = best.reduce_max();
    for at in steps(scores.len()) {
        let odds = exp((load(simd, scores, at) - best).max(-RANGE));
        store(odds, scores, at);
        total += odds;
    }
    let share = total.reduce_sum().recip();
    for at in steps(scores.len()) {
        store(load(simd, scores, at) * share, scores, at);
    }
}

/// [`softmax`] from outside a vectorised block.
pub(crate) fn softmax_in_place(scores: &mut [f32]) {
    vectorized!(simd => softmax(simd, scores))
}
