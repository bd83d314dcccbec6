//! Whole-program type inference. `docs/inference.md` has an overview and a worked example.
//!
//! [`solve`] returns an immutable [`InferenceResult`], which lowering and diagnostics read.
//!
//! Each module imports only from the layers above it:
//!
//! 1. `classes`, `ty`, `type_table`: the type lattice.
//! 2. `signatures`, `dispatch`, `checks`, `columns`, `specialization`: typing rules and per-function results.
//! 3. `result`: the solution.
//! 4. `query`, `map_query`, `points_to`, `alias_classes`, `split`, `factories`: analyses of a solution.
//! 5. `solver`: the fixed-point iteration that computes a solution.

mod alias_classes;
mod checks;
mod classes;
mod columns;
mod dispatch;
mod factories;
mod map_query;
mod points_to;
mod query;
mod result;
mod signatures;
mod solver;
mod specialization;
mod split;
mod ty;
mod type_table;

pub use self::alias_classes::AliasClasses;
pub use self::classes::{ClassFilter, ClassMask, mask};
pub use self::dispatch::{DispatchCase, select_dispatcher};
pub use self::factories::find_polymorphic_factories;
pub use self::points_to::PointsToGraph;
pub use self::query::TypeQuery;
use self::result::CloningPlan;
pub use self::result::InferenceResult;
pub use self::signatures::{
    get_accepted_classes, get_comparable_classes, get_operand_classes, select_overload,
};
pub use self::solver::solve_for_analysis;
use self::solver::solve_once;
pub use self::specialization::{
    CallSite, InferredTypes, InstLocation, SpecializationId, TypedInst,
};
use self::split::ClassSplits;
pub use self::ty::Ty;
pub use self::type_table::{AbstractObjectKind, ObjectId, TypeTable};
use crate::OptLevel;
use crate::hir::Program;

/// Programs with more instructions than this are solved once, without class splitting.
const MAX_SPLIT_PROGRAM_SIZE: usize = 60_000;
/// The maximum number of times that the program is solved again after merging split classes.
const MAX_MERGE_ITERATIONS: usize = 2;

/// Infers the types in every function that is reachable from the entry point of `program`.
pub fn solve(program: Program, level: OptLevel) -> InferenceResult {
    let inst_count: usize = program.functions.iter().map(|function| function.inst_count).sum();
    let (mut splits, mut cloning) = (ClassSplits::default(), CloningPlan::default());
    let mut result = solve_once(program, level, inst_count, &splits, &cloning);
    let may_split = level == OptLevel::O2 && inst_count <= MAX_SPLIT_PROGRAM_SIZE;
    if may_split && splits.split_polymorphic_classes(&result) | cloning.select_factories(&result) {
        result = solve_once(result.program, level, inst_count, &splits, &cloning);
        for _ in 0..MAX_MERGE_ITERATIONS {
            if !(splits.merge_cooccurring_sites(&result) | cloning.merge_redundant_clones(&result))
            {
                break;
            }
            result = solve_once(result.program, level, inst_count, &splits, &cloning);
        }
    }
    result
}
