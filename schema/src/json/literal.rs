//! Deserializes constants and type hints, whose JSON values can have several types.

use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, IntoDeserializer, MapAccess};
use serde::{Deserialize, Deserializer};

use crate::mir::{Const, Hint, parse_non_finite};
use crate::name::{Interner, Name};

/// A JSON scalar, or an object read as `T`. Unlike an untagged enum, it buffers nothing.
#[derive(Clone, Copy, Default)]
pub enum ScalarOrObject<T> {
    #[default]
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    String(Name),
    Object(T),
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for ScalarOrObject<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::Null)
    }
}

impl<'de, T: Deserialize<'de>> de::Visitor<'de> for ScalarOrObject<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a scalar or an object")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(Self::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Self, E> {
        Ok(Self::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Self, E> {
        Ok(Self::Int(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Self, E> {
        Ok(Self::Int(value.into()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Self, E> {
        Ok(Self::Float(value))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        Name::deserialize(text.into_deserializer()).map(Self::String)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map)).map(Self::Object)
    }
}

#[derive(Clone, Copy, Deserialize)]
pub struct HandleType {
    kind: Option<Name>,
    box_type: Option<Name>,
}

/// The JSON representation of a type.
pub type WireType = ScalarOrObject<HandleType>;

impl WireType {
    /// Returns `None` for an unknown type, because an invalid hint is not an error.
    pub fn to_hint(self, interner: &Interner) -> Option<Hint> {
        let keyword = match self {
            Self::Object(HandleType { box_type: Some(name), .. }) => {
                return Some(Hint::Handle(name));
            }
            Self::String(keyword) | Self::Object(HandleType { kind: Some(keyword), .. }) => keyword,
            _ => return None,
        };
        match interner.resolve(keyword) {
            "i64" | "int" => Some(Hint::I64),
            "f64" | "float" => Some(Hint::F64),
            "i1" | "bool" => Some(Hint::Bool),
            "void" | "null" => Some(Hint::Void),
            "string" => Some(Hint::Handle(Name::STRING_BOX)),
            _ => None,
        }
    }
}

/// The `value` of a `const` instruction.
#[derive(Clone, Copy, Deserialize)]
pub struct TypedLiteral {
    r#type: WireType,
    value: Option<ScalarOrObject<de::IgnoredAny>>,
}

impl TypedLiteral {
    pub fn to_constant(self, interner: &Interner) -> Result<Const, &'static str> {
        const INVALID_I64: &str = "an `i64` constant requires an integer from -2^63 to 2^63 - 1";
        const INVALID_F64: &str = r#"an `f64` constant requires a number, "NaN", "inf" or "-inf""#;
        match (self.r#type.to_hint(interner), self.value.unwrap_or_default()) {
            (Some(Hint::Void), _) => Ok(Const::Null),
            (Some(Hint::I64), ScalarOrObject::Int(value)) => {
                value.try_into().map(Const::Int).or(Err(INVALID_I64))
            }
            (Some(Hint::I64), _) => Err(INVALID_I64),
            (Some(Hint::F64), ScalarOrObject::Int(value)) => Ok(Const::Float(value as f64)),
            (Some(Hint::F64), ScalarOrObject::Float(value)) => Ok(Const::Float(value)),
            (Some(Hint::F64), ScalarOrObject::String(text)) => {
                parse_non_finite(interner.resolve(text)).map(Const::Float).ok_or(INVALID_F64)
            }
            (Some(Hint::F64), _) => Err(INVALID_F64),
            (Some(Hint::Bool), ScalarOrObject::Bool(value)) => Ok(Const::Bool(value)),
            (Some(Hint::Bool), ScalarOrObject::Int(value @ (0 | 1))) => Ok(Const::Bool(value == 1)),
            (Some(Hint::Bool), _) => Err("a `bool` constant requires true or false"),
            (Some(Hint::Handle(Name::STRING_BOX)), value) => match value {
                ScalarOrObject::String(text) => Ok(Const::String(text)),
                _ => Err("a string constant requires a string"),
            },
            _ => Err(
                "the `type` of a constant must be `i64`, `f64`, `bool`, `void` or a StringBox handle",
            ),
        }
    }
}
