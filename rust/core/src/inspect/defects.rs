//! What a peak of the map is: its kind, its outline and its depth, measured on the part's own pixels.

use std::ops::Range;

use ndarray::ArrayView2;

use super::extent::Extent;
use super::fields::{Fields, Pyramid, level_within};
use super::filters::{Field, HIGH, LEVELS, Measure, Reading, Scorer};
use super::inspection::Squares;
use super::levels::Levels;
use super::limit::CELL;
use super::peaks::Peak;
use super::region::Region;
use crate::filter::blurred;
use crate::image::{Plane, Window};
use crate::runtime::error::Result;
use crate::surface::{Surface, height};

/// A larger defect is measured at a coarser level.
const LONGEST_WINDOW: usize = 256;
/// Around a peak: so many pixels, and so many more of the level that found it.
const LEAST_MARGIN: usize = 16;
const MARGIN_AT_LEVEL: usize = 6;
/// Of brightness and colour, in pixels, so that noise does not fray an outline.
const SMOOTHING: f32 = 0.8;
/// Times the scatter of the rim: a change of this size is there beyond doubt.
const DISTINCT: f32 = 6.0;
/// A peak so much longer than it is wide, and than what was measured, is a line broken up by texture.
const ELONGATED: f32 = 2.5;
/// A blob filter answers most to what is at least so many pixels of its level across.
const NARROWEST_BLOB: f32 = 1.5;
/// A dent shades its own floor, which may be stranger than its shape. A stain leaves the shape alone.
/// So a mark is taken for relief if the shape alone would fail, or has this share of its excess strangeness.
const RELIEF_SHARE: f32 = 0.3;
/// Pixels around a peak that are scored again for that, and cells within which the shape may peak.
const RESCORED: usize = 96;
const WALL: usize = 2;

/// What sort of difference a defect is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A hollow. A scratch is a long one.
    Dent,
    /// Something raised.
    Bump,
    /// A spot or a line of another brightness or colour.
    Mark,
    /// A patch that is rougher or smoother.
    Texture,
    /// A place that looks like none of the good parts': broken, missing, extra, bent or of another colour.
    Anomaly,
}

/// One place where a part is unlike the good ones. Lengths are in pixels.
#[derive(Debug, Clone)]
pub struct Defect {
    /// What it is, as far as that can be measured.
    pub kind: Kind,
    /// The user's name for the bad part that it is most like, if it is like any.
    pub name: Option<String>,
    /// Its highest value in the map.
    pub score: f32,
    /// Its score in a frame of the good parts' size, at the default settings. No length of strip changes it.
    pub strength: f32,
    /// How deep a dent is, or how high a bump.
    pub depth: Option<f32>,
    /// The row and the column of the frame at which its squares begin.
    pub origin: [usize; 2],
    /// The side of a square.
    pub step: usize,
    pub(super) squares: Region,
    /// The position of its highest cell in the part's map.
    pub(super) top: usize,
}

impl Defect {
    fn new(kind: Kind, peak: &Peak, origin: [usize; 2], step: usize, squares: &Region) -> Self {
        let bounds = squares.bounds();
        let origin = [0, 1].map(|axis| origin[axis] + step * bounds[axis].start);
        Self {
            kind,
            name: None,
            score: peak.score,
            strength: peak.score,
            depth: None,
            origin,
            step,
            squares: squares.crop(&bounds),
            top: peak.top,
        }
    }

    /// One that is as large as a peak of the map.
    pub(super) fn of_cells(kind: Kind, peak: &Peak) -> Self {
        Self::new(kind, peak, peak.window.each_ref().map(|span| CELL * span.start), CELL, &peak.core)
    }

    /// In double precision, since a strip may have more lines than single precision can count.
    fn in_frame(&self, place: [f32; 2]) -> [f64; 2] {
        [0, 1].map(|axis| self.origin[axis] as f64 + (f64::from(place[axis]) + 0.5) * self.step as f64 - 0.5)
    }

    /// The user's name for it, or else that of its kind.
    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(match self.kind {
            Kind::Dent => "dent",
            Kind::Bump => "bump",
            Kind::Mark => "mark",
            Kind::Texture => "texture",
            Kind::Anomaly => "anomaly",
        })
    }

    /// The row and the column of its middle.
    pub fn middle(&self) -> [f64; 2] {
        self.in_frame(self.squares.middle())
    }

    /// In pixels.
    pub fn area(&self) -> usize {
        self.squares.count() * self.step * self.step
    }

    /// Along its longest axis.
    pub fn length(&self) -> f32 {
        self.squares.axes()[0] * self.step as f32
    }

    /// The rows and columns of a closed line around it.
    pub fn outline(&self) -> Vec<[f64; 2]> {
        self.squares.outline().into_iter().map(|place| self.in_frame(place)).collect()
    }

    /// Its pixels.
    pub fn squares(&self) -> Squares<'_> {
        let inside = ArrayView2::from_shape(self.squares.shape, &self.squares.inside);
        Squares { origin: self.origin, side: self.step, inside: inside.expect("a region fills its shape") }
    }

    /// The rows of the frame that it reaches.
    pub(super) fn rows(&self) -> Range<usize> {
        self.origin[0]..self.origin[0] + self.step * self.squares.shape[0]
    }

    /// Its squares that begin in these `rows`, with the first of those as row 0. `None` if it has none there.
    pub(super) fn within(&self, rows: &Range<usize>) -> Option<Self> {
        let kept = Region::from_fn(self.squares.shape, |y, x| {
            rows.contains(&(self.origin[0] + y * self.step)) && self.squares.has(y as isize, x as isize)
        });
        let bounds = kept.inside.contains(&true).then(|| kept.bounds())?;
        let [top, left] = [0, 1].map(|axis| self.origin[axis] + self.step * bounds[axis].start);
        Some(Self { origin: [top - rows.start, left], squares: kept.crop(&bounds), ..self.clone() })
    }

    /// Whether a pixel lies within `reach` of the rectangle around it.
    pub(super) fn is_near(&self, pixel: [usize; 2], reach: f32) -> bool {
        let (reach, end) =
            (reach as usize, |axis: usize| self.origin[axis] + self.step * self.squares.shape[axis]);
        (0..2).all(|axis| (self.origin[axis].saturating_sub(reach)..end(axis) + reach).contains(&pixel[axis]))
    }

    /// The row and the column of the first pixel of each of its squares.
    pub(super) fn corners(&self) -> impl Iterator<Item = [usize; 2]> {
        self.squares.places().map(|place| [0, 1].map(|axis| self.origin[axis] + place[axis] * self.step))
    }
}

/// Measures the peaks of the filters' map of one part.
pub struct Gauge<'a> {
    /// The part, less its template if there is one.
    pub fields: &'a Levels<'a>,
    /// What the filters saw, what they found, and the strangeness at which they alone would fail it.
    pub scored: &'a Levels<'a>,
    pub strangeness: &'a Plane,
    pub limit: f32,
    /// One that sees only shapes in relief, if the part has any.
    pub of_relief: Option<Scorer>,
}

impl Gauge<'_> {
    pub fn measure(&self, peak: &Peak, reading: Reading) -> Result<Defect> {
        let window = self.window(peak, reading);
        let level = level_within(window.each_ref().map(|span| span.len()), LONGEST_WINDOW);
        let (crop, step, origin) =
            (self.fields.crop(&window, level), 1 << level, window.each_ref().map(|span| span.start));
        let (piece, cols) = (crop.view(), self.strangeness.cols);
        let shape = piece.shape();
        let mut core = Region::from_fn(shape, |y, x| {
            peak.has((origin[0] + step * y) / CELL, (origin[1] + step * x) / CELL)
        });
        core.inside[(CELL * (peak.top / cols) - origin[0]) / step * shape[1]
            + (CELL * (peak.top % cols) - origin[1]) / step] = true;
        let on_part =
            Region::of(shape, |at| core.inside[at] || piece.cover.is_none_or(|cover| cover.values[at] > 0.5));

        let in_relief = reading.channel.field == Field::Relief || self.has_relief(peak)?;
        let (kind, mut inside, depth) = match reading.is_shape() && in_relief {
            true => relief(piece, reading, &core, &on_part, step)?,
            false => mark(piece, reading, &core, &on_part, step),
        };
        let [length, width] = core.axes();
        if length > ELONGATED * width.max(inside.axes()[0]) {
            inside = Region::joined(shape, core.members().next().unwrap_or(0), |at| {
                core.inside[at] || inside.inside[at]
            });
        }
        Ok(Defect { depth, ..Defect::new(kind, peak, origin, step, &inside) })
    }

    /// A scratch fades toward its ends, and a filter may have seen only the middle of a wide dent.
    fn window(&self, peak: &Peak, reading: Reading) -> Window {
        let longest = CELL * peak.window[0].len().max(peak.window[1].len());
        let margin = (LEAST_MARGIN + (MARGIN_AT_LEVEL << reading.level)).max(longest / 2);
        [0, 1].map(|axis| {
            let cells = &peak.window[axis];
            (CELL * cells.start).saturating_sub(margin)
                ..self.fields.shape()[axis].min(CELL * cells.end + margin)
        })
    }

    fn has_relief(&self, peak: &Peak) -> Result<bool> {
        let Some(scorer) = &self.of_relief else { return Ok(false) };
        let (top, aligned) =
            ([peak.top / self.strangeness.cols, peak.top % self.strangeness.cols], 1 << (LEVELS - 1));
        let window: Window = [0, 1].map(|axis| {
            let start = (CELL * top[axis]).saturating_sub(RESCORED) / aligned * aligned;
            start..self.scored.shape()[axis].min(start + 2 * RESCORED)
        });
        let cells = scorer.strangeness(&Pyramid::new(self.scored.crop(&window, 0).view()))?.cells;
        let [rows, cols] = [0, 1].map(|axis| {
            let at = top[axis] - window[axis].start / CELL;
            at.saturating_sub(WALL)..cells.shape()[axis].min(at + WALL + 1)
        });
        let shape = cells.view().crop(rows, cols).iter().copied().fold(0.0, f32::max);
        Ok(shape > self.limit || shape - HIGH > RELIEF_SHARE * (self.strangeness[peak.top] - HIGH))
    }
}

/// The kind, the pixels and the depth.
type Measured = (Kind, Region, Option<f32>);

fn relief(piece: Fields, reading: Reading, core: &Region, on_part: &Region, step: usize) -> Result<Measured> {
    let [p, q] = piece.slopes.expect("only a part with slopes has relief");
    let (mut heights, mask) = (Plane::scratch(piece.shape()), piece.cover.map(|_| &on_part.inside[..]));
    height(Surface::new(p, q, piece.brightness, mask)?, &mut heights)?;
    let mut extent = Extent::new(heights.view(), core, on_part);
    let is_round = reading.channel.field == Field::Relief
        && matches!(reading.channel.measure, Measure::Blob(_) | Measure::Spot);
    if is_round && (extent.change > 0.0) != reading.high {
        // It is shallower than the material's own grain, which has to be smoothed away first.
        extent = Extent::new(blurred(heights.view(), (1 << reading.level) as f32).view(), core, on_part);
    }
    let depth = extent.depth(heights.view(), on_part, step) * step as f32;
    Ok((if extent.change > 0.0 { Kind::Bump } else { Kind::Dent }, extent.inside, Some(depth)))
}

fn mark(piece: Fields, reading: Reading, core: &Region, on_part: &Region, step: usize) -> Measured {
    let plane = match (reading.channel.field, piece.chroma) {
        (Field::Relief, _) => return (Kind::Texture, core.clone(), None),
        (Field::Red, Some([red, _])) => red,
        (Field::Blue, Some([_, blue])) => blue,
        _ => piece.brightness,
    };
    let extent_at = |sigma: f32| Extent::new(blurred(plane, sigma).view(), core, on_part);
    let mut extent = extent_at(SMOOTHING);
    // A strong mark also changes the texture of brightness.
    let is_distinct = extent.change.abs() > DISTINCT * extent.scatter;
    if !reading.is_shape() && !is_distinct {
        return (Kind::Texture, core.clone(), None);
    }
    let pixel = (1 << reading.level) as f32 / step as f32;
    if pixel > 1.0 && (!is_distinct || extent.inside.axes()[0] < NARROWEST_BLOB * pixel) {
        // That may be one thread of a weave, and not what the filter saw. The grain has to be smoothed away first.
        extent = extent_at(pixel);
    }
    (Kind::Mark, extent.inside, None)
}
