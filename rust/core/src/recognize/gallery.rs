//! The default recognizer: a quick pass over all classes, then a close look at the few nearest.

use std::sync::{Arc, OnceLock};

use nalgebra::{DMatrix, DVector};
use num_complex::Complex32;

use super::rotation::Compass;
use super::{Match, Signature, ranked};
use crate::features::descriptor::{Descriptor, FEATURES, Kind, kind};
use crate::features::patches::{Patch, SIDES, query_patches};
use crate::filter::resample::weighted_sum;
use crate::runtime::error::{Error, Result};
use crate::runtime::parallel::map;
use crate::runtime::simd::*;
use crate::stats::Gaussian;
use crate::surface::Surface;

/// Classes that get a close look.
const SHORTLIST: usize = 6;
/// The share of a class's own covariance; the rest is that of all classes.
const OWN: f64 = 0.4;
/// Of Student's t, and the factor on its logarithm that makes the probabilities honest.
const FREEDOM: f32 = 30.0;
const TEMPER: f32 = 0.55;
/// The mean squared distance for each feature at which a query is as likely unknown as known.
const FAR: f32 = 3.2;

/// How another piece, or another rig, moves the features: each a little, and many together.
fn doubts() -> DMatrix<f64> {
    let along = |shift: &dyn Fn(Kind) -> f32| {
        DVector::from_fn(FEATURES, |feature, _| f64::from(shift(kind(feature))))
    };
    let alone = along(&|kind| match kind {
        Kind::Relief(_) => 0.03,
        Kind::Albedo(_) | Kind::AlbedoShape => 0.07,
        Kind::Direction => 0.05,
        Kind::Shape => 0.025,
    });
    let depth = along(&|kind| if matches!(kind, Kind::Relief(_)) { 0.1 } else { 0.0 });
    let focus = along(&|kind| {
        if let Kind::Relief(fineness) | Kind::Albedo(fineness) = kind { 0.3 * fineness } else { 0.0 }
    });
    let shadows = along(&|kind| if matches!(kind, Kind::Albedo(_)) { 0.2 } else { 0.0 });
    [depth, focus, shadows]
        .iter()
        .fold(DMatrix::from_diagonal(&alone.map(|value| value * value)), |sum, shift| {
            sum + shift * shift.transpose()
        })
}

/// The classes at one size of patch.
struct Shelf {
    pooled: DMatrix<f64>,
    /// Whitens by the pooled covariance.
    common: Gaussian,
    /// The whitened means, one row a feature, and half their squared lengths.
    means: Vec<f32>,
    lengths: Vec<f32>,
    /// Made when a class is first shortlisted.
    close: Vec<OnceLock<Result<(Gaussian, Compass)>>>,
}

pub struct Gallery {
    classes: Vec<Arc<Signature>>,
    shelves: Vec<Shelf>,
    doubts: DMatrix<f64>,
}

fn gaussian(mean: &DVector<f64>, covariance: &DMatrix<f64>) -> Result<Gaussian> {
    Gaussian::new(mean, covariance, &DVector::repeat(FEATURES, 1e-2))
}

impl Gallery {
    pub fn new(classes: Vec<Arc<Signature>>) -> Result<Self> {
        let (sizes, doubts) = (
            classes.iter().map(|class| class.sizes()).min().ok_or(Error::Empty("the list of classes"))?,
            doubts(),
        );
        let shelves = map(0..sizes, |size| {
            let pooled = classes.iter().map(|class| class.covariance(size)).sum::<DMatrix<f64>>()
                / classes.len() as f64;
            let common = gaussian(&classes[0].mean(size), &(&pooled + &doubts))?;
            let whitened: Vec<Vec<f32>> =
                classes.iter().map(|class| common.whiten(class.mean(size).cast().as_slice())).collect();
            Ok(Shelf {
                means: (0..FEATURES).flat_map(|i| whitened.iter().map(move |mean| mean[i])).collect(),
                lengths: whitened.iter().map(|mean| dot(mean, mean) as f32 / 2.0).collect(),
                close: classes.iter().map(|_| OnceLock::new()).collect(),
                pooled,
                common,
            })
        });
        Ok(Self { shelves: shelves.into_iter().collect::<Result<_>>()?, classes, doubts })
    }

    fn close(&self, class: usize, size: usize) -> Result<&(Gaussian, Compass)> {
        let (shelf, signature) = (&self.shelves[size], &self.classes[class]);
        let make = || {
            let mut covariance = signature.covariance(size) * OWN + &shelf.pooled * (1.0 - OWN);
            // Few patches show only some of the ways in which a class varies.
            covariance += DMatrix::from_diagonal(&covariance.diagonal()) * 0.15;
            Ok((gaussian(&signature.mean(size), &(covariance + &self.doubts))?, signature.compass(size)))
        };
        shelf.close[class].get_or_init(make).as_ref().map_err(Error::clone)
    }

    pub fn recognize(&self, surface: Surface) -> Result<Match> {
        let (size, corners) = query_patches(surface, self.shelves.len())?;
        let patches = map(corners, |corner| Descriptor::of(&Patch::cut(surface, corner, [SIDES[size]; 2])));
        let count = patches.len() as f32;
        let features: Vec<f32> = (0..FEATURES)
            .map(|i| patches.iter().map(|patch| patch.features[i]).sum::<f32>() / count)
            .collect();

        let (shelf, classes) = (&self.shelves[size], self.classes.len());
        let (seen, mut rough) = (shelf.common.whiten(&features), vec![0.0; classes]);
        weighted_sum(
            &shelf.means,
            &(0..FEATURES).map(|i| i * classes).collect::<Vec<_>>(),
            &seen,
            &mut rough,
        );
        let (lengths, own_length) = (&shelf.lengths, dot(&seen, &seen) as f32 / 2.0);
        each_lane!(&mut rough, overlap, |lengths| lengths - overlap + own_length);
        let mut order: Vec<usize> = (0..classes).collect();
        let (shortlist, ..) =
            order.select_nth_unstable_by(SHORTLIST.min(classes - 1), |&a, &b| rough[a].total_cmp(&rough[b]));
        let shortlist = shortlist.len() + 1;

        let cost = |distance: f32, gaussian: &Gaussian| {
            TEMPER
                * (0.5 * (FREEDOM + FEATURES as f32) * (distance.max(0.0) / FREEDOM).ln_1p()
                    + gaussian.half_log_det(FEATURES))
        };
        let mut close = Vec::new();
        for &class in &order[..shortlist] {
            let gaussian = &self.close(class, size)?.0;
            let whitened = gaussian.whiten(&features);
            let distance = dot(&whitened, &whitened) as f32;
            close.push((class, cost(distance, gaussian), distance));
        }
        // The others rank behind the shortlist, in the order of the quick pass.
        let worst = close.iter().map(|look| look.1).fold(f32::MIN, f32::max);
        let nearest_other = order[..shortlist]
            .iter()
            .map(|&class| cost(2.0 * rough[class], &shelf.common))
            .fold(f32::MIN, f32::max);
        let mut costs: Vec<f32> =
            rough.iter().map(|half| worst + 1e-3 + cost(2.0 * half, &shelf.common) - nearest_other).collect();
        close.iter().for_each(|&(class, cost, _)| costs[class] = cost);
        let &(best, _, distance) = close.iter().min_by(|a, b| a.1.total_cmp(&b.1)).expect("there is a class");
        let unknown = 1.0 - (1.0 + (distance / (FAR * FEATURES as f32)).powi(5)).recip();

        let harmonics: Vec<Complex32> = (0..patches[0].harmonics.len())
            .map(|i| patches.iter().map(|patch| patch.harmonics[i]).sum())
            .collect();
        Ok(Match {
            ranking: ranked(&costs, 1.0 - unknown),
            unknown,
            rotation: self.close(best, size)?.1.turn(&harmonics),
        })
    }
}
