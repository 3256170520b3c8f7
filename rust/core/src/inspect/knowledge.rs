//! All that is learnt from the examples, and the stages that a part goes through.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::faults::Usual;
use super::fields::{OwnedFields, Pyramid};
use super::filters::{Scorer, Scoring, Strangeness};
use super::layout::{Variant, place};
use super::levels::Levels;
use super::limit::{CELL, Spread, Tail};
use super::memory::{
    COMPONENTS, Described, Emphasis, Memory, Projection, Recall, SPACING, fill_unseen, floor, smoothed,
};
use super::overview::Overview;
use super::pose::{Place, Placement, Pose};
use super::teaching::Taught;
use super::template::{Departure, Template};
use crate::image::{Cells, Plane, Shape};
use crate::network::COARSEST_CELL;
use crate::runtime::error::Result;
use crate::runtime::parallel::spans;

/// The detector that does not lead fails a part only this many times further beyond its usual peak than it would alone.
/// Below that it stays out of the way: among good parts it would only add its own scatter to the score.
const MARGIN: f32 = 1.6;
/// The same for filters that see a thing's own edges, for want of a template. Those give them a long tail.
const MARGIN_AMONG_EDGES: f32 = 3.0;
/// The chance at which that margin is measured.
const USUAL_CHANCE: f64 = 0.01;
/// It is at least this share of the limit.
const LEAST_MARGIN: f32 = 0.1;
/// About as far as the encoder sees, in pixels.
const NARROWEST_OVERVIEW: usize = 80;
/// A larger overview is encoded in stripes of about so many pixels, which bounds the memory that it takes.
const ENCODED_AT_ONCE: usize = 1 << 22;
/// Rows above and below a stripe that its cells depend on.
const HALO: usize = 4 * COARSEST_CELL;
/// Good parts also differ as wholes, so after n of them this over n + 1 more fail than was asked for.
/// `tools/inspector_false_alarms.py` fits it.
const UNSEEN_VARIATION: f64 = 0.05;

/// The detector that sets the score of an ordinary part.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lead {
    /// Where parts are things with a shape.
    Memory,
    /// Where they are pieces of a material.
    Filters,
}

/// How an overview is shown to the encoder.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Sight {
    /// Of overviews, over the size of the parts.
    pub scale: f32,
    /// The shape of the first good overview.
    pub usual: Shape,
    /// The linear mean that every picture is given.
    pub mean: f32,
    pub emphasis: Emphasis,
    /// Whether overviews are halved once more.
    pub halved: bool,
    /// Whether the filters see chroma.
    pub coloured_filters: bool,
}

/// What a detector's values are turned into scores by: 0 at `origin`, and 1 at `limit`.
#[derive(Debug, Clone, Copy)]
pub struct Scale {
    origin: f32,
    pub limit: f32,
}

/// How high the good parts go in each detector.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Limits {
    pub filters: Tail,
    /// None if too little was seen to remember.
    pub memory: Option<Spread>,
    /// How far the good parts lie from the memory all over, if they are pieces of a material.
    pub floor: Option<f32>,
    /// Whether the parts are things, and no template takes their edges away.
    pub filters_see_edges: bool,
    pub lead: Lead,
}

/// What is said about the examples after learning.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Notes {
    /// The numbers of good parts that were left out as flawed, or as unlike the others.
    pub strays: Vec<usize>,
    /// Of those that were left out as further photographs of a piece of material.
    pub copies: Vec<usize>,
    /// Whether the layout may be no more than the grain of one piece of material.
    pub layout_is_grain: bool,
    /// The numbers of bad parts that pass.
    pub missed: Vec<usize>,
}

/// The peaks of one good part when it was not learnt from.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct HeldOut {
    pub memory: f32,
    pub filters: f32,
    pub area: f64,
    /// By which teaching has multiplied its score.
    pub gain: f32,
}

pub struct Knowledge {
    pub sight: Sight,
    pub variants: Vec<Variant>,
    /// One for each variant, or none.
    pub templates: Vec<Template>,
    pub memory: Option<(Projection, Memory)>,
    pub scorer: Scorer,
    pub limits: Limits,
    pub usual: Usual,
    pub taught: Taught,
    pub held_out: Vec<HeldOut>,
    pub notes: Notes,
}

/// What the stages found on one part.
pub struct Findings {
    pub placed: Option<(usize, Placement)>,
    pub recalled: Option<(Described, Recall)>,
    pub departure: Option<Departure>,
    pub strangeness: Strangeness,
}

impl Knowledge {
    /// `begun` has the filters' scores of the levels that are not held. A part with a template has none such.
    pub fn examine(&self, part: &Levels, begun: Option<Scoring>) -> Result<Findings> {
        let overview = self.sight.overview(part);
        let whole = || overview.piece(0..overview.shape()[0], overview.shape()[1]);
        let placed =
            (!self.variants.is_empty()).then(|| place(&self.variants, whole().view(), self.sight.usual));
        let recalled = self.recall(overview.shape(), |rows, cols| overview.piece(rows, cols), placed)?;
        let template = placed.and_then(|(variant, found)| Some((self.templates.get(variant)?, found.pose)));
        let held = &part.held.shown(self.sight.coloured_filters);
        let departure = template
            .map(|(it, pose)| it.departure(held, pose.magnified(self.sight.scale.recip())))
            .transpose()?;
        let strangeness = match (&departure, begun) {
            (Some(departure), _) => self.scorer.strangeness(&Pyramid::new(departure.weighted.view()))?,
            (None, Some(begun)) => self.scorer.finish(begun, part.first_held, held)?,
            (None, None) => self.scorer.strangeness(held)?,
        };
        Ok(Findings { placed, recalled, departure, strangeness })
    }

    /// Of an overview of this `shape`, of which `piece` gives what [`Overview::piece`] does.
    pub fn recall(
        &self,
        shape: Shape,
        piece: impl Fn(Range<usize>, usize) -> OwnedFields,
        placed: Option<(usize, Placement)>,
    ) -> Result<Option<(Described, Recall)>> {
        let Some((projection, memory)) = &self.memory else { return Ok(None) };
        // In a frame much smaller than the good parts', every cell lies nearer to several edges than any of theirs did.
        let least =
            |usual: usize| ((usual * 3 / 4) >> usize::from(self.sight.halved)).min(NARROWEST_OVERVIEW);
        if placed.is_none() && shape.into_iter().zip(self.sight.usual).any(|(own, usual)| own < least(usual))
        {
            return Ok(None);
        }
        let cols = if placed.is_some() { shape[1] } else { encoded_length(shape[1]) };
        let describe =
            |rows| projection.apply(&self.sight.encode(&piece(rows, cols), &self.variants, placed)?);
        let described = if placed.is_some() { describe(0..shape[0]) } else { in_stripes(shape, describe) }?;
        let recall = memory.recall(&described, placed.map(|(variant, _)| variant), None);
        Ok(Some((described, recall)))
    }

    /// The share of good parts that is likely to fail where `chance` is asked for and scores are divided by `limit`.
    pub fn expected_false_alarms(&self, chance: f64, limit: f32) -> f64 {
        let fails = |part: &&HeldOut| {
            let [memory, filters] = self.limits.scales(chance, part.area);
            memory.score(part.memory).max(filters.score(part.filters)) * part.gain > limit * self.taught.limit
        };
        let (failed, count) = (self.held_out.iter().filter(fails).count() as f64, self.held_out.len() as f64);
        (chance + UNSEEN_VARIATION / (count + 1.0)).max(failed / count)
    }
}

/// Cells show how far they lie from the edge, which must not depend on the size of the frame. So only so much of a
/// side is encoded.
fn encoded_length(len: usize) -> usize {
    if len < COARSEST_CELL { len } else { len / COARSEST_CELL * COARSEST_CELL }
}

/// The cells of an overview of this `shape`, from what `describe` gives for some of its rows.
fn in_stripes(shape: Shape, describe: impl Fn(Range<usize>) -> Result<Described>) -> Result<Described> {
    let [rows, cols] = shape.map(encoded_length);
    let stripe = (ENCODED_AT_ONCE / cols).next_multiple_of(COARSEST_CELL).max(2 * HALO);
    if rows <= stripe {
        return describe(0..shape[0]);
    }
    let mut cells = Cells::scratch([rows, cols].map(|len| len.div_ceil(SPACING)), COMPONENTS);
    let (mut weights, across) = (Vec::new(), cells.cols);
    for core in spans(rows, stripe) {
        let top = core.start.saturating_sub(HALO);
        let piece = describe(top..shape[0].min(core.end + HALO))?;
        let [first, end] = [core.start, core.end].map(|y| (y - top) / SPACING * across);
        let own = &piece.cells[first * COMPONENTS..end * COMPONENTS];
        cells[weights.len() * COMPONENTS..][..own.len()].copy_from_slice(own);
        weights.extend_from_slice(&piece.weights[first..end]);
    }
    Ok(Described { cells, weights })
}

impl Sight {
    /// As the memory sees it.
    pub fn overview<'a>(&self, part: &'a Levels<'a>) -> Overview<'a> {
        Overview::new(part, self.scale, self.halved)
    }

    pub fn encode(
        &self,
        overview: &OwnedFields,
        variants: &[Variant],
        placed: Option<(usize, Placement)>,
    ) -> Result<Described> {
        if let Some((variant, found)) = placed {
            let posed = variants[variant].posed(overview.view(), found.pose);
            let mut described = Described::encoded(posed.view(), self.mean, self.emphasis)?;
            described
                .weights
                .iter_mut()
                .zip(&variants[variant].weights)
                .for_each(|(own, place)| *own *= place);
            return Ok(described);
        }
        let shape = overview.shape().map(encoded_length);
        if shape == overview.shape() && overview.cover.is_none() {
            return Described::encoded(overview.view(), self.mean, self.emphasis);
        }
        let mut shown = overview.view().crop(&shape.map(|len| 0..len));
        if let Some(seen) = &shown.cover {
            fill_unseen(&mut shown.planes, seen);
        }
        Described::encoded(shown.view(), self.mean, self.emphasis)
    }

    /// Pixels of the part from one cell of the memory to the next.
    pub fn spacing(&self) -> f32 {
        (SPACING << usize::from(self.halved)) as f32 / self.scale
    }

    /// From the cells of the map to those of the memory, for a piece that begins at `offset` in the part.
    pub fn onto_memory(&self, placed: Option<(usize, Placement)>, offset: Place) -> Pose {
        let in_part = Pose::shifting(offset).after(Pose::magnifying(CELL as f32));
        let in_overview = Pose::magnifying(SPACING as f32 / self.spacing()).after(in_part);
        let in_picture = placed.map_or(in_overview, |(_, found)| found.pose.inverse().after(in_overview));
        Pose { turn: (SPACING as f32).into(), shift: Place::new(0.5, 0.5) }.inverse().after(in_picture)
    }
}

impl Limits {
    /// Distances as they count. A batch of material that differs all over has no defect at each place, so
    /// its distances are scaled back to those of the usual one.
    pub fn counted(&self, distances: &Plane) -> Plane {
        let mut counted = smoothed(distances);
        if let Some(usual) = self.floor {
            let factor = (usual / floor(distances)).min(1.0);
            counted.iter_mut().for_each(|distance| *distance *= factor);
        }
        counted
    }

    /// Whether a piece is of another material: even its most ordinary places are as far as a good part's strangest.
    pub fn is_other_material(&self, distances: &Plane, chance: f64) -> bool {
        self.floor.and(self.memory).is_some_and(|peaks| floor(distances) > peaks.limit(chance, 0.0))
    }

    /// Of the memory and of the filters, for a part of `area` pixels.
    pub fn scales(&self, chance: f64, area: f64) -> [Scale; 2] {
        let scale = |limit: &dyn Fn(f64) -> f32, leads: bool, margin: f32| {
            if leads {
                return Scale { origin: 0.0, limit: limit(chance) };
            }
            let (usual, high) = (limit(0.5), limit(USUAL_CHANCE));
            Scale {
                origin: usual,
                limit: limit(chance) + ((margin - 1.0) * (high - usual)).max(LEAST_MARGIN * high),
            }
        };
        let memory_leads = self.lead == Lead::Memory && self.memory.is_some();
        let of_memory = |spread: Spread| scale(&|chance| spread.limit(chance, area), memory_leads, MARGIN);
        [
            self.memory.map_or(Scale { origin: 0.0, limit: f32::MAX }, of_memory),
            scale(
                &|chance| self.filters.limit(chance, area),
                !memory_leads,
                if self.filters_see_edges { MARGIN_AMONG_EDGES } else { MARGIN },
            ),
        ]
    }
}

impl Scale {
    #[inline(always)]
    pub fn score(&self, value: f32) -> f32 {
        ((value - self.origin) / (self.limit - self.origin)).max(0.0)
    }

    /// The value that has this score.
    pub fn value(&self, score: f32) -> f32 {
        self.origin + score * (self.limit - self.origin)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stripes_join_to_the_cells_of_the_whole_and_none_is_taken_from_near_an_inner_edge() {
        let shape = [3 * 2 * HALO + 21, ENCODED_AT_ONCE / HALO];
        // Each cell holds its row of the overview, and counts unless the stripe was cut near it.
        let describe = |rows: Range<usize>| {
            let grid = [rows.len(), shape[1]].map(|len| encoded_length(len) / SPACING);
            let row = |y: usize| rows.start + y * SPACING;
            let seen = |y: usize| {
                row(y).saturating_sub(HALO) >= rows.start && shape[0].min(row(y) + HALO) <= rows.end
            };
            Ok(Described {
                cells: Cells::from_rows(grid, COMPONENTS, |y, cells| cells.fill(row(y) as f32)),
                weights: (0..grid[0] * grid[1]).map(|at| f32::from(seen(at / grid[1]))).collect(),
            })
        };
        let (joined, whole) = (in_stripes(shape, describe).unwrap(), describe(0..shape[0]).unwrap());
        assert!(joined.cells[..] == whole.cells[..] && joined.weights == whole.weights);
    }
}
