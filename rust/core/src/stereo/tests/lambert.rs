use nalgebra::{Matrix3, Vector3};

use super::{samples_of, spoil, uneven_rig, vectors};
use crate::image::View;
use crate::stereo::fit_lambert;
use crate::stereo::fixtures::{PIXELS, Truth};
use crate::testing::{assert_close, grid};

/// Albedo times the normal, after four rounds in which dark samples and outliers count less.
fn plain_fit(lights: &[Vector3<f64>], samples: &[f64], usual: f64) -> Vector3<f64> {
    let mut fit: Option<Vector3<f64>> = None;
    for _ in 0..4 {
        let (mut matrix, mut right) = (Matrix3::zeros(), Vector3::zeros());
        for (light, &sample) in lights.iter().zip(samples).filter(|(_, sample)| sample.is_finite()) {
            let outlier = fit.map_or(0.0, |fit| (sample - fit.dot(light).max(0.0)) / (0.1 * usual));
            let weight = (sample / (0.3 * usual)).clamp(1e-3, 1.0).powi(2) / (1.0 + outlier * outlier);
            matrix += light * light.transpose() * weight;
            right += light * sample * weight;
        }
        matrix.set_diagonal(&(matrix.diagonal() * 1.000_01));
        fit = matrix.lu().solve(&right);
    }
    fit.unwrap()
}

#[test]
fn the_quick_fit_is_reweighted_least_squares_and_a_pixel_without_samples_is_black() {
    let (lights, usual) = (uneven_rig(12), grid([1, PIXELS], |_, pixel| 0.3 + 0.1 * (pixel % 3) as f32));
    let mut levels = Truth::matte().photographs(&lights);
    spoil(&mut levels);
    levels.chunks_mut(PIXELS).for_each(|image| image[0] = f32::NAN);
    let (samples, mut predicted, mut albedo) =
        (View::new([12, PIXELS], &levels), vec![9.0; 12 * PIXELS], [9.0; PIXELS]);
    fit_lambert(samples, &usual, &lights, &mut predicted, &mut albedo).unwrap();

    assert_eq!([albedo[0], predicted[0]], [0.0; 2]);
    for pixel in 1..PIXELS {
        let fit =
            plain_fit(&vectors(&lights), &samples_of(&levels, pixel), usual[pixel].into()).cast::<f32>();
        assert_close(&[albedo[pixel]], &[fit.norm()], 1e-3);
        for (light, image) in lights.iter().zip(predicted.chunks(PIXELS)) {
            assert_close(&[image[pixel]], &[fit.dot(&Vector3::from(light.0)).max(0.0)], 1e-3);
        }
    }
    assert!(fit_lambert(samples, &usual[1..], &lights, &mut predicted, &mut albedo).is_err());
}
