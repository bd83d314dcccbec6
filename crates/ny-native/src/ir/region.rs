//! The tree of memory regions, which states which accesses may alias.
//!
//! Invariant: two regions overlap only if one is an ancestor of the other.

use ny_lir::{AliasClass, Field};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryRegion {
    AllMemory,
    /// The slots at this offset in instances of any class.
    SlotsAtOffset(u32),
    Slot {
        offset: u32,
        alias: u32,
    },
    /// A string's lengths and data pointer. The runtime mutates these and the bytes only in a
    /// string that it consumes, and returns a new SSA value for it, so no call needs to clobber
    /// them.
    StringHeader,
    StringBytes,
    /// All arrays of one alias class or, for `None`, of every alias class.
    Arrays(Option<AliasClass>),
    Array(AliasClass, ArrayComponent),
    /// The stack limit. Only calls that may write all memory, such as `ny_large_frame`, may write it.
    StackLimit,
    /// The memory that any built-in may write.
    RuntimeState,
    Header,
    Refcount,
    ClassAndFlags,
    FreeList,
    /// A string's capacity and hash.
    StringCache,
    Map,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArrayComponent {
    Len,
    /// Capacity, storage and buffers.
    Descriptor,
    Element,
    Tag,
}

impl MemoryRegion {
    pub fn array(alias_class: Option<AliasClass>, component: ArrayComponent) -> MemoryRegion {
        alias_class.map_or(MemoryRegion::Arrays(None), |alias_class| {
            MemoryRegion::Array(alias_class, component)
        })
    }

    pub fn slot(field: Field) -> MemoryRegion {
        MemoryRegion::Slot { offset: field.offset, alias: field.alias }
    }

    pub fn overlaps(self, other: Self) -> bool {
        let contains = |outer, inner| {
            std::iter::successors(Some(inner), |it: &Self| it.parent()).any(|it| it == outer)
        };
        contains(self, other) || contains(other, self)
    }

    pub fn parent(self) -> Option<MemoryRegion> {
        use MemoryRegion::*;
        Some(match self {
            AllMemory => return None,
            Slot { offset, .. } => SlotsAtOffset(offset),
            SlotsAtOffset(_) | StringHeader | StringBytes | Arrays(None) | StackLimit
            | RuntimeState => AllMemory,
            Arrays(Some(_)) => Arrays(None),
            Array(alias_class, _) => Arrays(Some(alias_class)),
            Header | FreeList | StringCache | Map => RuntimeState,
            Refcount | ClassAndFlags => Header,
        })
    }
}
