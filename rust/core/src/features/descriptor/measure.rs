//! All that is measured on one patch.

use num_complex::Complex32;

use super::bands::{self, Bands};
use super::shapes::{self, Shapes};
use crate::features::patches::Patch;
use crate::runtime::parallel::for_each;

pub(crate) struct Descriptor {
    /// Those of the table. A turn leaves them alone.
    pub features: Vec<f32>,
    /// Of each band of the gradient, then of the albedo. A turn shifts their phases.
    pub harmonics: Vec<Complex32>,
    /// Whether the patch shows nothing but a camera's noise.
    pub blank: bool,
}

impl Descriptor {
    pub fn of(patch: &Patch) -> Self {
        let (mut spectral, mut spatial) = (Bands::default(), Shapes::default());
        let halves: [&mut (dyn FnMut() + Send); 2] =
            [&mut || spectral = bands::measure(patch), &mut || spatial = shapes::measure(patch)];
        for_each(halves, |half| half());
        Self {
            features: [spectral.features, spatial.features].concat(),
            harmonics: spectral.harmonics,
            blank: spectral.could_be_noise && !spatial.has_relief,
        }
    }
}
