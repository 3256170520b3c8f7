//! A label for every pixel.

mod adaptation;
mod borders;
mod classifier;
mod conditions;
mod confidence;
mod degrade;
mod discriminant;
mod examples;
mod fitted;
mod labeller;
mod layout;
mod montage;
mod novelty;
mod published;
mod query;
mod recipe;
mod region_means;
mod regions;
mod rejection;
mod smoothing;
mod specimen;
mod strokes;
mod subject;
mod training;

pub use classifier::{Classifier, Options};
pub use conditions::LightEstimate;
pub use confidence::Cues;
pub use labeller::{Labeller, Outputs, enlarge_cells};
pub use published::Published;
pub use query::Query;
pub use specimen::Specimen;
pub use strokes::grow_strokes;
pub use subject::{Content, Maps, Subject, tiles};
