//! Means and covariances, Bayes's discriminants, and labels from scores.

mod discriminant;
pub(crate) mod labels;
mod moments;
pub(crate) mod smoothing;

pub(crate) use discriminant::{BLOCK, Block};
pub use discriminant::{Discriminant, Gaussian, Linear};
pub use moments::{Feature, Moments, class_moments};
