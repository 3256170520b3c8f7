//! Where photographs of one surface match, although each is lit from another side.
//!
//! Plain correlation fails on relief, whose bright and dark sides swap with the lamp. So three kinds of
//! evidence are added up: markings, which look alike under every lamp; relief, whose waves change sign and
//! strength in a way that the lights tell; and the places of edges, whatever their sign.

mod correlation;
mod detail;
mod matcher;
#[cfg(test)]
mod tests;

pub use matcher::{Match, Matcher};
