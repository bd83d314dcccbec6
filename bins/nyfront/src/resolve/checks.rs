//! Applies the checks of `lints` to the nodes that the traversal visits.

use nyrt::layout::ClassId;

use super::Resolver;
use crate::builtins;
use crate::collector::DiagnosticPriority;
use crate::diagnostic::{Diagnostic, Lint, find_similar_name};
use crate::lints::control_flow::{can_complete, ends_with_call};
use crate::lints::expressions::iter_placeholders;
use crate::lints::name_uses::{MemberAccess, NameUse};
use crate::source::Span;
use crate::syntax::ast::*;
use crate::syntax::symbol::{Sym, word};

impl<'a> Resolver<'_, 'a> {
    #[inline]
    pub(super) fn emit_lint(&mut self, lint: Option<(Span, Diagnostic)>) {
        if let Some((span, warning)) = lint {
            let source = &self.program.module_graph.files[self.file].source;
            self.diagnostics
                .add_with_priority(DiagnosticPriority::Lint, warning.with_span(source, span));
        }
    }

    pub(super) fn record_member_access(
        &mut self,
        name: Ident,
        is_on_receiver: bool,
        is_write: bool,
    ) {
        self.index_member_name(name);
        let (file, current_box) = (self.file, self.current_box);
        self.name_uses.record_access(MemberAccess {
            file,
            name,
            current_box,
            is_on_receiver,
            is_write,
        });
    }

    /// Templates also use `{name}`, so without a `$` it is reported only if the string `is_printed`.
    pub(super) fn check_string(&mut self, value: Sym, span: Span, is_printed: bool) {
        self.name_uses.record_use(value, NameUse::Text);
        let is_variable = |name| {
            self.program.symbols.find(name).is_some_and(|it| {
                self.is_variable(it) || (it == word::ME && self.current_box.is_some())
            })
        };
        let mut placeholders = iter_placeholders(self.program.get_symbol_text(value));
        let lint = placeholders
            .find(|&(name, has_dollar)| (has_dollar || is_printed) && is_variable(name))
            .map(|(name, _)| {
                let warning = Diagnostic::warning(
                    Lint::MissingInterpolation,
                    format!("a plain string does not interpolate `{name}`"),
                );
                (span, warning.help(format!("write f\"{{{name}}}\"")))
            });
        self.emit_lint(lint);
    }

    fn is_type_name(&self, name: Sym) -> bool {
        let (program, text) = (self.program, self.program.get_symbol_text(name));
        program.scope.items.contains(name)
            || builtins::is_type_test_name(text)
            || program.find_plugin(text).is_some()
            || program.boxes.iter().any(|info| info.interfaces.contains(&name))
            || name == word::NONE
    }

    /// Checks the type of a pattern or of a `catch`.
    pub(super) fn check_tested_type(&mut self, Path { qualifier, name }: Path) {
        if qualifier.is_none() && !self.is_type_name(name.sym) {
            self.name_uses.unknown_types.push((self.file, name));
        }
    }

    /// Checks the argument of `is` or `as`. It may be an error kind, so only a near miss is reported.
    pub(super) fn check_type_string(&mut self, name: Ident) {
        if self.is_type_name(name.sym) {
            return;
        }
        let (program, text) = (self.program, self.program.get_symbol_text(name.sym));
        let builtin = ClassId::BUILTIN
            .iter()
            .filter_map(|class| class.builtin_name())
            .flat_map(|it| [it, it.trim_end_matches("Box")]);
        let candidates = program
            .scope
            .items
            .names()
            .map(|it| program.get_symbol_text(it))
            .chain(builtin.map(|it| -> &str { it }));
        let similar = find_similar_name(text, candidates).filter(|_| !text.ends_with("Error"));
        self.emit_lint(similar.map(|similar| {
            let warning =
                Diagnostic::warning(Lint::MisspeltName, format!("no type is called `{text}`"));
            (name.span, warning.help(format!("did you mean `{similar}`?")))
        }));
    }

    pub(super) fn check_guard(&mut self, span: Span, otherwise: Block<'a>) {
        let falls_through =
            can_complete(otherwise, self.program.symbols) && !ends_with_call(otherwise);
        self.emit_lint(falls_through.then(|| {
            let warning = Diagnostic::warning(
                Lint::GuardFallthrough,
                "the `else` block can fall through to the guarded code",
            );
            (span, warning.help("end it with `return`, `break`, `continue` or `throw`"))
        }));
    }

    /// Checks a function or a method, which returns null at the end of its body.
    pub(super) fn check_function_end(&mut self, function: &Function<'a>, returns_value: bool) {
        let FunctionBody::Block(body) = function.body else { return };
        let is_nullable = |it: &Type| {
            it.suffixes.last() == Some(&TypeSuffix::Optional)
                || matches!(
                    self.program.get_symbol_text(it.name.sym),
                    "void" | "Void" | "VoidBox" | "NullBox" | "null" | "Dynamic" | "any" | "Any"
                )
        };
        let (lint, reason) = match function.signature.return_type {
            Some(annotation) if is_nullable(annotation) => return,
            Some(_) => (Lint::MissingReturn, "declares a result"),
            None if returns_value && self.options.lints && function.name.sym != word::MAIN => {
                (Lint::InconsistentReturn, "returns a value elsewhere")
            }
            None => return,
        };
        // The body of a C function is empty, and has the range of its name.
        if body.range != function.name.span
            && can_complete(body, self.program.symbols)
            && !(returns_value && ends_with_call(body))
        {
            let name = self.program.get_symbol_text(function.name.sym);
            let warning = Diagnostic::warning(
                lint,
                format!("`{name}` {reason}, but can reach its end and return null"),
            );
            self.emit_lint(Some((
                function.name.span,
                warning.help("a function returns a value only with `return`"),
            )));
        }
    }
}
