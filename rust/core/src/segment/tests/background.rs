use super::{features, labels, planted_regions};
use crate::testing::grid;

const SHAPE: [usize; 2] = [12, 24];

/// The first labelled column of each row, where the novelty rejects the first `rejected` and the first 16 are plain.
fn first_labelled(rejected: usize, contrast: fn(usize) -> f32, outside: Option<&[bool]>) -> Vec<usize> {
    let mut regions = planted_regions(
        SHAPE,
        |_, x| usize::from(x >= rejected),
        |_, x| if x < rejected { 3.0 } else { 0.1 },
        0.5,
    );
    // Only one of the four directions has any contrast.
    let mut shown = features(SHAPE, |_, x| 4.0 * contrast(x), |_, _| 0.0);
    shown.plain = grid(SHAPE, |_, x| x < 16);
    regions.extend_background(&shown, outside);
    for (cell, &lane) in regions.winners.iter().enumerate() {
        assert!(regions.beliefs.cell(cell)[lane] > 0.5);
        assert_eq!(regions.areas[lane], regions.winners.iter().filter(|&&own| own == lane).count() as f32);
        assert_eq!(regions.novelty[cell] > 1.0, regions.labels[lane] < 0);
    }
    labels(&regions).chunks(SHAPE[1]).map(|row| row.iter().position(|&label| label >= 0).unwrap()).collect()
}

#[test]
fn a_rejected_background_takes_the_plain_cells_that_are_as_calm_as_itself() {
    assert_eq!(first_labelled(10, |_| -5.0, None), [16; 12]);
    assert_eq!(first_labelled(10, |x| [-5.0, -4.6, -4.4][x.saturating_sub(10).min(5) / 2], None), [14; 12]);
}

#[test]
fn it_leaves_a_plain_material_that_is_mostly_labelled_and_what_lies_outside_the_mask() {
    assert_eq!(first_labelled(6, |_| -5.0, None), [6; 12]);
    assert_eq!(first_labelled(10, |_| -5.0, Some(&grid(SHAPE, |_, x| x >= 13))), [13; 12]);
}
