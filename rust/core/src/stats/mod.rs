//! Means and covariances, Bayes's discriminants, and labels from scores.

pub(crate) mod adam;
pub(crate) mod components;
mod discriminant;
pub(crate) mod labels;
pub(crate) mod matrix;
mod median;
mod moments;
pub(crate) mod nearest;
pub(crate) mod network;
pub(crate) mod novelty;
pub(crate) mod random;
mod regions;
pub(crate) mod seeds;
mod softmax;
#[cfg(test)]
mod tests;
mod whitener;

pub(crate) use discriminant::{BLOCK, Block};
pub use discriminant::{Discriminant, Gaussian, Linear};
pub(crate) use median::{median, quantile};
pub use moments::{Feature, Moments, class_moments};
pub use regions::{Region, regions};
pub(crate) use softmax::softmax;
pub(crate) use whitener::Whitener;
