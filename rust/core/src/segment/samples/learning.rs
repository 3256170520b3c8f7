//! From a segmenter's crops to its classifiers.

use std::ops::RangeInclusive;
use std::sync::{Arc, PoisonError};

use super::{Method, SampleSegmenter};
use crate::classes::{Class, untrained};
use crate::features::FeatureSet;
use crate::image::{Light, Plane};
use crate::runtime::error::{Error, Result};
use crate::segment::request::{SAME_SCALE, expect_room_for_texture, too_far_apart};
use crate::segment::{Classifier, Options, Published, Specimen};
use crate::source::{Crop, Lamp, OwnedSurface, SurfaceMaps, Zoom};

/// In pixels: the sides of the least squares whose area a class must have, and a crop that is learnt from.
const SMALLEST_CLASS: usize = 48;
const SMALLEST_CROP: usize = 12;
/// A crop's pixel size over the model's.
const SCALES: RangeInclusive<f64> = 0.1..=10.0;

impl SampleSegmenter {
    /// Trains now what a photograph would otherwise wait for.
    pub fn prepare(&self) -> Result<()> {
        if self.method == Method::Default && !self.classes.is_empty() {
            self.classifier(FeatureSet::Photograph)?;
        }
        Ok(())
    }

    /// Trains what captures and surfaces would wait for too, so that no reader of its file has to.
    pub fn prepare_all(&self) -> Result<()> {
        if self.classes.is_empty() {
            return Err(untrained());
        }
        if self.method == Method::Default && self.uses().relief {
            self.classifier(FeatureSet::Surface)?;
        }
        self.prepare()
    }

    /// The default method's classifier of photographs, or of surfaces.
    pub fn classifier(&self, set: FeatureSet) -> Result<&Classifier> {
        let slot = if set == FeatureSet::Surface { &self.of_surfaces } else { &self.of_photographs };
        slot.get_or_make(|| self.with_specimens(|classes| Classifier::train(classes, self.options(set))))
    }

    pub(super) fn options(&self, set: FeatureSet) -> Options {
        Options { set, any_rotation: self.any_rotation, colour: self.uses().colour }
    }

    /// Calls `work` on the specimens of each class, as the default method learns from them.
    pub fn with_specimens<'a, T>(&'a self, work: impl FnOnce(&[Vec<Specimen>]) -> Result<T>) -> Result<T> {
        if self.classes.is_empty() {
            return Err(untrained());
        }
        let of_class = |class: &'a Arc<Class>| usable(class).map(|crop| self.specimen(crop)).collect();
        work(&self.classes.iter().map(of_class).collect::<Vec<_>>())
    }

    fn specimen<'a>(&self, crop: &'a Crop) -> Specimen<'a> {
        Specimen {
            surface: crop.maps().map(|maps| maps.surface),
            stereo_lights: crop.lights.iter().map(Lamp::direction).collect(),
            photographs: crop.images().collect(),
            lights: crop.photograph_lights.iter().map(Lamp::direction).collect(),
            chroma: crop.chroma.as_ref().map(|planes| planes.each_ref().map(Plane::view)),
            mask: crop.mask.as_deref(),
            scale: crop
                .acquisition
                .pixel_size
                .zip(self.pixel_size)
                .map(|(own, wanted)| (own / wanted) as f32),
        }
    }

    /// Calls `work` on the thesis's classifier for one light.
    pub(super) fn with_published<T>(
        &self,
        light: Option<Light>,
        work: impl FnOnce(&Published) -> Result<T>,
    ) -> Result<T> {
        let light = light.ok_or_else(|| {
            let name = self.method.name();
            Error::Refused(format!(
                "{name} needs the light: give its tilt and slant, or use the default method"
            ))
        })?;
        let slot =
            self.published.lock().unwrap_or_else(PoisonError::into_inner).get_or_make(light, Arc::default);
        work(slot.get_or_make(|| self.train_published(light))?)
    }

    fn train_published(&self, light: Light) -> Result<Published> {
        let converted = |maps: &SurfaceMaps| -> Result<Option<OwnedSurface>> {
            let factor = Zoom::factor_between(maps.acquisition.pixel_size, self.pixel_size, SAME_SCALE);
            factor.map(|factor| Ok(Zoom::new(factor, maps.shape())?.surface(maps))).transpose()
        };
        let mut pieces = Vec::new();
        for (label, class) in self.classes.iter().enumerate() {
            for maps in class.surfaces()? {
                pieces.push((label, maps, converted(&maps)?));
            }
        }
        let mut classes = vec![Vec::new(); self.classes.len()];
        for (label, maps, converted) in &pieces {
            let surface = converted.as_ref().map_or(*maps, OwnedSurface::view).surface;
            // The thesis renders by Lambert's law alone.
            classes[*label].push(crate::surface::Surface { gloss: None, ..surface });
        }
        Published::from_surfaces(&classes, light)
    }

    /// Refuses a class that this model cannot learn. Training comes later, when it could no longer be left out.
    pub(super) fn check(&self, class: &Class) -> Result<()> {
        let wanted = self.pixel_size.or(class.pixel_size());
        for (own, wanted) in class.crops().iter().filter_map(|crop| crop.acquisition.pixel_size.zip(wanted)) {
            if !SCALES.contains(&(own / wanted)) {
                return Err(too_far_apart(own, wanted));
            }
        }
        if self.method == Method::Gonzalez2002 {
            let widest =
                class.surfaces()?.iter().map(SurfaceMaps::shape).max_by_key(|shape| shape[0].min(shape[1]));
            return widest.map_or(Ok(()), expect_room_for_texture);
        }
        if self.settled_uses.is_some_and(|uses| uses.relief) && !class.has_relief() {
            return Err(Error::Refused(
                "is of plain photographs, and this model labels captures by their relief; \
                 give a capture of it, or fit a model on all the classes together"
                    .into(),
            ));
        }
        if usable(class).map(Crop::area).sum::<usize>() < SMALLEST_CLASS * SMALLEST_CLASS {
            let what = match class.has_relief() {
                true => "the sample, without any black or saturated pixels,",
                false => "the sample",
            };
            return Err(Error::TooSmall { what, side: SMALLEST_CLASS });
        }
        if usable(class).all(is_blank) {
            return Err(Error::Refused("is blank: every pixel has the same value".into()));
        }
        Ok(())
    }
}

fn usable(class: &Class) -> impl Iterator<Item = &Crop> {
    class.crops().iter().filter(|crop| crop.area() >= SMALLEST_CROP * SMALLEST_CROP)
}

fn is_blank(crop: &Crop) -> bool {
    fn is_even<T: PartialEq>(values: &[T]) -> bool {
        values.iter().all(|value| *value == values[0])
    }
    crop.fields
        .as_ref()
        .map_or_else(|| is_even(&crop.photographs), |fields| fields.iter().all(|field| is_even(field)))
}
