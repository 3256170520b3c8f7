//! The curvature of each field at three scales, as nodes of a pipeline.

use std::f32::consts::FRAC_1_SQRT_2;

use super::channel::Field;
use super::pipeline::{Node, Operation, Pipeline, Tap};
use super::stencils::Smoothing;
use crate::inspect::fields::Fields;

/// The variance of the smoothing of each band, in square pixels.
pub(super) const BAND_VARIANCES: [f32; 3] = [1.0, 3.0, 7.0];
/// A pixel with less cover than this has some of the background in it.
pub(in crate::inspect) const FULL_COVER: f32 = 0.99;

/// Rows down, columns to the right, and the weight.
type Difference = &'static [(isize, isize, f32)];

// Curvatures have the sign that is positive on a bump or a bright spot. y is down here, and q is the slope up.
const BEND_X: Difference = &[(0, -1, -1.0), (0, 0, 2.0), (0, 1, -1.0)];
const BEND_Y: Difference = &[(-1, 0, -1.0), (0, 0, 2.0), (1, 0, -1.0)];
const BEND: Difference = &[(-1, 0, -1.0), (0, -1, -1.0), (0, 0, 4.0), (0, 1, -1.0), (1, 0, -1.0)];
const TWIST: Difference = &[(-1, -1, -0.25), (-1, 1, 0.25), (1, -1, 0.25), (1, 1, -0.25)];
const FALL_X: Difference = &[(0, -1, 0.5), (0, 1, -0.5)];
const FALL_Y: Difference = &[(-1, 0, 0.5), (1, 0, -0.5)];

/// A derivative across lines that run at 0, 45, 90 and 135 degrees.
pub(super) type Across = [Node; 4];

/// What the channels of any level are made from. A pipeline works out only what is asked of it.
pub(super) struct Derivatives<'a> {
    pub pipeline: Pipeline<'a>,
    /// 1 where a pixel and its eight neighbours lie on the part, and 0 elsewhere.
    pub inside: Option<Node>,
    /// Minus the second derivatives of brightness, and then of relief if there are slopes, smoothed as the first band is.
    pub curvatures: Vec<Across>,
    /// Minus the Laplacian: of brightness and of relief at each of [`BAND_VARIANCES`], and then of red and
    /// blue at the first, as far as the part has them.
    pub bands: Vec<Node>,
    /// Minus the Laplacian of relief, or of brightness where there is none, with no smoothing.
    pub grain: Vec<Tap>,
    brightness: Node,
    chroma: Option<[Node; 2]>,
}

impl<'a> Derivatives<'a> {
    pub fn of(fields: &Fields<'a>) -> Self {
        let mut pipeline = Pipeline::default();
        let mut read = |plane| pipeline.add(Operation::Read(plane));
        let (brightness, cover) = (read(fields.brightness), fields.cover.map(&mut read));
        let [slopes, chroma] =
            [fields.slopes, fields.chroma].map(|pair| pair.map(|pair| pair.map(&mut read)));
        let inside = cover.map(|cover| {
            let around = pipeline.add(Operation::Smooth(cover, Smoothing::Box));
            pipeline.add(Operation::Above(around, FULL_COVER))
        });
        let (curvatures, bands, grain) = Default::default();
        let mut all = Self { pipeline, inside, curvatures, bands, grain, brightness, chroma };
        all.add_hessian([BEND_X, BEND_Y, TWIST].map(|difference| taps(brightness, difference, 1.0)));
        if let Some([p, q]) = slopes {
            // A surface twists alike along both slopes. Their mean has less noise than either.
            let twist = [taps(p, FALL_Y, 0.5), taps(q, FALL_X, -0.5)].concat();
            all.add_hessian([taps(p, FALL_X, 1.0), taps(q, FALL_Y, -1.0), twist]);
        }
        for plane in chroma.into_iter().flatten() {
            let bend = all.difference(taps(plane, BEND, 1.0));
            let band = all.smoothed(bend, Smoothing::Variance1);
            all.bands.push(band);
        }
        all
    }

    /// The values of brightness or of chroma.
    pub fn values(&self, field: Field) -> Node {
        match (field, self.chroma) {
            (Field::Red, Some([red, _])) => red,
            (Field::Blue, Some([_, blue])) => blue,
            _ => self.brightness,
        }
    }

    /// Minus the first derivatives of brightness, smoothed.
    pub fn steps(&mut self) -> Across {
        let [x, y] = [FALL_X, FALL_Y].map(|fall| self.difference(taps(self.brightness, fall, 1.0)));
        let [x, y] = [x, y].map(|fall| self.smoothed(fall, Smoothing::Variance1));
        let [falling, rising] =
            [-FRAC_1_SQRT_2, FRAC_1_SQRT_2].map(|of_x| self.sum(vec![y.times(FRAC_1_SQRT_2), x.times(of_x)]));
        [y, falling, x, rising]
    }

    /// From the differences along xx, yy and xy.
    fn add_hessian(&mut self, differences: [Vec<Tap>; 3]) {
        let rough = differences.map(|taps| self.difference(taps));
        self.grain = vec![rough[0].times(1.0), rough[1].times(1.0)];
        let [xx, yy, xy] = rough.map(|node| self.smoothed(node, Smoothing::Variance1));
        let [falling, rising] =
            [-1.0, 1.0].map(|twist| self.sum(vec![xx.times(0.5), yy.times(0.5), xy.times(twist)]));
        self.curvatures.push([yy, falling, xx, rising]);
        let fine = self.sum(vec![xx.times(1.0), yy.times(1.0)]);
        let middle = self.smoothed(fine, Smoothing::Variance2);
        let coarse = self.smoothed(middle, Smoothing::Variance4);
        self.bands.extend([fine, middle, coarse]);
    }

    /// Differences that reach off the part are zero, so its outline is no edge.
    fn difference(&mut self, taps: Vec<Tap>) -> Node {
        self.pipeline.add(Operation::Sum { taps, within: self.inside })
    }

    fn sum(&mut self, taps: Vec<Tap>) -> Node {
        self.pipeline.add(Operation::Sum { taps, within: None })
    }

    fn smoothed(&mut self, node: Node, smoothing: Smoothing) -> Node {
        self.pipeline.add(Operation::Smooth(node, smoothing))
    }
}

fn taps(node: Node, difference: Difference, factor: f32) -> Vec<Tap> {
    difference
        .iter()
        .map(|&(down, right, weight)| Tap { node, down, right, weight: factor * weight })
        .collect()
}
