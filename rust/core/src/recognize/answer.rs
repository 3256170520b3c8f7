//! The answer to one query.

/// A class whose odds are lower than this is as good as ruled out. Subnormal numbers are slow.
const LEAST_LOG_ODDS: f32 = -80.0;

/// The classes in the order of their chances, and the turn from the first.
#[derive(Debug, Clone, PartialEq)]
pub struct Match {
    /// Every class with its probability, the best first. What they leave of 1 is that of none of them.
    pub ranking: Vec<(usize, f32)>,
    /// How unlike the best class the query is. At 1 it is as likely untrained as not; a blank is infinite.
    pub novelty: f32,
    /// The counter-clockwise turn from the best class's first piece, and its period, in degrees.
    pub rotation: Option<(f32, f32)>,
}

/// Sorts costs into a ranking whose probabilities are in the ratio of `exp(-cost)` and add up to `total`.
pub(super) fn ranked(costs: &[f32], total: f32) -> Vec<(usize, f32)> {
    let mut ranking: Vec<(usize, f32)> = costs.iter().copied().enumerate().collect();
    ranking.sort_unstable_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)));
    let least = ranking[0].1;
    ranking.iter_mut().for_each(|(_, value)| *value = (least - *value).max(LEAST_LOG_ODDS).exp());
    let scale = total / ranking.iter().map(|(_, odds)| odds).sum::<f32>();
    ranking.iter_mut().for_each(|(_, odds)| *odds *= scale);
    ranking
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cheapest_comes_first_and_the_chances_add_up() {
        let ranking = ranked(&[5.0 + 3f32.ln(), 5.0], 0.8);
        assert_eq!([ranking[0].0, ranking[1].0], [1, 0]);
        assert!((ranking[0].1 - 0.6).abs() < 1e-6 && (ranking[1].1 - 0.2).abs() < 1e-6);
    }
}
