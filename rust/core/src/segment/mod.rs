//! A label for every pixel of one photograph.

mod appearance;
mod catalogue;
mod confidence;
mod labeller;
mod measures;
mod novelty;
mod piece;
mod published;
mod regions;
mod tone;

pub use appearance::Appearance;
pub use catalogue::{Catalogue, LightEstimate};
pub use labeller::{Labeller, Outputs, enlarge_cells};
pub use measures::CELL;
pub use piece::Specimen;
pub use published::Published;
pub use regions::Lit;
