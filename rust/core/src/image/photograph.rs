//! One photograph of any stored type and strides, read a row at a time.

use ndarray::{ArrayView2, s};

use super::encoding::{Encoding, Level};
use super::plane::{Border, Plane, Shape, View};
use crate::runtime::error::{Error, Result, expect_shape};
use crate::runtime::parallel::{band_rows, for_rows, total};
use crate::runtime::simd::sum;

/// The stored pixels of one photograph.
#[derive(Debug, Clone, Copy)]
pub enum Pixels<'a> {
    U8(ArrayView2<'a, u8>),
    U16(ArrayView2<'a, u16>),
    F32(ArrayView2<'a, f32>),
    F64(ArrayView2<'a, f64>),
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

/// A photograph that is never copied whole. Pixels that are not finite read as a near one that is.
#[derive(Debug, Clone, Copy)]
pub struct Image<'a> {
    pixels: Pixels<'a>,
    encoding: Encoding,
}

impl<'a> From<View<'a>> for Image<'a> {
    fn from(view: View<'a>) -> Self {
        Self { pixels: Pixels::F32(view.array()), encoding: Encoding::LINEAR }
    }
}

impl<'a> Image<'a> {
    pub fn new(pixels: Pixels<'a>, encoding: Encoding) -> Result<Self> {
        if any_pixels!(pixels, array => array.is_empty()) {
            return Err(Error::Empty("the image"));
        }
        Ok(Self { pixels, encoding })
    }

    pub fn shape(&self) -> Shape {
        any_pixels!(self.pixels, array => array.dim().into())
    }

    fn decode_run<T: Level>(&self, array: ArrayView2<T>, y: usize, x: usize, out: &mut [f32]) {
        let row = array.row(y);
        match row.as_slice() {
            Some(levels) => self.encoding.decode(&levels[x..x + out.len()], out),
            None => self.encoding.decode(&row.slice(s![x..x + out.len()]).to_vec(), out),
        }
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
        let view = View::try_from(array).ok().filter(|_| self.encoding == Encoding::LINEAR)?;
        let [all] = total(view.values.len(), 1 << 17, |span| [sum(&view.values[span])]);
        all.is_finite().then_some(view)
    }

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
