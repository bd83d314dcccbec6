//! The passes between lowering and the final LIR. `docs/passes.md` lists them.
//!
//! This file has the order of the required passes, and `schedule.rs` that of the optimisations.
//! The SCCs of the call graph are visited in postorder, so a callee has its final size and known
//! effects when its callers are optimised. Reference counts are inserted after every optimisation.

mod array_presizing;
mod array_sroa;
mod block_layout;
mod block_writer;
mod clobbers;
mod context;
mod correlated_branches;
mod dead_code;
mod dead_functions;
mod error_conventions;
mod escape_analysis;
mod gvn;
mod hotness;
mod in_place_append;
mod in_place_update;
mod inline;
mod inline_records;
mod inner_loops;
mod instrumentation;
mod ipcp;
mod join_splitting;
mod jump_threading;
mod loop_peeling;
mod loop_unrolling;
mod loop_versioning;
mod manager;
mod null_filled_arrays;
mod outline;
mod partial_inlining;
mod prune_eh;
mod schedule;
mod simplify_cfg;
mod speculation;
mod ssa_updater;
mod stack_checks;
mod switch_formation;
mod unbox;

use foldhash::{HashMap, HashSet};
use ny_cli::Timings;
use ny_lir::id::IdVec;
use ny_lir::{AliasClass, FuncId, Function, Op, ValueInfo};

use self::context::PassContext;
pub use self::instrumentation::{Instrumentation, Pass};
use self::manager::PassManager;
use self::schedule::OptimisationSchedule;
use crate::call_graph::{self, CallGraphScc, Roots};
use crate::effects::EffectAnalysis;
use crate::hooks::Hooks;
use crate::lower::{ClassLayout, LoweredProgram};
use crate::program_tables::ProgramTables;
use crate::refcount::{OwnedParams, RefcountContext};
use crate::{OptLevel, Options};

/// The results of type inference that the passes depend on.
#[derive(Clone, Copy)]
pub struct ProgramFacts<'a> {
    /// Indexed by `ClassId::user_index`.
    pub classes: &'a [ClassLayout],
    /// The element type of the arrays of each alias class that has not escaped.
    pub array_element_types: &'a HashMap<AliasClass, ValueInfo>,
    /// The program can observe when an object is freed, as through a weak reference.
    pub has_observable_lifetimes: bool,
    /// Inference gave every value the type "any".
    pub is_dynamic: bool,
    /// Another program may run on the heap afterwards, so even an uncaught error releases every value.
    pub shares_heap: bool,
}

/// The reachable functions in their final form.
pub struct OptimisedProgram {
    pub functions: IdVec<FuncId, Function>,
    pub entry: FuncId,
    pub hooks: Hooks<FuncId>,
}

impl OptimisedProgram {
    /// Returns the `Field::alias` of every slot that is written after construction. An in-place
    /// update of a value type does not count: it builds the same graph as an allocation would.
    pub fn find_stored_fields(&self, classes: &[ClassLayout]) -> HashSet<u32> {
        let mut aliases = HashSet::default();
        for function in &self.functions {
            for inst in function.blocks.iter().flat_map(|block| &block.insts) {
                let Op::Store(field) = inst.op else { continue };
                let index = function.values[inst.args[0]].class.and_then(|it| it.user_index());
                if !index.is_some_and(|index| classes[index].is_value_type) {
                    aliases.insert(field.alias);
                }
            }
        }
        aliases
    }
}

/// Runs every pass after lowering.
pub fn run_passes(
    lowered: LoweredProgram,
    tables: &mut ProgramTables,
    facts: ProgramFacts,
    options: &Options,
    instrumentation: Instrumentation,
    timings: &mut Timings,
) -> OptimisedProgram {
    let LoweredProgram { functions, entry, hooks } = lowered;
    let roots = Roots { entry, hooks: hooks.iter().collect() };
    let mut effects = EffectAnalysis::new(functions.len(), hooks, facts.has_observable_lifetimes);
    let cx = PassContext {
        tables,
        effects: &mut effects,
        classes: facts.classes,
        array_element_types: facts.array_element_types,
    };
    let (mut manager, sccs, live_ids) = timings.time_stage("simplify", || {
        let mut manager = PassManager::new(functions, cx, instrumentation);
        let callees = manager.outlines.iter().map(|outline| outline.iter_callees());
        let sccs = call_graph::compute_scc_postorder(callees);
        let live_ids = optimise_functions(&mut manager, &sccs, &roots, options);
        (manager, sccs, live_ids)
    });
    let exact_lifetimes = facts.is_dynamic || facts.has_observable_lifetimes;
    let callbacks: Vec<_> = hooks.iter().chain(facts.shares_heap.then_some(entry)).collect();
    timings.time_stage("ownership", || {
        finalise_functions(&mut manager, &live_ids, &sccs, &callbacks, exact_lifetimes);
    });
    let (functions, new_ids) = dead_functions::remove_dead_functions(manager.functions, &live_ids);
    OptimisedProgram { functions, entry: new_ids[entry], hooks: hooks.map(|hook| new_ids[hook]) }
}

/// Optimises every function and computes its effects. Returns the sorted ids of those that are
/// still reachable from `roots`.
fn optimise_functions(
    manager: &mut PassManager,
    sccs: &[CallGraphScc],
    roots: &Roots,
    options: &Options,
) -> Vec<FuncId> {
    let mut schedule = (options.level == OptLevel::O2).then(|| {
        manager.run_program_pass(Pass::Ipcp, |manager| {
            ipcp::propagate_constants(&mut manager.functions, &roots.hooks, &manager.cx);
        });
        OptimisationSchedule::new(manager, sccs, &roots.hooks, options.target)
    });
    for scc in sccs {
        optimise_scc(manager, scc, schedule.as_mut());
    }
    let root_ids = roots.hooks.iter().copied().chain([roots.entry]).collect();
    let is_reachable = call_graph::compute_reachable(&manager.functions, root_ids);
    let live_ids: Vec<FuncId> = is_reachable.keys().filter(|&id| is_reachable[id]).collect();
    if let Some(schedule) = &mut schedule {
        schedule.store_records_inline(manager, &live_ids);
        manager.run_program_pass(Pass::NullFilledArrays, |manager| {
            null_filled_arrays::expect_mixed_storage(&mut manager.functions, &live_ids);
        });
        live_ids.iter().for_each(|&id| schedule.run_late_passes(manager, id));
    }
    live_ids
}

fn optimise_scc(
    manager: &mut PassManager,
    scc: &CallGraphScc,
    mut schedule: Option<&mut OptimisationSchedule>,
) {
    let mut members = scc.members.clone();
    if scc.is_recursive {
        manager.cx.effects.summarise_scc(&manager.functions, scc);
        members.sort_by_cached_key(|&id| (manager.functions[id].size(), id));
    }
    for &id in &members {
        manager.prefetch_function(id);
        manager.run_cfg_pass(Pass::PruneEh, id, |functions, _, cx| {
            prune_eh::mark_nothrow_calls(&mut functions[id], cx.effects)
        });
        if let Some(schedule) = &mut schedule {
            schedule.run_early_passes(manager, id);
        }
    }
    // After inlining within the SCC, which can remove all of a member's recursive calls.
    if scc.is_recursive {
        members.sort_unstable();
        for &id in &members {
            manager.run_function_pass(Pass::StackChecks, id, |function, _, _| {
                stack_checks::insert_stack_check(function, &members);
            });
        }
    }
    manager.cx.effects.summarise_scc(&manager.functions, scc);
}

/// Runs the required passes that follow every optimisation on the functions in `live_ids`.
fn finalise_functions(
    manager: &mut PassManager,
    live_ids: &[FuncId],
    sccs: &[CallGraphScc],
    hooks: &[FuncId],
    exact_lifetimes: bool,
) {
    manager.run_program_pass(Pass::ErrorConventions, |PassManager { functions, cx, .. }| {
        error_conventions::assign_error_conventions(functions, live_ids, hooks, cx.effects);
    });
    let owned_params = &OwnedParams::infer(&manager.functions, sccs, hooks);
    let should_verify = cfg!(debug_assertions) || manager.verifies_each_pass();
    for &id in live_ids {
        manager.prefetch_function(id);
        manager.run_function_pass(Pass::Refcount, id, |function, cfg_info, cx| {
            RefcountContext { effects: cx.effects, owned_params, exact_lifetimes, should_verify }
                .insert_refcounts(id, function, cfg_info);
        });
        manager.run_function_pass(Pass::BlockLayout, id, |function, cfg_info, _| {
            block_layout::lay_out_blocks(function, cfg_info);
        });
    }
}
