//! Facts about the values of one unverified function.

use foldhash::{HashMap, HashSet};

use super::{iter_entries, iter_operations};
use crate::Name;
use crate::json::entry::Entry;
use crate::json::wire::Function;
use crate::mir::{Const, Op, ValueId};

#[derive(Default)]
pub struct ValueTable {
    copy_sources: HashMap<ValueId, ValueId>,
    constants: HashMap<ValueId, Const>,
    allocated_box_types: HashMap<ValueId, Name>,
    /// Includes uses as well as definitions, so that a fresh id never defines a value that the file
    /// left undefined.
    referenced_ids: HashSet<ValueId>,
    next_fresh_id: u32,
}

impl ValueTable {
    pub fn from_function(function: &Function) -> Self {
        let mut values = Self::default();
        let referenced_ids = &mut values.referenced_ids;
        referenced_ids.extend(function.captures.iter().chain(&function.params));
        for entry in iter_entries(function) {
            match entry {
                Entry::Phi(phi) => {
                    referenced_ids
                        .extend(phi.incoming.iter().map(|(value, _)| value).chain([&phi.dst]));
                }
                Entry::Terminator(terminator) => referenced_ids.extend(terminator.operand()),
                Entry::Instruction { .. } | Entry::Expanded(_) | Entry::Release(_) => {}
            }
        }
        for op in iter_operations(function) {
            referenced_ids.extend(op.dst());
            op.for_each_operand(|operand| referenced_ids.extend([operand]));
            match *op {
                Op::Copy { dst, src } => values.copy_sources.extend([(dst, src)]),
                Op::Const { dst, value } => values.constants.extend([(dst, value)]),
                Op::Newbox { dst, box_type, .. } => {
                    values.allocated_box_types.extend([(dst, box_type)])
                }
                _ => {}
            }
        }
        values
    }

    pub fn allocate_id(&mut self) -> ValueId {
        while !self.referenced_ids.insert(ValueId(self.next_fresh_id)) {
            self.next_fresh_id += 1;
        }
        ValueId(self.next_fresh_id)
    }

    pub fn is_referenced(&self, value: ValueId) -> bool {
        self.referenced_ids.contains(&value)
    }

    pub fn find_constant(&mut self, value: ValueId) -> Option<Const> {
        let origin = self.resolve_copies(value);
        self.constants.get(&origin).copied()
    }

    /// Returns the box type if a `newbox` defines `value`.
    pub fn find_allocated_box_type(&mut self, value: ValueId) -> Option<Name> {
        let origin = self.resolve_copies(value);
        self.allocated_box_types.get(&origin).copied()
    }

    /// Returns `true` if `first` and `second` are copies of one value, or are equal constants.
    pub fn are_equivalent(&mut self, first: ValueId, second: ValueId) -> bool {
        self.resolve_copies(first) == self.resolve_copies(second)
            || self
                .find_constant(first)
                .is_some_and(|constant| Some(constant) == self.find_constant(second))
    }

    /// Follows copies back to their source. Each link is removed as it is followed, so a cycle of
    /// copies terminates, and is then reinserted with path compression.
    fn resolve_copies(&mut self, mut value: ValueId) -> ValueId {
        let mut chain = Vec::new();
        while let Some(source) = self.copy_sources.remove(&value) {
            chain.push(std::mem::replace(&mut value, source));
        }
        self.copy_sources.extend(chain.into_iter().map(|copy| (copy, value)));
        value
    }
}
