//! Transposition in registers.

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

/// Writes the columns of up to sixteen rows of `source`, from `top`, as one vector each.
/// `out` has room for a whole number of blocks.
#[inline(always)]
pub(super) fn rows_to_strip<S: Simd>(simd: S, source: View, top: usize, out: &mut [Vector]) {
    for (left, out) in steps(source.cols).zip(out.as_chunks_mut::<LANES>().0) {
        let mut block = [splat(simd, 0.0); LANES];
        for i in 0..LANES {
            block[i] = load(simd, source.values, (top + i).min(source.rows - 1) * source.cols + left);
        }
        let columns = transpose_block(block);
        for i in 0..LANES {
            out[i] = columns[i].to_array();
        }
    }
}

/// The reverse of [`rows_to_strip`], into as many rows of `cols` values as `out` has.
#[inline(always)]
pub(super) fn strip_to_rows<S: Simd>(simd: S, strip: &[Vector], cols: usize, out: &mut [f32]) {
    for left in steps(cols) {
        // The last block overlaps the one before.
        let left = left.min(cols.saturating_sub(LANES));
        let mut block = [splat(simd, 0.0); LANES];
        for i in 0..LANES {
            block[i] = Lanes::load_array(simd, strip[(left + i).min(cols - 1)]);
        }
        let rows = transpose_block(block);
        for i in 0..LANES {
            if let Some(row) = out.get_mut(i * cols..(i + 1) * cols) {
                store(rows[i], row, left);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_become_columns_at_any_size() {
        for shape in [[1, 1], [16, 32], [19, 45]] {
            let turned = transposed(Plane::from_fn(shape, |y, x| (100 * y + x) as f32).view());
            assert_eq!(turned[..], Plane::from_fn([shape[1], shape[0]], |x, y| (100 * y + x) as f32)[..]);
        }
    }
}
