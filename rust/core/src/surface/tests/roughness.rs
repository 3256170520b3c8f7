use nalgebra::{DMatrix, DVector};

use super::{differences, ragged_mask, random_fields, surface};
use crate::image::Plane;
use crate::surface::{roughness, without_slow_slope, without_trend};
use crate::testing::{assert_close, grid, plain_gaussian, plane_of, random_plane};

const SHAPE: [usize; 2] = [21, 34];

/// Skewed, on a dome that leans.
fn rough_height() -> Plane {
    let grain = random_plane(SHAPE, 5);
    Plane::from_fn(SHAPE, |y, x| {
        4.0 * grain.row(y)[x].powi(3) + 0.01 * (x * y + x * x) as f32 - 0.3 * y as f32 + 9.0
    })
}

/// The Gaussian mean of the values in the mask.
fn mean_within(values: impl Fn(usize) -> f32, mask: &[bool], sigma: f32) -> Plane {
    let [total, cover] = [&values as &dyn Fn(usize) -> f32, &|_| 1.0].map(|value| {
        let masked = |pixel: usize| if mask[pixel] { value(pixel) } else { 0.0 };
        plain_gaussian(&plane_of(SHAPE, |y, x| masked(y * SHAPE[1] + x)), sigma)
    });
    Plane::from_fn(SHAPE, |y, x| total.row(y)[x] / cover.row(y)[x])
}

/// The least-squares plane. With a cut-off it is the quadric, plus the Gaussian mean of what that leaves.
fn plain_trend(z: &Plane, mask: &[bool], cutoff: Option<f32>) -> Plane {
    let terms = DMatrix::from_fn(z.len(), if cutoff.is_some() { 6 } else { 3 }, |pixel, term| {
        let (y, x) = ((pixel / SHAPE[1]) as f64, (pixel % SHAPE[1]) as f64);
        [1.0, x, y, x * x, x * y, y * y][term]
    });
    let inside = terms.map_with_location(|pixel, _, term| if mask[pixel] { term } else { 0.0 });
    let right = inside.tr_mul(&DVector::from_row_slice(z).cast());
    let form = (&terms * inside.tr_mul(&inside).lu().solve(&right).unwrap()).cast::<f32>();
    // ISO 16610-61: the filter passes half the amplitude at the cut-off.
    let sigma = cutoff.map(|cutoff| cutoff * (2f32.ln() / 2.0).sqrt() / std::f32::consts::PI);
    let waviness =
        sigma.map_or(Plane::filled(SHAPE, 0.0), |sigma| mean_within(|i| z[i] - form[i], mask, sigma));
    Plane::from_fn(SHAPE, |y, x| form[y * SHAPE[1] + x] + waviness.row(y)[x])
}

fn mean(values: impl Iterator<Item = f32>) -> f32 {
    let values: Vec<f32> = values.collect();
    values.iter().sum::<f32>() / values.len() as f32
}

#[test]
fn every_parameter_is_its_definition_on_what_the_trend_leaves() {
    let (z, mut fields) = (rough_height(), random_fields(SHAPE));
    // Some slopes lie past each end of the histograms.
    fields[0].iter_mut().for_each(|p| *p *= 2.5);
    for (masked, cutoff) in [(false, None), (true, None), (false, Some(12.0)), (true, Some(12.0))] {
        let mask = if masked { ragged_mask(SHAPE) } else { vec![true; z.len()] };
        let (surface, trend) = (surface(&fields, masked.then_some(&mask)), plain_trend(&z, &mask, cutoff));
        let (rest, mut found) =
            (grid([1, z.len()], |_, i| if mask[i] { z[i] - trend[i] } else { 0.0 }), Plane::scratch(SHAPE));
        without_trend(surface, z.view(), cutoff, &mut found).unwrap();
        assert_close(&found, &rest, 1e-3);

        let pixels = || (0..z.len()).filter(|&pixel| mask[pixel]);
        let over_area = |value: &dyn Fn(usize) -> f32| mean(pixels().map(value));
        let in_row = |pixel: usize| pixels().filter(move |other| other / SHAPE[1] == pixel / SHAPE[1]);
        let from_line = grid([1, z.len()], |_, i| rest[i] - mean(in_row(i).map(|other| rest[other])));
        let level = over_area(&|i| rest[i]);
        let moment = |power: i32| over_area(&|i| (rest[i] - level).powi(power));
        let slope = |i: usize| {
            [0, 1].map(|axis| fields[axis][i] - differences(&trend, i / SHAPE[1], i % SHAPE[1])[axis])
        };
        let squared_slope = |i: usize| slope(i)[0].powi(2) + slope(i)[1].powi(2);

        let found = roughness(surface, z.view(), cutoff).unwrap();
        for (name, found, expected) in [
            ("rms", found.rms, over_area(&|i| mean(in_row(i).map(|other| from_line[other].powi(2))).sqrt())),
            ("centre line average", found.centre_line_average, over_area(&|i| from_line[i].abs())),
            ("aasr", found.aasr, over_area(&|i| (slope(i)[0].abs() + slope(i)[1].abs()) / 2.0)),
            ("sa", found.sa, over_area(&|i| (rest[i] - level).abs())),
            ("sq", found.sq, moment(2).sqrt()),
            ("ssk", found.ssk, moment(3) / moment(2).powf(1.5)),
            ("sku", found.sku, moment(4) / moment(2).powi(2)),
            ("sdq", found.sdq, over_area(&squared_slope).sqrt()),
            ("sdr", found.sdr, over_area(&|i| (1.0 + squared_slope(i)).sqrt() - 1.0)),
        ] {
            assert!((found as f32 / expected - 1.0).abs() < 1e-4, "{name} is {found}, not {expected}");
        }
        for (axis, histogram) in found.histograms.iter().enumerate() {
            let bins: Vec<f32> = pixels().map(|i| ((slope(i)[axis] + 1.0) * 128.0).floor()).collect();
            let share = |bin: usize| mean(bins.iter().map(|&own| f32::from(own == bin as f32)));
            // Rounding may move a few slopes into the next bin.
            assert!((0..256).map(|bin| (histogram[bin] as f32 - share(bin)).abs()).sum::<f32>() < 0.01);
        }
    }
}

#[test]
fn a_single_row_has_a_trend_and_an_empty_mask_or_a_tiny_cut_off_is_refused() {
    let (ramp, fields) = (Plane::from_fn(SHAPE, |_, x| 3.0 + 0.5 * x as f32), random_fields(SHAPE));
    let one_row = grid(SHAPE, |y, _| y == 10);
    assert!(roughness(surface(&fields, Some(&one_row)), ramp.view(), None).unwrap().sq < 1e-4);
    assert!(roughness(surface(&fields, Some(&grid(SHAPE, |_, _| false))), ramp.view(), None).is_err());
    assert!(roughness(surface(&fields, None), ramp.view(), Some(1.9)).is_err());
}

#[test]
fn the_slow_slope_is_a_mean_within_the_mask_in_which_steep_slopes_count_as_45_degrees() {
    let (grain, mask) = (random_plane(SHAPE, 0), ragged_mask(SHAPE));
    let slope = Plane::from_fn(SHAPE, |y, x| 4.0 * grain.row(y)[x] - 0.1 * x as f32);
    let (slow, mut found) = (mean_within(|i| slope[i].clamp(-1.0, 1.0), &mask, 2.0), slope.view().to_plane());
    without_slow_slope(SHAPE, Some(&mask), 2.0, &mut found).unwrap();
    assert_close(&found, &grid([1, mask.len()], |_, i| slope[i] - if mask[i] { slow[i] } else { 0.0 }), 1e-4);
    assert!(without_slow_slope(SHAPE, None, 0.0, &mut found).is_err());
}
