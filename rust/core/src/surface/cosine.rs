//! Poisson's equation on a rectangle with free edges: a cosine transform along the rows, elimination down the columns.

use std::f64::consts::PI;

use ndarray::{ArrayViewMut2, Axis};
use rustfft::FftDirection;

use crate::filter::fft::Transform;
use crate::image::Shape;
use crate::runtime::buffer::Buffer;
use crate::runtime::parallel::{for_bands, for_each};
use crate::runtime::simd::*;

pub(super) struct Poisson {
    shape: Shape,
    /// Of pi k / 2n.
    cos: Vec<f32>,
    sin: Vec<f32>,
}

impl Poisson {
    pub fn new(shape: Shape) -> Self {
        let angles = (0..shape[1]).map(|k| (PI * k as f64 / (2 * shape[1]) as f64).sin_cos());
        let (sin, cos) = angles.map(|(sin, cos)| (sin as f32, cos as f32)).unzip();
        Self { shape, cos, sin }
    }

    /// Replaces f by the z whose negative Laplacian it is, up to a constant.
    pub fn solve(&self, values: &mut [f32]) {
        self.transform_rows(values, FftDirection::Forward);
        let width = if self.shape[1] > 1024 { 256 } else { 64 };
        let mut plane =
            ArrayViewMut2::from_shape(self.shape, &mut *values).expect("the caller checked the shape");
        let strips = plane.axis_chunks_iter_mut(Axis(1), width).zip(self.sin.chunks(width));
        for_each(strips, |(strip, sin)| eliminate(strip, sin));
        self.transform_rows(values, FftDirection::Inverse);
    }

    /// Makhoul's cosine transform, on two rows at a time as the parts of one complex row.
    ///
    /// The rustdct crate is slower. At 512 and 1,024 pixels a side, its two passes over the rows alone take
    /// 1.6 times as long as the whole height does here.
    fn transform_rows(&self, values: &mut [f32], direction: FftDirection) {
        let n = self.shape[1];
        for_bands(values, n, |_, band| {
            let mut transform = Transform::new(n, direction);
            let (mut packed, mut result) = (Buffer::scratch(2 * n), Buffer::scratch(2 * n + 2));
            let mut spare = Buffer::scratch(n);
            for pair in band.chunks_mut(2 * n) {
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

/// Thomas's algorithm down each column. It carries each pivot less one, which single precision would lose.
fn eliminate(mut strip: ArrayViewMut2<f32>, sin: &[f32]) {
    let width = sin.len();
    let mut rows: Vec<&mut [f32]> = strip.rows_mut().into_iter().filter_map(|row| row.into_slice()).collect();
    let mut inverses = Buffer::scratch(rows.len() * width);
    let (mut excess, mut carried, last) =
        (Buffer::filled(width, 0.0), Buffer::filled(width, 0.0), rows.len() - 1);
    vectorized!(simd => {
        for (y, (row, inverses)) in rows.iter_mut().zip(inverses.chunks_mut(width)).enumerate() {
            for at in steps(width) {
                let sine = load(simd, sin, at);
                let less_one = (sine * sine).mul_add(4.0, load(simd, &excess, at));
                let pivot = less_one + f32::from(y < last);
                // The mean height is free, and has a pivot of zero.
                let inverse = pivot.simd_gt(0.0).select(pivot.recip(), splat(simd, 0.0));
                let value = (load(simd, row, at) + load(simd, &carried, at)) * inverse;
                store(less_one * inverse, &mut excess, at);
                store(inverse, inverses, at);
                store(value, &mut carried, at);
                store(value, row, at);
            }
        }
        for (row, inverses) in rows.iter_mut().zip(inverses.chunks(width)).rev().skip(1) {
            for at in steps(width) {
                let value = load(simd, &carried, at).mul_add(load(simd, inverses, at), load(simd, row, at));
                store(value, &mut carried, at);
                store(value, row, at);
            }
        }
    })
}
