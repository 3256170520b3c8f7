//! The pyramid of a part that is inspected. Of a large one, the finest levels are never held whole.
//!
//! They are read a stripe of rows at a time, which stays in the processor's cache while all that needs it is done.

use std::ops::Range;

use super::detail::Detail;
use super::fields::{Fields, OwnedFields, Pyramid};
use super::filters::{LEVELS, Scorer, Scoring, Stripe};
use super::part::Reader;
use crate::filter::halved;
use crate::filter::halving::halved_row;
use crate::image::{Border, Plane, Shape, Window};
use crate::runtime::error::Result;
use crate::runtime::parallel::for_rows;

/// A part of up to so many pixels is read whole.
pub const READ_WHOLE: usize = 1 << 21;
/// The second level is held if it has up to so many. Otherwise it is read again, to save memory.
const MOST_HELD: usize = 1 << 23;

/// The fields of a part at each level.
pub struct Levels<'a> {
    /// What gives the levels before `first_held`.
    unheld: Option<Unheld<'a>>,
    pub first_held: usize,
    /// From that level on.
    pub held: Pyramid<'a>,
}

/// A part with the mean of its linear brightness, which every stripe needs.
#[derive(Clone)]
struct Unheld<'a> {
    reader: Reader<'a>,
    mean: f32,
}

/// What was learnt of the levels that are not held, on the way through them.
pub struct Sweep<'a> {
    unheld: Unheld<'a>,
    first_held: usize,
    /// That level.
    base: OwnedFields,
    pub fine: Detail,
}

impl Unheld<'_> {
    /// Calls `work(fields, first row)` on a piece of level 0 or 1 in which at least these `rows` are right.
    fn with_rows<T>(&self, level: usize, rows: Range<usize>, work: impl FnOnce(Fields, usize) -> T) -> T {
        let [height, width] = self.reader.shape();
        if level == 0 {
            return self.reader.with_window(&[rows.clone(), 0..width], self.mean, |it| work(it, rows.start));
        }
        // Halving reads one row further each way.
        let top = rows.start.saturating_sub(1);
        let finer = [2 * top..height.min(2 * (rows.end + 1)), 0..width];
        work(self.reader.with_window(&finer, self.mean, |fields| fields.mapped(halved)).view(), top)
    }
}

impl<'a> Sweep<'a> {
    /// It also scores those levels, with their chroma or without.
    pub fn new(reader: &Reader<'a>, scorer: &Scorer, in_colour: bool) -> Result<(Self, Scoring)> {
        let (shape, unheld) = (reader.shape(), Unheld { reader: reader.clone(), mean: reader.mean() });
        let first_held = if shape[0] * shape[1] / 4 <= MOST_HELD { 1 } else { 2 };
        let (mut scoring, mut fine, mut base) = (Scoring::new(shape), Detail::new(shape[0]), None);
        for level in 0..first_held {
            for (rows, read) in Stripe::rows_of(at_level(shape, level)) {
                unheld.with_rows(level, read, |fields, top| {
                    if level == 0 {
                        fine.add(fields, top, &rows);
                    }
                    if level + 1 == first_held {
                        let blank = || fields.mapped(|_| Plane::scratch(at_level(shape, first_held)));
                        halve_into(base.get_or_insert_with(blank), fields, top, &rows);
                    }
                    scorer
                        .score(&[Stripe { level, fields: fields.shown(in_colour), top, rows }], &mut scoring)
                })?;
            }
        }
        Ok((Self { unheld, first_held, base: base.expect("a part has rows"), fine }, scoring))
    }

    pub fn levels(&self) -> Levels<'_> {
        let held = Pyramid::with_levels(self.base.view(), LEVELS - self.first_held);
        Levels { unheld: Some(self.unheld.clone()), first_held: self.first_held, held }
    }
}

pub fn at_level(shape: Shape, level: usize) -> Shape {
    shape.map(|len| len.div_ceil(1 << level))
}

/// Writes what some `rows` of a level give to the next. `fields` begin at row `top`, and reach a row beyond those.
fn halve_into(next: &mut OwnedFields, fields: Fields, top: usize, rows: &Range<usize>) {
    for (half, plane) in
        next.planes.iter_mut().chain(&mut next.cover).zip(fields.planes().chain(fields.cover))
    {
        let cols = half.cols;
        for_rows(&mut half[rows.start / 2 * cols..rows.end.div_ceil(2) * cols], cols, |y, out| {
            let first = (rows.start - top + 2 * y) as isize;
            halved_row(
                [-1, 0, 1, 2].map(|down| plane.row(Border::Reflect.index(first + down, plane.rows))),
                out,
            );
        });
    }
}

impl<'a> From<Pyramid<'a>> for Levels<'a> {
    fn from(held: Pyramid<'a>) -> Self {
        Self { unheld: None, first_held: 0, held }
    }
}

impl Levels<'_> {
    /// Of level 0.
    pub fn shape(&self) -> Shape {
        self.unheld.as_ref().map_or_else(|| self.held.level(0).shape(), |it| it.reader.shape())
    }

    /// Pixels on the part.
    pub fn area(&self) -> f64 {
        self.unheld.as_ref().map_or_else(|| self.held.level(0).area(), |it| it.reader.area as f64)
    }

    /// The same levels, with their chroma or without.
    pub fn shown(&self, in_colour: bool) -> Self {
        let unheld = self.unheld.as_ref().map(|it| Unheld { reader: it.reader.shown(in_colour), ..*it });
        Self { unheld, first_held: self.first_held, held: self.held.shown(in_colour) }
    }

    /// One that is held, as all from level 2 on are.
    pub fn level(&self, level: usize) -> Fields<'_> {
        self.held.level(level - self.first_held)
    }

    /// Calls `work(fields, first row)` on a piece of any level in which at least these `rows` are right.
    pub fn with_rows<T>(&self, level: usize, rows: Range<usize>, work: impl FnOnce(Fields, usize) -> T) -> T {
        match &self.unheld {
            Some(unheld) if level < self.first_held => unheld.with_rows(level, rows, work),
            _ => work(self.level(level), 0),
        }
    }

    /// A rectangle of level 0, halved so many times.
    pub fn crop(&self, window: &Window, halvings: usize) -> OwnedFields {
        let is_large = window[0].len() * window[1].len() > MOST_HELD && halvings >= self.first_held;
        let (crop, done) = match &self.unheld {
            Some(Unheld { reader, mean }) if !is_large => {
                (reader.with_window(window, *mean, |fields| fields.mapped(|plane| plane.to_plane())), 0)
            }
            _ => {
                let step = 1 << self.first_held;
                let cells = window
                    .each_ref()
                    .map(|span| span.start / step..span.start / step + span.len().div_ceil(step));
                (self.held.level(0).crop(&cells), self.first_held)
            }
        };
        (done..halvings).fold(crop, |finer, _| finer.view().mapped(halved))
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::DMatrix;
    use ndarray::{Array3, ArrayView3};

    use super::*;
    use crate::image::Pixels;
    use crate::inspect::filters::Reading;
    use crate::inspect::overview::Overview;
    use crate::inspect::part::with_reader;
    use crate::source::{Acquisition, Photograph, Source};
    use crate::testing::{assert_close, grid, random_plane};

    #[test]
    fn stripes_give_what_the_whole_part_does() {
        let shape @ [rows, cols] = [261, 1900];
        assert_eq!(Stripe::rows_of(shape).count(), 2);
        let (mut levels, mask) = (random_plane(shape, 0), grid(shape, |y, x| y + x / 8 < 400));
        levels.iter_mut().for_each(|level| *level = 0.2 + level.abs());
        let pixels = Pixels::F32(ArrayView3::from_shape([rows, cols, 1], &levels).unwrap());
        let source =
            Source::Photograph(Photograph::new(pixels, Acquisition::default(), Some(&mask)).unwrap());
        let scaling = |level| {
            let shape = (Reading::of_level(level, false, false).len(), 4, 4);
            [Array3::ones(shape), Array3::zeros(shape)]
        };
        let scorer =
            Scorer::new(vec![DMatrix::identity(3, 3); LEVELS], (0..LEVELS).map(scaling).collect(), false)
                .unwrap();
        with_reader(source, None, |reader| {
            let (sweep, begun) = Sweep::new(&reader, &scorer, false)?;
            let striped = sweep.levels();
            reader.with_whole(|part| {
                let whole = Levels::from(Pyramid::new(part.fields));
                let found = scorer.finish(begun, striped.first_held, &striped.held)?;
                assert_close(&found.cells, &scorer.strangeness(&whole.held)?.cells, 1e-5);
                assert_close(&sweep.fine.values(), &Detail::of(part.fields).values(), 1e-6);
                for (scale, halve) in [(1.0, false), (0.8, true), (0.5, false)] {
                    let [found, expected] =
                        [&striped, &whole].map(|part| Overview::new(part, scale, halve).piece(40..90, 64));
                    assert_close(
                        &found.planes[0].view().crop(1..49, 0..64),
                        &expected.planes[0].view().crop(1..49, 0..64),
                        1e-4,
                    );
                }
                Ok(())
            })
        })
        .unwrap();
    }
}
