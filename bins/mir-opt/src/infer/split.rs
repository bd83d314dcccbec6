//! Splits a declared class into one abstract object for each way in which it is used.
//!
//! A queue that holds Integers at one site and Strings at another would make both dynamic. When the
//! first solution has polymorphic fields, the program is solved again with one object for each site
//! that allocates such a class. Objects of one class that then occur in the same type would only
//! add dispatch, so their sites are merged and the program is solved once more.

use foldhash::HashMap;
use ny_lir::id::{IdVec, filled_table};
use petgraph::unionfind::UnionFind;

use super::classes::mask;
use super::map_query::collect_map_vars;
use super::points_to::PointsToGraph;
use super::result::InferenceResult;
use super::ty::Ty;
use super::type_table::{AbstractObjectKind, AllocationSite, ObjectId};
use crate::hir::DeclId;

/// The splitting decisions that carry over from one run of the solver to the next.
#[derive(Default)]
pub struct ClassSplits {
    /// Empty in the first run.
    is_split: IdVec<DeclId, bool>,
    /// Maps each merged site to the site that it was merged into.
    merged_sites: HashMap<AllocationSite, AllocationSite>,
}

impl ClassSplits {
    /// Returns the site that identifies the object for an allocation of `decl` at `site`.
    pub fn find_representative_site(
        &self,
        decl: DeclId,
        mut site: AllocationSite,
    ) -> AllocationSite {
        if self.is_split.get(decl) != Some(&true) {
            return AllocationSite::for_unsplit_decl(decl);
        }
        while let Some(&parent) = self.merged_sites.get(&site) {
            site = parent;
        }
        site
    }

    /// Splits every class from which a polymorphic field or container is reachable. Returns `true`
    /// if one of them has several allocation sites, so that solving again can gain precision.
    pub fn split_polymorphic_classes(&mut self, inference: &InferenceResult) -> bool {
        let objects = &inference.types.objects;
        let polymorphic = objects.keys().filter(|&id| has_polymorphic_field(inference, id));
        let polymorphic: Vec<Ty> = polymorphic.map(|id| objects[id].ty).collect();
        if polymorphic.is_empty() {
            return false;
        }
        let ancestors =
            PointsToGraph::new(inference).find_ancestors(&inference.types, &polymorphic);
        self.is_split = filled_table(inference.program.decls.all.len(), false);
        let mut is_profitable = false;
        for (id, object) in objects.iter_enumerated() {
            if let AbstractObjectKind::Instance { decl, shared: false, .. } = object.kind
                && ancestors.contains_object(id)
            {
                self.is_split[decl] = true;
                is_profitable |= inference.has_multiple_sites[decl];
            }
        }
        is_profitable
    }

    /// Merges the sites of the objects of one declaration that occur in the same type. Returns
    /// `true` if any site was merged.
    pub fn merge_cooccurring_sites(&mut self, inference: &InferenceResult) -> bool {
        let objects = &inference.types.objects;
        let escaped: Vec<ObjectId> = objects.keys().filter(|&id| objects[id].has_escaped).collect();
        let mut partition = UnionFind::<usize>::new(objects.len());
        let mut first_by_decl = HashMap::default();
        let unions = inference.types.iter_object_lists().filter(|list| list.len() > 1);
        for list in unions.chain([&escaped[..]]) {
            first_by_decl.clear();
            for &id in list {
                if let AbstractObjectKind::Instance { decl, shared: false, .. } = objects[id].kind {
                    partition.union(*first_by_decl.entry(decl).or_insert(id.index()), id.index());
                }
            }
        }
        let previous_count = self.merged_sites.len();
        for (id, object) in objects.iter_enumerated() {
            let root = ObjectId::from(partition.find(id.index()));
            // The site of an unsplit declaration has no context, and is never merged away.
            if id != root && object.site.context_hash != 0 {
                self.merged_sites.insert(object.site, objects[root].site);
            }
        }
        self.merged_sites.len() > previous_count
    }
}

/// Iterates over the field types of an instance or the column types of a map, or yields the element
/// type of another container.
pub fn iter_field_types(inference: &InferenceResult, object: ObjectId) -> impl Iterator<Item = Ty> {
    let InferenceResult { program, types, .. } = inference;
    let map = collect_map_vars(types, types.objects[object].ty).first().and_then(|&(_, map)| map);
    let field_count = types.objects[object]
        .decl()
        .map_or(usize::from(map.is_none()), |decl| program.decls[decl].fields.len());
    let value_vars = map.into_iter().flat_map(|map| inference.columns.iter_value_vars(map));
    let field_types = (0..field_count).map(move |index| inference.get_field_type(object, index));
    field_types.chain(value_vars.map(|var| inference.var_types[var]))
}

/// Returns `true` if a field or the elements of `object` may have several classes besides null.
pub fn has_polymorphic_field(inference: &InferenceResult, object: ObjectId) -> bool {
    let types = &inference.types;
    iter_field_types(inference, object).any(|ty| {
        let bit_count = (ty.widen_char_to_string().bits() & !mask::NULL).count_ones() as usize;
        let member_count = types.get_objects(ty).len() + types.get_opaque_classes(ty).len();
        ty.has_escaped_instances() || bit_count + member_count > 1
    })
}
