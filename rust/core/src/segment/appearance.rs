//! Sixteen numbers in which regions differ most, for how much the nodes of one region do.
//!
//! They are Fisher's discriminants between all the regions of the training montages, whatever their class. So they
//! hold brightness, focus and much else that names no class, and they tell untrained materials apart too.

use nalgebra::DMatrix;

use super::examples::Example;
use crate::image::{Cells, Plane, View};
use crate::runtime::error::Result;
use crate::runtime::simd::{LANES, prefetch};
use crate::stats::network::Layer;
use crate::stats::{Moments, Whitener};

/// About how many regions the covariances are taken from.
const SAMPLE: usize = 4000;
/// Added to each variance: some features do not vary at all, such as colour in a grey model.
const RIDGE: f64 = 0.003;

/// From a node's features to its appearance, which has a variance of about 1 within a region.
pub(super) struct Appearance(pub Layer);

impl Appearance {
    pub fn fit(examples: &[Example], depth: usize) -> Result<Self> {
        let (mut means, mut departures) = (Vec::new(), Vec::new());
        for patch in examples.iter().flat_map(|example| &example.patches).take(SAMPLE) {
            means.extend_from_slice(&patch.mean);
            departures.extend(patch.node.iter().zip(&patch.mean).map(|(node, mean)| node - mean));
        }
        let [between, within] =
            [means, departures].map(|rows| Moments::of(View::new([rows.len() / depth, depth], &rows)));
        let whitener = Whitener::new(&within?, |_| RIDGE)?.matrix;
        let spread = (&whitener * between?.covariance() * whitener.transpose()).symmetric_eigen();
        let mut order: Vec<usize> = (0..depth).collect();
        order.sort_by(|&a, &b| spread.eigenvalues[b].total_cmp(&spread.eigenvalues[a]));
        let axes: DMatrix<f64> = whitener.tr_mul(&spread.eigenvectors.select_columns(&order[..LANES]));
        let weight = |input: usize, axis| if input < depth { axes[(input, axis)] as f32 } else { 0.0 };
        Ok(Self(Layer(Plane::from_fn([depth + 1, LANES], weight))))
    }

    pub fn of(&self, nodes: &Cells) -> Cells {
        Cells::from_rows(nodes.shape(), LANES, |y, row| {
            prefetch(nodes.row(y));
            row.copy_from_slice(&self.0.apply(View::new([nodes.cols, nodes.depth], nodes.row(y))));
        })
    }
}
