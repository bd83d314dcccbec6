//! Writes values as JSON text.
//!
//! The keys of a shape or a record class are escaped and sorted once, and then cached.

use super::Json;
use super::syntax::{check_depth, scan_plain_run};
use crate::error_templates::ErrorKind;
use crate::layout::{ClassId, Header};
use crate::metadata::ClassKind;
use crate::object::{Array, Instance, JsonNumber, Map, Native, Str, Strong, format_bool};
use crate::state::{Extension, ExtensionSlot, get_extension};
use crate::value::{Owned, Val, View};
use std::cell::RefCell;
use std::rc::Rc;

/// A key that fits in this many bytes is copied with one fixed-size move.
const KEY_CHUNK_SIZE: usize = 32;

#[derive(Clone, Copy)]
pub struct EncodeOptions {
    /// The number of spaces for each level, or 0 for compact text.
    pub indent: usize,
    pub sorts_keys: bool,
}

impl Default for EncodeOptions {
    fn default() -> EncodeOptions {
        EncodeOptions { indent: 0, sorts_keys: true }
    }
}

/// The kind and the message of the error to raise.
pub type EncodeError = Box<(ErrorKind, String)>;

pub fn encode(value: &Val, options: EncodeOptions) -> Result<Strong<Str>, EncodeError> {
    let mut encoder =
        Encoder { output: Vec::with_capacity(512), options, ancestors: Vec::new(), depth: 0 };
    encoder.write_value(value)?;
    Ok(Str::new(simdutf8::basic::from_utf8(&encoder.output).expect("the encoder writes UTF-8")))
}

/// A key with its quotes and colon.
struct EncodedKey {
    /// Padded to at least `KEY_CHUNK_SIZE`.
    bytes: Box<[u8]>,
    len: usize,
    /// The entry index or slot index of its value.
    value_index: usize,
}

/// The key lists of shapes or of classes, indexed by twice the id, plus 1 for sorted keys.
#[derive(Default)]
struct KeyListCache(RefCell<Vec<Option<Rc<[EncodedKey]>>>>);

#[derive(Default)]
struct KeyListCaches {
    shapes: KeyListCache,
    records: KeyListCache,
}

// SAFETY: no other type has this slot.
unsafe impl Extension for KeyListCaches {
    const SLOT: ExtensionSlot = ExtensionSlot::JsonKeys;
}

impl KeyListCache {
    #[inline(always)]
    fn get_or_encode<'a>(
        &self,
        id: usize,
        is_sorted: bool,
        keys: impl Iterator<Item = &'a str>,
    ) -> Rc<[EncodedKey]> {
        let (mut lists, index) = (self.0.borrow_mut(), 2 * id + usize::from(is_sorted));
        if index >= lists.len() {
            lists.resize(index + 1, None);
        }
        lists[index].get_or_insert_with(|| encode_keys(keys.zip(0..).collect(), is_sorted)).clone()
    }
}

#[cold]
fn encode_keys(mut keys: Vec<(&str, usize)>, is_sorted: bool) -> Rc<[EncodedKey]> {
    if is_sorted {
        keys.sort_unstable();
    }
    let encode_key = |(key, value_index)| {
        let mut bytes = Vec::with_capacity(KEY_CHUNK_SIZE);
        write_string(&mut bytes, key);
        bytes.push(b':');
        let len = bytes.len();
        bytes.resize(len.max(KEY_CHUNK_SIZE), 0);
        EncodedKey { bytes: bytes.into(), len, value_index }
    };
    keys.into_iter().map(encode_key).collect()
}

struct Encoder {
    output: Vec<u8>,
    options: EncodeOptions,
    /// The objects that contain the current value.
    ancestors: Vec<Option<*mut Header>>,
    /// The number of open brackets.
    depth: usize,
}

#[cold]
fn create_error(kind: ErrorKind, reason: impl std::fmt::Display) -> EncodeError {
    Box::new((kind, format!("cannot write as JSON: {reason}")))
}

impl Encoder {
    #[inline(always)]
    fn write_text(&mut self, text: &str) {
        self.output.extend_from_slice(text.as_bytes());
    }

    #[inline(always)]
    fn write_value(&mut self, value: &Val) -> Result<(), EncodeError> {
        match value.view() {
            View::Null => self.write_text("null"),
            View::Bool(value) => self.write_text(format_bool(value)),
            View::Int(value) => self.write_text(itoa::Buffer::new().format(value)),
            View::Float(value) if value.is_finite() => {
                self.write_text(zmij::Buffer::new().format_finite(value));
            }
            View::Float(value) => return Err(create_error(ErrorKind::ValueError, value)),
            View::Str(text) => write_string(&mut self.output, text.as_str()),
            _ => return self.write_box(value),
        }
        Ok(())
    }

    #[inline(never)]
    fn write_box(&mut self, value: &Val) -> Result<(), EncodeError> {
        if let Some(number) = value.downcast::<Native<JsonNumber>>() {
            self.write_text(&number.0);
            return Ok(());
        }
        if self.ancestors.contains(&value.header()) {
            let reason = format!("this {} contains itself", value.type_name());
            return Err(create_error(ErrorKind::ValueError, reason));
        }
        check_depth(self.ancestors.len()).map_err(|it| create_error(ErrorKind::ValueError, it))?;
        self.ancestors.push(value.header());
        match value.view() {
            View::Array(array) => self.write_array(array)?,
            View::Map(map) => self.write_map(map)?,
            View::Instance(record) if record.class().kind == ClassKind::Record => {
                self.write_record(record, value.class())?;
            }
            _ if let Some(json) = value.downcast::<Native<Json>>() => {
                self.write_value(&json.root())?;
            }
            _ => return Err(create_error(ErrorKind::TypeError, value.type_name())),
        }
        self.ancestors.pop();
        Ok(())
    }

    fn write_array(&mut self, array: &Array) -> Result<(), EncodeError> {
        self.write_list(*b"[]", array.iter(), |encoder, element| encoder.write_value(&element))
    }

    fn write_map(&mut self, map: &Map) -> Result<(), EncodeError> {
        let sorts_keys = self.options.sorts_keys;
        if let Some(shape) = map.get_shape() {
            let keys = shape.keys().iter().map(|key| key.as_str());
            let cache = &get_extension::<KeyListCaches>().shapes;
            let keys = cache.get_or_encode(shape.id() as usize, sorts_keys, keys);
            return self.write_members(&keys, |entry_index| map.value_at(entry_index));
        }
        let keys = if sorts_keys { map.sorted_keys().collect() } else { map.collect_keys() };
        self.write_list(*b"{}", keys.into_iter(), |encoder, (key, entry_index)| {
            write_string(&mut encoder.output, key.as_str());
            encoder.output.push(b':');
            encoder.write_member_value(&map.value_at(entry_index))
        })
    }

    fn write_record(&mut self, record: &Instance, class: ClassId) -> Result<(), EncodeError> {
        let keys = record.class().slots.iter().map(|slot| slot.name.as_str());
        let cache = &get_extension::<KeyListCaches>().records;
        let keys = cache.get_or_encode(class.0.into(), self.options.sorts_keys, keys);
        self.write_members(&keys, |slot_index| record.slot(slot_index).into())
    }

    #[inline(always)]
    fn write_members(
        &mut self,
        keys: &[EncodedKey],
        get_value: impl Fn(usize) -> Owned,
    ) -> Result<(), EncodeError> {
        self.write_list(*b"{}", keys.iter(), |encoder, key| {
            let end = encoder.output.len() + key.len;
            match key.bytes.as_array::<KEY_CHUNK_SIZE>() {
                Some(chunk) => encoder.output.extend_from_slice(chunk),
                None => encoder.output.extend_from_slice(&key.bytes),
            }
            encoder.output.truncate(end);
            encoder.write_member_value(&get_value(key.value_index))
        })
    }

    #[inline(always)]
    fn write_member_value(&mut self, value: &Val) -> Result<(), EncodeError> {
        if self.options.indent != 0 {
            self.output.push(b' ');
        }
        self.write_value(value)
    }

    /// Writes `items` between `brackets`, separated by commas.
    #[inline(always)]
    fn write_list<T>(
        &mut self,
        [opener, closer]: [u8; 2],
        items: impl Iterator<Item = T>,
        mut write_item: impl FnMut(&mut Self, T) -> Result<(), EncodeError>,
    ) -> Result<(), EncodeError> {
        let mut separator = opener;
        self.depth += 1;
        for item in items {
            self.output.push(std::mem::replace(&mut separator, b','));
            self.write_line_break();
            write_item(self, item)?;
        }
        self.depth -= 1;
        if separator == opener {
            self.output.push(opener);
        } else {
            self.write_line_break();
        }
        self.output.push(closer);
        Ok(())
    }

    #[inline(always)]
    fn write_line_break(&mut self) {
        if self.options.indent != 0 {
            self.output.push(b'\n');
            self.output.resize(self.output.len() + self.depth * self.options.indent, b' ');
        }
    }
}

fn write_string(output: &mut Vec<u8>, text: &str) {
    output.push(b'"');
    let mut rest = text.as_bytes();
    loop {
        let (plain, unscanned) = rest.split_at(scan_plain_run(rest).len);
        output.extend_from_slice(plain);
        let Some((&byte, after)) = unscanned.split_first() else { break };
        match byte {
            b'"' | b'\\' => output.extend([b'\\', byte]),
            b'\x08' => output.extend(br"\b"),
            b'\x0c' => output.extend(br"\f"),
            b'\n' => output.extend(br"\n"),
            b'\r' => output.extend(br"\r"),
            b'\t' => output.extend(br"\t"),
            _ => output.extend(format!(r"\u{byte:04x}").as_bytes()),
        }
        rest = after;
    }
    output.push(b'"');
}
