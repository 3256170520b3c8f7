use super::evidence;
use crate::image::Cells;
use crate::segment::smoothing::{Potts, winners};
use crate::testing::{assert_close, cells_from, grid};

#[test]
fn on_even_evidence_beliefs_follow_the_mean_field_equation() {
    let logistic = |odds: f32| 1.0 / (1.0 + (-odds).exp());
    let evidence = evidence([3, 4], 2, 0.3, |_, _| 1);
    let (first, mut expected) = (Cells::one_hot([3, 4], &[0; 12], 2), 0.0);
    (0..3).for_each(|_| expected = logistic(0.3 + 1.5 * (2.0 * expected - 1.0)));
    let settled = Potts { sigma: 2.0, pull: 1.5, rounds: 3 }.settle(&evidence, first);
    assert_close(&settled.cell(5)[..3], &[1.0 - expected, expected, 0.0], 1e-4);
}

#[test]
fn a_speck_goes_and_a_straight_border_stays() {
    let (shape, halves) = ([10, 14], |_: usize, x: usize| usize::from(x >= 6));
    let speckled = |y: usize, x: usize| if (y, x) == (4, 2) { 1 } else { halves(y, x) };
    let settled = Potts { sigma: 1.5, pull: 8.0, rounds: 3 }
        .settle(&evidence(shape, 2, 2.0, speckled), Cells::one_hot(shape, &grid(shape, speckled), 2));
    assert_eq!(winners(&settled), grid(shape, halves));
}

#[test]
fn the_winner_is_the_first_highest_lane_of_any_vector() {
    let cells = cells_from([1, 48], 48, |_, x, lane| if lane >= x { -2.0 } else { -5.0 });
    assert_eq!(winners(&cells), (0..48).collect::<Vec<_>>());
}
