//! The bank of Gabor filters and its features (thesis 5.4 and 5.5).

use ndarray::{ArrayViewMut2, ArrayViewMut3};

use super::fft::Spectrum;
use super::gabor::{COARSEST_STEP, Channel};
use super::gaussian::SAMPLES_PER_SIGMA;
use super::resample::{Kernel, Taps};
use super::tiling::{Span, Tile, Tiler, split_cores};
use crate::image::Image;
use crate::image::{Border, Plane, Shape, View};
use crate::runtime::error::{Error, Result, expect_range, expect_shape};
use crate::runtime::parallel::{for_each, map};
use crate::runtime::simd::*;

/// Standard deviations of each channel's gain that its window of the spectrum holds.
const WINDOW_SIGMAS: f32 = 3.5;
/// Standard deviations of a filter's envelope, with the smoothing, that a tile reads around its core.
const HALO_SIGMAS: f32 = 3.8;
/// In pixels. Tiles are several halos wide, so this bounds their memory.
const LONGEST_REACH: f32 = 2048.0;
/// Cells kept around a tile's core, for cubic interpolation.
const MARGIN: usize = 2;

/// Gabor filters in quadrature, each followed by its magnitude and a Gaussian.
///
/// Smoothed features are narrow in frequency, so they are computed on a grid of cells and enlarged last.
#[derive(Debug, Clone)]
pub struct GaborBank {
    channels: Vec<Channel>,
    smoothing: f32,
    cell: usize,
    tiler: Tiler,
    border: Border,
}

impl GaborBank {
    /// Frequencies are in cycles per pixel, bandwidths in octaves and degrees, and `smoothing` in pixels.
    pub fn new(
        frequencies: &[f32],
        orientations: &[f32],
        [octaves, degrees]: [f32; 2],
        smoothing: f32,
        border: Border,
    ) -> Result<Self> {
        for &f in frequencies {
            expect_range(
                "a frequency",
                f.into(),
                f > 0.0 && f <= 0.5,
                "above 0 and at most 0.5 cycles per pixel",
            )?;
        }
        for &angle in orientations {
            expect_range("an orientation", angle.into(), true, "a number of degrees")?;
        }
        expect_range(
            "the frequency bandwidth",
            octaves.into(),
            octaves > 0.0 && octaves <= 8.0,
            "above 0 and at most 8 octaves",
        )?;
        expect_range(
            "the angular bandwidth",
            degrees.into(),
            degrees > 0.0 && degrees < 180.0,
            "between 0 and 180 degrees",
        )?;
        expect_range("smoothing", smoothing.into(), smoothing >= 0.0, "0 or more pixels")?;
        let channels: Vec<Channel> = frequencies
            .iter()
            .flat_map(|&f| orientations.iter().map(move |&angle| Channel::new(f, angle, octaves, degrees)))
            .collect();
        let extent = channels.iter().map(Channel::extent).reduce(f32::max).ok_or(Error::Empty("the bank"))?;
        let reach = HALO_SIGMAS * extent.hypot(smoothing);
        let allowed = "at most 2048: raise the lowest frequency or the bandwidths, or smooth less";
        expect_range("the filters' reach in pixels", reach.round().into(), reach <= LONGEST_REACH, allowed)?;
        let halo = (reach.ceil() as usize).next_multiple_of(COARSEST_STEP);
        let cell = 1 << ((smoothing / SAMPLES_PER_SIGMA) as usize).clamp(1, COARSEST_STEP).ilog2();
        Ok(Self { channels, smoothing, cell, tiler: Tiler::for_transforms(halo, halo, border), border })
    }

    /// The thesis's twelve channels (5.5.2).
    pub fn thesis(border: Border) -> Self {
        let frequencies = [25.0 / 512.0, 50.0 / 512.0, 100.0 / 512.0];
        Self::new(&frequencies, &[0.0, 45.0, 90.0, 135.0], [1.0, 45.0], 12.0, border)
            .expect("valid constants")
    }

    /// How many features a pixel has.
    pub fn channels(&self) -> usize {
        self.channels.len()
    }

    /// Writes one plane of features for each channel, frequency-major.
    pub fn features(&self, image: Image, out: ArrayViewMut3<f32>) -> Result<()> {
        let [rows, cols] = image.shape();
        expect_shape("the output", out.shape(), &[self.channels(), rows, cols])?;
        if !out.is_standard_layout() {
            return Err(Error::Layout("the output"));
        }
        let (tiles, mean) = (self.tiles(image.shape()), image.mean());
        for_each(tiles.iter().zip(split_cores(out, &tiles, 1)), |(tile, mut out)| {
            let (cells, taps) = (self.cells(image, mean, tile), self.enlarging(tile));
            for_each(cells.iter().zip(out.outer_iter_mut()), |(cells, out)| {
                enlarge_into(cells.view(), &taps, out)
            });
        });
        Ok(())
    }

    pub(crate) fn tiles(&self, shape: Shape) -> Vec<Tile> {
        self.tiler.tiles(shape)
    }

    /// The index of each cell within a span's core, and the pixel at its centre.
    pub(crate) fn cell_centres(&self, span: &Span) -> impl Iterator<Item = (usize, usize)> {
        (MARGIN..).zip(span.core.clone().skip(self.cell.min(span.core.len()) / 2).step_by(self.cell))
    }

    /// The features of one tile on its grid of cells. Removing the image's mean is a gain of 0 at zero frequency.
    pub(crate) fn cells(&self, image: Image, mean: f32, tile: &Tile) -> Vec<Plane> {
        let [down, across] = tile;
        let spectrum = Spectrum::of([down.len, across.len], |y, row| {
            image.read_row(down.origin + y as isize, across.origin, self.border, row);
            each_lane!(row, value, || value - mean);
        });
        map_evenly(&self.channels, |channel| {
            let step = channel.step(WINDOW_SIGMAS).min(self.cell);
            let taps = tile.each_ref().map(|span| {
                let first = (span.inset() + self.cell / 2) as f32 - (MARGIN * self.cell) as f32;
                let (len, kernel) =
                    (span.core.len().div_ceil(self.cell) + 2 * MARGIN, self.smoothing / step as f32);
                Taps::shrinking(
                    len,
                    first / step as f32,
                    self.cell / step,
                    Kernel::Gaussian(kernel),
                    Border::Wrap,
                )
            });
            channel.smoothed_magnitude(&spectrum, step, &taps)
        })
    }

    /// The side of a cell, and the margin of cells around a tile's core.
    pub(crate) fn grid(&self) -> (usize, usize) {
        (self.cell, MARGIN)
    }

    /// From a tile's cells to the pixels of its core.
    pub(crate) fn enlarging(&self, tile: &Tile) -> [Taps; 2] {
        let start = MARGIN as f32 - (self.cell / 2) as f32 / self.cell as f32;
        tile.each_ref().map(|span| Taps::enlarging(span.core.len(), start, self.cell, Kernel::Cubic))
    }
}

/// [`map`] over items that grow in cost, with the dearest at both ends of the queue, where threads start.
pub(crate) fn map_evenly<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let order = (0..items.len()).step_by(2).rev().chain((1..items.len()).step_by(2));
    let mut results = map(order, |index| (index, work(&items[index])));
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

fn enlarge_into(cells: View, [down, across]: &[Taps; 2], mut out: ArrayViewMut2<f32>) {
    let rows = out.rows_mut().into_iter().filter_map(|row| row.into_slice());
    down.apply(across.horizontally(cells).view(), 0, rows);
}
