use std::sync::Arc;

use nalgebra::{DMatrix, DVector};

use super::{ridges, surface};
use crate::image::Plane;
use crate::recognize::drift::{CAMERAS, NEIGHBOURS_IN_ZOOM, of_noise};
use crate::recognize::drifting_gaussian::{DriftingGaussian, student_cost};
use crate::recognize::gallery::{NOVELTY_POWER, TEMPER, TEXTURE_LIMIT};
use crate::recognize::tolerances::{COLOUR, NAMING, REJECTING, of_peaks, of_shadows};
use crate::recognize::{Gallery, Matcher, Piece, Signature, Templates, Variant, patch_features};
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
        let pieces = [ridges([96, 96], pitch, 20.0, 0), ridges([64, 64], pitch, 70.0, 1)];
        Arc::new(Signature::learn(&pieces.each_ref().map(|each| surface(each).into())).unwrap())
    };
    let gallery = Gallery::new(PITCHES.map(learn).to_vec()).unwrap();
    for (class, pitch) in PITCHES.into_iter().enumerate().skip(3) {
        let degrees = 25.0 * (8 - class) as f32;
        let found = gallery.recognize(surface(&ridges([64, 100], pitch, 20.0 + degrees, 2)).into()).unwrap();
        assert!(found.ranking[0].0 == class && found.ranking[0].1 > 0.5 && found.novelty < 1.0, "{found:?}");
        assert_turn(found.rotation.unwrap(), degrees);
        // The chances leave room for an untrained material, by the odds that the novelty gives.
        let total: f32 = found.ranking.iter().map(|(_, chance)| chance).sum();
        assert!(total < 1.0 && total > 1.0 / (1.0 + found.novelty));
    }
    let blotches = random_plane([16, 16], 5);
    let other =
        [0.0, 0.0, 1.0].map(|depth| Plane::from_fn([64, 64], |y, x| depth * blotches.row(y / 4)[x / 4]));
    let found = gallery.recognize(surface(&other).into()).unwrap();
    assert!(found.novelty > 1.0 && found.ranking[0].1 < 0.5);
    let plain = [0.0, 0.0, 0.5].map(|value| Plane::filled([64, 64], value));
    assert_eq!(gallery.recognize(surface(&plain).into()).unwrap().novelty, f32::INFINITY);
}

#[test]
fn colour_tells_equal_textures_apart_and_a_new_one_is_strange() {
    let fields = ridges([64, 64], 8.0, 0.0, 0);
    let colours =
        [[1.5, 0.7], [0.7, 1.5], [0.3, 0.3]].map(|ratios| ratios.map(|ratio| Plane::filled([64, 64], ratio)));
    let pieces = colours
        .each_ref()
        .map(|planes| Piece::new(surface(&fields), Some(planes.each_ref().map(Plane::view))).unwrap());
    let gallery = Gallery::new(
        pieces[..2].iter().map(|&piece| Arc::new(Signature::learn(&[piece]).unwrap())).collect(),
    )
    .unwrap();
    let [red, blue, green] = pieces.map(|piece| gallery.recognize(piece).unwrap());
    assert_eq!([red.ranking[0].0, blue.ranking[0].0], [0, 1]);
    assert!(red.ranking[0].1 > 0.9 && green.novelty > 1.0);
    let grey = gallery.recognize(surface(&fields).into()).unwrap();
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

/// One class at the size 128: its Gaussian for naming, and that for rejecting.
fn close_look(class: &Signature, pooled: &DMatrix<f64>) -> [DriftingGaussian; 2] {
    let (mean, own, shifts) = (class.mean(1), class.covariance(1), class.shifts());
    let widened = |covariance: DMatrix<f64>| {
        covariance.map_with_location(|i, j, value| if i == j { 1.15 * value } else { value })
    };
    let zoom_left = (shifts.column(NEIGHBOURS_IN_ZOOM[1]) - shifts.column(NEIGHBOURS_IN_ZOOM[0])) * 0.075;
    let blended =
        |share: f64| widened(&own * share + pooled * (1.0 - share)) + &zoom_left * zoom_left.transpose();
    let drift_error =
        shifts.map(|shift| 0.004 * shift * shift) + of_noise(&shifts).map(|shift| 0.025 * shift * shift);
    let of_other_pieces = REJECTING.covariance() + of_shadows(&mean) + of_peaks(&mean) + widened(own.clone());
    let rejecting = blended(0.8) + of_other_pieces + DMatrix::from_diagonal(&drift_error.column_mean());
    [blended(0.4) + NAMING.covariance(), rejecting]
        .map(|covariance| DriftingGaussian::new(&mean, &covariance, &shifts).unwrap())
}

#[test]
fn chances_and_novelty_follow_from_the_distances_in_texture_and_in_colour() {
    const SHAPE: [usize; 2] = [128, 160];
    let chroma = |shape, red: f32| [red, 1.0].map(|ratio| Plane::filled(shape, ratio));
    let learn = |k: u64| {
        let (fields, chroma) =
            (ridges(SHAPE, 9.0 + 0.4 * k as f32, 0.0, k), chroma(SHAPE, 1.0 + 0.01 * k as f32));
        let piece = Piece::new(surface(&fields), Some(chroma.each_ref().map(Plane::view))).unwrap();
        Arc::new(Signature::learn(&[piece]).unwrap())
    };
    let classes: Vec<Arc<Signature>> = (0..9).map(learn).collect();
    let gallery = Gallery::new(classes.clone()).unwrap();
    let pooled = classes.iter().map(|class| class.covariance(1)).sum::<DMatrix<f64>>() / 9.0;
    let drift: DMatrix<f64> = classes.iter().map(|class| class.shifts() * class.shifts().transpose()).sum();
    let common = (&pooled + drift / (9 * CAMERAS) as f64 + NAMING.covariance()).try_inverse().unwrap();
    let looks: Vec<_> = classes.iter().map(|class| close_look(class, &pooled)).collect();

    // The first is stranger in texture than in colour, and the second the other way round.
    for red in [1.01, 2.0] {
        let (fields, chroma) = (ridges([128; 2], 9.5, 0.0, 20), chroma([128; 2], red));
        let query = Piece::new(surface(&fields), Some(chroma.each_ref().map(Plane::view))).unwrap();
        let (found, features) = (gallery.recognize(query).unwrap(), patch_features(query).unwrap());
        let (texture, colour) = features.split_at(98);
        let in_colour = |k: usize| ((colour[0] - classes[k].colour(1).unwrap()[0][0]) / COLOUR[0]).powi(2);
        let close = |k: usize| TEMPER * looks[k][0].cost(texture) + student_cost(in_colour(k), 4);
        let quick = |k: usize| {
            let gap = DVector::from_row_slice(texture).cast() - classes[k].mean(1);
            TEMPER * student_cost(gap.dot(&(&common * &gap)) as f32, 98) + student_cost(in_colour(k), 4)
        };
        // The seven that are nearest at a quick look get a close one.
        let (shortlist, rest) = found.ranking.split_at(7);
        assert!(shortlist.iter().all(|&(k, _)| quick(k) < quick(rest[0].0)));
        for (group, cost) in [(shortlist, &close as &dyn Fn(usize) -> f32), (rest, &quick)] {
            for &(k, chance) in group {
                assert_close(&[(group[0].1 / chance).ln()], &[cost(k) - cost(group[0].0)], 5e-3);
            }
        }
        // A class of five patches has its limit widened to that of sixteen.
        let best = found.ranking[0].0;
        let in_texture = looks[best][1].distance(texture) / (98.0 * TEXTURE_LIMIT * 16.0 / 5.0);
        assert_eq!(in_texture > in_colour(best) / 21.0, red < 2.0);
        assert_close(&[found.novelty / in_texture.max(in_colour(best) / 21.0)], &[1.0], 1e-3);
        let total: f32 = found.ranking.iter().map(|(_, chance)| chance).sum();
        assert_close(&[total * (1.0 + found.novelty.powf(NOVELTY_POWER))], &[1.0], 1e-4);
    }
}

#[test]
fn a_query_is_blank_if_more_than_half_its_patches_are() {
    let fields = ridges([64, 256], 8.0, 0.0, 0);
    let gallery =
        Gallery::new(vec![Arc::new(Signature::learn(&[surface(&fields).into()]).unwrap())]).unwrap();
    for even_patches in 0..=4 {
        let query = fields.each_ref().map(|field| {
            Plane::from_fn([64, 256], |y, x| if x / 64 < even_patches { 0.5 } else { field.row(y)[x] })
        });
        assert_eq!(
            gallery.recognize(surface(&query).into()).unwrap().novelty.is_infinite(),
            even_patches > 2
        );
    }
}
