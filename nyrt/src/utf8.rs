//! Encodes, decodes and counts code points without branching on their lengths, which mixed scripts
//! mispredict.

use crate::byte_ops::{CHUNK_SIZE, Chunk, count_set_bits, load_padded_chunk, match_signed_below};

/// Returns `true` if `byte` is not a continuation byte.
#[inline(always)]
pub fn is_char_start(byte: u8) -> bool {
    byte.cast_signed() >= -0x40
}

/// Returns a mask in which bit `n` is set if `chunk[n]` is not ASCII.
#[inline(always)]
pub fn match_non_ascii(chunk: &Chunk) -> u32 {
    match_signed_below(chunk, 0)
}

/// Returns a mask in which bit `n` is set if `chunk[n]` is a continuation byte.
#[inline(always)]
pub fn match_continuations(chunk: &Chunk) -> u32 {
    match_signed_below(chunk, -0x40)
}

/// Returns the number of code points in `text[..len]`. It is faster if `text` is longer than `len`.
#[inline(always)]
pub fn count_chars_in_prefix(text: &str, len: usize) -> usize {
    if len > 8 * CHUNK_SIZE {
        return text[..len].chars().count();
    }
    let (mut offset, mut char_count) = (0, len);
    while offset < len {
        let mask = match_continuations(&load_padded_chunk(&text.as_bytes()[offset..]));
        char_count -= count_set_bits(mask & ((1 << (len - offset).min(CHUNK_SIZE)) - 1));
        offset += CHUNK_SIZE;
    }
    char_count
}

/// Returns the byte offset of code point `index`, which `text` must contain, by a linear scan.
#[inline(always)]
pub fn find_char_offset(text: &[u8], index: usize) -> usize {
    // Each continuation byte at or before the estimate moves the code point by one byte.
    let (mut chunk_offset, mut offset) = (0, index);
    while chunk_offset <= offset {
        let mut mask = match_continuations(&load_padded_chunk(&text[chunk_offset..]));
        while mask != 0 && chunk_offset + mask.trailing_zeros() as usize <= offset {
            (mask, offset) = (mask & (mask - 1), offset + 1);
        }
        chunk_offset += CHUNK_SIZE;
    }
    offset
}

/// Returns the code point that starts at byte `offset` of `text`.
#[inline(always)]
pub fn decode_at(text: &[u8], offset: usize) -> u32 {
    let rest = &text[offset..];
    let pad_bytes = || std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0));
    decode_char(rest.first_chunk().copied().unwrap_or_else(pad_bytes))
}

/// Decodes at each byte of the first chunk of `text`, which is padded with U+0000. The result at a
/// continuation byte is meaningless.
#[inline(always)]
pub fn decode_at_each_byte(text: &[u8]) -> [u32; CHUNK_SIZE] {
    let load_from = |offset: usize| load_padded_chunk(text.get(offset..).unwrap_or_default());
    let (first, second, third) = (load_from(0), load_from(1), load_from(2));
    let mut codes = [0; CHUNK_SIZE];
    // Sixteen-bit lanes suffice for up to three bytes, and the loop is vectorised.
    for index in 0..CHUNK_SIZE {
        let lead = u16::from(first[index]);
        let two_bytes = lead << 6 | u16::from(second[index] & 0x3F);
        let three_bytes = two_bytes << 6 | u16::from(third[index] & 0x3F);
        let multibyte = if lead < 0xE0 { two_bytes & 0x7FF } else { three_bytes };
        codes[index] = u32::from(if lead < 0x80 { lead } else { multibyte });
    }
    let four_byte_leads =
        match_non_ascii(&first) & !match_signed_below(&first, 0xF0u8.cast_signed());
    for index in crate::byte_ops::iter_set_bits(four_byte_leads) {
        codes[index] = decode_at(text, index);
    }
    codes
}

/// Returns the code point at the start of `bytes`.
#[inline(always)]
fn decode_char(bytes: [u8; 4]) -> u32 {
    /// Indexed by the lead byte's high nibble: its payload mask, and the number of trailing bits
    /// that belong to the following code points.
    const MASK_AND_SHIFT_TABLE: [(u8, u8); 16] = {
        let mut table = [(0x7F, 18); 16];
        (table[0xC], table[0xD]) = ((0x1F, 12), (0x1F, 12));
        (table[0xE], table[0xF]) = ((0x0F, 6), (0x07, 0));
        table
    };
    let (mask, shift) = MASK_AND_SHIFT_TABLE[usize::from(bytes[0] >> 4)];
    let rest = u32::from_be_bytes(bytes);
    let rest = rest >> 4 & 0x3_F000 | rest >> 2 & 0xFC0 | rest & 0x3F;
    (u32::from(bytes[0] & mask) << 18 | rest) >> shift
}

/// Returns the encoding of `character`, padded to four bytes, and its length.
#[inline(always)]
pub fn encode_char(character: char) -> ([u8; 4], usize) {
    const PREFIX_BITS: [u32; 4] = [0, 0xC080_0000, 0xE080_8000, 0xF080_8080];
    let code = u32::from(character);
    let continuation_count =
        usize::from(code > 0x7F) + usize::from(code > 0x7FF) + usize::from(code > 0xFFFF);
    let bits = code << (18 - 6 * continuation_count);
    let spread = bits << 6 & 0x7F00_0000 | bits << 4 & 0x3F_0000 | bits << 2 & 0x3F00 | bits & 0x3F;
    ((spread | PREFIX_BITS[continuation_count & 3]).to_be_bytes(), continuation_count + 1)
}
