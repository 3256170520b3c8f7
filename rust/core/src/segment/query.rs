//! The default segmenter's stages on one tile, and over all the tiles of an image.

use ndarray::{Zip, s};

use super::background::{add_belts, blank_areas};
use super::borders::{label_cells, label_pixels};
use super::classifier::Classifier;
use super::conditions::{Code, LightEstimate, Survey, stated};
use super::confidence::{self, Cues};
use super::judging::Judgement;
use super::labeller::Outputs;
use super::merging::Segments;
use super::partition::Partition;
use super::regions::Regions;
use super::stage::Stage;
use super::subject::{Subject, tiles};
use crate::features::frame::{CELL, Features, Frame};
use crate::filter::Tile;
use crate::image::{Cells, Light};
use crate::runtime::error::{Error, Result, expect_range, expect_shape};
use crate::runtime::simd::*;

/// What the user says about one query.
#[derive(Debug, Clone, Copy)]
pub struct Query {
    /// The light of a single photograph, if it is known.
    pub light: Option<Light>,
    /// From 0, which rejects only what is blank, to 1. A region is rejected if its novelty is over 0.5 / strictness.
    pub strictness: f32,
    /// A stage to leave out, to measure what it gains.
    pub without: Option<Stage>,
}

impl Query {
    fn runs(&self, stage: Stage) -> bool {
        self.without != Some(stage)
    }

    /// The most novelty that is accepted.
    fn limit(&self) -> f32 {
        0.5 / self.strictness.abs()
    }
}

impl Default for Query {
    fn default() -> Self {
        Self { light: None, strictness: 0.5, without: None }
    }
}

impl Classifier {
    /// Labels every pixel. Returns the light that a photograph seems to have.
    pub fn segment(&self, subject: &Subject, query: Query, out: Outputs) -> Result<LightEstimate> {
        let tiles = tiles(subject.shape());
        let surveys = out.fill_tiles(subject.shape(), &tiles, CELL, |tile, out| {
            self.label_tile(subject, query, tile, out)
        })?;
        let surveys = surveys.into_iter().collect::<Result<Vec<_>>>()?;
        Ok(surveys[1..].iter().fold(surveys[0], Survey::merged).light())
    }

    /// One of the [`tiles`] of a larger image, from a `window` that holds just the pixels that the tile reads.
    pub fn segment_window(
        &self,
        window: &Subject,
        query: Query,
        tile: &Tile,
        out: Outputs,
    ) -> Result<LightEstimate> {
        expect_shape("the window", &window.shape(), &[tile[0].len, tile[1].len])?;
        out.check([tile[0].core.len(), tile[1].core.len()], CELL)?;
        Ok(self.label_tile(window, query, &[tile[0].cut_out(), tile[1].cut_out()], out)?.light())
    }

    /// What the confidence of each cell of the first tile is computed from. `tools/fit_confidence.py` fits on it.
    pub fn confidence_cues(&self, subject: &Subject, query: Query) -> Result<Vec<Cues>> {
        Ok(confidence::cues(&self.regions(subject, query, &tiles(subject.shape())[0])?.1))
    }

    /// The stages up to the borders.
    fn regions(&self, subject: &Subject, query: Query, tile: &Tile) -> Result<(Frame, Regions, Survey)> {
        let strictness = query.strictness;
        expect_range("strictness", strictness.into(), (0.0..=1.0).contains(&strictness), "from 0 to 1")?;
        if subject.set() != self.options.set {
            return Err(Error::Empty("the classifier's training on this kind of input"));
        }
        let mut frames = subject.frames(tile)?.into_iter();
        let frame = frames.next().expect("a subject has a frame");
        let (mut features, tuning) = (frame.features(true, self.options.sampling()), self.options.tuning());

        let mut background = blank_areas(&features.blank, features.local.cols);
        let outside = subject.outside(tile, frame.cells());
        features.blank.iter_mut().zip(&outside).for_each(|(blank, outside)| *blank |= outside);
        if query.runs(Stage::Background) {
            add_belts(
                &mut background,
                self,
                &features,
                &frame.levels,
                &self.told(&frame, query),
                query.limit(),
            );
        }
        let is_background: Vec<bool> = background.iter().map(Option::is_some).collect();
        features.blank.iter_mut().zip(&is_background).for_each(|(blank, aside)| *blank |= aside);

        let (mut evidence, mut survey) = self.surveyed_evidence(&frame, &features, query);
        for (before, other) in (1..).zip(frames) {
            let mut own = other.features(true, self.options.sampling());
            own.blank.iter_mut().zip(&features.blank).for_each(|(own, first)| *own |= first);
            let (more, share) =
                (self.surveyed_evidence(&other, &own, query).0, (before as f32 + 1.0).recip());
            each_lane!(&mut evidence, mean, |more| (more - mean).mul_add(share, mean));
        }

        let segments = self.segments(&features, &evidence, query);
        let refit = query.runs(Stage::LightFit);
        let judged = Judgement::new(self, &segments, (&features, &evidence), &is_background, &survey, refit);
        if refit && query.light.is_none() && self.knows_light() {
            survey = survey.with_axis_of(&judged.conditions);
        }

        let limit = if query.runs(Stage::Rejection) { query.limit() } else { f32::INFINITY };
        let mut partition = Partition::new(&segments, &judged, limit);
        let beliefs = if query.runs(Stage::Adaptation) {
            // A grey photograph leaves the roughest segments, so it is adapted twice.
            if !survey.has_colour() && !self.options.is_detailed() {
                partition.adapt(&features, &evidence, tuning);
            }
            partition.adapt(&features, &evidence, tuning)
        } else {
            partition.members(evidence.shape())
        };
        let mut regions = Regions::new(partition, beliefs, &evidence, self, limit);
        regions.label_background(&background, &outside);
        Ok((frame, regions, survey))
    }

    fn told(&self, frame: &Frame, query: Query) -> Code {
        stated(self.options.colour && frame.colour.is_some(), query.light)
    }

    fn surveyed_evidence(&self, frame: &Frame, features: &Features, query: Query) -> (Cells, Survey) {
        let told = self.told(frame, query);
        let survey =
            if query.runs(Stage::Conditions) { self.survey(features, told) } else { Survey::new(told) };
        (self.evidence(features, &survey), survey)
    }

    fn segments(&self, features: &Features, evidence: &Cells, query: Query) -> Segments {
        let mut tuning = *self.options.tuning();
        if !query.runs(Stage::Appearance) {
            tuning.contrast_weight = 0.0;
        }
        let (appearance, side) = (self.appearance.of(&features.nodes), self.options.cells_judged_together());
        Segments::merged(&appearance, evidence, &features.blank, side, &tuning)
    }

    fn label_tile(&self, subject: &Subject, query: Query, tile: &Tile, mut out: Outputs) -> Result<Survey> {
        let (frame, regions, survey) = self.regions(subject, query, tile)?;
        let first = tile.each_ref().map(|span| span.inset() / CELL);
        match query.runs(Stage::Borders) {
            true => label_pixels(&frame, &regions, self.options.tuning(), first, out.labels.view_mut()),
            false => label_cells(&regions, first, out.labels.view_mut()),
        }
        if let Some(mask) = subject.mask_of(tile) {
            let [rows, cols] = tile.each_ref().map(|span| span.inset()..span.inset() + span.core.len());
            Zip::from(&mut out.labels)
                .and(mask.slice(s![rows, cols]))
                .for_each(|label, &inside| *label = if inside { *label } else { -1 });
        }
        let mut confidence = confidence::confidence(&regions);
        confidence::doubt_if_small(&mut confidence, tile[0].len * tile[1].len);
        out.keep(&confidence, &regions.novelty, first);
        Ok(survey)
    }
}
