//! The caller's pointers as references and slices, or as a failure that names them.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

use crate::status::{Outcome, bad_argument};

pub fn required<T>(pointer: Option<T>, name: &str) -> Outcome<T> {
    pointer.ok_or_else(|| bad_argument(format!("{name} is null")))
}

/// The place for a new handle. It is null until the call has succeeded, so the caller may always free it.
pub fn cleared<T>(out: Option<&mut MaybeUninit<Option<Box<T>>>>) -> Outcome<&mut Option<Box<T>>> {
    Ok(required(out, "the place for the handle")?.write(None))
}

fn check<T>(start: *const T, count: usize, name: &str) -> Outcome {
    required((!start.is_null()).then_some(()), name)?;
    if !start.is_aligned() || std::alloc::Layout::array::<T>(count).is_err() {
        return Err(bad_argument(format!("{name} is not aligned, or its size of {count} is impossible")));
    }
    Ok(())
}

pub unsafe fn input<'a, T>(start: *const T, count: usize, name: &str) -> Outcome<&'a [T]> {
    check(start, count, name).map(|()| unsafe { std::slice::from_raw_parts(start, count) })
}

/// The first `needed` of the `count` values that the caller has room for.
pub unsafe fn output<'a, T>(start: *mut T, count: usize, needed: usize, name: &str) -> Outcome<&'a mut [T]> {
    if count < needed {
        return Err(bad_argument(format!("{name} has room for {count} values, and needs {needed}")));
    }
    check(start, count, name).map(|()| unsafe { std::slice::from_raw_parts_mut(start, needed) })
}

pub unsafe fn path<'a>(text: *const c_char) -> Outcome<&'a str> {
    check(text, 1, "the path")?;
    unsafe { CStr::from_ptr(text) }.to_str().map_err(|_| bad_argument("the path is not UTF-8"))
}

/// A number that is not stated where it is 0.
pub fn stated(value: f64) -> Option<f64> {
    (value != 0.0).then_some(value)
}
