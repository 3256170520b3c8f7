//! A segmenter of samples as an archive. `docs/formats.md` describes the entries.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Method, SampleSegmenter, Uses};
use crate::archive::{Archive, damaged};
use crate::classes::Learner;
use crate::classes::file::{
    is_of_version, read_classes, read_method, read_options, read_pixel_size, write_classes,
};
use crate::features::FeatureSet;
use crate::runtime::error::Result;
use crate::segment::Classifier;

const OF_PHOTOGRAPHS: &str = "statistics.photographs";
const OF_SURFACES: &str = "statistics.surfaces";

impl SampleSegmenter {
    /// As its file states it.
    pub const TASK: &str = "segment";
    /// As its file states it.
    pub const KIND: &str = "samples";

    /// Its crops, and as caches the classifiers that it has. [`Self::prepare_all`] gives it both.
    pub fn to_archive(&self) -> Result<Archive> {
        self.prepare()?;
        let mut archive = Archive::new(Self::TASK, self.method.version());
        archive.set("kind", Self::KIND);
        archive.set("method", self.method.name());
        archive.set("options", json!({ "any_rotation": self.any_rotation }));
        archive.set("uses", self.uses());
        archive.set("pixel_size", self.pixel_size);
        write_classes(&mut archive, self.classes());
        for (name, slot) in [(OF_PHOTOGRAPHS, &self.of_photographs), (OF_SURFACES, &self.of_surfaces)] {
            if let Some(classifier) = slot.get() {
                archive.insert_values(name, &classifier.values());
            }
        }
        Ok(archive)
    }

    /// From an archive of any format. The caches of another version of the method are not read.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let method: Method = read_method(archive, Self::TASK, str::parse)?;
        let any_rotation = match read_options(archive, &["any_rotation"])?.get("any_rotation") {
            None | Some(Value::Bool(false)) => false,
            Some(Value::Bool(true)) if method == Method::Default => true,
            Some(other) => return Err(damaged(format!("any_rotation is {other}"))),
        };
        let classes = read_classes(archive)?;
        let pixel_size = read_pixel_size(archive, &classes)?;
        let classes: Vec<_> = classes.into_iter().map(Arc::new).collect();
        let has_relief = classes.iter().all(|class| class.has_relief());
        // In formats 1 to 3, colour counted if every crop had it.
        let all_in_colour = classes.iter().flat_map(|class| class.crops()).all(|crop| crop.chroma.is_some());
        let unstated = Uses { colour: all_in_colour && method == Method::Default, relief: has_relief };
        let uses = archive.get::<Option<Uses>>("uses")?.unwrap_or(unstated);
        if !has_relief && (uses.relief || method == Method::Gonzalez2002) {
            return Err(damaged("a class without its surface"));
        }
        let settled_uses = (!classes.is_empty()).then_some(uses);
        let model = Self::of(method, any_rotation, classes, settled_uses, pixel_size);
        if !is_of_version(archive, method.version())? {
            return Ok(Self { learnt_again: true, ..model });
        }
        let cached = |name: &str, set: FeatureSet| -> Result<Option<Classifier>> {
            let read = || {
                Classifier::from_values(archive.values(name)?, model.classes.len(), model.options(set))
                    .map_err(damaged)
            };
            archive.has(name).then(read).transpose()
        };
        let of_photographs = cached(OF_PHOTOGRAPHS, FeatureSet::Photograph)?.into();
        let of_surfaces = cached(OF_SURFACES, FeatureSet::Surface)?.into();
        Ok(Self { of_photographs, of_surfaces, ..model })
    }
}
