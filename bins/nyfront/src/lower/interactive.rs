//! The code that differs in a program of the REPL: its entry function, the names of generated
//! classes, and the checks for Ctrl-C.

use mir_schema::Name as MirName;
use mir_schema::mir::{Const, ValueId};

use super::emit::NO_SPAN;
use super::{ENTRY_FUNCTION_NAME, Lowerer};
use crate::diagnostic::{Diagnostic, Severity};
use crate::modules::FileId;
use crate::source::Span;
use crate::syntax::ast::{Ident, Item, ItemKind, StmtKind};

pub(super) const CALL_INTERRUPT_CHECK: &str = "nyash.interrupt.call";
pub(super) const LOOP_INTERRUPT_CHECK: &str = "nyash.interrupt.loop";

impl Lowerer<'_, '_> {
    /// Defines the entry function, which runs `input` and the files that it imports first.
    pub(super) fn lower_input_entry(&mut self, input: FileId) {
        // A value of a predefined enum may exist although no remaining code mentions it.
        self.used_enums.fill(true);
        let load_order = &self.program.module_graph.load_order;
        // These functions are never called. They define the closures that earlier inputs created.
        for &file in load_order.iter().filter(|&&file| file < input) {
            let name = format!("<top level {file}>");
            self.define_top_level_function(&name, |this| this.lower_file_statements(file, None));
        }
        self.define_top_level_function(ENTRY_FUNCTION_NAME, |this| {
            this.file = input;
            // A suspended task would resume in a program that has been replaced.
            this.with_task_scope(Span::default(), |this| {
                this.initialize_new_static_boxes(input);
                for &file in load_order.iter().filter(|&&file| file > input) {
                    this.lower_file_statements(file, None);
                }
                this.lower_input_statements(input);
            });
        });
    }

    /// If `input` ends with an expression, also prints its value unless that is null.
    fn lower_input_statements(&mut self, input: FileId) {
        let has_value = matches!(
            self.program.module_graph.files[input].ast.items.last(),
            Some(Item { kind: ItemKind::Stmt(last), .. })
                if matches!(last.kind, StmtKind::Expr(_) | StmtKind::Handled(..))
        );
        if !has_value {
            return self.lower_file_statements(input, None);
        }
        let (result, end) = (self.function.ssa.create_variable(), self.create_label());
        let null = self.emit_null();
        self.function.ssa.write_variable(result, null);
        self.lower_file_statements(input, Some(result));
        let value = self.function.ssa.read_variable(result);
        let (is_null, not_null) =
            (self.emit_equals_constant(NO_SPAN, value, Const::Null), self.create_label());
        self.function.ssa.branch(is_null, end, not_null);
        self.function.ssa.enter_block(not_null);
        let text = self.emit_extern_call(NO_SPAN, self.intern("inspect"), vec![value]);
        self.emit_extern_call(NO_SPAN, self.intern("print"), vec![text]);
        self.function.ssa.enter_block(end);
    }

    /// Reports `error` for a call of an unknown function. Inside a function of an input it is a warning
    /// and raises NameError, because a later input may define the callee.
    #[cold]
    pub(super) fn report_missing_function(&mut self, span: Span, error: Diagnostic) -> ValueId {
        if self.function.is_top_level || !self.program.module_graph.is_input(self.file) {
            return self.emit_error_and_recover(span, error);
        }
        self.emit_diagnostic(span, Diagnostic { severity: Severity::Warning, ..error.clone() });
        self.emit_raise(span, "NameError", &error.message)
    }

    /// In a program of the REPL, calls the built-in `check`, which raises after a Ctrl-C.
    pub(super) fn emit_interrupt_check(&mut self, span: Span, check: &str) {
        if self.program.module_graph.inputs.is_some() {
            self.emit_extern_call(span, self.intern(check), Vec::new());
        }
    }

    /// Returns the MIR name of the closure or cell `name`, which `number` makes unique. The REPL uses
    /// the source position instead, because later inputs do not change it.
    pub(super) fn intern_generated_name(
        &mut self,
        prefix: &str,
        name: Ident,
        number: usize,
    ) -> MirName {
        let text = self.get_symbol_text(name.sym);
        if self.program.module_graph.inputs.is_none() {
            return self.intern(&format!("<{prefix}{text} {number}>"));
        }
        let (file, offset) = (self.file, name.span.start);
        let count = self.generated_name_counts.entry((file, offset)).or_default();
        *count += 1;
        self.program.interner.intern(&format!("<{prefix}{text} {file}:{offset}:{count}>"))
    }
}
