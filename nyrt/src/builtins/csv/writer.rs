//! Converts rows to CSV text.
//!
//! Invariant: the text reads back as the same fields, even without the option `delimiter` if it has
//! the default one.

use super::delimiter::{ALTERNATIVE_DELIMITERS, DECLARATION_PREFIX, DEFAULT_DELIMITER};
use super::record::{QUOTE, find_any};
use crate::builtins::prelude::*;
use crate::object::Key;

pub struct WriterOptions<'a> {
    pub delimiter: u8,
    /// Whether to write the column names of rows that are maps.
    pub has_header: bool,
    pub line_ending: &'a str,
}

struct CsvWriter<'a> {
    options: WriterOptions<'a>,
    text: Strong<Str>,
    /// The number of fields in the first record that is not blank.
    first_field_count: Option<usize>,
}

/// `rows` holds only arrays or only maps.
pub fn encode_rows(rows: &Array, options: WriterOptions) -> RuntimeResult<Strong<Str>> {
    let mut writer = CsvWriter { options, text: Str::empty().retain(), first_field_count: None };
    if rows.get(0).is_some_and(|row| row.class() == ClassId::MAP) {
        writer.write_map_rows(rows)?;
        return Ok(writer.text);
    }
    for (row_index, row) in rows.iter().enumerate() {
        let row: &Array = expect_row(&row, row_index, "an ArrayBox")?;
        writer.write_record(row_index, row.len(), row.iter())?;
    }
    Ok(writer.text)
}

fn expect_row<'a, T: Object>(row: &'a Val, index: usize, expected: &str) -> RuntimeResult<&'a T> {
    row.downcast().ok_or_else(|| {
        let message = format!("`rows[{index}]` must be {expected}, not {}", row.type_name());
        raise_error(ErrorKind::TypeError, message)
    })
}

/// Returns the keys of all `rows`, in order of first occurrence.
fn collect_column_names(rows: &Array) -> RuntimeResult<Vec<Owned>> {
    let (seen_names, mut names) = (Map::new(), Vec::new());
    for (row_index, row) in rows.iter().enumerate() {
        let row: &Map = expect_row(&row, row_index, "a MapBox")?;
        let cursor = row.create_cursor();
        while let Some(name) = row.advance_cursor(&cursor).and_then(|index| row.key_at(index)) {
            Key::with_value(&name, |key| {
                if seen_names.find(key).is_none() {
                    seen_names.set(key, Owned::NULL);
                    names.push(name.clone());
                }
            });
        }
    }
    Ok(names)
}

impl CsvWriter<'_> {
    fn write_map_rows(&mut self, rows: &Array) -> RuntimeResult<()> {
        let names = collect_column_names(rows)?;
        if self.options.has_header {
            self.write_record(0, names.len(), names.iter().cloned())?;
        }
        for (row_index, row) in rows.iter().enumerate() {
            let row: &Map = expect_row(&row, row_index, "a MapBox")?;
            let get_value =
                |name: &Owned| Key::with_value(name, |key| row.get(key)).flatten().into();
            self.write_record(row_index, names.len(), names.iter().map(get_value))?;
        }
        Ok(())
    }

    fn write_record(
        &mut self,
        row_index: usize,
        field_count: usize,
        values: impl Iterator<Item = Owned>,
    ) -> RuntimeResult<()> {
        let delimiter = self.options.delimiter;
        // Delimiter detection could misread a record that has no comma, or has an unusual number.
        let is_irregular = field_count == 1
            || field_count > 1 && *self.first_field_count.get_or_insert(field_count) != field_count;
        let quotes_alternatives = is_irregular && delimiter == DEFAULT_DELIMITER;
        for (column_index, value) in values.enumerate() {
            if column_index > 0 {
                self.text.push_char(delimiter.into());
            }
            let field = format_field(&value, row_index, column_index)?;
            let bytes = field.as_bytes();
            let needs_quotes = find_any(bytes, 0, [delimiter, QUOTE, b'\r', b'\n']) < bytes.len()
                || quotes_alternatives && find_any(bytes, 0, ALTERNATIVE_DELIMITERS) < bytes.len()
                || field_count == 1 && bytes.is_empty()
                || self.text.is_empty() && starts_like_file_prefix(field.as_str());
            if needs_quotes {
                self.write_quoted_field(field.as_str());
            } else {
                self.text.push(&field);
            }
        }
        self.text.push_str(self.options.line_ending);
        Ok(())
    }

    fn write_quoted_field(&mut self, field: &str) {
        self.text.push_char('"');
        for part in field.split_inclusive('"') {
            self.text.push_str(part);
            if part.ends_with('"') {
                self.text.push_char('"');
            }
        }
        self.text.push_char('"');
    }
}

/// Returns `true` if a reader could take the start of `field` for a BOM or a delimiter declaration.
fn starts_like_file_prefix(field: &str) -> bool {
    field.starts_with('\u{feff}') || field.starts_with(DECLARATION_PREFIX)
}

/// Accepts only the values whose text needs no user code.
#[inline]
fn format_field(value: &Val, row_index: usize, column_index: usize) -> RuntimeResult<Strong<Str>> {
    match value.class() {
        ClassId::NULL => Ok(Str::empty().retain()),
        ClassId::STRING
        | ClassId::INT
        | ClassId::FLOAT
        | ClassId::BOOL
        | ClassId::DATE_TIME
        | ClassId::JSON_NUMBER => text::format_value(value),
        _ => Err(raise_error(
            ErrorKind::TypeError,
            format!(
                "field {column_index} of `rows[{row_index}]` must be a String, a number, a Bool, a \
                 DateTimeBox or null, not {}",
                value.type_name()
            ),
        )),
    }
}
