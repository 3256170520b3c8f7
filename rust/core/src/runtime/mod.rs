//! What every kernel runs on: threads, SIMD, scratch memory, caches and errors.

pub(crate) mod buffer;
pub(crate) mod cache;
pub(crate) mod error;
pub mod parallel;
mod placement;
pub mod simd;
