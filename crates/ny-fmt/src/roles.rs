//! The syntactic roles of tokens whose kind does not determine their layout.

use std::ops::Range;

use nyfront::syntax::token::{Token, TokenKind};

#[derive(Clone, Copy)]
pub enum Role {
    /// Starts an item, a member, a statement or an element of a list.
    ElementStart,
    /// Starts an item, a member or a statement that follows another, other than a rune.
    Successor,
    /// Starts an expression or a parenthesised header, so `(` is not a call, nor `[` an index.
    OperandStart,
    /// An infix operator, or part of `? :`. Without this role, `-` is a sign, `<` and `>` enclose
    /// type arguments, `?` is a suffix, and `:` follows a label.
    Infix,
    /// No space precedes it.
    Attached,
    /// The `{` of a map literal.
    MapBrace,
    /// The `{` that ends the header of a statement or a declaration.
    BodyBrace,
}

/// The roles of the tokens of one file, indexed by the byte offset at which a token starts.
pub struct RoleTable {
    masks: Vec<u8>,
}

impl RoleTable {
    pub fn new(text_length: usize) -> Self {
        Self { masks: vec![0; text_length + 1] }
    }

    pub fn add(&mut self, offset: u32, role: Role) {
        self.masks[offset as usize] |= 1 << role as u8;
    }

    /// Adds `role` to every token that starts within `offsets`.
    pub fn add_range(&mut self, offsets: Range<u32>, role: Role) {
        offsets.for_each(|offset| self.add(offset, role));
    }

    pub fn annotate(&self, token: Token) -> AnnotatedToken {
        AnnotatedToken { token, mask: self.masks[token.span.start as usize] }
    }
}

#[derive(Clone, Copy)]
pub struct AnnotatedToken {
    pub token: Token,
    mask: u8,
}

impl AnnotatedToken {
    pub fn kind(self) -> TokenKind {
        self.token.kind
    }

    pub fn has_role(self, role: Role) -> bool {
        self.mask & (1 << role as u8) != 0
    }

    pub fn is_opening_bracket(self) -> bool {
        self.kind().bracket_depth_delta() > 0
    }

    pub fn is_closing_bracket(self) -> bool {
        self.kind().bracket_depth_delta() < 0
    }
}
