//! The index of a large map: a table of slots with a load factor of at most one half.
//!
//! An empty slot is zero. Otherwise its low bits are an entry's index plus one.
//!
//! A *hashed* index uses linear probing. The remaining bits of a slot are those of the entry's
//! hash, so that a probe rarely reads a non-matching entry.
//!
//! A *direct* index has only Integer keys, each in the slot that its low bits select. It needs no
//! hashing or probing, and keeps adjacent keys adjacent in memory. The first collision or string
//! key converts it to a hashed index until the map next grows.

use super::Key;
use super::key::is_tombstone;
use crate::layout::MapEntry;

/// The largest capacity whose index fits in cache at a load factor of one quarter.
const MAX_SPARSE_CAPACITY: usize = 1 << 15;

#[derive(Clone, Copy)]
pub struct Index {
    slots: *mut u32,
    mask: u32,
    is_direct: bool,
}

impl Index {
    /// While the index fits in cache, the mispredicted branch of a collision is the dominant cost.
    #[inline(always)]
    pub fn compute_slot_count(cap: usize) -> usize {
        if cap <= MAX_SPARSE_CAPACITY { 4 * cap } else { 2 * cap }
    }

    /// # Safety
    /// `cap` is a power of two. The slots follow `cap` entries, and stay valid while the index is
    /// used.
    #[inline(always)]
    pub unsafe fn from_entries(entries: *mut MapEntry, cap: usize, is_direct: bool) -> Index {
        let mask = Index::compute_slot_count(cap) as u32 - 1;
        Index { slots: entries.wrapping_add(cap).cast(), mask, is_direct }
    }

    #[inline(always)]
    fn get_slot(self, probe: u32) -> u32 {
        // SAFETY: the mask keeps `probe` within the slots.
        unsafe { *self.slots.add((probe & self.mask) as usize) }
    }

    #[inline(always)]
    fn set_slot(self, probe: u32, slot: u32) {
        // SAFETY: the mask keeps `probe` within the slots.
        unsafe { *self.slots.add((probe & self.mask) as usize) = slot }
    }

    #[inline(always)]
    fn encode_slot(self, hash: u32, entry_index: usize) -> u32 {
        hash & !self.mask | (entry_index as u32 + 1)
    }

    #[inline(always)]
    fn decode_entry_index(self, slot: u32) -> usize {
        (slot & self.mask) as usize - 1
    }

    /// Returns the first position on the probe sequence of `hash` that holds `slot`.
    #[inline(always)]
    fn probe_for_slot(self, hash: u32, slot: u32) -> u32 {
        let mut probe = hash & self.mask;
        while self.get_slot(probe) != slot {
            probe += 1;
        }
        probe
    }

    /// # Safety
    /// `entries` is the array that this index covers.
    #[inline(always)]
    pub unsafe fn find_entry(self, entries: *const MapEntry, key: Key) -> Option<usize> {
        // SAFETY: slots refer only to entries in use.
        unsafe {
            if self.is_direct {
                let bits = key.as_int()?;
                let entry_index = self.get_slot(bits as u32).checked_sub(1)? as usize;
                return ((*entries.add(entry_index)).key == bits).then_some(entry_index);
            }
            let (hash, mut probe) = (key.hash, key.hash & self.mask);
            while let slot @ 1.. = self.get_slot(probe) {
                if slot ^ hash <= self.mask
                    && key.matches_entry(&*entries.add(self.decode_entry_index(slot)))
                {
                    return Some(self.decode_entry_index(slot));
                }
                probe += 1;
            }
            None
        }
    }

    /// Returns the index of the first entry that may have a string key with `hash`.
    #[inline(always)]
    pub fn find_first_candidate(self, hash: u32) -> Option<usize> {
        let mut probe = hash;
        while !self.is_direct
            && let slot @ 1.. = self.get_slot(probe)
        {
            if slot ^ hash <= self.mask {
                return Some(self.decode_entry_index(slot));
            }
            probe += 1;
        }
        None
    }

    /// Returns `false` if the index is direct and `key` collides or is not an Integer.
    #[inline(always)]
    pub fn insert_key(self, key: Key, entry_index: usize) -> bool {
        if !self.is_direct {
            self.set_slot(
                self.probe_for_slot(key.hash, 0),
                self.encode_slot(key.hash, entry_index),
            );
            return true;
        }
        let free_slot =
            key.as_int().map(|bits| bits as u32).filter(|&probe| self.get_slot(probe) == 0);
        free_slot.map(|probe| self.set_slot(probe, entry_index as u32 + 1)).is_some()
    }

    /// Clears the index and inserts the live `entries`. Returns `false` if `insert_key` does.
    pub fn rebuild_from(self, entries: &[MapEntry]) -> bool {
        // SAFETY: the mask covers the slots, and the entries own their keys.
        unsafe {
            self.slots.write_bytes(0, self.mask as usize + 1);
            entries
                .iter()
                .enumerate()
                .filter(|(_, entry)| !is_tombstone(entry))
                .all(|(entry_index, entry)| self.insert_key(Key::from_entry(entry), entry_index))
        }
    }

    /// Removes the slot of the entry at `entry_index`.
    #[inline]
    pub fn remove_entry(self, entries: &[MapEntry], entry_index: usize) {
        if self.is_direct {
            self.set_slot(entries[entry_index].key as u32, 0);
        } else {
            self.backward_shift_delete(entries, entry_index);
        }
    }

    /// Makes the slot of `entry` refer to `new_index`, which no slot does, instead of `old_index`.
    #[inline]
    pub fn renumber_entry(self, entry: &MapEntry, old_index: usize, new_index: usize) {
        if self.is_direct {
            return self.set_slot(entry.key as u32, new_index as u32 + 1);
        }
        let probe = self.probe_for_slot(entry.hash, self.encode_slot(entry.hash, old_index));
        self.set_slot(probe, self.encode_slot(entry.hash, new_index));
    }

    /// Empties an entry's slot, and shifts later slots back so that no probe sequence has a gap.
    #[inline]
    fn backward_shift_delete(self, entries: &[MapEntry], entry_index: usize) {
        let hash = entries[entry_index].hash;
        let mut hole = self.probe_for_slot(hash, self.encode_slot(hash, entry_index));
        let mut probe = hole + 1;
        while let slot @ 1.. = self.get_slot(probe) {
            let home = entries[self.decode_entry_index(slot)].hash;
            if probe.wrapping_sub(home) & self.mask >= probe - hole {
                self.set_slot(hole, slot);
                hole = probe;
            }
            probe += 1;
        }
        self.set_slot(hole, 0);
    }
}
