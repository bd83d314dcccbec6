//! The properties that hold for every input without syntax errors.

use ny_fmt::format_source;
use nyfront::DiagnosticCollector;
use nyfront::source::SourceFile;
use nyfront::syntax::symbol::SymbolTable;
use nyfront::syntax::{Arena, parse_file};

/// Formats `text`, and asserts that this is idempotent and keeps the comments and the syntax tree.
/// Returns `None` if `text` has syntax errors. `name` identifies it in a failure message.
pub fn format_and_verify(name: &str, text: &str) -> Option<String> {
    let formatted = format_source(text).ok()?;
    // With one symbol table, equal text has equal symbols in both trees.
    let arena = Arena::new();
    let mut symbols = SymbolTable::new(&arena);
    let (tree, comments) = describe_syntax(text, &mut symbols);
    let (formatted_tree, formatted_comments) = describe_syntax(&formatted, &mut symbols);
    assert!(tree == formatted_tree, "{name}: the syntax tree differs in:\n{formatted}");
    assert_eq!(comments, formatted_comments, "{name}: the comments differ");
    assert_eq!(format_source(&formatted).unwrap(), formatted, "{name}: not idempotent");
    Some(formatted)
}

/// Returns the syntax tree of `text` without spans, and the trimmed lines of its comments.
fn describe_syntax(text: &str, symbols: &mut SymbolTable) -> (String, Vec<String>) {
    let source = SourceFile::new("test.nyash".into(), text.into()).unwrap();
    let file = parse_file(&source, symbols, &mut DiagnosticCollector::default());
    let tree = format!("{:?}", file.items);
    let mut parts = tree.split("Span {");
    let prefix = parts.next().into_iter();
    let tree = prefix.chain(parts.map(|part| part.split_once('}').unwrap().1)).collect();
    let lines = file.comments.iter().flat_map(|it| source.get_span_text(it.span).lines());
    (tree, lines.map(|line| line.trim().to_owned()).collect())
}
