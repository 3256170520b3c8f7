use ndarray::Array2;

use crate::filter::resample::{Kernel, Taps, enlarge};
use crate::image::Plane;
use crate::stats::labels::{label_pixels, present, score_planes};
use crate::testing::{grid, random_plane};

#[test]
fn every_cell_is_scored_from_its_own_features() {
    let [a, b] = [0, 1].map(|seed| random_plane([45, 51], seed));
    let found = score_planes(&[&a, &b], 3, |features, scores| {
        for (k, scores) in scores.iter_mut().enumerate() {
            *scores = std::array::from_fn(|i| features[0][i] + k as f32 * features[1][i]);
        }
    });
    for (k, plane) in found.iter().enumerate() {
        assert_eq!(plane[..], grid([1, a.len()], |_, cell| a[cell] + k as f32 * b[cell]));
    }
}

#[test]
fn each_pixel_gets_the_label_of_the_highest_enlarged_score() {
    // Each class wins around a centre of its own, so most squares of pixels have only a few rivals.
    let (pixels, labels, centres) = ([200, 270], [3, -1, 0, 9, 4, 7], random_plane([6, 2], 2));
    let cone = |k: usize| {
        Plane::from_fn([28, 37], |y, x| {
            -(y as f32 - 28.0 * centres.row(k)[0]).hypot(x as f32 - 37.0 * centres.row(k)[1])
        })
    };
    let (scores, taps) =
        ((0..6).map(cone).collect::<Vec<_>>(), pixels.map(|len| Taps::enlarging(len, 1.5, 8, Kernel::Cubic)));
    let mut found = Array2::from_elem(pixels, 99);
    label_pixels(&scores, &labels, &taps, found.view_mut());

    let mut enlarged = [(); 6].map(|_| Plane::scratch(pixels));
    scores.iter().zip(&mut enlarged).for_each(|(cells, out)| enlarge(cells.view(), &taps, out));
    for (pixel, label) in found.iter().enumerate() {
        let own = enlarged[labels.iter().position(|known| known == label).unwrap()][pixel];
        assert!(enlarged.iter().all(|rival| rival[pixel] < own + 1e-4));
    }
}

#[test]
fn a_plane_that_wins_a_single_cell_is_present() {
    assert_eq!(present(&[4.0, 1.0, 3.0, 3.0, 4.0], 6), [1, 3, 4]);
}
