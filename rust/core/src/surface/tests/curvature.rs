use nalgebra::{Matrix2, Vector2};

use super::{differences, ragged_mask, random_fields, surface};
use crate::image::Plane;
use crate::surface::{curl, curvature};
use crate::testing::{assert_close, grid};

const SHAPE: [usize; 2] = [14, 37];

/// The derivatives of p and of q, as rows. They are zero where they would read outside the mask.
fn derivatives([p, q, _]: &[Plane; 3], mask: Option<&[bool]>, y: usize, x: usize) -> Matrix2<f32> {
    let is_hole = |pixel: usize| mask.is_some_and(|mask| !mask[pixel]);
    let is_near = |pixel: usize| (pixel / SHAPE[1]).abs_diff(y) + (pixel % SHAPE[1]).abs_diff(x) <= 1;
    let is_clear = !(0..p.len()).any(|pixel| is_hole(pixel) && is_near(pixel));
    Matrix2::from([p, q].map(|slopes| differences(slopes, y, x))).transpose() * f32::from(is_clear)
}

#[test]
fn curvatures_are_the_trace_and_the_determinant_of_the_shape_operator() {
    let (fields, ragged) = (random_fields(SHAPE), ragged_mask(SHAPE));
    for mask in [None, Some(&ragged[..])] {
        let operators = grid(SHAPE, |y, x| {
            let (slope, second) =
                (Vector2::new(fields[0].row(y)[x], fields[1].row(y)[x]), derivatives(&fields, mask, y, x));
            let first_form = Matrix2::identity() + slope * slope.transpose();
            let second_form = (second + second.transpose()) / 2.0 / first_form.determinant().sqrt();
            -first_form.try_inverse().unwrap() * second_form
        });
        let [mut mean, mut gaussian] = [(); 2].map(|_| Plane::scratch(SHAPE));
        curvature(surface(&fields, mask), &mut mean, &mut gaussian).unwrap();
        assert_close(&mean, &operators.iter().map(|each| each.trace() / 2.0).collect::<Vec<_>>(), 1e-5);
        assert_close(&gaussian, &operators.iter().map(Matrix2::determinant).collect::<Vec<_>>(), 1e-5);
    }
}

#[test]
fn curl_is_a_ratio_of_sums_in_which_creases_are_compressed() {
    let (fields, mask) = (random_fields(SHAPE), ragged_mask(SHAPE));
    let all = grid(SHAPE, |y, x| derivatives(&fields, Some(&mask), y, x));
    let total =
        |of: fn(&Matrix2<f32>) -> f32| all.iter().map(|each| of(each) / (each.norm() + 0.2)).sum::<f32>();
    let expected = total(|each| (each.m12 - each.m21).abs()) / total(Matrix2::norm);
    assert_close(&[curl(surface(&fields, Some(&mask))) as f32], &[expected], 1e-5);
}
