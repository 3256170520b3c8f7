//! Colour to one linear channel.

use super::{Encoding, Level};
use crate::error::{Result, expect_shape};
use crate::parallel::for_runs;
use crate::simd::vectorized;

const RUN: usize = 512;

/// A type that linear luminance is kept in.
pub trait Grey: Send {
    fn from_linear(value: f32) -> Self;
}

impl Grey for f32 {
    #[inline(always)]
    fn from_linear(value: f32) -> Self {
        value
    }
}

impl Grey for u16 {
    /// Adding 2^23 leaves the rounded value in the low bits, and vectorises where a cast does not.
    #[inline(always)]
    fn from_linear(value: f32) -> Self {
        (value.clamp(0.0, 1.0) * 65535.0 + 8_388_608.0).to_bits() as u16
    }
}

/// The weighted sum of the decoded channels of interleaved RGB pixels.
pub fn luminance<T: Level, Out: Grey>(
    rgb: &[T],
    encoding: Encoding,
    weights: [f32; 3],
    out: &mut [Out],
) -> Result<()> {
    expect_shape("the colour image", &[rgb.len()], &[3 * out.len()])?;
    for_runs(out, |span, out| {
        let mut linear = [0.0; 3 * RUN];
        for (levels, out) in rgb[3 * span.start..3 * span.end].chunks(3 * RUN).zip(out.chunks_mut(RUN)) {
            encoding.decode(levels, &mut linear[..levels.len()]);
            let [red, green, blue] = weights;
            vectorized!(_ => for (value, [r, g, b]) in out.iter_mut().zip(linear.as_chunks().0) {
                *value = Out::from_linear(red * r + green * g + blue * b);
            });
        }
    });
    Ok(())
}
