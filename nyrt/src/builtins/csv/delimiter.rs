//! Chooses the delimiter of a CSV file that does not state one.
//!
//! Spreadsheets write semicolons in locales with a decimal comma. The comma is the default, and loses
//! only on evidence from several records. `writer` quotes whatever could be such evidence, so the
//! output of `CsvBox.encode` always reads back.

use super::record::QUOTE;

pub const DEFAULT_DELIMITER: u8 = b',';
pub const ALTERNATIVE_DELIMITERS: [u8; 2] = *b";\t";
/// Starts the first line with which Excel lets a file state its delimiter.
pub const DECLARATION_PREFIX: &str = "sep=";

const MAX_SAMPLE_RECORDS: usize = 10;
const MAX_SAMPLE_BYTES: usize = 64 << 10;

pub fn is_valid_delimiter(byte: u8) -> bool {
    byte.is_ascii() && !matches!(byte, QUOTE | b'\r' | b'\n')
}

/// Returns the delimiter of a first line such as `sep=;`.
pub fn find_declared_delimiter(text: &[u8]) -> Option<u8> {
    match *text.strip_prefix(DECLARATION_PREFIX.as_bytes())? {
        [delimiter, b'\r' | b'\n', ..] if is_valid_delimiter(delimiter) => Some(delimiter),
        _ => None,
    }
}

/// The occurrences of one candidate outside quotes, in each sampled record.
type Counts = [u32; MAX_SAMPLE_RECORDS];

/// Returns `None` if the sample needs more than `text`, unless `is_final` states that none follows.
pub fn detect_delimiter(text: &[u8], is_final: bool) -> Option<u8> {
    let mut counts = [Counts::default(); 3];
    let (mut record_count, mut is_quoted, mut is_blank) = (0, false, true);
    for &byte in text.iter().take(MAX_SAMPLE_BYTES) {
        match byte {
            QUOTE => is_quoted = !is_quoted,
            _ if is_quoted => {}
            DEFAULT_DELIMITER => counts[0][record_count] += 1,
            _ if byte == ALTERNATIVE_DELIMITERS[0] => counts[1][record_count] += 1,
            _ if byte == ALTERNATIVE_DELIMITERS[1] => counts[2][record_count] += 1,
            b'\r' | b'\n' => {
                record_count += usize::from(!std::mem::replace(&mut is_blank, true));
                if record_count == MAX_SAMPLE_RECORDS {
                    break;
                }
                continue;
            }
            _ => {}
        }
        is_blank = false;
    }
    if record_count < MAX_SAMPLE_RECORDS && text.len() < MAX_SAMPLE_BYTES {
        if !is_final {
            return None;
        }
        record_count += usize::from(!is_blank);
    }
    // A candidate is better if it is in more records, or else if it makes them equally long.
    let [default_score, alternative_scores @ ..] = counts.map(|counts| {
        let counts = &counts[..record_count];
        let is_constant = counts.iter().all(|&count| count == counts[0]);
        (counts.iter().filter(|&&count| count > 0).count(), is_constant)
    });
    let mut best = (default_score, DEFAULT_DELIMITER);
    for (score, delimiter) in alternative_scores.into_iter().zip(ALTERNATIVE_DELIMITERS) {
        if score > best.0 && score.0 >= 2 && 2 * score.0 > record_count {
            best = (score, delimiter);
        }
    }
    Some(best.1)
}
