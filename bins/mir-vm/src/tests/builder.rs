//! Builds LIR functions. Blocks must be started in reverse postorder.

use mir_schema::mir::{BinOp, CompareOp};
use ny_lir::{
    Block, BlockId, Const, ErrorConvention, FuncId, Function, Inst, OnError, Op, Repr, SourceLocId,
    TagSet, Term, Value, ValueInfo,
};

pub struct LirBuilder {
    pub function: Function,
}

impl LirBuilder {
    /// Starts a function that returns an Int. Also returns its parameters.
    pub fn new(params: &[Repr]) -> (Self, Vec<Value>) {
        let function = Function {
            name: "test".into(),
            source_loc: SourceLocId::NONE,
            values: Vec::new().into(),
            blocks: Vec::new().into(),
            result: Some(Repr::Int),
            error_convention: ErrorConvention::StatusReturn,
        };
        let mut builder = Self { function };
        let params = builder.start_block(params).1;
        (builder, params)
    }

    /// The block under construction, which is always the last.
    pub fn current_block(&self) -> BlockId {
        (self.function.blocks.len() - 1).into()
    }

    pub fn start_block(&mut self, params: &[Repr]) -> (BlockId, Vec<Value>) {
        let params: Vec<_> = params.iter().map(|&repr| self.new_value(repr, None)).collect();
        let block = Block { params: params[..].into(), insts: Vec::new(), term: Term::Unreachable };
        (self.function.blocks.push_and_get_key(block), params)
    }

    pub fn new_value(&mut self, repr: Repr, constant: Option<Const>) -> Value {
        let kinds = match repr {
            Repr::Bool => TagSet::BOOL,
            Repr::Int => TagSet::INT,
            Repr::Float => TagSet::FLOAT,
            _ => TagSet::ANY,
        };
        self.function.values.push_and_get_key(ValueInfo { constant, ..ValueInfo::new(repr, kinds) })
    }

    pub fn int_constant(&mut self, value: i64) -> Value {
        self.new_value(Repr::Int, Some(Const::Int(value)))
    }

    pub fn emit_op(&mut self, op: Op, args: &[Value], repr: Repr) -> Value {
        let (dst, block) = (self.new_value(repr, None), self.current_block());
        let may_raise =
            matches!(op, Op::Int(BinOp::Div | BinOp::Rem) | Op::Call(_) | Op::CheckStack);
        let on_error = if may_raise { OnError::Propagate } else { OnError::Never };
        let inst =
            Inst { op, dst: Some(dst), args: args.into(), source_loc: SourceLocId::NONE, on_error };
        self.function.blocks[block].insts.push(inst);
        dst
    }

    pub fn emit_arithmetic(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        self.emit_op(Op::Int(op), &[a, b], Repr::Int)
    }

    pub fn emit_add_constant(&mut self, a: Value, constant: i64) -> Value {
        let b = self.int_constant(constant);
        self.emit_arithmetic(BinOp::Add, a, b)
    }

    pub fn emit_compare_constant(&mut self, op: CompareOp, a: Value, constant: i64) -> Value {
        let b = self.int_constant(constant);
        self.emit_op(Op::Compare(op), &[a, b], Repr::Bool)
    }

    pub fn emit_call(&mut self, callee: usize, args: &[Value]) -> Value {
        self.emit_op(Op::Call(FuncId::from(callee)), args, Repr::Int)
    }

    /// Emits an order-dependent hash of the Int `values`.
    pub fn emit_hash(&mut self, values: &[Value]) -> Value {
        let (zero, factor) = (self.int_constant(0), self.int_constant(31));
        values.iter().fold(zero, |hash, &value| {
            let scaled = self.emit_arithmetic(BinOp::Mul, hash, factor);
            self.emit_arithmetic(BinOp::Add, scaled, value)
        })
    }

    pub fn set_terminator(&mut self, block: BlockId, term: Term) {
        self.function.blocks[block].term = term;
    }

    pub fn set_jump(&mut self, block: BlockId, target: BlockId, args: &[Value]) {
        self.set_terminator(block, Term::Jump { target, args: args.into() });
    }

    pub fn emit_return(&mut self, value: Value) {
        self.set_terminator(self.current_block(), Term::Return(Some(value)));
    }

    pub fn finish(mut self, result: Value) -> Function {
        self.emit_return(result);
        self.function
    }

    /// Emits a loop that runs `body` on the loop-`carried` values, and returns their final values.
    pub fn emit_counted_loop(
        &mut self,
        iteration_count: i64,
        carried: &[Value],
        body: impl FnOnce(&mut Self, Vec<Value>) -> Vec<Value>,
    ) -> Vec<Value> {
        let (preheader, first) =
            (self.current_block(), [carried, &[self.int_constant(0)]].concat());
        let reprs: Vec<_> = first.iter().map(|&value| self.function.repr(value)).collect();
        let (header, mut params) = self.start_block(&reprs);
        self.set_jump(preheader, header, &first);
        let counter = params.pop().expect("the counter is the last");
        let cond = self.emit_compare_constant(CompareOp::Lt, counter, iteration_count);
        let then = self.start_block(&[]).0;
        let next_counter = self.emit_add_constant(counter, 1);
        let mut next = body(self, params.clone());
        next.push(next_counter);
        self.set_jump(self.current_block(), header, &next);
        let otherwise = self.start_block(&[]).0;
        self.set_terminator(header, Term::Branch { cond, then, otherwise });
        params
    }
}
