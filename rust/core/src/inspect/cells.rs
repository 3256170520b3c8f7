//! From the pixels of a tile to its cells, and averages over those cells that lie on the part.

use super::tile::{Core, Tile};
use crate::filter::{blurred, blurred_within};
use crate::image::{Plane, Shape};
use crate::runtime::simd::*;

/// What a cell keeps of its pixels.
#[derive(Debug, Clone, Copy)]
pub(super) enum Pool {
    Highest,
    /// Minus the lowest.
    Deepest,
    MeanSize,
}

/// The grid of cells on one tile.
pub(super) struct Cells {
    pub shape: Shape,
    /// Pixels along the side of a cell: 1, 2 or 4.
    side: usize,
    /// The share of each cell that lies on the part.
    pub cover: Option<Plane>,
}

impl Cells {
    pub fn new(tile: &Tile, side: usize, inside: Option<&Plane>) -> Self {
        let mut cells = Self { shape: tile.shape().map(|len| len.div_ceil(side)), side, cover: None };
        cells.cover = inside.map(|inside| cells.pooled(inside, Pool::MeanSize));
        cells
    }

    /// One value for each cell.
    pub fn pooled<'a>(&self, pixels: impl Into<Core<'a>>, pool: Pool) -> Plane {
        self.pooled_core(&pixels.into(), pool)
    }

    fn pooled_core(&self, pixels: &Core, pool: Pool) -> Plane {
        let share = pixels.row_step as f32 / (self.side * self.side) as f32;
        let mut out = Plane::scratch(self.shape);
        macro_rules! reduce {
            ($side:literal) => {
                vectorized!(simd => match pool {
                    Pool::Highest => reduce::<_, $side>(simd, pixels, &mut out, Highest, 1.0),
                    Pool::Deepest => reduce::<_, $side>(simd, pixels, &mut out, Lowest, -1.0),
                    Pool::MeanSize => reduce::<_, $side>(simd, pixels, &mut out, TotalSize, share),
                })
            };
        }
        match self.side {
            1 => reduce!(1),
            2 => reduce!(2),
            _ => reduce!(4),
        }
        out
    }

    /// The mean of the cells on the part.
    pub fn mean(&self, cells: &Plane) -> f32 {
        match &self.cover {
            Some(cover) => (dot(cells, cover) / sum(cover).max(f64::MIN_POSITIVE)) as f32,
            None => cells.view().mean() as f32,
        }
    }

    /// Their Gaussian mean around each cell. `sigma` is in pixels of the level.
    pub fn around(&self, cells: &Plane, sigma: f32) -> Plane {
        let sigma = sigma / self.side as f32;
        match &self.cover {
            Some(cover) => blurred_within(cells.view(), cover.view(), sigma),
            None => blurred(cells.view(), sigma),
        }
    }

    /// Beside the tile's edge, [`Self::around`] counts cells twice and so is noisier. This scales that noise back.
    pub fn even_out_noise(&self, deviations: &mut Plane, sigma: f32) {
        let [down, across] = self.shape.map(|len| -> Vec<f32> {
            let distance = |index: usize| (index.min(len - 1 - index) as f32 + 0.5) * self.side as f32;
            // A mirrored Gaussian's variance is 1 + exp(-(distance / sigma)^2) times the plain one's.
            (0..len).map(|index| (1.0 + (-(distance(index) / sigma).powi(2)).exp()).sqrt().recip()).collect()
        });
        for (row, down) in deviations.chunks_mut(self.shape[1]).zip(down) {
            row.iter_mut().zip(&across).for_each(|(value, across)| *value *= down * across);
        }
    }

    /// The mean size of the pixels that lie on the part, in each cell.
    pub fn activity<'a>(&self, pixels: impl Into<Core<'a>>) -> Plane {
        let mut activity = self.pooled(pixels, Pool::MeanSize);
        if let Some(cover) = &self.cover {
            let one_pixel = ((self.side * self.side) as f32).recip();
            each_lane!(&mut activity, old, |cover| old / cover.max(one_pixel));
        }
        activity
    }
}

/// How values become one. Closures would not inherit the instruction set.
trait Reduction: Copy {
    #[inline(always)]
    fn start<S: Simd>(self, value: Lanes<S>) -> Lanes<S> {
        value
    }
    fn join<S: Simd>(self, a: Lanes<S>, b: Lanes<S>) -> Lanes<S>;
}

#[derive(Clone, Copy)]
struct Highest;
#[derive(Clone, Copy)]
struct Lowest;
#[derive(Clone, Copy)]
struct TotalSize;

impl Reduction for Highest {
    #[inline(always)]
    fn join<S: Simd>(self, a: Lanes<S>, b: Lanes<S>) -> Lanes<S> {
        a.max(b)
    }
}

impl Reduction for Lowest {
    #[inline(always)]
    fn join<S: Simd>(self, a: Lanes<S>, b: Lanes<S>) -> Lanes<S> {
        a.min(b)
    }
}

impl Reduction for TotalSize {
    #[inline(always)]
    fn start<S: Simd>(self, value: Lanes<S>) -> Lanes<S> {
        value.abs()
    }

    #[inline(always)]
    fn join<S: Simd>(self, a: Lanes<S>, b: Lanes<S>) -> Lanes<S> {
        a + b
    }
}

/// Sixteen cells at a time: first down their rows, then between neighbouring lanes.
#[inline(always)]
fn reduce<S: Simd, const SIDE: usize>(
    simd: S,
    pixels: &Core,
    out: &mut Plane,
    how: impl Reduction,
    gain: f32,
) {
    let (cols, depth) = (out.cols, SIDE / pixels.row_step);
    for (y, out) in out.chunks_mut(cols).enumerate() {
        for x in steps(cols) {
            let corner = y * depth * pixels.stride + x * SIDE;
            let mut columns = [splat(simd, 0.0); SIDE];
            for down in 0..depth {
                let run = &pixels.values[corner + down * pixels.stride..][..SIDE * LANES];
                for k in 0..SIDE {
                    let value = how.start(load(simd, run, k * LANES));
                    columns[k] = if down == 0 { value } else { how.join(columns[k], value) };
                }
            }
            for round in 1..=SIDE.ilog2() {
                for k in 0..SIDE >> round {
                    let (left, right) = (columns[2 * k], columns[2 * k + 1]);
                    columns[k] = how.join(left.unzip_low(right), left.unzip_high(right));
                }
            }
            store(columns[0] * gain, out, x);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_keep_the_extremes_and_the_mean_size_of_their_pixels() {
        let source = Plane::from_fn([24, 72], |y, x| ((y * 31 + x * 17) % 23) as f32 - 9.0);
        let tile = Tile { rows: 0..24, cols: 0..72 };
        for side in [1, 2, 4] {
            let (cells, pixels) = (Cells::new(&tile, side, None), tile.read(source.view()));
            let found =
                [Pool::Highest, Pool::Deepest, Pool::MeanSize].map(|pool| cells.pooled(&pixels, pool));
            for (y, x) in (0..24 / side).flat_map(|y| (0..72 / side).map(move |x| (y, x))) {
                let own = source.view().crop(y * side..(y + 1) * side, x * side..(x + 1) * side);
                let highest = |sign: f32| own.iter().map(|value| sign * value).fold(f32::MIN, f32::max);
                let size = own.iter().map(|value| value.abs()).sum::<f32>() / own.len() as f32;
                assert_eq!(
                    found.each_ref().map(|plane| plane.row(y)[x]),
                    [highest(1.0), highest(-1.0), size]
                );
            }
        }
    }

    #[test]
    fn noise_is_evened_out_up_to_the_corners() {
        let cells = Cells::new(&Tile { rows: 0..48, cols: 0..64 }, 4, None);
        // White noise adds the squares of each cell's weights.
        let mut variances = vec![0.0; 12 * 16];
        for impulse in 0..12 * 16 {
            let mut spread =
                cells.around(&Plane::from_fn([12, 16], |y, x| f32::from(16 * y + x == impulse)), 6.0);
            cells.even_out_noise(&mut spread, 6.0);
            variances
                .iter_mut()
                .zip(spread.iter())
                .for_each(|(variance, weight)| *variance += weight * weight);
        }
        assert!(variances.iter().all(|variance| (variance / variances[6 * 16 + 8] - 1.0).abs() < 0.01));
    }

    #[test]
    fn what_lies_off_the_part_does_not_dilute_a_mean() {
        let tile = Tile { rows: 0..32, cols: 0..32 };
        let inside = tile.read(Plane::from_fn([32, 32], |_, x| f32::from(x < 18)).view());
        let cells = Cells::new(&tile, 4, Some(&inside));
        let activity = cells.activity(&inside);
        assert!((cells.mean(&activity) - 1.0).abs() < 1e-6);
        assert!((cells.around(&activity, 8.0).row(3)[4] - 1.0).abs() < 1e-4);
    }
}
