//! Tags, guards, fields, allocation and reference counting.

use super::arithmetic::is_number;
use super::prelude::*;

/// Calls `store`, then releases `object`, which may be null. Freeing is a slow path, so the
/// instruction must have no side effect before this call.
#[inline(always)]
pub(super) unsafe fn store_and_release(
    m: &Machine,
    object: Object,
    store: impl FnOnce(),
) -> Result<(), ControlTransfer> {
    // SAFETY: the caller owns one reference to a live object.
    unsafe {
        if object.is_null() {
            store();
        } else if (*object).count > 1 {
            store();
            (*object).count -= 1;
        } else {
            m.enter_slow_path()?;
            store();
            (*object).count = 0;
            abi::ny_free(object);
        }
    }
    Ok(())
}

/// Returns the object that `value` points to, or null if it is a scalar.
#[inline(always)]
pub(super) fn object_or_null(value: Value) -> Object {
    if value.tag == TAG_REF { value.payload as Object } else { std::ptr::null_mut() }
}

#[inline(always)]
unsafe fn load_class(object: Object) -> u64 {
    // SAFETY: the caller's object is live.
    unsafe { (*object).class.0.into() }
}

#[inline(always)]
fn field_pointer<T>(object: Object, offset: u32) -> *mut T {
    object.wrapping_byte_add(offset as usize).cast()
}

opcodes! { m;
    TagOf(object: RegOrAcc<Object>) -> OutReg, is_pure: true { Ok(Value::object(object).tag) }
    ClassOfObject(object: RegOrAcc<Object>) -> Out<u64> { Ok(load_class(object)) }
    ClassOfRef(object: RegOrAcc<Object>) -> Out<u64> {
        Ok(if object.is_null() { TAG_NULL } else { load_class(object) })
    }
    ClassOfDyn(payload: RegOrAcc<Object>, tag: Reg<u64>) -> Out<u64> {
        Ok(if tag == TAG_REF { load_class(payload) } else { tag })
    }
    Finalised(object: RegOrAcc<Object>) -> Out<u64> { Ok(((*object).flags & FINALISED).into()) }

    GuardObject(object: RegOrAcc<Object>, error_id: Imm32) -> () {
        if object.is_null() { m.raise_error(error_id, Value::NULL) } else { Ok(()) }
    }
    GuardClass(object: RegOrAcc<Object>, class: Imm32, error_id: Imm32) -> () {
        let is_match = !object.is_null() && load_class(object) == u64::from(class);
        if is_match { Ok(()) } else { m.raise_error(error_id, Value::object(object)) }
    }
    GuardAlive(object: RegOrAcc<Object>, error_id: Imm32) -> () {
        if (*object).flags & FINALISED == 0 {
            Ok(())
        } else {
            m.raise_error(error_id, Value::object(object))
        }
    }
    GuardTag(payload: RegOrAcc<u64>, tag: Reg<u64>, expected: Imm32, error_id: Imm32) -> () {
        if tag == u64::from(expected) {
            Ok(())
        } else {
            m.raise_error(error_id, Value { payload, tag })
        }
    }
    GuardNumber(value: Dyn, error_id: Imm32) -> () {
        if is_number(value.tag) { Ok(()) } else { m.raise_error(error_id, value) }
    }

    /// Allocates an object with this `header`; the following instructions initialise its fields.
    /// `size_class` selects its free list, or for a large object one that is always empty.
    Alloc(header: Imm64<u64>, size_class: Imm32, size: Imm32) -> Out<Object> {
        let object = match abi::try_pop_object(size_class as usize) {
            Some(object) => object,
            None => m.enter_slow_path().map(|()| abi::alloc_object(size as usize))?,
        };
        *object.cast() = header;
        Ok(object)
    }
    Load(object: AnyMode<Object>, offset: Imm32) -> Out<u64>, is_pure: true {
        Ok(*field_pointer(object, offset))
    }
    LoadFloat(object: AnyMode<Object>, offset: Imm32) -> Out<f64> {
        Ok(*field_pointer(object, offset))
    }
    LoadDyn(object: AnyMode<Object>, offset: Imm32) -> Dyn { Ok(*field_pointer(object, offset)) }
    Store(object: AnyMode<Object>, offset: Imm32, value: AnyMode<u64>) -> () {
        field_pointer::<u64>(object, offset).write(value);
        Ok(())
    }
    StoreFloat(object: AnyMode<Object>, offset: Imm32, value: RegOrAcc<f64>) -> () {
        field_pointer::<f64>(object, offset).write(value);
        Ok(())
    }
    /// Stores `value`, and releases the field's previous value.
    ReplaceRef(object: AnyMode<Object>, offset: Imm32, value: AnyMode<Object>) -> () {
        let slot = field_pointer::<Object>(object, offset);
        store_and_release(m, *slot, || *slot = value)
    }
    ReplaceDyn(object: AnyMode<Object>, offset: Imm32, value: Dyn) -> () {
        let slot = field_pointer::<Value>(object, offset);
        store_and_release(m, object_or_null(*slot), || *slot = value)
    }

    Retain(object: AnyMode<Object>) -> () {
        if !object.is_null() {
            (*object).count += 1;
        }
        Ok(())
    }
    RetainDyn(payload: RegOrAcc<Object>, tag: Reg<u64>) -> () {
        if tag == TAG_REF {
            (*payload).count += 1;
        }
        Ok(())
    }
    Release(object: AnyMode<Object>) -> () { store_and_release(m, object, || ()) }
    /// Releases null, or a pointer-free instance of this `size_class`.
    ReleaseFlat(object: RegOrAcc<Object>, size_class: Imm32) -> () {
        if !object.is_null() && abi::try_free_pointer_free(object, size_class as usize) {
            Ok(())
        } else {
            store_and_release(m, object, || ())
        }
    }
    ReleaseDyn(payload: RegOrAcc<u64>, tag: Reg<u64>) -> () {
        store_and_release(m, object_or_null(Value { payload, tag }), || ())
    }
}
