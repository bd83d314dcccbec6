//! Parses JSON text into the wire types, and locates parse errors.

use serde::Deserialize;
use serde_json::Value;
use serde_path_to_error::Segment;

use super::unstable_dialect::reject_unstable_dialect;
use super::{SCHEMA_VERSION, wire};
use crate::error::{Error, IrLocation};
use crate::mir::BlockId;
use crate::name::Interner;

const HAKORUNE_SCHEMA_VERSION: &str = "1.0";
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub enum Dialect {
    /// MIR v0.5.
    Current,
    /// Hakorune's v0, v1 or mixed JSON.
    Hakorune,
}

impl Dialect {
    fn from_schema_version(version: Option<&Value>) -> Result<Self, Error> {
        match version {
            Some(version) if version == SCHEMA_VERSION => Ok(Self::Current),
            Some(version) if version != HAKORUNE_SCHEMA_VERSION => Err(Error::at_path(
                "$.schema_version",
                format!(
                    "unknown schema_version {version}: expected \"{SCHEMA_VERSION}\", \
                     or Hakorune's \"{HAKORUNE_SCHEMA_VERSION}\" or none"
                ),
            )),
            _ => Ok(Self::Hakorune),
        }
    }
}

/// Parses `bytes`, adding its names to `interner`.
pub fn parse_module(bytes: &[u8], interner: &Interner) -> Result<(wire::Module, Dialect), Error> {
    let bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
    let text = str::from_utf8(bytes)
        .map_err(|error| Error::at_path("$", format!("the file is not UTF-8 text: {error}")))?;
    let result = interner.run_in_scope(|| {
        let module: wire::Module =
            serde_json::from_str(text).map_err(|error| locate_parse_error(text, &error))?;
        let dialect = Dialect::from_schema_version(module.schema_version.as_ref())?;
        Ok((module, dialect))
    });
    if !matches!(result, Ok((_, Dialect::Current))) {
        reject_unstable_dialect(text)?;
    }
    result
}

/// Parses `text` again with path tracking, which would slow down the parsing of valid files.
#[cold]
fn locate_parse_error(text: &str, parse_error: &serde_json::Error) -> Error {
    #[derive(Deserialize)]
    struct VersionHeader {
        schema_version: Option<Value>,
    }
    if let Ok(header) = serde_json::from_str::<VersionHeader>(text)
        && let Err(version_error) = Dialect::from_schema_version(header.schema_version.as_ref())
    {
        return version_error;
    }
    let message = match parse_error.is_data() {
        true => parse_error.to_string(),
        false => format!("not valid JSON: {parse_error}"),
    };
    let mut parser = serde_json::Deserializer::from_str(text);
    let Err(tracked) = serde_path_to_error::deserialize::<_, wire::Module>(&mut parser) else {
        return Error::at_path("$", message);
    };
    let segments: Vec<_> = tracked.path().iter().collect();
    let mut json_path = String::from("$");
    for segment in &segments {
        match segment {
            Segment::Seq { index } => json_path += &format!("[{index}]"),
            Segment::Map { key } => json_path += &format!(".{}", key.escape_debug()),
            Segment::Enum { .. } | Segment::Unknown => {}
        }
    }
    let outline: Option<ModuleOutline> = serde_json::from_str(text).ok();
    match outline.as_ref().and_then(|outline| outline.find_location(&segments)) {
        Some(location) => location.into_error(message).with_json_path(json_path),
        None => Error::at_path(json_path, message),
    }
}

/// The function names and block ids of a file whose other contents may be invalid.
#[derive(Deserialize)]
struct ModuleOutline {
    functions: Vec<FunctionOutline>,
}

#[derive(Deserialize)]
struct FunctionOutline {
    name: Option<String>,
    #[serde(default)]
    blocks: Vec<BlockOutline>,
}

#[derive(Deserialize)]
struct BlockOutline {
    id: Option<BlockId>,
}

impl ModuleOutline {
    /// Returns the function, block and instruction that contain the JSON path `segments`.
    fn find_location(&self, segments: &[&Segment]) -> Option<IrLocation<'_>> {
        let find_index = |depth: usize, list_key: &str| match segments.get(2 * depth..)? {
            [Segment::Map { key }, Segment::Seq { index }, ..] if key == list_key => Some(*index),
            _ => None,
        };
        let function_index = find_index(0, "functions")?;
        let function = self.functions.get(function_index)?;
        let mut location = IrLocation::for_function(function_index, function.name.as_deref()?);
        if let Some(index) = find_index(1, "blocks")
            && let Some(id) = function.blocks.get(index).and_then(|block| block.id)
        {
            location = location.with_block(index, id);
        }
        let instruction_index = find_index(2, "instructions");
        Some(instruction_index.map_or(location, |index| location.with_instruction(index)))
    }
}
