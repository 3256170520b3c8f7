//! How well a photograph matches some others, at each shift.

use std::f32::consts::TAU;

use super::detail::{Bins, Evidence};
use crate::filter::fft::Spectrum;
use crate::filter::fft::batch::Complex;
use crate::image::{Plane, Shape};
use crate::runtime::simd::*;

/// The weights of the three kinds of evidence. Shadows, which move with the lamp, mislead the edges least.
const MARKINGS: f32 = 0.5;
const RELIEF: f32 = 1.0;
const EDGES: f32 = 2.0;
/// The mean of a squared cosine, which the weight of the relief is divided by.
const MEAN_FACING: f32 = 0.5;
/// Shifts of up to a side over this are looked for.
const SIDE_PER_REACH: usize = 3;

/// Rows down and columns to the right.
pub(super) type Shift = [f32; 2];
/// The same in whole pixels.
pub(super) type Step = [isize; 2];

/// A correlation at whole steps, in standard deviations.
pub(super) struct Correlation {
    /// The Fourier transform of the correlation's Hartley transform, with x and y exchanged.
    ///
    /// Its real part less its imaginary part is the correlation, and their sum is that at the opposite step.
    parts: Spectrum,
    scale: f32,
    reach: Shape,
}

impl Correlation {
    /// Of `evidence` with `others`, each of which comes with the shift that step 0 stands for.
    pub fn new<'a>(
        bins: &Bins,
        whitening: &[Plane; 2],
        evidence: &Evidence,
        others: impl Iterator<Item = (&'a Evidence, Shift)>,
    ) -> Self {
        let mut product = [(); 2].map(|_| Plane::filled(bins.shape(), 0.0));
        for (other, shift) in others {
            add_product(bins, whitening, [evidence, other], shift, &mut product);
        }
        let ([re, im], [rows, cols]) = (&product, bins.padded);
        let mut hartley = Plane::scratch([cols, rows]);
        for (kx, row) in hartley.chunks_mut(rows).enumerate() {
            let ((kept, mirrored), opposite) = (row.split_at_mut(rows / 2 + 1), (cols - kx) % cols);
            let (opposite_re, opposite_im) = (&re.row(opposite)[1..rows / 2], &im.row(opposite)[1..rows / 2]);
            let (re, im) = (re.row(kx), im.row(kx));
            each_lane!(kept, |re, im| re - im);
            each_lane!(mirrored, |opposite_re, opposite_im| opposite_re + opposite_im);
            mirrored.reverse();
        }
        // Parseval's theorem. Padding spreads the same scatter over more steps, which must not make it look less.
        let spread = (rows * cols) as f64 / (bins.window[0] * bins.window[1]) as f64;
        let variance = dot(&hartley[1..], &hartley[1..]) * spread;
        Self {
            parts: Spectrum::of([cols, rows], |kx, row| row.copy_from_slice(hartley.row(kx))),
            scale: (variance.sqrt() as f32).max(f32::MIN_POSITIVE).recip(),
            reach: bins.window.map(|side| side / SIDE_PER_REACH),
        }
    }

    /// Steps wrap round.
    pub fn at(&self, [y, x]: Step) -> f32 {
        let [cols, rows] = self.parts.shape.map(|side| side as isize);
        let sign = if 2 * x.rem_euclid(cols) > cols { -1 } else { 1 };
        let [y, x] = [(sign * y).rem_euclid(rows), (sign * x).rem_euclid(cols)].map(|at| at as usize);
        let [re, im] = self.parts.strip(x / LANES)[y].map(|part| part[x % LANES]);
        (re - sign as f32 * im) * self.scale
    }

    /// The best step within reach.
    pub fn highest(&self) -> Step {
        let [down, across] = self.reach.map(|reach| reach as isize);
        let (mut best, mut highest) = ([0, 0], self.at([0, 0]));
        vectorized!(simd => for (strip, left) in (0..=across).step_by(LANES).enumerate() {
            for y in -down..=down {
                let parts = Complex::load(simd, &self.parts.strip(strip)[self.parts.place(y)]);
                if ((parts.re + parts.im.abs()) * self.scale).simd_gt(highest).any_true() {
                    let columns = left..=across.min(left + LANES as isize - 1);
                    for step in columns.flat_map(|x| [[y, x], [-y, -x]]) {
                        if self.at(step) > highest {
                            (best, highest) = (step, self.at(step));
                        }
                    }
                }
            }
        });
        best
    }
}

/// Adds the weighted product of one spectrum with the other's conjugate, moved so that `shift` comes to 0.
fn add_product(
    bins: &Bins,
    [detail_weights, edge_weights]: &[Plane; 2],
    [one, other]: [&Evidence; 2],
    [y, x]: Shift,
    [re, im]: &mut [Plane; 2],
) {
    let (sines, cosines): (Vec<f32>, Vec<f32>) =
        bins.down.iter().map(|down| (TAU * down * y).sin_cos()).unzip();
    vectorized!(simd => for (kx, &across) in bins.across.iter().enumerate() {
        let (sine, cosine) = (TAU * across * x).sin_cos();
        let row_turn = Complex { re: splat(simd, cosine), im: splat(simd, sine) };
        for ky in steps(bins.down.len()) {
            let (at, down) = (kx * bins.down.len() + ky, load(simd, &bins.down, ky));
            // A wave of relief shows as far as it runs toward the lamp.
            let facing = down.mul_add(-one.side[1], across * one.side[0])
                * down.mul_add(-other.side[1], across * other.side[0])
                / down.mul_add(down, across * across).max(f32::MIN_POSITIVE);
            let of_detail = facing.mul_add(RELIEF / MEAN_FACING, MARKINGS) * load(simd, detail_weights, at);
            let of_edges = load(simd, edge_weights, at) * EDGES;
            let detail = cross(simd, &one.spectra[0], &other.spectra[0], at);
            let edges = cross(simd, &one.spectra[1], &other.spectra[1], at);
            let product = Complex {
                re: detail.re.mul_add(of_detail, edges.re * of_edges),
                im: detail.im.mul_add(of_detail, edges.im * of_edges),
            };
            let turn = times(row_turn, Complex { re: load(simd, &cosines, ky), im: load(simd, &sines, ky) });
            let moved = times(product, turn);
            store(load(simd, re, at) + moved.re, re, at);
            store(load(simd, im, at) + moved.im, im, at);
        }
    })
}

/// Sixteen bins of one spectrum times the conjugates of another's.
#[inline(always)]
fn cross<S: Simd>(simd: S, one: &[Plane; 2], other: &[Plane; 2], at: usize) -> Complex<S> {
    times(
        Complex { re: load(simd, &one[0], at), im: load(simd, &one[1], at) },
        Complex { re: load(simd, &other[0], at), im: -load(simd, &other[1], at) },
    )
}

#[inline(always)]
fn times<S: Simd>(a: Complex<S>, b: Complex<S>) -> Complex<S> {
    Complex { re: a.re.mul_add(b.re, -(a.im * b.im)), im: a.re.mul_add(b.im, a.im * b.re) }
}
