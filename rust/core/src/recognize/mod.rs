//! The name of a material and its turn, from the spectra of gradient and albedo.

mod gallery;
mod matcher;
mod rotation;
mod signature;

pub use gallery::Gallery;
pub use matcher::{Matcher, Templates, Variant};
pub use signature::Signature;

/// The answer to one query.
#[derive(Debug, Clone, PartialEq)]
pub struct Match {
    /// Every class with its probability, the best first.
    pub ranking: Vec<(usize, f32)>,
    /// The probability that the query is of none of them.
    pub unknown: f32,
    /// The counter-clockwise turn from the best class's training surface, and its period, in degrees.
    pub rotation: Option<(f32, f32)>,
}

/// Sorts costs into a ranking whose probabilities are in the ratio of `exp(-cost)` and add up to `total`.
fn ranked(costs: &[f32], total: f32) -> Vec<(usize, f32)> {
    let mut ranking: Vec<(usize, f32)> = costs.iter().copied().enumerate().collect();
    ranking.sort_unstable_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)));
    let least = ranking[0].1;
    ranking.iter_mut().for_each(|(_, value)| *value = (least - *value).max(-80.0).exp());
    let scale = total / ranking.iter().map(|(_, odds)| odds).sum::<f32>();
    ranking.iter_mut().for_each(|(_, odds)| *odds *= scale);
    ranking
}
