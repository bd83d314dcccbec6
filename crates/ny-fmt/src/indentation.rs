//! Computes the indentation level of each line.
//!
//! An *element* is an item, a member, a statement or an element of a list. A line that starts one
//! is one level deeper than the line of the enclosing bracket, however many brackets that line
//! opens. A *continuation line* is one level deeper than the line on which its element starts.

use nyfront::syntax::symbol::word;
use nyfront::syntax::token::TokenKind::{self, *};

use crate::roles::{AnnotatedToken, Role};

/// An open bracket, or the file.
#[derive(Clone, Copy, Default)]
struct Scope {
    /// The level of a line that starts an element. The closing bracket is one level less.
    content_level: usize,
    /// The level at which the current element started.
    element_level: usize,
    /// Every comma ends an element. In a block, a comma continues a statement such as `local`.
    is_list: bool,
}

#[derive(Default)]
pub struct Indentation {
    scope: Scope,
    enclosing_scopes: Vec<Scope>,
    /// The level of the current line, or after a closing bracket, the level of that bracket.
    level: usize,
    previous_kind: Option<TokenKind>,
}

impl Indentation {
    /// Returns the level of a line that starts with `next`.
    pub fn get_line_level(&self, next: AnnotatedToken) -> usize {
        match next.kind() {
            _ if next.is_closing_bracket() => self.scope.content_level - 1,
            Comma | Semicolon | End => self.scope.content_level,
            _ if self.is_element_start(next) => self.scope.content_level,
            LBrace if next.has_role(Role::BodyBrace) => self.scope.element_level,
            LBrace if !next.has_role(Role::OperandStart) => self.level,
            Word if self.is_clause_keyword(next) => self.level,
            _ => self.scope.element_level + 1,
        }
    }

    /// Returns the level of a comment on its own line before `next`.
    pub fn get_comment_level(&self, next: AnnotatedToken) -> usize {
        self.get_line_level(next) + usize::from(next.is_closing_bracket())
    }

    /// Must be called once for every token, in order.
    pub fn advance(&mut self, token: AnnotatedToken) {
        if token.token.starts_line {
            self.level = self.get_line_level(token);
        }
        if self.is_element_start(token) {
            self.scope.element_level = self.level;
        }
        if token.is_opening_bracket() {
            if token.has_role(Role::BodyBrace) {
                self.level = self.scope.element_level;
            }
            self.enclosing_scopes.push(self.scope);
            self.scope = Scope {
                content_level: self.level + 1,
                element_level: self.level,
                is_list: matches!(token.kind(), LParen | LBracket),
            };
        } else if token.is_closing_bracket() {
            self.level = self.scope.content_level - 1;
            self.scope = self.enclosing_scopes.pop().expect("the parser matches every bracket");
        }
        self.previous_kind = Some(token.kind());
    }

    fn is_element_start(&self, next: AnnotatedToken) -> bool {
        next.has_role(Role::ElementStart)
            || (self.scope.is_list && matches!(self.previous_kind, Some(LParen | LBracket | Comma)))
    }

    /// Returns `true` if `next` adds a clause to the block that precedes it.
    fn is_clause_keyword(&self, next: AnnotatedToken) -> bool {
        use word::*;
        matches!(self.previous_kind, Some(RBrace | Semicolon))
            && matches!(next.token.sym, ELSE | CATCH | CLEANUP | FINALLY | AS)
    }
}
