//! The verdict on a part, and its map, its mask and its defects in the user's units.

use std::ops::Range;

use ndarray::{ArrayView2, ArrayViewMut2, s};

use super::defects::Defect;
use super::faults::Fault;
use crate::image::{Plane, Shape, View};
use crate::runtime::error::{Result, expect_shape};
use crate::runtime::parallel::for_rows;

/// The score of a frame that cannot be judged: higher than any defect's, and finite.
pub const FAULT_SCORE: f32 = 1000.0;

/// A verdict on one part, or on one stretch of a strip.
#[derive(Debug)]
pub struct Inspection {
    /// The highest value of the map, or of any defect that counts. Above 1 fails.
    pub score: f32,
    /// The worst first. Where there is a fault there are none, but a strip may have some elsewhere.
    pub defects: Vec<Defect>,
    /// Why the frame could not be judged, if it could not.
    pub fault: Option<Fault>,
    /// The map. It is 0 where nothing was inspected.
    pub cells: Plane,
    /// The side in pixels of a cell of the map. It is [`super::CELL`], or more for a very long strip.
    pub cell: usize,
    /// Rows and columns.
    pub shape: Shape,
    /// Of a stretch: the line of the strip that is its row 0.
    pub first_line: usize,
    /// Of a whole strip: the rows of its worst stretch, or of its first fault. Otherwise all rows.
    pub worst_lines: Range<usize>,
    /// In millimetres, if the part or the good parts have one.
    pub pixel_size: Option<f64>,
    /// The number of the good part that is most like this one.
    pub nearest: Option<usize>,
    /// The mean linear value of each photograph.
    pub exposures: Vec<f32>,
}

/// Where a defect is, and how large. Rows count from the start of a strip. Lengths are in [`Inspection::unit`].
#[derive(Debug, Clone, PartialEq)]
pub struct Measures {
    /// The row and the column of its middle, in pixels.
    pub middle: [f64; 2],
    /// Of its middle, from the left edge.
    pub x: f64,
    /// From the top edge.
    pub y: f64,
    /// Within its outline.
    pub area: f64,
    /// Along its longest axis.
    pub length: f64,
    /// How deep a dent is, or how high a bump.
    pub depth: Option<f64>,
    /// The rows and columns of a closed line around it, in pixels.
    pub outline: Vec<[f64; 2]>,
}

/// From the defects, the worst first, and the `highest` value of the map. What is too small to count scores 1.
pub(super) fn score_of(fault: Option<&Fault>, defects: &[Defect], highest: f32) -> f32 {
    if fault.is_some() { FAULT_SCORE } else { defects.first().map_or(highest.min(1.0), |worst| worst.score) }
}

impl Inspection {
    /// Whether the part is good.
    pub fn passed(&self) -> bool {
        self.fault.is_none() && self.score <= 1.0
    }

    /// Of lengths: "mm" where the pixel size is known, and "px" where not.
    pub fn unit(&self) -> &'static str {
        if self.pixel_size.is_some() { "mm" } else { "px" }
    }

    /// [`Fault::message`], with where on a strip the fault is.
    pub fn fault_message(&self, names: &[String]) -> Option<String> {
        let (message, Range { start, end }) = (self.fault.as_ref()?.message(names), &self.worst_lines);
        let is_all = self.worst_lines.len() == self.shape[0];
        Some(if is_all { message } else { format!("in lines {start} to {}, {message}", end - 1) })
    }

    /// Of one of its defects.
    pub fn measures(&self, defect: &Defect) -> Measures {
        let on_strip = |[row, column]: [f64; 2]| [row + self.first_line as f64, column];
        let (middle, unit) = (on_strip(defect.middle()), self.pixel_size.unwrap_or(1.0));
        Measures {
            middle,
            x: (middle[1] + 0.5) * unit,
            y: (middle[0] + 0.5) * unit,
            area: defect.area() as f64 * unit.powi(2),
            length: f64::from(defect.length()) * unit,
            depth: defect.depth.map(|depth| f64::from(depth) * unit),
            outline: defect.outline().into_iter().map(on_strip).collect(),
        }
    }
}

/// Writes the value of its cell at each pixel of a frame of `shape`, row after row.
pub fn draw_map(cells: View, cell: usize, shape: Shape, out: &mut [f32]) -> Result<()> {
    expect_shape("the map", &cells.shape(), &shape.map(|len| len.div_ceil(cell)))?;
    expect_shape("the output", &[out.len()], &[shape[0] * shape[1]])?;
    for_rows(out, shape[1], |y, row| {
        row.chunks_mut(cell).zip(cells.row(y / cell)).for_each(|(pixels, &value)| pixels.fill(value));
    });
    Ok(())
}

/// The pixels of one defect, on a grid of squares.
#[derive(Debug, Clone, Copy)]
pub struct Squares<'a> {
    /// The row and the column of the frame at which the grid begins.
    pub origin: [usize; 2],
    /// Of a square, in pixels.
    pub side: usize,
    /// Whether each square belongs to the defect.
    pub inside: ArrayView2<'a, bool>,
}

impl Squares<'_> {
    /// Marks them in a mask, of which each value stands for `step` by `step` pixels.
    pub fn draw<T: Copy>(&self, mask: &mut ArrayViewMut2<T>, step: usize, mark: T) {
        for ((y, x), _) in self.inside.indexed_iter().filter(|(_, inside)| **inside) {
            let [rows, cols] = [(0, y), (1, x)].map(|(axis, at)| {
                let (start, len) = (self.origin[axis] + at * self.side, mask.shape()[axis]);
                (start / step).min(len)..(start + self.side).div_ceil(step).min(len)
            });
            mask.slice_mut(s![rows, cols]).fill(mark);
        }
    }
}
