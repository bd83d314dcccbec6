//! Accessors for the operands and results of instructions, and for the successors of blocks.

use super::{Block, BlockId, Callee, Op, Terminator, ValueId};

/// Expands for both `&Op` and `&mut Op`, so that the two visitors stay consistent.
macro_rules! visit_operands {
    ($op:expr, $visit:ident) => {
        match $op {
            Op::Const { .. } | Op::StaticGet { .. } | Op::Raise { .. } | Op::Catch { .. } => {}
            Op::ScopeEnter | Op::ScopeExit { error: None } => {}
            Op::Copy { src: operand, .. }
            | Op::ScopeExit { error: Some(operand) }
            | Op::Unop { src: operand, .. }
            | Op::Typeop { src: operand, .. }
            | Op::FieldGet { receiver: operand, .. }
            | Op::VariantTest { value: operand, .. }
            | Op::VariantTag { value: operand, .. }
            | Op::VariantProject { value: operand, .. }
            | Op::WeakNew { box_val: operand, .. }
            | Op::WeakLoad { weak_ref: operand, .. }
            | Op::FutureNew { value: operand, .. }
            | Op::Await { future: operand, .. }
            | Op::ShallowCopy { src: operand, .. }
            | Op::StaticDataLoad { index: operand, .. }
            | Op::AssertType { value: operand, .. }
            | Op::Throw { value: operand }
            | Op::CaughtValue { error: operand, .. }
            | Op::Rethrow { error: operand } => $visit(operand),
            Op::Binop { lhs: first, rhs: second, .. }
            | Op::Compare { lhs: first, rhs: second, .. }
            | Op::FieldSet { receiver: first, value: second, .. }
            | Op::RecordWith { src: first, value: second, .. } => {
                $visit(first);
                $visit(second);
            }
            Op::Select { cond, then_val, else_val, .. } => {
                $visit(cond);
                $visit(then_val);
                $visit(else_val);
            }
            Op::Call { callee: Callee::Value { value: first }, args, .. }
            | Op::Boxcall { receiver: first, args, .. } => {
                $visit(first);
                args.into_iter().for_each($visit);
            }
            Op::Call { callee: Callee::Global { .. }, args: operands, .. }
            | Op::Externcall { args: operands, .. }
            | Op::Newbox { args: operands, .. }
            | Op::RecordMake { args: operands, .. }
            | Op::VariantMake { args: operands, .. }
            | Op::Closure { captures: operands, .. }
            | Op::TaskStart { captures: operands, .. }
            | Op::Keepalive { values: operands } => operands.into_iter().for_each($visit),
        }
    };
}

macro_rules! select_destination {
    ($op:expr) => {
        match $op {
            Op::Const { dst, .. }
            | Op::Copy { dst, .. }
            | Op::Unop { dst, .. }
            | Op::Binop { dst, .. }
            | Op::Compare { dst, .. }
            | Op::Select { dst, .. }
            | Op::Typeop { dst, .. }
            | Op::Call { dst: Some(dst), .. }
            | Op::Boxcall { dst: Some(dst), .. }
            | Op::Externcall { dst: Some(dst), .. }
            | Op::Newbox { dst, .. }
            | Op::StaticGet { dst, .. }
            | Op::FieldGet { dst, .. }
            | Op::RecordMake { dst, .. }
            | Op::RecordWith { dst, .. }
            | Op::VariantMake { dst, .. }
            | Op::VariantTest { dst, .. }
            | Op::VariantTag { dst, .. }
            | Op::VariantProject { dst, .. }
            | Op::Closure { dst, .. }
            | Op::WeakNew { dst, .. }
            | Op::WeakLoad { dst, .. }
            | Op::FutureNew { dst, .. }
            | Op::Await { dst, .. }
            | Op::TaskStart { dst, .. }
            | Op::ShallowCopy { dst, .. }
            | Op::StaticDataLoad { dst, .. }
            | Op::Catch { dst }
            | Op::CaughtValue { dst, .. } => Some(dst),
            Op::Call { dst: None, .. }
            | Op::Boxcall { dst: None, .. }
            | Op::Externcall { dst: None, .. }
            | Op::AssertType { .. }
            | Op::FieldSet { .. }
            | Op::Keepalive { .. }
            | Op::ScopeEnter
            | Op::ScopeExit { .. }
            | Op::Throw { .. }
            | Op::Raise { .. }
            | Op::Rethrow { .. } => None,
        }
    };
}

impl Op {
    /// Returns the value that the operation defines.
    #[inline]
    pub fn dst(&self) -> Option<ValueId> {
        select_destination!(self).copied()
    }

    #[inline]
    pub fn dst_mut(&mut self) -> Option<&mut ValueId> {
        select_destination!(self)
    }

    /// Visits the operands: the receiver or closure first, then the arguments.
    #[inline]
    pub fn for_each_operand(&self, mut visit: impl FnMut(ValueId)) {
        let mut visit = |operand: &ValueId| visit(*operand);
        visit_operands!(self, visit);
    }

    #[inline]
    pub fn for_each_operand_mut(&mut self, mut visit: impl FnMut(&mut ValueId)) {
        visit_operands!(self, visit);
    }
}

impl Terminator {
    /// Returns the value that the terminator reads.
    pub fn operand(mut self) -> Option<ValueId> {
        self.operand_mut().copied()
    }

    pub fn operand_mut(&mut self) -> Option<&mut ValueId> {
        match self {
            Self::Branch { cond, .. } => Some(cond),
            Self::Ret { value } => value.as_mut(),
            Self::Jump { .. } | Self::Unreachable => None,
        }
    }

    /// Returns the distinct target blocks.
    #[inline]
    pub fn targets(self) -> impl DoubleEndedIterator<Item = BlockId> {
        let (first, second) = match self {
            Self::Jump { target } => (Some(target), None),
            Self::Branch { then, otherwise, .. } => {
                (Some(then), (then != otherwise).then_some(otherwise))
            }
            Self::Ret { .. } | Self::Unreachable => (None, None),
        };
        first.into_iter().chain(second)
    }
}

impl Block {
    /// Returns the error handler of the last instruction.
    #[inline]
    pub fn handler(&self) -> Option<BlockId> {
        self.instructions.last()?.on_error
    }

    /// Returns the distinct targets of the terminator, then the handler.
    #[inline]
    pub fn successors(&self) -> impl DoubleEndedIterator<Item = BlockId> + use<> {
        self.terminator.targets().chain(self.handler())
    }

    /// Visits the id of each edge out of the block, the error edge included.
    pub fn for_each_successor_mut(&mut self, mut visit: impl FnMut(&mut BlockId)) {
        match &mut self.terminator {
            Terminator::Jump { target } => visit(target),
            Terminator::Branch { then, otherwise, .. } => {
                visit(then);
                visit(otherwise);
            }
            Terminator::Ret { .. } | Terminator::Unreachable => {}
        }
        if let Some(handler) = self.instructions.last_mut().and_then(|last| last.on_error.as_mut())
        {
            visit(handler);
        }
    }

    /// Visits every value id in the block, defined or read.
    pub fn for_each_value_mut(&mut self, mut visit: impl FnMut(&mut ValueId)) {
        for phi in &mut self.phis {
            visit(&mut phi.dst);
            phi.incoming.iter_mut().for_each(|(value, _)| visit(value));
        }
        for instruction in &mut self.instructions {
            instruction.op.for_each_operand_mut(&mut visit);
            instruction.op.dst_mut().map(&mut visit);
        }
        self.terminator.operand_mut().map(visit);
    }
}
