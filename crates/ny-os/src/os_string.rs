//! Lossless conversion between UTF-8 strings and the byte strings of file names, arguments and
//! environment variables.
//!
//! As in Python's PEP 383, each undecodable byte becomes an escape code point. UTF-8 has no
//! surrogates, so the escapes are the private-use code points U+10FE80 to U+10FEFF. An escape that
//! occurs in the input is escaped byte by byte, so decoding and then encoding is the identity.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// The escape of a byte is this code point plus the byte.
const ESCAPE_BASE: u32 = 0x10_FE00;
/// The first byte of every escape in UTF-8.
const ESCAPE_LEAD_BYTE: u8 = 0xF4;

fn escape_byte(byte: u8) -> char {
    char::from_u32(ESCAPE_BASE + u32::from(byte)).expect("plane 16 has no surrogates")
}

/// Returns the byte that `character` denotes, if it is an escape. ASCII bytes have no escape.
fn unescape_char(character: char) -> Option<u8> {
    let offset = u32::from(character).checked_sub(ESCAPE_BASE)?;
    u8::try_from(offset).ok().filter(|byte| !byte.is_ascii())
}

/// Converts `os_string` to text from which [`encode_os_string`] recovers the same bytes.
pub fn decode_os_string(os_string: &OsStr) -> Cow<'_, str> {
    let bytes = os_string.as_bytes();
    if let Some(text) = os_string.to_str().filter(|_| !bytes.contains(&ESCAPE_LEAD_BYTE)) {
        return text.into();
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match unescape_char(character) {
                Some(_) => text.extend(character.encode_utf8(&mut [0; 4]).bytes().map(escape_byte)),
                None => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().copied().map(escape_byte));
    }
    text.into()
}

/// Converts `text` to an OS string, replacing each escape by its byte.
pub fn encode_os_string(text: &str) -> Cow<'_, OsStr> {
    if !text.as_bytes().contains(&ESCAPE_LEAD_BYTE) {
        return OsStr::new(text).into();
    }
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match unescape_char(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    OsString::from_vec(bytes).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn valid_text_is_unchanged() {
        for text in ["", "plain", "猫\u{fffd}", "\u{10fe2f}\u{10ffff}"] {
            assert_eq!(decode_os_string(text.as_ref()), text);
            assert_eq!(encode_os_string(text), OsStr::new(text));
        }
    }

    #[test]
    fn every_byte_string_round_trips() {
        // These bytes form escapes, other multi-byte sequences, and truncations of both.
        let alphabet = [b'/', 0xF4, 0x8F, 0xBA, 0x80, 0xC3, 0xFF];
        for index in 0..alphabet.len().pow(5) {
            let bytes = [0, 1, 2, 3, 4]
                .map(|digit| alphabet[index / alphabet.len().pow(digit) % alphabet.len()]);
            let original = OsStr::from_bytes(&bytes);
            assert_eq!(encode_os_string(&decode_os_string(original)), original);
        }
    }
}
