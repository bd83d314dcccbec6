//! Validates the parameter kinds that many built-ins share: `options` maps and `data`.
//!
//! Declare either parameter as `Any`. An entry with `options` has `RAISES` and `READS_CONTENT`. One
//! with `data` has `RAISES` and `IO`, because a BufferBox is mutable.

use super::prelude::*;
use crate::byte_buffer::Buffer;
use std::cell::Ref;
use std::ops::Deref;

/// One key of an `options` map. Each conversion returns `None` if the key is absent or null, and
/// raises TypeError for a value of another type.
pub struct OptionValue {
    function_name: &'static str,
    key: &'static str,
    value: Owned,
}

/// Returns the value of each of `keys` in `options`, which is a MapBox or null. Any other key raises
/// ValueError. `argument_index` is zero-based and excludes the receiver.
pub fn parse_options<const COUNT: usize>(
    function_name: &'static str,
    argument_index: usize,
    options: &Val,
    keys: [&'static str; COUNT],
) -> RuntimeResult<[OptionValue; COUNT]> {
    let mut values = keys.map(|key| OptionValue { function_name, key, value: Owned::NULL });
    match options.view() {
        View::Null => {}
        View::Map(map) => collect_option_values(function_name, map, &mut values)?,
        _ => {
            return Err(raise_argument_type_error(
                function_name,
                argument_index,
                "a MapBox",
                options,
            ));
        }
    }
    Ok(values)
}

fn collect_option_values(
    function_name: &str,
    options: &Map,
    values: &mut [OptionValue],
) -> RuntimeResult<()> {
    for (key, entry_index) in options.sorted_keys() {
        let key = key.as_str();
        let Some(option) = values.iter_mut().find(|option| option.key == key) else {
            let keys = values.iter().map(|option| option.key).collect::<Vec<_>>().join(", ");
            let message =
                format!("`{function_name}` has no option `{key}`; its options are {keys}");
            return Err(raise_error(ErrorKind::ValueError, message));
        };
        option.value = options.value_at(entry_index);
    }
    Ok(())
}

impl OptionValue {
    pub fn to_bool(&self) -> RuntimeResult<Option<bool>> {
        self.convert("a Bool", |value| match value.view() {
            View::Bool(value) => Some(value),
            _ => None,
        })
    }

    /// Also raises ValueError for a negative Integer.
    pub fn to_count(&self) -> RuntimeResult<Option<usize>> {
        let Some(count) = self.convert("an Integer", Val::as_int)? else { return Ok(None) };
        usize::try_from(count).map(Some).map_err(|_| self.raise_invalid_value("0 or more", &count))
    }

    pub fn to_str(&self) -> RuntimeResult<Option<&Str>> {
        self.convert("a String", Val::downcast)
    }

    pub fn to_map(&self) -> RuntimeResult<Option<&Map>> {
        self.convert("a MapBox", Val::downcast)
    }

    pub fn to_data(&self) -> RuntimeResult<Option<Data<'_>>> {
        self.convert(DATA_TYPE_NAMES, Data::from_value)
    }

    /// Raises the ValueError for a value of the right type. `expected` completes "must be".
    #[cold]
    pub fn raise_invalid_value(
        &self,
        expected: &str,
        actual: &dyn std::fmt::Debug,
    ) -> PendingException {
        self.raise_mismatch(ErrorKind::ValueError, expected, &format!("{actual:?}"))
    }

    fn convert<'a, T>(
        &'a self,
        expected: &str,
        convert_value: impl FnOnce(&'a Val) -> Option<T>,
    ) -> RuntimeResult<Option<T>> {
        match convert_value(&self.value) {
            None if !self.value.is_null() => {
                Err(self.raise_mismatch(ErrorKind::TypeError, expected, self.value.type_name()))
            }
            converted => Ok(converted),
        }
    }

    #[cold]
    fn raise_mismatch(&self, kind: ErrorKind, expected: &str, actual: &str) -> PendingException {
        let OptionValue { function_name, key, .. } = self;
        let message =
            format!("option `{key}` of `{function_name}` must be {expected}, not {actual}");
        raise_error(kind, message)
    }
}

const DATA_TYPE_NAMES: &str = "a String or a BufferBox";

/// The bytes of a String or a BufferBox. The buffer cannot be modified while this exists.
pub enum Data<'a> {
    Text(&'a Str),
    Buffer(Ref<'a, [u8]>),
}

impl<'a> Data<'a> {
    #[inline]
    pub fn from_value(value: &'a Val) -> Option<Data<'a>> {
        let from_buffer = |buffer: &'a Native<Buffer>| Data::Buffer(buffer.bytes());
        value.downcast().map(Data::Text).or_else(|| value.downcast().map(from_buffer))
    }

    /// Raises TypeError for any other value. `argument_index` is zero-based and excludes the
    /// receiver.
    #[inline]
    pub fn from_argument(
        function_name: &str,
        argument_index: usize,
        value: &'a Val,
    ) -> RuntimeResult<Data<'a>> {
        Data::from_value(value).ok_or_else(|| {
            raise_argument_type_error(function_name, argument_index, DATA_TYPE_NAMES, value)
        })
    }
}

impl Deref for Data<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Data::Text(text) => text.as_bytes(),
            Data::Buffer(bytes) => bytes,
        }
    }
}
