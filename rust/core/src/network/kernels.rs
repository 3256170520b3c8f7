//! The two loops that are all the arithmetic of a convolution: its output, and the gradient of its weights.
//!
//! Both keep a block of sums in registers and read the maps where they lie. A matrix crate would first need each
//! cell's window copied out and packed, which with so few channels is a large share of the work.
//! `python benches/run.py encoder` sets them beside ONNX Runtime.

use crate::runtime::simd::*;

/// One run of input values that every output cell reads, and the rows of weights that multiply it.
#[derive(Clone, Copy)]
pub(super) struct Tap {
    /// Where the run of a row's first cell starts.
    pub input: usize,
    /// Its first row of weights.
    pub weights: usize,
}

/// Where the cells of one row of a convolution read their input.
#[derive(Clone, Copy)]
pub(super) struct Windows<'a> {
    pub taps: &'a [Tap],
    /// The values in each tap.
    pub run: usize,
    /// The values from one cell's window to the next one's.
    pub step: usize,
    pub count: usize,
}

impl Windows<'_> {
    /// Just the first of the three rows of a window of 3 x 3.
    pub fn first_row(self) -> Self {
        Self { taps: &self.taps[..self.taps.len() / 3], ..self }
    }
}

/// What makes one row of output from its windows.
#[derive(Clone, Copy)]
pub(super) struct Filters<'a> {
    /// One row for each value of each tap, with a column for each output channel.
    pub weights: &'a [f32],
    pub biases: &'a [f32],
    /// No output is less: 0 for a rectifier.
    pub floor: f32,
}

/// The cells of a row of [`Maps`](super::Maps) that are written: every `step`th from `first`, counting the rim.
pub(super) struct Destination<'a> {
    pub row: &'a mut [Vector],
    pub first: usize,
    pub step: usize,
}

/// Only AVX-512 has the registers for large blocks of sums.
pub(super) const fn has_many_registers<S: Simd>() -> bool {
    size_of::<S::f32s>() == size_of::<Vector>()
}

/// One row of output. The run and the step are constants, so that all cells of a block share one address.
pub(super) fn convolve(input: &[f32], windows: Windows, filters: Filters, out: Destination) {
    match (windows.run, windows.step) {
        (16, 16) => convolve_as::<16, 16>(input, windows, filters, out),
        (16, 32) => convolve_as::<16, 32>(input, windows, filters, out),
        (4, 2) => convolve_as::<4, 2>(input, windows, filters, out),
        (12, 6) => convolve_as::<12, 6>(input, windows, filters, out),
        (24, 12) => convolve_as::<24, 12>(input, windows, filters, out),
        other => unreachable!("no layer has the run and the step {other:?}"),
    }
}

fn convolve_as<const RUN: usize, const STEP: usize>(
    input: &[f32],
    windows: Windows,
    filters: Filters,
    mut out: Destination,
) {
    let (row, blocks) = (Row::<RUN, STEP> { input, windows, filters }, filters.biases.len() / LANES);
    let mut block = 0;
    while block < blocks {
        let left = blocks - block;
        block += vectorized!(simd => row.widest_blocks(simd, block, left, &mut out));
    }
}

struct Row<'a, const RUN: usize, const STEP: usize> {
    input: &'a [f32],
    windows: Windows<'a>,
    filters: Filters<'a>,
}

impl<const RUN: usize, const STEP: usize> Row<'_, RUN, STEP> {
    /// Writes as many of the `left` blocks from `first` as the registers hold, and returns how many that is.
    #[inline(always)]
    fn widest_blocks<S: Simd>(&self, simd: S, first: usize, left: usize, out: &mut Destination) -> usize {
        let count = self.windows.count;
        if const { has_many_registers::<S>() } && count >= 8 {
            if const { RUN == LANES } && left.is_multiple_of(3) {
                return self.blocks::<S, 8, 3>(simd, first, out);
            } else if const { RUN == LANES } && left >= 2 {
                return self.blocks::<S, 8, 2>(simd, first, out);
            } else if count >= 16 {
                return self.blocks::<S, 16, 1>(simd, first, out);
            }
        }
        if count >= 4 {
            self.blocks::<S, 4, 1>(simd, first, out)
        } else {
            self.blocks::<S, 1, 1>(simd, first, out)
        }
    }

    /// `N` blocks of channels, `M` cells at a time. The last cells overlap those before them.
    #[inline(always)]
    fn blocks<S: Simd, const M: usize, const N: usize>(
        &self,
        simd: S,
        first: usize,
        out: &mut Destination,
    ) -> usize {
        let Filters { weights, biases, floor } = self.filters;
        let (weights, biases) = (vectors(weights), vectors(biases));
        let line_len = out.row.len() / biases.len();
        for x in (0..self.windows.count).step_by(M) {
            let x = x.min(self.windows.count - M);
            let mut sums = [[splat(simd, 0.0); N]; M];
            for j in 0..N {
                for i in 0..M {
                    sums[i][j] = Lanes::load_array(simd, biases[first + j]);
                }
            }
            for tap in self.windows.taps {
                let values = &self.input[tap.input + x * STEP..][..(M - 1) * STEP + RUN];
                let mut at = tap.weights * biases.len() + first;
                for k in 0..RUN {
                    let (stored, mut row) = (&weights[at..at + N], [splat(simd, 0.0); N]);
                    for j in 0..N {
                        row[j] = Lanes::load_array(simd, stored[j]);
                    }
                    for i in 0..M {
                        let value = splat(simd, values[i * STEP + k]);
                        for j in 0..N {
                            sums[i][j] = row[j].mul_add(value, sums[i][j]);
                        }
                    }
                    at += biases.len();
                }
            }
            for j in 0..N {
                let line = &mut out.row[(first + j) * line_len + out.first + x * out.step..];
                for i in 0..M {
                    line[i * out.step] = sums[i][j].max(floor).to_array();
                }
            }
        }
        N
    }
}

/// Some rows of a convolution's input, and of the gradient of its output.
pub(super) struct Band<'a> {
    /// From the first row's windows on.
    pub input: &'a [f32],
    /// The values from one row's windows to the next one's.
    pub input_step: usize,
    /// Whole rows of [`Maps`](super::Maps).
    pub errors: &'a [Vector],
    pub blocks: usize,
}

/// Adds each window's values times its cell's errors to `gradient`, which is laid out as the weights are.
pub(super) fn add_weight_gradient(band: &Band, windows: Windows, gradient: &mut [f32]) {
    let gradient = vectors_mut(gradient);
    vectorized!(simd => band.add_widest(simd, windows, gradient))
}

impl Band<'_> {
    #[inline(always)]
    fn add_widest<S: Simd>(&self, simd: S, windows: Windows, gradient: &mut [Vector]) {
        if const { has_many_registers::<S>() } {
            if windows.run == LANES && self.blocks.is_multiple_of(3) {
                return self.add::<S, 8, 3>(simd, windows, gradient);
            } else if windows.run == LANES && self.blocks.is_multiple_of(2) {
                return self.add::<S, 8, 2>(simd, windows, gradient);
            } else if windows.run == LANES {
                return self.add::<S, 16, 1>(simd, windows, gradient);
            } else if windows.run.is_multiple_of(12) {
                return self.add::<S, 12, 1>(simd, windows, gradient);
            }
        }
        self.add::<S, 4, 1>(simd, windows, gradient)
    }

    /// `K` values of a tap, and `N` blocks of output channels, at a time.
    #[inline(always)]
    fn add<S: Simd, const K: usize, const N: usize>(
        &self,
        simd: S,
        windows: Windows,
        gradient: &mut [Vector],
    ) {
        let line_len = windows.count + 2;
        for first in (0..self.blocks).step_by(N) {
            for (tap, skipped) in
                windows.taps.iter().flat_map(|tap| (0..windows.run / K).map(move |k| (tap, k * K)))
            {
                let mut sums = [[splat(simd, 0.0); N]; K];
                for (y, row) in self.errors.chunks_exact(self.blocks * line_len).enumerate() {
                    let mut lines = [row; N];
                    for j in 0..N {
                        lines[j] = &row[(first + j) * line_len + 1..][..windows.count];
                    }
                    let mut at = y * self.input_step + tap.input + skipped;
                    for x in 0..windows.count {
                        let (values, mut errors) = (&self.input[at..at + K], [splat(simd, 0.0); N]);
                        for j in 0..N {
                            errors[j] = Lanes::load_array(simd, lines[j][x]);
                        }
                        for k in 0..K {
                            let value = splat(simd, values[k]);
                            for j in 0..N {
                                sums[k][j] = errors[j].mul_add(value, sums[k][j]);
                            }
                        }
                        at += windows.step;
                    }
                }
                for k in 0..K {
                    let totals = &mut gradient[(tap.weights + skipped + k) * self.blocks + first..][..N];
                    for j in 0..N {
                        totals[j] = (Lanes::load_array(simd, totals[j]) + sums[k][j]).to_array();
                    }
                }
            }
        }
    }
}
