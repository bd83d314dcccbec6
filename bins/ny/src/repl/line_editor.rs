//! Reads inputs from a terminal, with editing, history and completion.

use std::path::PathBuf;

use nyfront::interactive::{VisibleNames, is_incomplete};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Context, Editor, Helper};

use super::completion::find_completions;

const PROMPT: &str = "ny> ";
const MAX_HISTORY_SIZE: usize = 1000;
/// The text that Tab inserts at the start of a line.
const INDENTATION: &str = "  ";

pub struct LineEditor {
    editor: Editor<LanguageHelper, FileHistory>,
    history_path: Option<PathBuf>,
}

impl LineEditor {
    pub fn new() -> rustyline::Result<Self> {
        let config = Config::builder()
            .max_history_size(MAX_HISTORY_SIZE)?
            .completion_type(CompletionType::List)
            .auto_add_history(true);
        let (mut editor, history_path) =
            (Editor::with_config(config.build())?, find_history_path());
        // History is optional, so a file that cannot be read or written is not an error.
        if let Some(path) = &history_path {
            _ = path.parent().map(std::fs::create_dir_all);
            _ = editor.load_history(path);
        }
        Ok(Self { editor, history_path })
    }

    /// Returns `None` after Ctrl-D, and an empty input after Ctrl-C.
    pub fn read_input(&mut self, names: &VisibleNames) -> rustyline::Result<Option<String>> {
        self.editor.set_helper(Some(LanguageHelper { names: names.clone() }));
        self.finish_partial_line();
        match self.editor.readline(PROMPT) {
            Ok(text) => {
                _ = self.history_path.as_ref().map(|path| self.editor.append_history(path));
                Ok(Some(text))
            }
            Err(ReadlineError::Interrupted) => Ok(Some(String::new())),
            Err(ReadlineError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                ny_cli::write_stderr(super::INVALID_UTF8_MESSAGE);
                Ok(Some(String::new()))
            }
            Err(ReadlineError::Eof) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Keeps the prompt from erasing output that lacks a final newline. A full row of spaces wraps
    /// only if the cursor is not in the first column. A query of the cursor position could lose keys.
    fn finish_partial_line(&mut self) {
        if let Some((column_count, _)) = self.editor.dimensions() {
            // A terminal that cannot be written to also fails in `readline`.
            _ = ny_cli::write_stdout(" ".repeat(column_count.into()) + "\r");
        }
    }
}

fn find_history_path() -> Option<PathBuf> {
    let state_directory = std::env::var_os("XDG_STATE_HOME")
        .map(PathBuf::from)
        .filter(|directory| directory.is_absolute())
        .or_else(|| Some(std::env::home_dir()?.join(".local/state")))?;
    Some(state_directory.join("nyash/history"))
}

struct LanguageHelper {
    names: VisibleNames,
}

impl Completer for LanguageHelper {
    type Candidate = String;

    fn complete(
        &self,
        text: &str,
        cursor: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let before_cursor = &text[..cursor];
        if before_cursor.rsplit('\n').next().is_some_and(|line| line.trim().is_empty()) {
            return Ok((cursor, vec![INDENTATION.into()]));
        }
        Ok(find_completions(before_cursor, &self.names))
    }
}

impl Validator for LanguageHelper {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        Ok(match is_incomplete(context.input()) {
            true => ValidationResult::Incomplete,
            false => ValidationResult::Valid(None),
        })
    }
}

impl Hinter for LanguageHelper {
    type Hint = String;
}

impl Highlighter for LanguageHelper {}

impl Helper for LanguageHelper {}
