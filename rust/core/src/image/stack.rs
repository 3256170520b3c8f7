//! The photographs of one capture, with the corrections that apply as they are read.

use std::ops::Range;

use ndarray::{ArrayView3, Axis};

use super::encoding::{CEILING, Clipping, Encoding, Levels};
use super::plane::{Plane, Shape, View};
use crate::runtime::buffer::Buffer;
use crate::runtime::error::{Error, Result, expect_range, expect_shape};
use crate::runtime::parallel::{GRAIN, for_each, spans};
use crate::runtime::simd::*;

/// Photographs of one scene under different lights.
#[derive(Debug, Clone, Copy)]
pub struct Stack<'a> {
    levels: Levels<'a>,
    count: usize,
    shape: Shape,
    encoding: Encoding,
    clipping: Clipping,
    dark: Option<View<'a>>,
    falloff: Option<ArrayView3<'a, f32>>,
}

impl<'a> Stack<'a> {
    pub fn new(levels: Levels<'a>, count: usize, shape: Shape, encoding: Encoding) -> Result<Self> {
        let len = match levels {
            Levels::U8(all) => all.len(),
            Levels::U16(all) => all.len(),
            Levels::F32(all) => all.len(),
        };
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
        Ok(Self { falloff: Some(falloff), ..self })
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    pub fn pixels(&self) -> usize {
        self.shape[0] * self.shape[1]
    }

    fn decode(&self, photograph: usize, start: usize, out: &mut [f32]) {
        let from = photograph * self.pixels() + start;
        let span = from..from + out.len();
        match self.levels {
            Levels::U8(all) => self.encoding.decode(&all[span], out),
            Levels::U16(all) => self.encoding.decode(&all[span], out),
            Levels::F32(all) => self.encoding.decode(&all[span], out),
        }
    }

    /// Sets one bit of `flags` for each saturated sample among the `decoded` ones from pixel `start`.
    fn find_clipped(&self, photograph: usize, start: usize, decoded: &[f32], flags: &mut [u16]) {
        let from = photograph * self.pixels() + start;
        let span = from..from + decoded.len();
        match (self.clipping, self.levels) {
            (Clipping::Never, _) => {}
            (Clipping::AtWhite, _) => vectorized!(simd => for (at, flag) in steps(decoded.len()).zip(flags) {
                *flag = load(simd, decoded, at).simd_ge(CEILING).to_bitmask() as u16;
            }),
            (Clipping::LowestBit, Levels::U8(all)) => lowest_bits(&all[span], u32::from, flags),
            (Clipping::LowestBit, Levels::U16(all)) => lowest_bits(&all[span], u32::from, flags),
            (Clipping::LowestBit, Levels::F32(all)) => lowest_bits(&all[span], f32::to_bits, flags),
        }
    }

    fn correct(&self, photograph: usize, start: usize, values: &mut [f32]) {
        if let Some(dark) = self.dark {
            let dark = &dark.values[start..];
            each_lane!(&mut *values, value, |dark| value - dark);
        }
        if let Some(falloff) = self.falloff {
            divide_by_grid(falloff.index_axis(Axis(0), photograph), self.shape, start, values);
        }
    }

    /// The corrected linear values of one photograph, from pixel `start`.
    pub(crate) fn read(&self, photograph: usize, start: usize, out: &mut [f32]) {
        self.decode(photograph, start, out);
        self.correct(photograph, start, out);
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
        let last = pixels.iter().max().ok_or(Error::Empty("the sample of pixels"))?;
        expect_range("a pixel's index", *last as f64, *last < self.pixels(), "inside the image")?;
        let mut values = Plane::scratch([self.count, pixels.len()]);
        for (photograph, row) in values.chunks_mut(pixels.len()).enumerate() {
            let at = pixels.iter().map(|pixel| photograph * self.pixels() + pixel);
            let levels: Vec<f32> = match self.levels {
                Levels::U8(all) => at.map(|at| all[at].into()).collect(),
                Levels::U16(all) => at.map(|at| all[at].into()).collect(),
                Levels::F32(all) => at.map(|at| all[at]).collect(),
            };
            self.encoding.decode(&levels, row);
            for (value, &pixel) in row.iter_mut().zip(pixels) {
                let mut clipped = [0];
                self.find_clipped(photograph, pixel, &[*value], &mut clipped);
                if clipped != [0] {
                    *value = f32::NAN;
                } else if self.dark.is_some() || self.falloff.is_some() {
                    self.correct(photograph, pixel, std::slice::from_mut(value));
                }
            }
        }
        Ok(values)
    }

    /// Calls `work(first pixel, samples)` on consecutive runs of `span`, each small enough for the cache.
    pub(crate) fn for_samples(&self, span: Range<usize>, mut work: impl FnMut(usize, Samples)) {
        let plain = self.encoding == Encoding::LINEAR
            && self.clipping == Clipping::Never
            && self.dark.is_none()
            && self.falloff.is_none();
        // Past a few photographs, the processor cannot follow that many streams at once.
        if let (Levels::F32(all), true) = (self.levels, plain && self.count <= 16) {
            let (values, stride) = (&all[span.start..], self.pixels());
            return work(span.start, Samples { values, stride, len: span.len(), clipped: &[] });
        }
        let size = (3 * GRAIN / self.count).clamp(256, 4096).next_multiple_of(LANES);
        let stride = size + LANES;
        let mut values = Buffer::filled(self.count * stride, 0.0);
        let can_clip = self.clipping != Clipping::Never;
        let mut clipped = vec![0; if can_clip { self.count * stride / LANES } else { 0 }];
        for run in spans(span.len(), size) {
            let start = span.start + run.start;
            for (photograph, row) in values.chunks_mut(stride).enumerate() {
                let row = &mut row[..run.len()];
                self.decode(photograph, start, row);
                if can_clip {
                    self.find_clipped(photograph, start, row, &mut clipped[photograph * stride / LANES..]);
                }
                self.correct(photograph, start, row);
            }
            work(start, Samples { values: &values, stride, len: run.len(), clipped: &clipped });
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

/// Divides a run of pixels by the bilinear interpolation of `grid`.
fn divide_by_grid(grid: ndarray::ArrayView2<f32>, [rows, cols]: Shape, start: usize, mut values: &mut [f32]) {
    let (last_row, last_col) = (grid.nrows() - 1, grid.ncols() - 1);
    let nodes_per_row = last_row as f32 / (rows - 1).max(1) as f32;
    let nodes_per_col = last_col as f32 / (cols - 1).max(1) as f32;
    let (mut y, mut x) = (start / cols, start % cols);
    while !values.is_empty() {
        let (down, node) = (y as f32 * nodes_per_row, (x as f32 * nodes_per_col) as usize);
        let (above, next_node) = (down as usize, ((node + 1) as f32 / nodes_per_col).ceil() as usize);
        let [left, right] = [node, node + 1].map(|node| {
            let [a, b] = [above, above + 1].map(|row| grid[[row.min(last_row), node.min(last_col)]]);
            a + (b - a) * down.fract()
        });
        let len = values.len().min(next_node.clamp(x + 1, cols) - x);
        let (run, rest) = values.split_at_mut(len);
        let slope = (right - left) * nodes_per_col;
        let first = left + (right - left) * (x as f32 * nodes_per_col - node as f32);
        vectorized!(_ => for (i, value) in run.iter_mut().enumerate() {
            *value /= first + slope * i as i32 as f32;
        });
        (y, x, values) = (y + (x + len) / cols, (x + len) % cols, rest);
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
