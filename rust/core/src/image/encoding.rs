//! From stored levels to linear light.

use crate::runtime::simd::*;

/// The curve between light and stored level.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Response {
    /// Levels are proportional to light.
    #[default]
    Linear,
    /// IEC 61966-2-1, as in a consumer camera's JPEG files.
    Srgb,
}

/// What a stored level means.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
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
pub const CEILING: f32 = 0.998;

/// A type that pixels are stored in.
pub(crate) trait Level: bytemuck::NoUninit + Send + Sync {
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
            each_lane!(out, encoded, || srgb_to_linear([encoded])[0]);
        }
    }
}

/// IEC 61966-2-1.
#[inline(always)]
pub(crate) fn linear_to_srgb<S: Simd>(linear: Lanes<S>) -> Lanes<S> {
    let curve = exp(ln(linear.max(1e-6)) * (1.0 / 2.4)).mul_add(1.055, -0.055);
    linear.simd_gt(0.003_130_8).select(curve, linear * 12.92)
}

/// IEC 61966-2-1. Values that are not finite stay so. Several vectors hide the latency of one another's series.
#[inline(always)]
pub(super) fn srgb_to_linear<S: Simd, const N: usize>(encoded: [Lanes<S>; N]) -> [Lanes<S>; N] {
    /// The curved part up to white, from the highest power. It is within 6e-7 of the standard's.
    const SERIES: [f32; 10] = [
        0.13763392,
        -0.7109421,
        1.6025559,
        -2.0967386,
        1.8179119,
        -1.2019123,
        0.9389976,
        0.47576815,
        0.035884067,
        0.00084182963,
    ];
    const SERIES_UP_TO: f32 = 1.001;
    const STRAIGHT_UP_TO: f32 = 0.04045;
    let (mut curve, mut is_within) =
        ([splat(encoded[0].simd, SERIES[0]); N], encoded[0].simd_le(SERIES_UP_TO));
    for k in 1..N {
        is_within &= encoded[k].simd_le(SERIES_UP_TO);
    }
    for i in 1..SERIES.len() {
        for k in 0..N {
            curve[k] = curve[k].mul_add(encoded[k], SERIES[i]);
        }
    }
    if !is_within.all_true() {
        for k in 0..N {
            let base = encoded[k].max(0.0).mul_add(1.0 / 1.055, 0.055 / 1.055);
            let beyond_white = encoded[k].is_finite().select(exp(ln(base) * 2.4), encoded[k]);
            curve[k] = encoded[k].simd_le(SERIES_UP_TO).select(curve[k], beyond_white);
        }
    }
    for k in 0..N {
        curve[k] = encoded[k].simd_gt(STRAIGHT_UP_TO).select(curve[k], encoded[k] * (1.0 / 12.92));
    }
    curve
}
