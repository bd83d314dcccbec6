//! The classes that a program declares: boxes, records, enum variants, closures
//! and plugin boxes.

use foldhash::{HashMap, HashSet};
use mir_schema::mir::{self, BoxKind};
use mir_schema::{Interner, Name};
use ny_lir::id::{IdVec, define_id};
use ny_semantics::IntegerRange;

use super::checks::{CheckedType, CheckedTypeId};
use super::{Check, FieldSet, FnId};

define_id!(DeclId, "decl");

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DeclKind {
    Box,
    Record,
    Variant {
        enum_name: Name,
        tag: u32,
        has_named_fields: bool,
    },
    /// Its fields are the captures, which the function takes as leading parameters.
    Closure {
        function: FnId,
        arity: u32,
        /// It is the body of a task: it ignores its one argument, and stores its result in the future
        /// that is its last field.
        is_task: bool,
    },
    /// An index into the module's plugin boxes.
    Plugin(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldConstraint {
    Unconstrained,
    /// Holds the check of a value that is neither null nor already a weak reference.
    Weak(Option<Check>),
    /// The range of a `declared_type`.
    Range(IntegerRange),
    Checked(Check),
}

pub struct Decl {
    /// The name that appears when an instance is converted to a string.
    pub name: Name,
    pub kind: DeclKind,
    /// The names for which `is` returns true, starting with the type name.
    pub type_names: Vec<Name>,
    /// The fields of a box end with [`HIDDEN_FIELD_COUNT`] fields that the optimiser adds.
    pub fields: Vec<(Name, FieldConstraint)>,
    pub forward_to: Option<Name>,
    pub setup: Option<FnId>,
    /// The fields of the shared instance that can be read before they are assigned.
    pub nullable_static_fields: FieldSet,
}

/// The hidden fields are the side table of undeclared fields and the initialisation flag.
pub const HIDDEN_FIELD_COUNT: usize = 2;

impl Decl {
    fn new(
        name: Name,
        kind: DeclKind,
        type_name: Name,
        fields: impl Iterator<Item = Name>,
    ) -> Self {
        let fields = fields.map(|field| (field, FieldConstraint::Unconstrained)).collect();
        Self {
            name,
            kind,
            type_names: vec![type_name],
            fields,
            forward_to: None,
            setup: None,
            nullable_static_fields: FieldSet::ALL,
        }
    }

    /// Returns the check of the strong field `index`.
    pub fn get_field_check(&self, index: usize) -> Option<Check> {
        match self.fields[index].1 {
            FieldConstraint::Checked(check) => Some(check),
            _ => None,
        }
    }

    /// Returns `true` if equality and string conversion are structural.
    pub fn is_value_type(&self) -> bool {
        matches!(self.kind, DeclKind::Record | DeclKind::Variant { .. })
    }
}

/// The names that the optimiser treats specially.
pub struct WellKnownNames {
    pub side_table: Name,
    pub init_started: Name,
    /// The field that holds a constant table.
    pub table: Name,
    /// The type name of every closure.
    pub function_type: Name,
    pub fini: Name,
    pub substring: Name,
    pub to_string_methods: [Name; 3],
}

pub struct Decls {
    pub all: IdVec<DeclId, Decl>,
    pub names: WellKnownNames,
    pub checked_types: IdVec<CheckedTypeId, CheckedType>,
    /// The names that some `field_set` writes.
    pub written_field_names: HashSet<Name>,
    methods: HashMap<(DeclId, Name, u32), FnId>,
    getters: HashMap<(DeclId, Name), FnId>,
    property_names: HashSet<Name>,
    field_indices: HashMap<(DeclId, Name), u32>,
    /// For each name, the classes that have it as a member name or a type name.
    classes_by_name: HashMap<Name, Vec<DeclId>>,
    /// The classes that may accept a call of any method name.
    open_classes: Vec<DeclId>,
}

impl std::ops::Index<DeclId> for Decls {
    type Output = Decl;

    fn index(&self, id: DeclId) -> &Decl {
        &self.all[id]
    }
}

/// Returns the id and the parameter count of a function.
pub(super) type FunctionLookup<'a> = &'a dyn Fn(Name) -> (FnId, usize);

impl Decls {
    pub(super) fn new(interner: &Interner) -> Self {
        Self {
            all: IdVec::new(),
            names: WellKnownNames {
                side_table: Name::SIDE_TABLE,
                init_started: Name::SETUP_BEGUN,
                table: interner.intern("<table>"),
                function_type: interner.intern("FunctionBox"),
                fini: interner.intern("fini"),
                substring: interner.intern("substring"),
                to_string_methods: ["toString", "str", "stringify"]
                    .map(|name| interner.intern(name)),
            },
            checked_types: IdVec::new(),
            written_field_names: HashSet::default(),
            methods: HashMap::default(),
            getters: HashMap::default(),
            property_names: HashSet::default(),
            field_indices: HashMap::default(),
            classes_by_name: HashMap::default(),
            open_classes: Vec::new(),
        }
    }

    pub fn find_method(&self, decl: DeclId, name: Name, arity: u32) -> Option<FnId> {
        self.methods.get(&(decl, name, arity)).copied()
    }

    pub fn find_getter(&self, decl: DeclId, name: Name) -> Option<FnId> {
        self.getters.get(&(decl, name)).copied()
    }

    /// Iterates over the names of the fields and properties of `decl` and of its methods, each with
    /// whether it is a method.
    pub fn iter_member_names(&self, decl: DeclId) -> impl Iterator<Item = (Name, bool)> {
        let methods = self.methods.keys().filter(move |key| key.0 == decl).map(|key| (key.1, true));
        let getters = self.getters.keys().filter(move |key| key.0 == decl).map(|key| key.1);
        self[decl]
            .fields
            .iter()
            .map(|field| field.0)
            .chain(getters)
            .map(|name| (name, false))
            .chain(methods)
    }

    /// Returns, for each method and getter, the first class that has it.
    pub fn list_method_owners(&self) -> HashMap<FnId, DeclId> {
        let methods = self.methods.iter().map(|(key, &function)| (function, key.0));
        let mut pairs: Vec<_> =
            methods.chain(self.getters.iter().map(|(key, &function)| (function, key.0))).collect();
        pairs.sort_unstable();
        pairs.into_iter().rev().collect()
    }

    pub fn is_property(&self, name: Name) -> bool {
        self.property_names.contains(&name)
    }

    pub fn find_field_index(&self, decl: DeclId, name: Name) -> Option<u32> {
        self.field_indices.get(&(decl, name)).copied()
    }

    /// Returns the method that converts the box `decl` to a string.
    pub fn find_to_string_method(&self, decl: DeclId) -> Option<FnId> {
        let mut methods =
            self.names.to_string_methods.iter().filter_map(|&name| self.find_method(decl, name, 0));
        methods.next().filter(|_| self[decl].kind == DeclKind::Box)
    }

    pub fn classes_with_name(&self, name: Name) -> &[DeclId] {
        self.classes_by_name.get(&name).map_or(&[], Vec::as_slice)
    }

    pub fn open_classes(&self) -> &[DeclId] {
        &self.open_classes
    }

    pub(super) fn add_box(
        &mut self,
        source: &mir::BoxDecl,
        checked_types: &HashMap<Name, CheckedTypeId>,
        interner: &Interner,
        find: FunctionLookup,
    ) -> DeclId {
        let name = source.display_name.unwrap_or(source.name);
        let kind = if source.kind == BoxKind::Record { DeclKind::Record } else { DeclKind::Box };
        let mut decl = Decl::new(name, kind, name, source.fields.iter().copied());
        decl.type_names.extend(&source.is);
        decl.forward_to = source.forward_to;
        decl.setup = source.setup.map(|function| find(function).0);
        let id = self.add_decl(decl);
        for field in &source.field_decls {
            if let Some(index) = self.find_field_index(id, field.name) {
                let check = field.checked_type.map(|name| Check {
                    expected: checked_types[&name],
                    subject: interner.intern(&format!("field `{}`", interner.resolve(field.name))),
                });
                self.all[id].fields[index as usize].1 = match (kind, check) {
                    (DeclKind::Record, Some(check)) => FieldConstraint::Checked(check),
                    _ => get_field_constraint(field, check, interner),
                };
            }
        }
        self.add_methods(id, &source.methods, find);
        for property in &source.properties {
            self.getters.insert((id, property.name), find(property.getter).0);
            self.index_name(id, property.name);
            self.property_names.insert(property.name);
        }
        id
    }

    /// Adds the variants with consecutive ids, and returns the first id.
    pub(super) fn add_enum(
        &mut self,
        source: &mir::EnumDecl,
        interner: &Interner,
        find: FunctionLookup,
    ) -> DeclId {
        let first = self.all.next_key();
        let display_name = source.display_name.unwrap_or(source.name);
        for (tag, variant) in (0..).zip(&source.variants) {
            let has_named_fields = !variant.fields.is_empty();
            let kind = DeclKind::Variant { enum_name: source.name, tag, has_named_fields };
            let fields = (0..variant.arity as usize).map(|index| {
                variant
                    .fields
                    .get(index)
                    .copied()
                    .unwrap_or_else(|| intern_positional_name(index, interner))
            });
            let id = self.add_decl(Decl::new(
                interner.intern(&format!(
                    "{}::{}",
                    interner.resolve(display_name),
                    interner.resolve(variant.name)
                )),
                kind,
                display_name,
                fields,
            ));
            if source.name != display_name {
                self.all[id].type_names.push(source.name);
                self.index_name(id, source.name);
            }
            self.add_methods(id, &source.methods, find);
        }
        first
    }

    pub fn add_closure(
        &mut self,
        function: FnId,
        capture_count: usize,
        arity: u32,
        is_task: bool,
        interner: &Interner,
    ) -> DeclId {
        let kind = DeclKind::Closure { function, arity, is_task };
        self.add_decl(Decl::new(
            interner.intern("<function>"),
            kind,
            self.names.function_type,
            (0..capture_count).map(|index| intern_positional_name(index, interner)),
        ))
    }

    /// Adds a record that only generated code can access, by field index.
    pub fn add_tuple(&mut self, field_count: usize, interner: &Interner) -> DeclId {
        let name = interner.intern("<tuple>");
        let fields = (0..field_count).map(|index| intern_positional_name(index, interner));
        self.add_decl(Decl::new(name, DeclKind::Record, name, fields))
    }

    pub(super) fn add_plugin(&mut self, name: Name, index: usize) -> DeclId {
        self.add_decl(Decl::new(name, DeclKind::Plugin(index), name, std::iter::empty()))
    }

    /// Adds a box whose shared instance holds one constant table.
    pub(super) fn add_table(&mut self, symbol: Name) -> DeclId {
        let mut decl = Decl::new(symbol, DeclKind::Box, symbol, std::iter::once(self.names.table));
        decl.nullable_static_fields.remove(0);
        self.add_decl(decl)
    }

    fn add_decl(&mut self, mut decl: Decl) -> DeclId {
        let id = self.all.next_key();
        if decl.kind == DeclKind::Box {
            let hidden: [Name; HIDDEN_FIELD_COUNT] =
                [self.names.side_table, self.names.init_started];
            decl.fields.extend(hidden.map(|name| (name, FieldConstraint::Unconstrained)));
        }
        for (index, &(name, _)) in (0..).zip(&decl.fields) {
            self.field_indices.insert((id, name), index);
            self.index_name(id, name);
        }
        decl.type_names.iter().for_each(|&name| self.index_name(id, name));
        if decl.forward_to.is_some() || matches!(decl.kind, DeclKind::Plugin(_)) {
            self.open_classes.push(id);
        }
        self.all.push_and_get_key(decl)
    }

    fn add_methods(&mut self, id: DeclId, methods: &[mir::Method], find: FunctionLookup) {
        for method in methods {
            let (function, param_count) = find(method.function);
            self.methods.insert((id, method.name, param_count as u32 - 1), function);
            self.index_name(id, method.name);
        }
    }

    fn index_name(&mut self, id: DeclId, name: Name) {
        let decls = self.classes_by_name.entry(name).or_default();
        if decls.last() != Some(&id) {
            decls.push(id);
        }
    }
}

/// Returns the name for a field that the source accesses only by `index`.
fn intern_positional_name(index: usize, interner: &Interner) -> Name {
    interner.intern(&format!("<{index}>"))
}

fn get_field_constraint(
    field: &mir::FieldDecl,
    check: Option<Check>,
    interner: &Interner,
) -> FieldConstraint {
    if field.is_weak {
        return FieldConstraint::Weak(check);
    }
    if let Some(check) = check {
        return FieldConstraint::Checked(check);
    }
    match field.declared_type.and_then(|name| IntegerRange::from_type_name(interner.resolve(name)))
    {
        Some(range) if range != IntegerRange::FULL => FieldConstraint::Range(range),
        _ => FieldConstraint::Unconstrained,
    }
}
