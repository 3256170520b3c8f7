//! Sixteen complex transforms at once, one in each SIMD lane.
//!
//! The rows of an image are many transforms of one length, so no butterfly has to shuffle its lanes, and
//! real and imaginary parts stay apart for the filters and magnitudes that follow. This is written by hand
//! because the libraries are slower. On one Zen 5 core, the 2-D transform of 512 x 512 real pixels takes
//! 0.16 ms with AVX-512 and 0.25 ms with AVX2; realfft 3 for the rows and RustFFT 6.4 for the columns take
//! 0.37 ms, of which 0.12 is the transposition between them.

use std::cell::RefCell;
use std::f32::consts::FRAC_1_SQRT_2;
use std::f64::consts::TAU;
use std::ops::{Add, Sub};
use std::sync::Arc;

use num_complex::Complex32;

use crate::runtime::cache::Recent;
use crate::runtime::simd::*;

/// One sample of each of the sixteen signals: the real parts, then the imaginary ones.
pub(crate) type Point = [Vector; 2];
/// Floats in a [`Point`].
pub(crate) const POINT: usize = 2 * LANES;
/// The butterflies, in the order in which they are taken. A length must be a product of these.
pub(super) const RADICES: [usize; 6] = [7, 5, 3, 8, 4, 2];
/// More than the lengths that the tiles of one image and their filters use.
const PLANS_KEPT: usize = 48;

pub(crate) fn points(values: &[f32]) -> &[Point] {
    vectors(values).as_chunks().0
}

pub(crate) fn points_mut(values: &mut [f32]) -> &mut [Point] {
    vectors_mut(values).as_chunks_mut().0
}

/// Cooley and Tukey's forward transform, decimated in frequency. It works in place and does not normalise.
pub(crate) struct Batch {
    stages: Vec<Stage>,
    places: Vec<usize>,
}

/// Splits each block of `len` points into `radix` shorter transforms.
struct Stage {
    len: usize,
    radix: usize,
    /// e^(-2 pi i k / radix).
    roots: Vec<Complex32>,
    /// For butterfly j, e^(-2 pi i j k / len) for each of its outputs k.
    twiddles: Vec<Complex32>,
}

impl Batch {
    /// The plan for a length, made once on each thread.
    pub fn of(len: usize) -> Arc<Self> {
        thread_local! {
            static PLANS: RefCell<Recent<usize, Arc<Batch>>> = const { RefCell::new(Recent::new(PLANS_KEPT)) };
        }
        PLANS.with_borrow_mut(|plans| plans.get_or_make(len, || Arc::new(Self::new(len))))
    }

    fn new(len: usize) -> Self {
        let (mut stages, mut rest) = (Vec::new(), len);
        while rest > 1 {
            let radix = RADICES.into_iter().find(|&radix| rest.is_multiple_of(radix)).expect("a fast length");
            // Two fours are quicker than an eight and a two.
            let radix = if rest == 16 { 4 } else { radix };
            stages.push(Stage::new(rest, radix));
            rest /= radix;
        }
        // Each stage sorts the frequencies by their next digit.
        let place = |mut frequency: usize| {
            let mut place = 0;
            for stage in &stages {
                place += frequency % stage.radix * (stage.len / stage.radix);
                frequency /= stage.radix;
            }
            place
        };
        Self { places: (0..len).map(place).collect(), stages }
    }

    /// Where [`Self::run`] leaves each frequency. Whole vectors are as cheap to read in any order.
    #[inline(always)]
    pub fn places(&self) -> &[usize] {
        &self.places
    }

    pub fn run(&self, points: &mut [Point]) {
        let Some((first, rest)) = self.stages.split_first() else { return };
        first.run(points);
        // One part is finished before the next, while it is in the first cache.
        const CACHED_POINTS: usize = 128;
        let part = first.len / first.radix;
        for parts in points.chunks_mut(part * (CACHED_POINTS / part).max(1)) {
            rest.iter().for_each(|stage| stage.run(parts));
        }
    }
}

impl Stage {
    fn new(len: usize, radix: usize) -> Self {
        let root = |power: usize, order: usize| {
            let (sin, cos) = (-TAU * power as f64 / order as f64).sin_cos();
            Complex32::new(cos as f32, sin as f32)
        };
        Self {
            len,
            radix,
            roots: (0..radix).map(|k| root(k, radix)).collect(),
            twiddles: (0..len / radix).flat_map(|j| (0..radix).map(move |k| root(j * k, len))).collect(),
        }
    }

    fn run(&self, points: &mut [Point]) {
        match self.radix {
            2 => self.run_radix::<2>(points),
            3 => self.run_radix::<3>(points),
            4 => self.run_radix::<4>(points),
            5 => self.run_radix::<5>(points),
            7 => self.run_radix::<7>(points),
            _ => self.run_radix::<8>(points),
        }
    }

    fn run_radix<const RADIX: usize>(&self, points: &mut [Point]) {
        let roots: [Complex32; RADIX] = *self.roots.first_chunk().expect("one for each output");
        let stride = self.len / RADIX;
        vectorized!(simd => for block in points.chunks_exact_mut(self.len) {
            for (j, twiddles) in self.twiddles.as_chunks::<RADIX>().0.iter().enumerate() {
                let mut values = [Complex::load(simd, &block[j]); RADIX];
                for k in 1..RADIX {
                    values[k] = Complex::load(simd, &block[j + k * stride]);
                }
                butterfly(&mut values, &roots);
                if j > 0 {
                    for k in 1..RADIX {
                        values[k] = values[k].times(twiddles[k]);
                    }
                }
                for k in 0..RADIX {
                    block[j + k * stride] = [values[k].re.to_array(), values[k].im.to_array()];
                }
            }
        })
    }
}

/// A [`Point`] in registers.
#[derive(Clone, Copy)]
pub(crate) struct Complex<S: Simd> {
    pub re: Lanes<S>,
    pub im: Lanes<S>,
}

impl<S: Simd> Complex<S> {
    #[inline(always)]
    pub fn load(simd: S, point: &Point) -> Self {
        Self { re: Lanes::load_array(simd, point[0]), im: Lanes::load_array(simd, point[1]) }
    }

    #[inline(always)]
    pub fn norm_sqr(self) -> Lanes<S> {
        self.re.mul_add(self.re, self.im * self.im)
    }

    #[inline(always)]
    fn times(self, factor: Complex32) -> Self {
        Self {
            re: self.re.mul_add(factor.re, -(self.im * factor.im)),
            im: self.im.mul_add(factor.re, self.re * factor.im),
        }
    }

    #[inline(always)]
    fn times_minus_i(self) -> Self {
        Self { re: self.im, im: -self.re }
    }

    #[inline(always)]
    fn scaled(self, factor: f32) -> Self {
        Self { re: self.re * factor, im: self.im * factor }
    }

    #[inline(always)]
    fn plus_scaled(self, other: Self, factor: f32) -> Self {
        Self { re: other.re.mul_add(factor, self.re), im: other.im.mul_add(factor, self.im) }
    }
}

impl<S: Simd> Add for Complex<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl<S: Simd> Sub for Complex<S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}

/// The transform of a few values, in place and in natural order.
#[inline(always)]
fn butterfly<S: Simd, const RADIX: usize>(values: &mut [Complex<S>; RADIX], roots: &[Complex32; RADIX]) {
    match &mut values[..] {
        [a, b] => (*a, *b) = (*a + *b, *a - *b),
        [a, b, c, d] => [*a, *b, *c, *d] = of_four([*a, *b, *c, *d]),
        [a, b, c, d, e, f, g, h] => {
            let even = of_four([*a, *c, *e, *g]);
            let odd = of_four([*b, *d, *f, *h]);
            // The odd half is turned by 0, 45, 90 and 135 degrees, clockwise.
            let first = (odd[1].times_minus_i() + odd[1]).scaled(FRAC_1_SQRT_2);
            let second = odd[2].times_minus_i();
            let third = (odd[3].times_minus_i() - odd[3]).scaled(FRAC_1_SQRT_2);
            [*a, *b, *c, *d] = [even[0] + odd[0], even[1] + first, even[2] + second, even[3] + third];
            [*e, *f, *g, *h] = [even[0] - odd[0], even[1] - first, even[2] - second, even[3] - third];
        }
        _ => of_odd_count(values, roots),
    }
}

#[inline(always)]
fn of_four<S: Simd>([a, b, c, d]: [Complex<S>; 4]) -> [Complex<S>; 4] {
    let (sums, gaps) = ([a + c, b + d], [a - c, (b - d).times_minus_i()]);
    [sums[0] + sums[1], gaps[0] + gaps[1], sums[0] - sums[1], gaps[0] - gaps[1]]
}

/// Inputs j and -j share a cosine and a sine, and so do outputs k and -k.
#[inline(always)]
fn of_odd_count<S: Simd, const RADIX: usize>(values: &mut [Complex<S>; RADIX], roots: &[Complex32; RADIX]) {
    let (input, half) = (*values, RADIX.div_ceil(2));
    for j in 1..half {
        values[0] = values[0] + (input[j] + input[RADIX - j]);
    }
    for k in 1..half {
        let mut cosines = input[0].plus_scaled(input[1] + input[RADIX - 1], roots[k].re);
        let mut sines = (input[1] - input[RADIX - 1]).scaled(roots[k].im);
        for j in 2..half {
            let root = roots[j * k % RADIX];
            cosines = cosines.plus_scaled(input[j] + input[RADIX - j], root.re);
            sines = sines.plus_scaled(input[j] - input[RADIX - j], root.im);
        }
        values[k] = cosines - sines.times_minus_i();
        values[RADIX - k] = cosines + sines.times_minus_i();
    }
}

#[cfg(test)]
mod tests {
    use num_complex::Complex64;

    use super::*;

    #[test]
    fn every_radix_gives_the_discrete_fourier_transform() {
        let sample = |at: usize, part: usize, lane: usize| ((at * at * 7 + part * 5 + lane * at) % 23) as f32;
        for len in [1, 2, 3, 4, 5, 7, 8, 16, 36, 128, 210, 1152] {
            let point = |at| [0, 1].map(|part| std::array::from_fn(|lane| sample(at, part, lane) - 11.0));
            let input: Vec<Point> = (0..len).map(point).collect();
            let (batch, mut output) = (Batch::of(len), input.clone());
            batch.run(&mut output);
            for (frequency, &place) in batch.places().iter().enumerate() {
                let lane = frequency % LANES;
                let value = |[re, im]: Point| Complex64::new(re[lane].into(), im[lane].into());
                let term = |at: usize| {
                    value(input[at]) * Complex64::cis(-TAU * (at * frequency) as f64 / len as f64)
                };
                let gap = (0..len).map(term).sum::<Complex64>() - value(output[place]);
                assert!(gap.norm() < 1e-5 * len as f64, "frequency {frequency} of {len} is off by {gap}");
            }
        }
    }
}
