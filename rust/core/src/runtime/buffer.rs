//! Aligned scratch memory that each thread keeps between calls: fresh pages cost more than most kernels.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, Weak};

use crate::runtime::memory::zeroed;
use crate::runtime::simd::LANES;

/// Floats that one thread may keep.
pub(super) const KEPT: usize = 16 << 20;
/// Buffers that one thread may keep, so that the search among them stays short.
pub(super) const KEPT_BUFFERS: usize = 256;

/// One thread's buffers that are not in use, the latest last, and the floats in them.
#[derive(Default)]
pub(super) struct Spare {
    pub buffers: VecDeque<Vec<f32>>,
    floats: usize,
}

impl Spare {
    fn take(&mut self, size: usize) -> Option<Vec<f32>> {
        let at = self.buffers.iter().rposition(|storage| storage.len() == size)?;
        self.floats -= size;
        self.buffers.remove(at)
    }

    fn keep(&mut self, storage: Vec<f32>) {
        self.floats += storage.len();
        self.buffers.push_back(storage);
        while self.floats > KEPT || self.buffers.len() > KEPT_BUFFERS {
            self.floats -= self.buffers.pop_front().map_or(0, |oldest| oldest.len());
        }
    }
}

thread_local! {
    /// Its lock is only ever tried: `fork` may have left it held.
    pub(super) static SPARE: Arc<Mutex<Spare>> = Arc::default();
}

/// Floats that start on a cache line.
#[derive(Debug)]
pub struct Buffer {
    storage: Vec<f32>,
    start: usize,
    len: usize,
    /// It goes back to the thread that made it. A worker's results end with its caller, and it would run out.
    owner: Weak<Mutex<Spare>>,
}

impl Buffer {
    /// A buffer with arbitrary contents. Debug builds fill it with NaN, to expose reads before writes.
    pub fn scratch(len: usize) -> Self {
        // Four sizes an octave, so that frames of changing size reuse one another's memory.
        let needed = len + LANES;
        let size = needed.next_multiple_of(needed.next_power_of_two() / 8);
        let (reused, owner) = SPARE.with(|spare| {
            (spare.try_lock().ok().and_then(|mut spare| spare.take(size)), Arc::downgrade(spare))
        });
        let mut storage = reused.unwrap_or_else(|| zeroed(size));
        if cfg!(debug_assertions) {
            storage.fill(f32::NAN);
        }
        let start = storage.as_ptr().addr().wrapping_neg() / size_of::<f32>() % LANES;
        Self { storage, start, len, owner }
    }

    pub fn filled(len: usize, value: f32) -> Self {
        let mut buffer = Self::scratch(len);
        buffer.fill(value);
        buffer
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.storage.len() <= KEPT / 2
            && let Some(owner) = self.owner.upgrade()
            && let Ok(mut spare) = owner.try_lock()
        {
            spare.keep(std::mem::take(&mut self.storage));
        }
    }
}

impl Deref for Buffer {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        &self.storage[self.start..self.start + self.len]
    }
}

impl DerefMut for Buffer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.storage[self.start..self.start + self.len]
    }
}
