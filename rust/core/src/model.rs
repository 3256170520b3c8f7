//! Any model, from its file.

use std::path::Path;

use crate::archive::Archive;
use crate::classes::Learner;
use crate::classes::file::is_painted;
use crate::inspect::Inspector;
use crate::recognize::Recognizer;
use crate::runtime::error::{Error, Result};
use crate::segment::{SampleSegmenter, SceneSegmenter};
use crate::source::Acquisition;

/// A model of any task.
#[allow(clippy::large_enum_variant, reason = "a program has few")]
pub enum Model {
    /// A segmenter that learnt from samples of each material.
    SampleSegmenter(SampleSegmenter),
    /// A segmenter that learnt from scenes that were labelled in place.
    SceneSegmenter(SceneSegmenter),
    /// A recognizer.
    Recognizer(Recognizer),
    /// An inspector.
    Inspector(Inspector),
}

/// What a segmenter's file says that it learnt from: "samples" or "scenes".
///
/// Formats 1 to 3 do not say. Such a file is of scenes if all its classes were painted.
pub fn segmenter_kind(archive: &Archive) -> Result<String> {
    match archive.get("kind")? {
        Some(stated) => Ok(stated),
        None => {
            Ok(if is_painted(archive)? { SceneSegmenter::KIND } else { SampleSegmenter::KIND }.to_owned())
        }
    }
}

impl Model {
    /// Opens a file of this release or an earlier one. It runs no code from the file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_archive(&Archive::open(path)?)
    }

    /// The model of the task that the archive names.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        match archive.get::<String>("task")?.as_str() {
            SampleSegmenter::TASK => match segmenter_kind(archive)?.as_str() {
                SampleSegmenter::KIND => SampleSegmenter::from_archive(archive).map(Self::SampleSegmenter),
                SceneSegmenter::KIND => SceneSegmenter::from_archive(archive).map(Self::SceneSegmenter),
                other => Err(Error::Newer(format!("the kind {other:?}"))),
            },
            Inspector::TASK => Inspector::from_archive(archive).map(Self::Inspector),
            Recognizer::TASK => Recognizer::from_archive(archive).map(Self::Recognizer),
            other => Err(Error::Newer(format!("the task {other:?}"))),
        }
    }

    /// Writes a file, with all that a reader would otherwise have to learn.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        match self {
            Self::SampleSegmenter(model) => model.prepare_all().and_then(|()| model.to_archive())?.save(path),
            Self::SceneSegmenter(model) => model.prepare_all().and_then(|()| model.to_archive())?.save(path),
            Self::Recognizer(model) => model.to_archive().save(path),
            Self::Inspector(model) => model.to_archive().save(path),
        }
    }

    /// Learns what its file lacks, which would otherwise delay the first query.
    pub fn prepare(&self) -> Result<()> {
        match self {
            Self::SampleSegmenter(model) => model.prepare(),
            Self::SceneSegmenter(model) => model.prepare(),
            Self::Recognizer(model) => model.prepare(),
            Self::Inspector(_) => Ok(()),
        }
    }

    /// Of its classes, or of the kinds of defect that an inspector was taught.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::SampleSegmenter(model) => model.names(),
            Self::SceneSegmenter(model) => model.classes().iter().map(|class| class.name.as_str()).collect(),
            Self::Recognizer(model) => model.names(),
            Self::Inspector(model) => model.kinds(),
        }
    }

    /// How its training photographs were acquired, the commonest way first. A camera's frames are read with them.
    pub fn acquisitions(&self) -> Vec<Acquisition> {
        match self {
            Self::SampleSegmenter(model) => model.acquisitions(),
            Self::SceneSegmenter(model) => model.acquisitions(),
            Self::Recognizer(model) => model.acquisitions(),
            Self::Inspector(model) => model.acquisitions(),
        }
    }

    /// Whether its file was made by another version of the method. Close cases may then get other answers.
    pub fn learnt_again(&self) -> bool {
        match self {
            Self::SampleSegmenter(model) => model.learnt_again(),
            Self::SceneSegmenter(model) => model.learnt_again(),
            Self::Recognizer(model) => model.learnt_again(),
            Self::Inspector(model) => model.learnt_again(),
        }
    }
}
