//! Moves a photograph by a fraction of a pixel, to undo a movement of the sample.

use crate::image::{Grey, Stack};
use crate::runtime::buffer::Buffer;
use crate::runtime::error::{Result, expect_range, expect_shape};
use crate::runtime::parallel::for_bands;
use crate::runtime::simd::*;

const TAPS: usize = 4;
/// A result is saturated if saturated samples have this much of its weight.
const SPOILT: f32 = 0.02;

/// Catmull and Rom's cubic along one axis.
struct Interpolation {
    /// From a result to its first tap.
    offset: isize,
    weights: [f32; TAPS],
}

impl Interpolation {
    fn new(shift: f32) -> Self {
        let t = shift - shift.floor();
        let weights = [
            0.5 * t * (t * (2.0 - t) - 1.0),
            0.5 * (t * t * (3.0 * t - 5.0) + 2.0),
            0.5 * t * (t * (4.0 - 3.0 * t) + 1.0),
            0.5 * t * t * (t - 1.0),
        ];
        Self { offset: shift.floor() as isize - 1, weights }
    }

    /// Each tap's distance from the result, and its weight. Those of no weight would spread a NaN.
    fn taps(&self) -> impl Iterator<Item = (isize, f32)> {
        (self.offset..).zip(self.weights).filter(|&(_, weight)| weight != 0.0)
    }
}

/// A row of linear values, and how much of each comes from saturated samples.
struct Row {
    values: Buffer,
    saturated: Buffer,
}

impl Row {
    fn zeros(len: usize) -> Self {
        Self { values: Buffer::filled(len, 0.0), saturated: Buffer::filled(len, 0.0) }
    }

    /// Adds the part of `other` from `start`.
    fn add(&mut self, other: &Self, start: usize, weight: f32) {
        let (values, saturated) = (&other.values[start..], &other.saturated[start..]);
        each_lane!(&mut self.values, sum, |values| values.mul_add(weight, sum));
        each_lane!(&mut self.saturated, sum, |saturated| saturated.mul_add(weight.abs(), sum));
    }
}

/// Writes at (y, x) what lies at (y, x) + `shift` in one photograph, corrected and with its saturation marked.
///
/// Past the frame, the edge is repeated.
pub fn shifted<Out: Grey>(stack: &Stack, photograph: usize, shift: [f32; 2], out: &mut [Out]) -> Result<()> {
    let [rows, cols] = stack.shape();
    expect_shape("the output", &[out.len()], &[stack.pixels()])?;
    expect_range("the photograph", photograph as f64, photograph < stack.count(), "one of the stack")?;
    for (shift, len) in shift.into_iter().zip([rows, cols]) {
        expect_range("a shift", shift.into(), shift.abs() < len as f32, "within the frame")?;
    }
    let [down, across] = shift.map(Interpolation::new);
    let margin = across.offset.unsigned_abs() + TAPS;
    // The source row `y`, moved sideways.
    let moved_row = |y: isize| {
        let mut padded = Row::zeros(cols + 2 * margin);
        let (values, saturated) =
            (&mut padded.values[margin..][..cols], &mut padded.saturated[margin..][..cols]);
        stack.read_with_saturation(
            photograph,
            y.clamp(0, rows as isize - 1) as usize * cols,
            values,
            saturated,
        );
        for line in [&mut padded.values, &mut padded.saturated] {
            let (first, last) = (line[margin], line[margin + cols - 1]);
            line[..margin].fill(first);
            line[margin + cols..].fill(last);
        }
        let mut row = Row::zeros(cols);
        across.taps().for_each(|(tap, weight)| row.add(&padded, margin.wrapping_add_signed(tap), weight));
        row
    };
    for_bands(out, cols, |first, band| {
        let top = first as isize + down.offset;
        let sources: Vec<Row> = (top..).take(band.len() / cols + TAPS - 1).map(moved_row).collect();
        for (y, out) in band.chunks_mut(cols).enumerate() {
            let mut row = Row::zeros(cols);
            down.taps()
                .for_each(|(tap, weight)| row.add(&sources[y + (tap - down.offset) as usize], 0, weight));
            Out::encode(&mut row.values);
            for (out, (&value, &saturated)) in out.iter_mut().zip(row.values.iter().zip(&*row.saturated)) {
                *out = Out::new(value, u32::from(saturated > SPOILT));
            }
        }
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::{Clipping, Encoding, Levels};

    fn moved(levels: &[f32], shift: [f32; 2]) -> Vec<f32> {
        let stack = Stack::new(Levels::F32(levels), 1, [12, 20], Encoding::LINEAR).unwrap();
        let mut out = vec![0.0; levels.len()];
        shifted(&stack.with_clipping(Clipping::AtWhite), 0, shift, &mut out).unwrap();
        out
    }

    #[test]
    fn a_quadratic_moves_exactly_and_the_edge_repeats() {
        let scene = |y: f32, x: f32| (y * y + 0.5 * x * x + x * y) / 1000.0;
        let levels: Vec<f32> = (0..240).map(|i| scene((i / 20) as f32, (i % 20) as f32)).collect();
        let out = moved(&levels, [2.3, -3.6]);
        assert!((out[5 * 20 + 9] - scene(7.3, 5.4)).abs() < 1e-6);
        assert!((out[11 * 20] - scene(11.0, 0.0)).abs() < 1e-6);
    }

    #[test]
    fn saturation_moves_with_its_pixel() {
        let mut levels = vec![0.5; 240];
        levels[6 * 20 + 10] = 1.0;
        let marked = |shift| {
            let out = moved(&levels, shift);
            (0..240).filter(|&i| out[i].to_bits() & 1 == 1).map(|i| (i / 20, i % 20)).collect::<Vec<_>>()
        };
        assert_eq!(marked([2.0, -3.0]), [(4, 13)]);
        assert_eq!(marked([0.0, 0.5]), [(6, 8), (6, 9), (6, 10), (6, 11)]);
    }
}
