//! The photographs of one capture, with the corrections that apply as they are read.

use std::ops::Range;

use ndarray::ArrayView3;

use super::encoding::{CEILING, Clipping, Encoding, Levels};
use super::grid::divide_by_grid;
use super::plane::{Plane, Shape, View};
use crate::runtime::buffer::Buffer;
use crate::runtime::error::{Error, Result, expect_range, expect_shape};
use crate::runtime::parallel::{GRAIN, for_each, spans};
use crate::runtime::simd::*;

/// Photographs that the processor can read in place side by side. More are copied in runs.
const MOST_STREAMS: usize = 16;
/// The samples of one run, under all lights, fit the second cache.
const RUN_SAMPLES: usize = 3 * GRAIN;
/// The pixels of one run: enough to pay for starting on each photograph, and no more than the first cache holds.
const SHORTEST_RUN: usize = 256;
const LONGEST_RUN: usize = 4096;

/// Photographs of one scene under different lights.
#[derive(Debug, Clone, Copy)]
pub struct Stack<'a> {
    levels: Levels<'a>,
    count: usize,
    shape: Shape,
    encoding: Encoding,
    clipping: Clipping,
    dark: Option<View<'a>>,
    /// The grids of all lamps, one after another, and the shape of each.
    falloff: Option<(&'a [f32], Shape)>,
}

impl<'a> Stack<'a> {
    /// `levels` holds `count` photographs of `shape`, one after another.
    pub fn new(levels: Levels<'a>, count: usize, shape: Shape, encoding: Encoding) -> Result<Self> {
        let len = levels.len();
        expect_shape("the stack", &[len], &[count * shape[0] * shape[1]])?;
        if len == 0 {
            return Err(Error::Empty("the stack"));
        }
        Ok(Self { levels, count, shape, encoding, clipping: Clipping::Never, dark: None, falloff: None })
    }

    /// Says how a saturated sample is known.
    pub fn with_clipping(self, clipping: Clipping) -> Self {
        Self { clipping, ..self }
    }

    /// A linear frame to subtract from every photograph.
    pub fn with_dark(self, dark: View<'a>) -> Result<Self> {
        expect_shape("the dark frame", &dark.shape(), &self.shape)?;
        Ok(Self { dark: Some(dark), ..self })
    }

    /// Each lamp's brightness on a coarse grid that runs from edge to edge, to divide by.
    pub fn with_falloff(self, falloff: ArrayView3<'a, f32>) -> Result<Self> {
        let (_, rows, cols) = falloff.dim();
        expect_shape("the flat field", falloff.shape(), &[self.count, rows.max(1), cols.max(1)])?;
        let grids = falloff.to_slice().ok_or(Error::Layout("the flat field"))?;
        Ok(Self { falloff: Some((grids, [rows, cols])), ..self })
    }

    /// Of the photographs.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Rows and columns.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// In one photograph.
    pub fn pixels(&self) -> usize {
        self.shape[0] * self.shape[1]
    }

    /// The stored levels of `len` pixels of one photograph.
    fn run(&self, photograph: usize, start: usize, len: usize) -> Levels<'a> {
        self.levels.part(photograph * self.pixels() + start, len)
    }

    /// Makes `levels` linear. Each saturated one sets its bit of `flags`, unless those are empty.
    fn decode(&self, levels: Levels, out: &mut [f32], flags: &mut [u16]) {
        let out = &mut out[..levels.len()];
        levels.decode(self.encoding, out);
        match (self.clipping, levels) {
            (Clipping::Never, _) => {}
            (Clipping::AtWhite, _) => vectorized!(simd => for (at, flag) in steps(out.len()).zip(flags) {
                *flag = load(simd, out, at).simd_ge(CEILING).to_bitmask() as u16;
            }),
            (Clipping::LowestBit, Levels::U8(levels)) => lowest_bits(levels, u32::from, flags),
            (Clipping::LowestBit, Levels::U16(levels)) => lowest_bits(levels, u32::from, flags),
            (Clipping::LowestBit, Levels::F32(levels)) => lowest_bits(levels, f32::to_bits, flags),
        }
    }

    fn correct(&self, photograph: usize, start: usize, values: &mut [f32]) {
        if let Some(dark) = self.dark {
            let dark = &dark.values[start..];
            each_lane!(&mut *values, value, |dark| value - dark);
        }
        if let Some((grids, nodes)) = self.falloff {
            let grid = View::new(nodes, &grids[photograph * nodes[0] * nodes[1]..]);
            divide_by_grid(grid, self.shape, start, values);
        }
    }

    /// The corrected linear values of one photograph, from pixel `start`.
    pub(crate) fn read(&self, photograph: usize, start: usize, out: &mut [f32]) {
        self.decode(self.run(photograph, start, out.len()), out, &mut []);
        self.correct(photograph, start, out);
    }

    /// [`Self::read`], with 1 in `saturated` for each saturated sample and 0 for the others.
    pub(crate) fn read_with_saturation(
        &self,
        photograph: usize,
        start: usize,
        out: &mut [f32],
        saturated: &mut [f32],
    ) {
        let mut flags = vec![0; out.len().div_ceil(LANES)];
        self.decode(self.run(photograph, start, out.len()), out, &mut flags);
        self.correct(photograph, start, out);
        vectorized!(simd => for (at, flag) in steps(saturated.len()).zip(flags) {
            store(Flags::from_bitmask(simd, flag.into()).select(splat(simd, 1.0), splat(simd, 0.0)), saturated, at);
        })
    }

    /// The corrected linear values of some photographs, one after another.
    pub fn decode_into(&self, photographs: Range<usize>, out: &mut [f32]) -> Result<()> {
        let found = [photographs.end.max(self.count), out.len()];
        expect_shape("the output", &found, &[self.count, photographs.len() * self.pixels()])?;
        let runs = photographs.zip(out.chunks_mut(self.pixels())).flat_map(|(photograph, out)| {
            out.chunks_mut(GRAIN).enumerate().map(move |(run, out)| (photograph, run * GRAIN, out))
        });
        for_each(runs, |(photograph, start, out)| self.read(photograph, start, out));
        Ok(())
    }

    /// The corrected values of some pixels, one row a photograph, with NaN where they are saturated.
    pub fn gather(&self, pixels: &[usize]) -> Result<Plane> {
        Ok(self.gather_with_clipping(pixels)?.without_clipped())
    }

    pub(crate) fn gather_with_clipping(&self, pixels: &[usize]) -> Result<Gathered> {
        let last = pixels.iter().max().ok_or(Error::Empty("the sample of pixels"))?;
        expect_range("a pixel's index", *last as f64, *last < self.pixels(), "inside the image")?;
        let (len, stride) = (pixels.len(), pixels.len().next_multiple_of(LANES));
        let mut values = Plane::scratch([self.count, stride]);
        let mut clipped = vec![0; self.count * stride / LANES];
        for (photograph, row) in values.chunks_mut(stride).enumerate() {
            let (first, flags) = (photograph * self.pixels(), &mut clipped[photograph * stride / LANES..]);
            fn picked<T: Copy>(levels: &[T], pixels: &[usize]) -> Vec<T> {
                pixels.iter().map(|&pixel| levels[pixel]).collect()
            }
            match self.levels {
                Levels::U8(all) => self.decode(Levels::U8(&picked(&all[first..], pixels)), row, flags),
                Levels::U16(all) => self.decode(Levels::U16(&picked(&all[first..], pixels)), row, flags),
                Levels::F32(all) => self.decode(Levels::F32(&picked(&all[first..], pixels)), row, flags),
            }
            if self.dark.is_some() || self.falloff.is_some() {
                for (value, &pixel) in row.iter_mut().zip(pixels) {
                    self.correct(photograph, pixel, std::slice::from_mut(value));
                }
            }
        }
        Ok(Gathered { values, clipped, len })
    }

    /// As [`Self::for_samples`], but a few photographs that need no decoding are read in place.
    ///
    /// That suits work that is quick. Slow work would wait for memory at each step, with nothing fetched ahead.
    pub(crate) fn stream_samples(&self, span: Range<usize>, mut work: impl FnMut(usize, Samples)) {
        let plain = self.encoding == Encoding::LINEAR
            && self.clipping == Clipping::Never
            && self.dark.is_none()
            && self.falloff.is_none();
        if let (Levels::F32(all), true) = (self.levels, plain && self.count <= MOST_STREAMS) {
            let (values, stride) = (&all[span.start..], self.pixels());
            return work(span.start, Samples { values, stride, len: span.len(), clipped: &[] });
        }
        self.for_samples(span, work);
    }

    /// Calls `work(first pixel, samples)` on consecutive runs of `span`, each small enough for the cache.
    pub(crate) fn for_samples(&self, span: Range<usize>, mut work: impl FnMut(usize, Samples)) {
        let size = (RUN_SAMPLES / self.count).clamp(SHORTEST_RUN, LONGEST_RUN).next_multiple_of(LANES);
        let stride = size + LANES;
        let mut values = Buffer::scratch(self.count * stride);
        let can_clip = self.clipping != Clipping::Never;
        let mut clipped = vec![0; if can_clip { self.count * stride / LANES } else { 0 }];
        for run in spans(span.len(), size) {
            let start = span.start + run.start;
            for (photograph, row) in values.chunks_mut(stride).enumerate() {
                let row = &mut row[..run.len()];
                let flags = clipped.get_mut(photograph * stride / LANES..).unwrap_or_default();
                self.decode(self.run(photograph, start, run.len()), row, flags);
                self.correct(photograph, start, row);
            }
            work(start, Samples { values: &values, stride, len: run.len(), clipped: &clipped });
        }
    }
}

impl Levels<'_> {
    pub(super) fn len(self) -> usize {
        match self {
            Self::U8(levels) => levels.len(),
            Self::U16(levels) => levels.len(),
            Self::F32(levels) => levels.len(),
        }
    }

    pub(super) fn part(self, start: usize, len: usize) -> Self {
        match self {
            Self::U8(all) => Self::U8(&all[start..][..len]),
            Self::U16(all) => Self::U16(&all[start..][..len]),
            Self::F32(all) => Self::F32(&all[start..][..len]),
        }
    }

    /// Writes their linear values at the start of `out`.
    pub(super) fn decode(self, encoding: Encoding, out: &mut [f32]) {
        let out = &mut out[..self.len()];
        match self {
            Self::U8(levels) => encoding.decode(levels, out),
            Self::U16(levels) => encoding.decode(levels, out),
            Self::F32(levels) => encoding.decode(levels, out),
        }
    }
}

/// Packs the lowest bit of each level, sixteen to a word.
fn lowest_bits<T: Copy>(levels: &[T], bits: impl Fn(T) -> u32, flags: &mut [u16]) {
    vectorized!(simd => for (run, flag) in levels.chunks(LANES).zip(flags) {
        let mut lowest = [0.0; LANES];
        match run.first_chunk::<LANES>() {
            Some(whole) => for i in 0..LANES {
                lowest[i] = (bits(whole[i]) & 1) as i32 as f32;
            },
            None => lowest.iter_mut().zip(run).for_each(|(out, &level)| *out = (bits(level) & 1) as f32),
        }
        *flag = Lanes::load_array(simd, lowest).simd_gt(0.0).to_bitmask() as u16;
    })
}

/// Scattered pixels under every light.
pub(crate) struct Gathered {
    /// One row a photograph, padded to whole vectors.
    values: Plane,
    clipped: Vec<u16>,
    len: usize,
}

impl Gathered {
    pub fn samples(&self) -> Samples<'_> {
        Samples { values: &self.values, stride: self.values.cols, len: self.len, clipped: &self.clipped }
    }

    /// One row a photograph, with NaN where a sample is saturated.
    pub fn without_clipped(&self) -> Plane {
        let (samples, mut kept) = (self.samples(), self.values.view().crop(0..self.values.rows, 0..self.len));
        for (photograph, row) in kept.chunks_mut(self.len).enumerate() {
            for (i, value) in row.iter_mut().enumerate() {
                if samples.clipped(photograph, i) >> (i % LANES) & 1 == 1 {
                    *value = f32::NAN;
                }
            }
        }
        kept
    }
}

/// A run of pixels under every light.
#[derive(Clone, Copy)]
pub(crate) struct Samples<'a> {
    values: &'a [f32],
    stride: usize,
    pub len: usize,
    /// One bit a sample; empty where nothing can saturate.
    clipped: &'a [u16],
}

impl<'a> Samples<'a> {
    /// The result of [`Stack::gather`].
    pub fn gathered(values: View<'a>) -> Self {
        Self { values: values.values, stride: values.cols, len: values.cols, clipped: &[] }
    }

    #[inline(always)]
    pub fn of(&self, photograph: usize) -> &'a [f32] {
        &self.values[photograph * self.stride..][..self.len]
    }

    pub fn can_clip(&self) -> bool {
        !self.clipped.is_empty()
    }

    /// Which of sixteen samples are saturated, one bit each.
    #[inline(always)]
    pub fn clipped(&self, photograph: usize, at: usize) -> u16 {
        self.clipped.get((photograph * self.stride + at) / LANES).copied().unwrap_or(0)
    }
}
