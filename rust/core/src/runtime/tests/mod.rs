//! What needs a process of its own, such as the number of threads, is in `tests/settings.rs`.

mod buffer;
mod parallel;
mod pool;
mod simd;
