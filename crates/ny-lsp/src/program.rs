//! One checked program, and the conversions between its byte offsets and the protocol's UTF-16 positions.

use std::path::{Path, PathBuf};

use mir_opt::PositionTypes;
use ny_check::CheckedProgram;
use nyfront::source::{SourceFile, Span};
use nyfront::{NameIndex, NameLocation, Options};
use serde_json::{Value, json};
use unicode_ident::is_xid_continue;

use crate::workspace::Workspace;

pub const ROOT_FILE: usize = 0;

pub struct Program {
    pub checked: CheckedProgram,
    /// The absolute path of each file.
    pub paths: Vec<PathBuf>,
}

/// Converts a line and a column, counted from 1 in code points.
pub fn format_position(source: &SourceFile, line: u32, column: u32) -> Value {
    let prefix =
        source.get_line(line).unwrap_or_default().chars().take(column.saturating_sub(1) as usize);
    json!({"line": line.saturating_sub(1), "character": prefix.map(char::len_utf16).sum::<usize>()})
}

impl Program {
    pub fn check(workspace: &Workspace, root: &Path) -> Self {
        let is_test =
            root.file_stem().is_some_and(|stem| stem.as_encoded_bytes().ends_with(b"_test"));
        let options =
            Options { name_index: true, type_probes: true, tests: is_test, ..Options::default() };
        let checked = ny_check::check_program(workspace, root, &options);
        let paths = checked
            .compilation
            .name_index
            .paths
            .iter()
            .map(|path| workspace.root.join(path))
            .collect();
        Self { checked, paths }
    }

    pub fn get_index(&self) -> &NameIndex {
        &self.checked.compilation.name_index
    }

    /// Returns `None` for a file that could not be read.
    pub fn find_source(&self, file: usize) -> Option<&SourceFile> {
        self.checked.sources.sources.find_file(self.get_index().paths.get(file)?)
    }

    pub fn get_text(&self, file: usize) -> &str {
        self.find_source(file).map_or("", SourceFile::text)
    }

    pub fn get_name(&self, NameLocation { file, span }: NameLocation) -> &str {
        self.get_text(file).get(span.start as usize..span.end as usize).unwrap_or_default()
    }

    /// Returns the offset of `position` in the root file. One past the end of its line means that end.
    pub fn parse_position(&self, position: &Value) -> Option<u32> {
        let (text, line) = (self.get_text(ROOT_FILE), position["line"].as_u64()? as usize);
        let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
        let mut remaining = position["character"].as_u64()?;
        let characters = text[start..].chars().take_while(|&character| {
            character != '\n'
                && remaining
                    .checked_sub(character.len_utf16() as u64)
                    .map(|rest| remaining = rest)
                    .is_some()
        });
        Some((start + characters.map(char::len_utf8).sum::<usize>()) as u32)
    }

    pub fn format_offset(&self, file: usize, offset: u32) -> Value {
        self.find_source(file).map_or(json!({"line": 0, "character": 0}), |source| {
            let position = source.get_line_column(offset);
            format_position(source, position.line, position.column)
        })
    }

    pub fn format_range(&self, NameLocation { file, span }: NameLocation) -> Value {
        json!({"start": self.format_offset(file, span.start), "end": self.format_offset(file, span.end)})
    }

    /// Returns the identifier that contains or ends at `offset`. It may be empty.
    pub fn find_word(&self, file: usize, offset: u32) -> NameLocation {
        let (before, after) =
            self.get_text(file).split_at_checked(offset as usize).unwrap_or_default();
        let start = before.trim_end_matches(is_xid_continue).len();
        let end = before.len() + after.len() - after.trim_start_matches(is_xid_continue).len();
        NameLocation { file, span: Span { start: start as u32, end: end as u32 } }
    }

    /// For the `b` of `a.b`, `a?.b` or `a::b`, returns the identifier `a`, which may be empty.
    pub fn find_qualifier(&self, word: NameLocation) -> Option<NameLocation> {
        let before = self.get_text(word.file).get(..word.span.start as usize)?.trim_end();
        let rest = ["?.", "::", "."]
            .iter()
            .find_map(|it| before.strip_suffix(it))
            .filter(|rest| !rest.ends_with('.'))?;
        Some(self.find_word(word.file, rest.len() as u32))
    }

    pub fn find_types(&self, file: usize, offset: u32) -> Option<&PositionTypes> {
        let position = self.find_source(file)?.get_line_column(offset);
        self.checked.analysis.types.get(&(file as u32, position.line, position.column))
    }

    /// Returns the classes that the receiver of the member `word` may have, or none if they are unknown.
    pub fn find_receiver_classes(&self, word: NameLocation) -> Vec<&str> {
        let qualifier = self.find_qualifier(word);
        let definition =
            qualifier.and_then(|it| self.get_index().find_definition(it.file, it.span.start));
        let mut symbols = self.get_index().symbols.iter();
        if let Some(owner) = symbols.find(|it| Some(it.location) == definition && it.kind.is_type())
        {
            return std::iter::once(&owner.name)
                .chain(&owner.ancestors)
                .map(String::as_str)
                .collect();
        }
        // Without a name after it, the access has the position of its dot, or takes the next line's first word.
        let rest = self.get_text(word.file).get(word.span.start as usize..).unwrap_or_default();
        let next_word = word.span.start + (rest.len() - rest.trim_start().len()) as u32;
        let dot = qualifier.filter(|_| word.span.start == word.span.end).map(|it| it.span.end);
        let types = dot
            .into_iter()
            .chain([next_word])
            .find_map(|offset| self.find_types(word.file, offset));
        types.iter().flat_map(|it| &it.receiver_classes).map(String::as_str).collect()
    }
}
