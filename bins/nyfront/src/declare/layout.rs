//! The MIR declarations of boxes, records and enums.

use foldhash::{HashMap, HashSet};
use mir_schema::Name as MirName;
use mir_schema::mir;

use super::boxes::remove_duplicates;
use super::{BoxId, EnumInfo, MethodBody, Program, RecordInfo};
use crate::syntax::ast::{Ident, PropertyKind, TypedName};
use crate::syntax::symbol::{Sym, word};

impl Program<'_, '_> {
    /// Returns the declaration of a box that has only `fields`.
    pub fn make_fields_only_box(name: MirName, fields: Vec<MirName>) -> mir::BoxDecl {
        mir::BoxDecl {
            name,
            display_name: None,
            kind: mir::BoxKind::Box,
            is: Vec::new(),
            fields,
            field_decls: Vec::new(),
            methods: Vec::new(),
            properties: Vec::new(),
            forward_to: None,
            setup: None,
        }
    }

    fn mir_name(&self, sym: Sym) -> MirName {
        self.interner.intern(self.get_symbol_text(sym))
    }

    fn intern_field_names(&self, fields: &[TypedName]) -> Vec<MirName> {
        fields.iter().map(|field| self.mir_name(field.name.sym)).collect()
    }

    fn get_display_name(&self, name: Ident, unique_name: MirName) -> Option<MirName> {
        Some(self.mir_name(name.sym)).filter(|&display_name| display_name != unique_name)
    }

    pub fn build_box_decl(&self, id: BoxId) -> mir::BoxDecl {
        let info = &self.boxes[id];
        let properties = self.collect_properties(id);
        let native_parent_fields =
            info.native_parents.iter().map(|&parent| self.get_native_parent_field(parent));
        let mut decl = Self::make_fields_only_box(info.mir_name, native_parent_fields.collect());
        decl.forward_to = self.find_default_parent(id).map(|it| self.get_native_parent_field(it));
        decl.display_name = self.get_display_name(info.name, info.mir_name);
        decl.setup = info.setup;

        decl.is = self.list_type_names(id);

        // Properties are listed first, so that deduplication removes the fields that they override.
        let mut fields: Vec<Sym> =
            properties.iter().map(|property| property.ast.name.sym).collect();
        let owners = || info.initialization_order.iter().map(|&owner| &self.boxes[owner]);
        fields.extend(owners().flat_map(|owner| &owner.fields).map(|field| field.name.sym));
        for owner in owners() {
            for method in &owner.own_methods {
                if let MethodBody::Declared(function) = method.body {
                    fields.extend(function.receiver_fields);
                }
            }
            fields.extend(
                owner.own_properties.iter().flat_map(|property| property.ast.receiver_fields),
            );
        }
        let fields = remove_duplicates(fields).split_off(properties.len());
        decl.fields.extend(fields.iter().map(|&field| self.mir_name(field)));
        decl.field_decls = self.build_field_decls(id, &fields);

        for property in properties {
            let name = self.mir_name(property.ast.name.sym);
            decl.properties.push(mir::Property { name, getter: property.getter });
            match property.kind {
                PropertyKind::Computed => {}
                PropertyKind::BirthOnce => decl.fields.push(property.value_field),
                PropertyKind::Once => {
                    decl.fields.extend([
                        property.value_field,
                        property.status_field,
                        property.error_field,
                    ]);
                }
            }
        }

        let methods =
            self.iter_lookup_order(id).flat_map(|owner| &owner.own_methods).filter(|method| {
                method.name.sym != word::BIRTH
                    && info.methods[&(method.name.sym, method.arity)] == method.mir_name
            });
        decl.methods = methods
            .map(|method| mir::Method {
                name: self.mir_name(method.name.sym),
                function: method.mir_name,
            })
            .collect();
        decl
    }

    /// Returns the names of the ancestors and interfaces of the box `id`, each as the source spells
    /// it and as MIR does.
    fn list_type_names(&self, id: BoxId) -> Vec<MirName> {
        let mut names = Vec::new();
        for owner in self.iter_lookup_order(id) {
            names.extend([self.mir_name(owner.name.sym), owner.mir_name]);
            for &interface in &owner.interfaces {
                let test = self.resolve_type_test(owner.file, interface);
                names.extend([interface, test.display_name].map(|name| self.mir_name(name)));
                names.extend(test.declared_name);
            }
        }
        let info = &self.boxes[id];
        names.extend(info.native_parents.iter().map(|&parent| self.mir_name(parent)));
        // The first is the box's own display name, which needs no entry.
        remove_duplicates(names).split_off(1)
    }

    /// Returns the most derived annotation of each of `fields` that has one. A field that is weak
    /// in an ancestor stays weak.
    fn build_field_decls(&self, id: BoxId, fields: &[Sym]) -> Vec<mir::FieldDecl> {
        let declared = || self.iter_lookup_order(id).rev().flat_map(|owner| &owner.fields);
        let weak: HashSet<Sym> =
            declared().filter(|field| field.is_weak).map(|field| field.name.sym).collect();
        let annotated: HashMap<Sym, _> = declared()
            .filter(|field| field.is_weak || field.declared_type.is_some())
            .map(|field| (field.name.sym, field))
            .collect();
        let decls =
            fields.iter().filter_map(|name| annotated.get(name)).map(|field| mir::FieldDecl {
                name: self.mir_name(field.name.sym),
                declared_type: field.declared_type.map(|declared_type| {
                    self.interner.intern(&declared_type.to_text(self.symbols))
                }),
                checked_type: None,
                is_weak: weak.contains(&field.name.sym),
            });
        decls.collect()
    }

    pub fn build_record_decl(&self, record: &RecordInfo) -> mir::BoxDecl {
        let display_name = self.get_display_name(record.ast.name, record.mir_name);
        mir::BoxDecl {
            kind: mir::BoxKind::Record,
            display_name,
            is: display_name.map(|_| record.mir_name).into_iter().collect(),
            ..Self::make_fields_only_box(
                record.mir_name,
                self.intern_field_names(record.ast.fields),
            )
        }
    }

    pub fn build_enum_decl(&self, info: &EnumInfo) -> mir::EnumDecl {
        let variants = info.ast.variants.iter().map(|variant| mir::Variant {
            name: self.mir_name(variant.name.sym),
            arity: variant.arity() as u32,
            fields: self.intern_field_names(variant.fields()),
        });
        mir::EnumDecl {
            name: info.mir_name,
            display_name: self.get_display_name(info.ast.name, info.mir_name),
            variants: variants.collect(),
            methods: Vec::new(),
        }
    }
}
