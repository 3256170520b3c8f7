use fastrand::Rng;

use super::SET;
use crate::image::Plane;
use crate::segment::conditions::{Code, SLANT};
use crate::segment::examples::{Example, Patch};
use crate::segment::holding_out::fit_classes;
use crate::segment::montage::Origin;
use crate::segment::novelty::{Familiar, Place};
use crate::stats::random::normal;
use crate::testing::assert_close;

/// The condition that the first feature follows. The second scatters widely, and the third only in raking light.
const BLUR: usize = 5;
const PLENTY: usize = 1 << 30;

/// In the second half of the piece, ten features are higher by `unevenness`.
fn region(rng: &mut Rng, class: usize, unevenness: f32) -> Example {
    let mut code = [0.0; 16];
    let (mut mean, half): (Vec<f32>, _) =
        ((0..SET.depth()).map(|_| 0.1 * normal(rng)).collect(), rng.usize(..2));
    (code[BLUR], code[SLANT]) = (2.0 * normal(rng), if rng.bool() { 1.8 } else { 0.0 });
    mean[0] += code[BLUR];
    mean[1] *= 20.0;
    mean[2] *= 1.0 + 10.0 * code[SLANT];
    mean[40..50].iter_mut().for_each(|feature| *feature += unevenness * half as f32);
    let origin = Origin { class, region: 0, light_known: true, half };
    let patches = vec![Patch { origin, mean, area: 9.0, node: vec![] }];
    Example { cells: Plane::scratch([0, 0]), origins: vec![], patches, code, one_lamp: true }
}

fn fitted(count: usize, area: usize, unevenness: f32) -> Option<[Familiar; 2]> {
    let mut rng = Rng::with_seed(0);
    let examples: Vec<Example> = (0..count).map(|_| region(&mut rng, 0, unevenness)).collect();
    fit_classes(&examples, SET, &[area]).ok()?.pop()
}

fn novelty_of(class: &[Familiar; 2], features: &[f32], code: Code, area: f32, colour: bool) -> f32 {
    let places = [Place { class: 0, features, area, code }];
    Familiar::choose(class, &places).novelty(&places, SET, colour)[0]
}

/// Of the class's mean with one feature moved, under one condition.
fn novelty(
    class: &[Familiar; 2],
    (feature, shift): (usize, f32),
    (lane, value): (usize, f32),
    colour: bool,
) -> f32 {
    let (mut features, mut code) = (vec![0.0; SET.depth()], [0.0; 16]);
    (features[feature], code[lane]) = (shift, value);
    novelty_of(class, &features, code, 1e6, colour)
}

const USUAL: (usize, f32) = (BLUR, 0.0);

#[test]
fn new_regions_of_a_class_are_familiar_and_those_of_another_are_strange() {
    let (class, mut rng) = (fitted(1200, PLENTY, 0.0).unwrap(), Rng::with_seed(1));
    let mut draw = |shift: f32| {
        let mut example = region(&mut rng, 0, 0.0);
        example.patches[0].mean[20..30].iter_mut().for_each(|feature| *feature += shift);
        novelty_of(&class, &example.patches[0].mean, example.code, 9.0, true)
    };
    let [own, strangers] = [0.0, 4.0].map(|shift| (0..100).filter(|_| draw(shift) > 1.0).count());
    assert!(own <= 5 && strangers >= 95, "{own} and {strangers} of 100 are rejected");
}

#[test]
fn a_change_counts_less_where_the_conditions_explain_it_or_the_class_itself_scatters() {
    let class = fitted(1200, PLENTY, 0.0).unwrap();
    let moved = |feature: usize, condition| novelty(&class, (feature, 3.0), condition, false);
    assert!(moved(0, USUAL) > 2.0 * moved(0, (BLUR, 3.0)));
    assert!(moved(3, USUAL) > 3.0 * moved(1, USUAL));
    // What raking light does must not hide a stranger under a gentle one.
    assert!(moved(2, USUAL) > 3.0 * moved(2, (SLANT, 1.8)));
}

#[test]
fn colour_counts_in_proportion_if_the_photograph_has_it_and_shade_never_does() {
    let (class, red) = (fitted(1200, PLENTY, 0.0).unwrap(), SET.textures());
    let moved = |feature: usize, shift: f32, colour: bool| novelty(&class, (feature, shift), USUAL, colour);
    assert_close(&[moved(red, 6.0, true) / moved(red, 2.0, true)], &[3.0], 0.05);
    assert_eq!(moved(red, 6.0, false), moved(red, 0.0, false));
    assert_eq!(moved(red + 14, 6.0, true), moved(red, 0.0, true));
}

#[test]
fn the_less_was_seen_of_a_class_or_of_a_region_the_less_novel_it_is() {
    let seen = |class: Option<[Familiar; 2]>, area: f32| {
        novelty_of(&class.unwrap(), &vec![0.5; SET.depth()], [0.0; 16], area, false)
    };
    let most = seen(fitted(600, PLENTY, 0.0), 100.0);
    for (area, nodes) in [(48 * 48, 100.0), (PLENTY, 1.0)] {
        assert!(seen(fitted(600, area, 0.0), nodes) < 0.95 * most);
    }
    assert!(fitted(1, PLENTY, 0.0).is_none());
}

#[test]
fn a_piece_whose_halves_differ_teaches_that_unseen_parts_may_differ_in_other_ways_too() {
    let [even, uneven] = [0.0, 0.5]
        .map(|unevenness| novelty(&fitted(1200, PLENTY, unevenness).unwrap(), (3, 3.0), USUAL, false));
    assert!(uneven < 0.9 * even);
    // Two kinds that are nothing alike must not make every stranger pass.
    assert!(novelty(&fitted(1200, PLENTY, 3.0).unwrap(), (3, 3.0), USUAL, false) > 0.4 * even);
}

#[test]
fn classes_that_lie_close_teach_a_tighter_limit_than_classes_far_apart() {
    let [close, far] = [0.3, 2.0].map(|gap| {
        let mut rng = Rng::with_seed(0);
        let mut examples: Vec<Example> = (0..4000).map(|k| region(&mut rng, k % 4, 0.0)).collect();
        for patch in examples.iter_mut().flat_map(|example| &mut example.patches) {
            patch.mean[60 + patch.origin.class] += gap;
        }
        fit_classes(&examples, SET, &[PLENTY; 4]).unwrap()[0][0].limits[0]
    });
    assert!(close < far, "{close}, {far}");
}
