//! Suggests fixes for syntax errors.

use super::Parser;
use crate::foreign_syntax_hints;
use crate::syntax::symbol::word;
use crate::syntax::token::{Token, TokenKind};

const CLOSURE_HINT: &str = "a function as a value is written `fn(x) { x + 1 }`";

impl Parser<'_, '_> {
    /// Returns a hint for the current token, which is unexpected.
    pub(super) fn suggest_fix(&self) -> Option<&'static str> {
        let get_previous_token =
            |distance| self.position.checked_sub(distance).map(|index| self.tokens[index]);
        let previous = get_previous_token(1)?;
        let follows =
            |distance, sym| get_previous_token(distance).is_some_and(|it| it.is_word(sym));
        let adjacent_kind = previous.is_adjacent_to(self.token).then_some(previous.kind);
        Some(match (adjacent_kind, self.token.kind) {
            (_, TokenKind::DotDot) => "`..` may appear only in `loop i in a..b`",
            (Some(TokenKind::Plus), TokenKind::Plus) => "write `x += 1`",
            (Some(TokenKind::Star), TokenKind::Star) => "write `Math.pow(a, b)`",
            (Some(TokenKind::Eq | TokenKind::Ne), TokenKind::Assign) => {
                "`==` and `!=` are already strict"
            }
            (Some(TokenKind::Percent), TokenKind::Assign) => "write `x = x % y`",
            (_, TokenKind::FatArrow) if previous.kind == TokenKind::RParen => CLOSURE_HINT,
            (_, TokenKind::Colon | TokenKind::Word) if follows(2, word::BOX) => {
                "name parents with `box Child from Parent`"
            }
            (_, TokenKind::Word) if self.is_word(word::FUNCTION) => CLOSURE_HINT,
            (_, TokenKind::Word) if self.is_word(word::IF) => {
                "`if` is a statement; `c ? a : b` and `match` are expressions"
            }
            (_, TokenKind::Word) if follows(1, word::CATCH) => "write `catch (e)`",
            _ => {
                return foreign_syntax_hints::find_keyword_hint(
                    self.symbols.text(self.find_leading_keyword()?.sym),
                );
            }
        })
    }

    /// Returns the first word of the current line, unless it is used as a variable.
    fn find_leading_keyword(&self) -> Option<Token> {
        let index = self.tokens[..self.position].iter().rposition(|token| token.starts_line)?;
        let (first, second) = (self.tokens[index], self.tokens[index + 1]);
        let is_keyword =
            matches!(second.kind, TokenKind::Word | TokenKind::LParen | TokenKind::Number);
        (first.kind == TokenKind::Word && is_keyword && !self.token.starts_line).then_some(first)
    }

    /// Returns the first `{` whose block contains a line that is indented less than the line of the
    /// `{`. In a file that lacks a `}`, it is probably the unclosed one.
    pub(super) fn find_outdented_brace(&self) -> Option<Token> {
        let (mut open, mut indent) = (Vec::new(), 0);
        for &token in &self.tokens {
            if token.starts_line && token.kind != TokenKind::End {
                indent = self.diagnostics.source().get_line_column(token.span.start).column;
                if let Some(&(brace, _)) =
                    open.last().filter(|&&(_, brace_indent)| indent < brace_indent)
                {
                    return Some(brace);
                }
            }
            match token.kind {
                TokenKind::LBrace | TokenKind::PercentBrace => open.push((token, indent)),
                TokenKind::RBrace => drop(open.pop()),
                _ => {}
            }
        }
        None
    }
}
