//! How a class's features move when the camera drifts: in magnification, in focus and in noise.
//!
//! Training measures copies of a few patches on a coarse grid of cameras. A query is compared with the
//! class under each camera of a finer grid, whose features are interpolated.

use std::sync::{LazyLock, OnceLock};

use fastrand::Rng;
use nalgebra::DMatrix;

use crate::features::descriptor::{Descriptor, FEATURES};
use crate::features::patches::{Patch, SIDES, STEEPEST, corners};
use crate::filter::blurred;
use crate::filter::resample::zoomed;
use crate::image::Plane;
use crate::runtime::parallel::map;
use crate::runtime::simd::*;
use crate::stats::random::normal;
use crate::surface::Surface;

/// One way in which the camera drifts. Zero is the camera that trained.
struct Axis {
    measured: &'static [f32],
    /// Close enough that what is left between two is within a class's tolerance.
    searched: &'static [f32],
    /// The cost of a drift of 1, in nats. It grows as the root, so that no drift at all is favoured most.
    cost: f32,
}

/// The amplitudes of the noise that is added to the slopes.
#[derive(Clone, Copy)]
struct Noise {
    white: f32,
    /// What JPEG adds at wavelengths longer than its blocks, by rounding their means.
    blocky: f32,
}

/// In steps of [`ZOOM_STEP`]. It costs most, since many materials differ in nothing but their scale.
const ZOOM: Axis = Axis {
    measured: &[-2.0, -1.0, 0.0, 1.0, 2.0],
    searched: &[-2.0, -1.5, -1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 2.0],
    cost: 3.0,
};
/// Two steps magnify by 1.25.
const ZOOM_STEP: f32 = 1.118_034;
/// The variance of the added blur, in square pixels. The search goes on to queries that are sharper.
const BLUR: Axis = Axis {
    measured: &[0.0, 1.0, 2.5],
    searched: &[-0.4, -0.2, 0.0, 0.2, 0.45, 0.7, 1.0, 1.35, 1.7, 2.1, 2.5, 2.9],
    cost: 2.1,
};
/// An index into [`NOISES`].
const NOISE: Axis =
    Axis { measured: &[0.0, 1.0, 2.0, 3.0], searched: &[0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0], cost: 0.8 };
/// None, a dim exposure, a noisy JPEG, and a high gain.
const NOISES: [Noise; 4] = [
    Noise { white: 0.0, blocky: 0.0 },
    Noise { white: 0.015, blocky: 0.0 },
    Noise { white: 0.02, blocky: 0.04 },
    Noise { white: 0.045, blocky: 0.0 },
];
/// The width of JPEG's blocks of 8 pixels, as a Gaussian's sigma.
const BLOCK_SIGMA: f32 = 2.3;
/// The albedo's noise over a slope's, under the usual lamps.
const ALBEDO_NOISE: f32 = 0.5;

/// Cameras on the coarse grid. Noise varies fastest, then blur.
pub(super) const CAMERAS: usize = ZOOM.measured.len() * CAMERAS_PER_ZOOM;
const CAMERAS_PER_ZOOM: usize = BLUR.measured.len() * NOISE.measured.len();
/// The camera that trained, and those one step further and nearer.
const UNCHANGED: usize = ZOOM.measured.len() / 2 * CAMERAS_PER_ZOOM;
pub(super) const NEIGHBOURS_IN_ZOOM: [usize; 2] =
    [UNCHANGED - CAMERAS_PER_ZOOM, UNCHANGED + CAMERAS_PER_ZOOM];

/// The side of the copies, and that of the region which they show at the least zoom; the first that fits is
/// used. Features move alike at all sizes of patch. The last is mirrored past its edges.
const REGIONS: [(usize, usize); 3] =
    [(SIDES[1], SIDES[1] * 5 / 4), (SIDES[0], SIDES[0] * 5 / 4), (SIDES[0], SIDES[0])];
/// Regions along each axis of a class. Each costs [`CAMERAS`] patches.
const REGIONS_PER_AXIS: usize = 3;

impl Axis {
    /// The weights of the measured values that interpolate, or extrapolate, to `drift`.
    fn weights(&self, drift: f32) -> Vec<f32> {
        let upper = self.measured.partition_point(|&value| value < drift).clamp(1, self.measured.len() - 1);
        let share = (drift - self.measured[upper - 1]) / (self.measured[upper] - self.measured[upper - 1]);
        let mut weights = vec![0.0; self.measured.len()];
        weights[upper - 1..=upper].copy_from_slice(&[1.0 - share, share]);
        weights
    }
}

/// A camera of the fine grid.
pub(super) struct SearchedCamera {
    /// Of the coarse grid's cameras.
    pub weights: Vec<f32>,
    /// Minus the logarithm of its prior odds against the camera that trained.
    pub cost: f32,
}

pub(super) fn searched_cameras() -> &'static [SearchedCamera] {
    static ALL: LazyLock<Vec<SearchedCamera>> = LazyLock::new(|| {
        let extended = |camera: &SearchedCamera, axis: &Axis, drift: f32| {
            let weights = axis.weights(drift);
            SearchedCamera {
                weights: camera.weights.iter().flat_map(|a| weights.iter().map(move |b| a * b)).collect(),
                cost: camera.cost + axis.cost * drift.abs().sqrt(),
            }
        };
        let mut cameras = vec![SearchedCamera { weights: vec![1.0], cost: 0.0 }];
        for axis in &[ZOOM, BLUR, NOISE] {
            let pairs =
                cameras.iter().flat_map(|camera| axis.searched.iter().map(move |&drift| (camera, drift)));
            cameras = pairs.map(|(camera, drift)| extended(camera, axis, drift)).collect();
        }
        cameras
    });
    &ALL
}

/// For each camera of the coarse grid, how far it moves each feature. The surfaces hold at least one patch.
pub(super) fn measure_shifts(surfaces: &[Surface]) -> Vec<f32> {
    let places_of = |(side, region): (usize, usize)| {
        let of_surface = |&surface| {
            corners(surface, region, region, REGIONS_PER_AXIS)
                .into_iter()
                .map(move |corner| (surface, corner))
        };
        let places: Vec<_> = surfaces.iter().flat_map(of_surface).collect();
        (!places.is_empty()).then_some((side, region, places))
    };
    let (side, region, places) = REGIONS.into_iter().find_map(places_of).expect("there is a patch");
    let count = places.len().min(REGIONS_PER_AXIS.pow(2));
    let tasks = (0..count).flat_map(|i| ZOOM.measured.iter().map(move |&steps| (i, steps)));
    let measured = map(tasks, |(i, steps)| {
        let (surface, corner) = places[i * places.len() / count];
        features_at_zoom(&Patch::cut(surface, corner, [region; 2]), ZOOM_STEP.powf(steps), side)
    });
    let mut means = vec![0.0; CAMERAS * FEATURES];
    for of_region in measured.concat().chunks(means.len()) {
        each_lane!(&mut means, mean, |of_region| mean + of_region / count as f32);
    }
    let unchanged = means[UNCHANGED * FEATURES..][..FEATURES].to_vec();
    means.chunks_mut(FEATURES).for_each(|shift| each_lane!(shift, mean, |unchanged| mean - unchanged));
    means
}

/// The part of each camera's shifts, one column a camera, that its noise makes.
pub(super) fn of_noise(shifts: &DMatrix<f64>) -> DMatrix<f64> {
    let without_noise = |camera: usize| camera - camera % NOISE.measured.len();
    DMatrix::from_fn(FEATURES, CAMERAS, |i, camera| shifts[(i, camera)] - shifts[(i, without_noise(camera))])
}

/// The features of a magnified copy of a region, for every blur and noise.
fn features_at_zoom(region: &Patch, zoom: f32, side: usize) -> Vec<f32> {
    let resampled = |plane: &Plane| zoomed(plane.view(), zoom, [side; 2]);
    let normals = scaled_normals(region).each_ref().map(resampled);
    let cover = region.weight.as_ref().map(resampled);
    let mut features = Vec::new();
    for variance in BLUR.measured {
        let softened = normals.each_ref().map(|plane| blurred(plane.view(), variance.sqrt()));
        for noise in 0..NOISES.len() {
            let weight = cover
                .as_ref()
                .map(|cover| Plane::from_fn([side; 2], |y, x| cover.row(y)[x].round().clamp(0.0, 1.0)));
            features
                .extend(Descriptor::of(&Patch::of_fields(noisy_fields(&softened, noise), weight)).features);
        }
    }
    features
}

/// The albedo times the unit normal, but for signs. Photographs are linear in it, so it blurs as they do.
fn scaled_normals(patch: &Patch) -> [Plane; 3] {
    let [p, q, shade] = &patch.fields;
    let [mut x, mut y, mut z] = [(); 3].map(|_| Plane::scratch(p.shape()));
    each_lane!(&mut z, |p, q, shade| (shade + 1.0) * inverse_root(p * p + q * q + 1.0));
    each_lane!(&mut x, |p, z| p * z);
    each_lane!(&mut y, |q, z| q * z);
    [x, y, z]
}

/// For each of [`NOISES`], three independent fields of one of the [`SIDES`].
fn noise_fields(side: usize) -> &'static [[Plane; 3]; NOISES.len()] {
    static FIELDS: [OnceLock<[[Plane; 3]; NOISES.len()]>; SIDES.len()] =
        [const { OnceLock::new() }; SIDES.len()];
    let mut rng = Rng::with_seed(0);
    let mut field = |noise: Noise| {
        let mut field = Plane::scratch([side; 2]);
        field.fill_with(|| normal(&mut rng));
        let blocks = blurred(field.view(), BLOCK_SIGMA);
        each_lane!(&mut field, white, |blocks| white * noise.white + blocks * noise.blocky);
        field
    };
    let size = SIDES.iter().position(|&known| known == side).expect("copies have these sides");
    FIELDS[size].get_or_init(|| NOISES.map(|noise| [(); 3].map(|_| field(noise))))
}

/// The slopes and the albedo of scaled normals, with one of [`NOISES`].
fn noisy_fields([x, y, z]: &[Plane; 3], noise: usize) -> [Plane; 3] {
    /// Resampling rings, and may leave a dark pixel no albedo to divide by.
    const DARKEST: f32 = 1e-3;
    let [of_p, of_q, of_albedo] = &noise_fields(z.rows)[noise];
    let [mut p, mut q, mut albedo] = [(); 3].map(|_| Plane::scratch(z.shape()));
    for (slope, across, noise) in [(&mut p, x, of_p), (&mut q, y, of_q)] {
        each_lane!(slope, |across, z, noise| (across / z.max(DARKEST) + noise).max(-STEEPEST).min(STEEPEST));
    }
    each_lane!(&mut albedo, |x, y, z, of_albedo| root(x * x + y * y + z * z) + of_albedo * ALBEDO_NOISE);
    [p, q, albedo]
}

#[cfg(test)]
mod tests {
    use std::f32::consts::TAU;

    use super::*;
    use crate::features::descriptor::features;

    #[test]
    fn the_fine_grid_interpolates_the_coarse_one_and_favours_no_drift() {
        assert_eq!(BLUR.weights(-0.5), [1.5, -0.5, 0.0]);
        assert_eq!(BLUR.weights(1.75), [0.0, 0.5, 0.5]);
        let free: Vec<_> = searched_cameras().iter().filter(|camera| camera.cost <= 0.0).collect();
        assert_eq!((free.len(), free[0].weights[UNCHANGED]), (1, 1.0));
        assert!(
            searched_cameras().iter().all(|camera| (camera.weights.iter().sum::<f32>() - 1.0).abs() < 1e-5)
        );
    }

    #[test]
    fn a_ripple_moves_as_optics_says() {
        let frequency = 0.1;
        let p = Plane::from_fn([160; 2], |_, x| 0.05 * (TAU * frequency * x as f32 + 0.3).sin());
        let (q, albedo) = (Plane::filled([160; 2], 0.0), Plane::filled([160; 2], 0.5));
        let shifts = measure_shifts(&[Surface::new(p.view(), q.view(), albedo.view(), None).unwrap()]);
        let check = |camera: usize, name: &str, expected: f32| {
            let feature = features().iter().position(|feature| feature.name == name).unwrap();
            let found = shifts[camera * FEATURES + feature];
            assert!((found - expected).abs() < 0.05, "{name} moves by {found}, not {expected}");
        };
        let central_difference = |frequency: f32| (TAU * frequency).sin();
        let nearest = UNCHANGED + 2 * CAMERAS_PER_ZOOM;
        check(nearest, "slope, level 0", 0.0);
        check(
            nearest,
            "bend, level 0",
            (central_difference(frequency / 1.25) / central_difference(frequency)).ln(),
        );
        check(UNCHANGED + NOISE.measured.len(), "slope, level 0", -0.5 * (TAU * frequency).powi(2));
        // Two slopes of noise 0.045, over the floor of 0.004.
        check(UNCHANGED + 3, "gradient level, band 9", (0.045 * 2f32.sqrt() / 0.004).ln());
    }
}
