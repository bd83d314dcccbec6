//! Splits standard input into inputs, each of which is the fewest lines that can be complete.

use std::io::{self, BufRead, BufReader, Stdin};

use ny_cli::{CliError, write_stderr};
use ny_os::Blocking;
use nyfront::interactive::{VisibleNames, is_incomplete};

use super::line_editor::LineEditor;

pub enum InputReader {
    Terminal(Box<LineEditor>),
    Stream(BufReader<Blocking<Stdin>>),
}

impl InputReader {
    pub fn open() -> Result<Self, CliError> {
        if !super::is_on_terminal() {
            return Ok(Self::Stream(BufReader::new(ny_os::open_stdin())));
        }
        Ok(Self::Terminal(Box::new(LineEditor::new().map_err(build_read_error)?)))
    }

    /// Returns the next input, or `None` at the end. A terminal offers `names` for completion.
    pub fn read_input(&mut self, names: &VisibleNames) -> Result<Option<String>, CliError> {
        match self {
            Self::Terminal(editor) => editor.read_input(names).map_err(build_read_error),
            Self::Stream(stream) => read_stream_input(stream).map_err(build_read_error),
        }
    }
}

fn build_read_error(cause: impl std::fmt::Display) -> CliError {
    CliError::invalid_input(format!("cannot read standard input: {cause}"))
}

/// An input that is not UTF-8 is reported, and returned as empty.
fn read_stream_input(stream: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut bytes = Vec::new();
    while stream.read_until(b'\n', &mut bytes)? != 0
        && is_incomplete(&String::from_utf8_lossy(&bytes))
    {}
    if bytes.is_empty() {
        return Ok(None);
    }
    Ok(Some(String::from_utf8(bytes).unwrap_or_else(|_| {
        write_stderr(super::INVALID_UTF8_MESSAGE);
        String::new()
    })))
}
