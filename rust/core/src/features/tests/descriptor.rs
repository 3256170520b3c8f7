//! The recognizer's features against their definitions, a bin or a pixel at a time.

use std::f32::consts::TAU;

use nalgebra::{Matrix2, Vector2};
use num_complex::Complex32;

use super::beside;
use crate::features::descriptor::{Descriptor, features};
use crate::features::patches::Patch;
use crate::features::power::{disc, gradient_and_albedo};
use crate::image::Plane;
use crate::testing::{assert_close, grid, plain_gaussian, random_plane, resampled_gaussian};

/// Skewed and streaked, with fields that go together, so that no feature is zero by symmetry.
fn patch(side: usize, depth: f32, masked: bool) -> Patch {
    let grain = random_plane([side; 2], 0);
    let height = plain_gaussian(&Plane::from_fn([side; 2], |y, x| grain.row(y)[x].powi(12)), 1.0);
    let fields = [(1, 0), (0, 1), (0, 0)].map(|(right, up)| {
        Plane::from_fn([side; 2], |y, x| {
            let at = |steps: isize| {
                beside(&height, [y, x], steps * right, steps * up)
                    + beside(&height, [y, x], steps * right + 1, steps * up + 2)
            };
            if right + up == 0 {
                1.0 + depth * at(0)
            } else {
                depth * (at(1) - at(-1) + 0.1 * grain.row(x)[y])
            }
        })
    });
    Patch::of_fields(fields, masked.then(|| Plane::from_fn([side; 2], |y, x| f32::from(y + 2 * x > 50))))
}

fn assert_named(found: &Descriptor, name: String, expected: f32) {
    let value = found.features[features().iter().position(|feature| feature.name == name).unwrap()];
    assert!((value - expected).abs() < 1e-3, "{name} is {value}, not {expected}");
}

/// A bin of the half plane.
struct Bin {
    /// In bands, from the centre of the first.
    place: f32,
    /// To the nearest degree, in turns for each 180.
    direction: f32,
    /// Of the gradient and of the albedo.
    powers: [f32; 2],
}

fn bins(patch: &Patch, side: usize) -> Vec<Bin> {
    let densities = gradient_and_albedo(patch, &disc(side));
    let all = grid([side + 1, side / 2], |row, ky| {
        let (right, up) = ((side / 2) as f32 - row as f32, ky as f32);
        let place = 9.0 * (48.0 * right.hypot(up) / side as f32).log(48.0 * 0.28).max(0.0);
        let direction = up.atan2(right).to_degrees().round() / 180.0;
        let powers = densities.each_ref().map(|density| density.row(row)[ky]);
        (up > 0.0 || right > 0.0).then_some(Bin { place, direction, powers })
    });
    all.into_iter().flatten().collect()
}

/// A band is a triangle of unit area, with 4% of the triangle on each side.
fn band_weights(bins: &[Bin], band: usize) -> Vec<f32> {
    let mut weights = vec![0.0; bins.len()];
    for other in (0..10).filter(|other: &usize| other.abs_diff(band) <= 1) {
        let triangle = |bin: &Bin| (1.0 - (bin.place - other as f32).abs()).max(0.0);
        let share = if other == band { 1.0 } else { 0.04 } / bins.iter().map(triangle).sum::<f32>();
        weights.iter_mut().zip(bins).for_each(|(weight, bin)| *weight += share * triangle(bin));
    }
    weights
}

#[test]
fn each_band_gives_the_levels_and_the_harmonics_of_its_bins() {
    // The shallow one is near the floors that stand for a camera's noise.
    for (side, depth) in [(64, 2.0), (128, 0.03)] {
        let patch = patch(side, depth, false);
        let (found, bins) = (Descriptor::of(&patch), bins(&patch, side));
        for band in 0..10 {
            let weights = band_weights(&bins, band);
            let harmonic = |value: &dyn Fn(&Bin) -> f32, turns: usize| -> Complex32 {
                let terms = bins.iter().zip(&weights).filter(|(_, weight)| **weight > 0.0);
                terms
                    .map(|(bin, weight)| {
                        Complex32::from_polar(weight * value(bin), TAU * turns as f32 * bin.direction)
                    })
                    .sum()
            };
            let mean = |field: usize, power: f32| harmonic(&|bin| bin.powers[field].powf(power), 0).re;
            // Less what the square grid gives a flat spectrum, and only as many as the ring has bins for.
            let radius = side as f32 * (48.0 * 0.28f32).powf(band as f32 / 9.0) / 48.0;
            let relative = |field: usize, power: f32, floor: f32, turns: usize| {
                let of_grid = harmonic(&|_| 1.0, turns) / harmonic(&|_| 1.0, 0) * mean(field, power);
                let own = harmonic(&|bin| bin.powers[field].powf(power), turns) - of_grid;
                own / (mean(field, power) + floor) * f32::from(turns as f32 <= (0.7 * radius).max(2.0))
            };
            let gradient = mean(0, 1.0).sqrt().hypot(0.004);
            for (name, expected) in [
                ("gradient level", gradient.ln()),
                ("gradient flatness", ((mean(0, 0.5) + 0.004) / gradient).ln()),
                ("first harmonic", relative(0, 1.0, 0.004 * 0.004, 1).norm()),
                ("second harmonic", relative(0, 1.0, 0.004 * 0.004, 2).norm()),
                ("albedo level", mean(1, 1.0).sqrt().hypot(0.008).ln()),
            ] {
                assert_named(&found, format!("{name}, band {band}"), expected);
            }
            for (field, floor) in [(0, 0.004), (1, 0.008 + 2.0 * mean(0, 0.5))] {
                for turns in [1, 2, 3, 7, 16] {
                    let gap = found.harmonics[(field * 10 + band) * 16 + turns - 1]
                        - relative(field, 0.5, floor, turns);
                    assert_close(&[gap.norm()], &[0.0], 1e-3);
                }
            }
        }
    }
}

struct Pixel {
    slope: f32,
    bend: f32,
    twist: f32,
    shade: f32,
}

/// About a hundred rows, picked by the golden ratio, away from the edges of the level and of its mask.
fn measured_pixels([p, q, albedo]: &[Plane; 3], cover: &Plane) -> Vec<Pixel> {
    let side = p.cols;
    let scharr = |field: &Plane, at: [usize; 2]| -> Vector2<f32> {
        let step = |i: isize| {
            Vector2::new(
                beside(field, at, 1, i) - beside(field, at, -1, i),
                beside(field, at, i, 1) - beside(field, at, i, -1),
            )
        };
        (step(-1) * 3.0 + step(0) * 10.0 + step(1) * 3.0) / 32.0
    };
    let rows = (1..side - 2).filter(|&y| (y as f32 * 0.618_034).fract() < 100.0 / side as f32);
    let places =
        rows.flat_map(|y| (1..side - 1).map(move |x| [y, x])).filter(|&[y, x]| cover.row(y)[x] > 0.9);
    let pixel = |[y, x]: [usize; 2]| {
        let second = Matrix2::from_columns(&[scharr(p, [y, x]), scharr(q, [y, x])]);
        let principal = ((second + second.transpose()) / 2.0).symmetric_eigenvalues();
        let slope = p.row(y)[x].hypot(q.row(y)[x]);
        Pixel {
            slope,
            bend: principal.sum(),
            twist: principal.max() - principal.min(),
            shade: albedo.row(y)[x],
        }
    };
    places.map(pixel).collect()
}

#[test]
fn each_level_gives_the_moments_of_its_slopes_curvatures_and_albedo() {
    /// It keeps the features of a blank patch finite.
    const FLOOR: f32 = 1e-5;
    for (side, depth, masked) in [(64, 0.03, true), (128, 2.0, false)] {
        let patch = patch(side, depth, masked);
        let softened = |plane: &Plane| resampled_gaussian(plane, 1.3, 3.0, 1);
        let halved = |plane: &Plane| resampled_gaussian(plane, 2.6, 3.0, 2);
        let cover = patch.weight.as_ref().map_or(Plane::filled([side; 2], 1.0), softened);
        let (found, middle) = (Descriptor::of(&patch), patch.fields.each_ref().map(softened));
        let levels = [
            measured_pixels(&patch.fields, &cover),
            measured_pixels(&middle, &cover),
            measured_pixels(&middle.each_ref().map(halved), &halved(&cover)),
        ];
        for (level, pixels) in levels.iter().enumerate() {
            let mean = |term: fn(&Pixel) -> f32| {
                (pixels.iter().map(|at| f64::from(term(at))).sum::<f64>() / pixels.len() as f64) as f32
            };
            let [slope, size, twist] =
                [mean(|at| at.slope), mean(|at| at.bend.abs()), mean(|at| at.twist)].map(|mean| mean + FLOOR);
            let (bend_power, shade_power) =
                (mean(|at| at.bend.powi(2)) + FLOOR * FLOOR, mean(|at| at.shade.powi(2)) + FLOOR);
            let signed_root = mean(|at| at.bend.abs().sqrt().copysign(at.bend));
            for (name, expected) in [
                ("slope", slope.ln()),
                ("bend", size.ln()),
                ("steep slopes", 2.0 * (mean(|at| at.slope.powi(2)) / slope.powi(2)).ln()),
                ("level ground", 4.0 * ((mean(|at| at.slope.sqrt()).powi(2) + FLOOR) / slope).ln()),
                ("sharp bends", (bend_power / size.powi(2)).ln()),
                ("skew of sharp bends", mean(|at| at.bend * at.bend.abs()) / bend_power),
                ("skew of gentle bends", 2.0 * signed_root / (mean(|at| at.bend.abs().sqrt()) + FLOOR)),
                ("twist over bend", 2.0 * (twist / size).ln()),
                ("sharp twists", 2.0 * ((mean(|at| at.twist.powi(2)) + FLOOR * FLOOR) / twist.powi(2)).ln()),
                ("signed bend on slopes", mean(|at| at.bend * at.slope) / (size * slope)),
                ("bend on slopes", 2.0 * mean(|at| at.bend.abs() * at.slope) / (size * slope)),
                ("signed bend on twists", mean(|at| at.bend * at.twist) / (size * twist)),
                ("bend on twists", mean(|at| at.bend.abs() * at.twist) / (size * twist)),
                ("albedo contrast", (mean(|at| at.shade.abs()) + 0.003).ln()),
                ("albedo skew", mean(|at| at.shade * at.shade.abs()) / shade_power),
                ("albedo on bends", mean(|at| at.shade * at.bend) / (shade_power * bend_power).sqrt()),
            ] {
                assert_named(&found, format!("{name}, level {level}"), expected);
            }
        }
    }
}

#[test]
fn only_noise_that_a_camera_could_give_is_blank_though_the_card_be_a_dome_under_uneven_light() {
    let is_blank = |slope_noise: f32, albedo_noise: f32, dome: f32| {
        let noise = [0, 1, 2].map(|seed| random_plane([128; 2], seed));
        let field = |i: usize, y: usize, x: usize| {
            let (right, up) = (x as f32 / 128.0, -(y as f32) / 128.0);
            [dome * right, dome * up, 1.0 + dome * right][i]
                + [slope_noise, slope_noise, albedo_noise][i] * 12f32.sqrt() * (noise[i].row(y)[x] - 0.5)
        };
        Descriptor::of(&Patch::of_fields(
            [0, 1, 2].map(|i| Plane::from_fn([128; 2], |y, x| field(i, y, x))),
            None,
        ))
        .blank
    };
    assert!(is_blank(0.08, 0.1, 0.0) && is_blank(0.01, 0.005, 0.05));
    assert!(!is_blank(0.12, 0.1, 0.0) && !is_blank(0.02, 0.055, 0.0));
}
