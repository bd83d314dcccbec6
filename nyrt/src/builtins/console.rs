//! Printing, and ConsoleBox.

use super::prelude::*;
use crate::output;

struct Console;

// SAFETY: no other payload has this class, and it traces nothing.
unsafe impl Payload for Console {
    const CLASS: ClassId = ClassId::CONSOLE;
}

entries! {
    /// A ConsoleBox. The global `console` is a predefined instance.
    ConsoleNew: Constructor("ConsoleBox") [] () -> [Object(ClassId::CONSOLE)] FRESH
        = Native::new(Console);
    /// Writes the text of the value and a newline to standard output.
    Print: Global ["print" "env.console.log" "nyash.console.log"],
        Stateless(CONSOLE) ["log" "println" "print" "info" "debug"]
        (value: Text) -> [Null] RAISES READS_CONTENT IO = print_line(value)?;
    /// Writes the text of the value to standard output, with no newline.
    ConsoleWrite: Stateless(CONSOLE) ["write"] (value: Text) -> [Null] RAISES READS_CONTENT IO
        = output::write_text(text::format_value(value)?.as_str());
    /// Writes the text of the value to standard error, with no prefix or newline.
    ConsoleWriteError: Stateless(CONSOLE) ["writeError"] (value: Text) -> [Null] RAISES READS_CONTENT IO
        = output::write_error_text(text::format_value(value)?.as_str());
    /// Flushes buffered output.
    ConsoleFlush: Stateless(CONSOLE) ["flush"] () -> [Null] IO = output::flush();
    /// Does nothing.
    ConsoleClear: Stateless(CONSOLE) ["clear"] () -> [Null] = ();
    /// Writes `[warn] ` and the value as one line on standard error.
    ConsoleWarn: Global ["env.console.warn" "nyash.console.warn"], Stateless(CONSOLE) ["warn"]
        (value: Text) -> [Null] RAISES READS_CONTENT IO = print_error_line("[warn] ", value)?;
    /// Writes `[error] ` and the value as one line on standard error.
    ConsoleError: Global ["env.error" "env.console.error" "nyash.console.error"],
        Stateless(CONSOLE) ["error"]
        (value: Text) -> [Null] RAISES READS_CONTENT IO = print_error_line("[error] ", value)?;
    /// Writes `Error: ` and the value as one line on standard error, then continues.
    PrintError: Global ["error"] (value: Text) -> [Null] RAISES READS_CONTENT IO
        = print_error_line("Error: ", value)?;
}

fn print_line(value: &Val) -> RuntimeResult<()> {
    match value.as_int() {
        Some(value) => output::write_line(itoa::Buffer::new().format(value)),
        None => output::write_line(text::format_value(value)?.as_str()),
    }
    Ok(())
}

pub(super) fn print_error_line(prefix: &str, value: &Val) -> RuntimeResult<()> {
    output::write_error_line(&[prefix, text::format_value(value)?.as_str()].concat());
    Ok(())
}
