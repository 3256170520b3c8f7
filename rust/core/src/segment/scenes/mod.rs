//! The segmenter of scenes: it learns from labels that were painted in place, and labels to the pixel.
//!
//! A [`Scene`] keeps the labelled parts of a source. Training fine-tunes the shared encoder under a small decoder
//! on random crops of them, grows strokes into the regions that they lie in, and holds some labels out for a while
//! to judge itself. A query is one pass of that network, and a test of novelty on its last stage.

mod crops;
mod file;
mod growing;
mod holding_out;
mod labelling;
mod loss;
mod novelty;
mod picture;
mod scene;
mod targets;
#[cfg(test)]
mod tests;
mod training;
mod turns;

use std::sync::Arc;

use super::Uses;
pub use holding_out::HeldOut;
use picture::Form;
use scene::Scene;
use training::Trained;

use super::request::{expect_room_for_texture, zoom_factor};
use crate::classes::{MOST_CLASSES, untrained};
use crate::runtime::deferred::Deferred;
use crate::runtime::error::{Error, Result, expect_shape};
use crate::source::{Acquisition, Source};

/// One class of a segmenter of scenes.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct PaintedClass {
    /// As the user gave it.
    pub name: String,
    /// The red, green and blue that the user painted it in, if any.
    pub colour: Option<[u8; 3]>,
}

/// Labels each pixel by its shape and its surroundings, as the scenes that it learnt from were labelled.
///
/// It never changes: more labels give another, which shares the scenes that both have. What is slow waits until
/// it is first used.
pub struct SceneSegmenter {
    any_rotation: bool,
    classes: Vec<PaintedClass>,
    scenes: Vec<Arc<Scene>>,
    /// `None` until the first scenes have all come.
    settled_uses: Option<Uses>,
    learnt_again: bool,
    /// One for each form of source, in the order of [`Form::index`].
    networks: [Deferred<Trained>; Form::COUNT],
}

impl SceneSegmenter {
    /// Raise it with any change of what the method learns or answers. A file of another is learnt again.
    pub const VERSION: u32 = 3;

    /// Without classes. `any_rotation` says whether things may lie at any angle, and not only as in the scenes or
    /// turned from that by right angles.
    pub fn new(any_rotation: bool) -> Self {
        let (classes, scenes, networks) = Default::default();
        Self { any_rotation, classes, scenes, settled_uses: None, learnt_again: false, networks }
    }

    /// The same classes and scenes, with nothing learnt from them.
    fn untrained(&self) -> Self {
        let (classes, scenes) = (self.classes.clone(), self.scenes.clone());
        Self { classes, scenes, settled_uses: self.settled_uses, ..Self::new(self.any_rotation) }
    }

    /// As it was made with.
    pub fn any_rotation(&self) -> bool {
        self.any_rotation
    }

    /// The model with these classes too. One whose name it has keeps its place, and gains a colour if it had none.
    pub fn with_classes(&self, classes: impl IntoIterator<Item = PaintedClass>) -> Result<Self> {
        let mut known = self.classes.clone();
        for class in classes {
            match known.iter_mut().find(|other| other.name == class.name) {
                Some(other) => other.colour = other.colour.or(class.colour),
                None => known.push(class),
            }
            if known.len() > MOST_CLASSES {
                return Err(Error::Refused(format!("one more class is past the limit of {MOST_CLASSES}")));
            }
        }
        Ok(Self { classes: known, ..self.untrained() })
    }

    /// The model with one more source.
    ///
    /// `labels` has, row by row, an index into `numbers`, which has the index of one of the model's classes. A
    /// negative number in either stands for no label.
    pub fn with_scene(&self, source: &Source, labels: &[i16], numbers: &[i16]) -> Result<Self> {
        let shape = source.shape();
        expect_shape("the labels", &[labels.len()], &[shape[0] * shape[1]])?;
        expect_room_for_texture(shape)?;
        if let Some(unknown) = numbers.iter().find(|&&number| number >= self.classes.len() as i16) {
            return Err(Error::Refused(format!("the model has no class {unknown}")));
        }
        let numbers: Vec<i16> = numbers.iter().map(|&number| number.max(targets::NONE)).collect();
        let factor = zoom_factor(source.acquisition().pixel_size, self.pixel_size())?;
        let number = self.scenes.last().map_or(0, |scene| scene.source.saturating_add(1));
        let added = Scene::cut(source, labels, &numbers, factor, number)?;
        if let Some(uses) = self.settled_uses {
            added.iter().try_for_each(|scene| uses.admit(scene))?;
        }
        let scenes = self.scenes.iter().cloned().chain(added.into_iter().map(Arc::new)).collect();
        Ok(Self { scenes, ..self.untrained() })
    }

    /// The model once a batch of scenes has all come. From then on, no scene changes what counts in it.
    pub fn settled(&self) -> Result<Self> {
        let mut is_painted = vec![false; self.classes.len()];
        for run in
            self.scenes.iter().flat_map(|scene| scene.labels.chunk_by(i16::eq)).filter(|run| run[0] >= 0)
        {
            is_painted[run[0] as usize] = true;
        }
        if let Some(lost) = is_painted.iter().position(|&painted| !painted) {
            let name = &self.classes[lost].name;
            return Err(Error::Refused(format!("the class {name:?} has no labelled pixel inside the mask")));
        }
        let settled_uses = (!self.scenes.is_empty()).then(|| self.uses());
        Ok(Self { settled_uses, ..self.untrained() })
    }

    /// In the order in which they were given.
    pub fn classes(&self) -> &[PaintedClass] {
        &self.classes
    }

    /// How the scenes were acquired, the commonest way first.
    pub fn acquisitions(&self) -> Vec<Acquisition> {
        Acquisition::commonest_first(self.scenes.iter().map(|scene| scene.acquisition()))
    }

    /// What counts in it. Its first scenes settle that, and its file states it.
    pub fn uses(&self) -> Uses {
        self.settled_uses.unwrap_or_else(|| Uses::of(&self.scenes))
    }

    /// Whether its file was made by another version of the method, so that it learns again from its scenes.
    pub fn learnt_again(&self) -> bool {
        self.learnt_again
    }

    /// How it did on the labels that it held out, unless there were too few for that.
    pub fn held_out(&self) -> Result<Option<&HeldOut>> {
        Ok(self.network(self.uses().own_form())?.held_out.as_ref())
    }

    /// Trains it for sources like its own scenes, which would otherwise delay the first query.
    pub fn prepare(&self) -> Result<()> {
        if self.scenes.is_empty() { Ok(()) } else { self.network(self.uses().own_form()).map(drop) }
    }

    /// Trains it for single photographs too.
    pub fn prepare_all(&self) -> Result<()> {
        self.prepare()?;
        self.network(Form { relief: false, ..self.uses().own_form() }).map(drop)
    }

    /// The first that a scene states. Other scenes, and queries, are converted to it.
    fn pixel_size(&self) -> Option<f64> {
        self.scenes.iter().find_map(|scene| scene.acquisition().pixel_size)
    }

    fn network(&self, form: Form) -> Result<&Trained> {
        if self.scenes.is_empty() {
            return Err(untrained());
        }
        self.networks[form.index()]
            .get_or_make(|| Ok(training::train(&self.scenes, self.classes.len(), form, self.any_rotation)))
    }
}
