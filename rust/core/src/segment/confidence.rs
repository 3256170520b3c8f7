//! The chance that a label is right: a logistic regression on simulated montages, of what makes labels wrong.

use crate::image::Plane;
use crate::runtime::parallel::map;
use crate::runtime::simd::*;
use crate::stats::labels::winners;
use crate::stats::smoothing::{pooled, sum_of_products};

/// For each context cell, by how much the evidence nearby favours its own label over any other trained class.
pub(super) fn margin(evidence: &[Plane], labels: &[i16], beliefs: &[Plane]) -> Plane {
    let chosen = winners(beliefs).1;
    let mut own = Plane::filled(chosen.shape(), 0.0);
    let mut rival = Plane::filled(chosen.shape(), -super::regions::MOST_EVIDENCE);
    for (class, evidence) in evidence.iter().enumerate() {
        let index =
            labels.iter().position(|&label| label as usize == class).map_or(-1.0, |index| index as f32);
        each_lane!(&mut own, own, |evidence, chosen| chosen.simd_eq(index).select(evidence, own));
        each_lane!(&mut rival, rival, |evidence, chosen| chosen
            .simd_eq(index)
            .select(rival, rival.max(evidence)));
    }
    each_lane!(&mut own, own, |rival| own - rival);
    pooled(own.view(), 2.0)
}

/// From the final scores, the margin and the novelty, all on fine cells.
pub(super) fn confidence(scores: &[Plane], labels: &[i16], margin: &Plane, novelty: &Plane) -> Plane {
    let chosen = winners(scores).1;
    let members: Vec<Plane> = map(0..scores.len(), |index| {
        let mut member = Plane::scratch(chosen.shape());
        each_lane!(&mut member, |chosen| chosen
            .simd_eq(index as f32)
            .select(splat(chosen.simd, 1.0), splat(chosen.simd, 0.0)));
        member
    });
    // The share of the neighbourhood that has another label is a measure of the distance to a border.
    let [close, wide] = [1.5, 4.5]
        .map(|sigma| sum_of_products(&members, &map(&members, |member| pooled(member.view(), sigma))));
    let rejected = if labels.last() == Some(&-1) { (labels.len() - 1) as f32 } else { -1.0 };
    let mut out = Plane::scratch(chosen.shape());
    each_lane!(&mut out, |chosen, close, wide, margin, novelty| {
        let inward = ln(-close + 1.02).mul_add(-0.76, ln(-wide + 1.02) * -0.35);
        let strange = ln(novelty.max(0.3).min(3.0));
        let (as_none, as_class) =
            (strange.mul_add(1.37, -0.32), strange.mul_add(-3.36, margin.mul_add(0.58, -2.82)));
        (exp(-(inward + chosen.simd_eq(rejected).select(as_none, as_class))) + 1.0).recip()
    });
    out
}
