//! Renumbers sparse value ids, so that they can index a table.

use foldhash::HashMap;

use crate::mir::{Function, ValueId};

pub struct ValueNumbering {
    /// Every defined id is below this.
    pub value_count: u32,
    /// The id in the file, indexed by new id. Empty if the values were not renumbered.
    original_ids: Vec<ValueId>,
}

impl ValueNumbering {
    /// Returns the id of `value` in the file.
    pub fn original_id(&self, value: ValueId) -> u32 {
        self.original_ids.get(value.0 as usize).unwrap_or(&value).0
    }
}

/// Returns `true` if a table of `bound` entries has a size linear in `used_count`.
pub fn is_dense(bound: u64, used_count: usize) -> bool {
    bound <= 4 * used_count as u64 + 64
}

/// Keeps the value ids if they are dense, and otherwise renumbers them in order of appearance.
pub fn make_values_dense(function: &mut Function) -> ValueNumbering {
    let (mut bound, mut defined_count) = (0, 0);
    let mut define = |value: ValueId| {
        bound = bound.max(u64::from(value.0) + 1);
        defined_count += 1;
    };
    function.captures.iter().chain(&function.params).copied().for_each(&mut define);
    for block in &function.blocks {
        block.phis.iter().for_each(|phi| define(phi.dst));
        block
            .instructions
            .iter()
            .filter_map(|instruction| instruction.op.dst())
            .for_each(&mut define);
    }
    if is_dense(bound, defined_count) {
        return ValueNumbering { value_count: bound as u32, original_ids: Vec::new() };
    }

    let mut original_ids = Vec::new();
    let mut renamed = HashMap::default();
    let mut rename = |value: &mut ValueId| {
        *value = *renamed.entry(*value).or_insert_with(|| {
            original_ids.push(*value);
            ValueId(original_ids.len() as u32 - 1)
        });
    };
    function.captures.iter_mut().chain(&mut function.params).for_each(&mut rename);
    function.blocks.iter_mut().for_each(|block| block.for_each_value_mut(&mut rename));
    function
        .value_names
        .retain_mut(|(value, _)| renamed.get(value).map(|new| *value = *new).is_some());
    ValueNumbering { value_count: original_ids.len() as u32, original_ids }
}
