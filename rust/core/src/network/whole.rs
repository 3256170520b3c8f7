//! A trained layer in whole numbers of 16 bits, which processors multiply twice as fast as floats.
//!
//! Maps stay floats between the layers. A layer rounds a band of its input, sums the products exactly in 32 bits, and
//! scales the sums back. So the same input gives the same output at every SIMD level, and wherever a tile starts.
//!
//! A layer of 3 x 3 and stride 1 saves a third of its multiplications by Winograd's F(2, 3) down the columns, which
//! is exact in whole numbers. The F(4, 3) of the floats would take up too many of the bits.

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::{i16x32, i32x16};

use super::convolution::Form;
use super::kernels::{Filters, Windows};
use super::maps::Maps;
use super::whole_kernels::{MIXED_ROWS, Pairs, WholeFilters, convolve};
use crate::runtime::buffer::Buffer;
use crate::runtime::simd::*;

/// No input is rounded to more, so that the sum of two fits in 16 bits.
const LARGEST_INPUT: f32 = (i16::MAX / 2) as f32;
/// No weight is rounded to more, so that the sum of three does.
const LARGEST_WEIGHT: f32 = (i16::MAX / 3) as f32;
/// The sizes of one output's weights add up to no more, so that twice its sum fits in 32 bits for any input.
const LARGEST_TOTAL: f32 = (1 << 16) as f32;
/// Twice G: each mixed row's weights, from the three rows of the window.
const WEIGHT_MIX: [[i16; 3]; MIXED_ROWS] = [[2, 0, 0], [1, 1, 1], [1, -1, 1], [0, 0, 2]];

pub(super) struct WholeLayer {
    /// The largest size of an input that it can take.
    pub range: f32,
    /// As [`WholeFilters`] has them. The memory of floats is used for its alignment.
    weights: Buffer,
    /// For each output, what 1 in its sum is worth.
    units: Vec<f32>,
}

impl WholeLayer {
    /// `weights` has a row for each value of the window, and a column for each output.
    pub fn new(form: Form, weights: &[f32], range: f32) -> Self {
        let (range, mut columns, mut units) = (range.max(f32::EPSILON), Vec::new(), Vec::new());
        for output in 0..form.outputs {
            let (column, unit) = rounded_weights(weights[output..].iter().copied().step_by(form.outputs));
            let (column, unit) =
                if form.is_mixed() { (mixed_weights(&column), unit / 2.0) } else { (column, unit) };
            columns.push(column);
            units.push(unit * range / LARGEST_INPUT);
        }
        let pairs = columns[0].len() / 2;
        let mut weights = Buffer::scratch(pairs * form.outputs);
        for (block, columns) in
            cast_slice_mut::<_, Pairs>(&mut weights).chunks_mut(pairs).zip(columns.chunks(LANES))
        {
            for (k, lanes) in block.iter_mut().enumerate() {
                *lanes = std::array::from_fn(|at| columns[at / 2][2 * k + at % 2]);
            }
        }
        Self { range, weights, units }
    }

    /// Writes the rows of output from `first` that `out` holds. False, with nothing written, if an input of theirs is
    /// out of its range. `filters` gives the biases and the floor.
    pub fn fill(
        &self,
        form: Form,
        (windows, filters): (Windows, Filters),
        input: &Maps,
        first: usize,
        out: &mut [f32],
    ) -> bool {
        let (row_len, out_len) = (input.row_len(), (windows.count + 2) * form.outputs);
        let (start, rows) =
            (first * form.stride * row_len, (out.len() / out_len - 1) * form.stride + form.side);
        // A window of 1 x 1 does not read the rim's row, from which the taps count.
        let skipped = (1 - form.padding()) * row_len;
        // An odd last row of output is mixed with one more of input, which does not reach it.
        let mut memory = Buffer::scratch((skipped + (rows + 1) * row_len) / 2 + LANES);
        let band: &mut [i16] = cast_slice_mut(&mut memory);
        if !round(&input.with_rim()[start + skipped..][..rows * row_len], self.range, &mut band[skipped..]) {
            return false;
        }
        let Filters { biases, floor, .. } = filters;
        let filters = WholeFilters { weights: cast_slice(&self.weights), units: &self.units, biases, floor };
        if form.is_mixed() {
            let mut mixed = Buffer::scratch(MIXED_ROWS * row_len / 2);
            for (k, out) in out.chunks_mut(2 * out_len).enumerate() {
                mix_inputs(&band[2 * k * row_len..], cast_slice_mut(&mut mixed));
                convolve(cast_slice(&mixed), Some(row_len), windows.first_row(), filters, out);
            }
        } else {
            for (y, out) in out.chunks_mut(out_len).enumerate() {
                convolve(cast_slice(&band[y * form.stride * row_len..]), None, windows, filters, out);
            }
        }
        true
    }
}

/// One output's weights as finely as the limits allow, and what 1 is worth.
fn rounded_weights(weights: impl ExactSizeIterator<Item = f32> + Clone) -> (Vec<i16>, f32) {
    let sizes = weights.clone().map(f32::abs);
    // Rounding adds at most a half to each.
    let by_total = sizes.clone().sum::<f32>() / (LARGEST_TOTAL - weights.len() as f32 / 2.0);
    let unit = by_total.max(sizes.fold(0.0, f32::max) / LARGEST_WEIGHT).max(f32::MIN_POSITIVE);
    (weights.map(|weight| (weight / unit).round() as i16).collect(), unit)
}

fn mixed_weights(weights: &[i16]) -> Vec<i16> {
    let len = weights.len() / 3;
    let mixed = |mix: [i16; 3]| {
        (0..len).map(move |k| (0..3).map(|row| mix[row] * weights[row * len + k]).sum::<i16>())
    };
    WEIGHT_MIX.into_iter().flat_map(mixed).collect()
}

/// Rounds `range` to [`LARGEST_INPUT`], and the values in proportion. False if one is larger, or is not a number.
///
/// `out` has room for whole pairs of vectors.
fn round(values: &[f32], range: f32, out: &mut [i16]) -> bool {
    /// Floats of this size are whole numbers, so adding it leaves the rounded value in the low bits.
    const WHOLE: f32 = (3 << 22) as f32;
    let (gain, (pairs, rest)) = (LARGEST_INPUT / range, values.as_chunks::<{ 2 * LANES }>());
    let mut last = [0.0; 2 * LANES];
    last[..rest.len()].copy_from_slice(rest);
    let (out, end) = out.as_chunks_mut::<{ 2 * LANES }>().0.split_at_mut(pairs.len());
    vectorized!(simd => {
        // The bits of sizes are in the order of the sizes, and NaN comes after them all.
        let mut largest = i32x16::splat(simd, 0);
        for (pairs, out) in [(pairs, out), (&[last][..], end)] {
            for (pair, out) in pairs.iter().zip(out) {
                let (low, high) = (load(simd, pair, 0), load(simd, pair, LANES));
                largest = largest.max(low.abs().bitcast::<i32x16<_>>().max(high.abs().bitcast::<i32x16<_>>()));
                let (low, high): (i32x16<_>, i32x16<_>) = ((low * gain + WHOLE).bitcast(), (high * gain + WHOLE).bitcast());
                let narrowed: i16x32<_> = low.narrow(high);
                *out = narrowed.to_array();
            }
        }
        largest.reduce_max() <= range.to_bits() as i32
    })
}

/// Bᵀ d, from the first four rows of `band`.
fn mix_inputs(band: &[i16], out: &mut [i16]) {
    let len = out.len() / MIXED_ROWS;
    let rows = [(0, 2, -1), (1, 2, 1), (2, 1, -1), (3, 1, -1)];
    vectorized!(_ => for (out, (first, second, sign)) in out.chunks_exact_mut(len).zip(rows) {
        let terms = band[first * len..][..len].iter().zip(&band[second * len..][..len]);
        for (out, (first, second)) in out.iter_mut().zip(terms) {
            *out = first.wrapping_add(second.wrapping_mul(sign));
        }
    })
}
