//! A crop as entries of an archive. `docs/formats.md` lists them.

use ndarray::{ArrayView2, ArrayView3, Ix2, Ix3};
use serde::{Deserialize, Serialize};

use super::acquisition::{Acquisition, Lamp};
use super::crop::Crop;
use super::surface::views;
use crate::archive::{Archive, damaged};
use crate::image::{Plane, Shape};
use crate::runtime::error::Result;

const FIELDS: [&str; 3] = ["p", "q", "albedo"];
const GLOSS: [&str; 3] = ["strength", "roughness", "indirect"];
/// From this format on, a file holds nothing from outside a mask.
const FIRST_ERASED_FORMAT: u32 = 4;

/// What the header of a file says of one crop.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CropHeader {
    pub(crate) acquisition: Acquisition,
    lights: Vec<Lamp>,
    photograph_lights: Vec<Lamp>,
    white: Option<f32>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) painted: bool,
}

impl Crop {
    /// Puts its arrays into `archive`, named `prefix.p` and so on. The caller puts the result in the header.
    pub fn write(&self, archive: &mut Archive, prefix: &str) -> CropHeader {
        let (entry, [rows, cols]) = (|name: &str| format!("{prefix}.{name}"), self.shape);
        let named = FIELDS
            .iter()
            .zip(self.fields.iter().flatten())
            .chain(GLOSS.iter().zip(self.gloss.iter().flatten()));
        for (name, plane) in named.chain(["residual"].iter().zip(&self.residual)) {
            archive.insert(entry(name), plane.view().array());
        }
        if let Some(chroma) = &self.chroma {
            archive.insert_planes(entry("chroma"), &views(chroma));
        }
        if !self.photographs.is_empty() {
            let levels = ArrayView3::from_shape([self.images().len(), rows, cols], &self.photographs);
            archive.insert(entry("photographs"), levels.expect("they fill the shape"));
        }
        if let Some(mask) = &self.mask {
            archive
                .insert(entry("mask"), ArrayView2::from_shape(self.shape, mask).expect("it fills the shape"));
        }
        CropHeader {
            acquisition: self.acquisition,
            lights: self.lights.clone(),
            photograph_lights: self.photograph_lights.clone(),
            white: Some(self.white),
            painted: self.painted,
        }
    }

    /// What [`Self::write`] wrote, or a release of an earlier format.
    pub fn read(archive: &Archive, prefix: &str, header: CropHeader) -> Result<Self> {
        let entry = |name: &str| format!("{prefix}.{name}");
        let present = |name: &str| Some(entry(name)).filter(|entry| archive.has(entry));
        let triple = |names: [&str; 3]| -> Result<Option<[Plane; 3]>> {
            if names.iter().all(|name| present(name).is_none()) {
                return Ok(None);
            }
            let [first, second, third] = names.map(|name| archive.plane(&entry(name)));
            Ok(Some([first?, second?, third?]))
        };
        let misfit = || damaged(format!("the parts of {prefix} do not fit together"));

        let fields = triple(FIELDS)?;
        let photographs = present("photographs").map(|it| archive.array::<u8, Ix3>(&it)).transpose()?;
        let photographs = photographs.filter(|levels| !levels.is_empty());
        let mask = present("mask").map(|it| archive.array::<bool, Ix2>(&it)).transpose()?;
        let chroma = present("chroma").map(|it| archive.planes(&it)).transpose()?;
        let of_photographs = photographs.map(|levels| [levels.dim().1, levels.dim().2]);
        let shape = fields.as_ref().map(|[p, ..]| p.shape()).or(of_photographs).ok_or_else(misfit)?;
        let mut crop = Self {
            fields,
            gloss: triple(GLOSS)?,
            residual: present("residual").map(|it| archive.plane(&it)).transpose()?,
            lights: header.lights,
            chroma: chroma.map(|planes| planes.try_into().map_err(|_| misfit())).transpose()?,
            photographs: photographs.map_or_else(Vec::new, |levels| levels.flatten().to_vec()),
            photograph_lights: header.photograph_lights,
            white: header.white.unwrap_or(1.0),
            painted: header.painted,
            ..Self::empty(shape, header.acquisition, mask.map(|mask| mask.flatten().to_vec()))
        };

        let others = of_photographs.into_iter().chain(mask.map(|mask| Shape::from(mask.dim())));
        let is_sound = crop.planes().map(Plane::shape).chain(others).all(|other| other == shape)
            && [0, crop.images().len()].contains(&crop.photograph_lights.len())
            && crop.white.is_finite()
            && crop.white > 0.0;
        if !is_sound {
            return Err(misfit());
        }
        crop.acquisition.check().map_err(damaged)?;
        crop.lights.iter().chain(&crop.photograph_lights).try_for_each(Lamp::check).map_err(damaged)?;
        if archive.format() < FIRST_ERASED_FORMAT {
            crop.erase_outside();
        }
        Ok(crop)
    }
}
