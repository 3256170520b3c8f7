//! Cast shadows, by sweeping a horizon away from the light.

use std::ops::Range;
use std::sync::OnceLock;

use fearless_simd::{i32x16, u8x16, u32x16};

use crate::buffer::Buffer;
use crate::capture::Light;
use crate::filter::transpose::{transpose_block, transposed};
use crate::parallel::{GRAIN, for_bands, for_each, spans};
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

    /// Writes the share of the light that reaches each pixel, and calls `finish(y, row)` while a row is in the
    /// cache. Each pixel is visited once, at any tilt.
    pub(super) fn light_reaching(
        &self,
        Light([right, up, z]): Light,
        out: &mut [f32],
        finish: impl Fn(usize, &mut [f32]) + Sync,
    ) {
        let (sideways, [rows, cols]) = (right.abs() > up.abs(), self.shape());
        // The sweep goes from line to line, where lines are rows, or columns for a light from the side.
        let (along, across) = if sideways { (right, -up) } else { (-up, right) };
        let height = if sideways {
            self.sideways.get_or_init(|| transposed(self.height.view()))
        } else {
            &self.height
        };
        let pace = along.abs().max(1e-6);
        let drop = z.max(0.0) / pace;
        // No shadow is longer than this many lines, so a band that starts that much early is exact.
        let lead = (self.range / drop).min(height.rows as f32) as usize + 1;
        let sweep = Sweep { height: height.view(), backward: along > 0.0, shift: across / pace, drop, lead };
        let band = (4 * lead).max(4 * GRAIN / height.cols).max(128).next_multiple_of(LANES);
        if !sideways {
            return for_each(spans(rows, band).zip(out.chunks_mut(band * cols)), |(lines, out)| {
                sweep.run(lines.clone(), |y, around| {
                    let row = &mut out[(y - lines.start) * cols..][..cols];
                    soften(around, row);
                    finish(y, row);
                });
            });
        }

        // Columns are kept as bytes in square blocks, so that neither pass strides through memory.
        let blocks_down = rows.div_ceil(LANES) | 1; // odd, to spread over the cache
        let mut blocks = Buffer::scratch(cols.div_ceil(LANES) * blocks_down * BLOCK / 4);
        let blocks: &mut [[u8; BLOCK]] = bytemuck::cast_slice_mut::<f32, u8>(&mut blocks).as_chunks_mut().0;
        for_each(spans(cols, band).zip(blocks.chunks_mut(band / LANES * blocks_down)), |(lines, blocks)| {
            sweep.run(lines.clone(), |x, around| {
                keep_column(
                    around,
                    &mut blocks[(x - lines.start) / LANES * blocks_down..][..blocks_down],
                    x % LANES,
                );
            });
        });
        for_bands(out, cols, |first, band| {
            for (top, strip) in (first..).step_by(LANES).zip(band.chunks_mut(LANES * cols)) {
                restore_rows(&blocks[top / LANES..], blocks_down, strip, cols);
                (top..).zip(strip.chunks_mut(cols)).for_each(|(y, row)| finish(y, row));
            }
        });
    }
}

/// Bytes in a block of sixteen lines by sixteen.
const BLOCK: usize = LANES * LANES;

struct Sweep<'a> {
    height: View<'a>,
    /// Whether the light lies toward the last line.
    backward: bool,
    /// How far along the line before, toward the light, a ray was; in -1..=1.
    shift: f32,
    /// How far it has fallen since.
    drop: f32,
    /// Lines before a band that can shade it.
    lead: usize,
}

impl Sweep<'_> {
    /// Calls `emit(line, around)` for each of `lines`, with the light on it and on the lines beside it.
    fn run(&self, lines: Range<usize>, mut emit: impl FnMut(usize, [&[f32]; 3])) {
        let View { rows, cols, .. } = self.height;
        let mut horizons = [(); 2].map(|_| Buffer::filled(cols + 3 * LANES, FAR_BELOW));
        let (mut sharp, mut recent) =
            (Buffer::scratch(cols + 3 * LANES), [(); 3].map(|_| Buffer::scratch(cols)));
        // Steps count from the side of the light.
        let line = |step: usize| if self.backward { rows - 1 - step } else { step };
        let wanted = if self.backward { rows - lines.end..rows - lines.start } else { lines };
        for step in wanted.start.saturating_sub(self.lead + 1)..=wanted.end {
            if step < rows {
                let [before, now] = &mut horizons;
                self.advance(self.height.row(line(step)), before, now, &mut sharp[LANES..]);
                horizons.swap(0, 1);
                (sharp[LANES - 1], sharp[LANES + cols]) = (sharp[LANES], sharp[LANES + cols - 1]);
                soften([&sharp[LANES - 1..], &sharp[LANES..], &sharp[LANES + 1..]], &mut recent[step % 3]);
            }
            if step > wanted.start {
                emit(
                    line(step - 1),
                    [step.saturating_sub(2), step - 1, step.min(rows - 1)].map(|at| &recent[at % 3][..]),
                );
            }
        }
    }

    fn advance(&self, height: &[f32], before: &[f32], now: &mut [f32], lit: &mut [f32]) {
        let (straight, beside) =
            (&before[LANES..], &before[if self.shift < 0.0 { LANES - 1 } else { LANES + 1 }..]);
        let (share, drop, now) = (self.shift.abs(), self.drop, &mut now[LANES..][..height.len()]);
        each_lane!(&mut *now, |height, straight, beside| height
            .max(straight.mul_add(1.0 - share, beside.mul_add(share, -drop))));
        each_lane!(&mut lit[..height.len()], |height, now| (height - now)
            .mul_add(PENUMBRA.recip(), 1.0)
            .max(0.0));
    }
}

/// Slopes come through a lens, so the shadows' edges are softened to match them, by weights of 1, 2 and 1.
fn soften([before, here, after]: [&[f32]; 3], out: &mut [f32]) {
    each_lane!(out, |before, here, after| here.mul_add(0.5, (before + after) * 0.25));
}

/// [`soften`] into line `index` of each block.
fn keep_column([before, here, after]: [&[f32]; 3], blocks: &mut [[u8; BLOCK]], index: usize) {
    vectorized!(simd => for (at, block) in steps(here.len()).zip(blocks) {
        let sum = load(simd, here, at).mul_add(2.0, load(simd, before, at) + load(simd, after, at));
        let (low, high) = sum.mul_add(LEVELS / 4.0, 0.5).to_int::<i32x16<_>>().bitcast::<u32x16<_>>().split();
        let (low, high) = low.narrow(high).split();
        low.narrow(high).store_slice(&mut block[index * LANES..][..LANES]);
    })
}

/// The byte for full light: a power of two, which gives back exactly 1.
const LEVELS: f32 = 128.0;

/// Turns every `stride`th block into up to sixteen rows.
fn restore_rows(blocks: &[[u8; BLOCK]], stride: usize, strip: &mut [f32], cols: usize) {
    vectorized!(simd => for (left, block) in steps(cols).zip(blocks.iter().step_by(stride)) {
        let mut columns = [splat(simd, 0.0); LANES];
        for i in 0..LANES {
            let (low, high) = u8x16::from_slice(simd, &block[i * LANES..][..LANES]).widen();
            let (low, high) = low.combine(high).widen();
            columns[i] = low.combine(high).bitcast::<i32x16<_>>().to_float::<Lanes<_>>() * LEVELS.recip();
        }
        for (lanes, row) in transpose_block(columns).into_iter().zip(strip.chunks_exact_mut(cols)) {
            store(lanes, row, left);
        }
    })
}
