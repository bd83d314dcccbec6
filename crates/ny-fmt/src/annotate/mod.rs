//! Derives the roles of tokens from the syntax tree.
//!
//! Types are not visited: their tokens have the layout of tokens without a role. The recursion is
//! bounded, because the parser limits the depth of the tree.

mod expr;
mod item;
mod stmt;

use nyfront::source::{SourceFile, Span};
use nyfront::syntax::ast::{Ident, Item};
use nyfront::syntax::token::{Token, TokenKind};

use crate::roles::{Role, RoleTable};

/// `tokens` and `items` must be the result of parsing `source` without errors.
pub fn compute_roles(source: &SourceFile, tokens: &[Token], items: &[Item]) -> RoleTable {
    let mut annotator = Annotator { source, tokens, roles: RoleTable::new(source.text().len()) };
    annotator.visit_items(items);
    annotator.roles
}

struct Annotator<'s> {
    source: &'s SourceFile,
    tokens: &'s [Token],
    roles: RoleTable,
}

impl<'s> Annotator<'s> {
    fn mark_element(&mut self, span: Span) {
        self.roles.add(span.start, Role::ElementStart);
    }

    /// Removes the spaces within `name`, which may consist of several tokens.
    fn mark_module_name(&mut self, name: Ident) {
        self.roles.add_range(name.span.start + 1..name.span.end, Role::Attached);
    }

    /// Returns the tokens that start before `offset`, and the remaining tokens.
    fn split_tokens(&self, offset: u32) -> (&'s [Token], &'s [Token]) {
        self.tokens.split_at(self.tokens.partition_point(|token| token.span.start < offset))
    }

    /// Adds `role` to the first token of `kind` after `span`.
    fn mark_next(&mut self, span: Span, kind: TokenKind, role: Role) {
        if let Some(token) = self.split_tokens(span.end).1.iter().find(|it| it.kind == kind) {
            self.roles.add(token.span.start, role);
        }
    }

    /// Adds `role` to the last token before `span` that `is_match` accepts.
    fn mark_previous(&mut self, span: Span, is_match: impl Fn(&Token) -> bool, role: Role) {
        if let Some(token) = self.split_tokens(span.start).0.iter().rfind(|it| is_match(it)) {
            self.roles.add(token.span.start, role);
        }
    }
}
