use super::{SET, features};
use crate::image::Plane;
use crate::segment::region_means::{RegionMeans, area};
use crate::testing::{assert_close, grid, plain_gaussian};

#[test]
fn a_mean_takes_nothing_from_another_region_or_from_blank_cells() {
    let (shape, lane) = ([12, 20], |y: usize, x: usize| usize::from(x >= 8 || y >= 10));
    let mut shown =
        features(shape, |_, _| 0.0, |y, x| if (y, x) == (2, 2) { 99.0 } else { [3.0, -5.0][lane(y, x)] });
    shown.blank[2 * 20 + 2] = true;
    let means = RegionMeans::new(&shown, &grid(shape, lane), 2);
    for (node, lane) in grid([6, 10], |y, x| lane(2 * y, 2 * x)).into_iter().enumerate() {
        assert_eq!(means.lane(node), lane);
        assert_close(
            &[means.mean(node), means.of_lane(lane)].map(|mean| mean[SET.textures()]),
            &[[3.0, -5.0][lane]; 2],
            1e-3,
        );
    }
    // Nodes on the border count little: 11 of the first region's 19 are clear of it.
    assert!((10.0..13.0).contains(&area(means.of_lane(0))));
}

#[test]
fn within_a_region_weights_fall_geometrically() {
    let means = RegionMeans::new(&features([2, 6], |_, _| 0.0, |_, x| x as f32), &[0; 12], 1);
    let total = 1.0 + 0.65 + 0.65 * 0.65;
    assert_close(
        &[means.mean(0)[SET.textures()], area(means.mean(0))],
        &[(2.0 * 0.65 + 4.0 * 0.65 * 0.65) / total, total],
        1e-4,
    );
    assert_close(&[means.of_lane(0)[SET.textures()], area(means.of_lane(0))], &[2.0, 3.0], 1e-4);
}

#[test]
fn a_node_near_a_plain_background_counts_little_and_the_background_itself_in_full() {
    // The lower three of eight rows of nodes are plain, and lie in the same lane.
    let mut shown = features([16, 6], |_, _| 0.0, |_, _| 0.0);
    shown.plain = grid([16, 6], |y, _| y >= 10);
    let plain = plain_gaussian(&Plane::from_fn([8, 3], |y, _| f32::from(y >= 5)), 1.0);
    let clear: f32 = plain[..15].iter().map(|share| (1.0 - share).powi(40)).sum();
    assert_close(&[area(RegionMeans::new(&shown, &[0; 96], 1).of_lane(0))], &[9.0 + clear], 1e-3);
}
