//! Finds the arrays of scalars into which the program stores a literal null, and makes their
//! accesses expect `Mixed` storage.
//!
//! An element type such as Integer or null usually gets its null from a read that might be out of
//! range, and the array then stays unboxed. A literal null, as in a prefilled table, really is
//! stored. The expectation affects only the order of run-time tests.

use foldhash::HashSet;
use ny_lir::id::IdVec;
use ny_lir::{AliasClass, Const, FuncId, Function, Inst, Op, StorageInfo};
use nyrt::builtins::Builtin;
use nyrt::layout::Storage;

use crate::function_builder::FunctionBuilder;

/// Returns the alias class of the array into which `inst` stores a literal null.
fn find_null_filled_array(function: &Function, inst: &Inst) -> Option<AliasClass> {
    let array = match inst.op {
        Op::Runtime(Builtin::ArrayFilledMixed) => inst.dst?,
        Op::ArraySet { .. } | Op::ArrayPush(_)
            if function.constant(*inst.args.last()?) == Some(Const::Null) =>
        {
            inst.args[0]
        }
        _ => return None,
    };
    function.values[array].alias_class
}

pub fn expect_mixed_storage(functions: &mut IdVec<FuncId, FunctionBuilder>, live_ids: &[FuncId]) {
    let mut null_filled = HashSet::default();
    for function in live_ids.iter().map(|&id| &functions[id]) {
        let insts = function.blocks.iter().flat_map(|block| &block.insts);
        null_filled.extend(insts.filter_map(|inst| find_null_filled_array(function, inst)));
    }
    for &id in live_ids.iter().filter(|_| !null_filled.is_empty()) {
        let Function { blocks, values, .. } = &mut *functions[id];
        for inst in blocks.iter_mut().flat_map(|block| &mut block.insts) {
            if let Op::ArrayGet(storage_info)
            | Op::ArrayGetChecked(storage_info, ..)
            | Op::ArraySet { storage_info, .. }
            | Op::ArrayPush(storage_info)
            | Op::ArrayPop(storage_info) = &mut inst.op
                && let StorageInfo::Likely(storage) = storage_info
                && values[inst.args[0]].alias_class.is_some_and(|it| null_filled.contains(&it))
            {
                *storage = Storage::Mixed;
            }
        }
    }
}
