use super::{differences, ragged_mask, random_fields, surface};
use crate::image::{Plane, Shape};
use crate::surface::{height, prediction_error, slopes};
use crate::testing::{assert_close, grid, mean_and_spread, plain_gaussian, random_plane};

/// The last two are cut into several bands of rows and strips of columns.
const SHAPES: [Shape; 7] = [[1, 9], [9, 1], [2, 2], [7, 12], [12, 19], [35, 1100], [400, 90]];

/// Checks the height of random slopes.
fn assert_least_squares(shape: Shape, mask: Option<&[bool]>) {
    let mut fields = random_fields(shape);
    // Stereo has failed here. The slope counts as one of 80 degrees.
    fields[0][shape[0] * shape[1] - 2] = 1e6;
    let (mut z, inside) = (Plane::scratch(shape), |pixel: usize| mask.is_none_or(|mask| mask[pixel]));
    height(surface(&fields, mask), &mut z).unwrap();

    // At the least sum of squares, the errors of the edges around each pixel cancel.
    let (cols, mut pulls) = (shape[1], vec![0.0; z.len()]);
    let rightward = (0..z.len()).filter(|a| a % cols + 1 < cols).map(|a| (a, a + 1, &fields[0]));
    let upward = (cols..z.len()).map(|a| (a, a - cols, &fields[1]));
    for (a, b, slope) in rightward.chain(upward).filter(|&(a, b, _)| inside(a) && inside(b)) {
        let error = z[b] - z[a] - (slope[a].min(5.67) + slope[b].min(5.67)) / 2.0;
        (pulls[a], pulls[b]) = (pulls[a] - error, pulls[b] + error);
    }
    assert_close(&pulls, &vec![0.0; z.len()], if mask.is_some() { 0.02 } else { 2e-4 });
    assert!(z.view().mean().abs() < 1e-4 && (0..z.len()).all(|pixel| inside(pixel) || z[pixel] == 0.0));
}

#[test]
fn the_height_is_a_least_squares_fit_to_the_mean_slope_between_neighbours() {
    for shape in SHAPES {
        assert_least_squares(shape, None);
        if shape[0] > 9 {
            assert_least_squares(shape, Some(&ragged_mask(shape)));
        }
    }
}

#[test]
fn so_it_is_wherever_the_edge_of_the_mask_lies() {
    let masks: [fn(usize, usize) -> bool; 6] = [
        |y, x| y.abs_diff(20) > 2 || x.abs_diff(100) > 3,
        |y, x| (y, x) != (0, 0) && (y, x) != (40, 149),
        |y, x| y.abs_diff(25) < 9 && x.abs_diff(70) < 69,
        |y, _| !(10..30).contains(&y),
        |y, x| x % 50 != 20 && y % 13 != 5,
        |y, x| (y + x) % 2 == 0,
    ];
    for mask in masks {
        assert_least_squares([41, 150], Some(&grid([41, 150], mask)));
    }
}

#[test]
fn slopes_are_central_differences_at_any_size() {
    for shape in SHAPES {
        let (z, [mut p, mut q]) = (random_plane(shape, 0), [(); 2].map(|_| Plane::scratch(shape)));
        slopes(z.view(), &mut p, &mut q).unwrap();
        assert_close(&p, &grid(shape, |y, x| differences(&z, y, x)[0]), 1e-6);
        assert_close(&q, &grid(shape, |y, x| differences(&z, y, x)[1]), 1e-6);
    }
}

#[test]
fn the_interior_is_where_a_filter_sees_little_of_the_outside_unless_that_leaves_too_little() {
    let (shape, fields) = ([30, 70], random_fields([30, 70]));
    assert!(surface(&fields, None).interior().is_none());
    // Of 28 columns the interior keeps 8, and of 25 it would keep less than a quarter.
    for (width, is_thin) in [(50, false), (28, false), (25, true)] {
        let mask = grid(shape, |_, x| (10..10 + width).contains(&x));
        let cover = plain_gaussian(&surface(&fields, Some(&mask)).weight().unwrap(), 6.0);
        let expected = grid([1, mask.len()], |_, i| f32::from(mask[i] && (is_thin || cover[i] > 0.95)));
        assert_eq!(surface(&fields, Some(&mask)).interior().unwrap()[..], expected);
    }
}

#[test]
fn the_error_of_a_prediction_and_the_variance_are_means_over_the_mask() {
    let ([actual, predicted, _], mask) = (random_fields([70, 90]), ragged_mask([70, 90]));
    let inside = || (0..mask.len()).filter(|&pixel| mask[pixel]);
    let [error, _] =
        mean_and_spread(&inside().map(|i| (actual[i] - predicted[i]).powi(2)).collect::<Vec<_>>());
    let [_, spread] = mean_and_spread(&inside().map(|i| actual[i]).collect::<Vec<_>>());
    let found = prediction_error(actual.view(), predicted.view(), Some(&mask)).unwrap();
    assert_close(&found.map(|value| value as f32), &[error, spread * spread], 1e-5);
}
