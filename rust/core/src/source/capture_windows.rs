//! The matte surface of a capture, a rectangle at a time.

use super::acquisition::Lamp;
use super::capture::{Capture, Recovery};
use crate::image::Light;
use crate::runtime::error::Result;
use crate::stereo::{Method, Placement, Scene, WindowSolver, survey};

impl Capture<'_> {
    /// Calls `work` with a solver that knows what the whole frame shares: the lamps' gains, and the height that near
    /// lamps light. It fits no gloss.
    pub(crate) fn with_window_solver<T>(
        &self,
        how: Recovery,
        work: impl FnOnce(&WindowSolver) -> Result<T>,
    ) -> Result<T> {
        let directions = || self.lights.iter().map(Lamp::direction).collect();
        let vectors: Vec<Light> = self.vectors.map_or_else(directions, <[Light]>::to_vec);
        let lamps = self.near_lamps(1)?;
        let height = lamps.as_ref().map(|_| self.coarse_height(how)).transpose()?;
        let mut scene = Scene::new(self.stack, &vectors, self.mask)?;
        if let (Some(lamps), Some((height, step))) = (&lamps, &height) {
            let placement = Placement { lamps, centre: self.centre, height: height.view(), step: *step };
            scene = scene.with_near_lamps(placement)?;
        }
        let gains = survey(&scene, how.method == Method::Robust && how.gains, false)?.gains;
        work(&WindowSolver::new(scene.with_gains(&gains)?, how.method)?)
    }
}
