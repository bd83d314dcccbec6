//! `--dump-dot`: one Graphviz graph for each function.

use super::lines::{FunctionPrinter, Line, SourceLines, truncate_with_ellipsis};
use crate::mir::{Block, Module, Terminator};

/// Graphviz cannot lay output a very wide node, nor read a very long string.
const MAX_LABEL_CHARACTERS: usize = 160;

/// Formats `module` as Graphviz graphs. `read_source` returns the text of one of the module's
/// `files`, or `None` if it is unavailable.
pub fn to_dot(module: &Module, read_source: impl FnMut(&str) -> Option<String>) -> String {
    let source_lines = SourceLines::new(module, read_source);
    let mut output = String::new();
    for (index, function) in module.functions.iter().enumerate() {
        let printer = FunctionPrinter::new(function, &module.interner, &source_lines);
        let title = escape_label(&printer.format_signature());
        output += &format!("digraph function{index} {{\n");
        output += &format!("  graph [label=\"{title}\", labelloc=t, fontname=monospace];\n");
        output += "  node [shape=box, fontname=monospace, fontsize=10];\n";
        output += "  edge [fontname=monospace, fontsize=9];\n";
        for block in &function.blocks {
            output += &format!("  {0} [label=\"{0}:\\l\"", block.id);
            for line in printer.format_block(block) {
                let (prefix, text) = match line {
                    Line::Source(text) => ("// ", text),
                    Line::Code(text) => ("", text),
                };
                output += &format!("\n    + \"  {prefix}{}\\l\"", escape_label(&text));
            }
            output += "];\n";
            output += &format_edges(block);
        }
        output += "}\n";
    }
    output
}

fn format_edges(block: &Block) -> String {
    let edge = |to, style| format!("  {} -> {to}{style};\n", block.id);
    let mut edges = match block.terminator {
        Terminator::Jump { target } => edge(target, ""),
        Terminator::Branch { then, otherwise, .. } => {
            edge(then, " [label=\" then\"]") + &edge(otherwise, " [label=\" else\"]")
        }
        Terminator::Ret { .. } | Terminator::Unreachable => String::new(),
    };
    edges
        .extend(block.handler().map(|to| edge(to, " [label=\" error\", style=dashed, color=red]")));
    edges
}

/// Truncates `text`, and escapes what a label would interpret: `\N` and similar sequences, and
/// HTML entities.
fn escape_label(text: &str) -> String {
    let text = truncate_with_ellipsis(text, MAX_LABEL_CHARACTERS);
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
