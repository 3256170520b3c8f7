//! The matched filters as they were learnt: from a part's pyramid to the strangeness of each cell.

use nalgebra::DMatrix;
use ndarray::{Array3, Axis};

use super::channel::{Field, LEVELS, Reading};
use super::detector::{Detector, HIGH, Scaling, Scoring};
use super::matched::band_count;
use super::tile::Stripe;
use crate::image::Plane;
use crate::inspect::fields::Pyramid;
use crate::runtime::error::Result;

/// The filters, and how each reading of theirs becomes strangeness.
#[derive(Debug, Clone)]
pub struct Scorer {
    /// Of the good parts' bands at each level, from which the filters are made.
    pub covariances: Vec<DMatrix<f64>>,
    /// For each level, the gain and the offset of a [`Scaling`].
    pub scalings: Vec<[Array3<f32>; 2]>,
    /// Of all levels, in the detector's order.
    readings: Vec<Reading>,
    pub(super) detector: Detector,
}

/// The filters' map of a part.
pub struct Strangeness {
    pub cells: Plane,
    /// The number of the reading that gave each cell its value.
    pub winners: Vec<u16>,
}

impl Scorer {
    pub fn new(
        covariances: Vec<DMatrix<f64>>,
        scalings: Vec<[Array3<f32>; 2]>,
        relief: bool,
    ) -> Result<Self> {
        let colour = covariances.first().is_some_and(|bands| bands.nrows() > band_count(relief, false));
        let detector = Detector::new(covariances.clone(), relief, colour)?;
        let readings = (0..LEVELS).flat_map(|level| Reading::of_level(level, relief, colour)).collect();
        Ok(Self { covariances, scalings, readings, detector })
    }

    pub fn reading(&self, number: u16) -> Reading {
        self.readings[usize::from(number)]
    }

    pub fn strangeness(&self, pyramid: &Pyramid) -> Result<Strangeness> {
        self.finish(Scoring::new(pyramid.level(0).shape()), 0, pyramid)
    }

    pub fn score(&self, stripes: &[Stripe], scoring: &mut Scoring) -> Result<()> {
        let scalings: Vec<Scaling> = self
            .scalings
            .iter()
            .map(|[gain, offset]| Scaling { gain: gain.view(), offset: offset.view() })
            .collect();
        self.detector.score(stripes, &scalings, scoring)
    }

    /// Scores the `rest` of the levels, which begin at level `first`, and merges all.
    pub fn finish(&self, mut scoring: Scoring, first: usize, rest: &Pyramid) -> Result<Strangeness> {
        let whole = |level: usize| {
            let fields = rest.level(level - first);
            Stripe { level, fields, top: 0, rows: 0..fields.shape()[0] }
        };
        self.score(&(first..LEVELS).map(whole).collect::<Vec<_>>(), &mut scoring)?;
        let (cells, winners) = self.detector.merged(scoring);
        Ok(Strangeness { cells, winners })
    }

    /// One that sees only shapes in relief.
    pub fn of_relief(&self) -> Self {
        let in_relief = |reading: &Reading| reading.is_shape() && reading.channel.field == Field::Relief;
        self.scaled(
            0.0,
            &self.readings.iter().map(|reading| f32::from(in_relief(reading))).collect::<Vec<_>>(),
        )
    }

    /// One in which no reading exceeds `ceiling`, where it now reaches the `highest` given for it.
    ///
    /// Only those readings are dulled, so that a mark which is accepted costs nothing in finding other shapes.
    pub fn dulled(&self, highest: &[f32], ceiling: f32) -> Self {
        let factor =
            |&highest: &f32| if highest > ceiling { (ceiling - HIGH) / (highest - HIGH) } else { 1.0 };
        self.scaled(HIGH, &highest.iter().map(factor).collect::<Vec<_>>())
    }

    /// With the strangeness of each reading multiplied by its factor, about `pivot`.
    fn scaled(&self, pivot: f32, factors: &[f32]) -> Self {
        let (mut scaled, mut factors) = (self.clone(), factors.iter());
        for [gains, offsets] in &mut scaled.scalings {
            let tables = gains.axis_iter_mut(Axis(0)).zip(offsets.axis_iter_mut(Axis(0)));
            for ((mut gain, mut offset), &factor) in tables.zip(&mut factors) {
                gain *= factor;
                offset.mapv_inplace(|offset| pivot + factor * (offset - pivot));
            }
        }
        scaled
    }
}
