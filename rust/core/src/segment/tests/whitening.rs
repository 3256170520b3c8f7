use fastrand::Rng;

use super::{GREY, SET};
use crate::image::Plane;
use crate::segment::conditions::HAS_COLOUR;
use crate::segment::examples::{CELLS_KEPT, Example};
use crate::segment::options::Options;
use crate::segment::whitening::{fold_into, input_whitener};
use crate::stats::network::Network;
use crate::testing::{assert_close, mean_and_spread, random_plane};

const COLOUR: Options = Options { colour: true, ..GREY };

/// Only the first two features of texture, which are correlated, and the first of colour and of shade vary.
fn example(seed: u64) -> Example {
    let (draws, colour) = (random_plane([CELLS_KEPT, 4], seed), SET.textures());
    let cells = Plane::from_fn([CELLS_KEPT, COLOUR.features()], |row, feature| match feature {
        0 => 5.0 * draws.row(row)[0],
        1 => 4.0 * draws.row(row)[0] + 3.0 * draws.row(row)[1],
        _ if feature == colour => 6.0 * draws.row(row)[2],
        _ if feature == colour + 14 => draws.row(row)[3],
        _ => 0.1,
    });
    Example { cells, origins: vec![], patches: vec![], code: [0.0; 16], one_lamp: true }
}

#[test]
fn features_become_uncorrelated_with_unit_spread_and_unused_shade_goes() {
    let examples: Vec<Example> = (0..8).map(example).collect();
    let layer = input_whitener(&examples, COLOUR).unwrap().layer();
    let whitened: Vec<f32> =
        examples.iter().flat_map(|each| layer.apply(each.cells.view()).to_vec()).collect();
    let moments = |value: &dyn Fn(&[f32]) -> f32| {
        mean_and_spread(&whitened.chunks(COLOUR.features()).map(value).collect::<Vec<_>>())
    };
    for feature in [0, 1, SET.textures()] {
        assert_close(&moments(&|row| row[feature]), &[0.0, 1.0], 0.01);
    }
    assert_close(&moments(&|row| row[0] + row[1]), &[0.0, 2f32.sqrt()], 0.01);
    assert_close(&moments(&|row| row[SET.textures() + 14]), &[0.0, 0.0], 1e-6);
}

#[test]
fn a_folded_layer_gives_the_same_from_raw_features_with_colour_or_without() {
    let (examples, inputs) = ([example(0), example(1)], COLOUR.features());
    let whitening = input_whitener(&examples, COLOUR).unwrap();
    let [plain, mut folded] = [(); 2].map(|_| Network::random(&[inputs + 16, 16], &mut Rng::with_seed(0)));
    fold_into(&mut folded.layers[0], &whitening, COLOUR);
    for has_colour in [0.0, 1.0] {
        let outputs = |network: &Network, cells: &Plane| {
            let mut row = Plane::scratch([1, inputs + 16]);
            row[..inputs].copy_from_slice(cells.row(3));
            COLOUR.complete(
                &mut row,
                &std::array::from_fn(|lane| if lane == HAS_COLOUR { has_colour } else { 0.3 }),
            );
            network.apply(row.view())
        };
        let raw = &examples[0].cells;
        assert_close(&outputs(&folded, raw), &outputs(&plain, &whitening.layer().apply(raw.view())), 1e-4);
    }
}
