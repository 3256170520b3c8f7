//! Some pixels from all over a capture: their levels, and how well they obey Lambert's law.

use std::sync::OnceLock;

use super::lambert::LambertFit;
use crate::image::{Light, Plane, Response, View, linear_to_srgb};
use crate::runtime::error::{Result, expect_range, expect_shape};
use crate::runtime::simd::*;
use crate::stats::quantile;

/// Of the median albedo: darker pixels are background.
const LIT: f32 = 0.2;
/// The share of a photograph's pixels that its darkest shading is taken from.
const DARKEST: f32 = 0.01;
/// The share of the pixels that must agree on a lamp's gain. Highlights may cover half of them.
const AGREEING: f32 = 0.75;

/// Linear values, with a row for each photograph and NaN where it is saturated.
pub struct Sample {
    values: Plane,
    lights: Vec<Light>,
    fit: OnceLock<LambertFit>,
}

impl Sample {
    /// From what [`Stack::gather`](crate::image::Stack::gather) gives.
    pub fn new(values: View, lights: &[Light]) -> Result<Self> {
        expect_shape("the lights", &[lights.len()], &[values.rows])?;
        Ok(Self { values: values.to_plane(), lights: lights.to_vec(), fit: OnceLock::new() })
    }

    fn fit(&self) -> &LambertFit {
        self.fit.get_or_init(|| LambertFit::new(self.values.view(), &self.lights))
    }

    fn rows(&self) -> std::slice::Chunks<'_, f32> {
        self.values.chunks(self.values.cols)
    }

    fn levels(&self) -> impl Iterator<Item = Vec<f32>> {
        self.rows().map(|row| row.iter().copied().map(level).collect())
    }

    /// Of each photograph, with saturated values at white.
    pub fn means(&self) -> Vec<f64> {
        self.levels().map(|row| sum(&row) / row.len() as f64).collect()
    }

    /// Likewise the level that this `share` of its pixels lie below.
    pub fn quantiles(&self, share: f32) -> Vec<f32> {
        self.levels().map(|mut row| quantile(&mut row, share)).collect()
    }

    /// The share of each photograph that is saturated.
    pub fn saturated(&self) -> Vec<f64> {
        let share =
            |row: &[f32]| row.iter().filter(|value| !value.is_finite()).count() as f64 / row.len() as f64;
        self.rows().map(share).collect()
    }

    /// The share of the pixels that have fewer than the three values that stereo needs.
    pub fn unsolvable(&self) -> f64 {
        let lacks = |&pixel: &usize| self.rows().filter(|row| row[pixel].is_finite()).nth(2).is_none();
        (0..self.values.cols).filter(lacks).count() as f64 / self.values.cols as f64
    }

    /// The mean misfit of each photograph, over the mean albedo.
    pub fn residuals(&self) -> Vec<f64> {
        let LambertFit { predicted, albedo } = self.fit();
        let total = |(k, row): (usize, &[f32])| -> f64 {
            let misfits = row.iter().zip(predicted.row(k)).map(|(seen, predicted)| (seen - predicted).abs());
            misfits.filter(|misfit| misfit.is_finite()).map(f64::from).sum()
        };
        self.rows().enumerate().map(total).map(|total| total / sum(albedo).max(1e-30)).collect()
    }

    /// Each photograph over the albedo: in its darkest places, and its median. Empty if all are black.
    pub fn shadings(&self) -> Vec<[f32; 2]> {
        let albedo = &self.fit().albedo;
        let floor = LIT * quantile(&mut albedo.clone(), 0.5);
        let of_photograph = |row: &[f32]| {
            let lit = row.iter().zip(albedo).filter(|&(_, &albedo)| albedo > floor);
            let mut shadings: Vec<f32> = lit.map(|(value, albedo)| level(value / albedo)).collect();
            (!shadings.is_empty()).then(|| [DARKEST, 0.5].map(|share| quantile(&mut shadings, share)))
        };
        self.rows().filter_map(of_photograph).collect()
    }

    /// The median of one photograph over what the others predict, and how near most pixels are to that.
    pub fn gain(&self, photograph: usize) -> Result<Option<[f32; 2]>> {
        expect_range(
            "the photograph",
            photograph as f64,
            photograph < self.lights.len(),
            "one of the sample",
        )?;
        let mut others = self.values.view().to_plane();
        others.row_mut(photograph).fill(f32::NAN);
        let predicted = LambertFit::new(others.view(), &self.lights).predicted.row(photograph).to_vec();
        let floor = quantile(&mut predicted.clone(), 0.5) / 2.0;
        let lit =
            self.values.row(photograph).iter().zip(predicted).filter(|&(_, predicted)| predicted > floor);
        let mut ratios: Vec<f32> = lit.map(|(&seen, predicted)| level(seen) / predicted).collect();
        Ok((!ratios.is_empty()).then(|| {
            let gain = quantile(&mut ratios, 0.5);
            ratios.iter_mut().for_each(|ratio| *ratio = (*ratio - gain).abs());
            [gain, quantile(&mut ratios, AGREEING)]
        }))
    }

    /// The median residual over the median level, both encoded as under `response`.
    ///
    /// The lamps' gains stay fixed: free ones would absorb a wrong response.
    pub fn misfit(&self, response: Response) -> f32 {
        let pairs = self.values.iter().zip(self.fit().predicted.iter());
        let (mut seen, mut fitted): (Vec<f32>, Vec<f32>) =
            pairs.filter(|&(&seen, _)| seen.is_finite() && seen > 0.0).unzip();
        if seen.is_empty() {
            return 0.0;
        }
        if response == Response::Srgb {
            [&mut seen, &mut fitted]
                .into_iter()
                .for_each(|all| each_lane!(all, value, || linear_to_srgb(value)));
        }
        each_lane!(&mut fitted, fitted, |seen| (seen - fitted).abs());
        quantile(&mut fitted, 0.5) / quantile(&mut seen, 0.5)
    }
}

/// A saturated value is white, and an infinite one is black.
pub(super) fn level(value: f32) -> f32 {
    if value.is_finite() { value } else { f32::from(value.is_nan()) }
}
