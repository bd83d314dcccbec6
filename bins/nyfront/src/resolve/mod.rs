//! Builds the table of definitions and references, before any code is lowered.
//!
//! `walk` visits each body once and binds the names of locals. Every other name waits until the
//! walk has found the globals that top-level code declares by assignment; `nonlocal` then binds it.
//! `startup` derives from the references what the set-up of static boxes can reach.
//!
//! A name is identified by its file and its span. This pass reports misuse of locals. A name
//! without a definition may still be a built-in, so lowering reports those.

mod checks;
mod index;
mod locals;
mod nonlocal;
mod outer_writes;
mod outline;
mod startup;
mod table;
mod walk;

use foldhash::{HashMap, HashSet};
use mir_schema::Name as MirName;

use crate::collector::DiagnosticCollector;
use crate::declare::{AssignedGlobals, BoxId, Definition, FunctionId, Program};
use crate::lints::name_uses::NameUses;
use crate::modules::{FileId, ROOT};
use crate::options::Options;
use crate::source::Span;
use crate::syntax::ast::{Expr, Function, Ident};
use crate::syntax::symbol::Sym;
pub use index::{NameIndex, NameLocation};
pub use outline::{Symbol, SymbolKind};
use table::{ReferenceTable, Target};
pub use walk::{expand_pipeline_stage, make_result_binding};

/// An index into [`Resolution::locals`].
pub type LocalId = usize;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BindingKind {
    Local,
    Parameter,
    EditParameter,
    /// Bound by a pattern or a `catch`.
    Pattern,
    LoopVariable,
}

pub struct LocalInfo {
    pub name: Ident,
    pub file: FileId,
    pub kind: BindingKind,
    pub is_captured: bool,
    /// The variable is written after its declaration.
    pub is_reassigned: bool,
    pub is_read: bool,
}

impl LocalInfo {
    /// Returns `true` if closures must share the variable instead of copying its value.
    pub fn needs_cell(&self) -> bool {
        self.is_captured && self.is_reassigned
    }
}

/// Consecutive local functions that refer to themselves or to a later one of the group.
pub struct RecursiveGroup<'a> {
    pub functions: Vec<&'a Function<'a>>,
    /// The locals that the functions refer to and do not declare, including those of `functions`.
    pub captures: Vec<LocalId>,
    pub captures_receiver: bool,
}

/// How the program itself refers to the root file's function `main`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum MainUse {
    #[default]
    Unused,
    /// From a function, a method or a closure, which may or may not run.
    Indirect,
    /// From a top-level statement.
    Direct,
}

/// A `global` whose initializer the set-up of a static box may need before its statement runs.
pub struct LazyGlobal<'a> {
    pub field: MirName,
    pub file: FileId,
    pub name: Ident,
    pub initializer: &'a Expr<'a>,
}

#[derive(Default)]
pub struct Resolution<'a> {
    /// The table of each file.
    references: Vec<ReferenceTable>,
    pub locals: Vec<LocalInfo>,
    pub recursive_groups: Vec<RecursiveGroup<'a>>,
    /// For each function of a recursive group, the index of the group.
    group_indices: HashMap<LocalId, usize>,
    pub assigned_globals: AssignedGlobals,
    /// The field, file and first assignment of each global that top-level code declares by
    /// assigning it.
    pub implicit_globals: Vec<(MirName, FileId, Ident)>,
    pub expression_statements: Vec<(FileId, Span)>,
    /// Empty without [`Options::name_index`].
    member_names: Vec<NameLocation>,
    /// The names in contract clauses that are not declared, imported or built in, sorted by position.
    undefined_names: Vec<(FileId, Ident)>,
    pub main_use: MainUse,
    pub lazy_globals: Vec<LazyGlobal<'a>>,
    /// The references to `lazy_globals` that may run while static boxes are set up.
    pub early_references: HashSet<(FileId, Span)>,
    /// The program has a `catch`, `cleanup` or `fini` block, so code may run after an error.
    pub has_handlers: bool,
    /// Such a block may run while static boxes are set up.
    pub has_handlers_in_setup: bool,
}

impl<'a> Resolution<'a> {
    /// Returns the local that `name` declares or refers to.
    #[inline]
    pub fn find_local(&self, file: FileId, name: Ident) -> Option<LocalId> {
        match self.references[file].find_target(name)? {
            Target::Local(id) => Some(id),
            Target::Definition(_) | Target::Undefined => None,
        }
    }

    /// Returns the declaration that `name` refers to, unless it is a local or a built-in.
    pub fn find_definition(&self, file: FileId, name: Ident) -> Option<Definition> {
        match self.references[file].find_target(name)? {
            Target::Definition(definition) => Some(definition),
            Target::Local(_) | Target::Undefined => None,
        }
    }

    /// Returns the names in the contract clause at `range` that have no meaning.
    pub fn list_undefined_names(&self, file: FileId, range: Span) -> impl Iterator<Item = Ident> {
        let find_index = |offset: u32| {
            self.undefined_names.partition_point(|it| (it.0, it.1.span.start) < (file, offset))
        };
        self.undefined_names[find_index(range.start)..find_index(range.end)].iter().map(|it| it.1)
    }

    /// Returns the recursive group that contains the local function `name`.
    pub fn find_recursive_group(&self, file: FileId, name: Ident) -> Option<&RecursiveGroup<'a>> {
        let index = self.group_indices.get(&self.find_local(file, name)?)?;
        Some(&self.recursive_groups[*index])
    }
}

/// A unit of code in the reachability analysis. A closure belongs to the body that contains it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Body {
    TopLevel,
    GlobalInitializer(MirName),
    Function(FunctionId),
    /// The field initializers, `birth_once` properties and static blocks of a box.
    Setup(BoxId),
    /// The `birth` methods and the invariants of a box.
    Construction(BoxId),
    /// The methods and properties with this name, in all boxes.
    Member(Sym),
    /// The expressions in the declaration of a record.
    Record(usize),
}

struct Resolver<'r, 'a> {
    program: &'r Program<'r, 'a>,
    options: &'r Options,
    diagnostics: &'r mut DiagnosticCollector,
    resolution: Resolution<'a>,
    file: FileId,
    current_box: Option<BoxId>,
    body: Body,
    /// The current code is a contract clause.
    is_in_clause: bool,
    scopes: locals::Scopes,
    pending_references: Vec<nonlocal::PendingReference>,
    outer_writes: outer_writes::OuterWrites,
    name_uses: NameUses,
    /// The current function has a `return` with a value other than null.
    returns_value: bool,

    startup: startup::StartupGraph<'a>,
}

pub fn resolve_program<'a>(
    program: &Program<'_, 'a>,
    options: &Options,
    diagnostics: &mut DiagnosticCollector,
) -> Resolution<'a> {
    let references = program.module_graph.files.iter().map(|_| ReferenceTable::default()).collect();
    let mut resolver = Resolver {
        program,
        options,
        diagnostics,
        resolution: Resolution { references, ..Resolution::default() },
        file: ROOT,
        current_box: None,
        body: Body::TopLevel,
        is_in_clause: false,
        scopes: locals::Scopes::new(program.symbols.count()),
        pending_references: Vec::new(),
        outer_writes: outer_writes::OuterWrites::default(),
        name_uses: NameUses::new(program),
        returns_value: false,
        startup: startup::StartupGraph::new(program),
    };
    resolver.visit_program();
    resolver.bind_pending_references();
    resolver.check_named_transforms();
    resolver.analyze_startup();
    let Resolver { resolution, name_uses, diagnostics, .. } = resolver;
    let globals = resolution.implicit_globals.iter().map(|&(_, file, name)| (file, name));
    name_uses.emit_warnings(
        program,
        globals,
        resolution.locals.iter().map(|it| it.name.sym),
        diagnostics,
    );
    resolution
}

impl Resolver<'_, '_> {
    fn index_member_name(&mut self, name: Ident) {
        if self.options.name_index {
            self.resolution.member_names.push(NameLocation { file: self.file, span: name.span });
        }
    }

    /// Adds `name` to the table of the current file, and returns its index there.
    fn add_reference(&mut self, name: Ident, target: Target) -> usize {
        self.resolution.references[self.file].insert(name, target)
    }
}
