//! The byte format of a plugin's arguments and replies. The SDK compiles this file too.
//!
//! A message is `u16 version, u16 count`, then for each entry `u8 tag, u8 0, u16 size` and the
//! payload. Integers are little-endian, and nothing is padded.

use std::fmt;

/// The longest payload that an entry's size can describe.
pub const MAX_PAYLOAD: usize = u16::MAX as usize;
/// The combined size of the headers of a message and of its first entry.
pub const HEADERS_SIZE: usize = 8;

const VERSION: u16 = 1;
const BOOL: u8 = 1;
const I32: u8 = 2;
const I64: u8 = 3;
const F32: u8 = 4;
const F64: u8 = 5;
const STRING: u8 = 6;
const BYTES: u8 = 7;
const HANDLE: u8 = 8;
const VOID: u8 = 9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Entry<'a> {
    Void,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
    Handle { type_id: u32, instance: u32 },
}

/// The reason that a message cannot be decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecodeError {
    Truncated,
    Version(u16),
    Count(u16),
    Size { declared: u16, found: usize },
    Entry { tag: u8, size: usize },
    NotUtf8,
    NotAnInstance,
}

impl fmt::Display for DecodeError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Truncated => write!(out, "it ends inside a header"),
            Self::Version(version) => write!(out, "its version is {version}, not {VERSION}"),
            Self::Count(count) => write!(out, "it has {count} entries, not one"),
            Self::Size { declared, found } => {
                write!(out, "it declares {declared} bytes of payload but has {found}")
            }
            Self::Entry { tag, size } => write!(out, "no value has tag {tag} and size {size}"),
            Self::NotUtf8 => write!(out, "its text is not UTF-8"),
            Self::NotAnInstance => write!(out, "it is neither an instance id nor a handle"),
        }
    }
}

/// Reads the reply of a method. An empty reply, or one with no entry, is void.
#[inline(always)]
pub fn decode_reply(reply: &[u8]) -> Result<Entry<'_>, DecodeError> {
    let (tag, size, payload) = match split_message(reply)? {
        (1, entry) => split_entry(entry)?,
        (0, _) => return Ok(Entry::Void),
        (count, _) => return Err(DecodeError::Count(count)),
    };
    // Only the low 16 bits are compared, because the size field of a long string or byte array
    // wraps.
    if payload.len() as u16 != size {
        return Err(DecodeError::Size { declared: size, found: payload.len() });
    }
    decode_entry(tag, payload)
}

/// Reads the arguments of a call, one by one.
pub fn decode_arguments(
    message: &[u8],
) -> Result<impl ExactSizeIterator<Item = Result<Entry<'_>, DecodeError>>, DecodeError> {
    let (count, mut rest) = split_message(message)?;
    Ok((0..count).map(move |_| {
        let (tag, size, after) = split_entry(rest)?;
        let truncated = DecodeError::Size { declared: size, found: after.len() };
        let payload;
        (payload, rest) = after.split_at_checked(size.into()).ok_or(truncated)?;
        decode_entry(tag, payload)
    }))
}

/// Returns the entry count and the bytes of the entries.
#[inline(always)]
fn split_message(message: &[u8]) -> Result<(u16, &[u8]), DecodeError> {
    let Some((header, entries)) = message.split_first_chunk() else {
        return if message.is_empty() { Ok((0, message)) } else { Err(DecodeError::Truncated) };
    };
    let header = u32::from_le_bytes(*header);
    match header as u16 {
        VERSION => Ok(((header >> 16) as u16, entries)),
        version => Err(DecodeError::Version(version)),
    }
}

/// The tag and size of the first entry, and all the bytes after them.
#[inline(always)]
fn split_entry(entries: &[u8]) -> Result<(u8, u16, &[u8]), DecodeError> {
    let (&[tag, _, low, high], rest) = entries.split_first_chunk().ok_or(DecodeError::Truncated)?;
    Ok((tag, u16::from_le_bytes([low, high]), rest))
}

#[inline(always)]
fn decode_entry(tag: u8, payload: &[u8]) -> Result<Entry<'_>, DecodeError> {
    let entry = match tag {
        I64 => payload.try_into().ok().map(|it| Entry::Int(i64::from_le_bytes(it))),
        I32 => payload.try_into().ok().map(|it| Entry::Int(i32::from_le_bytes(it).into())),
        F64 => payload.try_into().ok().map(|it| Entry::Float(f64::from_le_bytes(it))),
        F32 => payload.try_into().ok().map(|it| Entry::Float(f32::from_le_bytes(it).into())),
        BOOL => payload.try_into().ok().map(|[byte]: [u8; 1]| Entry::Bool(byte != 0)),
        STRING => Some(Entry::Text(str::from_utf8(payload).or(Err(DecodeError::NotUtf8))?)),
        BYTES => Some(Entry::Bytes(payload)),
        HANDLE => (payload.try_into().ok().map(u64::from_le_bytes)).map(|packed| Entry::Handle {
            type_id: packed as u32,
            instance: (packed >> 32) as u32,
        }),
        VOID => payload.is_empty().then_some(Entry::Void),
        _ => None,
    };
    entry.ok_or(DecodeError::Entry { tag, size: payload.len() })
}

/// Reads the reply of a birth: a bare instance id, or a handle.
pub fn decode_birth(reply: &[u8]) -> Result<u32, DecodeError> {
    if let Ok(bare) = reply.try_into() {
        return Ok(u32::from_le_bytes(bare));
    }
    match decode_reply(reply)? {
        Entry::Handle { instance, .. } => Ok(instance),
        _ => Err(DecodeError::NotAnInstance),
    }
}

/// Returns the message of a failed call, if its reply is one non-empty string. Bytes that are not
/// UTF-8, as after a truncation, are replaced.
pub fn decode_error_message(reply: &[u8]) -> Option<String> {
    let (headers, text) = reply.split_first_chunk::<HEADERS_SIZE>()?;
    let is_message = headers[..4] == encode_header(1)
        && headers[4] == STRING
        && headers[6..] == (text.len() as u16).to_le_bytes();
    (is_message && !text.is_empty()).then(|| String::from_utf8_lossy(text).into_owned())
}

/// Returns the header of a message of `count` entries.
pub const fn encode_header(count: u16) -> [u8; 4] {
    (VERSION as u32 | (count as u32) << 16).to_le_bytes()
}

/// Returns a complete message that holds one Integer.
#[inline(always)]
pub fn encode_int_message(value: i64) -> [u8; 16] {
    let mut message = [0; 16];
    message[..4].copy_from_slice(&encode_header(1));
    message[4..HEADERS_SIZE].copy_from_slice(&[I64, 0, 8, 0]);
    message[HEADERS_SIZE..].copy_from_slice(&value.to_le_bytes());
    message
}

/// Appends `entry`, and returns the length of its payload. Above [`MAX_PAYLOAD`] the size field
/// wraps, which is valid only in a reply.
pub fn encode_entry(message: &mut Vec<u8>, entry: Entry) -> usize {
    let mut push = |tag, payload: &[u8]| {
        let [low, high] = (payload.len() as u16).to_le_bytes();
        message.extend_from_slice(&[tag, 0, low, high]);
        message.extend_from_slice(payload);
        payload.len()
    };
    match entry {
        Entry::Void => push(VOID, &[]),
        Entry::Bool(value) => push(BOOL, &[value.into()]),
        Entry::Int(value) => push(I64, &value.to_le_bytes()),
        Entry::Float(value) => push(F64, &value.to_le_bytes()),
        Entry::Text(text) => push(STRING, text.as_bytes()),
        Entry::Bytes(bytes) => push(BYTES, bytes),
        Entry::Handle { type_id, instance } => {
            push(HANDLE, &(u64::from(type_id) | u64::from(instance) << 32).to_le_bytes())
        }
    }
}
