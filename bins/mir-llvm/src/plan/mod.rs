//! Decides, before any LLVM IR exists, which code LLVM optimises and which codegen unit contains
//! it.
//!
//! Invariant: the plan depends only on the program, never on the core count, so the output is
//! reproducible across machines.

mod tiers;

pub use tiers::Tier;

use foldhash::HashSet;
use ny_lir::id::{IdVec, filled_table};
use ny_lir::{BlockId, FuncId, Function, Op, Program, Repr, Value, compute_loop_headers};
use ny_native::hotness::{find_hot_allocated_classes, mark_error_paths_cold};
use nyrt::layout::ClassId;

/// The instruction count at which a codegen unit is closed and the next function starts a new one.
const TARGET_UNIT_SIZE: usize = 6_000;
/// LLVM inlines a function with a single caller at almost any size, then optimises the result
/// again. A chain of such functions takes quadratic time, so inlining stops at this cumulative
/// size.
const MAX_INLINED_SIZE: usize = 250;

pub struct CodegenPlan {
    pub functions: IdVec<FuncId, FunctionPlan>,
    /// Never empty. The first unit also contains the program's static data and `ny_main`.
    pub units: Vec<CodegenUnit>,
    /// The sorted classes that hot code allocates. Each gets a specialised free function.
    pub inline_free_classes: Vec<ClassId>,
    /// `false` at -O0, where returning a status compiles faster than unwinding.
    pub uses_unwinder: bool,
}

impl CodegenPlan {
    pub fn get_tier(&self, function: FuncId) -> Tier {
        self.units[self.functions[function].unit_index].tier
    }
}

pub struct FunctionPlan {
    pub symbol: String,
    /// Marks the blocks that may execute repeatedly. Only these get inline fast paths.
    pub is_hot: IdVec<BlockId, bool>,
    pub unit_index: usize,
    /// `true` if another codegen unit references the function.
    pub is_exported: bool,
    pub may_be_inlined: bool,
}

/// The functions of one LLVM module.
pub struct CodegenUnit {
    pub functions: Vec<FuncId>,
    pub tier: Tier,
    size: usize,
}

/// Plans code generation for `program`. If `allow_split` is `false`, the plan has a single unit.
pub fn plan_codegen(program: &Program, optimise: bool, allow_split: bool) -> CodegenPlan {
    let mut names = HashSet::default();
    let mut functions: IdVec<FuncId, _> = (program.functions.iter_enumerated())
        .map(|(id, function)| FunctionPlan {
            symbol: mangle_symbol(&function.name, id, &mut names),
            is_hot: filled_table(function.blocks.len(), false),
            unit_index: 0,
            is_exported: false,
            may_be_inlined: true,
        })
        .collect();
    let order = compute_call_postorder(program);
    if optimise {
        mark_hot_blocks(program, &order, &mut functions);
        limit_inlining(program, &order, &mut functions);
    }
    let is_large =
        order.iter().map(|&id| program.functions[id].size()).sum::<usize>() > TARGET_UNIT_SIZE;
    let units = match allow_split && is_large {
        true => partition_into_units(program, &order, &mut functions),
        false => {
            let tier = if optimise { Tier::Full } else { Tier::Unoptimised };
            vec![CodegenUnit { functions: order.clone(), tier, size: 0 }]
        }
    };
    let calls = order.iter().flat_map(|&id| {
        iter_call_sites(&program.functions[id]).map(move |(_, callee)| (Some(id), callee))
    });
    for (caller, callee) in calls.chain(program.root_functions().map(|root| (None, root))) {
        let caller_unit = caller.map_or(0, |caller| functions[caller].unit_index);
        functions[callee].is_exported |= functions[callee].unit_index != caller_unit;
    }
    CodegenPlan {
        inline_free_classes: find_hot_allocated_classes(
            program.functions.iter().zip(functions.iter().map(|plan| &plan.is_hot)),
        ),
        uses_unwinder: optimise,
        functions,
        units,
    }
}

/// Disables inlining of functions that contain a loop, because profilers attribute samples by
/// symbol.
pub fn forbid_inlining_loops(program: &Program, plan: &mut CodegenPlan) {
    for (id, function) in program.functions.iter_enumerated() {
        plan.functions[id].may_be_inlined &=
            compute_loop_headers(function).iter().all(Option::is_none);
    }
}

/// Returns a unique symbol for function `id`. The prefix prevents a user function named `memcpy` or
/// `ny_free` from interposing on the real one.
fn mangle_symbol(name: &str, id: FuncId, used_symbols: &mut HashSet<String>) -> String {
    let sanitised_name =
        name.trim_matches(['<', '>']).replace(|c: char| !c.is_alphanumeric() && c != '.', "_");
    let symbol = format!("nyash.{sanitised_name}");
    if used_symbols.insert(symbol.clone()) { symbol } else { format!("{symbol}${}", id.0) }
}

fn iter_call_sites(function: &Function) -> impl Iterator<Item = (BlockId, FuncId)> {
    function.blocks.iter_enumerated().flat_map(|(id, block)| {
        block.insts.iter().filter_map(move |inst| {
            if let Op::Call(callee) = inst.op { Some((id, callee)) } else { None }
        })
    })
}

/// Returns `true` if 10,000 frames of `function` might exceed the initial stack size. Without
/// optimisation, LLVM allocates a stack slot for each value that is live out of its block.
pub fn may_have_large_frame(function: &Function, optimise: bool) -> bool {
    function.size() > if optimise { 3_000 } else { 400 } || max_operand_count(function) > 64
}

/// Returns `true` if some control-flow join has so many phis that SLP vectorisation could take
/// minutes.
pub fn has_high_phi_count(program: &Program) -> bool {
    const MAX_WORDS: usize = 24;
    program.functions.iter().any(|function| {
        let words = |&param: &Value| 1 + usize::from(function.repr(param) == Repr::Dyn);
        let mut joins = function.blocks.iter().skip(1);
        joins.any(|block| block.params.iter().map(words).sum::<usize>() > MAX_WORDS)
    })
}

/// Returns the largest operand count of any instruction in `function`.
pub fn max_operand_count(function: &Function) -> usize {
    let insts = function.blocks.iter().flat_map(|block| &block.insts);
    insts.map(|inst| inst.args.len()).max().unwrap_or(0)
}

/// Returns the reachable functions in postorder, which keeps each callee near its first caller.
fn compute_call_postorder(program: &Program) -> Vec<FuncId> {
    let mut is_visited: IdVec<FuncId, _> = filled_table(program.functions.len(), false);
    let mut order = Vec::new();
    let mut stack: Vec<_> = program.root_functions().map(|root| (root, false)).collect();
    while let Some((id, is_exit_event)) = stack.pop() {
        if is_exit_event {
            order.push(id);
        } else if !std::mem::replace(&mut is_visited[id], true) {
            stack.push((id, true));
            stack
                .extend(iter_call_sites(&program.functions[id]).map(|(_, callee)| (callee, false)));
        }
    }
    order
}

/// Marks a block as hot if a loop, a recursion or a runtime callback can repeat it on a non-error
/// path.
fn mark_hot_blocks(program: &Program, order: &[FuncId], plans: &mut IdVec<FuncId, FunctionPlan>) {
    let mut repeated: Vec<FuncId> =
        program.to_string_hook.into_iter().chain(program.callback_hook).collect();
    for &id in order {
        let function = &program.functions[id];
        plans[id].is_hot = compute_loop_headers(function).iter().map(Option::is_some).collect();
        repeated.extend(
            iter_call_sites(function)
                .filter(|&(block, _)| plans[id].is_hot[block])
                .map(|(_, callee)| callee),
        );
        if function
            .blocks
            .iter()
            .flat_map(|block| &block.insts)
            .any(|inst| inst.op == Op::CheckStack)
        {
            repeated.push(id);
        }
    }
    let mut is_repeated: IdVec<FuncId, _> = filled_table(plans.len(), false);
    while let Some(id) = repeated.pop() {
        if !std::mem::replace(&mut is_repeated[id], true) {
            plans[id].is_hot.raw.fill(true);
            repeated.extend(iter_call_sites(&program.functions[id]).map(|(_, callee)| callee));
        }
    }
    for &id in order {
        mark_error_paths_cold(&program.functions[id], &mut plans[id].is_hot);
    }
}

fn limit_inlining(program: &Program, order: &[FuncId], plans: &mut IdVec<FuncId, FunctionPlan>) {
    let called_by = |id: FuncId| iter_call_sites(&program.functions[id]).map(|(_, callee)| callee);
    let mut calls: IdVec<FuncId, usize> = filled_table(plans.len(), 0);
    order.iter().flat_map(|&id| called_by(id)).for_each(|callee| calls[callee] += 1);
    // The size that inlining each function adds to its single caller.
    let mut added_sizes: IdVec<FuncId, usize> = filled_table(plans.len(), 0);
    for &id in order.iter().filter(|&&id| calls[id] == 1) {
        let inlined_size = program.functions[id].size()
            + called_by(id).map(|callee| added_sizes[callee]).sum::<usize>();
        match inlined_size <= MAX_INLINED_SIZE {
            true => added_sizes[id] = inlined_size,
            false => plans[id].may_be_inlined = false,
        }
    }
}

/// Assigns functions to units, each of which has a single tier.
fn partition_into_units(
    program: &Program,
    order: &[FuncId],
    plans: &mut IdVec<FuncId, FunctionPlan>,
) -> Vec<CodegenUnit> {
    let mut units: Vec<CodegenUnit> = Vec::new();
    let tiers = tiers::assign_tiers(program, order, plans);
    let mut open: [Option<usize>; 3] = [None; 3];
    for &id in order {
        let (plan, size) = (&mut plans[id], program.functions[id].size());
        let tier = tiers[id];
        let open = &mut open[tier as usize];
        plan.unit_index = open
            .filter(|&unit_index| units[unit_index].size < TARGET_UNIT_SIZE)
            .unwrap_or_else(|| {
                units.push(CodegenUnit { functions: Vec::new(), tier, size: 0 });
                units.len() - 1
            });
        *open = Some(plan.unit_index);
        units[plan.unit_index].functions.push(id);
        units[plan.unit_index].size += size;
    }
    units
}
