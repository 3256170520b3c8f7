//! From scores to probabilities, cell by cell.

use crate::runtime::simd::*;

/// No probability is more than this many natural logarithms below the highest. That keeps clear of subnormal numbers.
const RANGE: f32 = 20.0;

/// Of each `depth` scores, which fill whole vectors.
pub(crate) fn softmax(scores: &mut [f32], depth: usize) {
    // A known depth stays in a register.
    vectorized!(simd => if depth == LANES { steps_of_softmax(simd, scores, LANES) } else { steps_of_softmax(simd, scores, depth) })
}

/// Each step is a short loop over all cells, so that the processor works on many at once.
#[inline(always)]
fn steps_of_softmax<S: Simd>(simd: S, scores: &mut [f32], depth: usize) {
    for cell in scores.chunks_exact_mut(depth) {
        let mut best = load(simd, cell, 0);
        for at in steps(depth).skip(1) {
            best = best.max(load(simd, cell, at));
        }
        let best = best.reduce_max();
        for at in steps(depth) {
            store((load(simd, cell, at) - best).max(-RANGE), cell, at);
        }
    }
    for lanes in vectors_mut(scores) {
        *lanes = exp(Lanes::load_array(simd, *lanes)).to_array();
    }
    for cell in scores.chunks_exact_mut(depth) {
        let mut total = load(simd, cell, 0);
        for at in steps(depth).skip(1) {
            total += load(simd, cell, at);
        }
        let share = total.reduce_sum().recip();
        for at in steps(depth) {
            store(load(simd, cell, at) * share, cell, at);
        }
    }
}
