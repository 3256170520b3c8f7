use nalgebra::{DMatrix, DVector, Vector3};

use super::add_noise;
use crate::image::{Light, Plane};
use crate::stereo::fixtures::{PIXELS, Truth, dome};
use crate::stereo::gains::{lamp_gains, odd_lamps, unexplained};
use crate::testing::{assert_close, mean_and_spread, random_plane};

/// One row a light, of a sample that leans, and whose albedo varies.
fn samples(lights: &[Light], gains: &[f32], noise: f32) -> Plane {
    let mut truth = Truth::matte();
    truth.maps[0].iter_mut().for_each(|p| *p += 0.2);
    let (levels, albedo) = (truth.photographs(lights), random_plane([1, PIXELS], 0));
    let mut samples =
        Plane::from_fn([lights.len(), PIXELS], |k, i| gains[k] * levels[k * PIXELS + i] * (0.5 + albedo[i]));
    add_noise(&mut samples, noise);
    samples
}

/// Gains of 1, but for the listed lamps.
fn odd_gains(count: usize, odd: &[(usize, f32)]) -> Vec<f32> {
    (0..count).map(|k| odd.iter().find(|(lamp, _)| *lamp == k).map_or(1.0, |&(_, gain)| gain)).collect()
}

#[test]
fn least_absolute_deviations_leave_an_outlier_whole() {
    let line = DMatrix::from_fn(9, 2, |k, term| (k as f64).powi(term as i32));
    let outlier = DVector::from_fn(9, |k, _| if k == 2 { -0.5 } else { 0.0 });
    assert!(
        (unexplained(&line * DVector::from_vec(vec![0.3, -0.1]) + &outlier, line) - outlier).amax() < 2e-3
    );
}

/// The odd lamps that a level facet shows, if its fit is right and the lamps have these gains.
fn odd_on_a_level_facet(lights: &[Light], gains: &[f32], pixels: usize) -> Vec<f32> {
    let samples = Plane::from_fn([lights.len(), pixels], |k, _| 0.5 * gains[k] * lights[k].0[2]);
    odd_lamps(&vec![Vector3::z() * 0.5; pixels], &samples, lights)
}

#[test]
fn a_lamp_is_odd_only_if_it_stands_out() {
    for (excess, believed) in [(0.005, 0.0), (-0.1, -0.1), (0.5, 0.5f32)] {
        let found = odd_on_a_level_facet(&dome(30), &odd_gains(30, &[(4, f32::exp(excess))]), 16);
        assert_close(&found, &odd_gains(30, &[(4, believed.exp())]), 0.003);
    }
    // Among lamps that scatter by 5%, one of 15% does not stand out.
    let mut gains: Vec<f32> = (0..30).map(|k| [0.95, 1.05][k % 2]).collect();
    gains[4] = 1.15;
    assert_eq!(odd_on_a_level_facet(&dome(30), &gains, 16), [1.0; 30]);
}

#[test]
fn a_lamp_that_lights_too_little_is_taken_to_be_usual() {
    let (mut lights, gains) = (dome(12), odd_gains(12, &[(4, 1.5), (7, 0.0)]));
    assert_eq!(odd_on_a_level_facet(&lights, &gains, 15), [1.0; 12]);
    lights[4] = Light::new(120.0, 85.0);
    assert_eq!(odd_on_a_level_facet(&lights, &gains, 16), [1.0; 12]);
}

#[test]
fn cast_shadows_over_more_than_half_of_the_sample_make_no_lamp_odd_and_hide_none() {
    let (lights, gains) = (dome(12), odd_gains(12, &[(4, 0.6)]));
    let samples = Plane::from_fn([12, 100], |k, i| {
        let in_shadow = [4, 9].contains(&k) && i < 60;
        0.5 * gains[k] * lights[k].0[2] * if in_shadow { 0.2 } else { 1.0 }
    });
    assert_close(&odd_lamps(&[Vector3::z() * 0.5; 100], &samples, &lights), &gains, 0.01);
}

#[test]
fn a_tilt_is_no_odd_lamp_and_from_nine_lights_nor_is_a_trend_with_slant() {
    for (count, trend) in [(8, 0.0), (9, 0.8), (15, -0.8)] {
        let lights = dome(count);
        let usual = lights.iter().map(|&Light([x, y, z])| (0.3 * x / z - 0.2 * y / z + trend * z * z).exp());
        let odd = odd_gains(count, &[(4, 1.4)]);
        let gains: Vec<f32> = usual.zip(&odd).map(|(usual, odd)| usual * odd).collect();
        assert_close(&odd_on_a_level_facet(&lights, &gains, 16), &odd, 0.02);
    }
}

#[test]
fn equal_lamps_are_left_exactly_alone() {
    assert_eq!(lamp_gains(&samples(&dome(9), &[1.0; 9], 0.002), &dome(9)).unwrap(), [1.0; 9]);
}

#[test]
fn an_odd_lamp_and_the_flicker_of_the_rest_are_both_found() {
    for count in [8, 16] {
        let mut gains: Vec<f32> = (0..count).map(|k| 1.0 + 0.03 * (2.5 * k as f32).sin()).collect();
        gains[3] = 0.6;
        let found = lamp_gains(&samples(&dome(count), &gains, 0.0), &dome(count)).unwrap();
        // The gains are known only up to a common factor, which the albedo takes.
        let [mean, spread] =
            mean_and_spread(&found.iter().zip(gains).map(|(a, b)| a / b).collect::<Vec<_>>());
        assert!((mean - 1.0).abs() < 0.02 && spread < 0.005, "{mean}, {spread}");
    }
}

#[test]
fn among_very_many_lamps_only_the_odd_ones_are_corrected() {
    let (lights, gains) = (dome(129), odd_gains(129, &[(5, 0.7), (70, 1.015)]));
    let samples = samples(&lights, &gains, 0.0).view().crop(0..129, 0..64);
    assert_close(&lamp_gains(&samples, &lights).unwrap(), &odd_gains(129, &[(5, 0.7)]), 0.003);
}
