//! The names of one file with their targets, indexed by position.

use super::LocalId;
use crate::declare::Definition;
use crate::syntax::ast::Ident;

/// The number of source bytes whose names share one linked list.
const CHUNK_SIZE: u32 = 16;

#[derive(Clone, Copy)]
pub enum Target {
    Local(LocalId),
    Definition(Definition),
    /// A built-in, a method of the enclosing box, or an undeclared name.
    Undefined,
}

pub struct Reference {
    pub name: Ident,
    pub target: Target,
    /// The index of the previous entry that starts in the same chunk, or `NO_ENTRY`.
    previous_in_chunk: u32,
}

const NO_ENTRY: u32 = u32::MAX;

/// Insertion and lookup take constant time, and need no sorting.
#[derive(Default)]
pub struct ReferenceTable {
    /// In the order of insertion.
    pub entries: Vec<Reference>,
    /// For each chunk of the source, the index of the last entry that starts in it, or `NO_ENTRY`.
    last_in_chunk: Vec<u32>,
}

impl ReferenceTable {
    /// Adds `name`, and returns its index in `entries`.
    pub fn insert(&mut self, name: Ident, target: Target) -> usize {
        let (chunk, index) = ((name.span.start / CHUNK_SIZE) as usize, self.entries.len());
        if chunk >= self.last_in_chunk.len() {
            self.last_in_chunk.resize((chunk + 1).next_power_of_two(), NO_ENTRY);
        }
        let previous_in_chunk = std::mem::replace(&mut self.last_in_chunk[chunk], index as u32);
        self.entries.push(Reference { name, target, previous_in_chunk });
        index
    }

    #[inline]
    pub fn find_target(&self, name: Ident) -> Option<Target> {
        let mut index = *self.last_in_chunk.get((name.span.start / CHUNK_SIZE) as usize)?;
        while let Some(entry) = self.entries.get(index as usize) {
            if entry.name.span == name.span && entry.name.sym == name.sym {
                return Some(entry.target);
            }
            index = entry.previous_in_chunk;
        }
        None
    }
}
