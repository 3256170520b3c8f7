//! Colour, shade and gloss as the local means of sixteen positive terms.

use super::pyramid::{Level, Slot, cell_means};
use crate::runtime::simd::*;

/// `r` and `b` are red and blue over luminance, and `t` is the logarithm of luminance.
/// Each term comes with the least value that tells anything.
pub(crate) const TERMS: [(&str, f32); LANES] = [
    ("r", 1e-3),
    ("b", 1e-3),
    ("1 / r", 1e-3),
    ("1 / b", 1e-3),
    ("r / b", 1e-3),
    ("r b", 1e-3),
    ("change of r", 0.01),
    ("change of b", 0.01),
    ("change of r / b", 0.01),
    ("change of r b", 0.01),
    ("redder where brighter", 0.003),
    ("redder where darker", 0.003),
    ("bluer where brighter", 0.003),
    ("bluer where darker", 0.003),
    ("shade", 1e-20),
    ("gloss", 0.02),
];
/// The terms before this one are of colour.
pub(crate) const SHADE: usize = 14;

/// A change of `t` that is too small to call brighter or darker.
const FAINT: f32 = 0.02;

/// Planes with one sample for each four pixels.
pub(crate) struct Tone<'a> {
    /// The logarithms of `r` and `b`.
    pub colour: Option<[Level; 2]>,
    pub brightness: &'a Level,
    pub gloss: Option<Level>,
}

impl Tone<'_> {
    /// Writes the mean of each term, for one row of cells of eight pixels.
    pub fn measure(&self, cell_row: usize, out: Slot) {
        vectorized!(simd => cell_means(simd, 2, cell_row, out, #[inline(always)] |y, x| self.terms(simd, y, x)))
    }

    #[inline(always)]
    fn terms<S: Simd>(&self, simd: S, y: usize, x: usize) -> [Lanes<S>; LANES] {
        let zero = splat(simd, 0.0);
        let (brightness, detail) = value_and_detail(simd, self.brightness, y, x);
        let ((red, red_detail), (blue, blue_detail)) = match &self.colour {
            Some([red, blue]) => (value_and_detail(simd, red, y, x), value_and_detail(simd, blue, y, x)),
            None => ((zero, zero), (zero, zero)),
        };
        let (r, b) = (exp(red), exp(blue));
        let brighter = detail / (detail.abs() + FAINT);
        let (redder, bluer) = (red_detail * brighter, blue_detail * brighter);
        [
            r,
            b,
            r.recip(),
            b.recip(),
            r / b,
            r * b,
            red_detail.abs(),
            blue_detail.abs(),
            (red_detail - blue_detail).abs(),
            (red_detail + blue_detail).abs(),
            redder.max(0.0),
            (-redder).max(0.0),
            bluer.max(0.0),
            (-bluer).max(0.0),
            exp(brightness),
            match &self.gloss {
                Some(gloss) => gloss.line(y, 0).at(simd, x, 0).max(0.0),
                None => zero,
            },
        ]
    }
}

/// Sixteen samples, and how far each lies above the mean of its four neighbours.
#[inline(always)]
fn value_and_detail<S: Simd>(simd: S, level: &Level, y: usize, x: usize) -> (Lanes<S>, Lanes<S>) {
    let here = level.line(y, 0);
    let vertical = level.line(y, -1).at(simd, x, 0) + level.line(y, 1).at(simd, x, 0);
    let (value, around) = (here.at(simd, x, 0), here.at(simd, x, -1) + here.at(simd, x, 1) + vertical);
    (value, around.mul_add(-0.25, value))
}
