//! The model: its settings, its examples, and what it has learnt from them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::examples::{BadExample, Example, Share, overview_scale};
use super::inspection::Inspection;
use super::knowledge::{Knowledge, Notes};
use super::learning::{Lesson, learn};
use super::lines::Lines;
use super::memory::picture;
use super::part::{Part, Reader, with_reader};
use super::region::Region;
use super::verdict::{Criteria, judge};
use crate::image::{Plane, Shape};
use crate::runtime::error::{Error, Result, expect_range, expect_shape};
use crate::runtime::parallel::map;
use crate::source::{Acquisition, Source};

/// The share by which the pixel sizes of two parts may differ.
const SCALE_TOLERANCE: f64 = 0.1;

/// What the user chooses.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// The share of good parts that may fail, above 0 and at most 0.5.
    pub false_alarms: f64,
    /// Shorter defects are ignored: in millimetres if the good parts have a pixel size, or else in pixels.
    pub smallest: Option<f64>,
    /// Every score is divided by this, so a part fails where it would otherwise score more.
    pub limit: f64,
    /// Whether to look for a shape, print or embossing that the good parts share.
    pub layout: bool,
    /// The length of web for which `false_alarms` holds, in the unit of `smallest`. `None` is each part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per_length: Option<f64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { false_alarms: 0.01, smallest: None, limit: 1.0, layout: true, per_length: None }
    }
}

impl Settings {
    pub(super) fn check(&self) -> Result<()> {
        let (share, smallest) = (self.false_alarms, self.smallest.unwrap_or(1.0));
        expect_range(
            "false_alarms",
            share,
            share > 0.0 && share <= 0.5,
            "a share above 0 and at most 0.5, such as 0.01",
        )?;
        expect_range("smallest", smallest, smallest > 0.0, "above 0")?;
        let length = self.per_length.unwrap_or(1.0);
        expect_range("per_length", length, length > 0.0 && length <= 1e15, "above 0 and at most 1e15")?;
        expect_range("limit", self.limit, (1e-9..=1e9).contains(&self.limit), "from 1e-9 to 1e9, such as 1.2")
    }
}

/// The parts that a model was shown.
#[derive(Debug, Clone, Default)]
pub(super) struct Examples {
    pub good: Vec<Arc<Example>>,
    pub bad: Vec<Arc<BadExample>>,
    /// Of the good parts, with those that are not kept.
    pub count: usize,
    /// Of the overviews, over the size of the parts.
    pub scale: f32,
}

/// Learns what good parts look like, and finds where another part differs. A clone shares all that was learnt.
#[derive(Clone, Default)]
pub struct Inspector {
    pub(super) settings: Settings,
    pub(super) region: Option<Arc<Region>>,
    pub(super) examples: Examples,
    pub(super) known: Option<Arc<Knowledge>>,
    pub(super) learnt_again: bool,
}

/// Takes parts one at a time, and keeps only a bounded share of each. [`Self::finish`] gives the inspector.
pub struct Training {
    inspector: Inspector,
    /// Of the good parts that will come, if they are the model's first.
    expected: Option<usize>,
}

impl Inspector {
    /// One that knows no parts yet.
    pub fn new(settings: Settings) -> Result<Self> {
        settings.check()?;
        Ok(Self { settings, ..Self::default() })
    }

    /// The same with other settings. Nothing is learnt again, so whether to look for a layout counts from the next lesson.
    pub fn with_settings(&self, settings: Settings) -> Result<Self> {
        settings.check()?;
        Ok(Self { settings, ..self.clone() })
    }

    /// One that inspects only where `inside` is true, in frames of this shape. It learns again from just that.
    pub fn with_region(&self, shape: Shape, inside: &[bool]) -> Result<Self> {
        expect_shape("the region of interest", &[inside.len()], &[shape[0] * shape[1]])?;
        if !inside.contains(&true) {
            return Err(Error::Empty("the region of interest"));
        }
        let region = Region { shape, inside: inside.to_vec() };
        if self.region.as_deref() == Some(&region) {
            return Ok(self.clone());
        }
        // A material is alike everywhere. A layout is known only where it was seen.
        let is_wider =
            self.examples.good.iter().all(|part| part.frame == shape && part.area < region.count() as f64);
        if self.has_layout() && self.region.is_some() && is_wider {
            let cause = "the good parts were kept only within a smaller region of interest";
            return Err(Error::Refused(format!("{cause}; fit again to inspect more of their layout")));
        }
        Self { region: Some(Arc::new(region)), ..self.clone() }.learnt()
    }

    /// Learns from good parts, and from bad ones if there are any. It forgets all others.
    pub fn fit(&self, good: &[Source], bad: &[Source]) -> Result<Self> {
        let mut training = self.fitting(good.len());
        good.iter().try_for_each(|&part| training.good(part))?;
        bad.iter().try_for_each(|&part| training.bad(part, None, None))?;
        training.finish()
    }

    /// Begins to learn from `count` good parts, which need not all be in memory at once.
    pub fn fitting(&self, count: usize) -> Training {
        Training {
            inspector: Self { examples: Examples::default(), known: None, ..self.clone() },
            expected: Some(count),
        }
    }

    /// Begins to learn from more parts. Each is kept whole, and a good one is never taken for a stray.
    pub fn adding(&self) -> Result<Training> {
        self.known()?;
        Ok(Training { inspector: self.clone(), expected: None })
    }

    /// The verdict on one part, with its map and its defects.
    ///
    /// One that [`Self::is_strip`] is inspected a stretch at a time, in bounded memory.
    pub fn inspect(&self, source: Source) -> Result<Inspection> {
        if self.is_strip(source.shape()) && Lines::admit(&source).is_ok() {
            self.inspect_strip(source)
        } else {
            self.inspect_frame(source, source.shape()[0])
        }
    }

    /// Of a frame that is cut from a part of so many `lines`. Those set the limit, unless `per_length` does.
    pub(super) fn inspect_frame(&self, source: Source, lines: usize) -> Result<Inspection> {
        let (known, shape) = (self.known()?, source.shape());
        if let Some(region) = self.region.as_ref().filter(|it| it.shape != shape && it.shape[1] == shape[1])
            && let Some(region) = region.lengthened(shape[0]).filter(|_| !self.has_layout())
        {
            return Self { region: Some(Arc::new(region)), ..self.clone() }.inspect_frame(source, lines);
        }
        let pixel_size = source.acquisition().pixel_size.or(self.pixel_size());
        // The settings are in millimetres only if the good parts were.
        let in_pixels = |length: f64| length / self.pixel_size().and(pixel_size).unwrap_or(1.0);
        let criteria = Criteria {
            false_alarms: self.settings.false_alarms,
            limit: self.settings.limit as f32,
            shortest: in_pixels(self.settings.smallest.unwrap_or(0.0)) as f32,
            frames: self.settings.per_length.map_or(lines as f64, in_pixels) / shape[0] as f64,
            pixel_size,
        };
        if let (Source::Capture(capture), fewest) = (source, known.usual.fewest_lamps())
            && capture.lights.len() < fewest
            && self.takes_captures()
        {
            let found =
                format!("it has {} photographs, and the good parts have {fewest}", capture.lights.len());
            return Err(Error::Refused(format!("{found}; what a missing lamp would show was not seen")));
        }
        self.with_alike(source, "the good parts", |part| judge(known, &part, criteria))
    }

    /// What the user chose.
    pub fn settings(&self) -> Settings {
        self.settings
    }

    /// The shape of the region of interest, and row after row whether each pixel is inspected.
    pub fn region(&self) -> Option<(Shape, &[bool])> {
        self.region.as_ref().map(|region| (region.shape, &region.inside[..]))
    }

    /// How the good parts were acquired, the commonest first.
    pub fn acquisitions(&self) -> Vec<Acquisition> {
        Acquisition::commonest_first(self.examples.good.iter().map(|part| part.acquisition))
    }

    /// Whether it learnt from captures or surfaces, and not from single photographs.
    pub fn takes_captures(&self) -> bool {
        self.examples.good.first().is_some_and(|part| part.sample().slopes.is_some())
    }

    /// Of the good parts that it was given, and of the bad ones.
    pub fn part_counts(&self) -> [usize; 2] {
        [self.examples.count, self.examples.bad.len()]
    }

    /// The user's names for defects, in the order in which they came.
    pub fn kinds(&self) -> Vec<&str> {
        let mut kinds = Vec::new();
        for kind in self.examples.bad.iter().filter_map(|part| part.kind.as_deref()) {
            kinds.extend((!kinds.contains(&kind)).then_some(kind));
        }
        kinds
    }

    /// How many designs the good parts are of. It is 0 if they share no layout.
    pub fn variant_count(&self) -> usize {
        self.known.as_ref().map_or(0, |known| known.variants.len())
    }

    pub(super) fn has_layout(&self) -> bool {
        self.variant_count() > 0
    }

    /// What is to be said about the parts that it learnt from.
    pub fn notes(&self) -> Result<&Notes> {
        Ok(&self.known()?.notes)
    }

    /// The share of good parts that is likely to fail. Few parts cannot promise a small `false_alarms`.
    pub fn expected_false_alarms(&self) -> Result<f64> {
        Ok(self.known()?.expected_false_alarms(self.settings.false_alarms, self.settings.limit as f32))
    }

    /// A small picture of a good part that is kept: one plane or three, in sRGB from 0 to about 1.
    pub fn picture(&self, number: usize) -> Option<Vec<Plane>> {
        let (known, part) =
            (self.known.as_ref()?, self.examples.good.iter().find(|part| part.number == number)?);
        Some(picture(part.overview(self.examples.scale).view(), known.sight.mean))
    }

    /// Whether its file was of another version of the method.
    pub fn learnt_again(&self) -> bool {
        self.learnt_again
    }

    pub(super) fn known(&self) -> Result<&Knowledge> {
        self.known
            .as_deref()
            .ok_or_else(|| Error::Refused("the Inspector knows no good parts yet; call fit first".into()))
    }

    fn pixel_size(&self) -> Option<f64> {
        self.examples.good.iter().find_map(|part| part.acquisition.pixel_size)
    }

    /// Calls `work` on a part, unless it lacks what the `others` have or is seen at another scale.
    fn with_alike<T>(
        &self,
        source: Source,
        others: &str,
        work: impl FnOnce(Reader) -> Result<T>,
    ) -> Result<T> {
        let Some(first) = self.examples.good.first().map(|part| part.sample()) else {
            return with_reader(source, self.region.as_deref(), work);
        };
        let kind = |relief: bool| if relief { "a capture" } else { "a photograph" };
        let (own, usual) = (kind(!matches!(source, Source::Photograph(_))), kind(first.slopes.is_some()));
        if own != usual {
            return Err(Error::Refused(format!("it is {own}, and must be {usual} like {others}")));
        }
        if let Some((own, usual)) = source.acquisition().pixel_size.zip(self.pixel_size())
            && (own / usual - 1.0).abs() > SCALE_TOLERANCE
        {
            return Err(Error::Refused(format!(
                "its pixels are {own} mm, and must be {usual} mm like those of {others}"
            )));
        }
        with_reader(source, self.region.as_deref(), |part| {
            if first.chroma.is_some() && !part.in_colour {
                return Err(Error::Refused(format!("it is grey, and must be in colour like {others}")));
            }
            work(part.shown(first.chroma.is_some()))
        })
    }

    /// With what its examples teach, if it has any.
    pub(super) fn learnt(self) -> Result<Self> {
        let Examples { good, bad, scale, .. } = &self.examples;
        if good.is_empty() {
            return Ok(self);
        }
        let lesson = Lesson {
            scale: *scale,
            look_for_layout: self.settings.layout,
            false_alarms: self.settings.false_alarms,
        };
        let region = self.region.as_deref();
        let good_within: Vec<Example> =
            map(good, |part| part.within(region?, *scale)).into_iter().flatten().collect();
        // Parts of another size, or that were not kept in this region, still show what the material is like.
        let (good, bad_within): (Vec<&Example>, Vec<BadExample>) = if good_within.is_empty() {
            (good.iter().map(Arc::as_ref).collect(), Vec::new())
        } else {
            (
                good_within.iter().collect(),
                bad.iter().filter_map(|part| part.within(region?, *scale)).collect(),
            )
        };
        let bad: Vec<&BadExample> = if good_within.is_empty() {
            bad.iter().map(Arc::as_ref).collect()
        } else {
            bad_within.iter().collect()
        };
        let known = Some(Arc::new(learn(&good, &bad, lesson)?));
        Ok(Self { known, ..self.clone() })
    }
}

impl Training {
    /// Takes a good part.
    pub fn good(&mut self, source: Source) -> Result<()> {
        let (examples, expected) = (&self.inspector.examples, self.expected);
        let (number, is_first) = (examples.count, examples.good.is_empty());
        let others = if expected.is_some() { "the first good part" } else { "the good parts" };
        let keep = |part: Part| {
            let scale = if is_first { overview_scale(part.fields.shape()) } else { examples.scale };
            let share = expected
                .map_or(Some(Share::WHOLE), |count| Share::of(part.fields, number, count.max(number + 1)));
            Ok((
                share
                    .map(|share| Example::new(part, source.acquisition(), number, share, scale))
                    .transpose()?,
                scale,
            ))
        };
        let (example, scale) = self.inspector.with_alike(source, others, |part| part.with_whole(keep))?;
        if expected.is_some()
            && source.acquisition().channels == 3
            && example.as_ref().is_some_and(|it| it.sample().chroma.is_none())
            && !is_first
        {
            return Err(Error::Refused(
                "it is in colour, and the first good part is grey; give them all alike".into(),
            ));
        }
        let examples = &mut self.inspector.examples;
        examples
            .good
            .extend(example.map(|example| Arc::new(Example { added: expected.is_none(), ..example })));
        (examples.count, examples.scale) = (number + 1, scale);
        Ok(())
    }

    /// Takes a bad part, after the good ones. It may have the user's name for its defect, and a mask that is true on that.
    pub fn bad(&mut self, source: Source, kind: Option<&str>, mask: Option<&[bool]>) -> Result<()> {
        let (examples, shape) = (&self.inspector.examples, source.shape());
        if examples.good.is_empty() {
            return Err(no_good_parts());
        }
        mask.map_or(Ok(()), |mask| expect_shape("the defect's mask", &[mask.len()], &[shape[0] * shape[1]]))?;
        let keep = |part: Part| {
            Example::new(part, source.acquisition(), examples.bad.len(), Share::WHOLE, examples.scale)
        };
        let part = self.inspector.with_alike(source, "the good parts", |part| part.with_whole(keep))?;
        let mask = mask.map(|mask| Region { shape, inside: mask.to_vec() });
        self.inspector.examples.bad.push(Arc::new(BadExample { part, kind: kind.map(str::to_owned), mask }));
        Ok(())
    }

    /// Learns from all the parts that the model now keeps.
    pub fn finish(self) -> Result<Inspector> {
        if self.inspector.examples.good.is_empty() {
            return Err(no_good_parts());
        }
        let mut inspector = Inspector { learnt_again: false, ..self.inspector }.learnt()?;
        let has_template = !inspector.known()?.templates.is_empty();
        inspector.examples.good.iter_mut().filter_map(Arc::get_mut).for_each(|part| part.prune(has_template));
        Ok(inspector)
    }
}

fn no_good_parts() -> Error {
    Error::Refused("fit needs at least one good part".into())
}
