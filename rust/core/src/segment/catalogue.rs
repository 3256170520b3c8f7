//! The trained classes: their statistics under any light, and the light that best explains a photograph.

use std::sync::Arc;

use super::appearance::{Appearance, HALO, NODES, Normal, SLANTS, Scale, TILTS, turned_node};
use super::labeller::{Labeller, Outputs};
use super::measures::{FEATURES, Measures, NARROW, SHARP};
use super::regions::{Lit, Pose, best_fit};
use crate::filter::Tile;
use crate::image::{Border, Shape};
use crate::image::{Image, Light};
use crate::runtime::error::{Error, Result, expect_range};
use crate::runtime::parallel::map;
use crate::runtime::simd::*;
use crate::stats::{BLOCK, Block, Gaussian};

/// Blocks of cells that judge the light.
const JURY_BLOCKS: usize = 4;
/// The mean log likelihood by which a light must beat its opposite to rule that out.
const ONE_SIDED: f32 = 0.5;
/// A larger image has its light judged on windows of this side.
const WINDOW: usize = 480;

/// A light found from one photograph.
#[derive(Debug, Clone, Copy)]
pub struct LightEstimate {
    pub light: Light,
    /// Whether the materials also rule out the opposite tilt.
    pub sided: bool,
}

/// The default segmenter.
pub struct Catalogue {
    classes: Vec<Arc<Appearance>>,
    /// Every pose of every class at each node.
    table: Vec<Vec<Gaussian>>,
}

impl Catalogue {
    pub fn new(classes: Vec<Arc<Appearance>>) -> Result<Self> {
        expect_range(
            "the number of classes",
            classes.len() as f64,
            (1..=i16::MAX as usize).contains(&classes.len()),
            "at least 1",
        )?;
        let mut catalogue = Self { classes, table: Vec::new() };
        let at_node = |node| {
            catalogue
                .poses()
                .map(|pose| catalogue.classes[pose.0].at(pose.1, node, Scale::Context).gaussian(NARROW))
                .collect()
        };
        catalogue.table = map(0..NODES, at_node).into_iter().collect::<Result<_>>()?;
        Ok(catalogue)
    }

    fn poses(&self) -> impl Iterator<Item = (usize, usize)> {
        self.classes
            .iter()
            .enumerate()
            .flat_map(|(class, appearance)| (0..appearance.poses()).map(move |pose| (class, pose)))
    }

    fn between(&self, (class, pose): (usize, usize), nodes: &[(f32, usize)], scale: Scale) -> Normal {
        let parts: Vec<Normal> =
            nodes.iter().map(|&(_, node)| self.classes[class].at(pose, node, scale)).collect();
        Normal::mixture(nodes.iter().map(|node| node.0).zip(&parts))
    }

    /// The classifier for one light. Statistics vary smoothly with the light, so nothing is rendered.
    pub fn under(&self, light: Light) -> Result<Lit> {
        if !light.0.iter().all(|value| value.is_finite()) {
            return Err(Error::NotFinite("the light"));
        }
        let around = light.tilt() * TILTS as f32 / 360.0;
        let ring = SLANTS[1..SLANTS.len() - 1].iter().filter(|&&slant| slant < light.slant()).count();
        let outward = ((light.slant() - SLANTS[ring]) / (SLANTS[ring + 1] - SLANTS[ring])).clamp(0.0, 1.0);
        let nodes: Vec<(f32, usize)> = [(1.0 - outward, ring), (outward, ring + 1)]
            .into_iter()
            .flat_map(|(weight, ring)| {
                let node = |step| turned_node(ring * TILTS, around as usize + step);
                [(weight * (1.0 - around.fract()), node(0)), (weight * around.fract(), node(1))]
            })
            .collect();
        let classes = map(0..self.classes.len(), |class| {
            let count = self.classes[class].poses();
            let normals = |pose| {
                [Scale::Context, Scale::Fine, Scale::Region]
                    .map(|scale| self.between((class, pose), &nodes, scale))
            };
            let normals: Vec<[Normal; 3]> = (0..count).map(normals).collect();
            let pose = |pose: usize| {
                let [context, fine, mut region] = normals[pose].clone();
                if count > 1 {
                    // A piece lies between two poses, and the pixels' grid does not turn with it.
                    for other in [pose + 1, pose + count - 1] {
                        let gap = &normals[other % count][2].mean - &region.mean;
                        region.covariance.ger(0.25, &gap, &gap, 1.0);
                    }
                    region.covariance *= 1.3;
                }
                Ok(Pose {
                    context: context.gaussian(FEATURES)?,
                    fine: fine.gaussian(SHARP)?,
                    region: region.gaussian(NARROW)?,
                })
            };
            (0..count).map(pose).collect()
        });
        Ok(Lit { classes: classes.into_iter().collect::<Result<_>>()? })
    }

    /// The rows and columns, as first pixels and one shape, of the windows on which an image's light is judged.
    pub fn light_windows(shape: Shape) -> (Vec<[usize; 2]>, Shape) {
        if HALO.tiles(shape).len() == 1 {
            return (vec![[0, 0]], shape);
        }
        let size = shape.map(|len| len.min(WINDOW));
        // One window in each quarter of the rows and in each quarter of the columns.
        let corner = |quarters: [usize; 2]| {
            [0, 1].map(|axis| (shape[axis] - size[axis]) * (2 * quarters[axis] + 1) / 8)
        };
        ([[0, 1], [1, 3], [2, 0], [3, 2]].map(corner).to_vec(), size)
    }

    /// The light that best explains the [`Self::light_windows`] of an image.
    pub fn estimate_light(&self, windows: &[Image]) -> Result<LightEstimate> {
        let measured = windows.iter().map(|&window| Measures::of(window, &HALO.tiles(window.shape())[0]));
        let measured: Vec<Measures> = measured.collect();
        if measured.is_empty() {
            Err(Error::Empty("the list of windows"))
        } else {
            Ok(self.best_light(&measured))
        }
    }

    /// Finds the light, and segments under it.
    pub fn segment_unlit(&self, image: Image, out: Outputs) -> Result<LightEstimate> {
        // Through its angles, so that a caller who passes them back gets the very same labels.
        let under = |light: Light| self.under(Light::new(light.tilt(), light.slant()));
        if let [tile] = &HALO.tiles(image.shape())[..] {
            let measures = [Measures::of(image, tile)];
            let estimate = self.best_light(&measures);
            return Measured(&under(estimate.light)?, &measures[0]).segment(image, out).map(|()| estimate);
        }
        let (corners, size) = Self::light_windows(image.shape());
        let windows =
            map(corners, |[top, left]| image.read([top as isize, left as isize], size, Border::Reflect));
        let estimate =
            self.estimate_light(&windows.iter().map(|window| window.view().into()).collect::<Vec<_>>())?;
        under(estimate.light)?.segment(image, out).map(|()| estimate)
    }

    fn best_light(&self, windows: &[Measures]) -> LightEstimate {
        let jury: Vec<Vec<Block>> = (0..JURY_BLOCKS).map(|block| jury_block(windows, block)).collect();
        let fits = map(&self.table, |gaussians| {
            let (mut total, mut best) = (0.0, [0.0; BLOCK]);
            for block in &jury {
                best_fit(gaussians, block, &mut best);
                total += sum(&best) as f32;
            }
            total / (JURY_BLOCKS * BLOCK) as f32
        });
        let node = (0..NODES).max_by(|&a, &b| fits[a].total_cmp(&fits[b])).unwrap_or(0);
        let peak = |before: f32, after: f32| {
            (0.5 * (after - before) / (2.0 * fits[node] - before - after).max(1e-6)).clamp(-0.5, 0.5)
        };
        let tilt =
            (node % TILTS) as f32 + peak(fits[turned_node(node, TILTS - 1)], fits[turned_node(node, 1)]);
        let (ring, mut slant) = (node / TILTS, SLANTS[node / TILTS]);
        if (1..SLANTS.len() - 1).contains(&ring) {
            slant +=
                peak(fits[node - TILTS], fits[node + TILTS]) * (SLANTS[ring + 1] - SLANTS[ring - 1]) / 2.0;
        }
        let sided = fits[node] - fits[turned_node(node, TILTS / 2)] > ONE_SIDED;
        LightEstimate { light: Light::new(tilt * 360.0 / TILTS as f32, slant), sided }
    }
}

/// The context features of cells spread evenly over the windows, by the plastic number's sequence.
fn jury_block(windows: &[Measures], block: usize) -> Vec<Block> {
    let cells: [(usize, usize); BLOCK] = std::array::from_fn(|i| {
        let (turn, window) = ((block * BLOCK + i) as f32, i % windows.len());
        let [rows, cols] = windows[window].context[0].shape();
        let at = |step: f32, len: usize| (((turn * step).fract() * len as f32) as usize).min(len - 1);
        (window, at(0.754_877_7, rows) * cols + at(0.569_840_3, cols))
    });
    (0..NARROW).map(|feature| cells.map(|(window, cell)| windows[window].context[feature][cell])).collect()
}

/// A classifier for an image of one tile, whose features are at hand.
struct Measured<'a>(&'a Lit, &'a Measures);

impl Labeller for Measured<'_> {
    fn tiles(&self, shape: Shape) -> Vec<Tile> {
        self.0.tiles(shape)
    }

    fn cell(&self) -> usize {
        self.0.cell()
    }

    fn label_tile(&self, _: Image, tile: &Tile, out: Outputs) {
        self.0.label(self.1, tile, out);
    }
}
