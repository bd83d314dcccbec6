//! A frame and a few objects for single instructions to operate on. Its memory can be restored at
//! the same addresses, so that two runs can be compared word by word.

use fastrand::Rng;
use nyrt::abi::get_free_list;
use nyrt::layout::*;

use crate::format::FRAME_HEADER_REGISTERS;
use crate::machine::{Fp, FrameHeader};

/// The size in words of every object, and of every buffer that one points to.
const OBJECT_WORDS: usize = 64;
/// A free list that the runtime does not use.
pub const FREE_LIST: usize = 1;
pub const INSTANCE_CLASS: ClassId = ClassId::FIRST_USER;
/// The registers of the frame. A callee's frame may start after half of them.
pub const FRAME_REGISTERS: usize = 2 * OBJECT_WORDS;

const STORAGES: [Storage; 5] =
    [Storage::Mixed, Storage::Bool, Storage::Int, Storage::Float, Storage::Ref];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ObjectKind {
    Array,
    String,
    Map,
    Instance,
}

pub struct MachineFixture {
    memory: *mut [u64],
    used_words: usize,
    objects: Vec<(ObjectKind, u64)>,
    free_list_head: *mut u64,
    pub frame: Fp,
}

impl MachineFixture {
    pub fn new() -> Self {
        let memory = Box::leak(vec![0; 32 * OBJECT_WORDS].into_boxed_slice());
        let null = std::ptr::null_mut();
        Self { memory, used_words: 0, objects: Vec::new(), free_list_head: null, frame: null }
    }

    /// Reinitialises the memory with random contents. The frame returns to the call site `call`.
    pub fn randomize(&mut self, random: &mut Rng, call: *mut u64) {
        self.restore_memory(&vec![0; self.memory.len()]);
        (self.used_words, self.objects) = (0, Vec::new());
        let header = |class, aux| Header { count: 100, aux, ..Header::new(class) };
        // SAFETY: each object is written to its own allocation, which is large enough.
        unsafe {
            let arrays = STORAGES.map(|storage| {
                let array = self.allocate_object::<ArrayObject>(ObjectKind::Array);
                (*array).header = header(ClassId::ARRAY, storage as u8);
                ((*array).len, (*array).cap) = (OBJECT_WORDS / 2 + 8, OBJECT_WORDS);
                ((*array).data, (*array).tags) = (
                    self.allocate_words(OBJECT_WORDS),
                    self.allocate_words(OBJECT_WORDS / 8).cast(),
                );
                (*array).tags.write_bytes(TAG_INT as u8, OBJECT_WORDS);
                array
            });
            for letter in *b"ab" {
                let text = self.allocate_object::<StringObject>(ObjectKind::String);
                (*text).header = Header { count: random.u32(1..3), ..header(ClassId::STRING, 0) };
                ((*text).len, (*text).char_count, (*text).cap) = (40, 40, 8 * OBJECT_WORDS as u32);
                (*text).data = self.allocate_words(OBJECT_WORDS).cast();
                (*text).data.write_bytes(letter, 40);
            }
            let map = self.allocate_object::<MapObject>(ObjectKind::Map);
            ((*map).header, (*map).len, (*map).used) = (header(ClassId::MAP, 0), 4, 4);
            (*map).entries = self.allocate_words(OBJECT_WORDS).cast();
            let instance = self.allocate_object::<Header>(ObjectKind::Instance);
            *instance = header(INSTANCE_CLASS, 0);
            for index in 1..OBJECT_WORDS {
                let word = self.generate_word(random);
                *instance.cast::<u64>().add(index) = word;
                *(*arrays[0]).data.add(index) = word;
                *(*arrays[1]).data.cast::<bool>().add(index) = random.bool();
                *(*arrays[2]).data.add(index) = random.u64(..4);
                *(*arrays[3]).data.add(index) = random.f64().to_bits();
                *(*arrays[4]).data.add(index) = self.choose_object(random, None);
            }
            for (index, &(_, entry)) in self.objects.iter().skip(4).take(4).enumerate() {
                let map_entry = &mut *(*map).entries.add(index);
                (map_entry.payload, map_entry.tag) = (entry, TAG_REF as u8);
            }
            self.free_list_head = std::ptr::null_mut();
            for _ in 0..3 {
                let cell = self.allocate_object::<u64>(ObjectKind::Instance);
                *cell.byte_add(FREE_LIST_NEXT) =
                    std::mem::replace(&mut self.free_list_head, cell) as u64;
            }
            let caller = self.allocate_words(OBJECT_WORDS);
            self.frame = self.allocate_words(FRAME_REGISTERS).add(FRAME_HEADER_REGISTERS as usize);
            *FrameHeader::of(self.frame) = FrameHeader::new(call.cast(), caller);
        }
        self.reset_free_list();
    }

    fn allocate_words(&mut self, words: usize) -> *mut u64 {
        self.used_words += words;
        assert!(self.used_words <= self.memory.len());
        self.memory.cast::<u64>().wrapping_add(self.used_words - words)
    }

    fn allocate_object<T>(&mut self, kind: ObjectKind) -> *mut T {
        let object = self.allocate_words(OBJECT_WORDS);
        self.objects.push((kind, object as u64));
        object.cast()
    }

    /// Returns a random live object of `kind`, or of any kind if it is `None`.
    pub fn choose_object(&self, random: &mut Rng, kind: Option<ObjectKind>) -> u64 {
        let live = self.objects.iter().take(STORAGES.len() + 4);
        let candidates: Vec<_> = live.filter(|it| kind.is_none_or(|kind| it.0 == kind)).collect();
        candidates[random.usize(..candidates.len())].1
    }

    pub fn generate_word(&self, random: &mut Rng) -> u64 {
        if random.bool() { random.u64(..5) } else { self.choose_object(random, None) }
    }

    pub fn kind_of(&self, word: u64) -> Option<ObjectKind> {
        self.objects.iter().find(|it| it.1 == word).map(|it| it.0)
    }

    pub fn save_memory(&self) -> Vec<u64> {
        // SAFETY: the memory is leaked, and no instruction is running.
        unsafe { (*self.memory).to_vec() }
    }

    fn reset_free_list(&self) {
        // SAFETY: the fixture is used inside `with_vm`, and the runtime does not use this list.
        unsafe { get_free_list(FREE_LIST) }.set(self.free_list_head.cast());
    }

    pub fn restore_memory(&self, saved: &[u64]) {
        // SAFETY: as for `save_memory`.
        unsafe { (*self.memory).copy_from_slice(saved) };
        self.reset_free_list();
    }
}
