//! Conversions between bytes and text, and hashing.

use super::arguments::Data;
use super::prelude::*;
use crate::byte_buffer::Buffer;
use crate::object::MAX_STRING_LEN;
use base64::engine::general_purpose;
use base64::{DecodeError, Engine};
use sha2::{Digest, Sha256};

/// The number of bytes that are encoded at a time. It is a multiple of 3, so that base64 pads only the
/// last chunk.
const CHUNK_SIZE: usize = 3 << 10;

cfg_select! {
    any(target_arch = "x86_64", target_arch = "aarch64") => {
        use base64::engine::Simd;
        static BASE64: std::sync::LazyLock<Simd> =
            std::sync::LazyLock::new(|| Simd::standard(general_purpose::PAD_INDIFFERENT));
    }
    _ => {
        use general_purpose::STANDARD_PAD_INDIFFERENT as BASE64;
    }
}

entries! {
    /// The UTF-8 bytes, in a new BufferBox.
    StrToBytes: Method(STRING) ["toBytes"] (string: Str) -> [Object(ClassId::BUFFER)] FRESH
        = create_buffer(string.as_bytes().to_vec());
    /// The bytes as a String. Raises ValueError unless they are UTF-8.
    BufferToText: Method(BUFFER) ["toText"] (buffer: Native<Buffer>) -> [Str] RAISES IO
        = decode_utf8(&buffer.bytes())?;
    /// Two lower-case hexadecimal digits for each byte.
    BufferToHex: Method(BUFFER) ["toHex"] (buffer: Native<Buffer>) -> [Str] RAISES IO
        = encode_hex(&buffer.bytes())?;
    /// The bytes in standard base64, with padding and without line breaks.
    BufferToBase64: Method(BUFFER) ["toBase64"] (buffer: Native<Buffer>) -> [Str] RAISES IO
        = encode_base64(&buffer.bytes())?;
    /// The bytes that pairs of hexadecimal digits denote, in either case. Any other text raises
    /// ValueError.
    BufferFromHex: Global ["BufferBox.fromHex"] (text: Str) -> [Object(ClassId::BUFFER)] RAISES FRESH
        = create_buffer(decode_hex(text.as_str())?);
    /// The bytes that standard base64 denotes. Padding is optional, and line breaks are ignored. Any
    /// other text raises ValueError.
    BufferFromBase64: Global ["BufferBox.fromBase64"] (text: Str)
        -> [Object(ClassId::BUFFER)] RAISES FRESH = create_buffer(decode_base64(text.as_str())?);
    /// The SHA-256 digest of a String or a BufferBox, as 64 hexadecimal digits.
    Sha256Hex: Global ["sha256"] (data: Any) -> [Str] RAISES IO
        = encode_hex(&Sha256::digest(&*Data::from_argument("sha256", 0, data)?))?;
}

fn create_buffer(bytes: Vec<u8>) -> Strong<Native<Buffer>> {
    Native::new(Buffer::from_bytes(bytes))
}

fn check_text_length(byte_count: usize) -> RuntimeResult<usize> {
    if byte_count > MAX_STRING_LEN {
        return Err(raise_error(ErrorKind::ValueError, "a string cannot reach 2 GiB"));
    }
    Ok(byte_count)
}

pub(super) fn decode_utf8(bytes: &[u8]) -> RuntimeResult<Strong<Str>> {
    check_text_length(bytes.len())?;
    simdutf8::compat::from_utf8(bytes).map(Str::new).map_err(|error| {
        let offset = error.valid_up_to();
        let message = format!("invalid UTF-8: byte {:#04x} at offset {offset}", bytes[offset]);
        raise_error(ErrorKind::ValueError, message)
    })
}

/// Returns the `text_length` bytes of text that `encode_chunk` appends for the chunks of `bytes`. The
/// text is never held twice.
fn encode_in_chunks(
    bytes: &[u8],
    text_length: usize,
    mut encode_chunk: impl FnMut(&[u8], &mut Strong<Str>),
) -> RuntimeResult<Strong<Str>> {
    let mut text = Str::with_capacity(check_text_length(text_length)?);
    bytes.chunks(CHUNK_SIZE).for_each(|chunk| encode_chunk(chunk, &mut text));
    Ok(text)
}

fn encode_hex(bytes: &[u8]) -> RuntimeResult<Strong<Str>> {
    encode_in_chunks(bytes, 2 * bytes.len(), |chunk, text| text.push_str(&const_hex::encode(chunk)))
}

fn decode_hex(text: &str) -> RuntimeResult<Vec<u8>> {
    // The decoder would accept a `0x` prefix.
    let bytes = const_hex::decode(text).ok().filter(|bytes| 2 * bytes.len() == text.len());
    bytes.ok_or_else(|| {
        let cause = describe_invalid_character(text, |it| it.is_ascii_hexdigit());
        let cause =
            cause.unwrap_or_else(|| format!("the number of digits, {}, is odd", text.len()));
        raise_error(ErrorKind::ValueError, format!("invalid hexadecimal text: {cause}"))
    })
}

fn encode_base64(bytes: &[u8]) -> RuntimeResult<Strong<Str>> {
    encode_in_chunks(bytes, bytes.len().div_ceil(3) * 4, |chunk, text| {
        text.push_str(&BASE64.encode(chunk));
    })
}

fn decode_base64(text: &str) -> RuntimeResult<Vec<u8>> {
    const LINE_BREAKS: [char; 2] = ['\r', '\n'];
    let result = match memchr::memchr2(b'\r', b'\n', text.as_bytes()) {
        Some(_) => BASE64.decode(text.replace(LINE_BREAKS, "")),
        None => BASE64.decode(text),
    };
    result.map_err(|error| {
        let is_valid = |it: char| it.is_ascii_alphanumeric() || "+/=\r\n".contains(it);
        let cause = describe_invalid_character(text, is_valid).unwrap_or_else(|| match error {
            DecodeError::InvalidByte(..) | DecodeError::InvalidPadding => {
                "misplaced padding".into()
            }
            _ => "the last group of characters is incomplete".into(),
        });
        raise_error(ErrorKind::ValueError, format!("invalid base64 text: {cause}"))
    })
}

fn describe_invalid_character(text: &str, is_valid: impl Fn(char) -> bool) -> Option<String> {
    let (index, character) = text.chars().enumerate().find(|&(_, it)| !is_valid(it))?;
    Some(format!("unexpected character {character:?} at index {index}"))
}
