//! `nowait`, `co`, the methods of a `sync box`, and the channel operations that need no Future.

use mir_schema::Name as MirName;
use mir_schema::mir::{Op, ValueId};

use super::emit::NO_SPAN;
use super::exits::CleanupAction;
use super::{FunctionHeader, Lowerer};
use crate::declare::BoxId;
use crate::source::Span;
use crate::ssa::Label;
use crate::syntax::ast::*;
use crate::syntax::symbol::word;

impl<'a> Lowerer<'_, 'a> {
    pub(super) fn lower_task(&mut self, ast: &Function<'a>) -> ValueId {
        let (function, captures) = self.define_closure(ast, |this| {
            this.with_exit_barrier("a task", |this| this.lower_function_body(ast, true));
        });
        self.emit_fallible(ast.name.span, |dst| Op::TaskStart { dst, function, captures })
    }

    pub(super) fn lower_nowait(&mut self, name: Ident, task: &Expr<'a>) {
        let future = self.lower_expr(task);
        if self.is_variable(name) {
            self.assign_variable(name, future);
        } else {
            self.declare_local(name, future);
        }
    }

    pub(super) fn lower_task_scope(&mut self, span: Span, block: Block<'a>) {
        self.with_task_scope(span, |this| this.lower_block(block));
    }

    pub(super) fn with_task_scope(&mut self, span: Span, body: impl FnOnce(&mut Self)) {
        self.function.ssa.emit(Op::ScopeEnter, None);
        self.with_cleanup(CleanupAction::ExitScope(span), body);
    }

    /// Lowers the `body` of a method of a sync box.
    pub(super) fn with_waits_disabled(&mut self, body: impl FnOnce(&mut Self)) {
        self.emit_runtime_call("nyash.sync.enter");
        self.with_cleanup(CleanupAction::CallRuntime("nyash.sync.exit"), body);
    }

    /// Lowers the `body` of a lazy initialiser, which no other task may see half done.
    pub(super) fn with_other_tasks_paused(&mut self, body: impl FnOnce(&mut Self)) {
        if !self.features.starts_tasks {
            return body(self);
        }
        self.emit_runtime_call("nyash.setup.enter");
        self.with_cleanup(CleanupAction::CallRuntime("nyash.setup.exit"), body);
    }

    /// Returns the set-up function of the box `id`. In a program with tasks, this is a new function
    /// that pauses the other tasks.
    pub(super) fn define_exclusive_setup(&mut self, id: BoxId) -> Option<MirName> {
        let setup = self.define_guarded_setup(id)?;
        if !self.features.starts_tasks {
            return Some(setup);
        }
        let name =
            self.intern(&self.format_role_name("exclusive setup", self.program.boxes[id].mir_name));
        self.define_function(FunctionHeader::for_generated(name), |this| {
            let me = this.read_receiver(NO_SPAN);
            this.with_other_tasks_paused(|this| _ = this.emit_call(NO_SPAN, setup, vec![me]));
        });
        Some(name)
    }

    pub(super) fn emit_runtime_call(&mut self, name: &str) {
        self.emit_extern_call(NO_SPAN, self.intern(name), Vec::new());
    }

    /// Lowers `await operand`.
    pub(super) fn lower_await(&mut self, span: Span, operand: &Expr<'a>) -> ValueId {
        if self.features.uses_channels
            && let ExprKind::Postfix(base, [leading @ .., last]) = operand.kind
            && let PostfixOpKind::Method(method @ word::SEND, arguments @ [_])
            | PostfixOpKind::Method(method @ word::RECV, arguments @ []) = last.kind
            && !last.is_null_safe
            && (!leading.is_empty() || self.is_plain_value(base))
        {
            let receiver = self.lower_postfix(base, leading, None);
            let args = self.lower_argument_list(Some(receiver), arguments);
            let (join, if_other) = (self.begin_join(), self.emit_if_channel(span, receiver));
            let function = self.intern(&format!("nyash.channel.{}", self.get_symbol_text(method)));
            let result = self.emit_extern_call(last.span, function, args.clone());
            self.jump_to_join(join, result);
            self.function.ssa.enter_block(if_other);
            let future = self.emit_method_call(last.span, receiver, method, args[1..].to_vec());
            let result = self.emit_unary(span, UnaryOp::Await, future);
            return self.finish_join(join, result);
        }
        let future = self.lower_expr(operand);
        self.emit_unary(span, UnaryOp::Await, future)
    }

    /// Returns `false` if a method call on `base` may mean something other than a call on its value.
    fn is_plain_value(&self, base: &Expr<'a>) -> bool {
        match base.kind {
            ExprKind::Ident(sym) => self.is_variable(Ident { sym, span: base.span }),
            kind => !matches!(kind, ExprKind::Me),
        }
    }

    /// Continues where `value` is a channel. Returns the label of the other path.
    pub(super) fn emit_if_channel(&mut self, span: Span, value: ValueId) -> Label {
        let is_channel = self.emit_type_check(span, value, self.intern("nyash.Channel"));
        self.emit_if(is_channel)
    }

    /// Returns the next value of `channel`, or jumps to `exit` once it is closed and empty.
    pub(super) fn emit_channel_step(
        &mut self,
        span: Span,
        channel: ValueId,
        exit: Label,
    ) -> ValueId {
        let value = self.emit_extern_call(span, self.intern("nyash.channel.next"), vec![channel]);
        let (is_end, next) =
            (self.emit_type_check(span, value, self.intern("NullBox")), self.create_label());
        self.function.ssa.branch(is_end, exit, next);
        self.function.ssa.enter_block(next);
        value
    }
}
