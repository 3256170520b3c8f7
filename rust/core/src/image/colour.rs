//! Colour photographs as linear luminance, and the colour that all the photographs of a capture share.
//!
//! The lamp moves a pixel's brightness and hardly its hue. So a capture keeps one luminance for each
//! photograph and one *chroma* for all: red over luminance and blue over luminance.

use super::encoding::{CEILING, Encoding, Level, Levels, Response, linear_to_srgb, srgb_to_linear};
use crate::runtime::buffer::Buffer;
use crate::runtime::error::{Result, expect_shape};
use crate::runtime::parallel::{GRAIN, for_each, for_runs};
use crate::runtime::simd::*;

/// The weights of linear red, green and blue (ITU-R BT.709).
pub const LUMINANCE: [f32; 3] = [0.2126, 0.7152, 0.0722];
/// Pixels that are decoded together. With their three planes they fit the first cache.
const RUN: usize = 512;
/// Below about this luminance a sample's hue is mostly noise, and counts less.
const DIM: f32 = 0.02;
/// A clipped sample has the wrong hue. It keeps a trace of weight, for pixels that have no other.
const CLIPPED_WEIGHT: f32 = 1e-3;
/// Adding this leaves a rounded integer in a float's low bits, and vectorises where a cast does not.
pub(super) const ROUNDER: f32 = 8_388_608.0;

/// A type that the luminance of a colour photograph is kept in, with a mark on clipped samples.
pub trait Grey: Send {
    /// `clipped` is 0 or 1.
    fn new(luminance: f32, clipped: u32) -> Self;

    /// Replaces linear luminances by what [`Self::new`] takes.
    fn encode(_luminance: &mut [f32]) {}
}

/// Linear. The lowest bit marks clipping.
impl Grey for f32 {
    #[inline(always)]
    fn new(luminance: f32, clipped: u32) -> Self {
        f32::from_bits(luminance.to_bits() & !1 | clipped)
    }
}

/// What a luminance in 16 bits means.
pub const LUMINANCE_OF_16_BITS: Encoding = Encoding { response: Response::Linear, white: 65534.0 };

/// The lowest bit marks clipping.
impl Grey for u16 {
    #[inline(always)]
    fn new(luminance: f32, clipped: u32) -> Self {
        let steps = LUMINANCE_OF_16_BITS.white / 2.0;
        ((luminance.clamp(0.0, 1.0) * steps + ROUNDER).to_bits() << 1 | clipped) as u16
    }
}

/// sRGB, for stacks that would not fit in more. A clipped sample is white.
impl Grey for u8 {
    #[inline(always)]
    fn new(encoded: f32, clipped: u32) -> Self {
        ((encoded.clamp(0.0, 1.0) * 255.0 + ROUNDER).to_bits() | (clipped * 255)) as u8
    }

    fn encode(luminance: &mut [f32]) {
        each_lane!(luminance, linear, || linear_to_srgb(linear));
    }
}

/// Running sums over photographs, one plane each. Red and blue over the weight are the chroma.
pub struct ColourSums<'a> {
    /// Of red over luminance, times the weight.
    pub red: &'a mut [f32],
    /// Of blue over luminance, times the weight.
    pub blue: &'a mut [f32],
    /// Of the weights.
    pub weight: &'a mut [f32],
}

/// Decodes interleaved RGB levels into three linear planes of at least as many pixels.
pub(super) fn split_channels<T: Level>(levels: &[T], encoding: Encoding, planes: [&mut [f32]; 3]) {
    let (pixels, scale) = (levels.as_chunks::<3>().0, encoding.white.recip());
    let [red, green, blue] = planes.map(|plane| &mut plane[..pixels.len()]);
    vectorized!(_ => for i in 0..pixels.len() {
        let [r, g, b] = pixels[i];
        (red[i], green[i], blue[i]) = (r.to_f32() * scale, g.to_f32() * scale, b.to_f32() * scale);
    });
    if encoding.response == Response::Srgb {
        vectorized!(simd => for at in steps(pixels.len()) {
            let linear = srgb_to_linear([load(simd, red, at), load(simd, green, at), load(simd, blue, at)]);
            store(linear[0], red, at);
            store(linear[1], green, at);
            store(linear[2], blue, at);
        })
    }
}

/// Writes the luminance of interleaved RGB pixels, and adds their colour to `sums`.
///
/// Each channel is first multiplied by its `balance`. With `can_clip`, a sample is marked if any channel
/// is at the white level.
pub fn luminance<Out: Grey>(
    rgb: Levels,
    encoding: Encoding,
    can_clip: bool,
    balance: [f32; 3],
    out: &mut [Out],
    sums: Option<ColourSums>,
) -> Result<()> {
    let reduction = Reduction::new(encoding, can_clip, balance);
    match rgb {
        Levels::U8(rgb) => reduction.apply(rgb, out, sums),
        Levels::U16(rgb) => reduction.apply(rgb, out, sums),
        Levels::F32(rgb) => reduction.apply(rgb, out, sums),
    }
}

/// [`luminance`] for all the photographs of a capture, which also gives their `chroma`.
///
/// A piece of the frame goes through all photographs before the next, so its sums never leave the cache.
pub fn luminance_and_chroma<Out: Grey>(
    rgb: Levels,
    encoding: Encoding,
    can_clip: bool,
    out: &mut [Out],
    chroma: [&mut [f32]; 2],
) -> Result<()> {
    let len = 3 * chroma[0].len().max(1);
    match rgb {
        Levels::U8(rgb) => luminances(&Vec::from_iter(rgb.chunks(len)), encoding, can_clip, out, chroma),
        Levels::U16(rgb) => luminances(&Vec::from_iter(rgb.chunks(len)), encoding, can_clip, out, chroma),
        Levels::F32(rgb) => luminances(&Vec::from_iter(rgb.chunks(len)), encoding, can_clip, out, chroma),
    }
}

/// The same for photographs that lie apart in memory.
pub(crate) fn luminances<T: Level, Out: Grey>(
    photographs: &[&[T]],
    encoding: Encoding,
    can_clip: bool,
    out: &mut [Out],
    chroma: [&mut [f32]; 2],
) -> Result<()> {
    Reduction::new(encoding, can_clip, [1.0; 3]).apply_to_all(photographs, out, chroma)
}

struct Reduction {
    encoding: Encoding,
    balance: [f32; 3],
    ceiling: f32,
}

impl Reduction {
    fn new(encoding: Encoding, can_clip: bool, balance: [f32; 3]) -> Self {
        Self { encoding, balance, ceiling: if can_clip { CEILING } else { f32::INFINITY } }
    }

    fn apply_to_all<T: Level, Out: Grey>(
        &self,
        photographs: &[&[T]],
        out: &mut [Out],
        [red, blue]: [&mut [f32]; 2],
    ) -> Result<()> {
        let pixels = red.len().max(1);
        expect_shape("the output", &[out.len(), blue.len()], &[photographs.len() * pixels, pixels])?;
        photographs.iter().try_for_each(|rgb| expect_shape("a colour image", &[rgb.len()], &[3 * pixels]))?;
        let mut outs: Vec<_> = out.chunks_mut(pixels).map(|out| out.chunks_mut(GRAIN)).collect();
        let pieces = red.chunks_mut(GRAIN).zip(blue.chunks_mut(GRAIN)).enumerate().map(|(piece, chroma)| {
            (piece * GRAIN, outs.iter_mut().filter_map(Iterator::next).collect::<Vec<_>>(), chroma)
        });
        for_each(pieces, |(start, outs, (red, blue))| {
            let mut weight = Buffer::filled(red.len(), 0.0);
            [&mut *red, blue].into_iter().for_each(|sum| sum.fill(0.0));
            for (rgb, out) in photographs.iter().zip(outs) {
                let rgb = &rgb[3 * start..][..3 * out.len()];
                self.apply_to_piece(rgb, out, Some([red, blue, &mut weight]));
            }
            [red, blue].into_iter().for_each(|sum| divide_by_weight(sum, &weight));
        });
        Ok(())
    }

    fn apply<T: Level, Out: Grey>(&self, rgb: &[T], out: &mut [Out], sums: Option<ColourSums>) -> Result<()> {
        expect_shape("the colour image", &[rgb.len()], &[3 * out.len()])?;
        let mut sums = sums.map(|sums| [sums.red, sums.blue, sums.weight]);
        for plane in sums.iter().flatten() {
            expect_shape("the sums of colour", &[plane.len()], &[out.len()])?;
        }
        let pieces = rgb.chunks(3 * GRAIN).zip(out.chunks_mut(GRAIN)).map(|(rgb, out)| {
            let len = out.len();
            let sums = sums.as_mut().map(|planes| {
                planes.each_mut().map(|plane| plane.split_off_mut(..len).expect("the length was checked"))
            });
            (rgb, out, sums)
        });
        for_each(pieces, |(rgb, out, sums)| self.apply_to_piece(rgb, out, sums));
        Ok(())
    }

    fn apply_to_piece<T: Level, Out: Grey>(
        &self,
        rgb: &[T],
        out: &mut [Out],
        mut sums: Option<[&mut [f32]; 3]>,
    ) {
        let (mut planes, mut runs_ahead) = ([[0.0; RUN]; 5], rgb.chunks(3 * RUN).skip(2));
        for (run, (rgb, out)) in rgb.chunks(3 * RUN).zip(out.chunks_mut(RUN)).enumerate() {
            let sums = sums.as_mut().map(|all| all.each_mut().map(|sum| &mut sum[run * RUN..][..out.len()]));
            runs_ahead.next().into_iter().for_each(prefetch);
            self.apply_to_run(rgb, out, sums, &mut planes);
        }
    }

    fn apply_to_run<T: Level, Out: Grey>(
        &self,
        rgb: &[T],
        out: &mut [Out],
        mut sums: Option<[&mut [f32]; 3]>,
        [red, green, blue, grey, clipped]: &mut [[f32; RUN]; 5],
    ) {
        split_channels(rgb, self.encoding, [red, green, blue]);
        vectorized!(simd => for at in steps(out.len()) {
            let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
            let (r, g, b) = (load(simd, red, at), load(simd, green, at), load(simd, blue, at));
            let saturated = r.max(g).max(b).simd_ge(self.ceiling);
            let (r, g, b) = (r * self.balance[0], g * self.balance[1], b * self.balance[2]);
            let luminance = r.mul_add(LUMINANCE[0], g.mul_add(LUMINANCE[1], b * LUMINANCE[2]));
            let finite = luminance.is_finite();
            store(luminance, grey, at);
            store((saturated & finite).select(one, zero), clipped, at);
            if let Some([reds, blues, weights]) = &mut sums {
                // Bright samples all count alike, so a few highlights cannot outweigh the rest.
                let share = saturated.select(one * CLIPPED_WEIGHT, one) / (luminance + DIM);
                let counts = finite & luminance.simd_gt(0.0);
                for (sum, value) in [(reds, r), (blues, b), (weights, luminance)] {
                    store(load(simd, sum, at) + counts.select(value * share, zero), sum, at);
                }
            }
        });
        Out::encode(&mut grey[..out.len()]);
        vectorized!(_ => for (kept, (&luminance, &clipped)) in out.iter_mut().zip(grey.iter().zip(clipped.iter())) {
            *kept = Out::new(luminance, u32::from(clipped > 0.0));
        });
    }
}

impl ColourSums<'_> {
    /// Starts the sums. Each thread clears the runs that it will add to, which are then in its cache.
    pub fn clear(self) {
        for plane in [self.red, self.blue, self.weight] {
            for_runs(plane, |_, run| run.fill(0.0));
        }
    }

    /// Leaves the chroma in `red` and `blue`.
    pub fn finish(self) {
        for_each([self.red, self.blue], |sum| divide_by_weight(sum, self.weight));
    }
}

/// A pixel that was never lit becomes grey.
fn divide_by_weight(sum: &mut [f32], weight: &[f32]) {
    const NO_EVIDENCE: f32 = 1e-12;
    each_lane!(sum, sum, |weight| (sum + NO_EVIDENCE) / (weight + NO_EVIDENCE));
}

/// Interleaved RGB from a luminance and its chroma.
pub fn coloured(luminance: &[f32], [red, blue]: [&[f32]; 2], out: &mut [f32]) -> Result<()> {
    let pixels = luminance.len();
    expect_shape("the chroma", &[red.len(), blue.len(), out.len()], &[pixels, pixels, 3 * pixels])?;
    crate::runtime::parallel::for_runs(out.as_chunks_mut::<3>().0, |span, out| {
        let (luminance, red, blue) = (&luminance[span.clone()], &red[span.clone()], &blue[span]);
        vectorized!(_ => for i in 0..out.len() {
            let green = (1.0 - LUMINANCE[0] * red[i] - LUMINANCE[2] * blue[i]) * LUMINANCE[1].recip();
            out[i] = [red[i] * luminance[i], green * luminance[i], blue[i] * luminance[i]];
        })
    });
    Ok(())
}
