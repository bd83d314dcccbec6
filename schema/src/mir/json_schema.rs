//! The JSON Schema definitions that cannot be derived.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use super::{BinOp, CType, CompareOp, Const, Hint};
use crate::name::Name;

impl JsonSchema for Name {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Name".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}

macro_rules! define_enum_schema {
    ($proxy:ident, $name:ident::$spellings:ident) => {
        /// Describes an enum of `ny-semantics`, which does not depend on `schemars`.
        pub struct $proxy;

        impl JsonSchema for $proxy {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": "string", "enum": $name::$spellings })
            }
        }
    };
}

define_enum_schema!(BinOpSchema, BinOp::SYMBOLS);
define_enum_schema!(CompareOpSchema, CompareOp::SYMBOLS);
define_enum_schema!(CTypeSchema, CType::NAMES);

impl JsonSchema for Hint {
    fn schema_name() -> Cow<'static, str> {
        "Hint".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A type hint from the producer. No consumer relies on it.",
            "anyOf": [
                { "enum": ["i64", "f64", "i1", "void", { "kind": "string" }] },
                {
                    "type": "object",
                    "properties": { "kind": { "const": "handle" }, "box_type": { "type": "string" } },
                    "required": ["kind", "box_type"]
                }
            ]
        })
    }
}

impl JsonSchema for Const {
    fn schema_name() -> Cow<'static, str> {
        "Const".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let build_case = |types: Value, value: Value| {
            json!({
                "properties": { "type": { "enum": types }, "value": value },
                "required": ["value"]
            })
        };
        let int = json!({ "type": "integer", "minimum": i64::MIN, "maximum": i64::MAX });
        let float =
            json!({ "type": ["number", "string"], "pattern": "^(NaN|-?inf|0x[0-9a-f]{16})$" });
        let string_types = json!([{ "kind": "handle", "box_type": "StringBox" }, "string"]);
        json_schema!({
            "type": "object",
            "required": ["type"],
            "oneOf": [
                { "properties": { "type": { "const": "void" } } },
                build_case(json!(["bool"]), json!({ "type": "boolean" })),
                build_case(json!(["i64"]), int),
                build_case(json!(["f64"]), float),
                build_case(string_types, json!({ "type": "string" }))
            ]
        })
    }
}
