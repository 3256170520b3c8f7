use super::*;
use crate::testing::{assert_close, grid};

const SHAPE: [usize; 2] = [16, 40];

fn class(_: usize, x: usize) -> usize {
    if x < 24 { 2 } else { 1 }
}

#[test]
fn regions_know_their_labels_areas_and_margins() {
    let regions = planted_regions(SHAPE, class, |_, _| 0.3, 0.5);
    assert_eq!(labels(&regions), grid(SHAPE, |y, x| class(y, x) as i16));
    assert_eq!(regions.labels, [2, 1, -1]);
    assert_close(&regions.areas, &[16.0 * 24.0, 16.0 * 16.0, 0.0], 0.0);
    assert_close(&regions.margins, &[2.0, 2.0, 0.0], 1e-5);
    assert_eq!(regions.alike()[1], [1]);
}

#[test]
fn a_region_is_rejected_once_its_novelty_passes_a_half_over_the_strictness() {
    for (novelty, strictness, rejected) in
        [(0.9, 0.5, false), (1.15, 0.5, true), (0.6, 1.0, true), (1.8, 0.25, false), (9.0, 0.0, false)]
    {
        let regions = planted_regions(SHAPE, class, |_, x| if x < 24 { 0.2 } else { novelty }, strictness);
        let right = if rejected { -1 } else { 1 };
        assert_eq!(
            labels(&regions),
            grid(SHAPE, |_, x| if x < 24 { 2 } else { right }),
            "{novelty} at {strictness}"
        );
    }
}

#[test]
fn a_segment_is_more_novel_if_the_network_is_less_sure_of_it_than_usual() {
    let (shown, whole) =
        (features(SHAPE, |_, _| 0.0, |_, _| 0.8), Segments { of_cells: vec![0; 640], count: 1 });
    let [sure, usual, undecided] = [3.0, PLANTED_LEAD, 0.1].map(|lead| {
        let evidence = evidence(SHAPE, 3, lead, |_, _| 1);
        Judgement::new(&planted_classifier(3), &whole, (&shown, &evidence), &[], &survey_in_colour(), false)
            .novelties[0]
    });
    assert!(sure < usual && usual < undecided);
    assert_close(&[usual], &[0.8], 0.03);
}

#[test]
fn a_cell_that_changes_sides_takes_the_novelty_of_its_new_region() {
    let (segments, judged, evidence) =
        planted_judgement(SHAPE, 3, class, |_, x| if x < 24 { 0.2 } else { 3.0 });
    let mut partition = Partition::new(&segments, &judged, 1.0);
    partition.lanes.swap(23, 24);
    let beliefs = partition.members(SHAPE);
    let regions = Regions::new(partition, beliefs, &evidence, &planted_classifier(3), 1.0);
    assert_eq!(labels(&regions)[22..26], [2, -1, 2, -1]);
    assert!(
        labels(&regions)
            .iter()
            .zip(&regions.novelty[..])
            .all(|(&label, &novelty)| (label < 0) == (novelty > 1.0))
    );
}

#[test]
fn the_background_has_no_class_but_outside_the_mask_and_the_areas_follow() {
    let mut regions = planted_regions(SHAPE, class, |_, _| 0.3, 0.5);
    regions.label_background(&grid(SHAPE, |y, _| (y < 4).then_some(7.0)), &grid(SHAPE, |y, _| y == 0));
    assert_eq!(
        labels(&regions),
        grid(SHAPE, |y, x| if (1..4).contains(&y) { -1 } else { class(y, x) as i16 })
    );
    assert_eq!((&regions.areas[..], regions.novelty[50]), (&[13.0 * 24.0, 13.0 * 16.0, 3.0 * 40.0][..], 7.0));
}

#[test]
fn a_margin_is_the_lead_of_a_lanes_mean_evidence_over_its_best_rival_up_to_a_limit() {
    let evidence = cells_from([1, 3], 3, |_, x, class| {
        *[[0.0, -1.0, -5.0], [-1.0, -3.0, 0.0], [-7.0, 0.0, -9.0]][x].get(class).unwrap_or(&IMPOSSIBLE)
    });
    let partition = partition(vec![0, 1], vec![0, 0, 1]);
    let beliefs = partition.members([1, 3]);
    let regions = Regions::new(partition, beliefs, &evidence, &planted_classifier(3), 1.0);
    assert_eq!(regions.margins, [1.5, 3.0, 0.0]);
}
