//! Array element access.
//!
//! A typed opcode tests the array's storage even when it is statically known, which costs one
//! comparison and lets the same handlers serve both cases.

use super::arithmetic::is_number;
use super::objects::{object_or_null, store_and_release};
use super::prelude::*;

type Array = *mut ArrayObject;

/// A type that an array can store without tags.
trait Element: Word {
    const STORAGE: Storage;

    /// The tag is the storage's, except for a null pointer.
    #[inline(always)]
    fn to_value(self) -> Value {
        let is_null = matches!(Self::STORAGE, Storage::Ref) && self.bits() == 0;
        Value { payload: self.bits(), tag: if is_null { TAG_NULL } else { Self::STORAGE as u64 } }
    }

    /// Returns the address of element `index`, if `array` has this storage and `index < bound`.
    #[inline(always)]
    unsafe fn element_pointer(array: &ArrayObject, index: u64, bound: usize) -> Option<*mut Self> {
        let is_accessible = array.header.aux == Self::STORAGE as u8 && index < bound as u64;
        // SAFETY: the caller's bound is at most the capacity.
        is_accessible.then(|| unsafe { array.data.cast::<Self>().add(index as usize) })
    }
}

impl Element for bool {
    const STORAGE: Storage = Storage::Bool;
}

impl Element for i64 {
    const STORAGE: Storage = Storage::Int;
}

impl Element for f64 {
    const STORAGE: Storage = Storage::Float;
}

impl Element for Object {
    const STORAGE: Storage = Storage::Ref;
}

/// Loads an element, and raises `error_id` unless its tag is that of `T`.
#[inline(always)]
unsafe fn get_typed<T: Element>(
    m: &Machine,
    array: Array,
    index: u64,
    error_id: u32,
) -> Result<T, ControlTransfer> {
    // SAFETY: the caller's array is live.
    unsafe {
        if let Some(slot) = T::element_pointer(&*array, index, (*array).len)
            && (*slot).to_value().tag != TAG_NULL
        {
            return Ok(*slot);
        }
        m.enter_slow_path()?;
        match (*array).load_element_or_null(index as usize) {
            element if element.tag == T::STORAGE as u64 => Ok(T::from_bits(element.payload)),
            element => m.raise_error(error_id, element),
        }
    }
}

#[inline(always)]
unsafe fn set_typed<T: Element>(
    m: &Machine,
    array: Array,
    index: u64,
    value: T,
) -> Result<(), ControlTransfer> {
    // SAFETY: the caller's array is live.
    unsafe {
        match T::element_pointer(&*array, index, (*array).len) {
            Some(slot) => {
                store_and_release(m, object_or_null((*slot).to_value()), || *slot = value)
            }
            None => {
                m.enter_slow_path().and_then(|()| set_dynamic(m, array, index, value.to_value()))
            }
        }
    }
}

/// Stores any value in an array of any storage.
#[inline(always)]
unsafe fn set_dynamic(
    m: &Machine,
    array: Array,
    index: u64,
    value: Value,
) -> Result<(), ControlTransfer> {
    // SAFETY: the caller's array is live, and these are the built-in's arguments.
    unsafe {
        if index < (*array).len as u64 && (*array).accepts_tag(value.tag) {
            let old = object_or_null((*array).load_element_or_null(index as usize));
            return store_and_release(m, old, || (*array).store_element(index as usize, value));
        }
        m.enter_slow_path()?;
        let words = [array as u64, index, value.payload, value.tag];
        m.call_builtin(Builtin::ArraySet.address(), words).map(drop)
    }
}

#[inline(always)]
unsafe fn push_typed<T: Element>(
    m: &Machine,
    array: Array,
    value: T,
) -> Result<(), ControlTransfer> {
    // SAFETY: the caller's array is live.
    unsafe {
        let len = (*array).len;
        let Some(slot) = T::element_pointer(&*array, len as u64, (*array).cap) else {
            m.enter_slow_path()?;
            return push_dynamic(m, array, value.to_value());
        };
        *slot = value;
        (*array).len = len + 1;
    }
    Ok(())
}

#[inline(always)]
unsafe fn push_dynamic(m: &Machine, array: Array, value: Value) -> Result<(), ControlTransfer> {
    // SAFETY: the caller's array is live, and these are the built-in's arguments.
    unsafe {
        if (*array).len < (*array).cap && (*array).accepts_tag(value.tag) {
            (*array).push_within_capacity(value);
            return Ok(());
        }
        m.enter_slow_path()?;
        m.call_builtin(Builtin::ArrayPush.address(), [array as u64, value.payload, value.tag])
            .map(drop)
    }
}

#[inline(always)]
fn has_numeric_storage(array: &ArrayObject) -> bool {
    is_number(array.header.aux.into())
}

macro_rules! declare_typed_opcodes {
    ($($element:ty: $get:ident $set:ident $push:ident,)*) => {
        opcodes! { m; $(
            $get(array: RegOrAcc<Array>, index: AnyMode<u64>, error_id: Imm32) -> Out<$element> {
                get_typed(m, array, index, error_id)
            }
            $set(array: RegOrAcc<Array>, index: AnyMode<u64>, value: AnyMode<$element>) -> () {
                set_typed(m, array, index, value)
            }
            $push(array: RegOrAcc<Array>, value: AnyMode<$element>) -> () {
                push_typed(m, array, value)
            }
        )*}
    };
}

declare_typed_opcodes! {
    bool: GetBool SetBool PushBool,
    i64: GetInt SetInt PushInt,
    f64: GetFloat SetFloat PushFloat,
    Object: GetObject SetRef PushRef,
}

opcodes! { m;
    /// Loads an element from `Ref` storage, or null if `index` is out of range.
    GetRef(array: RegOrAcc<Array>, index: AnyMode<u64>) -> Out<u64> {
        Ok(if index < (*array).len as u64 { *(*array).data.add(index as usize) } else { 0 })
    }
    /// `SetRef` for an element whose reference has been moved out, and so is not released.
    OverwriteRef(array: RegOrAcc<Array>, index: AnyMode<u64>, value: AnyMode<Object>) -> () {
        match Object::element_pointer(&*array, index, (*array).len) {
            Some(slot) => {
                slot.write(value);
                Ok(())
            }
            None => m.enter_slow_path().and_then(|()| set_dynamic(m, array, index, value.to_value())),
        }
    }
    GetDyn(array: RegOrAcc<Array>, index: AnyMode<u64>) -> Dyn {
        Ok((*array).load_element_or_null(index as usize))
    }
    /// `GetDyn` for an array that is likely to hold only Ints or only Floats.
    PeekNumber(array: RegOrAcc<Array>, index: AnyMode<u64>) -> Dyn {
        if index < (*array).len as u64 && has_numeric_storage(&*array) {
            let payload = *(*array).data.add(index as usize);
            Ok(Value { payload, tag: (*array).header.aux.into() })
        } else {
            m.enter_slow_path().map(|()| (*array).load_element_or_null(index as usize))
        }
    }
    /// `GetDyn` for an array that is likely to hold only Bools.
    PeekBool(array: RegOrAcc<Array>, index: AnyMode<u64>) -> Dyn {
        match bool::element_pointer(&*array, index, (*array).len) {
            Some(slot) => Ok(Value::bool(*slot)),
            None => m.enter_slow_path().map(|()| (*array).load_element_or_null(index as usize)),
        }
    }
    SetDyn(array: RegOrAcc<Array>, index: RegOrImm<u64>, value: Dyn) -> () {
        set_dynamic(m, array, index, value)
    }
    /// `SetDyn` for an array that is likely to hold only Ints or only Floats.
    SetNumber(
        array: RegOrAcc<Array>, index: AnyMode<u64>, payload: RegOrAcc<u64>, tag: Reg<u64>
    ) -> () {
        if index < (*array).len as u64
            && tag == u64::from((*array).header.aux)
            && has_numeric_storage(&*array)
        {
            *(*array).data.add(index as usize) = payload;
            Ok(())
        } else {
            m.enter_slow_path().and_then(|()| set_dynamic(m, array, index, Value { payload, tag }))
        }
    }
    HasIndex(array: RegOrAcc<Array>, index: AnyMode<u64>) -> Out<u64> {
        Ok((index < (*array).len as u64).into())
    }
    /// Returns the address of an inline record, for the opcodes that access fields.
    RecordAddress(array: RegOrAcc<Array>, index: AnyMode<u64>, size: Imm32) -> Out<Object> {
        Ok((*array).data.byte_add(index as usize * size as usize).cast())
    }
    PushDyn(array: RegOrAcc<Array>, value: Dyn) -> () { push_dynamic(m, array, value) }
    Pop(array: RegOrAcc<Array>) -> Dyn {
        Ok((*array).pop_element().unwrap_or(Value::NULL))
    }
}
