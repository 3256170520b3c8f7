//! Poisson's equation on a rectangle with free edges: a cosine transform along the rows, elimination down the columns.

use std::f64::consts::PI;
use std::ops::Range;

use ndarray::{ArrayViewMut2, Axis};
use rustfft::FftDirection;

use crate::filter::fft::Transform;
use crate::runtime::buffer::Buffer;
use crate::runtime::parallel::{for_bands, for_each, for_runs};
use crate::runtime::simd::*;

pub(super) struct Poisson {
    cols: usize,
    /// Of pi k / 2n.
    cos: Vec<f32>,
    sin: Vec<f32>,
}

/// For each frequency, what the rows above a band and those below it add to the pivots of its outermost rows.
pub(super) struct Beyond([Vec<f32>; 2]);

impl Poisson {
    pub fn new(cols: usize) -> Self {
        let angles = (0..cols).map(|k| (PI * k as f64 / (2 * cols) as f64).sin_cos());
        let (sin, cos) = angles.map(|(sin, cos)| (sin as f32, cos as f32)).unzip();
        Self { cols, cos, sin }
    }

    /// Replaces f by the z whose negative Laplacian it is, up to a constant.
    pub fn solve(&self, values: &mut [f32]) {
        self.transform_rows(values, |_| true);
        self.eliminate(values, None);
        self.restore_rows(values, |_| true);
    }

    /// Replaces rows by their spectra. Those that are not `wanted` may be skipped.
    pub fn transform_rows(&self, values: &mut [f32], wanted: impl Fn(usize) -> bool + Sync) {
        self.transform(values, FftDirection::Forward, &wanted);
    }

    /// The reverse.
    pub fn restore_rows(&self, values: &mut [f32], wanted: impl Fn(usize) -> bool + Sync) {
        self.transform(values, FftDirection::Inverse, &wanted);
    }

    /// The columns that one piece of work takes.
    fn strip_width(&self) -> usize {
        if self.cols > 1024 { 256 } else { 64 }
    }

    /// From the spectra of the sources to those of the solution: of the whole rectangle, or of a band of it.
    pub fn eliminate(&self, spectra: &mut [f32], beyond: Option<&Beyond>) {
        let (width, shape) = (self.strip_width(), [spectra.len() / self.cols, self.cols]);
        let mut plane = ArrayViewMut2::from_shape(shape, spectra).expect("the caller checked the shape");
        let strips = plane.axis_chunks_iter_mut(Axis(1), width).zip(self.sin.chunks(width));
        for_each(strips.enumerate(), |(index, (strip, sin))| {
            let mut ends = [(); 2].map(|_| Buffer::filled(sin.len(), 0.0));
            for (end, all) in ends.iter_mut().zip(beyond.iter().flat_map(|beyond| &beyond.0)) {
                end.copy_from_slice(&all[index * width..][..sin.len()]);
            }
            eliminate(strip, sin, ends)
        });
    }

    /// Eliminates the rows above and below a `band` of the `spectra`. The equations that are left, with their
    /// sources in `out`, have the same solution in the band.
    pub fn reduce_to_band(&self, spectra: &[f32], band: Range<usize>, out: &mut [f32]) -> Beyond {
        let (cols, width) = (self.cols, self.strip_width());
        for_runs(out, |span, out| out.copy_from_slice(&spectra[band.start * cols..][span]));
        let from_above: Vec<usize> = (0..band.start).collect();
        let from_below: Vec<usize> = (band.end..spectra.len() / cols).rev().collect();
        Beyond([(from_above, 0), (from_below, band.len() - 1)].map(|(rows, outermost)| {
            let (mut excess, mut carried) = (vec![0.0; cols], vec![0.0; cols]);
            let strips = excess.chunks_mut(width).zip(carried.chunks_mut(width)).zip(self.sin.chunks(width));
            for_each(strips.enumerate(), |(index, ((excess, carried), sin))| {
                vectorized!(simd => for y in &rows {
                    let row = &spectra[y * cols + index * width..][..sin.len()];
                    for at in steps(sin.len()) {
                        eliminate_row(load(simd, row, at), splat(simd, 1.0), sin, excess, carried, at);
                    }
                })
            });
            each_lane!(&mut out[outermost * cols..][..cols], own, |carried| own + carried);
            excess
        }))
    }

    /// Makhoul's cosine transform, on two rows at a time as the parts of one complex row.
    ///
    /// The rustdct crate is slower. At 512 and 1,024 pixels a side, its two passes over the rows alone take
    /// 1.6 times as long as the whole height does here.
    fn transform(
        &self,
        values: &mut [f32],
        direction: FftDirection,
        wanted: &(dyn Fn(usize) -> bool + Sync),
    ) {
        let n = self.cols;
        for_bands(values, n, |first, band| {
            let mut transform = Transform::new(n, direction);
            let (mut packed, mut result) = (Buffer::scratch(2 * n), Buffer::scratch(2 * n + 2));
            let mut spare = Buffer::scratch(n);
            for (y, pair) in (first..).step_by(2).zip(band.chunks_mut(2 * n)) {
                if !(y..y + pair.len() / n).any(wanted) {
                    continue;
                }
                let (a, b) = pair.split_at_mut(n);
                if b.is_empty() {
                    spare.fill(0.0);
                }
                let b = if b.is_empty() { &mut spare[..] } else { b };
                if direction == FftDirection::Forward {
                    fold(a, b, packed.as_chunks_mut().0);
                    transform.run(&mut packed, &mut result);
                    result.copy_within(..2, 2 * n);
                    self.separate(result.as_chunks().0, a, b);
                } else {
                    self.combine(a, b, packed.as_chunks_mut().0);
                    transform.run(&mut packed, &mut result);
                    unfold(result[..2 * n].as_chunks().0, a, b);
                }
            }
        });
    }

    fn separate(&self, bins: &[[f32; 2]], a: &mut [f32], b: &mut [f32]) {
        let n = a.len();
        let (near, far, cos, sin, b) =
            (&bins[..n], &bins[1..=n], &self.cos[..n], &self.sin[..n], &mut b[..n]);
        let scale = 0.5 / n as f32;
        vectorized!(_ => for k in 0..n {
            let ([re, im], [far_re, far_im]) = (near[k], far[n - 1 - k]);
            a[k] = scale * (cos[k] * (re + far_re) + sin[k] * (im - far_im));
            b[k] = scale * (cos[k] * (im + far_im) - sin[k] * (re - far_re));
        })
    }

    fn combine(&self, a: &[f32], b: &[f32], bins: &mut [[f32; 2]]) {
        bins[0] = [a[0], b[0]];
        let n = a.len() - 1;
        let (a, b, cos, sin, bins) =
            (&a[1..][..n], &b[1..][..n], &self.cos[1..][..n], &self.sin[1..][..n], &mut bins[1..][..n]);
        vectorized!(_ => for k in 0..n {
            let (re, im) = (a[k] + b[n - 1 - k], b[k] - a[n - 1 - k]);
            bins[k] = [cos[k] * re - sin[k] * im, sin[k] * re + cos[k] * im];
        })
    }
}

/// Even samples going up, then odd ones coming down.
fn fold(a: &[f32], b: &[f32], packed: &mut [[f32; 2]]) {
    let (n, half) = (a.len(), a.len() / 2);
    packed[half] = [a[n - 1], b[n - 1]];
    let (even, odd) = packed.split_at_mut(n - half);
    let (a, b, even, odd) =
        (&a.as_chunks::<2>().0[..half], &b.as_chunks::<2>().0[..half], &mut even[..half], &mut odd[..half]);
    vectorized!(_ => for i in 0..half {
        (even[i], odd[half - 1 - i]) = ([a[i][0], b[i][0]], [a[i][1], b[i][1]]);
    })
}

fn unfold(packed: &[[f32; 2]], a: &mut [f32], b: &mut [f32]) {
    let (n, half) = (a.len(), a.len() / 2);
    [a[n - 1], b[n - 1]] = packed[half];
    let (even, odd) = (&packed[..half], &packed[n - half..][..half]);
    let (a, b) = (&mut a.as_chunks_mut::<2>().0[..half], &mut b.as_chunks_mut::<2>().0[..half]);
    vectorized!(_ => for i in 0..half {
        (a[i], b[i]) = ([even[i][0], odd[half - 1 - i][0]], [even[i][1], odd[half - 1 - i][1]]);
    })
}

/// The short waves of a lone source fade along a column. They become zero before they are subnormal, which is slow.
#[inline(always)]
fn flushed<S: Simd>(value: Lanes<S>) -> Lanes<S> {
    const FAINTEST: f32 = 1e-25;
    value.abs().simd_lt(FAINTEST).select(splat(value.simd, 0.0), value)
}

/// One row of Thomas's algorithm, for sixteen columns. Returns the inverse pivots, and the values that it carries on.
///
/// `onward` is what the rows that follow add to the pivot. The `excess` that this row will add to the next is kept
/// apart from the pivot, in which single precision would lose it.
#[inline(always)]
fn eliminate_row<S: Simd>(
    source: Lanes<S>,
    onward: Lanes<S>,
    sin: &[f32],
    excess: &mut [f32],
    carried: &mut [f32],
    at: usize,
) -> [Lanes<S>; 2] {
    let simd = source.simd;
    let sine = load(simd, sin, at);
    let own = (sine * sine).mul_add(4.0, load(simd, excess, at));
    let pivot = own + onward;
    // The mean height is free, and has a pivot of zero.
    let inverse = pivot.simd_gt(0.0).select(pivot.recip(), splat(simd, 0.0));
    let value = flushed((source + load(simd, carried, at)) * inverse);
    store(own * inverse, excess, at);
    store(value, carried, at);
    [inverse, value]
}

/// Thomas's algorithm down each column. The rows beyond the strip add `excess` to its first pivot and `below` to its last.
fn eliminate(mut strip: ArrayViewMut2<f32>, sin: &[f32], [mut excess, below]: [Buffer; 2]) {
    let width = sin.len();
    let mut rows: Vec<&mut [f32]> = strip.rows_mut().into_iter().filter_map(|row| row.into_slice()).collect();
    let (mut inverses, mut carried) = (Buffer::scratch(rows.len() * width), Buffer::filled(width, 0.0));
    let (excess, carried, last) = (&mut excess[..], &mut carried[..], rows.len() - 1);
    vectorized!(simd => {
        for (y, (row, inverses)) in rows.iter_mut().zip(inverses.chunks_mut(width)).enumerate() {
            for at in steps(width) {
                let onward = if y < last { splat(simd, 1.0) } else { load(simd, &below, at) };
                let [inverse, value] = eliminate_row(load(simd, row, at), onward, sin, excess, carried, at);
                store(inverse, inverses, at);
                store(value, row, at);
            }
        }
        for (row, inverses) in rows.iter_mut().zip(inverses.chunks(width)).rev().skip(1) {
            for at in steps(width) {
                let value = flushed(load(simd, carried, at).mul_add(load(simd, inverses, at), load(simd, row, at)));
                store(value, carried, at);
                store(value, row, at);
            }
        }
    })
}
