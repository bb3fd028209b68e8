//! Turns the outcome of a call, or its panic, into a status, and keeps the details for the calling thread.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{self, AssertUnwindSafe};

use crate::failure::{Failure, Result, Status};

const NO_INDEX: i64 = -1;

struct Details {
    message: CString,
    index: Option<usize>,
}

thread_local! {
    static LAST: RefCell<Option<Details>> = const { RefCell::new(None) };
}

/// Runs the body of an exported function.
pub(crate) fn report(body: impl FnOnce() -> Result<()>) -> Status {
    // A panic can leave only the output half written, which the header allows of any failure.
    let outcome = panic::catch_unwind(AssertUnwindSafe(body));
    let failure = outcome.unwrap_or_else(|payload| Err(Failure::Panic(panic_message(&*payload)))).err();
    let details = failure.as_ref().map(|failure| Details {
        message: CString::new(failure.to_string().replace('\0', " ")).unwrap_or_default(),
        index: failure.index(),
    });
    // An exit handler may call after the thread's storage is gone, and then gets only the status.
    LAST.try_with(|last| last.replace(details)).ok();
    failure.map_or(Status::Success, |failure| failure.status())
}

fn panic_message(payload: &(dyn Any + Send)) -> String {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    formatted.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic").to_owned()
}

fn look_up<T>(part: impl FnOnce(&Details) -> T) -> Option<T> {
    LAST.try_with(|last| last.borrow().as_ref().map(part)).ok().flatten()
}

#[unsafe(no_mangle)]
extern "C" fn warpsmith_last_error_message() -> *const c_char {
    look_up(|details| details.message.as_ptr()).unwrap_or(c"".as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn warpsmith_last_error_index() -> i64 {
    look_up(|details| details.index).flatten().and_then(|index| index.try_into().ok()).unwrap_or(NO_INDEX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_a_message() {
        let message = || look_up(|details| details.message.clone());
        assert_eq!(report(|| panic!("plain")), Status::Unknown);
        assert_eq!(message().as_deref(), Some(c"internal error: plain"));
        assert_eq!(report(|| panic::panic_any(String::from("with\0zero"))), Status::Unknown);
        assert_eq!(message().as_deref(), Some(c"internal error: with zero"));
        assert_eq!(report(|| Ok(())), Status::Success);
        assert_eq!(message(), None);
    }
}
