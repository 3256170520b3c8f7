//! The default segmenter's features. All are measures of contrast, so exposure and an uneven lamp leave them be.

use std::ops::Range;

use crate::filter::fft::Spectrum;
use crate::filter::gabor::Channel;
use crate::filter::resample::{Kernel, Taps, shrink};
use crate::filter::{Tile, blur_directly, blurred};
use crate::image::Image;
use crate::image::{Border, Plane, View};
use crate::runtime::buffer::Buffer;
use crate::runtime::parallel::{for_runs, map};
use crate::runtime::simd::*;

/// The side of a fine cell in pixels. Cell `i` is centred on pixel `CELL * i + CELL / 2`.
pub const CELL: usize = 4;
const OCTAVES: usize = 4;
/// The centre of the finest octave, in cycles per pixel.
const FINEST: f32 = 0.24;
/// In pixels: the neighbourhood that contrast is taken against, and the one that context averages.
pub(super) const BRIGHTNESS_SIGMA: f32 = 16.0;
const CONTEXT_SIGMA: f32 = 7.0;
const ORIENTATIONS: usize = 4;
const GABORS: usize = OCTAVES * ORIENTATIONS;
/// Levels of the pyramid whose gradients and Laplacians are measured.
const LEVELS: usize = 3;
const PER_LEVEL: usize = 9;
/// Within a level: where the two parts of the gradient's skew are, those of its doubled angle, and the two energies.
const SKEW: usize = 0;
const AXIS: usize = 2;
const ENERGIES: [usize; 2] = [4, 6];
/// These come first, and then the Gabor energies from the finest octave.
const SHAPES: usize = LEVELS * PER_LEVEL;
pub(super) const FEATURES: usize = SHAPES + GABORS;
/// All but the widest octave. That one shows stains, but reaches too far across borders to name a class.
pub(super) const NARROW: usize = FEATURES - ORIENTATIONS;
/// And without the next octave, those that place a border.
pub(super) const SHARP: usize = NARROW - ORIENTATIONS;

/// Whether a feature changes sign when the image is turned by 180 degrees. These tell bumps from pits.
pub(super) fn is_odd(feature: usize) -> bool {
    feature < SHAPES && (SKEW..SKEW + 2).contains(&(feature % PER_LEVEL))
}

/// Whether a feature is the logarithm of a contrast.
pub(super) fn is_energy(feature: usize) -> bool {
    feature >= SHAPES || ENERGIES.contains(&(feature % PER_LEVEL))
}

/// The feature that this one equals before the image is turned by 90 degrees, and the sign between them.
pub(super) fn before_quarter_turn(feature: usize) -> (usize, f32) {
    match (feature.checked_sub(SHAPES), feature % PER_LEVEL) {
        (Some(channel), _) => (SHAPES + (channel ^ (ORIENTATIONS / 2)), 1.0),
        (_, SKEW) => (feature + 1, -1.0),
        (_, at) if at == SKEW + 1 => (feature - 1, 1.0),
        (_, at) if at == AXIS || at == AXIS + 1 => (feature, -1.0),
        _ => (feature, 1.0),
    }
}

/// One plane for each feature, over the part of a tile that lies in the image.
pub(super) struct Measures {
    pub fine: Vec<Plane>,
    /// The same, averaged over a wider neighbourhood, on cells of twice the side.
    pub context: Vec<Plane>,
    /// The logarithm of each fine cell's brightness.
    pub brightness: Plane,
}

enum Task {
    Gabor(usize),
    Level(usize),
}

impl Measures {
    pub fn of(image: Image, tile: &Tile) -> Self {
        let pixels =
            image.read([tile[0].origin, tile[1].origin], [tile[0].len, tile[1].len], Border::Reflect);
        let cells = tile.each_ref().map(|span| span.inside.start / CELL..span.inside.end.div_ceil(CELL));
        let centres = |cells: &Range<usize>| {
            Taps::shrinking(
                cells.len(),
                (cells.start * CELL) as f32 + 1.5,
                CELL,
                Kernel::Tent(3.0),
                Border::Reflect,
            )
        };
        let mut brightness = shrink(pixels.view(), &cells.each_ref().map(centres));
        each_lane!(&mut brightness, level, || ln(level.max(1e-20)));
        let contrast = contrast(pixels);
        // A shift of half a cell puts the transform's samples on the cells' centres.
        let spectrum = Spectrum::of(contrast.shape(), |y, row| {
            let (head, rest) = contrast.row((y + CELL / 2) % contrast.rows).split_at(CELL / 2);
            row[..rest.len()].copy_from_slice(rest);
            row[rest.len()..].copy_from_slice(head);
        });
        let tasks = (0..LEVELS).map(Task::Level).chain((0..GABORS).map(Task::Gabor));
        let parts = map(tasks, |task| {
            let fine = match task {
                Task::Gabor(index) => vec![log_energy(&spectrum, index, &cells)],
                Task::Level(level) => shape_measures(contrast.view(), level, &cells),
            };
            fine.into_iter().map(|fine| (widened(fine.view()), fine)).collect::<Vec<_>>()
        });
        let (context, fine) = parts.into_iter().flatten().unzip();
        Self { fine, context, brightness }
    }
}

/// From fine cells to context cells.
fn widened(fine: View) -> Plane {
    let kernel = Kernel::Pool(CONTEXT_SIGMA / CELL as f32);
    shrink(fine, &fine.shape().map(|len| Taps::shrinking(len.div_ceil(2), 0.5, 2, kernel, Border::Reflect)))
}

/// Each pixel over the brightness around it, less one.
fn contrast(mut image: Plane) -> Plane {
    let around = blurred(image.view(), BRIGHTNESS_SIGMA);
    for_runs(&mut image, |span, run| {
        let around = &around[span];
        each_lane!(run, value, |around| {
            let ratio = ((value + 1e-20) / (around.max(0.0) + 1e-20)).max(0.0).min(8.0);
            (ratio - 1.0) / ratio.mul_add(0.1, 0.9) // compresses highlights
        });
    });
    image
}

fn log_energy(spectrum: &Spectrum, index: usize, [rows, cols]: &[Range<usize>; 2]) -> Plane {
    let frequency = FINEST / (1 << (index / ORIENTATIONS)) as f32;
    let orientation = (index % ORIENTATIONS * 180 / ORIENTATIONS) as f32;
    let mut channel = Channel::new(frequency, orientation, 1.0, 45.0);
    channel.notched = true;
    let step = channel.step(2.8).min(CELL);
    let (magnitude, per_cell) = (channel.magnitude(spectrum, step), CELL / step);
    let mut energy = match per_cell {
        1 => magnitude.view().crop(rows.clone(), cols.clone()),
        _ => {
            let kernel = Kernel::Tent(per_cell as f32);
            let taps = |cells: &Range<usize>| {
                Taps::shrinking(cells.len(), (cells.start * per_cell) as f32, per_cell, kernel, Border::Wrap)
            };
            shrink(magnitude.view(), &[taps(rows), taps(cols)])
        }
    };
    // The floor stands for a camera's noise, which a rendered surface does not have in the same measure.
    let floor = 0.0004 + frequency * 0.0015;
    each_lane!(&mut energy, energy, || ln(energy + floor));
    energy
}

/// Statistics of the gradient g and the Laplacian l at one level of a pyramid: what a power spectrum cannot show.
fn shape_measures(contrast: View, level: usize, cells: &[Range<usize>; 2]) -> Vec<Plane> {
    let (factor, per_cell) = (1 << level, CELL >> level);
    let halve = |len: usize| {
        Taps::shrinking(
            len / factor,
            (factor as f32 - 1.0) / 2.0,
            factor,
            Kernel::Pool(0.55 * factor as f32),
            Border::Reflect,
        )
    };
    let smaller = (level > 0).then(|| shrink(contrast, &contrast.shape().map(halve)));
    let sums = cell_sums(smaller.as_ref().map_or(contrast, Plane::view), per_cell, cells).map(|sum| {
        let mut pooled = Plane::scratch(sum.shape());
        blur_directly(sum.view(), Kernel::Tent(2.0), &mut pooled);
        pooled
    });
    let [mut gx_g, mut gy_g, mut axis_cos, mut axis_sin, mut g, mut gg, mut l, mut l_l, ll, mut l_g] = sums;
    let (g_floor, l_floor) = (0.01 / (factor as f32).sqrt(), 0.02 / factor as f32);
    for ratio in [&mut gx_g, &mut gy_g, &mut axis_cos, &mut axis_sin] {
        each_lane!(ratio, part, |gg| part * 2.0 / (gg + g_floor * g_floor));
    }
    each_lane!(&mut l_l, signed, |ll| signed * 2.0 / (ll + l_floor * l_floor));
    each_lane!(&mut l_g, signed, |ll, gg| signed
        * 2.0
        * inverse_root((ll + l_floor * l_floor) * (gg + g_floor * g_floor)));
    each_lane!(&mut gg, square, |g| ln((square + g_floor * g_floor) / (g * g + g_floor * g_floor)) * 3.0);
    each_lane!(&mut g, mean, || ln(mean + g_floor));
    each_lane!(&mut l, mean, || ln(mean + l_floor));
    vec![gx_g, gy_g, axis_cos, axis_sin, g, gg, l, l_l, l_g]
}

const SUMS: usize = 10;

/// Each cell's means of gx|g|, gy|g|, gx^2 - gy^2, 2 gx gy, |g|, g^2, |l|, l|l|, l^2 and l|g|.
fn cell_sums(image: View, per_cell: usize, [rows, cols]: &[Range<usize>; 2]) -> [Plane; SUMS] {
    let mut sums = [(); SUMS].map(|_| Plane::scratch([rows.len(), cols.len()]));
    let (left, width) = (cols.start * per_cell, cols.len() * per_cell);
    let stride = width.next_multiple_of(CELL * LANES) + LANES;
    let (mut columns, share) = (Buffer::filled(SUMS * stride, 0.0), ((per_cell * per_cell) as f32).recip());
    vectorized!(simd => for (out_row, row) in rows.clone().enumerate() {
        // The tile's halo keeps every neighbour inside it.
        let first = row * per_cell * image.cols + left;
        for at in steps(width) {
            let mut totals = [splat(simd, 0.0); SUMS];
            for y in 0..per_cell {
                let here = first + y * image.cols + at;
                let (west, east) = (load(simd, image.values, here - 1), load(simd, image.values, here + 1));
                let (north, south) = (load(simd, image.values, here - image.cols), load(simd, image.values, here + image.cols));
                let (gx, gy) = (east - west, north - south);
                let l = load(simd, image.values, here).mul_add(4.0, -(west + east + north + south));
                let gg = gx.mul_add(gx, gy * gy);
                let g = gg.sqrt();
                let terms = [gx * g, gy * g, (gx - gy) * (gx + gy), gx * gy * 2.0, g, gg, l.abs(), l * l.abs(), l * l, l * g];
                for i in 0..SUMS {
                    totals[i] += terms[i];
                }
            }
            for i in 0..SUMS {
                store(totals[i] * share, &mut columns, i * stride + at);
            }
        }
        for (sum, columns) in sums.iter_mut().zip(columns.chunks(stride)) {
            let out = sum.row_mut(out_row);
            for at in steps(out.len()) {
                store(sum_runs(simd, &columns[at * per_cell..], per_cell), out, at);
            }
        }
    });
    sums
}

/// The sums of sixteen consecutive runs of 1, 2 or 4 values.
#[inline(always)]
fn sum_runs<S: Simd>(simd: S, values: &[f32], run: usize) -> Lanes<S> {
    #[inline(always)]
    fn pairs<S: Simd>(a: Lanes<S>, b: Lanes<S>) -> Lanes<S> {
        a.unzip_low(b) + a.unzip_high(b)
    }
    match run {
        1 => load(simd, values, 0),
        2 => pairs(load(simd, values, 0), load(simd, values, 16)),
        _ => pairs(
            pairs(load(simd, values, 0), load(simd, values, 16)),
            pairs(load(simd, values, 32), load(simd, values, 48)),
        ),
    }
}
