//! Infers calls, and creates specializations within a budget. Once a function has used its budget,
//! all its remaining calls share one specialization.

use super::{InstLocation, Solver};
use crate::hir::{CallTarget, FnId, Selector, SyntheticFunction};
use crate::infer::specialization::{
    CallSite, InferredTypes, Specialization, SpecializationId, combine_with_site,
    get_specialization_limit, hash_argument_types,
};
use crate::infer::ty::Ty;
use crate::infer::type_table::AllocationSite;

#[derive(Default)]
pub(super) struct SpecializationCount {
    count: usize,
    /// The specialization for every key that is first seen after the budget is exhausted.
    fallback: Option<SpecializationId>,
}

/// A function of the prelude stands for code at each of its call sites, so it has its own limit.
const MAX_PRELUDE_SPECIALIZATIONS: usize = 1000;

/// New callees are analysed recursively. Beyond this depth, the native stack grows on demand.
const MAX_UNCHECKED_CALL_DEPTH: usize = 8;
const STACK_RED_ZONE_BYTES: usize = 256 << 10;
const STACK_SEGMENT_BYTES: usize = 8 << 20;

impl Solver<'_> {
    /// Returns the result type of a call. A new specialization is solved immediately: otherwise its
    /// result would be `NEVER`, and the caller would be analysed again for each call that it makes.
    pub(super) fn infer_call(
        &mut self,
        callee: CallTarget,
        args: &[Ty],
        location: InstLocation,
    ) -> Ty {
        let function = match callee {
            CallTarget::Function(function) => function,
            CallTarget::Synthetic(synthetic) => {
                self.result.program.get_or_define_synthetic(synthetic)
            }
        };
        let first_new_id = self.result.specializations.next_key();
        let site = CallSite { caller: self.get_current_id(), location };
        let id =
            self.specialize_function(function, args, self.result.find_cloned_site(function, site));
        if id == first_new_id {
            self.call_depth += 1;
            if self.call_depth <= MAX_UNCHECKED_CALL_DEPTH {
                self.solve_worklist(id);
            } else {
                stacker::maybe_grow(STACK_RED_ZONE_BYTES, STACK_SEGMENT_BYTES, || {
                    self.solve_worklist(id)
                });
            }
            self.call_depth -= 1;
        }
        self.read_var(self.result.specializations[id].result_var)
    }

    /// Joins `args` into the parameters of their specialization, which is created if necessary.
    pub(super) fn specialize_function(
        &mut self,
        function: FnId,
        args: &[Ty],
        cloned_site: Option<AllocationSite>,
    ) -> SpecializationId {
        let key =
            self.result.compute_specialization_key(&self.result.types, function, args, cloned_site);
        let id = self.result.specialization_ids.get(&key).copied().unwrap_or_else(|| {
            let id = self.allocate_specialization(function, args, cloned_site);
            self.result.specialization_ids.insert(key, id);
            id
        });
        for (index, &arg) in args.iter().enumerate() {
            let arg = self.widen_type(arg);
            self.join_into(arg, self.result.specializations[id].param_var(index));
        }
        id
    }

    /// Records that the runtime may call the callback for `selector` with `args`.
    pub(super) fn specialize_callback(
        &mut self,
        selector: Selector,
        args: &[Ty],
    ) -> SpecializationId {
        let callback = SyntheticFunction::RuntimeCallback(selector);
        let function = self.result.program.get_or_define_synthetic(callback);
        self.specialize_function(function, args, None)
    }

    fn allocate_specialization(
        &mut self,
        function: FnId,
        args: &[Ty],
        cloned_site: Option<AllocationSite>,
    ) -> SpecializationId {
        let inst_count = self.result.program.functions[function].inst_count;
        let is_in_prelude = self.result.program.functions[function].is_in_prelude();
        let existing = self.specialization_counts.entry(function).or_default();
        if let Some(fallback) = existing.fallback {
            return fallback;
        }
        let id = self.is_queued.push_and_get_key(false);
        self.traversal_counts.push(0);
        existing.count += 1;
        if existing.count > 1 && !is_in_prelude {
            self.specialization_budget = self.specialization_budget.saturating_sub(inst_count);
        }
        let max_count = get_specialization_limit(&self.result.program.functions[function]);
        let is_exhausted = if is_in_prelude {
            existing.count >= MAX_PRELUDE_SPECIALIZATIONS
        } else {
            existing.count >= max_count || self.specialization_budget == 0
        };
        if is_exhausted {
            existing.fallback = Some(id);
        }
        let result_var = self.allocate_vars(1 + args.len());
        let types = &self.result.types;
        let argument_hash =
            hash_argument_types(types, args, |object| types.objects[object].site.inst_hash);
        let context_hash = combine_with_site(argument_hash, cloned_site) | 1;
        self.result.specializations.push(Specialization {
            function,
            inferred_types: InferredTypes::default(),
            result_var,
            context_hash,
            cloned_site,
        });
        self.enqueue_specialization(id);
        id
    }
}
