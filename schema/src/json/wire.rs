//! The JSON representation of a module, where it differs from the types in `mir`.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::entry::Entry;
use super::literal::WireType;
use crate::mir::{self, BlockId, BoxDecl, EnumDecl, PluginBox, Table, ValueId};
use crate::{Error, Interner, Name};

/// One whole program in a small, dynamically typed SSA form. Unknown keys are ignored.
#[derive(Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(expecting = "a MIR module")]
#[cfg_attr(feature = "json-schema", schemars(title = "MIR v0.5"))]
pub struct Module {
    #[cfg_attr(feature = "json-schema", schemars(required, with = "String", extend("const" = super::SCHEMA_VERSION)))]
    pub schema_version: Option<serde_json::Value>,
    /// The entry function. Defaults to the first of `Main.main/0`, `Main.main`, `main` and
    /// `ny_main` that exists.
    pub entry: Option<Name>,
    /// Paths of the source files, as messages show them.
    #[serde(default)]
    pub files: Vec<String>,
    #[serde(default)]
    pub user_box_decls: Vec<BoxDecl>,
    #[serde(default)]
    pub enum_decls: Vec<EnumDecl>,
    #[serde(default)]
    pub static_data_plans: Vec<Table>,
    #[serde(default)]
    pub plugin_boxes: Vec<PluginBox>,
    #[serde(default)]
    pub type_decls: Vec<mir::TypeDecl>,
    #[serde(default)]
    pub c_functions: Vec<mir::CFunction>,
    pub functions: Vec<Function>,
}

impl Module {
    /// Returns the explicit `entry`, or else the default entry function.
    pub fn find_entry(&self, interner: &Interner) -> Result<Name, Error> {
        const DEFAULT_ENTRY_NAMES: [&str; 4] = ["Main.main/0", "Main.main", "main", "ny_main"];
        let exists = |name: &Name| self.functions.iter().any(|function| function.name == *name);
        self.entry
            .or_else(|| {
                DEFAULT_ENTRY_NAMES.into_iter().map(|name| interner.intern(name)).find(exists)
            })
            .ok_or_else(|| {
                let names = DEFAULT_ENTRY_NAMES.join("`, `");
                Error::at_path(
                    "$.functions",
                    format!("the module has no `entry`, and defines none of `{names}`"),
                )
            })
    }
}

#[derive(Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(expecting = "a function")]
pub struct Function {
    pub name: Name,
    /// The name shown in stack traces, if it differs from `name`.
    pub display_name: Option<Name>,
    /// The source position of the declaration.
    pub pos: Option<mir::Pos>,
    /// The values that a `closure` instruction supplies.
    #[serde(default)]
    pub captures: Vec<ValueId>,
    #[serde(default)]
    pub params: Vec<ValueId>,
    /// By default, the first block listed.
    pub entry_block: Option<BlockId>,
    pub blocks: Vec<Block>,
    /// The source variable name of each value. Only dumps use it.
    #[serde(default)]
    pub value_names: Vec<(ValueId, Name)>,
    #[cfg_attr(feature = "json-schema", schemars(skip))]
    pub metadata: Option<Metadata>,
}

/// Only the importer reads it.
#[derive(Deserialize)]
pub struct Metadata {
    #[serde(default)]
    pub value_types: BTreeMap<String, WireType>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(expecting = "a block")]
pub struct Block {
    pub id: BlockId,
    /// The phis, then the other instructions, then one terminator.
    #[cfg_attr(feature = "json-schema", schemars(with = "Vec<super::write::BlockItem>"))]
    pub instructions: Vec<Entry>,
}
