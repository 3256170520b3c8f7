//! Every channel against its definition, a pixel at a time. Here y runs down.

use nalgebra::{DMatrix, Matrix2, Vector2};
use ndarray::{Array3, Axis};

use crate::image::{Plane, Shape};
use crate::inspect::detail::Detail;
use crate::inspect::fields::Fields;
use crate::inspect::filters::channel::{Channel, cell_side, channels};
use crate::inspect::filters::detector::Detector;
use crate::inspect::filters::*;
use crate::testing::{assert_close, grid, mirrored, plain_gaussian, plane_of, random_plane};

const SHAPE: Shape = [32, 48];
/// Planes are mirrored this far out, which no chain of filters passes.
const MARGIN: usize = 16;
const PADDED: Shape = [SHAPE[0] + 2 * MARGIN, SHAPE[1] + 2 * MARGIN];
/// The variance of each band on good parts: three of brightness, three of relief, red and blue.
const VARIANCES: [f32; 8] = [0.04, 0.01, 0.002, 0.09, 0.03, 0.001, 0.02, 0.06];
const BINOMIAL: [f32; 5] = [1.0, 4.0, 6.0, 4.0, 1.0];

/// `value(read)`, where `read(plane, down, right)` is the value so far from the pixel.
fn local(value: impl Fn(&dyn Fn(&Plane, isize, isize) -> f32) -> f32) -> Plane {
    plane_of(PADDED, |y, x| {
        value(&|plane, down, right| {
            plane.row(mirrored(y as isize + down, PADDED[0]))[mirrored(x as isize + right, PADDED[1])]
        })
    })
}

fn padded(plane: &Plane) -> Plane {
    let source = |at: usize, axis: usize| mirrored(at as isize - MARGIN as isize, SHAPE[axis]);
    Plane::from_fn(PADDED, |y, x| plane.row(source(y, 0))[source(x, 1)])
}

fn smoothed(plane: &Plane, weights: &[f32], spacing: isize) -> Plane {
    let taps = || {
        (-(weights.len() as isize) / 2..)
            .zip(weights)
            .map(|(at, weight)| (at * spacing, weight / weights.iter().sum::<f32>()))
    };
    let across = local(|read| taps().map(|(at, weight)| weight * read(plane, 0, at)).sum());
    local(|read| taps().map(|(at, weight)| weight * read(&across, at, 0)).sum())
}

fn each(plane: &Plane, value: impl Fn(usize, f32) -> f32) -> Plane {
    plane_of(plane.shape(), |y, x| value(y * plane.cols + x, plane.row(y)[x]))
}

/// The cells of one level.
struct Cells {
    side: usize,
    /// The share of each that lies on the part.
    cover: Plane,
}

impl Cells {
    /// Reduces the pixels of each cell, from the middle one of every `row_step` rows.
    fn pooled(side: usize, pixels: &Plane, row_step: usize, reduce: impl Fn(&[f32]) -> f32) -> Plane {
        plane_of(SHAPE.map(|len| len / side), |row, col| {
            let pixel = |y: usize, x: usize| {
                pixels.row(MARGIN + row * side + y * row_step + row_step / 2)[MARGIN + col * side + x]
            };
            reduce(&grid([side / row_step, side], pixel))
        })
    }

    fn mean_size(values: &[f32]) -> f32 {
        values.iter().map(|value| value.abs()).sum::<f32>() / values.len() as f32
    }

    fn activity(&self, pixels: &Plane, row_step: usize) -> Plane {
        let least = (self.side.pow(2) as f32).recip();
        each(&Self::pooled(self.side, pixels, row_step, Self::mean_size), |i, size| {
            size / self.cover[i].max(least)
        })
    }

    fn mean(&self, cells: &Plane) -> f32 {
        (each(cells, |i, value| value * self.cover[i]).view().mean() / self.cover.view().mean()) as f32
    }

    fn around(&self, cells: &Plane, sigma: f32) -> Plane {
        let [total, cover] = [&each(cells, |i, value| value * self.cover[i]), &self.cover]
            .map(|plane| plain_gaussian(plane, sigma / self.side as f32));
        each(&total, |i, total| total / cover[i].max(1e-4))
    }

    /// The geometric mean of the activity, and that around each cell.
    fn contrast(&self, activity: &Plane, spread: f32) -> (f32, Plane) {
        let floor = 0.1 * self.mean(activity) + 0.03 * spread;
        let logarithm = each(activity, |_, activity| (activity + floor).ln());
        (self.mean(&logarithm).exp(), each(&self.around(&logarithm, 10.0), |_, mean| mean.exp()))
    }

    /// The highest and minus the lowest of each cell's pixels, over `scale(cell)`.
    fn peaks(&self, pixels: &Plane, row_step: usize, scale: impl Fn(usize) -> f32) -> [Plane; 2] {
        [1.0, -1.0].map(|sign| {
            let highest = |values: &[f32]| values.iter().map(|value| sign * value).fold(f32::MIN, f32::max);
            each(&Self::pooled(self.side, pixels, row_step, highest), |i, peak| peak / scale(i))
        })
    }

    /// The logarithm of the activity in a patch over that around it. Beside the edge its noise is scaled back.
    fn change(&self, activity: &Plane, sigma: f32, spread: f32) -> Plane {
        let [patch, wide] = [sigma, 30.0].map(|sigma| self.around(activity, sigma));
        let noise = |at: usize, len: usize| {
            1.0 + (-((at.min(len - 1 - at) as f32 + 0.5) * self.side as f32 / sigma).powi(2)).exp()
        };
        plane_of(patch.shape(), |y, x| {
            let ratio = (patch.row(y)[x] + 0.03 * spread) / (wide.row(y)[x] + 0.03 * spread);
            ratio.ln() / (noise(y, patch.rows) * noise(x, patch.cols)).sqrt()
        })
    }
}

/// The derivatives of a part. Those that would read off it are zero.
struct Part {
    inside: Plane,
    /// Minus the Hessian of brightness and of relief, as xx, yy and xy.
    hessians: [[Plane; 3]; 2],
    /// Minus the gradient of brightness.
    gradient: [Plane; 2],
    bands: Vec<Plane>,
    grain: Plane,
}

impl Part {
    fn new(fields: &[Plane; 5], cover: &Plane) -> Self {
        let ([t, p, q, red, blue], cover) = (&fields.each_ref().map(padded), padded(cover));
        let inside =
            local(|read| grid([3, 3], |y, x| read(&cover, y as isize - 1, x as isize - 1)).iter().product());
        let smooth =
            |difference: Plane| smoothed(&each(&difference, |i, value| value * inside[i]), &BINOMIAL, 1);
        let fall = |plane: &Plane, down: isize, right: isize| {
            local(|read| (read(plane, -down, -right) - read(plane, down, right)) / 2.0)
        };
        let bend = |plane: &Plane, down: isize, right: isize| {
            local(|read| 2.0 * read(plane, 0, 0) - read(plane, -down, -right) - read(plane, down, right))
        };
        let sum = |a: &Plane, b: &Plane, share: f32| each(a, |i, a| share * (a + b[i]));
        let hessians = [
            [bend(t, 0, 1), bend(t, 1, 0), fall(&fall(t, 0, 1), -1, 0)].map(smooth),
            [fall(p, 0, 1), fall(q, -1, 0), sum(&fall(p, 1, 0), &fall(q, 0, -1), 0.5)].map(smooth),
        ];
        let mut bands = Vec::new();
        for [xx, yy, _] in &hessians {
            let middle = smoothed(&sum(xx, yy, 1.0), &[1.0, 2.0, 1.0], 2);
            let coarse = smoothed(&middle, &BINOMIAL, 2);
            bands.extend([sum(xx, yy, 1.0), middle, coarse]);
        }
        bands.extend([red, blue].map(|plane| smooth(sum(&bend(plane, 0, 1), &bend(plane, 1, 0), 1.0))));
        let grain = each(&sum(&fall(p, 0, 1), &fall(q, -1, 0), 1.0), |i, value| value * inside[i]);
        Self { gradient: [fall(t, 0, 1), fall(t, 1, 0)].map(smooth), inside, hessians, bands, grain }
    }

    fn readings(&self, cells: &Cells, level: usize, Channel { field, measure }: Channel) -> [Plane; 2] {
        let bands = match field {
            Field::Brightness => 0..3,
            Field::Relief => 3..6,
            Field::Red => 6..7,
            Field::Blue => 7..8,
        };
        let (spread, [xx, yy, xy]) =
            ((1.02 * VARIANCES[bands.start]).sqrt(), &self.hessians[usize::from(field == Field::Relief)]);
        let hessian = |i: usize| Matrix2::new(xx[i], xy[i], xy[i], yy[i]);
        let activity = cells.activity(&each(xx, |i, _| 2f32.sqrt() * hessian(i).norm()), 1);
        let (typical, nearby) = cells.contrast(&activity, spread);
        let both_signs = |values: Plane| [1.0, -1.0].map(|sign| each(&values, |_, value| sign * value));
        match measure {
            Measure::Blob(size) => {
                // A blob's own band falls as the square of its variance with the band's.
                let own = bands
                    .zip([1.0, 3.0, 7.0])
                    .map(|(band, smoothing)| (band, f32::powi([1.7, 3.6][size] + smoothing, -2)));
                let weights: Vec<(usize, f32, f32)> =
                    own.map(|(band, own)| (band, own / (1.02 * VARIANCES[band]), own)).collect();
                let norm = weights.iter().map(|(_, weight, own)| weight * own).sum::<f32>().sqrt();
                let matched = each(xx, |i, _| {
                    weights.iter().map(|&(band, weight, _)| weight * self.bands[band][i] / norm).sum()
                });
                let (typical, nearby) = cells.contrast(&cells.activity(&matched, 1), 1.0);
                cells.peaks(&matched, 1, |cell| typical + nearby[cell])
            }
            Measure::Spot => {
                let spot = |i: usize, _| {
                    let (sum, difference) = (hessian(i).trace(), (xx[i] - yy[i]).hypot(2.0 * xy[i]));
                    (sum.abs() - 0.7 * difference).max(0.0).copysign(sum)
                };
                cells.peaks(&each(xx, spot), 1, |cell| typical + nearby[cell])
            }
            Measure::Line(direction) | Measure::Step(direction) => {
                // The derivative is taken across the nearest of four directions.
                let quarter = ((direction as f32 / 3.0).round() as usize) % 4;
                let normal =
                    Vector2::from([[0.0, 1.0], [-1.0, 1.0], [1.0, 0.0], [1.0, 1.0]][quarter]).normalize();
                let across = each(xx, |i, _| match measure {
                    Measure::Line(_) => normal.dot(&(hessian(i) * normal)),
                    _ => normal.x * self.gradient[0][i] + normal.y * self.gradient[1][i],
                });
                let (half, (sin, cos)) =
                    ([12, 10, 8][level], (std::f32::consts::PI * direction as f32 / 12.0).sin_cos());
                let places: Vec<[isize; 2]> = (-half..=half)
                    .step_by(2)
                    .map(|at| [sin, cos].map(|part| (at as f32 * part).round() as isize))
                    .collect();
                let means = local(|read| {
                    places.iter().map(|&[y, x]| read(&across, y, x)).sum::<f32>() / places.len() as f32
                });
                // The steeper a line is, the fewer rows are read.
                let row_step = [1, 2, 4, 4, 4, 4, 4, 4, 4, 4, 4, 2][direction].min(cells.side);
                let own = cells.mean(&cells.activity(&means, row_step)) + 0.03 * spread;
                cells.peaks(&means, row_step, |cell| own * (1.0 + nearby[cell] / typical))
            }
            Measure::Grain(size) => {
                both_signs(cells.change(&cells.activity(&self.grain, 1), [4.8, 8.8][size], spread))
            }
            Measure::Texture(size) => both_signs(cells.change(&activity, [4.8, 8.8][size], spread)),
            Measure::Energy => {
                both_signs(each(&cells.around(&activity, 30.0), |_, mean| (mean + 0.03 * spread).ln()))
            }
            Measure::Mean => unreachable!("only the last level has it"),
        }
    }
}

#[test]
fn every_reading_is_its_definition_with_an_outline_or_without() {
    let fields = [0, 1, 2, 3, 4]
        .map(|seed| each(&random_plane(SHAPE, seed), |i, value| value * (1 + i % 48) as f32 / 20.0));
    let [brightness, p, q, red, blue] = fields.each_ref().map(Plane::view);
    let covariance = DMatrix::from_diagonal(&Vec::from(VARIANCES).into()).cast();
    let detector = Detector::new(vec![covariance; LEVELS], true, true).unwrap();

    for (level, has_outline) in [(0, true), (1, false), (2, true), (3, false)] {
        let cover = Plane::from_fn(SHAPE, |y, x| f32::from(!has_outline || y + x > 12));
        let (part, side) = (Part::new(&fields, &cover), cell_side(level) >> level);
        let cells = Cells { side, cover: Cells::pooled(side, &part.inside, 1, Cells::mean_size) };
        let mut found = Array3::zeros((2 * detector.channels(level).len(), SHAPE[0] / side, SHAPE[1] / side));
        let given =
            Fields::new(brightness, Some([p, q]), Some([red, blue]), has_outline.then(|| cover.view()))
                .unwrap();
        detector.readings(level, &given, found.view_mut()).unwrap();

        for (channel, pair) in detector.channels(level).into_iter().zip(found.axis_chunks_iter(Axis(0), 2)) {
            for (found, expected) in pair.outer_iter().zip(part.readings(&cells, level, channel)) {
                for (cell, (found, expected)) in found.iter().zip(&expected[..]).enumerate() {
                    let agrees = if cells.cover[cell] > 0.5 {
                        (found - expected).abs() < 2e-3
                    } else {
                        found.is_nan()
                    };
                    assert!(agrees, "{channel:?} at level {level} is {found} in cell {cell}, not {expected}");
                }
            }
        }
    }
}

#[test]
fn each_level_has_the_channels_that_suit_its_scale() {
    let count = |level: usize, relief: bool, colour: bool| channels(level, relief, colour).len();
    // Brightness has blobs and spots everywhere, then lines, textures, grain, steps or its mean.
    assert_eq!(
        [0, 1, 2, 3, 4].map(|level| count(level, false, false)),
        [3 + 12 + 3 + 2, 3 + 12 + 3, 3 + 12 + 12, 3, 3 + 1]
    );
    assert_eq!(
        [0, 1, 2, 3, 4].map(|level| count(level, true, false) - count(level, false, false)),
        [18, 18, 15, 3, 3]
    );
    assert_eq!(
        [0, 1, 2, 3, 4].map(|level| count(level, false, true) - count(level, false, false)),
        [0, 2, 2, 2, 4]
    );
    assert_eq!([0, 1, 2, 3, 4].map(cell_side), [4, 8, 8, 8, 16]);
}

#[test]
fn detail_is_the_rms_of_each_square_less_its_four_neighbours_on_a_sample_of_the_rows() {
    let plane = random_plane([130, 21], 0);
    let square = |y: usize, x: usize| plane.view().crop(y..y + 2, x..x + 2).view().mean() as f32;
    // Every third row of the 125 that have room.
    let differences = grid([42, 16], |row, x| {
        let y = 3 * row;
        square(y + 2, x + 2)
            - (square(y, x + 2) + square(y + 4, x + 2) + square(y + 2, x) + square(y + 2, x + 4)) / 4.0
    });
    let expected =
        (differences.iter().map(|each| each * each).sum::<f32>() / differences.len() as f32).sqrt();
    let detail = |plane: &Plane| Detail::of(Fields::new(plane.view(), None, None, None).unwrap()).values();
    assert_close(&detail(&plane), &[expected], 1e-5);
    assert_eq!(detail(&plane.view().crop(0..9, 0..5)), [0.0]);
}
