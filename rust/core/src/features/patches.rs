//! Square patches of a surface. Training and queries are cut to the same few sizes, so their statistics compare.

use crate::image::{Plane, Shape};
use crate::runtime::error::{Error, Result};
use crate::runtime::simd::*;
use crate::surface::Surface;

pub(crate) const SIDES: [usize; 3] = [64, 128, 256];
/// Slopes beyond this come from shadows, and would outweigh the rest of a patch.
const STEEPEST: f32 = 3.0;
/// The share of a patch that must lie in the mask; of the smallest, if none is that full, the second.
const FULL: [f32; 2] = [0.9, 0.45];

/// The slopes about their means, the albedo over its mean less one, and all zero outside the mask.
pub(crate) struct Patch {
    pub fields: [Plane; 3],
    /// Ones inside the mask; `None` where it covers the patch.
    pub weight: Option<Plane>,
}

impl Patch {
    /// The index of its side in [`SIDES`].
    pub fn size(&self) -> usize {
        SIDES.iter().position(|&side| side == self.fields[0].rows).expect("patches are cut to these sides")
    }

    pub fn cut(surface: Surface, [top, left]: [usize; 2], shape: Shape) -> Self {
        let (rows, cols) = (top..top + shape[0], left..left + shape[1]);
        let inside =
            |mask: &[bool]| Plane::from_fn(shape, |y, x| mask[(top + y) * surface.p.cols + left + x].into());
        let weight = surface.mask.map(inside).filter(|weight| weight.contains(&0.0));
        let area = weight.as_ref().map_or((shape[0] * shape[1]) as f64, |weight| sum(weight).max(1.0));
        let fields =
            [(surface.p, true), (surface.q, true), (surface.albedo, false)].map(|(source, is_slope)| {
                let (mut field, limit) = (Plane::scratch(shape), if is_slope { STEEPEST } else { f32::MAX });
                for (y, out) in rows.clone().zip(field.chunks_mut(shape[1])) {
                    let value = &source.row(y)[cols.clone()];
                    each_lane!(out, |value| value.max(-limit).min(limit));
                }
                let mean =
                    (weight.as_ref().map_or_else(|| sum(&field), |weight| dot(&field, weight)) / area) as f32;
                let scale = if is_slope { 1.0 } else { mean.abs().max(1e-30).recip() };
                match &weight {
                    None => each_lane!(&mut field, value, || (value - mean) * scale),
                    Some(weight) => each_lane!(&mut field, value, |weight| (value - mean) * scale * weight),
                }
                field
            });
        Self { fields, weight }
    }
}

/// The corners of patches of one side, at most `stride` apart and `most` along each axis, within the mask.
pub(crate) fn corners(surface: Surface, side: usize, stride: usize, most: usize) -> Vec<[usize; 2]> {
    let ([rows, cols], mut extent) = (surface.shape(), surface.shape().map(|len| 0..len));
    if let Some(mask) = surface.mask {
        let mut found = [rows..0, cols..0];
        for y in 0..rows {
            let line = &mask[y * cols..][..cols];
            if let (Some(first), Some(last)) = (line.iter().position(|&v| v), line.iter().rposition(|&v| v)) {
                found = [found[0].start.min(y)..y + 1, found[1].start.min(first)..found[1].end.max(last + 1)];
            }
        }
        extent = found;
    }
    if rows.min(cols) < side || extent[0].is_empty() {
        return Vec::new();
    }
    // A mask may have any shape, so more places are tried in it.
    let (stride, tries) =
        if surface.mask.is_some() { (stride.min(side / 4), 4 * most) } else { (stride, most) };
    let [down, across] = [0, 1].map(|axis| {
        let (span, last) = (&extent[axis], surface.shape()[axis] - side);
        let room = span.len().saturating_sub(side);
        let steps = room.div_ceil(stride).min(tries - 1);
        let first = span.start.saturating_sub(side.saturating_sub(span.len()) / 2);
        (0..=steps)
            .map(|i| (first + (i * room).checked_div(steps).unwrap_or(room / 2)).min(last))
            .collect::<Vec<_>>()
    });
    let all = down.iter().flat_map(|&y| across.iter().map(move |&x| [y, x]));
    let Some(mask) = surface.mask else { return all.collect() };
    let cover = |[top, left]: [usize; 2]| {
        let lines = (top..top + side)
            .step_by(2)
            .map(|y| mask[y * cols + left..][..side].iter().map(|&v| u32::from(v)).sum::<u32>());
        lines.sum::<u32>() as f32 * 2.0 / (side * side) as f32
    };
    let covered: Vec<([usize; 2], f32)> = all.map(|corner| (corner, cover(corner))).collect();
    let best = covered.iter().map(|(_, cover)| *cover).fold(0.0, f32::max);
    let least = FULL[usize::from(side == SIDES[0])].max(best - 0.05);
    let full: Vec<[usize; 2]> =
        covered.into_iter().filter(|(_, cover)| *cover >= least).map(|(corner, _)| corner).collect();
    full.iter().copied().step_by(full.len().div_ceil(most * most).max(1)).collect()
}

/// The index in [`SIDES`] of the largest patches that a query holds, below `sizes`, and their corners.
pub(crate) fn query_patches(surface: Surface, sizes: usize) -> Result<(usize, Vec<[usize; 2]>)> {
    let found = (0..sizes)
        .rev()
        .map(|size| (size, corners(surface, SIDES[size], SIDES[size], 4)))
        .find(|(_, corners)| !corners.is_empty());
    found.ok_or(Error::TooSmall { what: "the sample", side: SIDES[0] })
}

/// For each size that the surfaces hold, from the smallest, what `measure` gives for patches all over them.
pub(crate) fn training_patches<T: Send>(
    surfaces: &[Surface],
    measure: impl Fn(Patch) -> T + Sync,
) -> Result<Vec<Vec<T>>> {
    let most = (9.0 / (surfaces.len() as f32).sqrt()).ceil().max(2.0) as usize;
    let of_size = |&side: &usize| {
        let places = surfaces.iter().flat_map(|&surface| {
            corners(surface, side, side / 2, most).into_iter().map(move |corner| (surface, corner))
        });
        crate::runtime::parallel::map(places, |(surface, corner)| {
            measure(Patch::cut(surface, corner, [side; 2]))
        })
    };
    let sizes: Vec<Vec<T>> = SIDES.iter().map(of_size).take_while(|patches| !patches.is_empty()).collect();
    if sizes.is_empty() { Err(Error::TooSmall { what: "the sample", side: SIDES[0] }) } else { Ok(sizes) }
}
