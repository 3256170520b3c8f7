//! Photographs of one still sample under known lights, and the surface that they show.

use super::acquisition::{Acquisition, Lamp};
use super::masks::expect_mask;
use super::photograph::OwnedPhotograph;
use super::surface::{OwnedSurface, SurfaceMaps};
use crate::image::{Encoding, Levels, Light, NearLamp, Plane, Shape, Stack, View};
use crate::runtime::error::{Error, Result, expect_shape};
use crate::runtime::memory::{filled, with_capacity};
use crate::runtime::simd::*;
use crate::stereo::{Fields, Method, Placement, Scene, recover, survey};
use crate::surface::height_across_holes;

/// Near lamps need only a coarse height, so a larger capture is thinned to about this many pixels for it.
const HEIGHT_PIXELS: f64 = (1 << 18) as f64;
/// At most. Each round leaves about a tenth of the error of the one before.
const HEIGHT_ROUNDS: usize = 6;
/// An RMS change of the height, over the distance of the nearest lamp, that turns a normal by 0.05 degrees.
const SETTLED: f64 = 1e-3;

/// How a capture's surface is recovered.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Recovery {
    /// How the samples of a pixel are weighed.
    pub method: Method,
    /// Whether the robust method looks for lamps that are brighter than the rest.
    pub gains: bool,
    /// Whether the robust method fits highlights where the sample shows them.
    pub gloss: bool,
}

impl Recovery {
    /// All that stereo can find.
    pub const GLOSSY: Self = Self { method: Method::Robust, gains: true, gloss: true };
    /// Without gloss, which needs six lights and so would make the albedo depend on the rig.
    pub const MATTE: Self = Self { gloss: false, ..Self::GLOSSY };
    /// As in the papers.
    pub const LEAST_SQUARES: Self = Self { method: Method::LeastSquares, gains: false, gloss: false };
}

/// A stack of photographs with the lamp of each.
#[derive(Debug, Clone, Copy)]
pub struct Capture<'a> {
    pub(crate) stack: Stack<'a>,
    pub(crate) lights: &'a [Lamp],
    pub(crate) vectors: Option<&'a [Light]>,
    pub(crate) mask: Option<&'a [bool]>,
    pub(crate) chroma: Option<[View<'a>; 2]>,
    pub(crate) acquisition: Acquisition,
    pub(super) centre: [f32; 2],
}

impl<'a> Capture<'a> {
    /// A grey capture. `mask` is true on the sample, row by row.
    pub fn new(
        stack: Stack<'a>,
        lights: &'a [Lamp],
        acquisition: Acquisition,
        mask: Option<&'a [bool]>,
    ) -> Result<Self> {
        acquisition.check()?;
        lights.iter().try_for_each(Lamp::check)?;
        expect_shape("the list of lights", &[lights.len()], &[stack.count()])?;
        expect_mask(mask, stack.shape())?;
        let centre = stack.shape().map(|len| (len - 1) as f32 / 2.0);
        Ok(Self { stack, lights, vectors: None, mask, chroma: None, acquisition, centre })
    }

    /// With the red and blue over luminance that all its photographs share, or grey.
    pub fn with_chroma(self, chroma: Option<[View<'a>; 2]>) -> Result<Self> {
        chroma.iter().flatten().try_for_each(|it| expect_shape("the chroma", &it.shape(), &self.shape()))?;
        Ok(Self { chroma, ..self })
    }

    /// Says what stereo takes each light to be, where the room's light adds to the lamp's.
    pub fn with_vectors(self, vectors: &'a [Light]) -> Result<Self> {
        expect_shape("the list of lights", &[vectors.len()], &[self.lights.len()])?;
        Ok(Self { vectors: Some(vectors), ..self })
    }

    /// Says from which row and column the lamps' distances are measured, if not from the middle.
    pub fn with_centre(self, centre: [f32; 2]) -> Self {
        Self { centre, ..self }
    }

    /// Rows and columns.
    pub fn shape(&self) -> Shape {
        self.stack.shape()
    }

    /// One photograph, linear and corrected, in the colour that all share. `index` must be one of them.
    pub fn photograph(&self, index: usize) -> Result<OwnedPhotograph> {
        let mut luminance = Plane::scratch(self.shape());
        self.stack.decode_into(index..index + 1, &mut luminance)?;
        Ok(OwnedPhotograph::new(luminance, self.chroma, self.mask.map(copied), self.acquisition))
    }

    /// The surface that the photographs show.
    pub fn recover(&self, how: Recovery) -> Result<OwnedSurface> {
        let chroma = self.chroma.map(|planes| planes.map(|plane| plane.to_plane()));
        Ok(OwnedSurface { chroma, mask: self.mask.map(copied), ..self.solved(how)? })
    }

    /// Calls `work` on what [`Self::recover`] would give, and spares a query the copies of chroma and mask.
    pub fn with_surface<T>(&self, how: Recovery, work: impl FnOnce(SurfaceMaps) -> Result<T>) -> Result<T> {
        let solved = self.solved(how)?;
        let mut maps = SurfaceMaps { chroma: self.chroma, mask: self.mask, ..solved.view() };
        maps.surface.mask = maps.surface.mask.or(self.mask);
        work(maps)
    }

    /// The surface without the capture's own chroma and mask.
    fn solved(&self, how: Recovery) -> Result<OwnedSurface> {
        let Some(lamps) = self.near_lamps(1)? else { return self.solved_under(how, None) };
        let (height, step) = self.coarse_height(how)?;
        self.solved_under(
            how,
            Some(Placement { lamps: &lamps, centre: self.centre, height: height.view(), step }),
        )
    }

    fn solved_under(&self, how: Recovery, placement: Option<Placement>) -> Result<OwnedSurface> {
        let directions = || self.lights.iter().map(Lamp::direction).collect();
        let vectors: Vec<Light> = self.vectors.map_or_else(directions, <[Light]>::to_vec);
        let far = Scene::new(self.stack, &vectors, self.mask)?;
        let scene = placement.map_or(Ok(far), |placement| far.with_near_lamps(placement))?;
        let robust = how.method == Method::Robust;
        let found = survey(&scene, robust && how.gains, robust && how.gloss)?;
        let scene = scene.with_gains(&found.gains)?;
        let scene = found.gloss.map_or(scene, |typical| scene.with_gloss(typical));

        let (pixels, plane) = (self.stack.pixels(), |()| Plane::scratch(self.shape()));
        let (mut fields, mut gloss) = ([(); 3].map(plane), found.gloss.map(|_| [(); 3].map(plane)));
        // Three lights always fit.
        let mut residual = (self.lights.len() > 3).then_some(()).map(plane);
        let mut bits = filled(pixels.div_ceil(LANES), 0);
        let [p, q, albedo] = fields.each_mut().map(|plane| &mut plane[..]);
        let out = Fields {
            p,
            q,
            albedo,
            valid: &mut [],
            measured: &mut bits,
            residual: residual.as_deref_mut().unwrap_or_default(),
            gloss: gloss.as_mut().map(|maps| maps.each_mut().map(|map| &mut map[..])).unwrap_or_default(),
        };
        let measured = (!recover(&scene, how.method, out)?).then(|| unpacked(&bits, pixels));
        let (lights, acquisition) = (self.lights.to_vec(), self.acquisition);
        Ok(OwnedSurface { fields, gloss, chroma: None, residual, mask: None, measured, lights, acquisition })
    }

    /// The lamps, with their distances in units of `step` pixels. `None` if all are far away.
    pub(super) fn near_lamps(&self, step: usize) -> Result<Option<Vec<NearLamp>>> {
        if self.lights.iter().all(|lamp| lamp.distance.is_none()) {
            return Ok(None);
        }
        let pixel_size = self.acquisition.pixel_size.ok_or_else(|| {
            Error::Refused("a light has a distance, which means nothing without a pixel size".into())
        })?;
        let near = |lamp: &Lamp| NearLamp {
            direction: lamp.direction(),
            distance: (lamp.distance.unwrap_or(f64::INFINITY) / pixel_size / step as f64) as f32,
        };
        Ok(Some(self.lights.iter().map(near).collect()))
    }

    /// The height in pixels that near lamps light, at every `step`th row and column, and that step.
    ///
    /// The light on a pixel depends on its height, and the height on the normals: so they take turns.
    pub fn coarse_height(&self, how: Recovery) -> Result<(Plane, usize)> {
        let [rows, cols] = self.shape();
        let grid = |step: usize| -> Vec<usize> {
            (0..rows).step_by(step).flat_map(|y| (0..cols).step_by(step).map(move |x| y * cols + x)).collect()
        };
        let step = (self.stack.pixels() as f64 / HEIGHT_PIXELS).sqrt().ceil() as usize;
        let pixels = grid(step);
        let mask: Option<Vec<bool>> = self.mask.map(|mask| pixels.iter().map(|&at| mask[at]).collect());
        if step == 1 || mask.as_ref().is_some_and(|mask| !mask.contains(&true)) {
            return Ok((self.settled_height(how, 1)?, 1));
        }
        let (samples, shape) = (self.stack.gather(&pixels)?, self.shape().map(|len| len.div_ceil(step)));
        let stack = Stack::new(Levels::F32(&samples), self.lights.len(), shape, Encoding::LINEAR)?;
        let centre = self.centre.map(|at| at / step as f32);
        let thinned = Capture { stack, mask: mask.as_deref(), chroma: None, centre, ..*self };
        let mut height = thinned.settled_height(how, step)?;
        each_lane!(&mut height, coarse, || coarse * step as f32);
        Ok((height, step))
    }

    /// Of a capture that has every `step`th row and column of the one that was acquired.
    fn settled_height(&self, how: Recovery, step: usize) -> Result<Plane> {
        let mut height = Plane::filled(self.shape(), 0.0);
        let Some(lamps) = self.near_lamps(step)? else { return Ok(height) };
        let nearest = lamps.iter().map(|lamp| lamp.distance).fold(f32::INFINITY, f32::min);
        for _ in 0..HEIGHT_ROUNDS {
            let mut change = std::mem::replace(&mut height, Plane::scratch(self.shape()));
            let placement = Placement { lamps: &lamps, centre: self.centre, height: change.view(), step: 1 };
            let solved = self.solved_under(how, Some(placement))?;
            let mut surface = solved.view().surface;
            surface.mask = surface.mask.or(self.mask);
            height_across_holes(surface, self.mask, &mut height)?;
            // A height that comes halfway to a lamp is a failure of stereo, which must not feed on itself.
            each_lane!(&mut height, value, || value.max(-nearest / 2.0).min(nearest / 2.0));
            each_lane!(&mut change, before, |height| height - before);
            let variance = dot(&change, &change) / change.len() as f64 - change.view().mean().powi(2);
            if variance < (SETTLED * f64::from(nearest)).powi(2) {
                break;
            }
        }
        Ok(height)
    }
}

fn copied(mask: &[bool]) -> Vec<bool> {
    let mut copy = with_capacity(mask.len());
    copy.extend_from_slice(mask);
    copy
}

/// The first `count` bits of some words, the lowest first.
fn unpacked(words: &[u16], count: usize) -> Vec<bool> {
    let mut flags = filled(words.len() * LANES, false);
    vectorized!(_ => for (flags, word) in flags.as_chunks_mut::<LANES>().0.iter_mut().zip(words) {
        for bit in 0..LANES {
            flags[bit] = word & (1 << bit) != 0;
        }
    });
    flags.truncate(count);
    flags
}
