use fastrand::Rng;

use super::GREY;
use crate::image::Plane;
use crate::segment::conditions::*;
use crate::segment::examples::{CELLS_KEPT, Example};
use crate::segment::montage::Origin;
use crate::segment::options::Options;
use crate::segment::training::*;
use crate::testing::assert_close;

/// Its cells are of classes 0, 1 and 2 in turn. Their first features show the class and the first condition.
fn example(condition: f32, light_known: bool, one_lamp: bool) -> Example {
    let feature =
        |cell: usize, input: usize| if input == 3 { condition } else { f32::from(input == cell % 3) };
    Example {
        cells: Plane::from_fn([CELLS_KEPT, GREY.features()], feature),
        origins: (0..CELLS_KEPT)
            .map(|cell| Origin { class: cell % 3, region: 0, light_known, half: 0 })
            .collect(),
        patches: vec![],
        code: std::array::from_fn(|lane| condition + lane as f32 / 10.0),
        one_lamp,
    }
}

#[test]
fn a_network_is_never_told_a_light_that_nobody_could_state_or_a_colour_that_does_not_count() {
    let ever = |example: Example, colour: bool| {
        let mut rng = Rng::with_seed(0);
        let draws: Vec<Code> = (0..100)
            .map(|_| told_conditions(&example, &[0.0; 16], Options { colour, ..GREY }, &mut rng))
            .collect();
        [LIGHT_STATED, HAS_COLOUR].map(|flag| {
            assert!(draws.iter().any(|told| told[flag] == 0.0));
            draws.iter().any(|told| told[flag] == 1.0)
        })
    };
    assert_eq!(ever(example(1.0, true, true), true), [true; 2]);
    for (light_known, one_lamp) in [(false, true), (true, false)] {
        assert_eq!(ever(example(1.0, light_known, one_lamp), false), [false; 2]);
    }
}

#[test]
fn a_trained_network_gives_the_class_and_the_conditions_from_raw_features() {
    let mut examples: Vec<Example> = (-4..5).map(|step| example(step as f32 / 4.0, true, true)).collect();
    let (network, query) = (train(&mut examples, GREY, 3, 150).unwrap().remove(0), example(0.6, true, true));
    let inputs = Plane::from_fn([3, GREY.features() + 16], |cell, i| {
        query.cells.row(cell).get(i).copied().unwrap_or(0.0)
    });
    let outputs = network.apply(inputs.view());
    for (class, row) in outputs.chunks(outputs.cols).enumerate() {
        assert!((0..3).all(|other| other == class || row[class] > row[other] + 2.0));
        assert_close(&row[16..][..CONDITION_LANES], &query.code[..CONDITION_LANES], 0.3);
    }
}
