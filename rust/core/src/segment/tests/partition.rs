use super::planted_judgement;
use crate::segment::partition::Partition;
use crate::testing::grid;

/// Of `count` stripes, each four cells wide. Novelty over 1 is strange.
fn of_stripes(count: usize, classes: usize, novelty: impl Fn(usize) -> f32 + Sync) -> Partition {
    let (segments, judged, _) =
        planted_judgement([8, 4 * count], classes, |_, x| x / 4 % classes, |_, x| novelty(x / 4));
    Partition::new(&segments, &judged, 1.0)
}

#[test]
fn segments_get_their_own_lanes_until_one_is_left_for_none() {
    for (stripes, classes, lanes) in [(5, 2, 5), (15, 2, 15), (40, 2, 15), (40, 16, 31)] {
        let found = of_stripes(stripes, classes, |_| 0.1);
        let of_cells: Vec<usize> = found.lanes.iter().map(|&lane| found.classes[lane]).collect();
        assert_eq!((found.classes.len(), of_cells), (lanes, grid([8, 4 * stripes], |_, x| x / 4 % classes)));
    }
}

#[test]
fn a_strange_segment_never_shares_a_lane_with_a_familiar_one() {
    let is_strange = |stripe: usize| stripe % 5 == 3;
    let found = of_stripes(60, 2, |stripe| if is_strange(stripe) { 9.0 } else { 0.1 });
    assert!((0..240).all(|x| (found.novelties[found.lanes[x]] > 1.0) == is_strange(x / 4)));
}
