//! Cast shadows, by sweeping a horizon away from the light.

use std::ops::Range;
use std::sync::OnceLock;

use ndarray::{ArrayViewMut2, Axis};

use crate::buffer::Buffer;
use crate::capture::Light;
use crate::filter::transpose::{transpose_block, transposed};
use crate::parallel::{GRAIN, for_each, spans};
use crate::plane::{Plane, Shape, View};
use crate::simd::*;

/// How far below the horizon, in pixels, a point is wholly dark.
const PENUMBRA: f32 = 0.15;
const FAR_BELOW: f32 = -1e9;

/// A height map in pixels, made ready to cast shadows.
pub struct Relief {
    height: Plane,
    sideways: OnceLock<Plane>,
    range: f32,
}

impl Relief {
    /// Pixels outside `mask` cast no shadow.
    pub fn new(height: View, mask: Option<&[bool]>) -> Self {
        let mut height = height.to_plane();
        let (low, high) = vectorized!(simd => {
            let (mut low, mut high) = (splat(simd, height[0]), splat(simd, height[0]));
            for at in steps(height.len()) {
                let lanes = load(simd, &height, at.min(height.len().saturating_sub(LANES)));
                (low, high) = (low.min(lanes), high.max(lanes));
            }
            (low.reduce_min(), high.reduce_max())
        });
        for (value, &inside) in height.iter_mut().zip(mask.unwrap_or_default()) {
            *value = if inside { *value } else { low };
        }
        Self { height, sideways: OnceLock::new(), range: high - low }
    }

    pub fn shape(&self) -> Shape {
        self.height.shape()
    }

    /// Writes the share of the light that reaches each pixel. Each is visited once, at any tilt.
    pub(super) fn light_reaching(&self, Light([right, up, z]): Light, out: &mut [f32]) {
        let sideways = right.abs() > up.abs();
        // The sweep goes from line to line, where lines are rows, or columns for a light from the side.
        let (along, across) = if sideways { (right, -up) } else { (-up, right) };
        if along.abs() < 1e-3 * z {
            return out.fill(1.0);
        }
        let height = if sideways {
            self.sideways.get_or_init(|| transposed(self.height.view()))
        } else {
            &self.height
        };
        let sweep = Sweep {
            height: height.view(),
            backward: along > 0.0,
            shift: across / along.abs(),
            drop: z.max(0.0) / along.abs(),
        };
        // No shadow is longer than this many lines, so a band that starts that much early is exact.
        let longest = (self.range / sweep.drop).min(height.rows as f32) as usize + 1;
        let band = (4 * longest).max(4 * GRAIN / height.cols).max(128).next_multiple_of(LANES);
        let mut out = ArrayViewMut2::from_shape(self.shape(), out).expect("the caller checked the shape");
        let parts = out.axis_chunks_iter_mut(Axis(sideways.into()), band);
        for_each(spans(height.rows, band).zip(parts), |(lines, out)| {
            sweep.run(lines, longest, sideways, out)
        });
    }
}

struct Sweep<'a> {
    height: View<'a>,
    /// Whether the light lies toward the last line.
    backward: bool,
    /// How far along the line before, toward the light, a ray was; in -1..=1.
    shift: f32,
    /// How far it has fallen since.
    drop: f32,
}

impl Sweep<'_> {
    fn run(&self, lines: Range<usize>, lead: usize, sideways: bool, mut out: ArrayViewMut2<f32>) {
        let cols = self.height.cols;
        let stride = (cols.div_ceil(LANES) | 1) * LANES;
        let mut horizons = [(); 2].map(|_| Buffer::filled(cols + 3 * LANES, FAR_BELOW));
        let mut strip = Buffer::filled(LANES * stride, 0.0);
        let mut rows: Vec<&mut [f32]> =
            out.rows_mut().into_iter().filter_map(|row| row.into_slice()).collect();
        let (first, last) = match self.backward {
            true => (lines.start, self.height.rows.min(lines.end + lead)),
            false => (lines.start.saturating_sub(lead), lines.end),
        };
        for step in 0..last - first {
            let line = if self.backward { last - 1 - step } else { first + step };
            let (inside, local) = (lines.contains(&line), line.wrapping_sub(lines.start));
            let lit = if inside && !sideways {
                &mut *rows[local]
            } else {
                &mut strip[local % LANES * stride..][..cols]
            };
            let [before, now] = &mut horizons;
            self.advance(self.height.row(line), before, now, lit);
            horizons.swap(0, 1);
            let completes = if self.backward {
                local % LANES == 0
            } else {
                local % LANES == LANES - 1 || line + 1 == last
            };
            if inside && sideways && completes {
                write_columns(&strip, stride, &mut rows, local / LANES * LANES);
            }
        }
    }

    fn advance(&self, height: &[f32], before: &[f32], now: &mut [f32], lit: &mut [f32]) {
        let (straight, beside) =
            (&before[LANES..], &before[if self.shift < 0.0 { LANES - 1 } else { LANES + 1 }..]);
        let (share, now) = (self.shift.abs(), &mut now[LANES..]);
        vectorized!(simd => for at in steps(height.len()) {
            let (ground, beside) = (load(simd, height, at), load(simd, beside, at));
            let horizon = load(simd, straight, at).mul_add(1.0 - share, beside.mul_add(share, -self.drop));
            store(horizon.max(ground), now, at);
            store((ground - horizon).mul_add(PENUMBRA.recip(), 1.0).max(0.0).min(1.0), lit, at);
        });
        now[height.len()] = FAR_BELOW;
    }
}

/// Writes sixteen lines as columns, from column `first`.
fn write_columns(strip: &[f32], stride: usize, rows: &mut [&mut [f32]], first: usize) {
    vectorized!(simd => for (block, rows) in rows.chunks_mut(LANES).enumerate() {
        let mut lines = [splat(simd, 0.0); LANES];
        for i in 0..LANES {
            lines[i] = load(simd, strip, i * stride + block * LANES);
        }
        for (lanes, row) in transpose_block(lines).into_iter().zip(rows) {
            store(lanes, row, first);
        }
    })
}
