//! Rewrites a block instruction by instruction, for passes whose replacements contain branches.

use ny_lir::cfg::{BlockId, OnError, SourceLocId, Term, Value, Values};
use ny_lir::{Block, Const, Inst, Op, Repr, TagSet, ValueInfo};

use crate::function_builder::FunctionBuilder;

pub const BOOL_INFO: ValueInfo = ValueInfo::new(Repr::Bool, TagSet::BOOL);
pub const INT_INFO: ValueInfo = ValueInfo::new(Repr::Int, TagSet::INT);

/// Appends to a current block. The caller must simplify the CFG afterwards.
pub struct BlockWriter<'a> {
    pub function: &'a mut FunctionBuilder,
    current_block: BlockId,
    /// The location of the instructions that the writer creates.
    pub source_loc: SourceLocId,
}

impl<'a> BlockWriter<'a> {
    pub fn new(function: &'a mut FunctionBuilder) -> Self {
        Self { function, current_block: BlockId::ENTRY, source_loc: SourceLocId::NONE }
    }

    /// Empties block `id`, makes it current, and returns its instructions and terminator.
    pub fn take_block(&mut self, id: BlockId) -> (Vec<Inst>, Term) {
        self.current_block = id;
        let block = &mut self.function.blocks[id];
        (std::mem::take(&mut block.insts), std::mem::replace(&mut block.term, Term::Unreachable))
    }

    fn create_block(&mut self) -> BlockId {
        self.function.blocks.push_and_get_key(Block::default())
    }

    pub fn set_terminator(&mut self, term: Term) {
        self.function.blocks[self.current_block].term = term;
    }

    fn terminate_block(&mut self, term: Term, next: BlockId) {
        self.set_terminator(term);
        self.current_block = next;
    }

    /// Appends `inst`, and starts a new block if it has a handler and can return.
    pub fn push_instruction(&mut self, inst: Inst) {
        let ends_block =
            matches!(inst.on_error, OnError::Goto(_)) && !matches!(inst.op, Op::Fail(_));
        self.function.blocks[self.current_block].insts.push(inst);
        if ends_block {
            let next = self.create_block();
            self.terminate_block(Term::jump(next), next);
        }
    }

    pub fn emit_instruction(
        &mut self,
        op: Op,
        dst: Option<Value>,
        args: &[Value],
        on_error: OnError,
    ) {
        let source_loc = self.source_loc;
        self.push_instruction(Inst { op, dst, args: args.into(), source_loc, on_error });
    }

    /// Appends an instruction that has no result and cannot raise.
    pub fn emit_effect(&mut self, op: Op, args: &[Value]) {
        self.emit_instruction(op, None, args, OnError::Never);
    }

    /// Appends an instruction that cannot raise, and returns its result.
    pub fn emit_value(&mut self, op: Op, args: &[Value], info: ValueInfo) -> Value {
        let dst = self.function.add_value(ValueInfo { constant: None, ..info });
        self.emit_instruction(op, Some(dst), args, OnError::Never);
        dst
    }

    pub fn intern_int(&mut self, number: i64) -> Value {
        self.function.intern_constant(Const::Int(number))
    }

    /// Emits `if cond { emit_arm(true) } else { emit_arm(false) }`. Each arm returns one value for
    /// each of `result_infos`, and the result is their join.
    pub fn emit_diamond(
        &mut self,
        cond: Value,
        result_infos: impl IntoIterator<Item = ValueInfo>,
        mut emit_arm: impl FnMut(&mut Self, bool) -> Values,
    ) -> Values {
        let [then, otherwise, join] = [(); 3].map(|()| self.create_block());
        self.terminate_block(Term::Branch { cond, then, otherwise }, then);
        for (is_true, next) in [(true, otherwise), (false, join)] {
            let args = emit_arm(self, is_true);
            self.terminate_block(Term::Jump { target: join, args }, next);
        }
        let params = result_infos.into_iter().map(|info| self.function.add_value(info));
        let params: Values = params.collect();
        self.function.blocks[join].params.clone_from(&params);
        params
    }

    /// Unless `cond` is true, executes `failure`, a `Fail`, with null as its operand.
    pub fn emit_null_check(&mut self, cond: Value, failure: Op, on_error: OnError) {
        let [then, otherwise] = [(); 2].map(|()| self.create_block());
        self.terminate_block(Term::Branch { cond, then, otherwise }, otherwise);
        let null = self.function.intern_zero(Repr::Dyn);
        self.emit_instruction(failure, None, &[null], on_error);
        self.current_block = then;
    }
}
