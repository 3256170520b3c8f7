//! Errors as codes with a message. No panic goes further than this.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use rakelight_core::Error;
use rakelight_core::runtime::memory::OutOfMemory;

/// How a call ended.
#[repr(C)]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RlStatus {
    Ok = 0,
    /// A null pointer, a size that does not fit, or a model of another task: a mistake in the calling program.
    BadArgument = 1,
    /// Input that has no right answer, such as a grey frame for a model of colour.
    Refused = 2,
    /// A file that could not be read.
    File = 3,
    /// A file that is no model, or a damaged one.
    Damaged = 4,
    /// A model of a later release.
    Newer = 5,
    OutOfMemory = 6,
    /// A fault of the library. Please report it.
    Internal = 7,
}

pub struct Failure(RlStatus, String);

pub type Outcome<T = ()> = Result<T, Failure>;

pub fn bad_argument(message: impl Into<String>) -> Failure {
    Failure(RlStatus::BadArgument, message.into())
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::File(_) => RlStatus::File,
            Error::Damaged(_) => RlStatus::Damaged,
            Error::Newer(_) => RlStatus::Newer,
            _ => RlStatus::Refused,
        };
        Self(status, error.to_string())
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Runs the body of an exported function.
pub fn guarded(work: impl FnOnce() -> Outcome) -> RlStatus {
    let Failure(status, message) = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(())) => return RlStatus::Ok,
        Ok(Err(failure)) => failure,
        Err(payload) => match payload.downcast_ref::<OutOfMemory>() {
            Some(wanted) => Failure(RlStatus::OutOfMemory, wanted.to_string()),
            None => {
                let text = payload.downcast_ref::<String>().map(String::as_str);
                let cause = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or_default();
                Failure(RlStatus::Internal, format!("a fault in rakelight: {cause}"))
            }
        },
    };
    // A thread that is ending may have no place for it any more.
    let _ = LAST_ERROR.try_with(|last| last.replace(c_text(&message)));
    status
}

pub fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

/// Why this thread's latest failed call failed. It is never null, and lasts until the thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn rl_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use rakelight_core::runtime::memory::zeroed;

    use super::*;

    #[test]
    fn a_panic_and_a_lack_of_memory_become_codes_with_a_message_for_their_own_thread() {
        let message = || unsafe { CStr::from_ptr(rl_last_error()) }.to_str().unwrap().to_owned();
        assert_eq!(guarded(|| panic!("row {}\0", 7)), RlStatus::Internal);
        assert!(message().contains("row 7"));
        let too_much = || Err(bad_argument(zeroed::<u8>(isize::MAX as usize).len().to_string()));
        assert_eq!(guarded(too_much), RlStatus::OutOfMemory);
        assert!(message().contains("MB of memory"));
        assert_eq!(std::thread::spawn(message).join().unwrap(), "");
    }
}
