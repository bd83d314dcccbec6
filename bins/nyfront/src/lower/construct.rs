//! `new`, and calls of inherited methods.

use mir_schema::mir::{Const, Op, ValueId};

use super::Lowerer;
use super::call::Arguments;
use super::emit::OptionalSpan;
use crate::builtins;
use crate::declare::{BoxId, Item};
use crate::diagnostic::{Diagnostic, Lint, format_count};
use crate::source::Span;
use crate::syntax::ast::*;
use crate::syntax::symbol::{Sym, word};

impl<'a> Lowerer<'_, 'a> {
    pub(super) fn lower_new(
        &mut self,
        span: Span,
        target: &NewTarget<'a>,
        args: Vec<ValueId>,
    ) -> ValueId {
        let (program, name) = (self.program, target.path.name);
        let (text, fields) = (self.get_symbol_text(name.sym), target.fields.unwrap_or_default());
        let item = program.resolve_path(self.file, target.path);
        let instance = match item {
            Some(Item::Box(id)) => {
                self.check_box_field_names(name, id, fields);
                self.emit_new_box(span, id, args)
            }
            Some(Item::Record(id)) => return self.lower_new_record(span, id, target, args),
            _ if builtins::is_box(text) || program.find_plugin(text).is_some() => {
                self.check_field_names(name, &[], fields);
                self.emit_new_native(span, name.sym, args)
            }
            _ => self.report_unknown_box(name),
        };
        for (name, value) in fields {
            let (value, field) = (self.lower_expr(value), self.mir_name(name.sym));
            self.emit_field_set(name.span, instance, field, value);
        }
        if let Some(Item::Box(id)) = item {
            self.emit_box_invariants(span, id, instance);
        }
        instance
    }

    fn check_box_field_names(&mut self, owner: Ident, id: BoxId, fields: &[(Ident, Expr)]) {
        if !fields.is_empty() {
            let declared = self.program.iter_lookup_order(id).flat_map(|info| &info.fields);
            let declared: Vec<_> = declared.map(|field| field.name.sym).collect();
            self.check_field_names(owner, &declared, fields);
        }
    }

    pub(super) fn emit_new_native(
        &mut self,
        span: impl OptionalSpan,
        name: Sym,
        args: Vec<ValueId>,
    ) -> ValueId {
        let box_type = self.mir_name(name);
        self.emit_fallible(span, |dst| Op::Newbox { dst, box_type, args })
    }

    fn emit_new_box(&mut self, span: Span, id: BoxId, mut args: Vec<ValueId>) -> ValueId {
        let (program, argument_count) = (self.program, args.len());
        let info = &program.boxes[id];
        let constructor = info.find_constructor(argument_count);
        let has_no_constructor = info.constructors.is_empty();
        if constructor.is_none()
            && !(has_no_constructor && (argument_count == 0 || !info.native_parents.is_empty()))
        {
            return self.report_arity_mismatch(
                span,
                &format!("new {}", self.get_symbol_text(info.name.sym)),
                argument_count,
            );
        }
        let instance = self.emit_infallible(span, |dst| Op::Newbox {
            dst,
            box_type: info.mir_name,
            args: Vec::new(),
        });
        // A native parent is created before the constructor runs, unless the constructor may create
        // it and it is a plugin or requires arguments.
        let (deferred_parents, eager_parents): (Vec<Sym>, Vec<Sym>) =
            info.native_parents.iter().partition(|&&parent| {
                let name = self.get_symbol_text(parent);
                let is_trivially_constructible =
                    program.find_plugin(name).is_none() && !builtins::requires_arguments(name);
                !has_no_constructor
                    && !is_trivially_constructible
                    && program.constructs_parent(id, parent)
            });
        for parent in eager_parents {
            let inherited = if has_no_constructor { std::mem::take(&mut args) } else { Vec::new() };
            self.emit_native_parent(span, instance, parent, inherited);
        }
        if let Some(initializer) = info.initializer {
            self.emit_call(span, initializer, vec![instance]);
        }
        if let Some(constructor) = constructor {
            args.insert(0, instance);
            self.emit_call(span, constructor, args);
        }
        for parent in deferred_parents {
            self.ensure_native_parent(span, instance, parent);
        }
        instance
    }

    pub(super) fn emit_native_parent(
        &mut self,
        span: impl OptionalSpan,
        child: ValueId,
        parent: Sym,
        args: Vec<ValueId>,
    ) {
        let value = self.emit_new_native(span, parent, args);
        self.emit_field_set(span, child, self.program.get_native_parent_field(parent), value);
    }

    fn ensure_native_parent(&mut self, span: Span, child: ValueId, parent: Sym) {
        let current =
            self.emit_field_get(span, child, self.program.get_native_parent_field(parent));
        let is_missing = self.emit_equals_constant(span, current, Const::Null);
        let done = self.emit_if(is_missing);
        let name = self.get_symbol_text(parent);
        if builtins::requires_arguments(name) {
            self.emit_raise(
                span,
                "NameError",
                &format!("the constructor did not call `from {name}.birth(...)`"),
            );
        } else {
            self.emit_native_parent(span, child, parent, Vec::new());
        }
        self.function.ssa.enter_block(done);
    }

    /// Lowers `from parent.method(args)`.
    pub(super) fn lower_parent_call(
        &mut self,
        parent: Ident,
        method: Ident,
        args: Arguments<'_, 'a>,
    ) -> ValueId {
        let (program, span, argument_count) = (self.program, method.span, args.count());
        if self.current_box.is_none() {
            return self.emit_error_and_recover(
                parent.span,
                Diagnostic::error("`from` can be used only inside a box"),
            );
        }
        let me = self.read_receiver(span);
        let mut args = self.lower_arguments(args);
        args.insert(0, me);
        let is_constructor_call = method.sym.is_constructor_name_of(parent.sym);
        let native = match program.find_item(self.file, parent.sym) {
            Some(Item::Box(id)) => {
                let info = &program.boxes[id];
                let constructor =
                    info.find_constructor(argument_count).filter(|_| is_constructor_call);
                let function = info.methods.get(&(method.sym, argument_count)).copied();
                if let Some(function) = function.or(constructor) {
                    return self.emit_call(span, function, args);
                }
                let lacks_constructor = is_constructor_call && info.constructors.is_empty();
                let text = self.get_symbol_text(method.sym);
                let is_universal = builtins::is_universal_method(text, argument_count);
                let native = if is_constructor_call {
                    info.native_parents.first().copied()
                } else if is_universal && program.find_to_string_method(id).is_some() {
                    None
                } else {
                    (program.find_parent_with_method(id, method.sym, argument_count))
                        .or(program.find_error_parent(id).filter(|_| is_universal))
                        .or(program.find_default_parent(id))
                };
                match native {
                    // Every box has a `fini()`, which does nothing while finalization is in
                    // progress.
                    _ if (method.sym, argument_count) == (word::FINI, 0)
                        && !self.has_plugin_parent(id) =>
                    {
                        return self.emit_method_call(span, me, word::FINI, Vec::new());
                    }
                    Some(native) if lacks_constructor || !is_constructor_call => native,
                    _ if lacks_constructor && argument_count == 0 => return self.emit_null(),
                    _ if is_universal => return self.emit_universal_parent_call(id, method, args),
                    _ => return self.report_missing_parent_method(parent, method, argument_count),
                }
            }
            _ if self.has_native_parent(parent.sym) => parent.sym,
            _ => return self.report_unknown_box(parent),
        };
        args.remove(0);
        if is_constructor_call {
            self.emit_native_parent(span, me, native, args);
            return self.emit_null();
        }
        let receiver = self.emit_field_get(span, me, program.get_native_parent_field(native));
        self.emit_method_call(span, receiver, method.sym, args)
    }

    fn has_plugin_parent(&self, id: BoxId) -> bool {
        let mut parents = self.program.boxes[id].native_parents.iter();
        parents.any(|&parent| self.program.find_plugin(self.get_symbol_text(parent)).is_some())
    }

    #[cold]
    fn report_missing_parent_method(
        &mut self,
        parent: Ident,
        method: Ident,
        argument_count: usize,
    ) -> ValueId {
        let (parent, name) = (self.get_symbol_text(parent.sym), self.get_symbol_text(method.sym));
        let message = format!(
            "`{parent}` has no method `{name}` that takes {}",
            format_count(argument_count, "argument")
        );
        self.emit_failing_call(method.span, Diagnostic::warning(Lint::FailingOperation, message))
    }

    /// Lowers `owner::member(args)`.
    pub(super) fn lower_scoped_call(
        &mut self,
        owner: Path,
        member: Ident,
        args: Arguments<'_, 'a>,
    ) -> ValueId {
        match self.program.resolve_path(self.file, owner) {
            Some(Item::Enum(id)) => self.lower_variant_call(id, member, args),
            Some(Item::Box(id)) if !self.inherits_from(id) => {
                self.lower_static_call(id, member, args)
            }
            _ if owner.qualifier.is_some() => self.report_wrong_kind("an enum", owner),
            _ if self.current_box.is_some() => self.lower_parent_call(owner.name, member, args),
            _ => {
                self.lower_arguments(args);
                self.report_unknown_box(owner.name)
            }
        }
    }

    #[cold]
    pub(super) fn report_wrong_kind(&mut self, description: &str, path: Path) -> ValueId {
        let (name, text) = (path.name, self.get_symbol_text(path.name.sym));
        if let Some(alias) = path.qualifier {
            let message =
                format!("`{}.{text}` is not {description}", self.get_symbol_text(alias.sym));
            return self
                .emit_error_and_recover(alias.span.to(name.span), Diagnostic::error(message));
        }
        let declared = self.program.scope.items.names().map(|sym| self.get_symbol_text(sym));
        let error = self.diagnostics.suggest_similar_name(
            Diagnostic::error(format!("`{text}` is not {description}")),
            text,
            declared,
        );
        self.emit_error_and_recover(name.span, error)
    }
}
