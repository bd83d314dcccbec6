//! The edge cases of each shared rule.

use ny_semantics::{BinOp, CompareOp, ErrorKind, IntegerRange, arith};

#[test]
fn integer_operators_wrap_and_reject_zero_divisors() {
    for (operator, lhs, rhs, expected) in [
        (BinOp::Add, i64::MAX, 1, Some(i64::MIN)),
        (BinOp::Sub, i64::MIN, 1, Some(i64::MAX)),
        (BinOp::Mul, i64::MAX, 2, Some(-2)),
        (BinOp::Div, -7, 2, Some(-3)),
        (BinOp::Div, i64::MIN, -1, Some(i64::MIN)),
        (BinOp::Div, 1, 0, None),
        (BinOp::Rem, -7, 2, Some(-1)),
        (BinOp::Rem, i64::MIN, -1, Some(0)),
        (BinOp::Rem, 1, 0, None),
        (BinOp::And, 6, 3, Some(2)),
        (BinOp::Or, 6, 3, Some(7)),
        (BinOp::Xor, 6, 3, Some(5)),
        (BinOp::Shl, 1, 65, Some(2)),
        (BinOp::Shl, 1, -1, Some(i64::MIN)),
        (BinOp::Shr, -8, 66, Some(-2)),
    ] {
        assert_eq!(operator.evaluate_int(lhs, rhs), expected, "{lhs} {} {rhs}", operator.symbol());
    }
}

#[test]
fn float_operators_handle_zero_divisors_and_nan() {
    assert_eq!(BinOp::Div.evaluate_float(1.0, -0.0), Some(f64::NEG_INFINITY));
    assert_eq!(BinOp::Rem.evaluate_float(-5.5, 2.0), Some(-1.5));
    assert!(BinOp::Rem.evaluate_float(1.0, 0.0).is_some_and(f64::is_nan));
    assert_eq!(BinOp::Xor.evaluate_float(1.0, 1.0), None);
    assert!(CompareOp::Ne.evaluate(f64::NAN, f64::NAN));
    assert!(!CompareOp::Ge.evaluate(f64::NAN, f64::NAN));
    assert_eq!(arith::canonicalize_nan(-f64::NAN).to_bits(), arith::CANONICAL_NAN_BITS);
}

#[test]
fn integer_and_float_equality_is_exact() {
    assert!(arith::int_equals_float(i64::MIN, i64::MIN as f64));
    assert!(!arith::int_equals_float(i64::MAX, i64::MAX as f64));
    assert!(!arith::int_equals_float((1 << 53) + 1, (1_i64 << 53) as f64));
}

#[test]
fn integer_ranges_include_both_bounds() {
    let range = IntegerRange::from_type_name("i8").unwrap();
    assert_eq!(
        [-129, -128, 127, 128].map(|value| range.contains(value)),
        [false, true, true, false]
    );
    assert_eq!(IntegerRange::from_type_name("u64"), Some(IntegerRange { min: 0, max: i64::MAX }));
    assert_eq!(IntegerRange::from_type_name("isize"), Some(IntegerRange::FULL));
    assert_eq!(IntegerRange::from_type_name("i128"), None);
}

#[test]
fn error_kind_names_round_trip() {
    for &kind in ErrorKind::ALL {
        assert_eq!(ErrorKind::from_name(kind.name()), Some(kind));
    }
    assert_eq!(ErrorKind::from_name("Error"), None);
}
