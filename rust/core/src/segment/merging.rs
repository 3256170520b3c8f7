//! Joins neighbouring cells into segments, until each border is worth its length (Mumford and Shah 1989).
//!
//! A border is worth what the network's evidence would lose without it, and what the two sides differ by. The second
//! keeps an untrained material apart from the neighbour that the network takes it for.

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
}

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
        let borders =
            borders.map(|pair| Border { sides: pair.map(|part| part as u32), length: side as f32 / 2.0 });
        Self { borders: borders.collect(), parts, evidence }
    }

    /// What a border is worth, for each node of its length.
    #[inline(always)]
    fn worth<S: Simd>(&self, simd: S, border: Border, tuning: &Tuning) -> f32 {
        let [first, second] = border.sides.map(|part| part as usize);
        let (a, b) = (&self.parts[first], &self.parts[second]);
        let lost = a.best + b.best - best_of_sum(simd, self.evidence.row(first), self.evidence.row(second));
        let variance =
            (a.scatter + b.scatter + PRIOR_NODES) / (a.area + b.area + PRIOR_NODES - 2.0).max(PRIOR_NODES);
        let contrast = squared_gap(simd, a, b) / variance;
        // A strip along a strong border mixes both sides, and would stay a segment if contrast had no bound.
        let bounded = contrast * tuning.contrast_limit / (contrast + tuning.contrast_limit);
        (lost + tuning.contrast_weight * bounded * a.area * b.area / (a.area + b.area)) / border.length
    }

    /// Removes each border that is not worth its length, and is the weakest of both its sides. Returns whether any was.
    fn merge_mutual_pairs(&mut self, tuning: &Tuning) -> bool {
        let (mut ranks, mut weakest) =
            (Vec::with_capacity(self.borders.len()), vec![u64::MAX; self.parts.len()]);
        let mut merged = false;
        vectorized!(simd => {
            for (index, &border) in self.borders.iter().enumerate() {
                let worth = self.worth(simd, border, tuning).max(0.0);
                // Ties go by the reversed bits of the index. By the index itself, a round would merge just one pair.
                let rank = u64::from(worth.to_bits()) << 32 | u64::from((index as u32).reverse_bits());
                ranks.push((worth < tuning.border_cost).then_some(rank));
                for side in border.sides {
                    weakest[side as usize] = weakest[side as usize].min(rank);
                }
            }
            for (index, &rank) in ranks.iter().enumerate() {
                let [a, b] = self.borders[index].sides.map(|part| part as usize);
                if rank == Some(weakest[a]) && rank == Some(weakest[b]) {
                    self.join(simd, a, b);
                    merged = true;
                }
            }
        });
        self.renew_borders();
        merged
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

    /// Leaves one border for each pair of owners.
    fn renew_borders(&mut self) {
        self.borders.retain_mut(|border| {
            let [a, b] = border.sides.map(|part| self.parts[part as usize].owner as u32);
            border.sides = [a.min(b), a.max(b)];
            a != b
        });
        self.borders
            .sort_unstable_by_key(|Border { sides, .. }| u64::from(sides[0]) << 32 | u64::from(sides[1]));
        self.borders.dedup_by(|later, kept| {
            let same = later.sides == kept.sides;
            kept.length += if same { later.length } else { 0.0 };
            same
        });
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
