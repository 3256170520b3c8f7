//! The name of a material and its turn, from the spectra of gradient and albedo.
//!
//! [`Signature`] and [`Gallery`] are the default method; [`Templates`] and [`Matcher`] are Wu and Chantler's.

mod answer;
mod drift;
mod drifting_gaussian;
mod gallery;
mod matcher;
mod piece;
mod rotation;
mod signature;
#[cfg(test)]
mod tests;
mod tolerances;

pub use answer::Match;
pub use gallery::Gallery;
pub use matcher::{Matcher, Templates, Variant};
pub use piece::{Piece, feature_names, patch_features, rescale};
pub use signature::Signature;
