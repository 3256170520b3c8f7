//! What is labelled: one photograph, several of one scene, or a surface. It is read a tile at a time.

use ndarray::{ArrayView2, s};

use crate::features::frame::{CELL, FeatureSet, Frame, NODE, Sampling};
use crate::filter::Tile;
use crate::filter::binned;
use crate::filter::tiling::Tiler;
use crate::image::{Border, Image, Plane, Shape, View};
use crate::runtime::error::{Error, Result, expect_shape};
use crate::runtime::simd::*;
use crate::source::SurfaceMaps;
use crate::surface::{Surface, bounded};

/// In pixels: the longest side of a tile's core, and what a tile reads around it.
const CORE: usize = 1280;
const HALO: usize = 64;

/// The tiles of an image, row by row.
pub fn tiles(shape: Shape) -> Vec<Tile> {
    Tiler::new(CORE, HALO).tiles(shape)
}

/// The pixels to label.
#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "a query has just one")]
pub enum Content<'a> {
    /// One or more, in register. The first is the one whose borders and novelty count.
    Photographs(Vec<Image<'a>>),
    /// What stereo recovered.
    Surface(SurfaceMaps<'a>),
}

/// The pixels to label, and which of them matter.
#[derive(Clone)]
pub struct Subject<'a> {
    content: Content<'a>,
    mask: Option<ArrayView2<'a, bool>>,
    shape: Shape,
}

impl<'a> Subject<'a> {
    /// Pixels outside `mask` are ignored, and get the label -1.
    pub fn new(content: Content<'a>, mask: Option<ArrayView2<'a, bool>>) -> Result<Self> {
        let mut shapes: Vec<Shape> = match &content {
            Content::Photographs(images) => images.iter().map(Image::shape).collect(),
            Content::Surface(maps) => vec![maps.shape()],
        };
        let shape = *shapes.first().ok_or(Error::Empty("the list of photographs"))?;
        shapes.extend(mask.map(|mask| Shape::from(mask.dim())));
        shapes.iter().try_for_each(|other| expect_shape("a plane of what is labelled", other, &shape))?;
        Ok(Self { content, mask, shape })
    }

    /// Rows and columns.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The features on each node of the first tile, row by row. Tests compare them with a plain oracle.
    pub fn node_features(&self) -> Result<Vec<f32>> {
        let frames = self.frames(&tiles(self.shape)[0])?;
        Ok(frames[0].features(false, Sampling::Every).nodes.to_vec())
    }

    pub(super) fn set(&self) -> FeatureSet {
        match self.content {
            Content::Photographs(_) => FeatureSet::Photograph,
            Content::Surface(_) => FeatureSet::Surface,
        }
    }

    /// The frames of one tile, mirrored at its far edges to whole nodes.
    pub(super) fn frames(&self, tile: &Tile) -> Result<Vec<Frame>> {
        let corner = tile.each_ref().map(|span| span.origin as usize);
        let shape = tile.each_ref().map(|span| span.len.next_multiple_of(NODE));
        let maps = match &self.content {
            Content::Surface(maps) => maps,
            Content::Photographs(images) => {
                let frame = |image: &Image| {
                    let (luminance, colour) = image.read_with_colour(corner, shape);
                    Frame::of_photograph(luminance.view(), views(&colour))
                };
                return Ok(images.iter().map(frame).collect());
            }
        };
        let read =
            |plane: View| Image::from(plane).read(corner.map(|at| at as isize), shape, Border::Reflect);
        let [mut p, mut q, mut albedo] = [maps.surface.p, maps.surface.q, maps.surface.albedo].map(read);
        [&mut p, &mut q].into_iter().for_each(|slopes| each_lane!(slopes, slope, || bounded(slope)));
        if let Some(gloss) = maps.surface.gloss {
            add_gloss(&mut albedo, read(gloss.strength).view());
        }
        let colour = maps.chroma.map(|planes| {
            planes.map(|ratios| {
                let mut channel = read(ratios);
                each_lane!(&mut channel, ratio, |albedo| ratio * albedo);
                binned(channel.view())
            })
        });
        let residual = maps.residual.map(|residual| binned(read(residual).view()));
        let surface = Surface::new(p.view(), q.view(), albedo.view(), None)?;
        Ok(vec![Frame::of_surface(surface, views(&colour), residual.as_ref().map(Plane::view))?])
    }

    /// Whether each of the `cells` of a tile's frame lies outside the mask.
    pub(super) fn outside(&self, tile: &Tile, cells: Shape) -> Vec<bool> {
        self.mask_of(tile).map_or_else(|| vec![false; cells[0] * cells[1]], |mask| cells_outside(mask, cells))
    }

    /// The part of the mask that a tile reads.
    pub(super) fn mask_of(&self, tile: &Tile) -> Option<ArrayView2<'a, bool>> {
        let [rows, cols] = tile.each_ref().map(|span| span.origin as usize..span.origin as usize + span.len);
        self.mask.map(|mask| mask.slice_move(s![rows, cols]))
    }
}

/// Whether the middle of each cell lies outside the mask.
pub(super) fn cells_outside(mask: ArrayView2<bool>, [rows, cols]: Shape) -> Vec<bool> {
    let middle = |cell: usize, len: usize| (cell * CELL + CELL / 2).min(len - 1);
    (0..rows * cols)
        .map(|cell| !mask[[middle(cell / cols, mask.nrows()), middle(cell % cols, mask.ncols())]])
        .collect()
}

/// A metal has next to no albedo, so a surface's brightness includes the strength of its highlights.
pub(super) fn add_gloss(albedo: &mut [f32], strength: View) {
    let strength = strength.values;
    each_lane!(albedo, albedo, |strength| albedo + strength);
}

pub(super) fn views(planes: &Option<[Plane; 2]>) -> Option<[View<'_>; 2]> {
    planes.as_ref().map(|planes| planes.each_ref().map(Plane::view))
}
