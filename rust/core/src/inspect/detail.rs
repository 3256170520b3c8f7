//! How much detail one level of a plane holds, which falls at the fine levels when focus is lost.

use std::ops::Range;

use super::fields::Fields;
use super::filters::FULL_COVER;
use crate::filter::resample::weighted_sum;
use crate::image::View;
use crate::runtime::buffer::Buffer;
use crate::runtime::parallel::map;
use crate::runtime::simd::*;

/// Rows that are sampled. More would only cost time.
const ROWS: usize = 64;
/// The side of the squares that are compared. Their means hold little of a camera's noise.
const SQUARE: usize = 2;
/// Rows below a sampled one that are read with it.
const REACH: usize = 3 * SQUARE - 1;

/// The RMS difference between each square of 2 x 2 pixels and the mean of the four squares beside it.
pub struct Detail {
    /// Of the whole level.
    rows: usize,
    /// For brightness, and for each slope if there are any: the sum of the squared differences, and their count.
    sums: Vec<[f64; 2]>,
}

impl Detail {
    /// For a level of so many rows, which is then [`add`](Self::add)ed.
    pub fn new(rows: usize) -> Self {
        Self { rows, sums: Vec::new() }
    }

    pub fn of(fields: Fields) -> Self {
        let mut detail = Self::new(fields.shape()[0]);
        detail.add(fields, 0, &(0..detail.rows));
        detail
    }

    /// Takes some `rows` from `fields`, which begin at row `top` and reach a few rows further down.
    pub fn add(&mut self, fields: Fields, top: usize, rows: &Range<usize>) {
        let sampled = (0..self.rows.saturating_sub(REACH)).step_by(self.rows.div_ceil(ROWS));
        let sampled: Vec<usize> = sampled.filter(|y| rows.contains(y)).map(|y| y - top).collect();
        let added = map(fields.shown(false).planes(), |plane| sums(plane, fields.cover, &sampled));
        self.sums.resize(added.len(), [0.0; 2]);
        self.sums.as_flattened_mut().iter_mut().zip(added.as_flattened()).for_each(|(sum, new)| *sum += new);
    }

    /// Of brightness, and of the slopes if there are any.
    pub fn values(&self) -> Vec<f32> {
        let mut each = self.sums.iter().map(|[energy, count]| (energy / count.max(1.0)).sqrt() as f32);
        each.next().into_iter().chain(each.reduce(f32::hypot)).collect()
    }
}

fn sums(plane: View, cover: Option<View>, rows: &[usize]) -> [f64; 2] {
    let cols = plane.cols;
    if cols <= REACH {
        return [0.0; 2];
    }
    let squares = [(1, 1, 1.0), (0, 1, -0.25), (2, 1, -0.25), (1, 0, -0.25), (1, 2, -0.25)];
    let (mut starts, mut weights) = (Vec::new(), Vec::new());
    for (down, right, weight) in squares {
        for pixel in 0..SQUARE * SQUARE {
            starts.push((down * SQUARE + pixel / SQUARE) * cols + right * SQUARE + pixel % SQUARE);
            weights.push(weight / (SQUARE * SQUARE) as f32);
        }
    }
    let even = vec![(starts.len() as f32).recip(); starts.len()];
    let (mut differences, mut inside) = (Buffer::scratch(cols - REACH), Buffer::filled(cols - REACH, 1.0));
    let (mut energy, mut count) = (0.0, 0.0);
    for y in rows {
        weighted_sum(&plane.values[y * cols..], &starts, &weights, &mut differences);
        if let Some(cover) = cover {
            weighted_sum(&cover.values[y * cols..], &starts, &even, &mut inside);
            inside.iter_mut().for_each(|cover| *cover = f32::from(*cover > FULL_COVER));
            each_lane!(&mut differences, difference, |inside| difference * inside);
        }
        energy += dot(&differences, &differences);
        count += sum(&inside);
    }
    [energy, count]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::Plane;

    #[test]
    fn detail_is_curvature_within_the_cover() {
        // The mean of the four neighbours of a square lies 4 above it on this bowl.
        let bowl = |y: usize, x: usize| (y * y + x * x) as f32;
        let detail = |plane: &Plane, cover: Option<View>| {
            Detail::of(Fields::new(plane.view(), None, None, cover).unwrap()).values()[0]
        };
        assert!((detail(&Plane::from_fn([20, 40], bowl), None) - 4.0).abs() < 1e-3);
        let cover = Plane::from_fn([20, 40], |_, x| f32::from(x < 25));
        let cut = Plane::from_fn([20, 40], |y, x| if x < 25 { bowl(y, x) } else { 0.0 });
        assert!((detail(&cut, Some(cover.view())) - 4.0).abs() < 1e-3);
    }
}
