//! Splits `f"..."` literals into tokens.
//!
//! The expression in a placeholder is lexed like any other code, so its spans are exact and it may
//! contain strings of any kind. `f"a{x:>4}"` becomes `InterpolationStart`, `InterpolationText`,
//! `PlaceholderStart`, `Word`, `FormatSpec`, `PlaceholderEnd`, `InterpolationEnd`.

use super::Lexer;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::symbol::{Sym, word};
use crate::syntax::token::TokenKind;

/// An `f"..."` literal whose closing quote has not been reached.
#[derive(Clone, Copy)]
pub(super) struct OpenLiteral {
    quote: u8,
    /// The `f` and the opening quote.
    opening: Span,
    /// `None` in literal text.
    placeholder: Option<OpenPlaceholder>,
}

#[derive(Clone, Copy)]
struct OpenPlaceholder {
    opening: Span,
    bracket_depth: u32,
    /// The number of `?` outside brackets that lack their `:`. Any other `:` outside brackets
    /// starts the format specification.
    open_conditional_count: u32,
}

impl Lexer<'_, '_, '_> {
    /// Returns `true` if the current offset is in literal text, where whitespace is significant.
    pub(super) fn is_in_literal_text(&self) -> bool {
        self.open_literals.last().is_some_and(|literal| literal.placeholder.is_none())
    }

    pub(super) fn scan_interpolation_start(&mut self, quote: u8) -> (TokenKind, Sym) {
        let opening = self.peek_span(2);
        self.open_literals.push(OpenLiteral { quote, opening, placeholder: None });
        self.offset += 2;
        (TokenKind::InterpolationStart, word::EMPTY)
    }

    /// Scans the next token of `literal`, which the caller has popped from `open_literals`.
    pub(super) fn scan_in_literal(&mut self, mut literal: OpenLiteral) -> (TokenKind, Sym) {
        // Scanning a placeholder may push a nested literal, which must stay innermost.
        let index = self.open_literals.len();
        let token = match &mut literal.placeholder {
            Some(placeholder) => self.scan_in_placeholder(placeholder, literal.quote),
            None => self.scan_literal_text(&mut literal),
        };
        if token.0 == TokenKind::PlaceholderEnd {
            literal.placeholder = None;
        }
        match token.0 {
            TokenKind::InterpolationEnd | TokenKind::End => {}
            _ if self.offset == self.text.len() && token.0 == TokenKind::Invalid => {
                self.open_literals.clear();
            }
            _ => self.open_literals.insert(index, literal),
        }
        token
    }

    fn scan_literal_text(&mut self, literal: &mut OpenLiteral) -> (TokenKind, Sym) {
        let mut decoded = String::new();
        while let Some(character) = self.peek_char() {
            match self.peek_byte(0) {
                b'\\' => {
                    decoded.push(self.scan_escape());
                    continue;
                }
                brace @ (b'{' | b'}') if self.peek_byte(1) == brace => self.offset += 1,
                b'{' => break,
                b'}' => {
                    let error = Diagnostic::error("unmatched `}` in an interpolated string")
                        .help("write `}}` for a literal brace");
                    self.diagnostics.add_diagnostic(self.peek_span(1), error);
                }
                byte if byte == literal.quote => break,
                _ => {}
            }
            decoded.push(character);
            self.offset += character.len_utf8();
        }
        if !decoded.is_empty() {
            return (TokenKind::InterpolationText, self.symbols.intern(&decoded));
        }
        let kind = match self.peek_char() {
            Some('{') => {
                let opening = self.peek_span(1);
                literal.placeholder =
                    Some(OpenPlaceholder { opening, bracket_depth: 0, open_conditional_count: 0 });
                TokenKind::PlaceholderStart
            }
            Some(_) => TokenKind::InterpolationEnd,
            None => {
                let error = Diagnostic::error("this string is never closed")
                    .help(format!("end it with `{}`", char::from(literal.quote)));
                self.diagnostics.add_diagnostic(literal.opening, error);
                return (TokenKind::Invalid, word::EMPTY);
            }
        };
        self.offset += 1;
        (kind, word::EMPTY)
    }

    fn scan_in_placeholder(
        &mut self,
        placeholder: &mut OpenPlaceholder,
        quote: u8,
    ) -> (TokenKind, Sym) {
        let is_outside_brackets = placeholder.bracket_depth == 0;
        match self.peek_byte(0) {
            b'}' if is_outside_brackets => {
                self.offset += 1;
                return (TokenKind::PlaceholderEnd, word::EMPTY);
            }
            b':' if is_outside_brackets && !self.is_at_scope_operator() => {
                if placeholder.open_conditional_count == 0 {
                    return self.scan_format_spec(placeholder);
                }
                placeholder.open_conditional_count -= 1;
            }
            b')' | b']' if is_outside_brackets => {
                return self.report_unclosed_placeholder(placeholder);
            }
            b'\\' => return self.report_unclosed_placeholder(placeholder),
            // This quote was probably meant to end the literal.
            byte if byte == quote && !self.is_at_single_line_string(quote) => {
                return self.report_unclosed_placeholder(placeholder);
            }
            _ if self.offset == self.text.len() => {
                return self.report_unclosed_placeholder(placeholder);
            }
            _ => {}
        }
        let token = self.scan_token();
        match token.0 {
            // The nested literal consumes its own closing token.
            TokenKind::InterpolationStart => {}
            TokenKind::Question if is_outside_brackets && self.peek_byte(0) != b':' => {
                placeholder.open_conditional_count += 1;
            }
            kind => {
                placeholder.bracket_depth =
                    placeholder.bracket_depth.saturating_add_signed(kind.bracket_depth_delta());
            }
        }
        token
    }

    /// In `{x::>4}`, the second colon is the fill character.
    fn is_at_scope_operator(&self) -> bool {
        self.peek_byte(1) == b':' && !matches!(self.peek_byte(2), b'<' | b'>' | b'^')
    }

    fn is_at_single_line_string(&self, quote: u8) -> bool {
        self.measure_string_body(quote)
            .is_some_and(|length| !self.text[self.offset + 1..][..length].contains('\n'))
    }

    fn scan_format_spec(&mut self, placeholder: &OpenPlaceholder) -> (TokenKind, Sym) {
        let rest = &self.text[self.offset + 1..];
        match rest.find(['}', '\n']) {
            Some(length) if rest[length..].starts_with('}') => {
                self.offset += 1 + length;
                (TokenKind::FormatSpec, self.symbols.intern(&rest[..length]))
            }
            _ => self.report_unclosed_placeholder(placeholder),
        }
    }

    /// Reports `placeholder` and skips the rest of the file, in which code cannot be distinguished
    /// from literal text.
    #[cold]
    fn report_unclosed_placeholder(&mut self, placeholder: &OpenPlaceholder) -> (TokenKind, Sym) {
        let hint = if self.peek_byte(0) == b'\\' {
            "a placeholder contains ordinary code; write its quotes without backslashes"
        } else {
            "end the placeholder with `}`, or write `{{` for a literal brace"
        };
        let error = Diagnostic::error("this `{` is never closed").help(hint);
        self.diagnostics.add_diagnostic(placeholder.opening, error);
        self.offset = self.text.len();
        (TokenKind::Invalid, word::EMPTY)
    }
}
