//! A recursive-descent parser that returns a tree together with its errors.
//!
//! Invariant: a `ParseError` means that a diagnostic has been reported. The enclosing statement,
//! member or item becomes an `Error` node and parsing resumes at the next one, so one run reports
//! several errors.

mod expr;
mod extern_block;
mod interpolation;
mod item;
mod member;
mod ownership;
mod primary;
mod signature;
mod stmt;
mod suggestions;
mod unsupported;

use super::ast::{File, FileSummary, Ident};
use super::lexer::tokenize;
use super::symbol::{Sym, SymbolTable, word};
use super::token::{Token, TokenKind};
use crate::collector::{DiagnosticCollector, FileDiagnostics};
use crate::diagnostic::Diagnostic;
use crate::source::{SourceFile, Span};

/// The maximum nesting depth of blocks, expressions and types. It bounds the stack use of every
/// tree traversal.
pub const MAX_NESTING: usize = 256;

/// Parses `source`. Always returns a tree, and adds the syntax errors to `diagnostics`.
pub fn parse_file<'a>(
    source: &SourceFile,
    symbols: &mut SymbolTable<'a>,
    diagnostics: &mut DiagnosticCollector,
) -> File<'a> {
    parse_file_with_tokens(source, symbols, diagnostics).0
}

/// Like [`parse_file`], but also returns the tokens, the last of which is [`TokenKind::End`].
pub fn parse_file_with_tokens<'a>(
    source: &SourceFile,
    symbols: &mut SymbolTable<'a>,
    diagnostics: &mut DiagnosticCollector,
) -> (File<'a>, Vec<Token>) {
    let mut diagnostics = diagnostics.in_file(source);
    let (tokens, comments) = tokenize(symbols, &mut diagnostics);
    let mut parser = Parser {
        token: tokens[0],
        tokens,
        position: 0,
        depth: 0,
        is_before_block: false,
        is_before_handlers: false,
        unexpected_token_position: None,
        suppress_errors: false,
        receiver_fields: Vec::new(),
        constructed_parents: Vec::new(),
        summary: FileSummary::default(),
        symbols,
        diagnostics,
    };
    (File { items: parser.items(), comments, summary: parser.summary }, parser.tokens)
}

struct ParseError;

type ParseResult<T> = Result<T, ParseError>;

struct Parser<'p, 'a> {
    tokens: Vec<Token>,
    position: usize,
    /// A copy of `tokens[position]`.
    token: Token,
    depth: usize,
    /// A block follows the current expression, as after `if`, so a `{` does not continue it.
    is_before_block: bool,
    /// A `catch` after the current expression belongs to an enclosing construct.
    is_before_handlers: bool,
    /// The last token that was reported as unexpected. No token is reported twice.
    unexpected_token_position: Option<usize>,
    /// The parser skipped to the end of the file, so any further error would be spurious.
    suppress_errors: bool,
    receiver_fields: Vec<Sym>,
    constructed_parents: Vec<Sym>,
    summary: FileSummary,
    symbols: &'p mut SymbolTable<'a>,
    diagnostics: FileDiagnostics<'p>,
}

impl<'a> Parser<'_, 'a> {
    fn peek(&self, lookahead: usize) -> Token {
        self.tokens[(self.position + lookahead).min(self.tokens.len() - 1)]
    }

    fn seek(&mut self, position: usize) {
        self.position = position.min(self.tokens.len() - 1);
        self.token = self.tokens[self.position];
    }

    fn bump(&mut self) -> Token {
        let token = self.token;
        self.seek(self.position + 1);
        token
    }

    /// Returns the range from the start of `first` to the end of the last consumed token.
    fn get_range_from(&self, first: Span) -> Span {
        // The kinds differ after `eat_closing_angle` has consumed half of the current token.
        let end = if self.token.kind == self.tokens[self.position].kind {
            self.tokens[self.position.saturating_sub(1)].span.end
        } else {
            self.token.span.start + 1
        };
        Span { start: first.start, end }
    }

    fn is_at(&self, kind: TokenKind) -> bool {
        self.token.kind == kind
    }

    fn is_word(&self, sym: Sym) -> bool {
        self.token.is_word(sym)
    }

    fn peek_word(&self, lookahead: usize) -> Option<Sym> {
        let token = self.peek(lookahead);
        (token.kind == TokenKind::Word).then_some(token.sym)
    }

    fn is_name_at(&self, lookahead: usize) -> bool {
        self.peek_word(lookahead).is_some_and(|sym| !sym.is_reserved())
    }

    /// Returns `true` if the next token has `kind` and is on the line of the current token.
    fn is_followed_by(&self, kind: TokenKind) -> bool {
        let next = self.peek(1);
        next.kind == kind && !next.starts_line
    }

    fn is_followed_by_name(&self) -> bool {
        self.is_followed_by(TokenKind::Word) && self.is_name_at(1)
    }

    fn eat(&mut self, kind: TokenKind) -> bool {
        let found = self.is_at(kind);
        if found {
            self.bump();
        }
        found
    }

    fn eat_word(&mut self, sym: Sym) -> bool {
        self.is_word(sym) && self.eat(TokenKind::Word)
    }

    fn expect(&mut self, kind: TokenKind) -> ParseResult<Token> {
        if self.is_at(kind) {
            Ok(self.bump())
        } else {
            Err(self.report_expected(kind.description()))
        }
    }

    fn expect_word(&mut self, sym: Sym) -> ParseResult<()> {
        if self.eat_word(sym) {
            return Ok(());
        }
        Err(self.report_expected(&format!("`{}`", self.symbols.text(sym))))
    }

    fn take_name(&mut self) -> Ident {
        let token = self.bump();
        Ident { sym: token.sym, span: token.span }
    }

    fn name(&mut self) -> ParseResult<Ident> {
        if self.is_name_at(0) { Ok(self.take_name()) } else { Err(self.report_expected("a name")) }
    }

    /// Parses the name of a member, which may be a reserved word.
    fn member_name(&mut self) -> ParseResult<Ident> {
        if self.is_at(TokenKind::Word) {
            Ok(self.take_name())
        } else {
            Err(self.report_expected("a name"))
        }
    }

    fn name_list(&mut self) -> ParseResult<&'a [Ident]> {
        self.separated_list(TokenKind::Comma, Self::name)
    }

    #[cold]
    fn report_expected(&mut self, description: &str) -> ParseError {
        let previous = self.tokens[self.position.saturating_sub(1)];
        let at_end = self.is_at(TokenKind::End);
        if self.unexpected_token_position.replace(self.position) == Some(self.position)
            || self.is_at(TokenKind::Invalid)
            || (at_end && previous.kind == TokenKind::Invalid)
        {
            return ParseError;
        }
        let text = self.symbols.text(self.token.sym);
        let found = match self.token.kind {
            TokenKind::Word if self.token.sym.is_reserved() => {
                format!("the reserved word `{text}`")
            }
            TokenKind::Word | TokenKind::Number => format!("`{text}`"),
            other => other.description().to_owned(),
        };
        let mut error = Diagnostic::error(format!("expected {description}, found {found}"));
        error.help = self.suggest_fix().map(String::from);
        self.report_error(if at_end { previous.span } else { self.token.span }, error)
    }

    #[cold]
    fn report_error(&mut self, span: Span, error: Diagnostic) -> ParseError {
        if !self.suppress_errors {
            self.diagnostics.add_diagnostic(span, error);
            self.suppress_errors = self.is_at(TokenKind::End);
        }
        ParseError
    }

    /// Calls `parse` one nesting level deeper. Fails at [`MAX_NESTING`].
    fn parse_nested<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<T> {
        if self.depth == MAX_NESTING {
            return Err(self.report_nesting_limit());
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    #[cold]
    fn report_nesting_limit(&mut self) -> ParseError {
        let span = self.token.span;
        self.seek(usize::MAX);
        let error =
            Diagnostic::error(format!("this is nested more than {MAX_NESTING} levels deep"));
        self.report_error(span, error.help("move the inner part to a function or a local"))
    }

    fn with_block_context<T>(&mut self, value: bool, parse: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.is_before_block, value);
        let result = self.with_handler_context(false, parse);
        self.is_before_block = outer;
        result
    }

    fn with_handler_context<T>(&mut self, value: bool, parse: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.is_before_handlers, value);
        let result = parse(self);
        self.is_before_handlers = outer;
        result
    }

    fn alloc<T>(&self, node: T) -> &'a T {
        self.symbols.arena.alloc(node)
    }

    fn alloc_slice<T: Copy>(&self, nodes: &[T]) -> &'a [T] {
        self.symbols.arena.alloc_slice_copy(nodes)
    }

    /// Parses elements between the brackets `open` and `close`. Commas are optional.
    fn delimited_list<T: Copy>(
        &mut self,
        (open, close): (TokenKind, TokenKind),
        mut element: impl FnMut(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<&'a [T]> {
        let opening = self.expect(open)?;
        let mut elements = SmallList::new();
        while !self.eat(close) {
            if self.is_at(TokenKind::End) {
                return Err(self.report_unclosed(opening));
            }
            let is_past_list_end = self.token.kind.bracket_depth_delta() < 0
                || (self.token.starts_line && self.is_at_statement_keyword());
            if is_past_list_end && close != TokenKind::RBrace {
                return Err(self.report_expected(close.description()));
            }
            elements.push(self.with_block_context(false, &mut element)?);
            self.eat(TokenKind::Comma);
        }
        Ok(self.alloc_slice(&elements))
    }

    fn separated_list<T: Copy>(
        &mut self,
        separator: TokenKind,
        mut element: impl FnMut(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<&'a [T]> {
        let mut elements = SmallList::new();
        loop {
            elements.push(element(self)?);
            if !self.eat(separator) {
                return Ok(self.alloc_slice(&elements));
            }
        }
    }

    #[cold]
    fn report_unclosed(&mut self, opening: Token) -> ParseError {
        if self.tokens[self.position.saturating_sub(1)].kind == TokenKind::Invalid {
            return ParseError;
        }
        let likely_unclosed = (opening.kind == TokenKind::LBrace && !self.suppress_errors)
            .then(|| self.find_outdented_brace());
        let opening = likely_unclosed.flatten().unwrap_or(opening);
        let error =
            Diagnostic::error(format!("this {} is never closed", opening.kind.description()));
        self.report_error(opening.span, error)
    }

    /// Parses `{`, then calls `element` until the matching `}`. `element` must consume a token.
    fn parse_braced(&mut self, mut element: impl FnMut(&mut Self)) -> ParseResult<()> {
        let opening = self.expect(TokenKind::LBrace)?;
        self.parse_nested(|parser| {
            while !parser.eat(TokenKind::RBrace) {
                if parser.is_at(TokenKind::End) {
                    return Err(parser.report_unclosed(opening));
                }
                parser.with_block_context(false, &mut element);
            }
            Ok(())
        })
    }

    /// Parses one statement, member or item. After an error, skips to the next one.
    fn parse_with_recovery<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<T> {
        let start = self.position;
        parse(self).inspect_err(|_| self.synchronize(start))
    }

    #[cold]
    fn synchronize(&mut self, start: usize) {
        let get_brace_delta = |token: &Token| match token.kind {
            TokenKind::LBrace | TokenKind::PercentBrace | TokenKind::InterpolationStart => 1,
            TokenKind::RBrace | TokenKind::InterpolationEnd => -1,
            _ => 0,
        };
        if self.diagnostics.is_full() {
            self.seek(usize::MAX);
        } else if self.position == start {
            self.bump();
        }
        let mut open: i32 = self.tokens[start..self.position].iter().map(get_brace_delta).sum();
        while !self.is_at(TokenKind::End) {
            let is_continuation =
                !self.is_at(TokenKind::Word) || matches!(self.token.sym, word::ELSE | word::CATCH);
            if open <= 0
                && (self.is_at(TokenKind::RBrace) || (self.token.starts_line && !is_continuation))
            {
                return;
            }
            open += get_brace_delta(&self.bump());
        }
        self.suppress_errors = true;
    }

    /// Returns the lookahead of the token that follows the bracket group opened at `lookahead`.
    fn find_bracket_end(&self, lookahead: usize) -> usize {
        let mut depth = 0;
        let inside = self.tokens[self.position..].iter().skip(lookahead).take_while(|token| {
            depth += token.kind.bracket_depth_delta();
            depth > 0
        });
        lookahead + inside.count() + 1
    }

    /// Searches from `lookahead` for a token outside brackets that `is_match` accepts, and returns
    /// its lookahead. Stops at a token that `is_boundary` accepts, and at the end of the statement.
    fn find_token_ahead(
        &self,
        mut lookahead: usize,
        is_match: impl Fn(Token) -> bool,
        is_boundary: impl Fn(Token) -> bool,
    ) -> Option<usize> {
        /// Keeps the total time linear for a line that needs many such searches.
        const MAX_LOOKAHEAD: usize = 256;
        for _ in 0..MAX_LOOKAHEAD {
            let token = self.peek(lookahead);
            if is_match(token) {
                return Some(lookahead);
            }
            if is_boundary(token)
                || token.kind.bracket_depth_delta() < 0
                || token.kind == TokenKind::Semicolon
            {
                break;
            }
            lookahead = self.find_bracket_end(lookahead);
        }
        None
    }
}

type SmallList<T> = smallvec::SmallVec<T, 4>;

const PARENS: (TokenKind, TokenKind) = (TokenKind::LParen, TokenKind::RParen);
const BRACKETS: (TokenKind, TokenKind) = (TokenKind::LBracket, TokenKind::RBracket);
const BRACES: (TokenKind, TokenKind) = (TokenKind::LBrace, TokenKind::RBrace);
