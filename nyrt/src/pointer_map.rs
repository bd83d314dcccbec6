//! Per-class bitmaps of the slots that may hold references.

use crate::layout::{Header, MAX_SMALL_SIZE, TAG_REF, Value};
use crate::metadata::{Class, SlotKind};

/// The layout facts that the heap needs to free and trace the instances of one class.
#[derive(Clone, Copy)]
pub struct PointerMap {
    /// Bit `n` is set if word `n` after the header starts a slot that may hold an object.
    pointer_mask: u64,
    /// The subset of `pointer_mask` whose slots are followed by a tag.
    tagged_mask: u64,
    /// The instance size in bytes.
    pub size: usize,
    /// Whether the instance has more words than the masks have bits. If so, it is never pooled.
    pub exceeds_mask_width: bool,
    pub may_cycle: bool,
}

impl PointerMap {
    pub fn from_class(class: &Class) -> PointerMap {
        let compute_mask = |kind| {
            let slots = class.slots.iter().filter(|slot| slot.kind == kind);
            slots.filter_map(|slot| 1u64.checked_shl(slot.offset / 8 - 1)).sum::<u64>()
        };
        let (size, tagged_mask) = (class.size as usize, compute_mask(SlotKind::Dyn));
        PointerMap {
            pointer_mask: compute_mask(SlotKind::Ref) | tagged_mask,
            tagged_mask,
            size,
            exceeds_mask_width: size > MAX_SMALL_SIZE,
            may_cycle: class.may_cycle,
        }
    }

    #[inline(always)]
    pub fn is_leaf(&self) -> bool {
        self.pointer_mask == 0
    }

    /// Calls `visit` on each object in a slot of `instance`.
    ///
    /// The masks feed only branches, never an address, so the CPU can speculate along a chain of
    /// instances without waiting to load each pointer map.
    ///
    /// # Safety
    /// This map describes `instance`, and `exceeds_mask_width` is `false`.
    #[inline(always)]
    pub unsafe fn for_each_child(&self, instance: *mut Header, mut visit: impl FnMut(*mut Header)) {
        let (mut slot, mut pointers, mut tagged) = (instance, self.pointer_mask, self.tagged_mask);
        while pointers != 0 {
            // SAFETY: the masks select only slots, and a tag is read only for a `Dyn` slot.
            unsafe {
                slot = slot.add(1);
                if pointers & 1 != 0 {
                    let child = *slot.cast::<*mut Header>();
                    if (tagged & 1 == 0 || (*slot.cast::<Value>()).tag == TAG_REF)
                        && !child.is_null()
                    {
                        visit(child);
                    }
                }
            }
            (pointers, tagged) = (pointers >> 1, tagged >> 1);
        }
    }
}
