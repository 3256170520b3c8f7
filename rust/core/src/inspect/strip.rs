//! A line-scan image of any length, inspected a stretch at a time.
//!
//! Each stretch is judged within a frame that has a margin of lines before and after it, so that no place lies at
//! an edge that the strip has not. The frames depend only on the lines, and not on the blocks that they came in.

use std::ops::Range;

use super::defects::Defect;
use super::inspection::{Inspection, score_of};
use super::inspector::Inspector;
use super::limit::{BLOCK, CELL};
use super::lines::Lines;
use crate::image::{Plane, Shape};
use crate::runtime::error::{Error, Result};
use crate::source::Source;

/// The margin is as far as the filters see, in pixels, or as the encoder does, in cells of the memory.
const MARGIN_OF_FILTERS: usize = 128;
const MARGIN_OF_MEMORY: f32 = 4.0;
/// The length of a frame. A longer one repeats less work, but needs more memory and answers later.
const MARGINS_IN_A_FRAME: usize = 10;
/// A stretch ends so many lines clear of every defect, since the next frame may draw it a little larger.
const CLEARANCE: usize = 32;
/// A strip is over so many times as long as it is wide. An area camera's frame is not.
const ELONGATION: usize = 2;
/// Of the result for a whole strip.
const MOST_CELLS: usize = 1 << 20;
const MOST_DEFECTS: usize = 10_000;

/// Takes the lines of a web as they come, and gives a verdict on each stretch. Its memory does not grow.
pub struct Strip {
    inspector: Inspector,
    /// Of the whole strip. It does not count where the inspector has a `per_length`.
    length: usize,
    margin: usize,
    lines: Option<Lines>,
    /// The first line that is held, and the first that has no verdict yet.
    held_from: usize,
    judged: usize,
    /// Whether a block failed or was interrupted after some of its lines had been taken.
    is_broken: bool,
}

impl Inspector {
    /// Begins a strip. Unless its `length` in lines is known, the settings must have a `per_length`.
    pub fn strip(&self, length: Option<usize>) -> Result<Strip> {
        let refused = |cause: &str| Err(Error::Refused(cause.into()));
        let margin = self.margin()?;
        if self.has_layout() {
            return refused(
                "the good parts share a layout, which a strip cannot be laid on; fit without one",
            );
        }
        if self.region.as_ref().is_some_and(|region| region.lengthened(1).is_none()) {
            return refused("the region of interest of a strip must be made of whole columns");
        }
        if length.is_none() && self.settings.per_length.is_none() {
            return refused("say with per_length for what length of web the share of false alarms holds");
        }
        let length = length.unwrap_or_default();
        Ok(Strip {
            inspector: self.clone(),
            length,
            margin,
            lines: None,
            held_from: 0,
            judged: 0,
            is_broken: false,
        })
    }

    /// Whether a part of this shape is so long, and so much longer than the good ones, that it is taken as a strip.
    pub fn is_strip(&self, [rows, cols]: Shape) -> bool {
        rows > ELONGATION * cols
            && self.examples.good.iter().all(|part| rows > part.frame[0])
            && self.strip(Some(rows)).is_ok_and(|strip| rows > MARGINS_IN_A_FRAME * strip.margin)
    }

    pub(super) fn inspect_strip(&self, source: Source) -> Result<Inspection> {
        let (mut strip, mut whole) = (self.strip(Some(source.shape()[0]))?, WholeStrip::new(source.shape()));
        strip.add(source, |stretch| whole.add(&stretch))?;
        whole.add(&strip.finish()?);
        Ok(whole.finish())
    }

    fn margin(&self) -> Result<usize> {
        let of_memory = (MARGIN_OF_MEMORY * self.known()?.sight.spacing()) as usize;
        Ok(of_memory.max(MARGIN_OF_FILTERS).next_multiple_of(BLOCK))
    }
}

impl Strip {
    /// Takes the next lines, as a photograph or a capture. Calls `judged` on each stretch that they complete.
    pub fn add(&mut self, block: Source, mut judged: impl FnMut(Inspection)) -> Result<()> {
        self.expect_whole()?;
        Lines::admit(&block)?;
        let mut taken = 0;
        while taken < block.shape()[0] {
            let lines =
                self.lines.get_or_insert_with(|| Lines::new(&block, MARGINS_IN_A_FRAME * self.margin));
            taken = lines.take(&block, taken)?;
            self.is_broken = true;
            if lines.is_full() {
                let frame = lines.with_frame(|frame| self.inspector.inspect_frame(frame, self.length))?;
                let end = seam(&frame.defects, lines.count / 2..lines.count - self.margin);
                lines.forget(end - self.margin);
                judged(stretch_of(frame, self.judged - self.held_from..end, self.judged));
                self.judged = self.held_from + end;
                self.held_from = self.judged - self.margin;
            }
        }
        self.is_broken = false;
        Ok(())
    }

    fn expect_whole(&self) -> Result<()> {
        let cause = "an earlier block failed halfway, so some lines have no verdict; begin another strip";
        if self.is_broken { Err(Error::Refused(cause.into())) } else { Ok(()) }
    }

    /// The verdict on the last stretch.
    pub fn finish(self) -> Result<Inspection> {
        self.expect_whole()?;
        let mut lines = self.lines.ok_or(Error::Empty("the strip"))?;
        lines.shrink();
        let frame = lines.with_frame(|frame| self.inspector.inspect_frame(frame, self.length))?;
        Ok(stretch_of(frame, self.judged - self.held_from..lines.count, self.judged))
    }
}

/// The last of some rows, the end included, that no defect comes near. A longer streak is cut at the end.
fn seam(defects: &[Defect], rows: Range<usize>) -> usize {
    let is_clear = |row: &usize| {
        defects
            .iter()
            .map(Defect::rows)
            .all(|own| row + CLEARANCE <= own.start || own.end + CLEARANCE <= *row)
    };
    (rows.start..=rows.end).rev().step_by(BLOCK).find(is_clear).unwrap_or(rows.end)
}

/// The verdict on some `rows` of a frame, which begin with a cell of the map, at the strip's `first_line`.
fn stretch_of(frame: Inspection, rows: Range<usize>, first_line: usize) -> Inspection {
    let cells = frame.cells.view().crop(rows.start / CELL..rows.end.div_ceil(CELL), 0..frame.cells.cols);
    let defects: Vec<Defect> = frame.defects.iter().filter_map(|defect| defect.within(&rows)).collect();
    let score = score_of(frame.fault.as_ref(), &defects, cells.iter().copied().fold(0.0, f32::max));
    let shape = [rows.len(), frame.shape[1]];
    Inspection { score, defects, cells, shape, first_line, worst_lines: 0..rows.len(), ..frame }
}

/// Joins the verdicts on the stretches of a strip into one of bounded size.
pub struct WholeStrip(Inspection);

impl WholeStrip {
    /// For a strip of this shape. The longer it is, the larger are the cells of its map.
    pub fn new(shape: Shape) -> Self {
        let grid = |cell: usize| shape.map(|len| len.div_ceil(cell));
        let mut cell = CELL;
        while grid(cell)[0] * grid(cell)[1] > MOST_CELLS {
            cell *= 2;
        }
        Self(Inspection {
            score: 0.0,
            defects: Vec::new(),
            fault: None,
            cells: Plane::filled(grid(cell), 0.0),
            cell,
            shape,
            first_line: 0,
            worst_lines: 0..0,
            pixel_size: None,
            nearest: None,
            exposures: Vec::new(),
        })
    }

    /// Takes one of its stretches.
    pub fn add(&mut self, stretch: &Inspection) {
        let (whole, first_line) = (&mut self.0, stretch.first_line);
        for y in 0..stretch.cells.rows {
            let own = stretch.cells.row(y).chunks(whole.cell / CELL);
            for (highest, own) in
                whole.cells.row_mut((first_line + y * CELL) / whole.cell).iter_mut().zip(own)
            {
                *highest = own.iter().copied().fold(*highest, f32::max);
            }
        }
        for defect in &stretch.defects {
            let rank = whole.defects.partition_point(|other| other.score >= defect.score);
            let origin = [first_line + defect.origin[0], defect.origin[1]];
            whole.defects.insert(rank, Defect { origin, ..defect.clone() });
        }
        whole.defects.truncate(MOST_DEFECTS);
        let badness = |it: &Inspection| (it.fault.is_some(), it.score);
        if whole.worst_lines.is_empty() || badness(stretch) > badness(whole) {
            whole.worst_lines = first_line..first_line + stretch.shape[0];
            (whole.score, whole.fault) = (stretch.score, stretch.fault.clone());
            (whole.pixel_size, whole.nearest) = (stretch.pixel_size, stretch.nearest);
            whole.exposures.clone_from(&stretch.exposures);
        }
    }

    /// The verdict on all of it.
    pub fn finish(self) -> Inspection {
        self.0
    }
}
