//! One Gabor channel: its transfer function, and its magnitude from a window of the spectrum.

use std::f32::consts::TAU;

use rustfft::FftDirection;

use super::fft::{Spectrum, Transform, complex_stride, conjugator, power, reversed_pairs};
use super::transpose::{COMPLEX_LANES, complex_columns_to_rows};
use crate::image::Plane;
use crate::runtime::buffer::Buffer;
use crate::runtime::simd::*;

/// sqrt(2 ln 2): half the width of a Gaussian at half its peak, in standard deviations.
const HALF_PEAK: f32 = 1.177_41;

/// A Gaussian in the frequency plane, turned with its centre (thesis 5.17).
#[derive(Debug, Clone, Copy)]
pub(crate) struct Channel {
    frequency: f32,
    /// Toward the centre, in rows (down) and columns.
    heading: [f32; 2],
    sigma_along: f32,
    sigma_across: f32,
    /// Whether the gain is also brought to zero near zero frequency, where uneven light lies.
    pub notched: bool,
}

impl Channel {
    /// Bandwidths are at half the peak, in octaves and degrees (thesis 5.23 and 5.24).
    pub fn new(frequency: f32, orientation: f32, octaves: f32, degrees: f32) -> Self {
        let (sin, cos) = orientation.to_radians().sin_cos();
        Self {
            frequency,
            heading: [-sin, cos],
            sigma_along: frequency * (octaves.exp2() - 1.0) / (octaves.exp2() + 1.0) / HALF_PEAK,
            sigma_across: frequency * (degrees / 2.0).to_radians().tan() / HALF_PEAK,
            notched: false,
        }
    }

    /// The standard deviation of the envelope in the image, along its longer axis.
    pub fn extent(&self) -> f32 {
        (TAU * self.sigma_along.min(self.sigma_across)).recip()
    }

    /// The coarsest sampling, a power of two, whose band holds `sigmas` standard deviations of the gain.
    pub fn step(&self, sigmas: f32) -> usize {
        let coarsest = 0.5 / (sigmas * self.sigma_along.max(self.sigma_across));
        1 << (coarsest as usize).clamp(1, 16).ilog2()
    }

    #[inline(always)]
    fn gain<S: Simd>(&self, down: Lanes<S>, right: f32) -> Lanes<S> {
        let [y, x] = self.heading;
        let along = down.mul_add(y, right * x - self.frequency) * self.sigma_along.recip();
        let across = down.mul_add(x, -right * y) * self.sigma_across.recip();
        let gain = exp((along.mul_add(along, across * across) * -0.5).max(-25.0));
        if !self.notched {
            return gain;
        }
        gain * (down.mul_add(down, right * right) * (4.0 / (self.frequency * self.frequency))).min(1.0)
    }

    /// The quadrature magnitude (thesis 5.19) at every `step`th pixel.
    ///
    /// Only a window of the spectrum is transformed back. Moving it to zero frequency changes the phase alone.
    pub fn magnitude(&self, spectrum: &Spectrum, step: usize) -> Plane {
        let [rows, cols] = spectrum.shape.map(|side| side / step);
        let [top, left] = [0, 1].map(|axis| {
            let (side, window) = (spectrum.shape[axis] as isize, (spectrum.shape[axis] / step) as isize);
            let centre = (self.frequency * self.heading[axis] * side as f32).round() as isize;
            (centre - window / 2).clamp(-side / 2, side / 2 - window)
        });
        let mut halfway = Plane::scratch([cols.next_multiple_of(COMPLEX_LANES), complex_stride(rows)]);
        let (mut transform, mut column) =
            (Transform::new(rows, FftDirection::Inverse), Buffer::scratch(2 * rows));
        for kx in 0..cols {
            self.filter_column(spectrum, left + kx as isize, top, &mut column);
            transform.run(&mut column, halfway.row_mut(kx));
        }

        let width = 2 * halfway.rows;
        let (mut strip, mut row) = (Buffer::scratch(COMPLEX_LANES * width), Buffer::scratch(2 * cols));
        let (mut transform, mut magnitude) =
            (Transform::new(cols, FftDirection::Inverse), Plane::scratch([rows, cols]));
        for (index, band) in magnitude.chunks_mut(COMPLEX_LANES * cols).enumerate() {
            complex_columns_to_rows(halfway.view(), index * COMPLEX_LANES, &mut strip);
            for (out, values) in band.chunks_mut(cols).zip(strip.chunks_mut(width)) {
                transform.run(&mut values[..2 * cols], &mut row);
                vectorized!(simd => for at in steps(cols) {
                    store(power(simd, &row, at).sqrt(), out, at);
                });
            }
        }
        magnitude
    }

    /// Thesis 5.14 on the bins from `top` of column `kx`, scaled for the inverse transform.
    fn filter_column(&self, spectrum: &Spectrum, kx: isize, top: isize, out: &mut [f32]) {
        let [rows, cols] = spectrum.shape;
        let (source, len) = (spectrum.column(kx.unsigned_abs()), out.len() / 2);
        // The half plane that is not stored is the conjugate of the other, turned by 180 degrees (5.18).
        let lowest = if kx < 0 { -top - len as isize + 1 } else { top }.rem_euclid(rows as isize) as usize;
        let (before, after) = out.split_at_mut(2 * len.min(rows - lowest));
        before.copy_from_slice(&source[2 * lowest..][..before.len()]);
        after.copy_from_slice(&source[..after.len()]);
        let (scale, right) = (1.0 / (rows * cols) as f32, kx as f32 / cols as f32);
        vectorized!(simd => {
            if kx < 0 {
                reverse_conjugated(simd, out);
            }
            for at in steps(len) {
                let down = (ramp(simd) + (top + at as isize) as f32) * (rows as f32).recip();
                let gain = self.gain(down, right) * scale;
                let (low, high) = gain.interleave(gain);
                store(load(simd, out, 2 * at) * low, out, 2 * at);
                store(load(simd, out, 2 * at + LANES) * high, out, 2 * at + LANES);
            }
        })
    }
}

#[inline(always)]
fn reverse_conjugated<S: Simd>(simd: S, mut values: &mut [f32]) {
    while values.len() >= LANES {
        let last = values.len() - LANES;
        let (head, tail) = (load(simd, values, 0), load(simd, values, last));
        store(reversed_pairs(tail) * conjugator(simd), values, 0);
        store(reversed_pairs(head) * conjugator(simd), values, last);
        values = &mut values[LANES..last.max(LANES)];
    }
    let pairs = values.as_chunks_mut::<2>().0;
    pairs.reverse();
    pairs.iter_mut().for_each(|pair| pair[1] = -pair[1]);
}
