//! Lamps that are brighter or dimmer than the rest.

use nalgebra::{DMatrix, DVector, Matrix3, Vector3};

use super::fields::Fit;
use super::geometry::Geometry;
use super::lighting::{BATCH, Distant, PARTS};
use super::matte::{MatteSolver, Weights};
use crate::image::{Light, Plane, Samples};
use crate::runtime::error::Result;
use crate::runtime::simd::*;
use crate::stats::{median, quantile};

/// From this many lights, a trend with slant can be told from odd lamps. It belongs to the material, not the lamps.
const ENOUGH_FOR_TREND: usize = 9;
/// The joint fit costs the square of the lights. Past this many, small gains average out anyway.
const MOST_JOINT: usize = 128;
/// Rounds of each kind: every one refits the normals under the gains so far.
const ODD_ROUNDS: usize = 2;
const JOINT_ROUNDS: usize = 3;
/// A change of gain that is not worth making.
const NEGLIGIBLE: f64 = 0.004;
/// The prior standard deviation of a log gain.
const SPREAD: f64 = 0.15;
/// No light list is exact, whatever the residual says.
const LEAST_MISFIT: f64 = 0.005;
/// Past this misfit, gains that a tilt or the reflectance could explain are held ever closer to 1.
const LAMBERTIAN: f64 = 0.01;
/// The natural logarithm of the largest gain.
const LARGEST: f64 = 0.7;
/// A lamp is odd if its log gain passes this many median deviations of the others, plus a flicker.
const ODD_IN_MEDIANS: f64 = 3.0;
const LEAST_ODD: f64 = 0.02;
/// The cosines, of a facet and of the whole sample, below which a lamp lights it too faintly to be judged.
const WELL_LIT: f32 = 0.15;
const WELL_LIT_PLANE: f32 = 0.2;
/// A lamp that lights fewer pixels than this is taken to be usual.
const FEWEST_RATIOS: usize = 16;
/// A sample is in a cast shadow below this share of what its lamp gives at that quantile of the pixels.
const IN_SHADOW: f32 = 0.5;
const SURELY_LIT: f32 = 0.75;
/// Samples of less weight are skipped.
const LEAST_WEIGHT: f32 = 1e-3;
/// These keep the equations solvable: of one pixel, and of the explanations when the lights lie in one ring.
const PIXEL_RIDGE: f32 = 1e-4;
const RIDGE: f64 = 1e-3;
/// Least absolute deviations by reweighting: the rounds, and the deviation below which it is least squares.
const L1_ROUNDS: usize = 30;
const L1_SMOOTHING: f64 = 0.002;

/// Each lamp's brightness, as a multiple of the length of its light, from `samples` with one row a light.
pub(super) fn lamp_gains(samples: &Plane, lights: &[Light]) -> Result<Vec<f32>> {
    let mut gains = vec![1.0; lights.len()];
    let fitted = |gains: &[f32]| {
        let scaled: Vec<Light> =
            lights.iter().zip(gains).map(|(l, gain)| Light(l.0.map(|v| v * gain))).collect();
        Geometry::new(&scaled).map(|geometry| Fits::new(geometry, samples))
    };
    // First the lamps that stand out, however far; then all of them together, a little.
    let mut fits = fitted(&gains)?;
    for _ in 0..ODD_ROUNDS {
        let odd = odd_lamps(&fits.scaled, samples, lights);
        if odd != gains {
            (fits, gains) = (fitted(&odd)?, odd);
        }
    }
    let odd = gains.clone();
    for _ in 0..if lights.len() <= MOST_JOINT { JOINT_ROUNDS } else { 0 } {
        let step = fits
            .joint_step(samples, DVector::from_fn(lights.len(), |k, _| f64::from(gains[k] / odd[k]).ln()));
        if step.amax() < NEGLIGIBLE {
            break;
        }
        gains.iter_mut().zip(&step).for_each(|(gain, step)| {
            *gain = (f64::from(*gain).ln() + step).clamp(-LARGEST, LARGEST).exp() as f32
        });
        fits = fitted(&gains)?;
    }
    Ok(gains)
}

/// The robust fit of each sampled pixel.
struct Fits {
    geometry: Geometry,
    /// Albedo times the normal.
    scaled: Vec<Vector3<f32>>,
    /// One row a light.
    weights: Plane,
    /// The median residual over the albedo.
    misfit: f64,
}

impl Fits {
    fn new(geometry: Geometry, samples: &Plane) -> Self {
        let (mut solver, lighting) = (MatteSolver::new(&geometry, Weights::Robust), Distant::new(&geometry));
        let (mut scaled, mut residuals, mut weights) =
            (Vec::new(), Vec::new(), Plane::scratch(samples.shape()));
        vectorized!(simd => for first in (0..samples.cols).step_by(BATCH) {
            let mut fits = [Fit::black(simd); PARTS];
            solver.solve(simd, &lighting, &Samples::gathered(samples.view()), first, &mut fits);
            for (part, Fit { normal: [x, y, z], residual, .. }) in fits.into_iter().enumerate() {
                scaled.extend((0..LANES).map(|lane| Vector3::new(x[lane], y[lane], z[lane])));
                residuals.extend(residual.to_array().map(f64::from));
                for k in 0..samples.rows {
                    store(Lanes::load_array(simd, solver.weight(part, k)), weights.row_mut(k), first + part * LANES);
                }
            }
        });
        scaled.truncate(samples.cols);
        Self { misfit: median(&mut residuals[..samples.cols]), geometry, scaled, weights }
    }

    /// A Gauss-Newton step in the log gains, with the normals eliminated, drawn back by how far they `drifted`.
    fn joint_step(&self, samples: &Plane, drifted: DVector<f64>) -> DVector<f64> {
        let lights: Vec<Vector3<f32>> = self.geometry.lights.iter().map(|&light| light.into()).collect();
        let (count, pixels) = (lights.len(), self.scaled.len());
        // What refitting each pixel's three unknowns would absorb of a change in each gain.
        let mut absorbed = Plane::filled([count, 3 * pixels], 0.0);
        let (mut normal, mut pull) = (DMatrix::zeros(count, count), DVector::zeros(count));
        for (i, scaled) in self.scaled.iter().enumerate() {
            let weight = |k: usize| self.weights[k * pixels + i];
            let own: Matrix3<f32> = (0..count).map(|k| lights[k] * lights[k].transpose() * weight(k)).sum();
            let whitener = (own + Matrix3::identity() * PIXEL_RIDGE)
                .cholesky()
                .and_then(|factor| factor.unpack().try_inverse());
            let (Some(whitener), Some(unit)) = (whitener, scaled.try_normalize(1e-20)) else { continue };
            let albedo = scaled.norm();
            for (k, light) in lights.iter().enumerate().filter(|&(k, _)| weight(k) > LEAST_WEIGHT) {
                let shading = light.dot(&unit);
                absorbed.row_mut(k)[3 * i..][..3]
                    .copy_from_slice((whitener * light * (weight(k) * shading)).as_slice());
                normal[(k, k)] += f64::from(weight(k) * shading * shading);
                pull[k] += f64::from(weight(k) * shading * (samples[k * pixels + i] / albedo - shading));
            }
        }
        for (k, j) in (0..count).flat_map(|k| (0..=k).map(move |j| (k, j))) {
            normal[(k, j)] -= dot(absorbed.row(k), absorbed.row(j));
            normal[(j, k)] = normal[(k, j)];
        }
        // Departures from Lambert's law do not average out over pixels, so they set how much the data count.
        let basis = explanations(&lights, mean_normal(&self.scaled));
        let inverse =
            (basis.tr_mul(&basis) + DMatrix::identity(basis.ncols(), basis.ncols()) * RIDGE).try_inverse();
        let explainable = inverse
            .map_or_else(|| DMatrix::identity(count, count), |inverse| &basis * inverse * basis.transpose());
        let strength = pixels as f64 * (self.misfit.hypot(LEAST_MISFIT) / SPREAD).powi(2);
        let prior =
            (DMatrix::identity(count, count) + explainable * (self.misfit / LAMBERTIAN).powi(2)) * strength;
        (normal + &prior)
            .cholesky()
            .map_or_else(|| DVector::zeros(count), |solver| solver.solve(&(pull - prior * drifted)))
    }
}

fn mean_normal(scaled: &[Vector3<f32>]) -> Vector3<f32> {
    let sum: Vector3<f32> = scaled.iter().filter_map(|fit| fit.try_normalize(1e-20)).sum();
    sum.try_normalize(1e-20).unwrap_or(Vector3::z())
}

/// One column for each pattern of gains that a tilt of the sample, or its reflectance, would give as well.
fn explanations(lights: &[Vector3<f32>], mean_normal: Vector3<f32>) -> DMatrix<f64> {
    DMatrix::from_fn(lights.len(), if lights.len() >= ENOUGH_FOR_TREND { 5 } else { 3 }, |k, term| {
        let light = lights[k].normalize();
        let tilt = light / light.dot(&mean_normal).max(WELL_LIT_PLANE);
        f64::from([tilt.x, tilt.y, tilt.z, 1.0, light.z * light.z][term])
    })
}

pub(super) fn odd_lamps(fits: &[Vector3<f32>], samples: &Plane, lights: &[Light]) -> Vec<f32> {
    let normals: Vec<Vector3<f32>> =
        fits.iter().map(|fit| fit.try_normalize(1e-20).unwrap_or_default()).collect();
    let excess = crate::runtime::parallel::map(lights.iter().enumerate(), |(k, light)| {
        let light = Vector3::from(light.0);
        let lit = (0..fits.len()).filter(|&i| normals[i].dot(&light) > WELL_LIT && samples.row(k)[i] > 0.0);
        usual_excess(lit.map(|i| samples.row(k)[i] / fits[i].dot(&light)).collect())
    });
    let lights: Vec<Vector3<f32>> = lights.iter().map(|light| light.0.into()).collect();
    let unexplained = unexplained(DVector::from_vec(excess), explanations(&lights, mean_normal(fits)));
    // A lamp is odd only if it stands out from the scatter of the others.
    let scatter =
        ODD_IN_MEDIANS * median(&mut unexplained.iter().map(|e| e.abs()).collect::<Vec<_>>()) + LEAST_ODD;
    let credence = |excess: f64| (excess.abs() / scatter - 1.0).clamp(0.0, 1.0);
    unexplained.iter().map(|&e| (e * credence(e)).clamp(-LARGEST, LARGEST).exp() as f32).collect()
}

/// The logarithm of the median of one lamp's samples over their predictions, without those in cast shadows.
///
/// Under a low lamp half of them may be. Their median would then lie in the gap between lit and dark, and jump.
fn usual_excess(mut ratios: Vec<f32>) -> f64 {
    if ratios.len() < FEWEST_RATIOS {
        return 0.0;
    }
    let darkest = IN_SHADOW * quantile(&mut ratios, SURELY_LIT);
    let mut lit: Vec<f64> = ratios.into_iter().filter(|&ratio| ratio >= darkest).map(f64::from).collect();
    median(&mut lit).clamp(1e-3, 1e3).ln()
}

/// What is left of `excess` by the columns of `basis`, fitted by least absolute deviations.
pub(super) fn unexplained(excess: DVector<f64>, basis: DMatrix<f64>) -> DVector<f64> {
    let (count, terms) = basis.shape();
    let mut rest = excess.clone();
    for _ in 0..L1_ROUNDS {
        let weighted =
            DMatrix::from_fn(terms, count, |term, k| basis[(k, term)] / (rest[k].abs() + L1_SMOOTHING));
        let normal = &weighted * &basis + DMatrix::identity(terms, terms) * RIDGE;
        let Some(solver) = normal.cholesky() else { break };
        rest = &excess - &basis * solver.solve(&(&weighted * &excess));
    }
    rest
}
