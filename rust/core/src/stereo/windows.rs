//! Stereo on rectangles of a capture, for callers that cannot hold the whole surface.

use super::fields::Fields;
use super::geometry::Geometry;
use super::scene::Scene;
use super::solve::{Job, Method, exposure};
use crate::image::{Clipping, Plane, Window};
use crate::runtime::error::Result;
use crate::runtime::parallel::{GRAIN, for_each, spans};

/// Gives any rectangle the slopes and the albedo that [`recover`](super::recover) gives it in the whole frame.
pub(crate) struct WindowSolver<'a> {
    scene: Scene<'a>,
    geometry: Geometry,
    robust: bool,
    exposure: f32,
}

impl<'a> WindowSolver<'a> {
    /// The closed form is solved as least squares, which it equals.
    pub fn new(mut scene: Scene<'a>, method: Method) -> Result<Self> {
        let robust = method == Method::Robust && scene.lights.len() > 3;
        let exposure = exposure(&scene)?;
        if !robust && scene.placement.is_none() {
            // Least squares keeps saturated samples, so it need not look for them.
            scene.stack = scene.stack.with_clipping(Clipping::Never);
        }
        Ok(Self { geometry: scene.geometry()?, robust, exposure, scene })
    }

    /// p, q and the albedo of a rectangle that lies in the frame.
    pub fn solve(&self, [rows, cols]: &Window) -> [Plane; 3] {
        let Self { scene, geometry, robust, exposure } = self;
        let job = Job { scene, geometry, robust: *robust, three: None, exposure: *exposure };
        let mut planes = [(); 3].map(|()| Plane::scratch([rows.len(), cols.len()]));
        let [p, q, albedo] = planes.each_mut().map(|plane| &mut plane[..]);
        let (mut out, width) = (Fields { p, q, albedo, ..Fields::default() }, scene.stack.shape()[1]);
        // Whole rows follow one another in the photographs.
        let (size, stride) = if cols.len() == width { (GRAIN / 2, GRAIN / 2) } else { (cols.len(), width) };
        let starts = (rows.start * width + cols.start..).step_by(stride);
        let pieces = spans(rows.len() * cols.len(), size).map(|piece| out.split_off(piece.len()));
        for_each(pieces.zip(starts), |(mut out, first)| {
            scene.stack.for_samples(first..first + out.p.len(), |start, samples| {
                let mut out = out.split_off(samples.len);
                job.solve_run(samples, start, &mut out);
                out.apply_mask(scene.mask.map(|mask| &mask[start..][..samples.len]));
            });
        });
        planes
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stereo::fixtures::*;
    use crate::testing::{assert_close, grid};

    #[test]
    fn a_window_has_the_true_slopes_and_is_flat_and_black_outside_the_mask() {
        let (truth, lights, mask) = (Truth::matte(), dome(7), grid(SHAPE, |y, x| y + x != 20));
        let levels = truth.photographs(&lights);
        let scene = Scene::new(stack(&levels), &lights, Some(&mask)).unwrap();
        for method in [Method::LeastSquares, Method::Robust] {
            for [rows, cols] in [[3..20, 0..SHAPE[1]], [5..SHAPE[0], 7..30]] {
                let found = WindowSolver::new(scene, method).unwrap().solve(&[rows.clone(), cols.clone()]);
                for (found, truth) in found.iter().zip(&truth.maps) {
                    let expected = grid(found.shape(), |y, x| {
                        let [y, x] = [rows.start + y, cols.start + x];
                        truth.row(y)[x] * f32::from(mask[y * SHAPE[1] + x])
                    });
                    assert_close(found, &expected, 1e-3);
                }
            }
        }
    }
}
