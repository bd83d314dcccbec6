//! The description of one program that the runtime needs. The optimiser generates it.

use crate::error_templates::ErrorTemplate;
use crate::layout::ClassId;
use ny_semantics::c_type::CType;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProgramMetadata {
    /// Indexed by class id minus `ClassId::FIRST_USER`.
    pub classes: Vec<Class>,
    /// Indexed by the argument of `ny_trace`. Element 0 is unused.
    pub source_locations: Vec<SourceLocation>,
    pub files: Vec<String>,
    pub function_names: Vec<String>,
    /// Indexed by the argument of `ny_fault`.
    pub error_templates: Vec<ErrorTemplate>,
    /// The distinct keys of each map literal, in order.
    pub map_shapes: Vec<Vec<String>>,
    /// Whether built-in containers can be part of a cycle.
    pub arrays_may_cycle: bool,
    /// Indexed by `ElementFormat::record_layout`.
    pub record_layouts: Vec<RecordLayout>,
    /// Indexed by the argument of `PluginBirth`.
    pub plugins: Vec<Plugin>,
    /// Method names, indexed by the argument of `PluginCall`.
    pub plugin_methods: Vec<String>,
    /// Indexed by the argument of `CResolve`.
    pub c_functions: Vec<CFunction>,
}

impl ProgramMetadata {
    /// Returns the serialised metadata that native code embeds and passes to `ny_start`.
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_vec(self).expect("plain data always serialises")
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<ProgramMetadata> {
        postcard::from_bytes(bytes).ok()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Class {
    /// The name used when an instance is converted to text. For a variant it is `Enum::Variant`.
    pub name: String,
    pub kind: ClassKind,
    /// Shared by the classes that were split from one declaration. Records and variants are equal
    /// if their origins and slot values are equal, regardless of the slot kinds.
    pub origin: u32,
    /// The names for which `is` holds. The first is the `type_name`.
    pub type_names: Vec<String>,
    pub slots: Vec<Slot>,
    /// In bytes, including the header.
    pub size: u32,
    /// Whether the text of an instance comes from the `to_text` hook.
    pub has_to_text: bool,
    pub may_cycle: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ClassKind {
    Box,
    Record,
    /// An enum variant. `has_named_fields` distinguishes `V { f: 1 }` from `V(1)`.
    Variant {
        has_named_fields: bool,
    },
    Closure,
    Plugin,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slot {
    pub name: String,
    pub kind: SlotKind,
    /// In bytes from the start of the header; a multiple of 8.
    pub offset: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SlotKind {
    /// A word that holds 0 or 1.
    Bool,
    Int,
    Float,
    /// A string of at most one code point: that code point, or -1.
    Char,
    /// An object pointer, with 0 for null.
    Ref,
    /// A two-word `Value`.
    Dyn,
}

impl SlotKind {
    /// Returns `true` if the slot may own a reference to an object.
    pub const fn is_refcounted(self) -> bool {
        matches!(self, SlotKind::Ref | SlotKind::Dyn)
    }

    /// In bytes.
    pub const fn size(self) -> u32 {
        if matches!(self, SlotKind::Dyn) { 16 } else { 8 }
    }
}

/// The element of an array with `Record` storage.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordLayout {
    pub shape: RecordShape,
    /// Whether a presence word follows the slots: 1, or 0 for null, whose slots are zero too.
    pub is_nullable: bool,
    /// The word index and the kind of each slot that may own an object.
    pub reference_slots: Vec<(u8, SlotKind)>,
}

/// The slots of a class in order, without a header.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordShape {
    pub class: ClassId,
    /// For each slot, the shape whose slots replace it, if any. Such a slot is never null.
    pub nested: Vec<Option<RecordShape>>,
}

/// A box that a native library provides.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plugin {
    /// A class of kind `Plugin`, with no slots. Only the runtime creates its instances.
    pub class: ClassId,
    pub name: String,
    /// The library's name, for messages.
    pub library: String,
    /// The candidate paths of the library, in search order.
    pub paths: Vec<String>,
    pub type_id: Option<u32>,
    /// Whether every `new` returns the same instance.
    pub singleton: bool,
    /// The configured ids, for the methods that the plugin does not resolve.
    pub methods: Vec<(String, u32)>,
}

/// A function of a shared library.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CFunction {
    /// The file name or path for the dynamic loader.
    pub library: String,
    pub symbol: String,
    pub params: Vec<CType>,
    pub result: CType,
}

/// One frame of a stack trace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SourceLocation {
    /// An index into `ProgramMetadata::function_names`.
    pub function: u32,
    /// An index into `ProgramMetadata::files`.
    pub file: u32,
    /// One-based; 0 if the position is unknown.
    pub line: u32,
    pub column: u32,
    /// The index of the call site at which this function was inlined, or 0.
    pub inlined_at: u32,
}
