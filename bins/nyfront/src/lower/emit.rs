//! Emits single instructions. An instruction that may raise has an edge to the current handler.

use mir_schema::Name as MirName;
use mir_schema::mir::{Callee, CompareOp, Const, Op, Pos, TypeOp, ValueId};

use super::Lowerer;
use crate::source::{LineColumn, Span};
use crate::ssa::{Label, Variable};
use crate::syntax::ast::Path;
use crate::syntax::symbol::{Sym, word};

/// The source location of an instruction. Generated code has none, and so no frame in a stack
/// trace.
pub(super) trait OptionalSpan: Into<Option<Span>> + Copy {}

impl OptionalSpan for Span {}
impl OptionalSpan for Option<Span> {}

pub(super) const NO_SPAN: Option<Span> = None;

impl Lowerer<'_, '_> {
    pub(super) fn get_source_position(&self, span: impl OptionalSpan) -> Option<Pos> {
        let LineColumn { line, column } = self.source().get_line_column(span.into()?.start);
        Some(Pos { file: self.file as u32, line, column })
    }

    /// Emits an instruction that cannot raise.
    #[inline]
    pub(super) fn emit_infallible(
        &mut self,
        span: impl OptionalSpan,
        op: impl FnOnce(ValueId) -> Op,
    ) -> ValueId {
        let (dst, pos) = (self.function.ssa.create_value(), self.get_source_position(span));
        self.function.ssa.emit(op(dst), pos);
        dst
    }

    #[inline]
    pub(super) fn emit_fallible(
        &mut self,
        span: impl OptionalSpan,
        op: impl FnOnce(ValueId) -> Op,
    ) -> ValueId {
        let dst = self.function.ssa.create_value();
        let op = op(dst);
        let borrowed = self.collect_borrowed_operands(&op);
        self.emit_effect(span, op);
        self.emit_keepalive(borrowed);
        dst
    }

    #[inline]
    pub(super) fn emit_effect(&mut self, span: impl OptionalSpan, op: Op) {
        let pos = self.get_source_position(span);
        match self.find_error_handler() {
            Some(handler) => self.function.ssa.emit_with_handler(op, pos, handler),
            None => self.function.ssa.emit(op, pos),
        }
    }

    /// Emits an instruction that always raises or ends the program.
    pub(super) fn emit_diverging(&mut self, span: impl OptionalSpan, op: Op) {
        self.emit_keepalive_for_error_exit();
        let (pos, handler) = (self.get_source_position(span), self.find_error_handler());
        self.function.ssa.emit_diverging(op, pos, handler);
    }

    /// Raises an error of `kind`. Returns a placeholder value, since the code that follows is
    /// unreachable.
    pub(super) fn emit_raise(
        &mut self,
        span: impl OptionalSpan,
        kind: &str,
        message: &str,
    ) -> ValueId {
        self.emit_diverging(
            span,
            Op::Raise { kind: self.intern(kind), message: self.intern(message) },
        );
        self.emit_null()
    }

    pub(super) fn emit_constant(&mut self, span: impl OptionalSpan, value: Const) -> ValueId {
        self.emit_infallible(span, |dst| Op::Const { dst, value })
    }

    pub(super) fn emit_null(&mut self) -> ValueId {
        self.emit_constant(NO_SPAN, Const::Null)
    }

    pub(super) fn emit_equals_constant(
        &mut self,
        span: impl OptionalSpan,
        lhs: ValueId,
        value: Const,
    ) -> ValueId {
        let rhs = self.emit_constant(span, value);
        self.emit_infallible(span, |dst| Op::Compare {
            dst,
            operation: CompareOp::Eq,
            lhs,
            rhs,
            cmp_kind: None,
        })
    }

    pub(super) fn emit_type_op(
        &mut self,
        span: Span,
        operation: TypeOp,
        src: ValueId,
        name: Sym,
    ) -> ValueId {
        let target_type = self.mir_name(name);
        let op = |dst| Op::Typeop { dst, operation, src, target_type };
        if operation == TypeOp::Check {
            self.emit_infallible(span, op)
        } else {
            self.emit_fallible(span, op)
        }
    }

    pub(super) fn emit_type_check(
        &mut self,
        span: Span,
        src: ValueId,
        target_type: MirName,
    ) -> ValueId {
        self.emit_infallible(span, |dst| Op::Typeop {
            dst,
            operation: TypeOp::Check,
            src,
            target_type,
        })
    }

    /// Tests `value` against the type that `name` means in the current file. Unlike
    /// `value.is("name")`, it rejects an instance of another type with the same name.
    pub(super) fn emit_type_test(&mut self, span: Span, value: ValueId, path: Path) -> ValueId {
        let Some(test) = self.program.resolve_path_test(self.file, path) else {
            return self.report_wrong_kind("a type", path);
        };
        let display_name = self.mir_name(test.display_name);
        let mut is_match = match test.declared_name {
            _ if self.features.redefines_is => {
                let args = vec![self.emit_constant(span, Const::String(display_name))];
                self.emit_method_call(span, value, word::IS, args)
            }
            Some(declared_name) => return self.emit_type_check(span, value, declared_name),
            None => self.emit_type_check(span, value, display_name),
        };
        for namesake in self.program.list_namesakes(&test) {
            let (cond, else_val) = (self.emit_type_check(span, value, namesake), is_match);
            let then_val = self.emit_constant(span, Const::Bool(false));
            is_match =
                self.emit_infallible(span, |dst| Op::Select { dst, cond, then_val, else_val });
        }
        is_match
    }

    pub(super) fn emit_call(
        &mut self,
        span: impl OptionalSpan,
        name: MirName,
        args: Vec<ValueId>,
    ) -> ValueId {
        let callee = Callee::Global { name };
        self.emit_fallible(span, |dst| Op::Call { dst: Some(dst), callee, args, dst_type: None })
    }

    pub(super) fn emit_method_call(
        &mut self,
        span: impl OptionalSpan,
        receiver: ValueId,
        name: Sym,
        args: Vec<ValueId>,
    ) -> ValueId {
        let method = self.mir_name(name);
        self.emit_named_method_call(span, receiver, method, args)
    }

    pub(super) fn emit_named_method_call(
        &mut self,
        span: impl OptionalSpan,
        receiver: ValueId,
        method: MirName,
        args: Vec<ValueId>,
    ) -> ValueId {
        self.emit_fallible(span, |dst| Op::Boxcall {
            dst: Some(dst),
            receiver,
            method,
            args,
            dst_type: None,
        })
    }

    pub(super) fn emit_extern_call(
        &mut self,
        span: impl OptionalSpan,
        func: MirName,
        args: Vec<ValueId>,
    ) -> ValueId {
        self.emit_fallible(span, |dst| Op::Externcall {
            dst: Some(dst),
            func,
            args,
            dst_type: None,
        })
    }

    pub(super) fn emit_field_get(
        &mut self,
        span: impl OptionalSpan,
        receiver: ValueId,
        field: MirName,
    ) -> ValueId {
        self.emit_fallible(span, |dst| Op::FieldGet { dst, receiver, field })
    }

    pub(super) fn emit_field_set(
        &mut self,
        span: impl OptionalSpan,
        receiver: ValueId,
        field: MirName,
        value: ValueId,
    ) {
        self.emit_effect(span, Op::FieldSet { receiver, field, value });
    }

    pub(super) fn create_label(&mut self) -> Label {
        self.function.ssa.create_label()
    }

    /// Branches on `cond` and continues on the true path. Returns the label of the false path.
    pub(super) fn emit_if(&mut self, cond: ValueId) -> Label {
        let otherwise = self.create_label();
        self.emit_branch_or_continue(cond, otherwise);
        otherwise
    }

    pub(super) fn emit_branch_or_continue(&mut self, cond: ValueId, otherwise: Label) {
        let then = self.create_label();
        self.function.ssa.branch(cond, then, otherwise);
        self.function.ssa.enter_block(then);
    }

    /// Starts an expression whose value is merged from several paths.
    pub(super) fn begin_join(&mut self) -> Join {
        Join { result: self.function.ssa.create_variable(), end: self.create_label() }
    }

    pub(super) fn jump_to_join(&mut self, join: Join, value: ValueId) {
        self.function.ssa.write_variable(join.result, value);
        self.function.ssa.jump(join.end);
    }

    /// Ends the last path with `value`, and returns the merged value.
    pub(super) fn finish_join(&mut self, join: Join, value: ValueId) -> ValueId {
        self.jump_to_join(join, value);
        self.function.ssa.enter_block(join.end);
        self.function.ssa.read_variable(join.result)
    }
}

/// A control-flow join with a result. The result is null on a path that reaches `end` without
/// writing it.
#[derive(Clone, Copy)]
pub(super) struct Join {
    result: Variable,
    pub end: Label,
}
