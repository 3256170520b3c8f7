//! From a photograph, a capture or a surface to the fields of what is to be inspected.

use ndarray::{Array3, ArrayView3};

use super::faults::Exposures;
use super::fields::{Fields, OwnedFields, linear_brightness, take_logarithm};
use super::limit::CELL;
use super::region::Region;
use crate::image::{Image, Pixels, Plane, Shape, View, Window};
use crate::runtime::error::{Error, Result};
use crate::runtime::parallel::{for_runs, map};
use crate::runtime::simd::*;
use crate::source::{Recovery, Source};
use crate::stereo::WindowSolver;

/// Of a part, in pixels.
pub const SHORTEST_SIDE: usize = 32;
const LEAST_AREA: usize = 16 * 16;
/// 72 degrees. Stereo gives steeper slopes only where it has failed.
const STEEPEST: f32 = 3.0;
/// Lights. With fewer, setting a sample aside leaves none to spare, and found no more defects for its time.
const ROBUST_FROM: usize = 5;
/// Rows that a mean is taken from.
const SAMPLED_ROWS: usize = 64;

/// The rectangle of a frame that holds the region of interest, or all of it.
pub struct Part<'a> {
    pub fields: Fields<'a>,
    /// Of the rectangle in the frame: a multiple of the map's cell.
    pub origin: [usize; 2],
    pub frame: Shape,
    pub exposures: Exposures,
}

/// What gives the linear brightness of any rectangle of a frame, and its slopes if it has any.
#[derive(Clone, Copy)]
enum Input<'a> {
    /// It gives its chroma too.
    Photograph(Image<'a>),
    Capture(&'a WindowSolver<'a>),
    /// The albedo, p and q.
    Surface([View<'a>; 3]),
}

/// Reads the fields of a [`Part`]: whole, or a rectangle at a time.
#[derive(Clone)]
pub struct Reader<'a> {
    input: Input<'a>,
    /// Of a capture or a surface.
    chroma: Option<[View<'a>; 2]>,
    /// Of the frame, if it has a mask or a region of interest.
    shown: Option<&'a Region>,
    /// Of the part in the frame.
    window: Window,
    pub in_colour: bool,
    /// Pixels on the part.
    pub area: usize,
    pub frame: Shape,
    pub exposures: &'a Exposures,
}

/// Calls `work` on the part that `source` shows. Nothing outside its mask or the region has any effect on that.
pub fn with_reader<T>(
    source: Source,
    region: Option<&Region>,
    work: impl FnOnce(Reader) -> Result<T>,
) -> Result<T> {
    let frame @ [rows, cols] = source.shape();
    if rows.min(cols) < SHORTEST_SIDE {
        let needs = format!("each side needs {SHORTEST_SIDE} or more");
        return Err(Error::Refused(format!("the part has {cols} x {rows} pixels; {needs}")));
    }
    if let Some([down, across]) = region.map(|region| region.shape).filter(|&shape| shape != frame) {
        let found = format!("the part has shape ({rows}, {cols})");
        return Err(Error::Refused(format!("{found}, and the region of interest has ({down}, {across})")));
    }
    let shown = (source.mask().is_some() || region.is_some()).then(|| {
        Region::of(frame, |at| {
            source.mask().is_none_or(|mask| mask[at]) && region.is_none_or(|it| it.inside[at])
        })
    });
    let area = shown.as_ref().map_or(rows * cols, Region::count);
    if area < LEAST_AREA {
        return Err(Error::Refused(format!(
            "only {area} pixels are left to inspect; widen the mask or the region"
        )));
    }
    let window = region.map_or([0..rows, 0..cols], window_around);
    let shown = shown.as_ref();

    let read = |input: Input, chroma: Option<[View; 2]>, exposures: &Exposures| {
        let in_colour = chroma.is_some() || matches!(input, Input::Photograph(image) if image.has_colour());
        work(Reader { input, chroma, shown, window: window.clone(), in_colour, area, frame, exposures })
    };
    match source {
        Source::Photograph(photograph) => {
            let exposures = Exposures::sampled(&window, cols, shown, |at| luminances(photograph.image, at))?;
            read(Input::Photograph(photograph.image), None, &exposures)
        }
        Source::Capture(mut capture) => {
            let exposures = Exposures::sampled(&window, cols, shown, |pixels| capture.stack.gather(pixels))?;
            // Gloss is found on some parts and not on others, which would make their albedos differ.
            let how =
                if capture.lights.len() >= ROBUST_FROM { Recovery::MATTE } else { Recovery::LEAST_SQUARES };
            capture.mask = shown.map(|shown| &shown.inside[..]);
            capture.with_window_solver(how, |solver| read(Input::Capture(solver), capture.chroma, &exposures))
        }
        Source::Surface(maps) => {
            let planes = [maps.surface.albedo, maps.surface.p, maps.surface.q];
            read(Input::Surface(planes), maps.chroma, &Exposures::default())
        }
    }
}

/// One row with the linear luminance of some pixels, which are counted row after row.
fn luminances(image: Image, pixels: &[usize]) -> Result<Plane> {
    fn picked<T: Copy>(levels: ArrayView3<T>, pixels: &[usize]) -> Array3<T> {
        let (_, cols, channels) = levels.dim();
        let level =
            |(_, k, channel): (usize, usize, usize)| levels[[pixels[k] / cols, pixels[k] % cols, channel]];
        Array3::from_shape_fn((1, pixels.len(), channels), level)
    }
    let (stored, encoding) = image.stored();
    let decoded = |row: Pixels| Ok(Image::new(row, encoding)?.luminance_and_chroma().0);
    match stored {
        Pixels::U8(levels) => decoded(Pixels::U8(picked(levels, pixels).view())),
        Pixels::U16(levels) => decoded(Pixels::U16(picked(levels, pixels).view())),
        Pixels::F32(levels) => decoded(Pixels::F32(picked(levels, pixels).view())),
        Pixels::F64(levels) => decoded(Pixels::F64(picked(levels, pixels).view())),
    }
}

impl Reader<'_> {
    pub fn shape(&self) -> Shape {
        self.window.each_ref().map(|span| span.len())
    }

    /// Of the part in the frame: a multiple of the map's cell.
    pub fn origin(&self) -> [usize; 2] {
        self.window.each_ref().map(|span| span.start)
    }

    /// With its chroma or without.
    pub fn shown(&self, in_colour: bool) -> Self {
        Self { in_colour: self.in_colour && in_colour, ..self.clone() }
    }

    pub fn with_whole<T>(&self, work: impl FnOnce(Part) -> T) -> T {
        let mean = |linear: View| self.mean_of_rows(|y| row_total(linear.row(y), self.inside(y)));
        self.with_fields(&self.window, mean, |fields| {
            work(Part { fields, origin: self.origin(), frame: self.frame, exposures: self.exposures.clone() })
        })
    }

    /// Of the linear brightness, without reading the whole part at once.
    pub fn mean(&self) -> f32 {
        self.mean_of_rows(|y| {
            let row = self.in_frame(&[y..y + 1, 0..self.shape()[1]]);
            row_total(&self.linear(&row).0[0], self.inside(y))
        })
    }

    /// Calls `work` on a rectangle of the part, whose [`Self::mean`] is given.
    pub fn with_window<T>(&self, window: &Window, mean: f32, work: impl FnOnce(Fields) -> T) -> T {
        self.with_fields(&self.in_frame(window), |_| mean, work)
    }

    fn in_frame(&self, window: &Window) -> Window {
        [0, 1].map(|axis| window[axis].start + self.origin()[axis]..window[axis].end + self.origin()[axis])
    }

    /// Which pixels of a row of the part are shown.
    fn inside(&self, y: usize) -> Option<&[bool]> {
        let [rows, cols] = &self.window;
        self.shown.map(|shown| &shown.inside[(rows.start + y) * self.frame[1]..][cols.clone()])
    }

    /// From the [`row_total`] of some rows of the part.
    fn mean_of_rows(&self, total: impl Fn(usize) -> [f64; 2] + Sync) -> f32 {
        let rows = self.shape()[0];
        // An odd step does not keep time with a colour mosaic or with most weaves.
        let step = if self.shown.is_some() { 1 } else { (rows / SAMPLED_ROWS) | 1 };
        mean_of(map((0..rows).step_by(step), total))
    }

    /// Of a rectangle of the frame: its brightness and any slopes, and the chroma of a photograph.
    fn linear(&self, window @ [rows, cols]: &Window) -> (Vec<Plane>, Option<[Plane; 2]>) {
        match self.input {
            Input::Photograph(image) => {
                let (luminance, chroma) = image.window(window).luminance_and_chroma();
                (vec![luminance], chroma)
            }
            Input::Capture(solver) => {
                let [p, q, albedo] = solver.solve(window);
                (vec![albedo, p, q], None)
            }
            Input::Surface(maps) => (maps.map(|map| map.crop(rows.clone(), cols.clone())).into(), None),
        }
    }

    /// Of a rectangle of the frame. `mean` is shown its linear brightness.
    fn with_fields<T>(
        &self,
        window @ [rows, cols]: &Window,
        mean: impl FnOnce(View) -> f32,
        work: impl FnOnce(Fields) -> T,
    ) -> T {
        let (mut planes, own_chroma) = self.linear(window);
        let (mean, relief, shape) = (mean(planes[0].view()), planes.len() > 1, planes[0].shape());
        take_logarithm(&mut planes[0], mean);
        for slope in &mut planes[1..] {
            for_runs(slope, |_, run| each_lane!(run, slope, || slope.max(-STEEPEST).min(STEEPEST)));
        }
        let mut fields = OwnedFields { planes, relief, cover: None };
        let (chroma, hidden) = (self.chroma.filter(|_| self.in_colour), self.hides_some());
        if let Some(chroma) = chroma.filter(|_| hidden.is_none() && cols.len() == self.frame[1]) {
            // Whole rows need no copy.
            let chroma = chroma.map(|plane| View::new(shape, &plane.values[rows.start * plane.cols..]));
            return work(Fields { chroma: Some(chroma), ..fields.view() });
        }
        let copies = chroma.map(|planes| planes.map(|plane| plane.crop(rows.clone(), cols.clone())));
        fields.planes.extend(copies.or(own_chroma).filter(|_| self.in_colour).into_iter().flatten());
        if let Some(shown) = hidden {
            hide(&mut fields, &shown.crop(window));
        }
        work(fields.view())
    }

    /// What is shown of the frame, unless that is all of the part.
    fn hides_some(&self) -> Option<&Region> {
        self.shown.filter(|_| self.area < self.shape().iter().product())
    }
}

/// The sum and the count of the finite values that are shown.
fn row_total(row: &[f32], shown: Option<&[bool]>) -> [f64; 2] {
    let whole = sum(row);
    if shown.is_none() && whole.is_finite() {
        return [whole, row.len() as f64];
    }
    let counted = (0..row.len()).filter(|&x| row[x].is_finite() && shown.is_none_or(|shown| shown[x]));
    counted.fold([0.0; 2], |[total, count], x| [total + f64::from(row[x]), count + 1.0])
}

fn mean_of(totals: impl IntoIterator<Item = [f64; 2]>) -> f32 {
    let [total, count] = totals.into_iter().fold([0.0; 2], |sums, row| [sums[0] + row[0], sums[1] + row[1]]);
    (total / count.max(1.0)) as f32
}

/// What is not shown becomes flat and grey.
fn hide(fields: &mut OwnedFields, shown: &Region) {
    let first_chroma = if fields.relief { 3 } else { 1 };
    for (index, plane) in fields.planes.iter_mut().enumerate() {
        let neutral = f32::from(index >= first_chroma);
        for_runs(plane, |span, run| {
            let values = run.iter_mut().zip(&shown.inside[span]);
            values.for_each(|(value, &shown)| *value = if shown { *value } else { neutral });
        });
    }
    fields.cover = Some(shown.to_plane());
}

/// Fields as they would have been read within a `region` of their shape, and where those begin.
pub fn within(fields: Fields, region: &Region) -> Option<([usize; 2], OwnedFields)> {
    let shown =
        Region::of(region.shape, |at| region.inside[at] && fields.cover.is_none_or(|it| it.values[at] > 0.5));
    (shown.count() >= LEAST_AREA).then(|| {
        let window = window_around(region);
        let (mut cut, shown) = (Fields { cover: None, ..fields }.crop(&window), shown.crop(&window));
        let mut brightness = linear_brightness(cut.planes[0].view());
        let rows = brightness.chunks(brightness.cols).zip(shown.inside.chunks(brightness.cols));
        let mean = mean_of(rows.map(|(row, shown)| row_total(row, Some(shown))));
        take_logarithm(&mut brightness, mean);
        cut.planes[0] = brightness;
        if shown.inside.contains(&false) {
            hide(&mut cut, &shown);
        }
        (window.each_ref().map(|span| span.start), cut)
    })
}

/// The filters know how a frame's edge misleads them, so a region is cut out and not only masked.
fn window_around(region: &Region) -> Window {
    let bounds = region.bounds();
    [0, 1].map(|axis| {
        let end = bounds[axis].end.max(SHORTEST_SIDE).min(region.shape[axis]);
        bounds[axis].start.min(end.saturating_sub(SHORTEST_SIDE)) / CELL * CELL..end
    })
}
