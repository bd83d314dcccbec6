//! Quoted strings and their escapes.

use super::Lexer;
use crate::diagnostic::{Diagnostic, Lint};
use crate::syntax::symbol::{Sym, word};
use crate::syntax::token::TokenKind;

impl Lexer<'_, '_, '_> {
    /// Returns the length in bytes of the body of the string that starts at the current offset, or
    /// `None` if it has no closing `quote`.
    pub(super) fn measure_string_body(&self, quote: u8) -> Option<usize> {
        let (rest, mut length) = (&self.text.as_bytes()[self.offset + 1..], 0);
        loop {
            match *rest.get(length)? {
                byte if byte == quote => return Some(length),
                b'\\' => length += 2,
                _ => length += 1,
            }
        }
    }

    pub(super) fn scan_string(&mut self, quote: u8) -> (TokenKind, Sym) {
        let Some(length) = self.measure_string_body(quote) else {
            self.report_unterminated(1, &char::from(quote).to_string(), "string");
            return (TokenKind::Invalid, word::EMPTY);
        };
        let (start, end) = (self.offset + 1, self.offset + 1 + length);
        let body = &self.text[start..end];
        if self.multiline_string_offset.is_none() && body.contains('\n') {
            self.multiline_string_offset = Some(self.offset as u32);
        }
        let sym = if body.contains('\\') {
            let mut decoded = String::with_capacity(length);
            self.offset = start;
            while let Some(plain_length) = self.text[self.offset..end].find('\\') {
                decoded.push_str(&self.text[self.offset..][..plain_length]);
                self.offset += plain_length;
                decoded.push(self.scan_escape());
            }
            self.symbols.intern(&(decoded + &self.text[self.offset..end]))
        } else {
            self.symbols.intern(body)
        };
        self.offset = end + 1;
        (TokenKind::Str, sym)
    }

    /// Consumes the escape at the current offset and returns its character. Of an unknown escape,
    /// consumes and returns only the backslash.
    pub(super) fn scan_escape(&mut self) -> char {
        let escape = &self.text[self.offset + 1..];
        let (decoded, length) = match escape.as_bytes() {
            [b'n', ..] => ('\n', 1),
            [b't', ..] => ('\t', 1),
            [b'r', ..] => ('\r', 1),
            [b'b', ..] => ('\u{8}', 1),
            [b'f', ..] => ('\u{c}', 1),
            &[same @ (b'\\' | b'"' | b'\'' | b'/'), ..] => (same.into(), 1),
            [b'x', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                self.warn_byte_escape(&escape[1..3]);
                ('\\', 0)
            }
            [b'u', b'{', ..] => decode_code_point_escape(escape).unwrap_or(('\\', 0)),
            _ => decode_unicode_escape(escape).unwrap_or(('\\', 0)),
        };
        self.offset += 1 + length;
        decoded
    }

    #[cold]
    fn warn_byte_escape(&mut self, digits: &str) {
        let warning = Diagnostic::warning(
            Lint::UnknownEscape,
            format!("`\\x{digits}` is not an escape; it keeps its backslash"),
        )
        .help(format!(
            "write `\\u{{{digits}}}` for the character, or `\\\\x{digits}` for this text"
        ));
        self.diagnostics.add_diagnostic(self.peek_span(4), warning);
    }
}

/// Decodes `u{X}`, with one to six hexadecimal digits. Returns the character and the length of the
/// escape in bytes.
fn decode_code_point_escape(escape: &str) -> Option<(char, usize)> {
    let rest = escape.strip_prefix("u{")?;
    let (digits, rest) =
        rest.split_at(rest.bytes().take(6).take_while(u8::is_ascii_hexdigit).count());
    let decoded = char::from_u32(u32::from_str_radix(digits, 16).ok()?)?;
    rest.starts_with('}').then_some((decoded, digits.len() + 3))
}

/// Decodes `uXXXX`, or a surrogate pair `uXXXX\uXXXX`. Returns the character and the length of the
/// escape in bytes.
fn decode_unicode_escape(escape: &str) -> Option<(char, usize)> {
    let parse_code_unit = |text: &str| {
        let digits = text.strip_prefix('u')?.get(..4).filter(|digits| !digits.starts_with('+'))?;
        u16::from_str_radix(digits, 16).ok()
    };
    let first = parse_code_unit(escape)?;
    let second = escape[5..].strip_prefix('\\').and_then(parse_code_unit);
    let decoded = char::decode_utf16([first].into_iter().chain(second)).next()?.ok()?;
    Some((decoded, decoded.len_utf16() * 6 - 1))
}
