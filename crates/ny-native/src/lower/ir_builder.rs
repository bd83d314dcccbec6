//! Extends the NIR builder with word arithmetic and structured control flow.

use super::LoweringContext;
use super::operand::Operand;
use crate::ir::{
    BinaryOp, BlockId, Builder, Condition, Function, Likelihood, LoadFact, MemoryRegion,
    Terminator, Type, UnaryOp, Value,
};
use ny_lir::CompareOp;
use std::ops::Range;

pub struct IrBuilder<'p> {
    builder: Builder,
    pub context: &'p LoweringContext<'p>,
}

impl std::ops::Deref for IrBuilder<'_> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.builder
    }
}

impl<'p> IrBuilder<'p> {
    pub fn new(context: &'p LoweringContext<'p>) -> Self {
        Self { builder: Builder::default(), context }
    }

    pub fn finish(self) -> Function {
        self.builder.finish()
    }

    pub fn append_function_param(&self, ty: Type) -> Value {
        self.append_block_param(Function::ENTRY, ty)
    }

    pub fn const_word(&self, value: i64) -> Value {
        Type::I64.const_int(value)
    }

    pub fn zext_to_word(&self, value: Value) -> Value {
        self.unary(UnaryOp::ZeroExtend, value, Type::I64)
    }

    pub fn trunc(&self, value: Value, ty: Type) -> Value {
        self.unary(UnaryOp::Truncate, value, ty)
    }

    pub fn add_const(&self, value: Value, constant: i64) -> Value {
        self.binary(BinaryOp::Add, value, value.ty().const_int(constant))
    }

    pub fn and(&self, left: Value, right: Value) -> Value {
        self.binary(BinaryOp::And, left, right)
    }

    pub fn or(&self, left: Value, right: Value) -> Value {
        self.binary(BinaryOp::Or, left, right)
    }

    pub fn not(&self, value: Value) -> Value {
        self.unary(UnaryOp::Not, value, Type::Bool)
    }

    pub fn icmp_eq(&self, left: Value, right: Value) -> Value {
        self.compare(Condition::Compare(CompareOp::Eq), left, right)
    }

    pub fn icmp_eq_const(&self, value: Value, constant: u64) -> Value {
        self.icmp_eq(value, value.ty().const_int(constant.cast_signed()))
    }

    pub fn icmp_ne_const(&self, value: Value, constant: u64) -> Value {
        let constant = value.ty().const_int(constant.cast_signed());
        self.compare(Condition::Compare(CompareOp::Ne), value, constant)
    }

    pub fn icmp_non_zero(&self, value: Value) -> Value {
        self.icmp_ne_const(value, 0)
    }

    /// Compares as unsigned, so a negative `index` is never below `limit`.
    pub fn icmp_ult(&self, index: Value, limit: Value) -> Value {
        self.compare(Condition::UnsignedLess, index, limit)
    }

    pub fn offset_address(&self, base: Value, offset: usize) -> Value {
        self.element_address(base, self.const_word(offset as i64), 1)
    }

    /// Loads an unsigned integer that is known to be in `range`.
    pub fn load_in_range(
        &self,
        ty: Type,
        address: Value,
        region: MemoryRegion,
        Range { start, end }: Range<i64>,
    ) -> Value {
        self.load_with_fact(ty, address, region, LoadFact::Range { start, end })
    }

    /// Continues in a new block if `cond` is true, which is very likely; otherwise branches to
    /// `otherwise`.
    pub fn branch_very_likely(&self, cond: Value, otherwise: BlockId) {
        self.continue_if(cond, otherwise, Likelihood::VeryLikely);
    }

    /// Like [`Self::branch_very_likely`], with a weaker expectation.
    pub fn branch_likely(&self, cond: Value, otherwise: BlockId) {
        self.continue_if(cond, otherwise, Likelihood::Likely);
    }

    pub fn branch_unweighted(&self, cond: Value, otherwise: BlockId) {
        self.continue_if(cond, otherwise, Likelihood::Unknown);
    }

    fn continue_if(&self, cond: Value, otherwise: BlockId, likelihood: Likelihood) {
        if cond.as_constant().is_some_and(|known| known != 0) {
            return;
        }
        let next = self.append_block();
        self.branch(cond, next, otherwise, likelihood);
        self.continue_in_block(next);
    }

    /// Calls `emit_body` in a new out-of-line block, which it must terminate, and returns that
    /// block.
    pub fn emit_out_of_line(&self, emit_body: impl FnOnce()) -> BlockId {
        let (here, block) = (self.current_block(), self.append_block());
        self.position_at_end(block);
        emit_body();
        self.position_at_end(here);
        block
    }

    /// Calls `emit_body` with the continuation block, to which it may branch early.
    pub fn emit_with_early_exit(&self, emit_body: impl FnOnce(BlockId)) {
        let after = self.append_block();
        emit_body(after);
        self.jump(after);
        self.continue_in_block(after);
    }

    /// Returns the result of `first`, or of `second` if `first` branches to its block argument.
    /// Both results must have the same representation.
    pub fn emit_diamond(
        &self,
        first: impl FnOnce(BlockId) -> Operand,
        second: impl FnOnce() -> Operand,
    ) -> Operand {
        self.emit_optional_diamond(|other| Some(first(other)), || Some(second()))
            .expect("both arms return an operand")
    }

    /// Like [`Self::emit_diamond`], for arms whose result is optional.
    pub fn emit_optional_diamond(
        &self,
        first: impl FnOnce(BlockId) -> Option<Operand>,
        second: impl FnOnce() -> Option<Operand>,
    ) -> Option<Operand> {
        let (other, after) = (self.append_block(), self.append_block());
        let (first, end_of_first) = (first(other), self.current_block());
        self.position_at_end(other);
        let results = first.zip(second());
        let jump_with = |result: Option<Operand>| {
            let args = result.into_iter().flat_map(Operand::scalars).collect();
            self.terminate(Terminator::Jump { target: after, args });
        };
        jump_with(results.map(|(_, second)| second));
        self.position_at_end(end_of_first);
        jump_with(results.map(|(first, _)| first));
        self.continue_in_block(after);
        results.map(|(first, second)| {
            let tags = first.possible_tags.union(second.possible_tags);
            self.append_operand_param(after, first.repr).with_tags(tags)
        })
    }
}
