//! Removes the functions that have no callers left, usually because of inlining.

use ny_lir::id::{IdVec, filled_table};
use ny_lir::{FuncId, Function, Op};

use crate::function_builder::FunctionBuilder;

/// Keeps the functions in `live_ids`, which is sorted and includes all of their callees. Returns
/// them renumbered, and a table from their old ids to their new ones.
pub fn remove_dead_functions(
    builders: IdVec<FuncId, FunctionBuilder>,
    live_ids: &[FuncId],
) -> (IdVec<FuncId, Function>, IdVec<FuncId, FuncId>) {
    let mut new_ids: IdVec<FuncId, FuncId> = filled_table(builders.len(), FuncId(u32::MAX));
    let mut functions = IdVec::with_capacity(live_ids.len());
    let mut remaining_ids = live_ids.iter().peekable();
    for (id, builder) in builders.into_iter_enumerated() {
        if remaining_ids.next_if_eq(&&id).is_some() {
            new_ids[id] = functions.push_and_get_key(builder.function);
        }
    }
    let blocks = functions.iter_mut().flat_map(|function| &mut function.blocks);
    for inst in blocks.flat_map(|block| &mut block.insts) {
        if let Op::Call(callee) = &mut inst.op {
            *callee = new_ids[*callee];
        }
    }
    (functions, new_ids)
}
