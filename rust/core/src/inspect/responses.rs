//! The value of every channel in the cells of one tile.

use std::cell::OnceCell;
use std::f32::consts::{FRAC_1_SQRT_2, PI};

use super::cells::{Cells, Pooled};
use super::channel::{Channel, DIRECTIONS, Field, LINE_LEVELS, Measure, POOLING, channels};
use super::derivatives::{BAND_VARIANCES, Derivatives, Hessian};
use super::fields::Fields;
use super::matched::MatchedFilters;
use super::tile::{Core, CorePlane, Tap, Tile, combined_cores, filtered_core};
use crate::image::Plane;
use crate::runtime::simd::*;

// Lengths are in pixels of the level.

/// The Gaussian over which the activity around a blob or a line is taken.
const SURROUND: f32 = 10.0;
/// The Gaussians of the narrow and the wide patch of texture, and of what they are compared with.
const PATCHES: [f32; 2] = [4.8, 8.8];
const PATCH_SURROUND: f32 = 30.0;
/// Half the length of a line at each level: 25, 42 and 68 pixels of the part in all.
const HALF_LINES: [isize; LINE_LEVELS] = [12, 10, 8];
/// A spot's curvature must exceed this share of the difference between its two principal curvatures.
const ELONGATION: f32 = 0.7;
/// Activity below this share of the tile's mean is not told apart, so that its logarithm stays tame.
const QUIET: f32 = 0.1;
/// Nor is activity below this share of the good parts', so that a blank area does not magnify its noise.
const SILENT: f32 = 0.03;

/// What a response is divided by: the typical activity of the tile, plus that around each cell.
struct Contrast {
    typical: f32,
    /// `1 / (1 + around / typical)`
    discount: Plane,
}

/// What several channels of one field share.
struct Curvature {
    /// Across lines at 0, 45, 90 and 135 degrees.
    across: [Plane; 4],
    spot: CorePlane,
    energy: Energy,
    contrast: Contrast,
}

/// Activity in cells, and the logarithm of its wide mean.
struct Energy {
    cells: Plane,
    wide: OnceCell<Plane>,
}

pub(super) struct Responses<'a> {
    pub cells: Cells,
    level: usize,
    filters: &'a MatchedFilters,
    derivatives: Derivatives,
    blobs: Vec<(Channel, CorePlane)>,
    /// Of brightness, and then of relief.
    curvatures: Vec<Curvature>,
    /// The slope of brightness across lines at 0, 45, 90 and 135 degrees.
    steps: OnceCell<[Plane; 4]>,
    grain: OnceCell<Energy>,
}

impl<'a> Responses<'a> {
    pub fn new(fields: &Fields, level: usize, tile: &Tile, filters: &'a MatchedFilters) -> Self {
        let derivatives = Derivatives::read(fields, tile);
        let cells = Cells::new(tile, POOLING[level], derivatives.inside.as_ref());
        let hessians = derivatives.hessians();

        let channels = channels(level, fields.slopes.is_some(), fields.chroma.is_some());
        let blob_weights = |channel: Channel| match channel.measure {
            Measure::Blob(size) => Some((channel, filters.weights(channel.field, size))),
            _ => None,
        };
        let (blob_channels, weights): (Vec<_>, Vec<_>) =
            channels.into_iter().filter_map(blob_weights).unzip();
        let bands = derivatives.bands(&hessians);
        let blobs = blob_channels.into_iter().zip(combined_cores(&bands, &weights)).collect();

        let laplacians = bands.into_iter().step_by(BAND_VARIANCES.len());
        let curvature =
            |((hessian, laplacian), field)| Curvature::new(hessian, laplacian, &cells, filters.spread(field));
        let curvatures = hessians
            .into_iter()
            .zip(laplacians)
            .zip([Field::Brightness, Field::Relief])
            .map(curvature)
            .collect();
        Self {
            cells,
            level,
            filters,
            derivatives,
            blobs,
            curvatures,
            steps: OnceCell::new(),
            grain: OnceCell::new(),
        }
    }

    /// How high one of this level's channels goes in each cell, and how far below zero.
    pub fn of(&self, channel: Channel) -> [Plane; 2] {
        let Channel { field, measure } = channel;
        let (cells, spread) = (&self.cells, self.filters.spread(field));
        let curvature = &self.curvatures[usize::from(field == Field::Relief)];
        let Contrast { typical, discount } = &curvature.contrast;
        match measure {
            Measure::Blob(_) => {
                let (_, blobs) =
                    self.blobs.iter().find(|(known, _)| *known == channel).expect("it is of this level");
                // A matched filter has unit spread on the good parts.
                let Pooled { extremes, activity } = cells.pooled(blobs);
                let own = Contrast::new(cells, &activity, 1.0);
                discounted(extremes, own.typical, &own.discount)
            }
            Measure::Spot => discounted(cells.pooled(&curvature.spot).extremes, *typical, discount),
            Measure::Line(direction) => {
                self.along(&curvature.across[nearest_of_four(direction)], direction, spread, discount)
            }
            Measure::Step(direction) => {
                let steps = self.steps.get_or_init(|| steps_across(self.derivatives.gradient()));
                self.along(&steps[nearest_of_four(direction)], direction, spread, discount)
            }
            Measure::Grain(size) => {
                let grain =
                    self.grain.get_or_init(|| Energy::new(cells.pooled(&self.derivatives.grain()).activity));
                grain.change(cells, PATCHES[size], spread)
            }
            Measure::Texture(size) => curvature.energy.change(cells, PATCHES[size], spread),
            Measure::Energy => both_signs(curvature.energy.wide(cells, spread).view().to_plane()),
            Measure::Mean => cells.pooled(self.derivatives.values(field)).extremes,
        }
    }

    /// The mean of `across` along a line. Each direction has its own typical activity, so that the stripes of
    /// a grain or a weave are no lines, even if they run a little askew.
    fn along(&self, across: &Plane, direction: usize, spread: f32, discount: &Plane) -> [Plane; 2] {
        // A line crosses every row, unless it runs along them. So the steeper it is, the fewer rows need a
        // look.
        let turns_from_level = direction.min(DIRECTIONS - direction);
        let row_step = (1 << turns_from_level).min(POOLING[self.level]);
        let means = filtered_core(across, &line(direction, HALF_LINES[self.level]), row_step);
        let Pooled { extremes, activity } = self.cells.pooled(&means);
        discounted(extremes, self.cells.mean(&activity) + SILENT * spread, discount)
    }
}

fn discounted(mut extremes: [Plane; 2], typical: f32, discount: &Plane) -> [Plane; 2] {
    let gain = typical.recip();
    for peaks in &mut extremes {
        each_lane!(peaks, peak, |discount| peak * discount * gain);
    }
    extremes
}

/// Which of 0, 45, 90 and 135 degrees is nearest. A derivative 15 degrees off loses under a tenth.
fn nearest_of_four(direction: usize) -> usize {
    (4 * direction + DIRECTIONS / 2) / DIRECTIONS % 4
}

fn steps_across([x, y]: [Plane; 2]) -> [Plane; 4] {
    let [mut falling, mut rising] = [(); 2].map(|()| Plane::scratch(x.shape()));
    each_lane!(&mut falling, |x, y| (y - x) * FRAC_1_SQRT_2);
    each_lane!(&mut rising, |x, y| (y + x) * FRAC_1_SQRT_2);
    [y, falling, x, rising]
}

/// From the x axis towards the bottom of the frame, in radians.
fn angle(direction: usize) -> f32 {
    PI * direction as f32 / DIRECTIONS as f32
}

/// Every other pixel of a line. The plane is smooth, so those between add nothing.
fn line(direction: usize, half_length: isize) -> Vec<Tap> {
    let (sin, cos) = angle(direction).sin_cos();
    let weight = ((half_length + 1) as f32).recip();
    let places = (-half_length..=half_length).step_by(2).map(|along| along as f32);
    places.map(|along| ((along * sin).round() as isize, (along * cos).round() as isize, weight)).collect()
}

/// How far each pixel is curved the same way in every direction, and how much it is curved at all.
fn spot_and_size(Hessian { xx, yy, xy }: &Hessian) -> (CorePlane, CorePlane) {
    let (mut spot, mut size) = (CorePlane::like(xx, 1), CorePlane::like(xx, 1));
    let cores = [xx, yy, xy].map(Core::from);
    vectorized!(simd => for y in 0..spot.rows {
        let (spot, size) = (spot.row_mut(y), size.row_mut(y));
        let [xx, yy, xy] = cores.each_ref().map(|core| &core.values[y * core.stride..][..spot.len()]);
        for x in steps(spot.len()) {
            let (xx, yy, xy) = (load(simd, xx, x), load(simd, yy, x), load(simd, xy, x));
            // The sum of the principal curvatures, and the square of their difference.
            let (sum, square) = (xx + yy, (xx - yy).mul_add(xx - yy, xy * xy * 4.0) + f32::MIN_POSITIVE);
            let (difference, total) = (square * inverse_root(square), sum.mul_add(sum, square));
            store((sum.abs() - difference * ELONGATION).max(0.0).copysign(sum), spot, x);
            store(total * inverse_root(total), size, x);
        }
    });
    (spot, size)
}

fn both_signs(values: Plane) -> [Plane; 2] {
    let mut negated = Plane::scratch(values.shape());
    each_lane!(&mut negated, |values| -values);
    [values, negated]
}

impl Contrast {
    /// Means are geometric, so that a defect hardly raises the activity that it is measured against.
    fn new(cells: &Cells, activity: &Plane, spread: f32) -> Self {
        let floor = QUIET * cells.mean(activity) + SILENT * spread;
        let mut logarithm = Plane::scratch(activity.shape());
        each_lane!(&mut logarithm, |activity| ln(activity + floor));
        let (mean, mut discount) = (cells.mean(&logarithm), cells.around(&logarithm, SURROUND));
        each_lane!(&mut discount, around, || {
            let root = inverse_root(exp(around - mean) + 1.0);
            root * root
        });
        Self { typical: mean.exp(), discount }
    }
}

impl Curvature {
    fn new(hessian: Hessian, laplacian: Plane, cells: &Cells, spread: f32) -> Self {
        let (spot, size) = spot_and_size(&hessian);
        let activity = cells.pooled(&size).activity;
        let contrast = Contrast::new(cells, &activity, spread);
        // The diagonals take the place of two planes that are no longer needed, which saves a pass over memory.
        let (Hessian { xx, yy, xy: mut rising }, mut falling) = (hessian, laplacian);
        vectorized!(simd => for at in steps(falling.len()) {
            let (mean, twist) = (load(simd, &falling, at) * 0.5, load(simd, &rising, at));
            store(mean - twist, &mut falling, at);
            store(mean + twist, &mut rising, at);
        });
        Self { across: [yy, falling, xx, rising], spot, energy: Energy::new(activity), contrast }
    }
}

impl Energy {
    fn new(cells: Plane) -> Self {
        Self { cells, wide: OnceCell::new() }
    }

    fn logarithm(&self, cells: &Cells, sigma: f32, spread: f32) -> Plane {
        let mut mean = cells.around(&self.cells, sigma);
        each_lane!(&mut mean, mean, || ln(mean.max(0.0) + SILENT * spread));
        mean
    }

    fn wide(&self, cells: &Cells, spread: f32) -> &Plane {
        self.wide.get_or_init(|| self.logarithm(cells, PATCH_SURROUND, spread))
    }

    /// The logarithm of the energy in a patch over that around it.
    fn change(&self, cells: &Cells, sigma: f32, spread: f32) -> [Plane; 2] {
        let (mut patch, wide) = (self.logarithm(cells, sigma, spread), self.wide(cells, spread));
        each_lane!(&mut patch, patch, |wide| patch - wide);
        cells.even_out_noise(&mut patch, sigma);
        both_signs(patch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inspect::band_covariance;

    /// Seeded noise, plus a shape about the middle of 96 x 96 pixels.
    fn scene(shape: impl Fn(f32, f32, f32) -> f32 + Sync) -> Plane {
        Plane::from_fn([96, 96], |y, x| {
            let hash = ((y * 96 + x) as u32).wrapping_mul(0x9E37_79B1);
            let noise = (hash ^ hash >> 15).wrapping_mul(0x85EB_CA6B) as f32 / u32::MAX as f32 - 0.5;
            shape(y as f32 - 50.0, x as f32 - 50.0, 0.1 * noise)
        })
    }

    /// The two readings in the cell at the middle.
    fn reading(plane: &Plane, level: usize, measure: Measure) -> [f32; 2] {
        let good = scene(|_, _, noise| noise);
        let covariance = band_covariance(&Fields::new(good.view(), None, None, None).unwrap());
        let filters = MatchedFilters::new(covariance, false).unwrap();
        let fields = Fields::new(plane.view(), None, None, None).unwrap();
        let responses = Responses::new(&fields, level, &Tile { rows: 0..96, cols: 0..96 }, &filters);
        let middle = 50 / POOLING[level];
        responses.of(Channel { field: Field::Brightness, measure }).map(|cells| cells.row(middle)[middle])
    }

    #[test]
    fn a_line_or_a_step_responds_most_in_its_own_direction_and_a_line_is_no_spot() {
        for direction in 0..DIRECTIONS {
            let (sin, cos) = (15.0 * direction as f32).to_radians().sin_cos();
            let ridge = scene(|y, x, noise| noise + 0.2 * (-(y * cos - x * sin).powi(2) / 2.0).exp());
            let edge = scene(|y, x, noise| noise + 0.1 * (y * cos - x * sin).tanh());
            let line = |other| reading(&ridge, 0, Measure::Line(other))[0];
            let step = |other| reading(&edge, 2, Measure::Step(other)).into_iter().fold(0.0, f32::max);
            for other in [2, 6, 10].map(|turn| (direction + turn) % DIRECTIONS) {
                assert!(
                    line(direction) > 1.5 * line(other) && step(direction) > step(other),
                    "{direction} {other}"
                );
            }
            let dot = scene(|y, x, noise| noise + 0.3 * (-(y * y + x * x) / 2.0).exp());
            assert!(reading(&dot, 0, Measure::Spot)[0] > 2.0 * reading(&ridge, 0, Measure::Spot)[0]);
        }
    }

    #[test]
    fn a_dark_blob_reads_low_and_its_reading_does_not_follow_the_contrast_of_the_whole() {
        let blob = |gain: f32| scene(|y, x, noise| gain * (noise - 0.3 * (-(y * y + x * x) / 6.0).exp()));
        for measure in [Measure::Blob(0), Measure::Blob(1), Measure::Spot] {
            let ([high, low], [_, louder]) =
                (reading(&blob(1.0), 0, measure), reading(&blob(3.0), 0, measure));
            assert!(low > 2.0 && low > 2.0 * high && (louder / low - 1.0).abs() < 0.1, "{measure:?}");
        }
    }

    #[test]
    fn texture_is_a_logarithm_of_energy() {
        let worn = scene(|y, x, noise| if y.hypot(x) < 14.0 { noise / 4.0 } else { noise });
        for measure in [Measure::Grain(0), Measure::Texture(0)] {
            let [high, low] = reading(&worn, 0, measure);
            assert!(high == -low && (0.8..4.0_f32.ln()).contains(&low), "{measure:?} {low}");
        }
        let energy = |gain: f32| reading(&scene(|_, _, noise| gain * noise), 0, Measure::Energy)[0];
        assert!((energy(8.0) - energy(4.0) - 2.0_f32.ln()).abs() < 0.01);
    }
}
