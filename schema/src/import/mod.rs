//! The importer for Hakorune's JSON dialects: v0, v1 and mixed.
//!
//! It rewrites the parsed file into v0.5, so that later stages handle one dialect. Every step
//! except `lifetimes` runs before the verifier and must tolerate arbitrary input. Each list keeps
//! its order, with additions at the end, so that error locations match the file.

mod body;
mod calls;
mod declarations;
mod lifetimes;
mod values;

use crate::json::entry::Entry;
use crate::json::wire::{Block, Function, Module};
use crate::mir::{BlockId, Callee, Op, Terminator, ValueId};
use crate::{Error, Interner, Name, Verified};

pub fn import_module(mut module: Module, interner: &Interner) -> Result<Verified, Error> {
    let lifetimes_are_observable = has_weak_references(&module);
    rewrite_module(&mut module, interner, lifetimes_are_observable)?;
    let module = crate::json::assemble_and_verify(module, interner)?;
    if lifetimes_are_observable { lifetimes::extend_lifetimes(module) } else { Ok(module) }
}

fn has_weak_references(module: &Module) -> bool {
    module.user_box_decls.iter().flat_map(|decl| &decl.field_decls).any(|field| field.is_weak)
        || module
            .functions
            .iter()
            .flat_map(iter_operations)
            .any(|op| matches!(op, Op::WeakNew { .. }))
}

fn rewrite_module(
    module: &mut Module,
    interner: &Interner,
    lifetimes_are_observable: bool,
) -> Result<(), Error> {
    let entry = module.find_entry(interner)?;
    let uses = declarations::UsedSymbols::from_module(module);
    declarations::complete_box_declarations(module, &uses, entry, interner);
    declarations::complete_enum_declarations(module, &uses);
    let targets = calls::CallTargets::from_module(module, interner);
    for function in &mut module.functions {
        body::rewrite_function(function, &targets, interner, lifetimes_are_observable);
    }
    declarations::populate_method_lists(module, &uses, interner);
    module.entry = Some(wrap_entry_function(module, entry, interner));
    Ok(())
}

/// The entry function of a non-static box `Main`. Its parameter is `me`.
const MAIN_METHOD: &str = "Main.main/0";

/// Returns `entry`, or a new wrapper for it if it has parameters, which a v0.5 entry may not. Each
/// parameter other than `me` receives an empty argument array.
fn wrap_entry_function(module: &mut Module, entry: Name, interner: &Interner) -> Name {
    let function = module.functions.iter().find(|function| function.name == entry);
    let param_count = function.map_or(0, |function| function.params.len() as u32);
    if param_count == 0 {
        return entry;
    }
    let args: Vec<_> = (0..param_count).map(ValueId).collect();
    let setup = args.iter().map(|&dst| match (dst, interner.resolve(entry)) {
        (ValueId(0), MAIN_METHOD) => Op::StaticGet { dst, box_type: Name::MAIN_BOX },
        _ => Op::Newbox { dst, box_type: Name::ARRAY_BOX, args: Vec::new() },
    });
    let name = interner.intern("<start>");
    module.functions.push(build_forwarding_function(
        name,
        Vec::new(),
        setup.collect(),
        entry,
        args,
    ));
    name
}

/// Builds a function that runs `setup`, then returns the result of calling `target` with `args`.
fn build_forwarding_function(
    name: Name,
    params: Vec<ValueId>,
    mut setup: Vec<Op>,
    target: Name,
    args: Vec<ValueId>,
) -> Function {
    let dst = Some(ValueId((params.len() + setup.len()) as u32));
    setup.push(Op::Call { dst, callee: Callee::Global { name: target }, args, dst_type: None });
    let instructions =
        vec![Entry::Expanded(setup), Entry::Terminator(Terminator::Ret { value: dst })];
    Function {
        name,
        display_name: None,
        pos: None,
        captures: Vec::new(),
        params,
        entry_block: None,
        blocks: vec![Block { id: BlockId(0), instructions }],
        value_names: Vec::new(),
        metadata: None,
    }
}

fn iter_entries(function: &Function) -> impl Iterator<Item = &Entry> {
    function.blocks.iter().flat_map(|block| &block.instructions)
}

/// Iterates over the operations of `function` that come from the file, skipping expansions.
fn iter_operations(function: &Function) -> impl Iterator<Item = &Op> {
    iter_entries(function).filter_map(|entry| match entry {
        Entry::Instruction { instruction, .. } => Some(&instruction.op),
        _ => None,
    })
}

/// Splits `name/2` into the name and the arity.
fn split_arity(name: &str) -> (&str, Option<usize>) {
    let split = name.rsplit_once('/').and_then(|(stem, arity)| Some((stem, arity.parse().ok()?)));
    split.map_or((name, None), |(stem, arity)| (stem, Some(arity)))
}
