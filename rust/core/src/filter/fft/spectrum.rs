//! The 2-D transform of a real plane.

use super::batch::{Batch, Complex, POINT, Point, RADICES, points, points_mut};
use crate::filter::transpose::transpose_block;
use crate::image::{Plane, Shape, View};
use crate::runtime::buffer::Buffer;
use crate::runtime::parallel::{GRAIN, for_each, for_rows};
use crate::runtime::simd::*;

/// The sides of a 2-D transform are multiples of this: the columns that are transformed together.
const QUANTUM: usize = POINT;

/// Whether a length is a multiple of [`QUANTUM`] with small factors only.
pub(crate) fn is_fast(len: usize) -> bool {
    let without = |mut n: usize, factor| {
        while n.is_multiple_of(factor) {
            n /= factor;
        }
        n
    };
    len > 0 && len.is_multiple_of(QUANTUM) && RADICES.into_iter().fold(len, without) == 1
}

pub(crate) fn next_fast(len: usize) -> usize {
    (len.next_multiple_of(QUANTUM)..).step_by(QUANTUM).find(|&n| is_fast(n)).expect("powers of two are fast")
}

/// The half plane `ky >= 0` of the transform of a real plane, in strips of sixteen `ky`.
///
/// The other half is its conjugate, turned by 180 degrees (thesis 5.18).
pub(crate) struct Spectrum {
    pub shape: Shape,
    strips: Plane,
}

impl Spectrum {
    /// Transforms the plane whose rows `read(y, row)` gives. Both sides are fast lengths.
    pub fn of(shape: Shape, read: impl Fn(usize, &mut [f32]) + Sync) -> Self {
        let [rows, cols] = shape;
        // Rows of an odd number of cache lines spread each column over the cache.
        let mut plane = Plane::scratch([rows, cols + LANES]);
        for_rows(&mut plane, cols + LANES, |y, row| read(y, &mut row[..cols]));

        let count = (rows / 2 + 1).div_ceil(LANES);
        let (down, across) = (Batch::of(rows), Batch::of(cols));
        let mut halfway = Plane::scratch([cols / QUANTUM, count * QUANTUM * POINT]);
        for_long_rows(&mut halfway, |group, out| {
            transform_columns(plane.view(), group * QUANTUM, &down, points_mut(out));
        });
        drop(plane);

        let mut strips = Plane::scratch([count, cols * POINT]);
        for_long_rows(&mut strips, |strip, out| {
            let mut buffer = Buffer::scratch(cols * POINT);
            let row = points_mut(&mut buffer);
            for (group, part) in row.chunks_mut(QUANTUM).enumerate() {
                part.copy_from_slice(&points(halfway.row(group))[strip * QUANTUM..][..QUANTUM]);
            }
            across.run(row);
            // In order, since filters read it many times and a large spectrum is not in the cache.
            vectorized!(_simd => for (out, &place) in points_mut(out).iter_mut().zip(across.places()) {
                *out = row[place];
            });
        });
        Self { shape, strips }
    }

    /// How many strips hold `ky` from 0 to half the rows.
    pub fn strips(&self) -> usize {
        self.strips.rows
    }

    /// The bins of `ky` from `16 * index` on. [`Self::place`] says where each `kx` is.
    #[inline(always)]
    pub fn strip(&self, index: usize) -> &[Point] {
        points(self.strips.row(index))
    }

    /// Where a `kx` of either sign, less than the columns in size, lies in a strip.
    #[inline(always)]
    pub fn place(&self, kx: isize) -> usize {
        if kx < 0 { self.shape[1] - kx.unsigned_abs() } else { kx as usize }
    }
}

/// Calls `work(y, row)` on all threads, for a plane of few rows that are each much work.
fn for_long_rows(plane: &mut Plane, work: impl Fn(usize, &mut [f32]) + Sync) {
    let (cols, rows) = (plane.cols, (GRAIN / plane.cols).max(1));
    for_each(plane.chunks_mut(rows * cols).enumerate(), |(band, values)| {
        values.chunks_mut(cols).enumerate().for_each(|(y, row)| work(band * rows + y, row));
    });
}

/// Transforms [`QUANTUM`] columns from `left`. For each strip of `ky`, `out` gets one point a column.
///
/// Sixteen columns go in as real parts and sixteen as imaginary ones. Their transforms are then the even
/// and the odd part of the result.
fn transform_columns(plane: View, left: usize, batch: &Batch, out: &mut [Point]) {
    let (mut buffer, places) = (Buffer::scratch(plane.rows * POINT), batch.places());
    let packed = points_mut(&mut buffer);
    vectorized!(_simd => for y in 0..plane.rows {
        packed[y] = points(&plane.row(y)[left..left + QUANTUM])[0];
    });
    batch.run(packed);
    vectorized!(simd => for (strip, out) in out.as_chunks_mut::<QUANTUM>().0.iter_mut().enumerate() {
        let mut parts = [[splat(simd, 0.0); LANES]; 4];
        for i in 0..LANES {
            let ky = strip * LANES + i;
            let here = Complex::load(simd, &packed[places[ky]]);
            let opposite = Complex::load(simd, &packed[places[if ky == 0 { 0 } else { plane.rows - ky }]]);
            parts[0][i] = (here.re + opposite.re) * 0.5;
            parts[1][i] = (here.im - opposite.im) * 0.5;
            parts[2][i] = (here.im + opposite.im) * 0.5;
            parts[3][i] = (opposite.re - here.re) * 0.5;
        }
        for part in 0..parts.len() {
            let columns = transpose_block(parts[part]);
            for x in 0..LANES {
                out[part / 2 * LANES + x][part % 2] = columns[x].to_array();
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use num_complex::Complex64;

    use super::*;

    #[test]
    fn spectrum_is_the_discrete_fourier_transform() {
        let [rows, cols] = [64, 96];
        let plane = Plane::from_fn([rows, cols], |y, x| ((y * 131 + x * x * 7) % 23) as f32);
        let spectrum = Spectrum::of([rows, cols], |y, row| row.copy_from_slice(plane.row(y)));
        for (kx, ky) in (-48..48).flat_map(|kx: isize| [0, 5, 31, 32].map(|ky| (kx, ky))) {
            let term = |i: usize| {
                let turns =
                    (i / cols * ky) as f64 / rows as f64 + (i % cols) as f64 * kx as f64 / cols as f64;
                Complex64::from_polar(plane[i].into(), -std::f64::consts::TAU * turns)
            };
            let [re, im] = spectrum.strip(ky / LANES)[spectrum.place(kx)].map(|part| part[ky % LANES].into());
            let gap = (0..rows * cols).map(term).sum::<Complex64>() - Complex64::new(re, im);
            assert!(gap.norm() < 0.02, "bin {kx}, {ky} is off by {gap}");
        }
    }

    #[test]
    fn fast_lengths_have_small_factors() {
        assert_eq!([1, 32, 33, 224, 330, 1100].map(next_fast), [32, 32, 64, 224, 384, 1120]);
    }
}
