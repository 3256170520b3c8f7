//! Transposition in registers, of floats and of complex numbers.

use fearless_simd::f64x8;

use crate::image::{Plane, View};
use crate::runtime::parallel::for_bands;
use crate::runtime::simd::*;

/// One perfect shuffle; log2(N) of them transpose N vectors of N lanes.
#[inline(always)]
fn shuffled<S: Simd, V: SimdBase<S>, const N: usize>(rows: [V; N]) -> [V; N] {
    let mut out = rows;
    for i in 0..N / 2 {
        (out[2 * i], out[2 * i + 1]) = rows[i].interleave(rows[i + N / 2]);
    }
    out
}

#[inline(always)]
pub(crate) fn transpose_block<S: Simd>(rows: [Lanes<S>; LANES]) -> [Lanes<S>; LANES] {
    shuffled(shuffled(shuffled(shuffled(rows))))
}

/// Writes the columns of `source` from `first` on as the rows of `out`.
pub(crate) fn columns_to_rows(source: View, first: usize, out: &mut [f32]) {
    vectorized!(simd => for (strip, out) in out.chunks_mut(LANES * source.rows).enumerate() {
        for y in steps(source.rows) {
            // Lanes past a row's end come from the next row, and are never stored.
            let mut block = [splat(simd, 0.0); LANES];
            for i in 0..LANES {
                let row = (y + i).min(source.rows - 1);
                block[i] = load(simd, source.values, row * source.cols + first + strip * LANES);
            }
            for (lanes, row) in transpose_block(block).into_iter().zip(out.chunks_exact_mut(source.rows)) {
                store(lanes, row, y);
            }
        }
    })
}

pub(crate) fn transposed(source: View) -> Plane {
    let mut out = Plane::scratch([source.cols, source.rows]);
    for_bands(&mut out, source.rows, |first, band| columns_to_rows(source, first, band));
    out
}

/// Complex numbers in one vector.
pub(crate) const COMPLEX_LANES: usize = LANES / 2;

/// Writes eight complex columns of `source`, from `first`, as eight rows of `out`.
/// The rows of `source` come in eights, and `out` has one complex number for each.
pub(crate) fn complex_columns_to_rows(source: View, first: usize, out: &mut [f32]) {
    let width = 2 * source.rows;
    vectorized!(simd => for (block, rows) in source.values.chunks_exact(COMPLEX_LANES * source.cols).enumerate() {
        let mut pairs = [f64x8::splat(simd, 0.0); COMPLEX_LANES];
        for i in 0..COMPLEX_LANES {
            pairs[i] = Lanes::from_slice(simd, &rows[i * source.cols + 2 * first..][..LANES]).bitcast();
        }
        let pairs = shuffled(shuffled(shuffled(pairs)));
        for i in 0..COMPLEX_LANES {
            pairs[i].bitcast::<Lanes<_>>().store_slice(&mut out[i * width + block * LANES..][..LANES]);
        }
    })
}
