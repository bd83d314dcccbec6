//! Chooses how much of LLVM's time each function of a large program gets.
//!
//! LLVM's time is proportional to the IR that it receives, and most of that IR is fast paths. The
//! functions that are expected to run most get them all, and the full pipeline. The others get them
//! only in their own loops.

use std::cmp::Reverse;

use ny_lir::id::{IdVec, filled_table};
use ny_lir::{BlockId, FuncId, Function, Op, Program, compute_loop_headers};
use ny_native::hotness::has_compact_fast_path;

use super::{FunctionPlan, iter_call_sites};

/// LLVM's optimiser and register allocator take superlinear time on larger functions.
const MAX_OPTIMISED_FUNCTION_SIZE: usize = 10_000;
/// While the hot functions have at most this many instructions in total, all get [`Tier::Full`].
/// Each further instruction reduces that budget by one, so compile time has no step at the limit.
const MAX_FULL_TIER_SIZE: usize = 6_000;
const MIN_FULL_TIER_SIZE: usize = 2_400;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    /// No IR passes, and LLVM's fast instruction selector and register allocator.
    Unoptimised,
    /// A short pipeline of function passes, the fast instruction selector, and the optimising
    /// register allocator. It compiles in about a quarter of the time of `Full`.
    Reduced,
    /// LLVM's default pipeline, with inlining, unrolling and vectorisation.
    Full,
}

/// The expected benefit of [`Tier::Full`] for a function. Fields are compared in order.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Priority {
    /// The function has a loop that LLVM may vectorise or unroll.
    has_array_kernel: bool,
    /// The maximum number of loops and recursions that enclose a block, including the callers'.
    max_loop_depth: usize,
}

/// Returns the tier of each function, and updates `FunctionPlan::is_hot` to match. `postorder` has
/// callees first.
pub fn assign_tiers(
    program: &Program,
    postorder: &[FuncId],
    plans: &mut IdVec<FuncId, FunctionPlan>,
) -> IdVec<FuncId, Tier> {
    let get_size = |id: FuncId| program.functions[id].size();
    for &id in postorder.iter().filter(|&&id| get_size(id) > MAX_OPTIMISED_FUNCTION_SIZE) {
        plans[id].is_hot.raw.fill(false);
    }
    let mut hot_ids: Vec<FuncId> =
        postorder.iter().copied().filter(|&id| plans[id].is_hot.contains(&true)).collect();
    let priorities = compute_priorities(program, postorder);
    hot_ids.sort_by_cached_key(|&id| (Reverse(priorities[id]), get_size(id)));

    let hot_size: usize = hot_ids.iter().map(|&id| get_size(id)).sum();
    let mut budget = (2 * MAX_FULL_TIER_SIZE).saturating_sub(hot_size).max(MIN_FULL_TIER_SIZE);
    let mut tiers: IdVec<FuncId, Tier> = filled_table(plans.len(), Tier::Unoptimised);
    for id in hot_ids {
        if get_size(id) <= budget {
            budget -= get_size(id);
            tiers[id] = Tier::Full;
        } else {
            tiers[id] = Tier::Reduced;
            let headers = compute_loop_headers(&program.functions[id]);
            for (is_hot, header) in plans[id].is_hot.iter_mut().zip(headers) {
                *is_hot &= header.is_some();
            }
        }
    }
    tiers
}

fn compute_priorities(program: &Program, postorder: &[FuncId]) -> IdVec<FuncId, Priority> {
    let mut priorities = filled_table(program.functions.len(), Priority::default());
    let mut entry_depths: IdVec<FuncId, usize> = filled_table(program.functions.len(), 0);
    program.root_functions().for_each(|id| entry_depths[id] = usize::from(id != program.entry));
    for &id in postorder.iter().rev() {
        let function = &program.functions[id];
        let headers = compute_loop_headers(function);
        let depths = compute_loop_depths(function);
        let entry_insts = &function.blocks[BlockId::ENTRY].insts;
        let is_recursive = entry_insts.iter().any(|inst| inst.op == Op::CheckStack);
        let entry_depth = entry_depths[id] + usize::from(is_recursive);
        for (block, callee) in iter_call_sites(function) {
            entry_depths[callee] = entry_depths[callee].max(entry_depth + depths[block]);
        }
        priorities[id] = Priority {
            has_array_kernel: has_array_kernel(function, &headers),
            max_loop_depth: entry_depth + depths.iter().max().unwrap_or(&0),
        };
    }
    priorities
}

/// Returns the number of loops that contain each block. Relies on LIR loops being contiguous.
fn compute_loop_depths(function: &Function) -> IdVec<BlockId, usize> {
    let mut last_latches: IdVec<BlockId, _> = filled_table(function.blocks.len(), None);
    for (id, block) in function.blocks.iter_enumerated() {
        block.term.for_each_target(|target| {
            if target <= id {
                last_latches[target] = Some(id);
            }
        });
    }
    let mut open_latches = Vec::new();
    let compute_depth = |id| {
        while open_latches.pop_if(|latch| *latch < id).is_some() {}
        open_latches.extend(last_latches[id]);
        open_latches.len()
    };
    function.blocks.keys().map(compute_depth).collect()
}

/// Returns `true` if some loop indexes an array, and calls neither a function nor the runtime.
fn has_array_kernel(function: &Function, headers: &IdVec<BlockId, Option<BlockId>>) -> bool {
    let mut indexes_array: IdVec<BlockId, bool> = filled_table(headers.len(), false);
    let mut has_call = indexes_array.clone();
    for (block, &header) in function.blocks.iter().zip(headers) {
        let Some(header) = header else { continue };
        for inst in &block.insts {
            match inst.op {
                Op::ArrayGetChecked(..) | Op::ArraySet { .. } => indexes_array[header] = true,
                Op::Call(_) | Op::Runtime(_) => has_call[header] |= !has_compact_fast_path(inst.op),
                _ => {}
            }
        }
    }
    headers.keys().any(|header| indexes_array[header] && !has_call[header])
}
