//! Parses one file into a syntax tree. Independent of other files, name resolution and MIR.
//!
//! ```
//! use nyfront::source::SourceFile;
//! use nyfront::syntax::{self, Arena, symbol::SymbolTable};
//!
//! let source = SourceFile::new("app.nyash".into(), "print(1) // one".into()).unwrap();
//! let (arena, mut diagnostics) = (Arena::new(), nyfront::DiagnosticCollector::default());
//! let file = syntax::parse_file(&source, &mut SymbolTable::new(&arena), &mut diagnostics);
//! assert_eq!(source.get_span_text(file.items[0].range), "print(1)");
//! assert_eq!(source.get_span_text(file.comments[0].span), "// one");
//! ```

pub mod ast;
mod lexer;
mod number;
mod parser;
pub mod symbol;
pub mod token;

/// The allocator of syntax tree nodes and symbol text.
pub use bumpalo::Bump as Arena;

pub use parser::{MAX_NESTING, parse_file, parse_file_with_tokens};

/// Returns `true` if `text` can name a variable.
pub fn is_identifier(text: &str) -> bool {
    let is_reserved =
        symbol::SymbolTable::new(&Arena::new()).find(text).is_some_and(symbol::Sym::is_reserved);
    text.starts_with(|first| first == '_' || unicode_ident::is_xid_start(first))
        && text.chars().all(unicode_ident::is_xid_continue)
        && !is_reserved
}
