//! Square patches of a surface. Training and queries are cut to the same few sizes, so their statistics compare.

use std::ops::Range;

use crate::image::{Plane, Shape, Window, bounds};
use crate::runtime::error::{Error, Result};
use crate::runtime::parallel::map;
use crate::runtime::simd::*;
use crate::surface::Surface;

/// In pixels.
pub(crate) const SIDES: [usize; 3] = [64, 128, 256];
/// Slopes beyond this come from shadows, and would outweigh the rest of a patch.
pub(crate) const STEEPEST: f32 = 3.0;
/// The share of a patch that must lie in the mask. The smallest may hold a narrow or round region.
const LEAST_COVER: f32 = 0.9;
pub(crate) const LEAST_COVER_OF_SMALLEST: f32 = 0.45;
/// Patches whose cover is this near the best are as good.
const COVER_SLACK: f32 = 0.05;
/// A mask may have any shape, so this many times more places are tried along each axis.
const MASK_TRIES: usize = 4;
/// The most patches along each axis: of a query, and of a class of one surface. More would add little.
const QUERY_PATCHES: usize = 4;
const TRAINING_PATCHES: f32 = 9.0;
pub(crate) const TOO_SMALL: Error = Error::TooSmall { what: "the sample", side: SIDES[0] };

/// Its index in [`SIDES`].
pub(crate) fn size_of_side(side: usize) -> usize {
    SIDES.iter().position(|&known| known == side).expect("patches are cut to these sides")
}

/// The slopes about their means, the albedo over its mean less one, and all zero outside the mask.
pub(crate) struct Patch {
    pub fields: [Plane; 3],
    /// Ones inside the mask; `None` where it covers the patch.
    pub weight: Option<Plane>,
}

impl Patch {
    /// The index of its side in [`SIDES`].
    pub fn size(&self) -> usize {
        size_of_side(self.fields[0].rows)
    }

    pub fn cut(surface: Surface, [top, left]: [usize; 2], shape: Shape) -> Self {
        let inside =
            |mask: &[bool]| Plane::from_fn(shape, |y, x| mask[(top + y) * surface.p.cols + left + x].into());
        let weight = surface.mask.map(inside).filter(|weight| weight.contains(&0.0));
        let sources = vec![(surface.p, true), (surface.q, true), (surface.albedo, false)];
        let fields = map(sources, |(source, is_slope)| {
            let (mut field, limit) = (Plane::scratch(shape), if is_slope { STEEPEST } else { f32::MAX });
            vectorized!(simd => for (y, out) in field.chunks_mut(shape[1]).enumerate() {
                let row = &source.row(top + y)[left..left + shape[1]];
                for at in steps(row.len()) {
                    store(load(simd, row, at).max(-limit).min(limit), out, at);
                }
            });
            centre(&mut field, weight.as_ref(), is_slope);
            field
        });
        Self { fields: fields.try_into().expect("three fields"), weight }
    }

    /// From p, q and the albedo as they are.
    #[cfg(test)]
    pub fn of_fields(mut fields: [Plane; 3], weight: Option<Plane>) -> Self {
        for (field, is_slope) in fields.iter_mut().zip([true, true, false]) {
            centre(field, weight.as_ref(), is_slope);
        }
        Self { fields, weight }
    }
}

/// Takes the mean off a field. The albedo is divided by it too, so that exposure does not count.
fn centre(field: &mut Plane, weight: Option<&Plane>, is_slope: bool) {
    let mean =
        weight.map_or_else(|| field.view().mean(), |weight| dot(field, weight) / sum(weight).max(1.0)) as f32;
    let scale = if is_slope { 1.0 } else { mean.abs().max(1e-30).recip() };
    match weight {
        None => each_lane!(field, value, || (value - mean) * scale),
        Some(weight) => each_lane!(field, value, |weight| (value - mean) * scale * weight),
    }
}

/// Where patches start along an axis of `len`: evenly over `span`, at most `stride` apart and `most` in all.
fn starts(span: &Range<usize>, len: usize, side: usize, stride: usize, most: usize) -> Vec<usize> {
    let room = span.len().saturating_sub(side);
    let steps = room.div_ceil(stride).min(most - 1);
    // A span that is shorter than a patch lies in its middle.
    let first = span.start.saturating_sub(side.saturating_sub(span.len()) / 2);
    (0..=steps).map(|i| (first + (i * room).checked_div(steps).unwrap_or(room / 2)).min(len - side)).collect()
}

/// The corners of patches of one side, at most `stride` apart and `most` along each axis, within the mask.
pub(crate) fn corners(surface: Surface, side: usize, stride: usize, most: usize) -> Vec<[usize; 2]> {
    corners_within(surface.shape(), surface.mask, side, stride, most)
}

/// The share of a window that lies in a mask of `cols` columns. Every other row is enough to tell.
pub(crate) fn cover(mask: Option<&[bool]>, cols: usize, [down, across]: &Window) -> f32 {
    let Some(mask) = mask else { return 1.0 };
    let inside = |y: usize| mask[y * cols..][across.clone()].iter().map(|&v| u32::from(v)).sum::<u32>();
    down.clone().step_by(2).map(inside).sum::<u32>() as f32 / (down.len().div_ceil(2) * across.len()) as f32
}

/// Windows within the mask that hardly overlap, `most` along each axis. Each is from `side` to twice that across,
/// so that together they leave nothing out.
pub(crate) fn tiles(shape: Shape, mask: Option<&[bool]>, side: usize, most: usize) -> Vec<Window> {
    let [down, across] = bounds(mask, shape).map(|span| {
        let (parts, kept) = (span.len() / side, (span.len() / side).min(most));
        let edge = |part: usize| span.start + part * span.len() / parts;
        (0..kept)
            .map(|i| (2 * i + 1) * parts / (2 * kept))
            .map(|part| edge(part)..edge(part + 1))
            .collect::<Vec<_>>()
    });
    let even: Vec<Window> =
        down.iter().flat_map(|rows| across.iter().map(|cols| [rows.clone(), cols.clone()])).collect();
    if !even.is_empty() && even.iter().all(|tile| cover(mask, shape[1], tile) >= LEAST_COVER) {
        return even;
    }
    let mut apart: Vec<Window> = Vec::new();
    for corner in corners_within(shape, mask, side, side, most) {
        let is_apart =
            |tile: &Window| (0..2).any(|axis| 4 * tile[axis].start.abs_diff(corner[axis]) >= 3 * side);
        if apart.iter().all(is_apart) {
            apart.push(corner.map(|at| at..at + side));
        }
    }
    apart
}

fn corners_within(
    shape: Shape,
    mask: Option<&[bool]>,
    side: usize,
    stride: usize,
    most: usize,
) -> Vec<[usize; 2]> {
    let extent = bounds(mask, shape);
    if shape[0].min(shape[1]) < side || extent[0].is_empty() {
        return Vec::new();
    }
    let grid = |stride: usize, most: usize| -> Vec<[usize; 2]> {
        let [down, across] = [0, 1].map(|axis| starts(&extent[axis], shape[axis], side, stride, most));
        down.iter().flat_map(|&y| across.iter().map(move |&x| [y, x])).collect()
    };
    let cover = |corner: &[usize; 2]| cover(mask, shape[1], &corner.map(|at| at..at + side));
    let usual = grid(stride, most);
    if usual.iter().all(|corner| cover(corner) >= 1.0 - COVER_SLACK) {
        return usual;
    }
    let tried = grid(stride.min(side / MASK_TRIES), MASK_TRIES * most);
    let covers: Vec<f32> = tried.iter().map(cover).collect();
    let best = covers.iter().copied().fold(0.0, f32::max);
    let least =
        (best - COVER_SLACK).max(if side == SIDES[0] { LEAST_COVER_OF_SMALLEST } else { LEAST_COVER });
    let full: Vec<_> = tried.into_iter().zip(covers).filter(|&(_, cover)| cover >= least).collect();
    full.iter().step_by(full.len().div_ceil(most * most).max(1)).map(|&(corner, _)| corner).collect()
}

/// The index in [`SIDES`] of the largest patches that a query holds, below `sizes`, and their corners.
pub(crate) fn query_patches(surface: Surface, sizes: usize) -> Result<(usize, Vec<[usize; 2]>)> {
    let found = (0..sizes)
        .rev()
        .map(|size| (size, corners(surface, SIDES[size], SIDES[size], QUERY_PATCHES)))
        .find(|(_, corners)| !corners.is_empty());
    found.ok_or(TOO_SMALL)
}

/// For each size that the surfaces hold, from the smallest, what `measure(surface's index, corner, side)`
/// gives for patches all over them.
pub(crate) fn training_patches<T: Send>(
    surfaces: &[Surface],
    measure: impl Fn(usize, [usize; 2], usize) -> T + Sync,
) -> Result<Vec<Vec<T>>> {
    let most = (TRAINING_PATCHES / (surfaces.len() as f32).sqrt()).ceil().max(2.0) as usize;
    let of_size = |&side: &usize| {
        let places = surfaces.iter().enumerate().flat_map(|(index, &surface)| {
            corners(surface, side, side / 2, most).into_iter().map(move |corner| (index, corner))
        });
        map(places, |(index, corner)| measure(index, corner, side))
    };
    let sizes: Vec<Vec<T>> = SIDES.iter().map(of_size).take_while(|patches| !patches.is_empty()).collect();
    if sizes.is_empty() { Err(TOO_SMALL) } else { Ok(sizes) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patches_spread_over_a_surface_and_keep_inside_its_mask() {
        let field = Plane::filled([100, 300], 1.0);
        let surface = |mask| Surface::new(field.view(), field.view(), field.view(), mask).unwrap();
        assert_eq!(corners(surface(None), 64, 64, 2), [[0, 0], [0, 236], [36, 0], [36, 236]]);
        assert_eq!(query_patches(surface(None), 3).unwrap().0, 0);
        let mask: Vec<bool> = (0..field.len()).map(|at| at % 300 < 10 || at % 300 >= 200).collect();
        let found = corners(surface(Some(&mask)), 64, 64, 4);
        assert!(!found.is_empty() && found.iter().all(|&[_, left]| left >= 197));
    }

    #[test]
    fn a_patch_is_centred_on_what_lies_in_the_mask() {
        let (field, mask) =
            (Plane::from_fn([1, 4], |_, x| [1.0, 9.0, 2.0, 50.0][x]), [true, true, true, false]);
        let surface = Surface::new(field.view(), field.view(), field.view(), Some(&mask)).unwrap();
        let [p, _, albedo] = Patch::cut(surface, [0, 0], [1, 4]).fields;
        assert_eq!(p[..], [-1.0, 1.0, 0.0, 0.0]);
        assert_eq!(albedo[..], [-0.75, 1.25, -0.5, 0.0]);
    }
}
