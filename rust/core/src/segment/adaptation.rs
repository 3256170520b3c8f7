//! Tidies regions with what this very frame shows.
//!
//! The networks ignore brightness, focus and much else, since these name no class. Within one frame they still tell
//! one region from the next. So a linear discriminant is fitted to the regions as they stand, and moves their borders.

use super::discriminant::{fisher, lane_means};
use super::smoothing::{IMPOSSIBLE, Potts, winners};
use crate::features::frame::Features;
use crate::filter::pooling::pooled_cells;
use crate::image::{Cells, Plane, View};
use crate::knob;
use crate::runtime::simd::*;
use crate::stats::components::components;
use crate::stats::matrix::{Strided, add_product};

/// Cells that are taken for one material, each set in a lane of its own.
pub(super) struct Partition {
    /// The class of each lane.
    pub classes: Vec<usize>,
    /// The lane of each cell.
    pub lanes: Vec<usize>,
}

/// A connected region while regions are being merged.
struct Component {
    area: usize,
    /// The sum of its cells' evidence for each class.
    evidence: Vec<f32>,
    /// The length of its border with each neighbour.
    borders: Vec<(usize, f32)>,
}

impl Component {
    fn best(&self) -> (usize, f32) {
        self.evidence
            .iter()
            .copied()
            .enumerate()
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .expect("there is a class")
    }

    fn add_border(&mut self, neighbour: usize, length: f32) {
        match self.borders.iter_mut().find(|border| border.0 == neighbour) {
            Some(border) => border.1 += length,
            None => self.borders.push((neighbour, length)),
        }
    }

    /// The evidence that is lost if it must share a class with `other`, for each cell of border that is saved.
    fn cost(&self, other: &Self, length: f32) -> f32 {
        let shared = self.evidence.iter().zip(&other.evidence).map(|(a, b)| a + b).fold(f32::MIN, f32::max);
        (self.best().1 + other.best().1 - shared) / length
    }
}

impl Partition {
    /// Splits `lanes` into connected regions, merges those whose border is not worth its length, and names them.
    pub fn merged(lanes: &[usize], evidence: &Cells, classes: usize, worth: f32) -> Self {
        let (mut numbers, count) = components(lanes, evidence.cols);
        let mut parts: Vec<Component> = (0..count)
            .map(|_| Component { area: 0, evidence: vec![0.0; evidence.depth], borders: Vec::new() })
            .collect();
        vectorized!(simd => for (cell, &number) in numbers.iter().enumerate() {
            let part = &mut parts[number];
            part.area += 1;
            for at in steps(evidence.depth) {
                store(load(simd, &part.evidence, at) + load(simd, evidence.cell(cell), at), &mut part.evidence, at);
            }
        });
        parts.iter_mut().for_each(|part| part.evidence.truncate(classes));
        for (y, row) in numbers.chunks(evidence.cols).enumerate() {
            let below = numbers.get((y + 1) * evidence.cols..).unwrap_or_default();
            for (&a, &b) in row.iter().zip(&row[1..]).chain(row.iter().zip(below)).filter(|(a, b)| a != b) {
                parts[a].add_border(b, 1.0);
                parts[b].add_border(a, 1.0);
            }
        }
        let mut owners: Vec<usize> = (0..count).collect();
        let cheapest = |parts: &[Component], a: usize| {
            let costs = parts[a].borders.iter().map(|&(b, length)| (parts[a].cost(&parts[b], length), b));
            costs.min_by(|x, y| x.0.total_cmp(&y.0)).unwrap_or((f32::MAX, a))
        };
        let mut offers: Vec<(f32, usize)> = (0..count).map(|a| cheapest(&parts, a)).collect();
        while let Some((a, &(cost, b))) = offers.iter().enumerate().min_by(|x, y| x.1.0.total_cmp(&y.1.0))
            && cost < worth
        {
            let gone = std::mem::replace(
                &mut parts[b],
                Component { area: 0, evidence: vec![0.0], borders: Vec::new() },
            );
            parts[a].area += gone.area;
            parts[a].evidence.iter_mut().zip(&gone.evidence).for_each(|(total, more)| *total += more);
            for &(neighbour, length) in &gone.borders {
                parts[neighbour].borders.retain(|border| border.0 != b);
                if neighbour != a {
                    parts[neighbour].add_border(a, length);
                    parts[a].add_border(neighbour, length);
                }
            }
            owners.iter_mut().filter(|owner| **owner == b).for_each(|owner| *owner = a);
            for changed in parts[a].borders.iter().map(|border| border.0).chain([a, b]) {
                offers[changed] = cheapest(&parts, changed);
            }
        }
        let (classes, lane_of) = assign_lanes(&parts);
        numbers.iter_mut().for_each(|number| *number = lane_of[owners[*number]]);
        Self { classes, lanes: numbers }
    }

    /// Moves the borders. Returns the evidence for each lane that moved them, and the beliefs that followed.
    pub fn adapt(&mut self, features: &Features, evidence: &Cells) -> (Cells, Cells) {
        let local = &features.local;
        let (shape, count) = (local.shape(), self.classes.len());
        // One lane stays free for "none of these".
        let members = Cells::one_hot(shape, &self.lanes, count + 1);
        if count == 1 {
            let mut only = Cells::one_hot(shape, &self.lanes, count + 1);
            each_lane!(&mut only, member, || (-member + 1.0) * IMPOSSIBLE);
            return (only, members);
        }
        let nearby = pooled_cells(&members, knob("anear", 1.3));
        // Cells well inside a region describe it best.
        let inside = |(cell, &lane): (usize, &usize)| {
            if features.blank[cell] { 0.0 } else { nearby.cell(cell)[lane].powi(4) + 1e-6 }
        };
        let weights: Vec<f32> = self.lanes.iter().enumerate().map(inside).collect();
        let means = lane_means(local, &self.lanes, &weights, count);
        let (discriminant, _) = fisher(local, &self.lanes, &weights, &means, count + 1);
        let (weight, most, of_networks, far) =
            (knob("ad", 0.15), knob("acap", 4.0), knob("an", 0.3), knob("afar", 0.15));
        let depth = members.depth;
        let mut selection = Plane::filled([evidence.depth, depth], 0.0);
        self.classes
            .iter()
            .enumerate()
            .for_each(|(lane, &class)| selection.row_mut(class)[lane] = of_networks);
        let combined = Cells::from_rows(shape, depth, |y, row| {
            let mut scores = discriminant.apply(View::new([local.cols, local.depth], local.row(y)));
            scores
                .chunks_mut(depth)
                .zip(&features.blank[y * local.cols..])
                .filter(|(_, blank)| **blank)
                .for_each(|(cell, _)| cell[..count].fill(0.0));
            vectorized!(simd => for (cell, nearby) in scores.chunks_mut(depth).zip(nearby.row(y).chunks(depth)) {
                let mut best = splat(simd, f32::MIN);
                for at in steps(depth) {
                    best = best.max(load(simd, cell, at));
                }
                let best = best.reduce_max();
                for at in steps(depth) {
                    let fit = ((load(simd, cell, at) - best) * weight).max(-most);
                    let total = ln(load(simd, nearby, at) + 1e-4).mul_add(far, fit);
                    store((ramp(simd) + at as f32).simd_lt(count as f32).select(total, splat(simd, IMPOSSIBLE)), cell, at);
                }
            });
            add_product(Strided::rows(evidence.row(y), evidence.depth), &selection, depth, &mut scores);
            row.copy_from_slice(&scores);
        });
        let potts = Potts {
            sigma: knob("asigma", 2.0),
            pull: knob("apull", 8.0),
            rounds: knob("arounds", 4.0) as usize,
        };
        let beliefs = potts.settle(&combined, members);
        self.lanes = winners(&beliefs);
        (combined, beliefs)
    }
}

/// The class of each lane, and the lane of each component. Where lanes run out, a class's small regions share one.
fn assign_lanes(parts: &[Component]) -> (Vec<usize>, Vec<usize>) {
    let mut order: Vec<usize> = (0..parts.len()).filter(|&part| parts[part].area > 0).collect();
    order.sort_by_key(|&part| std::cmp::Reverse(parts[part].area));
    let (mut classes, mut lanes, mut later) = (Vec::new(), vec![0; parts.len()], Vec::new());
    for part in order {
        let class = parts[part].best().0;
        match classes.iter().position(|&known| known == class) {
            Some(lane) => later.push((part, lane)),
            None => {
                lanes[part] = classes.len();
                classes.push(class);
            }
        }
    }
    let room = (classes.len() + 1).next_multiple_of(LANES) - 1;
    for (part, shared) in later {
        lanes[part] = if classes.len() < room { classes.len() } else { shared };
        classes.extend((classes.len() < room).then_some(classes[shared]));
    }
    (classes, lanes)
}
