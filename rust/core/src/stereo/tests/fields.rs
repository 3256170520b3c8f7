//! Which pixels count as measured, and which lights and outputs are refused.

use crate::image::{Encoding, Levels, Light, NearLamp, Plane, Stack};
use crate::runtime::error::Error;
use crate::stereo::fixtures::{PIXELS, SHAPE, Truth, dome, solved, stack};
use crate::stereo::{Fields, Method, Placement, Scene, recover};
use crate::surface::{Shadows, render_near};
use crate::testing::{assert_close, grid, random_plane};

#[test]
fn the_closed_form_takes_its_lights_in_any_order_and_of_any_brightness() {
    let lights = [(90.0, 0.7), (179.96, 1.3), (359.96, 2.0)]
        .map(|(tilt, gain)| Light(Light::new(tilt, 35.0).0.map(|part| gain * part)));
    let (truth, levels) = (Truth::matte(), Truth::matte().photographs(&lights));
    let found = solved(&Scene::new(stack(&levels), &lights, None).unwrap(), Method::Simple);
    assert!(truth.errors(&found)[..3].iter().all(|&error| error < 1e-3));
}

#[test]
fn the_closed_form_refuses_any_other_lights() {
    let usual = [(0.0, 45.0), (90.0, 45.0), (180.0, 45.0)];
    for angles in
        [&[usual[0], (90.2, 45.0), usual[2]][..], &[usual[0], usual[1], (180.0, 44.8)], &usual.repeat(2)]
    {
        let lights: Vec<Light> = angles.iter().map(|&(tilt, slant)| Light::new(tilt, slant)).collect();
        let (levels, [mut p, mut q, mut albedo]) = (vec![0.5; lights.len() * PIXELS], [[0.0; PIXELS]; 3]);
        let out = Fields { p: &mut p, q: &mut q, albedo: &mut albedo, ..Fields::default() };
        let scene = Scene::new(stack(&levels), &lights, None).unwrap();
        assert_eq!(recover(&scene, Method::Simple, out), Err(Error::NotSimpleGeometry));
    }
}

#[test]
fn an_output_is_either_empty_or_of_the_right_size() {
    let (lights, levels) = (dome(4), vec![0.5; 4 * PIXELS]);
    let (scene, words) = (Scene::new(stack(&levels), &lights, None).unwrap(), PIXELS.div_ceil(16));
    for (lengths, fits) in [
        ([PIXELS, 0, 0], true),
        ([PIXELS, PIXELS, words], true),
        ([PIXELS - 1, 0, 0], false),
        ([PIXELS, 1, 0], false),
        ([PIXELS, 0, words - 1], false),
    ] {
        let [mut p, mut q, mut albedo, mut residual] =
            [PIXELS, PIXELS, lengths[0], lengths[1]].map(|len| vec![0.0; len]);
        let valid = &mut vec![0; lengths[2]];
        let out = Fields {
            p: &mut p,
            q: &mut q,
            albedo: &mut albedo,
            residual: &mut residual,
            valid,
            ..Fields::default()
        };
        assert_eq!(recover(&scene, Method::LeastSquares, out).is_ok(), fits, "{lengths:?}");
    }
}

#[test]
fn a_pixel_is_black_below_a_share_of_the_brighter_pixels_and_sooner_if_it_fits_badly() {
    let lights: Vec<Light> = (0..6).map(|k| Light::new(60.0 * k as f32, 60.0)).collect();
    // Half the frame is a black background. The first four pixels are dim, and the last two of those flicker.
    let level = |k: usize, pixel: usize| {
        let flicker = if (2..4).contains(&pixel) { [0.2, 1.8][k % 2] } else { 1.0 };
        let share = [0.013, 0.017, 0.045, 0.055].get(pixel).copied().unwrap_or((pixel < PIXELS / 2).into());
        7.0 * share * flicker
    };
    let levels = grid([6, PIXELS], level);
    let found = solved(&Scene::new(stack(&levels), &lights, None).unwrap(), Method::LeastSquares);
    assert_eq!(found.not_measured, [0, 2].into_iter().chain(PIXELS / 2..PIXELS).collect::<Vec<_>>());
}

#[test]
fn a_capture_is_complete_if_every_pixel_of_its_mask_is_measured() {
    let lights = dome(4);
    for black in [0, 17, PIXELS - 1] {
        let mut levels = Truth::matte().photographs(&lights);
        levels.chunks_mut(PIXELS).for_each(|image| image[black] = 0.0);
        let [hiding, showing] = [black, 50].map(|outside| grid([1, PIXELS], |_, pixel| pixel != outside));
        for (mask, complete) in [(None, false), (Some(&showing[..]), false), (Some(&hiding[..]), true)] {
            let scene = Scene::new(stack(&levels), &lights, mask).unwrap();
            assert_eq!(solved(&scene, Method::LeastSquares).complete, complete);
        }
    }
}

#[test]
fn every_run_of_a_large_capture_lands_in_its_place() {
    let (shape, lights) = ([150, 231], dome(5));
    let (albedo, mask) = (random_plane(shape, 0), grid(shape, |y, x| (y + x) % 7 > 0));
    let levels = grid([5, albedo.len()], |k, i| (1000.0 + 30_000.0 * albedo[i] * lights[k].0[2]) as u16);
    let dark = Plane::filled(shape, 1000.0);
    let stack = Stack::new(Levels::U16(&levels), 5, shape, Encoding::LINEAR).unwrap().with_dark(dark.view());
    let scene = Scene::new(stack.unwrap(), &lights, Some(&mask)).unwrap();
    let expected = grid([1, albedo.len()], |_, i| if mask[i] { 30_000.0 * albedo[i] } else { 0.0 });
    for method in [Method::LeastSquares, Method::Robust] {
        let [mut p, mut q, mut found] = [(); 3].map(|_| Plane::scratch(shape));
        recover(&scene, method, Fields { p: &mut p, q: &mut q, albedo: &mut found, ..Fields::default() })
            .unwrap();
        assert_close(&found, &expected, 3.0);
    }
}

#[test]
fn the_light_of_the_room_stays_even_under_near_lamps() {
    let (truth, directions, room) = (Truth::matte(), dome(7), Light([0.1, -0.05, 0.2]));
    let (centre, height) = ([9.0, 20.0], Plane::filled(SHAPE, 0.0));
    let lamps: Vec<NearLamp> =
        directions.iter().map(|&direction| NearLamp { direction, distance: 90.0 }).collect();
    let (mut levels, of_room) = (vec![0.0; 7 * PIXELS], truth.photographs(&[room]));
    for (&lamp, image) in lamps.iter().zip(levels.chunks_mut(PIXELS)) {
        render_near(truth.surface(), lamp, centre, height.view(), Shadows::Own, image).unwrap();
        image.iter_mut().zip(&of_room).for_each(|(level, more)| *level += more);
    }
    let lights: Vec<Light> =
        directions.iter().map(|lamp| Light([0, 1, 2].map(|i| lamp.0[i] + room.0[i]))).collect();
    let placement = Placement { lamps: &lamps, centre, height: height.view(), step: 1 };
    let scene = Scene::new(stack(&levels), &lights, None).unwrap().with_near_lamps(placement).unwrap();
    for method in [Method::LeastSquares, Method::Robust] {
        assert!(truth.slope_error(&solved(&scene, method)) < 1e-4);
    }
}

#[test]
fn three_lights_leave_nothing_to_weigh_so_the_robust_method_is_least_squares() {
    let (lights, mut levels) = (dome(3), Truth::matte().photographs(&dome(3)));
    super::spoil(&mut levels);
    let scene = Scene::new(stack(&levels), &lights, None).unwrap();
    let [robust, plain] = [Method::Robust, Method::LeastSquares].map(|method| solved(&scene, method));
    assert!(robust.maps[0][..] == plain.maps[0][..] && robust.not_valid == plain.not_valid);
}
