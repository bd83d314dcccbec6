//! Formats the report for an uncaught exception.

use crate::error::{Exception, PendingException, TRACE_FRAMES_PER_END, take_exception};
use crate::metadata::SourceLocation;
use crate::object::{ErrorBox, Native};
use crate::state::get_metadata;
use crate::text;
use std::fmt::Write;

/// Returns the error line and the stack trace. It may call the thrown value's text method.
pub fn format_exception(exception: &Exception) -> String {
    let value = &exception.value;
    let mut report = match value.downcast::<Native<ErrorBox>>() {
        Some(error) => format!("error: {}: {}", *error.kind, *error.message),
        None => match text::format_value(value) {
            Ok(text) => format!("error: uncaught {}: {}", value.type_name(), *text),
            Err(PendingException) => {
                take_exception();
                format!("error: uncaught {}", value.type_name())
            }
        },
    };
    append_stack_trace(&mut report, exception);
    report
}

pub fn append_stack_trace(report: &mut String, exception: &Exception) {
    let middle_count = exception.frames().count().saturating_sub(2 * TRACE_FRAMES_PER_END);
    let middle = TRACE_FRAMES_PER_END..TRACE_FRAMES_PER_END + middle_count;
    let elided_count = middle_count + exception.omitted_frame_count();
    for (depth, location) in exception.frames().enumerate() {
        if elided_count < 2 || !middle.contains(&depth) {
            append_frame(report, location);
        } else if depth == middle.start {
            let _ = write!(report, "\n  ... {elided_count} more calls");
        }
    }
}

fn append_frame(report: &mut String, location: &SourceLocation) {
    let SourceLocation { function, file, line, column, .. } = *location;
    let metadata = get_metadata();
    let function = metadata.function_names.get(function as usize).map_or("?", String::as_str);
    let _ = write!(report, "\n  at {function}");
    if let Some(file) = metadata.files.get(file as usize).filter(|_| line != 0) {
        let _ = write!(report, " ({file}:{line}:{column})");
    }
}
