//! From stored levels to linear light.

use crate::runtime::simd::*;

/// The curve between light and stored level.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Response {
    /// Levels are proportional to light.
    Linear,
    /// IEC 61966-2-1, as in a consumer camera's JPEG files.
    Srgb,
}

/// What a stored level means.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Encoding {
    /// The curve.
    pub response: Response,
    /// The level that stands for 1.
    pub white: f32,
}

/// Stored samples, one after another.
#[derive(Debug, Clone, Copy)]
pub enum Levels<'a> {
    /// Eight bits.
    U8(&'a [u8]),
    /// Sixteen bits, or fewer in sixteen.
    U16(&'a [u16]),
    /// Floats.
    F32(&'a [f32]),
}

/// How a stored sample shows that the sensor was saturated.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Clipping {
    /// The samples have no ceiling, as in a high dynamic range image.
    Never,
    /// It is at the white level.
    AtWhite,
    /// Its lowest bit is set. The luminance of a colour pixel is far below white when only one channel clips.
    LowestBit,
}

/// The share of white from which a linear sample is saturated: the top level of eight bits.
pub(crate) const CEILING: f32 = 0.998;

/// A type that pixels are stored in.
pub(crate) trait Level: Copy + Send + Sync {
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
    /// Levels that already are linear values.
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
pub(super) fn srgb_to_linear<S: Simd>(encoded: Lanes<S>) -> Lanes<S> {
    /// The least-squares polynomial for s^0.8 up to 1, from the highest power; the curve is then within 1e-6.
    const SERIES: [f32; 7] =
        [-0.06977834, 0.35686746, -0.7904211, 1.0125818, -0.89805317, 1.3543447, 0.0344587];
    let base = encoded.max(0.0).mul_add(1.0 / 1.055, 0.055 / 1.055);
    let curve = if base.simd_le(1.001).all_true() {
        let (root, mut series) = (base.sqrt(), splat(base.simd, SERIES[0]));
        for i in 1..SERIES.len() {
            series = series.mul_add(root, SERIES[i]);
        }
        base * base * series
    } else {
        exp(ln(base) * 2.4)
    };
    (encoded.simd_gt(0.04045) & encoded.is_finite()).select(curve, encoded * (1.0 / 12.92))
}
