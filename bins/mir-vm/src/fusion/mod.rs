//! Superinstructions: handlers that execute several instructions with one dispatch.
//!
//! A fused handler is composed from the opcodes' own definitions and reads the same code as they
//! do, so fusing never changes a program's semantics. The sequences form a trie, kept in a hash
//! table that is built at compile time.

use crate::machine::{DispatchNext, Handler, Opcode, SequenceStep, run_sequence};
use crate::opcodes as op;

/// A hash of a sequence of variants.
#[derive(Clone, Copy)]
pub struct SequenceHash(u64);

impl SequenceHash {
    pub const EMPTY: Self = Self(0);

    #[inline]
    pub const fn append(self, op: &Opcode, variant: u8) -> Self {
        let mixed = self.0.rotate_left(29) ^ op.id ^ variant as u64;
        Self(mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }
}

/// Looks up the sequence with this `hash`. Returns `None` if no superinstruction starts with it,
/// and `Some(None)` if it is only a proper prefix of one.
#[inline]
pub fn find_handler(hash: SequenceHash) -> Option<Option<Handler>> {
    if cfg!(feature = "profile") {
        return None;
    }
    let slot = TRIE.find_slot(hash);
    (TRIE.hashes[slot] == hash.0)
        .then(|| TRIE.handlers.get(TRIE.handler_indices[slot] as usize).copied())
}

const SLOT_COUNT: usize = (SUPERINSTRUCTION_COUNT * 2).next_power_of_two();
const SUPERINSTRUCTION_COUNT: usize = SUPERINSTRUCTIONS.len();

static TRIE: Trie = Trie::new();

struct Trie {
    hashes: [u64; SLOT_COUNT],
    /// An index into `handlers`, or `u16::MAX` for a sequence that is only a prefix.
    handler_indices: [u16; SLOT_COUNT],
    handlers: [Handler; SUPERINSTRUCTION_COUNT],
}

impl Trie {
    const fn new() -> Self {
        let handlers = [SUPERINSTRUCTIONS[0].handler; SUPERINSTRUCTION_COUNT];
        let mut trie =
            Self { hashes: [0; SLOT_COUNT], handler_indices: [u16::MAX; SLOT_COUNT], handlers };
        let (mut index, mut used_slots) = (0, 0);
        while index < SUPERINSTRUCTION_COUNT {
            let (mut hash, mut steps) = (SequenceHash::EMPTY, SUPERINSTRUCTIONS[index].steps);
            while let [(op, variant), rest @ ..] = steps {
                hash = hash.append(op, *variant);
                let slot = trie.find_slot(hash);
                used_slots += (trie.hashes[slot] == 0) as usize;
                assert!(used_slots < SLOT_COUNT * 3 / 4, "the trie's load factor exceeds 3/4");
                trie.hashes[slot] = hash.0;
                steps = rest;
            }
            trie.handler_indices[trie.find_slot(hash)] = index as u16;
            trie.handlers[index] = SUPERINSTRUCTIONS[index].handler;
            index += 1;
        }
        trie
    }

    /// Returns the slot that holds `hash`, or the empty slot where it would be inserted.
    #[inline]
    const fn find_slot(&self, hash: SequenceHash) -> usize {
        let mut slot = (hash.0 >> (u64::BITS - SLOT_COUNT.ilog2())) as usize;
        while self.hashes[slot] != hash.0 && self.hashes[slot] != 0 {
            slot = (slot + 1) % SLOT_COUNT;
        }
        slot
    }
}

pub struct Superinstruction {
    pub steps: &'static [(&'static Opcode, u8)],
    handler: Handler,
}

macro_rules! sequence {
    () => { DispatchNext };
    ($name:ident $modes:literal $($rest:tt)*) => {
        SequenceStep<op::$name, { op::$name.params.parse_variant($modes) }, sequence!($($rest)*)>
    };
}

/// Each sequence lists opcodes with their addressing modes, in the disassembler's notation.
macro_rules! fusions {
    ($($($name:ident $modes:literal),+;)*) => {
        &[$(Superinstruction {
            steps: &[$((&op::$name, op::$name.params.parse_variant($modes))),+],
            handler: run_sequence::<sequence!($($name $modes)+)>,
        }),*]
    };
}

pub const SUPERINSTRUCTIONS: &[Superinstruction] = include!("sequences.in");
