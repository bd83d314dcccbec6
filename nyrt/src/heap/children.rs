//! Enumerates the references that an object holds.

use crate::layout::{ClassId, Header};
use crate::object::{Array, Instance, Map, Object, native};
use crate::state::get_pointer_map;

/// Calls `visit` on each counted reference in `object`, except the backing string of a view.
///
/// # Safety
/// `object` is initialised, and `visit` does not modify its contents.
#[inline(always)]
pub unsafe fn for_each_child(object: *mut Header, mut visit: impl FnMut(*mut Header)) {
    // SAFETY: the class in the header determines the layout.
    unsafe {
        match (*object).class {
            class if class >= ClassId::FIRST_USER => match get_pointer_map(class) {
                map if !map.exceeds_mask_width => map.for_each_child(object, visit),
                _ => Instance::from_header(object).for_each_object(&mut visit),
            },
            ClassId::STRING | ClassId::WEAK => {}
            ClassId::ARRAY => Array::from_header(object).for_each_object(visit),
            ClassId::MAP => Map::from_header(object).for_each_object(visit),
            _ => native::for_each_object(object, &mut visit),
        }
    }
}
