//! Conversions between the machine words of a C call and the safe types that built-ins use.

use super::{Effects, Param, ReturnType, Signature};
use crate::error::{PendingException, RuntimeResult};
use crate::layout::{ClassId, Header, TAG_RAISED, Value};
use crate::object::{Array, Instance, Map, Native, Object, Payload, Str, Strong, Weak};
use crate::value::{Borrowed, Char, Owned, Val};

/// A parameter type of a built-in. Object types implement it too, and convert to references.
pub trait FromArgument {
    const PARAM: Param;
    type Words;
    type Converted<'a>;

    /// `words` holds a valid argument of this type, and is converted at most once.
    unsafe fn from_words(words: &Self::Words) -> Self::Converted<'_>;
}

macro_rules! impl_from_argument {
    ($($kind:ty as $param:expr => $converted:ty: |$it:ident: $words:ty| $convert:expr;)*) => {$(
        impl FromArgument for $kind {
            const PARAM: Param = $param;
            type Words = $words;
            type Converted<'a> = $converted;

            #[inline(always)]
            unsafe fn from_words($it: &$words) -> Self::Converted<'_> {
                $convert
            }
        }
    )*};
}

/// Marker types. Each represents the `Param` variant of the same name.
pub mod markers {
    pub enum Any {}
    pub enum Text {}
    pub enum Escapes {}
    pub enum Function {}
    pub enum Callback {}
    pub enum Stored {}
    pub enum OwnedText {}
    pub enum OwnedStr {}
    pub enum Bool {}
    pub enum Int {}
    pub enum Float {}
    pub enum Number {}
    pub enum Numeric {}
}

impl_from_argument! {
    markers::Bool as Param::Bool => bool: |word: u64| *word != 0;
    markers::Int as Param::Int => i64: |word: i64| *word;
    markers::Float as Param::Float => f64: |bits: u64| f64::from_bits(*bits);
    markers::Number as Param::Number => f64: |bits: u64| f64::from_bits(*bits);
    Char as Param::Char => Char: |code: i64| Char::from_code(*code);
}

macro_rules! impl_from_pointer_argument {
    ($($kind:ty as $param:expr => $converted:ty: |$it:ident: $words:ty| $convert:expr;)*) => {
        // SAFETY: the argument is a live value of this type, and a consumed one transfers its
        // ownership.
        impl_from_argument!($($kind as $param => $converted: |$it: $words| unsafe { $convert };)*);
    };
}

impl_from_pointer_argument! {
    markers::Any as Param::Any => &'a Val: |value: Value| Val::from_raw(value);
    markers::Numeric as Param::Numeric => &'a Val: |value: Value| Val::from_raw(value);
    markers::Text as Param::Text => &'a Val: |value: Value| Val::from_raw(value);
    markers::Escapes as Param::Escapes => &'a Val: |value: Value| Val::from_raw(value);
    markers::Function as Param::Function => &'a Val: |value: Value| Val::from_raw(value);
    markers::Callback as Param::Callback => &'a Val: |value: Value| Val::from_raw(value);
    markers::Stored as Param::Stored => Owned: |value: Value| Owned::from_raw(*value);
    markers::OwnedText as Param::OwnedText => Owned: |value: Value| Owned::from_raw(*value);
    markers::OwnedStr as Param::OwnedStr => Strong<Str>: |it: *mut Header| Strong::from_raw(*it);
    Str as Param::Str => &'a Str: |it: *mut Header| Str::from_header(*it);
    Array as Param::Object(ClassId::ARRAY) => &'a Array: |it: *mut Header| Array::from_header(*it);
    Map as Param::Object(ClassId::MAP) => &'a Map: |it: *mut Header| Map::from_header(*it);
    Weak as Param::Object(ClassId::WEAK) => &'a Weak: |it: *mut Header| Weak::from_header(*it);
    Option<Instance> as Param::Ref => Option<&'a Instance>: |it: *mut Header|
        Instance::matches_class((**it).class).then(|| Instance::from_header(*it));
}

impl<T: Payload> FromArgument for Native<T> {
    const PARAM: Param = Param::Object(T::CLASS);
    type Words = *mut Header;
    type Converted<'a> = &'a Native<T>;

    #[inline(always)]
    unsafe fn from_words(object: &*mut Header) -> &Native<T> {
        // SAFETY: the argument is a live object of this class.
        unsafe { Native::from_header(*object) }
    }
}

/// A return type of a built-in: any type that converts to `Owned`, a `Char`, or a borrowed value.
pub trait IntoReturnValue {
    const BORROWED: bool = false;

    fn into_value(self) -> Value;
}

impl<T: Into<Owned>> IntoReturnValue for T {
    #[inline(always)]
    fn into_value(self) -> Value {
        self.into().into_raw()
    }
}

impl IntoReturnValue for Char {
    #[inline(always)]
    fn into_value(self) -> Value {
        Value::int(self.code())
    }
}

impl IntoReturnValue for Borrowed {
    const BORROWED: bool = true;

    #[inline(always)]
    fn into_value(self) -> Value {
        self.0
    }
}

/// Runs the body of an entry. If `check` is a signature, asserts that the result conforms to it.
#[inline(always)]
pub fn run_entry_body<T: IntoReturnValue>(
    check: Option<&Signature>,
    body: impl FnOnce() -> RuntimeResult<T>,
) -> Value {
    let value = body().map_or_else(|PendingException| Value::RAISED, T::into_value);
    if let Some(signature) = check {
        let borrows = signature.effects.contains(Effects::BORROWED_RESULT);
        let conforms = borrows == T::BORROWED && is_declared_result(signature, &value);
        assert!(conforms, "{} returned a value that violates its signature", signature.symbol);
    }
    value
}

fn is_declared_result(signature: &Signature, value: &Value) -> bool {
    if value.tag == TAG_RAISED {
        return signature.effects.contains(Effects::RAISES);
    }
    // SAFETY: an entry has just returned `value`, so it is live.
    let class = unsafe { Val::from_raw(value) }.class();
    signature.return_types.iter().any(|return_type| match *return_type {
        ReturnType::Null => class == ClassId::NULL,
        ReturnType::Bool => class == ClassId::BOOL,
        ReturnType::Int | ReturnType::Char | ReturnType::Address => class == ClassId::INT,
        ReturnType::Float => class == ClassId::FLOAT,
        ReturnType::Str => class == ClassId::STRING,
        ReturnType::Object(declared) | ReturnType::Container(declared, _) => class == declared,
        ReturnType::Arg(_)
        | ReturnType::ContentOf(_)
        | ReturnType::NestedContentOf(_)
        | ReturnType::Any => true,
        ReturnType::Never => false,
    })
}
