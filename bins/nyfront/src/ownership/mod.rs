//! Reports reads of a local after its `move` or `release`.
//!
//! The check follows the control flow of the syntax tree instead of the generated code. Lowering
//! shares cleanup blocks between exits, which adds paths that no run can take.

mod graph;
mod walk;

use crate::collector::DiagnosticCollector;
use crate::declare::Program;
use crate::diagnostic::{Diagnostic, Lint};
use crate::resolve::Resolution;
use graph::AccessKind;

pub fn check_ownership(
    program: &Program,
    resolution: &Resolution,
    diagnostics: &mut DiagnosticCollector,
) {
    for (file, module) in program.module_graph.files.iter().enumerate() {
        if !module.ast.summary.has_move_or_release {
            continue;
        }
        let graph = walk::build_access_graph(&module.ast, file, resolution);
        let mut diagnostics = diagnostics.in_file(&module.source);
        let mut reads = graph.find_invalid_reads();
        reads.sort_by_key(|(name, cause)| (name.span.start, std::cmp::Reverse(cause.kind)));
        reads.dedup_by_key(|(name, _)| name.span);
        for (name, cause) in reads {
            let text = program.get_symbol_text(name.sym);
            let line = module.source.get_line_column(cause.name.span.start).line;
            let diagnostic = if cause.kind == AccessKind::Release {
                Diagnostic::error(format!("`{text}` is read after its release on line {line}"))
                    .help("assign it again first, or release it later")
            } else {
                Diagnostic::warning(
                    Lint::ReadAfterMove,
                    format!("`{text}` is read after its move on line {line}"),
                )
                .help("it still refers to the same value; write `share` or `copy` instead")
            };
            diagnostics.add_diagnostic(name.span, diagnostic);
        }
    }
}
