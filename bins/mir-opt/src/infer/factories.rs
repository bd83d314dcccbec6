//! Clones *factories*, the functions that return an object which they allocate, by call site.
//!
//! `zeros(n)` has one allocation site, so the Integers that one caller stores in its result and the
//! Floats that another stores would make both dynamic. When the first solution shows a factory with
//! several call sites and a polymorphic result, the program is solved again with one specialization
//! for each site. Sites whose results then have the same shape, or occur in the same type, gain
//! nothing from a clone, and are merged.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use ny_lir::id::{IdVec, filled_table};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::unionfind::UnionFind;
use smallvec::SmallVec;

use super::classes::mask;
use super::points_to::PointsToGraph;
use super::query::TypeQuery;
use super::result::{CloningPlan, InferenceResult};
use super::specialization::{CallSite, SpecializationId, get_specialization_limit};
use super::split::{has_polymorphic_field, iter_field_types};
use super::ty::Ty;
use super::type_table::ObjectId;
use crate::hir::{Op, SyntheticFunction};

/// In instructions. A longer function is not cloned by call site.
const MAX_FACTORY_SIZE: usize = 200;
/// The number of nested fields and elements that the shape of a result covers.
const SHAPE_DEPTH: usize = 4;

/// A specialization that returns an object which it or a factory that it calls has allocated.
pub struct Factory {
    pub specialization: SpecializationId,
    pub call_site_count: usize,
    /// It may call itself through another function.
    is_mutually_recursive: bool,
}

/// Returns the reachable factories whose result may hold several classes, or a scalar and null.
pub fn find_polymorphic_factories(inference: &InferenceResult) -> Vec<Factory> {
    let InferenceResult { types, specializations, .. } = inference;
    let is_polymorphic = |&id: &ObjectId| {
        let is_nullable_scalar = |ty: Ty| ty.may_be(mask::NULL) && ty.may_be(mask::SCALAR);
        has_polymorphic_field(inference, id)
            || iter_field_types(inference, id).any(is_nullable_scalar)
    };
    let polymorphic: Vec<Ty> =
        types.objects.keys().filter(is_polymorphic).map(|id| types.objects[id].ty).collect();
    if polymorphic.is_empty() {
        return Vec::new();
    }
    let ancestors = PointsToGraph::new(inference).find_ancestors(types, &polymorphic);
    let is_candidate = |id: SpecializationId| {
        let result = inference.get_result_type(id);
        types.get_objects(result).iter().any(|&object| ancestors.contains_object(object))
    };
    if !specializations.keys().any(is_candidate) {
        return Vec::new();
    }

    // The weight of an edge is the result type of the call.
    let mut calls = DiGraph::<(), Ty>::new();
    specializations.keys().for_each(|_| _ = calls.add_node(()));
    let mut call_site_counts: IdVec<SpecializationId, usize> =
        filled_table(specializations.len(), 0);
    let mut is_factory: IdVec<SpecializationId, bool> = filled_table(specializations.len(), false);
    let is_returned = |id, ty: Ty| {
        let returned = types.get_objects(inference.get_result_type(id));
        types
            .get_objects(ty)
            .iter()
            .any(|&it| ancestors.contains_object(it) && returned.contains(&it))
    };
    TypeQuery::new(inference).visit_reachable_insts(|caller, typed, callees| {
        let site = inference.get_allocation_site(CallSite { caller, location: typed.location });
        let allocates = matches!(typed.inst.op, Op::New(_) | Op::NewRecord(_))
            || types.get_objects(typed.result).iter().any(|&it| types.objects[it].site == site);
        is_factory[caller] |= allocates && is_returned(caller, typed.result);
        for &callee in callees.iter().filter(|&&callee| callee != caller) {
            call_site_counts[callee] += 1;
            calls.add_edge(
                NodeIndex::new(caller.index()),
                NodeIndex::new(callee.index()),
                typed.result,
            );
        }
    });

    let mut factories = Vec::new();
    // Callees precede their callers.
    for component in kosaraju_scc(&calls) {
        for &node in &component {
            let id = SpecializationId::from(node.index());
            let mut edges = calls.neighbors(node).detach();
            while let Some((edge, callee)) = edges.next(&calls) {
                is_factory[id] |= is_factory[SpecializationId::from(callee.index())]
                    && is_returned(id, calls[edge]);
            }
            if is_factory[id] {
                factories.push(Factory {
                    specialization: id,
                    call_site_count: call_site_counts[id],
                    is_mutually_recursive: component.len() > 1,
                });
            }
        }
    }
    factories
}

impl CloningPlan {
    /// Selects the factories of the first solution to clone. Returns `true` if one of them has
    /// several call sites, so that solving again can gain precision.
    pub fn select_factories(&mut self, inference: &InferenceResult) -> bool {
        let factories = find_polymorphic_factories(inference);
        let get_function_id = |it: &Factory| inference.specializations[it.specialization].function;
        let mut site_counts = HashMap::<_, usize>::default();
        for factory in &factories {
            let function = inference.get_function(factory.specialization);
            let is_shared_dispatcher = matches!(
                function.synthetic,
                Some(SyntheticFunction::Dispatch(_) | SyntheticFunction::RuntimeCallback(_))
            );
            let is_excluded = factory.is_mutually_recursive
                || is_shared_dispatcher
                || function.inst_count > MAX_FACTORY_SIZE;
            let count = site_counts.entry(get_function_id(factory)).or_default();
            *count = count.saturating_add(if is_excluded {
                usize::MAX
            } else {
                factory.call_site_count
            });
        }
        // Sites beyond the limit would share a specialization even if their arguments differ.
        site_counts.retain(|&function, &mut count| {
            count <= get_specialization_limit(&inference.program.functions[function]) / 2
        });
        self.factories = site_counts.into_keys().collect::<HashSet<_>>();
        let is_shared =
            |it: &Factory| it.call_site_count > 1 && self.factories.contains(&get_function_id(it));
        if !factories.iter().any(is_shared) {
            self.factories.clear();
        }
        !self.factories.is_empty()
    }

    /// Merges the call sites whose clones are redundant. Returns `true` if any site was merged.
    pub fn merge_redundant_clones(&mut self, inference: &InferenceResult) -> bool {
        if self.factories.is_empty() {
            return false;
        }
        let types = &inference.types;
        let shapes = compute_shapes(inference);
        // The extra element represents all the escaped objects.
        let escaped = types.objects.len();
        let mut cooccurring = UnionFind::<usize>::new(escaped + 1);
        for list in types.iter_object_lists() {
            for &id in list {
                cooccurring.union(
                    id.index(),
                    if types.objects[id].has_escaped { escaped } else { list[0].index() },
                );
            }
        }
        let mut first_sites = HashMap::default();
        let mut has_merged = false;
        for (id, specialization) in inference.specializations.iter_enumerated() {
            let Some(site) = specialization.cloned_site else { continue };
            let result = inference.get_result_type(id);
            let group = types
                .get_objects(result)
                .first()
                .map_or(escaped, |it| cooccurring.find(it.index()));
            for key in [hash_shape(inference, &shapes, result), group as u64] {
                let first = *first_sites.entry((specialization.function, key)).or_insert(site);
                has_merged |= self.merge_sites(specialization.function, site, first);
            }
        }
        has_merged
    }
}

/// Hashes the classes of each object and of what it holds, to a depth of `SHAPE_DEPTH`.
fn compute_shapes(inference: &InferenceResult) -> IdVec<ObjectId, u64> {
    let objects = &inference.types.objects;
    let mut shapes: IdVec<ObjectId, u64> = filled_table(objects.len(), 0);
    for _ in 0..SHAPE_DEPTH {
        let refined = objects.iter_enumerated().map(|(id, object)| {
            let class = FixedState::default().hash_one((object.decl(), object.ty.classes()));
            iter_field_types(inference, id).fold(class, |hash, ty| {
                FixedState::default().hash_one((hash, hash_shape(inference, &shapes, ty)))
            })
        });
        shapes = refined.collect();
    }
    shapes
}

fn hash_shape(inference: &InferenceResult, shapes: &IdVec<ObjectId, u64>, ty: Ty) -> u64 {
    let mut members: SmallVec<u64, 4> =
        inference.types.get_objects(ty).iter().map(|&id| shapes[id]).collect();
    members.sort_unstable();
    members.dedup();
    FixedState::default().hash_one((ty.classes(), &members[..]))
}
