//! A piece of a plane with a margin all round, on which a filter is one pass over a flat array.

use std::ops::Range;

use crate::filter::resample::weighted_sum;
use crate::image::{Border, Plane, Shape, View};
use crate::runtime::simd::LANES;

/// The longest side of a tile. A few planes of it fit in a core's own cache.
const SIDE: usize = 256;
/// The reach of the longest chain of filters.
pub(super) const MARGIN: usize = 16;

/// One weight of a filter: rows down, columns to the right, and the weight.
pub(super) type Tap = (isize, isize, f32);

/// A rectangle of one level.
#[derive(Debug, Clone)]
pub(super) struct Tile {
    pub rows: Range<usize>,
    pub cols: Range<usize>,
}

impl Tile {
    /// Tiles of nearly equal size that cover a plane. Each starts on a multiple of 16.
    pub fn covering([rows, cols]: Shape) -> Vec<Self> {
        let cut = |len: usize| {
            let side = len.div_ceil(len.div_ceil(SIDE)).next_multiple_of(LANES);
            (0..len).step_by(side).map(move |start| start..len.min(start + side))
        };
        cut(rows).flat_map(|rows| cut(cols).map(move |cols| Self { rows: rows.clone(), cols })).collect()
    }

    pub fn shape(&self) -> Shape {
        [self.rows.len(), self.cols.len()]
    }

    /// The tile and its margin, mirrored where they leave `source`. Its sides are rounded up to whole vectors.
    pub fn read(&self, source: View) -> Plane {
        let shape = self.shape().map(|len| len.next_multiple_of(LANES) + 2 * MARGIN);
        let [top, left] = [self.rows.start, self.cols.start].map(|start| start as isize - MARGIN as isize);
        let inside = (-left).max(0) as usize..shape[1].min((source.cols as isize - left) as usize);
        let mut plane = Plane::scratch(shape);
        for (y, out) in plane.chunks_mut(shape[1]).enumerate() {
            let row = source.row(Border::Reflect.index(top + y as isize, source.rows));
            out[inside.clone()].copy_from_slice(&row[left.max(0) as usize..][..inside.len()]);
            for x in (0..inside.start).chain(inside.end..shape[1]) {
                out[x] = row[Border::Reflect.index(left + x as isize, source.cols)];
            }
        }
        plane
    }
}

/// Filters a tile's plane. Within the filter's reach of the plane's edge the result means nothing.
pub(super) fn filtered(source: &Plane, taps: &[Tap]) -> Plane {
    let offsets: Vec<isize> =
        taps.iter().map(|&(down, right, _)| down * source.cols as isize + right).collect();
    let reach = offsets.iter().map(|offset| offset.unsigned_abs()).max().unwrap_or(0).next_multiple_of(LANES);
    let starts: Vec<usize> = offsets.iter().map(|&offset| reach.wrapping_add_signed(offset)).collect();
    let weights: Vec<f32> = taps.iter().map(|tap| tap.2).collect();
    let (mut out, end) = (Plane::scratch(source.shape()), source.len() - reach);
    out[..reach].fill(0.0);
    out[end..].fill(0.0);
    weighted_sum(source, &starts, &weights, &mut out[reach..end]);
    out
}

/// Filters down the columns and along the rows with the same centred `weights`, which lie `spacing` apart.
pub(super) fn smoothed(source: &Plane, weights: &[f32], spacing: isize) -> Plane {
    let places = (0..weights.len() as isize).map(|k| spacing * (k - weights.len() as isize / 2));
    let down: Vec<Tap> = places.zip(weights).map(|(at, &weight)| (at, 0, weight)).collect();
    let across: Vec<Tap> = down.iter().map(|&(at, _, weight)| (0, at, weight)).collect();
    filtered(&filtered(source, &down), &across)
}
