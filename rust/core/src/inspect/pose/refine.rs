//! A pose to a small part of a pixel, by inverse compositional alignment (Baker and Matthews 2004).

use nalgebra::{Matrix4, Vector4};
use num_complex::Complex32;

use super::{Place, Pose, interpolated};
use crate::image::View;
use crate::runtime::simd::*;

/// About so many landmarks are kept of a plane.
const LANDMARKS: usize = 400;
/// They are the steepest of this many times more, so that a small part on a plain belt has enough.
const CANDIDATES_PER_LANDMARK: usize = 4;
/// Points of the even grid on which a match is measured.
const GRID_POINTS: usize = 4096;
/// Most poses settle in three steps.
const MOST_STEPS: usize = 10;
/// A step, in pixels, that is not worth another.
const SETTLED: f32 = 0.02;
/// Gradients say nothing about a longer step than this.
const LONGEST_STEP: f32 = 1.5;
/// Times the mean misfit. A point with more, as on a defect, counts for less (Cauchy's weight).
const OUTLIER: f32 = 2.5;
const DAMPING: f32 = 1e-3;
/// A part may seem larger or smaller by this share, for lying higher or lower. More would hide a wrong size.
const PLAY_OF_SCALE: f32 = 0.02;

/// Pixels of the reference. Each list is filled up to whole vectors with places that no part shows.
struct Points {
    rows: Vec<f32>,
    cols: Vec<f32>,
    values: Vec<f32>,
}

impl Points {
    fn new(plane: View, pixels: &[[usize; 2]]) -> Self {
        Self {
            rows: in_vectors(pixels, f32::NAN, |[y, _]| y as f32),
            cols: in_vectors(pixels, f32::NAN, |[_, x]| x as f32),
            values: in_vectors(pixels, 0.0, |[y, x]| plane.row(y)[x]),
        }
    }

    /// The part's detail where a pose takes sixteen of them. It is 0 where the part was not seen.
    #[inline(always)]
    fn seen<S: Simd>(&self, simd: S, at: usize, part: View, pose: Pose) -> Lanes<S> {
        let [y, x] = pose.of_lanes([load(simd, &self.rows, at), load(simd, &self.cols, at)]);
        let [last_row, last_col] = [part.rows as f32 - 1.0, part.cols as f32 - 1.0];
        let inside = y.simd_ge(0.0) & x.simd_ge(0.0) & y.simd_lt(last_row) & x.simd_lt(last_col);
        let zero = splat(simd, 0.0);
        inside.select(interpolated(simd, part, [inside.select(y, zero), inside.select(x, zero)]), zero)
    }
}

fn in_vectors(pixels: &[[usize; 2]], filling: f32, value: impl Fn([usize; 2]) -> f32) -> Vec<f32> {
    let mut values: Vec<f32> = pixels.iter().copied().map(value).collect();
    values.resize(pixels.len().next_multiple_of(LANES), filling);
    values
}

/// The steepest pixels of one plane of the reference, spread over it.
pub(super) struct Landmarks {
    marks: Points,
    /// How the value of each changes with a shift right, a shift down, a change of scale and a turn.
    jacobian: [Vec<f32>; 4],
    grid: Points,
    pub middle: Place,
    radius: f32,
}

impl Landmarks {
    pub fn new(plane: View) -> Self {
        let [rows, cols] = plane.shape();
        let (middle, radius) = (Place::new(cols as f32, rows as f32) / 2.0, rows.max(cols) as f32 / 2.0);
        let gradient = |[y, x]: [usize; 2]| {
            Complex32::new(
                plane.row(y)[x + 1] - plane.row(y)[x - 1],
                plane.row(y + 1)[x] - plane.row(y - 1)[x],
            ) / 2.0
        };
        let squares = |side: usize| {
            (1..rows.max(1) - 1)
                .step_by(side)
                .flat_map(move |y| (1..cols.max(1) - 1).step_by(side).map(move |x| [y, x]))
        };
        let side = (rows * cols / (CANDIDATES_PER_LANDMARK * LANDMARKS)).isqrt().max(2);
        let steepest = |[top, left]: [usize; 2]| {
            let within = (top..(top + side).min(rows - 1))
                .flat_map(|y| (left..(left + side).min(cols - 1)).map(move |x| [y, x]));
            within.map(|at| (gradient(at).norm_sqr(), at)).max_by(|a, b| a.0.total_cmp(&b.0))
        };
        let mut steep: Vec<_> = squares(side).filter_map(steepest).collect();
        steep.sort_by(|a, b| b.0.total_cmp(&a.0));
        let marks: Vec<[usize; 2]> = steep.iter().take(LANDMARKS).map(|&(_, at)| at).collect();
        let changes = |at @ [y, x]: [usize; 2]| {
            let slope = gradient(at);
            let about_middle = slope * ((Place::new(x as f32, y as f32) - middle) / radius).conj();
            [slope.re, slope.im, about_middle.re, about_middle.im]
        };
        // Detail is exactly 0 off the part.
        let grid =
            squares((rows * cols / GRID_POINTS).isqrt().max(1)).filter(|&[y, x]| plane.row(y)[x] != 0.0);
        Self {
            marks: Points::new(plane, &marks),
            jacobian: std::array::from_fn(|k| in_vectors(&marks, 0.0, |at| changes(at)[k])),
            grid: Points::new(plane, &grid.collect::<Vec<_>>()),
            middle,
            radius,
        }
    }

    /// Of the reference with a part that lies at `pose`, where both are seen.
    pub fn correlation(&self, part: View, pose: Pose) -> f32 {
        vectorized!(simd => {
            let zero = splat(simd, 0.0);
            let (mut both, mut first, mut second) = (zero, zero, zero);
            for at in steps(self.grid.values.len()) {
                let seen = self.grid.seen(simd, at, part, pose);
                let own = seen.simd_eq(0.0).select(zero, load(simd, &self.grid.values, at));
                (both, first, second) = (own.mul_add(seen, both), own.mul_add(own, first), seen.mul_add(seen, second));
            }
            both.reduce_sum() / (first.reduce_sum() * second.reduce_sum()).sqrt().max(f32::MIN_POSITIVE)
        })
    }

    pub fn refine(&self, part: View, mut pose: Pose) -> Pose {
        for _ in 0..MOST_STEPS {
            let Some(step) = self.step(part, pose) else { break };
            let turn = Complex32::ONE + Complex32::new(step[2], step[3]) / self.radius;
            let shift = self.middle + Place::new(step[0], step[1]) - turn * self.middle;
            let (before, moved) = (pose, pose.after(Pose { turn, shift }.inverse()));
            let scale = moved.turn.norm();
            let turn = moved.turn * (scale.clamp(1.0 - PLAY_OF_SCALE, 1.0 + PLAY_OF_SCALE) / scale);
            pose = Pose { turn, shift: moved.of(self.middle) - turn * self.middle };
            let shifted = (pose.of(self.middle) - before.of(self.middle)).norm();
            if shifted.max((pose.turn - before.turn).norm() * self.radius) < SETTLED {
                break;
            }
        }
        pose
    }

    /// The change of the reference that makes it most like the part.
    fn step(&self, part: View, pose: Pose) -> Option<Vector4<f32>> {
        let (normal, right_side) = vectorized!(simd => self.normal_equations(simd, part, pose));
        let damped = normal + Matrix4::identity() * (DAMPING * normal.trace());
        let step = damped.cholesky()?.solve(&right_side);
        step.iter()
            .all(|each| each.is_finite())
            .then(|| step.map(|each| each.clamp(-LONGEST_STEP, LONGEST_STEP)))
    }

    /// Of the least squares for that change, over the landmarks that the part shows.
    #[inline(always)]
    fn normal_equations<S: Simd>(&self, simd: S, part: View, pose: Pose) -> (Matrix4<f32>, Vector4<f32>) {
        let (zero, len) = (splat(simd, 0.0), self.marks.values.len());
        let (mut misfits, mut counted) =
            ([0.0; LANDMARKS.next_multiple_of(LANES)], [0.0; LANDMARKS.next_multiple_of(LANES)]);
        let (mut total, mut count) = (zero, zero);
        for at in steps(len) {
            let seen = self.marks.seen(simd, at, part, pose);
            let counts = seen.simd_eq(0.0).select(zero, splat(simd, 1.0));
            let misfit = (seen - load(simd, &self.marks.values, at)) * counts;
            store(misfit, &mut misfits, at);
            store(counts, &mut counted, at);
            (total, count) = (total + misfit.abs(), count + counts);
        }
        let usual = OUTLIER * total.reduce_sum() / count.reduce_sum().max(1.0) + 1e-6;
        let (mut products, mut with_misfit) = ([[zero; 4]; 4], [zero; 4]);
        for at in steps(len) {
            let (misfit, mut jacobian) = (load(simd, &misfits, at), [zero; 4]);
            let weight = load(simd, &counted, at) / (misfit / usual).mul_add(misfit / usual, 1.0);
            for i in 0..4 {
                jacobian[i] = load(simd, &self.jacobian[i], at);
                with_misfit[i] = (jacobian[i] * weight).mul_add(misfit, with_misfit[i]);
                for j in 0..=i {
                    products[i][j] = (jacobian[i] * weight).mul_add(jacobian[j], products[i][j]);
                }
            }
        }
        let (mut normal, mut right_side) = (Matrix4::zeros(), Vector4::zeros());
        for i in 0..4 {
            right_side[i] = with_misfit[i].reduce_sum();
            for j in 0..4 {
                normal[(i, j)] = products[i.max(j)][i.min(j)].reduce_sum();
            }
        }
        (normal, right_side)
    }
}
