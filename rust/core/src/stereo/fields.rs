//! What stereo gives for each pixel, and which pixels can be trusted.

use crate::image::light::Vector;
use crate::runtime::error::{Result, expect_shape};
use crate::runtime::simd::*;

/// The least cosine of a normal's slant; facets that would face away are held here.
const GRAZING: f32 = 1e-4;
/// A facet whose cosine is below this (85 degrees) is not trusted.
const TRUSTED: f32 = 0.087;
/// A fit whose residual passes this share of the albedo is poor.
pub(super) const POOR_FIT: f32 = 0.15;
/// A pixel below this share of the sample's brightness is black: two levels of an 8-bit camera, and
/// less than half of what black print reflects beside white paper.
const BLACK: f32 = 0.015;
/// A pixel below this share is black too if its fit is poor, since it then shows only noise.
const DIM: f32 = 0.05;

/// Where [`recover`](super::recover) writes, each in row-major order. Those that are left empty are not written.
#[derive(Default)]
pub struct Fields<'a> {
    /// dz/dx.
    pub p: &'a mut [f32],
    /// dz/dy, with y up.
    pub q: &'a mut [f32],
    /// Of the matte part of the reflection.
    pub albedo: &'a mut [f32],
    /// One bit a pixel, the lowest first: measured, lit by three lamps, and well fitted.
    pub valid: &'a mut [u16],
    /// One bit a pixel: in the mask, not black, and with three samples that are finite and not saturated.
    pub measured: &'a mut [u16],
    /// The weighted RMS residual over the albedo. Three lights always fit.
    pub residual: &'a mut [f32],
    /// The three maps of [`Gloss`](crate::surface::Gloss): strength, roughness and indirect light.
    pub gloss: [&'a mut [f32]; 3],
}

/// Sixteen solved pixels.
#[derive(Clone, Copy)]
pub(super) struct Fit<S: Simd> {
    /// Along the normal, and of length `length`.
    pub normal: Vector<S>,
    pub length: Lanes<S>,
    pub albedo: Lanes<S>,
    /// What the exposure is compared with. It is not always the albedo, since a metal is bright without one.
    pub brightness: Lanes<S>,
    pub residual: Lanes<S>,
    /// One bit a pixel: at least three samples are finite and not saturated.
    pub usable: u16,
    /// One bit a pixel: the solver trusts its result.
    pub trusted: u16,
}

impl<S: Simd> Fit<S> {
    /// Of black pixels.
    #[inline(always)]
    pub fn black(simd: S) -> Self {
        let zero = splat(simd, 0.0);
        Self {
            normal: [zero; 3],
            length: zero,
            albedo: zero,
            brightness: zero,
            residual: zero,
            usable: 0,
            trusted: 0,
        }
    }
}

#[inline(always)]
pub(super) fn bits<S: Simd>(flags: Flags<S>) -> u16 {
    flags.to_bitmask() as u16
}

impl<'a> Fields<'a> {
    pub(super) fn expect_size(&self, pixels: usize) -> Result<()> {
        expect_shape("the output", &[self.p.len(), self.q.len(), self.albedo.len()], &[pixels; 3])?;
        let [strength, roughness, indirect] = &self.gloss;
        let planes = [&self.residual, strength, roughness, indirect].map(|plane| (plane.len(), pixels));
        let flags = [&self.valid, &self.measured].map(|flags| (flags.len(), pixels.div_ceil(LANES)));
        for (len, needed) in planes.into_iter().chain(flags).filter(|&(len, _)| len > 0) {
            expect_shape("the output", &[len], &[needed])?;
        }
        Ok(())
    }

    /// Takes off the first `pixels`, which are a multiple of sixteen unless they are the last.
    pub(super) fn split_off(&mut self, pixels: usize) -> Self {
        fn front<'a, T>(values: &mut &'a mut [T], len: usize) -> &'a mut [T] {
            values.split_off_mut(..len).unwrap_or_default()
        }
        Self {
            p: front(&mut self.p, pixels),
            q: front(&mut self.q, pixels),
            albedo: front(&mut self.albedo, pixels),
            valid: front(&mut self.valid, pixels.div_ceil(LANES)),
            measured: front(&mut self.measured, pixels.div_ceil(LANES)),
            residual: front(&mut self.residual, pixels),
            gloss: self.gloss.each_mut().map(|plane| front(plane, pixels)),
        }
    }

    /// Stores what `solve(at)` gives for all these pixels, on a sample whose usual brightness is `exposure`.
    /// Returns whether all were finite.
    #[inline(always)]
    pub(super) fn fill<S: Simd>(
        &mut self,
        simd: S,
        exposure: f32,
        mut solve: impl FnMut(usize) -> Fit<S>,
    ) -> bool {
        let len = self.p.len();
        let (p, q, albedo) = (&mut *self.p, &mut self.q[..len], &mut self.albedo[..len]);
        let (residual, valid, measured) = (&mut *self.residual, &mut *self.valid, &mut *self.measured);
        let (zero, mut total) = (splat(simd, 0.0), splat(simd, 0.0));
        for at in steps(len) {
            let fit = solve(at);
            let [x, y, z] = fit.normal;
            let poor = fit.residual.simd_gt(POOR_FIT);
            let darkest = poor.select(splat(simd, DIM * exposure), splat(simd, BLACK * exposure));
            let visible = fit.brightness.simd_gt(darkest);
            // Black pixels are level, or their noise would show in every map.
            let inverse = splat(simd, -1.0) / z.max((x.abs() + y.abs()).mul_add(GRAZING, 1e-30));
            let inverse = visible.select(inverse, zero);
            store(x * inverse, p, at);
            store(y * inverse, q, at);
            store(fit.albedo, albedo, at);
            if !residual.is_empty() {
                store(fit.residual, residual, at);
            }
            let seen = bits(visible) & fit.usable;
            if let Some(measured) = measured.get_mut(at / LANES) {
                *measured = seen;
            }
            if let Some(valid) = valid.get_mut(at / LANES) {
                *valid = seen & fit.trusted & bits(z.simd_gt(fit.length * TRUSTED));
            }
            total += fit.length;
        }
        total.is_finite().all_true()
    }

    /// Makes the outside of the mask flat, black and not measured. Returns whether all its inside was measured.
    pub(super) fn apply_mask(&mut self, mask: Option<&[bool]>) -> bool {
        let len = self.p.len();
        let Some(mask) = mask else {
            let Some((last, whole)) = self.measured.split_last() else { return false };
            let common = whole.iter().fold(u16::MAX, |common, word| common & word);
            return common == u16::MAX && last.trailing_ones() as usize >= len - LANES * whole.len();
        };
        let mut complete = !self.measured.is_empty();
        for (block, mask) in mask.chunks(LANES).enumerate() {
            let inside = mask.iter().rev().fold(0, |word, &inside| word << 1 | u16::from(inside));
            for flags in [&mut self.valid, &mut self.measured].into_iter().filter(|flags| !flags.is_empty()) {
                flags[block] &= inside;
            }
            complete = complete && self.measured[block] == inside;
        }
        for plane in [&mut self.p, &mut self.q, &mut self.albedo, &mut self.residual]
            .into_iter()
            .chain(&mut self.gloss)
        {
            for (value, &inside) in plane.iter_mut().zip(mask) {
                *value = if inside { *value } else { 0.0 };
            }
        }
        complete
    }
}
