use super::evidence;
use crate::filter::pooling::pooled_cells;
use crate::filter::resample::Kernel;
use crate::image::Cells;
use crate::segment::smoothing::{Potts, first_beliefs, winners};
use crate::testing::{assert_close, cells_from, grid};

#[test]
fn on_even_evidence_beliefs_follow_the_mean_field_equation() {
    let logistic = |odds: f32| 1.0 / (1.0 + (-odds).exp());
    let evidence = evidence([3, 4], 2, 0.3, |_, _| 1);
    let (first, mut expected) = (first_beliefs(&evidence, 2.0), logistic(2.0 * 0.3));
    assert_close(&first.cell(5)[..3], &[1.0 - expected, expected, 0.0], 1e-4);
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

#[test]
fn the_first_beliefs_average_the_evidence_over_less_than_the_neighbours_reach() {
    let evidence = evidence([3, 14], 2, 0.8, |_, x| usize::from(x >= 6));
    let (found, nearby) = (first_beliefs(&evidence, 2.5), pooled_cells(&evidence, 1.5));
    for cell in 0..evidence.count() {
        let odds = 2.0 * (nearby.cell(cell)[1] - nearby.cell(cell)[0]);
        assert_close(&[found.cell(cell)[1]], &[1.0 / (1.0 + (-odds).exp())], 1e-4);
    }
}

#[test]
fn past_the_frames_edge_its_last_cells_are_repeated() {
    // Only the first row and the first column speak for class 1.
    let evidence = evidence([20, 20], 2, 1.0, |y, x| usize::from(y == 0 || x == 0));
    let (_, weights) = Kernel::Pool(1.5).around(0.0);
    let inward: f32 = weights[weights.len() / 2 + 1..].iter().sum();
    let odds = 2.0 * (1.0 - 2.0 * inward * inward);
    assert_close(&[first_beliefs(&evidence, 2.5).cell(0)[1]], &[1.0 / (1.0 + (-odds).exp())], 1e-4);
}
