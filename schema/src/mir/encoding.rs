//! The serde encodings of the MIR types whose JSON differs from their Rust structure.

use ny_semantics::arith::CANONICAL_NAN_BITS;
use serde::{Deserialize, Serialize, Serializer};

use super::{Const, Hint, Pos, Variant};
use crate::name::Name;

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// An index into `files`, then a 1-based line and a 1-based column in code points.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema), schemars(inline))]
#[serde(expecting = "[file, line, column]")]
pub struct WirePos(u32, u32, u32);

impl From<WirePos> for Pos {
    fn from(WirePos(file, line, column): WirePos) -> Self {
        Self { file, line, column }
    }
}

impl From<Pos> for WirePos {
    fn from(pos: Pos) -> Self {
        Self(pos.file, pos.line, pos.column)
    }
}

#[derive(Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema), schemars(inline))]
#[serde(expecting = "a variant")]
pub struct WireVariant {
    name: Name,
    /// The number of payload values. Defaults to the length of `fields`, or to 1 if the variant
    /// has a `payload_type`.
    arity: Option<u32>,
    /// One name for each payload value, or none if they are positional.
    #[serde(default)]
    fields: Vec<Name>,
    payload_type: Option<Name>,
}

impl From<WireVariant> for Variant {
    fn from(WireVariant { name, arity, fields, payload_type }: WireVariant) -> Self {
        let default_arity = (fields.len() as u32).max(payload_type.is_some().into());
        Self { name, arity: arity.unwrap_or(default_arity), fields }
    }
}

impl Serialize for Hint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct HandleHint {
            kind: &'static str,
            box_type: Name,
        }
        match *self {
            Self::I64 => "i64".serialize(serializer),
            Self::F64 => "f64".serialize(serializer),
            Self::Bool => "i1".serialize(serializer),
            Self::Void => "void".serialize(serializer),
            Self::Handle(box_type) => HandleHint { kind: "handle", box_type }.serialize(serializer),
        }
    }
}

impl Serialize for Const {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct TypedValue<T, V> {
            r#type: T,
            value: V,
        }
        match *self {
            Self::Null => TypedValue { r#type: Hint::Void, value: 0 }.serialize(serializer),
            Self::Bool(value) => TypedValue { r#type: "bool", value }.serialize(serializer),
            Self::Int(value) => TypedValue { r#type: Hint::I64, value }.serialize(serializer),
            Self::Float(value) if value.is_finite() => {
                TypedValue { r#type: Hint::F64, value }.serialize(serializer)
            }
            Self::Float(value) => TypedValue { r#type: Hint::F64, value: format_non_finite(value) }
                .serialize(serializer),
            Self::String(value) => {
                TypedValue { r#type: Hint::Handle(Name::STRING_BOX), value }.serialize(serializer)
            }
        }
    }
}

/// Formats an infinity or a NaN, which JSON numbers cannot represent. A non-canonical NaN is
/// written as its bit pattern.
fn format_non_finite(value: f64) -> String {
    match value.to_bits() {
        bits if value.is_nan() && bits != CANONICAL_NAN_BITS => format!("{bits:#x}"),
        _ => value.to_string(),
    }
}

/// The inverse of `format_non_finite`.
pub fn parse_non_finite(text: &str) -> Option<f64> {
    match text {
        "NaN" => Some(f64::from_bits(CANONICAL_NAN_BITS)),
        "inf" => Some(f64::INFINITY),
        "-inf" => Some(f64::NEG_INFINITY),
        _ => u64::from_str_radix(text.strip_prefix("0x")?, 16).ok().map(f64::from_bits),
    }
}
