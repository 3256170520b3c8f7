use super::{SET, evidence, features, labels, planted_classifier, planted_regions, survey_in_colour};
use crate::segment::conditions::Survey;
use crate::segment::novelty::width;
use crate::segment::partition::Partition;
use crate::segment::region_means::{RegionMeans, area};
use crate::segment::regions::Regions;
use crate::segment::rejection::Novelty;
use crate::segment::tuning::COARSE;
use crate::testing::{assert_close, cells_from, grid};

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

/// Of a frame that is all one lane, of whose class the networks are sure.
fn of_one_lane(novelty: impl Fn(usize, usize) -> f32 + Sync) -> Novelty {
    let (partition, shown) =
        (Partition { classes: vec![0], lanes: vec![0; 16 * 40] }, features(SHAPE, |_, _| 0.0, novelty));
    Novelty::measure(
        &planted_classifier(1),
        &shown,
        &partition,
        &[COARSE.evidence_limit],
        &survey_in_colour(),
    )
}

#[test]
fn a_lane_has_one_novelty_only_if_it_is_even() {
    let measure = |left: f32, right: f32| of_one_lane(|_, x| if x < 20 { left } else { right });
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

#[test]
fn a_cells_novelty_is_that_of_the_mean_around_the_first_of_four_nodes_and_grows_with_indecision() {
    // The first lane is uneven and the second is even. Their border splits groups of four nodes.
    let lanes = grid(SHAPE, |y, x| usize::from(x >= 18 + y / 6 * 4));
    let mut shown = features(SHAPE, |_, _| 0.0, |y, x| 0.1 * ((y + x) as f32 / 9.0).exp());
    shown.blank[43] = true;
    let means = RegionMeans::new(&shown, &lanes, 2);
    let (partition, margins) = (Partition { classes: vec![0, 0], lanes }, [COARSE.evidence_limit, -1.0]);
    let found = Novelty::measure(&planted_classifier(1), &shown, &partition, &margins, &survey_in_colour());
    let expected = grid(SHAPE, |y, x| {
        let (own, first) = (y / 2 * 20 + x / 2, y / 4 * 40 + x / 4 * 2);
        let mean = means.mean(if means.lane(first) == means.lane(own) { first } else { own });
        let novelty = mean[SET.textures()] * (area(mean) / (area(mean) + 2.0)).sqrt();
        let local = novelty * [0.95, 1.2][means.lane(own)];
        // A part of an even lane counts only where it is a tenth stranger than the whole.
        let seen = found.of_lanes[means.lane(own)].map_or(local, |whole| whole.max(local / 1.1));
        if (y, x) == (1, 3) { 10.0 } else { seen }
    });
    assert!(matches!(found.of_lanes[..], [None, Some(_)]));
    assert_close(&found.of_cells, &expected, 1e-2);
}

#[test]
fn a_strange_lane_is_uneven_if_much_of_it_is_familiar_and_a_speck_leaves_a_lane_even() {
    assert_eq!(of_one_lane(|_, x| if x < 10 { 0.8 } else { 1.22 }).of_lanes, [None]);
    let speck = of_one_lane(|y, x| if y < 2 && x < 2 { 14.0 } else { 0.3 });
    assert!(speck.of_lanes[0].is_some_and(|whole| whole < 0.5) && speck.of_cells[0] > 1.2);
}

#[test]
fn doubt_is_the_evidence_for_a_cells_class_and_regions_of_one_class_know_each_other() {
    let class = |_: usize, x: usize| usize::from((12..26).contains(&x));
    let shown = features(SHAPE, |y, x| class(y, x) as f32, |_, _| 0.2);
    // One cell of the middle region prefers the other class.
    let clear = evidence(SHAPE, 2, 3.0, |y, x| if (y, x) == (8, 19) { 0 } else { class(y, x) });
    let weaker = cells_from(SHAPE, 2, |y, x, lane| 0.9 * clear.cell(y * 40 + x)[lane]);
    let regions = Regions::find(&planted_classifier(2), &shown, weaker, &survey_in_colour(), None, 0.5);
    assert_close(&regions.doubt, &grid(SHAPE, |y, x| if (y, x) == (8, 19) { -2.7 } else { 0.0 }), 1e-6);
    let [left, middle, right] = [0, 19, 39].map(|cell| regions.winners[cell]);
    assert!(
        left != right && regions.same_label(left).contains(&right) && regions.same_label(middle) == [middle]
    );
}

#[test]
fn in_grey_indecision_does_not_raise_the_novelty() {
    let (partition, mut classifier) =
        (Partition { classes: vec![0], lanes: vec![0; 16 * 40] }, planted_classifier(1));
    // An offset in the first texture makes every place somewhat strange.
    classifier.familiar[0][0].whitener.0.row_mut(width(SET))[16] = 1.0;
    let (shown, grey) =
        (features(SHAPE, |_, _| 0.0, |_, _| 5.0), Survey { told: [0.0; 16], ..survey_in_colour() });
    let [sure, undecided] = [COARSE.evidence_limit, 0.0]
        .map(|margin| Novelty::measure(&classifier, &shown, &partition, &[margin], &grey).of_cells[0]);
    assert!(sure == undecided && (0.9..1.0).contains(&sure), "{sure}");
}
