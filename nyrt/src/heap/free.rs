//! Frees objects whose reference count has reached zero.
//!
//! Invariant: freeing uses bounded native stack. Beyond a fixed depth, the release of a dead child
//! is deferred to a queue, because a program can build a list far longer than any stack is deep.

use super::children::for_each_child;
use super::pages::Pool;
use super::{free_object, is_pooled};
use crate::layout::{ClassId, HAS_NATIVE_PAYLOAD, HAS_WEAK_REFERENCE, Header, TAG_REF, Value};
use crate::object::{Array, Map, Object, Str, Weak, native, weak};
use crate::pointer_map::PointerMap;
use crate::process::exit_out_of_memory;
use crate::state::{get_pointer_map, get_state};
use std::mem::MaybeUninit;

/// The maximum recursion depth when freeing nested containers.
const MAX_RECURSION_DEPTH: u32 = 32;
/// The number of dead instances that one recursion level can hold in its on-stack worklist.
const INLINE_WORKLIST_CAPACITY: usize = 48;

#[inline(always)]
fn get_deferred_releases() -> *mut Vec<*mut Header> {
    get_state().heap.deferred_releases.get()
}

/// # Safety
/// The caller holds the runtime, and `object` is live.
#[inline(always)]
pub unsafe fn retain(object: *mut Header) {
    // SAFETY: guaranteed by the caller.
    unsafe { (*object).count += 1 }
}

/// # Safety
/// The caller holds the runtime and owns a reference to `object`, which this call consumes.
#[inline(always)]
pub unsafe fn release(object: *mut Header) {
    // SAFETY: guaranteed by the caller.
    unsafe {
        if decrement_refcount(object) {
            ny_free(object);
        }
    }
}

/// # Safety
/// As for [`retain`], if `value` is an object.
#[inline(always)]
pub unsafe fn retain_value(value: Value) {
    if value.tag == TAG_REF {
        // SAFETY: guaranteed by the caller.
        unsafe { retain(value.payload as *mut Header) }
    }
}

/// # Safety
/// As for [`release`], if `value` is an object.
#[inline(always)]
pub unsafe fn release_value(value: Value) {
    if value.tag == TAG_REF {
        // SAFETY: guaranteed by the caller.
        unsafe { release(value.payload as *mut Header) }
    }
}

#[inline(always)]
unsafe fn decrement_refcount(object: *mut Header) -> bool {
    // SAFETY: the caller owns a reference.
    unsafe {
        (*object).count -= 1;
        (*object).count == 0
    }
}

/// Frees `object` and releases its children. Runs no user code.
///
/// # Safety
/// The caller holds the runtime, and the reference count of `object` has just reached zero.
#[unsafe(no_mangle)]
#[inline(never)]
pub unsafe extern "C" fn ny_free(object: *mut Header) {
    // SAFETY: guaranteed by the caller.
    unsafe {
        if (*object).class == ClassId::STRING {
            return free_string(object);
        }
        match get_pooled_pointer_map(object) {
            Some(pointer_map) if pointer_map.is_leaf() => free_object(object, pointer_map.size),
            Some(_) => free_with_children(object),
            None => free_builtin(object),
        }
    }
}

#[inline(always)]
unsafe fn free_builtin(object: *mut Header) {
    // SAFETY: the object is dead, and the class in its header determines the layout.
    unsafe {
        if is_plain_array(object)
            && let Some(size) = Array::from_header(object).get_size_if_leaf()
        {
            return free_object(object, size);
        }
        free_builtin_slow(object);
    }
}

#[inline(never)]
unsafe extern "C" fn free_builtin_slow(object: *mut Header) {
    // SAFETY: the object is dead.
    unsafe {
        if is_plain_array(object) {
            free_array(object, 0)
        } else if is_plain_map(object) {
            free_map(object, 0)
        } else {
            free_by_class(object, 0)
        }
    };
    drain_deferred_releases_if_any();
}

/// Returns `true` if `object` is an array to which no weak reference exists.
#[inline(always)]
unsafe fn is_plain_array(object: *mut Header) -> bool {
    // SAFETY: the object is initialised.
    unsafe { (*object).class == ClassId::ARRAY && (*object).flags & HAS_WEAK_REFERENCE == 0 }
}

#[inline(never)]
unsafe fn free_array(array: *mut Header, depth: u32) {
    // SAFETY: the array is dead, and owns its elements.
    unsafe {
        let len = Array::from_header(array).len();
        let size = Array::from_header(array).dispose(move |child| release_at_depth(child, depth));
        free_object(array, size);
        super::gc_trigger::record_freed_array(len);
    }
}

/// Returns `true` if `object` is a map to which no weak reference exists.
#[inline(always)]
unsafe fn is_plain_map(object: *mut Header) -> bool {
    // SAFETY: the object is initialised.
    unsafe { (*object).class == ClassId::MAP && (*object).flags & HAS_WEAK_REFERENCE == 0 }
}

#[inline(never)]
unsafe fn free_map(map: *mut Header, depth: u32) {
    // SAFETY: the map is dead, and owns its keys and values.
    unsafe {
        let size = Map::from_header(map).dispose(
            #[inline(always)]
            move |child| release_at_depth(child, depth),
        );
        free_object(map, size);
    }
}

#[inline(always)]
fn drain_deferred_releases_if_any() {
    // SAFETY: no reference to the queue outlives its statement.
    if !unsafe { (*get_deferred_releases()).is_empty() } {
        drain_deferred_releases();
    }
}

/// Returns the pointer map of `object` if it is a pooled instance that owns only its slots.
#[inline(always)]
unsafe fn get_pooled_pointer_map(object: *mut Header) -> Option<&'static PointerMap> {
    // SAFETY: the object is initialised.
    unsafe {
        let Header { class, flags, .. } = *object;
        let owns_only_slots =
            class >= ClassId::FIRST_USER && flags & (HAS_WEAK_REFERENCE | HAS_NATIVE_PAYLOAD) == 0;
        owns_only_slots
            .then(|| get_pointer_map(class))
            .filter(|pointer_map| is_pooled(pointer_map.size))
    }
}

#[inline(never)]
unsafe extern "C" fn free_with_children(object: *mut Header) {
    // SAFETY: the object is dead.
    unsafe { free_object_tree(object, 0) };
    drain_deferred_releases_if_any();
}

#[inline(never)]
pub(super) fn drain_deferred_releases() {
    // SAFETY: the queue owns its references. No reference to it outlives its statement.
    unsafe {
        while let Some(object) = (*get_deferred_releases()).pop() {
            release_at_depth(object, 0);
        }
    }
}

/// Retains `object`, and queues that reference for release once the stack has unwound.
#[cold]
pub(super) unsafe fn defer_release(object: *mut Header) {
    // SAFETY: the object's memory is valid, and nothing else refers to the queue now.
    unsafe {
        retain(object);
        let queue = &mut *get_deferred_releases();
        queue.try_reserve(1).unwrap_or_else(|_| exit_out_of_memory());
        queue.push(object);
    }
}

#[inline(always)]
unsafe fn release_at_depth(child: *mut Header, depth: u32) {
    // SAFETY: the caller owns a reference.
    unsafe {
        if !decrement_refcount(child) {
            return;
        }
        if (*child).class == ClassId::STRING {
            free_string(child);
        } else if is_plain_array(child) && depth < MAX_RECURSION_DEPTH {
            match Array::from_header(child).get_size_if_leaf() {
                Some(size) => free_object(child, size),
                None => free_array(child, depth + 1),
            }
        } else if is_plain_map(child) && depth < MAX_RECURSION_DEPTH {
            free_map(child, depth + 1);
        } else if let Some(pointer_map) =
            get_pooled_pointer_map(child).filter(|pointer_map| pointer_map.is_leaf())
        {
            free_object(child, pointer_map.size);
        } else {
            free_nested(child, depth + 1);
        }
    }
}

#[inline(never)]
unsafe fn free_nested(object: *mut Header, depth: u32) {
    // SAFETY: the object is dead.
    unsafe {
        if depth > MAX_RECURSION_DEPTH {
            defer_release(object)
        } else {
            free_object_tree(object, depth)
        }
    }
}

/// Frees `object`, and iteratively the pooled instances that die with it.
///
/// A node is freed before its children, and the children from last to first. That reverses the
/// order in which trees are built, so the next tree gets the same ascending addresses.
#[inline(always)]
unsafe fn free_object_tree(mut object: *mut Header, depth: u32) {
    let mut worklist = [MaybeUninit::<*mut Header>::uninit(); INLINE_WORKLIST_CAPACITY];
    let mut count = 0;
    // SAFETY: `object` and the first `count` elements of `worklist` are dead and initialised.
    unsafe {
        loop {
            let mut next = std::ptr::null_mut::<Header>();
            if let Some(&pointer_map) = get_pooled_pointer_map(object) {
                pointer_map.for_each_child(object, |child| {
                    if !decrement_refcount(child) {
                        return;
                    }
                    let sibling = std::mem::replace(&mut next, child);
                    if sibling.is_null() {
                        return;
                    }
                    if let Some(slot) = worklist.get_mut(count) {
                        slot.write(sibling);
                        count += 1;
                    } else {
                        defer_release(sibling);
                    }
                });
                free_object(object, pointer_map.size);
            } else {
                free_by_class(object, depth);
            }
            if next.is_null() {
                let Some(last) = count.checked_sub(1) else { return };
                (next, count) = (worklist.get_unchecked(last).assume_init(), last);
            }
            object = next;
        }
    }
}

#[inline(always)]
unsafe fn free_string(string: *mut Header) {
    // SAFETY: the string is dead.
    unsafe {
        match Str::get_pooled_size(string) {
            Some(size) => Pool::Objects.free_cell(string, size),
            None => free_string_slow(string),
        }
    }
}

#[inline(never)]
unsafe extern "C" fn free_string_slow(string: *mut Header) {
    // SAFETY: the string is dead.
    unsafe { free_object(string, Str::dispose(string)) }
}

#[inline(never)]
unsafe fn free_by_class(object: *mut Header, depth: u32) {
    // SAFETY: `object` is dead and initialised.
    unsafe {
        if (*object).class == ClassId::STRING {
            return free_string(object);
        }
        let size = dispose_object(object, |child| release_at_depth(child, depth));
        free_object(object, size);
    }
}

/// Passes each child of `object`, which is dead and not a string, to `release`, and frees its other
/// resources. Returns the object's size in bytes.
#[inline(always)]
pub(super) unsafe fn dispose_object(
    object: *mut Header,
    release: impl FnMut(*mut Header),
) -> usize {
    // SAFETY: the class in the header determines the layout, and the object owns its children.
    unsafe {
        if (*object).flags & HAS_WEAK_REFERENCE != 0 {
            weak::unlink_weak_target(object);
        }
        match (*object).class {
            ClassId::ARRAY => Array::from_header(object).dispose(release),
            ClassId::MAP => Map::from_header(object).dispose(release),
            ClassId::WEAK => Weak::dispose(object),
            class if class < ClassId::FIRST_USER || (*object).flags & HAS_NATIVE_PAYLOAD != 0 => {
                let mut children = native::Children::new();
                let size = native::dispose_native(object, &mut children);
                children.iter().copied().for_each(release);
                size
            }
            class => {
                for_each_child(object, release);
                get_pointer_map(class).size
            }
        }
    }
}
