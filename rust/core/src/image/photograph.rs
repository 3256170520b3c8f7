//! One photograph of any stored type and strides, read a row at a time.

use ndarray::{ArrayBase, ArrayView3, Axis, Ix3, ViewRepr, s};

use super::colour::{LUMINANCE, split_channels};
use super::encoding::{Encoding, Level};
use super::plane::{Border, Plane, Shape, View, Window};
use crate::runtime::buffer::Buffer;
use crate::runtime::error::{Error, Result, expect_shape};
use crate::runtime::parallel::{band_rows, for_each, for_rows, total};
use crate::runtime::simd::*;

/// An `ArrayView3`. With its element spelt out, its lifetime may shrink, as that of a slice does.
pub type Stored<'a, T> = ArrayBase<ViewRepr<&'a T>, Ix3, T>;

/// The stored pixels of one photograph: rows, columns, and one or three channels.
#[derive(Debug, Clone, Copy)]
pub enum Pixels<'a> {
    /// Bytes.
    U8(Stored<'a, u8>),
    /// Sixteen bits.
    U16(Stored<'a, u16>),
    /// Single precision.
    F32(Stored<'a, f32>),
    /// Double precision.
    F64(Stored<'a, f64>),
}

macro_rules! any_pixels {
    ($pixels:expr, $array:ident => $body:expr) => {
        match $pixels {
            Pixels::U8($array) => $body,
            Pixels::U16($array) => $body,
            Pixels::F32($array) => $body,
            Pixels::F64($array) => $body,
        }
    };
}

impl Pixels<'_> {
    /// Of the stored type: 8, 16, or 32 for floats.
    pub fn bits(&self) -> u8 {
        match self {
            Self::U8(_) => 8,
            Self::U16(_) => 16,
            Self::F32(_) | Self::F64(_) => 32,
        }
    }
}

/// A photograph that is never copied whole. Pixels that are not finite read as a near one that is.
#[derive(Debug, Clone, Copy)]
pub struct Image<'a> {
    pixels: Pixels<'a>,
    encoding: Encoding,
}

impl<'a> From<View<'a>> for Image<'a> {
    fn from(view: View<'a>) -> Self {
        Self { pixels: Pixels::F32(view.array().insert_axis(Axis(2))), encoding: Encoding::LINEAR }
    }
}

impl<'a> Image<'a> {
    /// Fails if there are no pixels, or the channels are neither one nor three.
    pub fn new(pixels: Pixels<'a>, encoding: Encoding) -> Result<Self> {
        if any_pixels!(pixels, array => array.is_empty()) {
            return Err(Error::Empty("the image"));
        }
        let channels = any_pixels!(pixels, array => array.dim().2);
        expect_shape("a pixel", &[channels], &[if channels == 1 { 1 } else { 3 }])?;
        Ok(Self { pixels, encoding })
    }

    /// Rows and columns.
    pub fn shape(&self) -> Shape {
        any_pixels!(self.pixels, array => [array.dim().0, array.dim().1])
    }

    /// Whether it has red, green and blue.
    pub fn has_colour(&self) -> bool {
        any_pixels!(self.pixels, array => array.dim().2 == 3)
    }

    /// Its stored levels, and what they mean.
    pub(crate) fn stored(&self) -> (Pixels<'a>, Encoding) {
        (self.pixels, self.encoding)
    }

    /// Linear red, green and blue of row `y` of an image in colour. Values that are not finite stay so.
    pub(crate) fn read_colours(&self, y: usize, out: [&mut [f32]; 3]) {
        any_pixels!(self.pixels, array => {
            with_run(array, y, 0..self.shape()[1], |levels| split_channels(levels, self.encoding, out))
        })
    }

    /// The stored levels of row `y` as floats, with their channels interleaved.
    pub(crate) fn read_levels(&self, y: usize, out: &mut [f32]) {
        any_pixels!(self.pixels, array => {
            with_run(array, y, 0..self.shape()[1], |levels| Encoding::LINEAR.decode(levels, out))
        })
    }

    /// A rectangle of it, which must lie inside it and hold a pixel.
    pub fn window(&self, [rows, cols]: &Window) -> Self {
        let part = s![rows.clone(), cols.clone(), ..];
        let pixels = match self.pixels {
            Pixels::U8(array) => Pixels::U8(array.slice_move(part)),
            Pixels::U16(array) => Pixels::U16(array.slice_move(part)),
            Pixels::F32(array) => Pixels::F32(array.slice_move(part)),
            Pixels::F64(array) => Pixels::F64(array.slice_move(part)),
        };
        Self { pixels, ..*self }
    }

    /// Red, green and blue as grey images, or the image itself if it is grey.
    pub(crate) fn channels(&self) -> Vec<Self> {
        let one = |channel: usize| {
            let part = s![.., .., channel..=channel];
            match self.pixels {
                Pixels::U8(array) => Pixels::U8(array.slice_move(part)),
                Pixels::U16(array) => Pixels::U16(array.slice_move(part)),
                Pixels::F32(array) => Pixels::F32(array.slice_move(part)),
                Pixels::F64(array) => Pixels::F64(array.slice_move(part)),
            }
        };
        (0..if self.has_colour() { 3 } else { 1 }).map(|k| Self { pixels: one(k), ..*self }).collect()
    }

    /// The linear luminance, and red and blue over it unless the image has one channel.
    ///
    /// A luminance that is not finite stays so. Such a pixel, and a black one, has the chroma of grey.
    pub fn luminance_and_chroma(&self) -> (Plane, Option<[Plane; 2]>) {
        let (shape, mut luminance) = (self.shape(), Plane::scratch(self.shape()));
        if !self.has_colour() {
            let decode =
                |y, row: &mut _| any_pixels!(self.pixels, array => self.decode_run(array, y, 0, row));
            for_rows(&mut luminance, shape[1], decode);
            return (luminance, None);
        }
        let [mut reds, mut blues] = [(); 2].map(|_| Plane::scratch(shape));
        let (cols, band) = (shape[1], band_rows(shape[1]));
        let bands = reds.chunks_mut(band * cols).zip(blues.chunks_mut(band * cols));
        for_each(luminance.chunks_mut(band * cols).zip(bands).enumerate(), |(k, (greys, (reds, blues)))| {
            let rows = greys.chunks_mut(cols).zip(reds.chunks_mut(cols).zip(blues.chunks_mut(cols)));
            for (y, (grey, (red, blue))) in (k * band..).zip(rows) {
                any_pixels!(self.pixels, array => self.decode_colour(array, y, 0, [red, grey, blue]));
                for channel in [red, blue] {
                    each_lane!(channel, value, |grey| (grey.is_finite() & grey.simd_gt(f32::MIN_POSITIVE))
                        .select(value / grey, splat(grey.simd, 1.0)));
                }
            }
        });
        (luminance, Some([reds, blues]))
    }

    /// The linear luminance of a run of pixels.
    fn decode_run<T: Level>(&self, array: ArrayView3<T>, y: usize, x: usize, out: &mut [f32]) {
        if self.has_colour() {
            let [mut red, mut blue] = [(); 2].map(|_| Buffer::scratch(out.len()));
            return self.decode_colour(array, y, x, [&mut red, out, &mut blue]);
        }
        with_run(array, y, x..x + out.len(), |levels| self.encoding.decode(levels, out));
    }

    /// Linear red, luminance and blue.
    fn decode_colour<T: Level>(
        &self,
        array: ArrayView3<T>,
        y: usize,
        x: usize,
        [red, grey, blue]: [&mut [f32]; 3],
    ) {
        with_run(array, y, x..x + grey.len(), |levels| {
            split_channels(levels, self.encoding, [red, grey, blue])
        });
        each_lane!(grey, green, |red, blue| red
            .mul_add(LUMINANCE[0], green.mul_add(LUMINANCE[1], blue * LUMINANCE[2])));
    }

    /// The luminance of a rectangle, and its red and blue at half the size unless it is grey.
    ///
    /// The sides of `shape` are even. Past the image's end, its last pixels are mirrored.
    pub(crate) fn read_with_colour(
        &self,
        [top, left]: [usize; 2],
        shape: Shape,
    ) -> (Plane, Option<[Plane; 2]>) {
        /// A colour file of a grey image has red and blue within this share of the luminance.
        const NEUTRAL: f64 = 1e-4;
        const ROWS: usize = 16;
        if !self.has_colour() {
            return (self.read([top as isize, left as isize], shape, Border::Reflect), None);
        }
        let ([rows, cols], half) = (self.shape(), shape.map(|len| len / 2));
        let (width, mut luminance) = (shape[1].min(cols - left), Plane::scratch(shape));
        let [mut reds, mut blues] = [(); 2].map(|_| Plane::scratch(half));
        let halves = reds.chunks_mut(ROWS / 2 * half[1]).zip(blues.chunks_mut(ROWS / 2 * half[1]));
        for_each(
            luminance.chunks_mut(ROWS * shape[1]).zip(halves).enumerate(),
            |(band, (greys, (reds, blues)))| {
                let [mut red, mut blue] = [(); 2].map(|_| Plane::scratch([2, shape[1]]));
                for (i, grey) in greys.chunks_mut(shape[1]).enumerate() {
                    let y = Border::Reflect.index((top + band * ROWS + i) as isize, rows);
                    self.prefetch(y + 1, left..left + width);
                    let [r, b] = [red.row_mut(i % 2), blue.row_mut(i % 2)];
                    any_pixels!(self.pixels, array => self.decode_colour(array, y, left, [&mut r[..width], &mut grey[..width], &mut b[..width]]));
                    if matches!(self.pixels, Pixels::F32(_) | Pixels::F64(_))
                        && !sum(&grey[..width]).is_finite()
                    {
                        self.read_run(y, left, &mut grey[..width]);
                        for channel in [&mut *r, &mut *b] {
                            each_lane!(&mut channel[..width], value, |grey| value
                                .is_finite()
                                .select(value, grey));
                        }
                    }
                    for row in [r, grey, b] {
                        (width..row.len())
                            .for_each(|x| row[x] = row[Border::Reflect.index(x as isize, width)]);
                    }
                    if i % 2 == 1 {
                        halve_rows([red.row(0), red.row(1)], &mut reds[i / 2 * half[1]..][..half[1]]);
                        halve_rows([blue.row(0), blue.row(1)], &mut blues[i / 2 * half[1]..][..half[1]]);
                    }
                }
            },
        );
        let alike = |(reds, blues): (&[f32], &[f32])| {
            let mut gaps = Buffer::scratch(reds.len());
            each_lane!(&mut gaps, |reds, blues| reds - blues);
            dot(&gaps, &gaps) <= NEUTRAL * NEUTRAL * dot(reds, reds)
        };
        let is_grey = reds.chunks(ROWS * half[1]).zip(blues.chunks(ROWS * half[1])).all(alike)
            && (reds.view().mean() - luminance.view().mean()).abs() <= NEUTRAL * reds.view().mean();
        (luminance, (!is_grey).then_some([reds, blues]))
    }

    /// Fetches some `columns` of a row, if the image has that row and they lie side by side.
    fn prefetch(&self, y: usize, columns: std::ops::Range<usize>) {
        any_pixels!(self.pixels, array => if y < array.dim().0 {
            prefetch(array.slice(s![y, columns, ..]).as_slice_memory_order().unwrap_or_default());
        })
    }

    fn read_run(&self, y: usize, x: usize, out: &mut [f32]) {
        for step in [0, -1, 1, -2, 2, -4, 4] {
            let y = Border::Reflect.index(y as isize + step, self.shape()[0]);
            any_pixels!(self.pixels, array => self.decode_run(array, y, x, out));
            if matches!(self.pixels, Pixels::U8(_) | Pixels::U16(_)) || sum(out).is_finite() {
                return;
            }
            if let Some(mut last) = out.iter().copied().find(|value| value.is_finite()) {
                for value in out {
                    last = if value.is_finite() { *value } else { last };
                    *value = last;
                }
                return;
            }
        }
        out.fill(0.0);
    }

    /// Linear values of row `y` from column `x`, either of which may lie outside the image.
    pub(crate) fn read_row(&self, y: isize, mut x: isize, border: Border, mut out: &mut [f32]) {
        let [rows, cols] = self.shape();
        let y = border.index(y, rows);
        while !out.is_empty() {
            let from = border.index(x, cols);
            let mirrored = border == Border::Reflect && x.div_euclid(cols as isize) % 2 != 0;
            let len = out.len().min(if mirrored { from + 1 } else { cols - from });
            let (run, rest) = out.split_at_mut(len);
            self.read_run(y, if mirrored { from + 1 - len } else { from }, run);
            if mirrored {
                run.reverse();
            }
            (x, out) = (x + len as isize, rest);
        }
    }

    /// Linear values of a rectangle that may reach outside the image.
    pub(crate) fn read(&self, [top, left]: [isize; 2], shape: Shape, border: Border) -> Plane {
        let mut plane = Plane::scratch(shape);
        for_rows(&mut plane, shape[1], |y, row| self.read_row(top + y as isize, left, border, row));
        plane
    }

    /// All the linear values, into a row-major array of the image's shape.
    pub fn decode_into(&self, out: &mut [f32]) -> Result<()> {
        let [rows, cols] = self.shape();
        expect_shape("the output", &[out.len()], &[rows * cols])?;
        for_rows(out, cols, |y, row| self.read_run(y, 0, row));
        Ok(())
    }

    /// The pixels themselves, where they already are linear, finite and contiguous floats.
    pub(crate) fn as_view(&self) -> Option<View<'a>> {
        let Pixels::F32(array) = self.pixels else { return None };
        let view = View::try_from(array.index_axis_move(Axis(2), 0))
            .ok()
            .filter(|_| self.encoding == Encoding::LINEAR && !self.has_colour())?;
        let [all] = total(view.values.len(), 1 << 17, |span| [sum(&view.values[span])]);
        all.is_finite().then_some(view)
    }

    /// Of the linear luminance.
    pub fn mean(&self) -> f32 {
        (self.total() / self.shape().iter().product::<usize>() as f64) as f32
    }

    /// Summed row by row, so bands of whole rows add up to the same.
    pub fn total(&self) -> f64 {
        let [rows, cols] = self.shape();
        let [all] = total(rows, band_rows(cols), |band| {
            let mut row = vec![0.0; cols];
            let sums = band.map(|y| {
                self.read_run(y, 0, &mut row);
                sum(&row)
            });
            [sums.sum()]
        });
        all
    }
}

/// Calls `work` on the interleaved levels of some columns of a row, copied only if they are not contiguous.
pub(crate) fn with_run<T: Level>(
    array: ArrayView3<T>,
    y: usize,
    columns: std::ops::Range<usize>,
    work: impl FnOnce(&[T]),
) {
    let (row, channels) = (array.index_axis(Axis(0), y), array.dim().2);
    match row.as_slice() {
        Some(levels) => work(&levels[columns.start * channels..columns.end * channels]),
        // Frames of BGR and of RGBA are common, and the general copy is slow.
        None if channels == 3 => {
            let pixels: Vec<[T; 3]> = match row.as_slice_memory_order().filter(|_| row.strides() == [3, -1]) {
                Some(bgr) => bgr.as_chunks().0[columns].iter().map(|&[b, g, r]| [r, g, b]).collect(),
                None => columns.map(|x| [row[[x, 0]], row[[x, 1]], row[[x, 2]]]).collect(),
            };
            work(pixels.as_flattened())
        }
        None => work(row.slice(s![columns, ..]).as_standard_layout().as_slice().expect("it was made so")),
    }
}

/// The mean of each two pixels by two, from a pair of rows.
pub(crate) fn halve_rows([upper, lower]: [&[f32]; 2], out: &mut [f32]) {
    vectorized!(simd => for x in steps(out.len()) {
        let left = load(simd, upper, 2 * x) + load(simd, lower, 2 * x);
        let right = load(simd, upper, 2 * x + LANES) + load(simd, lower, 2 * x + LANES);
        store(pair_sums(left, right) * 0.25, out, x);
    })
}
