//! A graph of small filters that runs down a tile a few rows at a time.
//!
//! Each node keeps only the rows that later ones still need, in a ring. So all of them stay in a core's own cache,
//! and no row is worked out twice.

use std::ops::Range;

use super::cells::TOGETHER;
use super::stencils::{self, Smoothing};
use super::tile::{MARGIN, Tile};
use crate::image::View;
use crate::runtime::buffer::Buffer;
use crate::runtime::simd::*;

/// Rows that every node moves on by at a time. It is a multiple of the side of any cell.
pub(super) const STEP: usize = 8;
/// Values before and after the rings, for reads past the ends of a row.
const SPARE: usize = TOGETHER * LANES;

/// A plane that a [`Pipeline`] works out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Node(usize);

/// One term of a filter: the value of a node so many rows down and columns to the right, times a weight.
#[derive(Debug, Clone, Copy)]
pub(super) struct Tap {
    pub node: Node,
    pub down: isize,
    pub right: isize,
    pub weight: f32,
}

impl Node {
    /// The value at the pixel itself.
    pub fn times(self, weight: f32) -> Tap {
        Tap { node: self, down: 0, right: 0, weight }
    }
}

/// How a node's rows are made.
pub(super) enum Operation<'a> {
    /// From a plane of the part, which is mirrored at its edges.
    Read(View<'a>),
    /// The sum of up to five taps, times `within` if there is one.
    Sum {
        taps: Vec<Tap>,
        within: Option<Node>,
    },
    Smooth(Node, Smoothing),
    /// 1 where a node exceeds the value, and 0 elsewhere.
    Above(Node, f32),
    /// [`stencils::spot`] of the curvatures across lines at 0, 45, 90 and 135 degrees.
    Spot([Node; 4]),
    /// [`stencils::size`] of the same.
    Size([Node; 4]),
}

impl Operation<'_> {
    /// The nodes that it reads, each with how many rows down.
    fn inputs(&self) -> Vec<(Node, isize)> {
        match self {
            Self::Read(_) => Vec::new(),
            Self::Sum { taps, within } => {
                taps.iter().map(|tap| (tap.node, tap.down)).chain(within.map(|node| (node, 0))).collect()
            }
            Self::Smooth(node, smoothing) => vec![(*node, -smoothing.radius()), (*node, smoothing.radius())],
            Self::Above(node, _) => vec![(*node, 0)],
            Self::Spot(nodes) | Self::Size(nodes) => nodes.map(|node| (node, 0)).into(),
        }
    }
}

/// Which rows of a node are needed. They count from the top of the tile.
#[derive(Clone, Copy)]
struct Need {
    /// The highest of all.
    first: isize,
    /// Each step makes the rows that lie this far below its own.
    lead: isize,
    /// It reads those from this far below its own first.
    oldest: isize,
}

impl Need {
    /// That of whoever takes the pipeline's results.
    const OF_CALLER: Self = Self { first: 0, lead: 0, oldest: 0 };

    /// Adds to the need for an input what is read of it `down` rows below the rows of this one.
    fn pass_on(self, down: isize, input: &mut Option<Self>) {
        let (first, lead) = (self.first + down, self.lead + down);
        let old = input.unwrap_or(Self { first, lead, oldest: lead });
        *input = Some(Self {
            first: old.first.min(first),
            lead: old.lead.max(lead),
            oldest: old.oldest.min(lead),
        });
    }

    /// A power of two, so that a row's place in the ring needs no division.
    fn ring_rows(self) -> usize {
        (STEP + self.lead.abs_diff(self.oldest)).next_power_of_two()
    }

    /// The rows that the step from row `top` makes.
    fn due(self, top: isize) -> Range<isize> {
        (top + self.lead).max(self.first)..top + self.lead + STEP as isize
    }
}

/// A tap with where its node's rows lie among those of all.
#[derive(Clone, Copy)]
pub(super) struct Placed {
    /// Of the ring, and then as far to the right as the tap reads.
    start: usize,
    /// One less than the ring's rows.
    last_row: usize,
    down: isize,
    pub weight: f32,
}

impl Placed {
    #[inline(always)]
    fn start_of(&self, y: isize, width: usize) -> usize {
        self.start + ((y + self.down) as usize & self.last_row) * width
    }
}

/// The latest rows of the nodes.
pub(super) struct Rows<'a> {
    values: &'a [f32],
    plan: &'a Plan,
}

impl<'a> Rows<'a> {
    #[inline(always)]
    pub fn place(&self, tap: Tap) -> Placed {
        self.plan.place(tap)
    }

    /// What a tap reads for row `y` and its margins. The outermost values mean nothing.
    #[inline(always)]
    pub fn whole(&self, tap: &Placed, y: isize) -> &'a [Vector] {
        let start = tap.start_of(y, self.plan.width);
        vectors(&self.values[start..start + self.plan.width])
    }

    /// What it reads for some columns of the tile. They may run on past the last.
    #[inline(always)]
    pub fn core(&self, tap: &Placed, y: usize, cols: Range<usize>) -> &'a [f32] {
        let start = tap.start_of(y as isize, self.plan.width) + MARGIN + cols.start;
        &self.values[start..start + (cols.end - cols.start)]
    }
}

/// The rows of one node that a step makes.
pub(super) struct Due<'a> {
    pub rows: Range<isize>,
    ring: &'a mut [f32],
    last_row: usize,
    /// Of a row with both its margins.
    pub width: usize,
}

impl Due<'_> {
    #[inline(always)]
    pub fn row_mut(&mut self, y: isize) -> &mut [Vector] {
        let start = (y as usize & self.last_row) * self.width;
        vectors_mut(&mut self.ring[start..start + self.width])
    }
}

/// Which rows a pipeline works out on one tile, and where it keeps them.
pub(super) struct Plan {
    tile: Tile,
    /// None for a node on which nothing that is wanted depends.
    needs: Vec<Option<Need>>,
    /// Of each node's ring, its start and its rows.
    rings: Vec<[usize; 2]>,
    /// Of a row with both its margins.
    width: usize,
    len: usize,
}

impl Plan {
    #[inline(always)]
    pub fn place(&self, Tap { node, down, right, weight }: Tap) -> Placed {
        let [start, rows] = self.rings[node.0];
        Placed { start: start.wrapping_add_signed(right), last_row: rows - 1, down, weight }
    }
}

/// Filters, of which each reads only earlier ones. No chain of them may reach further along a row than [`MARGIN`].
#[derive(Default)]
pub(super) struct Pipeline<'a>(Vec<Operation<'a>>);

impl<'a> Pipeline<'a> {
    pub fn add(&mut self, operation: Operation<'a>) -> Node {
        self.0.push(operation);
        Node(self.0.len() - 1)
    }

    /// For a caller who will read the `wanted` taps.
    pub fn plan(&self, tile: &Tile, wanted: impl Iterator<Item = Tap>) -> Plan {
        let mut needs = vec![None; self.0.len()];
        wanted.for_each(|tap| Need::OF_CALLER.pass_on(tap.down, &mut needs[tap.node.0]));
        for (index, operation) in self.0.iter().enumerate().rev() {
            if let Some(own) = needs[index] {
                operation.inputs().into_iter().for_each(|(node, down)| own.pass_on(down, &mut needs[node.0]));
            }
        }
        let (width, mut end) = (tile.cols.len().next_multiple_of(LANES) + 2 * MARGIN, SPARE);
        let mut rings = Vec::new();
        for rows in needs.iter().map(|need| need.map_or(0, Need::ring_rows)) {
            rings.push([end, rows]);
            // A tap to the right of a ring's last row must not reach the next ring, which may be being written.
            end += rows * width + LANES;
        }
        Plan { tile: tile.clone(), needs, rings, width, len: end + SPARE }
    }

    /// Calls `work` on each [`STEP`] rows of the tile, from the top.
    pub fn run(&self, plan: &Plan, mut work: impl FnMut(Range<usize>, &Rows)) {
        let (height, mut values) = (plan.tile.rows.len(), Buffer::scratch(plan.len));
        let run_up =
            plan.needs.iter().flatten().map(|need| need.lead.abs_diff(need.first)).max().unwrap_or(0);
        for top in (-(run_up.next_multiple_of(STEP) as isize)..height as isize).step_by(STEP) {
            for ((operation, need), &[start, ring_rows]) in self.0.iter().zip(&plan.needs).zip(&plan.rings) {
                let Some(rows) = need.map(|need| need.due(top)).filter(|rows| !rows.is_empty()) else {
                    continue;
                };
                let (earlier, ring) = values.split_at_mut(start);
                let due = Due { rows, ring, last_row: ring_rows - 1, width: plan.width };
                operation.apply(&plan.tile, &Rows { values: earlier, plan }, due);
            }
            if let Ok(top) = usize::try_from(top) {
                work(top..height.min(top + STEP), &Rows { values: &values, plan });
            }
        }
    }
}

impl Operation<'_> {
    fn apply(&self, tile: &Tile, inputs: &Rows, out: Due) {
        let place = |node: &Node| inputs.place(node.times(1.0));
        match self {
            Self::Read(plane) => stencils::read(*plane, tile, out),
            Self::Sum { taps, within } => stencils::sum(inputs, taps, within.as_ref().map(place), out),
            Self::Smooth(node, smoothing) => smoothing.apply(inputs, &place(node), out),
            Self::Above(node, least) => stencils::above(inputs, &place(node), *least, out),
            Self::Spot(across) => stencils::spot(inputs, &across.each_ref().map(place), out),
            Self::Size(across) => stencils::size(inputs, &across.each_ref().map(place), out),
        }
    }
}
