//! Writes v0.5: compact JSON with one instruction or declaration on each line.

use std::io;

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;

use crate::mir::{Block, Instruction, Module, Phi, Terminator};

/// Serializes `module`. The output is deterministic.
pub fn to_json(module: &Module) -> Vec<u8> {
    let mut bytes = Vec::new();
    write_json(module, &mut bytes)
        .expect("every MIR value is serializable, and writing to a `Vec` cannot fail");
    bytes
}

/// Like [`to_json`], but streams the output to `writer`.
pub fn write_json(module: &Module, writer: impl io::Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct VersionedModule<'a> {
        schema_version: &'static str,
        #[serde(flatten)]
        module: &'a Module,
    }
    let mut serializer = serde_json::Serializer::with_formatter(writer, LineFormatter::default());
    module.interner.run_in_scope(|| {
        VersionedModule { schema_version: super::SCHEMA_VERSION, module }.serialize(&mut serializer)
    })?;
    serializer.into_inner().write_all(b"\n")
}

/// An element of a block's `instructions`.
#[derive(Serialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(tag = "op", rename_all = "snake_case")]
#[cfg_attr(feature = "json-schema", schemars(inline))]
pub enum BlockItem<'a> {
    Phi(&'a Phi),
    #[serde(untagged)]
    Instruction(&'a Instruction),
    #[serde(untagged)]
    Terminator(&'a Terminator),
}

impl Serialize for Block {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let phis = self.phis.iter().map(BlockItem::Phi);
        let instructions = self.instructions.iter().map(BlockItem::Instruction);
        let items = phis.chain(instructions).chain([BlockItem::Terminator(&self.terminator)]);
        let mut object = serializer.serialize_struct("Block", 2)?;
        object.serialize_field("id", &self.id)?;
        object.serialize_field("instructions", &items.collect::<Vec<_>>())?;
        object.end()
    }
}

/// Starts a line at each object that is an element of an array.
#[derive(Default)]
struct LineFormatter {
    object_depth: usize,
    in_array: bool,
}

impl Formatter for LineFormatter {
    fn begin_array<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.in_array = true;
        writer.write_all(b"[")
    }

    fn end_array_value<W: ?Sized + io::Write>(&mut self, _: &mut W) -> io::Result<()> {
        self.in_array = true;
        Ok(())
    }

    fn begin_object_value<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.in_array = false;
        writer.write_all(b":")
    }

    fn begin_object<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        if self.in_array {
            writer.write_all(b"\n")?;
            (0..self.object_depth).try_for_each(|_| writer.write_all(b" "))?;
        }
        self.object_depth += 1;
        writer.write_all(b"{")
    }

    fn end_object<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.object_depth -= 1;
        writer.write_all(b"}")
    }
}
