use super::{evidence, features, labels, planted_classifier, planted_regions, survey_in_colour};
use crate::segment::partition::Partition;
use crate::segment::regions::Regions;
use crate::segment::rejection::Novelty;
use crate::segment::tuning::COARSE;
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
    assert_eq!(regions.same_label(1), [1]);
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
fn a_strange_part_of_a_region_is_rejected_alone() {
    for novelty in [2.0, 3.0] {
        let found = labels(&planted_regions(SHAPE, |_, _| 1, |_, x| if x < 26 { 0.1 } else { novelty }, 0.5));
        assert!(found.chunks(40).all(|row| row[..18] == [1; 18] && row[30..] == [-1; 10]));
    }
}

#[test]
fn a_lane_has_one_novelty_only_if_it_is_even() {
    let partition = Partition { classes: vec![0], lanes: vec![0; 16 * 40] };
    let measure = |left: f32, right: f32| {
        let shown = features(SHAPE, |_, _| 0.0, |_, x| if x < 20 { left } else { right });
        Novelty::measure(
            &planted_classifier(1),
            &shown,
            &partition,
            &[COARSE.evidence_limit],
            &survey_in_colour(),
        )
    };
    for (left, right) in [(0.1, 0.9), (2.0, 2.4)] {
        // The networks are sure, which in colour takes a twentieth off.
        let (found, mean) = (measure(left, right), 0.95 * (left + right) / 2.0);
        assert_close(&[found.of_lanes[0].unwrap(), found.of_cells[0]], &[mean; 2], 0.02);
    }
    for (left, right) in [(0.1, 1.7), (0.4, 1.8), (2.0, 8.0)] {
        let found = measure(left, right);
        assert!(found.of_lanes[0].is_none() && found.of_cells[39] > 2.0 * found.of_cells[0]);
    }
}

#[test]
fn blank_cells_have_no_class_unless_they_are_only_outside_the_mask() {
    let mut shown = features(SHAPE, |_, _| 0.0, |_, _| 0.2);
    shown.blank = grid(SHAPE, |_, x| x >= 24);
    for (outside, right) in [(None, -1), (Some(&shown.blank[..]), 2)] {
        let regions = Regions::find(
            &planted_classifier(3),
            &shown,
            evidence(SHAPE, 3, 2.0, class),
            &survey_in_colour(),
            outside,
            0.0,
        );
        assert_eq!(labels(&regions), grid(SHAPE, |_, x| if x < 24 { 2 } else { right }));
    }
}
