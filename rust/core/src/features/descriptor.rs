//! What the default recognizer measures on a patch: features that a turn leaves alone, and harmonics that it shifts.

use std::array::from_fn;
use std::sync::{LazyLock, OnceLock};

use num_complex::Complex32;

use super::patches::{Patch, SIDES};
use super::power::{disc, gradient_and_albedo};
use crate::filter::resample::{Kernel, Taps, shrink, weighted_sum};
use crate::image::{Border, Plane, View};
use crate::runtime::parallel::map;
use crate::runtime::simd::*;
use crate::stats::smoothing::pooled;

/// Overlapping bands, evenly spaced in the logarithm of frequency between these centres.
pub(crate) const BANDS: usize = 10;
const CENTRES: [f32; 2] = [1.0 / 48.0, 0.28];
/// Angular harmonics 1, 2, ... of each band, in turns for each 180 degrees.
pub(crate) const HARMONICS: usize = 16;
const SECTORS: usize = 180;
const LEVELS: usize = 3;
const PER_LEVEL: usize = 16;
/// For each band: the gradient's level, peakedness and two harmonics, and the albedo's level.
const PER_BAND: usize = 5;
pub(crate) const FEATURES: usize = BANDS * PER_BAND + LEVELS * PER_LEVEL;
/// The amplitudes of a camera's noise in the slopes and in the albedo. Nothing finer is told apart.
const NOISE: [f32; 2] = [0.004, 0.008];

pub(crate) fn centre(band: usize) -> f32 {
    CENTRES[0] * (CENTRES[1] / CENTRES[0]).powf(band as f32 / (BANDS - 1) as f32)
}

/// How a feature behaves, which sets how far another rig or another piece may move it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// The logarithm of a slope's or an albedo's contrast, with the square of its frequency over the highest.
    Relief(f32),
    Albedo(f32),
    Direction,
    Shape,
    AlbedoShape,
}

pub(crate) fn kind(feature: usize) -> Kind {
    if let Some(index) = feature.checked_sub(BANDS * PER_BAND) {
        let fineness = 0.33f32.powi((index / PER_LEVEL + 1) as i32);
        return match index % PER_LEVEL {
            0 | 1 => Kind::Relief(fineness),
            13 => Kind::Albedo(fineness),
            14.. => Kind::AlbedoShape,
            _ => Kind::Shape,
        };
    }
    let fineness = (centre(feature / PER_BAND) / CENTRES[1]).powi(2);
    [Kind::Relief(fineness), Kind::Shape, Kind::Direction, Kind::Direction, Kind::Albedo(fineness)]
        [feature % PER_BAND]
}

pub(crate) struct Descriptor {
    pub features: Vec<f32>,
    /// Of the amplitude of each band of the gradient, then of the albedo, over its mean.
    pub harmonics: Vec<Complex32>,
}

impl Descriptor {
    pub fn of(patch: &Patch) -> Self {
        let mut parts = map([true, false], |spectral| {
            if spectral {
                spectral_part(patch)
            } else {
                Self { features: shape_part(patch), harmonics: Vec::new() }
            }
        });
        let (shapes, mut all) = (parts.remove(1), parts.remove(0));
        all.features.extend(shapes.features);
        all
    }
}

/// Each bin of a half-plane density: its index, its sector in the band below it, and its weights there and above.
struct Binning(Vec<(u32, u32, [f32; 2])>);

impl Binning {
    fn new(side: usize) -> Self {
        let (mut bins, mut totals) = (Vec::new(), [0.0; BANDS + 1]);
        for index in 1..(side / 2 + 1) * side {
            let (right, up) = ((index / side) as f32, (side / 2) as f32 - ((index + side / 2) % side) as f32);
            let place = ((right.hypot(up) / side as f32 / CENTRES[0]).ln() / (CENTRES[1] / CENTRES[0]).ln()
                * (BANDS - 1) as f32)
                .max(0.0);
            // The column at zero holds both of each pair of opposite bins.
            if place < BANDS as f32 && (right > 0.0 || up > 0.0) {
                let (band, sector) =
                    (place as usize, (up.atan2(right).to_degrees() + 180.5) as usize % SECTORS);
                totals[band] += 1.0 - place.fract();
                totals[band + 1] += place.fract();
                bins.push((
                    index as u32,
                    (band * SECTORS + sector) as u32,
                    [1.0 - place.fract(), place.fract()],
                ));
            }
        }
        for (_, cell, weights) in &mut bins {
            *weights = [0, 1].map(|above| weights[above] / totals[*cell as usize / SECTORS + above]);
        }
        // Consecutive bins then fall in different sectors, and do not wait for one another.
        bins.sort_by_key(|(index, ..)| index % 4);
        Self(bins)
    }

    /// For each band and sector: the gradient's power and amplitude, then the albedo's.
    fn gather(&self, [gradient, albedo]: &[Plane; 2]) -> Vec<[f32; 4]> {
        let mut cells = vec![[[0.0; 4]; 2]; BANDS * SECTORS];
        vectorized!(simd => for &(index, cell, [below, above]) in &self.0 {
            use fearless_simd::{f32x4, f32x8};
            let (m, a) = (gradient[index as usize], albedo[index as usize]);
            let values = f32x4::load_array(simd, [m * m, m, a * a, a]);
            let cell = cells[cell as usize].as_flattened_mut();
            (f32x8::from_slice(simd, cell) + (values * below).combine(values * above)).store_slice(cell);
        });
        let from_below = |cell: usize| cell.checked_sub(SECTORS).map_or([0.0; 4], |below| cells[below][1]);
        (0..cells.len()).map(|cell| from_fn(|i| cells[cell][0][i] + from_below(cell)[i])).collect()
    }
}

/// Harmonics 1, 2, ... of one part of a band's sectors.
fn harmonics_of(band: &[[f32; 4]], part: usize) -> [Complex32; HARMONICS] {
    /// For each sector, the cosine and sine of each harmonic.
    static WAVES: LazyLock<Vec<f32>> = LazyLock::new(|| {
        let wave = |sector: usize, m: usize| {
            Complex32::cis(std::f32::consts::TAU * (sector * m % SECTORS) as f32 / SECTORS as f32)
        };
        (0..SECTORS)
            .flat_map(|sector| (1..=HARMONICS).flat_map(move |m| [wave(sector, m).re, wave(sector, m).im]))
            .collect()
    });
    let (starts, profile): ([usize; SECTORS], [f32; SECTORS]) =
        (from_fn(|sector| sector * 2 * HARMONICS), from_fn(|sector| band[sector][part]));
    let mut waves = [Complex32::ZERO; HARMONICS];
    weighted_sum(&WAVES, &starts, &profile, bytemuck::cast_slice_mut(&mut waves));
    waves
}

/// What depends on the size of a patch alone.
struct Plan {
    window: Plane,
    binning: Binning,
    /// The harmonics that a flat spectrum has in each band, since bins lie on a square grid.
    of_grid: Vec<[Complex32; HARMONICS]>,
}

impl Plan {
    fn new(side: usize) -> Self {
        let binning = Binning::new(side);
        let flat = binning.gather(&[(); 2].map(|_| Plane::filled([side / 2 + 1, side], 1.0)));
        Self {
            window: disc(side),
            of_grid: flat.chunks(SECTORS).map(|band| harmonics_of(band, 0)).collect(),
            binning,
        }
    }
}

fn spectral_part(patch: &Patch) -> Descriptor {
    static PLANS: [OnceLock<Plan>; SIDES.len()] = [const { OnceLock::new() }; SIDES.len()];
    let side = SIDES[patch.size()];
    let plan = PLANS[patch.size()].get_or_init(|| Plan::new(side));
    let mut amplitudes = gradient_and_albedo(patch, &plan.window);
    amplitudes.iter_mut().for_each(|density| each_lane!(density, power, || power.sqrt()));
    let (mut features, mut harmonics) = (Vec::with_capacity(FEATURES), [Vec::new(), Vec::new()]);
    for (index, band) in plan.binning.gather(&amplitudes).chunks(SECTORS).enumerate() {
        let means: [f32; 4] =
            band.iter().fold([0.0; 4], |sums, sector| from_fn(|part| sums[part] + sector[part]));
        let floors = [NOISE[0] * NOISE[0], NOISE[0], NOISE[1] * NOISE[1], NOISE[1]];
        let [power, amplitude, albedo_power, _] = from_fn(|part| means[part] + floors[part]);
        // A ring of few bins cannot hold high harmonics.
        let highest = (centre(index) * side as f32 * 0.7).max(2.0) as usize;
        let around = |part: usize, floor: f32| -> [Complex32; HARMONICS] {
            let waves = harmonics_of(band, part);
            from_fn(|m| {
                if m < highest {
                    (waves[m] - plan.of_grid[index][m] * means[part]) / (means[part] + floor)
                } else {
                    Complex32::ZERO
                }
            })
        };
        let [first, second, ..] = around(0, floors[0]);
        features.extend([
            0.5 * power.ln(),
            (amplitude / power.sqrt()).ln(),
            first.norm(),
            second.norm(),
            0.5 * albedo_power.ln(),
        ]);
        harmonics[0].extend(around(1, NOISE[0]));
        // Shadows print the relief on the albedo, in the lamps' direction. Only what outweighs that counts.
        harmonics[1].extend(around(3, NOISE[1] + 2.0 * means[1]));
    }
    Descriptor { features, harmonics: harmonics.concat() }
}

/// Statistics of slope, curvature and albedo at each level of a pyramid: what power spectra cannot show.
fn shape_part(patch: &Patch) -> Vec<f32> {
    // Samples stay dense against each level's blur, or a weave's threads would lock to them at some angles.
    let softened = |plane: &Plane| pooled(plane.view(), 1.3);
    let halved = |plane: &Plane| {
        shrink(
            plane.view(),
            &plane.shape().map(|len| Taps::shrinking(len / 2, 0.5, 2, Kernel::Pool(2.6), Border::Reflect)),
        )
    };
    let measure = |fields: &[Plane; 3], cover: &Option<Plane>| {
        level_statistics(fields.each_ref().map(Plane::view), cover.as_ref().map(Plane::view))
    };
    let (middle, cover) = (patch.fields.each_ref().map(softened), patch.weight.as_ref().map(softened));
    [
        measure(&patch.fields, &cover),
        measure(&middle, &cover),
        measure(&middle.each_ref().map(halved), &cover.as_ref().map(halved)),
    ]
    .concat()
}

/// Scharr's derivatives to the right and up, which a turn changes least.
#[inline(always)]
fn derivatives<S: Simd>(simd: S, field: View, at: usize) -> [Lanes<S>; 2] {
    let around = &field.values[at - field.cols - 1..at + field.cols + 1 + LANES];
    let (above, here, below) = (around, &around[field.cols..], &around[2 * field.cols..]);
    let rising = (load(simd, above, 2) - load(simd, below, 0)) * (3.0 / 32.0);
    let falling = (load(simd, below, 2) - load(simd, above, 0)) * (3.0 / 32.0);
    let (right, up) =
        (load(simd, here, 2) - load(simd, here, 0), load(simd, above, 1) - load(simd, below, 1));
    [right.mul_add(10.0 / 32.0, rising + falling), up.mul_add(10.0 / 32.0, rising - falling)]
}

fn level_statistics([p, q, albedo]: [View; 3], cover: Option<View>) -> [f32; PER_LEVEL] {
    const SUMS: usize = 19;
    let side = p.cols;
    let sums = vectorized!(simd => {
        let mut sums = [splat(simd, 0.0); SUMS];
        // Of a large patch some rows are enough, picked by the golden ratio so that they follow no period.
        for y in (1..side - 2).filter(|&y| (y as f32 * 0.618_034).fract() * (side as f32) < 100.0) {
            // The last vector of a row overlaps the one before.
            for first in steps(side - 2) {
                let x = (first + 1).min((side - 1).max(LANES + 1) - LANES);
                let (at, column) = (y * side + x, ramp(simd) + x as f32);
                let mut counts = column.simd_gt(first as f32) & column.simd_lt((side - 1) as f32);
                if let Some(cover) = cover {
                    counts &= load(simd, cover.values, at).simd_gt(0.9);
                }
                let ([px, py], [qx, qy]) = (derivatives(simd, p, at), derivatives(simd, q, at));
                let (p, q, a) = (load(simd, p.values, at), load(simd, q.values, at), load(simd, albedo.values, at));
                let (slope2, bend, twist2) = (p * p + q * q, px + qy, (px - qy) * (px - qy) + (py + qx) * (py + qx));
                let (slope, size, twist) = (slope2.sqrt(), bend.abs(), twist2.sqrt());
                let root = size.sqrt();
                let terms = [
                    splat(simd, 1.0), slope, slope2, slope.sqrt(), size, bend * bend, bend * size, root, root.copysign(bend), twist,
                    twist2, bend * slope, size * slope, bend * twist, size * twist, a.abs(), a * a, a * a.abs(), a * bend,
                ];
                for i in 0..SUMS {
                    sums[i] = counts.select(sums[i] + terms[i], sums[i]);
                }
            }
        }
        let mut totals = [0.0; SUMS];
        for i in 0..SUMS {
            totals[i] = sums[i].reduce_sum();
        }
        totals
    });
    let [
        _,
        slope,
        slope2,
        slope_root,
        size,
        bend2,
        signed,
        root,
        signed_root,
        twist,
        twist2,
        bend_slope,
        size_slope,
        bend_twist,
        size_twist,
        a,
        a2,
        a_signed,
        a_bend,
    ] = sums.map(|total| total / sums[0].max(1.0));
    // The floors keep a blank patch finite.
    let ([slope, size, twist], [slope2, bend2, twist2]) =
        ([slope, size, twist].map(|v| v + 1e-5), [slope2, bend2, twist2].map(|v| v + 1e-10));
    let a2 = a2 + 1e-5;
    [
        slope.ln(),
        size.ln(),
        2.0 * (slope2 / (slope * slope)).ln(),
        4.0 * ((slope_root * slope_root + 1e-5) / slope).ln(),
        (bend2 / (size * size)).ln(),
        signed / bend2,
        2.0 * signed_root / (root + 1e-5),
        2.0 * (twist / size).ln(),
        2.0 * (twist2 / (twist * twist)).ln(),
        bend_slope / (size * slope),
        2.0 * size_slope / (size * slope),
        bend_twist / (size * twist),
        size_twist / (size * twist),
        (a + 0.003).ln(),
        a_signed / a2,
        a_bend / (a2 * bend2).sqrt(),
    ]
}
