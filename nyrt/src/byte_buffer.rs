//! The payload of a BufferBox: a byte queue that is appended to at the back and consumed from the
//! front.

use crate::heap::ExternalAllocation;
use crate::layout::{ClassId, STRING_DATA};
use crate::object::{Native, Payload};
use crate::process::exit_out_of_memory;
use std::cell::{Cell, Ref, RefCell};

#[repr(C)]
pub struct Buffer {
    /// The number of consumed bytes at the front of `storage`. It is at most half of its length.
    read_offset: Cell<usize>,
    /// The address of `storage[read_offset]`, which a C function receives. It is never null.
    first_byte: Cell<*mut u8>,
    storage: RefCell<Vec<u8>>,
    allocation: ExternalAllocation,
}

// Compiled code loads the address of the bytes of a String or a BufferBox without a class test.
const _: () = {
    let payload_offset = size_of::<Native<Buffer>>() - size_of::<Buffer>();
    assert!(payload_offset + std::mem::offset_of!(Buffer, first_byte) == STRING_DATA);
};

impl Default for Buffer {
    fn default() -> Buffer {
        Buffer::from_bytes(Vec::new())
    }
}

// SAFETY: no other payload has this class, and it traces nothing.
unsafe impl Payload for Buffer {
    const CLASS: ClassId = ClassId::BUFFER;
}

impl Buffer {
    pub fn from_bytes(mut bytes: Vec<u8>) -> Buffer {
        Buffer {
            first_byte: bytes.as_mut_ptr().into(),
            allocation: ExternalAllocation::new(bytes.len()),
            storage: bytes.into(),
            read_offset: 0.into(),
        }
    }

    #[inline]
    pub fn bytes(&self) -> Ref<'_, [u8]> {
        Ref::map(self.storage.borrow(), |stored| &stored[self.read_offset.get()..])
    }

    /// Returns the new length.
    #[inline]
    pub fn push_bytes(&self, bytes: &[u8]) -> usize {
        let mut stored = self.storage.borrow_mut();
        stored.try_reserve(bytes.len()).unwrap_or_else(|_| exit_out_of_memory());
        self.allocation.grow_to(stored.capacity());
        stored.extend_from_slice(bytes);
        self.update_first_byte(&mut stored);
        stored.len() - self.read_offset.get()
    }

    pub fn remove_front(&self, count: usize) {
        let mut stored = self.storage.borrow_mut();
        self.read_offset.update(|removed| removed.saturating_add(count).min(stored.len()));
        if self.read_offset.get() > stored.len() / 2 {
            stored.drain(..self.read_offset.take());
        }
        self.update_first_byte(&mut stored);
    }

    /// Must follow every change to the capacity of `storage` or to `read_offset`.
    #[inline]
    fn update_first_byte(&self, stored: &mut Vec<u8>) {
        self.first_byte.set(stored.as_mut_ptr().wrapping_add(self.read_offset.get()));
    }
}
