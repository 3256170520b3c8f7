//! The name of a material and its turn, from a surface or from one photograph.
//!
//! [`Recognizer`] is the model. Its default method measures tiles of each class, and of copies that another camera
//! might have taken (`signature`), and compares a query with Gaussians of those (`gallery`). `matcher` has
//! the methods of Wu and Chantler.

mod answer;
mod conversion;
mod copies;
mod gallery;
mod matcher;
mod measuring;
mod member;
mod method;
mod piece;
mod recognizer;
mod rotation;
mod samples;
mod signature;
mod strangers;
#[cfg(test)]
mod tests;

pub use answer::Match;
pub use matcher::Variant;
pub use measuring::{Features, features};
pub use method::Method;
pub use recognizer::{Recognition, Recognizer, USUAL_STRICTNESS};
