//! Photometric stereo: from photographs under known lights to slopes, albedo and gloss.
//!
//! [`survey`] looks at a thousand pixels to learn what the whole capture shares, and [`recover`] then solves
//! every pixel. If the sample has moved, a [`Matcher`] finds how far, and [`shifted`] puts each photograph
//! back before both.

pub mod checks;
mod equations;
mod fields;
#[cfg(test)]
mod fixtures;
mod gains;
mod geometry;
mod glossy;
mod lighting;
mod linear;
mod matte;
mod movement;
mod scene;
mod shift;
mod solve;
mod survey;
#[cfg(test)]
mod tests;
mod trend;
mod windows;

pub use fields::Fields;
pub(crate) use geometry::Geometry;
pub use geometry::check_lights;
pub use glossy::TypicalGloss;
pub use lighting::Placement;
pub use movement::{Match, Matcher};
pub use scene::Scene;
pub use shift::shifted;
pub use solve::{Method, recover};
pub use survey::{Survey, survey};
pub use trend::lighting_trend;
pub(crate) use windows::WindowSolver;
