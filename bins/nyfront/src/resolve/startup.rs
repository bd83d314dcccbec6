//! Finds the code that may run while static boxes are set up, which is before any top-level
//! statement. Only that code pays for initializing a `global` on demand.
//!
//! Receiver types are unknown here, so the use of a member reaches every member with its name.

use foldhash::{HashMap, HashSet};
use mir_schema::Name as MirName;

use super::{Body, LazyGlobal, LocalId, Resolver};
use crate::declare::{BoxId, Definition, Item, MethodBody, Program};
use crate::modules::FileId;
use crate::source::Span;
use crate::syntax::symbol::Sym;

/// The methods that the language calls without naming them in the source.
const IMPLICIT_METHODS: [&str; 11] = [
    "toString",
    "str",
    "stringify",
    "get",
    "set",
    "length",
    "is",
    "isOk",
    "getValue",
    "fini",
    "push",
];

enum Use {
    Member(Sym),
    Reference(Definition, FileId, Span),
    Handler,
}

pub(super) struct StartupGraph<'a> {
    /// The static boxes that have a set-up. If there is none, nothing is recorded.
    roots: Vec<BoxId>,
    uses: Vec<(Body, Use)>,
    /// The first initializer of each `global`. It is `None` if it cannot run outside its statement,
    /// because it uses a top-level local or leaves top-level code.
    initializers: HashMap<MirName, Option<LazyGlobal<'a>>>,
    /// The first local that the current initializer may declare.
    first_initializer_local: LocalId,
}

impl<'a> StartupGraph<'a> {
    pub fn new(program: &Program) -> Self {
        let roots = program.list_static_boxes_with_setup();
        Self {
            roots,
            uses: Vec::new(),
            initializers: HashMap::default(),
            first_initializer_local: 0,
        }
    }

    #[inline]
    fn record_use(&mut self, body: Body, usage: Use) {
        if !self.roots.is_empty() {
            self.uses.push((body, usage));
        }
    }

    pub fn record_member_use(&mut self, body: Body, name: Sym) {
        self.record_use(body, Use::Member(name));
    }

    pub fn record_reference(&mut self, body: Body, target: Definition, file: FileId, span: Span) {
        self.record_use(body, Use::Reference(target, file, span));
    }

    pub fn record_handler(&mut self, body: Body) {
        self.record_use(body, Use::Handler);
    }

    /// Registers `global`. Returns `false` if an earlier statement already initializes it.
    pub fn begin_initializer(&mut self, global: LazyGlobal<'a>, first_local: LocalId) -> bool {
        self.first_initializer_local = first_local;
        let is_first = !self.initializers.contains_key(&global.field);
        self.initializers.entry(global.field).or_insert(Some(global));
        is_first
    }

    #[inline]
    pub fn record_local_use(&mut self, body: Body, id: LocalId) {
        if id < self.first_initializer_local {
            self.pin_initializer(body);
        }
    }

    /// Records that `body`, if it is an initializer, can run only as part of its statement.
    pub fn pin_initializer(&mut self, body: Body) {
        if let Body::GlobalInitializer(field) = body {
            self.initializers.insert(field, None);
        }
    }
}

impl Resolver<'_, '_> {
    pub(super) fn analyze_startup(&mut self) {
        let (program, graph, resolution) = (self.program, &mut self.startup, &mut self.resolution);
        if graph.roots.is_empty() || (graph.initializers.is_empty() && !resolution.has_handlers) {
            return;
        }
        let mut uses: HashMap<Body, Vec<Use>> = HashMap::default();
        for (body, usage) in graph.uses.drain(..) {
            uses.entry(body).or_default().push(usage);
        }
        let is_implicit = |body: &Body| matches!(*body, Body::Member(name) if IMPLICIT_METHODS.contains(&program.get_symbol_text(name)));
        let mut worklist: Vec<Body> = uses.keys().copied().filter(is_implicit).collect();
        for method in program.boxes.iter().flat_map(|info| &info.own_methods) {
            if let MethodBody::Delegated { field, method: target } = method.body {
                let forwarded = [Use::Member(field), Use::Member(target)];
                uses.entry(Body::Member(method.name.sym)).or_default().extend(forwarded);
                worklist.extend(Some(Body::Member(method.name.sym)).filter(is_implicit));
            }
        }
        let ancestors = graph.roots.iter().flat_map(|&id| &program.boxes[id].lookup_order);
        worklist.extend(ancestors.map(|&id| Body::Setup(id)));
        let mut lazy_fields = HashSet::default();
        while let Some(body) = worklist.pop() {
            for usage in uses.remove(&body).unwrap_or_default() {
                let (definition, file, span) = match usage {
                    Use::Reference(definition, file, span) => (definition, file, span),
                    Use::Member(name) => {
                        worklist.push(Body::Member(name));
                        continue;
                    }
                    Use::Handler => {
                        resolution.has_handlers_in_setup = true;
                        continue;
                    }
                };
                match definition {
                    Definition::Function(id) => worklist.push(Body::Function(id)),
                    Definition::Item(Item::Record(id)) => worklist.push(Body::Record(id)),
                    Definition::Item(Item::Box(id)) => {
                        for &owner in &program.boxes[id].lookup_order {
                            let constructors = program.boxes[owner].name.sym.constructor_names();
                            worklist.extend(constructors.map(Body::Member));
                            worklist.extend([Body::Setup(owner), Body::Construction(owner)]);
                        }
                    }
                    Definition::Item(Item::Global(field))
                        if let Some(Some(_)) = graph.initializers.get(&field) =>
                    {
                        lazy_fields.insert(field);
                        resolution.early_references.insert((file, span));
                        worklist.push(Body::GlobalInitializer(field));
                    }
                    Definition::Item(_) | Definition::Module(_) => {}
                }
            }
        }
        let lazy_globals = program.globals.iter().filter(|&field| lazy_fields.contains(field));
        resolution.lazy_globals =
            lazy_globals.filter_map(|field| graph.initializers.remove(field)?).collect();
    }
}
