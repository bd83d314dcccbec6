//! Shapes: the key lists that maps share, also known as hidden classes.
//!
//! A shape is immutable and lives as long as the runtime. The compiler lists the shapes of the
//! program's literals. Every other shape is a *transition* from a shorter one, which appends a key.
//!
//! Invariant: the transitions and their keys are bounded by the limits below, whatever the input. A
//! map that would exceed one becomes a dictionary, which affects only speed.

use super::index::Index;
use super::{Key, MAX_LINEAR_SCAN_CAPACITY, compute_buffer_size};
use crate::layout::{IMMORTAL_COUNT, MapEntry, Value, is_shape_key};
use crate::object::{Object, Str};
use crate::side_table::SideTable;
use crate::state::{Extension, ExtensionSlot, get_extension, get_metadata};
use std::cell::{Cell, OnceCell, RefCell, UnsafeCell};

const MAX_TRANSITION_COUNT: usize = 4096;
const MAX_KEY_COUNT: usize = 64;
/// The maximum length in bytes of a key that a transition appends.
const MAX_KEY_LEN: usize = 64;

pub struct Shape {
    id: u32,
    /// Distinct immortal strings, in insertion order.
    keys: Box<[&'static Str]>,
    /// The last key as a little-endian integer and the mask of its bytes, if it fits.
    packed_last_key: Option<(u128, u128)>,
    last_key_len: usize,
    key_table: OnceCell<KeyTable>,
    last_transition: Cell<Option<&'static Shape>>,
    /// For a parser: the transition that it last took from this shape.
    pub predicted_next: Cell<Option<&'static Shape>>,
    /// For a parser: the shape after the first key of the last map nested in this shape's last key.
    pub predicted_nested: Cell<Option<&'static Shape>>,
}

struct ShapeTable {
    /// Indexed by id. The shape of a literal is created when it is first needed.
    shapes: UnsafeCell<Vec<Option<&'static Shape>>>,
    empty_shape_id: u32,
    /// The target of each transition, by the id of its source and the hash of its key.
    transitions: RefCell<SideTable<(u32, u32), &'static Shape>>,
}

impl Default for ShapeTable {
    fn default() -> ShapeTable {
        let empty_shape_id = get_metadata().map_shapes.len() + 1;
        ShapeTable {
            shapes: vec![None; empty_shape_id + 1].into(),
            empty_shape_id: empty_shape_id as u32,
            transitions: RefCell::default(),
        }
    }
}

// SAFETY: no other type has this slot.
unsafe impl Extension for ShapeTable {
    const SLOT: ExtensionSlot = ExtensionSlot::MapShapes;
}

impl Drop for ShapeTable {
    fn drop(&mut self) {
        for shape in self.shapes.get_mut().drain(..).flatten() {
            // SAFETY: `add_shape` leaked this box. Disposing of a map does not read its shape.
            drop(unsafe { Box::from_raw(std::ptr::from_ref(shape).cast_mut()) });
        }
    }
}

impl ShapeTable {
    /// Creates the shape with `id`, or with the next free id for `None`.
    fn add_shape(&self, id: Option<u32>, keys: Box<[&'static Str]>) -> &'static Shape {
        // SAFETY: no reference to the list outlives a method, and this one calls no other.
        let shapes = unsafe { &mut *self.shapes.get() };
        let id = id.unwrap_or(shapes.len() as u32);
        let last_key = keys.last().map_or(&[][..], |key| key.as_bytes());
        let pack_byte =
            |(bits, mask): (u128, u128), &byte| (bits << 8 | u128::from(byte), mask << 8 | 0xFF);
        let shape = Box::leak(Box::new(Shape {
            id,
            keys,
            packed_last_key: (last_key.len() <= size_of::<u128>())
                .then(|| last_key.iter().rev().fold((0, 0), pack_byte)),
            last_key_len: last_key.len(),
            key_table: OnceCell::new(),
            last_transition: Cell::new(None),
            predicted_next: Cell::new(None),
            predicted_nested: Cell::new(None),
        }));
        shapes.resize(shapes.len().max(id as usize + 1), None);
        shapes[id as usize] = Some(shape);
        shape
    }

    /// Creates the shape of a literal, or the empty shape.
    #[cold]
    fn add_predefined_shape(&self, id: u32) -> &'static Shape {
        let keys = get_metadata().map_shapes.get(id as usize - 1).into_iter().flatten();
        self.add_shape(Some(id), keys.map(|key| Str::new_immortal(key)).collect())
    }
}

impl Shape {
    #[inline]
    pub(super) fn from_id(id: u32) -> &'static Shape {
        let table = get_extension::<ShapeTable>();
        // SAFETY: the reference to the list ends with this statement.
        let shape = unsafe { (&*table.shapes.get())[id as usize] };
        shape.unwrap_or_else(|| table.add_predefined_shape(id))
    }

    pub fn empty() -> &'static Shape {
        Shape::from_id(get_extension::<ShapeTable>().empty_shape_id)
    }

    /// A small number that no other shape has.
    #[inline]
    pub fn id(&self) -> u32 {
        self.id
    }

    #[inline]
    pub fn keys(&self) -> &[&'static Str] {
        &self.keys
    }

    /// Returns what follows this shape's last key in `bytes`, if they start with it.
    #[inline(always)]
    pub fn strip_last_key<'a>(&self, bytes: &'a [u8]) -> Option<&'a [u8]> {
        match (self.packed_last_key, bytes.first_chunk()) {
            (Some((bits, mask)), Some(&chunk)) => {
                bytes.get(self.last_key_len..).filter(|_| u128::from_le_bytes(chunk) & mask == bits)
            }
            _ => bytes.strip_prefix(self.keys.last()?.as_bytes()),
        }
    }

    /// Returns the index of `key`.
    #[inline(always)]
    pub(super) fn find_key(&self, key: Key) -> Option<usize> {
        self.key_table.get_or_init(|| KeyTable::new(&self.keys)).find_key(key)
    }

    /// Returns the shape that appends `key` to this one, if it exists.
    #[inline]
    pub(super) fn find_transition(&self, key: Key) -> Option<&'static Shape> {
        let text = key.as_text()?;
        let appends_key = |next: &&Shape| *next.keys[self.keys.len()] == *text;
        self.last_transition.get().filter(appends_key).or_else(|| {
            let transitions = get_extension::<ShapeTable>().transitions.borrow();
            let next = transitions.get(&(self.id, key.hash)).copied().filter(appends_key);
            next.inspect(|&next| self.last_transition.set(Some(next)))
        })
    }

    /// Returns the shape that appends `key` to this one. Returns `None` if this shape has `key`, or
    /// if the result would exceed a limit.
    #[inline]
    pub fn find_or_add_transition(&self, key: Key) -> Option<&'static Shape> {
        self.find_transition(key).or_else(|| self.add_transition(key))
    }

    #[cold]
    fn add_transition(&self, key: Key) -> Option<&'static Shape> {
        let (table, text) = (get_extension::<ShapeTable>(), key.as_text()?);
        let mut transitions = table.transitions.borrow_mut();
        let is_allowed = transitions.len() < MAX_TRANSITION_COUNT
            && self.keys.len() < MAX_KEY_COUNT
            && text.byte_len() <= MAX_KEY_LEN
            && is_shape_key(text.as_str())
            && !self.keys.contains(&text)
            && !transitions.contains_key(&(self.id, key.hash));
        is_allowed.then(|| {
            let keys = self.keys.iter().copied().chain([Str::new_immortal(text.as_str())]);
            let next = table.add_shape(None, keys.collect());
            transitions.insert((self.id, key.hash), next);
            next
        })
    }
}

/// The keys of a shape in the format of a dictionary's buffer. An entry's payload is 1 once its key
/// has been replaced with the program's own constant.
struct KeyTable {
    /// Accessed only through `entries`.
    _buffer: Vec<u64>,
    entries: *mut MapEntry,
    len: usize,
    index: Option<Index>,
}

impl KeyTable {
    #[cold]
    fn new(keys: &[&'static Str]) -> KeyTable {
        let (len, cap) = (keys.len(), keys.len().next_power_of_two());
        let mut buffer = vec![0u64; compute_buffer_size(cap) / size_of::<u64>()];
        let entries = buffer.as_mut_ptr().cast::<MapEntry>();
        // SAFETY: the buffer has `cap` entries, and then the slots if `cap` needs an index.
        let index = unsafe {
            for (key_index, &key) in keys.iter().enumerate() {
                entries.add(key_index).write(Key::str(key).to_entry(Value::NULL));
            }
            (cap > MAX_LINEAR_SCAN_CAPACITY)
                .then(|| Index::from_entries(entries, cap, false))
                .inspect(|index| _ = index.rebuild_from(std::slice::from_raw_parts(entries, len)))
        };
        KeyTable { _buffer: buffer, entries, len, index }
    }

    #[inline(always)]
    fn find_key(&self, key: Key) -> Option<usize> {
        // SAFETY: the first `len` entries are initialised, and own their keys. No other reference
        // to them exists.
        unsafe {
            let key_index = match self.index {
                Some(index) => index.find_entry(self.entries, key),
                None => key.find_in_entries(std::slice::from_raw_parts(self.entries, self.len)),
            }?;
            // A constant is usually looked up again, and then matches by address.
            let entry = &mut *self.entries.add(key_index);
            if entry.payload == 0
                && let Some(text) = key.as_str()
                && (*text.header()).count >= IMMORTAL_COUNT
            {
                (entry.payload, entry.key) = (1, text.retain().into_raw() as u64);
            }
            Some(key_index)
        }
    }
}
