//! Assigns a run-time class to each abstract instance, with slots chosen by the types of its
//! fields. A field that can hold only one value needs no slot.

use foldhash::{HashMap, HashSet};
use mir_schema::mir::PluginBox;
use mir_schema::{Interner, Name};
use ny_lir::id::IdVec;
use ny_lir::{AliasClass, Field, Repr, TagSet, ValueInfo};
use nyrt::layout::ClassId;
use nyrt::metadata::{self, Class, ClassKind, ProgramMetadata, Slot, SlotKind};

use crate::hir::DeclKind;
use crate::infer::{
    AbstractObjectKind, AliasClasses, InferenceResult, ObjectId, PointsToGraph, Ty, TypeTable, mask,
};

const HEADER_SIZE: u32 = size_of::<nyrt::layout::Header>() as u32;
const MAX_CLASSES: usize = 65_000;
const _: () = assert!(ClassId::FIRST_USER.0 as usize + MAX_CLASSES <= u16::MAX as usize);

/// The program has more classes than the class id in an object header can distinguish.
#[derive(Debug, thiserror::Error)]
#[error(
    "the program uses more than {MAX_CLASSES} boxes, enum variants, closures and captured variables"
)]
pub struct TooManyClassesError;

pub struct ClassLayout {
    pub name: String,
    pub slots: Vec<Field>,
    /// The type of each slot.
    pub slot_types: Vec<ValueInfo>,
    /// Its `New` initialises every slot to zero, and stores assign the fields afterwards.
    pub is_zero_initialised: bool,
    /// The program can observe the deallocation of an instance, or of an object reachable from one.
    pub is_observable: bool,
    /// Instances are immutable, and are compared by content.
    pub is_value_type: bool,
}

pub struct Layouts {
    /// For each instance, the slot of each field that has one.
    fields: IdVec<ObjectId, Vec<Option<Field>>>,
    alias_classes: AliasClasses,
}

impl Layouts {
    pub fn new(inference: &InferenceResult) -> Result<Self, TooManyClassesError> {
        let instance_count =
            inference.types().objects.iter().filter(|object| !object.is_container()).count();
        if instance_count > MAX_CLASSES {
            return Err(TooManyClassesError);
        }
        let mut layouts = Self {
            fields: IdVec::with_capacity(inference.types().objects.len()),
            alias_classes: AliasClasses::new(inference),
        };
        let mut aliases = HashMap::default();
        for (id, object) in inference.types().objects.iter_enumerated() {
            let mut fields = Vec::new();
            if let AbstractObjectKind::Instance { decl, .. } = object.kind {
                let decl = &inference.program().decls[decl];
                let mut next_offset = HEADER_SIZE;
                for (index, &(name, _)) in decl.fields.iter().enumerate() {
                    let ty = inference.get_field_type(id, index);
                    let needs_slot =
                        !ty.is_never() && inference.types().get_singleton_value(ty).is_none();
                    // The runtime formats and compares every field of a value type.
                    fields.push((needs_slot || decl.is_value_type()).then(|| {
                        let next_alias = aliases.len() as u32;
                        let (offset, repr) = (next_offset, ty.repr());
                        next_offset += to_slot_kind(repr).size();
                        Field {
                            offset,
                            alias: *aliases.entry(name).or_insert(next_alias),
                            repr,
                            tags: ty.tag_set(),
                        }
                    }));
                }
            }
            layouts.fields.push(fields);
        }
        Ok(layouts)
    }

    pub fn compute_value_info(&self, types: &TypeTable, ty: Ty) -> ValueInfo {
        let info = ValueInfo::new(ty.repr(), ty.tag_set());
        if !ty.may_be(mask::BOX) {
            return info;
        }
        ValueInfo {
            class: types.get_unique_class(ty, mask::BOX),
            alias_class: self.alias_classes.get_alias_class(types, ty),
            ..info
        }
    }

    /// Returns the element type of the arrays of each alias class, except the escaped ones.
    pub fn collect_array_element_types(
        &self,
        inference: &InferenceResult,
    ) -> HashMap<AliasClass, ValueInfo> {
        let (types, mut element_types) = (inference.types(), HashMap::default());
        for (id, object) in types.objects.iter_enumerated() {
            if let AbstractObjectKind::Container { class: ClassId::ARRAY, .. } = object.kind
                && let Some(alias_class) = self.alias_classes.get_alias_class(types, object.ty)
                && alias_class != AliasClass::ESCAPED
            {
                let element = self.compute_value_info(types, inference.get_field_type(id, 0));
                let joined: &mut ValueInfo = element_types.entry(alias_class).or_insert(element);
                if !joined.tags.intersects(TagSet::BOX) {
                    joined.class = element.class;
                } else if element.tags.intersects(TagSet::BOX) && element.class != joined.class {
                    joined.class = None;
                }
                joined.tags = joined.tags.union(element.tags);
            }
        }
        element_types
    }

    pub fn get_field(&self, object: ObjectId, index: usize) -> Option<Field> {
        self.fields[object][index]
    }

    /// Iterates over the slots of `object` in order, each with the index of its field.
    pub fn slots(&self, object: ObjectId) -> impl Iterator<Item = (usize, Field)> {
        self.fields[object].iter().enumerate().filter_map(|(index, field)| Some((index, (*field)?)))
    }

    /// Returns the layout of each class, in the order of class ids.
    pub fn build_class_layouts(
        &self,
        inference: &InferenceResult,
        points_to: &PointsToGraph,
    ) -> Vec<ClassLayout> {
        let program = inference.program();
        let instances = inference
            .types()
            .objects
            .keys()
            .filter_map(|id| Some((id, inference.types().objects[id].decl()?)));
        let build_layout = |(id, decl): (_, crate::hir::DeclId)| ClassLayout {
            name: program.interner.resolve(program.decls[decl].name).to_owned(),
            slots: self.slots(id).map(|(_, field)| field).collect(),
            slot_types: self
                .slots(id)
                .map(|(index, _)| {
                    self.compute_value_info(inference.types(), inference.get_field_type(id, index))
                })
                .collect(),
            is_zero_initialised: program.decls[decl].kind == DeclKind::Box,
            is_value_type: program.decls[decl].is_value_type(),
            is_observable: points_to
                .is_observable(inference.types(), inference.types().objects[id].ty),
        };
        instances.map(build_layout).collect()
    }

    /// Adds the classes to `metadata`, and returns those that have a shared instance.
    /// `written_aliases` holds the alias numbers of the slots that are written after construction.
    pub fn emit_class_metadata(
        &self,
        inference: &InferenceResult,
        points_to: &PointsToGraph,
        written_aliases: &HashSet<u32>,
        plugins: &[PluginBox],
        metadata: &mut ProgramMetadata,
    ) -> Vec<ClassId> {
        let interner = &inference.program().interner;
        let resolve_name = |&name: &Name| interner.resolve(name).to_owned();
        let cyclic_nodes = points_to.find_cyclic_nodes(|object, index| {
            self.get_field(object, index)
                .is_some_and(|field| written_aliases.contains(&field.alias))
        });
        metadata.arrays_may_cycle = cyclic_nodes.contains_builtin_class(inference.types());
        metadata.plugin_methods =
            inference.program().plugin_methods.iter().map(resolve_name).collect();
        let mut static_classes = Vec::new();
        for (id, object) in inference.types().objects.iter_enumerated() {
            let AbstractObjectKind::Instance { decl: origin, shared, .. } = object.kind else {
                continue;
            };
            let decl = &inference.program().decls[origin];
            let slots = self.slots(id).map(|(index, field)| Slot {
                name: resolve_name(&decl.fields[index].0),
                kind: to_slot_kind(field.repr),
                offset: field.offset,
            });
            let slots: Vec<Slot> = slots.collect();
            metadata.classes.push(Class {
                name: resolve_name(&decl.name),
                kind: to_class_kind(decl.kind),
                origin: origin.0,
                type_names: decl.type_names.iter().map(resolve_name).collect(),
                size: slots.last().map_or(HEADER_SIZE, |last| last.offset + last.kind.size()),
                slots,
                has_to_text: object.is_stringified
                    && inference.program().decls.find_to_string_method(origin).is_some(),
                may_cycle: !shared && cyclic_nodes.contains_object(id),
            });
            if shared {
                static_classes.push(object.class_id());
            }
            if let DeclKind::Plugin(index) = decl.kind {
                metadata.plugins.push(build_plugin_metadata(
                    &plugins[index],
                    object.class_id(),
                    interner,
                ));
            }
        }
        static_classes
    }
}

fn build_plugin_metadata(
    plugin: &PluginBox,
    class: ClassId,
    interner: &Interner,
) -> metadata::Plugin {
    metadata::Plugin {
        class,
        name: interner.resolve(plugin.name).to_owned(),
        library: plugin.library.clone(),
        paths: plugin.paths.clone(),
        type_id: plugin.type_id,
        singleton: plugin.singleton,
        methods: plugin
            .methods
            .iter()
            .map(|method| (interner.resolve(method.name).to_owned(), method.id))
            .collect(),
    }
}

fn to_class_kind(kind: DeclKind) -> ClassKind {
    match kind {
        DeclKind::Box => ClassKind::Box,
        DeclKind::Record => ClassKind::Record,
        DeclKind::Variant { has_named_fields, .. } => ClassKind::Variant { has_named_fields },
        DeclKind::Closure { .. } => ClassKind::Closure,
        DeclKind::Plugin(_) => ClassKind::Plugin,
    }
}

fn to_slot_kind(repr: Repr) -> SlotKind {
    match repr {
        Repr::Bool => SlotKind::Bool,
        Repr::Int => SlotKind::Int,
        Repr::Float => SlotKind::Float,
        Repr::Char => SlotKind::Char,
        Repr::Ref => SlotKind::Ref,
        Repr::Dyn => SlotKind::Dyn,
    }
}
