//! Error propagation out of instructions and functions.
//!
//! A `StatusReturn` function returns a status. An `Abort` function exits through the system
//! unwinder, so its callers need no status check: each call has a landing pad that appends the
//! call's source location to the stack trace and resumes unwinding. LLVM chains the landing pads
//! when it inlines, so no location is lost.
//!
//! Invariant: only frames of generated code are unwound. The runtime calls back only into functions
//! that return a status, and the outermost landing pad is in `ny_main`.

use super::ir_builder::IrBuilder;
use super::operand::{Operand, Scalars};
use super::runtime::TAGGED_RESULT;
use crate::ir::{
    BlockId, Call, Callee, Helper, RaiseKind, RuntimeFunction, Terminator, Type, Value,
};
use ny_lir::{Const, ErrorTemplateId, Repr, SourceLocId, TagSet, ValueInfo, ValueTest};
use nyrt::layout::TAG_NULL;

#[derive(Clone, Copy)]
pub enum ErrorSource {
    /// The error has been raised already.
    Pending,
    Template(ErrorTemplateId, Operand),
    DivisionByZero,
    StackOverflow,
}

/// The target of control flow after an error is raised.
#[derive(Clone, Copy)]
pub enum ErrorExit {
    Block(BlockId),
    Unwinder,
}

/// The state for lowering one instruction.
pub struct InstLowering<'s> {
    pub builder: &'s IrBuilder<'s>,
    pub source_loc: SourceLocId,
    /// `None` when the instruction is proven not to raise.
    pub error_exit: Option<ErrorExit>,
    pub result: Option<ValueInfo>,
    pub is_hot: bool,
}

impl<'s> std::ops::Deref for InstLowering<'s> {
    type Target = IrBuilder<'s>;

    fn deref(&self) -> &IrBuilder<'s> {
        self.builder
    }
}

impl InstLowering<'_> {
    pub fn may_raise(&self) -> bool {
        self.error_exit.is_some()
    }

    /// Converts `operand` to the result's representation. Returns `None` if the result is unused.
    pub fn convert_to_result(&self, operand: Operand) -> Option<Operand> {
        self.result.map(|info| self.convert_repr(operand, info.repr).with_tags(info.tags))
    }

    /// Raises `error` if `cond` is false.
    pub fn emit_check(&self, cond: Value, error: ErrorSource) {
        if self.may_raise() && cond.as_constant().is_none_or(|known| known == 0) {
            self.branch_very_likely(cond, self.emit_raise_block(error));
        }
    }

    pub fn emit_guard(&self, operand: Operand, test: ValueTest, template: ErrorTemplateId) {
        if self.may_raise() {
            let is_null_check = test == ValueTest::Object && operand.repr == Repr::Ref;
            let reported_operand =
                if is_null_check { self.emit_constant(Const::Null) } else { operand };
            self.branch_on_value_test(
                operand,
                test,
                self.emit_raise_block(ErrorSource::Template(template, reported_operand)),
            );
        }
    }

    pub fn emit_raise_block(&self, error: ErrorSource) -> BlockId {
        match (error, self.error_exit) {
            (ErrorSource::Pending, Some(ErrorExit::Block(block)))
                if self.source_loc == SourceLocId::NONE =>
            {
                block
            }
            _ => self.emit_out_of_line(|| self.emit_raise(error)),
        }
    }

    /// Raises `error` and terminates the current block.
    pub fn emit_raise(&self, error: ErrorSource) {
        match self.error_exit {
            Some(error_exit) => self.emit_raise_at(self.source_loc, error, error_exit),
            None => self.terminate(Terminator::Unreachable),
        }
    }

    /// Returns the landing pad for a call of an `Abort` function, unless the call adds no frame to
    /// a stack trace.
    pub fn emit_landing_pad(&self) -> Option<BlockId> {
        (self.source_loc != SourceLocId::NONE).then(|| {
            self.emit_out_of_line(|| {
                self.emit_raise_at(self.source_loc, ErrorSource::Pending, ErrorExit::Unwinder);
            })
        })
    }
}

impl IrBuilder<'_> {
    /// Terminates the current block with a single helper call, which minimises the code size of
    /// checks.
    pub fn emit_raise_at(
        &self,
        source_loc: SourceLocId,
        error: ErrorSource,
        error_exit: ErrorExit,
    ) {
        let mut args = Scalars::from([Type::I32.const_int(source_loc.0.into())]);
        let kind = match error {
            ErrorSource::Pending => RaiseKind::Pending,
            ErrorSource::DivisionByZero => RaiseKind::DivisionByZero,
            ErrorSource::StackOverflow => RaiseKind::StackOverflow,
            ErrorSource::Template(template, value) => {
                args.push(Type::I32.const_int(template.0.into()));
                if value.possible_tags.is_subset_of(TagSet::NULL) {
                    RaiseKind::NullTemplate
                } else {
                    args.extend([self.emit_payload(value), self.emit_tag(value)]);
                    RaiseKind::Template
                }
            }
        };
        let helper = Helper::Raise { kind, unwinds: matches!(error_exit, ErrorExit::Unwinder) };
        self.call(Call::new(Callee::Helper(helper)), &args, &[]);
        match error_exit {
            ErrorExit::Block(block) => self.jump(block),
            ErrorExit::Unwinder => self.terminate(Terminator::Unreachable),
        }
    }

    /// Emits the body of [`Helper::Raise`].
    pub fn emit_raise_helper(&self, kind: RaiseKind, unwinds: bool) {
        let param = |ty| self.append_function_param(ty);
        let source_loc = param(Type::I32);
        let raise = |function, args: &[Value]| {
            self.call(Call::new(Callee::Runtime(function)), args, TAGGED_RESULT);
        };
        match kind {
            RaiseKind::Pending => {}
            RaiseKind::DivisionByZero => raise(RuntimeFunction::DivisionByZero, &[]),
            RaiseKind::StackOverflow => raise(RuntimeFunction::StackOverflow, &[]),
            RaiseKind::Template => {
                raise(RuntimeFunction::Fault, &[Type::I32, Type::I64, Type::I64].map(param));
            }
            RaiseKind::NullTemplate => {
                let [payload, tag] = [0, TAG_NULL.cast_signed()].map(|word| self.const_word(word));
                raise(RuntimeFunction::Fault, &[param(Type::I32), payload, tag]);
            }
        }
        self.call(Call::new(Callee::Runtime(RuntimeFunction::Trace)), &[source_loc], &[]);
        self.terminate(if unwinds {
            Terminator::ForcedUnwind
        } else {
            Terminator::Return([].into())
        });
    }
}
