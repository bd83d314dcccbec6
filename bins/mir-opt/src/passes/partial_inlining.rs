//! Partial inlining: extracts the early return that a function starts with, such as the base case
//! of a recursion, so that it can be inlined where the whole function cannot.

use crate::effects::EffectAnalysis;
use ny_lir::cfg::{BlockId, OnError, SourceLocId, Term};
use ny_lir::{Block, FuncId, Function, Inst, Op, ValueInfo};

/// In instructions, for the entry block and the returning block together.
const MAX_STUB_SIZE: usize = 6;

/// Builds a stub that takes the early exit of `function` if its condition holds, and otherwise
/// calls `id`, which repeats the test. `result` is the type that the caller expects, or `None` if
/// it ignores the result.
pub fn build_early_exit_stub(
    function: &Function,
    id: FuncId,
    result: Option<ValueInfo>,
    effects: &EffectAnalysis,
) -> Option<Function> {
    let mut test = function.blocks[BlockId::ENTRY].clone();
    let Term::Branch { cond, then, otherwise } = test.term else { return None };
    test.insts.retain(|inst| inst.op != Op::CheckStack);
    let is_early_exit = |block: &Block| {
        let mut insts = test.insts.iter().chain(&block.insts);
        matches!(block.term, Term::Return(_))
            && test.insts.len() + block.insts.len() <= MAX_STUB_SIZE
            && insts.all(|inst| {
                effects.is_side_effect_free(function, inst)
                    && !matches!(inst.on_error, OnError::Goto(_))
            })
    };
    let exit =
        [then, otherwise].into_iter().find(|&block| is_early_exit(&function.blocks[block]))?;
    let [then, otherwise] =
        [then, otherwise].map(|block| BlockId(if block == exit { 1 } else { 2 }));
    test.term = Term::Branch { cond, then, otherwise };

    let mut values = function.values.clone();
    let dst = result.map(|info| values.push_and_get_key(info));
    let on_error = if effects.may_raise(id) { OnError::Propagate } else { OnError::Never };
    let call = Inst {
        op: Op::Call(id),
        dst,
        args: test.params.clone(),
        source_loc: SourceLocId::NONE,
        on_error,
    };
    let fallback = Block { insts: vec![call], term: Term::Return(dst), ..Block::default() };
    let blocks = vec![test, function.blocks[exit].clone(), fallback].into();
    Some(Function { name: function.name.clone(), values, blocks, ..*function })
}
