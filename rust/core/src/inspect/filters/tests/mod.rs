//! The detector's readings as a whole.

mod readings;

use nalgebra::DMatrix;
use ndarray::{Array3, s};

use super::channel::{Channel, cell_side, channels};
use super::detector::{Detector, ZONES};
use super::matched::{band_count, band_covariance};
use super::priors::{RANDOM_BLOBS, RANDOM_SPOTS};
use super::*;
use crate::image::Plane;
use crate::inspect::fields::{Fields, Pyramid};
use crate::inspect::subtraction::warp;
use crate::testing::{assert_close, grid, keys, random_plane};

fn readings(brightness: &Plane, cover: Option<&Plane>) -> Array3<f32> {
    let detector = Detector::new(vec![DMatrix::identity(3, 3); LEVELS], false, false).unwrap();
    let [rows, cols] = brightness.shape().map(|len| len.div_ceil(cell_side(0)));
    let mut out = Array3::from_elem((2 * detector.channels(0).len(), rows, cols), f32::INFINITY);
    let fields = Fields::new(brightness.view(), None, None, cover.map(Plane::view)).unwrap();
    detector.readings(0, &fields, out.view_mut()).unwrap();
    out
}

#[test]
fn every_cell_of_every_tile_is_read_in_its_place_and_those_off_the_part_are_nan() {
    for (shape, [y, x]) in [([32, 1100], [4, 250]), ([1100, 32], [250, 4])] {
        let (mut brightness, cover) =
            (random_plane(shape, 0), Plane::from_fn(shape, |y, x| f32::from(y >= 8 && x >= 4)));
        (1..3).for_each(|row| brightness.row_mut(4 * y + row)[4 * x + 1..4 * x + 3].fill(30.0));
        let found = readings(&brightness, Some(&cover));
        assert!(
            found.slice(s![.., ..2, ..]).iter().chain(found.slice(s![.., .., 0])).all(|value| value.is_nan())
        );
        assert!(found.slice(s![.., 3.., 2..]).iter().all(|value| value.is_finite()));
        let blobs = found.slice(s![..2, .., ..]);
        let strongest = blobs
            .indexed_iter()
            .filter(|(_, value)| !value.is_nan())
            .max_by(|a, b| a.1.total_cmp(b.1))
            .unwrap()
            .0;
        assert_eq!([strongest.1, strongest.2], [y, x]);
    }
}

#[test]
fn a_line_is_read_alike_in_a_mirror_and_most_in_its_own_direction() {
    let (all, grain) = (channels(0, false, false), random_plane([64, 64], 1));
    let lines: Vec<usize> =
        (0..all.len()).filter(|&index| matches!(all[index].measure, Measure::Line(_))).collect();
    let strengths = |image: &Plane| {
        let found = readings(image, None);
        let strength = |&line: &usize| {
            found.slice(s![2 * line..2 * line + 2, 6..10, 6..10]).fold(0.0, |most, &value| value.max(most))
        };
        lines.iter().map(strength).collect::<Vec<f32>>()
    };
    for quarter in 0..4 {
        let (sin, cos) = (45.0 * quarter as f32).to_radians().sin_cos();
        let image = Plane::from_fn([64, 64], |y, x| {
            // Directions turn clockwise, as rows count downward.
            let distance = (x as f32 - 31.5) * sin - (y as f32 - 31.5) * cos;
            (-distance * distance / 2.0).exp() + 0.2 * grain.row(y)[x]
        });
        let (found, mirrored) =
            (strengths(&image), strengths(&Plane::from_fn([64, 64], |y, x| image.row(y)[63 - x])));
        let own = quarter * lines.len() / 4;
        assert!(found.iter().all(|&other| other <= found[own]), "{quarter}: {found:?}");
        assert!((mirrored[(lines.len() - own) % lines.len()] / found[own] - 1.0).abs() < 0.1);
    }
}

#[test]
fn each_kind_of_part_has_a_band_for_each_of_its_fields() {
    let [brightness, p, q, red, blue] = [0, 1, 2, 3, 4].map(|seed| random_plane([24, 24], seed));
    for (relief, colour, bands) in [(false, false, 3), (true, false, 6), (false, true, 5), (true, true, 8)] {
        let fields = Fields::new(
            brightness.view(),
            relief.then(|| [p.view(), q.view()]),
            colour.then(|| [red.view(), blue.view()]),
            None,
        );
        let covariance = band_covariance(&fields.unwrap());
        assert_eq!((band_count(relief, colour), covariance.nrows()), (bands, bands));
        assert!(
            covariance.clone().cholesky().is_some()
                && Detector::new(vec![covariance; LEVELS], relief, colour).is_ok()
        );
    }
}

#[test]
fn the_mean_of_each_field_is_read_from_that_field() {
    let detector = Detector::new(vec![DMatrix::identity(5, 5); LEVELS], false, true).unwrap();
    let (level, all) = (LEVELS - 1, detector.channels(LEVELS - 1));
    let [grey, red, blue] = [0.1, 1.5, 0.6].map(|value| Plane::filled([16, 16], value));
    let fields = Fields::new(grey.view(), None, Some([red.view(), blue.view()]), None).unwrap();
    let mut found = Array3::zeros((2 * all.len(), 16, 16));
    detector.readings(level, &fields, found.view_mut()).unwrap();
    for (field, value) in [(Field::Brightness, 0.1), (Field::Red, 1.5), (Field::Blue, 0.6)] {
        let index =
            all.iter().position(|&channel| channel == Channel { field, measure: Measure::Mean }).unwrap();
        assert!((found[[2 * index, 8, 8]] - value).abs() < 1e-4, "{field:?}: {}", found[[2 * index, 8, 8]]);
    }
}

#[test]
fn a_wide_part_is_read_as_its_own_mirror_image_is() {
    // A tile of the greatest width, whose sums are taken in several blocks.
    let image = random_plane([16, 256], 3);
    let (found, mirrored) =
        (readings(&image, None), readings(&Plane::from_fn([16, 256], |y, x| image.row(y)[255 - x]), None));
    assert!(
        (&found.slice(s![..6, .., ..]) - &mirrored.slice(s![..6, .., ..;-1]))
            .iter()
            .all(|gap| gap.abs() < 1e-4)
    );
}

#[test]
fn every_band_of_a_large_template_is_moved_and_an_absurd_pose_is_refused() {
    let (sources, shape) = ([0, 1].map(|seed| random_plane([40, 1100], seed)), [37, 1090]);
    let (views, [mut first, mut second]) =
        (sources.each_ref().map(Plane::view), [(); 2].map(|_| Plane::scratch(shape)));
    warp(&views, [[1.0, 0.0, 2.0], [0.0, 1.0, 5.0]], shape, vec![&mut first, &mut second]).unwrap();
    assert!(
        [&first, &second]
            .iter()
            .zip(views)
            .all(|(found, source)| found[..] == source.crop(2..39, 5..1095)[..])
    );
    for map in [[[1.0, 0.0, 3e9], [0.0, 1.0, 0.0]], [[1.0, 0.0, 0.0], [0.0, 2.0, 0.0]]] {
        assert!(warp(&views[..1], map, shape, vec![&mut first]).is_err());
    }
}

#[test]
fn a_defect_far_down_a_tall_part_is_strange_in_its_own_cell() {
    let mut plane = Plane::filled([640, 32], 0.0);
    plane.row_mut(4 * 150 + 2)[4 * 5 + 2] = 100.0;
    // Only the first reading counts: how high the narrow blob goes.
    let scaling = |level: usize| {
        let shape = (2 * channels(level, false, false).len(), ZONES, ZONES);
        [Array3::from_shape_fn(shape, |(k, _, _)| f32::from(level + k == 0)), Array3::zeros(shape)]
    };
    let scorer =
        Scorer::new(vec![DMatrix::identity(3, 3); LEVELS], (0..LEVELS).map(scaling).collect(), false);
    let pyramid = Pyramid::new(Fields::new(plane.view(), None, None, None).unwrap());
    let found = scorer.unwrap().strangeness(&pyramid).unwrap().cells;
    assert_eq!((0..found.len()).max_by(|&a, &b| found[a].total_cmp(&found[b])), Some(150 * 8 + 5));
}

#[test]
fn a_template_is_sampled_by_keyss_kernel_under_a_large_turn_and_zoom() {
    let (source, map, mut found) =
        (random_plane([20, 20], 0), [[0.3, 0.9, -2.2], [0.8, -0.6, 11.3]], [0.0; 10 * 21]);
    warp(&[source.view()], map, [10, 21], vec![&mut found]).unwrap();
    let expected = grid([10, 21], |row, col| {
        let [y, x] = map.map(|by| by[0] * row as f64 + by[1] * col as f64 + by[2]);
        grid([20, 20], |i, j| {
            source.row(i)[j] * keys(-0.5, y as f32 - i as f32) * keys(-0.5, x as f32 - j as f32)
        })
        .iter()
        .sum()
    });
    assert_close(&found, &expected, 1e-4);
}

#[test]
fn the_least_high_peaks_are_about_those_of_a_random_surface() {
    let noise = random_plane([768, 768], 0);
    let surface = crate::filter::blurred(noise.view(), 1.5);
    let fields = Fields::new(surface.view(), None, None, None).unwrap();
    let survey = Survey::new(&[Pyramid::new(fields)]).unwrap();
    for level in 2..LEVELS {
        for (reading, [_, high]) in survey.peaks(level) {
            let least = match reading.channel.measure {
                Measure::Blob(_) => RANDOM_BLOBS[level - 2],
                Measure::Spot => RANDOM_SPOTS[level - 2],
                _ => continue,
            };
            assert!((0.7..1.4).contains(&(high / least)), "{reading:?} peaks at {high}");
        }
    }
}
