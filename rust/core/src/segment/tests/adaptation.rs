use super::{evidence, partition};
use crate::features::frame::Features;
use crate::segment::tuning::{COARSE, DETAILED, Tuning};
use crate::testing::{cells_from, grid, random_plane};

const SHAPE: [usize; 2] = [12, 24];

fn from(first: usize) -> impl Fn(usize, usize) -> usize + Sync {
    move |_, x| usize::from(x >= first)
}

/// Noisy local features, of which the first steps up by 1 at column 12. `change(values, i)` gives feature `i`.
fn stepped(change: impl Fn([f32; 2], usize) -> f32 + Sync) -> Features {
    let (mut shown, noise) = (super::features(SHAPE, |_, _| 0.0, |_, _| 0.0), random_plane([12 * 24, 2], 0));
    shown.local = cells_from(SHAPE, 16, |y, x, i| {
        let noise = noise.row(24 * y + x);
        if i < 2 { change([from(12)(y, x) as f32 + 0.3 * noise[0], noise[1]], i) } else { 0.0 }
    });
    shown
}

/// The lanes after adaptation, where the network has no opinion.
fn adapted(shown: &Features, lanes: Vec<usize>, tuning: &Tuning) -> Vec<usize> {
    let mut partition = partition(vec![2, 0], lanes);
    partition.adapt(shown, &evidence(SHAPE, 3, 0.0, |_, _| 0), tuning);
    partition.lanes
}

#[test]
fn a_border_moves_to_where_the_frame_changes_and_stays_there() {
    for tuning in [&COARSE, &DETAILED] {
        for start in [11, 12, 13] {
            assert_eq!(
                adapted(&stepped(|values, i| values[i]), grid(SHAPE, from(start)), tuning),
                grid(SHAPE, from(12))
            );
        }
    }
}

#[test]
fn a_change_is_found_under_a_far_larger_one_that_the_features_share() {
    // Neither feature shows the step by itself, and both lie far from zero. Their difference shows it.
    let shown = stepped(|[step, common], i| 40.0 + 30.0 * common + [step, 0.0][i]);
    assert_eq!(adapted(&shown, grid(SHAPE, from(11)), &COARSE), grid(SHAPE, from(12)));
}

#[test]
fn what_blank_cells_hold_changes_nothing() {
    let [usual, spoiled] = [0.0, 90.0].map(|garbage| {
        let mut shown = stepped(|values, i| values[i]);
        shown.blank = grid(SHAPE, |y, x| y < 3 && x > 8);
        (0..12 * 24)
            .filter(|&cell| shown.blank[cell])
            .for_each(|cell| shown.local.cell_mut(cell).fill(garbage));
        adapted(&shown, grid(SHAPE, from(11)), &COARSE)
    });
    assert_eq!(usual, spoiled);
}

#[test]
fn where_the_frame_shows_nothing_a_border_follows_the_network() {
    let mut partition = partition(vec![2, 0], grid(SHAPE, from(11)));
    let class = |_: usize, x: usize| if x >= 12 { 0 } else { 2 };
    partition.adapt(&stepped(|_, _| 0.0), &evidence(SHAPE, 3, 8.0, class), &DETAILED);
    assert_eq!(partition.lanes, grid(SHAPE, from(12)));
}

#[test]
fn beliefs_add_up_to_one_and_sixteen_regions_leave_a_lane_for_none_of_them() {
    let mut partition = partition(vec![0; 16], grid(SHAPE, |_, x| x % 16));
    let beliefs =
        partition.adapt(&stepped(|values, i| values[i]), &evidence(SHAPE, 1, 0.0, |_, _| 0), &COARSE);
    for cell in beliefs.chunks(beliefs.depth) {
        assert!((cell[..16].iter().sum::<f32>() - 1.0).abs() < 1e-4 && cell[16] < 1e-6);
    }
}
