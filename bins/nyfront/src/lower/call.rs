//! Calls and the other postfix operations.

use mir_schema::mir::{Callee, Const, Op, TypeOp, ValueId};

use super::Lowerer;
use crate::builtins;
use crate::declare::{BoxId, Definition, Item, RESULT};
use crate::diagnostic::Diagnostic;
use crate::resolve::expand_pipeline_stage;
use crate::source::Span;
use crate::syntax::ast::*;
use crate::syntax::symbol::{Sym, word};

/// The arguments of a call, before lowering. In a pipeline, `|>` supplies the first one.
#[derive(Clone, Copy)]
pub(super) struct Arguments<'e, 'a> {
    pub piped_value: Option<ValueId>,
    pub explicit: &'e [Expr<'a>],
}

impl Arguments<'_, '_> {
    pub fn count(self) -> usize {
        usize::from(self.piped_value.is_some()) + self.explicit.len()
    }
}

/// The operations of a postfix expression that remain to be lowered.
#[derive(Clone, Copy)]
struct PostfixCursor<'e, 'a> {
    remaining: &'e [PostfixOp<'a>],
    /// The first argument of the last operation, which is then a call.
    piped_value: Option<ValueId>,
}

impl<'e, 'a> PostfixCursor<'e, 'a> {
    /// Returns the arguments that the next operation receives if its explicit ones are `explicit`.
    fn peek_arguments(&self, explicit: &'e [Expr<'a>]) -> Arguments<'e, 'a> {
        Arguments { piped_value: self.piped_value.filter(|_| self.remaining.len() == 1), explicit }
    }

    /// Consumes the next operation and returns its arguments.
    fn take_next(&mut self, explicit: &'e [Expr<'a>]) -> Arguments<'e, 'a> {
        let args = self.peek_arguments(explicit);
        self.remaining = &self.remaining[1..];
        args
    }
}

impl<'a> Lowerer<'_, 'a> {
    pub(super) fn lower_argument_list(
        &mut self,
        first: Option<ValueId>,
        explicit: &[Expr<'a>],
    ) -> Vec<ValueId> {
        let mut values = Vec::with_capacity(usize::from(first.is_some()) + explicit.len());
        values.extend(first);
        values.extend(explicit.iter().map(|argument| self.lower_expr(argument)));
        values
    }

    pub(super) fn lower_arguments(&mut self, args: Arguments<'_, 'a>) -> Vec<ValueId> {
        self.lower_argument_list(args.piped_value, args.explicit)
    }

    pub(super) fn lower_pipeline(&mut self, first: &Expr<'a>, stages: &[Expr<'a>]) -> ValueId {
        let mut value = self.lower_expr(first);
        for stage in stages {
            if let Some(result) = self.lower_keyword_call(stage, Some(value)) {
                value = self.register_temporary(result);
                continue;
            }
            let (base, ops) = expand_pipeline_stage(stage);
            value = self.lower_postfix(base, &ops, Some(value));
        }
        value
    }

    /// Lowers `call` if it is `new`, `from`, `externcall` or `A::b(..)`, which are not postfix
    /// operations. Returns `None` for any other expression.
    pub(super) fn lower_keyword_call(
        &mut self,
        call: &Expr<'a>,
        piped_value: Option<ValueId>,
    ) -> Option<ValueId> {
        Some(match call.kind {
            ExprKind::New(target, explicit) => {
                let args = self.lower_argument_list(piped_value, explicit);
                self.lower_new(call.span, target, args)
            }
            ExprKind::From(&(parent, method), explicit) => {
                self.lower_parent_call(parent, method, Arguments { piped_value, explicit })
            }
            ExprKind::Scoped(&(owner, member), &Payload::Positional(explicit)) => {
                self.lower_scoped_call(owner, member, Arguments { piped_value, explicit })
            }
            ExprKind::Scoped(&(owner, member), Payload::Bare) if piped_value.is_some() => {
                self.lower_scoped_call(owner, member, Arguments { piped_value, explicit: &[] })
            }
            ExprKind::Extern(target, explicit) => {
                let (func, args) = (
                    self.mir_name(target.name.sym),
                    self.lower_argument_list(piped_value, explicit),
                );
                self.emit_extern_call(call.span, func, args)
            }
            _ => return None,
        })
    }

    pub(super) fn lower_postfix(
        &mut self,
        base: &Expr<'a>,
        ops: &[PostfixOp<'a>],
        piped_value: Option<ValueId>,
    ) -> ValueId {
        let mut ops = PostfixCursor { remaining: ops, piped_value };
        let mut value = match base.kind {
            ExprKind::Ident(sym) => self.lower_named_base(Ident { sym, span: base.span }, &mut ops),
            ExprKind::Me => self.lower_receiver_base(base, &mut ops),
            _ => self.lower_expr(base),
        };
        while let Some(op) = ops.remaining.first() {
            let null_join = op.is_null_safe.then(|| {
                let (join, present) = (self.begin_join(), self.create_label());
                let is_null = self.emit_equals_constant(op.span, value, Const::Null);
                self.function.ssa.branch(is_null, join.end, present);
                self.function.ssa.enter_block(present);
                join
            });
            value = self.lower_postfix_op(value, op, &mut ops);
            if let Some(join) = null_join {
                value = self.finish_join(join, value);
            }
            self.register_temporary(value);
        }
        value
    }

    /// Lowers `base`, which is `me`, and consumes the first operation if it is a call that must
    /// skip an invariant.
    fn lower_receiver_base(&mut self, base: &Expr<'a>, ops: &mut PostfixCursor<'_, 'a>) -> ValueId {
        let me = self.lower_expr(base);
        let (sym, explicit, span) = match ops.remaining.first().map(|op| (op.kind, op.span)) {
            Some((PostfixOpKind::Method(sym, explicit), span)) => (sym, explicit, span),
            Some((PostfixOpKind::Index(index), span)) => {
                (word::GET, std::slice::from_ref(index), span)
            }
            _ => return me,
        };
        if !self.needs_hidden_selector((sym, ops.peek_arguments(explicit).count())) {
            return me;
        }
        let result = self.lower_receiver_call(me, Ident { sym, span }, ops.take_next(explicit));
        self.register_temporary(result)
    }

    fn lower_receiver_call(
        &mut self,
        me: ValueId,
        name: Ident,
        args: Arguments<'_, 'a>,
    ) -> ValueId {
        if !self.needs_hidden_selector((name.sym, args.count())) {
            return self.lower_method_call(me, name, args);
        }
        let args = self.lower_arguments(args);
        self.emit_receiver_call(name.span, me, name.sym, args)
    }

    fn lower_postfix_op(
        &mut self,
        value: ValueId,
        op: &PostfixOp<'a>,
        ops: &mut PostfixCursor<'_, 'a>,
    ) -> ValueId {
        let span = op.span;
        let args = ops.take_next(match op.kind {
            PostfixOpKind::Method(_, explicit) | PostfixOpKind::Call(explicit) => explicit,
            PostfixOpKind::Index(index) => std::slice::from_ref(index),
            _ => &[],
        });
        match op.kind {
            PostfixOpKind::Field(name) => {
                let field = self.mir_name(name);
                self.emit_field_get(span, value, field)
            }
            PostfixOpKind::Method(sym, _) => {
                self.lower_method_call(value, Ident { sym, span }, args)
            }
            PostfixOpKind::Index(_) => {
                self.lower_method_call(value, Ident { sym: word::GET, span }, args)
            }
            PostfixOpKind::Call(_) => {
                let (callee, args) = (Callee::Value { value }, self.lower_arguments(args));
                self.emit_fallible(span, |dst| Op::Call {
                    dst: Some(dst),
                    callee,
                    args,
                    dst_type: None,
                })
            }
            // Completion needs the type of the receiver.
            PostfixOpKind::Error => {
                self.emit_field_get(span, value, self.intern(ny_cli::UNKNOWN_VALUE_FUNCTION));
                self.emit_unknown_value(span)
            }
            PostfixOpKind::Propagate => self.lower_propagate(span, value),
            PostfixOpKind::With(fields) => self.lower_record_update(value, fields),
        }
    }

    fn lower_method_call(
        &mut self,
        receiver: ValueId,
        name: Ident,
        args: Arguments<'_, 'a>,
    ) -> ValueId {
        let operation = match name.sym {
            word::BIRTH => return self.reject_direct_birth(name.span),
            word::IS if !self.features.redefines_is => Some(TypeOp::Check),
            word::AS if !self.features.redefines_as => Some(TypeOp::Cast),
            _ => None,
        };
        if let (Some(operation), None, [argument]) = (operation, args.piped_value, args.explicit)
            && let ExprKind::Literal(Literal::Str(type_name)) = argument.kind
        {
            return self.emit_type_op(name.span, operation, receiver, type_name);
        }
        let args = self.lower_arguments(args);
        self.emit_method_call(name.span, receiver, name.sym, args)
    }

    #[cold]
    fn reject_direct_birth(&mut self, span: Span) -> ValueId {
        let error = Diagnostic::error("`birth` cannot be called directly");
        self.emit_error_and_recover(
            span,
            error.help("`new` runs it; a parent's runs with `from Parent.birth(...)`"),
        )
    }

    /// Lowers `name`, and consumes the leading operations whose meaning depends on its definition.
    fn lower_named_base(&mut self, name: Ident, ops: &mut PostfixCursor<'_, 'a>) -> ValueId {
        let value = match (self.find_local(name), ops.remaining.first()) {
            (Some(local), Some(&PostfixOp { kind: PostfixOpKind::Call(explicit), span, .. }))
                if let Some(lifted) = self.locals.get(local).lifted.clone() =>
            {
                self.lower_lifted_call(span, &lifted, ops.take_next(explicit))
            }
            (Some(local), _) => {
                let value = self.read_local(local);
                return self.emit_type_probe(name.span, value);
            }
            (None, _) => self.lower_nonlocal_postfix(name, ops),
        };
        self.register_temporary(value)
    }

    fn lower_nonlocal_postfix(
        &mut self,
        mut name: Ident,
        ops: &mut PostfixCursor<'_, 'a>,
    ) -> ValueId {
        let mut definition = self.find_definition(name);
        if let (Some(Definition::Module(_)), Some(op)) = (definition, ops.remaining.first()) {
            match op.kind {
                PostfixOpKind::Method(sym, explicit) => {
                    let function = Ident { sym, span: op.span };
                    return self.lower_named_call(function, ops.take_next(explicit));
                }
                PostfixOpKind::Field(sym) => {
                    ops.take_next(&[]);
                    name = Ident { sym, span: op.span };
                    definition = self.find_definition(name);
                }
                _ => {}
            }
        }
        let item = match definition {
            Some(Definition::Item(global @ Item::Global(_))) => {
                return self.lower_item_value(name, global);
            }
            _ => definition.and_then(Definition::as_item),
        };
        match (item, ops.remaining.first().map(|op| (op.kind, op.span))) {
            (_, Some((PostfixOpKind::Call(explicit), _))) => {
                self.lower_named_call(name, ops.take_next(explicit))
            }
            (Some(Item::Box(id)), Some((PostfixOpKind::Method(sym, explicit), span))) => {
                self.lower_static_call(id, Ident { sym, span }, ops.take_next(explicit))
            }
            (Some(Item::Brand), Some((PostfixOpKind::Method(word::UNWRAP, explicit), span))) => {
                self.lower_brand_call(Ident { sym: word::UNWRAP, span }, ops.take_next(explicit))
            }
            (
                Some(Item::Table(table)),
                Some((
                    PostfixOpKind::Index(index) | PostfixOpKind::Method(word::GET, [index]),
                    span,
                )),
            ) if ops.peek_arguments(&[]).piped_value.is_none() => {
                ops.take_next(&[]);
                let (symbol, index) = (self.program.tables[table].symbol, self.lower_expr(index));
                self.emit_fallible(span, |dst| Op::StaticDataLoad { dst, symbol, index })
            }
            (Some(Item::Table(table)), Some((PostfixOpKind::Method(word::LENGTH, []), span)))
                if ops.peek_arguments(&[]).piped_value.is_none() =>
            {
                ops.take_next(&[]);
                self.emit_constant(span, Const::Int(self.program.tables[table].values.len() as i64))
            }
            (Some(item), _) => self.lower_item_value(name, item),
            // These boxes are stateless, so a new instance, which has no cost, can be the
            // receiver.
            (None, Some((PostfixOpKind::Method(method, _), _)))
                if let Some(box_name) = self.find_singleton_box(name.sym)
                    && definition.is_none()
                    && !matches!(method, word::AS | word::EQUALS) =>
            {
                self.emit_new_native(name.span, box_name, Vec::new())
            }
            (None, _) => {
                self.lower_nonlocal_name(name).unwrap_or_else(|| self.lower_dotted_call(name, ops))
            }
        }
    }

    pub(super) fn lower_static_call(
        &mut self,
        id: BoxId,
        method: Ident,
        args: Arguments<'_, 'a>,
    ) -> ValueId {
        let instance = self.emit_static_instance(method.span, id);
        let is_wrapped = self.invariants.is_wrapped(id, (method.sym, args.count()));
        // No constructor runs on the shared instance of a plain box, so its invariant need not hold.
        if is_wrapped && self.program.boxes[id].kind == BoxKind::Plain {
            let args = self.lower_arguments(args);
            return self.emit_unchecked_call(method.span, id, instance, method.sym, args);
        }
        // Only a `boxcall` checks that its receiver has not been finalised, and runs invariants.
        let may_be_direct = method.sym != word::BIRTH && !self.features.calls_fini && !is_wrapped;
        match self.program.boxes[id].methods.get(&(method.sym, args.count())) {
            Some(&function) if may_be_direct => {
                let mut args = self.lower_arguments(args);
                args.insert(0, instance);
                self.emit_call(method.span, function, args)
            }
            _ => self.lower_method_call(instance, method, args),
        }
    }

    fn lower_brand_call(&mut self, name: Ident, args: Arguments<'_, 'a>) -> ValueId {
        match self.lower_arguments(args)[..] {
            [value] => value,
            _ => {
                self.report_arity_mismatch(name.span, self.get_symbol_text(name.sym), args.count())
            }
        }
    }

    /// Lowers `name.method(..)` or `env.a.b(..)`, where `name` has no definition.
    fn lower_dotted_call(&mut self, name: Ident, ops: &mut PostfixCursor<'_, 'a>) -> ValueId {
        let root = self.get_symbol_text(name.sym);
        let mut qualified_name = root.to_owned();
        while let Some(&PostfixOp { kind: PostfixOpKind::Field(part), .. }) = ops.remaining.first()
            && name.sym == word::ENV
        {
            qualified_name.extend([".", self.get_symbol_text(part)]);
            ops.take_next(&[]);
        }
        let Some(&PostfixOp { kind: PostfixOpKind::Method(sym, explicit), span, .. }) =
            ops.remaining.first()
        else {
            return self.report_undeclared(name);
        };
        let (method, args) = (self.get_symbol_text(sym), ops.take_next(explicit));
        qualified_name.extend([".", method]);
        let in_nyashstd = builtins::is_nyashstd_namespace(root);
        let is_builtin = builtins::get_function_arities(&qualified_name).next().is_some();
        if name.sym == word::ENV || (is_builtin && (self.features.uses_nyashstd || !in_nyashstd)) {
            let args = self.lower_arguments(args);
            return self.emit_extern_call(span, self.intern(&qualified_name), args);
        }
        if name.sym == word::RESULT_BOX && matches!(method, "ok" | "err") {
            let variant = self.get_variant(RESULT, usize::from(method == "err"));
            let args = self.lower_arguments(args);
            return self.emit_variant(span, variant, args);
        }
        if builtins::is_box(root) {
            let receiver = self.emit_new_native(name.span, name.sym, Vec::new());
            return self.lower_method_call(receiver, Ident { sym, span }, args);
        }
        self.lower_arguments(args);
        self.report_unknown_box(name)
    }

    /// Lowers `name(..)`, where `name` is not a variable.
    fn lower_named_call(&mut self, name: Ident, args: Arguments<'_, 'a>) -> ValueId {
        let (program, text, argument_count) =
            (self.program, self.get_symbol_text(name.sym), args.count());
        let (item, methods) =
            (self.find_item(name), self.current_box.map(|id| &program.boxes[id].methods));
        if let Some(Definition::Function(id)) = self.find_definition(name) {
            let args = self.lower_arguments(args);
            let function = &program.functions[id];
            if function.ast.arity() != argument_count {
                return self.report_arity_mismatch(name.span, text, argument_count);
            }
            return self.emit_call(name.span, function.mir_name, args);
        }
        if methods.is_some_and(|methods| methods.contains_key(&(name.sym, argument_count))) {
            let me = self.read_receiver(name.span);
            return self.lower_receiver_call(me, name, args);
        }
        if item == Some(Item::Brand) {
            return self.lower_brand_call(name, args);
        }
        if let Some(value) = self.lower_builtin_call(name, args) {
            return value;
        }
        if self.current_box.is_some_and(|id| program.has_method(id, name.sym, argument_count)) {
            let me = self.read_receiver(name.span);
            return self.lower_receiver_call(me, name, args);
        }
        let method_names = || methods.into_iter().flatten().map(|(&(method, _), _)| method);
        let exists = program.scope.functions.contains(name.sym)
            || method_names().any(|method| method == name.sym)
            || builtins::get_function_arities(text).next().is_some()
            || (self.current_box.iter().flat_map(|&id| &program.boxes[id].native_parents))
                .any(|&parent| builtins::has_method(self.get_symbol_text(parent), text));
        self.lower_arguments(args);
        if exists {
            return self.report_arity_mismatch(name.span, text, argument_count);
        }
        let error = Diagnostic::error(format!("there is no function `{text}`"));
        let error =
            if matches!(item, Some(Item::Box(_) | Item::Record(_))) || builtins::is_box(text) {
                error.help(format!("to create an instance, write `new {text}(...)`"))
            } else if let Some(hint) = crate::foreign_syntax_hints::find_name_hint(text) {
                error.help(hint)
            } else if name.sym == word::EXTERNCALL {
                error.help("the first argument of `externcall` must be a string literal")
            } else {
                let builtin = builtins::list_function_names().map(|name| -> &'a str { name });
                let candidates = self
                    .list_visible_names()
                    .chain(method_names().map(|sym| self.get_symbol_text(sym)));
                self.diagnostics.suggest_similar_name(error, text, candidates.chain(builtin))
            };
        self.report_missing_function(name.span, error)
    }

    fn lower_builtin_call(&mut self, name: Ident, args: Arguments<'_, 'a>) -> Option<ValueId> {
        let (Ident { sym, span }, argument_count) = (name, args.count());
        if let (word::IS_TYPE | word::AS_TYPE, None, [subject, type_name]) =
            (sym, args.piped_value, args.explicit)
            && let ExprKind::Literal(Literal::Str(type_name)) = type_name.kind
        {
            let operation = if sym == word::IS_TYPE { TypeOp::Check } else { TypeOp::Cast };
            let subject = self.lower_expr(subject);
            return Some(self.emit_type_op(span, operation, subject, type_name));
        }
        if matches!(sym, word::WEAK | word::SOME) && argument_count == 1 {
            let operand = self.lower_arguments(args)[0];
            return Some(self.emit_unary(
                span,
                if sym == word::WEAK { UnaryOp::Weak } else { UnaryOp::Some },
                operand,
            ));
        }
        builtins::get_function_arities(self.get_symbol_text(sym))
            .find(|&arity| arity == argument_count)?;
        let (func, args) = (self.mir_name(sym), self.lower_arguments(args));
        if matches!(sym, word::EXIT | word::PANIC) {
            self.emit_diverging(span, Op::Externcall { dst: None, func, args, dst_type: None });
            return Some(self.emit_null());
        }
        Some(self.emit_extern_call(span, func, args))
    }

    /// Returns `true` if the current box is `id` or a descendant of it.
    pub(super) fn inherits_from(&self, id: BoxId) -> bool {
        self.current_box.is_some_and(|owner| self.program.boxes[owner].lookup_order.contains(&id))
    }

    pub(super) fn has_native_parent(&self, name: Sym) -> bool {
        self.current_box
            .is_some_and(|owner| self.program.boxes[owner].native_parents.contains(&name))
    }
}
