//! What both segmenters share: the work goes tile by tile.

use ndarray::{ArrayViewMut2, s};

use crate::filter::Tile;
use crate::filter::resample::{Kernel, Taps, enlarge};
use crate::filter::tiling::split_cores;
use crate::image::Image;
use crate::image::{Plane, Shape, View};
use crate::runtime::error::{Error, Result, expect_shape};
use crate::runtime::parallel::for_each;

/// A label for each pixel, and two values for each cell.
pub struct Outputs<'a> {
    /// The index of a class, or -1 for none of them.
    pub labels: ArrayViewMut2<'a, i16>,
    /// For each cell, the chance that its label is right.
    pub confidence: ArrayViewMut2<'a, f32>,
    /// For each cell, how unlike its class it is. Above 1 is strange.
    pub novelty: ArrayViewMut2<'a, f32>,
}

impl Outputs<'_> {
    /// The same arrays, for a call that takes them.
    pub(super) fn reborrowed(&mut self) -> Outputs<'_> {
        let Self { labels, confidence, novelty } = self;
        Outputs { labels: labels.view_mut(), confidence: confidence.view_mut(), novelty: novelty.view_mut() }
    }

    pub(super) fn check(&self, shape: Shape, cell: usize) -> Result<()> {
        expect_shape("the labels", self.labels.shape(), &shape)?;
        for cells in [&self.confidence, &self.novelty] {
            expect_shape("a map of cells", cells.shape(), &shape.map(|len| len.div_ceil(cell)))?;
        }
        if self.labels.is_standard_layout() { Ok(()) } else { Err(Error::Layout("the labels")) }
    }

    /// Calls `label(tile, the outputs of its core)` for every tile, on all threads, and keeps what it returns.
    pub(super) fn fill_tiles<T: Send>(
        self,
        shape: Shape,
        tiles: &[Tile],
        cell: usize,
        label: impl Fn(&Tile, Outputs) -> T + Sync,
    ) -> Result<Vec<T>> {
        self.check(shape, cell)?;
        let cells =
            split_cores(self.confidence, tiles, cell).into_iter().zip(split_cores(self.novelty, tiles, cell));
        let parts = split_cores(self.labels, tiles, 1).into_iter().zip(cells);
        let parts = parts.map(|(labels, (confidence, novelty))| Outputs { labels, confidence, novelty });
        let mut results: Vec<Option<T>> = tiles.iter().map(|_| None).collect();
        let work = tiles.iter().zip(parts).zip(&mut results);
        for_each(work, |((tile, out), result)| *result = Some(label(tile, out)));
        Ok(results.into_iter().flatten().collect())
    }

    /// Copies the cells from `[top, left]` on.
    pub(super) fn keep(&mut self, confidence: &Plane, novelty: &Plane, [top, left]: [usize; 2]) {
        for (out, cells) in [(&mut self.confidence, confidence), (&mut self.novelty, novelty)] {
            let (rows, cols) = out.dim();
            out.assign(&cells.view().array().slice(s![top..top + rows, left..left + cols]));
        }
    }
}

/// A classifier that is ready for one light.
pub trait Labeller: Sync {
    /// The tiles of an image, row by row.
    fn tiles(&self, shape: Shape) -> Vec<Tile>;

    /// The side in pixels of the cells of [`Outputs`].
    fn cell(&self) -> usize;

    /// Fills the outputs of one tile's core.
    #[doc(hidden)]
    fn label_tile(&self, image: Image, tile: &Tile, out: Outputs);

    /// Labels every pixel.
    fn segment(&self, image: Image, out: Outputs) -> Result<()> {
        let tiles = self.tiles(image.shape());
        out.fill_tiles(image.shape(), &tiles, self.cell(), |tile, out| self.label_tile(image, tile, out))
            .map(drop)
    }

    /// One tile of a larger image, from a `window` that holds just the pixels that the tile reads.
    fn segment_window(&self, window: Image, tile: &Tile, out: Outputs) -> Result<()> {
        expect_shape("the window", &window.shape(), &[tile[0].len, tile[1].len])?;
        out.check([tile[0].core.len(), tile[1].core.len()], self.cell())?;
        self.label_tile(window, &[tile[0].cut_out(), tile[1].cut_out()], out);
        Ok(())
    }
}

/// Interpolates a map of cells to the pixels of `shape`.
pub fn enlarge_cells(cells: View, cell: usize, shape: Shape, out: &mut [f32]) -> Result<()> {
    expect_shape("the map of cells", &cells.shape(), &shape.map(|len| len.div_ceil(cell.max(1))))?;
    expect_shape("the output", &[out.len()], &[shape[0] * shape[1]])?;
    enlarge(cells, &shape.map(|len| Taps::enlarging(len, -0.5, cell.max(1), Kernel::Tent(1.0))), out);
    Ok(())
}
