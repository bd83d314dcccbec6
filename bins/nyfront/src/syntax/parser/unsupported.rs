//! Rejects by name the Hakorune constructs that would otherwise parse as something else.

use super::{ParseError, ParseResult, Parser};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::Ident;
use crate::syntax::symbol::word;
use crate::syntax::token::TokenKind;

/// The words that can start the predicate of a `gate`.
const PREDICATE_WORDS: [&str; 7] = ["Build", "Feature", "Target", "Backend", "not", "all", "any"];

const GATE_HINT: &str = "there is no conditional compilation; keep one branch, or use `if`";

impl Parser<'_, '_> {
    /// Fails at `fastmem Contract { .. }`.
    pub(super) fn reject_fastmem(&mut self) -> ParseResult<()> {
        let is_region = self.is_word(word::FASTMEM)
            && (self.is_followed_by(TokenKind::LBrace)
                || (self.is_followed_by_name() && self.peek(2).kind == TokenKind::LBrace));
        if !is_region {
            return Ok(());
        }
        let error = Diagnostic::error("`fastmem` regions are not supported")
            .help("there is no raw memory access; use an ArrayBox or a BufferBox");
        Err(self.report_error(self.token.span, error))
    }

    /// Fails at `gate predicate { .. }`.
    pub(super) fn reject_gate(&mut self) -> ParseResult<()> {
        let is_gate = self.is_word(word::GATE)
            && self.is_followed_by(TokenKind::Word)
            && PREDICATE_WORDS.contains(&self.symbols.text(self.peek(1).sym))
            && matches!(self.peek(2).kind, TokenKind::Dot | TokenKind::LParen);
        if !is_gate {
            return Ok(());
        }
        let error = Diagnostic::error("`gate` is not supported").help(GATE_HINT);
        Err(self.report_error(self.token.span, error))
    }

    /// Reports `fini { .. }` among the members of a box.
    #[cold]
    pub(super) fn report_fini_member(&mut self) -> ParseError {
        let error = Diagnostic::error("a `fini` block is not supported as a member of a box")
            .help("declare the method `fini() { ... }`, and call it to finalise the box");
        self.report_error(self.token.span, error)
    }

    /// Fails if `name`, which follows `@rune`, is `Gate`.
    pub(super) fn reject_gate_rune(&mut self, name: Ident) -> ParseResult<()> {
        if name.sym != word::GATE_RUNE {
            return Ok(());
        }
        let error = Diagnostic::error("`@rune Gate` is not supported").help(GATE_HINT);
        Err(self.report_error(name.span, error))
    }
}
