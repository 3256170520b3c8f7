//! The loop that is all the arithmetic of a [`WholeLayer`](super::whole::WholeLayer).
//!
//! One instruction multiplies two neighbouring inputs by their weights and adds both products, for sixteen outputs.

use fearless_simd::{i16x32, i32x16};

use super::kernels::{Windows, has_many_registers};
use crate::runtime::simd::*;

/// Winograd's F(2, 3) makes two rows of output from so many mixed rows.
pub(super) const MIXED_ROWS: usize = 4;
/// NEON has no instruction for a pair of products. It is quickest with a sum for each of the two, until the end.
const SUMS_APART: bool = cfg!(target_arch = "aarch64");
/// The cells whose sums fit in the registers of the levels under AVX-512.
const FEW_CELLS: usize = if SUMS_APART { 3 } else { 4 };

/// For each of sixteen outputs, its weights for two neighbouring inputs.
pub(super) type Pairs = [i16; 2 * LANES];

#[derive(Clone, Copy)]
pub(super) struct WholeFilters<'a> {
    /// For each block of outputs, and in that for each mixed row if there are any, the pairs of each tap.
    pub weights: &'a [Pairs],
    /// For each output, what 1 in its sum is worth.
    pub units: &'a [f32],
    pub biases: &'a [f32],
    /// No output is less: 0 for a rectifier.
    pub floor: f32,
}

/// One row of [`Maps`](super::Maps), from `input` in pairs of 16 bits. If that is four rows, which are `mixed` and of
/// that many values, `out` may hold two rows.
pub(super) fn convolve(
    input: &[i32],
    mixed: Option<usize>,
    windows: Windows,
    filters: WholeFilters,
    out: &mut [f32],
) {
    let (row_len, out) = (mixed.unwrap_or(0) / 2, vectors_mut(out));
    let row = Row { input, row_len, windows, filters };
    match (windows.run / 2, windows.step / 2, mixed.is_some()) {
        (8, 8, true) => row.write::<8, 8, MIXED_ROWS>(out),
        (8, 8, false) => row.write::<8, 8, 1>(out),
        (8, 16, false) => row.write::<8, 16, 1>(out),
        (2, 1, false) => row.write::<2, 1, 1>(out),
        (6, 3, false) => row.write::<6, 3, 1>(out),
        (12, 6, false) => row.write::<12, 6, 1>(out),
        other => unreachable!("no layer has the run, the step and the mixing {other:?}"),
    }
}

struct Row<'a> {
    input: &'a [i32],
    /// The pairs from one mixed row to the next.
    row_len: usize,
    windows: Windows<'a>,
    filters: WholeFilters<'a>,
}

impl Row<'_> {
    /// The run and the step are in pairs. They are constants, so that all cells of a block share one address.
    fn write<const RUN: usize, const STEP: usize, const ROWS: usize>(&self, out: &mut [Vector]) {
        let (blocks, mut block) = (self.filters.biases.len() / LANES, 0);
        while block < blocks {
            block += vectorized!(simd => self.widest_blocks::<_, RUN, STEP, ROWS>(simd, block, blocks - block, out));
        }
    }

    /// Writes as many of the `left` blocks from `first` as the registers hold, and returns how many that is.
    #[inline(always)]
    fn widest_blocks<S: Simd, const RUN: usize, const STEP: usize, const ROWS: usize>(
        &self,
        simd: S,
        first: usize,
        left: usize,
        out: &mut [Vector],
    ) -> usize {
        let count = self.windows.count;
        if const { has_many_registers::<S>() && 2 * RUN == LANES } && count >= 8 && left >= 2 {
            self.blocks::<S, RUN, STEP, ROWS, 8, 2>(simd, first, out)
        } else if const { has_many_registers::<S>() } && count >= 16 {
            self.blocks::<S, RUN, STEP, ROWS, 16, 1>(simd, first, out)
        } else if count >= FEW_CELLS {
            self.blocks::<S, RUN, STEP, ROWS, FEW_CELLS, 1>(simd, first, out)
        } else {
            self.blocks::<S, RUN, STEP, ROWS, 1, 1>(simd, first, out)
        }
    }

    /// `N` blocks of channels, `M` cells at a time. The last cells overlap those before them.
    #[inline(always)]
    fn blocks<
        S: Simd,
        const RUN: usize,
        const STEP: usize,
        const ROWS: usize,
        const M: usize,
        const N: usize,
    >(
        &self,
        simd: S,
        first: usize,
        out: &mut [Vector],
    ) -> usize {
        let (WholeFilters { units, biases, floor, .. }, count) = (self.filters, self.windows.count);
        let (upper, lower) = out.split_at_mut((count + 2) * biases.len() / LANES);
        let mut sums = [[[i32x16::splat(simd, 0); N]; M]; ROWS];
        for x in (0..count).step_by(M) {
            let x = x.min(count - M);
            for row in 0..ROWS {
                sums[row] = self.sums::<S, RUN, STEP, ROWS, M, N>(simd, first, row, x);
            }
            for j in 0..N {
                let (unit, bias) =
                    (load(simd, units, (first + j) * LANES), load(simd, biases, (first + j) * LANES));
                let at = (first + j) * (count + 2) + 1 + x;
                let line = &mut upper[at..at + M];
                for i in 0..M {
                    // Aᵀ m. A part may overflow, since the whole does not.
                    let mut sum = sums[0][i][j];
                    for row in 1..ROWS - 1 {
                        sum += sums[row][i][j];
                    }
                    line[i] = scaled(sum, unit, bias, floor);
                }
                if ROWS == MIXED_ROWS
                    && let Some(line) = lower.get_mut(at..at + M)
                {
                    for i in 0..M {
                        line[i] = scaled(sums[1][i][j] - sums[2][i][j] + sums[3][i][j], unit, bias, floor);
                    }
                }
            }
        }
        N
    }

    /// Over all the taps of one `row`, for the cells from `x`.
    #[inline(always)]
    fn sums<
        S: Simd,
        const RUN: usize,
        const STEP: usize,
        const ROWS: usize,
        const M: usize,
        const N: usize,
    >(
        &self,
        simd: S,
        first: usize,
        row: usize,
        x: usize,
    ) -> [[i32x16<S>; N]; M] {
        let (zero, taps) = (i32x16::splat(simd, 0), self.windows.taps);
        let (mut sums, mut seconds) = ([[zero; N]; M], [[zero; N]; M]);
        let mut weights = [self.filters.weights.as_chunks::<RUN>().0; N];
        for j in 0..N {
            weights[j] = &weights[j][((first + j) * ROWS + row) * taps.len()..][..taps.len()];
        }
        let input = &self.input[row * self.row_len + x * STEP..];
        for (t, tap) in taps.iter().enumerate() {
            let values = &input[tap.input / 2..][..(M - 1) * STEP + RUN];
            for k in 0..RUN {
                let mut pairs = [i16x32::splat(simd, 0); N];
                for j in 0..N {
                    pairs[j] = i16x32::load_array(simd, weights[j][t][k]);
                }
                for i in 0..M {
                    let pair: i16x32<S> = i32x16::splat(simd, values[i * STEP + k]).bitcast();
                    for j in 0..N {
                        if SUMS_APART {
                            let (low, high) = pairs[j].widening_mul(pair);
                            (sums[i][j], seconds[i][j]) = (sums[i][j] + low, seconds[i][j] + high);
                        } else {
                            sums[i][j] += pairs[j].pairwise_dot_product(pair);
                        }
                    }
                }
            }
        }
        if SUMS_APART {
            for i in 0..M {
                for j in 0..N {
                    let (even, odd) = sums[i][j].deinterleave(seconds[i][j]);
                    sums[i][j] = even + odd;
                }
            }
        }
        sums
    }
}

/// The product is rounded before the bias is added, since not every level can fuse the two.
#[inline(always)]
fn scaled<S: Simd>(sum: i32x16<S>, unit: Lanes<S>, bias: Lanes<S>, floor: f32) -> Vector {
    (sum.to_float::<Lanes<S>>() * unit + bias).max(floor).to_array()
}
