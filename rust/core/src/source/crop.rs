//! One piece of a sample, as a model keeps it. Whatever a model learns follows from its crops.

use ndarray::ArrayView3;

use super::acquisition::{Acquisition, Lamp};
use super::capture::Capture;
use super::masks::{self, area, mean_inside, set_outside};
use super::photograph::{OwnedPhotograph, Photograph};
use super::rounding::rounded;
use super::surface::{OwnedSurface, SurfaceMaps, surface_of, views};
use crate::image::{Border, Curve, Encoding, Image, Pixels, Plane, Response, Shape, Window, quantise};
use crate::runtime::error::{Error, Result};
use crate::runtime::memory::{with_capacity, zeroed};
use crate::runtime::parallel::map;
use crate::runtime::simd::*;

/// A highlight that is brighter than this many times its photograph's mean is kept clipped.
const WHITE_OVER_MEAN: f32 = 8.0;
/// The white of photographs that are black all over.
const LEAST_WHITE: f32 = 1e-20;
/// A grey picture is often saved in three equal channels. Its chroma is within this of 1.
const NEUTRAL: f32 = 1e-3;

/// A rectangle of a surface, of its photographs, or of both, of any size.
///
/// It is rounded as it is cut, and a file loses nothing more. Outside its mask each plane has one value.
#[derive(Debug)]
pub struct Crop {
    pub(crate) shape: Shape,
    pub(crate) acquisition: Acquisition,
    /// p, q and the albedo. `None` where the photographs came without lights.
    pub(crate) fields: Option<[Plane; 3]>,
    /// Strength, roughness and indirect light.
    pub(crate) gloss: Option<[Plane; 3]>,
    pub(crate) residual: Option<Plane>,
    /// Those that the surface was recovered from.
    pub(crate) lights: Vec<Lamp>,
    /// Red and blue over luminance.
    pub(crate) chroma: Option<[Plane; 2]>,
    /// Luminances in sRGB, one photograph after another. There may be none.
    pub(crate) photographs: Vec<u8>,
    /// Of each photograph; empty where they are not known.
    pub(crate) photograph_lights: Vec<Lamp>,
    /// The linear value that level 255 of the photographs stands for.
    pub(crate) white: f32,
    /// True where the pixels were measured and show the sample.
    pub(crate) mask: Option<Vec<bool>>,
    /// Whether it is a class's strokes on a scene, as formats 2 and 3 kept them.
    pub(crate) painted: bool,
}

impl Crop {
    pub(super) fn empty(shape: Shape, acquisition: Acquisition, mask: Option<Vec<bool>>) -> Self {
        Self {
            shape,
            acquisition,
            fields: None,
            gloss: None,
            residual: None,
            lights: Vec::new(),
            chroma: None,
            photographs: Vec::new(),
            photograph_lights: Vec::new(),
            white: 1.0,
            mask,
            painted: false,
        }
    }

    /// A window of a photograph. Pixels that are not finite are left out of the mask.
    pub fn of_photograph(photograph: &Photograph, window: &Window) -> Result<Self> {
        let shape = shape_of(window, photograph.shape())?;
        let (luminance, chroma) = photograph.image.window(window).luminance_and_chroma();
        let mut mask = masks::cut(photograph.mask, photograph.shape()[1], window);
        if !sum(&luminance).is_finite() {
            let mut usable = with_capacity(luminance.len());
            let inside = |at: usize| mask.as_ref().is_none_or(|mask| mask[at]);
            usable.extend(luminance.iter().enumerate().map(|(at, value)| value.is_finite() && inside(at)));
            mask = Some(usable);
        }
        let mut crop = Self::empty(shape, photograph.acquisition, mask);
        let mask = crop.mask.as_deref();
        let chroma = chroma.filter(|planes| is_tinted(planes, mask));
        crop.chroma = chroma.map(|planes| planes.map(|plane| rounded(plane, mask)));
        crop.keep_photographs(vec![luminance])?;
        Ok(crop)
    }

    /// A window of a surface, with all the maps that it has. The mask is that of the measured pixels.
    pub fn of_surface(maps: &SurfaceMaps, window: &Window) -> Result<Self> {
        let shape = shape_of(window, maps.shape())?;
        let mask = masks::cut(maps.surface.mask, maps.shape()[1], window);
        let OwnedSurface { fields, gloss, chroma, residual, lights, .. } = maps
            .map_planes(|plane| rounded(plane.crop(window[0].clone(), window[1].clone()), mask.as_deref()));
        let empty = Self::empty(shape, maps.acquisition, mask);
        let crop = Self { fields: Some(fields), gloss, chroma, residual, lights, ..empty };
        let is_finite = crop.planes().all(|plane| sum(plane).is_finite());
        if is_finite { Ok(crop) } else { Err(Error::NotFinite("the surface")) }
    }

    /// The crop of a capture's surface, with the same window of the `chosen` photographs of that capture.
    pub fn with_photographs(mut self, capture: &Capture, window: &Window, chosen: &[usize]) -> Result<Self> {
        if shape_of(window, capture.shape())? != self.shape
            || chosen.iter().any(|&k| k >= capture.lights.len())
        {
            return Err(Error::Refused("the photographs are not those of the crop's surface".into()));
        }
        let photographs = map(chosen, |&index| {
            let mut plane = Plane::scratch(self.shape);
            for (y, row) in window[0].clone().zip(plane.chunks_mut(self.shape[1])) {
                capture.stack.read(index, y * capture.shape()[1] + window[1].start, row);
            }
            plane
        });
        self.keep_photographs(photographs)?;
        self.photograph_lights = chosen.iter().map(|&index| capture.lights[index]).collect();
        Ok(self)
    }

    /// Keeps linear luminances in eight bits, at an exposure that the inside of the mask decides.
    fn keep_photographs(&mut self, mut photographs: Vec<Plane>) -> Result<()> {
        let (mut highest, mut brightest_mean) = (0.0f32, 0.0f32);
        for plane in &mut photographs {
            each_lane!(plane, value, || value.is_finite().select(value, splat(value.simd, 0.0)));
            masks::fill_outside(plane, self.mask.as_deref());
            highest = plane.iter().copied().fold(highest, f32::max);
            brightest_mean = brightest_mean.max(plane.view().mean() as f32);
        }
        self.white = highest.min(WHITE_OVER_MEAN * brightest_mean).max(LEAST_WHITE);
        let pixels = self.shape[0] * self.shape[1];
        self.photographs = zeroed(photographs.len() * pixels);
        let mut pairs = photographs.iter().zip(self.photographs.chunks_mut(pixels));
        pairs.try_for_each(|(plane, levels)| quantise(plane, [0.0, self.white], Curve::Srgb, levels))
    }

    /// Erases what lies outside the mask, which formats 1 to 3 kept in some of the planes.
    pub(super) fn erase_outside(&mut self) {
        let Some(mask) = self.mask.as_deref() else { return };
        let triples = self.fields.iter_mut().chain(&mut self.gloss).flatten();
        for plane in triples.chain(self.chroma.iter_mut().flatten()).chain(&mut self.residual) {
            masks::fill_outside(plane, Some(mask));
        }
        for levels in self.photographs.chunks_mut(mask.len()) {
            let usual = mean_inside(levels, Some(mask)).round() as u8;
            set_outside(levels, mask, usual);
        }
    }

    pub(super) fn planes(&self) -> impl Iterator<Item = &Plane> {
        let triples = self.fields.iter().chain(&self.gloss).flatten();
        triples.chain(self.chroma.iter().flatten()).chain(&self.residual)
    }

    /// Rows and columns.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The number of pixels in its mask.
    pub fn area(&self) -> usize {
        area(self.mask.as_deref(), self.shape)
    }

    /// Its surface, unless it is of a plain photograph.
    pub fn maps(&self) -> Option<SurfaceMaps<'_>> {
        Some(SurfaceMaps {
            surface: surface_of(self.fields.as_ref()?, &self.gloss, self.mask.as_deref()),
            mask: self.mask.as_deref(),
            chroma: self.chroma.as_ref().map(views),
            residual: self.residual.as_ref().map(Plane::view),
            lights: &self.lights,
            acquisition: self.acquisition,
        })
    }

    /// The luminance of each photograph that it keeps, as a share of its white.
    pub fn images(&self) -> impl ExactSizeIterator<Item = Image<'_>> {
        const BYTES: Encoding = Encoding { response: Response::Srgb, white: u8::MAX as f32 };
        let [rows, cols] = self.shape;
        self.photographs.chunks(rows * cols).map(move |levels| {
            let pixels = ArrayView3::from_shape([rows, cols, 1], levels).expect("they fill the shape");
            Image::new(Pixels::U8(pixels), BYTES).expect("a crop has pixels")
        })
    }

    /// One of the photographs that it keeps, at its true brightness and in its colour.
    pub fn photograph(&self, index: usize) -> Option<OwnedPhotograph> {
        let mut luminance = self.images().nth(index)?.read([0, 0], self.shape, Border::Reflect);
        each_lane!(&mut luminance, share, || share * self.white);
        Some(OwnedPhotograph::new(
            luminance,
            self.chroma.as_ref().map(views),
            self.mask.clone(),
            self.acquisition,
        ))
    }
}

/// Whether red and blue over luminance are anything but grey within the mask.
pub(crate) fn is_tinted(chroma: &[Plane; 2], mask: Option<&[bool]>) -> bool {
    let is_coloured =
        |(at, ratio): (usize, &f32)| (ratio - 1.0).abs() >= NEUTRAL && mask.is_none_or(|mask| mask[at]);
    chroma.iter().any(|plane| plane.iter().enumerate().any(is_coloured))
}

/// Refuses a window that is empty, or that reaches past an image of `shape`.
fn shape_of(window: &Window, shape: Shape) -> Result<Shape> {
    if window.iter().zip(shape).any(|(span, len)| span.is_empty() || span.end > len) {
        return Err(Error::Refused(format!("the window {window:?} is not within the shape {shape:?}")));
    }
    Ok(window.each_ref().map(ExactSizeIterator::len))
}
