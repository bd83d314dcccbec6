//! Calls to the runtime, and fast paths for the built-ins that are most frequent in loops. A fast
//! path falls back to the built-in for every case that it does not handle.

use ny_semantics::arith;

use super::arithmetic::{is_number, matches_outcome, to_float};
use super::objects::{object_or_null, store_and_release};
use super::prelude::*;

type StringPointer = *mut StringObject;
type FnPointer = Imm64<*const ()>;
type Arg = RegOrImm<u64>;

#[inline(always)]
unsafe fn call_builtin_slow_path<const N: usize>(
    m: &Machine,
    builtin: Builtin,
    words: [u64; N],
) -> Result<Value, ControlTransfer> {
    m.enter_slow_path()?;
    // SAFETY: the caller passes the built-in's arguments.
    unsafe { m.call_builtin(builtin.address(), words) }
}

#[inline(always)]
unsafe fn call_word_builtin_slow_path<T: Word, const N: usize>(
    m: &Machine,
    builtin: Builtin,
    words: [u64; N],
) -> Result<T, ControlTransfer> {
    // SAFETY: as for `call_builtin_slow_path`.
    Ok(T::from_bits(unsafe { call_builtin_slow_path(m, builtin, words) }?.payload))
}

#[inline(always)]
fn to_argument_words(a: Value, b: Value) -> [u64; 4] {
    [a.payload, a.tag, b.payload, b.tag]
}

#[inline(always)]
fn as_int_pair(a: Value, b: Value) -> Option<(i64, i64)> {
    (a.tag == TAG_INT && b.tag == TAG_INT)
        .then(|| (a.payload.cast_signed(), b.payload.cast_signed()))
}

macro_rules! declare_dyn_arithmetic {
    ($($name:ident = $builtin:ident $on_ints:ident $on_floats:tt;)*) => {
        opcodes! { m; $(
            $name(a: Dyn, b: Dyn) -> Dyn {
                if let Some((a, b)) = as_int_pair(a, b) {
                    Ok(Value::int(a.$on_ints(b)))
                } else if is_number(a.tag) && is_number(b.tag) {
                    Ok(Value::float(to_float(a) $on_floats to_float(b)))
                } else {
                    call_builtin_slow_path(m, Builtin::$builtin, to_argument_words(a, b))
                }
            }
        )*}
    };
}

declare_dyn_arithmetic! {
    DynAdd = Add wrapping_add +;
    DynSub = Sub wrapping_sub -;
    DynMul = Mul wrapping_mul *;
}

opcodes! { m;
    Runtime0(entry: FnPointer) -> Dyn { m.call_builtin(entry, []) }
    Runtime1(entry: FnPointer, a: Arg) -> Dyn { m.call_builtin(entry, [a]) }
    Runtime2(entry: FnPointer, a: Arg, b: Arg) -> Dyn { m.call_builtin(entry, [a, b]) }
    Runtime3(entry: FnPointer, a: Arg, b: Arg, c: Arg) -> Dyn { m.call_builtin(entry, [a, b, c]) }
    Runtime4(entry: FnPointer, a: Arg, b: Arg, c: Arg, d: Arg) -> Dyn {
        m.call_builtin(entry, [a, b, c, d])
    }
    Runtime5(entry: FnPointer, a: Arg, b: Arg, c: Arg, d: Arg, e: Arg) -> Dyn {
        m.call_builtin(entry, [a, b, c, d, e])
    }
    Runtime6(entry: FnPointer, a: Arg, b: Arg, c: Arg, d: Arg, e: Arg, f: Arg) -> Dyn {
        m.call_builtin(entry, [a, b, c, d, e, f])
    }

    DynRem(a: Dyn, b: Dyn) -> Dyn {
        match as_int_pair(a, b).and_then(|(a, b)| arith::compute_int_remainder(a, b)) {
            Some(remainder) => Ok(Value::int(remainder)),
            None => call_builtin_slow_path(m, Builtin::Rem, to_argument_words(a, b)),
        }
    }
    /// Evaluates `<`, `<=`, `>` or `>=`. `entry` is the built-in for the slow path, which also
    /// orders an Int and a Float that tie after rounding.
    DynOrder(a: Dyn, b: Dyn, outcome_mask: Imm32, entry: FnPointer) -> Out<bool> {
        if let Some((a, b)) = as_int_pair(a, b) {
            Ok(matches_outcome(outcome_mask, Some(a.cmp(&b))))
        } else if is_number(a.tag) && is_number(b.tag) && (to_float(a) != to_float(b) || a.tag == b.tag) {
            Ok(matches_outcome(outcome_mask, to_float(a).partial_cmp(&to_float(b))))
        } else {
            m.enter_slow_path()?;
            Ok(m.call_builtin(entry, to_argument_words(a, b))?.payload != 0)
        }
    }
    DynEqual(a: Dyn, b: Dyn) -> Out<bool> {
        if a.tag.max(b.tag) < TAG_FLOAT {
            Ok(a == b)
        } else {
            call_word_builtin_slow_path(m, Builtin::Equal, to_argument_words(a, b))
        }
    }
    Truthy(payload: RegOrAcc<u64>, tag: Reg<u64>) -> Out<bool> {
        match (Value { payload, tag }).get_word_truthiness() {
            Some(is_truthy) => Ok(is_truthy),
            None => call_word_builtin_slow_path(m, Builtin::Truthy, [payload, tag]),
        }
    }

    StrLength(text: RegOrAcc<StringPointer>) -> Out<u64> { Ok((*text).char_count.into()) }
    CharAt(text: AnyMode<StringPointer>, index: RegOrAcc<u64>) -> Out<u64> {
        match (*text).get_ascii_code(index as usize) {
            Some(code) => Ok(code.into()),
            None => call_word_builtin_slow_path(m, Builtin::StrCharAt, [text as u64, index]),
        }
    }
    StrAsChar(text: RegOrAcc<StringPointer>) -> Out<i64> {
        if (*text).len == 1 {
            Ok((*(*text).data).into())
        } else if (*text).char_count > 1 {
            Ok(-2)
        } else {
            call_word_builtin_slow_path(m, Builtin::StrAsChar, [text as u64])
        }
    }
    CharToStr(character: RegOrAcc<u64>) -> Out<*const ()> {
        match abi::get_ascii_string(character as i64) {
            Some(text) => Ok(text.cast_const().cast()),
            None => call_word_builtin_slow_path(m, Builtin::CharToStr, [character]),
        }
    }
    AppendChar(text: RegOrAcc<StringPointer>, character: AnyMode<u64>) -> Out<StringPointer> {
        if (*text).try_push_ascii(character) {
            Ok(text)
        } else {
            call_word_builtin_slow_path(m, Builtin::AppendChar, [text as u64, character])
        }
    }
    StrEqual(a: RegOrAcc<StringPointer>, b: AnyMode<StringPointer>) -> Out<bool>,
    swapped: StrEqual {
        if a == b {
            Ok(true)
        } else if (*a).len != (*b).len || ((*a).len != 0 && *(*a).data != *(*b).data) {
            Ok(false)
        } else {
            call_word_builtin_slow_path(m, Builtin::StrEqual, [a as u64, b as u64])
        }
    }
    MapSize(map: RegOrAcc<*mut MapObject>) -> Out<u64> { Ok((*map).len.into()) }
    MapSetAt(map: RegOrAcc<*mut MapObject>, index: RegOrAcc<u64>, key: Dyn, value: Dyn) -> () {
        if (*map).is_found_offset(index as usize) {
            let old = object_or_null((*map).load_value(index as usize));
            store_and_release(m, old, || (*map).store_value(index as usize, value))
        } else {
            let words = [map as u64, index, key.payload, key.tag, value.payload, value.tag];
            call_builtin_slow_path(m, Builtin::MapSetAt, words).map(drop)
        }
    }
    MapValueAt(map: RegOrAcc<*mut MapObject>, index: RegOrAcc<u64>) -> Dyn {
        let is_found = (*map).is_found_offset(index as usize);
        Ok(if is_found { (*map).load_value(index as usize) } else { Value::NULL })
    }
}
