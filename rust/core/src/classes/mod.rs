//! Classes that are learnt from samples, as the segmenter of samples and the recognizer keep them.
//!
//! A [`Cutter`] cuts a bounded set of crops from a class's sources, one source at a time. A [`Learner`] takes
//! the [`Class`] that they make, and learns from nothing else.

mod class;
mod cutter;
pub(crate) mod file;
#[cfg(test)]
mod tests;
mod windows;

pub use class::Class;
pub use cutter::Cutter;
pub(crate) use windows::varied_lights;

use crate::runtime::error::{Error, Result};
use crate::source::{Acquisition, Source};

/// In one model.
pub const MOST_CLASSES: usize = 1000;

/// A model of classes. It never changes: learning gives another, which shares the classes that both have.
pub trait Learner: Sized {
    /// In the order in which they were given.
    fn classes(&self) -> impl Iterator<Item = &Class>;

    /// What cuts the crops of a class that has so many `sources`, as this method needs them.
    fn cutter(&self, sources: usize) -> Result<Cutter>;

    /// The model with one more class. What is slow waits until that model is first used.
    fn with_class(&self, class: Class) -> Result<Self>;

    /// The model once its first classes have all come. From then on, no class changes what counts in it.
    fn settled(&self) -> Self;

    /// The model with these classes too, each a name and its sources. On an empty model, this is `fit`.
    fn extended(&self, classes: &[(&str, &[Source])]) -> Result<Self> {
        let mut grown: Option<Self> = None;
        for (name, sources) in classes {
            let model = grown.as_ref().unwrap_or(self);
            let with_class = || {
                let mut cutter = model.cutter(sources.len())?;
                sources.iter().try_for_each(|source| cutter.cut(source))?;
                model.with_class(cutter.finish(name)?)
            };
            grown = Some(with_class().map_err(|error| Error::Refused(format!("class {name:?}: {error}")))?);
        }
        Ok(grown.ok_or(Error::Empty("the list of classes"))?.settled())
    }

    /// Of the classes.
    fn names(&self) -> Vec<&str> {
        self.classes().map(Class::name).collect()
    }

    /// In millimetres. Classes and queries are converted to it.
    fn pixel_size(&self) -> Option<f64>;

    /// How the training photographs were acquired, the commonest way first. The names settle a tie.
    fn acquisitions(&self) -> Vec<Acquisition> {
        let mut classes: Vec<&Class> = self.classes().collect();
        classes.sort_by_key(|class| class.name());
        let all = Acquisition::commonest_first(
            classes.into_iter().flat_map(Class::crops).map(|crop| crop.acquisition),
        );
        all.into_iter().map(|each| Acquisition { pixel_size: self.pixel_size(), ..each }).collect()
    }

    /// Refuses one more class if the model is full, or has one of this name.
    fn admit(&self, name: &str) -> Result<()> {
        if self.classes().any(|class| class.name() == name) {
            return Err(Error::Refused("the model already has a class of this name".into()));
        }
        if self.classes().count() >= MOST_CLASSES {
            return Err(Error::Refused(format!("one more class is past the limit of {MOST_CLASSES}")));
        }
        Ok(())
    }
}

/// The pixel size that the first classes of a model give it: their commonest, and of several the finest.
pub(crate) fn commonest_pixel_size<'a>(classes: impl Iterator<Item = &'a Class>) -> Option<f64> {
    let mut stated: Vec<f64> = classes.filter_map(Class::pixel_size).collect();
    stated.sort_by(f64::total_cmp);
    stated.chunk_by(|a, b| a == b).min_by_key(|same| std::cmp::Reverse(same.len())).map(|same| same[0])
}

/// The refusal of a query by a model that has learnt nothing.
pub(crate) fn untrained() -> Error {
    Error::Refused("the model has no classes yet; call fit first".into())
}
