//! The pieces into which a level is cut.

use std::ops::Range;

use crate::filter::tiling::Tiler;
use crate::image::Shape;
use crate::inspect::fields::Fields;
use crate::runtime::parallel::spans;

/// The longest side of a tile, which is the area whose activity counts as typical.
const SIDE: usize = 256;
/// The reach of the longest chain of filters.
pub(super) const MARGIN: usize = 16;
/// Rows that are read above and below a stripe: the margin, and what a cell at the frame's edge mirrors.
const HALO: usize = MARGIN + 4;
/// A stripe has as many rows of tiles as make about so many pixels, and at least one.
const STRIPE_PIXELS: usize = 1 << 19;

/// A rectangle of one level.
#[derive(Debug, Clone)]
pub(super) struct Tile {
    pub rows: Range<usize>,
    pub cols: Range<usize>,
}

impl Tile {
    /// Tiles of nearly equal size that cover a plane. Each starts on a multiple of 16.
    pub fn covering(shape: Shape) -> Vec<Self> {
        let tiles = Tiler::new(SIDE, 0).tiles(shape).into_iter();
        tiles.map(|[down, across]| Self { rows: down.core, cols: across.core }).collect()
    }

    pub fn shape(&self) -> Shape {
        [self.rows.len(), self.cols.len()]
    }
}

/// Some whole rows of tiles of one level.
pub struct Stripe<'a> {
    pub level: usize,
    /// They reach beyond the `rows` as far as [`Self::rows_of`] says.
    pub fields: Fields<'a>,
    /// The row of the level at which the fields begin.
    pub top: usize,
    pub rows: Range<usize>,
}

impl Stripe<'_> {
    /// For each stripe of a level of this shape, its own rows and those that it reads.
    pub fn rows_of([rows, cols]: Shape) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
        let side = Tile::covering([rows, 1])[0].rows.len();
        let height = side * (STRIPE_PIXELS / (side * cols)).max(1);
        spans(rows, height)
            .map(move |own| (own.clone(), own.start.saturating_sub(HALO)..rows.min(own.end + HALO)))
    }
}
