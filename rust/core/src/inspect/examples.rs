//! What a model keeps of the parts that it was shown. All else is learnt from this.

use super::faults::{Condition, Exposures};
use super::fields::{Fields, OwnedFields, Pyramid};
use super::limit::BLOCK;
use super::part::{Part, within};
use super::pose::Place;
use super::region::Region;
use crate::image::{Shape, Window};
use crate::runtime::error::Result;
use crate::source::Acquisition;
use crate::stats::random::index;

/// The longest side of the overview of the first good part. Poses are found, and parts remembered, at that scale.
const OVERVIEW: usize = 256;
/// Of the good parts given to `fit`, so many are kept at most, and so many values of their fields at full size.
const MOST_PARTS: usize = 200;
const KEPT_VALUES: usize = 24_000_000;
/// A template needs so many whole parts, however large they are.
const FEWEST_WHOLE: usize = 4;
const LONGEST_CROP: usize = 512;
/// The fields are rounded to this, which is below the noise of a camera, so that a file is small.
pub const STEP: f32 = 1.0 / 1024.0;

/// A rectangle of a frame.
#[derive(Debug)]
pub struct Piece {
    /// In pixels of the frame, also for an overview.
    pub origin: [usize; 2],
    pub fields: OwnedFields,
}

/// One part.
#[derive(Debug)]
pub struct Example {
    /// Its position among all the good parts, or all the bad ones, that the model was given.
    pub number: usize,
    /// Whether it came through `add`. It is then never taken for a stray.
    pub added: bool,
    /// Whether it was rebuilt from an older file's template. Such parts are more alike than real ones.
    pub rebuilt: bool,
    pub acquisition: Acquisition,
    pub frame: Shape,
    /// The pixels that were inspected.
    pub area: f64,
    pub exposures: Exposures,
    pub condition: Condition,
    pub whole: Option<Piece>,
    /// Of a part that is too large to keep: all of it at the model's scale, and some squares at its own.
    pub overview: Option<Piece>,
    pub crops: Vec<Piece>,
}

/// A part with a defect.
#[derive(Debug)]
pub struct BadExample {
    pub part: Example,
    /// The user's name for the defect.
    pub kind: Option<String>,
    /// Where it is, in the frame.
    pub mask: Option<Region>,
}

/// How much of a part is kept.
#[derive(Debug, Clone, Copy)]
pub struct Share {
    whole: bool,
    /// The pixels of its crops, if all the parts together are too large.
    cropped: Option<usize>,
}

impl Share {
    pub const WHOLE: Self = Self { whole: true, cropped: None };

    /// Of good part `number` of `count`, or None if nothing of it is kept.
    pub fn of(fields: Fields, number: usize, count: usize) -> Option<Self> {
        let is_among = |chosen: usize| number * chosen % count < chosen;
        let (pixels, kept) = (KEPT_VALUES / fields.planes().count(), count.min(MOST_PARTS));
        if fields.pixels() * kept <= pixels {
            return is_among(kept).then_some(Self::WHOLE);
        }
        // Only later is it known whether there is a layout, for which a few whole parts are better than many crops.
        let whole = is_among((pixels / fields.pixels()).max(FEWEST_WHOLE));
        (whole || is_among(kept)).then_some(Self { whole, cropped: Some(pixels / kept) })
    }
}

/// The scale of the overviews of a model whose first part has this shape.
pub fn overview_scale(shape: Shape) -> f32 {
    (OVERVIEW as f32 / shape[0].max(shape[1]) as f32).min(1.0)
}

impl Piece {
    fn rounded(origin: [usize; 2], mut fields: OwnedFields) -> Self {
        let most = f32::from(i16::MAX);
        for plane in &mut fields.planes {
            plane.iter_mut().for_each(|value| {
                *value = f32::from((*value / STEP).round_ties_even().clamp(-most, most) as i16) * STEP
            });
        }
        fields.cover.iter_mut().for_each(|cover| cover.iter_mut().for_each(|it| *it = f32::from(*it > 0.5)));
        Self { origin, fields }
    }

    fn copy(&self) -> Self {
        Self { origin: self.origin, fields: self.fields.view().mapped(|plane| plane.to_plane()) }
    }

    /// What lies within a region of the frame. The piece has `scale` times the frame's size.
    fn within(&self, region: &Region, scale: f32) -> Option<Self> {
        let in_frame = |axis: usize, at: usize| self.origin[axis] + (at as f32 / scale).round() as usize;
        let own = Region::from_fn(self.fields.shape(), |y, x| {
            region.has(in_frame(0, y) as isize, in_frame(1, x) as isize)
        });
        let ([top, left], fields) = within(self.fields.view(), &own)?;
        Some(Self { origin: [in_frame(0, top), in_frame(1, left)], fields })
    }
}

impl Example {
    pub fn new(
        part: Part,
        acquisition: Acquisition,
        number: usize,
        share: Share,
        scale: f32,
    ) -> Result<Self> {
        let Part { fields, origin, frame, exposures } = part;
        let crop = |window: Window| {
            Piece::rounded([0, 1].map(|axis| origin[axis] + window[axis].start), fields.crop(&window))
        };
        let pyramid = Pyramid::new(fields);
        Ok(Self {
            number,
            added: false,
            rebuilt: false,
            acquisition,
            frame,
            area: fields.area(),
            condition: Condition::of(&pyramid, &exposures),
            exposures,
            whole: share.whole.then(|| crop(fields.shape().map(|len| 0..len))),
            overview: share.cropped.map(|_| Piece::rounded(origin, pyramid.reduced(scale))),
            crops: share
                .cropped
                .into_iter()
                .flat_map(|pixels| windows(fields, pixels, number))
                .map(crop)
                .collect(),
        })
    }

    /// Any one of its pieces, which shows what kind of part it is.
    pub fn sample(&self) -> Fields<'_> {
        self.whole.iter().chain(&self.crops).next().expect("something of every part is kept").fields.view()
    }

    /// All of it, at the `scale` of its model.
    pub fn overview(&self, scale: f32) -> OwnedFields {
        match &self.overview {
            Some(overview) => overview.copy().fields,
            None => Pyramid::with_levels(self.sample(), 1).reduced(scale),
        }
    }

    /// Where a piece of it begins, from where its overview does, in pixels of the frame.
    pub fn offset_of(&self, piece: &Piece) -> Place {
        let first = self.overview.as_ref().or(self.whole.as_ref()).unwrap_or(piece).origin;
        Place::new(piece.origin[1] as f32 - first[1] as f32, piece.origin[0] as f32 - first[0] as f32)
    }

    /// What the filters learn from, if there is no template.
    pub fn pieces(&self) -> &[Piece] {
        if self.crops.is_empty() { self.whole.as_slice() } else { &self.crops }
    }

    /// Drops what learning has no use for, now that it is known whether there is a template.
    pub fn prune(&mut self, has_template: bool) {
        if has_template {
            self.crops.truncate(usize::from(self.whole.is_none()));
        } else if !self.crops.is_empty() {
            self.whole = None;
        }
    }

    /// Only what lies in the region, or None if that is too little.
    pub fn within(&self, region: &Region, scale: f32) -> Option<Self> {
        if region.shape != self.frame {
            return None;
        }
        let whole = self.whole.as_ref().and_then(|whole| whole.within(region, 1.0));
        let overview = self.overview.as_ref().and_then(|overview| overview.within(region, scale));
        let crops: Vec<Piece> = self.crops.iter().filter_map(|crop| crop.within(region, 1.0)).collect();
        let sample = whole.as_ref().or(crops.first().filter(|_| overview.is_some()))?;
        let exposures = self.exposures.within(region);
        let condition = Condition::of(&Pyramid::new(sample.fields.view()), &exposures);
        let area = self.area.min(region.count() as f64);
        Some(Self { area, exposures, condition, whole, overview, crops, ..*self })
    }
}

impl BadExample {
    /// Only what lies in the region, or None if its defect is known to lie outside.
    pub fn within(&self, region: &Region, scale: f32) -> Option<Self> {
        let is_outside =
            |mask: &Region| mask.count() > 0 && mask.members().all(|at| region.inside.get(at) != Some(&true));
        let part = self.part.within(region, scale).filter(|_| !self.mask.as_ref().is_some_and(is_outside))?;
        Some(Self { part, kind: self.kind.clone(), mask: self.mask.clone() })
    }
}

/// Squares of so many `pixels` in all, spread over a part with its rim. Each part has its own choice of them.
fn windows(fields: Fields, pixels: usize, number: usize) -> Vec<Window> {
    let side = (pixels.isqrt().min(LONGEST_CROP) / BLOCK).max(1) * BLOCK;
    let [down, across] = fields.shape().map(|len| {
        let (count, slack) = (len.div_ceil(side), len.saturating_sub(side));
        (0..count).map(move |k| k * slack / (count - 1).max(1)).map(move |start| start..len.min(start + side))
    });
    let mut all: Vec<Window> =
        down.flat_map(|rows| across.clone().map(move |cols| [rows.clone(), cols])).collect();
    if let Some(cover) = fields.cover {
        let area = |[rows, cols]: &Window| cover.crop(rows.clone(), cols.clone()).view().mean();
        let fullest = all.iter().map(area).fold(0.0, f64::max);
        all.retain(|window| area(window) >= fullest / 4.0);
    }
    let mut rng = fastrand::Rng::with_seed(number as u64);
    let count = (pixels / (side * side)).clamp(1, all.len());
    (0..count).map(|_| all.swap_remove(index(&mut rng, all.len()))).collect()
}
