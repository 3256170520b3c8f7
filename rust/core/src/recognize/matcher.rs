//! Wu and Chantler's classifiers: polar and radial spectra (section 3), and the 2-D verification (4.3).

use std::sync::{Arc, OnceLock};

use super::{Match, ranked};
use crate::features::patches::{Patch, SIDES, query_patches, training_patches};
use crate::features::polar::{ANGLES, PolarGrid, polar_profile, radial_profile};
use crate::features::power::{gradient_and_albedo, hann};
use crate::filter::resample::weighted_sum;
use crate::image::Plane;
use crate::runtime::error::{Error, Result};
use crate::runtime::parallel::map;
use crate::runtime::simd::*;
use crate::surface::Surface;

/// Which of the paper's six classifiers.
#[derive(Debug, Clone, Copy)]
pub struct Variant {
    pub gradient: bool,
    pub albedo: bool,
    pub two_dimensional: bool,
}

/// An amplitude spectrum in polar form. Amplitudes, the roots of the paper's powers, make fewer errors.
struct Amplitudes {
    rings: Plane,
    polar: Vec<f32>,
    radial: Vec<f32>,
    energy: f64,
}

impl Amplitudes {
    fn new(rings: Plane) -> Self {
        Self {
            polar: polar_profile(rings.view()),
            radial: radial_profile(rings.view()),
            energy: dot(&rings, &rings),
            rings,
        }
    }
}

/// The polar power spectra of the gradient and of the albedo.
fn powers(patch: &Patch) -> Vec<Plane> {
    static PLANS: [OnceLock<(Plane, PolarGrid)>; SIDES.len()] = [const { OnceLock::new() }; SIDES.len()];
    let side = SIDES[patch.size()];
    let (window, grid) =
        PLANS[patch.size()].get_or_init(|| (hann([side; 2]), PolarGrid::new(side, [side; 2])));
    map(gradient_and_albedo(patch, window), |density| grid.sample(&density))
}

/// For each field, the mean over the patches.
fn mean_of(patches: Vec<Vec<Plane>>) -> Vec<Plane> {
    let (share, mut patches) = ((patches.len() as f32).recip(), patches.into_iter());
    let mut means = patches.next().expect("there is a patch");
    for fields in patches {
        means.iter_mut().zip(&fields).for_each(|(mean, field)| each_lane!(mean, sum, |field| sum + field));
    }
    means.iter_mut().for_each(|mean| each_lane!(mean, sum, || sum * share));
    means
}

/// One class's gradient and albedo spectra, for each size of patch.
pub struct Templates(Vec<Vec<Amplitudes>>);

impl Templates {
    pub fn learn(surfaces: &[Surface]) -> Result<Self> {
        let amplitudes = |mut power: Plane| {
            // The mean of a Rayleigh amplitude, from its mean power.
            each_lane!(&mut power, power, || (power * std::f32::consts::FRAC_PI_4).sqrt());
            Amplitudes::new(power)
        };
        let sizes = training_patches(surfaces, |patch| powers(&patch))?;
        Ok(Self(
            sizes.into_iter().map(|patches| mean_of(patches).into_iter().map(amplitudes).collect()).collect(),
        ))
    }
}

pub struct Matcher {
    classes: Vec<Arc<Templates>>,
    variant: Variant,
    /// How many sizes of patch every class has.
    sizes: usize,
}

impl Matcher {
    pub fn new(classes: Vec<Arc<Templates>>, variant: Variant) -> Result<Self> {
        let sizes =
            classes.iter().map(|class| class.0.len()).min().ok_or(Error::Empty("the list of classes"))?;
        if !(variant.gradient || variant.albedo) {
            return Err(Error::Empty("the choice of spectra"));
        }
        Ok(Self { classes, variant, sizes })
    }

    /// The class with the least sum of squared differences. Its "probabilities" only rank those sums.
    pub fn recognize(&self, surface: Surface) -> Result<Match> {
        let (size, corners) = query_patches(surface, self.sizes)?;
        let patches = map(corners, |corner| {
            let mut fields = powers(&Patch::cut(surface, corner, [SIDES[size]; 2]));
            fields.iter_mut().for_each(|field| each_lane!(field, power, || power.sqrt()));
            fields
        });
        let chosen = [self.variant.gradient, self.variant.albedo];
        let seen: Vec<Seen> = mean_of(patches)
            .into_iter()
            .enumerate()
            .filter(|&(field, _)| chosen[field])
            .map(Seen::new)
            .collect();
        let compared = map(self.classes.chunks(4), |classes| {
            classes.iter().map(|class| self.compare(&seen, &class.0[size])).collect::<Vec<_>>()
        });
        let (errors, turns): (Vec<f64>, Vec<usize>) = compared.into_iter().flatten().unzip();
        let least = errors.iter().copied().fold(f64::MAX, f64::min).max(1e-30);
        let ranking = ranked(
            &errors.iter().map(|error| (20.0 * (error / least).max(1.0).ln()) as f32).collect::<Vec<_>>(),
            1.0,
        );
        Ok(Match { rotation: Some((turns[ranking[0].0] as f32, ANGLES as f32)), ranking, unknown: 0.0 })
    }

    /// The mean squared difference from one class, at the turn that fits its polar spectra best.
    fn compare(&self, seen: &[Seen], class: &[Amplitudes]) -> (f64, usize) {
        let (mut overlap, mut part) = ([0.0; ANGLES], [0.0; ANGLES]);
        let shifts: [usize; ANGLES] = std::array::from_fn(|angle| angle);
        for seen in seen {
            // A turn by t makes the polar spectrum at a + t what the class's is at a (Wu 10).
            weighted_sum(&seen.polar_twice, &shifts, &class[seen.field].polar, &mut part);
            each_lane!(&mut overlap, sum, |part| sum + part);
        }
        let turn = (0..ANGLES).rev().max_by(|&a, &b| overlap[a].total_cmp(&overlap[b])).unwrap_or(0);
        let error = |seen: &Seen| {
            let (ours, theirs) = (&seen.amplitudes, &class[seen.field]);
            if self.variant.two_dimensional {
                return (ours.energy + theirs.energy - 2.0 * seen.overlap(&theirs.rings, turn))
                    / ours.rings.len() as f64;
            }
            let mean_square = |a: &[f32], b: &[f32]| {
                a.iter().zip(b).map(|(a, b)| f64::from(a - b).powi(2)).sum::<f64>() / b.len() as f64
            };
            mean_square(&seen.polar_twice[turn..], &theirs.polar) + mean_square(&ours.radial, &theirs.radial)
        };
        (seen.iter().map(error).sum(), turn)
    }
}

/// One of a query's spectra, with its angles written twice over, so that any turn is a plain offset.
struct Seen {
    field: usize,
    amplitudes: Amplitudes,
    polar_twice: Vec<f32>,
    rings_twice: Plane,
}

impl Seen {
    fn new((field, rings): (usize, Plane)) -> Self {
        let mut rings_twice = Plane::scratch([rings.rows, 2 * ANGLES]);
        rings_twice
            .chunks_mut(ANGLES)
            .enumerate()
            .for_each(|(half, out)| out.copy_from_slice(rings.row(half / 2)));
        let amplitudes = Amplitudes::new(rings);
        Self { field, polar_twice: amplitudes.polar.repeat(2), rings_twice, amplitudes }
    }

    fn overlap(&self, rings: &Plane, turn: usize) -> f64 {
        const VECTORS: usize = ANGLES.div_ceil(LANES);
        vectorized!(simd => {
            let mut sums = [splat(simd, 0.0); VECTORS];
            for (ours, theirs) in self.rings_twice.chunks_exact(2 * ANGLES).zip(rings.chunks_exact(ANGLES)) {
                let ours = &ours[turn..][..ANGLES];
                for i in 0..VECTORS {
                    let at = (i * LANES).min(ANGLES - LANES);
                    sums[i] = load(simd, ours, at).mul_add(load(simd, theirs, at), sums[i]);
                }
            }
            // The last vector overlaps the one before.
            let fresh = ramp(simd).simd_ge((VECTORS * LANES - ANGLES) as f32);
            sums[VECTORS - 1] = fresh.select(sums[VECTORS - 1], splat(simd, 0.0));
            let mut total = 0.0;
            for sum in sums {
                total += f64::from(sum.reduce_sum());
            }
            total
        })
    }
}
