//! The declarations of C functions.

pub use ny_semantics::c_type::CType;
use serde::{Deserialize, Serialize};

use crate::Name;

/// A function of a shared library, which `externcall` calls. It shadows a built-in function of the
/// same name. No consumer can check that the declaration matches the library.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct CFunction {
    pub name: Name,
    /// The file name or path that the dynamic loader opens at the first call.
    pub library: String,
    /// The C identifier that the library exports, if it differs from `name`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symbol: Option<Name>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub params: Vec<CParam>,
    /// Any type except `bytes`.
    #[cfg_attr(feature = "json-schema", schemars(with = "super::json_schema::CTypeSchema"))]
    pub result: CType,
}

impl CFunction {
    pub fn symbol(&self) -> Name {
        self.symbol.unwrap_or(self.name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct CParam {
    /// The name in error messages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<Name>,
    /// Any type except `void`.
    #[serde(rename = "type")]
    #[cfg_attr(feature = "json-schema", schemars(with = "super::json_schema::CTypeSchema"))]
    pub c_type: CType,
}
