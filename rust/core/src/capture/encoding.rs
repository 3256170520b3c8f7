//! From stored levels to linear light.

use crate::simd::*;

/// The curve between light and stored level.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Response {
    Linear,
    Srgb,
}

/// What a stored level means.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Encoding {
    pub response: Response,
    /// The level that stands for 1.
    pub white: f32,
}

/// A type that pixels are stored in.
pub trait Level: Copy + Send + Sync {
    fn to_f32(self) -> f32;
}

macro_rules! levels {
    ($($type:ty),*) => {$(
        impl Level for $type {
            #[inline(always)]
            fn to_f32(self) -> f32 {
                self as f32
            }
        }
    )*};
}
levels!(u8, u16, f32, f64);

impl Encoding {
    pub const LINEAR: Self = Self { response: Response::Linear, white: 1.0 };

    pub(crate) fn decode<T: Level>(self, levels: &[T], out: &mut [f32]) {
        let scale = self.white.recip();
        vectorized!(_ => for (value, level) in out.iter_mut().zip(levels) {
            *value = level.to_f32() * scale;
        });
        if self.response == Response::Srgb {
            each_lane!(out, encoded, || srgb_to_linear(encoded));
        }
    }
}

/// IEC 61966-2-1. Values that are not finite stay so.
#[inline(always)]
fn srgb_to_linear<S: Simd>(encoded: Lanes<S>) -> Lanes<S> {
    let curve = exp(ln(encoded.max(0.0).mul_add(1.0 / 1.055, 0.055 / 1.055)) * 2.4);
    (encoded.simd_gt(0.04045) & encoded.is_finite()).select(curve, encoded * (1.0 / 12.92))
}
