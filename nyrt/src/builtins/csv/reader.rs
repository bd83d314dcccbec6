//! Converts CSV records to rows, from a String or from a file.
//!
//! A file is read through a window of validated text, which holds one chunk and any incomplete record
//! before it. Memory use therefore depends only on the longest record.

use super::delimiter::{detect_delimiter, find_declared_delimiter};
use super::record::{Field, QUOTE, SyntaxError, parse_record};
use crate::builtins::os_call::raise_io_error;
use crate::builtins::prelude::*;
use crate::input::{BUFFER_SIZE, TextReader, strip_bom};
use crate::object::{Key, MAX_STRING_LEN, Shape};
use crate::stream::Stream;
use std::fs::File;

pub struct ReaderOptions {
    /// `None` to detect it.
    pub delimiter: Option<u8>,
    pub has_header: bool,
}

pub struct CsvReader {
    /// The file that supplies the text after `window`, until it ends.
    source: Option<TextReader<Stream<File>>>,
    /// The file's path, for error messages.
    path: Option<String>,
    window: Strong<Str>,
    /// The byte offset in `window` and the line number of the next record.
    offset: usize,
    next_line_number: usize,
    /// The line number and the fields of the current record.
    line_number: usize,
    fields: Vec<Field>,
    options: ReaderOptions,
    /// `None` until the start of the text has been examined.
    delimiter: Option<u8>,
    /// Empty until the header has been read.
    column_names: Vec<Strong<Str>>,
    /// The shape whose keys are `column_names`, if they can have one.
    row_shape: Option<&'static Shape>,
}

impl CsvReader {
    pub fn from_text(text: &Str, options: ReaderOptions) -> CsvReader {
        CsvReader {
            source: None,
            path: None,
            window: text.retain(),
            offset: text.byte_len() - strip_bom(text.as_str()).len(),
            next_line_number: 1,
            line_number: 0,
            fields: Vec::new(),
            options,
            delimiter: None,
            column_names: Vec::new(),
            row_shape: None,
        }
    }

    pub fn from_file(file: Stream<File>, path: String, options: ReaderOptions) -> CsvReader {
        let source = Some(TextReader::new(file));
        CsvReader { source, path: Some(path), ..CsvReader::from_text(Str::empty(), options) }
    }

    /// The line on which the last row starts, or 0 before the first.
    pub fn line_number(&self) -> usize {
        self.line_number
    }

    /// Discards the rows that have not been read.
    pub fn close(&mut self) {
        (self.source, self.window, self.offset) = (None, Str::empty().retain(), 0);
    }

    /// Returns the next row as an array or a map, or `None` at the end. After a ValueError, the next
    /// call continues with the following record.
    #[inline]
    pub fn read_row(&mut self) -> RuntimeResult<Option<Owned>> {
        if self.options.has_header && self.column_names.is_empty() {
            self.read_header()?;
        }
        if !self.read_record()? {
            return Ok(None);
        }
        Ok(Some(match self.options.has_header {
            true => self.create_map_row()?.into(),
            false => Array::from_elements(self.iter_field_strings()).into(),
        }))
    }

    /// Advances to the next record that is not a blank line. Returns `false` at the end.
    fn read_record(&mut self) -> RuntimeResult<bool> {
        let delimiter = match self.delimiter {
            Some(delimiter) => delimiter,
            None => self.resolve_delimiter()?,
        };
        loop {
            let (text, is_final) = (self.window.as_bytes(), self.source.is_none());
            if is_final && self.offset == text.len() {
                return Ok(false);
            }
            let Some(record) =
                parse_record(text, self.offset, delimiter, is_final, &mut self.fields)
            else {
                self.extend_window()?;
                continue;
            };
            let line_number = self.next_line_number;
            self.next_line_number += record.line_break_count;
            self.offset = record.end_offset;
            if let Some((error, line_offset)) = record.error {
                return Err(self.raise_syntax_error(error, line_number + line_offset, delimiter));
            }
            if !self.is_blank_record() {
                self.line_number = line_number;
                return Ok(true);
            }
        }
    }

    /// A line of only spaces is blank too, unless it could be a whole row.
    #[inline]
    fn is_blank_record(&self) -> bool {
        match &self.fields[..] {
            [field] if self.column_names.len() > 1 => {
                self.window.as_bytes()[field.range.clone()].trim_ascii().is_empty()
            }
            fields => fields.is_empty(),
        }
    }

    /// Also skips a first line that declares the delimiter.
    #[cold]
    fn resolve_delimiter(&mut self) -> RuntimeResult<u8> {
        loop {
            let (text, is_final) = (&self.window.as_bytes()[self.offset..], self.source.is_none());
            let requested = self.options.delimiter;
            let declared = find_declared_delimiter(text)
                .filter(|&declared| requested.is_none_or(|requested| requested == declared));
            let has_first_line = is_final || memchr::memchr2(b'\r', b'\n', text).is_some();
            self.delimiter = match declared.or(requested) {
                None => detect_delimiter(text, is_final),
                known => known.filter(|_| has_first_line),
            };
            if let Some(delimiter) = self.delimiter {
                if declared.is_some() {
                    self.read_record()?;
                }
                return Ok(delimiter);
            }
            self.extend_window()?;
        }
    }

    /// Replaces the window with its unparsed text and at least one more chunk. A long record at least
    /// doubles, so that parsing it again after each extension takes linear time in total.
    #[inline(never)]
    fn extend_window(&mut self) -> RuntimeResult<()> {
        let unparsed = &self.window.as_str()[self.offset..];
        let min_length = if unparsed.len() > BUFFER_SIZE { 2 * unparsed.len() } else { 0 };
        let capacity = min_length.max(unparsed.len()) + BUFFER_SIZE;
        let mut window = Str::with_capacity(capacity.min(MAX_STRING_LEN));
        window.push_str(unparsed);
        (self.window, self.offset) = (window, 0);
        while let Some(source) = &mut self.source {
            let has_more = source.append_text_chunk(&mut self.window).map_err(|error| {
                raise_io_error(&format!("read `{}`", self.path.as_deref().unwrap_or("")), &error)
            })?;
            if !has_more {
                self.source = None;
            } else if self.window.byte_len() >= min_length {
                break;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn iter_field_strings(&self) -> impl Iterator<Item = Strong<Str>> {
        let window = &*self.window;
        self.fields.iter().map(
            #[inline(always)]
            |field| create_field_string(window, field),
        )
    }

    /// Returns the number of fields in the current record, excluding the empty ones at its end, which
    /// spreadsheets add for unused columns.
    fn count_used_fields(&self) -> usize {
        self.fields.iter().rposition(|field| !field.range.is_empty()).map_or(0, |index| index + 1)
    }

    #[cold]
    fn read_header(&mut self) -> RuntimeResult<()> {
        while self.column_names.is_empty() && self.read_record()? {
            let names: Vec<_> = self.iter_field_strings().take(self.count_used_fields()).collect();
            let template_row = Map::new();
            for name in &names {
                if template_row.find(Key::str(name)).is_some() {
                    let cause = format!("the header has two columns named {:?}", name.as_str());
                    self.close();
                    return Err(self.raise_invalid_record(self.line_number, &cause));
                }
                template_row.insert_column(Key::str(name), Owned::NULL);
            }
            (self.column_names, self.row_shape) = (names, template_row.get_shape());
        }
        Ok(())
    }

    /// A column that the record lacks gets the empty string.
    fn create_map_row(&self) -> RuntimeResult<Strong<Map>> {
        let (field_count, column_count) = (self.count_used_fields(), self.column_names.len());
        if field_count > column_count {
            let cause =
                format!("the row has {field_count} fields, but the header has {column_count}");
            return Err(self.raise_invalid_record(self.line_number, &cause));
        }
        let create_value = |column_index: usize| match self.fields.get(column_index) {
            Some(field) => create_field_string(&self.window, field).into(),
            None => Str::empty().retain().into(),
        };
        if let Some(shape) = self.row_shape {
            return Ok(Map::from_shape(shape, create_value));
        }
        let row = Map::new();
        for (column_index, name) in self.column_names.iter().enumerate() {
            row.insert_new(Key::str(name), create_value(column_index));
        }
        Ok(row)
    }

    #[cold]
    fn raise_syntax_error(
        &self,
        error: SyntaxError,
        line_number: usize,
        delimiter: u8,
    ) -> PendingException {
        let cause = match error {
            SyntaxError::UnclosedQuote => "a quoted field has no closing quote".into(),
            SyntaxError::TextAfterQuote(offset) => format!(
                "a quoted field is followed by {:?} instead of {:?}; double each quote in the \
                 field, or pass the option `delimiter`",
                self.window.as_str()[offset..].chars().next().unwrap_or_default(),
                char::from(delimiter),
            ),
        };
        self.raise_invalid_record(line_number, &cause)
    }

    #[cold]
    fn raise_invalid_record(&self, line_number: usize, cause: &str) -> PendingException {
        let location = self.path.as_ref().map(|path| format!(" of `{path}`")).unwrap_or_default();
        let message = format!("invalid CSV at line {line_number}{location}: {cause}");
        raise_error(ErrorKind::ValueError, message)
    }
}

#[inline(always)]
fn create_field_string(window: &Str, field: &Field) -> Strong<Str> {
    let text = &window.as_str()[field.range.clone()];
    if field.has_escaped_quotes { unescape_quotes(text) } else { window.slice_to_string(text) }
}

#[inline(never)]
fn unescape_quotes(mut text: &str) -> Strong<Str> {
    let mut unescaped = Str::with_capacity(text.len());
    while let Some(offset) = memchr::memchr(QUOTE, text.as_bytes()) {
        unescaped.push_str(&text[..=offset]);
        text = &text[offset + 2..];
    }
    unescaped.push_str(text);
    unescaped
}
