//! Safe handles to values. [`Owned`] is to [`Val`] as `String` is to `str`.

mod equality;

pub use equality::{is_identity_instance, values_equal};

use crate::heap::{release_value, retain_value};
use crate::layout::{ClassId, Header, TAG_BOOL, TAG_FLOAT, TAG_INT, TAG_NULL, TAG_REF, Value};
use crate::object::{Array, ErrorBox, Instance, Map, Native, Object, Str, Strong, Weak};
use crate::state;
use ny_semantics::arith::compare_int_to_float;
use std::cmp::Ordering;
use std::mem::ManuallyDrop;
use std::ops::Deref;

/// A live value. It exists only behind a reference.
#[repr(transparent)]
pub struct Val(Value);

/// A value that owns one reference if it is an object.
#[repr(transparent)]
pub struct Owned(Val);

/// A value that another owner keeps alive: the result of a built-in with `BORROWED_RESULT`.
#[derive(Clone, Copy)]
pub struct Borrowed(pub Value);

/// A string of at most one code point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Char(pub Option<char>);

/// A value, destructured by kind.
#[derive(Clone, Copy)]
pub enum View<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(&'a Str),
    Array(&'a Array),
    Map(&'a Map),
    Instance(&'a Instance),
    /// Any other built-in object. Use [`Val::downcast`] to access it.
    Other,
}

impl Val {
    /// # Safety
    /// `value` is valid, and stays alive while the result is used.
    #[inline(always)]
    pub unsafe fn from_raw(value: &Value) -> &Val {
        // SAFETY: `Val` is a transparent wrapper.
        unsafe { &*std::ptr::from_ref(value).cast() }
    }

    #[inline(always)]
    pub fn raw(&self) -> Value {
        self.0
    }

    #[inline]
    pub fn retain(&self) -> Owned {
        // SAFETY: the value is alive.
        unsafe { Owned::from_borrowed(self.0) }
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        self.0.tag == TAG_NULL
    }

    /// Returns the object's address, or `None` for a scalar.
    #[inline(always)]
    pub fn header(&self) -> Option<*mut Header> {
        (self.0.tag == TAG_REF).then_some(self.0.payload as *mut Header)
    }

    #[inline]
    pub fn class(&self) -> ClassId {
        // SAFETY: the object is alive.
        self.header().map_or(ClassId(self.0.tag as u16), |object| unsafe { (*object).class })
    }

    #[inline]
    pub fn downcast<T: Object>(&self) -> Option<&T> {
        // SAFETY: the object is alive, and its class determines its layout.
        unsafe {
            self.header().filter(|&it| T::matches_class((*it).class)).map(|it| T::from_header(it))
        }
    }

    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        let Value { payload, tag } = self.0;
        let object = payload as *mut Header;
        // SAFETY: the object is alive, and its class determines its layout.
        unsafe {
            match tag {
                TAG_NULL => View::Null,
                TAG_BOOL => View::Bool(payload != 0),
                TAG_INT => View::Int(payload as i64),
                TAG_FLOAT => View::Float(f64::from_bits(payload)),
                _ => match (*object).class {
                    ClassId::STRING => View::Str(Str::from_header(object)),
                    ClassId::ARRAY => View::Array(Array::from_header(object)),
                    ClassId::MAP => View::Map(Map::from_header(object)),
                    class if Instance::matches_class(class) => {
                        View::Instance(Instance::from_header(object))
                    }
                    _ => View::Other,
                },
            }
        }
    }

    #[inline]
    pub fn as_int(&self) -> Option<i64> {
        (self.0.tag == TAG_INT).then_some(self.0.payload as i64)
    }

    /// Returns the value if it is an Integer in `0..=255`.
    #[inline]
    pub fn as_byte(&self) -> Option<u8> {
        self.as_int()?.try_into().ok()
    }

    /// Returns an Integer or a Float as an `f64`.
    #[inline]
    pub fn as_number(&self) -> Option<f64> {
        match self.0.tag {
            TAG_INT => Some(self.0.payload as i64 as f64),
            TAG_FLOAT => Some(f64::from_bits(self.0.payload)),
            _ => None,
        }
    }

    /// Compares two numbers exactly. Returns `None` if either value is NaN or is not a number.
    #[inline]
    pub fn compare_number(&self, other: &Val) -> Option<Ordering> {
        match (self.as_int(), other.as_int()) {
            (Some(a), Some(b)) => Some(a.cmp(&b)),
            (Some(a), None) => compare_int_to_float(a, other.as_number()?),
            (None, Some(b)) => compare_int_to_float(b, self.as_number()?).map(Ordering::reverse),
            (None, None) => self.as_number()?.partial_cmp(&other.as_number()?),
        }
    }

    pub fn is_truthy(&self) -> bool {
        self.raw().get_word_truthiness().unwrap_or_else(|| match self.view() {
            View::Float(value) => value != 0.0,
            View::Str(text) => !text.is_empty(),
            _ => !self.is_dead_weak(),
        })
    }

    /// Returns `true` for a weak reference whose target is freed or finalised. It compares equal to
    /// null.
    pub fn is_dead_weak(&self) -> bool {
        self.downcast::<Weak>().is_some_and(|weak| !weak.is_alive())
    }

    pub fn type_name(&self) -> &'static str {
        let id = self.class();
        id.builtin_name().unwrap_or_else(|| {
            let class = state::get_class(id);
            class.type_names.first().unwrap_or(&class.name)
        })
    }

    /// Implements the language's `is` operator.
    pub fn has_type_name(&self, name: &str) -> bool {
        if let Some(instance) = self.downcast::<Instance>() {
            return instance.class().type_names.iter().any(|type_name| type_name == name);
        }
        let has_kind = |error: &Native<ErrorBox>| error.kind.as_str() == name;
        self.class().builtin_has_type_name(name) || self.downcast().is_some_and(has_kind)
    }
}

impl Owned {
    pub const NULL: Owned = Owned(Val(Value::NULL));

    /// # Safety
    /// The caller owns `value`, and transfers that ownership to the result.
    #[inline(always)]
    pub unsafe fn from_raw(value: Value) -> Owned {
        Owned(Val(value))
    }

    /// # Safety
    /// `value` is valid and alive.
    #[inline(always)]
    pub unsafe fn from_borrowed(value: Value) -> Owned {
        // SAFETY: guaranteed by the caller.
        unsafe { retain_value(value) };
        Owned(Val(value))
    }

    #[inline(always)]
    pub fn into_raw(self) -> Value {
        ManuallyDrop::new(self).raw()
    }

    /// Downcasts to `T` without changing the reference count, or returns `self` as the error.
    #[inline]
    pub fn into_object<T: Object>(self) -> Result<Strong<T>, Owned> {
        if self.downcast::<T>().is_none() {
            return Err(self);
        }
        // SAFETY: the object is a `T`, and its reference moves to the result.
        Ok(unsafe { Strong::from_raw(self.into_raw().payload as *mut Header) })
    }
}

impl Default for Owned {
    fn default() -> Owned {
        Owned::NULL
    }
}

impl Deref for Owned {
    type Target = Val;

    #[inline(always)]
    fn deref(&self) -> &Val {
        &self.0
    }
}

impl Clone for Owned {
    #[inline]
    fn clone(&self) -> Owned {
        self.retain()
    }
}

impl Drop for Owned {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: this handle owns one reference.
        unsafe { release_value(self.raw()) }
    }
}

macro_rules! impl_from_for_owned {
    ($($source:ty: |$it:pat_param| $value:expr;)*) => {$(
        impl From<$source> for Owned {
            #[inline]
            fn from($it: $source) -> Owned {
                Owned(Val($value))
            }
        }
    )*};
}

impl_from_for_owned! {
    (): |()| Value::NULL;
    bool: |value| Value::bool(value);
    i64: |value| Value::int(value);
    usize: |count| Value::int(count as i64);
    f64: |value| Value::float(value);
    &str: |text| Owned::from(Str::new(text)).into_raw();
    String: |text| Owned::from(Str::new(&text)).into_raw();
    &Val: |value| value.retain().into_raw();
}

impl<T: Object> From<Strong<T>> for Owned {
    #[inline]
    fn from(object: Strong<T>) -> Owned {
        Owned(Val(Value { payload: object.into_raw() as u64, tag: TAG_REF }))
    }
}

impl<T: Into<Owned>> From<Option<T>> for Owned {
    /// Converts `None` to null.
    #[inline]
    fn from(value: Option<T>) -> Owned {
        value.map_or(Owned::NULL, Into::into)
    }
}

impl Char {
    /// Returns the representation in compiled code: the code point, or -1 for the empty string.
    #[inline]
    pub fn code(self) -> i64 {
        self.0.map_or(-1, |c| i64::from(u32::from(c)))
    }

    #[inline]
    pub fn from_code(code: i64) -> Char {
        Char(u32::try_from(code).ok().and_then(char::from_u32))
    }
}
