use nalgebra::{DMatrix, DVector};
use num_complex::Complex32;

use super::{ridges, surface};
use crate::features::descriptor::bands::centre;
use crate::features::patches::training_patches;
use crate::image::Plane;
use crate::recognize::piece::Piece;
use crate::recognize::signature::Signature;
use crate::testing::{assert_close, grid, random_plane};

#[test]
fn a_signature_holds_the_moments_of_its_patches_and_survives_storage() {
    let (fields, chroma) =
        (ridges([128, 176], 9.0, 0.0, 0), [1.4, 0.7].map(|ratio| Plane::filled([128, 176], ratio)));
    let piece = Piece::new(surface(&fields), Some(chroma.each_ref().map(Plane::view))).unwrap();
    let values = Signature::learn(&[piece]).unwrap().values();
    let stored = Signature::from_values(&values).unwrap();
    assert_eq!((stored.values(), stored.sizes(), stored.area()), (values.clone(), 2, 5.5));
    assert!(Signature::from_values(&values[1..]).is_err());

    let patches = training_patches(&[piece.surface], |_, corner, side| piece.measure(corner, side)).unwrap();
    let mut borrowed = None;
    for (size, patches) in patches.iter().enumerate().take(2) {
        let (count, features) = (
            patches.len() as f64,
            patches.iter().map(|patch| DVector::from_column_slice(&patch.texture.features).cast::<f64>()),
        );
        let mean = features.clone().sum::<DVector<f64>>() / count;
        let scatter: DMatrix<f64> = features.map(|each| (&each - &mean) * (&each - &mean).transpose()).sum();
        let own = scatter / (count - 1.0).max(1.0);
        let covariance =
            borrowed.take().map_or(own.clone(), |smaller: DMatrix<f64>| own + smaller * (0.5 / 1.375));
        assert!(
            (stored.mean(size) - mean).amax() < 1e-3 && (stored.covariance(size) - &covariance).amax() < 1e-3
        );
        assert_close(&stored.colour(size).unwrap()[0], &patches[0].colour.unwrap(), 1e-3);
        borrowed = Some(covariance);
    }
}

/// The weight of each harmonic at the size 128, for a class that holds `area` patches of the size 64.
fn plain_template(piece: Piece, area: f32) -> Vec<Complex32> {
    let patches = training_patches(&[piece.surface], |_, corner, side| piece.measure(corner, side)).unwrap();
    let independent = [area, area / 4.0];
    let weight = |wave: usize| {
        let [(_, of_smaller), (mean, own)] = [0, 1].map(|size| {
            let values: Vec<Complex32> =
                patches[size].iter().map(|patch| patch.texture.harmonics[wave]).collect();
            let mean = values.iter().sum::<Complex32>() / values.len() as f32;
            let variance =
                values.iter().map(|value| (value - mean).norm_sqr()).sum::<f32>() / values.len() as f32;
            (mean, variance * independent[size] / (independent[size] - 1.0))
        });
        let of_ring = 0.3 / (128.0 * centre(wave / 16 % 10)).powi(2);
        let variance = (own + 0.5 * of_smaller / independent[1]).max(of_ring);
        let bias: f32 = if wave.is_multiple_of(16) { 0.06 } else { 0.02 };
        let signal = (mean.norm_sqr() - 4.5 * variance / independent[1] - 3.0 * bias * bias).max(0.0);
        mean / mean.norm_sqr().max(1e-9) * signal / (variance + bias * bias + 0.05 * signal)
    };
    (0..320).map(weight).collect()
}

#[test]
fn the_best_turn_weighs_each_harmonic_by_how_far_it_stands_above_its_scatter() {
    let (fields, mask) = (ridges([128, 400], 9.0, 25.0, 0), grid([128, 400], |_, x| x < 320));
    let piece = Piece::from(crate::surface::Surface { mask: Some(&mask), ..surface(&fields) });
    let (template, weights) =
        (Signature::learn(&[piece]).unwrap().angular_template(1), plain_template(piece, 10.0));
    let largest = weights.iter().map(|weight| weight.norm()).fold(0.0, f32::max);
    assert!(
        template
            .weighted
            .iter()
            .zip(&weights)
            .all(|(found, weight)| (found - weight).norm() < 1e-3 * largest)
    );
    // Random harmonics fit no turn well, so the best one depends on every weight.
    for seed in 0..12 {
        let draws = random_plane([320, 2], seed);
        let seen: Vec<Complex32> =
            draws.chunks(2).map(|parts| Complex32::new(parts[0] - 0.5, parts[1] - 0.5)).collect();
        let products: Vec<Complex32> =
            (0..16).map(|m| (m..320).step_by(16).map(|i| seen[i] * weights[i].conj()).sum()).collect();
        let fit = |degrees: f32| -> f32 {
            products
                .iter()
                .zip(1..)
                .map(|(product, m)| (product * Complex32::cis(-2.0 * m as f32 * degrees.to_radians())).re)
                .sum()
        };
        let fits: Vec<f32> = (0..9000).map(|step| fit(step as f32 / 50.0)).collect();
        let best = (0..fits.len()).max_by(|&a, &b| fits[a].total_cmp(&fits[b])).unwrap();
        assert_close(&[template.best_turn(&seen)], &[best as f32 / 50.0], 0.03);
    }
}

#[test]
fn a_material_without_direction_has_no_turn_and_absurd_values_are_refused() {
    let fields = [0, 1, 2].map(|seed| random_plane([128, 128], seed));
    let signature = Signature::learn(&[surface(&fields).into()]).unwrap();
    assert!(signature.angular_template(0).period.is_none() && signature.colour(0).is_none());
    let mut values = signature.values();
    for wrong in [f32::NAN, -1e9] {
        values[0] = wrong;
        assert!(Signature::from_values(&values).is_err());
    }
    assert!(Signature::cache_key().starts_with("recognize-102/"));
}

#[test]
fn pieces_at_other_angles_are_turned_to_the_first() {
    // The first is the smallest, so the others would outvote it.
    let pieces = [([64, 64], 10.0), ([128, 128], 60.0), ([128, 128], 125.0)]
        .map(|(shape, degrees)| ridges(shape, 9.0, degrees, 0));
    let signature = Signature::learn(&pieces.each_ref().map(|fields| surface(fields).into())).unwrap();
    let query = ridges([128, 128], 9.0, 40.0, 1);
    let seen = Piece::from(surface(&query)).measure([0, 0], 128).texture.harmonics;
    let (turn, period) = signature.angular_template(1).turn(&seen).unwrap();
    assert_close(&[turn, period], &[30.0, 180.0], 1.5);
}
