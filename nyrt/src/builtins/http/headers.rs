//! Converts between header fields and maps.

use crate::builtins::prelude::*;
use crate::object::Key;
use ny_http::{Head, MessageWriter};

/// Returns a map from each lower-case name to its values, joined.
pub fn collect_headers(head: &Head) -> Strong<Map> {
    let headers = Map::new();
    for [name, value] in head.iter_fields() {
        let name = Str::new(&String::from_utf8_lossy(name).to_ascii_lowercase());
        let mut value = String::from_utf8_lossy(value);
        if let Some(earlier) =
            headers.get(Key::str(&name)).as_ref().and_then(|it| it.downcast::<Str>())
        {
            let separator = match name.as_str() {
                "cookie" => "; ",
                // A cookie's attributes may contain commas.
                "set-cookie" => "\n",
                _ => ", ",
            };
            value = [earlier.as_str(), separator, &value].concat().into();
        }
        headers.set(Key::str(&name), (&*value).into());
    }
    headers
}

/// What a program's headers say about the fields that the runtime would otherwise add.
pub struct WrittenHeaders<const COUNT: usize> {
    pub is_present: [bool; COUNT],
    pub requests_close: bool,
}

/// Adds `headers`, apart from those that frame the message. Reports which of `names` they include.
pub fn write_headers<const COUNT: usize>(
    writer: &mut MessageWriter,
    headers: Option<&Map>,
    names: [&str; COUNT],
) -> RuntimeResult<WrittenHeaders<COUNT>> {
    let mut written = WrittenHeaders { is_present: [false; COUNT], requests_close: false };
    let Some(headers) = headers else { return Ok(written) };
    for (name, entry_index) in headers.collect_keys() {
        let (name, value) = (name.as_str(), headers.value_at(entry_index));
        let is_named = |expected: &str| name.eq_ignore_ascii_case(expected);
        let mut write_value = |value: &Val| {
            if !matches!(value.view(), View::Str(_) | View::Int(_)) {
                let message = format!(
                    "the header `{name}` must be a String or an Integer, not {}",
                    value.type_name()
                );
                return Err(raise_error(ErrorKind::TypeError, message));
            }
            let (value, old_len) = (text::format_value(value)?, writer.0.len());
            (writer.add_checked_field(name, value.as_str()))
                .map_err(|message| raise_error(ErrorKind::ValueError, message))?;
            written.requests_close |=
                is_named("connection") && value.as_str().eq_ignore_ascii_case("close");
            if ["connection", "content-length", "transfer-encoding"].into_iter().any(is_named) {
                writer.0.truncate(old_len);
            }
            Ok(())
        };
        match value.view() {
            View::Array(values) => values.iter().try_for_each(|value| write_value(&value))?,
            _ => write_value(&value)?,
        }
        written
            .is_present
            .iter_mut()
            .zip(names)
            .for_each(|(is_present, it)| *is_present |= is_named(it));
    }
    Ok(written)
}
