//! Safe views of each kind of heap object.
//!
//! A `&T` is a borrowed reference to a live object, and a [`Strong<T>`] is an owned one. Containers
//! are mutated through `&self`, so they return retained or copied elements, never Rust references.

mod array;
mod boxes;
mod instance;
mod map;
pub mod native;
mod string;
pub mod weak;

pub use array::Array;
pub use boxes::{ErrorBox, JsonNumber};
pub use instance::Instance;
pub use map::{Key, Map, MapCursor, Shape};
pub use native::{Native, Payload};
pub use string::{MAX_STRING_LEN, Str, format_bool};
pub use weak::Weak;

use crate::heap;
use crate::layout::{ClassId, Header};
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::NonNull;

/// A kind of heap object.
///
/// # Safety
/// The type starts with a [`Header`] in an `UnsafeCell`, and is the layout of every class that
/// `matches_class` accepts.
pub unsafe trait Object: Sized {
    fn matches_class(class: ClassId) -> bool;

    /// # Safety
    /// `matches_class` accepts the object's class, and the object stays alive while the result is
    /// used.
    #[inline(always)]
    unsafe fn from_header<'a>(header: *mut Header) -> &'a Self {
        // SAFETY: guaranteed by the caller.
        unsafe { &*header.cast() }
    }

    #[inline(always)]
    fn header(&self) -> *mut Header {
        std::ptr::from_ref(self).cast_mut().cast()
    }

    #[inline]
    fn retain(&self) -> Strong<Self> {
        // SAFETY: the object is alive, and the result owns the new reference.
        unsafe {
            heap::retain(self.header());
            Strong::from_raw(self.header())
        }
    }
}

/// An owned, counted reference to an object.
pub struct Strong<T: Object>(NonNull<T>);

impl<T: Object> Strong<T> {
    /// # Safety
    /// `object` is a `T`, and the caller transfers one reference to the result.
    #[inline(always)]
    pub unsafe fn from_raw(object: *mut Header) -> Strong<T> {
        // SAFETY: an object's address is not null.
        Strong(unsafe { NonNull::new_unchecked(object.cast()) })
    }

    #[inline(always)]
    pub fn into_raw(self) -> *mut Header {
        ManuallyDrop::new(self).0.as_ptr().cast()
    }

    /// Allocates an object and initialises it with `initialize`, which must set a reference count
    /// of 1.
    #[inline(always)]
    fn allocate(initialize: impl FnOnce() -> T) -> Strong<T> {
        const { assert!(align_of::<T>() <= 8, "the heap aligns objects to words") };
        let object = heap::alloc_object(size_of::<T>());
        // SAFETY: the memory is new, aligned and large enough.
        unsafe {
            object.cast::<T>().write(initialize());
            Strong::from_raw(object)
        }
    }
}

impl<T: Object> Deref for Strong<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: this handle keeps the object alive.
        unsafe { self.0.as_ref() }
    }
}

impl<T: Object> Clone for Strong<T> {
    #[inline]
    fn clone(&self) -> Self {
        self.retain()
    }
}

impl<T: Object> Drop for Strong<T> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: this handle owns one reference.
        unsafe { heap::release(self.0.as_ptr().cast()) }
    }
}

/// Declares a transparent view of a layout struct, for one class.
macro_rules! object_view {
    ($(#[$doc:meta])* $name:ident($layout:ty) for $class:ident) => {
        $(#[$doc])*
        #[repr(transparent)]
        pub struct $name(std::cell::UnsafeCell<$layout>);

        // SAFETY: the layout struct starts with the header, and is the layout of this class.
        unsafe impl $crate::object::Object for $name {
            #[inline(always)]
            fn matches_class(class: $crate::layout::ClassId) -> bool {
                class == $crate::layout::ClassId::$class
            }
        }

        impl $name {
            /// Returns a snapshot of the fields.
            #[inline(always)]
            fn fields(&self) -> $layout {
                // SAFETY: the object is alive, and the fields are plain data.
                unsafe { self.0.get().read() }
            }
        }
    };
}
use object_view;
