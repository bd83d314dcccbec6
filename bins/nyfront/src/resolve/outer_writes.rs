//! Finds the writes to outer state in the function of a `parallelMap`, which its workers would lose.

use foldhash::HashMap;

use super::{Body, LocalId, Resolver};
use crate::declare::{Definition, FunctionId};
use crate::diagnostic::Diagnostic;
use crate::modules::FileId;
use crate::syntax::ast::{Expr, ExprKind, Ident};
use crate::syntax::symbol::word;

/// The first assignment in a function to a variable that it does not declare.
type OuterAssignment = Option<(FileId, Ident)>;

#[derive(Default)]
pub(super) struct OuterWrites {
    /// One entry for each enclosing closure.
    open_closures: Vec<OuterAssignment>,
    /// That of the closure that has ended last.
    latest_closure: OuterAssignment,
    /// That of the closure with which a local is declared.
    locals: HashMap<LocalId, (FileId, Ident)>,
    functions: HashMap<FunctionId, (FileId, Ident)>,
    /// The names that are passed to `parallelMap`.
    transforms: Vec<(FileId, Ident)>,
}

impl OuterWrites {
    pub fn enter_closure(&mut self) {
        self.open_closures.push(None);
    }

    pub fn exit_closure(&mut self) {
        self.latest_closure = self.open_closures.pop().flatten();
    }

    /// Records that `local` is declared with the closure that has ended last.
    pub fn bind_latest_closure(&mut self, local: LocalId) {
        self.locals.extend(self.latest_closure.map(|assignment| (local, assignment)));
    }
}

impl Resolver<'_, '_> {
    /// Records an assignment to `name`, which is a local of this closure depth or else a global.
    pub(super) fn record_assignment(&mut self, name: Ident, closure_depth: Option<usize>) {
        let writes = &mut self.outer_writes;
        for assignment in &mut writes.open_closures[closure_depth.unwrap_or(0)..] {
            assignment.get_or_insert((self.file, name));
        }
        if let (Body::Function(id), None) = (self.body, closure_depth) {
            writes.functions.entry(id).or_insert((self.file, name));
        }
    }

    /// Checks the first argument of a `parallelMap`, which has just been visited.
    pub(super) fn check_parallel_transform(&mut self, transform: &Expr) {
        let mut method_names = self.program.boxes.iter().flat_map(|info| info.methods.keys());
        match transform.kind {
            _ if method_names.any(|&(name, _)| name == word::PARALLEL_MAP) => {}
            ExprKind::Closure(_) => self.report_lost_assignment(self.outer_writes.latest_closure),
            ExprKind::Ident(sym) => {
                self.outer_writes.transforms.push((self.file, Ident { sym, span: transform.span }));
            }
            _ => {}
        }
    }

    /// Must follow the binding of every name.
    pub(super) fn check_named_transforms(&mut self) {
        for (file, name) in std::mem::take(&mut self.outer_writes.transforms) {
            let (resolution, writes) = (&self.resolution, &mut self.outer_writes);
            let assignment =
                match (resolution.find_local(file, name), resolution.find_definition(file, name)) {
                    (Some(id), _) if !resolution.locals[id].is_reassigned => {
                        writes.locals.remove(&id)
                    }
                    (_, Some(Definition::Function(id))) => writes.functions.remove(&id),
                    _ => None,
                };
            self.report_lost_assignment(assignment);
        }
    }

    fn report_lost_assignment(&mut self, assignment: OuterAssignment) {
        let Some((file, name)) = assignment else { return };
        let text = self.program.get_symbol_text(name.sym);
        let error = Diagnostic::error(format!(
            "the function of a `parallelMap` cannot assign `{text}`"
        ))
        .help("each worker has its own copy, so the write would be lost; return the value instead");
        self.program.module_graph.emit_diagnostic(self.diagnostics, file, name.span, error);
    }
}
