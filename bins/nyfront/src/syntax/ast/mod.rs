//! The syntax tree. Nodes are allocated in an arena and are `Copy`.
//!
//! The tree is faithful to the source: it keeps type annotations, contracts, modifiers and
//! syntactic sugar, in source order, whether or not they affect the generated code. Comments are in
//! a side table. Equivalent spellings (`loop` and `while`, `&&` and `and`, `0xff` and `255`)
//! produce the same node, and a tool reads the spelling from the source text. An item, member or
//! statement that fails to parse becomes an `Error` node. So does a missing operand or member name,
//! and the enclosing statement is kept.
//!
//! A field named `range` covers its whole node. A field named `span` covers the one token that
//! diagnostics and MIR positions refer to.
//!
//! Invariant: the depth of the tree is at most a small multiple of `MAX_NESTING`, so recursive
//! traversal is safe. Constructs that repeat without nesting (infix and postfix operators, `else
//! if`, `? :`) are flat lists.

mod body;
mod item;

pub use body::*;
pub use item::*;
