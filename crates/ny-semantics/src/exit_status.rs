//! The exit statuses of the toolchain's executables and of compiled programs.

/// The command line is invalid.
pub const EXIT_USAGE: u8 = 2;
/// A source or MIR file is invalid or unreadable.
pub const EXIT_INVALID_INPUT: u8 = 65;
/// The program raised an uncaught error, or a tool failed.
pub const EXIT_FAILURE: u8 = 70;
/// The output is a pipe with no reader. A shell reports the same status for SIGPIPE.
pub const EXIT_BROKEN_PIPE: u8 = 141;
