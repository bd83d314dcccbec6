//! Checks that each value is defined on every path to each of its uses.
//!
//! An error edge is taken before the result of its instruction is defined, so block dominance is
//! not sufficient. Instead, a backward liveness analysis must find no value live into the entry.

use std::collections::BTreeSet;

use super::violation::{LocatedViolation, RuleViolation};
use crate::id::{IdVec, filled_table};
use crate::{BlockId, Function, OnError, Value};

/// Requires that all ids in `function` are in range.
pub fn check_definitions_reach_uses(function: &Function) -> Result<(), LocatedViolation> {
    let is_variable = |value: &&Value| function.constant(**value).is_none();
    let mut live_in: IdVec<BlockId, BTreeSet<Value>> =
        filled_table(function.blocks.len(), BTreeSet::new());
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for (id, block) in function.blocks.iter_enumerated().rev() {
            let mut live: BTreeSet<Value> =
                block.term.operands().iter().filter(is_variable).copied().collect();
            block.term.for_each_target(|target| live.extend(&live_in[target]));
            for inst in block.insts.iter().rev() {
                inst.dst.iter().for_each(|dst| _ = live.remove(dst));
                if let OnError::Goto(handler) = inst.on_error {
                    live.extend(&live_in[handler]);
                }
                live.extend(inst.args.iter().filter(is_variable));
            }
            block.params.iter().for_each(|param| _ = live.remove(param));
            has_changed |= live.len() > live_in[id].len();
            live_in[id] = live;
        }
    }
    match live_in[BlockId::ENTRY].first() {
        Some(&value) => Err((BlockId::ENTRY, RuleViolation::UndefinedValue(value))),
        None => Ok(()),
    }
}
