use std::sync::Arc;

use super::{piece, ridges, surface};
use crate::image::Plane;
use crate::recognize::gallery::Gallery;
use crate::recognize::matcher::{Matcher, Templates};
use crate::recognize::piece::Piece;
use crate::recognize::signature::Signature;
use crate::recognize::{Match, Variant};
use crate::testing::{assert_close, random_plane};

/// More classes than get a close look.
const PITCHES: [f32; 9] = [36.0, 26.0, 19.0, 14.0, 10.0, 7.5, 5.5, 4.0, 3.0];

fn assert_turn((found, period): (f32, f32), degrees: f32) {
    let error = (found - degrees + 90.0).rem_euclid(180.0) - 90.0;
    assert!(error.abs() < 3.0 && period == 180.0, "{found} modulo {period}, not {degrees}");
}

#[test]
fn ridges_are_named_by_their_pitch_with_their_turn_and_other_textures_are_strange() {
    let learn = |pitch| {
        // The second piece lies at another angle, and turns count from the first.
        let pieces = [ridges([128, 128], pitch, 20.0, 0), ridges([64, 64], pitch, 70.0, 1)];
        Arc::new(Signature::learn(&pieces.each_ref().map(|each| vec![piece(each)])).unwrap())
    };
    let gallery = Gallery::new(PITCHES.map(learn).to_vec()).unwrap();
    for (class, pitch) in PITCHES.into_iter().enumerate().skip(3) {
        let degrees = 25.0 * (8 - class) as f32;
        let found = gallery.recognize(&[piece(&ridges([64, 100], pitch, 20.0 + degrees, 2))]).unwrap();
        assert!(found.ranking[0].0 == class && found.ranking[0].1 > 0.5 && found.novelty < 1.0, "{found:?}");
        assert_turn(found.rotation.unwrap(), degrees);
        // The chances leave room for an untrained material, by the odds that the novelty gives.
        let total: f32 = found.ranking.iter().map(|(_, chance)| chance).sum();
        assert!(total < 1.0 && total > 1.0 / (1.0 + found.novelty));
    }
    let blotches = random_plane([16, 16], 5);
    let other =
        [0.0, 0.0, 1.0].map(|depth| Plane::from_fn([64, 64], |y, x| depth * blotches.row(y / 4)[x / 4]));
    let found = gallery.recognize(&[piece(&other)]).unwrap();
    assert!(found.novelty > 1.0 && found.ranking[0].1 < 0.5);
    let plain = [0.0, 0.0, 0.5].map(|value| Plane::filled([64, 64], value));
    assert_eq!(gallery.recognize(&[piece(&plain)]).unwrap().novelty, f32::INFINITY);
}

#[test]
fn colour_tells_equal_textures_apart_and_a_new_one_is_strange() {
    let fields = ridges([64, 64], 8.0, 0.0, 0);
    let colours =
        [[1.5, 0.7], [0.7, 1.5], [0.3, 0.3]].map(|ratios| ratios.map(|ratio| Plane::filled([64, 64], ratio)));
    let pieces = colours
        .each_ref()
        .map(|planes| Piece { chroma: Some(planes.each_ref().map(Plane::view)), ..piece(&fields) });
    let gallery = Gallery::new(
        pieces[..2].iter().map(|&piece| Arc::new(Signature::learn(&[vec![piece]]).unwrap())).collect(),
    )
    .unwrap();
    let [red, blue, green] = pieces.map(|piece| gallery.recognize(&[piece]).unwrap());
    assert_eq!([red.ranking[0].0, blue.ranking[0].0], [0, 1]);
    assert!(red.ranking[0].1 > 0.9 && green.novelty > 1.0);
    let grey = gallery.recognize(&[piece(&fields)]).unwrap();
    assert!((grey.ranking[1].1 - 0.5).abs() < 0.01);
}

#[test]
fn wus_matcher_names_ridges_and_finds_their_turn() {
    let templates = [5.5, 14.0]
        .map(|pitch| Arc::new(Templates::learn(&[surface(&ridges([128, 128], pitch, 20.0, 0))]).unwrap()));
    let matcher =
        Matcher::new(templates.to_vec(), Variant { gradient: true, albedo: true, two_dimensional: true })
            .unwrap();
    for (class, pitch, degrees) in [(0, 5.5, 35.0), (1, 14.0, 110.0)] {
        let found = matcher.recognize(surface(&ridges([128, 128], pitch, 20.0 + degrees, 1))).unwrap();
        assert_eq!(found.ranking[0].0, class);
        assert_turn(found.rotation.unwrap(), degrees);
    }
}

/// Classes of ridges that lie close together in pitch, so that none is sure.
fn close_classes() -> Vec<Arc<Signature>> {
    let learn = |k: u64| Signature::learn(&[vec![piece(&ridges([64, 96], 9.0 + 0.4 * k as f32, 0.0, k))]]);
    (0..9).map(|k| Arc::new(learn(k).unwrap())).collect()
}

#[test]
fn the_answer_depends_neither_on_the_order_of_the_classes_nor_on_exposure_or_lean() {
    let classes = close_classes();
    let [gallery, reversed] =
        [classes.clone(), classes.into_iter().rev().collect()].map(|order| Gallery::new(order).unwrap());
    let chances = |found: &Match| found.ranking.iter().map(|(_, chance)| *chance).collect::<Vec<_>>();
    let mut query = ridges([64, 64], 9.5, 0.0, 20);
    let usual = gallery.recognize(&[piece(&query)]).unwrap();
    assert!(chances(&usual).is_sorted_by(|a, b| a >= b) && chances(&usual).iter().sum::<f32>() < 1.0);

    let found = reversed.recognize(&[piece(&query)]).unwrap();
    assert!(found.ranking.iter().zip(&usual.ranking).all(|(found, usual)| found.0 == 8 - usual.0));
    assert_close(&chances(&found), &chances(&usual), 1e-3);

    query[0].iter_mut().for_each(|slope| *slope += 0.2);
    query[2].iter_mut().for_each(|albedo| *albedo *= 0.1);
    let found = gallery.recognize(&[piece(&query)]).unwrap();
    assert_eq!(found.ranking[0].0, usual.ranking[0].0);
    assert_close(&[found.novelty, found.ranking[0].1], &[usual.novelty, usual.ranking[0].1], 1e-2);
}

#[test]
fn the_further_a_query_strays_the_more_novel_it_is_and_the_less_chance_any_class_has() {
    let gallery = Gallery::new(close_classes()).unwrap();
    let blotches = random_plane([16, 16], 5);
    let found = [0.0, 0.3, 1.0].map(|depth| {
        let [p, q, albedo] = ridges([64, 64], 9.5, 0.0, 20);
        let stained = Plane::from_fn([64, 64], |y, x| albedo.row(y)[x] + depth * blotches.row(y / 4)[x / 4]);
        let found = gallery.recognize(&[piece(&[p, q, stained])]).unwrap();
        (found.novelty, found.ranking.iter().map(|(_, chance)| chance).sum::<f32>())
    });
    assert!(found.is_sorted_by(|nearer, further| nearer.0 < further.0 && nearer.1 > further.1), "{found:?}");
    // At a novelty of 1, a query is as likely untrained as not.
    assert!(found.iter().all(|&(novelty, of_any)| (novelty < 1.0) == (of_any > 0.5)));
}

#[test]
fn a_query_is_blank_if_more_than_half_its_patches_are() {
    let fields = ridges([64, 256], 8.0, 0.0, 0);
    let gallery = Gallery::new(vec![Arc::new(Signature::learn(&[vec![piece(&fields)]]).unwrap())]).unwrap();
    for even_patches in 0..=4 {
        let query = fields.each_ref().map(|field| {
            Plane::from_fn([64, 256], |y, x| if x / 64 < even_patches { 0.5 } else { field.row(y)[x] })
        });
        assert_eq!(gallery.recognize(&[piece(&query)]).unwrap().novelty.is_infinite(), even_patches > 2);
    }
}
