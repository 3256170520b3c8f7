//! From linear values to the levels of a file or a screen.

use super::colour::ROUNDER;
use super::encoding::linear_to_srgb;
use crate::runtime::error::{Result, expect_shape};
use crate::runtime::parallel::for_runs;
use crate::runtime::simd::*;

/// Values that are encoded together. They fit the first cache.
const RUN: usize = 1024;

/// How levels are spread between black and white.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Curve {
    /// Evenly.
    Linear,
    /// By the square root, which is near enough to sRGB for a picture to look at.
    Root,
    /// By IEC 61966-2-1.
    Srgb,
}

/// A type of whole levels.
pub trait Quantised: Send {
    /// The level of white.
    const WHITE: f32;

    /// The level in the lowest bits of a word.
    fn from_low_bits(bits: u32) -> Self;
}

macro_rules! quantised {
    ($($type:ty),*) => {$(
        impl Quantised for $type {
            const WHITE: f32 = <$type>::MAX as f32;

            #[inline(always)]
            fn from_low_bits(bits: u32) -> Self {
                bits as Self
            }
        }
    )*};
}
quantised!(u8, u16);

/// Writes the nearest level of each value, where `black` is 0 and `white` is the highest. NaN is black.
pub fn quantise<T: Quantised>(
    values: &[f32],
    [black, white]: [f32; 2],
    curve: Curve,
    out: &mut [T],
) -> Result<()> {
    expect_shape("the output", &[out.len()], &[values.len()])?;
    let scale = (white - black).max(f32::MIN_POSITIVE).recip();
    for_runs(out, |span, out| {
        let mut shares = [0.0; RUN];
        for (values, out) in values[span].chunks(RUN).zip(out.chunks_mut(RUN)) {
            let shares = &mut shares[..values.len()];
            each_lane!(shares, |values| {
                let (share, zero) = ((values - black) * scale, splat(values.simd, 0.0));
                share.simd_gt(0.0).select(share.min(1.0), zero)
            });
            match curve {
                Curve::Linear => {}
                Curve::Root => each_lane!(shares, share, || root(share)),
                Curve::Srgb => each_lane!(shares, share, || linear_to_srgb(share)),
            }
            vectorized!(_ => for (level, share) in out.iter_mut().zip(&*shares) {
                *level = T::from_low_bits((share * T::WHITE + ROUNDER).to_bits());
            });
        }
    });
    Ok(())
}
