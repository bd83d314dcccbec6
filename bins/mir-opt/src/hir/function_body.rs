//! Builds the functions that a transformation of HIR splits off, and rewrites their callers.

use std::sync::Arc;

use mir_schema::mir::Const;
use ny_lir::cfg::{Block, BlockId, Blocks, OnError, SourceLocId, Term, Value};
use ny_lir::id::IdVec;

use super::{Function, Inst, Op};

/// The blocks and values of a function that is being built or rewritten.
#[derive(Default)]
pub struct Body {
    pub blocks: Blocks<Op>,
    pub constants: IdVec<Value, Option<Const>>,
}

impl Body {
    pub fn add_value(&mut self, constant: Option<Const>) -> Value {
        self.constants.push_and_get_key(constant)
    }

    pub fn add_block(&mut self, term: Term) -> BlockId {
        self.blocks.push_and_get_key(Block { term, ..Block::default() })
    }

    pub fn append_inst(&mut self, block: BlockId, op: Op, args: &[Value]) -> Value {
        let dst = self.add_value(None);
        self.blocks[block].insts.push(build_inst(op, dst, args));
        dst
    }
}

pub fn build_inst(op: Op, dst: Value, args: &[Value]) -> Inst {
    let (source_loc, on_error) = (SourceLocId::NONE, OnError::Propagate);
    Inst { op, dst: Some(dst), args: args.into(), source_loc, on_error }
}

pub fn build_function(source: &Function, body: Body) -> Arc<Function> {
    Arc::new(Function::new(source.name.clone(), source.location, body.blocks, body.constants, None))
}
