use crate::filter::{blurred, gaussian};
use crate::image::Plane;
use crate::testing::{assert_close, plain_gaussian, random_plane};

#[test]
fn a_wave_is_scaled_by_the_transfer_function_in_every_band_of_a_large_image() {
    // Whole half periods, so that the mirrored border continues the wave.
    let frequency = 9.0 * std::f32::consts::PI / 700.0;
    let wave = |gain: f32| Plane::from_fn([700, 300], |y, _| gain * (frequency * (y as f32 + 0.5)).cos());
    for sigma in [0.8, 3.0, 9.0, 25.0f32] {
        assert_close(
            &blurred(wave(1.0).view(), sigma),
            &wave((-0.5 * (sigma * frequency).powi(2)).exp()),
            5e-3,
        );
    }
}

#[test]
fn every_width_gives_the_plain_sum_up_to_the_edges() {
    let mut image = random_plane([37, 61], 0);
    image.row_mut(36)[58..].fill(20.0);
    for sigma in [0.3, 1.0, 4.4, 4.6, 7.0, 20.0, 500.0] {
        let mut found = Plane::scratch(image.shape());
        gaussian(image.view().into(), sigma, &mut found).unwrap();
        assert_close(&found, &plain_gaussian(&image, f32::min(sigma, 90.0)), 1e-4);
    }
    assert!(gaussian(image.view().into(), -1.0, &mut [0.0; 37 * 61]).is_err());
}
