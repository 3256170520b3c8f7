//! Matched filters, which find small flaws in even material, or in what is left of a part without its template.
//!
//! At each level of a pyramid a [`Detector`] measures many channels on tiles of the fields: blobs, spots, lines,
//! steps and changes of texture. Each is divided by the activity around it and pooled into cells. A [`Survey`] of
//! good parts shows how high each channel goes, and the strangeness of a cell is its worst channel.

mod cells;
mod channel;
mod derivatives;
mod detector;
mod matched;
mod pipeline;
mod priors;
mod responses;
mod scorer;
mod shapes;
mod stencils;
mod survey;
#[cfg(test)]
mod tests;
mod tile;

pub(super) use channel::{Field, LEVELS, Measure, Reading};
pub(super) use derivatives::FULL_COVER;
pub(super) use detector::{HIGH, Scoring};
pub(super) use scorer::{Scorer, Strangeness};
pub(super) use survey::Survey;
pub(super) use tile::Stripe;
