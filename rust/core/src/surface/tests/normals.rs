use crate::image::Plane;
use crate::surface::*;
use crate::testing::{assert_close, random_plane};

#[test]
fn normals_of_any_length_give_their_slopes_unless_they_are_short() {
    let [p, q] =
        [0, 1].map(|seed| Plane::from_fn([1, 200], |_, x| 6.0 * random_plane([1, 200], seed)[x] - 3.0));
    let mut unit = [0.0; 600];
    normals(Surface::new(p.view(), q.view(), p.view(), None).unwrap(), &mut unit).unwrap();
    for (length, is_present) in [(0.26, true), (1.0, true), (255.0, true), (0.24, false)] {
        let ([mut found_p, mut found_q], mut present) = ([[9.0; 200]; 2], [!is_present; 200]);
        slopes_of_normals(&unit, [length, 0.0], [&mut found_p, &mut found_q], &mut present).unwrap();
        assert_eq!(present, [is_present; 200]);
        for (found, truth) in [(found_p, &p), (found_q, &q)] {
            assert_close(&found, if is_present { truth } else { &[0.0; 200] }, 1e-4);
        }
    }
}

#[test]
fn a_normal_at_the_horizon_gets_a_steep_finite_slope_and_one_below_it_none() {
    let levels = [3.0, -4.0, -0.01, 3.0, -4.0, -0.03, f32::INFINITY, 0.0, 1.0];
    let ([mut p, mut q], mut present) = ([[9.0; 3]; 2], [true; 3]);
    slopes_of_normals(&levels, [1.0, 0.0], [&mut p, &mut q], &mut present).unwrap();
    assert_eq!(present, [true, false, false]);
    assert_close(&[p, q].concat(), &[-600.0, 0.0, 0.0, 800.0, 0.0, 0.0], 0.1);
}
