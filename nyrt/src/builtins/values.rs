//! The methods of every value, and the objects that the language's own syntax creates.

use super::prelude::*;
use crate::error::raise_with_type_name;
use crate::object::{Instance, Weak};

entries! {
    /// The text of the value.
    ToText: AnyValue ["toString" "str"], Global ["str" "string.create"], Constructor("StringBox") []
        (value: Text) -> [Str] RAISES READS_CONTENT = text::format_value(value)?;
    /// Whether `name` is the value's box, a parent or an interface.
    Is: AnyValue ["is"], Global ["isType"] (value: Any, name: Str) -> [Bool]
        = value.has_type_name(name.as_str());
    /// The value if `is(name)` holds; otherwise raises TypeError. It never converts.
    As: AnyValue ["as"], Global ["asType"] (value: Any, name: Str) -> [Arg(0)] RAISES
        = cast_value(value, name)?;
    /// The name of the value's box, such as `IntegerBox`; `NullBox` for null.
    TypeName: AnyValue ["type_name" "type"] (value: Any) -> [Str] = value.type_name();
    /// Null.
    NullNew: Constructor("NullBox") [] () -> [Null] = ();

    /// Whether `instance` has a reference count of 1.
    IsUnique: Internal [] (instance: Option<Instance>) -> [Bool] IO
        = instance.is_some_and(Instance::is_unique);
    /// `weak value`.
    WeakNew: Internal [] (value: Any) -> [Container(ClassId::WEAK, &[Arg(0)])] RAISES IO
        = Weak::for_target(value).ok_or_else(|| raise_with_type_name("`weak` needs a box, not ", value))?;
    /// The box, or null once it is freed or finalised.
    WeakLoad: Method(WEAK) ["weak_to_strong"] (weak: Weak) -> [Null, ContentOf(0)] IO
        = weak.upgrade();

    /// The value of a write to a field with an integer type. Raises TypeError if it is out of
    /// range.
    CheckRange: Internal [] (value: Any, min: Int, max: Int, field: Str) -> [Int] RAISES
        = check_range(value, min, max, field)?;
    /// Raises the TypeError of a failed range check, whose message is `prefix` and then `value`.
    RaiseOutOfRange: Internal [] (prefix: Str, value: Int) -> [Never] RAISES IO
        = raise_out_of_range(prefix, value)?;
    /// Starts `fini()`. True on the first call only.
    FiniBegin: Internal [] (instance: Option<Instance>) -> [Bool] IO
        = instance.is_some_and(Instance::begin_fini);
    /// Ends `fini()`: clears every slot and marks the box, so that weak references to it are dead.
    FiniEnd: Internal [] (instance: Option<Instance>) -> [Null] IO = instance.map(Instance::end_fini);
}

fn cast_value<'a>(value: &'a Val, name: &Str) -> RuntimeResult<&'a Val> {
    if value.has_type_name(name.as_str()) {
        return Ok(value);
    }
    Err(raise_error(ErrorKind::TypeError, format!("expected {name}, found {}", value.type_name())))
}

#[cold]
fn raise_out_of_range(prefix: &Str, value: i64) -> RuntimeResult<()> {
    Err(raise_error(ErrorKind::TypeError, format!("{prefix}{value}")))
}

#[inline]
fn check_range(value: &Val, min: i64, max: i64, field: &Str) -> RuntimeResult<i64> {
    value.as_int().filter(|it| (min..=max).contains(it)).ok_or_else(|| {
        let found = value.as_int().map_or(value.type_name().into(), |it| it.to_string());
        let message = format!("`{field}` holds Integers from {min} to {max}, not {found}");
        raise_error(ErrorKind::TypeError, message)
    })
}
