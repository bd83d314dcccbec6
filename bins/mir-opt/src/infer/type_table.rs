//! The type lattice: abstract objects, interned member sets, join and restriction.
//!
//! When a join would list too many objects of one kind (declared instances, or containers of one
//! class), those objects *escape*: the type keeps only the bit of their kind, which represents
//! every escaped object of that kind. Member sets are bounded and the objects are finite, so the
//! lattice has finite height.

use foldhash::HashMap;
use ny_lir::Const;
use ny_lir::id::{IdVec, define_id};
use nyrt::layout::ClassId;
use smallvec::SmallVec;

use super::classes::{
    BUILTIN_CLASS_LIMIT, CONTAINER_CLASSES, ClassFilter, ClassMask, iter_mask_classes, mask,
};
use super::ty::{ALL_OPAQUE_SET, EMPTY_SET, FIRST_OPAQUE_SET, Ty};
use crate::hir::DeclId;

define_id!(
    /// An abstract object: all the instances or containers that some allocation sites create.
    ObjectId,
    "object"
);
define_id!(
    /// A type variable: a field, an element type, a parameter or a function result.
    TypeVarId,
    "var"
);

/// The maximum number of objects of one kind that a type lists individually.
const MAX_OBJECTS_PER_KIND: usize = 32;

/// Identifies an allocation site by hashes that are the same in every run of the solver.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AllocationSite {
    /// The hash of the allocating instruction's location.
    pub inst_hash: u64,
    /// The `context_hash` of the allocating specialization. It covers only the `inst_hash` of the
    /// arguments, not their own contexts, so the number of sites is finite.
    pub context_hash: u64,
}

impl AllocationSite {
    /// Returns the site of the single object of a declaration that is not split.
    pub fn for_unsplit_decl(decl: DeclId) -> Self {
        Self { inst_hash: u64::from(decl.0), context_hash: 0 }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum AbstractObjectKind {
    Instance {
        decl: DeclId,
        /// The object is the statically allocated instance of `decl`.
        shared: bool,
        /// Counts from 0 among the instance objects. Each becomes a run-time class.
        class_index: u32,
        /// The fields have consecutive type variables.
        first_field_var: TypeVarId,
    },
    Container {
        class: ClassId,
        element_var: TypeVarId,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct AbstractObject {
    pub kind: AbstractObjectKind,
    /// The type whose only member is this object.
    pub ty: Ty,
    pub site: AllocationSite,
    pub has_escaped: bool,
    /// The program may convert the object to a string.
    pub is_stringified: bool,
}

impl AbstractObject {
    /// The declaration of an instance, or `None` for a container.
    pub fn decl(&self) -> Option<DeclId> {
        match self.kind {
            AbstractObjectKind::Instance { decl, .. } => Some(decl),
            AbstractObjectKind::Container { .. } => None,
        }
    }

    pub fn is_container(&self) -> bool {
        self.decl().is_none()
    }

    /// The run-time class. `Layouts::new` rejects a program whose classes do not fit a `ClassId`.
    pub fn class_id(&self) -> ClassId {
        match self.kind {
            AbstractObjectKind::Instance { class_index, .. } => {
                ClassId(ClassId::FIRST_USER.0 + class_index as u16)
            }
            AbstractObjectKind::Container { class, .. } => class,
        }
    }

    /// The type variable of field `index` of an instance, or of the elements of a container.
    pub fn field_var(&self, index: usize) -> TypeVarId {
        match self.kind {
            AbstractObjectKind::Instance { first_field_var, .. } => {
                (first_field_var.index() + index).into()
            }
            AbstractObjectKind::Container { element_var, .. } => element_var,
        }
    }
}

type ObjectList = SmallVec<ObjectId, 6>;

/// Both lists are sorted and free of duplicates.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct MemberSet {
    objects: ObjectList,
    opaque_classes: SmallVec<ClassId, 4>,
}

pub struct TypeTable {
    pub objects: IdVec<ObjectId, AbstractObject>,
    /// The objects whose escape the solver has not yet propagated.
    pub(super) newly_escaped: Vec<ObjectId>,
    sets: Vec<MemberSet>,
    /// The index in `sets` of each set with several members.
    set_ids: HashMap<MemberSet, u32>,
    join_cache: HashMap<(Ty, Ty), Ty>,
}

impl TypeTable {
    pub(super) fn new() -> Self {
        let builtin_classes = ClassId::BUILTIN.iter().copied();
        let opaque_classes = builtin_classes.filter(|&class| mask::of(class) == mask::OPAQUE);
        let mut sets = vec![MemberSet::default(); FIRST_OPAQUE_SET as usize + BUILTIN_CLASS_LIMIT];
        for class in opaque_classes {
            sets[ALL_OPAQUE_SET as usize].opaque_classes.push(class);
            sets[Ty::from_class(class).set as usize].opaque_classes.push(class);
        }
        Self {
            objects: IdVec::new(),
            newly_escaped: Vec::new(),
            set_ids: HashMap::from_iter([(sets[ALL_OPAQUE_SET as usize].clone(), ALL_OPAQUE_SET)]),
            sets,
            join_cache: HashMap::default(),
        }
    }

    /// Returns a copy in which every existing [`Ty`] has the same meaning.
    pub(super) fn clone_without_cache(&self) -> Self {
        Self {
            objects: self.objects.clone(),
            newly_escaped: Vec::new(),
            sets: self.sets.clone(),
            set_ids: self.set_ids.clone(),
            join_cache: HashMap::default(),
        }
    }

    pub(super) fn add_object(
        &mut self,
        kind: AbstractObjectKind,
        site: AllocationSite,
    ) -> ObjectId {
        let id = self.objects.next_key();
        let member_classes = match kind {
            AbstractObjectKind::Instance { .. } => mask::DECLARED,
            AbstractObjectKind::Container { class, .. } => mask::of(class),
        };
        let ty = Ty { bits: 0, member_classes, set: self.sets.len() as u32 };
        self.sets.push(MemberSet { objects: [id].into(), ..MemberSet::default() });
        let object = AbstractObject { kind, ty, site, has_escaped: false, is_stringified: false };
        self.objects.push_and_get_key(object)
    }

    /// Returns the abstract objects that `ty` lists, in ascending order.
    pub fn get_objects(&self, ty: Ty) -> &[ObjectId] {
        &self.sets[ty.set as usize].objects
    }

    /// Returns [`Self::get_objects`] as a list that does not borrow the table.
    pub(super) fn clone_objects(&self, ty: Ty) -> ObjectList {
        self.get_objects(ty).into()
    }

    /// Returns the opaque classes that `ty` includes, in ascending order.
    pub(super) fn get_opaque_classes(&self, ty: Ty) -> &[ClassId] {
        &self.sets[ty.set as usize].opaque_classes
    }

    /// Iterates over every built-in class that a value of type `ty` may have.
    pub fn iter_builtin_classes(&self, ty: Ty) -> impl Iterator<Item = ClassId> {
        iter_mask_classes(ty.classes()).chain(self.get_opaque_classes(ty).iter().copied())
    }

    /// Iterates over the object lists of all the types that have been interned.
    pub(super) fn iter_object_lists(&self) -> impl Iterator<Item = &[ObjectId]> {
        self.sets.iter().map(|set| set.objects.as_slice())
    }

    /// Returns the object that `ty` consists of, if it includes nothing else.
    pub fn get_unique_object(&self, ty: Ty) -> Option<ObjectId> {
        match self.get_objects(ty) {
            &[object] if ty == self.objects[object].ty => Some(object),
            _ => None,
        }
    }

    /// Returns the class of the values of `ty` that are within `classes`, if they share one.
    pub fn get_unique_class(&self, ty: Ty, classes: ClassMask) -> Option<ClassId> {
        if ty.may_be(classes & mask::DECLARED) {
            let &[object] = self.get_objects(ty) else { return None };
            let is_unique = ty.classes() & classes == mask::DECLARED && !ty.has_escaped_instances();
            return is_unique.then(|| self.objects[object].class_id());
        }
        let mut candidates =
            self.iter_builtin_classes(ty).filter(|&class| mask::of(class) & classes != 0);
        candidates.next().filter(|_| candidates.next().is_none())
    }

    /// Returns the value of `ty`, if it has exactly one: null or a shared instance.
    pub fn get_singleton_value(&self, ty: Ty) -> Option<Const> {
        if ty.bits != 0 {
            return (ty == Ty::NULL).then_some(Const::Null);
        }
        let object = &self.objects[self.get_unique_object(ty)?];
        matches!(object.kind, AbstractObjectKind::Instance { shared: true, .. })
            .then(|| Const::Static(object.class_id()))
    }

    /// Returns the least upper bound of `a` and `b`. The objects that it absorbs escape.
    #[inline]
    pub fn join(&mut self, a: Ty, b: Ty) -> Ty {
        if a == b {
            return a;
        }
        let mut bits = a.bits | b.bits;
        if bits & mask::STRING != 0 {
            bits &= !mask::CHAR;
        }
        let member_classes = a.member_classes | b.member_classes;
        let has_one_set = a.set == b.set || a.set == EMPTY_SET || b.set == EMPTY_SET;
        if has_one_set && member_classes & bits == 0 {
            return Ty { bits, member_classes, set: a.set.max(b.set) };
        }
        self.join_sets(bits, a, b)
    }

    fn join_sets(&mut self, mut bits: ClassMask, a: Ty, b: Ty) -> Ty {
        if let Some(&cached) = self.join_cache.get(&(a, b)) {
            return cached;
        }
        let mut objects = merge_sorted(self.get_objects(a), self.get_objects(b));
        if objects.len() > MAX_OBJECTS_PER_KIND {
            let container_kinds = CONTAINER_CLASSES.iter().map(|&class| mask::of(class));
            for kind in container_kinds.chain([mask::DECLARED]) {
                let count = objects.iter().filter(|&&id| self.objects[id].ty.may_be(kind)).count();
                if count > MAX_OBJECTS_PER_KIND {
                    bits |= kind;
                }
            }
        }
        objects.retain(|&id| {
            let object = &mut self.objects[id];
            let is_absorbed = object.ty.may_be(bits);
            if is_absorbed && !std::mem::replace(&mut object.has_escaped, true) {
                self.newly_escaped.push(id);
            }
            !is_absorbed
        });
        let opaque_classes = merge_sorted(self.get_opaque_classes(a), self.get_opaque_classes(b));
        let joined = self.intern_type(bits, MemberSet { objects, opaque_classes });
        self.join_cache.insert((a, b), joined);
        joined
    }

    /// Returns `true` if `filter` accepts some value of type `ty`.
    pub fn may_match(&self, ty: Ty, filter: ClassFilter) -> bool {
        match filter {
            ClassFilter::Mask(classes) => ty.may_be(classes),
            ClassFilter::Opaque(class) => self.get_opaque_classes(ty).binary_search(&class).is_ok(),
        }
    }

    /// Returns the subset of `ty` that `filter` accepts.
    #[inline]
    pub fn restrict_to_classes(&mut self, ty: Ty, filter: impl Into<ClassFilter>) -> Ty {
        match filter.into() {
            ClassFilter::Mask(classes) if ty.member_classes & !classes == 0 => {
                Ty { bits: ty.bits & classes, ..ty }
            }
            ClassFilter::Mask(classes) if ty.member_classes & classes == 0 => {
                Ty::from_bits(ty.bits & classes)
            }
            ClassFilter::Mask(classes) => self.restrict_members(ty, classes),
            filter @ ClassFilter::Opaque(class) if self.may_match(ty, filter) => {
                Ty::from_class(class)
            }
            ClassFilter::Opaque(_) => Ty::NEVER,
        }
    }

    /// Returns the subset of `ty` that `filter` rejects.
    pub fn exclude_classes(&mut self, ty: Ty, filter: impl Into<ClassFilter>) -> Ty {
        match filter.into() {
            ClassFilter::Mask(classes) => self.restrict_to_classes(ty, !classes),
            ClassFilter::Opaque(excluded) => {
                let mut members = self.sets[ty.set as usize].clone();
                members.opaque_classes.retain(|&class| class != excluded);
                self.intern_type(ty.bits, members)
            }
        }
    }

    fn restrict_members(&mut self, ty: Ty, classes: ClassMask) -> Ty {
        let mut members = self.sets[ty.set as usize].clone();
        members.objects.retain(|&id| self.objects[id].ty.may_be(classes));
        if classes & mask::OPAQUE == 0 {
            members.opaque_classes.clear();
        }
        self.intern_type(ty.bits & classes, members)
    }

    fn intern_type(&mut self, bits: ClassMask, members: MemberSet) -> Ty {
        match (&members.objects[..], &members.opaque_classes[..]) {
            ([], []) => Ty::from_bits(bits),
            (&[object], []) => Ty { bits, ..self.objects[object].ty },
            ([], &[class]) => Ty { bits, ..Ty::from_class(class) },
            (objects, opaque_classes) => {
                let opaque = if opaque_classes.is_empty() { 0 } else { mask::OPAQUE };
                let member_classes = objects
                    .iter()
                    .fold(opaque, |classes, &id| classes | self.objects[id].ty.member_classes);
                let set = *self.set_ids.entry(members).or_insert_with_key(|members| {
                    self.sets.push(members.clone());
                    self.sets.len() as u32 - 1
                });
                Ty { bits, member_classes, set }
            }
        }
    }
}

/// Returns the union of two sorted lists.
fn merge_sorted<T: Copy + Ord, const N: usize>(a: &[T], b: &[T]) -> SmallVec<T, N> {
    let mut union: SmallVec<T, N> = a.iter().chain(b).copied().collect();
    union.sort_unstable();
    union.dedup();
    union
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add_array(types: &mut TypeTable) -> ObjectId {
        let kind =
            AbstractObjectKind::Container { class: ClassId::ARRAY, element_var: TypeVarId(0) };
        types.add_object(kind, AllocationSite::default())
    }

    fn join_all(types: &mut TypeTable, parts: impl IntoIterator<Item = Ty>) -> Ty {
        parts.into_iter().fold(Ty::NEVER, |union, part| types.join(union, part))
    }

    #[test]
    fn unions_of_opaque_classes_are_exact() {
        let mut types = TypeTable::new();
        let array = add_array(&mut types);
        let array_type = types.objects[array].ty;
        let [file, regex] = [ClassId::FILE, ClassId::REGEX].map(Ty::from_class);
        let union = join_all(&mut types, [regex, Ty::NULL, array_type, file]);
        assert_eq!(union, join_all(&mut types, [file, array_type, regex, Ty::NULL]));
        assert_eq!(
            types.iter_builtin_classes(union).collect::<Vec<_>>(),
            [ClassId::NULL, ClassId::ARRAY, ClassId::FILE, ClassId::REGEX]
        );

        let [is_file, is_path] = [ClassId::FILE, ClassId::PATH].map(ClassFilter::from_class);
        assert_eq!(types.restrict_to_classes(union, is_file), file);
        assert_eq!(types.restrict_to_classes(union, is_path), Ty::NEVER);
        assert_eq!(types.restrict_to_classes(union, mask::of(ClassId::ARRAY)), array_type);
        let remainder = join_all(&mut types, [regex, Ty::NULL, array_type]);
        assert_eq!(types.exclude_classes(union, is_file), remainder);
        assert!(file.is_within(is_file) && !union.is_within(is_file));
    }

    #[test]
    fn the_join_of_all_classes_is_any() {
        let mut types = TypeTable::new();
        let builtin_types = ClassId::BUILTIN.iter().rev().map(|&class| Ty::from_class(class));
        let all_types = builtin_types.chain([Ty::from_bits(mask::DECLARED)]);
        assert_eq!(join_all(&mut types, all_types), Ty::ANY);
    }

    #[test]
    fn objects_escape_only_above_the_limit() {
        let mut types = TypeTable::new();
        let arrays: Vec<_> = (0..=MAX_OBJECTS_PER_KIND).map(|_| add_array(&mut types)).collect();
        let array_types: Vec<_> = arrays.iter().map(|&id| types.objects[id].ty).collect();
        let at_limit = join_all(&mut types, array_types[1..].iter().copied());
        assert_eq!(types.get_objects(at_limit), &arrays[1..]);
        assert_eq!(types.newly_escaped, []);

        assert_eq!(types.join(at_limit, array_types[0]), Ty::from_class(ClassId::ARRAY));
        assert_eq!(types.newly_escaped, arrays);
    }
}
