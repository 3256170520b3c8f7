use crate::filter::blurred;
use crate::image::Plane;
use crate::testing::assert_close;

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
