//! From what the stages found to the map, the defects and the verdict.

use std::ops::Range;

use super::defects::{Defect, Gauge, Kind};
use super::faults::{COARSE_LEVEL, Condition, Fault};
use super::fields::{OwnedFields, Pyramid};
use super::filters::Scoring;
use super::inspection::{Inspection, score_of};
use super::inspector::Settings;
use super::knowledge::{Findings, Knowledge, Scale};
use super::levels::{Levels, READ_WHOLE, Sweep};
use super::limit::CELL;
use super::memory::{SPACING, fill_unseen};
use super::part::Reader;
use super::peaks::{Peak, filter_peaks, memory_peaks};
use super::pose::{Place, Pose, interpolated};
use super::teaching::{gains, nearest_cell, signature};
use crate::image::{Plane, Shape};
use crate::runtime::error::Result;
use crate::runtime::parallel::for_rows;
use crate::runtime::simd::*;

/// That one result lists.
const MOST_DEFECTS: usize = 100;
/// The memory sees a point as a peak of up to so many of its cells across, and an area about so many cells too long.
const SPREAD_OF_A_POINT: f32 = 5.0;
const SPREAD_OF_AN_AREA: f32 = 1.5;
/// A measured defect explains a peak of the memory that is up to so many times as long, besides that spread.
const EXPLAINED: f32 = 1.5;
/// The memory's last cells speak for what lies up to so many cells further out.
const BEYOND_THE_CELLS: f32 = 3.0;
/// Pixels of the overview around an ignored defect that are erased with it.
const ERASED: f32 = 2.0;

/// What decides between pass and fail.
#[derive(Debug, Clone, Copy)]
pub struct Criteria {
    pub false_alarms: f64,
    /// Every score is divided by it.
    pub limit: f32,
    /// In pixels.
    pub shortest: f32,
    /// `false_alarms` holds for so many such frames together. It is 1 unless they are pieces of a web.
    pub frames: f64,
    /// In millimetres, for the measures of the defects.
    pub pixel_size: Option<f64>,
}

/// One part on its way to a verdict.
struct Judge<'a> {
    known: &'a Knowledge,
    part: &'a Levels<'a>,
    found: &'a Findings,
    criteria: Criteria,
    /// Of the memory and of the filters.
    scales: [Scale; 2],
    /// The same for the strength of a defect.
    own_scales: [Scale; 2],
    /// In pixels: that for which the share of false alarms holds.
    area: f64,
    to_memory: Pose,
    /// What teaching multiplies the score of each cell by.
    gains: Option<Plane>,
}

pub fn judge(known: &Knowledge, part: &Reader, criteria: Criteria) -> Result<Inspection> {
    // A template is taken away from the whole part at once.
    if part.shape().iter().product::<usize>() <= READ_WHOLE || !known.templates.is_empty() {
        return part.with_whole(|whole| {
            let pyramid = Pyramid::new(whole.fields);
            let condition = Condition::of(&pyramid, part.exposures);
            verdict(known, part, &pyramid.into(), condition, None, criteria)
        });
    }
    let (sweep, begun) = Sweep::new(part, &known.scorer, known.sight.coloured_filters)?;
    let levels = sweep.levels();
    let condition = Condition::new(&sweep.fine, levels.level(COARSE_LEVEL), part.exposures);
    verdict(known, part, &levels, condition, Some(begun), criteria)
}

fn verdict(
    known: &Knowledge,
    part: &Reader,
    levels: &Levels,
    condition: Condition,
    begun: Option<Scoring>,
    criteria: Criteria,
) -> Result<Inspection> {
    let (found, origin) = (known.examine(levels, begun)?, part.origin());
    let judge = Judge::new(known, levels, &found, criteria);
    let of_memory = judge.memory_scores(found.recalled.as_ref().map(|(_, recall)| &recall.distances));
    let of_filters = judge.scores(found.strangeness.cells.view().to_plane(), judge.scales[1]);
    let mut cells = Plane::scratch(of_filters.shape());
    each_lane!(&mut cells, |of_memory, of_filters| of_memory.max(of_filters));
    let top = highest_at(&cells);

    let mut fault = known
        .usual
        .fault(&condition)
        .filter(|fault| !judge.is_defect(fault, &of_filters))
        .or(judge.misplaced());
    let mut defects = if fault.is_none() && cells[top] > 1.0 {
        judge.defects(&of_memory, &of_filters)?
    } else {
        Vec::new()
    };
    if defects.is_empty() {
        fault = fault.or_else(|| known.usual.wrong_part(&condition)).or_else(|| judge.other_material());
    }
    defects
        .iter_mut()
        .for_each(|defect| defect.origin = [0, 1].map(|axis| defect.origin[axis] + origin[axis]));
    Ok(Inspection {
        score: score_of(fault.as_ref(), &defects, cells[top]),
        defects,
        fault,
        cells: in_frame(cells, origin, part.frame),
        cell: CELL,
        shape: part.frame,
        first_line: 0,
        worst_lines: 0..part.frame[0],
        pixel_size: criteria.pixel_size,
        nearest: found.recalled.as_ref().and_then(|(_, recall)| recall.nearest),
        exposures: condition.exposures,
    })
}

/// The first position of the highest value, of which none is negative.
fn highest_at(values: &[f32]) -> usize {
    vectorized!(simd => {
        let mut highest = splat(simd, 0.0);
        for at in steps(values.len()) {
            let new = load(simd, values, at);
            highest = new.simd_gt(highest).select(new, highest);
        }
        let highest = highest.reduce_max();
        for at in steps(values.len()) {
            let found = load(simd, values, at).simd_eq(highest).to_bitmask();
            if found != 0 {
                return (at + found.trailing_zeros() as usize).min(values.len() - 1);
            }
        }
        0
    })
}

fn in_frame(cells: Plane, origin: [usize; 2], frame: Shape) -> Plane {
    let grid = frame.map(|len| len.div_ceil(CELL));
    if grid == cells.shape() {
        return cells;
    }
    let mut whole = Plane::filled(grid, 0.0);
    (0..cells.rows).for_each(|y| {
        whole.row_mut(origin[0] / CELL + y)[origin[1] / CELL..][..cells.cols].copy_from_slice(cells.row(y))
    });
    whole
}

/// A plane of the memory's on the `grid` of the map. More than `reach` cells outside, it is 0.
fn on_map(plane: &Plane, to_memory: Pose, grid: Shape, reach: f32) -> Plane {
    let [last_row, last_col] = plane.shape().map(|len| (len as f32 - 1.001).max(0.0));
    let mut out = Plane::scratch(grid);
    for_rows(&mut out, grid[1], |y, row| {
        vectorized!(simd => for at in steps(row.len()) {
            let [down, right] = to_memory.of_lanes([splat(simd, y as f32), ramp(simd) + at as f32]);
            let within = [down.min(last_row).max(0.0), right.min(last_col).max(0.0)];
            let is_near = (down - within[0]).abs().max((right - within[1]).abs()).simd_le(reach);
            store(is_near.select(interpolated(simd, plane.view(), within), splat(simd, 0.0)), row, at);
        })
    });
    out
}

impl<'a> Judge<'a> {
    fn new(known: &'a Knowledge, part: &'a Levels<'a>, found: &'a Findings, criteria: Criteria) -> Self {
        let to_memory = known.sight.onto_memory(found.placed, Place::ZERO);
        let sharpened = known.taught.sharpener.as_ref().zip(found.recalled.as_ref());
        let gains = sharpened.map(|(sharpener, (described, _))| {
            on_map(&gains(sharpener, described), to_memory, found.strangeness.cells.shape(), f32::MAX)
        });
        let area = part.area() * criteria.frames;
        let scales = known.limits.scales(criteria.false_alarms, area);
        let own_scales = known.limits.scales(Settings::default().false_alarms, known.limits.filters.largest);
        Self { known, part, found, criteria, scales, own_scales, area, to_memory, gains }
    }

    fn gain(&self, at: usize) -> f32 {
        self.gains.as_ref().map_or(1.0, |gains| gains[at]) / self.known.taught.limit
    }

    /// Of a peak of the memory's scores.
    fn strength_of_area(&self, area: &Peak) -> f32 {
        let distance = self.scales[0].value(area.score * self.criteria.limit / self.gain(area.top));
        self.own_scales[0].score(distance) * self.gain(area.top)
    }

    fn scores(&self, mut values: Plane, scale: Scale) -> Plane {
        let factor = (self.criteria.limit * self.known.taught.limit).recip();
        values.iter_mut().for_each(|value| *value = scale.score(*value) * factor);
        if let Some(gains) = &self.gains {
            each_lane!(&mut values, score, |gains| score * gains);
        }
        values
    }

    fn memory_scores(&self, distances: Option<&Plane>) -> Plane {
        let grid = self.found.strangeness.cells.shape();
        let Some(distances) = distances else { return Plane::filled(grid, 0.0) };
        let mut values =
            on_map(&self.known.limits.counted(distances), self.to_memory, grid, BEYOND_THE_CELLS);
        if let Some(cover) = self.part.level(CELL.ilog2() as usize).cover {
            values.iter_mut().zip(cover.values).for_each(|(value, &cover)| *value *= f32::from(cover > 0.5));
        }
        self.scores(values, self.scales[0])
    }

    /// Blur adds no contrast. So where a shape stands out of a material, less fine detail belongs to that defect.
    fn is_defect(&self, fault: &Fault, of_filters: &Plane) -> bool {
        let top = highest_at(of_filters);
        let stands_out = of_filters[top] > 1.0
            && self.known.scorer.reading(self.found.strangeness.winners[top]).is_shape();
        matches!(fault, Fault::LostFocus(_)) && self.found.departure.is_none() && stands_out
    }

    fn misplaced(&self) -> Option<Fault> {
        let (variant, placement) = self.found.placed?;
        self.known.variants[variant].is_misplaced(&placement).then_some(Fault::Misplaced)
    }

    fn other_material(&self) -> Option<Fault> {
        let (_, recall) = self.found.recalled.as_ref()?;
        self.known
            .limits
            .is_other_material(&recall.distances, self.criteria.false_alarms)
            .then_some(Fault::WrongMaterial)
    }

    /// Those that count, the worst first.
    fn defects(&self, of_memory: &Plane, of_filters: &Plane) -> Result<Vec<Defect>> {
        let mut areas = memory_peaks(of_memory);
        let (mut defects, ignored) = self.measured(&areas, of_memory, of_filters)?;
        if !ignored.is_empty() && !areas.is_empty() {
            // A speck that is ignored must not fail the part through the memory, nor hide what lies around it.
            let overview = self.known.sight.overview(self.part);
            let erased = |rows: Range<usize>, cols| {
                self.erased(overview.piece(rows.clone(), cols), rows.start, &ignored)
            };
            let recalled = self.known.recall(overview.shape(), erased, self.found.placed)?;
            areas = memory_peaks(&self.memory_scores(recalled.as_ref().map(|(_, recall)| &recall.distances)));
        }
        let cols = of_memory.cols;
        for area in &areas {
            let within = |defect: &Defect| area.has(defect.top / cols, defect.top % cols);
            let reach = SPREAD_OF_AN_AREA * self.known.sight.spacing();
            let is_near = |defect: &Defect| {
                within(defect)
                    || defect.is_near([area.top / cols, area.top % cols].map(|at| at * CELL), reach)
            };
            let strength = self.strength_of_area(area);
            if let Some(cause) =
                defects.iter_mut().find(|defect| is_near(defect) && self.explains(defect, area))
            {
                cause.score = cause.score.max(area.score);
                cause.strength = cause.strength.max(strength);
            } else if area.length() - reach >= self.criteria.shortest || self.criteria.shortest == 0.0 {
                let (score, strength) = defects
                    .extract_if(.., |defect| within(defect))
                    .fold((area.score, strength), |high, it| (high.0.max(it.score), high.1.max(it.strength)));
                defects.push(Defect { score, strength, ..Defect::of_cells(Kind::Anomaly, area) });
            }
        }
        defects.retain(|defect| defect.score > 1.0);
        defects.sort_by(|a, b| b.score.total_cmp(&a.score));
        defects.truncate(MOST_DEFECTS);
        if let Some(recalled) = self.found.recalled.as_ref().filter(|_| !self.known.taught.names.is_empty()) {
            for defect in &mut defects {
                let place =
                    self.to_memory.of(Place::new((defect.top % cols) as f32, (defect.top / cols) as f32));
                let signature = signature(
                    self.known,
                    self.found.placed,
                    recalled,
                    nearest_cell(recalled.0.cells.shape(), place),
                );
                defect.name = self.known.taught.name(&signature).map(str::to_owned);
            }
        }
        Ok(defects)
    }

    fn explains(&self, defect: &Defect, area: &Peak) -> bool {
        area.length() <= EXPLAINED * defect.length() + SPREAD_OF_A_POINT * self.known.sight.spacing()
    }

    /// The filters' peaks that are long enough, and those that are not.
    fn measured(
        &self,
        areas: &[Peak],
        of_memory: &Plane,
        of_filters: &Plane,
    ) -> Result<(Vec<Defect>, Vec<Defect>)> {
        let (strangeness, cols) = (&self.found.strangeness, of_filters.cols);
        let whole = self.part.shown(self.known.sight.coloured_filters);
        let departure = self.found.departure.as_ref().map(|it| {
            [&it.plain, &it.weighted].map(|fields| Levels::from(Pyramid::with_levels(fields.view(), 1)))
        });
        let [fields, scored] = departure.as_ref().map_or([&whole; 2], <[_; 2]>::each_ref);
        let gauge = Gauge {
            fields,
            scored,
            strangeness: &strangeness.cells,
            limit: self.known.limits.filters.limit(self.criteria.false_alarms, self.area),
            of_relief: whole.held.level(0).slopes.map(|_| self.known.scorer.of_relief()),
        };
        // Where the memory fails the part, a peak of the filters needs no margin to be measured.
        let mut map = of_filters.view().to_plane();
        for at in (0..map.len()).filter(|&at| of_memory[at] > 1.0) {
            map[at] = map[at].max(strangeness.cells[at] / gauge.limit);
        }
        let (mut counted, mut ignored) = (Vec::new(), Vec::new());
        let (mut taken, mut tried) = (vec![false; map.len()], vec![false; areas.len()]);
        for (peak, reading) in filter_peaks(&map, |at| self.known.scorer.reading(strangeness.winners[at])) {
            if taken[peak.top] || counted.len() == MOST_DEFECTS {
                continue;
            }
            let strength = self.own_scales[1].score(strangeness.cells[peak.top]) * self.gain(peak.top);
            let defect = Defect { score: of_filters[peak.top], strength, ..gauge.measure(&peak, reading)? };
            let [y, x] = defect.middle().map(|at| at as usize / CELL);
            if taken[y.min(map.rows - 1) * cols + x.min(cols - 1)] {
                continue;
            }
            let cells_of =
                |start: usize, len: usize| start / CELL..(start + defect.step).div_ceil(CELL).min(len);
            for [y, x] in defect.corners() {
                cells_of(y, map.rows).for_each(|y| taken[y * cols..][cells_of(x, cols)].fill(true));
            }
            if defect.length() < self.criteria.shortest {
                ignored.push(defect);
                continue;
            }
            // The peaks in a large broken area are not listed one by one, so they need not be measured.
            let area = areas.iter().position(|area| area.has(peak.top / cols, peak.top % cols));
            if let Some(k) = area.filter(|&k| !std::mem::replace(&mut tried[k], true))
                && self.criteria.shortest == 0.0
                && !self.explains(&defect, &areas[k])
            {
                let [top, left] = areas[k].window.each_ref().map(|span| span.start);
                areas[k].core.places().for_each(|[y, x]| taken[(top + y) * cols + left + x] = true);
            }
            counted.push(defect);
        }
        Ok((counted, ignored))
    }

    /// Rows of the overview from `top` on, with what lies around some defects continued over them.
    fn erased(&self, mut overview: OwnedFields, top: usize, defects: &[Defect]) -> OwnedFields {
        let scale = SPACING as f32 / self.known.sight.spacing();
        let mut kept = Plane::filled(overview.shape(), 1.0);
        for defect in defects {
            let around = |start: usize, origin: usize, len: usize| {
                let [first, last] =
                    [start as f32 * scale - ERASED, (start + defect.step) as f32 * scale + ERASED];
                let [first, last] =
                    [first, last.ceil()].map(|at| (at as usize).saturating_sub(origin).min(len));
                first..last
            };
            for [y, x] in defect.corners() {
                let cols = around(x, 0, kept.cols);
                around(y, top, kept.rows).for_each(|y| kept.row_mut(y)[cols.clone()].fill(0.0));
            }
        }
        fill_unseen(&mut overview.planes, &kept);
        overview
    }
}
