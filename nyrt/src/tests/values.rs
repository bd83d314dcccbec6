//! Operators, text, numbers and errors.

use super::*;
use crate::future::{Future, FutureStatus};
use crate::object::Array;
use crate::uncaught::format_exception;

#[test]
fn operators_handle_edge_cases() {
    with_runtime(|| {
        assert_results! {
            Add(i64::MAX, 1i64) => i64::MIN.to_string();
            Add(1i64, 0.5) => "1.5";
            Add((), "a") => "nulla";
            Add("a", 1e21) => "a1000000000000000000000";
            Add(1i64, true) => "TypeError: `+` cannot be applied to BoolBox";
            Add(Array::new(), true) => "TypeError: `+` cannot be applied to ArrayBox";
            Div(i64::MIN, -1i64) => i64::MIN.to_string();
            Div(1.0, -0.0) => "-inf";
            Rem(-7i64, 2i64) => "-1";
            Rem(1.0, 0i64) => "NaN";
            Shl(1i64, 65i64) => "2";
            Shr(-8i64, -63i64) => "-4";
            BitAnd(1i64, 1.0) => "TypeError: `&` cannot be applied to FloatBox";
            Neg(0.0) => "-0";
            Less("a", 1i64) => "TypeError: `<` cannot be applied to IntegerBox";
            Less(1i64, "a") => "TypeError: `<` cannot be applied to StringBox";
            GreaterEq(f64::NAN, 1i64) => "false";
            Equal(1i64, 1.0) => "true";
            Equal(i64::MAX, i64::MAX as f64) => "false";
            Equal(true, 1i64) => "false";
            Equal((), 0i64) => "false";
            Equal(Array::new(), Array::new()) => "false";
            Truthy(-0.0) => "false";
            Truthy(f64::NAN) => "true";
        }
    });
}

#[test]
fn records_compare_and_print_by_content() {
    with_runtime(|| {
        let typed = || create_instance(TYPED_POINT, [int_value(1), int_value('é' as i64)]);
        assert_results! {
            Equal(typed(), create_instance(DYNAMIC_POINT, [to_value(1.0), to_value("é")])) => "true";
            Equal(typed(), create_instance(DYNAMIC_POINT, [int_value(1), to_value("e")])) => "false";
            Equal(create_instance(NONE, []), create_instance(NONE, [])) => "true";
            Equal(create_instance(NONE, []), create_instance(SOME, [])) => "false";
            ToText(create_instance(SOME, [typed()])) => "Option::Some(Point { x: 1, y: é })";
            ToText(create_instance(NONE, [])) => "Option::None";
            TypeName(create_instance(NONE, [])) => "Option";
            As(typed(), "Integer") => "TypeError: expected Integer, found Point";
        }
    });
}

#[test]
fn nested_values_convert_to_text() {
    with_runtime(|| {
        let (array, twice) = (Array::new(), Array::from_elements([3i64]));
        array.extend([
            to_value(twice.clone()),
            to_value(twice),
            to_value(Future::new(FutureStatus::Ready, to_value(array.clone()))),
        ]);
        array.push(create_instance(LABEL, [to_value(2.5)]));
        assert_eq!(format_value(&to_value(array)), "[[3], [3], Future(ready: [...]), 2.5]");
        assert_eq!(format_call_result(Builtin::MathNew, &[]), "MathBox");
    });
}

#[test]
fn recursive_to_string_raises_stack_overflow() {
    with_program_stack(|| {
        let here = 0u8;
        crate::state::ny_stack_limit.set(&raw const here as usize - (1 << 20));
        assert_results! { ToText(create_instance(LABEL, [])) => "StackOverflow: calls are nested too deeply"; }
    });
}

#[test]
fn numbers_convert_and_round() {
    with_runtime(|| {
        assert_results! {
            Floor(i64::MAX - 1) => (i64::MAX - 1).to_string();
            Round(-2.5) => "-3";
            FloatToInteger(f64::NAN) => "0";
            Min(1i64, 2.5) => "1";
            IntMax(1i64, 2.5) => "2.5";
            IntNew(" 12") => "12";
            FloatToFixed(2.0 / 3.0, 2i64) => "0.67";
            IntToFixed(i64::MAX, 1i64) => "9223372036854775807.0";
            IntToChar(0xD800i64) => "ValueError: 55296 is not a code point";
            CheckRange(256i64, 0i64, 255i64, "byte") =>
                "TypeError: `byte` holds Integers from 0 to 255, not 256";
            ExitStatus(-1i64) => "255";
            Args() => "[first]";
        }
    });
}

#[test]
fn rethrow_preserves_call_stack() {
    with_runtime(|| {
        // SAFETY: this thread holds the runtime, and a scalar is always valid.
        unsafe { abi::ny_fault(0, Value::int(1)) };
        [0, 2].into_iter().for_each(error::push_trace_frame);
        let caught = call_builtin(Builtin::Catch, &[]);
        let value = call_builtin(Builtin::CaughtValue, &[&caught]);
        assert!(
            ["NameError", "Error", "RuntimeError", "ErrorBox"]
                .iter()
                .all(|it| value.has_type_name(it))
        );
        assert!(!value.has_type_name("TypeError"));
        error::rethrow_exception(error::Exception::clone(
            caught.downcast::<Native<error::Exception>>().unwrap(),
        ));
        assert_eq!(
            format_exception(&error::take_exception()),
            "error: NameError: IntegerBox has no method `go` that takes 1 argument\n  \
             at inner (main.nyash:20:3)\n  at outer (main.nyash:10:3)"
        );
    });
}

#[test]
fn long_call_stack_elides_middle_frames() {
    with_runtime(|| {
        error::throw_value(to_value("oops"));
        (0..1000).for_each(|_| error::push_trace_frame(1));
        let report = format_exception(&error::take_exception());
        let lines: Vec<_> = report.lines().collect();
        assert_eq!(lines.len(), 22);
        assert_eq!(
            [lines[0], lines[11]],
            ["error: uncaught StringBox: oops", "  ... 980 more calls"]
        );
    });
}

#[test]
fn float_formatting_matches_rust() {
    with_runtime(|| {
        let mut random = super::Random(9);
        for _ in 0..200_000 {
            let bits = 1 + random.next_below(53);
            let value =
                random.next_below(1 << bits) as f64 * 2f64.powi(8 - random.next_below(70) as i32);
            let value = random.choose_item(&[value, -value, value / 10.0]);
            assert_eq!(format_value(&to_value(value)), value.to_string());
            let decimals = random.next_below(18);
            assert_results! { FloatToFixed(value, decimals) => format!("{value:.decimals$}"); }
        }
    });
}

#[test]
fn long_call_stack_counts_elided_frames() {
    with_runtime(|| {
        for sites in [14, 29, 30, 31, 50, 100_000] {
            error::throw_value(int_value(1));
            (0..sites).for_each(|_| error::push_trace_frame(2));
            let ends = "\n  at inner (main.nyash:20:3)\n  at outer (main.nyash:10:3)".repeat(5);
            assert_eq!(
                format_exception(&error::take_exception()),
                format!(
                    "error: uncaught IntegerBox: 1{ends}\n  ... {} more calls{ends}",
                    2 * sites - 20
                )
            );
        }
    });
}
