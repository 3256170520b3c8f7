//! The colour of a photograph less that which it has with the lamps off, which would tint it.

use super::colour::{ColourSums, luminance};
use super::encoding::{CEILING, Encoding, Levels};
use crate::runtime::buffer::Buffer;
use crate::runtime::error::{Result, expect_shape};
use crate::runtime::parallel::{GRAIN, map, spans};
use crate::runtime::simd::*;

/// Pixels whose linear values stay in the first cache, with those of the dark frame.
const RUN: usize = 1024;

/// What a camera gives with the lamps off.
#[derive(Debug, Clone, Copy)]
pub enum Unlit<'a> {
    /// One linear value for all pixels and channels.
    BlackLevel(f32),
    /// Interleaved RGB levels.
    Frame(Levels<'a>, Encoding),
}

/// Adds to `sums` as [`luminance`] does, but only the colour that the lamp has added.
pub fn add_lit_colour(
    rgb: Levels,
    encoding: Encoding,
    can_clip: bool,
    balance: [f32; 3],
    unlit: Unlit,
    ColourSums { red, blue, weight }: ColourSums,
) -> Result<()> {
    let pixels = weight.len();
    expect_shape("the sums of colour", &[red.len(), blue.len()], &[pixels; 2])?;
    expect_shape("the colour image", &[rgb.len()], &[3 * pixels])?;
    if let Unlit::Frame(levels, _) = unlit {
        expect_shape("the dark frame", &[levels.len()], &[3 * pixels])?;
    }
    let ceiling = if can_clip { CEILING } else { f32::INFINITY };
    let pieces = red.chunks_mut(GRAIN).zip(blue.chunks_mut(GRAIN)).zip(weight.chunks_mut(GRAIN));
    let results = map(pieces.enumerate(), |(piece, ((red, blue), weight))| {
        let (mut lit, mut dark, mut unused) =
            (Buffer::scratch(3 * RUN), Buffer::scratch(3 * RUN), [0.0f32; RUN]);
        if let Unlit::BlackLevel(black) = unlit {
            dark.fill(black);
        }
        spans(weight.len(), RUN).try_for_each(|run| {
            let (start, lit) = (3 * (piece * GRAIN + run.start), &mut lit[..3 * run.len()]);
            rgb.part(start, lit.len()).decode(encoding, lit);
            if let Unlit::Frame(levels, encoding) = unlit {
                levels.part(start, lit.len()).decode(encoding, &mut dark);
            }
            // A saturated channel stays at white, so that it is still known for one.
            each_lane!(&mut *lit, value, |dark| value.simd_lt(ceiling).select(value - dark, value));
            let grey = &mut unused[..run.len()];
            let sums = ColourSums {
                red: &mut red[run.clone()],
                blue: &mut blue[run.clone()],
                weight: &mut weight[run],
            };
            luminance(Levels::F32(lit), Encoding::LINEAR, can_clip, balance, grey, Some(sums))
        })
    });
    results.into_iter().collect()
}
