//! The default segmenter's steps on one tile, and over all the tiles of an image.

use ndarray::{Zip, s};

use super::borders::label_pixels;
use super::classifier::Classifier;
use super::conditions::{LightEstimate, Survey};
use super::confidence::{self, Cues};
use super::labeller::Outputs;
use super::regions::Regions;
use super::subject::{Subject, cells_outside, tiles};
use crate::features::frame::{CELL, Frame};
use crate::filter::Tile;
use crate::image::Light;
use crate::runtime::error::{Error, Result, expect_range, expect_shape};
use crate::runtime::simd::*;

/// What the user says about one query.
#[derive(Debug, Clone, Copy)]
pub struct Query {
    /// The light of a single photograph, if it is known.
    pub light: Option<Light>,
    /// From 0, which rejects only what is blank, to 1. A region is rejected if its novelty is over 0.5 / strictness.
    pub strictness: f32,
}

impl Default for Query {
    fn default() -> Self {
        Self { light: None, strictness: 0.5 }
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

    fn regions(&self, subject: &Subject, query: Query, tile: &Tile) -> Result<(Frame, Regions, Survey)> {
        let strictness = query.strictness;
        expect_range("strictness", strictness.into(), (0.0..=1.0).contains(&strictness), "from 0 to 1")?;
        if subject.set() != self.recipe.set {
            return Err(Error::Empty("the classifier's training on this kind of input"));
        }
        let mut frames = subject.frames(tile)?.into_iter();
        let frame = frames.next().expect("a subject has a frame");
        let outside = subject.mask_of(tile).map(|mask| cells_outside(mask, frame.cells()));
        let measure = |frame: &Frame| {
            let features = subject.features(frame, tile);
            let survey = self.survey(&features, self.recipe.colour && frame.colour.is_some(), query.light);
            (self.evidence(&features, &survey), features, survey)
        };
        let (mut evidence, features, survey) = measure(&frame);
        for (before, other) in (1..).zip(frames) {
            let (more, share) = (measure(&other).0, (before as f32 + 1.0).recip());
            each_lane!(&mut evidence, mean, |more| (more - mean).mul_add(share, mean));
        }
        let mut regions = Regions::find(self, &features, evidence, &survey, outside.as_deref(), strictness);
        regions.extend_background(&features, outside.as_deref());
        let survey = survey.with_axis_of(&regions.conditions);
        Ok((frame, regions, survey))
    }

    fn label_tile(&self, subject: &Subject, query: Query, tile: &Tile, mut out: Outputs) -> Result<Survey> {
        let (frame, regions, survey) = self.regions(subject, query, tile)?;
        let first = tile.each_ref().map(|span| span.inset() / CELL);
        label_pixels(&frame, &regions, self.recipe.tuning(), first, out.labels.view_mut());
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
