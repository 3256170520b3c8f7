//! The strangeness that a good part of any area exceeds with a stated chance.

use serde::{Deserialize, Serialize};

use crate::image::{Shape, View};
use crate::stats::quantile;

/// The side of a cell of the map, in pixels.
pub const CELL: usize = 4;
/// The side of the squares whose peaks are collected, in pixels. Most filters reach less far.
pub const BLOCK: usize = 64;

/// A grid of cells, cut into nearly equal blocks.
pub struct Blocks {
    grid: Shape,
    counts: Shape,
}

impl Blocks {
    /// A cell is `side` pixels across.
    pub fn new(grid: Shape, side: usize) -> Self {
        Self { grid, counts: grid.map(|len| (len * side / BLOCK).clamp(1, len)) }
    }

    /// The number of a cell's block.
    pub fn of(&self, y: usize, x: usize) -> usize {
        y * self.counts[0] / self.grid[0] * self.counts[1] + x * self.counts[1] / self.grid[1]
    }
}

/// The tail is fitted to so many of each part's highest peaks. With fewer, one unnoticed mark would set the limit.
const PEAKS_PER_PART: usize = 8;
const FEWEST_PEAKS: usize = 12;
/// Good parts also differ as wholes, which their blocks do not show. After n of them the limit is this over n higher.
const CAUTION: f32 = 0.5;
const LEAST_SCALE: f64 = 0.05;
/// Just above the strangeness of a high peak. It holds where the good parts are copies, or free of noise.
const LEAST_LIMIT: f64 = 2.5;
/// A good part is taken for flawed if the others give its peak less chance than this.
const STRAY_CHANCE: f64 = 0.0005;
/// And if it lies this far beyond. A milder flaw hardly moves the limit, and may be the material's own.
const STRAY_MARGIN: f32 = 1.25;
/// And if it is so many times the median part's.
const STRAY_FACTOR: f32 = 2.0;
/// One part in so many may be a stray.
pub const PARTS_FOR_A_STRAY: usize = 4;

/// The filters' peaks on one good part.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Peaks {
    /// The highest strangeness in each block.
    pub blocks: Vec<f32>,
    /// The pixels in those blocks, and in all of the part.
    pub area: f64,
    pub whole_area: f64,
}

impl Peaks {
    pub fn highest(&self) -> f32 {
        self.blocks.iter().copied().fold(0.0, f32::max)
    }
}

/// The highest value in each block of a map. Blocks off the part are 0, and are left out.
pub fn block_peaks(cells: View) -> Vec<f32> {
    let blocks = Blocks::new(cells.shape(), CELL);
    let mut peaks = vec![0.0_f32; blocks.counts[0] * blocks.counts[1]];
    for y in 0..cells.rows {
        for (x, &value) in cells.row(y).iter().enumerate() {
            let peak = &mut peaks[blocks.of(y, x)];
            *peak = peak.max(value);
        }
    }
    peaks.retain(|&peak| peak > 0.0);
    peaks
}

/// Of the filters. Peaks above a threshold come at a steady rate for each pixel, and their excess is exponential.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Tail {
    threshold: f64,
    scale: f64,
    /// Of the peaks that were seen above the threshold, and the pixels in which they were seen.
    count: f64,
    area: f64,
    /// The area of the largest good part.
    pub largest: f64,
    parts: usize,
}

impl Tail {
    pub fn of(parts: &[&Peaks]) -> Self {
        Self::of_highest(parts, PEAKS_PER_PART)
    }

    fn of_highest(parts: &[&Peaks], per_part: usize) -> Self {
        let mut peaks: Vec<f64> =
            parts.iter().flat_map(|part| &part.blocks).map(|&peak| peak.into()).collect();
        peaks.resize(peaks.len().max(1), 0.0);
        peaks.sort_by(|a, b| b.total_cmp(a));
        let count = (per_part * parts.len()).max(FEWEST_PEAKS).min(peaks.len() / 2).max(1);
        let threshold = peaks[count.min(peaks.len() - 1)];
        Self {
            threshold,
            scale: (peaks[..count].iter().sum::<f64>() / count as f64 - threshold).max(LEAST_SCALE),
            count: count as f64,
            area: parts.iter().map(|part| part.area).sum::<f64>().max(1.0),
            largest: parts.iter().map(|part| part.whole_area).fold(1.0, f64::max),
            parts: parts.len().max(1),
        }
    }

    /// What a good part of `area` pixels exceeds with this `chance`, even if it is of another batch.
    pub fn limit(&self, chance: f64, area: f64) -> f32 {
        self.quantile(chance, area) * (1.0 + CAUTION / self.parts as f32)
    }

    /// The same for a part like those that were seen.
    ///
    /// The scale is known from `count` peaks only. Averaged over that doubt, the exponential becomes
    /// `(1 + excess / (count * scale))^-count`.
    fn quantile(&self, chance: f64, area: f64) -> f32 {
        let ratio = (self.count * area / self.area / -(-chance).ln_1p()).max(1.0);
        let excess = self.count * self.scale * (ratio.powf(self.count.recip()) - 1.0);
        // A larger frame holds rare features that the good parts had no room for, so growth counts twice.
        let unseen = self.scale * (area / self.largest).max(1.0).ln();
        (self.threshold + excess + unseen).max(LEAST_LIMIT) as f32
    }
}

/// The positions of parts that are far stranger than the others can explain.
pub fn strays_among(parts: &[Peaks]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..parts.len()).collect();
    order.sort_by(|&a, &b| parts[b].highest().total_cmp(&parts[a].highest()));
    let suspects = if parts.len() < 3 { 0 } else { (parts.len() / PARTS_FOR_A_STRAY).max(1) };
    // From the mildest suspect up, so that two strays do not vouch for each other.
    let mildest = (0..suspects).rev().find(|&rank| {
        // Only the very highest peaks count, so that a material with a long tail is not taken for flawed.
        let others: Vec<&Peaks> = order[rank + 1..].iter().map(|&k| &parts[k]).collect();
        let part = &parts[order[rank]];
        part.highest() > STRAY_FACTOR * parts[order[parts.len() / 2]].highest()
            && part.highest() > STRAY_MARGIN * Tail::of_highest(&others, 1).quantile(STRAY_CHANCE, part.area)
    });
    order.truncate(mildest.map_or(0, |rank| rank + 1));
    order
}

/// Of a normal distribution, in standard deviations.
const QUARTILES_APART: f32 = 1.349;
/// A few parts hardly show their scatter. So it is mixed with this share of the median, which counts as so many parts.
const USUAL_SCATTER: f32 = 0.12;
const WEIGHT_OF_USUAL_SCATTER: f32 = 4.0;
/// A distance below this is no defect, however clean the good parts are. Cells have a variance of 1.
const LEAST_DISTANCE: f32 = 0.45;

/// Of the memory. A part's greatest distance is taken as normal, from quartiles that no flawed part moves.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Spread {
    median: f32,
    deviation: f32,
    largest: f64,
}

impl Spread {
    /// From the greatest distance on each of some good parts, of which the `largest` has so many pixels.
    pub fn of(mut peaks: Vec<f32>, largest: f64) -> Option<Self> {
        let count = Some(peaks.len() as f32).filter(|&count| count > 1.0)?;
        let [lower, median, upper] = [0.25, 0.5, 0.75].map(|share| quantile(&mut peaks, share));
        let squares = count * ((upper - lower) / QUARTILES_APART).powi(2)
            + WEIGHT_OF_USUAL_SCATTER * (USUAL_SCATTER * median).powi(2);
        // Student's widening, to first order.
        let deviation = (squares / (count + WEIGHT_OF_USUAL_SCATTER)).sqrt() * (1.0 + count.recip());
        Some(Self { median, deviation, largest })
    }

    /// What a good part of `area` pixels exceeds with this `chance`. As for the [`Tail`], growth counts twice.
    pub fn limit(&self, chance: f64, area: f64) -> f32 {
        let chance = chance / (area / self.largest).max(1.0).powi(2);
        // The normal quantile, by Abramowitz and Stegun's 26.2.22.
        let t = (-2.0 * chance.max(f64::MIN_POSITIVE).ln()).sqrt();
        let deviations = t - (2.30753 + 0.27061 * t) / (1.0 + 0.99229 * t + 0.04481 * t * t);
        (self.median + self.deviation * deviations as f32).max(LEAST_DISTANCE)
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::stats::random::normal;

    fn gumbel(rng: &mut Rng, blocks: usize) -> Peaks {
        let peaks = (0..blocks).map(|_| 2.0 - 0.3 * (-rng.f32().max(1e-9).ln()).ln()).collect();
        Peaks { blocks: peaks, area: blocks as f64, whole_area: blocks as f64 }
    }

    #[test]
    fn the_tail_gives_the_stated_share_and_no_more_in_a_larger_frame() {
        let mut rng = Rng::with_seed(0);
        for (area, tolerance) in [(0.1, 0.25), (1.0, 0.25), (100.0_f64, 0.75)] {
            // With Gumbel peaks in each block, the chance that a part exceeds a limit is known exactly.
            let chances = (0..300).map(|_| {
                let parts: Vec<Peaks> = (0..10).map(|_| gumbel(&mut rng, 200)).collect();
                let limit = Tail::of(&parts.iter().collect::<Vec<_>>()).quantile(0.02, 200.0 * area);
                1.0 - (-200.0 * area * (-(f64::from(limit) - 2.0) / 0.3).exp()).exp()
            });
            let ratio = chances.sum::<f64>() / 300.0 / (0.02 / area.max(1.0));
            assert!((ratio - 1.0).abs() < tolerance, "{ratio} at {area}");
        }
    }

    #[test]
    fn two_strays_do_not_vouch_for_each_other() {
        let mut rng = Rng::with_seed(0);
        let mut parts: Vec<Peaks> = (0..12).map(|_| gumbel(&mut rng, 16)).collect();
        assert!(strays_among(&parts).is_empty());
        [3, 7].iter().for_each(|&k| parts[k].blocks[..4].fill(12.0));
        assert_eq!(strays_among(&parts), [3, 7]);
    }

    #[test]
    fn the_spread_gives_the_normal_quantile_whatever_a_few_flawed_parts_do() {
        let mut rng = Rng::with_seed(0);
        let mut peaks: Vec<f32> = (0..4000).map(|_| 1.0 + 0.1 * normal(&mut rng)).collect();
        peaks[..40].fill(50.0);
        assert!((Spread::of(peaks, 1.0).unwrap().limit(0.01, 1.0) - 1.2326).abs() < 0.015);
    }
}
