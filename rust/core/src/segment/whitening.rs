//! Decorrelates the features, so that the faint differences between them are learnt as quickly as their level.

use nalgebra::{DMatrix, DVector};

use super::conditions::HAS_COLOUR;
use super::examples::{CELLS_KEPT, Example};
use super::recipe::Recipe;
use crate::features::frame::Group;
use crate::image::Plane;
use crate::stats::Moments;
use crate::stats::network::Layer;

/// About how many cells the covariance is taken from.
const CELLS: usize = 6000;
/// Added to each variance, so that mere noise is not enlarged: for texture, and for tone.
const TEXTURE_FLOOR: f32 = 0.002;
const TONE_FLOOR: f32 = 0.01;

pub(super) struct Whitening {
    mean: DVector<f64>,
    matrix: DMatrix<f64>,
}

impl Whitening {
    pub fn fit(examples: &[Example], recipe: Recipe) -> Self {
        let inputs = recipe.features();
        let per_example = (CELLS / examples.len()).clamp(1, CELLS_KEPT);
        let rows: Vec<f32> =
            examples.iter().flat_map(|each| &each.cells[..per_example * inputs]).copied().collect();
        let rows = ndarray::ArrayView2::from_shape([rows.len() / inputs, inputs], &rows).expect("whole rows");
        let moments = crate::stats::class_moments(rows, None, 1)
            .map_or_else(|_| Moments::empty(inputs), |mut all| all.remove(0));
        let (covariance, mut matrix) = (moments.covariance(), DMatrix::zeros(inputs, inputs));
        // Each group is whitened alone, so that colour can be left out by setting its inputs to zero.
        let used = [
            Some(Group::Texture),
            recipe.colour.then_some(Group::Colour),
            recipe.shade.then_some(Group::Shade),
        ];
        for group in used.into_iter().flatten() {
            let members: Vec<usize> = (0..inputs).filter(|&i| recipe.group(i) == group).collect();
            let mut eigen = covariance.select_rows(&members).select_columns(&members).symmetric_eigen();
            let floor = f64::from(if group == Group::Texture { TEXTURE_FLOOR } else { TONE_FLOOR });
            eigen.eigenvalues.apply(|variance| *variance = (variance.max(0.0) + floor).powf(-0.5));
            let block = eigen.recompose();
            for (a, &i) in members.iter().enumerate() {
                members.iter().enumerate().for_each(|(b, &j)| matrix[(i, j)] = block[(a, b)]);
            }
        }
        Self { mean: moments.mean, matrix }
    }

    pub fn layer(&self) -> Layer {
        let (inputs, offsets) = (self.mean.len(), -(&self.matrix * &self.mean));
        Layer(Plane::from_fn(
            [inputs + 1, inputs],
            |i, j| if i < inputs { self.matrix[(i, j)] } else { offsets[j] } as f32,
        ))
    }

    /// Changes a first layer so that it takes the features as they are.
    pub fn fold_into(&self, layer: &mut Layer, recipe: Recipe) {
        let (inputs, outputs, last) = (self.mean.len(), layer.outputs(), layer.inputs());
        let weights = &self.matrix * DMatrix::from_fn(inputs, outputs, |i, j| f64::from(layer.0.row(i)[j]));
        for i in 0..inputs {
            // The mean of colour is taken off only where there is colour.
            let offset_row = if recipe.group(i) == Group::Colour { inputs + HAS_COLOUR } else { last };
            for j in 0..outputs {
                layer.0.row_mut(i)[j] = weights[(i, j)] as f32;
                layer.0.row_mut(offset_row)[j] -= (self.mean[i] * weights[(i, j)]) as f32;
            }
        }
    }
}
