//! The value of every channel in the cells of one tile.

use std::cell::OnceCell;

use super::cells::{Cells, Pooled};
use super::channel::{Channel, Field, Measure, POOLING};
use super::matched::MatchedFilters;
use super::shapes::{Shapes, Source};
use super::tile::Tile;
use crate::image::{Plane, Shape};
use crate::inspect::fields::Fields;
use crate::runtime::simd::*;

// Lengths are in pixels of the level.

/// The Gaussian over which the activity around a blob or a line is taken.
const SURROUND: f32 = 10.0;
/// The Gaussians of the narrow and the wide patch of texture, and of what they are compared with.
const PATCHES: [f32; 2] = [4.8, 8.8];
const PATCH_SURROUND: f32 = 30.0;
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

pub(super) struct Responses<'a> {
    pub cells: Cells,
    filters: &'a MatchedFilters,
    pooled: Vec<(Source, Pooled)>,
    /// Of the curvature of brightness, and then of relief.
    contrasts: [OnceCell<Contrast>; 2],
    /// The logarithm of the wide mean of the same two, and then of the grain.
    wide_energies: [OnceCell<Plane>; 3],
}

impl<'a> Responses<'a> {
    pub fn new(fields: &Fields, level: usize, tile: &Tile, filters: &'a MatchedFilters) -> Self {
        let Shapes { mut pooled, grid, .. } = Shapes::measure(fields, level, tile, filters);
        let cover = pooled.extract_if(.., |(source, _)| *source == Source::Cover).next();
        let cells = Cells::new(grid, POOLING[level], cover.map(|(_, cover)| cover.activity));
        pooled.iter_mut().for_each(|(_, each)| cells.undilute(&mut each.activity));
        Self { cells, filters, pooled, contrasts: Default::default(), wide_energies: Default::default() }
    }

    fn pooled(&self, source: Source) -> &Pooled {
        &self.pooled.iter().find(|(known, _)| *known == source).expect("it is of this level").1
    }

    /// Of one of this level's channels.
    pub fn of(&self, channel: Channel) -> Response<'_> {
        let Channel { field, measure } = channel;
        let (cells, spread) = (&self.cells, self.filters.spread(field));
        let (shape, curvature) = (|| self.pooled(Source::Shape(channel)), Source::Curvature(field));
        let contrast = || {
            let known = &self.contrasts[usize::from(field == Field::Relief)];
            known.get_or_init(|| Contrast::new(cells, &self.pooled(curvature).activity, spread))
        };
        match measure {
            Measure::Blob(_) => {
                // A matched filter has unit spread on the good parts.
                let Contrast { typical, discount } = Contrast::new(cells, &shape().activity, 1.0);
                Response::OverOwnActivity { shape: shape(), typical, discount }
            }
            Measure::Spot => Response::OverCurvature {
                shape: shape(),
                typical: contrast().typical,
                discount: &contrast().discount,
            },
            // Each direction has its own typical activity, so that the stripes of a grain or a weave are no lines,
            // even if they run a little askew.
            Measure::Line(_) | Measure::Step(_) => {
                let typical = cells.mean(&shape().activity) + SILENT * spread;
                Response::OverCurvature { shape: shape(), typical, discount: &contrast().discount }
            }
            Measure::Grain(size) => Response::Signed(self.change(Source::Grain, PATCHES[size], spread)),
            Measure::Texture(size) => Response::Signed(self.change(curvature, PATCHES[size], spread)),
            Measure::Energy => Response::Signed(self.wide_energy(curvature, spread).view().to_plane()),
            Measure::Mean => Response::Plain(shape()),
        }
    }

    /// The logarithm of the mean activity around each cell.
    fn energy(&self, source: Source, sigma: f32, spread: f32) -> Plane {
        let mut mean = self.cells.around(&self.pooled(source).activity, sigma);
        each_lane!(&mut mean, mean, || ln(mean.max(0.0) + SILENT * spread));
        mean
    }

    fn wide_energy(&self, source: Source, spread: f32) -> &Plane {
        let [of_brightness, of_relief, of_grain] = &self.wide_energies;
        let known = match source {
            Source::Grain => of_grain,
            Source::Curvature(Field::Relief) => of_relief,
            _ => of_brightness,
        };
        known.get_or_init(|| self.energy(source, PATCH_SURROUND, spread))
    }

    /// The logarithm of the energy in a patch over that around it.
    fn change(&self, source: Source, sigma: f32, spread: f32) -> Plane {
        let (mut patch, wide) = (self.energy(source, sigma, spread), self.wide_energy(source, spread));
        each_lane!(&mut patch, patch, |wide| patch - wide);
        self.cells.even_out_noise(&mut patch, sigma);
        patch
    }
}

/// How high one channel goes in each cell, and how far below zero.
pub(super) enum Response<'a> {
    /// The extremes of a shape times the discount, over the typical activity.
    OverOwnActivity { shape: &'a Pooled, typical: f32, discount: Plane },
    /// The same with the discount that the field's shapes share.
    OverCurvature { shape: &'a Pooled, typical: f32, discount: &'a Plane },
    /// The extremes themselves.
    Plain(&'a Pooled),
    /// One value for each cell.
    Signed(Plane),
}

/// Any response as two products, which are worked out as they are read.
pub(super) struct Values<'a> {
    planes: [&'a [f32]; 2],
    gains: [f32; 2],
    discount: Option<&'a [f32]>,
}

impl Response<'_> {
    pub fn values(&self) -> Values<'_> {
        let (shape, typical, discount) = match self {
            Self::OverOwnActivity { shape, typical, discount } => (shape, *typical, Some(&discount[..])),
            Self::OverCurvature { shape, typical, discount } => (shape, *typical, Some(&discount[..])),
            Self::Plain(shape) => (shape, 1.0, None),
            Self::Signed(plane) => return Values { planes: [plane; 2], gains: [1.0, -1.0], discount: None },
        };
        Values { planes: shape.extremes.each_ref().map(|it| &it[..]), gains: [typical.recip(); 2], discount }
    }
}

impl Values<'_> {
    /// Of sixteen cells, the high and then the low.
    #[inline(always)]
    pub fn at<S: Simd>(&self, simd: S, at: usize) -> [Lanes<S>; 2] {
        let discount = match self.discount {
            Some(discount) => load(simd, discount, at),
            None => splat(simd, 1.0),
        };
        [
            load(simd, self.planes[0], at) * discount * self.gains[0],
            load(simd, self.planes[1], at) * discount * self.gains[1],
        ]
    }

    pub fn to_planes(&self, shape: Shape) -> [Plane; 2] {
        let [mut high, mut low] = [(); 2].map(|()| Plane::scratch(shape));
        vectorized!(simd => for at in steps(high.len()) {
            let values = self.at(simd, at);
            store(values[0], &mut high, at);
            store(values[1], &mut low, at);
        });
        [high, low]
    }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inspect::filters::channel::DIRECTIONS;
    use crate::inspect::filters::matched::band_covariance;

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
        let response = responses.of(Channel { field: Field::Brightness, measure });
        response.values().to_planes(responses.cells.shape).map(|cells| cells.row(middle)[middle])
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
