//! Builds one function, folding operations on constants.

use std::cell::{Cell, RefCell};

use ny_lir::SourceLocId;
use ny_lir::id::{IdVec, filled_table};

use super::{
    BinaryOp, Block, BlockId, Call, Condition, Data, Function, Inst, Likelihood, LoadFact,
    MemoryRegion, Op, Symbol, Terminator, Type, UnaryOp, Value, Values, fold_operation,
};

/// The methods take `&self`, so that nested closures can emit the arms of a branch.
pub struct Builder {
    function: RefCell<Function>,
    current_block: Cell<BlockId>,
    source_loc: Cell<SourceLocId>,
    /// For each block, the one that [`Self::continue_in_block`] has placed directly after it.
    fall_throughs: RefCell<IdVec<BlockId, Option<BlockId>>>,
}

impl Default for Builder {
    fn default() -> Self {
        let builder = Self {
            function: RefCell::default(),
            current_block: Cell::new(Function::ENTRY),
            source_loc: Cell::default(),
            fall_throughs: RefCell::default(),
        };
        builder.append_block();
        builder
    }
}

impl Builder {
    pub fn finish(self) -> Function {
        let mut function = self.function.into_inner();
        let fall_throughs = self.fall_throughs.into_inner();
        let mut starts_chain: IdVec<BlockId, _> = filled_table(function.blocks.len(), true);
        fall_throughs.iter().flatten().for_each(|&block| starts_chain[block] = false);
        function.layout = (function.blocks.keys())
            .filter(|&block| starts_chain[block])
            .flat_map(|first| std::iter::successors(Some(first), |&block| fall_throughs[block]))
            .collect();
        function.update_block_order();
        function
    }

    pub fn append_block(&self) -> BlockId {
        self.fall_throughs.borrow_mut().push(None);
        self.function.borrow_mut().blocks.push_and_get_key(Block::default())
    }

    pub fn append_block_param(&self, block: BlockId, ty: Type) -> Value {
        let function = &mut *self.function.borrow_mut();
        let var = function.var_types.push_and_get_key(ty);
        function.blocks[block].params.push(var);
        Value::Var(var, ty)
    }

    pub fn current_block(&self) -> BlockId {
        self.current_block.get()
    }

    pub fn set_source_location(&self, source_loc: SourceLocId) {
        self.source_loc.set(source_loc);
    }

    pub fn position_at_end(&self, block: BlockId) {
        self.current_block.set(block);
    }

    /// Places `block`, which is still empty, directly after the current block, and continues in it.
    pub fn continue_in_block(&self, block: BlockId) {
        let previous = self.current_block.replace(block);
        let mut fall_throughs = self.fall_throughs.borrow_mut();
        fall_throughs[block] = fall_throughs[previous].replace(block);
    }

    /// Returns the address of new static data that initially contains `bytes`.
    pub fn define_data(&self, bytes: impl Into<Box<[u8]>>, is_writable: bool) -> Value {
        let data = &mut self.function.borrow_mut().data;
        data.push(Data { bytes: bytes.into(), is_writable });
        Value::Address(Symbol::Data(data.len() as u32 - 1))
    }

    /// Appends an instruction without folding it, and returns its results.
    pub fn append_inst(&self, op: Op, args: &[Value], result_types: &[Type]) -> Values {
        let function = &mut *self.function.borrow_mut();
        let results = result_types.iter().map(|&ty| function.var_types.push_and_get_key(ty));
        let source_loc = self.source_loc.get();
        let inst = Inst { op, args: args.into(), results: results.collect(), source_loc };
        let values = inst.results.iter().zip(result_types).map(|(&var, &ty)| Value::Var(var, ty));
        let values = values.collect();
        function.blocks[self.current_block.get()].insts.push(inst);
        values
    }

    fn append_folded(&self, op: Op, args: &[Value], ty: Type) -> Value {
        fold_operation(&op, args, ty).unwrap_or_else(|| self.append_inst(op, args, &[ty])[0])
    }

    pub fn unary(&self, op: UnaryOp, value: Value, ty: Type) -> Value {
        self.append_folded(Op::Unary(op), &[value], ty)
    }

    pub fn binary(&self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.append_folded(Op::Binary(op), &[left, right], left.ty())
    }

    pub fn compare(&self, condition: Condition, left: Value, right: Value) -> Value {
        self.append_folded(Op::Compare(condition), &[left, right], Type::Bool)
    }

    pub fn select(&self, cond: Value, if_true: Value, if_false: Value) -> Value {
        self.append_folded(Op::Select, &[cond, if_true, if_false], if_true.ty())
    }

    pub fn element_address(&self, base: Value, index: Value, element_size: usize) -> Value {
        let op = Op::ElementAddress { element_size: element_size as u32 };
        self.append_folded(op, &[base, index], Type::Ptr)
    }

    pub fn load_with_fact(
        &self,
        ty: Type,
        address: Value,
        region: MemoryRegion,
        fact: LoadFact,
    ) -> Value {
        self.append_inst(Op::Load(region, fact), &[address], &[ty])[0]
    }

    pub fn load(&self, ty: Type, address: Value, region: MemoryRegion) -> Value {
        self.load_with_fact(ty, address, region, LoadFact::None)
    }

    pub fn store(&self, value: Value, address: Value, region: MemoryRegion) {
        self.append_inst(Op::Store(region), &[value, address], &[]);
    }

    pub fn call(&self, call: Call, args: &[Value], result_types: &[Type]) -> Values {
        self.append_inst(Op::Call(call), args, result_types)
    }

    /// Sets the terminator of the current block.
    pub fn terminate(&self, terminator: Terminator) {
        let block = &mut self.function.borrow_mut().blocks[self.current_block.get()];
        (block.terminator, block.terminator_source_loc) = (terminator, self.source_loc.get());
    }

    pub fn jump(&self, target: BlockId) {
        self.terminate(Terminator::Jump { target, args: Values::new() });
    }

    pub fn branch(&self, cond: Value, then: BlockId, otherwise: BlockId, likelihood: Likelihood) {
        self.terminate(Terminator::new_branch(cond, then, otherwise, likelihood));
    }

    pub fn ret(&self, values: &[Value]) {
        self.terminate(Terminator::Return(values.into()));
    }
}
