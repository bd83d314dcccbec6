//! Concatenates the units of a batch, and resolves the calls between them.
//!
//! A call within a batch is relative. Batches can be far apart, so any other call is absolute.

use std::ops::Range;

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::ExternalName;
use cranelift_codegen::{Context, RelocTarget};
use foldhash::HashMap;
use ny_lir::Program;
use ny_native::ir::{Helper, RuntimeFunction};

use crate::request::{CompileError, EntryPoint};

/// A cache line, so that the speed of a loop does not depend on the code that precedes its function.
const UNIT_ALIGNMENT: usize = 64;
/// The range of an AArch64 call.
const MAX_BATCH_BYTES: usize = 128 << 20;

/// A function that the JIT generates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    Entry(EntryPoint),
    Helper(Helper),
    /// Calls `function` while preserving every register, and writes its results to the transfer
    /// buffer. A slow path that calls it therefore forces no spills in the surrounding loop.
    ColdThunk {
        function: RuntimeFunction,
        word_count: u8,
        result_count: u8,
    },
}

impl Unit {
    pub fn format_name(self, program: &Program) -> String {
        match self {
            Self::Entry(entry) => format!("nyash.{}", entry.format_name(program)),
            Self::Helper(helper) => helper.format_name(),
            Self::ColdThunk { function, .. } => format!("{}.cold", function.symbol()),
        }
    }
}

#[derive(Clone, Copy)]
pub enum UnitLocation {
    /// The unit's index in the current batch.
    InBatch(u32),
    Address(usize),
}

struct Relocation {
    kind: Reloc,
    offset: usize,
    addend: i64,
    target_index: usize,
}

#[derive(Default)]
pub struct Linker {
    locations: HashMap<Unit, UnitLocation>,
    batch_units: Vec<Unit>,
    /// The code of each of `batch_units` that has been defined.
    code_ranges: Vec<Range<usize>>,
    code: Vec<u8>,
    relocations: Vec<Relocation>,
}

impl Linker {
    /// Starts a batch whose first units are `units`. Discards the previous batch if it failed.
    pub fn start_batch(&mut self, units: impl Iterator<Item = Unit>) {
        self.batch_units.drain(..).for_each(|unit| _ = self.locations.remove(&unit));
        self.code_ranges.clear();
        self.code.clear();
        self.relocations.clear();
        units.for_each(|unit| _ = self.add_unit(unit));
    }

    pub fn find_unit(&self, unit: Unit) -> Option<UnitLocation> {
        self.locations.get(&unit).copied()
    }

    /// Adds `unit` to the current batch.
    pub fn add_unit(&mut self, unit: Unit) -> UnitLocation {
        let location = UnitLocation::InBatch(self.batch_units.len() as u32);
        self.batch_units.push(unit);
        self.locations.insert(unit, location);
        location
    }

    /// Makes the next reference to `unit` compile it again.
    pub fn forget_unit(&mut self, unit: Unit) {
        self.locations.remove(&unit);
    }

    /// Returns the unit that [`Self::define_unit`] expects next, with its index in the batch.
    pub fn next_undefined_unit(&self) -> Option<(usize, Unit)> {
        let index = self.code_ranges.len();
        Some((index, *self.batch_units.get(index)?))
    }

    /// Appends the code that `context` has compiled.
    pub fn define_unit(&mut self, context: &Context) -> Result<(), CompileError> {
        let compiled = context.compiled_code().expect("the unit has been compiled");
        let start = self.code.len().next_multiple_of(UNIT_ALIGNMENT);
        self.code.resize(start, 0);
        self.code.extend_from_slice(compiled.code_buffer());
        self.code_ranges.push(start..self.code.len());
        for relocation in compiled.buffer.relocs() {
            let (
                Reloc::X86CallPCRel4 | Reloc::Arm64Call,
                &RelocTarget::ExternalName(ExternalName::User(name)),
                ..MAX_BATCH_BYTES,
            ) = (relocation.kind, &relocation.target, self.code.len())
            else {
                return Err(CompileError::Cranelift(format!("cannot apply {relocation:?}")));
            };
            self.relocations.push(Relocation {
                kind: relocation.kind,
                offset: start + relocation.offset as usize,
                addend: relocation.addend,
                target_index: context.func.params.user_named_funcs()[name].index as usize,
            });
        }
        Ok(())
    }

    /// Returns the position-independent code of the batch, all of whose units must be defined.
    pub fn resolve_calls(&mut self) -> Vec<u8> {
        for Relocation { kind, offset, addend, target_index } in self.relocations.drain(..) {
            let distance = self.code_ranges[target_index].start as i64 + addend - offset as i64;
            let field = self.code[offset..].first_chunk_mut().expect("a call has four bytes");
            *field = match kind {
                Reloc::Arm64Call => {
                    u32::from_le_bytes(*field) | ((distance >> 2) as u32 & 0x03ff_ffff)
                }
                _ => distance as u32,
            }
            .to_le_bytes();
        }
        std::mem::take(&mut self.code)
    }

    /// Records that the batch is mapped at `base`. Returns each unit with its address and size.
    pub fn finish_batch(&mut self, base: usize) -> Vec<(Unit, usize, usize)> {
        let units = self.batch_units.drain(..).zip(&self.code_ranges);
        let units: Vec<_> =
            units.map(|(unit, range)| (unit, base + range.start, range.len())).collect();
        let locations =
            units.iter().map(|&(unit, address, _)| (unit, UnitLocation::Address(address)));
        self.locations.extend(locations);
        units
    }
}
