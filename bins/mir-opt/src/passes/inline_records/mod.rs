//! Stores the elements of an array inline: as the slots of each instance, with no pointer.
//!
//! It applies to an alias class of arrays whose elements are all of one *value-like* class, whose
//! instances are never written after construction and never compared by identity. Copying such an
//! instance is unobservable. An element that is read becomes a *virtual* value, held in one
//! variable for each slot, and is allocated again only where it escapes. `docs/arrays.md` has an
//! example.
//!
//! - `eligibility` finds the alias classes for which the transformation is sound;
//! - `shapes` computes their element layouts;
//! - `virtual_values` classifies the uses of the elements in one function;
//! - `cost_model` keeps the classes for which it is expected to pay;
//! - `rewrite` replaces the array operations.

mod cost_model;
mod eligibility;
mod rewrite;
mod shapes;
mod virtual_values;

use ny_lir::FuncId;

use self::shapes::InlinePlan;
use super::PassContext;
use super::manager::PassManager;

pub use self::rewrite::rewrite_array_accesses;

/// Decides which arrays store their elements inline, and adds their layouts to the metadata.
/// `get_entry_depth` returns the number of loops that enclose a call of a function. Returns `None`
/// if no array qualifies.
pub fn plan_inline_records(
    manager: &mut PassManager,
    live_ids: &[FuncId],
    get_entry_depth: impl Fn(FuncId) -> usize,
) -> Option<InlinePlan> {
    let PassManager { functions, cfg_infos, cx, .. } = manager;
    let mut plan = eligibility::find_candidates(functions, live_ids, cx)?;
    let mut scores = cost_model::Scores::default();
    for &id in live_ids.iter().filter(|&&id| plan.is_used_by(&functions[id])) {
        scores.add_function(&functions[id], &cfg_infos[id], get_entry_depth(id), &plan, cx);
    }
    scores.remove_unprofitable(&mut plan);
    plan.emit_layouts(cx);
    (!plan.arrays.is_empty()).then_some(plan)
}
