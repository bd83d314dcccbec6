//! Lowers reads of and assignments to names. One that has no definition may be a built-in.

use mir_schema::Name as MirName;
use mir_schema::mir::{Const, Op, ValueId};

use super::Lowerer;
use super::emit::{NO_SPAN, OptionalSpan};
use crate::collector::DiagnosticPriority;
use crate::declare::{Definition, FunctionId, Item};
use crate::diagnostic::{Diagnostic, Lint, format_count};
use crate::foreign_syntax_hints;
use crate::source::Span;
use crate::syntax::ast::{Ident, StmtKind};
use crate::syntax::symbol::{Sym, word};

/// The hidden static box whose fields are the globals.
pub(super) const GLOBALS_BOX: &str = "<globals>";

impl<'a> Lowerer<'_, 'a> {
    pub(super) fn find_definition(&self, name: Ident) -> Option<Definition> {
        self.resolution.find_definition(self.file, name)
    }

    pub(super) fn find_item(&self, name: Ident) -> Option<Item> {
        self.find_definition(name)?.as_item()
    }

    pub(super) fn is_variable(&self, name: Ident) -> bool {
        self.find_local(name).is_some() || matches!(self.find_item(name), Some(Item::Global(_)))
    }

    pub(super) fn read_receiver(&mut self, span: impl OptionalSpan) -> ValueId {
        match (self.locals.receiver_index, span.into()) {
            (Some(local), _) => self.read_local(local),
            (None, Some(span)) => self
                .emit_error_and_recover(span, Diagnostic::error("`me` exists only inside a box")),
            (None, None) => unreachable!("generated members have a receiver"),
        }
    }

    fn emit_globals_instance(&mut self) -> ValueId {
        let box_type = self.intern(GLOBALS_BOX);
        self.emit_infallible(NO_SPAN, |dst| Op::StaticGet { dst, box_type })
    }

    fn emit_global_get(&mut self, span: impl OptionalSpan, field: MirName) -> ValueId {
        let receiver = self.emit_globals_instance();
        self.emit_infallible(span, |dst| Op::FieldGet { dst, receiver, field })
    }

    pub(super) fn emit_global_set(
        &mut self,
        span: impl OptionalSpan,
        field: MirName,
        value: ValueId,
    ) {
        let receiver = self.emit_globals_instance();
        self.function
            .ssa
            .emit(Op::FieldSet { receiver, field, value }, self.get_source_position(span));
    }

    /// Returns the field of the global `name`, which only generated code uses.
    pub(super) fn declare_hidden_global(&mut self, name: &str) -> MirName {
        let field = self.intern(name);
        let (fields, declared) = &mut self.hidden_globals;
        fields.extend(declared.insert(field).then_some(field));
        field
    }

    pub(super) fn get_hidden_global(&mut self, name: &str) -> ValueId {
        let field = self.declare_hidden_global(name);
        self.emit_global_get(NO_SPAN, field)
    }

    pub(super) fn set_hidden_global(&mut self, name: &str, value: Const) {
        let (field, value) = (self.declare_hidden_global(name), self.emit_constant(NO_SPAN, value));
        self.emit_global_set(NO_SPAN, field, value);
    }

    pub(super) fn lower_name(&mut self, name: Ident) -> ValueId {
        let value = match self.find_local(name) {
            Some(local) => self.read_local(local),
            None => self.lower_nonlocal_name(name).unwrap_or_else(|| self.report_undeclared(name)),
        };
        self.emit_type_probe(name.span, value)
    }

    /// Lowers `name`, which is not a local. Returns `None` if it has no definition.
    pub(super) fn lower_nonlocal_name(&mut self, name: Ident) -> Option<ValueId> {
        match self.find_definition(name) {
            Some(Definition::Item(item)) => return Some(self.lower_item_value(name, item)),
            Some(Definition::Function(id)) => return Some(self.lower_function_value(name, id)),
            Some(Definition::Module(_)) | None => {}
        }
        if name.sym == word::NONE {
            let none = self.resolve_option_variant(word::NONE_VARIANT);
            return Some(self.emit_variant(name.span, none, Vec::new()));
        }
        self.find_singleton_box(name.sym)
            .map(|box_name| self.emit_singleton_instance(name.span, box_name))
    }

    /// Returns the box of which `name` is the predefined instance.
    pub(super) fn find_singleton_box(&self, name: Sym) -> Option<Sym> {
        match name {
            word::CONSOLE => Some(word::CONSOLE_BOX),
            word::MATH => Some(word::MATH_BOX),
            _ => None,
        }
    }

    /// Loads the shared instance for `console` or `Math`, and creates it on first use.
    fn emit_singleton_instance(&mut self, span: Span, box_name: Sym) -> ValueId {
        let field = self.declare_hidden_global(&format!("<{}>", self.get_symbol_text(box_name)));
        let (join, existing) = (self.begin_join(), self.emit_global_get(span, field));
        let is_new = self.emit_if(existing);
        self.jump_to_join(join, existing);
        self.function.ssa.enter_block(is_new);
        let value = self.emit_new_native(span, box_name, Vec::new());
        self.emit_global_set(NO_SPAN, field, value);
        self.finish_join(join, value)
    }

    pub(super) fn lower_item_value(&mut self, name: Ident, item: Item) -> ValueId {
        let text = self.get_symbol_text(name.sym);
        let (description, usage) = match item {
            Item::Box(id) => return self.emit_static_instance(name.span, id),
            Item::Global(field) => {
                self.prepare_global_read(name.span, field);
                return self.emit_global_get(name.span, field);
            }
            Item::Record(_) => {
                ("a record type", format!("`{text} {{ field: value }}` makes a record"))
            }
            Item::Enum(_) => ("an enum type", format!("`{text}::Variant` is one of its values")),
            Item::Table(_) => ("a table", format!("`{text}[i]` reads an element")),
            Item::Brand => ("a brand", format!("`{text}(x)` brands a value")),
        };
        self.emit_error_and_recover(
            name.span,
            Diagnostic::error(format!("`{text}` is {description}, not a value")).help(usage),
        )
    }

    /// Lowers `name`, which resolves to the function `id`, to a closure without captures.
    fn lower_function_value(&mut self, name: Ident, id: FunctionId) -> ValueId {
        let program = self.program;
        let candidates =
            program.scope.functions.get_all(name.sym).map(|(id, _)| &program.functions[id]);
        let mut overloads =
            candidates.filter(|function| function.file == program.functions[id].file);
        let (Some(function), None) = (overloads.next(), overloads.next()) else {
            let text = self.get_symbol_text(name.sym);
            let error =
                Diagnostic::error(format!("`{text}` has several arities, so it is not one value"));
            return self.emit_error_and_recover(
                name.span,
                error.help(format!("wrap one: `fn(x) {{ {text}(x) }}`")),
            );
        };
        self.emit_infallible(name.span, |dst| Op::Closure {
            dst,
            function: function.mir_name,
            captures: Vec::new(),
        })
    }

    pub(super) fn assign_variable(&mut self, name: Ident, value: ValueId) {
        self.emit_assignment_check(name, value);
        self.store_variable(name, value);
    }

    /// Like `assign_variable`, but ignores the variable's annotation.
    pub(super) fn store_variable(&mut self, name: Ident, value: ValueId) {
        if let Some(local) = self.find_local(name) {
            return self.store_local(local, value);
        }
        let text = self.get_symbol_text(name.sym);
        let error = match self.find_item(name) {
            Some(Item::Global(field)) => {
                self.prepare_global_write(name.span, field);
                return self.emit_global_set(name.span, field, value);
            }
            Some(_) => Diagnostic::error(format!("`{text}` is not a variable")),
            None => {
                let error = Diagnostic::error(format!("`{text}` is assigned but never declared"))
                    .help(format!("declare it first: `local {text}`"));
                self.add_variable_help(error, name.sym)
            }
        };
        self.emit_diagnostic(name.span, error);
    }

    #[cold]
    pub(super) fn report_undeclared(&mut self, name: Ident) -> ValueId {
        let error =
            Diagnostic::error(format!("`{}` is not declared", self.get_symbol_text(name.sym)));
        self.emit_error_and_recover(name.span, self.add_variable_help(error, name.sym))
    }

    /// Rejects a statement that consists of `name` alone, if it is an undeclared keyword of another
    /// language.
    pub(super) fn reject_foreign_keyword(&mut self, name: Ident) {
        let text = self.get_symbol_text(name.sym);
        if let Some(hint) = foreign_syntax_hints::find_keyword_hint(text)
            && self.list_visible_names().all(|visible| visible != text)
        {
            let error = Diagnostic::error(format!("a statement cannot start with `{text}`"));
            self.emit_diagnostic_with_priority(
                DiagnosticPriority::RootCause,
                name.span,
                error.help(hint),
            );
        }
    }

    pub(super) fn add_variable_help(&self, error: Diagnostic, name: Sym) -> Diagnostic {
        if self.diagnostics.is_full() {
            return error;
        }
        let text = self.get_symbol_text(name);
        let mut ancestors =
            self.current_box.into_iter().flat_map(|id| self.program.iter_lookup_order(id));
        if ancestors.any(|info| info.fields.iter().any(|field| field.name.sym == name)) {
            return error.help(format!("a field needs its receiver: `me.{text}`"));
        }
        if let Some(hint) = foreign_syntax_hints::find_name_hint(text) {
            return error.help(hint);
        }
        if !self.program.scope.functions.contains(name)
            && crate::builtins::get_function_arities(text).next().is_some()
        {
            return error.help(format!("a built-in function can only be called: `{text}(...)`"));
        }
        if !self.function.is_top_level && self.closure_depth == 0 && self.is_top_level_local(name) {
            let hint = format!("functions do not see top-level locals; use `global {text} = ...`");
            return error.help(hint);
        }
        self.diagnostics.suggest_similar_name(error, text, self.list_visible_names())
    }

    fn is_top_level_local(&self, name: Sym) -> bool {
        self.program.module_graph.files[self.file].ast.statements().any(|statement| {
            let StmtKind::Local(bindings, _) = statement.kind else { return false };
            bindings.iter().any(|binding| binding.name.sym == name)
        })
    }

    /// Returns every name that has a value at the current position, in unspecified order.
    pub(super) fn list_visible_names(&self) -> impl Iterator<Item = &'a str> {
        let declared = self.program.scope.items.names().chain(self.program.scope.functions.names());
        let variables = self.locals.names().chain(self.resolution.assigned_globals.names());
        let predefined = [word::CONSOLE, word::MATH, word::TRUE, word::FALSE, word::NULL];
        variables.chain(declared).chain(predefined).map(|sym| self.get_symbol_text(sym))
    }

    /// Emits a call that always raises `NameError`. It is not a compile error, because libraries
    /// contain such calls in code that never runs.
    #[cold]
    pub(super) fn emit_failing_call(&mut self, span: Span, diagnostic: Diagnostic) -> ValueId {
        if !self.options.lints {
            return self.emit_raise(span, "NameError", &diagnostic.message);
        }
        self.emit_lint(span, |_| diagnostic);
        self.emit_unknown_value(span)
    }

    /// Returns a value in place of an invalid expression. The checker continues past it.
    pub(super) fn emit_unknown_value(&mut self, span: Span) -> ValueId {
        self.emit_extern_call(span, self.intern(ny_cli::UNKNOWN_VALUE_FUNCTION), Vec::new())
    }

    /// Marks `value` as that of the variable at `span`, and returns it.
    #[inline]
    pub(super) fn emit_type_probe(&mut self, span: Span, value: ValueId) -> ValueId {
        if self.options.type_probes {
            let position = self.get_source_position(span);
            self.function
                .ssa
                .emit(mir_schema::mir::Op::Keepalive { values: vec![value] }, position);
        }
        value
    }

    #[cold]
    pub(super) fn report_unknown_box(&mut self, name: Ident) -> ValueId {
        let text = self.get_symbol_text(name.sym);
        let mut diagnostic =
            Diagnostic::warning(Lint::FailingOperation, format!("unknown box `{text}`"));
        if self.options.lints && crate::builtins::is_box(&format!("{text}Box")) {
            diagnostic = diagnostic.help(format!("did you mean `{text}Box`?"));
        } else if self.options.lints {
            let builtin = crate::builtins::list_box_names().map(|name| -> &'a str { name });
            diagnostic = self.diagnostics.suggest_similar_name(
                diagnostic,
                text,
                self.list_visible_names().chain(builtin),
            );
        }
        self.emit_failing_call(name.span, diagnostic)
    }

    #[cold]
    pub(super) fn report_arity_mismatch(
        &mut self,
        span: Span,
        callee: &str,
        actual: usize,
    ) -> ValueId {
        let actual = format_count(actual, "argument");
        self.emit_failing_call(
            span,
            Diagnostic::warning(
                Lint::FailingOperation,
                format!("`{callee}` does not take {actual}"),
            ),
        )
    }
}
