use std::f32::consts::TAU;

use super::lambert::LambertFit;
use super::*;
use crate::filter::blurred;
use crate::image::{Encoding, Levels, Light, Plane, Response, Shape, Stack, View};
use crate::stereo::fixtures::{PIXELS, Truth, dome};
use crate::surface::{Surface, slopes};
use crate::testing::{assert_close, grid, random_plane};

fn contrast(images: &[Plane], mask: Option<&[bool]>) -> Contrast {
    let levels: Vec<f32> = images.iter().flat_map(|image| image.to_vec()).collect();
    let stack = Stack::new(Levels::F32(&levels), images.len(), images[0].shape(), Encoding::LINEAR).unwrap();
    Contrast::new(&stack, mask).unwrap()
}

/// A window on one endless random texture.
fn texture(shape: Shape, [top, left]: [usize; 2]) -> Plane {
    let whole = blurred(random_plane([140, 140], 0).view(), 0.8);
    whole.view().crop(top..top + shape[0], left..left + shape[1])
}

fn sample(levels: &[f32], lights: &[Light]) -> Sample {
    Sample::new(View::new([lights.len(), PIXELS], levels), lights).unwrap()
}

#[test]
fn contrast_ignores_the_exposure_and_what_lies_outside_the_mask() {
    let (image, mask) = (texture([48, 48], [0, 0]), grid([48, 48], |_, x| x < 30));
    let dim = Plane::from_fn([48, 48], |y, x| 0.1 * image.row(y)[x]);
    let found = contrast(&[image, dim, Plane::filled([48, 48], f32::NAN)], Some(&mask));
    assert_close(&found.images[0], &found.images[1], 1e-5);
    assert!(found.images[0].row(9)[28..].iter().chain(&found.images[2][..]).all(|&value| value == 0.0));
    let products = found.products(usize::MAX);
    assert!((products[(0, 1)] / products[(0, 0)] - 1.0).abs() < 1e-4 && products[(2, 2)] == 0.0);
}

#[test]
fn a_shifted_photograph_peaks_at_its_shift_and_matches_all_over_once_that_is_undone() {
    let shape = [72, 88];
    let found =
        contrast(&[texture(shape, [20, 20]), texture(shape, [15, 29]), texture(shape, [20, 20])], None);
    let from_first = [1.0, 0.0, 0.0];
    let peak = found.peak(1, &from_first).unwrap();
    assert!(peak.step == [5, -9] && peak.height > 3.0 * peak.rival, "{peak:?}");
    let tiles = |step| found.tile_matches(1, &from_first, 0, step).unwrap();
    assert!(tiles(peak.step).iter().all(|&each| each > 0.4) && tiles([0, 0]).iter().all(|&each| each < 0.3));
    let in_place = found.fine_matches(View::new([3, 3], &from_first.repeat(3))).unwrap();
    assert!(in_place[1].abs() < 0.2 && in_place[2] > 0.999);

    let undone = found.middle([40, 40], &[[0, 0], peak.step, [0, 0]]).unwrap();
    assert_close(&undone.images[1], &undone.images[0], 0.01);
    assert!(found.middle([70, 40], &[peak.step; 3]).is_err());
}

#[test]
fn a_turned_photograph_matches_at_its_turn_alone() {
    let image = texture([60, 60], [0, 0]);
    // What lay at the right edge now lies at the top.
    let turned = Plane::from_fn([60, 60], |y, x| image.row(x)[59 - y]);
    let found = contrast(&[image, turned], None);
    for quarters in 0..4 {
        let matches = found.fine_detail().unwrap().turned_matches(&[1.0, 0.0], quarters).unwrap();
        assert_eq!([matches[0] > 0.99, matches[1] > 0.99], [quarters == 0, quarters == 1]);
    }
    assert!(found.tile_matches(1, &[1.0, 0.0], 3, [0, 0]).unwrap().iter().all(|&each| each > 0.99));
    assert!(contrast(&[texture([40, 60], [0, 0])], None).turned_matches(&[1.0], 1).is_err());
}

#[test]
fn ribs_repeat_and_have_their_gradient_across_them() {
    let ribs = |sign: f32| Plane::from_fn([96, 96], |_, x| 1.0 + 0.3 * sign * (TAU * x as f32 / 8.0).sin());
    let found = contrast(&[ribs(1.0), ribs(-1.0)], None);
    let [[across, mixed], [_, along]] = found.relief_structure();
    assert!(found.repetition(0, 5).unwrap() > 0.9 && mixed.abs() + along < 1e-3 * across);
    assert!(contrast(&[texture([96, 96], [0, 0])], None).repetition(0, 5).unwrap() < 0.2);
}

#[test]
fn a_colour_filter_shows_in_the_means_of_its_four_places() {
    let raw = Plane::from_fn([41, 41], |y, x| [0.8, 1.0, 1.0, 1.2][y % 2 * 2 + x % 2]);
    let means = contrast(&[raw], None).mosaic_means(0).unwrap().map(|mean| mean as f32);
    assert_close(&means, &[-0.2, 0.0, 0.0, 0.2], 0.01);
}

#[test]
fn only_the_true_axes_leave_no_curl() {
    let (height, [mut p, mut q]) = (texture([64, 64], [0, 0]), [(); 2].map(|_| Plane::scratch([64, 64])));
    slopes(height.view(), &mut p, &mut q).unwrap();
    for ([p, q], least) in [([&p, &q], 0), ([&q, &p], 3)] {
        let found = curls(Surface::new(p.view(), q.view(), height.view(), None).unwrap()).unwrap();
        assert!((0..4).all(|other| other == least || found[least] < 0.3 * found[other]), "{found:?}");
    }
}

#[test]
fn the_slope_of_each_photographs_light_is_found() {
    let lit = |[right, up]: [f32; 2]| {
        grid([50, 100], move |y, x| ((right * x as f32 - up * y as f32) / 100.0).exp())
    };
    let levels = [[0.2, 0.0], [-0.2, 0.0], [0.0, 0.3], [0.0, -0.3]].map(lit).concat();
    let stack = Stack::new(Levels::F32(&levels), 4, [50, 100], Encoding::LINEAR).unwrap();
    let mask = grid([50, 100], |_, x| x < 75);
    let found = light_slopes(&stack, Some(&mask), &[0, 1, 2, 3], 400).unwrap().unwrap();
    let slopes: Vec<f32> = found.slopes.as_flattened().iter().map(|&slope| slope as f32).collect();
    assert_close(&slopes, &[0.2, 0.0, -0.2, 0.0, 0.0, 0.3, 0.0, -0.3], 0.01);
    assert!((found.filled - 0.75).abs() < 0.02);
}

#[test]
fn the_quick_fit_sees_through_a_highlight_and_missing_values() {
    let lights = dome(12);
    let exact = Truth::matte().photographs(&lights);
    let mut spoiled = exact.clone();
    spoiled[..PIXELS].iter_mut().for_each(|value| *value += 2.0);
    spoiled[5 * PIXELS..6 * PIXELS].fill(f32::NAN);
    spoiled.chunks_mut(PIXELS).for_each(|image| image[0] = f32::INFINITY);
    let fit = LambertFit::new(View::new([12, PIXELS], &spoiled), &lights);
    let mut misses: Vec<f32> = fit.predicted.iter().zip(&exact).map(|(a, b)| (a - b).abs()).collect();
    assert!(crate::stats::quantile(&mut misses, 0.75) < 0.01);
    assert_eq!([fit.albedo[0], fit.predicted[0]], [0.0; 2]);
}

#[test]
fn a_dim_lamp_shows_in_its_gain_and_its_residual() {
    let lights = dome(12);
    let mut levels = Truth::matte().photographs(&lights);
    assert!(sample(&levels, &lights).misfit(Response::Linear) < 1e-3);
    levels[3 * PIXELS..4 * PIXELS].iter_mut().for_each(|value| *value *= 0.5);
    let found = sample(&levels, &lights);
    assert_close(&found.gain(3).unwrap().unwrap(), &[0.5, 0.0], 0.01);
    let residuals = found.residuals();
    assert!((0..12).all(|other| other == 3 || residuals[3] > 5.0 * residuals[other]), "{residuals:?}");
}

#[test]
fn levels_count_saturated_values_as_white() {
    let values = [0.2, f32::NAN, 0.4, 0.0, 0.1, 0.1, 0.1, 0.1, f32::NAN, f32::NAN, 0.3, 0.3];
    let found = Sample::new(View::new([3, 4], &values), &dome(3)).unwrap();
    assert_eq!((found.saturated(), found.unsolvable()), (vec![0.25, 0.0, 0.5], 0.5));
    assert_eq!(found.quantiles(0.5), [0.4, 0.1, 1.0]);
    assert!((found.means()[0] - 0.4).abs() < 1e-6);
    assert!(Sample::new(View::new([3, 4], &[0.0; 12]), &dome(3)).unwrap().shadings().is_empty());
}
