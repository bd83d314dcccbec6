//! Built-in boxes whose state is a Rust value, the *payload*.
//!
//! The heap accesses a payload only through a function pointer in the object, so an executable
//! links no code for a box that its program cannot create.

use super::{Instance, Object, Str, Strong};
use crate::layout::{ClassId, HAS_NATIVE_PAYLOAD, Header, Value};
use crate::value::{Owned, Val};
use smallvec::SmallVec;
use std::cell::UnsafeCell;
use std::ops::Deref;

/// Added to a reference count for each reference, so that releasing them all does not reach zero.
const PIN_REFCOUNT_BIAS: u32 = 2;

/// The state of a built-in box. Mutable fields need a `Cell` or `RefCell`, and the alignment must
/// be at most 8 bytes.
///
/// # Safety
/// No other payload has the same `CLASS`, because downcasts check only the class. `trace` visits
/// only values that the payload owns, each at most once. `Drop` allocates no Nyash object.
pub unsafe trait Payload: 'static {
    /// The class of the box. Compilation fails unless it is a class with a native payload.
    const CLASS: ClassId;

    /// Calls `visit` on each `Owned` in the payload. An omitted value is never collected as part of
    /// a cycle, which is correct for strings.
    ///
    /// Any allocation can call this method, so access a `RefCell` with `try_borrow`.
    fn trace(&self, _visit: &mut dyn FnMut(&Val)) {}

    /// Returns the text of the box, or `None` to use its type name.
    fn format_text(&self) -> Option<Strong<Str>> {
        None
    }
}

/// The type-erased interface of a payload.
pub trait ErasedPayload {
    fn trace(&self, visit: &mut dyn FnMut(&Val));
    fn format_text(&self) -> Option<Strong<Str>>;

    /// Drops the payload, and appends its children, whose references the caller then owns.
    ///
    /// # Safety
    /// The payload is not used again.
    unsafe fn dispose(&mut self, children: &mut Children);
}

pub type Children = SmallVec<*mut Header, 2>;

impl<T: Payload> ErasedPayload for T {
    fn trace(&self, visit: &mut dyn FnMut(&Val)) {
        Payload::trace(self, visit);
    }

    fn format_text(&self) -> Option<Strong<Str>> {
        Payload::format_text(self)
    }

    unsafe fn dispose(&mut self, children: &mut Children) {
        // SAFETY: guaranteed by the caller. The children's reference counts are biased while the
        // payload is dropped, so nothing is freed and the drop cannot recurse.
        unsafe {
            Payload::trace(self, &mut |value| {
                if let Some(child) = value.header() {
                    (*child).count += PIN_REFCOUNT_BIAS;
                    children.push(child);
                }
            });
            std::ptr::drop_in_place(self);
            children.iter().for_each(|&child| (*child).count -= PIN_REFCOUNT_BIAS - 1);
        }
    }
}

#[repr(C)]
struct NativeHeader {
    header: UnsafeCell<Header>,
    get_payload: fn(*mut Header) -> *mut dyn ErasedPayload,
}

/// A built-in box with the payload `T`.
#[repr(C)]
pub struct Native<T: Payload> {
    native_header: NativeHeader,
    payload: T,
}

// SAFETY: it starts with the header, and by the contract of `Payload` only `Native::<T>::new`
// creates objects of `T::CLASS`.
unsafe impl<T: Payload> Object for Native<T> {
    #[inline]
    fn matches_class(class: ClassId) -> bool {
        class == Self::CLASS
    }
}

impl<T: Payload> Native<T> {
    /// `T::CLASS`, checked at compile time.
    const CLASS: ClassId = {
        assert!(T::CLASS.has_native_payload(), "`Payload::CLASS` must have a native payload");
        T::CLASS
    };

    #[inline]
    pub fn new(payload: T) -> Strong<Native<T>> {
        let header = UnsafeCell::new(Header::new(Self::CLASS));
        let get_payload = |object: *mut Header| -> *mut dyn ErasedPayload {
            object.wrapping_byte_add(size_of::<NativeHeader>()).cast::<T>()
        };
        Strong::allocate(|| Native { native_header: NativeHeader { header, get_payload }, payload })
    }

    /// Creates a box whose header has `class`, which is a user class with no slots.
    pub fn new_with_user_class(payload: T, class: ClassId) -> Owned {
        let object = Native::new(payload).into_raw();
        // SAFETY: the object is new. The flag makes the heap free it through `dispose_native`.
        unsafe {
            object.write(Header { class, flags: HAS_NATIVE_PAYLOAD, ..*object });
            Owned::from_raw(Value::object(object))
        }
    }

    /// # Safety
    /// If `instance` has the flag `HAS_NATIVE_PAYLOAD`, its payload is a `T`.
    #[inline(always)]
    pub unsafe fn from_user_instance(instance: &Instance) -> Option<&Native<T>> {
        let object = instance.header();
        // SAFETY: the object is alive, and the caller guarantees its payload type.
        unsafe { ((*object).flags & HAS_NATIVE_PAYLOAD != 0).then(|| Native::from_header(object)) }
    }
}

impl<T: Payload> Deref for Native<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.payload
    }
}

/// # Safety
/// `object` is a `Native`.
pub unsafe fn get_erased_payload(object: *mut Header) -> *mut dyn ErasedPayload {
    // SAFETY: guaranteed by the caller.
    unsafe { ((*object.cast::<NativeHeader>()).get_payload)(object) }
}

/// # Safety
/// `object` is a `Native`.
pub unsafe fn for_each_object(object: *mut Header, visit: &mut dyn FnMut(*mut Header)) {
    // SAFETY: guaranteed by the caller.
    unsafe { &*get_erased_payload(object) }
        .trace(&mut |value| value.header().into_iter().for_each(&mut *visit));
}

/// Drops the payload as [`ErasedPayload::dispose`] does, and returns the object's size.
///
/// # Safety
/// `object` is a dead `Native`.
#[inline]
pub unsafe fn dispose_native(object: *mut Header, children: &mut Children) -> usize {
    // SAFETY: guaranteed by the caller.
    unsafe {
        let payload = &mut *get_erased_payload(object);
        let size = size_of::<NativeHeader>() + size_of_val(payload).next_multiple_of(8);
        payload.dispose(children);
        size
    }
}
