//! Weak references.
//!
//! Invariant: a box has at most one weak reference object, so two weak references to one box are
//! identical. The box has the flag `HAS_WEAK_REFERENCE` exactly while `HeapState::weak_references`
//! maps it to that object.

use super::{Instance, Object, Strong, object_view};
use crate::layout::{ClassId, FINALISED, HAS_WEAK_REFERENCE, Header, Value};
use crate::metadata::ClassKind;
use crate::state::get_state;
use crate::value::{Owned, Val};
use std::cell::UnsafeCell;
use std::ptr::null_mut;

#[repr(C)]
struct WeakObject {
    header: Header,
    /// Null once the box is freed.
    target: *mut Header,
}

object_view! {
    /// A weak reference.
    Weak(WeakObject) for WEAK
}

impl Weak {
    /// Returns the weak reference to `value`, or `None` if `value` is not a box.
    pub fn for_target(value: &Val) -> Option<Strong<Weak>> {
        let is_box = value.downcast::<Instance>().map_or(value.class().is_builtin_box(), |it| {
            matches!(it.class().kind, ClassKind::Box | ClassKind::Plugin)
        });
        let target = value.header().filter(|_| is_box)?;
        let references = &get_state().heap.weak_references;
        if let Some(&existing) = references.borrow().get(&target) {
            // SAFETY: the table holds only live weak references.
            return Some(unsafe { Weak::from_header(existing) }.retain());
        }
        let header = Header::new(ClassId::WEAK);
        let weak = Strong::allocate(|| Weak(UnsafeCell::new(WeakObject { header, target })));
        references.borrow_mut().insert(target, weak.header());
        // SAFETY: the target is alive.
        unsafe { (*target).flags |= HAS_WEAK_REFERENCE };
        Some(weak)
    }

    pub fn is_alive(&self) -> bool {
        // SAFETY: the pointer is cleared before the target is freed.
        unsafe { self.fields().target.as_ref() }.is_some_and(|it| it.flags & FINALISED == 0)
    }

    /// Returns the target, or `None` if it is freed or finalised.
    pub fn upgrade(&self) -> Option<Owned> {
        // SAFETY: the target is alive.
        self.is_alive()
            .then(|| unsafe { Owned::from_borrowed(Value::object(self.fields().target)) })
    }

    /// Unlinks a dead weak reference, and returns its size in bytes.
    pub unsafe fn dispose(weak: *mut Header) -> usize {
        // SAFETY: the caller passes a weak reference, whose target is null or allocated.
        unsafe {
            let target = (*weak.cast::<WeakObject>()).target;
            if !target.is_null() {
                unlink_weak_target(target);
            }
        }
        size_of::<WeakObject>()
    }
}

/// Unlinks `target` from its weak reference, because one of the two is being freed.
///
/// # Safety
/// `target` is allocated.
#[cold]
pub unsafe fn unlink_weak_target(target: *mut Header) {
    // SAFETY: the table holds only allocated weak references.
    unsafe {
        (*target).flags &= !HAS_WEAK_REFERENCE;
        if let Some(weak) = get_state().heap.weak_references.borrow_mut().remove(&target) {
            (*weak.cast::<WeakObject>()).target = null_mut();
        }
    }
}
