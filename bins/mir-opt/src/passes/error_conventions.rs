//! Required lowering: chooses how each function reports an error to its caller.

use ny_lir::id::IdVec;
use ny_lir::{ErrorConvention, FuncId, OnError, Op};

use crate::call_graph;
use crate::effects::EffectAnalysis;
use crate::function_builder::FunctionBuilder;

/// A function that may raise returns a status if it is reachable from a call with a handler in one
/// of `live_ids`, or from one of the runtime's `hooks`. Otherwise its errors abort the program.
pub fn assign_error_conventions(
    functions: &mut IdVec<FuncId, FunctionBuilder>,
    live_ids: &[FuncId],
    hooks: &[FuncId],
    effects: &EffectAnalysis,
) {
    let last_insts = live_ids
        .iter()
        .flat_map(|&id| &functions[id].blocks)
        .filter_map(|block| block.insts.last());
    let handled_callees = last_insts.filter_map(|inst| match (inst.op, inst.on_error) {
        (Op::Call(callee), OnError::Goto(_)) => Some(callee),
        _ => None,
    });
    let roots = handled_callees.chain(hooks.iter().copied()).collect();
    let may_be_caught = call_graph::compute_reachable(functions, roots);
    for (id, function) in functions.iter_mut_enumerated() {
        function.error_convention = match (effects.may_raise(id), may_be_caught[id]) {
            (false, _) => ErrorConvention::NoThrow,
            (true, false) => ErrorConvention::Abort,
            (true, true) => ErrorConvention::StatusReturn,
        };
    }
}
