//! Partitions containers into alias classes. Containers of different classes never occur in the
//! same type, so a write to one cannot change the other.

use ny_lir::AliasClass;
use ny_lir::id::IdVec;
use nyrt::layout::ClassId;
use petgraph::unionfind::UnionFind;

use super::classes::mask;
use super::result::InferenceResult;
use super::ty::Ty;
use super::type_table::{ObjectId, TypeTable};

pub struct AliasClasses(IdVec<ObjectId, AliasClass>);

impl AliasClasses {
    pub fn new(inference: &InferenceResult) -> Self {
        let objects = &inference.types.objects;
        // The extra element represents all the escaped containers.
        let escaped = objects.len();
        let mut partition = UnionFind::<usize>::new(escaped + 1);
        for list in inference.types.iter_object_lists() {
            let mut containers = list.iter().filter(|&&id| objects[id].is_container());
            let Some(&first) = containers.next() else { continue };
            containers.for_each(|other| _ = partition.union(first.index(), other.index()));
            if objects[first].has_escaped {
                partition.union(first.index(), escaped);
            }
        }
        let mut classes_by_root = vec![None; escaped + 1];
        classes_by_root[partition.find(escaped)] = Some(AliasClass::ESCAPED);
        let mut class_count = 0;
        let classes = objects.iter_enumerated().map(|(id, object)| {
            if !object.is_container() {
                return AliasClass::ESCAPED;
            }
            *classes_by_root[partition.find(id.index())].get_or_insert_with(|| {
                class_count += 1;
                AliasClass(class_count)
            })
        });
        Self(classes.collect())
    }

    /// Returns the alias class of the containers in `ty`, or `None` if `ty` has both escaped
    /// containers and containers of another alias class.
    pub fn get_alias_class(&self, types: &TypeTable, ty: Ty) -> Option<AliasClass> {
        let object_classes = types.get_objects(ty).iter().map(|&id| self.0[id]);
        let class = object_classes.max().unwrap_or(AliasClass::ESCAPED);
        let has_escaped = ty.bits() & (mask::of(ClassId::ARRAY) | mask::of(ClassId::MAP)) != 0;
        (!has_escaped || class == AliasClass::ESCAPED).then_some(class)
    }
}
