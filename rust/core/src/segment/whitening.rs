//! Decorrelates the features, so that the faint differences between them are learnt as quickly as their level.

use nalgebra::DMatrix;

use super::conditions::HAS_COLOUR;
use super::examples::{CELLS_KEPT, Example};
use super::options::Options;
use crate::features::frame::Group;
use crate::image::View;
use crate::runtime::error::Result;
use crate::stats::network::Layer;
use crate::stats::{Moments, Whitener};

/// About how many cells the covariance is taken from.
const CELLS: usize = 6000;
/// Added to each variance, so that mere noise is not enlarged: for texture, and for tone.
const TEXTURE_FLOOR: f64 = 0.002;
const TONE_FLOOR: f64 = 0.01;

/// Of the features that the network reads. Those that do not count become zero.
pub(super) fn input_whitener(examples: &[Example], options: Options) -> Result<Whitener> {
    let inputs = options.features();
    let per_example = (CELLS / examples.len()).clamp(1, CELLS_KEPT);
    let rows: Vec<f32> =
        examples.iter().flat_map(|each| &each.cells[..per_example * inputs]).copied().collect();
    let mut moments = Moments::of(View::new([rows.len() / inputs, inputs], &rows))?;
    // Each group is whitened alone, so that colour can be left out by setting its inputs to zero.
    let groups: Vec<Group> = (0..inputs).map(|input| options.group(input)).collect();
    moments.scatter =
        moments.scatter.map_with_location(|i, j, sum| if groups[i] == groups[j] { sum } else { 0.0 });
    let floor = |input: usize| if groups[input] == Group::Texture { TEXTURE_FLOOR } else { TONE_FLOOR };
    let mut whitener = Whitener::new(&moments, floor)?.symmetric();
    let counts = |group: Group| group == Group::Texture || (group == Group::Colour && options.colour);
    (0..inputs)
        .filter(|&input| !counts(groups[input]))
        .for_each(|input| whitener.matrix.fill_column(input, 0.0));
    Ok(whitener)
}

/// Changes a first layer so that it takes the features as they are.
pub(super) fn fold_into(layer: &mut Layer, whitener: &Whitener, options: Options) {
    let (inputs, outputs, last) = (whitener.mean.len(), layer.outputs(), layer.inputs());
    let weights =
        whitener.matrix.tr_mul(&DMatrix::from_fn(inputs, outputs, |i, j| f64::from(layer.0.row(i)[j])));
    for i in 0..inputs {
        // The mean of colour is taken off only where there is colour.
        let offset_row = if options.group(i) == Group::Colour { inputs + HAS_COLOUR } else { last };
        for j in 0..outputs {
            layer.0.row_mut(i)[j] = weights[(i, j)] as f32;
            layer.0.row_mut(offset_row)[j] -= (whitener.mean[i] * weights[(i, j)]) as f32;
        }
    }
}
