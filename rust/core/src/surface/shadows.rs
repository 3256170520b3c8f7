//! Cast shadows, by sweeping a horizon away from the light.

use std::ops::Range;
use std::sync::OnceLock;

use fearless_simd::{i32x16, u8x16, u16x16, u32x16};

use crate::filter::transpose::transpose_block;
use crate::image::{Light, Shape, View};
use crate::runtime::buffer::Buffer;
use crate::runtime::memory;
use crate::runtime::parallel::{GRAIN, for_each, for_rows, spans};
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
/// The lines of a sweep from the side are as long as the band is high, and each has a fixed cost.
const SHORTEST_SIDEWAYS_BAND: usize = 256;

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
                *levels = narrowed(level).to_array();
            })
        });
        Self { levels, rows, cols }
    }

    fn line(&self, y: usize) -> &[[u16; LANES]] {
        &self.levels[y * self.cols.div_ceil(LANES)..][..self.cols.div_ceil(LANES)]
    }

    fn transposed(&self) -> Self {
        let width = self.rows.div_ceil(LANES);
        let mut levels = memory::zeroed::<[u16; LANES]>(self.cols * width);
        for_each(levels.chunks_mut(LANES * width).enumerate(), |(strip, lines)| {
            vectorized!(simd => for block in 0..width {
                let mut rows = [splat(simd, 0.0); LANES];
                for i in 0..LANES {
                    rows[i] = widened(simd, &self.line((block * LANES + i).min(self.rows - 1))[strip]);
                }
                for (column, line) in transpose_block(rows).into_iter().zip(lines.chunks_mut(width)) {
                    line[block] = narrowed(column).to_array();
                }
            })
        });
        Self { levels, rows: self.cols, cols: self.rows }
    }
}

#[inline(always)]
fn widened<S: Simd>(simd: S, levels: &[u16; LANES]) -> Lanes<S> {
    let (low, high) = u16x16::from_slice(simd, levels).widen();
    low.combine(high).bitcast::<i32x16<_>>().to_float()
}

/// The whole parts of values that fit in sixteen bits.
#[inline(always)]
fn narrowed<S: Simd>(values: Lanes<S>) -> u16x16<S> {
    let (low, high) = values.to_int::<i32x16<_>>().bitcast::<u32x16<_>>().split();
    low.narrow(high)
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
        // No shadow is longer than this many lines, so a band starts that much early.
        let lead = (TOP_LEVEL / drop).min(height.rows as f32) as usize + 1;
        let sharpness = self.unit / PENUMBRA;
        let (backward, shift, window) = (along > 0.0, across / pace, 0..height.cols);
        let sweep = Sweep { height, window, backward, shift, drop, sharpness, lead };
        let shortest = if sideways { SHORTEST_SIDEWAYS_BAND } else { SHORTEST_BAND };
        let band = (BAND_PER_LEAD * lead.max(GRAIN / cols)).max(shortest).next_multiple_of(LANES);
        for_each(spans(rows, band).zip(out.chunks_mut(band * cols)), |(band, out)| {
            let first = band.start;
            let finish = |y: usize, lit: &[f32]| shade(y, lit, &mut out[(y - first) * cols..][..cols]);
            if sideways { sweep.across_lines(band, finish) } else { sweep.along_lines(band, finish) }
        });
    }
}

/// Bytes in a block of sixteen lines by sixteen.
const BLOCK: usize = LANES * LANES;

struct Sweep<'a> {
    height: &'a Lines,
    /// The part of each line that is swept. It starts on a whole vector.
    window: Range<usize>,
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
    /// Calls `finish(y, lit)` for a band of the image's rows, which are the sweep's lines.
    fn along_lines(&self, band: Range<usize>, mut finish: impl FnMut(usize, &[f32])) {
        let mut lit = Buffer::scratch(self.height.cols.next_multiple_of(LANES));
        self.run(band, |y, front| {
            front.advance(Row(vectors_mut(&mut lit)));
            finish(y, &lit);
        });
    }

    /// The same where the lines are the image's columns. The band's light stays in one processor's cache.
    fn across_lines(&self, band: Range<usize>, mut finish: impl FnMut(usize, &[f32])) {
        // A shadow moves at most a pixel along each line that it crosses, and softening reaches one more.
        let [above, below] = if self.shift < 0.0 { [self.lead + 1, 1] } else { [1, self.lead + 1] };
        let top = band.start.saturating_sub(above) / LANES * LANES;
        let sweep = Sweep { window: top..(band.end + below).min(self.height.cols), ..*self };
        // Columns are kept as bytes in square blocks, so that neither pass strides through memory.
        let cols = self.height.rows;
        let blocks_down = sweep.window.len().div_ceil(LANES) | 1; // odd, to spread over the cache
        let mut blocks = Buffer::scratch(cols.div_ceil(LANES) * blocks_down * BLOCK / 4);
        let blocks: &mut [[u8; BLOCK]] = bytemuck::cast_slice_mut::<f32, u8>(&mut blocks).as_chunks_mut().0;
        sweep.run(0..cols, |x, front| {
            front.advance(Column { blocks: &mut blocks[x / LANES * blocks_down..][..blocks_down], index: x });
        });
        let width = (cols.div_ceil(LANES) | 1) * LANES;
        let mut lit = Buffer::scratch(LANES * width);
        for first in band.clone().step_by(LANES) {
            restore_rows(&blocks[(first - top) / LANES..], blocks_down, &mut lit, width);
            (first..band.end).zip(lit.chunks(width)).for_each(|(y, lit)| finish(y, lit));
        }
    }

    /// Calls `finish(line, front)` for each of `lines`, which must advance the front once to get its light.
    fn run(&self, lines: Range<usize>, mut finish: impl FnMut(usize, &mut Front)) {
        let (rows, padded) = (self.height.rows, self.window.len().next_multiple_of(LANES));
        let wanted = if self.backward { rows - lines.end..rows - lines.start } else { lines };
        let mut front = Front {
            sweep: self,
            step: wanted.start.saturating_sub(self.lead + 1),
            horizon: Buffer::filled(padded + LANES, FAR_BELOW),
            recent: [(); 2].map(|_| Buffer::filled(padded, 1.0)),
        };
        while front.step <= wanted.start {
            front.advance(Unused);
        }
        wanted.for_each(|step| finish(self.line(step), &mut front));
    }

    /// The line that is `step` lines from the side of the light.
    fn line(&self, step: usize) -> usize {
        if self.backward { self.height.rows - 1 - step } else { step }
    }
}

/// How far a sweep has come.
struct Front<'a> {
    sweep: &'a Sweep<'a>,
    /// The next line, counted from the side of the light.
    step: usize,
    /// In levels, with a vector to spare at the end.
    horizon: Buffer,
    /// The light on the last two lines before it is softened, the older first.
    recent: [Buffer; 2],
}

impl Front<'_> {
    /// Moves the horizon on by a line. That completes the softened light of the line before, which is `output`.
    fn advance(&mut self, output: impl Output) {
        vectorized!(simd => self.pass_line(simd, output));
        self.horizon[self.sweep.window.len()] = FAR_BELOW;
        self.recent.swap(0, 1);
        self.step += 1;
    }

    /// Neighbours along the line are slid in from the next vectors, so that one pass does all.
    #[inline(always)]
    fn pass_line<S: Simd>(&mut self, simd: S, mut output: impl Output) {
        let Sweep { height, ref window, shift, drop, sharpness, .. } = *self.sweep;
        let (share, count, past_the_end) =
            (shift.abs(), window.len().div_ceil(LANES), self.step == height.rows);
        let levels =
            &height.line(self.sweep.line(self.step.min(height.rows - 1)))[window.start / LANES..][..count];
        let (horizon, [older, old]) = (vectors_mut(&mut self.horizon), &mut self.recent);
        let (older, old) = (&mut vectors_mut(older)[..count], &vectors(old)[..count]);
        assert!(count < horizon.len());
        // The light across the lines, on the last two vectors.
        let (mut before, mut here) = (splat(simd, 1.0), splat(simd, 1.0));
        let mut passed = splat(simd, FAR_BELOW);
        for i in 0..count {
            let straight = Lanes::load_array(simd, horizon[i]);
            let beside = if shift < 0.0 {
                passed.slide::<{ LANES - 1 }>(straight)
            } else {
                straight.slide::<1>(Lanes::load_array(simd, horizon[i + 1]))
            };
            let level = widened(simd, &levels[i]);
            let top = level.max(straight.mul_add(1.0 - share, beside.mul_add(share, -drop)));
            let last_lit = Lanes::load_array(simd, old[i]);
            let lit = if past_the_end { last_lit } else { (level - top).mul_add(sharpness, 1.0).max(0.0) };
            let after = soften(Lanes::load_array(simd, older[i]), last_lit, lit);
            (horizon[i], older[i], passed) = (top.to_array(), lit.to_array(), straight);
            if i == 0 {
                here = splat(simd, after[0]); // the first pixel is its own neighbour
            } else {
                output.put(i - 1, soften(before.slide::<{ LANES - 1 }>(here), here, here.slide::<1>(after)));
            }
            (before, here) = (here, after);
        }
        // So is the last.
        let has_next = ramp(simd).simd_lt(((window.len() - 1) % LANES) as f32);
        let next = has_next.select(here.slide::<1>(here), here);
        output.put(count - 1, soften(before.slide::<{ LANES - 1 }>(here), here, next));
    }
}

/// Where the light on a line goes.
trait Output {
    /// Takes the light on the line's vector `i`.
    fn put<S: Simd>(&mut self, i: usize, lit: Lanes<S>);
}

/// For the lines before a band.
struct Unused;

impl Output for Unused {
    #[inline(always)]
    fn put<S: Simd>(&mut self, _: usize, _: Lanes<S>) {}
}

struct Row<'a>(&'a mut [Vector]);

impl Output for Row<'_> {
    #[inline(always)]
    fn put<S: Simd>(&mut self, i: usize, lit: Lanes<S>) {
        self.0[i] = lit.to_array();
    }
}

/// Column `index` of the image, in the blocks that hold it.
struct Column<'a> {
    blocks: &'a mut [[u8; BLOCK]],
    index: usize,
}

impl Output for Column<'_> {
    #[inline(always)]
    fn put<S: Simd>(&mut self, i: usize, lit: Lanes<S>) {
        let (low, high) = narrowed(lit.mul_add(LEVELS, 0.5)).split();
        low.narrow(high).store_slice(&mut self.blocks[i][self.index % LANES * LANES..][..LANES]);
    }
}

/// Slopes come through a lens, so the shadows' edges are softened to match them, by weights of 1, 2 and 1.
#[inline(always)]
fn soften<S: Simd>(before: Lanes<S>, here: Lanes<S>, after: Lanes<S>) -> Lanes<S> {
    here.mul_add(0.5, (before + after) * 0.25)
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
    use crate::image::Plane;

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
