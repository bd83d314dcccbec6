//! TomlBox.

use super::prelude::*;
use crate::input::strip_bom;
use crate::object::Key;
use smallvec::SmallVec;
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

entries! {
    /// Parses a [TOML document](data-formats.md#toml) into a MapBox. Invalid TOML raises ValueError
    /// with the line and column.
    TomlDecode: Global ["TomlBox.decode"] (text: Str) -> [Any] RAISES FRESH
        = decode_document(strip_bom(text.as_str()))?;
}

struct TomlError {
    /// The byte offset in the document.
    offset: usize,
    message: String,
}

fn decode_document(text: &str) -> RuntimeResult<Owned> {
    // The parser would keep CRLF in a multi-line string.
    let text: &str = if text.contains('\r') { &text.replace("\r\n", "\n") } else { text };
    let table = DeTable::parse(text).map_err(|error| TomlError {
        offset: error.span().map_or(0, |span| span.start),
        message: error.message().into(),
    });
    table.and_then(|table| convert_table(table.into_inner(), Map::insert_new)).map_err(|error| {
        let prefix = &text[..text.floor_char_boundary(error.offset)];
        let line = prefix.matches('\n').count() + 1;
        let column = prefix.chars().rev().take_while(|&it| it != '\n').count() + 1;
        let message = format!("invalid TOML at line {line}, column {column}: {}", error.message);
        raise_error(ErrorKind::ValueError, message)
    })
}

/// Consumes `table`, so that its memory is freed while it is in the cache.
fn convert_table(table: DeTable, insert_entry: fn(&Map, Key, Owned)) -> Result<Owned, TomlError> {
    let mut entries = SmallVec::<_, 8>::new();
    for (key, value) in table {
        let offset = find_first_offset(&key, value.get_ref());
        entries.push((offset, Str::new(key.get_ref()), convert_value(value)?));
    }
    entries.sort_unstable_by_key(|&(offset, ..)| offset);
    let map = Map::new();
    for (_, key, value) in entries {
        insert_entry(&map, Key::str(&key), value);
    }
    Ok(map.into())
}

/// Returns the offset of the first mention of `key`. The span of a table's key is that of its own
/// header, which may follow the header of a subtable.
fn find_first_offset(key: &Spanned<DeString>, value: &DeValue) -> usize {
    let entries = value.as_table().into_iter().flatten();
    let offsets = entries.map(|(key, value)| find_first_offset(key, value.get_ref()));
    offsets.fold(key.span().start, usize::min)
}

/// The tables in an array usually have the same keys, so they share a shape.
fn convert_element(element: Spanned<DeValue>) -> Result<Owned, TomlError> {
    let span = element.span();
    match element.into_inner() {
        DeValue::Table(table) => convert_table(table, Map::insert_column),
        value => convert_value(Spanned::new(span, value)),
    }
}

/// The parser's limits on nesting and on dotted keys bound the recursion.
fn convert_value(value: Spanned<DeValue>) -> Result<Owned, TomlError> {
    let offset = value.span().start;
    let create_range_error = |digits: &str, type_name: &str| TomlError {
        offset,
        message: format!("{digits} does not fit in {type_name}"),
    };
    Ok(match value.into_inner() {
        DeValue::String(text) => (&*text).into(),
        DeValue::Boolean(value) => value.into(),
        DeValue::Datetime(date) => date.to_string().into(),
        DeValue::Integer(integer) => i64::from_str_radix(integer.as_str(), integer.radix())
            .map_err(|_| create_range_error(&integer.to_string(), "an Integer"))?
            .into(),
        DeValue::Float(float) => {
            let digits = float.as_str();
            let is_in_range = |value: &f64| !value.is_infinite() || digits.ends_with("inf");
            let value = digits.parse().ok().filter(is_in_range);
            let value = value.ok_or_else(|| create_range_error(digits, "a Float"))?;
            ny_semantics::arith::canonicalize_nan(value).into()
        }
        DeValue::Array(elements) => {
            let elements: Result<Vec<_>, _> = elements.into_iter().map(convert_element).collect();
            Array::from_elements(elements?).into()
        }
        DeValue::Table(table) => convert_table(table, Map::insert_new)?,
    })
}
