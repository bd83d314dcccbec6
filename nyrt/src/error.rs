//! The pending exception, and the stack trace that it accumulates as it propagates.
//!
//! Invariant: an exception is pending exactly from a raise until it is caught or reported, and every
//! frame in between returns `RAISED`.

use crate::error_templates::{self, ErrorKind, ErrorTemplate};
use crate::layout::ClassId;
use crate::metadata::SourceLocation;
use crate::object::{ErrorBox, Native, Payload, Str, Strong};
use crate::state::{Extension, ExtensionSlot, get_extension, get_metadata};
use crate::value::{Owned, Val};
use smallvec::SmallVec;
use std::cell::RefCell;

/// The number of frames shown at each end of a long stack trace.
pub const TRACE_FRAMES_PER_END: usize = 10;

/// Indicates that an exception is pending in the runtime.
#[derive(Debug)]
pub struct PendingException;

pub type RuntimeResult<T> = Result<T, PendingException>;

/// A thrown value with its stack trace.
#[derive(Clone)]
pub struct Exception {
    pub value: Owned,
    /// The source location of each frame that the exception has left, innermost first.
    location_indices: SmallVec<u32, 6>,
    /// The number of frames discarded from the middle of the trace, which no report shows.
    omitted_frame_count: usize,
}

impl Exception {
    fn new(value: Owned) -> Exception {
        Exception { value, location_indices: SmallVec::new(), omitted_frame_count: 0 }
    }

    /// Returns the stack trace, in the form that [`Self::from_parts`] takes.
    pub fn get_trace(&self) -> (&[u32], usize) {
        (&self.location_indices, self.omitted_frame_count)
    }

    pub fn from_parts(value: Owned, (indices, omitted_frame_count): (&[u32], usize)) -> Exception {
        Exception {
            value,
            location_indices: indices.iter().copied().collect(),
            omitted_frame_count,
        }
    }

    /// Returns the recorded frames, including inlined ones, innermost first.
    pub fn frames(&self) -> impl Iterator<Item = &'static SourceLocation> {
        expand_frames(&self.location_indices)
    }

    pub fn omitted_frame_count(&self) -> usize {
        self.omitted_frame_count
    }
}

// SAFETY: no other payload has this class, and `value` is the only `Owned` field.
unsafe impl Payload for Exception {
    const CLASS: ClassId = ClassId::RAISED_ERROR;

    fn trace(&self, visit: &mut dyn FnMut(&Val)) {
        visit(&self.value);
    }
}

#[derive(Default)]
struct ExceptionRegister(RefCell<Option<Exception>>);

// SAFETY: no other type uses this slot.
unsafe impl Extension for ExceptionRegister {
    const SLOT: ExtensionSlot = ExtensionSlot::PendingException;
}

#[inline]
fn get_pending_exception() -> &'static RefCell<Option<Exception>> {
    &get_extension::<ExceptionRegister>().0
}

pub fn rethrow_exception(exception: Exception) -> PendingException {
    drop(get_pending_exception().replace(Some(exception)));
    PendingException
}

pub fn throw_value(value: Owned) -> PendingException {
    rethrow_exception(Exception::new(value))
}

/// Takes the pending exception. If none is pending, the result is as if null had been thrown.
pub fn take_exception() -> Exception {
    get_pending_exception().take().unwrap_or_else(|| Exception::new(Owned::NULL))
}

/// Appends a frame to the trace of the pending exception, unless `location_index` is 0.
pub fn push_trace_frame(location_index: u32) {
    if location_index != 0
        && let Some(exception) = get_pending_exception().borrow_mut().as_mut()
    {
        let indices = &mut exception.location_indices;
        if indices.len() == 3 * TRACE_FRAMES_PER_END {
            let middle = TRACE_FRAMES_PER_END..2 * TRACE_FRAMES_PER_END;
            exception.omitted_frame_count += expand_frames(&indices[middle.clone()]).count();
            indices.drain(middle);
        }
        indices.push(location_index);
    }
}

/// Returns each location followed by the call sites at which it was inlined.
fn expand_frames(location_indices: &[u32]) -> impl Iterator<Item = &'static SourceLocation> {
    let get_location =
        |index: u32| get_metadata().source_locations.get(index as usize).filter(|_| index != 0);
    location_indices.iter().flat_map(move |&index| {
        std::iter::successors(get_location(index), move |callee| get_location(callee.inlined_at))
    })
}

pub fn new_error(kind: Strong<Str>, message: Strong<Str>) -> Strong<Native<ErrorBox>> {
    Native::new(ErrorBox { kind, message })
}

/// Throws a new ErrorBox.
#[cold]
pub fn raise_error(kind: ErrorKind, message: impl AsRef<str>) -> PendingException {
    throw_value(new_error(Str::new(kind.name()), Str::new(message.as_ref())).into())
}

/// Raises `template`, with the type name of `value` in its placeholder.
#[cold]
pub fn raise_from_template(template: &ErrorTemplate, value: &Val) -> PendingException {
    raise_error(template.kind, template.format_message(value.type_name()))
}

/// Raises the TypeError whose message is `prefix` and then the type name of `value`.
#[cold]
pub fn raise_with_type_name(prefix: &str, value: &Val) -> PendingException {
    raise_error(ErrorKind::TypeError, [prefix, value.type_name()].concat())
}

/// Raises the TypeError for argument `index`, which is zero-based and excludes the receiver.
#[cold]
pub fn raise_argument_type_error(
    builtin_name: &str,
    index: usize,
    expected: &str,
    value: &Val,
) -> PendingException {
    raise_from_template(&error_templates::invalid_argument(builtin_name, index, expected), value)
}

#[cold]
pub fn raise_division_by_zero() -> PendingException {
    raise_from_template(&error_templates::division_by_zero(), &Owned::NULL)
}

#[cold]
pub fn raise_stack_overflow() -> PendingException {
    raise_error(ErrorKind::StackOverflow, "calls are nested too deeply")
}
