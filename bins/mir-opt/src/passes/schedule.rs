//! The order of the optimisation passes on one function at `-O2`.

use ny_lir::cfg::CfgInfo;
use ny_lir::id::IdVec;
use ny_lir::{FuncId, Function, Op};

use super::hotness::{self, Hotness};
use super::inline::Inliner;
use super::manager::PassManager;
use super::ssa_updater::SsaUpdater;
use super::{
    Pass, PassContext, array_presizing, array_sroa, correlated_branches, dead_code,
    escape_analysis, gvn, in_place_append, in_place_update, inline_records, jump_threading,
    loop_peeling, loop_unrolling, loop_versioning, switch_formation, unbox,
};
use crate::Target;
use crate::call_graph::CallGraphScc;
use crate::function_builder::FunctionBuilder;

/// Bounds the repetition of a pass whose changes may expose more work for itself.
const MAX_ITERATIONS: usize = 3;
/// The total size of the hot functions, in instructions.
const NATIVE_HOT_BUDGET: usize = 40_000;
/// Lower, because on the VM compile time is part of every run.
const VM_HOT_BUDGET: usize = 12_000;

/// The whole-program state that decides which optimisations a function gets.
pub struct OptimisationSchedule {
    hotness: IdVec<FuncId, Hotness>,
    inliner: Inliner,
    target: Target,
}

impl OptimisationSchedule {
    pub fn new(
        manager: &PassManager,
        sccs: &[CallGraphScc],
        hooks: &[FuncId],
        target: Target,
    ) -> Self {
        let budget = if target.uses_llvm() { NATIVE_HOT_BUDGET } else { VM_HOT_BUDGET };
        let hotness = hotness::estimate_hotness(&manager.outlines, sccs, hooks, budget);
        Self { inliner: Inliner::new(&manager.outlines, sccs, &hotness, target), hotness, target }
    }

    /// Runs inlining and scalar passes on function `id`. Every callee outside its SCC must already
    /// be optimised.
    pub fn run_early_passes(&mut self, manager: &mut PassManager, id: FuncId) {
        manager.run_cfg_pass(Pass::Speculation, id, |functions, _, cx| {
            super::speculation::resolve_speculation(functions, id, cx.effects)
        });
        manager.run_cfg_pass(Pass::Inline, id, |functions, cfg_info, cx| {
            self.inliner.inline_calls(functions, id, cfg_info, cx.tables)
        });
        run_cleanup_passes(manager, id);
        if self.hotness[id].is_hot {
            run_scalar_replacement(manager, id);
            while manager.run_cfg_pass(Pass::RecursiveInline, id, |functions, cfg_info, cx| {
                self.inliner.inline_recursion(&mut functions[id], id, cfg_info, cx.tables)
            }) {
                run_cleanup_passes(manager, id);
            }
        }
        manager.run_function_pass(Pass::InPlaceAppend, id, |function, _, cx| {
            in_place_append::enable_in_place_appends(function, cx.effects);
        });
        self.inliner.update_summary(id, &manager.functions[id], &manager.cfg_infos[id]);
    }

    /// Stores records inline in the arrays where that pays. It must follow the early passes of
    /// every function, because inlining decides where an element escapes.
    pub fn store_records_inline(&self, manager: &mut PassManager, live_ids: &[FuncId]) {
        let get_entry_depth = |id: FuncId| self.hotness[id].entry_loop_depth;
        let plan = (manager.is_enabled(Pass::InlineRecords))
            .then(|| inline_records::plan_inline_records(manager, live_ids, get_entry_depth));
        let Some(plan) = plan.flatten() else { return };
        for &id in live_ids {
            if manager.run_cfg_pass(Pass::InlineRecords, id, |functions, _, cx| {
                inline_records::rewrite_array_accesses(&mut functions[id], &plan, cx)
            }) {
                run_cleanup_passes(manager, id);
                if self.hotness[id].is_hot {
                    run_scalar_replacement(manager, id);
                }
            }
        }
    }

    /// Runs the passes that enlarge function `id`, once it can no longer be inlined into a caller.
    pub fn run_late_passes(&mut self, manager: &mut PassManager, id: FuncId) {
        manager.prefetch_function(id);
        if self.hotness[id].is_hot {
            if manager.run_cfg_pass(Pass::PartialInline, id, |functions, cfg_info, cx| {
                self.inliner.inline_early_exits(functions, id, cfg_info, cx)
            }) {
                run_cleanup_passes(manager, id);
            }
            run_with_cleanup(manager, Pass::ArrayPresizing, id, |function, cfg_info, _| {
                array_presizing::presize_arrays(function, cfg_info)
            });
            if manager.cfg_infos[id].has_cycle() {
                run_loop_passes(manager, id, self.target);
            }
        }
        manager.run_cfg_pass(Pass::SwitchFormation, id, |functions, cfg_info, _| {
            switch_formation::convert_chains_to_switches(&mut functions[id], cfg_info)
        });
        if self.hotness[id].is_hot
            && manager.run_cfg_pass(Pass::InPlaceUpdate, id, |functions, _, cx| {
                in_place_update::update_records_in_place(&mut functions[id], cx)
            })
        {
            manager.run_function_pass(Pass::Dce, id, |function, cfg_info, cx| {
                dead_code::eliminate_dead_code(function, cfg_info, cx.effects);
            });
        }
    }
}

/// Runs value numbering and dead code elimination, and repeats them while edges are removed.
fn run_cleanup_passes(manager: &mut PassManager, id: FuncId) {
    for _ in 0..MAX_ITERATIONS {
        let edges_changed = manager.run_cfg_pass(Pass::Gvn, id, |functions, cfg_info, cx| {
            gvn::simplify_instructions(&mut functions[id], cfg_info, cx)
        });
        manager.run_function_pass(Pass::Dce, id, |function, cfg_info, cx| {
            dead_code::eliminate_dead_code(function, cfg_info, cx.effects);
        });
        if !edges_changed {
            return;
        }
    }
}

/// Runs a pass whose `body` returns `true` if it changed the function, and if so the cleanup
/// passes too. Returns the result of `body`.
fn run_with_cleanup(
    manager: &mut PassManager,
    pass: Pass,
    id: FuncId,
    body: impl FnOnce(&mut FunctionBuilder, &mut CfgInfo, &mut PassContext) -> bool,
) -> bool {
    let changed = manager.run_function_pass(pass, id, body);
    if changed {
        run_cleanup_passes(manager, id);
    }
    changed
}

/// Like [`run_with_cleanup`], for a pass that needs SSA reconstruction if it changes the function.
fn run_with_ssa_update(
    manager: &mut PassManager,
    pass: Pass,
    id: FuncId,
    body: impl FnOnce(&mut FunctionBuilder, &CfgInfo, &PassContext) -> Option<SsaUpdater>,
) -> bool {
    run_with_cleanup(manager, pass, id, |function, cfg_info, cx| {
        let Some(updater) = body(function, cfg_info, cx) else { return false };
        *cfg_info = updater.reconstruct_ssa(function);
        true
    })
}

fn run_scalar_replacement(manager: &mut PassManager, id: FuncId) {
    // Each iteration threads past one test of a chain.
    for _ in 0..2 * MAX_ITERATIONS {
        if !run_with_ssa_update(manager, Pass::JumpThreading, id, |function, cfg_info, _| {
            jump_threading::thread_jumps(function, cfg_info)
        }) {
            break;
        }
    }
    if manager.run_cfg_pass(Pass::JumpThreading, id, |functions, cfg_info, _| {
        correlated_branches::thread_correlated_branches(&mut functions[id], cfg_info)
    }) {
        run_cleanup_passes(manager, id);
    }
    run_with_cleanup(manager, Pass::ArraySroa, id, |function, _, _| {
        array_sroa::scalar_replace_arrays(function)
    });
    for _ in 0..MAX_ITERATIONS {
        let allocation_count = count_allocations(&manager.functions[id]);
        if allocation_count == 0
            || !run_with_ssa_update(manager, Pass::EscapeAnalysis, id, |function, _, cx| {
                escape_analysis::scalar_replace_objects(function, cx)
            })
            || count_allocations(&manager.functions[id]) == allocation_count
        {
            break;
        }
    }
    run_param_unboxing(manager, id);
}

fn count_allocations(function: &Function) -> usize {
    let insts = function.blocks.iter().flat_map(|block| &block.insts);
    insts.filter(|inst| matches!(inst.op, Op::New(_))).count()
}

fn run_param_unboxing(manager: &mut PassManager, id: FuncId) {
    run_with_cleanup(manager, Pass::UnboxParams, id, |function, cfg_info, _| {
        unbox::unbox_params(function, cfg_info)
    });
}

fn run_loop_passes(manager: &mut PassManager, id: FuncId, target: Target) {
    // Each iteration unrolls one level of a loop nest. LLVM has its own unroller.
    for _ in 0..if target.uses_llvm() { 0 } else { MAX_ITERATIONS } {
        if !run_with_ssa_update(manager, Pass::LoopUnrolling, id, |function, cfg_info, cx| {
            loop_unrolling::unroll_loops(function, cfg_info, cx.effects)
        }) {
            break;
        }
    }
    // LLVM hoists invariant code itself, and bounds checks are a negligible cost on the VM.
    let is_candidate = |function: &_, inner_loop: &_| {
        !target.uses_llvm() || loop_versioning::is_vectorisation_candidate(function, inner_loop)
    };
    if run_with_ssa_update(manager, Pass::LoopPeeling, id, |function, cfg_info, cx| {
        loop_peeling::peel_loops(function, cfg_info, cx.effects, is_candidate)
    }) {
        run_param_unboxing(manager, id);
    }
    if target != Target::Vm {
        run_with_ssa_update(manager, Pass::LoopVersioning, id, |function, cfg_info, cx| {
            loop_versioning::version_loops(function, cfg_info, cx.effects)
        });
    }
}
