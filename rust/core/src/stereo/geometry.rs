//! What the directions of the lights alone decide: whether they give a surface, and how well.

use nalgebra::{Matrix3, Vector3};

use crate::image::Light;
use crate::runtime::error::{Error, Result};

/// Lights whose Gram matrix is worse conditioned than this lie within half a degree of one plane.
const WORST_CONDITION: f64 = 1e5;

/// The lights, and the columns of their pseudo-inverse.
#[derive(Debug, Clone)]
pub(crate) struct Geometry {
    pub lights: Vec<[f32; 3]>,
    pub inverse: Vec<[f32; 3]>,
}

impl Geometry {
    pub fn new(lights: &[Light]) -> Result<Self> {
        if lights.len() < 3 {
            return Err(Error::TooFewLights(lights.len()));
        }
        let vectors = lights.iter().map(|light| Vector3::from(light.0).cast::<f64>());
        let gram: Matrix3<f64> = vectors.clone().map(|l| l * l.transpose()).sum();
        let inverse = gram
            .try_inverse()
            .filter(|inverse| inverse.trace() * gram.trace() < WORST_CONDITION && inverse.trace() > 0.0);
        let inverse = inverse.ok_or(Error::CoplanarLights)?;
        Ok(Self {
            lights: lights.iter().map(|light| light.0).collect(),
            inverse: vectors.map(|l| (inverse * l).cast::<f32>().into()).collect(),
        })
    }

    /// The variance of a photograph predicted under `light`, over that of one that was taken.
    pub fn leverage(&self, light: Light) -> f32 {
        self.inverse.iter().map(|&column| Vector3::from(column).dot(&Vector3::from(light.0)).powi(2)).sum()
    }
}

/// Refuses lights that cannot give a surface.
pub fn check_lights(lights: &[Light]) -> Result<()> {
    Geometry::new(lights).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn too_few_lights_and_lights_in_one_plane_are_refused() {
        let arc = [Light::new(0.0, 30.0), Light::new(0.0, 60.0), Light::new(180.1, 45.0)];
        assert_eq!(check_lights(&arc), Err(Error::CoplanarLights));
        assert_eq!(check_lights(&arc[..2]), Err(Error::TooFewLights(2)));
        assert_eq!(check_lights(&[arc[0], arc[1], Light::new(170.0, 45.0)]), Ok(()));
    }
}
