//! Removes reference-count operations that insertion places but that have no effect.
//!
//! - A `Release` of a value that a test has just shown not to be an object is removed.
//! - The `Retain` of a loaded value sinks for as long as its slot keeps the object alive. It cancels
//!   a `Release` of the value. It also cancels the release in a store to that slot, which makes
//!   `node = me.head; me.head = next` move the reference out of the field.
//! - A swap of two elements changes no count.

use ny_lir::id::{IdVec, filled_table};
use ny_lir::{
    BinOp, Block, BlockId, Field, Function, Inst, OnError, Op, Operator, StorageInfo, TagSet, Term,
    Value, ValueTest,
};
use nyrt::builtins::Builtin;
use nyrt::layout::{ClassId, Storage};
use smallvec::SmallVec;

use super::{RefcountContext, may_be_object};
use crate::effects::{self, AliasSet};

/// Bounds the work for each instruction, and the code that sinking past a branch duplicates.
const MAX_SINKING_RETAINS: usize = 4;

/// A `Retain` that has not been emitted yet, because a slot still references its operand.
#[derive(Clone)]
struct SinkingRetain {
    retain: Inst,
    /// The instruction that loaded the operand.
    load: Inst,
    hazards: AliasSet,
    /// The earliest index in the current block at which it could be emitted.
    index: usize,
}

const REF_STORAGE: StorageInfo = StorageInfo::Exactly(Storage::Ref);

type SinkingRetains = SmallVec<SinkingRetain, 1>;

/// What holds on entry to a block that has one predecessor.
#[derive(Clone, Default)]
struct EntryState {
    retains: SinkingRetains,
    /// The values that were most recently shown not to be objects.
    non_objects: [Option<Value>; 2],
}

/// `function` must have its reference counts inserted.
pub fn elide_refcounts(cx: &RefcountContext, function: &mut Function) {
    let mut insts = function.blocks.iter().flat_map(|block| &block.insts);
    if !insts.any(|inst| matches!(inst.op, Op::Retain | Op::Release)) {
        return;
    }
    let mut pred_counts: IdVec<BlockId, u32> = filled_table(function.blocks.len(), 0);
    let mut last_preds: IdVec<BlockId, Option<BlockId>> = filled_table(function.blocks.len(), None);
    for (id, block) in function.blocks.iter_enumerated() {
        block.term.for_each_target(|target| {
            pred_counts[target] += u32::from(last_preds[target].replace(id) != Some(id));
        });
        for inst in &block.insts {
            if let OnError::Goto(handler) = inst.on_error {
                pred_counts[handler] += 1;
            }
        }
    }
    let mut entry_states: IdVec<BlockId, EntryState> =
        filled_table(function.blocks.len(), EntryState::default());
    for id in function.blocks.keys() {
        let mut block = std::mem::take(&mut function.blocks[id]);
        let mut retains =
            rewrite_block(cx, function, &mut block, std::mem::take(&mut entry_states[id]));
        let is_exclusive = |target: BlockId| target > id && pred_counts[target] == 1;
        if !matches!(block.term, Term::Branch { then, otherwise, .. } if is_exclusive(then) && is_exclusive(otherwise))
        {
            emit_retains(&mut retains, &mut block.insts);
        }
        retains.iter_mut().for_each(|sinking| sinking.index = 0);
        if matches!(block.term, Term::Branch { .. } | Term::Switch { .. }) {
            block.term.for_each_target(|target| {
                if is_exclusive(target) {
                    let non_objects = [find_non_object_on_edge(function, &block, target), None];
                    entry_states[target] = EntryState { retains: retains.clone(), non_objects };
                }
            });
        }
        function.blocks[id] = block;
    }
}

/// Rewrites the instructions of `block`. Returns the retains that have sunk to its end.
fn rewrite_block(
    cx: &RefcountContext,
    function: &Function,
    block: &mut Block,
    EntryState { mut retains, mut non_objects }: EntryState,
) -> SinkingRetains {
    retains.retain(|sinking| !non_objects.contains(&Some(sinking.retain.args[0])));
    let mut rewritten: Vec<Inst> = Vec::with_capacity(block.insts.len());
    let mut insts = std::mem::take(&mut block.insts).into_iter().peekable();
    while let Some(mut inst) = insts.next() {
        let find_retain =
            |value| retains.iter().position(|it: &SinkingRetain| it.retain.args[0] == value);
        match inst.op {
            Op::Retain | Op::Release if non_objects.contains(&Some(inst.args[0])) => continue,
            Op::Release if let Some(index) = find_retain(inst.args[0]) => {
                retains.remove(index);
                continue;
            }
            Op::Retain
                if retains.len() < MAX_SINKING_RETAINS
                    && let Some(load) =
                        rewritten.last().filter(|load| is_slot_load(load, inst.args[0])) =>
            {
                let hazards = effects::compute_read_set(function, load.op, &load.args);
                retains.push(SinkingRetain {
                    retain: inst,
                    load: load.clone(),
                    hazards,
                    index: rewritten.len(),
                });
                continue;
            }
            Op::Store(field) if let Some(index) = find_overwritten(&retains, &inst) => {
                retains.remove(index);
                inst.op = Op::Store(Field { tags: TagSet::NULL, ..field });
            }
            Op::ArraySet { .. } if let Some(index) = find_overwritten(&retains, &inst) => {
                let moved = retains.remove(index).retain.args[0];
                inst.op = Op::ARRAY_OVERWRITE;
                if let Some(next) = insts.peek_mut()
                    && let Some(index) = find_overwritten(&retains, next)
                    && (retains[index].retain.args[0], next.args[2]) == (inst.args[2], moved)
                {
                    // A swap. If the two indices are equal, so are the two elements.
                    retains.remove(index);
                    emit_retains(&mut retains, &mut rewritten);
                    next.op = Op::ARRAY_OVERWRITE;
                    // A store that raises releases its operand, which is not retained here. Storing
                    // the old element back raises in the same cases, when that element is null.
                    if inst.on_error != OnError::Never {
                        let args = [inst.args[0], inst.args[1], moved].into();
                        rewritten.push(Inst { args, ..inst.clone() });
                        inst.on_error = OnError::Never;
                    }
                }
            }
            Op::Guard(test, _) if !may_be_object_after(function, inst.args[0], test, true) => {
                non_objects = [Some(inst.args[0]), non_objects[0]];
            }
            // Every arithmetic operator except `+` raises for an object.
            Op::Runtime(builtin) if matches!(Operator::from_builtin(builtin), Some(Operator::Arithmetic(op)) if op != BinOp::Add) =>
            {
                non_objects = [Some(inst.args[0]), Some(inst.args[1])];
            }
            _ => {}
        }
        if retains.iter().any(|sinking| is_barrier(cx, function, &inst, sinking)) {
            emit_retains(&mut retains, &mut rewritten);
        }
        retains.retain(|sinking| !non_objects.contains(&Some(sinking.retain.args[0])));
        rewritten.push(inst);
    }
    block.insts = rewritten;
    retains
}

/// Emits `retains` as early in `insts` as possible, so that they separate no instructions that a
/// back end would fuse.
fn emit_retains(retains: &mut SinkingRetains, insts: &mut Vec<Inst>) {
    while let Some(SinkingRetain { retain, index, .. }) = retains.pop() {
        insts.insert(index, retain);
    }
}

fn is_slot_load(inst: &Inst, result: Value) -> bool {
    inst.dst == Some(result)
        && matches!(inst.op, Op::Load(_) | Op::ArrayGet(_) | Op::ArrayGetChecked(..))
}

/// Returns the index in `retains` of the one whose operand `store` replaces in its slot.
fn find_overwritten(retains: &[SinkingRetain], store: &Inst) -> Option<usize> {
    retains.iter().position(|SinkingRetain { load, .. }| {
        let is_same_kind = match (load.op, store.op) {
            (Op::Load(loaded), Op::Store(stored)) => loaded.offset == stored.offset,
            (
                Op::ArrayGet(REF_STORAGE) | Op::ArrayGetChecked(REF_STORAGE, ..),
                Op::ArraySet { storage_info: REF_STORAGE, holds_objects: true },
            ) => !matches!(store.on_error, OnError::Goto(_)),
            _ => false,
        };
        is_same_kind && store.args.starts_with(&load.args) && store.args.last() != load.dst.as_ref()
    })
}

/// Returns `true` if `inst` may overwrite or free the slot of `sinking`, or needs its reference.
fn is_barrier(
    cx: &RefcountContext,
    function: &Function,
    inst: &Inst,
    sinking: &SinkingRetain,
) -> bool {
    let writes = cx.effects.compute_writes(function, inst);
    // A cast may take over the reference of its operand.
    let takes_reference = |(index, &arg): (usize, &Value)| match inst.op {
        Op::Cast => arg == sinking.retain.args[0],
        _ => may_be_object(function, arg) && cx.owned_params.consumes_operand(inst, index),
    };
    matches!(inst.on_error, OnError::Goto(_))
        || matches!(inst.op, Op::Fail(_) | Op::Runtime(Builtin::IsUnique))
        || writes.releases != 0
        || writes.clobbers & sinking.hazards != 0
        || inst.args.iter().enumerate().any(takes_reference)
}

fn may_be_object_after(function: &Function, value: Value, test: ValueTest, outcome: bool) -> bool {
    function.values[value].narrow_tags(test, outcome).intersects(TagSet::OBJECT)
}

/// Returns the value that the terminator of `block` proves not to be an object in `target`.
fn find_non_object_on_edge(function: &Function, block: &Block, target: BlockId) -> Option<Value> {
    let condition = *block.term.operands().first()?;
    let definition = block.insts.iter().rev().find(|inst| inst.dst == Some(condition))?;
    let is_non_object = match (definition.op, &block.term) {
        (Op::Is(test), &Term::Branch { then, otherwise, .. }) => {
            then != otherwise
                && !may_be_object_after(function, definition.args[0], test, then == target)
        }
        // The class ids of null and the scalars are below those of all objects.
        (Op::ClassOf, Term::Switch { cases, default, .. }) => {
            let is_object_case =
                |&(class, block)| block == target && class >= i64::from(ClassId::STRING.0);
            *default != target && !cases.iter().any(is_object_case)
        }
        _ => false,
    };
    is_non_object.then(|| definition.args[0])
}
