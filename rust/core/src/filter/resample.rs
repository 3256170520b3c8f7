//! Separable resampling by whole factors. Every pass runs down the columns, where the lanes are free.

use super::transpose::transposed;
use crate::image::{Border, Plane, View};
use crate::runtime::parallel::for_bands;
use crate::runtime::simd::*;

/// Standard deviations at which a Gaussian is cut: 1e-5 of it lies beyond.
pub(crate) const GAUSSIAN_REACH: f32 = 4.4;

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
}

impl Kernel {
    fn reach(self) -> f32 {
        match self {
            Self::Gaussian(sigma) => (GAUSSIAN_REACH * sigma + 0.5).max(0.6),
            Self::Pool(sigma) => (3.0 * sigma).max(0.6),
            Self::Tent(half_width) => half_width - 0.001,
            Self::Cubic => 1.999,
        }
    }

    fn weight(self, distance: f32) -> f32 {
        let d = distance.abs();
        match self {
            Self::Gaussian(sigma) | Self::Pool(sigma) => (-0.5 * (d / sigma.max(0.05)).powi(2)).exp(),
            Self::Tent(half_width) => half_width - d,
            Self::Cubic if d < 1.0 => (d - 2.0) * (d * d - 1.0) / 2.0,
            Self::Cubic => (1.0 - d) * (d - 2.0) * (d - 3.0) / 6.0,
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
        starts.extend(rows.map(|y| self.border.index(y, source.rows) * source.cols));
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
        let rows = (crate::runtime::parallel::band_rows(source.cols) / self.advance).max(1);
        crate::runtime::parallel::for_each(out.chunks_mut(rows * source.cols).enumerate(), |(band, out)| {
            self.apply(source, band * rows, out.chunks_mut(source.cols));
        });
    }

    /// Resamples along the rows.
    pub fn horizontally(&self, source: View) -> Plane {
        transposed(self.vertically(transposed(source).view()).view())
    }
}

/// Resamples to fewer rows and columns.
pub(crate) fn shrink(source: View, [down, across]: &[Taps; 2]) -> Plane {
    across.horizontally(down.vertically(source).view())
}

/// Resamples to more rows and columns.
pub(crate) fn enlarge(source: View, [down, across]: &[Taps; 2], out: &mut [f32]) {
    let wide = across.horizontally(source);
    for_bands(out, across.len, |first, band| down.apply(wide.view(), first, band.chunks_mut(across.len)));
}

/// `out[x]` = the sum over `k` of `weights[k] * values[starts[k] + x]`.
pub(crate) fn weighted_sum(values: &[f32], starts: &[usize], weights: &[f32], out: &mut [f32]) {
    vectorized!(simd => match out.len() {
        128.. => weighted_blocks::<_, 8>(simd, values, starts, weights, out),
        64.. => weighted_blocks::<_, 4>(simd, values, starts, weights, out),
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
