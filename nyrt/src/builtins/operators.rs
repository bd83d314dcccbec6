//! The operators on dynamically typed values, and the typed primitives that the optimiser lowers
//! them to.

use super::prelude::*;
use crate::error::{raise_division_by_zero, raise_from_template};
use crate::error_templates;
use crate::layout::Value;
use crate::value::{Borrowed, values_equal};
use ny_semantics::arith;
use std::cmp::Ordering;

entries! {
    /// `a + b`.
    Add: Global ["nyash.string.concat_hh"] (a: OwnedText, b: Text)
        -> [Int, Float, Str] RAISES READS_CONTENT = add_values(a, b)?;
    /// `a - b`.
    Sub: Internal [] (a: Any, b: Any) -> [Int, Float] RAISES
        = apply_arithmetic("-", a, b, |a, b| Some(a.wrapping_sub(b)), |a, b| Some(a - b))?;
    /// `a * b`.
    Mul: Internal [] (a: Any, b: Any) -> [Int, Float] RAISES
        = apply_arithmetic("*", a, b, |a, b| Some(a.wrapping_mul(b)), |a, b| Some(a * b))?;
    /// `a / b`.
    Div: Internal [] (a: Any, b: Any) -> [Int, Float] RAISES
        = apply_arithmetic("/", a, b, arith::divide_int, |a, b| Some(a / b))?;
    /// `a % b`.
    Rem: Internal [] (a: Any, b: Any) -> [Int, Float] RAISES
        = apply_arithmetic("%", a, b, arith::compute_int_remainder, |a, b| Some(arith::compute_float_remainder(a, b)))?;
    /// `a & b`.
    BitAnd: Internal [] (a: Any, b: Any) -> [Int] RAISES = expect_integer("&", a)? & expect_integer("&", b)?;
    /// `a | b`.
    BitOr: Internal [] (a: Any, b: Any) -> [Int] RAISES = expect_integer("|", a)? | expect_integer("|", b)?;
    /// `a ^ b`.
    BitXor: Internal [] (a: Any, b: Any) -> [Int] RAISES = expect_integer("^", a)? ^ expect_integer("^", b)?;
    /// `a << b`.
    Shl: Internal [] (a: Any, b: Any) -> [Int] RAISES
        = arith::shift_int_left(expect_integer("<<", a)?, expect_integer("<<", b)?);
    /// `a >> b`.
    Shr: Internal [] (a: Any, b: Any) -> [Int] RAISES
        = arith::shift_int_right(expect_integer(">>", a)?, expect_integer(">>", b)?);
    /// `-a`.
    Neg: Internal [] (a: Any) -> [Int, Float] RAISES = negate_value(a)?;
    /// `~a`.
    BitNot: Internal [] (a: Any) -> [Int] RAISES = !expect_integer("~", a)?;
    /// `a < b`.
    Less: Internal [] (a: Any, b: Any) -> [Bool] RAISES
        = compare_values("<", a, b)?.is_some_and(Ordering::is_lt);
    /// `a <= b`.
    LessEq: Internal [] (a: Any, b: Any) -> [Bool] RAISES
        = compare_values("<=", a, b)?.is_some_and(Ordering::is_le);
    /// `a > b`.
    Greater: Internal [] (a: Any, b: Any) -> [Bool] RAISES
        = compare_values(">", a, b)?.is_some_and(Ordering::is_gt);
    /// `a >= b`.
    GreaterEq: Internal [] (a: Any, b: Any) -> [Bool] RAISES
        = compare_values(">=", a, b)?.is_some_and(Ordering::is_ge);
    // `Equal` and `Truthy` have the IO effect only because a weak reference can expire between two
    // calls.
    /// `value == other`, unless the box defines `equals`.
    Equal: AnyValue ["equals"] (value: Any, other: Any) -> [Bool] IO = values_equal(value, other);
    /// Whether the value is truthy.
    Truthy: Internal [] (value: Any) -> [Bool] IO = value.is_truthy();

    /// `a % b` for Floats.
    FloatRem: Internal [] (a: Float, b: Float) -> [Float] = arith::compute_float_remainder(a, b);
    /// Negative, zero or positive, by the exact order of two numbers that are not NaN.
    NumberCompare: Internal [] (a: Numeric, b: Numeric) -> [Int]
        = a.compare_number(b).map_or(0, |ordering| ordering as i64);
    /// `a == b` for Strings.
    StrEqual: Internal [] (a: Str, b: Str) -> [Bool] = a == b;
    /// Negative, zero or positive, in code point order.
    StrCompare: Internal [] (a: Str, b: Str) -> [Int] = a.compare_code_points(b) as i64;
    /// The text of an Integer.
    IntToText: Internal [] (value: Int) -> [Str] = Str::from_int(value);
    /// `head + tail` for Strings.
    Append: Internal [] (head: OwnedStr, tail: Str) -> [Str] = append_with(head, |it| it.push(tail));
    /// `head + tail` for a String and a Char.
    AppendChar: Internal [] (head: OwnedStr, tail: Char) -> [Str]
        = append_with(head, |it| tail.0.into_iter().for_each(|tail| it.push_char(tail)));
    /// `head + tail` for a String and an Integer.
    AppendInt: Internal [] (head: OwnedStr, tail: Int) -> [Str]
        = append_with(head, |it| it.push_int(tail));
    /// The immortal string of a Char.
    CharToStr: Internal [] (character: Char) -> [Str] BORROWED_RESULT
        = Borrowed(Value::object(Str::from_char(character).header()));
    /// The string as a Char, or -2 if it is longer than one code point.
    StrAsChar: Internal [] (string: Str) -> [Char]
        = if string.char_count() > 1 { -2 } else { Char(string.char_at(0)).code() };
}

#[cold]
fn raise_operand_type_error(op: &str, operand: &Val) -> PendingException {
    raise_from_template(&error_templates::invalid_operand(op), operand)
}

#[inline]
fn expect_integer(op: &str, operand: &Val) -> RuntimeResult<i64> {
    operand.as_int().ok_or_else(|| raise_operand_type_error(op, operand))
}

#[inline]
fn expect_number(op: &str, operand: &Val) -> RuntimeResult<f64> {
    operand.as_number().ok_or_else(|| raise_operand_type_error(op, operand))
}

/// An operation returns `None` to raise a division by zero.
#[inline(always)]
fn apply_arithmetic(
    op: &str,
    a: &Val,
    b: &Val,
    on_integers: impl FnOnce(i64, i64) -> Option<i64>,
    on_floats: impl FnOnce(f64, f64) -> Option<f64>,
) -> RuntimeResult<Owned> {
    match a.as_int().zip(b.as_int()) {
        Some((a, b)) => on_integers(a, b).map(Owned::from),
        None => on_floats(expect_number(op, a)?, expect_number(op, b)?).map(Owned::from),
    }
    .ok_or_else(raise_division_by_zero)
}

#[inline(always)]
fn append_with(mut head: Strong<Str>, push: impl FnOnce(&mut Strong<Str>)) -> Strong<Str> {
    push(&mut head);
    head
}

#[inline]
fn add_values(a: Owned, b: &Val) -> RuntimeResult<Owned> {
    let mut joined = match a.into_object::<Str>() {
        Ok(head) => head,
        Err(a) if b.class() == ClassId::STRING => text::format_value(&a)?,
        Err(a) => {
            return apply_arithmetic(
                "+",
                &a,
                b,
                |a, b| Some(a.wrapping_add(b)),
                |a, b| Some(a + b),
            );
        }
    };
    text::append_value(&mut joined, b)?;
    Ok(joined.into())
}

fn negate_value(a: &Val) -> RuntimeResult<Owned> {
    match a.as_int() {
        Some(a) => Ok(a.wrapping_neg().into()),
        None => Ok((-expect_number("-", a)?).into()),
    }
}

/// `None` when a NaN makes the operands unordered.
#[inline]
fn compare_values(op: &str, a: &Val, b: &Val) -> RuntimeResult<Option<Ordering>> {
    match (a.view(), b.view()) {
        (View::Int(a), View::Int(b)) => Ok(Some(a.cmp(&b))),
        (View::Str(a), View::Str(b)) => Ok(Some(a.compare_code_points(b))),
        (View::Str(_), _) => Err(raise_operand_type_error(op, b)),
        _ => {
            expect_number(op, a)?;
            expect_number(op, b)?;
            Ok(a.compare_number(b))
        }
    }
}
