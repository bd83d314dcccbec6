//! Static estimates of which blocks run repeatedly, and so deserve inline fast paths.

use std::collections::BTreeSet;

use ny_lir::id::{IdVec, filled_table};
use ny_lir::{BlockId, Function, Op, StorageInfo, Term};
use nyrt::builtins::Builtin;
use nyrt::layout::ClassId;

/// Clears `is_hot` for the blocks that only an error reaches, or that end in one.
pub fn mark_error_paths_cold(function: &Function, is_hot: &mut IdVec<BlockId, bool>) {
    let mut is_normal: IdVec<BlockId, _> = filled_table(function.blocks.len(), false);
    is_normal[BlockId::ENTRY] = true;
    for (id, block) in function.blocks.iter_enumerated() {
        if is_normal[id] {
            block.term.for_each_target(|target| is_normal[target] = true);
        }
        is_hot[id] &= is_normal[id] && !matches!(block.term, Term::Unwind | Term::Unreachable);
    }
}

/// Returns `true` if the fast path of `op` is about as small as the runtime call that it replaces.
pub fn has_compact_fast_path(op: Op) -> bool {
    use Builtin::*;
    matches!(
        op,
        Op::Retain
            | Op::ArrayGet(StorageInfo::Exactly(_))
            | Op::ArrayGetChecked(StorageInfo::Exactly(_), ..)
            | Op::ArraySet { storage_info: StorageInfo::Exactly(_), holds_objects: false }
            | Op::Runtime(
                ArrayLength
                    | ArrayLengthAs
                    | ArrayIsEmpty
                    | StrLength
                    | StrIsEmpty
                    | MapSize
                    | MapIsEmpty
                    | IntItself
                    | ToFloat
                    | BoolNew
                    | BoolToInteger
                    | Sqrt
                    | AbsInt
                    | AbsFloat
                    | MinInt
                    | MaxInt
            )
    )
}

/// Returns the sorted classes that deserve a specialised free function: those that hot blocks
/// allocate.
pub fn find_hot_allocated_classes<'a>(
    functions: impl Iterator<Item = (&'a Function, &'a IdVec<BlockId, bool>)>,
) -> Vec<ClassId> {
    const MAX_CLASSES: usize = 48;
    const MAX_SLOTS: usize = 16;
    let allocated_classes = functions
        .flat_map(|(function, is_hot)| function.blocks.iter().zip(is_hot))
        .filter(|&(_, &is_hot)| is_hot)
        .flat_map(|(block, _)| &block.insts)
        .filter_map(|inst| match inst.op {
            Op::New(class) if inst.args.len() <= MAX_SLOTS => Some(class),
            _ => None,
        });
    allocated_classes.collect::<BTreeSet<_>>().into_iter().take(MAX_CLASSES).collect()
}
