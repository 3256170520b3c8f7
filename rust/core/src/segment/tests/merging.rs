use fastrand::Rng;

use super::evidence;
use crate::image::{Cells, Shape};
use crate::segment::merging::Segments;
use crate::segment::tuning::{COARSE, Tuning};
use crate::stats::components::components;
use crate::stats::random::normal;
use crate::testing::{cells_from, grid, random_plane};

/// Of single cells, by their evidence alone.
fn by_evidence(evidence: &Cells, blank: &[bool], border_cost: f32) -> Segments {
    let alike = cells_from(evidence.shape().map(|len| len / 2), 16, |_, _, _| 0.0);
    Segments::merged(&alike, evidence, blank, 1, &Tuning { border_cost, ..COARSE })
}

/// Of nodes with one class, whose appearance is `level(column)` and noise of this `spread`.
fn by_appearance(nodes: Shape, level: impl Fn(usize) -> f32, spread: f32) -> Segments {
    let (mut appearance, mut rng) = (Cells::scratch(nodes, 16), Rng::with_seed(0));
    for (at, value) in appearance.iter_mut().enumerate() {
        *value = level(at / 16 % nodes[1]) + spread * normal(&mut rng);
    }
    let evidence = evidence(nodes.map(|len| 2 * len), 2, 3.0, |_, _| 0);
    Segments::merged(&appearance, &evidence, &vec![false; evidence.count()], 2, &COARSE)
}

#[test]
fn an_island_stays_while_its_evidence_pays_for_its_border() {
    // Three nodes with evidence of 2 each, inside a border of 7.
    let (shape, island) =
        ([10, 12], |y: usize, x: usize| usize::from((2..5).contains(&y) && (3..7).contains(&x)));
    let at_cost = |cost: f32| by_evidence(&evidence(shape, 2, 2.0, island), &[false; 120], cost);
    assert_eq!(at_cost(6.0 / 7.0 - 0.01).of_cells, grid(shape, island));
    assert_eq!(at_cost(6.0 / 7.0 + 0.01).count, 1);
}

#[test]
fn every_segment_is_connected_and_every_border_that_is_left_is_worth_its_length() {
    let (shape, cost) = ([4, 6], 0.03);
    for seed in 0..20 {
        let values = random_plane([24, 16], seed);
        let evidence =
            cells_from(shape, 3, |y, x, lane| if lane < 3 { -values.row(y * 6 + x)[lane] } else { -9.0 });
        let Segments { of_cells, count } = by_evidence(&evidence, &[false; 24], cost);
        assert!(count > 1 && components(&of_cells, 6).1 == count);
        let best = |segments: &[usize]| {
            let cells = || (0..24).filter(|&cell| segments.contains(&of_cells[cell]));
            (0..3)
                .map(|class| cells().map(|cell| evidence.cell(cell)[class] / 4.0).sum())
                .fold(f32::MIN, f32::max)
        };
        let across = (0..24).filter(|cell| cell % 6 < 5).map(|cell| [cell, cell + 1]);
        let sides = across.chain((0..18).map(|cell| [cell, cell + 6]));
        let pairs: Vec<_> =
            sides.map(|pair| pair.map(|cell| of_cells[cell])).filter(|[a, b]| a != b).collect();
        for &[a, b] in &pairs {
            let length = pairs.iter().filter(|&&pair| pair == [a, b] || pair == [b, a]).count() as f32 / 2.0;
            assert!(best(&[a]) + best(&[b]) - best(&[a, b]) > cost * length - 1e-4);
        }
    }
}

#[test]
fn neighbours_of_one_class_stay_apart_if_they_look_unlike_and_noise_alone_parts_nothing() {
    let halves = by_appearance([12, 20], |x| if x < 9 { 0.0 } else { 2.0 }, 1.0);
    assert_eq!(halves.of_cells, grid([24, 40], |_, x| usize::from(x >= 18)));
    for spread in [0.0, 1.0, 3.0] {
        assert_eq!(by_appearance([12, 20], |_| 0.0, spread).count, 1);
    }
}

#[test]
fn segments_do_not_merge_across_blank_cells_which_join_the_nearer_one() {
    let (shape, blank) = ([6, 10], grid([6, 10], |_, x| (2..8).contains(&x)));
    let faint = evidence(shape, 2, 0.1, |_, x| usize::from(x >= 8));
    assert_eq!(by_evidence(&faint, &blank, 99.0).of_cells, grid(shape, |_, x| usize::from(x >= 5)));
    assert_eq!(by_evidence(&faint, &[true; 60], 99.0).count, 1);
}
