//! Restores the byte order mark and the line endings, which the front end normalises.

const BYTE_ORDER_MARK: char = '\u{feff}';

/// Converts `output`, which has LF line endings and no byte order mark, to the conventions of
/// `original`. The first line ending of `original` applies to the whole file.
pub fn restore_encoding(original: &str, mut output: String) -> String {
    let line_ending = match original.split_once('\n') {
        // A CR that precedes a line break inside a string is part of its value, and would be read
        // as half of a CRLF unless another CR follows it.
        Some((first_line, _)) if first_line.ends_with('\r') || output.contains("\r\n") => "\r\n",
        None if original.contains('\r') => "\r",
        _ => "\n",
    };
    if line_ending != "\n" {
        output = output.replace('\n', line_ending);
    }
    if original.starts_with(BYTE_ORDER_MARK) {
        output.insert(0, BYTE_ORDER_MARK);
    }
    output
}
