use super::planted_regions;
use crate::image::Cells;
use crate::segment::confidence::{confidence, cues};
use crate::segment::fitted::{OF_CLASS, OF_NONE};
use crate::segment::regions::Regions;
use crate::testing::assert_close;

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
fn confidence_is_the_logistic_of_the_documented_cues() {
    let regions = regions();
    let (cues, found) = (cues(&regions), confidence(&regions));
    // A margin of 2 falls a third short of the most, which raises the novelty a little.
    let novelty: f32 = 0.6 * (0.95 + (1.2 - 0.95) / 3.0);
    let far = 100f32.ln();
    assert_close(&cues[INSIDE], &[1.0, far, far, 2.0, 0.0, novelty.ln(), (240f32 / 400.0).ln()], 0.03);
    // Of Gaussians with sigmas of 0.7 and 2 cells, 21% and 40% lie across the border.
    assert_close(&cues[BORDER][1..3], &[0.225, 0.41].map(|share: f32| -share.ln()), 0.03);
    for (cell, weights) in [(INSIDE, OF_CLASS), (BORDER, OF_CLASS), (REJECTED, OF_NONE)] {
        let odds: f32 = cues[cell].iter().zip(weights).map(|(cue, weight)| cue * weight).sum();
        assert_close(&[found[cell]], &[1.0 / (1.0 + (-odds).exp())], 1e-4);
    }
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
    assert!(changed(|regions| regions.doubt.fill(-2.0))[INSIDE] < usual[INSIDE]);
    // Novelty near its limit makes both answers less sure.
    let marginal = changed(|regions| regions.novelty.fill(1.0));
    assert!(marginal[INSIDE] < usual[INSIDE] && marginal[REJECTED] < usual[REJECTED]);
}
