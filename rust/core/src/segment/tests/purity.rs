use super::features;
use crate::segment::purity::purities;
use crate::testing::grid;

const SHAPE: [usize; 2] = [12, 24];

#[test]
fn a_node_counts_whole_inside_its_region_little_beside_another_and_not_at_all_if_blank() {
    let mut shown = features(SHAPE, |_, _| 0.0, |_, _| 0.0);
    shown.blank[0] = true;
    let found = purities(&shown, &grid(SHAPE, |_, x| usize::from(x >= 12)), &[]);
    for (x, &purity) in found.row(3).iter().enumerate() {
        assert!(if (5..7).contains(&x) { purity < 0.25 } else { (purity - 1.0).abs() < 1e-4 }, "{x}");
    }
    assert_eq!(found[0], 0.0);
}

#[test]
fn a_background_shows_further_than_another_region() {
    let (shown, beyond) = (features(SHAPE, |_, _| 0.0, |_, _| 0.0), grid(SHAPE, |_, x| x >= 12));
    let found = purities(&shown, &grid(SHAPE, |_, x| usize::from(x >= 12)), &beyond);
    assert!(found.row(3)[4] < 0.25 && found.row(3)[0] > 0.99);
}
