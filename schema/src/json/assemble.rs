//! Converts the wire types to a module, and records the index mapping that error locations need.

use foldhash::HashMap;

use super::entry::Entry;
use super::wire;
use crate::error::{Error, IrIndices, IrLocation};
use crate::mir::{Block, BlockId, Function, Instruction, Module, Terminator};
use crate::name::Interner;
use crate::verify::{Verified, verify_module};

/// The indices in the file of the blocks and instructions that assembly moved.
#[derive(Default)]
struct FileIndexMap {
    /// Keyed by function index: the index of the block that was swapped with the first block.
    entry_block_indices: HashMap<usize, usize>,
    /// Keyed by function and block index: the index in the file of each instruction.
    instruction_indices: HashMap<(usize, usize), Vec<usize>>,
}

impl FileIndexMap {
    /// Translates the location of a verifier error to indices in the file.
    fn remap_error(&self, mut error: Error) -> Error {
        if let Some((_, IrIndices { function, block: Some((block, _)), instruction })) =
            &mut error.location
        {
            *block = match self.entry_block_indices.get(function) {
                Some(&entry) if *block == 0 => entry,
                Some(&entry) if *block == entry => 0,
                _ => *block,
            };
            if let Some(indices) = self.instruction_indices.get(&(*function, *block)) {
                *instruction = instruction.and_then(|index| indices.get(index).copied());
                if indices.is_empty() {
                    error.message = "the block is reachable, but is empty".into();
                }
            }
        }
        error
    }
}

/// Converts `file`, whose names are in `interner`, to a verified module.
pub fn assemble_and_verify(file: wire::Module, interner: &Interner) -> Result<Verified, Error> {
    let mut index_map = FileIndexMap::default();
    let entry = file.find_entry(interner)?;
    let functions = file.functions.into_iter().enumerate();
    let functions = functions.map(|(index, wire_function)| {
        assemble_function(index, wire_function, interner, &mut index_map)
    });
    let module = Module {
        interner: interner.clone(),
        entry,
        files: file.files,
        user_box_decls: file.user_box_decls,
        enum_decls: file.enum_decls,
        static_data_plans: file.static_data_plans,
        plugin_boxes: file.plugin_boxes,
        type_decls: file.type_decls,
        c_functions: file.c_functions,
        functions: functions.collect::<Result<_, _>>()?,
    };
    verify_module(module).map_err(|error| index_map.remap_error(error))
}

fn assemble_function(
    index: usize,
    file: wire::Function,
    interner: &Interner,
    index_map: &mut FileIndexMap,
) -> Result<Function, Error> {
    let wire::Function { name, display_name, pos, captures, params, value_names, .. } = file;
    let location = IrLocation::for_function(index, interner.resolve(name));
    let Some(entry) = file.entry_block.or(file.blocks.first().map(|first| first.id)) else {
        return Err(location.into_error("the function has no blocks"));
    };
    let mut blocks = Vec::with_capacity(file.blocks.len());
    for (block_index, wire_block) in file.blocks.into_iter().enumerate() {
        if let Some(indices) = map_instruction_indices(&wire_block.instructions) {
            index_map.instruction_indices.insert((index, block_index), indices);
        }
        let location = location.with_block(block_index, wire_block.id);
        blocks.push(assemble_block(wire_block, entry, location)?);
    }
    match blocks.iter().position(|block| block.id == entry) {
        None => {
            return Err(location.into_error(format!("`entry_block` {} does not exist", entry.0)));
        }
        Some(0) => {}
        Some(block_index) => {
            blocks.swap(0, block_index);
            index_map.entry_block_indices.insert(index, block_index);
        }
    }
    Ok(Function { name, display_name, pos, captures, params, blocks, value_names })
}

/// Returns the entry index of each instruction, or `None` if every entry yields exactly one
/// instruction.
fn map_instruction_indices(entries: &[Entry]) -> Option<Vec<usize>> {
    let count = |entry: &Entry| match entry {
        Entry::Expanded(ops) => ops.len(),
        Entry::Release(_) => 0,
        _ => 1,
    };
    (entries.is_empty() || entries.iter().any(|entry| count(entry) != 1)).then(|| {
        let counts = entries.iter().map(count).enumerate();
        counts.flat_map(|(index, count)| std::iter::repeat_n(index, count)).collect()
    })
}

fn assemble_block(file: wire::Block, entry: BlockId, location: IrLocation) -> Result<Block, Error> {
    let wire::Block { id, instructions: mut entries } = file;
    let terminator = match entries.pop() {
        Some(Entry::Terminator(terminator)) => terminator,
        // An empty block is valid only if it is unreachable, which is exactly when the verifier
        // accepts an edge to the entry block.
        None => Terminator::Jump { target: entry },
        Some(_) => {
            let message = "a block must end with `jump`, `branch`, `ret` or `unreachable`";
            return Err(location.with_instruction(entries.len()).into_error(message));
        }
    };
    let (mut phis, mut instructions) = (Vec::new(), Vec::with_capacity(entries.len()));
    for (index, entry) in entries.into_iter().enumerate() {
        let reject = |message| Err(location.with_instruction(index).into_error(message));
        match entry {
            Entry::Phi(phi) if instructions.is_empty() => phis.push(phi),
            Entry::Phi(_) => return reject("phis must come first in their block"),
            Entry::Terminator(_) => return reject("a terminator must come last in its block"),
            Entry::Instruction { instruction, .. } => instructions.push(instruction),
            Entry::Release(_) => {}
            Entry::Expanded(ops) => instructions.extend(ops.into_iter().map(|op| Instruction {
                op,
                pos: None,
                on_error: None,
            })),
        }
    }
    Ok(Block { id, phis, instructions, terminator })
}
