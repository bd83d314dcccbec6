//! Splits CSV text into records and fields, by RFC 4180.
//!
//! Beyond the RFC, a record may end in LF or a lone CR, and a quote inside an unquoted field is
//! literal, as it is in a spreadsheet. The CSV crates accept an unclosed quote and text after a
//! closing one, which silently merges fields, so they are not used.

use std::ops::Range;

pub const QUOTE: u8 = b'"';

pub struct Field {
    /// The bytes of the field, without its enclosing quotes.
    pub range: Range<usize>,
    /// Whether each quote in `range` is doubled.
    pub has_escaped_quotes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyntaxError {
    UnclosedQuote,
    /// The offset is that of the character after the closing quote.
    TextAfterQuote(usize),
}

pub struct Record {
    /// The offset of the next record.
    pub end_offset: usize,
    /// The number of line breaks before `end_offset`.
    pub line_break_count: usize,
    /// The first error, with the number of line breaks in the record before its field.
    pub error: Option<(SyntaxError, usize)>,
}

/// Parses the record at `offset` into `fields`, which a blank line leaves empty. Returns `None` if
/// the record may continue after `text`, unless `is_final` states that no more text follows.
#[inline]
pub fn parse_record(
    text: &[u8],
    mut offset: usize,
    delimiter: u8,
    is_final: bool,
    fields: &mut Vec<Field>,
) -> Option<Record> {
    let terminators = [delimiter, b'\r', b'\n'];
    let (start_offset, mut line_break_count, mut error) = (offset, 0, None);
    fields.clear();
    loop {
        if text.get(offset) == Some(&QUOTE) {
            let field_line = line_break_count;
            let field = parse_quoted_field(text, offset + 1, &mut line_break_count);
            offset = field.range.end + 1;
            if offset > text.len() {
                error = error.or(Some((SyntaxError::UnclosedQuote, field_line)));
                offset = text.len();
            } else if text.get(offset).is_some_and(|byte| terminators.iter().all(|it| it != byte)) {
                error = error.or(Some((SyntaxError::TextAfterQuote(offset), field_line)));
                offset = find_any(text, offset, terminators);
            }
            fields.push(field);
        } else {
            let range = offset..find_any(text, offset, terminators);
            offset = range.end;
            fields.push(Field { range, has_escaped_quotes: false });
        }
        if text.get(offset) != Some(&delimiter) {
            break;
        }
        offset += 1;
    }
    if offset == start_offset {
        fields.clear();
    }
    let terminator_length = match text[offset..] {
        [] | [b'\r'] if !is_final => return None,
        [] => 0,
        [b'\r', b'\n', ..] => 2,
        _ => 1,
    };
    line_break_count += terminator_length.min(1);
    Some(Record { end_offset: offset + terminator_length, line_break_count, error })
}

/// Returns the field from `start_offset` up to its closing quote, or to the end of `text`.
#[inline]
fn parse_quoted_field(text: &[u8], start_offset: usize, line_break_count: &mut usize) -> Field {
    let (mut offset, mut has_escaped_quotes) = (start_offset, false);
    loop {
        offset = find_any(text, offset, [QUOTE, b'\r', b'\n']);
        match text[offset..] {
            [QUOTE, QUOTE, ..] => (offset, has_escaped_quotes) = (offset + 2, true),
            [] | [QUOTE, ..] => return Field { range: start_offset..offset, has_escaped_quotes },
            [b'\r', b'\n', ..] => offset += 1,
            _ => (offset, *line_break_count) = (offset + 1, *line_break_count + 1),
        }
    }
}

/// Returns the offset of the first of `needles` at or after `offset`, or else the length of `text`.
/// Most fields are shorter than one vector, so a call of `memchr3` would cost more than the search.
#[inline(always)]
pub fn find_any<const COUNT: usize>(text: &[u8], mut offset: usize, needles: [u8; COUNT]) -> usize {
    #[cfg(target_arch = "x86_64")]
    while let Some(chunk) = text[offset..].first_chunk::<16>() {
        use std::arch::x86_64::*;
        // SAFETY: SSE2 is part of x86-64, and the load is unaligned and within `chunk`.
        let mask = unsafe {
            let bytes = _mm_loadu_si128(chunk.as_ptr().cast());
            let mut matches = _mm_setzero_si128();
            for needle in needles {
                matches = _mm_or_si128(matches, _mm_cmpeq_epi8(bytes, _mm_set1_epi8(needle as i8)));
            }
            _mm_movemask_epi8(matches)
        };
        if mask != 0 {
            return offset + mask.trailing_zeros() as usize;
        }
        offset += chunk.len();
    }
    while text.get(offset).is_some_and(|byte| needles.iter().all(|needle| needle != byte)) {
        offset += 1;
    }
    offset
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the fields and the end offset of the first record, one byte at a time.
    fn parse_with_model(text: &[u8]) -> Option<(Vec<Vec<u8>>, usize)> {
        enum State {
            FieldStart,
            Unquoted,
            Quoted,
            AfterQuote,
        }
        let (mut fields, mut state) = (vec![Vec::new()], State::FieldStart);
        for (offset, &byte) in text.iter().enumerate() {
            let field = fields.last_mut().unwrap();
            state = match (state, byte) {
                (State::FieldStart, QUOTE) => State::Quoted,
                (State::Quoted, QUOTE) => State::AfterQuote,
                (State::Quoted, _) | (State::AfterQuote, QUOTE) => {
                    field.push(byte);
                    State::Quoted
                }
                (_, b',') => {
                    fields.push(Vec::new());
                    State::FieldStart
                }
                (_, b'\r' | b'\n') => {
                    fields.truncate(if offset == 0 { 0 } else { usize::MAX });
                    return Some((
                        fields,
                        offset + 1 + text[offset..].starts_with(b"\r\n") as usize,
                    ));
                }
                (State::AfterQuote, _) => return None,
                _ => {
                    field.push(byte);
                    State::Unquoted
                }
            };
        }
        (!matches!(state, State::Quoted)).then_some((fields, text.len()))
    }

    #[test]
    fn records_match_the_model_at_every_chunk_boundary() {
        let pieces = ["\"", "\"", ",", ",", "\r", "\n", "\"\"", "a", "é", "0123456789abcdefg"];
        let (mut seed, mut fields) = (1u64, Vec::new());
        let mut choose_index = |count: usize| {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (seed >> 33) as usize % count
        };
        for _ in 0..5000 {
            let text: String =
                (0..=choose_index(10)).map(|_| pieces[choose_index(pieces.len())]).collect();
            let bytes = text.as_bytes();
            let record = parse_record(bytes, 0, b',', true, &mut fields).unwrap();
            let unescape = |field: &Field| match field.has_escaped_quotes {
                true => text[field.range.clone()].replace("\"\"", "\"").into_bytes(),
                false => bytes[field.range.clone()].to_vec(),
            };
            let actual = (fields.iter().map(unescape).collect(), record.end_offset);
            assert_eq!(
                record.error.is_none().then_some(actual),
                parse_with_model(bytes),
                "{text:?}"
            );
            let consumed = text[..record.end_offset].replace("\r\n", "\n");
            assert_eq!(record.line_break_count, consumed.matches(['\r', '\n']).count(), "{text:?}");
            for length in 0..bytes.len() {
                if let Some(early) = parse_record(&bytes[..length], 0, b',', false, &mut fields) {
                    assert_eq!((early.end_offset, early.error), (record.end_offset, record.error));
                }
            }
        }
    }
}
