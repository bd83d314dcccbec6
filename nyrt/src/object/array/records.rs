//! `Record` storage, in which an element is the slots of an instance, without a header.
//!
//! The optimiser selects it only for classes whose instances are immutable and whose identity the
//! program never observes. A read therefore returns a new instance, and a write copies the slots.
//! A zeroed element owns nothing.

use super::{Array, RECORD_STORAGE};
use crate::layout::{ArrayObject, ElementFormat, Header, TAG_REF, Value};
use crate::metadata::{RecordLayout, RecordShape, SlotKind};
use crate::object::{Instance, Strong};
use crate::value::{Owned, Val};
use crate::{heap, state};
use std::ops::Range;

/// Copies the words of a slot of `kind`, and retains its object.
///
/// # Safety
/// `source` is an initialised slot of `kind`, and `target` is an uninitialised one.
unsafe fn copy_slot(kind: SlotKind, source: *const u64, target: *mut u64) {
    // SAFETY: guaranteed by the caller.
    unsafe {
        target.write(*source);
        match kind {
            SlotKind::Ref => heap::retain_value(Value::object(*source as *mut Header)),
            SlotKind::Dyn => {
                target.add(1).write(*source.add(1));
                heap::retain_value(*source.cast::<Value>());
            }
            _ => {}
        }
    }
}

/// Returns a new instance with the slots at `cursor`, and advances `cursor` past them.
///
/// # Safety
/// `cursor` points to initialised slots of `shape`, in a live array.
unsafe fn materialise_instance(shape: &RecordShape, cursor: &mut *mut u64) -> *mut Header {
    let class = state::get_class(shape.class);
    // SAFETY: the instance is zeroed, and so consistent, before a nested one is allocated.
    unsafe {
        let instance = Instance::new_zeroed(shape.class, 0).into_raw();
        for (slot, nested) in class.slots.iter().zip(&shape.nested) {
            let target = instance.byte_add(slot.offset as usize).cast::<u64>();
            if let Some(nested) = nested {
                target.write(materialise_instance(nested, cursor) as u64);
            } else {
                copy_slot(slot.kind, *cursor, target);
                *cursor = cursor.byte_add(slot.kind.size() as usize);
            }
        }
        instance
    }
}

/// Copies the slots of `instance` to `cursor`, and advances `cursor` past them.
///
/// # Safety
/// `instance` is live and has `shape`. `cursor` points to uninitialised memory of that size.
unsafe fn flatten_instance(shape: &RecordShape, instance: *mut Header, cursor: &mut *mut u64) {
    for (slot, nested) in state::get_class(shape.class).slots.iter().zip(&shape.nested) {
        // SAFETY: guaranteed by the caller. A nested slot is never null.
        unsafe {
            let source = instance.byte_add(slot.offset as usize).cast::<u64>();
            if let Some(nested) = nested {
                flatten_instance(nested, *source as *mut Header, cursor);
            } else {
                copy_slot(slot.kind, source, *cursor);
                *cursor = cursor.byte_add(slot.kind.size() as usize);
            }
        }
    }
}

impl Array {
    #[inline(always)]
    pub(super) fn has_record_storage(&self) -> bool {
        self.storage() == RECORD_STORAGE
    }

    fn get_record_layout(&self) -> &'static RecordLayout {
        &state::get_metadata().record_layouts[usize::from(self.fields().record_layout)]
    }

    fn get_record_address(&self, index: usize) -> *mut u64 {
        self.fields().data.wrapping_add(index * usize::from(self.fields().record_words))
    }

    /// # Safety
    /// The storage is `Record`, and `index` is in range.
    #[inline(never)]
    pub(super) unsafe fn load_record(&self, index: usize) -> Owned {
        let (layout, mut cursor) = (self.get_record_layout(), self.get_record_address(index));
        // SAFETY: guaranteed by the caller. The presence word is the last of an element.
        unsafe {
            if layout.is_nullable && *self.get_record_address(index + 1).sub(1) == 0 {
                return Owned::NULL;
            }
            Strong::<Instance>::from_raw(materialise_instance(&layout.shape, &mut cursor)).into()
        }
    }

    /// Copies `value` into the element at `index`.
    ///
    /// # Safety
    /// The storage is `Record`, `index` is below the capacity, and the element owns nothing.
    #[inline(never)]
    pub(super) unsafe fn store_record(&self, index: usize, value: &Val) {
        let (layout, mut cursor) = (self.get_record_layout(), self.get_record_address(index));
        assert!(
            value.class() == layout.shape.class || (layout.is_nullable && value.is_null()),
            "an array of inline records received a {}",
            value.type_name()
        );
        // SAFETY: guaranteed by the caller, and `value` has the layout's shape or is null.
        unsafe {
            let Some(instance) = value.header() else { return self.zero_record(index) };
            flatten_instance(&layout.shape, instance, &mut cursor);
            if layout.is_nullable {
                cursor.write(1);
            }
        }
    }

    /// # Safety
    /// As for [`Self::store_record`].
    unsafe fn zero_record(&self, index: usize) {
        // SAFETY: guaranteed by the caller.
        unsafe { self.get_record_address(index).write_bytes(0, self.fields().record_words.into()) }
    }

    /// Calls `visit` on each object that the elements in `range` own.
    ///
    /// # Safety
    /// The storage is `Record`, `range` is within the length, and `visit` does not modify the array.
    #[inline(never)]
    pub(super) unsafe fn for_each_record_object(
        &self,
        range: Range<usize>,
        visit: &mut dyn FnMut(*mut Header),
    ) {
        let reference_slots = &self.get_record_layout().reference_slots;
        if reference_slots.is_empty() {
            return;
        }
        for index in range.rev() {
            for &(word_index, kind) in reference_slots {
                // SAFETY: guaranteed by the caller, and only a `Dyn` slot has a tag.
                unsafe {
                    let slot = self.get_record_address(index).add(word_index.into());
                    if *slot != 0 && (kind == SlotKind::Ref || *slot.add(1) == TAG_REF) {
                        visit(*slot as *mut Header);
                    }
                }
            }
        }
    }

    /// Appends a zeroed element.
    ///
    /// # Safety
    /// The storage is `Record`. The element is assigned before it is read.
    pub unsafe fn push_zeroed_record(&self) {
        self.reserve(RECORD_STORAGE, 1);
        // SAFETY: the array has spare capacity.
        unsafe {
            self.zero_record(self.len());
            self.set_len(self.len() + 1);
        }
    }

    /// Converts the elements of a new array to `format`.
    ///
    /// # Safety
    /// `format` is a valid `Record` format, and the array does not have one yet.
    pub unsafe fn convert_to_records(&self, format: ElementFormat) {
        // SAFETY: guaranteed by the caller. `converted` has no embedded buffer, so its buffer can
        // move to this array, which leaves it empty.
        unsafe {
            let converted = Array::with_format(format, 0);
            converted.reserve(RECORD_STORAGE, self.len());
            self.iter().for_each(|element| converted.push(element));
            self.clear();
            self.free_buffers();
            let ArrayObject { header, embedded_words, .. } = self.fields();
            let header = Header { aux: RECORD_STORAGE, ..header };
            *self.0.get() = ArrayObject { header, embedded_words, ..converted.fields() };
            let emptied = &mut *(*converted).0.get();
            (emptied.len, emptied.cap) = (0, 0);
        }
    }
}
