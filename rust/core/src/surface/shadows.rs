//! Cast shadows, by sweeping a horizon away from the light.

use std::ops::Range;
use std::sync::OnceLock;

use fearless_simd::{i32x16, u8x16, u16x16, u32x16};

use crate::filter::transpose::{transpose_block, transposed};
use crate::image::{Light, Plane, Shape, View};
use crate::runtime::buffer::Buffer;
use crate::runtime::memory;
use crate::runtime::parallel::{GRAIN, for_bands, for_each, for_rows, spans};
use crate::runtime::simd::*;

/// How far below the horizon, in pixels, a point is wholly dark.
const PENUMBRA: f32 = 0.15;
/// The horizon where nothing stands.
const FAR_BELOW: f32 = -1e9;
/// The level of the highest point.
const TOP_LEVEL: f32 = u16::MAX as f32;
/// A band of work has this many times the lines that it must sweep before it starts, and at least so many.
const BAND_PER_LEAD: usize = 4;
const SHORTEST_BAND: usize = 128;

/// The light on a line's pixels, and on those before and after them.
type Around<'a> = [&'a [f32]; 3];

/// A height map in pixels, made ready to cast shadows.
pub struct Relief {
    upright: Lines,
    sideways: OnceLock<Lines>,
    /// The height of one level.
    unit: f32,
}

/// Heights in sixteen bits, since memory bounds the sweep. Each line is padded to whole vectors.
struct Lines {
    levels: Vec<[u16; LANES]>,
    rows: usize,
    cols: usize,
}

impl Lines {
    /// Keeps `(height - lowest) / unit`.
    fn new(height: View, lowest: f32, unit: f32) -> Self {
        let View { rows, cols, .. } = height;
        let mut levels = memory::zeroed::<[u16; LANES]>(rows * cols.div_ceil(LANES));
        for_rows(&mut levels, cols.div_ceil(LANES), |y, line| {
            vectorized!(simd => for (at, levels) in steps(cols).zip(line) {
                let level = ((load(simd, height.row(y), at) - lowest) * unit.recip()).max(0.0).min(TOP_LEVEL) + 0.5;
                let (low, high) = level.to_int::<i32x16<_>>().bitcast::<u32x16<_>>().split();
                low.narrow(high).store_slice(levels);
            })
        });
        Self { levels, rows, cols }
    }

    fn line(&self, y: usize) -> &[[u16; LANES]] {
        &self.levels[y * self.cols.div_ceil(LANES)..][..self.cols.div_ceil(LANES)]
    }

    fn transposed(&self) -> Self {
        let height = Plane::from_fn([self.rows, self.cols], |y, x| self.line(y).as_flattened()[x].into());
        Self::new(transposed(height.view()).view(), 0.0, 1.0)
    }
}

impl Relief {
    /// Pixels outside `mask` cast no shadow.
    pub fn new(height: View, mask: Option<&[bool]>) -> Self {
        let values = height.values;
        let (low, high) = vectorized!(simd => {
            let (mut low, mut high) = (splat(simd, values[0]), splat(simd, values[0]));
            for at in steps(values.len()) {
                let lanes = load(simd, values, at.min(values.len().saturating_sub(LANES)));
                (low, high) = (low.min(lanes), high.max(lanes));
            }
            (low.reduce_min(), high.reduce_max())
        });
        let unit = (high - low).max(PENUMBRA) / TOP_LEVEL;
        let mut upright = Lines::new(height, low, unit);
        let lines = upright.levels.chunks_mut(height.cols.div_ceil(LANES));
        for (line, mask) in lines.zip(mask.unwrap_or_default().chunks(height.cols)) {
            line.as_flattened_mut()
                .iter_mut()
                .zip(mask)
                .for_each(|(level, &inside)| *level *= u16::from(inside));
        }
        Self { upright, sideways: OnceLock::new(), unit }
    }

    /// Rows and columns.
    pub fn shape(&self) -> Shape {
        [self.upright.rows, self.upright.cols]
    }

    /// Calls `shade(y, lit, row)` for each row of `out`, with the share of the light that reaches its pixels.
    /// Each pixel is visited once, at any tilt.
    pub(super) fn light_reaching(
        &self,
        Light([right, up, z]): Light,
        out: &mut [f32],
        shade: impl Fn(usize, &[f32], &mut [f32]) + Sync,
    ) {
        let (sideways, [rows, cols]) = (right.abs() > up.abs(), self.shape());
        // The sweep goes from line to line, where lines are rows, or columns for a light from the side.
        let (along, across) = if sideways { (right, -up) } else { (-up, right) };
        let height =
            if sideways { self.sideways.get_or_init(|| self.upright.transposed()) } else { &self.upright };
        let pace = along.abs().max(1e-6);
        let drop = z.max(0.0) / pace / self.unit;
        // No shadow is longer than this many lines, so a band that starts that much early is exact.
        let lead = (TOP_LEVEL / drop).min(height.rows as f32) as usize + 1;
        let sharpness = self.unit / PENUMBRA;
        let sweep = Sweep { height, backward: along > 0.0, shift: across / pace, drop, sharpness, lead };
        let band = (BAND_PER_LEAD * lead.max(GRAIN / height.cols)).max(SHORTEST_BAND).next_multiple_of(LANES);
        if !sideways {
            return for_each(spans(rows, band).zip(out.chunks_mut(band * cols)), |(lines, out)| {
                let mut lit = Buffer::scratch(cols);
                sweep.run(lines.clone(), |y, [before, here, after]| {
                    each_lane!(&mut lit, |before, here, after| soften(before, here, after));
                    shade(y, &lit, &mut out[(y - lines.start) * cols..][..cols]);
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
            let width = (cols.div_ceil(LANES) | 1) * LANES;
            let mut lit = Buffer::scratch(LANES * width);
            for (top, strip) in (first..).step_by(LANES).zip(band.chunks_mut(LANES * cols)) {
                restore_rows(&blocks[top / LANES..], blocks_down, &mut lit, width);
                for (y, (lit, row)) in (top..).zip(lit.chunks(width).zip(strip.chunks_mut(cols))) {
                    shade(y, lit, row);
                }
            }
        });
    }
}

/// Bytes in a block of sixteen lines by sixteen.
const BLOCK: usize = LANES * LANES;

struct Sweep<'a> {
    height: &'a Lines,
    /// Whether the light lies toward the last line.
    backward: bool,
    /// How far along the line before, toward the light, a ray was; in -1..=1.
    shift: f32,
    /// How far it has fallen since, in levels.
    drop: f32,
    /// The share of the light that is lost for each level below the horizon.
    sharpness: f32,
    /// Lines before a band that can shade it.
    lead: usize,
}

impl Sweep<'_> {
    /// Calls `emit(line, light)` for each of `lines`. The light is softened across the lines, and comes three
    /// times: shifted back by a pixel, in place, and shifted on.
    fn run(&self, lines: Range<usize>, mut emit: impl FnMut(usize, Around)) {
        let Lines { rows, cols, .. } = *self.height;
        let padded = cols.next_multiple_of(LANES) + 2 * LANES;
        let mut horizons = [(); 2].map(|_| Buffer::filled(padded, FAR_BELOW));
        let (mut recent, mut soft) = ([(); 2].map(|_| Buffer::filled(padded, 1.0)), Buffer::scratch(padded));
        // Steps count from the side of the light.
        let line = |step: usize| if self.backward { rows - 1 - step } else { step };
        let wanted = if self.backward { rows - lines.end..rows - lines.start } else { lines };
        for step in wanted.start.saturating_sub(self.lead + 1)..=wanted.end {
            let ([before, now], [older, old]) = (&mut horizons, &mut recent);
            if step < rows {
                self.advance(self.height.line(line(step)), before, now, [older, old], &mut soft[LANES..]);
                horizons.swap(0, 1);
                recent.swap(0, 1);
            } else {
                each_lane!(&mut soft[LANES..], |older, old| soften(older, old, old));
            }
            if step > wanted.start {
                (soft[LANES - 1], soft[LANES + cols]) = (soft[LANES], soft[LANES + cols - 1]);
                emit(line(step - 1), [LANES - 1, LANES, LANES + 1].map(|at| &soft[at..][..cols]));
            }
        }
    }

    /// One line's horizon. Its light takes the place of `older`, and `soft` is that of the line before.
    fn advance(
        &self,
        height: &[[u16; LANES]],
        before: &[f32],
        now: &mut [f32],
        [older, old]: [&mut [f32]; 2],
        soft: &mut [f32],
    ) {
        let (share, drop, sharpness, count) = (self.shift.abs(), self.drop, self.sharpness, height.len());
        let beside = if self.shift < 0.0 { LANES - 1 } else { LANES + 1 };
        vectorized!(simd => {
            let [straight, beside, old] =
                [&before[LANES..], &before[beside..], &*old].map(|line| &line.as_chunks().0[..count]);
            let [horizon, older, soft] =
                [&mut now[LANES..], older, soft].map(|line| &mut line.as_chunks_mut().0[..count]);
            for i in 0..count {
                let [straight, beside, older_light, old] = [
                    Lanes::load_array(simd, straight[i]),
                    Lanes::load_array(simd, beside[i]),
                    Lanes::load_array(simd, older[i]),
                    Lanes::load_array(simd, old[i]),
                ];
                let (low, high) = u16x16::from_slice(simd, &height[i]).widen();
                let height = low.combine(high).bitcast::<i32x16<_>>().to_float::<Lanes<_>>();
                let top = height.max(straight.mul_add(1.0 - share, beside.mul_add(share, -drop)));
                let lit = (height - top).mul_add(sharpness, 1.0).max(0.0);
                (horizon[i], older[i]) = (top.to_array(), lit.to_array());
                soft[i] = soften(older_light, old, lit).to_array();
            }
        });
        now[LANES + self.height.cols] = FAR_BELOW;
    }
}

/// Slopes come through a lens, so the shadows' edges are softened to match them, by weights of 1, 2 and 1.
#[inline(always)]
fn soften<S: Simd>(before: Lanes<S>, here: Lanes<S>, after: Lanes<S>) -> Lanes<S> {
    here.mul_add(0.5, (before + after) * 0.25)
}

/// [`soften`] into line `index` of each block.
fn keep_column([before, here, after]: Around, blocks: &mut [[u8; BLOCK]], index: usize) {
    vectorized!(simd => for (at, block) in steps(here.len()).zip(blocks) {
        let lit = soften(load(simd, before, at), load(simd, here, at), load(simd, after, at));
        let (low, high) = lit.mul_add(LEVELS, 0.5).to_int::<i32x16<_>>().bitcast::<u32x16<_>>().split();
        let (low, high) = low.narrow(high).split();
        low.narrow(high).store_slice(&mut block[index * LANES..][..LANES]);
    })
}

/// The byte for full light: a power of two, which gives back exactly 1.
const LEVELS: f32 = 128.0;

/// Turns every `stride`th block into sixteen rows.
fn restore_rows(blocks: &[[u8; BLOCK]], stride: usize, strip: &mut [f32], cols: usize) {
    vectorized!(simd => for (left, block) in steps(cols).zip(blocks.iter().step_by(stride)) {
        let mut columns = [splat(simd, 0.0); LANES];
        for i in 0..LANES {
            let (low, high) = u8x16::from_slice(simd, &block[i * LANES..][..LANES]).widen();
            let (low, high) = low.combine(high).widen();
            columns[i] = low.combine(high).bitcast::<i32x16<_>>().to_float::<Lanes<_>>() * LEVELS.recip();
        }
        let rows = transpose_block(columns);
        for i in 0..LANES {
            rows[i].store_slice(&mut strip[i * cols + left..][..LANES]);
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The light on each pixel around a pillar of 3 x 3 pixels and a height of 10, in the middle of 61 x 61.
    fn around_a_pillar(light: Light, mask: Option<&[bool]>) -> Plane {
        let height =
            Plane::from_fn(
                [61, 61],
                |y, x| if y.abs_diff(30) < 2 && x.abs_diff(30) < 2 { 7.0 } else { -3.0 },
            );
        let mut lit = Plane::scratch([61, 61]);
        Relief::new(height.view(), mask)
            .light_reaching(light, &mut lit, |_, lit, row| row.copy_from_slice(&lit[..61]));
        lit
    }

    #[test]
    fn a_shadow_falls_away_from_the_lamp_by_the_height_times_the_tangent() {
        for tilt in [0.0f32, 45.0, 90.0, 135.0, 180.0, 225.0, 270.0, 315.0] {
            let (lit, (up, right)) =
                (around_a_pillar(Light::new(tilt, 60.0), None), tilt.to_radians().sin_cos());
            let at = |away: f32| lit.row((30.5 + up * away) as usize)[(30.5 - right * away) as usize];
            assert!(at(6.0) < 0.1 && at(16.0) < 0.1, "{tilt}");
            assert!(at(22.0) == 1.0 && at(-6.0) == 1.0 && at(0.0) == 1.0, "{tilt}");
        }
    }

    #[test]
    fn the_edge_of_a_shadow_is_soft_and_the_masked_cast_none() {
        let lit = around_a_pillar(Light::new(90.0, 60.0), None);
        assert_eq!(lit.row(38)[27..34], [1.0, 0.75, 0.25, 0.0, 0.25, 0.75, 1.0]);
        let mask: Vec<bool> = (0..61 * 61).map(|i| i / 61 > 33).collect();
        assert!(around_a_pillar(Light::new(90.0, 60.0), Some(&mask)).iter().all(|&lit| lit == 1.0));
    }
}
