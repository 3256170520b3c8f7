//! One Gabor channel: its transfer function, and its magnitude from a window of the spectrum.

use std::f32::consts::TAU;
use std::ops::Range;

use super::fft::Spectrum;
use super::fft::batch::{Batch, Complex, POINT, Point, points_mut};
use super::resample::Taps;
use super::transpose::transpose_block;
use crate::image::{Border, Plane};
use crate::runtime::buffer::Buffer;
use crate::runtime::simd::*;

/// sqrt(2 ln 2): half the width of a Gaussian at half its peak, in standard deviations.
const HALF_PEAK: f32 = 1.177_41;
/// Smaller gains would make subnormal numbers, which are slow.
const LEAST_LOG_GAIN: f32 = -25.0;
/// Tiles start on multiples of this, so no grid of samples may be coarser.
pub(super) const COARSEST_STEP: usize = 16;

/// A Gaussian in the frequency plane, turned with its centre (thesis 5.17).
#[derive(Debug, Clone, Copy)]
pub(crate) struct Channel {
    frequency: f32,
    /// Toward the centre, in rows (down) and columns.
    heading: [f32; 2],
    sigma_along: f32,
    sigma_across: f32,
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
        }
    }

    /// The standard deviation of the envelope in the image, along its longer axis.
    pub fn extent(&self) -> f32 {
        (TAU * self.sigma_along.min(self.sigma_across)).recip()
    }

    /// The coarsest sampling, a power of two, whose band holds `sigmas` standard deviations of the gain.
    pub fn step(&self, sigmas: f32) -> usize {
        let coarsest = 0.5 / (sigmas * self.sigma_along.max(self.sigma_across));
        1 << (coarsest as usize).clamp(1, COARSEST_STEP).ilog2()
    }

    #[inline(always)]
    fn gain<S: Simd>(&self, down: Lanes<S>, right: f32) -> Lanes<S> {
        let [y, x] = self.heading;
        let along = down.mul_add(y, right * x - self.frequency) * self.sigma_along.recip();
        let across = down.mul_add(x, -right * y) * self.sigma_across.recip();
        exp((along.mul_add(along, across * across) * -0.5).max(LEAST_LOG_GAIN))
    }

    /// The quadrature magnitude (thesis 5.19) at every `step`th pixel, resampled with wrapping `taps`.
    ///
    /// Only a window of the spectrum is transformed back. Moving it to zero frequency changes the phase
    /// alone, and so does taking the forward transform of its conjugate for the inverse one.
    pub fn smoothed_magnitude(&self, spectrum: &Spectrum, step: usize, [down, across]: &[Taps; 2]) -> Plane {
        let window = [0, 1].map(|axis| {
            let (side, len) = (spectrum.shape[axis] as isize, (spectrum.shape[axis] / step) as isize);
            let centre = (self.frequency * self.heading[axis] * side as f32).round() as isize;
            let first = (centre - len / 2).clamp(-side / 2, side / 2 - len);
            first..first + len
        });
        let (rows, cols) = (window[0].len(), window[1].len());
        let mut halfway = self.transform_rows(spectrum, &window);

        // Each strip of columns is transformed, rectified and smoothed while it is in the cache.
        let batch = Batch::of(rows);
        let places: Vec<usize> = down.reads().map(|y| batch.places()[Border::Wrap.index(y, rows)]).collect();
        let (mut magnitudes, mut sums) =
            (Buffer::scratch(places.len() * LANES), Buffer::scratch(down.len * LANES));
        let mut smoothed = Plane::scratch([down.len, cols]);
        for (index, left) in steps(cols).enumerate() {
            let strip = points_mut(halfway.row_mut(index));
            batch.run(strip);
            vectorized!(simd => for (out, &place) in vectors_mut(&mut magnitudes).iter_mut().zip(&places) {
                *out = root(Complex::load(simd, &strip[place]).norm_sqr()).to_array();
            });
            down.along_strip(vectors(&magnitudes), vectors_mut(&mut sums));
            vectorized!(simd => for y in 0..down.len {
                store(load(simd, &sums, y * LANES), smoothed.row_mut(y), left);
            });
        }
        across.horizontally(smoothed.view())
    }

    /// Filters a window of `ky` and `kx`, and transforms it along its rows.
    /// Each row of the result is a strip of sixteen columns, with one point for each `ky`.
    fn transform_rows(&self, spectrum: &Spectrum, [kys, kxs]: &[Range<isize>; 2]) -> Plane {
        let (cols, batch) = (kxs.len(), Batch::of(kxs.len()));
        let mut halfway = Plane::scratch([cols.div_ceil(LANES), kys.len() * POINT]);
        let mut buffer = Buffer::scratch(cols * POINT);
        let (filtered, places) = (points_mut(&mut buffer), batch.places());
        for (sign, strip) in
            [1, -1].into_iter().flat_map(|sign| (0..spectrum.strips()).map(move |i| (sign, i)))
        {
            // The row of the window that each lane holds, if any.
            let rows: [Option<usize>; LANES] = std::array::from_fn(|lane| {
                let ky = sign * (strip * LANES + lane) as isize;
                (kys.contains(&ky) && (ky != 0 || sign > 0)).then(|| (ky - kys.start) as usize)
            });
            if rows.iter().all(Option::is_none) {
                continue;
            }
            self.filter_strip(spectrum, strip, sign, kxs.start, filtered);
            batch.run(filtered);
            vectorized!(simd => for (index, left) in steps(cols).enumerate() {
                let out = points_mut(halfway.row_mut(index));
                for part in 0..2 {
                    let mut block = [splat(simd, 0.0); LANES];
                    for x in 0..LANES {
                        block[x] = Lanes::load_array(simd, filtered[places[(left + x).min(cols - 1)]][part]);
                    }
                    let block = transpose_block(block);
                    for lane in 0..LANES {
                        if let Some(row) = rows[lane] {
                            out[row][part] = block[lane].to_array();
                        }
                    }
                }
            });
        }
        halfway
    }

    /// The conjugate of thesis 5.14, scaled for the inverse transform, at each `kx` from `left`.
    /// The lanes hold the `ky` of one strip of the spectrum, times `sign`.
    fn filter_strip(&self, spectrum: &Spectrum, strip: usize, sign: isize, left: isize, out: &mut [Point]) {
        let [rows, cols] = spectrum.shape.map(|side| side as f32);
        let (bins, scale, per_column) = (spectrum.strip(strip), (rows * cols).recip(), cols.recip());
        let (channel, imaginary_scale) = (*self, -scale * sign as f32);
        vectorized!(simd => {
            let down = (ramp(simd) + (strip * LANES) as f32) * (sign as f32 / rows);
            for (kx, out) in (left..).zip(out) {
                let gain = channel.gain(down, kx as f32 * per_column);
                let bin = Complex::load(simd, &bins[spectrum.place(sign * kx)]);
                *out = [(bin.re * scale * gain).to_array(), (bin.im * imaginary_scale * gain).to_array()];
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::filter::resample::Kernel;

    /// Of a wave of unit amplitude, with so many cycles to the right and up in 128 x 96 pixels.
    fn response(channel: Channel, [right, up]: [f32; 2]) -> f32 {
        let spectrum = Spectrum::of([96, 128], |y, row| {
            for (x, value) in row.iter_mut().enumerate() {
                *value = (TAU * (right * x as f32 / 128.0 - up * y as f32 / 96.0)).cos();
            }
        });
        let taps = [(); 2].map(|_| Taps::shrinking(5, 0.0, 8, Kernel::Gaussian(3.0), Border::Wrap));
        let magnitude = channel.smoothed_magnitude(&spectrum, 2, &taps);
        assert!(
            magnitude.iter().all(|value| (value - magnitude[0]).abs() < 1e-3),
            "quadrature has no ripple"
        );
        magnitude[0]
    }

    #[test]
    fn the_gain_is_one_at_the_centre_and_a_half_at_the_bandwidth() {
        let near = |found: f32, expected: f32| assert!((found - expected).abs() < 2e-3, "{found}");
        let upward = Channel::new(0.125, 90.0, 1.0, 2.0 * 0.5f32.atan().to_degrees());
        near(response(upward, [0.0, 12.0]), 0.5);
        for half_way in [[0.0, 8.0], [0.0, 16.0], [8.0, 12.0], [-8.0, 12.0]] {
            near(response(upward, half_way), 0.25);
        }
        for (orientation, expected) in [(45.0, 0.5), (225.0, 0.5), (135.0, 0.0)] {
            near(response(Channel::new(0.125 * 2f32.sqrt(), orientation, 1.0, 30.0), [16.0, 12.0]), expected);
        }
    }
}
