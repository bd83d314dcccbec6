//! Computes the ancestors, methods, properties and constructors of each box.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use mir_schema::Name as MirName;

use super::{BoxId, Item, Program};
use crate::collector::DiagnosticCollector;
use crate::diagnostic::Diagnostic;
use crate::modules::FileId;
use crate::syntax::MAX_NESTING;
use crate::syntax::ast::{self, BoxKind, Ident, ItemKind, MemberKind, PropertyKind};
use crate::syntax::symbol::{Sym, word};

pub struct BoxInfo<'a> {
    pub name: Ident,
    pub mir_name: MirName,
    pub file: FileId,
    pub kind: BoxKind,
    pub is_sync: bool,
    pub fields: Vec<&'a ast::Field<'a>>,
    pub static_blocks: Vec<ast::Block<'a>>,
    /// The invariants that this box declares, excluding inherited ones.
    pub invariants: Vec<ast::Expr<'a>>,
    pub type_parameters: &'a [ast::Type<'a>],
    pub interfaces: Vec<Sym>,
    pub(super) parent_names: Vec<Ident>,
    constructed_parents: Vec<Sym>,
    /// The methods in the box body, then the extension methods, each with its file.
    declared_methods: Vec<(FileId, &'a ast::Function<'a>)>,
    declared_properties: Vec<&'a ast::Property<'a>>,
    delegations: Vec<Delegation>,
    pub own_methods: Vec<MethodInfo<'a>>,
    pub own_properties: Vec<PropertyInfo<'a>>,
    /// This box, then its ancestors depth first.
    pub lookup_order: Vec<BoxId>,
    /// The same boxes, each after its parents.
    pub initialization_order: Vec<BoxId>,
    /// The ancestors that the program does not declare: built-in and plugin boxes.
    pub native_parents: Vec<Sym>,
    /// Own and inherited methods, by name and argument count.
    pub methods: HashMap<(Sym, usize), MirName>,
    /// The arity and function of each constructor, in order of precedence.
    pub constructors: Vec<(usize, MirName)>,
    /// The function that runs the field initializers of this box, but not those of its ancestors.
    pub field_initializer: Option<MirName>,
    /// The function that runs all field initializers and `birth_once` properties.
    pub initializer: Option<MirName>,
    pub setup: Option<MirName>,
}

/// A method `exposed_name` that calls `method` on the value of `field`.
struct Delegation {
    field: Sym,
    method: Sym,
    exposed_name: Ident,
}

pub struct MethodInfo<'a> {
    pub name: Ident,
    pub arity: usize,
    pub mir_name: MirName,
    pub file: FileId,
    pub body: MethodBody<'a>,
}

pub enum MethodBody<'a> {
    Declared(&'a ast::Function<'a>),
    Delegated { field: Sym, method: Sym },
}

pub struct PropertyInfo<'a> {
    pub kind: PropertyKind,
    pub ast: &'a ast::Function<'a>,
    /// The function that runs `ast`. For a computed property it is `getter`, which a read calls.
    pub compute_function: MirName,
    pub getter: MirName,
    /// The hidden fields of a `once` property: the cached value; the status (null before the first
    /// evaluation, then whether it succeeded); and the error that it raised.
    pub value_field: MirName,
    pub status_field: MirName,
    pub error_field: MirName,
}

impl<'a> BoxInfo<'a> {
    pub(super) fn merge_declaration(&mut self, declaration: &ast::BoxDecl<'a>) {
        self.is_sync |= declaration.keyword.sym == word::SYNC;
        for member in declaration.iter_members() {
            match member.kind {
                MemberKind::Field(field) => self.fields.push(field),
                MemberKind::FieldList(_, fields) => self.fields.extend(fields),
                MemberKind::Method(method) => self.declared_methods.push((self.file, method)),
                MemberKind::Property(property) => self.declared_properties.push(property),
                MemberKind::StaticBlock(block) => self.static_blocks.push(block),
                MemberKind::Invariant(clause) => self.invariants.push(*clause),
                MemberKind::Delegate(field, methods) => {
                    self.delegations.extend(methods.iter().map(|exposed| Delegation {
                        field: field.sym,
                        method: exposed.method.sym,
                        exposed_name: exposed.alias.unwrap_or(exposed.method),
                    }));
                }
                MemberKind::Rune(_)
                | MemberKind::Group(..)
                | MemberKind::MethodSignature(..)
                | MemberKind::Transition(_)
                | MemberKind::Error => {}
            }
        }
        self.type_parameters = declaration.type_parameters.unwrap_or(self.type_parameters);
        self.parent_names.extend(declaration.parents);
        self.interfaces.extend(declaration.interfaces.iter().map(|it| it.name.sym));
        self.constructed_parents.extend(declaration.constructed_parents);
    }

    pub fn find_constructor(&self, arity: usize) -> Option<MirName> {
        self.constructors.iter().find(|constructor| constructor.0 == arity).map(|found| found.1)
    }

    fn own_constructors(&self) -> impl Iterator<Item = &MethodInfo<'a>> {
        let named = |name| self.own_methods.iter().filter(move |method| method.name.sym == name);
        self.name.sym.constructor_names().into_iter().flat_map(named)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum VisitState {
    Unvisited,
    InProgress,
    /// Carries the length of the longest chain of ancestors.
    Done(usize),
}

impl<'a> Program<'_, 'a> {
    pub(super) fn add_box(&mut self, file: FileId, name: Ident, kind: BoxKind) -> BoxId {
        let mir_name = self.make_unique_type_name(name.sym);
        self.boxes.push(BoxInfo {
            name,
            mir_name,
            file,
            kind,
            is_sync: false,
            fields: Vec::new(),
            static_blocks: Vec::new(),
            invariants: Vec::new(),
            type_parameters: &[],
            interfaces: Vec::new(),
            parent_names: Vec::new(),
            constructed_parents: Vec::new(),
            declared_methods: Vec::new(),
            declared_properties: Vec::new(),
            delegations: Vec::new(),
            own_methods: Vec::new(),
            own_properties: Vec::new(),
            lookup_order: Vec::new(),
            initialization_order: Vec::new(),
            native_parents: Vec::new(),
            methods: HashMap::default(),
            constructors: Vec::new(),
            field_initializer: None,
            initializer: None,
            setup: None,
        });
        self.boxes.len() - 1
    }

    /// Returns the MIR name `Owner.member`.
    fn make_member_name(&self, owner: &BoxInfo, member: std::fmt::Arguments) -> MirName {
        self.interner.intern(&format!("{}.{member}", self.interner.resolve(owner.mir_name)))
    }

    /// Returns the hidden field that stores the instance of the built-in or plugin box `parent`.
    pub fn get_native_parent_field(&self, parent: Sym) -> MirName {
        self.interner.intern(&format!("<parent {}>", self.get_symbol_text(parent)))
    }

    pub(super) fn complete_boxes(&mut self, diagnostics: &mut DiagnosticCollector) {
        let delegated_arities = self.compute_delegated_arities();
        for id in 0..self.boxes.len() {
            self.declare_methods(id, &delegated_arities, diagnostics);
            self.declare_properties(id, diagnostics);
        }
        let mut visit_states = vec![VisitState::Unvisited; self.boxes.len()];
        for id in 0..self.boxes.len() {
            self.resolve_inheritance(id, 0, &mut visit_states, diagnostics);
        }
    }

    pub(super) fn attach_extensions(&mut self, diagnostics: &mut DiagnosticCollector) {
        for &file in &self.module_graph.load_order {
            for item in self.module_graph.files[file].ast.items {
                let ItemKind::Extension(owner, method) = item.kind else { continue };
                let id = match self.find_item(file, owner.sym) {
                    Some(Item::Box(id)) => id,
                    Some(_) => {
                        let message = format!("`{}` is not a box", self.get_symbol_text(owner.sym));
                        self.module_graph.emit_diagnostic(
                            diagnostics,
                            file,
                            owner.span,
                            Diagnostic::error(message),
                        );
                        continue;
                    }
                    None => {
                        let id = self.add_box(file, owner, BoxKind::Static);
                        self.declare_item(file, owner, Item::Box(id));
                        id
                    }
                };
                self.boxes[id].declared_methods.push((file, method));
            }
        }
    }

    /// Returns, for each name that a `delegate` exposes, the argument counts of its possible calls.
    fn compute_delegated_arities(&self) -> HashMap<Sym, BTreeSet<usize>> {
        let mut targets: HashMap<Sym, Vec<Sym>> = HashMap::default();
        for delegation in self.boxes.iter().flat_map(|info| &info.delegations) {
            targets.entry(delegation.exposed_name.sym).or_default().push(delegation.method);
        }
        let mut arities: HashMap<Sym, BTreeSet<usize>> = HashMap::default();
        if targets.is_empty() {
            return arities;
        }
        // Indexing, `?` and string conversion call methods implicitly.
        let mut calls = vec![(word::GET, 1), (word::SET, 2)];
        calls.extend(targets.keys().map(|&exposed| (exposed, 0)));
        calls.extend(
            self.module_graph.files.iter().flat_map(|module| &module.ast.summary.method_calls),
        );
        while let Some((name, arity)) = calls.pop() {
            if let Some(methods) = targets.get(&name)
                && arities.entry(name).or_default().insert(arity)
            {
                calls.extend(methods.iter().map(|&method| (method, arity)));
            }
        }
        arities
    }

    fn declare_methods(
        &mut self,
        id: BoxId,
        arities: &HashMap<Sym, BTreeSet<usize>>,
        diagnostics: &mut DiagnosticCollector,
    ) {
        let declared = std::mem::take(&mut self.boxes[id].declared_methods);
        let info = &self.boxes[id];
        let method = |file, name: Ident, arity, body| {
            let mir_name = self
                .make_member_name(info, format_args!("{}/{arity}", self.get_symbol_text(name.sym)));
            MethodInfo { name, arity, mir_name, file, body }
        };
        let mut methods: Vec<_> =
            (self.remove_redeclared_functions(declared, diagnostics).into_iter())
                .map(|(file, ast)| method(file, ast.name, ast.arity(), MethodBody::Declared(ast)))
                .collect();
        let mut method_names: HashSet<Sym> = HashSet::default();
        for &Delegation { field, method: target, exposed_name: exposed } in &info.delegations {
            if method_names.is_empty() {
                method_names.extend(methods.iter().map(|method| method.name.sym));
            }
            if !method_names.insert(exposed.sym) {
                let name = self.get_symbol_text(exposed.sym);
                let error = Diagnostic::error(format!("this box already has a method `{name}`"))
                    .help("expose it under another name with `as`");
                self.module_graph.emit_diagnostic(diagnostics, info.file, exposed.span, error);
                continue;
            }
            methods.extend(arities[&exposed.sym].iter().map(|&arity| {
                let body = MethodBody::Delegated { field, method: target };
                method(info.file, exposed, arity, body)
            }));
        }
        self.boxes[id].own_methods = methods;
    }

    fn declare_properties(&mut self, id: BoxId, diagnostics: &mut DiagnosticCollector) {
        let info = &self.boxes[id];
        let mut properties = Vec::new();
        let mut seen = HashSet::default();
        for property in info.declared_properties.iter().rev() {
            let (kind, ast) = (property.kind.unwrap_or(PropertyKind::Computed), &property.getter);
            if !seen.insert(ast.name.sym) {
                self.warn_duplicate(info.file, ast.name, diagnostics);
                continue;
            }
            let make_hidden_name = |role| {
                self.make_member_name(
                    info,
                    format_args!("<{role} {}>", self.get_symbol_text(ast.name.sym)),
                )
            };
            let getter = make_hidden_name("get");
            properties.push(PropertyInfo {
                kind,
                ast,
                getter,
                compute_function: if kind == PropertyKind::Computed {
                    getter
                } else {
                    make_hidden_name("compute")
                },
                value_field: make_hidden_name("value"),
                status_field: make_hidden_name("outcome"),
                error_field: make_hidden_name("error"),
            });
        }
        properties.reverse();
        self.boxes[id].own_properties = properties;
    }

    /// Resolves the ancestors of the box `id`, parents first, and returns the length of its longest
    /// chain of ancestors.
    fn resolve_inheritance(
        &mut self,
        id: BoxId,
        depth: usize,
        visit_states: &mut [VisitState],
        diagnostics: &mut DiagnosticCollector,
    ) -> usize {
        if let VisitState::Done(height) = visit_states[id] {
            return height;
        }
        visit_states[id] = VisitState::InProgress;
        let file = self.boxes[id].file;
        let (mut lookup_order, mut initialization_order, mut native_parents) =
            (vec![id], Vec::new(), Vec::new());
        let mut height = 0;
        for name in std::mem::take(&mut self.boxes[id].parent_names) {
            let text = self.get_symbol_text(name.sym);
            let message = match self.find_item(file, name.sym) {
                None => {
                    native_parents.push(name.sym);
                    continue;
                }
                Some(Item::Box(parent)) if visit_states[parent] == VisitState::InProgress => {
                    format!("`{text}` is its own ancestor")
                }
                Some(Item::Box(parent)) => {
                    let parent_height = (depth < MAX_NESTING).then(|| {
                        self.resolve_inheritance(parent, depth + 1, visit_states, diagnostics)
                    });
                    if let Some(parent_height) =
                        parent_height.filter(|&parent_height| parent_height < MAX_NESTING)
                    {
                        height = height.max(parent_height + 1);
                        lookup_order.extend(&self.boxes[parent].lookup_order);
                        initialization_order.extend(&self.boxes[parent].initialization_order);
                        native_parents.extend(&self.boxes[parent].native_parents);
                        continue;
                    }
                    format!("this chain of parents is more than {MAX_NESTING} long")
                }
                Some(_) => format!("`{text}` is not a box, so it cannot be a parent"),
            };
            self.module_graph.emit_diagnostic(
                diagnostics,
                file,
                name.span,
                Diagnostic::error(message),
            );
        }
        initialization_order.push(id);
        let info = &mut self.boxes[id];
        info.lookup_order = remove_duplicates(lookup_order);
        info.initialization_order = remove_duplicates(initialization_order);
        info.native_parents = remove_duplicates(native_parents);
        self.flatten_inherited_members(id);
        visit_states[id] = VisitState::Done(height);
        height
    }

    fn flatten_inherited_members(&mut self, id: BoxId) {
        let info = &self.boxes[id];
        let inherited = self.iter_lookup_order(id).rev().flat_map(|owner| &owner.own_methods);
        let methods =
            inherited.map(|method| ((method.name.sym, method.arity), method.mir_name)).collect();
        let make_generated_name =
            |role| Some(self.make_member_name(info, format_args!("<{role}>")));
        let has_initializers = info.fields.iter().any(|field| field.initializer.is_some());
        let field_initializer = if has_initializers { make_generated_name("fields") } else { None };
        let ancestors =
            self.iter_lookup_order(id).skip(1).filter_map(|ancestor| ancestor.field_initializer);
        let initializers: Vec<MirName> = ancestors.chain(field_initializer).collect();
        let has_birth_once = self
            .collect_properties(id)
            .iter()
            .any(|property| property.kind == PropertyKind::BirthOnce);
        let initializer = if initializers.len() > 1 || has_birth_once {
            make_generated_name("init")
        } else {
            initializers.first().copied()
        };
        let needs_setup = !info.static_blocks.is_empty() || !info.native_parents.is_empty();
        let setup = if needs_setup { make_generated_name("setup") } else { initializer };
        let constructor_owner =
            self.iter_lookup_order(id).find(|owner| owner.own_constructors().next().is_some());
        let constructors = constructor_owner.into_iter().flat_map(BoxInfo::own_constructors);
        let constructors = constructors.map(|method| (method.arity, method.mir_name)).collect();
        let info = &mut self.boxes[id];
        info.constructors = constructors;
        (info.methods, info.field_initializer) = (methods, field_initializer);
        (info.initializer, info.setup) = (initializer, setup);
    }

    /// Returns the box `id` and its ancestors, in lookup order.
    pub fn iter_lookup_order(&self, id: BoxId) -> impl DoubleEndedIterator<Item = &BoxInfo<'a>> {
        self.boxes[id].lookup_order.iter().map(|&owner| &self.boxes[owner])
    }

    /// Returns the properties of the box `id` that no member of a descendant overrides, parents
    /// first.
    pub fn collect_properties(&self, id: BoxId) -> Vec<&PropertyInfo<'a>> {
        if self.iter_lookup_order(id).all(|owner| owner.own_properties.is_empty()) {
            return Vec::new();
        }
        let mut visible_getters = HashMap::default();
        for owner in self.iter_lookup_order(id).rev() {
            visible_getters.extend(owner.fields.iter().map(|field| (field.name.sym, None)));
            visible_getters.extend(
                owner.own_properties.iter().map(|own| (own.ast.name.sym, Some(own.getter))),
            );
        }
        let all = self.boxes[id]
            .initialization_order
            .iter()
            .flat_map(|&owner| &self.boxes[owner].own_properties);
        all.filter(|property| visible_getters[&property.ast.name.sym] == Some(property.getter))
            .collect()
    }

    /// Returns `true` if the box `id` or an ancestor calls `from Parent.birth(..)` on the native
    /// `parent`.
    pub fn constructs_parent(&self, id: BoxId, parent: Sym) -> bool {
        self.iter_lookup_order(id).any(|owner| owner.constructed_parents.contains(&parent))
    }
}

pub(super) fn remove_duplicates<T: Copy + Eq + std::hash::Hash>(mut list: Vec<T>) -> Vec<T> {
    if list.len() > 1 {
        let mut seen = HashSet::with_capacity_and_hasher(list.len(), Default::default());
        list.retain(|&element| seen.insert(element));
    }
    list
}
