//! A verdict on a part, learnt from good ones.
//!
//! A part becomes a few fields: its log brightness and, where they were measured, its slopes and its chroma. Those of a
//! large part are read in stripes (`levels`). Then:
//!
//! 1. `faults`: is the rig at fault?
//! 2. `layout` and `pose`: if the good parts share a shape, of which variant is this one, and how does it lie?
//! 3. `memory`: how far is each place of an overview from the nearest that a good part has, to the shared encoder?
//! 4. `template` and `filters`: what stands out at full size, once the mean good part is taken away?
//! 5. `verdict`: both are put on the scale of their `limit`s, and the peaks become `defects`.
//!
//! The result is an `inspection`. A line-scan image goes through these stages a stretch at a time, as a `strip`.
//!
//! `learning` sets each stage up from the `examples`, by scoring each good part as if it were new. Bad parts add `teaching`.

mod cache;
mod defects;
mod detail;
mod examples;
mod extent;
mod faults;
mod fields;
mod file;
mod filters;
mod inspection;
mod inspector;
mod knowledge;
mod layout;
mod learning;
mod levels;
mod limit;
mod lines;
mod memory;
mod older;
mod overview;
mod part;
mod peaks;
mod pose;
mod region;
mod strip;
mod subtraction;
mod teaching;
mod template;
mod verdict;

pub use defects::{Defect, Kind};
pub use faults::Fault;
pub use inspection::{FAULT_SCORE, Inspection, Measures, Squares, draw_map};
pub use inspector::{Inspector, Settings, Training};
pub use knowledge::Notes;
pub use limit::CELL;
pub use strip::{Strip, WholeStrip};
