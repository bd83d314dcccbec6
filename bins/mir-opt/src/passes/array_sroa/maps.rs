//! Scalar replacement of map literals whose slots are written only in the block that allocates
//! them, such as the result of an inlined `return {quotient: q, remainder: r}`.

use foldhash::HashMap;
use nyrt::builtins::Builtin;

use ny_lir::cfg::{BlockId, Value};
use ny_lir::{Function, Inst, Op};

/// Returns `true` if `function` changed. Preserves the CFG.
pub fn scalar_replace_maps(function: &mut Function) -> bool {
    let maps = find_local_maps(function);
    if maps.is_empty() {
        return false;
    }
    // The allocating block precedes every other use, so each load sees the latest store.
    let mut stored_values: HashMap<(Value, Option<i64>), Value> = HashMap::default();
    for id in function.blocks.keys() {
        let mut insts = std::mem::take(&mut function.blocks[id].insts);
        insts.retain_mut(|inst| {
            let Some(&map) = inst.args.first().filter(|first| maps.contains_key(first)) else {
                return true;
            };
            let slot = (map, get_slot_offset(function, inst));
            if inst.op != Op::Runtime(Builtin::MapLoadSlot) {
                stored_values.insert(slot, inst.args[2]);
                return false;
            }
            (inst.op, inst.args) = (Op::Cast, [stored_values[&slot]].into());
            inst.dst.is_some()
        });
        function.blocks[id].insts = insts;
    }
    true
}

fn get_slot_offset(function: &Function, access: &Inst) -> Option<i64> {
    function.constant(access.args[1])?.as_word()
}

/// Returns the maps that can be replaced, each with the block that allocates it.
fn find_local_maps(function: &Function) -> HashMap<Value, BlockId> {
    let mut maps: HashMap<Value, BlockId> = HashMap::default();
    for (id, block) in function.blocks.iter_enumerated() {
        for inst in &block.insts {
            let is_slot_access = match inst.op {
                Op::Runtime(Builtin::MapLoadSlot) => true,
                Op::Runtime(Builtin::MapStoreSlot | Builtin::MapReplaceSlot) => {
                    maps.get(&inst.args[0]) == Some(&id)
                }
                _ => false,
            };
            inst.args[usize::from(is_slot_access)..].iter().for_each(|used| _ = maps.remove(used));
            if let (Op::Runtime(Builtin::MapNewShaped), Some(map)) = (inst.op, inst.dst) {
                maps.insert(map, id);
            }
        }
        block.term.operands().iter().for_each(|used| _ = maps.remove(used));
    }
    maps
}
