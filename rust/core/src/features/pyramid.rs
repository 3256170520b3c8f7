//! Planes that can be read a little past their edges, their halving, and sums over the cells that cover them.

use std::ops::Range;

use crate::filter::halving::halved_row;
use crate::image::{Border, Shape};
use crate::runtime::buffer::Buffer;
use crate::runtime::parallel::for_each;
use crate::runtime::simd::*;

/// Rows and columns around a level that mirror its edges.
const MIRRORED: usize = 2;
/// Pixels in one piece of work.
const BAND_PIXELS: usize = 1 << 14;

/// One level of a pyramid.
pub(crate) struct Level {
    pub rows: usize,
    pub cols: usize,
    stride: usize,
    values: Buffer,
}

impl Level {
    /// Calls `fill(y, row)` for each row, on all threads.
    pub fn from_rows([rows, cols]: Shape, fill: impl Fn(usize, &mut [f32]) + Sync) -> Self {
        let stride = cols.next_multiple_of(2 * LANES) + 3 * LANES;
        let (mut values, band) =
            (Buffer::scratch((rows + 2 * MIRRORED) * stride), BAND_PIXELS.div_ceil(cols));
        for_each(
            values[MIRRORED * stride..][..rows * stride].chunks_mut(band * stride).enumerate(),
            |(index, lines)| {
                for (y, line) in (index * band..).zip(lines.chunks_mut(stride)) {
                    // Lanes past the end are computed and dropped. Zeros there keep that arithmetic quick.
                    line[stride - 5 * LANES..].fill(0.0);
                    fill(y, &mut line[LANES..LANES + cols]);
                    for i in 0..MIRRORED {
                        let inward = i.min(cols - 1);
                        (line[LANES - 1 - i], line[LANES + cols + i]) =
                            (line[LANES + inward], line[LANES + cols - 1 - inward]);
                    }
                }
            },
        );
        for outside in (0..MIRRORED).chain(MIRRORED + rows..rows + 2 * MIRRORED) {
            let from = MIRRORED + Border::Reflect.index(outside as isize - MIRRORED as isize, rows);
            values.copy_within(from * stride..(from + 1) * stride, outside * stride);
        }
        Self { rows, cols, stride, values }
    }

    pub fn shape(&self) -> Shape {
        [self.rows, self.cols]
    }

    #[inline(always)]
    pub fn row(&self, y: usize) -> &[f32] {
        self.line(y, 0).values(self.cols)
    }

    /// Row `y + down`, which may be one of the mirrored ones.
    #[inline(always)]
    pub fn line(&self, y: usize, down: isize) -> Line<'_> {
        Line(&self.values[(y + MIRRORED).wrapping_add_signed(down) * self.stride..][..self.stride])
    }

    /// Sixteen samples from column `x`, and those around them. They take turns among `ROWS` rows from `y`, 1 or 2.
    #[inline(always)]
    pub fn around<const ROWS: usize>(&self, y: usize, x: usize) -> Around<'_, ROWS> {
        let values = &self.values[y * self.stride + x + LANES - MIRRORED..];
        let row =
            |down: usize| values[down * self.stride..].first_chunk().expect("the level has its margins");
        Around([row(0), row(1), row(2), row(3), row(4), row(3 + ROWS)])
    }

    /// Fetches what lies a few vectors after column `x` in some `rows`, and in those around them. The processor
    /// does not foresee reads down the columns.
    #[inline(always)]
    pub fn prefetch_ahead(&self, rows: Range<usize>, x: usize) {
        const AHEAD: usize = 5 * LANES;
        // Past the end of these rows comes the start of as many more.
        let (down, x) =
            if x + AHEAD < self.stride { (0, x + AHEAD) } else { (rows.len(), x + AHEAD - self.stride) };
        for y in rows.start + down..rows.end + down + 2 * MIRRORED {
            prefetch(self.values.get(y * self.stride + x..=y * self.stride + x).unwrap_or_default());
        }
    }

    /// The next level. Both sides are even.
    pub fn halved(&self) -> Self {
        Self::from_rows([self.rows / 2, self.cols / 2], |y, out| {
            halved_row([-1, 0, 1, 2].map(|down| self.line(2 * y, down).values(self.cols)), out);
        })
    }
}

/// The rows of a level around sixteen samples. The last is used only if those lie in two rows.
#[derive(Clone, Copy)]
pub(crate) struct Around<'a, const ROWS: usize>([&'a [f32; LANES + 2 * MIRRORED]; 2 * MIRRORED + 2]);

impl<const ROWS: usize> Around<'_, ROWS> {
    /// The samples that lie up to two steps `right` of them and `up`.
    #[inline(always)]
    pub fn at<S: Simd>(self, simd: S, right: isize, up: isize) -> Lanes<S> {
        let (row, col) = (MIRRORED.wrapping_add_signed(-up), MIRRORED.wrapping_add_signed(right));
        let upper = Lanes::from_slice(simd, &self.0[row][col..][..LANES]);
        if ROWS == 1 {
            return upper;
        }
        let is_odd =
            Lanes::load_array(simd, [0., 1., 0., 1., 0., 1., 0., 1., 0., 1., 0., 1., 0., 1., 0., 1.])
                .simd_gt(0.0);
        is_odd.select(Lanes::from_slice(simd, &self.0[row + 1][col..][..LANES]), upper)
    }
}

/// A row with its mirrored ends.
#[derive(Clone, Copy)]
pub(crate) struct Line<'a>(&'a [f32]);

impl<'a> Line<'a> {
    #[inline(always)]
    fn values(self, cols: usize) -> &'a [f32] {
        &self.0[LANES..][..cols]
    }

    /// Sixteen values from column `x + right`.
    #[inline(always)]
    pub fn at<S: Simd>(self, simd: S, x: usize, right: isize) -> Lanes<S> {
        Lanes::from_slice(simd, &self.0[(x + LANES).wrapping_add_signed(right)..][..LANES])
    }
}

/// Where the means of one row of cells go.
pub(crate) struct Slot<'a> {
    pub cells: &'a mut [f32],
    pub depth: usize,
    /// The first of sixteen values within each cell.
    pub offset: usize,
}

/// The means of sixteen terms over each cell in row `cell_row`, where a cell is `side` samples across.
///
/// `terms(y, x)` gives each term for the sixteen samples from there.
#[inline(always)]
pub(crate) fn cell_means<S: Simd>(
    simd: S,
    side: usize,
    cell_row: usize,
    out: Slot,
    terms: impl Fn(usize, usize) -> [Lanes<S>; LANES],
) {
    for (group, cells) in out.cells.chunks_mut(LANES / side * out.depth).enumerate() {
        let sums = column_sums(
            simd,
            cell_row * side..(cell_row + 1) * side,
            #[inline(always)]
            |y| terms(y, group * LANES),
        );
        write_means(sums, [side; 2], Slot { cells, ..out });
    }
}

/// The sum of each of sixteen terms over some `rows`.
#[inline(always)]
pub(crate) fn column_sums<S: Simd>(
    simd: S,
    rows: Range<usize>,
    terms: impl Fn(usize) -> [Lanes<S>; LANES],
) -> [Lanes<S>; LANES] {
    let mut sums = [splat(simd, 0.0); LANES];
    for y in rows {
        let terms = terms(y);
        for i in 0..LANES {
            sums[i] += terms[i];
        }
    }
    sums
}

/// From [`column_sums`] over so many `rows`, the means of each run of `side` columns.
#[inline(always)]
pub(crate) fn write_means<S: Simd>(mut sums: [Lanes<S>; LANES], [rows, side]: Shape, out: Slot) {
    // Neighbouring columns are added until a cell has one. Shuffles then give each cell a vector of its terms.
    macro_rules! fold {
        ($($added:literal)*; $($shuffled:literal)*) => {{
            $(for i in 0..$added {
                sums[i] = pair_sums(sums[2 * i], sums[2 * i + 1]);
            })*
            $(let before = sums;
            for i in 0..$shuffled {
                (sums[i], sums[$shuffled + i]) = before[2 * i].deinterleave(before[2 * i + 1]);
            })*
        }};
    }
    match side {
        2 => fold!(8; 4 4 4),
        4 => fold!(8 4; 2 2),
        8 => fold!(8 4 2; 1),
        _ => fold!(8 4 2 1;),
    }
    let share = ((rows * side) as f32).recip();
    for cell in 0..LANES / 2 {
        let at = cell * out.depth + out.offset;
        if cell < LANES / side && at < out.cells.len() {
            (sums[cell] * share).store_slice(&mut out.cells[at..at + LANES]);
        }
    }
}
