//! The regions of a training montage, and how a piece is laid into one.

use std::ops::Range;

use fastrand::Rng;

use crate::filter::warp::sample_line;
use crate::image::{Plane, Shape, View};
use crate::runtime::simd::{prefetch, vectorized};
use crate::stats::random::{between, index};

/// The side of a montage in pixels.
pub(super) const SIDE: usize = 160;
/// Pixels around a window, for the sampling kernel and for shadows that fall in from outside.
const MARGIN: f32 = 6.0;

/// A convex region: the columns that it covers in each row of the montage.
pub(super) struct Region(pub Vec<Range<usize>>);

/// The Voronoi cells of `count` random points.
pub(super) fn random_regions(count: usize, rng: &mut Rng) -> Vec<Region> {
    let points: Vec<[f32; 2]> =
        (0..count).map(|_| [(); 2].map(|_| between(rng, [0.0, SIDE as f32]))).collect();
    let span = |own: usize, y: usize| {
        let (mut first, mut end) = (0.0, SIDE as f32);
        for other in (0..count).filter(|&other| other != own) {
            // Both regions of a pair compute the same crossing, so they leave no gap.
            let ([ay, ax], [by, bx]) = (points[own.min(other)], points[own.max(other)]);
            let crossing = (ax + bx) / 2.0 - (y as f32 - (ay + by) / 2.0) * (by - ay) / (bx - ax);
            if points[own][1] < points[other][1] {
                end = crossing.min(end);
            } else {
                first = crossing.max(first);
            }
        }
        let first = (first.ceil() as usize).min(SIDE);
        first..(end.ceil() as usize).max(first)
    };
    let regions = (0..count).map(|own| Region((0..SIDE).map(|y| span(own, y)).collect()));
    regions.filter(|region| region.0.iter().any(|span| !span.is_empty())).collect()
}

/// A straight band across the montage, from one to three cells wide.
pub(super) fn random_strip(rng: &mut Rng) -> Region {
    /// In radians: just short of level, where a row would cross it nowhere.
    const LEAN: f32 = 1.55;
    let (sin, cos) = between(rng, [-LEAN, LEAN]).sin_cos();
    let (half_width, middle) = (between(rng, [4.0, 14.0]), SIDE as f32 / 2.0);
    let span = |y: usize| {
        let [first, end] = [-half_width, half_width].map(|offset| {
            (middle + (offset - (y as f32 - middle) * sin) / cos).clamp(0.0, SIDE as f32) as usize
        });
        first..end
    };
    Region((0..SIDE).map(span).collect())
}

/// An affine map from a region of the montage into a window of a piece.
pub(super) struct Placement {
    /// The steps in the window, as rows and columns, for one row down and one column right in the montage.
    down: [f32; 2],
    right: [f32; 2],
    /// Where the montage's first pixel falls in the window.
    origin: [f32; 2],
    /// The window's first row and column in the piece, past whose edges it wraps.
    pub corner: [usize; 2],
    pub window: Shape,
}

impl Placement {
    /// The piece appears turned counter-clockwise by `degrees`, and enlarged by `zoom` down and across.
    pub fn random(region: &Region, piece: Shape, degrees: f32, zoom: [f32; 2], rng: &mut Rng) -> Self {
        let (sin, cos) = degrees.to_radians().sin_cos();
        let (down, right) = ([cos / zoom[0], -sin / zoom[0]], [sin / zoom[1], cos / zoom[1]]);
        let (mut low, mut high) = ([f32::MAX; 2], [f32::MIN; 2]);
        for (y, span) in region.0.iter().enumerate().filter(|(_, span)| !span.is_empty()) {
            for (x, axis) in [(span.start, 0), (span.start, 1), (span.end, 0), (span.end, 1)] {
                let at = y as f32 * down[axis] + x as f32 * right[axis];
                (low[axis], high[axis]) = (low[axis].min(at), high[axis].max(at));
            }
        }
        let window = [0, 1].map(|axis| {
            ((high[axis] - low[axis] + 2.0 * MARGIN) as usize + 1).next_multiple_of([1, 16][axis])
        });
        // A window that would stick out is pushed in, so that the piece's rim is seen as often as its middle.
        let corner = [0, 1].map(|axis| {
            let (room, push) = (piece[axis].saturating_sub(window[axis]), window[axis].min(piece[axis]) / 4);
            index(rng, room + 2 * push + 1).saturating_sub(push).min(room)
        });
        Self { down, right, origin: low.map(|at| MARGIN - at + rng.f32()), corner, window }
    }

    /// The window of one plane of the piece.
    pub fn cut(&self, plane: &Plane) -> Plane {
        self.prefetch(plane, 1);
        let mut out = Plane::scratch(self.window);
        for (y, mut row) in out.chunks_mut(self.window[1]).enumerate() {
            let (line, mut x) = (plane.row((self.corner[0] + y) % plane.rows), self.corner[1]);
            while let Some(run) =
                row.split_off_mut(..row.len().min(plane.cols - x)).filter(|run| !run.is_empty())
            {
                run.copy_from_slice(&line[x..x + run.len()]);
                x = 0;
            }
        }
        out
    }

    /// Fetches the window of a plane that is `reduced` so many times. Pieces are too many to stay in the cache.
    fn prefetch(&self, plane: &Plane, reduced: usize) {
        let [rows, cols] = [0, 1].map(|axis| {
            let end = ((self.corner[axis] + self.window[axis]) / reduced).min(plane.shape()[axis]);
            (self.corner[axis] / reduced).min(end)..end
        });
        rows.for_each(|y| prefetch(&plane.row(y)[cols.clone()]));
    }

    fn position(&self, y: usize, x: usize) -> [f32; 2] {
        [0, 1].map(|axis| self.origin[axis] + y as f32 * self.down[axis] + x as f32 * self.right[axis])
    }

    /// The pixel of a `piece` that one of the montage shows.
    pub fn in_piece(&self, y: usize, x: usize, piece: Shape) -> [usize; 2] {
        let position = self.position(y, x);
        [0, 1].map(|axis| (self.corner[axis] + position[axis] as usize) % piece[axis])
    }

    /// Fills the region of `montage` from a window.
    pub fn paste(&self, window: View, region: &Region, montage: &mut Plane) {
        for (y, span) in region.0.iter().enumerate() {
            sample_line(
                window,
                self.position(y, span.start),
                self.right,
                &mut montage.row_mut(y)[span.clone()],
            );
        }
    }

    /// [`Self::cut`] and [`Self::paste`] for planes of half the size, from the nearest samples.
    pub fn paste_halves<const N: usize>(
        &self,
        planes: [&Plane; N],
        region: &Region,
        mut montages: [&mut Plane; N],
    ) {
        const FRACTION: u32 = 16;
        let fixed = |value: f32| (value * (1 << FRACTION) as f32) as i32;
        let ([rows, cols], step) = (planes[0].shape().map(|len| len as u32), self.right.map(fixed));
        planes.iter().for_each(|plane| self.prefetch(plane, 2));
        region.for_half_rows(|y, span| {
            let first = self.position(2 * y, 2 * span.start);
            let first = [0, 1].map(|axis| fixed((first[axis] + self.corner[axis] as f32 + 1.0) / 2.0));
            let sample =
                |i: usize| [0, 1].map(|axis| ((first[axis] + i as i32 * step[axis]) >> FRACTION) as u32);
            let is_inside = |[row, col]: [u32; 2]| row < rows && col < cols;
            let mut sources = [0; SIDE / 2];
            if is_inside(sample(0)) && is_inside(sample(span.len().saturating_sub(1))) {
                vectorized!(_ => for i in 0..SIDE / 2 {
                    sources[i] = sample(i)[0].wrapping_mul(cols).wrapping_add(sample(i)[1]);
                });
            } else {
                (0..span.len()).for_each(|i| sources[i] = sample(i)[0] % rows * cols + sample(i)[1] % cols);
            }
            for (plane, montage) in planes.into_iter().zip(&mut montages) {
                let values: &[f32] = plane;
                for (out, &from) in montage.row_mut(y)[span.clone()].iter_mut().zip(&sources) {
                    *out = values[from as usize];
                }
            }
        });
    }
}

impl Region {
    /// Calls `change(y, columns)` on each row of a montage of half the size.
    pub fn for_half_rows(&self, mut change: impl FnMut(usize, Range<usize>)) {
        for (y, span) in self.0.iter().step_by(2).enumerate().filter(|(_, span)| !span.is_empty()) {
            change(y, span.start.div_ceil(2)..span.end.div_ceil(2));
        }
    }
}
