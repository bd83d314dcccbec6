//! A sparse set of values (Briggs and Torczon): constant-time insertion and removal, and iteration
//! and clearing linear in the number of members.

use ny_lir::Function;
use ny_lir::cfg::Value;
use ny_lir::id::{IdVec, filled_table};

pub struct LiveSet {
    members: Vec<Value>,
    /// For each value, its index in `members` plus one, or 0 if it is not a member.
    sparse_indices: IdVec<Value, u32>,
}

impl LiveSet {
    pub fn new(function: &Function) -> Self {
        Self { members: Vec::new(), sparse_indices: filled_table(function.values.len(), 0) }
    }

    pub fn members(&self) -> &[Value] {
        &self.members
    }

    pub fn contains(&self, value: Value) -> bool {
        self.sparse_indices[value] != 0
    }

    /// Returns `true` if `value` was not a member.
    pub fn insert(&mut self, value: Value) -> bool {
        let is_new = !self.contains(value);
        if is_new {
            self.members.push(value);
            self.sparse_indices[value] = self.members.len() as u32;
        }
        is_new
    }

    pub fn extend(&mut self, values: impl Iterator<Item = Value>) {
        for value in values {
            self.insert(value);
        }
    }

    /// Returns `true` if `value` was a member.
    pub fn remove(&mut self, value: Value) -> bool {
        let Some(index) = std::mem::take(&mut self.sparse_indices[value]).checked_sub(1) else {
            return false;
        };
        self.members.swap_remove(index as usize);
        if let Some(&moved) = self.members.get(index as usize) {
            self.sparse_indices[moved] = index + 1;
        }
        true
    }

    pub fn clear(&mut self) {
        self.members.drain(..).for_each(|value| self.sparse_indices[value] = 0);
    }
}
