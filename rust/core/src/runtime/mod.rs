//! What every kernel runs on: threads, SIMD, scratch memory, caches and errors.

pub(crate) mod buffer;
pub(crate) mod cache;
mod contention;
pub(crate) mod deferred;
pub(crate) mod error;
mod helping;
mod interrupt;
pub mod memory;
pub mod parallel;
mod placement;
mod pool;
pub mod simd;
#[cfg(test)]
mod tests;
