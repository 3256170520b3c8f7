use super::planted_regions;
use crate::image::Cells;
use crate::segment::confidence::confidence;
use crate::segment::regions::Regions;

const SHAPE: [usize; 2] = [10, 40];
/// Cells deep inside the class, on its border, and deep inside the rejected region.
const INSIDE: usize = 2;
const BORDER: usize = 23;
const REJECTED: usize = 38;

fn regions() -> Regions {
    let mut regions =
        planted_regions(SHAPE, |_, x| usize::from(x >= 24), |_, x| if x < 24 { 0.6 } else { 2.0 }, 0.5);
    assert_eq!(regions.labels, [0, -1, -1]);
    regions.beliefs = Cells::one_hot(SHAPE, &regions.winners, 3);
    regions
}

#[test]
fn each_cue_moves_confidence_the_right_way() {
    let usual = confidence(&regions());
    let changed = |change: fn(&mut Regions)| {
        let mut regions = regions();
        change(&mut regions);
        confidence(&regions)
    };
    assert!(usual[BORDER] < usual[INSIDE]);
    assert!(changed(|regions| regions.margins[0] = 0.5)[INSIDE] < usual[INSIDE]);
    // Novelty near its limit makes both answers less sure.
    let marginal = changed(|regions| regions.novelty.fill(1.0));
    assert!(marginal[INSIDE] < usual[INSIDE] && marginal[REJECTED] < usual[REJECTED]);
}

#[test]
fn a_region_that_is_very_like_two_classes_is_in_doubt_however_familiar_it_is() {
    let mut regions = regions();
    (regions.margins[0], regions.areas[0]) = (0.1, 1e4);
    regions.novelty.fill(0.1);
    assert!(confidence(&regions)[INSIDE] < 0.6);
}
