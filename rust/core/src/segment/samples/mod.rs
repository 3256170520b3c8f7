//! The segmenter of samples: it learns each material from captures or photographs of it, and labels regions.

mod file;
mod labelling;
mod learning;

use std::str::FromStr;
use std::sync::{Arc, Mutex};

use super::{Classifier, Published, Uses};
use crate::classes::{Class, Cutter, Learner, commonest_pixel_size};
use crate::image::Light;
use crate::runtime::cache::Recent;
use crate::runtime::deferred::Deferred;
use crate::runtime::error::{Error, Result};
use crate::source::Recovery;

/// The published method trains for each light, and keeps this many.
const LIGHTS_KEPT: usize = 8;

/// How a segmenter of samples learns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// It needs no light, bears a camera that drifts, and rejects what it has not seen.
    Default,
    /// The thesis's model-based classifier, as published.
    Gonzalez2002,
}

impl Method {
    /// As a file has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Default => "default",
            Self::Gonzalez2002 => "gonzalez2002",
        }
    }

    /// Raise it with any change of what the method learns or answers. A file of another is learnt again.
    pub fn version(self) -> u32 {
        match self {
            Self::Default => 3,
            Self::Gonzalez2002 => 1,
        }
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = [Self::Default, Self::Gonzalez2002].into_iter().find(|method| method.name() == name);
        found.ok_or_else(|| Error::Refused(format!("a segmenter has no method {name:?}")))
    }
}

/// Labels each pixel with the material that it shows, under any light.
///
/// It learns through [`Learner`]. `examples/relight.rs` trains one, and `examples/label.rs` opens one.
pub struct SampleSegmenter {
    method: Method,
    any_rotation: bool,
    classes: Vec<Arc<Class>>,
    /// `None` until the first classes have all come.
    settled_uses: Option<Uses>,
    /// Settled with the uses, or else by the first class that states one.
    pixel_size: Option<f64>,
    learnt_again: bool,
    /// The default method's. All classes are learnt together, so each is trained when it is first wanted.
    of_photographs: Deferred<Classifier>,
    of_surfaces: Deferred<Classifier>,
    published: Mutex<Recent<Light, Arc<Deferred<Published>>>>,
}

impl SampleSegmenter {
    /// Without classes. `any_rotation` says whether pieces may lie at any angle.
    pub fn new(method: Method, any_rotation: bool) -> Result<Self> {
        if any_rotation && method != Method::Default {
            let name = method.name();
            return Err(Error::Refused(format!(
                "any_rotation needs the default method; {name} cannot follow a turned piece"
            )));
        }
        Ok(Self::of(method, any_rotation, Vec::new(), None, None))
    }

    fn of(
        method: Method,
        any_rotation: bool,
        classes: Vec<Arc<Class>>,
        settled_uses: Option<Uses>,
        pixel_size: Option<f64>,
    ) -> Self {
        Self {
            method,
            any_rotation,
            settled_uses,
            pixel_size,
            classes,
            learnt_again: false,
            of_photographs: Deferred::default(),
            of_surfaces: Deferred::default(),
            published: Mutex::new(Recent::new(LIGHTS_KEPT)),
        }
    }

    /// As it was made with.
    pub fn method(&self) -> Method {
        self.method
    }

    /// Whether pieces may lie at any angle.
    pub fn any_rotation(&self) -> bool {
        self.any_rotation
    }

    /// What counts in it. Its first classes settle that, and its file states it.
    pub fn uses(&self) -> Uses {
        let relief = || self.classes.iter().all(|class| class.has_relief());
        self.settled_uses.unwrap_or_else(|| Uses { colour: self.colour_would_count(), relief: relief() })
    }

    /// Whether it has classes that colour could tell apart, though its first ones settled that it does not count.
    pub fn ignores_colour(&self) -> bool {
        self.colour_would_count() && !self.uses().colour
    }

    /// Whether its file was made by another version of the method, so that it learns again from the crops.
    pub fn learnt_again(&self) -> bool {
        self.learnt_again
    }

    /// It takes two classes in colour for colour to tell any apart. A lone class needs it to reject others.
    fn colour_would_count(&self) -> bool {
        let in_colour = self.classes.iter().filter(|class| class.has_colour()).count();
        self.method == Method::Default && in_colour >= self.classes.len().clamp(1, 2)
    }
}

impl Learner for SampleSegmenter {
    fn classes(&self) -> impl Iterator<Item = &Class> {
        self.classes.iter().map(Arc::as_ref)
    }

    fn cutter(&self, sources: usize) -> Result<Cutter> {
        match self.method {
            Method::Default => Cutter::new(sources, Recovery::GLOSSY, true),
            Method::Gonzalez2002 => Cutter::new(sources, Recovery::LEAST_SQUARES, false),
        }
    }

    fn with_class(&self, class: Class) -> Result<Self> {
        self.admit(class.name())?;
        self.check(&class)?;
        let pixel_size = self.pixel_size.or(class.pixel_size());
        let classes = self.classes.iter().cloned().chain([Arc::new(class)]).collect();
        Ok(Self::of(self.method, self.any_rotation, classes, self.settled_uses, pixel_size))
    }

    fn settled(&self) -> Self {
        let uses = (!self.classes.is_empty()).then(|| self.uses());
        let pixel_size =
            if self.settled_uses.is_some() { self.pixel_size } else { commonest_pixel_size(self.classes()) };
        Self::of(self.method, self.any_rotation, self.classes.clone(), uses, pixel_size)
    }

    fn pixel_size(&self) -> Option<f64> {
        self.pixel_size
    }
}
