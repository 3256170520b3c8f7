//! What the default recognizer measures on a patch of a surface.

pub(crate) mod bands;
pub(crate) mod colour;
mod kind;
mod measure;
mod shapes;
mod table;

pub(crate) use kind::Kind;
pub(crate) use measure::Descriptor;
pub(crate) use table::{FEATURES, Feature, features};
