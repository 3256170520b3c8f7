//! Allocations that may fail without ending the process.
//!
//! Rust aborts when `vec!` finds no memory. So whatever grows with an image comes from here, directly or as
//! a `Buffer` or `Plane`, and a failure unwinds with [`OutOfMemory`].

use std::hint::black_box;
use std::panic::resume_unwind;

use bytemuck::Zeroable;

/// Bytes that must still be free after an allocation, for the small ones that cannot fail gently.
const HEADROOM: usize = 8 << 20;

/// The payload that unwinds a call which has found no memory.
#[derive(Debug, thiserror::Error)]
#[error("rakelight could not get another {} MB of memory; use fewer or smaller images", bytes.div_ceil(1_000_000))]
pub struct OutOfMemory {
    /// The size that was asked for.
    pub bytes: usize,
}

/// `len` zeros.
pub fn zeroed<T: Zeroable>(len: usize) -> Vec<T> {
    or_unwind(bytemuck::try_zeroed_vec(len).ok(), len)
}

/// An empty vector with room for `len` values.
pub fn with_capacity<T>(len: usize) -> Vec<T> {
    or_unwind(reserved(len), len)
}

/// `vec![value; len]`.
pub fn filled<T: Clone>(len: usize, value: T) -> Vec<T> {
    let mut values = with_capacity(len);
    values.resize(len, value);
    values
}

fn reserved<T>(len: usize) -> Option<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(len).ok().map(|()| values)
}

fn or_unwind<T>(values: Option<Vec<T>>, len: usize) -> Vec<T> {
    values
        .filter(|_| black_box(reserved::<u8>(HEADROOM)).is_some())
        .inspect(ask_for_huge_pages)
        .unwrap_or_else(|| resume_unwind(Box::new(OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) })))
}

/// The first write to each small page is a fault, and those cost more than most kernels. NumPy asks the same.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "no crate has a safe form of this advice for the memory of a `Vec`")]
fn ask_for_huge_pages<T>(values: &Vec<T>) {
    use rustix::mm::{Advice, madvise};
    const HUGE_PAGE: usize = 2 << 20;
    let (start, bytes) = (values.as_ptr(), values.capacity() * size_of::<T>());
    let first = start.addr().next_multiple_of(HUGE_PAGE);
    let whole = (start.addr() + bytes).saturating_sub(first) / HUGE_PAGE * HUGE_PAGE;
    if whole > 0 {
        // SAFETY: the range lies within the vector, and this advice changes no byte. A refusal only costs speed.
        let _ = unsafe { madvise(start.with_addr(first).cast_mut().cast(), whole, Advice::LinuxHugepage) };
    }
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages<T>(_: &Vec<T>) {}

#[cfg(test)]
mod tests {
    use std::panic::catch_unwind;

    use super::*;

    #[test]
    fn more_than_any_machine_has_unwinds_with_its_size() {
        let len = isize::MAX as usize / 8;
        for attempt in [catch_unwind(|| zeroed::<f32>(len)), catch_unwind(|| filled(len, 1.0))] {
            assert_eq!(attempt.unwrap_err().downcast::<OutOfMemory>().unwrap().bytes, 4 * len);
        }
        assert_eq!((zeroed::<u8>(2), filled(2, 7)), (vec![0, 0], vec![7, 7]));
    }
}
