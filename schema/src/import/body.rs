//! Rewrites the blocks of one function.

use foldhash::HashSet;

use super::calls::{self, CallTargets};
use super::iter_entries;
use super::values::ValueTable;
use crate::Interner;
use crate::json::entry::Entry;
use crate::json::wire::{Block, Function};
use crate::mir::{BlockId, Const, Hint, Op, Terminator, TypeOp, ValueId};

pub fn rewrite_function(
    function: &mut Function,
    targets: &CallTargets,
    interner: &Interner,
    lifetimes_are_observable: bool,
) {
    let mut values = ValueTable::from_function(function);
    let booleans = collect_boolean_values(function, interner);
    for entry in function.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
        match entry {
            Entry::Phi(phi) => {
                phi.dst_type = None;
                // The file may list a predecessor twice if both of its branch targets are this
                // block.
                phi.incoming.sort_by_key(|&(value, from)| (from, value));
                phi.incoming.dedup();
            }
            // Hakorune emits no error edges, and expanding this instruction would drop its edge.
            Entry::Instruction { instruction, .. } if instruction.on_error.is_some() => {}
            Entry::Instruction { instruction, known_box } => {
                normalize_type_hints(&mut instruction.op, &booleans, interner);
                let op = &mut instruction.op;
                if let Some(ops) = calls::rewrite_call(op, *known_box, targets, &mut values) {
                    *entry = Entry::Expanded(ops);
                }
            }
            // Other references to the box may exist, so this is only a lower bound on its lifetime.
            Entry::Release(released) if lifetimes_are_observable => {
                released.retain(|&value| values.is_referenced(value));
                *entry = Entry::Expanded(vec![Op::Keepalive { values: std::mem::take(released) }]);
            }
            Entry::Terminator(_) | Entry::Expanded(_) | Entry::Release(_) => {}
        }
    }
    split_entry_block(function);
}

/// Returns the values with a Boolean type hint. Hakorune writes `true` as the integer 1, and only
/// the hint distinguishes them.
fn collect_boolean_values(function: &Function, interner: &Interner) -> HashSet<ValueId> {
    let hints = function.metadata.iter().flat_map(|metadata| &metadata.value_types);
    let booleans = hints.filter(|(_, name)| name.to_hint(interner) == Some(Hint::Bool));
    booleans.filter_map(|(id, _)| id.parse().ok().map(ValueId)).collect()
}

/// Converts the constants in `booleans` to Bool, and drops the other type hints, which are often
/// incorrect.
fn normalize_type_hints(op: &mut Op, booleans: &HashSet<ValueId>, interner: &Interner) {
    match op {
        Op::Const { dst, value } if booleans.contains(dst) => {
            if let Const::Int(bit @ (0 | 1)) = *value {
                *value = Const::Bool(bit == 1);
            }
        }
        Op::Binop { dst_type, .. }
        | Op::Call { dst_type, .. }
        | Op::Boxcall { dst_type, .. }
        | Op::Externcall { dst_type, .. } => *dst_type = None,
        Op::Compare { cmp_kind, .. } => *cmp_kind = None,
        // Every value has the type `Unknown`.
        &mut Op::Typeop { dst, operation, src, target_type }
            if interner.resolve(target_type) == "Unknown" =>
        {
            *op = match operation {
                TypeOp::Check => Op::Const { dst, value: Const::Bool(true) },
                TypeOp::Cast => Op::Copy { dst, src },
            };
        }
        _ => {}
    }
}

/// Inserts a new entry block if the current entry block is the target of an edge.
fn split_entry_block(function: &mut Function) {
    let Some(target) = function.entry_block.or(function.blocks.first().map(|first| first.id))
    else {
        return;
    };
    let mut referenced_blocks = HashSet::default();
    for entry in iter_entries(function) {
        if let Entry::Terminator(terminator) = entry {
            referenced_blocks.extend(terminator.targets());
        }
    }
    if !referenced_blocks.contains(&target) {
        return;
    }
    referenced_blocks.extend(function.blocks.iter().map(|block| block.id));
    function.entry_block = (0..).map(BlockId).find(|id| !referenced_blocks.contains(id));
    let instructions = vec![Entry::Terminator(Terminator::Jump { target })];
    function.blocks.extend(function.entry_block.map(|id| Block { id, instructions }));
}
