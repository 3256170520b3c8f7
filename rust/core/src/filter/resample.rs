//! Separable resampling. The lanes always lie across the direction of a pass, so no sum shuffles them.

use std::f32::consts::PI;
use std::ops::Range;

use super::transpose::{rows_to_strip, strip_to_rows};
use crate::image::{Border, Plane, Shape, View};
use crate::runtime::buffer::Buffer;
use crate::runtime::parallel::{band_rows, for_bands, for_each};
use crate::runtime::simd::*;

/// Standard deviations at which a Gaussian is cut: 1e-5 of it lies beyond.
pub(crate) const GAUSSIAN_REACH: f32 = 4.4;
/// The same for [`Kernel::Pool`].
const POOL_REACH: f32 = 3.0;
/// Over half a sample, so that the narrowest kernel has one.
const LEAST_REACH: f32 = 0.6;
/// A narrower Gaussian's weights would all underflow.
const LEAST_SIGMA: f32 = 0.05;
/// Keeps a sample of zero weight, at the very end of a kernel, out of its sum.
const SHORT_OF_END: f32 = 0.001;
/// Of Lanczos's kernel, on each side.
pub(super) const LOBES: usize = 3;

/// The weights of a filter, by distance in source samples.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Kernel {
    Gaussian(f32),
    /// A Gaussian cut at 3 standard deviations, for averages that need no exact shape.
    Pool(f32),
    /// A triangle of this half-width; 1 interpolates linearly.
    Tent(f32),
    /// Lagrange's, through four points.
    Cubic,
    /// Lanczos's, stretched by this factor. It keeps the fine detail that texture features measure.
    Lanczos(f32),
}

impl Kernel {
    fn reach(self) -> f32 {
        match self {
            Self::Gaussian(sigma) => (GAUSSIAN_REACH * sigma + 0.5).max(LEAST_REACH),
            Self::Pool(sigma) => (POOL_REACH * sigma).max(LEAST_REACH),
            Self::Tent(half_width) => half_width - SHORT_OF_END,
            Self::Cubic => 2.0 - SHORT_OF_END,
            Self::Lanczos(stretch) => LOBES as f32 * stretch,
        }
    }

    pub(super) fn weight(self, distance: f32) -> f32 {
        let d = distance.abs();
        match self {
            Self::Gaussian(sigma) | Self::Pool(sigma) => (-0.5 * (d / sigma.max(LEAST_SIGMA)).powi(2)).exp(),
            Self::Tent(half_width) => half_width - d,
            Self::Cubic if d < 1.0 => (d - 2.0) * (d * d - 1.0) / 2.0,
            Self::Cubic => (1.0 - d) * (d - 2.0) * (d - 3.0) / 6.0,
            Self::Lanczos(stretch) => sinc(d / stretch) * sinc(d / stretch / LOBES as f32),
        }
    }

    /// The first sample that counts toward `position`, and the weights from there, which sum to 1.
    pub fn around(self, position: f32) -> (isize, Vec<f32>) {
        let (first, last) =
            ((position - self.reach()).ceil() as isize, (position + self.reach()).floor() as isize);
        let weights: Vec<f32> = (first..=last).map(|at| self.weight(at as f32 - position)).collect();
        let total: f32 = weights.iter().sum();
        (first, weights.iter().map(|weight| weight / total).collect())
    }
}

fn sinc(x: f32) -> f32 {
    if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) }
}

/// How the samples along one axis are made from those of a source.
pub(crate) struct Taps {
    pub len: usize,
    /// Outputs take these in turn; after each round the source has moved on by `advance`.
    phases: Vec<(isize, Vec<f32>)>,
    advance: usize,
    border: Border,
}

impl Taps {
    /// Output `i` lies at `start + i * factor` in the source.
    pub fn shrinking(len: usize, start: f32, factor: usize, kernel: Kernel, border: Border) -> Self {
        Self { len, phases: vec![kernel.around(start)], advance: factor, border }
    }

    /// Output `i` lies at `start + i / factor` in the source.
    pub fn enlarging(len: usize, start: f32, factor: usize, kernel: Kernel) -> Self {
        let phases = (0..factor.min(len)).map(|i| kernel.around(start + i as f32 / factor as f32)).collect();
        Self { len, phases, advance: 1, border: Border::Reflect }
    }

    /// `len` outputs that magnify a source of `source_len` by any `zoom`, centre on centre.
    pub fn zooming(len: usize, source_len: usize, zoom: f32) -> Self {
        let middle = |len: usize| (len as f32 - 1.0) / 2.0;
        let kernel = Kernel::Lanczos(zoom.recip().max(1.0));
        let around = |i: usize| kernel.around(middle(source_len) + (i as f32 - middle(len)) / zoom);
        Self { len, phases: (0..len).map(around).collect(), advance: 0, border: Border::Reflect }
    }

    /// The first source sample of output `index`, which may lie outside, and the weights from there.
    pub fn at(&self, index: usize) -> (isize, &[f32]) {
        let (first, weights) = &self.phases[index % self.phases.len()];
        (first + (index / self.phases.len() * self.advance) as isize, weights)
    }

    /// Puts where each source row of output `index` begins into `starts`, and returns their weights.
    pub fn source_rows(&self, index: usize, source: View, starts: &mut Vec<usize>) -> &[f32] {
        let (top, weights) = self.at(index);
        let rows = top..top + weights.len() as isize;
        starts.clear();
        if top >= 0 && rows.end <= source.rows as isize {
            starts.extend(rows.map(|y| y as usize * source.cols));
        } else {
            starts.extend(rows.map(|y| self.border.index(y, source.rows) * source.cols));
        }
        weights
    }

    /// Fills `rows` with the outputs from `first` on, as weighted sums of the rows of `source`.
    pub fn apply<'a>(&self, source: View, first: usize, rows: impl Iterator<Item = &'a mut [f32]>) {
        let mut starts = Vec::new();
        for (index, out) in rows.enumerate() {
            let weights = self.source_rows(first + index, source, &mut starts);
            weighted_sum(source.values, &starts, weights, out);
        }
    }

    /// Resamples down the columns.
    pub fn vertically(&self, source: View) -> Plane {
        let mut out = Plane::scratch([self.len, source.cols]);
        self.vertically_into(source, &mut out);
        out
    }

    pub fn vertically_into(&self, source: View, out: &mut [f32]) {
        let rows = (band_rows(source.cols) / self.advance.max(1)).max(1);
        for_each(out.chunks_mut(rows * source.cols).enumerate(), |(band, out)| {
            self.apply(source, band * rows, out.chunks_mut(source.cols));
        });
    }

    /// Resamples along the rows.
    pub fn horizontally(&self, source: View) -> Plane {
        let (mut out, reads) = (Plane::scratch([source.rows, self.len]), self.reads());
        // The strip holds every column of the source, and past its edges what the border gives.
        let before = reads.start.min(0).unsigned_abs();
        let strip_len = before + source.cols.next_multiple_of(LANES).max(reads.end.max(0) as usize);
        let outside = (reads.start..0).chain(source.cols as isize..reads.end);
        let copies: Vec<(usize, usize)> = outside
            .map(|x| (before.wrapping_add_signed(x), before + self.border.index(x, source.cols)))
            .collect();
        let rows = band_rows(source.cols.max(self.len));
        for_each(out.chunks_mut(rows * self.len).enumerate(), |(band, out)| {
            let (mut strip, mut sums) =
                (Buffer::scratch(strip_len * LANES), Buffer::scratch(self.len * LANES));
            let (strip, sums) = (vectors_mut(&mut strip), vectors_mut(&mut sums));
            for (index, out) in out.chunks_mut(LANES * self.len).enumerate() {
                vectorized!(simd => {
                    rows_to_strip(simd, source, band * rows + index * LANES, &mut strip[before..]);
                    for &(to, from) in &copies {
                        strip[to] = strip[from];
                    }
                });
                self.along_strip(&strip[before.wrapping_add_signed(reads.start)..], sums);
                vectorized!(simd => strip_to_rows(simd, sums, self.len, out));
            }
        });
        out
    }

    /// The source samples that the outputs read, which may lie outside.
    pub(super) fn reads(&self) -> Range<isize> {
        let start = self.phases.iter().map(|(first, _)| *first).min().unwrap_or(0);
        let last_round = self.len.saturating_sub(self.phases.len())..self.len;
        let ends =
            last_round.map(|index| self.at(index)).map(|(first, weights)| first + weights.len() as isize);
        start..ends.max().unwrap_or(start)
    }

    /// Resamples sixteen signals, one in each lane. `strip` holds the samples of [`Self::reads`].
    pub(super) fn along_strip(&self, strip: &[Vector], out: &mut [Vector]) {
        const TOGETHER: usize = 8;
        if self.len / self.phases.len() >= TOGETHER / 2 {
            self.sum_rounds::<TOGETHER>(strip, out);
        } else {
            self.sum_rounds::<1>(strip, out);
        }
    }

    /// The outputs of N rounds share their weights, and hide the latency of one another's sums.
    fn sum_rounds<const N: usize>(&self, strip: &[Vector], out: &mut [Vector]) {
        let (origin, phases) =
            (self.phases.iter().map(|(first, _)| *first).min().unwrap_or(0), self.phases.len());
        vectorized!(simd => for (phase, (first, weights)) in self.phases.iter().enumerate() {
            let last = (self.len - phase).div_ceil(phases) - 1;
            for group in 0..=last / N {
                let (mut sums, mut runs) = ([splat(simd, 0.0); N], [&strip[..0]; N]);
                for i in 0..N {
                    let round = (group * N + i).min(last);
                    runs[i] = &strip[(first - origin) as usize + round * self.advance..][..weights.len()];
                }
                for k in 0..weights.len() {
                    for i in 0..N {
                        sums[i] = Lanes::load_array(simd, runs[i][k]).mul_add(weights[k], sums[i]);
                    }
                }
                for i in 0..N {
                    out[(group * N + i).min(last) * phases + phase] = sums[i].to_array();
                }
            }
        })
    }
}

/// Resamples to fewer rows and columns.
pub(crate) fn shrink(source: View, [down, across]: &[Taps; 2]) -> Plane {
    across.horizontally(down.vertically(source).view())
}

/// Magnifies by any `zoom` about the centre, into a plane of `shape`.
pub(crate) fn zoomed(source: View, zoom: f32, shape: Shape) -> Plane {
    shrink(source, &[0, 1].map(|axis| Taps::zooming(shape[axis], source.shape()[axis], zoom)))
}

/// Resamples to more rows and columns.
pub(crate) fn enlarge(source: View, [down, across]: &[Taps; 2], out: &mut [f32]) {
    let wide = across.horizontally(source);
    for_bands(out, across.len, |first, band| down.apply(wide.view(), first, band.chunks_mut(across.len)));
}

/// `out[x]` = the sum over `k` of `weights[k] * values[starts[k] + x]`.
pub(crate) fn weighted_sum(values: &[f32], starts: &[usize], weights: &[f32], out: &mut [f32]) {
    vectorized!(simd => match out.len() {
        // Whichever of two widths of block repeats less of the row.
        len @ 96.. if len < 128 || len.next_multiple_of(96) < len.next_multiple_of(128) => {
            weighted_blocks::<_, 6>(simd, values, starts, weights, out)
        }
        128.. => weighted_blocks::<_, 8>(simd, values, starts, weights, out),
        64.. => weighted_blocks::<_, 4>(simd, values, starts, weights, out),
        32.. => weighted_blocks::<_, 2>(simd, values, starts, weights, out),
        16.. => weighted_blocks::<_, 1>(simd, values, starts, weights, out),
        _ => for (x, out) in out.iter_mut().enumerate() {
            *out = starts.iter().zip(weights).map(|(start, weight)| values[start + x] * weight).sum();
        },
    })
}

/// N sums at a time hide the latency of each; the last block overlaps the one before.
#[inline(always)]
fn weighted_blocks<S: Simd, const N: usize>(
    simd: S,
    values: &[f32],
    starts: &[usize],
    weights: &[f32],
    out: &mut [f32],
) {
    let width = N * LANES;
    for block in 0..out.len().div_ceil(width) {
        let x = (block * width).min(out.len() - width);
        let mut sums = [splat(simd, 0.0); N];
        for (start, &weight) in starts.iter().zip(weights) {
            let run = &values[start + x..][..width];
            for i in 0..N {
                sums[i] = Lanes::from_slice(simd, &run[i * LANES..][..LANES]).mul_add(weight, sums[i]);
            }
        }
        let run = &mut out[x..][..width];
        for i in 0..N {
            sums[i].store_slice(&mut run[i * LANES..][..LANES]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::filter::transpose::transposed;

    #[test]
    fn rows_are_resampled_as_columns_are() {
        let source = Plane::from_fn([21, 37], |y, x| ((y * 131 + x * x * 7) % 23) as f32);
        for taps in [
            Taps::shrinking(30, -20.5, 3, Kernel::Gaussian(4.0), Border::Wrap),
            Taps::shrinking(2, 20.0, 2, Kernel::Pool(1.0), Border::Reflect),
            Taps::shrinking(1, -9.0, 1, Kernel::Tent(1.0), Border::Reflect),
            Taps::enlarging(147, -0.4, 4, Kernel::Cubic),
            Taps::zooming(50, 37, 1.2),
        ] {
            let expected = transposed(taps.vertically(transposed(source.view()).view()).view());
            let found = taps.horizontally(source.view());
            assert!(found.iter().zip(&expected[..]).all(|(a, b)| (a - b).abs() < 1e-4));
        }
    }

    #[test]
    fn interpolation_passes_through_a_polynomial_of_its_degree() {
        for (kernel, degree) in [(Kernel::Cubic, 3), (Kernel::Tent(1.0), 1)] {
            let (first, weights) = kernel.around(2.3);
            let found: f32 =
                (first..).zip(weights).map(|(at, weight)| (at as f32).powi(degree) * weight).sum();
            assert!((found - 2.3f32.powi(degree)).abs() < 1e-4);
        }
    }

    #[test]
    fn a_zoom_stretches_a_wave_about_the_centre_and_drops_what_would_alias() {
        let wave = |side: usize, frequency: f32| {
            Plane::from_fn([side; 2], |_, x| {
                (2.0 * PI * frequency * (x as f32 - (side - 1) as f32 / 2.0)).sin()
            })
        };
        for (frequency, zoom, left) in [(0.1, 1.25, 0.08), (0.1, 0.8, 0.125), (0.45, 0.5, 0.0)] {
            let found = zoomed(wave(64, frequency).view(), zoom, [20; 2]);
            assert!(found.iter().zip(&wave(20, left)[..]).all(|(a, b)| (a - b).abs() < 0.02));
        }
    }
}
