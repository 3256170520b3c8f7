//! Colour to one linear channel.

use super::{Encoding, Level, Levels};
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
pub fn luminance<Out: Grey>(
    rgb: Levels,
    encoding: Encoding,
    weights: [f32; 3],
    out: &mut [Out],
) -> Result<()> {
    match rgb {
        Levels::U8(rgb) => {
            // Bytes have few values, so each is decoded once.
            let mut linear = [0.0; 256];
            encoding.decode(&std::array::from_fn::<u8, 256, _>(|level| level as u8), &mut linear);
            let [red, green, blue] = weights.map(|weight| linear.map(|value| value * weight));
            by_runs(rgb, out, |levels, grey| {
                for (value, &[r, g, b]) in grey.iter_mut().zip(levels.as_chunks().0) {
                    *value = red[usize::from(r)] + green[usize::from(g)] + blue[usize::from(b)];
                }
            })
        }
        Levels::U16(rgb) => by_runs(rgb, out, |levels, grey| weigh(levels, encoding, weights, grey)),
        Levels::F32(rgb) => by_runs(rgb, out, |levels, grey| weigh(levels, encoding, weights, grey)),
    }
}

fn weigh<T: Level>(levels: &[T], encoding: Encoding, [red, green, blue]: [f32; 3], grey: &mut [f32]) {
    let mut linear = [0.0; 3 * RUN];
    encoding.decode(levels, &mut linear[..levels.len()]);
    vectorized!(_ => for (value, [r, g, b]) in grey.iter_mut().zip(linear.as_chunks().0) {
        *value = red * r + green * g + blue * b;
    });
}

fn by_runs<T: Level, Out: Grey>(
    rgb: &[T],
    out: &mut [Out],
    reduce: impl Fn(&[T], &mut [f32]) + Sync,
) -> Result<()> {
    expect_shape("the colour image", &[rgb.len()], &[3 * out.len()])?;
    for_runs(out, |span, out| {
        let mut grey = [0.0; RUN];
        for (levels, out) in rgb[3 * span.start..3 * span.end].chunks(3 * RUN).zip(out.chunks_mut(RUN)) {
            reduce(levels, &mut grey);
            vectorized!(_ => for (kept, &value) in out.iter_mut().zip(&grey) {
                *kept = Out::from_linear(value);
            });
        }
    });
    Ok(())
}
