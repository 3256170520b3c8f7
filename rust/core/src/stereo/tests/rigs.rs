//! Awkward rigs. A symmetric dome hides the terms that couple the unknowns.

use crate::image::{Light, NearLamp, Plane};
use crate::stereo::fixtures::{PIXELS, Truth, dome, solved, stack};
use crate::stereo::gains::lamp_gains;
use crate::stereo::{Method, Placement, Scene};

#[test]
fn lamps_on_one_side_still_solve_when_a_photograph_is_lost() {
    let truth = Truth::matte();
    for first_tilt in [0.0, 100.0, 250.0] {
        let lights: Vec<Light> =
            (0..7).map(|k| Light::new(first_tilt + 17.0 * k as f32, [60.0, 15.0, 40.0][k % 3])).collect();
        let mut levels = truth.photographs(&lights);
        levels[3 * PIXELS..4 * PIXELS].fill(f32::NAN);
        for method in [Method::LeastSquares, Method::Robust] {
            let error =
                truth.slope_error(&solved(&Scene::new(stack(&levels), &lights, None).unwrap(), method));
            assert!(error < 1e-3, "{method:?}: {error}");
        }
    }
}

#[test]
fn gains_that_mimic_a_tilt_are_mostly_found_on_a_matte_sample() {
    let lights = dome(12);
    let gains: Vec<f32> = lights.iter().map(|light| 1.0 + 0.06 * light.0[0] / light.0[2]).collect();
    let levels = Truth::matte().photographs(&lights);
    let found =
        lamp_gains(&Plane::from_fn([12, PIXELS], |k, pixel| gains[k] * levels[k * PIXELS + pixel]), &lights)
            .unwrap();
    let spread = |values: Vec<f32>| crate::testing::mean_and_spread(&values)[1];
    let left = spread(found.iter().zip(&gains).map(|(found, gain)| found / gain).collect()) / spread(gains);
    assert!(left < 0.5, "{left}");
}

#[test]
fn a_scene_refuses_what_does_not_fit_its_lights() {
    let (lights, levels, height) = (dome(4), vec![0.5; 4 * PIXELS], Plane::filled([2, 2], 0.0));
    let scene = Scene::new(stack(&levels), &lights, None).unwrap();
    let lamps = [NearLamp { direction: lights[0], distance: 100.0 }; 4];
    for (count, step, fits) in [(4, 1, true), (4, 0, false), (3, 1, false)] {
        let placement = Placement { lamps: &lamps[..count], centre: [0.0; 2], height: height.view(), step };
        assert_eq!(scene.with_near_lamps(placement).is_ok(), fits);
    }
    assert!(scene.with_gains(&[1.0; 3]).is_err());
    assert!(
        Scene::new(stack(&levels), &lights[..3], None).is_err()
            && Scene::new(stack(&levels), &lights, Some(&[true])).is_err()
    );
}
