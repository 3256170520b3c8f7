use std::f32::consts::FRAC_PI_4;
use std::sync::Arc;

use super::{ridges, surface};
use crate::features::patches::{Patch, corners};
use crate::features::polar::PolarGrid;
use crate::features::power::{gradient_and_albedo, hann};
use crate::image::Plane;
use crate::recognize::matcher::{Matcher, Templates, Variant};
use crate::testing::{assert_close, grid};

const RINGS: usize = 31;

/// For gradient and albedo, the mean over the patches of a power of the polar spectrum.
fn mean_spectra(fields: &[Plane; 3], stride: usize, power: f32) -> [Vec<f32>; 2] {
    let (places, mut means) =
        (corners(surface(fields), 64, stride, 9), [(); 2].map(|_| vec![0.0; RINGS * 180]));
    for &corner in &places {
        let densities = gradient_and_albedo(&Patch::cut(surface(fields), corner, [64; 2]), &hann([64; 2]));
        for (mean, density) in means.iter_mut().zip(densities) {
            let polar = PolarGrid::new(64, [64; 2]).sample(&density);
            mean.iter_mut()
                .zip(&polar[..])
                .for_each(|(mean, value)| *mean += value.powf(power) / places.len() as f32);
        }
    }
    means
}

fn polar(rings: &[f32]) -> Vec<f32> {
    (0..180).map(|angle| rings[angle..].iter().step_by(180).sum::<f32>() / RINGS as f32).collect()
}

fn radial(rings: &[f32]) -> Vec<f32> {
    rings.chunks(180).map(|ring| ring.iter().sum::<f32>() / 180.0).collect()
}

fn mean_square(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f32>() / a.len() as f32
}

#[test]
fn each_of_the_six_classifiers_ranks_by_its_squared_differences_at_the_best_turn() {
    // More classes than one piece of work holds, and so alike that none is ruled out.
    let known: Vec<[Plane; 3]> =
        (0..6).map(|k| ridges([64, 128], 9.0 + 0.1 * k as f32, 20.0 * k as f32, k)).collect();
    let templates: Vec<_> =
        known.iter().map(|fields| Arc::new(Templates::learn(&[surface(fields)]).unwrap())).collect();
    let query = ridges([64, 192], 10.5, 70.0, 9);
    let seen = mean_spectra(&query, 64, 0.5);
    // A class keeps the mean amplitudes of Rayleigh's distribution with its mean powers.
    let amplitudes =
        |powers: Vec<f32>| powers.iter().map(|power| (FRAC_PI_4 * power).sqrt()).collect::<Vec<_>>();
    let classes: Vec<[Vec<f32>; 2]> =
        known.iter().map(|fields| mean_spectra(fields, 32, 1.0).map(amplitudes)).collect();

    for (fields, two_dimensional) in
        [&[0][..], &[1], &[0, 1]].into_iter().flat_map(|fields| [(fields, false), (fields, true)])
    {
        let compare = |class: &[Vec<f32>; 2]| {
            let profiles = [0, 1].map(|field| [polar(&seen[field]).repeat(2), polar(&class[field])]);
            let misfit = |turn: &usize| {
                fields
                    .iter()
                    .map(|&i| mean_square(&profiles[i][0][*turn..][..180], &profiles[i][1]))
                    .sum::<f32>()
            };
            let turn = (0..180).min_by(|a, b| misfit(a).total_cmp(&misfit(b))).unwrap();
            let error = |&field: &usize| {
                let (ours, theirs) = (
                    grid([RINGS, 180], |ring, angle| seen[field][ring * 180 + (angle + turn) % 180]),
                    &class[field],
                );
                match two_dimensional {
                    true => mean_square(&ours, theirs),
                    false => {
                        mean_square(&polar(&ours), &polar(theirs))
                            + mean_square(&radial(&ours), &radial(theirs))
                    }
                }
            };
            (fields.iter().map(error).sum::<f32>(), turn)
        };
        let expected: Vec<(f32, usize)> = classes.iter().map(compare).collect();
        let variant = Variant { gradient: fields.contains(&0), albedo: fields.contains(&1), two_dimensional };
        let found = Matcher::new(templates.clone(), variant).unwrap().recognize(surface(&query)).unwrap();

        // The chances fall as the twentieth power of the error.
        let (best, highest) = found.ranking[0];
        for (class, chance) in found.ranking {
            assert_close(
                &[(highest / chance).powf(0.05) * expected[best].0 / expected[class].0],
                &[1.0],
                0.01,
            );
        }
        assert_eq!(found.rotation, Some((expected[best].1 as f32, 180.0)), "{variant:?}");
    }
    assert!(
        Matcher::new(templates, Variant { gradient: false, albedo: false, two_dimensional: true }).is_err()
    );
}
