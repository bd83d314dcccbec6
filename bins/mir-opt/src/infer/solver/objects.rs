//! Creates abstract objects, tracks their contents, and propagates the consequences when one
//! escapes or is converted to a string.

use foldhash::HashMap;
use ny_lir::id::{IdVec, filled_table};
use nyrt::layout::ClassId;

use super::{InstLocation, Solver, get_escape_var};
use crate::hir::{DeclId, DeclKind, FieldSet, FnId, Selector};
use crate::infer::classes::mask;
use crate::infer::columns::MapVars;
use crate::infer::result::{RUNTIME_RETAINED_VAR, collect_element_vars, get_summary_element_var};
use crate::infer::specialization::{CallSite, SpecializationId};
use crate::infer::ty::Ty;
use crate::infer::type_table::{AbstractObjectKind, AllocationSite, ObjectId, TypeVarId};

/// The maximum number of objects that one declaration is split into.
const MAX_OBJECTS_PER_DECL: usize = 24;

/// The allocations of one declaration that have been analysed so far.
#[derive(Clone, Default)]
struct AllocationStats {
    first_site: Option<AllocationSite>,
    object_count: usize,
}

/// The state about abstract objects that is needed only during solving.
pub(super) struct AbstractHeap {
    allocation_stats: IdVec<DeclId, AllocationStats>,
    containers: HashMap<(SpecializationId, InstLocation, ClassId, u8), ObjectId>,
    /// Caches the definite-assignment analysis of each `New` of a box.
    nullable_fields: HashMap<(FnId, InstLocation), FieldSet>,
    class_count: u32,
    /// The program may convert any escaped instance to a string.
    are_escaped_stringified: bool,
}

impl AbstractHeap {
    pub fn new(decl_count: usize) -> Self {
        Self {
            allocation_stats: filled_table(decl_count, AllocationStats::default()),
            containers: HashMap::default(),
            nullable_fields: HashMap::default(),
            class_count: 0,
            are_escaped_stringified: false,
        }
    }
}

impl Solver<'_> {
    /// Returns the join of the element types of the containers in `ty`, and makes the current
    /// specialization depend on them.
    pub(super) fn read_element_type(&mut self, ty: Ty) -> Ty {
        collect_element_vars(&self.result.types, ty).into_iter().fold(Ty::NEVER, |union, var| {
            let element = self.read_var(var);
            self.result.types.join(union, element)
        })
    }

    pub(super) fn store_element_type(&mut self, container: Ty, element: Ty) {
        for var in collect_element_vars(&self.result.types, container) {
            self.join_into(element.widen_char_to_string(), var);
        }
        let element = element.widen_char_to_string();
        self.join_into_map_vars(element, container, MapVars::computed_key_value_var);
    }

    pub(super) fn intern_unsplit_instance(&mut self, decl: DeclId, shared: bool) -> ObjectId {
        self.intern_instance(decl, shared, AllocationSite::for_unsplit_decl(decl))
    }

    pub(super) fn get_current_id(&self) -> SpecializationId {
        self.current
            .expect("an instruction is analysed only within a specialization")
            .specialization
    }

    fn get_allocation_site(&self, location: InstLocation) -> AllocationSite {
        self.result.get_allocation_site(CallSite { caller: self.get_current_id(), location })
    }

    fn intern_instance_at(&mut self, decl: DeclId, location: InstLocation) -> ObjectId {
        let site = self.get_allocation_site(location);
        let stats = &mut self.heap.allocation_stats[decl];
        self.result.has_multiple_sites[decl] |= *stats.first_site.get_or_insert(site) != site;
        let site = self.splits.find_representative_site(decl, site);
        if stats.object_count < MAX_OBJECTS_PER_DECL
            || self.result.instances.contains_key(&(decl, false, site))
        {
            self.intern_instance(decl, false, site)
        } else {
            self.intern_unsplit_instance(decl, false)
        }
    }

    fn intern_instance(&mut self, decl: DeclId, shared: bool, site: AllocationSite) -> ObjectId {
        if let Some(&existing) = self.result.instances.get(&(decl, shared, site)) {
            return existing;
        }
        let first_field_var = self.allocate_vars(self.result.program.decls[decl].fields.len());
        let class_index = self.heap.class_count;
        let kind = AbstractObjectKind::Instance { decl, shared, class_index, first_field_var };
        let object = self.result.types.add_object(kind, site);
        self.heap.allocation_stats[decl].object_count += 1;
        self.heap.class_count += 1;
        self.result.instances.insert((decl, shared, site), object);
        self.widen_shared_heap_instance(object, decl);
        if shared && self.result.program.decls[decl].kind == DeclKind::Box {
            let nullable = if self.result.is_dynamic {
                FieldSet::ALL
            } else {
                self.result.program.decls[decl].nullable_static_fields
            };
            self.add_null_to_fields(object, decl, nullable);
        }
        object
    }

    /// Returns the type of a new box. A field includes null if it can be read before it is set.
    pub(super) fn infer_new_box(
        &mut self,
        decl: DeclId,
        function: FnId,
        location: InstLocation,
    ) -> Ty {
        let object = self.intern_instance_at(decl, location);
        let nullable =
            *self.heap.nullable_fields.entry((function, location)).or_insert_with(|| {
                if self.result.is_dynamic {
                    return FieldSet::ALL;
                }
                let program = &mut self.result.program;
                let body = program.functions[function].clone();
                program.find_nullable_fields(&body, location.block, location.index as usize, decl)
            });
        self.add_null_to_fields(object, decl, nullable);
        self.result.types.objects[object].ty
    }

    /// Returns the type of a new record, variant or closure, whose `fields` are all initialised.
    pub(super) fn infer_new_aggregate(
        &mut self,
        decl: DeclId,
        fields: &[Ty],
        location: InstLocation,
    ) -> Ty {
        let object = self.intern_instance_at(decl, location);
        for (index, &field) in fields.iter().enumerate() {
            self.join_into(field, self.result.types.objects[object].field_var(index));
        }
        self.result.types.objects[object].ty
    }

    pub(super) fn infer_new_container(&mut self, class: ClassId, location: InstLocation) -> Ty {
        self.infer_nested_container(class, location, 0)
    }

    /// Returns the container that the instruction at `location` allocates inside `depth` others. Each
    /// depth has its own object, so that an array of arrays does not appear to contain itself.
    pub(super) fn infer_nested_container(
        &mut self,
        class: ClassId,
        location: InstLocation,
        depth: u8,
    ) -> Ty {
        let key = (self.get_current_id(), location, class, depth);
        let object = self.heap.containers.get(&key).copied().unwrap_or_else(|| {
            let element_var = self.allocate_vars(MapVars::count_container_vars(class));
            let kind = AbstractObjectKind::Container { class, element_var };
            let site = self.get_allocation_site(location);
            let object = self.result.types.add_object(kind, site);
            self.heap.containers.insert(key, object);
            object
        });
        self.result.types.objects[object].ty
    }

    fn add_null_to_fields(&mut self, object: ObjectId, decl: DeclId, fields: FieldSet) {
        let field_count = self.result.program.decls[decl].fields.len();
        for index in (0..field_count).filter(|&index| fields.contains(index)) {
            self.join_into(Ty::NULL, self.result.types.objects[object].field_var(index));
        }
    }

    /// Accounts for a value of unknown type that the runtime has built, or retained and returned:
    /// the arrays and maps in it may hold anything.
    pub(super) fn allow_unknown_values(&mut self) {
        self.join_into(Ty::ANY, RUNTIME_RETAINED_VAR);
        for class in [ClassId::ARRAY, ClassId::MAP] {
            self.join_into(Ty::ANY, get_summary_element_var(class));
        }
    }

    /// Records that the program may convert a value of type `ty` to a string.
    pub(super) fn mark_stringified(&mut self, ty: Ty) {
        let types = &self.result.types;
        let is_unmarked = |&id: &ObjectId| !types.objects[id].is_stringified;
        if ty.bits() & mask::BOX != 0 || types.get_objects(ty).iter().any(is_unmarked) {
            self.newly_stringified.push(ty);
        }
    }

    /// Propagates pending escapes and stringifications until none remains.
    pub(super) fn propagate_object_flags(&mut self) {
        loop {
            if let Some(object) = self.result.types.newly_escaped.pop() {
                self.propagate_escape(object);
            } else if let Some(ty) = self.newly_stringified.pop() {
                self.propagate_stringification(ty);
            } else {
                return;
            }
        }
    }

    fn propagate_escape(&mut self, object: ObjectId) {
        match self.result.types.objects[object].kind {
            AbstractObjectKind::Instance { decl, .. } => {
                self.result.escaped_instances[decl].push(object);
                self.enqueue_dependents(get_escape_var(decl));
                if self.heap.are_escaped_stringified {
                    self.mark_object_stringified(object);
                }
            }
            // An escaped container shares its element type with all the others of its class.
            AbstractObjectKind::Container { class, element_var } => {
                let summary_var = get_summary_element_var(class);
                self.result.types.objects[object].kind =
                    AbstractObjectKind::Container { class, element_var: summary_var };
                self.join_into(self.result.var_types[element_var], summary_var);
                self.enqueue_dependents(element_var);
                if self.var_states[element_var].is_stringified {
                    self.mark_var_stringified(summary_var);
                }
            }
        }
    }

    fn propagate_stringification(&mut self, ty: Ty) {
        for var in collect_element_vars(&self.result.types, Ty::from_bits(ty.bits())) {
            self.mark_var_stringified(var);
        }
        for object in self.result.types.clone_objects(ty) {
            self.mark_object_stringified(object);
        }
        if ty.has_escaped_instances()
            && !std::mem::replace(&mut self.heap.are_escaped_stringified, true)
        {
            let escaped: Vec<_> = self.result.escaped_instances.iter().flatten().copied().collect();
            for object in escaped {
                self.mark_object_stringified(object);
            }
        }
    }

    fn mark_object_stringified(&mut self, id: ObjectId) {
        if std::mem::replace(&mut self.result.types.objects[id].is_stringified, true) {
            return;
        }
        let (object, decls) = (self.result.types.objects[id], &self.result.program.decls);
        match object.decl() {
            None => self.mark_var_stringified(object.field_var(0)),
            Some(decl) if decls[decl].is_value_type() => {
                for index in 0..decls[decl].fields.len() {
                    self.mark_var_stringified(object.field_var(index));
                }
            }
            Some(decl) if decls.find_to_string_method(decl).is_some() => {
                let callback = self.specialize_callback(Selector::ToString, &[object.ty]);
                self.result.hooks.to_string = Some(callback);
                self.mark_var_stringified(self.result.specializations[callback].result_var);
            }
            Some(_) => {}
        }
    }

    fn mark_var_stringified(&mut self, var: TypeVarId) {
        if !std::mem::replace(&mut self.var_states[var].is_stringified, true) {
            self.newly_stringified.push(self.result.var_types[var]);
        }
    }
}
