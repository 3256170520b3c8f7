use nalgebra::{DMatrix, DVector};

use super::features;
use crate::filter::pooling::pooled_cells;
use crate::image::Cells;
use crate::segment::discriminant::{fisher, lane_means};
use crate::segment::partition::Partition;
use crate::segment::smoothing::{IMPOSSIBLE, winners};
use crate::segment::tuning::COARSE;
use crate::testing::{assert_close, cells_from, grid, random_plane};

#[test]
fn adapted_evidence_adds_the_networks_the_nearness_and_the_frames_own_discriminant() {
    let (shape, classes, draws) = ([11, 14], [2, 0, 1], random_plane([11 * 14, 32], 0));
    let lanes = grid(shape, |y, x| if y > 6 { 2 } else { usize::from(x + y > 8) });
    let draw = |y: usize, x: usize, i: usize| draws.row(y * 14 + x)[i];
    let mut shown = features([12, 14], |_, _| 0.0, |_, _| 0.0);
    shown.local =
        cells_from(shape, 16, |y, x, i| draw(y, x, i) + 0.15 * (lanes[y * 14 + x] * (i % 3)) as f32);
    shown.blank = grid(shape, |y, x| y == 4 && x > 5);
    let evidence = cells_from(shape, 16, |y, x, class| -3.0 * draw(y, x, 16 + class));
    let mut partition = Partition { classes: classes.to_vec(), lanes: lanes.clone() };
    let (found, beliefs) = partition.adapt(&shown, &evidence, &COARSE);

    // Cells well inside their region give its mean, and the covariance that all regions share.
    let nearby = pooled_cells(&Cells::one_hot(shape, &lanes, 4), 1.3);
    let weight =
        |cell: usize| f64::from(nearby.cell(cell)[lanes[cell]].powi(4) * f32::from(!shown.blank[cell]));
    let sample = |cell: usize| DVector::from_row_slice(shown.local.cell(cell)).cast::<f64>();
    let means = [0, 1, 2].map(|lane| {
        let own = || (0..lanes.len()).filter(|&cell| lanes[cell] == lane);
        own().map(|cell| sample(cell) * weight(cell)).sum::<DVector<f64>>() / own().map(weight).sum::<f64>()
    });
    let gap = |cell: usize, lane: usize| sample(cell) - &means[lane];
    let scatter: DMatrix<f64> =
        lanes.iter().enumerate().map(|(i, &lane)| gap(i, lane) * gap(i, lane).transpose() * weight(i)).sum();
    let covariance = scatter / (0..lanes.len()).map(weight).sum::<f64>() + DMatrix::identity(16, 16) * 0.002;
    let precision = covariance.try_inverse().unwrap();

    for cell in 0..lanes.len() {
        let distances = [0, 1, 2].map(|lane| gap(cell, lane).dot(&(&precision * gap(cell, lane))) as f32);
        let excess = distances.map(|distance| distance - distances.into_iter().fold(f32::MAX, f32::min));
        let expected = [0, 1, 2].map(|lane| {
            let of_frame = if shown.blank[cell] { 0.0 } else { (-0.3 * excess[lane] / 2.0).max(-6.0) };
            of_frame
                + COARSE.nearness_weight * (nearby.cell(cell)[lane] + 1e-4).ln()
                + COARSE.network_weight * evidence.cell(cell)[classes[lane]]
        });
        assert_close(&found.cell(cell)[..4], &[&expected[..], &[IMPOSSIBLE]].concat(), 2e-3);
    }
    assert_eq!(partition.lanes, winners(&beliefs));
}

#[test]
fn sixteen_regions_leave_a_lane_for_none_of_them() {
    let shape = [2, 16];
    let mut partition = Partition { classes: vec![0; 16], lanes: grid(shape, |_, x| x) };
    let shown = features(shape, |_, x| x as f32, |_, _| 0.0);
    let (evidence, beliefs) = partition.adapt(&shown, &cells_from(shape, 1, |_, _, _| 0.0), &COARSE);
    assert_eq!((evidence.cell(0)[16], beliefs.depth), (IMPOSSIBLE, 32));
}

#[test]
fn the_covariance_of_a_large_frame_comes_from_an_odd_share_of_the_cells_that_have_weight() {
    // Of 1,700 cells with weight, every third is taken. Those lie 1 from the mean, and the others 2.
    let value = |cell: usize| if cell.is_multiple_of(3) { 1.0 } else { 2.0 } * [1.0, -1.0][cell % 2];
    let cells = cells_from([1, 3400], 16, |_, x, _| value(x / 2));
    let (lanes, weights) = ([0; 3400], grid([1, 3400], |_, x| f32::from(x % 2 == 1)));
    let (_, variances) = fisher(&cells, &lanes, &weights, &lane_means(&cells, &lanes, &weights, 1), 1);
    assert_close(&variances, &[1.002; 16], 1e-4);
}
