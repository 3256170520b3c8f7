//! Features of the power spectra of gradient and albedo, in bands of frequency.

use std::array::from_fn;
use std::sync::{LazyLock, OnceLock};

use fearless_simd::{f32x4, f32x8};
use num_complex::Complex32;

use crate::features::patches::{Patch, SIDES, size_of_side};
use crate::features::power::{densities, disc, gradient_and_albedo, half_plane};
use crate::filter::resample::weighted_sum;
use crate::image::Plane;
use crate::runtime::simd::*;

/// Overlapping bands, evenly spaced in the logarithm of frequency.
pub(crate) const BANDS: usize = 10;
/// The centres of the first and the last, in cycles per pixel. The first takes all lower frequencies too.
const CENTRES: [f32; 2] = [1.0 / 48.0, 0.28];
/// Each band also takes this share of its neighbours. The logarithm of its level would otherwise leap as the
/// one frequency of a weave enters it.
const SPILL: f32 = 0.04;
/// Angular harmonics 1, 2, ... of each band, in turns for each 180 degrees.
pub(crate) const HARMONICS: usize = 16;
/// The harmonics that a ring can hold, for each bin of its radius.
const HARMONICS_PER_BIN: f32 = 0.7;
/// One a degree.
const SECTORS: usize = 180;

/// The amplitudes of a good camera's noise in the slopes and in the albedo. Nothing fainter is told apart.
const SLOPE_FLOOR: f32 = 0.004;
const ALBEDO_FLOOR: f32 = 0.008;
/// Shadows print the relief on the albedo, in the lamps' direction, with up to this many times its amplitude.
const SHADOW_PRINT: f32 = 2.0;
/// The most that a noisy camera puts into the gradient's amplitude.
const LOUDEST_NOISE: f32 = 0.15;
/// The albedo's noise over the gradient's: 0.5 with lamps at a slant of 45 degrees, and 1.4 at 70.
const ALBEDO_NOISE_RATIO: f32 = 1.5;
/// Uneven light reaches into this many of the first bands.
const TREND_BANDS: usize = 2;

/// What each band gives.
pub(super) const BAND_FEATURES: [&str; 5] =
    ["gradient level", "gradient flatness", "first harmonic", "second harmonic", "albedo level"];

/// In cycles per pixel.
pub(crate) fn centre(band: usize) -> f32 {
    CENTRES[0] * (CENTRES[1] / CENTRES[0]).powf(band as f32 / (BANDS - 1) as f32)
}

#[derive(Default)]
pub(super) struct Bands {
    pub features: Vec<f32>,
    /// Of the amplitude of each band of the gradient, then of the albedo, over its mean.
    pub harmonics: Vec<Complex32>,
    /// Whether a camera's noise alone could give every level.
    pub could_be_noise: bool,
}

/// The sums that are kept for one sector of one band, and what each is.
type Sector = [f32; 4];
const GRADIENT_POWER: usize = 0;
const GRADIENT_AMPLITUDE: usize = 1;
const ALBEDO_POWER: usize = 2;
const ALBEDO_AMPLITUDE: usize = 3;

/// A bin of a half-plane density. It is shared between the band below its frequency and the next.
struct Bin {
    index: u32,
    /// Counted over all bands, in the lower one.
    sector: u32,
    weights: [f32; 2],
}

/// The bins that lie in any band. The weights of each band add up to one.
fn bins(side: usize) -> Vec<Bin> {
    let [rows, cols] = half_plane([side; 2]);
    let (mut bins, mut totals) = (Vec::new(), [0.0; BANDS + 1]);
    for (row, ky) in (0..rows).flat_map(|row| (0..side / 2).map(move |ky| (row, ky))) {
        // The opposite bin, which has the same power, points up the image.
        let (right, up) = ((side / 2) as f32 - row as f32, ky as f32);
        let frequency = right.hypot(up) / side as f32;
        let place = ((frequency / CENTRES[0]).log(CENTRES[1] / CENTRES[0]) * (BANDS - 1) as f32).max(0.0);
        // At ky = 0 both of each pair of opposite bins are there.
        if place < BANDS as f32 && (up > 0.0 || right > 0.0) {
            let (band, weights) = (place as usize, [1.0 - place.fract(), place.fract()]);
            let degrees = up.atan2(right).to_degrees().round() as usize % SECTORS;
            totals[band] += weights[0];
            totals[band + 1] += weights[1];
            bins.push(Bin {
                index: (row * cols + ky) as u32,
                sector: (band * SECTORS + degrees) as u32,
                weights,
            });
        }
    }
    for bin in &mut bins {
        bin.weights = [0, 1].map(|above| bin.weights[above] / totals[bin.sector as usize / SECTORS + above]);
    }
    // Consecutive bins then fall in different sectors, and do not wait for one another's sums.
    bins.sort_by_key(|bin| bin.index % 4);
    bins
}

/// The sectors of one band after another, from the amplitudes of gradient and albedo.
fn sectors(bins: &[Bin], [gradient, albedo]: [&[f32]; 2]) -> Vec<Sector> {
    // Each holds what its bins give to its own band, and what they give to the next.
    let mut pairs = vec![[Sector::default(); 2]; BANDS * SECTORS];
    let pairs = &mut pairs[..];
    vectorized!(simd => for bin in bins {
        let (m, a) = (gradient[bin.index as usize], albedo[bin.index as usize]);
        let values = f32x4::load_array(simd, [m * m, m, a * a, a]);
        let pair = pairs[bin.sector as usize].as_flattened_mut();
        let shares = (values * bin.weights[0]).combine(values * bin.weights[1]);
        (f32x8::from_slice(simd, pair) + shares).store_slice(pair);
    });
    // With an empty band before the first and after the last.
    let mut own = vec![Sector::default(); (BANDS + 2) * SECTORS];
    for (at, pair) in pairs.iter().enumerate() {
        own[at + SECTORS] = added(own[at + SECTORS], pair[0]);
        if at + SECTORS < pairs.len() {
            own[at + 2 * SECTORS] = pair[1];
        }
    }
    let [below, here, above] = [0, 1, 2].map(|band| own[band * SECTORS..].as_flattened());
    let mut spilt = vec![Sector::default(); pairs.len()];
    each_lane!(spilt.as_flattened_mut(), |below, here, above| (below + above).mul_add(SPILL, here));
    spilt
}

fn added(a: Sector, b: Sector) -> Sector {
    [a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]]
}

/// Harmonics 1, 2, ... of one of the sums of a band's sectors.
fn harmonics_of(band: &[Sector], sum: usize) -> [Complex32; HARMONICS] {
    /// For each sector, the phasor of each harmonic.
    static WAVES: LazyLock<Vec<Complex32>> = LazyLock::new(|| {
        let wave =
            |turns: usize| Complex32::cis(std::f32::consts::TAU * (turns % SECTORS) as f32 / SECTORS as f32);
        (0..SECTORS).flat_map(|sector| (1..=HARMONICS).map(move |m| wave(sector * m))).collect()
    });
    let starts: [usize; SECTORS] = from_fn(|sector| sector * 2 * HARMONICS);
    let profile: [f32; SECTORS] = from_fn(|sector| band[sector][sum]);
    let mut harmonics = [Complex32::ZERO; HARMONICS];
    weighted_sum(bytemuck::cast_slice(&WAVES), &starts, &profile, bytemuck::cast_slice_mut(&mut harmonics));
    harmonics
}

/// What depends on the size of a patch alone.
struct Plan {
    window: Plane,
    bins: Vec<Bin>,
    /// The harmonics that a flat spectrum has in each band, since bins lie on a square grid.
    of_grid: Vec<[Complex32; HARMONICS]>,
}

impl Plan {
    fn new(side: usize) -> Self {
        let (bins, ones) = (bins(side), Plane::filled(half_plane([side; 2]), 1.0));
        let flat = sectors(&bins, [&ones, &ones]);
        let of_flat_band = |band: &[Sector]| {
            let total: f32 = band.iter().map(|sector| sector[GRADIENT_POWER]).sum();
            harmonics_of(band, GRADIENT_POWER).map(|harmonic| harmonic / total)
        };
        let of_grid = flat.chunks(SECTORS).map(of_flat_band).collect();
        Self { window: disc(side), bins, of_grid }
    }

    /// For one of the [`SIDES`].
    fn of(side: usize) -> &'static Self {
        static PLANS: [OnceLock<Plan>; SIDES.len()] = [const { OnceLock::new() }; SIDES.len()];
        PLANS[size_of_side(side)].get_or_init(|| Self::new(side))
    }

    /// Those of one `sum` of the band of this `index`, over that sum's `mean` and a `floor`.
    fn relative_harmonics(
        &self,
        index: usize,
        band: &[Sector],
        sum: usize,
        mean: f32,
        floor: f32,
    ) -> [Complex32; HARMONICS] {
        let held = ((centre(index) * self.window.rows as f32 * HARMONICS_PER_BIN) as usize).max(2);
        let found = harmonics_of(band, sum);
        let relative = |m: usize| (found[m] - self.of_grid[index][m] * mean) / (mean + floor);
        from_fn(|m| if m < held { relative(m) } else { Complex32::ZERO })
    }
}

/// The harmonics of the amplitude of each band of one square `field`, whose mean is zero.
pub(super) fn harmonics_of_field(field: Plane, weight: Option<&Plane>) -> Vec<Complex32> {
    let plan = Plan::of(field.rows);
    let [mut amplitudes] = densities(&[field], weight, &plan.window);
    each_lane!(&mut amplitudes, power, || root(power));
    let of_band = |(index, band): (usize, &[Sector])| {
        let mean = band.iter().map(|sector| sector[ALBEDO_AMPLITUDE]).sum();
        plan.relative_harmonics(index, band, ALBEDO_AMPLITUDE, mean, ALBEDO_FLOOR)
    };
    sectors(&plan.bins, [&amplitudes; 2].map(|it| &it[..]))
        .chunks(SECTORS)
        .enumerate()
        .flat_map(of_band)
        .collect()
}

pub(super) fn measure(patch: &Patch) -> Bands {
    let plan = Plan::of(patch.fields[0].rows);
    let mut amplitudes = gradient_and_albedo(patch, &plan.window);
    amplitudes.iter_mut().for_each(|density| each_lane!(density, power, || root(power)));

    let (mut features, mut of_gradient, mut of_albedo) = (Vec::new(), Vec::new(), Vec::new());
    let mut could_be_noise = true;
    for (index, band) in sectors(&plan.bins, [&amplitudes[0], &amplitudes[1]]).chunks(SECTORS).enumerate() {
        let means = band.iter().copied().fold(Sector::default(), added);
        let relative_harmonics =
            |sum: usize, floor: f32| plan.relative_harmonics(index, band, sum, means[sum], floor);
        let gradient = (means[GRADIENT_POWER] + SLOPE_FLOOR.powi(2)).sqrt();
        let albedo = (means[ALBEDO_POWER] + ALBEDO_FLOOR.powi(2)).sqrt();
        // Mean over RMS amplitude: low where a few peaks hold the power.
        let flatness = (means[GRADIENT_AMPLITUDE] + SLOPE_FLOOR) / gradient;
        let [first, second, ..] = relative_harmonics(GRADIENT_POWER, SLOPE_FLOOR.powi(2));
        features.extend([gradient.ln(), flatness.ln(), first.norm(), second.norm(), albedo.ln()]);

        of_gradient.extend(relative_harmonics(GRADIENT_AMPLITUDE, SLOPE_FLOOR));
        let printed = SHADOW_PRINT * means[GRADIENT_AMPLITUDE];
        of_albedo.extend(relative_harmonics(ALBEDO_AMPLITUDE, ALBEDO_FLOOR + printed));

        let is_faint = gradient < LOUDEST_NOISE && albedo < ALBEDO_NOISE_RATIO * gradient + SLOPE_FLOOR;
        could_be_noise &= is_faint || index < TREND_BANDS;
    }
    Bands { features, harmonics: [of_gradient, of_albedo].concat(), could_be_noise }
}
