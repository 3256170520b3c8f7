//! Weighted least squares in a few unknowns, for sixteen pixels at once.
//!
//! The loops run over all indices and skip some, so that the compiler unrolls them into registers.

use std::ops::Range;

use crate::runtime::simd::*;

/// A set of unknowns, with one bit for each.
pub(super) type Unknowns = u8;

#[inline(always)]
pub(super) fn has(set: Unknowns, unknown: usize) -> bool {
    set >> unknown & 1 == 1
}

/// The precision that holds an unknown where it is.
pub(super) const FIXED: f32 = 1e12;

/// The normal equations of one step: the upper triangle, and the right-hand side.
#[derive(Clone, Copy)]
pub(super) struct Equations<S: Simd, const N: usize> {
    matrix: [[Lanes<S>; N]; N],
    right: [Lanes<S>; N],
}

impl<S: Simd, const N: usize> Equations<S, N> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self { matrix: [[splat(simd, 0.0); N]; N], right: [splat(simd, 0.0); N] }
    }

    /// Marquardt's damping: the unknown's own term grows by `share`, and then by `least`.
    #[inline(always)]
    pub fn damp(&mut self, unknown: usize, share: f32, least: f32) {
        self.matrix[unknown][unknown] = self.matrix[unknown][unknown].mul_add(1.0 + share, least);
    }

    /// Adds a sample that lies `gap` above the model.
    #[inline(always)]
    pub fn add(&mut self, derivatives: [Lanes<S>; N], weight: Lanes<S>, gap: Lanes<S>) {
        self.add_for(!0, !0, derivatives, weight, gap);
    }

    /// The same for only some `rows`, and for the columns of the `free` unknowns.
    #[inline(always)]
    pub fn add_for(
        &mut self,
        rows: Unknowns,
        free: Unknowns,
        derivatives: [Lanes<S>; N],
        weight: Lanes<S>,
        gap: Lanes<S>,
    ) {
        for i in 0..N {
            if !has(rows, i) {
                continue;
            }
            let weighted = derivatives[i] * weight;
            for j in 0..N {
                if j >= i && has(free, j) {
                    self.matrix[i][j] = weighted.mul_add(derivatives[j], self.matrix[i][j]);
                }
            }
            self.right[i] = weighted.mul_add(gap, self.right[i]);
        }
    }

    /// Draws an unknown toward a value that lies `offset` away.
    #[inline(always)]
    pub fn add_prior(&mut self, unknown: usize, precision: Lanes<S>, offset: Lanes<S>) {
        self.matrix[unknown][unknown] += precision;
        self.right[unknown] = precision.mul_add(offset, self.right[unknown]);
    }

    /// Holds an unknown that is at zero and would go below.
    #[inline(always)]
    pub fn keep_positive(&mut self, unknown: usize, value: Lanes<S>) {
        let stuck = value.simd_le(0.0) & self.right[unknown].simd_lt(0.0);
        let diagonal = &mut self.matrix[unknown][unknown];
        *diagonal = stuck.select(*diagonal + FIXED, *diagonal);
    }

    /// Gaussian elimination. Damping must keep every pivot positive.
    #[inline(always)]
    pub fn solve(mut self) -> [Lanes<S>; N] {
        self.eliminate(!0, 0..N);
        self.substitute(!0)
    }

    /// A part of [`Self::solve`], for only the `free` unknowns. The `pivots` must come in their order.
    #[inline(always)]
    pub fn eliminate(&mut self, free: Unknowns, pivots: Range<usize>) {
        let Self { matrix, right } = self;
        for i in 0..N {
            if !pivots.contains(&i) || !has(free, i) {
                continue;
            }
            matrix[i][i] = matrix[i][i].recip();
            for j in 0..N {
                if j > i && has(free, j) {
                    let factor = matrix[i][j] * -matrix[i][i];
                    for k in 0..N {
                        if k >= j && has(free, k) {
                            matrix[j][k] = factor.mul_add(matrix[i][k], matrix[j][k]);
                        }
                    }
                    right[j] = factor.mul_add(right[i], right[j]);
                }
            }
        }
    }

    /// The unknowns, once all are eliminated. Those that are not `free` are zero.
    #[inline(always)]
    pub fn substitute(&self, free: Unknowns) -> [Lanes<S>; N] {
        let Self { matrix, mut right } = *self;
        for i in (0..N).rev() {
            // The last unknown is the first to be known.
            for j in (0..N).rev() {
                if j > i && has(free, j) {
                    right[i] = (-matrix[i][j]).mul_add(right[j], right[i]);
                }
            }
            right[i] = if has(free, i) { right[i] * matrix[i][i] } else { splat(right[i].simd, 0.0) };
        }
        right
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Fits a parabola to 2 - 3x + x^2 at five points, after `change` has had the equations.
    macro_rules! parabola {
        (|$simd:ident, $equations:ident| $change:expr) => {
            vectorized!($simd => {
                let mut $equations = Equations::<_, 3>::new($simd);
                for x in [-1.0, 0.0, 1.0, 2.0, 4.0] {
                    let lanes = |value| splat($simd, value);
                    $equations.add([1.0, x, x * x].map(lanes), lanes(2.0 + x), lanes(2.0 - 3.0 * x + x * x));
                }
                $change;
                $equations.solve().map(|unknown| unknown[0])
            })
        };
    }

    fn near(found: [f32; 3], expected: [f32; 3]) -> bool {
        found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-3)
    }

    #[test]
    fn exact_samples_give_their_coefficients() {
        assert!(near(parabola!(|simd, equations| equations.damp(0, 0.0, 0.0)), [2.0, -3.0, 1.0]));
    }

    #[test]
    fn a_firm_prior_or_damping_holds_its_unknown() {
        let held = parabola!(|simd, equations| equations.add_prior(0, splat(simd, FIXED), splat(simd, 7.0)));
        assert!((held[0] - 7.0).abs() < 1e-3);
        assert!(parabola!(|simd, equations| equations.damp(2, 1e6, 0.0))[2].abs() < 1e-3);
        assert!(parabola!(|simd, equations| equations.damp(2, 0.0, 1e9))[2].abs() < 1e-3);
    }

    #[test]
    fn only_an_unknown_that_is_pulled_below_zero_is_held() {
        let free = parabola!(|simd, equations| equations.keep_positive(1, splat(simd, 0.0)));
        assert!(near(free, [2.0, -3.0, 1.0]));
        let held = parabola!(|simd, equations| {
            equations.add_prior(1, splat(simd, 1.0), splat(simd, -1000.0));
            equations.keep_positive(1, splat(simd, 0.0));
        });
        assert!(held[1].abs() < 1e-6);
    }
}
