//! What the default recognizer measures on a patch of a surface, or of a photograph. A turn leaves it alone.

pub(crate) mod bands;
pub(crate) mod colour;
mod measure;
pub(crate) mod photograph;
mod shapes;
mod table;

pub(crate) use measure::Descriptor;
pub(crate) use table::{FEATURES, names};
