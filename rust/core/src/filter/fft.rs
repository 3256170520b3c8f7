//! Plans, and the 2-D transform of a real plane.

use std::cell::RefCell;
use std::sync::Arc;

use fearless_simd::f64x8;
use rustfft::{Fft, FftDirection, FftPlanner, FftPlannerScalar, FftPlannerSse};

use super::transpose::{COMPLEX_LANES, complex_columns_to_rows};
use crate::image::{Plane, Shape};
use crate::runtime::buffer::Buffer;
use crate::runtime::cache::Recent;
use crate::runtime::parallel::{for_bands, for_each};
use crate::runtime::simd::*;

type PlanKey = (usize, FftDirection, &'static str);

thread_local! {
    static PLANS: RefCell<Recent<PlanKey, Arc<dyn Fft<f32>>>> = const { RefCell::new(Recent::new(48)) };
}

/// A 1-D complex transform with its scratch memory. It does not normalise.
pub(crate) struct Transform {
    plan: Arc<dyn Fft<f32>>,
    scratch: Buffer,
}

impl Transform {
    pub fn new(len: usize, direction: FftDirection) -> Self {
        let level = level_name();
        let make = || match (level, FftPlannerSse::new()) {
            ("sse4.2", Ok(mut planner)) => planner.plan_fft(len, direction),
            ("baseline", Ok(_)) => FftPlannerScalar::new().plan_fft(len, direction),
            _ => FftPlanner::new().plan_fft(len, direction),
        };
        let plan = PLANS.with_borrow_mut(|plans| plans.get_or_make((len, direction, level), make));
        let scratch =
            Buffer::scratch(2 * plan.get_inplace_scratch_len().max(plan.get_outofplace_scratch_len()));
        Self { plan, scratch }
    }

    /// Transforms interleaved real and imaginary parts into `out`, and spoils `values`.
    pub fn run(&mut self, values: &mut [f32], out: &mut [f32]) {
        use bytemuck::cast_slice_mut as complex;
        let out = &mut out[..values.len()];
        self.plan.process_outofplace_with_scratch(complex(values), complex(out), complex(&mut self.scratch));
    }
}

/// Lengths of 2-D transforms are multiples of this.
pub(crate) const QUANTUM: usize = 32;

/// Whether a length is a multiple of [`QUANTUM`] with small factors only.
pub(crate) fn is_fast(len: usize) -> bool {
    let without = |mut n: usize, factor| {
        while n.is_multiple_of(factor) {
            n /= factor;
        }
        n
    };
    len > 0 && len.is_multiple_of(QUANTUM) && [2, 3, 5, 7].into_iter().fold(len, without) == 1
}

pub(crate) fn next_fast(len: usize) -> usize {
    (len.next_multiple_of(QUANTUM)..).step_by(QUANTUM).find(|&n| is_fast(n)).expect("powers of two are fast")
}

/// Floats in a row of `len` complex numbers: an odd number of cache lines, so columns spread over the cache.
pub(crate) fn complex_stride(len: usize) -> usize {
    (len.div_ceil(COMPLEX_LANES) | 1) * LANES
}

#[inline(always)]
pub(crate) fn reversed_pairs<S: Simd>(lanes: Lanes<S>) -> Lanes<S> {
    lanes.bitcast::<f64x8<S>>().reverse().bitcast()
}

/// 1, -1, 1, -1 ...: conjugates complex numbers.
#[inline(always)]
pub(crate) fn conjugator<S: Simd>(simd: S) -> Lanes<S> {
    splat(simd, 1.0).zip_low(splat(simd, -1.0))
}

/// The squared magnitudes of sixteen complex numbers from `at`.
#[inline(always)]
pub(crate) fn power<S: Simd>(simd: S, complex: &[f32], at: usize) -> Lanes<S> {
    let (re, im) = load(simd, complex, 2 * at).deinterleave(load(simd, complex, 2 * at + LANES));
    re.mul_add(re, im * im)
}

/// The half plane `kx >= 0` of the transform of a real plane, one column of it after another.
pub(crate) struct Spectrum {
    pub shape: Shape,
    columns: Plane,
}

impl Spectrum {
    /// Transforms the plane whose rows `read(y, row)` gives. Both sides are multiples of [`QUANTUM`].
    pub fn of(shape: Shape, read: impl Fn(usize, &mut [f32]) + Sync) -> Self {
        let [rows, cols] = shape;
        let half = cols / 2;
        // A real row is transformed as half as many complex numbers, and untangled after the transposition.
        let mut across = Plane::scratch([rows, complex_stride(half + 1)]);
        let stride = across.cols;
        for_bands(&mut across, stride, |first, band| {
            let (mut transform, mut row) =
                (Transform::new(half, FftDirection::Forward), Buffer::scratch(cols));
            for (y, out) in band.chunks_mut(stride).enumerate() {
                read(first + y, &mut row);
                transform.run(&mut row, out);
                out[cols..].fill(0.0);
                out.copy_within(..2, cols);
            }
        });

        let mut columns = Plane::scratch([half + 1, 2 * rows]);
        let (low, high) = columns.split_at_mut(half / 2 * 2 * rows);
        let (middle, high) = high.split_at_mut(2 * rows);
        let strip = COMPLEX_LANES * 2 * rows;
        let finish = |first: usize, low: &mut [f32], high: &mut [f32]| {
            let mut transform = Transform::new(rows, FftDirection::Forward);
            let (mut near, mut far) = (Buffer::scratch(strip), Buffer::scratch(strip));
            complex_columns_to_rows(across.view(), first, &mut near);
            complex_columns_to_rows(across.view(), half + 1 - first - COMPLEX_LANES, &mut far);
            let mut high = high.rchunks_mut(2 * rows);
            let pairs = near.chunks_mut(2 * rows).zip(far.rchunks_mut(2 * rows));
            for (i, (low, (near, far))) in low.chunks_mut(2 * rows).zip(pairs).enumerate() {
                untangle(near, far, (first + i) as f64 / cols as f64);
                transform.run(near, low);
                if let Some(high) = high.next() {
                    transform.run(far, high);
                }
            }
        };
        let strips = low.chunks_mut(strip).zip(high.rchunks_mut(strip)).chain([(middle, &mut [][..])]);
        for_each(strips.enumerate(), |(index, (low, high))| finish(index * COMPLEX_LANES, low, high));
        Self { shape, columns }
    }

    /// Every `ky` at one `kx`, with real and imaginary parts interleaved.
    #[inline(always)]
    pub fn column(&self, kx: usize) -> &[f32] {
        self.columns.row(kx)
    }
}

/// Turns bins k and n/2 - k of a packed real transform into those of the real one; `frequency` is k/n.
fn untangle(near: &mut [f32], far: &mut [f32], frequency: f64) {
    let (sin, cos) = (std::f64::consts::TAU * frequency).sin_cos();
    let (sin, cos) = (sin as f32, cos as f32);
    vectorized!(simd => for at in steps(near.len()) {
        let conjugate = conjugator(simd);
        let (a, b) = (load(simd, near, at) * 0.5, load(simd, far, at) * conjugate * 0.5);
        let (even, odd) = (a + b, a - b);
        let swapped = reversed_pairs(odd.reverse());
        let turned = (swapped * conjugate).mul_add(cos, odd * -sin); // -i e^(-2 pi i k/n) odd
        store(even + turned, near, at);
        store((even - turned) * conjugate, far, at);
    })
}

#[cfg(test)]
mod tests {
    use num_complex::Complex64;

    use super::*;

    #[test]
    fn spectrum_is_the_discrete_fourier_transform() {
        let [rows, cols] = [32, 96];
        let plane = Plane::from_fn([rows, cols], |y, x| ((y * 131 + x * x * 7) % 23) as f32);
        let spectrum = Spectrum::of([rows, cols], |y, row| row.copy_from_slice(plane.row(y)));
        for (kx, ky) in (0..=cols / 2).flat_map(|kx| [0, 5, 31].map(|ky| (kx, ky))) {
            let term = |i: usize| {
                let turns = (i / cols * ky) as f64 / rows as f64 + (i % cols * kx) as f64 / cols as f64;
                Complex64::from_polar(plane[i].into(), -std::f64::consts::TAU * turns)
            };
            let found = &spectrum.column(kx)[2 * ky..];
            let gap = (0..rows * cols).map(term).sum::<Complex64>()
                - Complex64::new(found[0].into(), found[1].into());
            assert!(gap.norm() < 0.02, "bin {kx}, {ky} is off by {gap}");
        }
    }
}
