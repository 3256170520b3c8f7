//! The product of small matrices, which is nearly all the work of a small network.
//!
//! Libraries pack their operands first. These fit the cache as they are, and packing would cost as much as the product.

use crate::runtime::simd::*;

/// A matrix of any strides.
#[derive(Clone, Copy)]
pub(crate) struct Strided<'a> {
    pub values: &'a [f32],
    /// From one row to the next, and from one column to the next.
    pub strides: [usize; 2],
}

impl<'a> Strided<'a> {
    /// Row after row.
    pub fn rows(values: &'a [f32], cols: usize) -> Self {
        Self { values, strides: [cols, 1] }
    }

    pub fn transposed(self) -> Self {
        Self { strides: [self.strides[1], self.strides[0]], ..self }
    }
}

/// Adds `left` times `right` to `out`. Both of those are row-major, with `cols` columns, a multiple of the lanes.
pub(crate) fn add_product(left: Strided, right: &[f32], cols: usize, out: &mut [f32]) {
    assert!(out.len().is_multiple_of(cols) && cols.is_multiple_of(LANES));
    // Only AVX-512 has the registers for wider blocks.
    let widest = if level_name() == "avx512" { 4 } else { 1 };
    let mut first = 0;
    while first < cols {
        let vectors = 1 << ((cols - first) / LANES).min(widest).ilog2();
        vectorized!(simd => match vectors {
            4 => add_all_rows::<_, 4, 4>(simd, left, right, cols, first, out),
            2 => add_all_rows::<_, 8, 2>(simd, left, right, cols, first, out),
            _ if widest > 1 => add_all_rows::<_, 8, 1>(simd, left, right, cols, first, out),
            _ => add_all_rows::<_, 4, 1>(simd, left, right, cols, first, out),
        });
        first += vectors * LANES;
    }
}

/// `N` vectors of columns from `first`: `M` rows at a time, and then the rest.
#[inline(always)]
fn add_all_rows<S: Simd, const M: usize, const N: usize>(
    simd: S,
    left: Strided,
    right: &[f32],
    cols: usize,
    first: usize,
    out: &mut [f32],
) {
    let done = out.len() / (M * cols) * M;
    let (blocks, rest) = out.split_at_mut(done * cols);
    add_blocks::<S, M, N>(simd, left, right, cols, first, blocks);
    if !rest.is_empty() {
        add_blocks::<S, 1, N>(
            simd,
            Strided { values: &left.values[done * left.strides[0]..], ..left },
            right,
            cols,
            first,
            rest,
        );
    }
}

#[inline(always)]
fn add_blocks<S: Simd, const M: usize, const N: usize>(
    simd: S,
    left: Strided,
    right: &[f32],
    cols: usize,
    first: usize,
    out: &mut [f32],
) {
    let ([down, across], inner) = (left.strides, right.len() / cols);
    for (block, out) in out.chunks_exact_mut(M * cols).enumerate() {
        let mut sums = [[splat(simd, 0.0); N]; M];
        let span = (inner - 1) * across + 1;
        let lines: [&[f32]; M] = std::array::from_fn(|i| &left.values[(block * M + i) * down..][..span]);
        for (k, row) in right.chunks_exact(cols).enumerate() {
            let row = row[first..first + N * LANES].as_chunks::<LANES>().0;
            for i in 0..M {
                let weight = lines[i][k * across];
                for j in 0..N {
                    sums[i][j] = Lanes::load_array(simd, row[j]).mul_add(weight, sums[i][j]);
                }
            }
        }
        for i in 0..M {
            for j in 0..N {
                let at = i * cols + first + j * LANES;
                store(load(simd, out, at) + sums[i][j], out, at);
            }
        }
    }
}
