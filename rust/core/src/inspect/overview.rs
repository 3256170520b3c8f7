//! A part at the scale at which the memory sees it.

use std::ops::Range;

use super::fields::{OwnedFields, reduced_shape};
use super::filters::LEVELS;
use super::levels::{Levels, at_level};
use super::pose::{Place, Pose};
use crate::filter::halved;
use crate::image::Shape;

/// Rows of a level that the cubic kernel reads beyond a place.
const REACH: usize = 3;

/// It is held, unless it is a level of the pyramid, or is made from a level that is not held.
pub enum Overview<'a> {
    Held(OwnedFields),
    Unheld {
        part: &'a Levels<'a>,
        level: usize,
        /// Over the size of that level: above a half, and at most 1.
        scale: f32,
        /// At that scale.
        shape: Shape,
        halve: bool,
    },
}

impl<'a> Overview<'a> {
    /// At `scale` times the part's size. With `halve` it is then halved once more.
    pub fn new(part: &'a Levels<'a>, scale: f32, halve: bool) -> Self {
        // A power of two is a level of the pyramid. Otherwise the good parts took two steps.
        let (scale, halve) =
            if halve && scale.log2().fract() == 0.0 { (scale / 2.0, false) } else { (scale, halve) };
        let (level, shape) = ((-scale.log2()) as usize, reduced_shape(part.shape(), scale));
        let is_level = scale.log2().fract() == 0.0 && level < LEVELS;
        if level >= part.first_held && !is_level {
            let reduced = part.held.reduced_to(scale * (1 << part.first_held) as f32, shape);
            return Self::Held(if halve { reduced.view().mapped(halved) } else { reduced });
        }
        let scale = scale * (1 << level) as f32;
        let shape = if scale == 1.0 { at_level(part.shape(), level) } else { shape };
        Self::Unheld { part, level, scale, shape, halve }
    }

    pub fn shape(&self) -> Shape {
        match self {
            Self::Held(fields) => fields.shape(),
            Self::Unheld { shape, halve, .. } => at_level(*shape, usize::from(*halve)),
        }
    }

    /// A copy of some rows, with at least the first `cols` columns. The first row and the last may be those of a
    /// mirrored edge.
    pub fn piece(&self, rows: Range<usize>, cols: usize) -> OwnedFields {
        let (part, level, scale, [height, width], halve) = match *self {
            Self::Held(ref fields) => return fields.view().crop(&[rows, 0..cols]),
            Self::Unheld { part, level, scale, shape, halve } => (part, level, scale, shape, halve),
        };
        let rows = if halve { 2 * rows.start..height.min(2 * rows.end) } else { rows };
        let [first, last] = [rows.start, rows.end].map(|y| (y as f32 / scale) as usize);
        let read = first.saturating_sub(REACH)..at_level(part.shape(), level)[0].min(last + REACH + 1);
        let reduced = part.with_rows(level, read, |fields, top| {
            if scale == 1.0 {
                return fields.crop(&[rows.start - top..rows.end - top, 0..cols]);
            }
            let down = |rows: f32| Pose::shifting(Place::new(0.0, rows));
            let pose =
                down(-(top as f32)).after(Pose::magnifying(scale.recip())).after(down(rows.start as f32));
            fields.mapped(|plane| pose.resample(plane, [rows.len(), width]))
        });
        if halve { reduced.view().mapped(halved) } else { reduced }
    }
}
