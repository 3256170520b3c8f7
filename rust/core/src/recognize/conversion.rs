//! Sources and crops as the recognizer takes them: matte, and at the model's pixel size.

use super::copies::rendered;
use super::piece::{Content, OwnedPiece, Piece};
use crate::classes::{Class, varied_lights};
use crate::features::patches::SIDES;
use crate::image::{Light, Plane, Shape};
use crate::runtime::error::{Error, Result};
use crate::runtime::simd::*;
use crate::source::{Capture, Crop, OwnedSurface, Photograph, SurfaceMaps, Zoom, is_tinted};
use crate::surface::Surface;

/// Pixel sizes that differ by this share are not worth resampling.
const SAME_SCALE: f64 = 0.01;
/// Pixels this many times the model's have lost most of what it measures.
const COARSEST: f64 = 3.0;
/// A model of photographs looks at this many of a capture's.
const PHOTOGRAPHS_OF_A_QUERY: usize = 4;
/// Tilts and slants of the lights under which a class of surfaces is rendered. The tilts spread over half a turn,
/// since opposite lights give much the same texture.
const LIGHTS: [(f32, f32); 8] = [
    (10.0, 45.0),
    (280.0, 60.0),
    (55.0, 30.0),
    (325.0, 50.0),
    (212.0, 65.0),
    (122.0, 35.0),
    (257.0, 40.0),
    (167.0, 20.0),
];

/// A surface, with whatever had to be made anew of it.
pub(super) struct Converted<'a> {
    given: SurfaceMaps<'a>,
    zoomed: Option<OwnedSurface>,
    /// The albedo with the strength of the gloss, since a metal has little else.
    brightness: Option<Plane>,
}

impl<'a> Converted<'a> {
    pub fn new(given: SurfaceMaps<'a>, pixel_size: Option<f64>) -> Result<Self> {
        let given = given.with_residual(None)?;
        let zoomed = zoom_to(given.acquisition.pixel_size, pixel_size, given.shape())?
            .map(|zoom| zoom.surface(&given));
        let surface = zoomed.as_ref().map_or(given, OwnedSurface::view).surface;
        let brightness = surface.gloss.map(|gloss| {
            let (mut albedo, strength) = (surface.albedo.to_plane(), gloss.strength.values);
            each_lane!(&mut albedo, albedo, |strength| albedo + strength);
            albedo
        });
        Ok(Self { given, zoomed, brightness })
    }

    fn maps(&self) -> SurfaceMaps<'_> {
        self.zoomed.as_ref().map_or(self.given, OwnedSurface::view)
    }

    pub fn surface(&self) -> Surface<'_> {
        let surface = self.maps().surface;
        Surface {
            albedo: self.brightness.as_ref().map_or(surface.albedo, Plane::view),
            gloss: None,
            ..surface
        }
    }

    pub fn piece(&self) -> Piece<'_> {
        let Surface { p, q, albedo, mask, .. } = self.surface();
        Piece { content: Content::Surface([p, q, albedo]), mask, chroma: self.maps().chroma }
    }

    /// With its gloss, under each of some lights.
    fn photographs(&self, lights: &[Light]) -> Result<Vec<OwnedPiece>> {
        let SurfaceMaps { surface, chroma, .. } = self.maps();
        let piece = |luminance| OwnedPiece {
            content: Content::Photograph(luminance),
            mask: surface.mask.map(<[bool]>::to_vec),
            chroma: chroma.map(|planes| planes.map(|plane| plane.to_plane())),
        };
        Ok(rendered(surface, lights)?.into_iter().map(piece).collect())
    }
}

pub(super) fn of_photograph(given: &Photograph, pixel_size: Option<f64>) -> Result<OwnedPiece> {
    let zoomed =
        zoom_to(given.acquisition.pixel_size, pixel_size, given.shape())?.map(|zoom| zoom.photograph(given));
    let photograph = zoomed.as_ref().map_or(*given, |zoomed| zoomed.view());
    let (luminance, chroma) = photograph.image.luminance_and_chroma();
    let chroma = chroma.filter(|planes| is_tinted(planes, photograph.mask));
    Ok(OwnedPiece {
        content: Content::Photograph(luminance),
        mask: photograph.mask.map(<[bool]>::to_vec),
        chroma,
    })
}

/// A few of its photographs, under lights that lie far apart.
pub(super) fn of_capture(capture: &Capture, pixel_size: Option<f64>) -> Result<Vec<OwnedPiece>> {
    let chosen = varied_lights(capture.lights, PHOTOGRAPHS_OF_A_QUERY).into_iter();
    chosen.map(|index| of_photograph(&capture.photograph(index)?.view(), pixel_size)).collect()
}

/// The photographs of each crop of a class: those that were taken, and more that are rendered from its surface.
pub(super) fn photographs_of(class: &Class, pixel_size: Option<f64>) -> Result<Vec<Vec<OwnedPiece>>> {
    // The crops share the lights among them, so that a large class is not many times as slow.
    let each = LIGHTS.len().div_ceil(class.crops().len());
    let of_crop = |(index, crop): (usize, &Crop)| {
        let (turns, taken) = (index * each..(index + 1) * each, crop.images().len());
        let mut pieces = Vec::new();
        for photograph in turns.clone().take(taken).filter_map(|turn| crop.photograph(turn % taken)) {
            pieces.push(of_photograph(&photograph.view(), pixel_size)?);
        }
        if let Some(maps) = crop.maps() {
            let lights =
                turns.map(|turn| LIGHTS[turn % LIGHTS.len()]).map(|(tilt, slant)| Light::new(tilt, slant));
            pieces.extend(Converted::new(maps, pixel_size)?.photographs(&lights.collect::<Vec<_>>())?);
        }
        Ok(pieces)
    };
    class.crops().iter().enumerate().map(of_crop).collect()
}

fn zoom_to(own: Option<f64>, wanted: Option<f64>, shape: Shape) -> Result<Option<Zoom>> {
    let (Some(factor), Some(own), Some(wanted)) =
        (Zoom::factor_between(own, wanted, SAME_SCALE), own, wanted)
    else {
        return Ok(None);
    };
    let sizes = format!("its pixels are {} mm and the model's {} mm", own as f32, wanted as f32);
    if factor > COARSEST {
        return Err(Error::Refused(format!(
            "the sample is too coarse: {sizes}; move closer, or check both pixel sizes"
        )));
    }
    let zoom = Zoom::new(factor, shape)?;
    if zoom.shape().iter().any(|&len| len < SIDES[0]) {
        let needed = SIDES[0] as f64 / factor;
        return Err(Error::Refused(format!(
            "the sample is too small: {sizes}, so it needs {needed:.0} pixels a side"
        )));
    }
    Ok(Some(zoom))
}
