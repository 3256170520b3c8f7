//! What a few bad parts add: which detector leads, a sharper score, the limit, and the user's names for defects.

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use super::examples::BadExample;
use super::fields::Pyramid;
use super::knowledge::{Knowledge, Lead, Limits};
use super::limit::CELL;
use super::memory::{COMPONENTS, Described, Recall};
use super::pose::{Place, Placement, Pose};
use crate::image::{Plane, Shape};
use crate::runtime::error::Result;
use crate::runtime::parallel::map;
use crate::runtime::simd::*;
use crate::stats::quantile;

/// The strangest cells of each bad part stand for its defect, and those of each good part for a false alarm.
const CELLS_OF_A_DEFECT: usize = 6;
const CELLS_OF_A_GOOD_PART: usize = 12;
/// A cell's likeness runs from 0, as false alarms have it, to 1, as defects do. It counts within these bounds.
const LIKENESS: [f32; 2] = [-0.5, 1.0];
/// Its score is multiplied by the exponential of this times its likeness.
const SHARPENING: f32 = 0.25;
/// Scores within about this share of each other are hardly told apart, since other parts will scatter as much.
const SOFTNESS: f32 = 0.05;
/// Sharpening, or the usual leader, is given up only for one that ranks this share more of the pairs of parts rightly.
const CLEAR_GAIN: f32 = 0.04;
/// The limit stays above this quantile of the good parts' scores, whatever bad parts then pass.
const LOWEST_LIMIT: f32 = 0.85;
/// Limits that are tried.
const LIMITS_TRIED: usize = 64;
/// A defect gets the name of the most alike that was shown, if the cosine of their differences from good is above this.
const ALIKE: f32 = 0.2;

/// What bad parts have taught.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Taught {
    /// The weights of a cell's components in its likeness to the defects, and a last one that is added.
    pub sharpener: Option<Vec<f32>>,
    /// Every score is divided by it.
    pub limit: f32,
    /// The user's name for each defect that has one, and its [`signature`].
    pub names: Vec<(String, Vec<f32>)>,
}

impl Default for Taught {
    fn default() -> Self {
        Self { sharpener: None, limit: 1.0, names: Vec::new() }
    }
}

impl Taught {
    pub fn name(&self, signature: &[f32]) -> Option<&str> {
        let cosines = self.names.iter().map(|(name, shown)| (name, dot(shown, signature) as f32));
        cosines
            .filter(|&(_, cosine)| cosine > ALIKE)
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map(|(name, _)| name.as_str())
    }
}

/// The factor on the score of each cell.
pub fn gains(sharpener: &[f32], part: &Described) -> Plane {
    let (weights, offset) = (&sharpener[..COMPONENTS], sharpener[COMPONENTS]);
    Plane::from_fn(part.cells.shape(), |y, x| {
        let likeness = dot(part.cells.cell(y * part.cells.cols + x), weights) as f32 + offset;
        (SHARPENING * likeness.clamp(LIKENESS[0], LIKENESS[1])).exp()
    })
}

/// The direction in which a part differs from the good ones around cell `at` of the memory.
pub fn signature(
    known: &Knowledge,
    placed: Option<(usize, Placement)>,
    recalled: &(Described, Recall),
    at: usize,
) -> Vec<f32> {
    let ((described, recall), mut total) = (recalled, vec![0.0; COMPONENTS]);
    let [rows, cols] = described.cells.shape();
    let around = |at: usize, len: usize| at.saturating_sub(1)..len.min(at + 2);
    for cell in around(at / cols, rows).flat_map(|y| around(at % cols, cols).map(move |x| y * cols + x)) {
        let Some((_, memory)) = &known.memory else { break };
        let difference =
            memory.difference(described, placed.map(|(variant, _)| variant), recall.nearest, cell);
        each_lane!(&mut total, total, |difference| difference.mul_add(recall.distances[cell].powi(2), total));
    }
    let length = (dot(&total, &total) as f32).sqrt().max(f32::MIN_POSITIVE);
    total.iter().map(|value| value / length).collect()
}

/// The position of the cell of a `grid` that lies nearest to a place.
pub fn nearest_cell([rows, cols]: Shape, at: Place) -> usize {
    ((at.im + 0.5) as usize).min(rows - 1) * cols + ((at.re + 0.5) as usize).min(cols - 1)
}

/// What both detectors found on a part, on the grid of the memory.
pub struct Evidence {
    described: Option<Described>,
    distances: Plane,
    strangeness: Plane,
    area: f64,
}

impl Evidence {
    /// Each of the filters' `maps` comes with what takes its cells to the memory's.
    pub fn new(distances: Option<Plane>, maps: &[(&Plane, Pose)], area: f64) -> Self {
        let distances = distances.unwrap_or_else(|| Plane::filled([1, 1], 0.0));
        Self { described: None, strangeness: pooled(distances.shape(), maps), distances, area }
    }

    /// With the cells that the distances are of.
    pub fn with_cells(self, described: Option<Described>) -> Self {
        Self { described, ..self }
    }

    fn scores(&self, limits: &Limits, chance: f64) -> Vec<f32> {
        let [memory, filters] = limits.scales(chance, self.area);
        self.distances
            .iter()
            .zip(self.strangeness.iter())
            .map(|(&far, &odd)| memory.score(far).max(filters.score(odd)))
            .collect()
    }

    /// Its highest score.
    fn score(&self, scores: &[f32], sharpener: Option<&[f32]>) -> f32 {
        let gains = sharpener.zip(self.described.as_ref()).map(|(sharpener, part)| gains(sharpener, part));
        let sharpened = scores
            .iter()
            .enumerate()
            .map(|(at, score)| score * gains.as_ref().map_or(1.0, |gains| gains[at]));
        sharpened.fold(f32::MIN_POSITIVE, f32::max)
    }

    fn cells(&self, positions: &[usize]) -> Vec<DVector<f32>> {
        let cell = |&at: &usize| Some(DVector::from_column_slice(self.described.as_ref()?.cells.cell(at)));
        positions.iter().filter_map(cell).collect()
    }
}

/// The highest value that falls on each cell of a `grid`.
fn pooled(grid: Shape, maps: &[(&Plane, Pose)]) -> Plane {
    let mut highest = Plane::filled(grid, 0.0);
    for (cells, pose) in maps {
        for (at, &value) in cells.iter().enumerate() {
            let to =
                nearest_cell(grid, pose.of(Place::new((at % cells.cols) as f32, (at / cells.cols) as f32)));
            highest[to] = highest[to].max(value);
        }
    }
    highest
}

/// The positions of the highest scores, within a mask if there is one.
fn strangest(scores: &[f32], mask: Option<&Plane>, count: usize) -> Vec<usize> {
    let mut order: Vec<usize> =
        (0..scores.len()).filter(|&at| mask.is_none_or(|mask| mask[at] > 0.0)).collect();
    order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    order.truncate(count);
    order
}

/// A bad part.
struct Shown {
    evidence: Evidence,
    /// Above 0 on the cells of its defect, if the user has marked that.
    mask: Option<Plane>,
    name: Option<(String, Vec<f32>)>,
}

/// One way to score, and the scores that it gives to parts which it has not learnt from.
struct Trial {
    limits: Limits,
    sharpener: Option<Vec<f32>>,
    good: Vec<f32>,
    bad: Vec<f32>,
}

/// `good` is what was found on each good part while it was held out.
pub fn teach(known: &mut Knowledge, good: &[Evidence], bad: &[&BadExample], chance: f64) -> Result<()> {
    let shown: Vec<Shown> =
        map(bad, |part| Shown::new(known, part, chance)).into_iter().collect::<Result<_>>()?;
    let other = if known.limits.lead == Lead::Memory { Lead::Filters } else { Lead::Memory };
    let trials = |lead: Lead| {
        [false, true]
            .map(|sharpen| Trial::new(Limits { lead, ..known.limits }, sharpen, good, &shown, chance))
    };
    let better = |[plain, sharp]: [Trial; 2]| {
        let unsharpened = plain.good.clone();
        (if sharp.misranked() < plain.misranked() + CLEAR_GAIN { sharp } else { plain }, unsharpened)
    };
    let (usual, unusual) = (better(trials(known.limits.lead)), better(trials(other)));
    let (trial, unsharpened) =
        if unusual.0.misranked() < usual.0.misranked() - CLEAR_GAIN { unusual } else { usual };

    let limit = trial.limit(&unsharpened);
    for ((part, sharp), plain) in known.held_out.iter_mut().zip(&trial.good).zip(&unsharpened) {
        part.gain = sharp / plain;
    }
    let passes = |part: &Evidence| {
        part.score(&part.scores(&trial.limits, chance), trial.sharpener.as_deref()) <= limit
    };
    let missed = bad.iter().zip(&shown).filter(|(_, shown)| passes(&shown.evidence));
    known.notes.missed = missed.map(|(bad, _)| bad.part.number).collect();
    known.limits = trial.limits;
    known.taught = Taught {
        sharpener: trial.sharpener,
        limit,
        names: shown.into_iter().filter_map(|it| it.name).collect(),
    };
    Ok(())
}

impl Shown {
    fn new(known: &Knowledge, bad: &BadExample, chance: f64) -> Result<Self> {
        let (fields, origin) = (bad.part.sample(), bad.part.pieces()[0].origin);
        let found = known.examine(&Pyramid::new(fields).into(), None)?;
        let (cells, to_memory) =
            (&found.strangeness.cells, known.sight.onto_memory(found.placed, Place::ZERO));
        let distances = found.recalled.as_ref().map(|(_, recall)| known.limits.counted(&recall.distances));
        let evidence = Evidence::new(distances, &[(cells, to_memory)], bad.part.area);
        let mask = bad.mask.as_ref().map(|mask| {
            let marked = Plane::from_fn(cells.shape(), |y, x| {
                let has = |k: usize| {
                    mask.has(
                        (origin[0] + CELL * y + k / CELL) as isize,
                        (origin[1] + CELL * x + k % CELL) as isize,
                    )
                };
                f32::from((0..CELL * CELL).any(has))
            });
            pooled(evidence.distances.shape(), &[(&marked, to_memory)])
        });
        let mask = mask.filter(|mask| mask.iter().any(|&marked| marked > 0.0));
        let top = strangest(&evidence.scores(&known.limits, chance), mask.as_ref(), 1)[0];
        let name = bad
            .kind
            .clone()
            .zip(found.recalled.as_ref().map(|recalled| signature(known, found.placed, recalled, top)));
        Ok(Self { evidence: evidence.with_cells(found.recalled.map(|(described, _)| described)), mask, name })
    }
}

impl Trial {
    fn new(limits: Limits, sharpen: bool, good: &[Evidence], bad: &[Shown], chance: f64) -> Self {
        let of_good: Vec<Vec<f32>> = good.iter().map(|part| part.scores(&limits, chance)).collect();
        let of_bad: Vec<Vec<f32>> = bad.iter().map(|part| part.evidence.scores(&limits, chance)).collect();
        let alarms = good
            .iter()
            .zip(&of_good)
            .flat_map(|(part, scores)| part.cells(&strangest(scores, None, CELLS_OF_A_GOOD_PART)));
        let alarms: Vec<DVector<f32>> = if sharpen { alarms.collect() } else { Vec::new() };
        let defects: Vec<Vec<DVector<f32>>> = (bad.iter().zip(&of_bad))
            .map(|(part, scores)| {
                part.evidence.cells(&strangest(scores, part.mask.as_ref(), CELLS_OF_A_DEFECT))
            })
            .collect();
        let without = |left_out: Option<usize>| {
            let others = defects.iter().enumerate().filter(|&(k, _)| Some(k) != left_out);
            discriminant(&alarms, &others.flat_map(|(_, cells)| cells).cloned().collect::<Vec<_>>())
        };
        let sharpener = without(None);
        Self {
            limits,
            good: good
                .iter()
                .zip(&of_good)
                .map(|(part, scores)| part.score(scores, sharpener.as_deref()))
                .collect(),
            bad: (0..bad.len())
                .map(|k| bad[k].evidence.score(&of_bad[k], without(Some(k)).as_deref()))
                .collect(),
            sharpener,
        }
    }

    /// The share of the pairs of a good and a bad part in which the good one scores higher.
    fn misranked(&self) -> f32 {
        self.bad.iter().map(|&bad| share_above(&self.good, bad)).sum::<f32>() / self.bad.len() as f32
    }

    /// The one with the fewest false alarms and misses together. It is never more lenient than without bad parts,
    /// which may all be gross. The good parts then had the `unsharpened` scores.
    fn limit(&self, unsharpened: &[f32]) -> f32 {
        let high = |scores: &[f32]| quantile(&mut scores.to_vec(), LOWEST_LIMIT);
        let lowest = high(&self.good);
        let highest = lowest / high(unsharpened);
        let wrong = |limit: f32| share_above(&self.good, limit) - share_above(&self.bad, limit);
        let limits = (0..=LIMITS_TRIED)
            .map(|k| highest - (highest - lowest).max(0.0) * k as f32 / LIMITS_TRIED as f32);
        limits.min_by(|&a, &b| wrong(a).total_cmp(&wrong(b))).unwrap_or(highest)
    }
}

/// Of some scores, each softened by a logistic curve.
fn share_above(scores: &[f32], limit: f32) -> f32 {
    scores.iter().map(|score| (1.0 + (limit / score).powf(SOFTNESS.recip())).recip()).sum::<f32>()
        / scores.len() as f32
}

/// Fisher's, for a [`Taught::sharpener`]. The covariance is that of the false alarms, mixed evenly with a sphere.
fn discriminant(alarms: &[DVector<f32>], defects: &[DVector<f32>]) -> Option<Vec<f32>> {
    let mean =
        |cells: &[DVector<f32>]| (!cells.is_empty()).then(|| DMatrix::from_columns(cells).column_mean());
    let (origin, target) = (mean(alarms)?, mean(defects)?);
    let centred = DMatrix::from_columns(&alarms.iter().map(|cell| cell - &origin).collect::<Vec<_>>());
    let scatter = &centred * centred.transpose();
    let sphere = DMatrix::identity(COMPONENTS, COMPONENTS) * (scatter.trace() / COMPONENTS as f32);
    let weights = (scatter + sphere).cholesky()?.solve(&(&target - &origin));
    let weights = &weights / Some(weights.dot(&(target - &origin))).filter(|&reach| reach > 1e-12)?;
    Some(weights.iter().copied().chain([-weights.dot(&origin)]).collect())
}
