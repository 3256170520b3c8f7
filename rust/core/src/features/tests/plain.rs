use crate::features::plain::plain_cells;
use crate::image::Plane;
use crate::testing::{cells_from, grid};

const SHAPE: [usize; 2] = [6, 60];

/// The plain cells and the blank ones. `contrasts(row, column)` are those of a node, at levels 0 and 2.
fn found(
    contrasts: impl Fn(usize, usize) -> [f32; 2] + Sync,
    level: impl Fn(usize, usize) -> f32 + Sync,
    mut blank: Vec<bool>,
) -> [Vec<bool>; 2] {
    let nodes = cells_from(SHAPE.map(|len| len / 2), 48, |y, x, lane| match lane {
        0..4 => contrasts(y, x)[0].ln(),
        32..36 => contrasts(y, x)[1].ln(),
        _ => 9.0,
    });
    [plain_cells(&nodes, &Plane::from_fn(SHAPE, level), &mut blank), blank]
}

const NOISE: [f32; 2] = [0.02, 0.005];
const MATERIAL: [f32; 2] = [0.1, 0.1];

/// No two neighbours are alike.
fn chequered(y: usize, x: usize) -> f32 {
    1.0 + ((y + x) % 2) as f32
}

#[test]
fn a_node_is_noise_if_its_contrast_is_under_a_hundredth_and_falls_as_that_of_noise_does() {
    for (contrasts, is_noise) in
        [(NOISE, true), ([0.021, 0.009], true), ([0.019, 0.009], false), ([0.05, 0.011], false)]
    {
        let [plain, blank] =
            found(|y, x| if (y, x) == (2, 7) { contrasts } else { MATERIAL }, chequered, vec![false; 360]);
        assert_eq!(plain, grid(SHAPE, |y, x| is_noise && (y / 2, x / 2) == (2, 7)), "{contrasts:?}");
        assert!(!blank.contains(&true));
    }
}

#[test]
fn a_background_spreads_for_24_steps_through_cells_within_three_hundredths_of_its_level() {
    for (other, spreads) in [(4.11, true), (4.13, false)] {
        let is_seed = |y: usize, x: usize| (y, x) == (1, 15);
        let level = |y: usize, x: usize| if is_seed(y / 2, x / 2) { 4.0 } else { other };
        let [plain, _] = found(|y, x| if is_seed(y, x) { NOISE } else { MATERIAL }, level, vec![false; 360]);
        let steps = |y: usize, x: usize| y.abs_diff(y.clamp(2, 3)) + x.abs_diff(x.clamp(30, 31));
        assert_eq!(plain, grid(SHAPE, |y, x| steps(y, x) <= if spreads { 24 } else { 0 }));
    }
}

#[test]
fn a_blank_spreads_only_through_its_very_level_and_not_round_the_end_of_a_row() {
    for first in [0, 59] {
        let level = |_, x: usize| match x.abs_diff(first) {
            0..4 | 50.. => 1.0,
            4..7 => 1.01,
            _ => 2.0,
        };
        let [plain, blank] = found(|_, _| MATERIAL, level, grid(SHAPE, |y, x| (y, x) == (3, first)));
        assert_eq!([plain, blank], [7, 4].map(|width| grid(SHAPE, |_, x| x.abs_diff(first) < width)));
    }
}
