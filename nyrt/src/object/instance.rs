//! Instances of user classes: boxes, records, variants and closures.

use super::{Object, Str, Strong};
use crate::layout::{ClassId, FINALISED, FINALISING, Header, TAG_REF, Value};
use crate::metadata::{Class, Slot, SlotKind};
use crate::value::{Char, Owned};
use crate::{heap, state};
use std::cell::UnsafeCell;

#[repr(transparent)]
pub struct Instance(UnsafeCell<Header>);

// SAFETY: the type is only the header, which every instance starts with.
unsafe impl Object for Instance {
    #[inline(always)]
    fn matches_class(class: ClassId) -> bool {
        class >= ClassId::FIRST_USER
    }
}

impl Instance {
    /// Allocates an immortal instance of `size` bytes with zeroed slots.
    pub fn new_immortal(class: ClassId, size: usize) -> *mut Header {
        let instance = heap::alloc_immortal(size.max(size_of::<Header>()));
        // SAFETY: the block is new, and is large enough for a header.
        unsafe { instance.write(Header::immortal(class)) };
        instance
    }

    /// Returns an instance whose slots are zeroed, and so own nothing.
    ///
    /// # Safety
    /// `class` is a user class without a native payload, and `flags` are flags of `fini()`.
    #[inline]
    pub unsafe fn new_zeroed(class: ClassId, flags: u8) -> Strong<Instance> {
        let size = state::get_class(class).size as usize;
        let instance = heap::alloc_object(size);
        // SAFETY: the memory is new, aligned and has `size` bytes.
        unsafe {
            instance.write(Header { flags, ..Header::new(class) });
            instance.add(1).cast::<u8>().write_bytes(0, size - size_of::<Header>());
            Strong::from_raw(instance)
        }
    }

    /// # Safety
    /// `slot` belongs to this instance's class and owns nothing. `value` has the slot's kind; for
    /// `Char`, it is the code.
    pub unsafe fn initialise_slot(&self, slot: &Slot, value: Owned) {
        let (address, value) = (self.slot_address(slot), value.into_raw());
        // SAFETY: guaranteed by the caller.
        unsafe {
            match slot.kind {
                SlotKind::Dyn => address.cast::<Value>().write(value),
                _ => address.write(value.payload),
            }
        }
    }

    #[inline]
    pub fn class(&self) -> &'static Class {
        // SAFETY: the object is alive.
        state::get_class(unsafe { (*self.header()).class })
    }

    #[inline]
    pub fn is_unique(&self) -> bool {
        // SAFETY: the object is alive.
        unsafe { (*self.header()).count == 1 }
    }

    /// Returns the value in slot `index`, or `None` if `index` is out of range.
    #[inline]
    pub fn slot(&self, index: usize) -> Option<Owned> {
        // SAFETY: `slot` belongs to this class, and keeps its value alive.
        self.class()
            .slots
            .get(index)
            .map(|slot| unsafe { Owned::from_borrowed(self.load_slot(slot)) })
    }

    fn slot_address(&self, slot: &Slot) -> *mut u64 {
        self.header().wrapping_byte_add(slot.offset as usize).cast()
    }

    /// Returns the value in `slot` without retaining it.
    ///
    /// # Safety
    /// `slot` belongs to this instance's class.
    #[inline]
    pub unsafe fn load_slot(&self, slot: &Slot) -> Value {
        let address = self.slot_address(slot);
        // SAFETY: guaranteed by the caller.
        unsafe {
            let word = *address;
            match slot.kind {
                SlotKind::Bool => Value::bool(word != 0),
                SlotKind::Int => Value::int(word as i64),
                SlotKind::Float => Value::float(f64::from_bits(word)),
                SlotKind::Char => {
                    Value::object(Str::from_char(Char::from_code(word as i64)).header())
                }
                SlotKind::Ref => Value::object(word as *mut Header),
                SlotKind::Dyn => *address.cast::<Value>(),
            }
        }
    }

    /// Calls `visit` on each object in a reference-counted slot.
    pub fn for_each_object(&self, visit: &mut dyn FnMut(*mut Header)) {
        for slot in self.class().slots.iter().filter(|slot| slot.kind.is_refcounted()) {
            // SAFETY: `slot` belongs to this class.
            let Value { payload, tag } = unsafe { self.load_slot(slot) };
            if tag == TAG_REF {
                visit(payload as *mut Header);
            }
        }
    }

    /// Zeroes every slot, and releases its previous value.
    pub fn clear_slots(&self) {
        for slot in &self.class().slots {
            // SAFETY: `slot` belongs to this class, and its reference moves to `old` as it is
            // zeroed.
            unsafe {
                let old = slot.kind.is_refcounted().then(|| Owned::from_raw(self.load_slot(slot)));
                self.slot_address(slot).write_bytes(0, slot.kind.size() as usize / 8);
                drop(old);
            }
        }
    }

    /// Sets `flags` in the header, and returns the previous flags.
    fn set_flags(&self, flags: u8) -> u8 {
        // SAFETY: the object is alive.
        let stored = unsafe { &mut (*self.header()).flags };
        std::mem::replace(stored, *stored | flags)
    }

    /// Marks the start of `fini()`. Returns `true` on the first call only.
    pub fn begin_fini(&self) -> bool {
        self.set_flags(FINALISING) & FINALISING == 0
    }

    pub fn end_fini(&self) {
        // The caller's reference is borrowed, and a slot may own the last counted one.
        let _keep_alive = self.retain();
        self.set_flags(FINALISED);
        self.clear_slots();
    }
}
