mod canvas;
mod laying;
mod layout;

use std::f32::consts::{PI, TAU};

use fastrand::Rng;

use super::Montage;
use super::canvas::Canvas;
use super::degrade::{add_noise, compressed, refocused};
use super::drift::Conditions;
use super::laying::Laying;
use super::layout::{Placement, Region, SIDE, random_regions, random_strip};
use crate::features::FeatureSet;
use crate::features::frame::Sampling;
use crate::image::{Light, Plane};
use crate::segment::conditions::{CONDITION_LANES, LIGHT_LANES, light_code};
use crate::segment::options::Options;
use crate::segment::specimen::{Piece, Specimen};
use crate::segment::tests::{GREY, SET};
use crate::surface::Surface;
use crate::testing::{assert_close, grid, mean_and_spread, random_plane};

/// One lamp and a perfect camera.
fn steady(light: Light) -> Conditions {
    Conditions {
        lamps: vec![(light, 1.0)],
        ambient: 0.0,
        zoom: 1.0,
        blur: 0.0,
        noise: 0.0,
        quality: None,
        cast: [0.0; 2],
        prefers_photographs: false,
    }
}

fn square(side: usize) -> Region {
    Region((0..SIDE).map(|y| if y < side { 0..side } else { 0..0 }).collect())
}

#[test]
fn regions_cover_each_pixel_once_and_a_strip_is_thin() {
    let mut rng = Rng::with_seed(0);
    for count in (1..6).cycle().take(30) {
        let (regions, mut covered) = (random_regions(count, &mut rng), vec![[0; SIDE]; SIDE]);
        for (y, span) in regions.iter().flat_map(|region| region.0.iter().enumerate()) {
            covered[y][span.clone()].iter_mut().for_each(|times| *times += 1);
        }
        assert!(regions.len() == count && covered.iter().all(|row| *row == [1; SIDE]));
        let strip = random_strip(&mut rng);
        let area: usize = strip.0.iter().map(|span| span.len()).sum();
        assert!(strip.0[SIDE / 2].contains(&(SIDE / 2)) && (7 * SIDE..40 * SIDE).contains(&area));
    }
}

#[test]
fn a_piece_appears_turned_and_enlarged_and_its_halved_planes_stay_in_register() {
    let (mut rng, region) = (Rng::with_seed(1), square(60));
    // Each pixel holds its distance to the right, so the gradient shows the turn and the zoom.
    let (whole, half) = (
        Plane::from_fn([200, 200], |_, x| x as f32),
        Plane::from_fn([100, 100], |_, x| 2.0 * x as f32 + 0.5),
    );
    for (degrees, zoom) in [(0.0, 1.0), (30.0, 1.25), (200.0f32, 0.8)] {
        let placement = Placement::random(&region, [200, 200], degrees, [zoom; 2], &mut rng);
        let [mut montage, mut halved] = [SIDE, SIDE / 2].map(|side| Plane::filled([side; 2], -1.0));
        placement.paste(placement.cut(&whole).view(), &region, &mut montage);
        placement.paste_halves([&half], &region, [&mut halved]);
        let corner = montage.row(59)[0];
        let (sin, cos) = degrees.to_radians().sin_cos();
        assert_close(
            &[montage.row(59)[59] - corner, montage[0] - corner],
            &[cos, sin].map(|part| 59.0 * part / zoom),
            0.2,
        );
        assert_close(&halved, &grid([SIDE / 2; 2], |y, x| montage.row(2 * y)[2 * x]), 1.7);
    }
}

#[test]
fn a_window_wraps_around_a_small_piece() {
    let piece = random_plane([13, 17], 0);
    let placement = Placement::random(&square(40), [13, 17], 0.0, [1.0; 2], &mut Rng::with_seed(2));
    assert_eq!(placement.cut(&piece)[..], grid(placement.window, |y, x| piece.row(y % 13)[x % 17]));
}

#[test]
fn focus_scales_a_wave_by_the_gaussians_transfer() {
    let transfer = |sigma: f32| (-0.5 * (sigma * TAU / 8.0).powi(2)).exp();
    for (blur, gain) in
        [(0.2, 1.0), (-0.05, 1.0), (1.5, transfer(1.5)), (-0.4, 1.0 + 0.4 * (1.0 - transfer(0.9)))]
    {
        let wave = Plane::from_fn([16, 32], |_, x| (TAU * x as f32 / 8.0).cos());
        assert_close(&[refocused(wave, blur).row(8)[16]], &[gain], 0.01);
    }
}

#[test]
fn the_variance_of_noise_grows_with_the_light() {
    for light in [0.75, 3.75f32] {
        let mut image = Plane::filled([64, 160], light);
        add_noise(&mut image, 0.1, &mut Rng::with_seed(3));
        assert_close(&mean_and_spread(&image), &[light, 0.1 * (light + 0.25).sqrt()], 0.01);
    }
}

#[test]
fn compression_rounds_each_cosine_to_its_step() {
    // At a quality of 75 the step of the third cosine across a block is 13.55, and that of its mean is 5.
    let image = |coefficient: f32| {
        let level = move |x: usize| {
            125.0 + coefficient / 32f32.sqrt() * (((x % 8) as f32 + 0.5) * 3.0 * PI / 8.0).cos()
        };
        Plane::from_fn([16, 32], |_, x| (level(x) / 125.0).powi(2))
    };
    for (coefficient, steps) in [(6.0, 0.0), (8.0, 1.0), (-43.0, -3.0)] {
        assert_close(&compressed(image(coefficient), 75.0), &image(steps * 13.55), 1e-4);
    }
}

#[test]
fn each_lane_of_the_code_has_a_mean_near_zero_and_a_spread_near_one() {
    let mut rng = Rng::with_seed(4);
    let codes: Vec<_> = (0..3000).map(|_| Conditions::random(&mut rng, None).code()).collect();
    for lane in 0..CONDITION_LANES {
        let [mean, spread] = mean_and_spread(&codes.iter().map(|code| code[lane]).collect::<Vec<_>>());
        assert!(mean.abs() < 0.3 && (0.45..1.3).contains(&spread), "lane {lane}: {mean}, {spread}");
    }
    let lamps = vec![(Light::new(20.0, 60.0), 1.5), (Light::new(130.0, 30.0), 0.5)];
    let [first, second] = [0, 1].map(|lamp| light_code(lamps[lamp].0));
    let code = Conditions { lamps, noise: 0.01, ..steady(Light::new(0.0, 0.0)) }.code();
    assert_close(
        &code[..LIGHT_LANES],
        &grid([1, LIGHT_LANES], |_, lane| 0.75 * first[lane] + 0.25 * second[lane]),
        1e-6,
    );
}

/// A piece with ridges that run up and down, laid into the top left corner.
fn laid_ridges(options: Options, conditions: &Conditions, seed: u64) -> Canvas {
    let p = Plane::from_fn([96, 96], |_, x| 0.2 * (TAU * x as f32 / 12.0).sin());
    let [q, albedo] = [0.0, 0.5].map(|value| Plane::filled([96, 96], value));
    let surface = Some(Surface::new(p.view(), q.view(), albedo.view(), None).unwrap());
    let (piece, mut rng) =
        (Piece::new(&Specimen { surface, ..Specimen::default() }, options).unwrap(), Rng::with_seed(seed));
    let mut canvas = Canvas::plain(options, &mut rng);
    assert!(
        Laying { piece: &piece, region: &square(48), options, conditions }
            .lay(&mut canvas, &mut rng)
            .unwrap()
            .1
    );
    canvas
}

/// The sums of the products of the steps to the right and upward, in the top left corner of a plane.
fn structure(plane: &Plane) -> [f32; 3] {
    let steps = grid([44, 44], |y, x| {
        [plane.row(y + 1)[x + 2] - plane.row(y + 1)[x], plane.row(y)[x + 1] - plane.row(y + 2)[x + 1]]
    });
    [[0, 0], [0, 1], [1, 1]].map(|[i, j]| steps.iter().map(|step| step[i] * step[j]).sum())
}

#[test]
fn turned_ridges_show_as_strongly_as_they_face_the_lamp() {
    let tilt = 30f32;
    for seed in 0..12 {
        let canvas =
            laid_ridges(Options { any_rotation: true, ..GREY }, &steady(Light::new(tilt, 50.0)), seed);
        let [xx, xy, yy] = structure(&canvas.luminance);
        let facing = ((2.0 * xy).atan2(xx - yy) / 2.0 - tilt.to_radians()).cos().abs();
        let [mean, spread] = mean_and_spread(&canvas.luminance.view().crop(0..48, 0..48));
        // Kube and Pentland: the contrast is the slopes' spread toward the lamp, times the tangent of the slant.
        let expected = 0.2 * 1.08 / 2f32.sqrt() * facing * 50f32.to_radians().tan();
        assert!(
            (spread / mean - expected).abs() < 0.35 * expected + 0.015,
            "{} for {expected}",
            spread / mean
        );
    }
}

#[test]
fn slopes_turn_with_their_piece() {
    for seed in 0..6 {
        let options = Options { set: FeatureSet::Surface, any_rotation: true, ..GREY };
        let [p, q] = laid_ridges(options, &steady(Light::new(0.0, 45.0)), seed).slopes.unwrap();
        // The slopes of a surface have no curl.
        let curl = grid([44, 44], |y, x| {
            p.row(y)[x + 1] - p.row(y + 2)[x + 1] - q.row(y + 1)[x + 2] + q.row(y + 1)[x]
        });
        let size = grid([44, 44], |y, x| p.row(y)[x].hypot(q.row(y)[x]));
        assert!(mean_and_spread(&curl)[1] < 0.015 && (0.09..0.18).contains(&mean_and_spread(&size)[0]));
    }
}

#[test]
fn the_origin_of_a_cell_names_the_piece_that_shows_in_it() {
    let (options, grain) = (Options { colour: true, ..GREY }, random_plane([40, 40], 5));
    let classes = [0.5, 1.0, 2.0].map(|red| {
        let chroma = [red, 1.0].map(|ratio| Plane::filled([40, 40], ratio));
        let specimen = Specimen {
            photographs: vec![grain.view().into()],
            chroma: Some(chroma.each_ref().map(Plane::view)),
            ..Specimen::default()
        };
        vec![Piece::new(&specimen, options).unwrap()]
    });
    let (conditions, mut right, mut all) =
        (Conditions { cast: [0.0, 0.3], ..steady(Light::new(0.0, 45.0)) }, 0, 0);
    for seed in 0..4 {
        let montage =
            Montage::random(&classes, &[2, 0], options, &conditions, &mut Rng::with_seed(seed)).unwrap();
        let features = montage.frame.features(true, Sampling::Every);
        for (cell, origin) in
            montage.origins.iter().enumerate().filter_map(|(cell, origin)| Some((cell, (*origin)?)))
        {
            assert!(!origin.light_known && origin.class == [2, 0][origin.region]);
            let red = features.local.cell(cell)[(SET.local_sources().len() - 1) * 16];
            let blue = features.nodes.cell(features.node(cell))[SET.textures() + 1];
            right += usize::from((red > 0.0) == (origin.class == 2) && (blue - 0.3).abs() < 0.1);
            all += 1;
        }
    }
    assert!(all > 1000 && right > all * 97 / 100, "{right} of {all}");
}

#[test]
fn halved_planes_wrap_around_a_small_piece_too() {
    let (half, region) = (Plane::from_fn([7, 9], |y, x| (9 * y + x) as f32), square(40));
    let mut found = Plane::filled([SIDE / 2; 2], -1.0);
    Placement::random(&region, [14, 18], 0.0, [1.0; 2], &mut Rng::with_seed(2)).paste_halves(
        [&half],
        &region,
        [&mut found],
    );
    let (top, left) = (found[0] as usize / 9, found[0] as usize % 9);
    assert_eq!(
        found.view().crop(0..20, 0..20)[..],
        grid([20, 20], |y, x| half.row((top + y) % 7)[(left + x) % 9])
    );
}
