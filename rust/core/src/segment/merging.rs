//! Joins neighbouring cells into segments, until each border is worth its length (Mumford and Shah 1989).
//!
//! A border is worth what the network's evidence would lose without it, and what the two sides differ by. The second
//! keeps an untrained material apart from the neighbour that the network takes it for.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::tuning::Tuning;
use crate::image::{Cells, Plane};
use crate::runtime::simd::*;
use crate::stats::seeds::nearest_seeds;

/// A segment's variance starts from that of the training classes, which counts as this many nodes.
const PRIOR_NODES: f32 = 4.0;

/// Connected sets of cells, each of one material.
pub(super) struct Segments {
    /// The segment of each cell.
    pub of_cells: Vec<usize>,
    pub count: usize,
}

/// Segments while they are being merged. Areas and lengths are in nodes.
struct Graph {
    parts: Vec<Part>,
    /// For each part, the sum of its evidence for each class.
    evidence: Plane,
    borders: Vec<Border>,
    /// So many of them, from the first, have their rank: neither side has changed since.
    ranked: usize,
    /// For each part, the least rank of its borders.
    weakest: Vec<u64>,
    /// For each part, the one that it is joined with in this round, the lesser for both; or else [`UNCHANGED`].
    joined: Vec<u32>,
}

const UNCHANGED: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Part {
    /// The part that it has joined, or itself.
    owner: usize,
    area: f32,
    /// Of its appearance: the mean, and the sum of squares about that for one dimension.
    mean: [f32; LANES],
    scatter: f32,
    /// Its evidence for its best class.
    best: f32,
}

#[derive(Clone, Copy)]
struct Border {
    /// The lesser first.
    sides: [u32; 2],
    length: f32,
    /// Its worth, and below that some bits that break ties. The border of least rank is the weakest.
    rank: u64,
}

impl Segments {
    /// `appearance` is for each node, and the rest for each cell. Merging starts from squares of `side` cells.
    ///
    /// `blank` cells link nothing, so two parts on a belt stay apart. They join the nearest segment.
    pub fn merged(
        appearance: &Cells,
        evidence: &Cells,
        blank: &[bool],
        side: usize,
        tuning: &Tuning,
    ) -> Self {
        if !blank.contains(&false) {
            return Self { of_cells: vec![0; blank.len()], count: 1 };
        }
        let cols = evidence.cols;
        let mut squares = Vec::with_capacity(blank.len());
        (0..evidence.rows)
            .for_each(|y| squares.extend((0..cols).map(|x| y / side * (cols / side) + x / side)));
        let mut graph = Graph::of_squares(appearance, evidence, blank, &squares, side);
        while graph.merge_mutual_pairs(tuning) {}

        let (mut numbers, mut count) = (vec![0; graph.parts.len()], 0);
        // An owner always comes before the parts that joined it.
        for (index, part) in graph.parts.iter().enumerate().filter(|(_, part)| part.area > 0.0) {
            numbers[index] = if part.owner == index { count } else { numbers[part.owner] };
            count += usize::from(part.owner == index);
        }
        if blank.contains(&true) {
            let shown: Vec<bool> = blank.iter().map(|blank| !blank).collect();
            let nearest = nearest_seeds(&shown, cols, shown.len(), |_, _| true);
            squares = nearest.into_iter().flatten().map(|cell| squares[cell]).collect();
        }
        Self { of_cells: squares.into_iter().map(|square| numbers[square]).collect(), count }
    }
}

impl Graph {
    /// A part for each of the `squares` that the cells are numbered by.
    fn of_squares(appearance: &Cells, cells: &Cells, blank: &[bool], squares: &[usize], side: usize) -> Self {
        let [rows, cols] = cells.shape().map(|len| len / side);
        let part = |owner: usize| {
            let node = owner / cols * side / 2 * appearance.cols + owner % cols * side / 2;
            Part { owner, area: 0.0, mean: vectors(appearance.cell(node))[0], scatter: 0.0, best: 0.0 }
        };
        let mut parts: Vec<Part> = (0..rows * cols).map(part).collect();
        let mut evidence = Plane::filled([parts.len(), cells.depth], 0.0);
        vectorized!(simd => {
            for (cell, &square) in squares.iter().enumerate().filter(|&(cell, _)| !blank[cell]) {
                parts[square].area += 0.25;
                let sums = evidence.row_mut(square);
                for at in steps(cells.depth) {
                    store(load(simd, cells.cell(cell), at).mul_add(0.25, load(simd, sums, at)), sums, at);
                }
            }
            for (part, sums) in parts.iter_mut().zip(evidence.chunks(cells.depth)) {
                part.best = best_of_sum(simd, sums, sums) / 2.0;
            }
        });
        let pairs =
            (0..rows * cols).flat_map(|a| [(a % cols + 1 < cols).then_some([a, a + 1]), Some([a, a + cols])]);
        let is_shown = |part: &usize| parts.get(*part).is_some_and(|part| part.area > 0.0);
        let borders = pairs.flatten().filter(|pair| pair.iter().all(is_shown));
        let borders = borders.map(|pair| Border {
            sides: pair.map(|part| part as u32),
            length: side as f32 / 2.0,
            rank: 0,
        });
        let (borders, count) = (borders.collect(), parts.len());
        Self {
            borders,
            ranked: 0,
            weakest: vec![u64::MAX; count],
            joined: vec![UNCHANGED; count],
            parts,
            evidence,
        }
    }

    /// What a border is worth, for each node of its length.
    #[inline(always)]
    fn worth<S: Simd>(&self, simd: S, border: Border, tuning: &Tuning) -> f32 {
        let [first, second] = border.sides.map(|part| part as usize);
        let (a, b) = (&self.parts[first], &self.parts[second]);
        let lost = a.best + b.best - best_of_sum(simd, self.evidence.row(first), self.evidence.row(second));
        let (area, limit) = (a.area + b.area, tuning.contrast_limit);
        // The contrast is `gap / scatter`: the squared gap over the variance. One division serves for all.
        let gap = squared_gap(simd, a, b) * (area + PRIOR_NODES - 2.0).max(PRIOR_NODES);
        let scatter = a.scatter + b.scatter + PRIOR_NODES;
        // A strip along a strong border mixes both sides, and would stay a segment if contrast had no bound.
        let (bounded, below) = (gap * limit, (gap + limit * scatter) * area);
        (lost * below + tuning.contrast_weight * bounded * a.area * b.area) / (below * border.length)
    }

    /// Removes each border that is not worth its length, and is the weakest of both its sides. Returns whether any was.
    fn merge_mutual_pairs(&mut self, tuning: &Tuning) -> bool {
        vectorized!(simd => for index in self.ranked..self.borders.len() {
            let border = self.borders[index];
            let worth = self.worth(simd, border, tuning).max(0.0);
            // Ties go by a hash. By their order, a round would merge just one pair.
            let tie = FxBuildHasher.hash_one((border.sides[0], border.sides[1])) as u32;
            self.borders[index].rank = u64::from(worth.to_bits()) << 32 | u64::from(tie);
        });
        for Border { sides, rank, .. } in &self.borders {
            sides
                .iter()
                .for_each(|&side| self.weakest[side as usize] = self.weakest[side as usize].min(*rank));
        }
        let worth_keeping = u64::from(tuning.border_cost.to_bits()) << 32;
        let is_weakest = |border: &&Border| {
            let [a, b] = border.sides.map(|side| self.weakest[side as usize]);
            (border.rank < worth_keeping) & (border.rank == a) & (border.rank == b)
        };
        let pairs: Vec<[u32; 2]> =
            self.borders.iter().filter(is_weakest).map(|border| border.sides).collect();
        vectorized!(simd => for &[a, b] in &pairs {
            // Two borders of one part may have the same rank.
            if self.joined[a as usize] == UNCHANGED && self.joined[b as usize] == UNCHANGED {
                (self.joined[a as usize], self.joined[b as usize]) = (a, a);
                self.join(simd, a as usize, b as usize);
            }
        });
        self.renew_borders();
        pairs.as_flattened().iter().for_each(|&part| self.joined[part as usize] = UNCHANGED);
        !pairs.is_empty()
    }

    #[inline(always)]
    fn join<S: Simd>(&mut self, simd: S, owner: usize, other: usize) {
        let (a, b) = (self.parts[owner], self.parts[other]);
        let (area, gap) = (a.area + b.area, load(simd, &b.mean, 0) - load(simd, &a.mean, 0));
        self.parts[owner] = Part {
            owner,
            area,
            mean: gap.mul_add(b.area / area, load(simd, &a.mean, 0)).to_array(),
            scatter: a.scatter + b.scatter + squared_gap(simd, &a, &b) * a.area * b.area / area,
            best: best_of_sum(simd, self.evidence.row(owner), self.evidence.row(other)),
        };
        self.parts[other].owner = owner;
        for at in steps(self.evidence.cols) {
            let sum = load(simd, self.evidence.row(owner), at) + load(simd, self.evidence.row(other), at);
            store(sum, self.evidence.row_mut(owner), at);
        }
    }

    /// Leaves one border for each pair of owners, with those of the joined parts last.
    fn renew_borders(&mut self) {
        // Which list a border goes to cannot be foreseen, so it is written to both, and counted in one.
        let (mut changed, mut counts) = (self.borders.clone(), [0; 2]);
        for index in 0..self.borders.len() {
            let border = self.borders[index];
            let [a, b] = border.sides.map(|side| side as usize);
            (self.weakest[a], self.weakest[b]) = (u64::MAX, u64::MAX);
            (self.borders[counts[0]], changed[counts[1]]) = (border, border);
            let is_changed = usize::from(self.joined[a] & self.joined[b] != UNCHANGED);
            counts = [counts[0] + 1 - is_changed, counts[1] + is_changed];
        }
        self.ranked = counts[0];
        self.borders.truncate(self.ranked);
        let mut places = FxHashMap::with_capacity_and_hasher(counts[1], FxBuildHasher);
        for border in &changed[..counts[1]] {
            let [a, b] = border.sides.map(|side| self.joined[side as usize].min(side));
            if a != b {
                let sides = [a.min(b), a.max(b)];
                let place = *places.entry((sides[0], sides[1])).or_insert(self.borders.len() as u32) as usize;
                match self.borders.get_mut(place) {
                    Some(known) => known.length += border.length,
                    None => self.borders.push(Border { sides, ..*border }),
                }
            }
        }
    }
}

/// The mean square of the difference between two parts' appearances.
#[inline(always)]
fn squared_gap<S: Simd>(simd: S, a: &Part, b: &Part) -> f32 {
    let gap = load(simd, &a.mean, 0) - load(simd, &b.mean, 0);
    (gap * gap).reduce_sum() / LANES as f32
}

/// The most evidence that two parts together have for one class.
#[inline(always)]
fn best_of_sum<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let mut best = splat(simd, f32::MIN);
    for at in steps(a.len()) {
        best = best.max(load(simd, a, at) + load(simd, b, at));
    }
    best.reduce_max()
}
