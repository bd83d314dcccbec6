//! Removes the error edges of calls whose callee cannot raise.

use ny_lir::{Function, OnError, Op};

use crate::effects::EffectAnalysis;

/// Returns `true` if an edge to a handler was removed.
pub fn mark_nothrow_calls(function: &mut Function, effects: &EffectAnalysis) -> bool {
    let mut edges_changed = false;
    for inst in function.blocks.iter_mut().flat_map(|block| &mut block.insts) {
        if matches!(inst.op, Op::Call(callee) if !effects.may_raise(callee)) {
            edges_changed |=
                matches!(std::mem::replace(&mut inst.on_error, OnError::Never), OnError::Goto(_));
        }
    }
    edges_changed
}
