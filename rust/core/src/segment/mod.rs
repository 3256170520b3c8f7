//! A label for every pixel.
//!
//! The default [`Classifier`] learns from random montages of its specimens. A query is a short list of
//! [`Stage`]s. [`Published`] and [`Labeller`] are Gonzalez's method.

mod adaptation;
mod appearance;
mod background;
mod borders;
mod classifier;
mod conditions;
mod confidence;
mod discriminant;
mod examples;
mod fitted;
mod generic;
mod holding_out;
mod judging;
mod labeller;
mod light_fit;
mod merging;
mod montage;
mod novelty;
mod options;
mod partition;
mod published;
mod purity;
mod query;
mod regions;
mod request;
pub mod samples;
pub mod scenes;
mod smoothing;
mod specimen;
mod stage;
mod subject;
#[cfg(test)]
mod tests;
mod training;
mod tuning;
mod uses;
mod whitening;

pub use classifier::Classifier;
pub use conditions::LightEstimate;
pub use confidence::Cues;
pub use labeller::{Labeller, Outputs, enlarge_cells};
pub use options::Options;
pub use published::Published;
pub use query::Query;
pub use request::{Request, Segmentation};
pub use samples::SampleSegmenter;
pub use scenes::SceneSegmenter;
pub use specimen::Specimen;
pub use stage::Stage;
pub use subject::{Content, Subject, tiles};
pub use uses::Uses;
