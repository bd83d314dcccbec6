//! The solution that inference computes.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use ny_lir::id::{IdVec, filled_table};
use nyrt::layout::ClassId;
use smallvec::SmallVec;

use super::classes::{CONTAINER_CLASSES, get_container_index, iter_mask_classes, mask};
use super::columns::ColumnTable;
use super::dispatch::EscapedInstances;
use super::specialization::{
    CallSite, Specialization, SpecializationId, combine_with_site, hash_argument_types,
};
use super::ty::Ty;
use super::type_table::{AbstractObjectKind, AllocationSite, ObjectId, TypeTable, TypeVarId};
use crate::hir::{DeclId, FnId, Function, Program, SyntheticFunction};
use crate::hooks::Hooks;

/// Every value that is thrown.
pub const THROWN_VAR: TypeVarId = TypeVarId(0);
/// Every value that the runtime may retain and later return as a value of unknown type.
pub const RUNTIME_RETAINED_VAR: TypeVarId = TypeVarId(1);
const FIRST_SUMMARY_VAR: usize = 2;
/// The number of type variables that have a fixed id.
pub const RESERVED_VAR_COUNT: usize = FIRST_SUMMARY_VAR + CONTAINER_CLASSES.len();

/// Returns the type variable of the elements of all the escaped containers of `class`.
pub fn get_summary_element_var(class: ClassId) -> TypeVarId {
    (FIRST_SUMMARY_VAR + get_container_index(class)).into()
}

/// Returns the type variables of the elements of every container in `ty`.
pub fn collect_element_vars(types: &TypeTable, ty: Ty) -> SmallVec<TypeVarId, 4> {
    let summary_vars = iter_mask_classes(ty.bits() & mask::BOX).map(get_summary_element_var);
    let object_vars = types.get_objects(ty).iter().filter_map(|&id| match types.objects[id].kind {
        AbstractObjectKind::Container { element_var, .. } => Some(element_var),
        AbstractObjectKind::Instance { .. } => None,
    });
    summary_vars.chain(object_vars).collect()
}

/// The functions that are cloned by call site. `factories` makes these decisions.
#[derive(Clone, Default)]
pub struct CloningPlan {
    pub(super) factories: HashSet<FnId>,
    /// Maps each merged call site of a factory to the site that it was merged into.
    merged_sites: HashMap<(FnId, AllocationSite), AllocationSite>,
}

impl CloningPlan {
    fn find_representative_site(&self, factory: FnId, mut site: AllocationSite) -> AllocationSite {
        while let Some(&parent) = self.merged_sites.get(&(factory, site)) {
            site = parent;
        }
        site
    }

    /// Makes `site` share the clones of `target`. Returns `false` if it already does.
    pub(super) fn merge_sites(
        &mut self,
        factory: FnId,
        site: AllocationSite,
        target: AllocationSite,
    ) -> bool {
        let [site, target] = [site, target].map(|it| self.find_representative_site(factory, it));
        site != target && self.merged_sites.insert((factory, site), target).is_none()
    }
}

/// A program with its inferred types. It is read-only outside this module's parent; operations
/// that construct new types go through a `TypeQuery`.
pub struct InferenceResult {
    /// Includes the synthetic functions that solving found to be called.
    pub(super) program: Program,
    pub(super) types: TypeTable,
    pub(super) var_types: IdVec<TypeVarId, Ty>,
    pub(super) specializations: IdVec<SpecializationId, Specialization>,
    pub(super) specialization_ids: HashMap<(FnId, u64), SpecializationId>,
    /// The instance object for each declaration, `shared` flag and site.
    pub(super) instances: HashMap<(DeclId, bool, AllocationSite), ObjectId>,
    pub(super) escaped_instances: EscapedInstances,
    pub(super) columns: ColumnTable,
    /// For each declaration, whether more than one site allocates it.
    pub(super) has_multiple_sites: IdVec<DeclId, bool>,
    cloning: CloningPlan,
    pub(super) is_dynamic: bool,
    pub(super) entry: SpecializationId,
    /// The uncalled functions that the checker has analysed.
    pub(super) analysis_roots: Vec<SpecializationId>,
    pub(super) hooks: Hooks<SpecializationId>,
    /// The number of instructions and jump arguments that the solver evaluated.
    #[cfg(test)]
    pub(super) step_count: usize,
}

impl InferenceResult {
    /// Returns the solver's initial state, in which nothing is reachable.
    pub(super) fn new(program: Program, cloning: CloningPlan, is_dynamic: bool) -> Self {
        let decl_count = program.decls.all.len();
        Self {
            program,
            types: TypeTable::new(),
            var_types: IdVec::new(),
            specializations: IdVec::new(),
            specialization_ids: HashMap::default(),
            instances: HashMap::default(),
            columns: ColumnTable::default(),
            escaped_instances: filled_table(decl_count, SmallVec::new()),
            has_multiple_sites: filled_table(decl_count, false),
            cloning,
            is_dynamic,
            entry: SpecializationId(0),
            analysis_roots: Vec::new(),
            hooks: Hooks { to_string: None, callback: None },
            #[cfg(test)]
            step_count: 0,
        }
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    pub fn types(&self) -> &TypeTable {
        &self.types
    }

    /// Returns `true` at `-O0`, where every value has the type `ANY` and only reachability is
    /// inferred.
    pub fn is_dynamic(&self) -> bool {
        self.is_dynamic
    }

    /// The function that runs the program and returns its exit status.
    pub fn entry(&self) -> SpecializationId {
        self.entry
    }

    pub fn hooks(&self) -> Hooks<SpecializationId> {
        self.hooks
    }

    /// Iterates over the specializations that the runtime calls.
    pub(super) fn iter_roots(&self) -> impl Iterator<Item = SpecializationId> {
        self.hooks.iter().chain([self.entry]).chain(self.analysis_roots.iter().copied())
    }

    /// Includes specializations for argument types that later grew, which nothing calls.
    pub fn specializations(&self) -> &IdVec<SpecializationId, Specialization> {
        &self.specializations
    }

    /// Returns `true` if `id` is a clone of a factory for some of its call sites.
    pub fn is_clone(&self, id: SpecializationId) -> bool {
        self.specializations[id].cloned_site.is_some()
    }

    /// Returns the function that `id` specializes.
    pub fn get_function(&self, id: SpecializationId) -> &Function {
        &self.program.functions[self.specializations[id].function]
    }

    pub fn get_param_type(&self, id: SpecializationId, index: usize) -> Ty {
        self.var_types[self.specializations[id].param_var(index)]
    }

    pub fn get_result_type(&self, id: SpecializationId) -> Ty {
        self.var_types[self.specializations[id].result_var]
    }

    /// Returns the type of field `index` of an instance, or the element type of a container.
    pub fn get_field_type(&self, object: ObjectId, index: usize) -> Ty {
        self.var_types[self.types.objects[object].field_var(index)]
    }

    /// Returns the object that a `New` or `SharedInstance` of `decl` with the result type `ty`
    /// produces.
    pub fn get_allocated_instance(&self, decl: DeclId, shared: bool, ty: Ty) -> ObjectId {
        let unsplit_key = (decl, shared, AllocationSite::for_unsplit_decl(decl));
        self.types.get_unique_object(ty).unwrap_or_else(|| self.instances[&unsplit_key])
    }

    /// Returns, for each declaration, whether `fini()` may be called on an instance of it.
    pub fn find_finalisable_decls(&self) -> IdVec<DeclId, bool> {
        let decls = &self.program.decls.all;
        if self.program.resident_classes.is_some() {
            return decls.iter().map(|decl| decl.kind == crate::hir::DeclKind::Box).collect();
        }
        let mut is_finalisable = filled_table(decls.len(), false);
        for id in self.specializations.keys() {
            if let Some(SyntheticFunction::Fini(decl, _)) = self.get_function(id).synthetic {
                is_finalisable[decl] = true;
            }
        }
        is_finalisable
    }

    /// Returns the identity of `site` that is the same in every run of the solver. An instruction of
    /// a cloned factory has a separate identity for each clone, as if it had been inlined.
    pub(super) fn get_allocation_site(&self, site: CallSite) -> AllocationSite {
        let Specialization { function, context_hash, cloned_site, .. } =
            self.specializations[site.caller];
        let call_hash = cloned_site.map(|call| call.inst_hash);
        let inst_hash = FixedState::default().hash_one((function, site.location, call_hash));
        AllocationSite { inst_hash, context_hash }
    }

    /// Returns the site whose clone a call of `callee` at `site` uses, if `callee` is cloned.
    pub(super) fn find_cloned_site(&self, callee: FnId, site: CallSite) -> Option<AllocationSite> {
        if !self.cloning.factories.contains(&callee) {
            return None;
        }
        let caller = &self.specializations[site.caller];
        if caller.function == callee {
            return caller.cloned_site;
        }
        Some(self.cloning.find_representative_site(callee, self.get_allocation_site(site)))
    }

    /// Returns the key in `specialization_ids` for a call of `function` with `args`, whose member
    /// sets are in `types`.
    pub(super) fn compute_specialization_key(
        &self,
        types: &TypeTable,
        function: FnId,
        args: &[Ty],
        cloned_site: Option<AllocationSite>,
    ) -> (FnId, u64) {
        let synthetic = self.program.functions[function].synthetic;
        if self.is_dynamic || matches!(synthetic, Some(SyntheticFunction::RuntimeCallback(_))) {
            return (function, 0);
        }
        let argument_hash = hash_argument_types(types, args, |object| object.0.into());
        (function, combine_with_site(argument_hash, cloned_site))
    }
}
