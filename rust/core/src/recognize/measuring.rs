//! The default recognizer's features, for models of the user's own.

use ndarray::Array3;

use super::conversion::{Converted, of_photograph};
use super::piece::{Kind, Measured, Piece, mean};
use crate::features::descriptor::colour::{self, COLOUR_FEATURES};
use crate::features::patches::{SIDES, TOO_SMALL, cover, tiles};
use crate::image::Window;
use crate::runtime::error::{Result, expect_range};
use crate::runtime::memory::filled;
use crate::runtime::parallel::for_each;
use crate::source::{Recovery, Source, SurfaceMaps};

/// In pixels. Smaller cells would all see much the same window.
const LEAST_CELL: usize = 8;
/// The share of a cell that must lie in the mask.
const LEAST_COVER: f32 = 0.5;

/// Numbers that tell materials apart, and that a turn or the exposure leaves alone.
#[derive(Debug, Clone, PartialEq)]
pub struct Features {
    /// Those of texture, which differ between photographs and surfaces; then those of colour.
    pub names: Vec<String>,
    /// Rows of cells, columns of cells, and features. They are NaN in a cell that lies outside the mask.
    pub values: Array3<f32>,
}

/// The features of each square `cell` of so many pixels, or without one, of the whole as one cell.
///
/// A cell is measured on at least 64 x 64 pixels around it. A capture is measured on its surface.
pub fn features(source: &Source, cell: Option<usize>) -> Result<Features> {
    let of_surface = |maps: SurfaceMaps| of_piece(Converted::new(maps, None)?.piece(), cell);
    match source {
        Source::Photograph(photograph) => of_piece(of_photograph(photograph, None)?.piece(), cell),
        Source::Capture(capture) => capture.with_surface(Recovery::MATTE, of_surface),
        Source::Surface(maps) => of_surface(*maps),
    }
}

fn of_piece(piece: Piece, cell: Option<usize>) -> Result<Features> {
    let names = [piece.kind().feature_names(), COLOUR_FEATURES.map(String::from).to_vec()].concat();
    let (shape, values) = match cell {
        Some(cell) => of_cells(piece, cell, names.len())?,
        None => {
            // A surface's spectra depend on the size of its tiles, and the smallest suit sources of any size.
            let sizes = if piece.kind() == Kind::Surface { 1 } else { SIDES.len() };
            let (_, Measured { features, colour, .. }) = Measured::of_whole(&[piece], sizes)?;
            ([1, 1], [&features[..], &colour.unwrap_or_else(colour::grey)].concat())
        }
    };
    let values =
        Array3::from_shape_vec([shape[0], shape[1], names.len()], values).expect("each cell has all");
    Ok(Features { names, values })
}

fn of_cells(piece: Piece, cell: usize, depth: usize) -> Result<([usize; 2], Vec<f32>)> {
    expect_range("the cell", cell as f64, cell >= LEAST_CELL, "8 pixels or more")?;
    let (shape, grid) = (piece.shape(), piece.shape().map(|len| len.div_ceil(cell)));
    let seen = shape.map(|len| cell.max(SIDES[0]).min(len));
    let size = SIDES.iter().rposition(|&side| side <= seen[0].min(seen[1])).ok_or(TOO_SMALL)?;
    let within = tiles(seen, None, SIDES[size], usize::MAX);
    let mut values = filled(grid[0] * grid[1] * depth, f32::NAN);
    for_each(values.chunks_mut(depth).enumerate(), |(index, out)| {
        let first = [index / grid[1] * cell, index % grid[1] * cell];
        let own: Window = [0, 1].map(|axis| first[axis]..shape[axis].min(first[axis].saturating_add(cell)));
        if cover(piece.mask, shape[1], &own) < LEAST_COVER {
            return;
        }
        // About the cell's middle, but within the piece.
        let corner = [0, 1].map(|axis| {
            ((own[axis].start + own[axis].end).saturating_sub(seen[axis]) / 2).min(shape[axis] - seen[axis])
        });
        let moved =
            |tile: &Window| [0, 1].map(|axis| corner[axis] + tile[axis].start..corner[axis] + tile[axis].end);
        let texture: Vec<Vec<f32>> = within.iter().map(|tile| piece.features(&moved(tile), size)).collect();
        let colour = piece
            .chroma
            .and_then(|chroma| colour::measure(chroma, piece.mask, &moved(&seen.map(|len| 0..len))));
        out.copy_from_slice(
            &[&mean(texture.iter().map(Vec::as_slice))[..], &colour.unwrap_or_else(colour::grey)].concat(),
        );
    });
    Ok((grid, values))
}
