//! A training surface in one pose, ready to be photographed and measured.

use nalgebra::DVector;

use super::appearance::{HALO, SCALES};
use super::measures::{CELL, Measures};
use super::novelty::region_means;
use crate::filter::turn;
use crate::image::Light;
use crate::image::{Border, Plane, View};
use crate::runtime::error::{Result, expect_range};
use crate::runtime::simd::*;
use crate::stats::Moments;
use crate::stereo::Geometry;
use crate::surface::{Camera, Relief, Surface, bounded, height, photograph, without_trend};

/// The longest side that fits one tile.
const LONGEST: usize = 1024;

/// A piece of a material, and the lights that it was recovered from, if it was.
#[derive(Clone, Copy)]
pub struct Specimen<'a> {
    pub surface: Surface<'a>,
    pub lights: &'a [Light],
}

pub(super) struct Piece {
    /// p, q, and an albedo whose mean is 1.
    fields: [Plane; 3],
    relief: Relief,
    /// The context cells and the fine cells to learn from.
    cells: [Vec<usize>; 2],
    geometry: Option<Geometry>,
}

impl Piece {
    /// The middle of the specimen, at most `side` pixels across, turned counter-clockwise.
    pub fn new(&Specimen { surface, lights }: &Specimen, degrees: f32, side: usize) -> Result<Self> {
        let whole = surface.shape();
        let longest = whole[0].max(whole[1]);
        expect_range("a specimen's side", longest as f64, longest <= LONGEST, "at most 1024 pixels")?;
        let shape = whole.map(|len| len - len.saturating_sub(side) / 2 * 2);
        let (mut raw, mut level) = (Plane::scratch(whole), Plane::scratch(whole));
        height(surface, &mut raw)?;
        without_trend(surface, raw.view(), None, &mut level)?;
        let turned = |source: View| {
            let mut out = Plane::scratch(shape);
            turn(source, degrees, Border::Reflect, shape, &mut out);
            out
        };
        let [p, q] = [surface.p.values, surface.q.values].map(|slope| {
            each_lane!(&mut raw, |slope| bounded(slope));
            turned(raw.view())
        });
        let ((sin, cos), scale) =
            (degrees.to_radians().sin_cos(), surface.albedo.mean().max(1e-30).recip() as f32);
        let mut fields = [Plane::scratch(shape), Plane::scratch(shape), turned(surface.albedo)];
        each_lane!(&mut fields[0], |p, q| p * cos - q * sin);
        each_lane!(&mut fields[1], |p, q| p * sin + q * cos);
        each_lane!(&mut fields[2], albedo, || albedo * scale);

        // The corners that a turn brings in are mirror images, and are not learnt from.
        let (interior, middle) = (surface.interior(), |len: usize| (len - 1) as f32 / 2.0);
        let usable = |y: usize, x: usize| {
            let (down, right) = (
                y.min(shape[0] - 1) as f32 - middle(shape[0]),
                x.min(shape[1] - 1) as f32 - middle(shape[1]),
            );
            let from =
                [middle(whole[0]) + down * cos + right * sin, middle(whole[1]) + right * cos - down * sin];
            let [y, x] = from.map(|at| at.round() as isize as usize);
            y < whole[0] && x < whole[1] && interior.as_ref().is_none_or(|inside| inside.row(y)[x] > 0.0)
        };
        // Neighbouring fine cells say much the same, so a third of them will do.
        let cells = [(2 * CELL, 1), (CELL, 3)].map(|(side, step)| {
            let [rows, cols] = shape.map(|len| len.div_ceil(side));
            (0..rows * cols)
                .step_by(step)
                .filter(|cell| usable(cell / cols * side + side / 2, cell % cols * side + side / 2))
                .collect()
        });
        let lights: Vec<Light> =
            lights.iter().map(|light| Light::new(light.tilt() + degrees, light.slant())).collect();
        Ok(Self {
            fields,
            relief: Relief::new(turned(level.view()).view(), None),
            cells,
            geometry: Geometry::new(&lights).ok(),
        })
    }

    /// How many context cells it is learnt from.
    pub fn cells(&self) -> usize {
        self.cells[0].len()
    }

    /// How far a render under this light can be believed: less, the more it extrapolates.
    pub fn trust(&self, light: Light) -> f32 {
        self.geometry.as_ref().map_or(1.0, |geometry| geometry.leverage(light).max(0.5).powi(-2))
    }

    fn measures(&self, light: Light, camera: Camera) -> Result<Measures> {
        let [p, q, albedo] = self.fields.each_ref().map(Plane::view);
        let mut image = Plane::scratch(p.shape());
        photograph(Surface::new(p, q, albedo, None)?, &self.relief, light, camera, 0, &mut image)?;
        Ok(Measures::of(image.view().into(), &HALO.tiles(p.shape())[0]))
    }

    /// The mean features.
    pub fn mean(&self, light: Light, camera: Camera) -> Result<DVector<f32>> {
        let (context, cells) = (self.measures(light, camera)?.context, &self.cells[0]);
        let mean =
            |plane: &Plane| cells.iter().map(|&cell| plane[cell]).sum::<f32>() / cells.len().max(1) as f32;
        Ok(DVector::from_iterator(context.len(), context.iter().map(mean)))
    }

    /// The moments of the features at each scale.
    pub fn moments(&self, light: Light) -> Result<[Moments; SCALES]> {
        let Measures { fine, context, .. } = self.measures(light, Camera::default())?;
        let mut members = vec![(0, 0.0); context[0].len()];
        self.cells[0].iter().for_each(|&cell| members[cell].1 = 1.0);
        let (means, areas) = region_means(&context, &members, 1).remove(0);
        let fullest = areas.iter().copied().fold(0.0, f32::max);
        let whole: Vec<usize> = (0..areas.len()).filter(|&node| areas[node] > 0.45 * fullest).collect();
        Ok([(&context, &self.cells[0]), (&fine, &self.cells[1]), (&means, &whole)]
            .map(|(planes, at)| Moments::of_planes(planes, at)))
    }
}
