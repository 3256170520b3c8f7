//! A classifier as one run of numbers, for a model's file.

use super::Classifier;
use crate::image::Plane;
use crate::runtime::error::{Error, Result, expect_shape};
use crate::runtime::simd::LANES;
use crate::segment::Options;
use crate::segment::appearance::Appearance;
use crate::segment::novelty::{self, Familiar};
use crate::segment::training::{MEMBERS, widths};
use crate::stats::network::{Layer, Network};

impl Classifier {
    /// All that was learnt, for [`Self::from_values`].
    pub fn values(&self) -> Vec<f32> {
        let mut values = Vec::new();
        for layer in self.networks.iter().flat_map(|network| &network.layers) {
            values.extend_from_slice(&layer.0);
        }
        values.extend_from_slice(&self.usual_leads);
        values.extend_from_slice(&self.appearance.0.0);
        for class in self.familiar.as_flattened() {
            values.extend_from_slice(&class.whitener.0);
            values.extend(class.limits);
        }
        values
    }

    /// From what [`Self::values`] gave in the same version of the method.
    pub fn from_values(values: &[f32], classes: usize, options: Options) -> Result<Self> {
        let (widths, depth) = (widths(options, classes), novelty::width(options.set));
        let weights: usize = widths.windows(2).map(|pair| (pair[0] + 1) * pair[1]).sum();
        let expected = MEMBERS * weights
            + classes
            + (options.set.depth() + 1) * LANES
            + 2 * classes * ((depth + 1) * depth + 2);
        expect_shape("the model's statistics", &[values.len()], &[expected])?;
        if classes == 0 || !values.iter().all(|value| value.abs() < 1e9) {
            return Err(Error::NotFinite("the model's statistics"));
        }
        let mut rest = values.iter().copied();
        let layer = |rest: &mut dyn Iterator<Item = f32>, inputs: usize, outputs: usize| {
            let mut plane = Plane::scratch([inputs + 1, outputs]);
            plane.iter_mut().zip(rest).for_each(|(to, from)| *to = from);
            Layer(plane)
        };
        let network = |_| Network {
            layers: widths.windows(2).map(|pair| layer(&mut rest, pair[0], pair[1])).collect(),
        };
        let networks = (0..MEMBERS).map(network).collect();
        let usual_leads = rest.by_ref().take(classes).collect();
        let appearance = Appearance(layer(&mut rest, options.set.depth(), LANES));
        let familiar = (0..classes)
            .map(|_| {
                [(); 2].map(|_| Familiar {
                    whitener: layer(&mut rest, depth, depth),
                    limits: [(); 2].map(|_| rest.next().unwrap_or(1.0)),
                })
            })
            .collect();
        Ok(Self { options, networks, usual_leads, appearance, familiar })
    }
}
