//! Splits text into tokens.
//!
//! Invariant: the last token is `End`, and every `Invalid` token has been reported. The text has
//! no BOM and no CRLF (see `source`).

mod interpolation;
mod string;

use super::ast::{Comment, CommentKind};
use super::symbol::{Sym, SymbolTable, word};
use super::token::{Token, TokenKind};
use crate::collector::FileDiagnostics;
use crate::diagnostic::Diagnostic;
use crate::source::Span;

/// Returns the tokens and the comments of the file that `diagnostics` refers to.
pub fn tokenize(
    symbols: &mut SymbolTable,
    diagnostics: &mut FileDiagnostics,
) -> (Vec<Token>, Vec<Comment>) {
    let text = diagnostics.source().text();
    let mut tokens = Vec::with_capacity(text.len() / 3 + 1);
    let mut lexer = Lexer {
        text,
        offset: 0,
        multiline_string_offset: None,
        open_literals: Vec::new(),
        comments: Vec::new(),
        symbols,
        diagnostics,
    };
    loop {
        let follows_newline = !lexer.is_in_literal_text() && lexer.skip_trivia();
        let start = lexer.offset;
        let (kind, sym) = match lexer.open_literals.pop() {
            Some(literal) => lexer.scan_in_literal(literal),
            None => lexer.scan_token(),
        };
        debug_assert!(lexer.offset > start || start == text.len());
        let starts_line = follows_newline || tokens.is_empty() || kind == TokenKind::End;
        tokens.push(Token { kind, starts_line, sym, span: Span::new(start, lexer.offset) });
        if kind == TokenKind::End {
            return (tokens, lexer.comments);
        }
    }
}

struct Lexer<'s, 'a, 'r> {
    text: &'s str,
    offset: usize,
    /// The start of the first quoted string that contains a newline. If a later string is
    /// unterminated, this is probably the one that lacks its closing quote.
    multiline_string_offset: Option<u32>,
    /// The interpolated strings that enclose `offset`, innermost last.
    open_literals: Vec<interpolation::OpenLiteral>,
    comments: Vec<Comment>,
    symbols: &'s mut SymbolTable<'a>,
    diagnostics: &'s mut FileDiagnostics<'r>,
}

impl Lexer<'_, '_, '_> {
    /// Returns the span of the next `length` bytes.
    fn peek_span(&self, length: usize) -> Span {
        Span::new(self.offset, self.offset + length)
    }

    fn peek_byte(&self, lookahead: usize) -> u8 {
        self.text.as_bytes().get(self.offset + lookahead).copied().unwrap_or(0)
    }

    fn peek_char(&self) -> Option<char> {
        self.text[self.offset..].chars().next()
    }

    /// Skips whitespace and records comments. Returns `true` if they contain a newline.
    fn skip_trivia(&mut self) -> bool {
        let mut has_newline = false;
        loop {
            match self.peek_byte(0) {
                b' ' | b'\t' | 0x0B | 0x0C | b'\r' => self.offset += 1,
                b'\n' => (self.offset, has_newline) = (self.offset + 1, true),
                b'#' => self.scan_line_comment(),
                b'/' if self.peek_byte(1) == b'/' => self.scan_line_comment(),
                b'/' if self.peek_byte(1) == b'*' => {
                    let start = self.offset;
                    self.scan_delimited(2, "*/", "comment");
                    has_newline |= self.text[start..self.offset].contains('\n');
                    let span = Span::new(start, self.offset);
                    self.comments.push(Comment { kind: CommentKind::Block, span });
                }
                0x80.. if let Some(space) = self.peek_char().filter(|c| c.is_whitespace()) => {
                    self.offset += space.len_utf8();
                }
                _ => return has_newline,
            }
        }
    }

    fn scan_line_comment(&mut self) {
        let rest = &self.text[self.offset..];
        let length = rest.find('\n').unwrap_or(rest.len());
        self.comments.push(Comment { kind: CommentKind::Line, span: self.peek_span(length) });
        self.offset += length;
    }

    /// Consumes an opening delimiter of `open_length` bytes, a body and `close`. Returns the byte
    /// range of the body, or `None` after reporting that `close` is missing.
    fn scan_delimited(
        &mut self,
        open_length: usize,
        close: &str,
        construct: &str,
    ) -> Option<(usize, usize)> {
        let start = self.offset + open_length;
        let Some(length) = self.text[start..].find(close) else {
            self.report_unterminated(open_length, close, construct);
            return None;
        };
        self.offset += open_length + length + close.len();
        Some((start, start + length))
    }

    fn report_unterminated(&mut self, open_length: usize, close: &str, construct: &str) {
        let error = Diagnostic::error(format!("this {construct} is never closed"));
        let help = match self.multiline_string_offset.filter(|_| construct == "string") {
            Some(offset) => {
                let line = self.diagnostics.source().get_line_column(offset).line;
                format!("the string on line {line} spans lines; it may lack its quote")
            }
            None => format!("end it with `{close}`"),
        };
        self.diagnostics.add_diagnostic(self.peek_span(open_length), error.help(help));
        self.offset = self.text.len();
    }

    fn scan_token(&mut self) -> (TokenKind, Sym) {
        use TokenKind::*;
        let (kind, length) = match (self.peek_byte(0), self.peek_byte(1)) {
            (b'r', b'"' | b'#') => return self.scan_raw_string(),
            (b'f', quote @ (b'"' | b'\'')) => return self.scan_interpolation_start(quote),
            (b'a'..=b'z' | b'A'..=b'Z' | b'_', _) => return self.scan_word(),
            (b'0'..=b'9', _) => return self.scan_number(),
            (quote @ (b'"' | b'\''), _) => return self.scan_string(quote),
            (b'(', _) => (LParen, 1),
            (b')', _) => (RParen, 1),
            (b'[', _) => (LBracket, 1),
            (b']', _) => (RBracket, 1),
            (b'{', _) => (LBrace, 1),
            (b'}', _) => (RBrace, 1),
            (b',', _) => (Comma, 1),
            (b';', _) => (Semicolon, 1),
            (b'@', _) => (At, 1),
            (b'^', _) => (Caret, 1),
            (b'~', _) => (Tilde, 1),
            (b':', b':') => (ColonColon, 2),
            (b':', _) => (Colon, 1),
            (b'.', b'.') => (DotDot, 2),
            (b'.', _) => (Dot, 1),
            (b'?', b'.') => (QuestionDot, 2),
            (b'?', b'?') => (QuestionQuestion, 2),
            (b'?', _) => (Question, 1),
            (b'=', b'=') => (Eq, 2),
            (b'=', b'>') => (FatArrow, 2),
            (b'=', _) => (Assign, 1),
            (b'+', b'=') => (PlusAssign, 2),
            (b'+', _) => (Plus, 1),
            (b'-', b'=') => (MinusAssign, 2),
            (b'-', _) => (Minus, 1),
            (b'*', b'=') => (StarAssign, 2),
            (b'*', _) => (Star, 1),
            (b'/', b'=') => (SlashAssign, 2),
            (b'/', _) => (Slash, 1),
            (b'%', b'{') => (PercentBrace, 2),
            (b'%', _) => (Percent, 1),
            (b'<', b'<') => (Shl, 2),
            (b'<', b'=') => (Le, 2),
            (b'<', _) => (Lt, 1),
            (b'>', b'>') => (Shr, 2),
            (b'>', b'=') => (Ge, 2),
            (b'>', _) => (Gt, 1),
            (b'!', b'=') => (Ne, 2),
            (b'!', _) => (Bang, 1),
            (b'&', b'&') => (AmpAmp, 2),
            (b'&', _) => (Amp, 1),
            (b'|', b'|') => (BarBar, 2),
            (b'|', b'>') => (Pipe, 2),
            (b'|', _) => (Bar, 1),
            _ => return self.scan_other(),
        };
        self.offset += length;
        (kind, word::EMPTY)
    }

    #[cold]
    fn scan_other(&mut self) -> (TokenKind, Sym) {
        let Some(unexpected) = self.peek_char() else { return (TokenKind::End, word::EMPTY) };
        if unicode_ident::is_xid_start(unexpected) {
            return self.scan_word();
        }
        let escaped_text = unexpected.escape_debug();
        let mut error = Diagnostic::error(format!(
            "unexpected character `{escaped_text}` (U+{:04X})",
            unexpected as u32
        ));
        if matches!(unexpected, '“' | '”' | '‘' | '’' | '`') {
            error = error.help("strings are written between straight quotes, `\"` or `'`");
        } else if unexpected == '\u{feff}' {
            error = error.help("this is a byte order mark, as joining two files leaves; delete it");
        }
        self.diagnostics.add_diagnostic(self.peek_span(unexpected.len_utf8()), error);
        self.offset += unexpected.len_utf8();
        (TokenKind::Invalid, word::EMPTY)
    }

    fn skip_ascii_word(&mut self) {
        while self.peek_byte(0).is_ascii_alphanumeric() || self.peek_byte(0) == b'_' {
            self.offset += 1;
        }
    }

    fn scan_word(&mut self) -> (TokenKind, Sym) {
        let start = self.offset;
        self.skip_ascii_word();
        if !self.peek_byte(0).is_ascii() {
            while let Some(character) =
                self.peek_char().filter(|&c| unicode_ident::is_xid_continue(c))
            {
                self.offset += character.len_utf8();
            }
        }
        (TokenKind::Word, self.symbols.intern(&self.text[start..self.offset]))
    }

    /// Consumes a number without evaluating it, because it may be part of a module name.
    fn scan_number(&mut self) -> (TokenKind, Sym) {
        let start = self.offset;
        let is_decimal =
            !(self.peek_byte(0) == b'0' && matches!(self.peek_byte(1), b'x' | b'X' | b'b' | b'B'));
        self.skip_ascii_word();
        if is_decimal && self.peek_byte(0) == b'.' && self.peek_byte(1).is_ascii_digit() {
            self.offset += 1;
            self.skip_ascii_word();
        }
        let after_exponent = is_decimal && self.text[..self.offset].ends_with(['e', 'E']);
        if after_exponent
            && matches!(self.peek_byte(0), b'+' | b'-')
            && self.peek_byte(1).is_ascii_digit()
        {
            // The `e` that ends `isize` and `usize` starts no exponent.
            if !self.text[..self.offset].ends_with("size") {
                self.offset += 1;
                self.skip_ascii_word();
            }
        }
        (TokenKind::Number, self.symbols.intern(&self.text[start..self.offset]))
    }

    fn scan_raw_string(&mut self) -> (TokenKind, Sym) {
        let hash_count =
            self.text[self.offset + 1..].bytes().take_while(|&byte| byte == b'#').count();
        if self.peek_byte(1 + hash_count) != b'"' {
            return self.scan_word();
        }
        match self.scan_delimited(
            hash_count + 2,
            &format!("\"{}", "#".repeat(hash_count)),
            "string",
        ) {
            Some((start, end)) => (TokenKind::Str, self.symbols.intern(&self.text[start..end])),
            None => (TokenKind::Invalid, word::EMPTY),
        }
    }
}
