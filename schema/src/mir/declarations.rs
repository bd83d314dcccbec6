//! The declarations of boxes, enums, tables, plugin boxes and checked types.

use serde::{Deserialize, Serialize};

use super::encoding::{WireVariant, is_default};
use crate::Name;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum BoxKind {
    #[default]
    Box,
    /// Immutable, and compared by content. Only `record_make` creates one.
    Record,
}

/// A box or a record, with everything that it inherits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct BoxDecl {
    pub name: Name,
    /// The name visible to the program, if it differs from `name`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub display_name: Option<Name>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub kind: BoxKind,
    /// Additional type names for which `is` returns true: parents and interfaces.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub is: Vec<Name>,
    /// The declared fields, in order. A program may also assign undeclared fields of a box.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<Name>,
    /// The annotations of those `fields` that have any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub field_decls: Vec<FieldDecl>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub methods: Vec<Method>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub properties: Vec<Property>,
    /// The field to whose value calls of undefined methods are forwarded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forward_to: Option<Name>,
    /// The initialiser of the shared instance, which is its only argument. The first `static_get`
    /// of the box calls it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setup: Option<Name>,
}

impl BoxDecl {
    /// Creates a box declaration with no members.
    pub fn new(name: Name) -> Self {
        Self {
            name,
            display_name: None,
            kind: BoxKind::Box,
            is: Vec::new(),
            fields: Vec::new(),
            field_decls: Vec::new(),
            methods: Vec::new(),
            properties: Vec::new(),
            forward_to: None,
            setup: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct FieldDecl {
    pub name: Name,
    /// The types `i8 i16 i32 u8 u16 u32 u64 usize` range-check each write. Any other type is
    /// ignored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub declared_type: Option<Name>,
    /// One of the module's `type_decls`. Each value that enters the field must have this type, and
    /// `declared_type` is then ignored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked_type: Option<Name>,
    /// A box stored here becomes a weak reference.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_weak: bool,
}

/// A method is found by its name and its argument count, which is one less
/// than the parameter count of `function`: the receiver comes first.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct Method {
    pub name: Name,
    pub function: Name,
}

/// Reading the field `name` calls `getter` with the box. Writing it raises TypeError.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct Property {
    pub name: Name,
    pub getter: Name,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct EnumDecl {
    pub name: Name,
    /// The name visible to the program, if it differs from `name`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub display_name: Option<Name>,
    /// A variant's tag is its index.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variants: Vec<Variant>,
    /// Methods of every variant.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub methods: Vec<Method>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(from = "WireVariant")]
pub struct Variant {
    pub name: Name,
    /// The number of payload values.
    #[serde(default, skip_serializing_if = "is_default")]
    pub arity: u32,
    /// One name for each payload value, or none if they are positional.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<Name>,
}

/// A read-only table of integers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct Table {
    pub symbol: Name,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<i64>,
}

/// A box that a native library provides. It shadows a built-in box of the same name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct PluginBox {
    pub name: Name,
    /// The library's name, for messages.
    pub library: String,
    /// The paths at which to search for the library at run time, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub type_id: Option<u32>,
    /// If true, every `newbox` returns the same instance.
    #[serde(default, skip_serializing_if = "is_default")]
    pub singleton: bool,
    /// The ids of the methods that the library's `resolve` function does not resolve.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub methods: Vec<PluginMethod>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct PluginMethod {
    pub name: Name,
    pub id: u32,
}

/// A set of values, which `assert_type` and a field's `checked_type` can require. It is the union
/// of `kinds` and `is`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct TypeDecl {
    pub name: Name,
    /// The name in error messages, if it differs from `name`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub display_name: Option<Name>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kinds: Vec<ValueKind>,
    /// The type names for which a `typeop` check succeeds. The kind of an ErrorBox does not count.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub is: Vec<Name>,
    /// The least accepted Integer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<i64>,
    /// The greatest accepted Integer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<i64>,
}

/// A kind of value that is not an instance of a box.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ValueKind {
    Null,
    Bool,
    Integer,
    Float,
    String,
    Function,
}
