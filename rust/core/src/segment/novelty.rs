//! How unlike its class a place is: close up, which shows defects, and over its region, which shows strangers.

use super::appearance::REGION;
use super::measures::{FEATURES, NARROW};
use super::regions::Pose;
use super::tone::Tone;
use crate::filter::resample::{Kernel, Taps, enlarge};
use crate::filter::transpose::transposed;
use crate::image::{Plane, View};
use crate::runtime::buffer::Buffer;
use crate::runtime::parallel::map;
use crate::runtime::simd::*;
use crate::stats::labels::{score_planes, winners};
use crate::stats::smoothing::{pooled, sum_of_products};
use crate::stats::{BLOCK, Block, Gaussian};

/// The squared distances from a class at which a cell, and the mean of a region, become strange.
const CLOSE_LIMIT: f32 = 55.0;
const REGION_LIMIT: f32 = 26.5;
/// The change in a cell's log contrast at which its word counts half.
const HALF_TRUSTED: f32 = 0.15;
/// Floats for one cell's features and its weight.
const WIDTH: usize = (FEATURES + 1).next_multiple_of(LANES);

/// For each label, the mean features of its own cells around the nodes of a coarser grid, and the share of a
/// whole region that those cells fill. `members` holds each cell's label and weight.
pub(super) fn region_means(
    context: &[Plane],
    members: &[(usize, f32)],
    labels: usize,
) -> Vec<(Vec<Plane>, Plane)> {
    let [rows, cols] = context[0].shape();
    let nodes = [rows, cols].map(|len| (len - 1) / REGION + 2);
    let per_label = nodes[0] * nodes[1] * WIDTH;
    let (mut sums, mut line) = (Buffer::filled(labels * per_label, 0.0), Plane::filled([WIDTH, cols], 1.0));
    for y in 0..rows {
        context
            .iter()
            .enumerate()
            .for_each(|(feature, plane)| line.row_mut(feature).copy_from_slice(plane.row(y)));
        let (cells, down) = (transposed(line.view()), (y % REGION) as f32 / REGION as f32);
        vectorized!(simd => for (x, &(label, weight)) in members[y * cols..][..cols].iter().enumerate() {
            let (right, first) = ((x % REGION) as f32 / REGION as f32, y / REGION * nodes[1] + x / REGION);
            for (node, share) in [(0, (1.0 - down) * (1.0 - right)), (1, (1.0 - down) * right), (nodes[1], down * (1.0 - right)), (nodes[1] + 1, down * right)] {
                let sums = &mut sums[label * per_label + (first + node) * WIDTH..][..WIDTH];
                for at in steps(WIDTH) {
                    store(load(simd, cells.row(x), at).mul_add(weight * share, load(simd, sums, at)), sums, at);
                }
            }
        });
    }
    let finish = |sums: &[f32]| {
        let by_feature = transposed(View::new([nodes[0] * nodes[1], WIDTH], sums));
        let mut means: Vec<Plane> =
            (0..=FEATURES).map(|feature| View::new(nodes, by_feature.row(feature)).to_plane()).collect();
        let mut areas = means.pop().expect("the weights follow the features");
        means.iter_mut().for_each(|mean| each_lane!(mean, sum, |areas| sum / areas.max(1e-6)));
        each_lane!(&mut areas, cells, || cells * ((REGION * REGION) as f32).recip());
        (means, areas)
    };
    sums.chunks(per_label).map(finish).collect()
}

/// The squared distance to the nearest pose, by the model that `of` picks.
fn nearest(poses: &[Pose], of: impl Fn(&Pose) -> &Gaussian, features: &[Block], out: &mut Block) {
    let mut distance = [0.0; BLOCK];
    out.fill(1e9);
    for pose in poses {
        of(pose).distance(features, &mut distance);
        each_lane!(out, least, |distance| least.min(distance));
    }
}

/// The novelty of each cell, where 1 is the limit, and the evidence that it gives for "none of these".
pub(super) fn novelty(
    classes: &[&[Pose]],
    beliefs: &[Plane],
    tones: &[Tone],
    context: &[Plane],
) -> (Plane, Plane) {
    // A cell on a border mixes two classes and is like neither, which is no sign of a third.
    // Nor is a cell at the edge, which mixes the image with its mirror image.
    let [rows, cols] = beliefs[0].shape();
    let inward = |len: usize| {
        (0..len).map(move |at| ((at.min(len - 1 - at) as f32 + 0.5) / 2.5).min(1.0).max(f32::from(len < 8)))
    };
    let across: Vec<f32> = inward(cols).collect();
    let purity = |sigma: f32| {
        let nearby: Vec<Plane> = map(beliefs, |belief| pooled(belief.view(), sigma));
        let mut purity = sum_of_products(&nearby, &nearby);
        for (row, down) in purity.chunks_mut(cols).zip(inward(rows)) {
            each_lane!(row, agreement, |across| agreement.mul_add(2.0, -1.0).max(0.0) * across * down);
        }
        purity
    };
    let (mut near, far, mut close) = (purity(1.2), purity(3.0), close_up(classes, beliefs, context));
    // Nor is a cell whose contrast was taken against a neighbour of another shade.
    let glare = Tone::glare(tones, beliefs);
    each_lane!(&mut near, near, |glare| near / (glare * (HALF_TRUSTED * HALF_TRUSTED).recip() + 1.0));
    // A defect, or a step in brightness, must not make its whole region strange.
    let mut typical = Plane::scratch(close.shape());
    each_lane!(&mut typical, |close, near| {
        let (excess, pure) = (close * (2.5 * CLOSE_LIMIT).recip(), near * near);
        pure * pure * ((excess * excess * excess + 1.0).recip() * 0.9 + 0.1) + 1e-3
    });
    let wide = over_regions(classes, beliefs, context, &typical);
    each_lane!(&mut close, distance, |far| distance / (far.mul_add(-8.0, 9.0) * CLOSE_LIMIT));
    let mut evidence = Plane::scratch(close.shape());
    // A defect is small, so it must outvote the sound cells around it.
    each_lane!(&mut evidence, |close, wide, near| {
        let stranger = (ln(wide.max(1e-3)) * 4.0).max(-3.0).min(3.0) * near.mul_add(0.7, 0.3);
        stranger + (ln(close.max(1.0)) * 12.0).min(8.0)
    });
    each_lane!(&mut close, close, |wide| close.max(wide).sqrt());
    (close, evidence)
}

fn close_up(classes: &[&[Pose]], beliefs: &[Plane], context: &[Plane]) -> Plane {
    let inputs: Vec<&Plane> = context.iter().chain(beliefs).collect();
    let mut distances = score_planes(&inputs, 1, |inputs, out| {
        let ((features, beliefs), mut distance) = (inputs.split_at(FEATURES), [0.0; BLOCK]);
        out[0].fill(1e9);
        for (poses, belief) in classes.iter().zip(beliefs).filter(|(_, belief)| any_above(&belief[..], 0.01))
        {
            nearest(poses, |pose| &pose.context, features, &mut distance);
            each_lane!(&mut out[0], least, |distance, belief| belief
                .simd_gt(0.01)
                .select(least.min(distance), least));
        }
    });
    distances.remove(0)
}

/// Averaging a region removes the texture's own scatter, and leaves a stranger's steady difference.
fn over_regions(classes: &[&[Pose]], beliefs: &[Plane], context: &[Plane], weights: &Plane) -> Plane {
    let (labels, shape) = (winners(beliefs).1, weights.shape());
    let members: Vec<(usize, f32)> =
        labels.iter().map(|&label| label as usize).zip(weights.iter().copied()).collect();
    let taps = shape.map(|len| Taps::enlarging(len, 0.0, REGION, Kernel::Tent(1.0)));
    let by_label = map(
        region_means(context, &members, classes.len()).into_iter().zip(classes),
        |((means, areas), poses)| {
            let mut distance = score_planes(&means[..NARROW], 1, |features, out| {
                nearest(poses, |pose| &pose.region, features, &mut out[0])
            })
            .remove(0);
            // The mean of a small area scatters more.
            each_lane!(&mut distance, distance, |areas| distance.min(1e4)
                * areas
                * areas
                * (1.15 / REGION_LIMIT)
                / (areas + 0.15));
            let [mut total, mut weight] = [(); 2].map(|_| Plane::scratch(shape));
            enlarge(distance.view(), &taps, &mut total);
            enlarge(areas.view(), &taps, &mut weight);
            each_lane!(&mut total, total, |weight| total / weight.max(1e-6));
            total
        },
    );
    sum_of_products(&by_label, beliefs)
}
