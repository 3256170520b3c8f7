//! What is known of a part at each pixel, and the step from one level of its pyramid to the next.

use crate::filter::resample::{Kernel, Taps, shrink};
use crate::image::{Border, Shape, View};
use crate::runtime::error::{Result, expect_shape};
use crate::runtime::parallel::for_runs;
use crate::runtime::simd::*;

/// One level of a part's pyramid. All planes have one shape.
#[derive(Debug, Clone, Copy)]
pub struct Fields<'a> {
    pub(super) brightness: View<'a>,
    pub(super) slopes: Option<[View<'a>; 2]>,
    pub(super) chroma: Option<[View<'a>; 2]>,
    pub(super) cover: Option<View<'a>>,
}

impl<'a> Fields<'a> {
    /// From log brightness, the slopes p and q, the chroma, and a `cover` that is 1 where a pixel lies wholly on
    /// the part.
    pub fn new(
        brightness: View<'a>,
        slopes: Option<[View<'a>; 2]>,
        chroma: Option<[View<'a>; 2]>,
        cover: Option<View<'a>>,
    ) -> Result<Self> {
        for plane in slopes.iter().chain(&chroma).flatten().chain(&cover) {
            expect_shape("a field of the part", &plane.shape(), &brightness.shape())?;
        }
        Ok(Self { brightness, slopes, chroma, cover })
    }

    /// Rows and columns.
    pub fn shape(&self) -> Shape {
        self.brightness.shape()
    }
}

/// `ln(linear / mean + floor)`, which no change of exposure alters. `floor` keeps the noise of shadows small.
pub fn log_brightness(linear: View, mean: f32, floor: f32, out: &mut [f32]) -> Result<()> {
    expect_shape("the output", &[out.len()], &[linear.values.len()])?;
    let gain = mean.max(f32::MIN_POSITIVE).recip();
    for_runs(out, |span, out| {
        let linear = &linear.values[span];
        each_lane!(out, |linear| ln((linear.max(0.0) * gain).min(f32::MAX) + floor));
    });
    Ok(())
}

/// The next level of a pyramid: each pixel stands for 2 x 2, and odd sides round up.
pub fn halve(source: View, out: &mut [f32]) -> Result<()> {
    let [rows, cols] = source.shape().map(|len| len.div_ceil(2));
    expect_shape("the output", &[out.len()], &[rows * cols])?;
    let taps = [rows, cols].map(|len| Taps::shrinking(len, 0.5, 2, Kernel::Tent(2.0), Border::Reflect));
    out.copy_from_slice(&shrink(source, &taps));
    Ok(())
}
