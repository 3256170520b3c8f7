//! A surface with what else its photographs showed.

use super::acquisition::{Acquisition, Lamp};
use super::masks::expect_mask;
use crate::image::{Plane, Shape, View};
use crate::runtime::error::{Result, expect_shape};
use crate::surface::{Gloss, Surface, normals};

/// Slopes, albedo and gloss, with their colour and how they were acquired.
#[derive(Debug, Clone, Copy)]
pub struct SurfaceMaps<'a> {
    /// Its own mask is true where a pixel is on the sample and could be measured.
    pub(crate) surface: Surface<'a>,
    /// True on the sample.
    pub(crate) mask: Option<&'a [bool]>,
    /// Red and blue over luminance.
    pub(crate) chroma: Option<[View<'a>; 2]>,
    /// The misfit of stereo, over the albedo.
    pub(crate) residual: Option<View<'a>>,
    /// Those that it was recovered from, if they are known.
    pub(crate) lights: &'a [Lamp],
    pub(crate) acquisition: Acquisition,
}

impl<'a> SurfaceMaps<'a> {
    /// A grey surface. Its mask says where the sample is.
    pub fn new(surface: Surface<'a>, acquisition: Acquisition) -> Result<Self> {
        acquisition.check()?;
        Ok(Self { surface, mask: surface.mask, chroma: None, residual: None, lights: &[], acquisition })
    }

    /// Says where the sample is, if that is more than the pixels that could be measured.
    pub fn with_mask(self, mask: Option<&'a [bool]>) -> Result<Self> {
        expect_mask(mask, self.shape())?;
        Ok(Self { mask, ..self })
    }

    /// With red and blue over luminance, or grey.
    pub fn with_chroma(self, chroma: Option<[View<'a>; 2]>) -> Result<Self> {
        chroma.iter().flatten().try_for_each(|it| expect_shape("the chroma", &it.shape(), &self.shape()))?;
        Ok(Self { chroma, ..self })
    }

    /// With the misfit of stereo, or without.
    pub fn with_residual(self, residual: Option<View<'a>>) -> Result<Self> {
        residual.iter().try_for_each(|it| expect_shape("the residual", &it.shape(), &self.shape()))?;
        Ok(Self { residual, ..self })
    }

    /// With the lights that it was recovered from.
    pub fn with_lights(self, lights: &'a [Lamp]) -> Result<Self> {
        lights.iter().try_for_each(Lamp::check)?;
        Ok(Self { lights, ..self })
    }

    /// The same, where the black and the saturated pixels of the sample count as measured.
    pub fn with_unmeasured(self) -> Self {
        Self { surface: Surface { mask: self.mask, ..self.surface }, ..self }
    }

    /// Rows and columns.
    pub fn shape(&self) -> Shape {
        self.surface.shape()
    }

    /// The owned surface that `change` makes of each plane. It has no mask yet.
    pub(crate) fn map_planes(&self, change: impl Fn(View) -> Plane) -> OwnedSurface {
        let Surface { p, q, albedo, gloss, .. } = self.surface;
        OwnedSurface {
            fields: [p, q, albedo].map(&change),
            gloss: gloss.map(|gloss| [gloss.strength, gloss.roughness, gloss.indirect].map(&change)),
            chroma: self.chroma.map(|planes| planes.map(&change)),
            residual: self.residual.map(&change),
            mask: None,
            measured: None,
            lights: self.lights.to_vec(),
            acquisition: self.acquisition,
        }
    }
}

/// The owner of some [`SurfaceMaps`], as stereo or a change of pixel size gives it.
#[derive(Debug)]
pub struct OwnedSurface {
    /// p, q and the albedo.
    pub(crate) fields: [Plane; 3],
    /// Strength, roughness and indirect light.
    pub(crate) gloss: Option<[Plane; 3]>,
    pub(crate) chroma: Option<[Plane; 2]>,
    pub(crate) residual: Option<Plane>,
    pub(crate) mask: Option<Vec<bool>>,
    /// `None` if all the mask was measured.
    pub(crate) measured: Option<Vec<bool>>,
    pub(crate) lights: Vec<Lamp>,
    pub(crate) acquisition: Acquisition,
}

impl OwnedSurface {
    /// The albedo, row after row.
    pub fn albedo(&self) -> &[f32] {
        &self.fields[2]
    }

    /// Writes unit normals, with x, y and z interleaved.
    pub fn normals_into(&self, out: &mut [f32]) -> Result<()> {
        normals(self.view().surface, out)
    }

    /// Borrows it.
    pub fn view(&self) -> SurfaceMaps<'_> {
        let measured = self.measured.as_deref().or(self.mask.as_deref());
        SurfaceMaps {
            surface: surface_of(&self.fields, &self.gloss, measured),
            mask: self.mask.as_deref(),
            chroma: self.chroma.as_ref().map(views),
            residual: self.residual.as_ref().map(Plane::view),
            lights: &self.lights,
            acquisition: self.acquisition,
        }
    }
}

pub(super) fn views<const N: usize>(planes: &[Plane; N]) -> [View<'_>; N] {
    planes.each_ref().map(Plane::view)
}

pub(super) fn surface_of<'a>(
    fields: &'a [Plane; 3],
    gloss: &'a Option<[Plane; 3]>,
    mask: Option<&'a [bool]>,
) -> Surface<'a> {
    let [p, q, albedo] = views(fields);
    let gloss = gloss.as_ref().map(views).map(|[strength, roughness, indirect]| Gloss {
        strength,
        roughness,
        indirect,
    });
    Surface { p, q, albedo, mask, gloss }
}
