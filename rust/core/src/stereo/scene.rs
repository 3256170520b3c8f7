//! A capture as the solvers see it: photographs, lamps and mask.

use super::geometry::Geometry;
use super::glossy::TypicalGloss;
use super::lighting::Placement;
use crate::image::{Light, Stack};
use crate::runtime::error::{Result, expect_range, expect_shape};

/// Photographs, and all that is known of how they were lit.
#[derive(Debug, Clone, Copy)]
pub struct Scene<'a> {
    pub(super) stack: Stack<'a>,
    pub(super) lights: &'a [Light],
    pub(super) mask: Option<&'a [bool]>,
    gains: Option<&'a [f32]>,
    pub(super) placement: Option<Placement<'a>>,
    pub(super) gloss: Option<TypicalGloss>,
}

impl<'a> Scene<'a> {
    /// A matte sample under equal, distant lamps. `mask` is true on the sample.
    pub fn new(stack: Stack<'a>, lights: &'a [Light], mask: Option<&'a [bool]>) -> Result<Self> {
        expect_shape("the list of lights", &[lights.len()], &[stack.count()])?;
        expect_shape("the mask", &[mask.map_or(stack.pixels(), <[bool]>::len)], &[stack.pixels()])?;
        Ok(Self { stack, lights, mask, gains: None, placement: None, gloss: None })
    }

    /// Each lamp is brighter by its gain.
    pub fn with_gains(self, gains: &'a [f32]) -> Result<Self> {
        expect_shape("the list of gains", &[gains.len()], &[self.lights.len()])?;
        Ok(Self { gains: Some(gains), ..self })
    }

    /// The lamps are near. The lights then hold for the middle of the sample only.
    pub fn with_near_lamps(self, placement: Placement<'a>) -> Result<Self> {
        expect_shape("the list of near lamps", &[placement.lamps.len()], &[self.lights.len()])?;
        expect_range("the step of the height", placement.step as f64, placement.step > 0, "at least 1")?;
        Ok(Self { placement: Some(placement), ..self })
    }

    /// The robust method fits a highlight wherever Lambert's law falls short.
    pub fn with_gloss(self, gloss: TypicalGloss) -> Self {
        Self { gloss: Some(gloss), ..self }
    }

    pub(super) fn gain(&self, lamp: usize) -> f32 {
        self.gains.map_or(1.0, |gains| gains[lamp])
    }

    /// Of the lights times their gains.
    pub(super) fn geometry(&self) -> Result<Geometry> {
        let brightened = |(k, light): (usize, &Light)| Light(light.0.map(|part| part * self.gain(k)));
        Geometry::new(&self.lights.iter().enumerate().map(brightened).collect::<Vec<_>>())
    }

    /// The pixels of a grid of `side` by `side` that lie in the mask.
    ///
    /// The grid is its own mirror image, so a mirrored capture gives the mirrored result.
    pub(super) fn grid(&self, side: usize) -> Vec<usize> {
        let shape = self.stack.shape();
        let [down, across] = shape.map(|len| {
            let first_half = (0..side / 2).map(move |i| (2 * i + 1) * len / (2 * side));
            first_half.clone().chain(first_half.map(move |at| len - 1 - at)).collect::<Vec<_>>()
        });
        let pixels = down.iter().flat_map(|y| across.iter().map(move |x| y * shape[1] + x));
        pixels.filter(|&pixel| self.mask.is_none_or(|mask| mask[pixel])).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::{Encoding, Levels};

    #[test]
    fn the_grid_is_even_mirrored_and_masked() {
        let stack = Stack::new(Levels::U8(&[0; 8 * 16]), 1, [8, 16], Encoding::LINEAR).unwrap();
        let mask: Vec<bool> = (0..8 * 16).map(|pixel| pixel / 16 == 1).collect();
        let lights = [Light::new(0.0, 0.0)];
        assert_eq!(Scene::new(stack, &lights, None).unwrap().grid(2), [36, 43, 84, 91]);
        assert_eq!(Scene::new(stack, &lights, Some(&mask)).unwrap().grid(4), [18, 22, 29, 25]);
    }
}
