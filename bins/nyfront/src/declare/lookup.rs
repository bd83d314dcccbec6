//! Resolves a name that is not a local to its nearest definition.
//!
//! Every file sees every declaration. Candidates are ranked by [`ImportDistance`]; at one distance,
//! the file loaded last wins. Between candidates from one file, [`CandidateKind`] decides.
//!
//! Invariant: a name that a file, its imports or the built-ins define means the same in every
//! program that contains the file.
//!
//! The inputs of the REPL rank as one file, in which the last declaration wins. An input ranks the
//! files after its *horizon* as not imported, except for their functions.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};
use mir_schema::Name as MirName;
use smallvec::SmallVec;

use super::Program;
use crate::builtins;
use crate::modules::{FileId, ModuleGraph, ROOT};
use crate::syntax::symbol::{Sym, word};

pub type BoxId = usize;
pub type EnumId = usize;
pub type FunctionId = usize;

pub const OPTION: EnumId = 0;
pub const RESULT: EnumId = 1;

/// A named declaration other than a function or a module alias.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Item {
    Box(BoxId),
    Record(usize),
    Enum(EnumId),
    Table(usize),
    Brand,
    /// A field of the box that stores the globals.
    Global(MirName),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Definition {
    Item(Item),
    Function(FunctionId),
    /// The file that an import alias names.
    Module(FileId),
}

impl Definition {
    pub fn as_item(self) -> Option<Item> {
        if let Self::Item(item) = self { Some(item) } else { None }
    }
}

/// The syntactic context of a name, which selects the kinds of definition that are candidates.
#[derive(Clone, Copy)]
pub enum LookupContext<'g> {
    /// A type, as after `new`: items.
    Type,
    /// An assignment target or a receiver: items and assigned globals.
    Variable(&'g AssignedGlobals),
    /// A value or a callee: as `Variable`, and the functions of `arity` (`None` for any).
    Value { globals: &'g AssignedGlobals, arity: Option<usize> },
    /// A callee that is not a variable: the functions of `arity`.
    Function { arity: usize },
    /// The `a` of `new a.B()`: module aliases.
    Module,
    /// The `a` of the expression `a.B`: module aliases and items.
    Qualifier,
}

/// Breaks ties between candidates from the same file. A later variant takes precedence.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum CandidateKind {
    Function,
    Item,
    AssignedGlobal,
    Module,
}

/// How a referring file reaches a definition. A later variant wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ImportDistance {
    NotImported,
    Builtin,
    IndirectImport,
    DirectImport,
    SameFile,
}

/// The rank of a declaring file, as seen from a referring file. The greatest wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ResolutionPriority {
    distance: ImportDistance,
    pub load_position: usize,
}

impl ResolutionPriority {
    pub const BUILTIN: Self = Self { distance: ImportDistance::Builtin, load_position: 0 };

    /// Returns `true` for the referring file itself, and for any that it imports at any depth.
    pub fn is_imported(self) -> bool {
        self > Self::BUILTIN
    }
}

/// The field of each global that ranks as a declaration of a file because that file assigns it.
pub type AssignedGlobals = Namespace<MirName>;

/// The names that all files declare.
pub struct GlobalScope {
    direct_imports: HashSet<(FileId, FileId)>,
    imports: Vec<Vec<FileId>>,
    /// For each file, whether it imports each other file at any depth. Computed on first use.
    import_closures: Vec<OnceCell<Vec<bool>>>,
    load_positions: Vec<usize>,
    /// For each input of the REPL, its horizon as a load position. Empty for any other program.
    horizons: Vec<Option<usize>>,
    pub items: Namespace<Item>,
    /// Each function with its arity.
    pub functions: Namespace<(FunctionId, usize)>,
    pub modules: Namespace<FileId>,
}

impl GlobalScope {
    pub fn new(graph: &ModuleGraph) -> Self {
        let mut load_positions = vec![0; graph.files.len()];
        let mut direct_imports = HashSet::default();
        for (position, &file) in graph.load_order.iter().enumerate() {
            load_positions[file] = position;
            direct_imports
                .extend(graph.files[file].imports.iter().map(|import| (file, import.file)));
        }
        let (items, functions, modules) = Default::default();
        let mut imports: Vec<Vec<FileId>> = (graph.files.iter())
            .map(|module| module.imports.iter().map(|import| import.file).collect())
            .collect();
        let import_closures = vec![OnceCell::new(); graph.files.len()];
        let mut horizons = Vec::new();
        for &input in graph.inputs.iter().flat_map(|inputs| &inputs.files) {
            horizons.resize(input, None);
            horizons.push(Some(load_positions[input]));
            // The root stands for all inputs as an importer.
            for import in &graph.files[input].imports {
                direct_imports.insert((ROOT, import.file));
                imports[ROOT].push(import.file);
            }
        }
        Self {
            direct_imports,
            imports,
            import_closures,
            load_positions,
            horizons,
            items,
            functions,
            modules,
        }
    }

    /// Moves the horizon of `input` to the file `last_visible`. It is initially `input` itself, so
    /// that a later input cannot change the parents, and so the layout, of a box.
    pub fn set_horizon(&mut self, input: FileId, last_visible: FileId) {
        self.horizons[input] = Some(self.load_positions[last_visible]);
    }

    fn get_horizon(&self, file: FileId) -> Option<usize> {
        self.horizons.get(file).copied().flatten()
    }

    fn compute_import_closure(&self, from: FileId) -> Vec<bool> {
        let (mut is_imported, mut worklist) = (vec![false; self.imports.len()], vec![from]);
        while let Some(file) = worklist.pop() {
            let imports = self.imports[file].iter();
            worklist.extend(imports.filter(|&&it| !std::mem::replace(&mut is_imported[it], true)));
        }
        is_imported
    }

    pub fn get_load_position(&self, file: FileId) -> usize {
        self.load_positions[file]
    }

    pub fn get_priority(&self, from: FileId, declaring_file: FileId) -> ResolutionPriority {
        match self.get_horizon(from) {
            Some(horizon) => self.get_input_priority(horizon, declaring_file),
            None => self.get_import_priority(from, declaring_file),
        }
    }

    fn get_input_priority(&self, horizon: usize, declaring_file: FileId) -> ResolutionPriority {
        let load_position = self.load_positions[declaring_file];
        if load_position > horizon {
            return ResolutionPriority { distance: ImportDistance::NotImported, load_position };
        }
        let is_input = self.get_horizon(declaring_file).is_some();
        self.get_import_priority(if is_input { declaring_file } else { ROOT }, declaring_file)
    }

    fn get_import_priority(&self, from: FileId, declaring_file: FileId) -> ResolutionPriority {
        let get_closure =
            || self.import_closures[from].get_or_init(|| self.compute_import_closure(from));
        let distance = if from == declaring_file {
            ImportDistance::SameFile
        } else if self.direct_imports.contains(&(from, declaring_file)) {
            ImportDistance::DirectImport
        } else if get_closure()[declaring_file] {
            ImportDistance::IndirectImport
        } else {
            ImportDistance::NotImported
        };
        ResolutionPriority { distance, load_position: self.load_positions[declaring_file] }
    }

    /// Returns the nearest declaration of `name` with its rank, as seen from the file `from`. The
    /// only built-ins that it considers are the predefined enums.
    pub fn find_candidate(
        &self,
        from: FileId,
        name: Sym,
        context: LookupContext,
    ) -> Option<(ResolutionPriority, Definition)> {
        let find_item = || {
            let predefined = match name {
                word::OPTION => Some((ResolutionPriority::BUILTIN, Item::Enum(OPTION))),
                word::RESULT => Some((ResolutionPriority::BUILTIN, Item::Enum(RESULT))),
                _ => None,
            };
            let declared = self.find_nearest(&self.items, from, name, |_| true);
            let (priority, item) = declared.into_iter().chain(predefined).max_by_key(|it| it.0)?;
            Some((priority, CandidateKind::Item, Definition::Item(item)))
        };
        let find_assigned_global = |globals: &AssignedGlobals| {
            let (priority, field) = self.find_nearest(globals, from, name, |_| true)?;
            Some((priority, CandidateKind::AssignedGlobal, Definition::Item(Item::Global(field))))
        };
        let find_function = |arity: Option<usize>| {
            // The last input has no file after its horizon.
            let from = self.get_horizon(from).map_or(from, |_| self.horizons.len() - 1);
            let has_arity = |(_, actual)| arity.is_none_or(|expected| expected == actual);
            let (priority, (id, _)) = self.find_nearest(&self.functions, from, name, has_arity)?;
            Some((priority, CandidateKind::Function, Definition::Function(id)))
        };
        let find_module = || {
            let (priority, module) = self.find_nearest(&self.modules, from, name, |_| true)?;
            Some((priority, CandidateKind::Module, Definition::Module(module)))
        };
        let candidates = match context {
            LookupContext::Type => [find_item(), None, None],
            LookupContext::Variable(globals) => [find_item(), find_assigned_global(globals), None],
            LookupContext::Value { globals, arity } => {
                [find_item(), find_assigned_global(globals), find_function(arity)]
            }
            LookupContext::Function { arity } => [find_function(Some(arity)), None, None],
            LookupContext::Module => [find_module(), None, None],
            LookupContext::Qualifier => [find_module(), find_item(), None],
        };
        let nearest = candidates.into_iter().flatten().max_by_key(|it| (it.0, it.1));
        nearest.map(|(priority, _, definition)| (priority, definition))
    }

    /// Returns the highest-ranked of the values of `name` that `is_candidate` accepts.
    fn find_nearest<T: Copy>(
        &self,
        namespace: &Namespace<T>,
        from: FileId,
        name: Sym,
        is_candidate: impl Fn(T) -> bool,
    ) -> Option<(ResolutionPriority, T)> {
        let entries = namespace.entries.get(&name)?;
        // Binary search keeps the look-up cheap for a name that every file declares.
        let tail = entries[entries.partition_point(|entry| entry.0 < from)..].iter();
        let in_same_file =
            tail.take_while(|entry| entry.0 == from).find(|entry| is_candidate(entry.1));
        let rank = |&(file, value): &(FileId, T)| (self.get_priority(from, file), value);
        let find_in_other_files = || {
            let candidates = entries.iter().filter(|entry| is_candidate(entry.1));
            candidates.map(rank).max_by_key(|candidate| candidate.0)
        };
        let in_same_file = in_same_file.filter(|_| self.get_horizon(from).is_none());
        in_same_file.map(rank).or_else(find_in_other_files)
    }
}

impl Program<'_, '_> {
    /// Returns the nearest definition of `name`, as seen from the file `from`. Returns `None` if
    /// there is none, or if a built-in is nearer.
    pub fn resolve_name(
        &self,
        from: FileId,
        name: Sym,
        context: LookupContext,
    ) -> Option<Definition> {
        self.resolve_name_unless(from, name, context, || false)
    }

    /// As `resolve_name`, but also treats `name` as a built-in if `is_provided` returns `true`.
    pub fn resolve_name_unless(
        &self,
        from: FileId,
        name: Sym,
        context: LookupContext,
        is_provided: impl FnOnce() -> bool,
    ) -> Option<Definition> {
        let (priority, definition) = self.scope.find_candidate(from, name, context)?;
        let is_hidden = priority < ResolutionPriority::BUILTIN
            && (is_provided() || self.is_builtin(name, context));
        (!is_hidden).then_some(definition)
    }

    fn is_builtin(&self, name: Sym, context: LookupContext) -> bool {
        let text = self.get_symbol_text(name);
        match context {
            LookupContext::Module => false,
            LookupContext::Type => self.is_native_box(text),
            LookupContext::Function { arity } | LookupContext::Value { arity: Some(arity), .. } => {
                builtins::get_function_arities(text).any(|actual| actual == arity)
                    || (matches!(name, word::WEAK | word::SOME) && arity == 1)
            }
            LookupContext::Variable(_) | LookupContext::Value { .. } | LookupContext::Qualifier => {
                builtins::is_box(text) || builtins::is_predefined_value(name)
            }
        }
    }
}

/// Maps each name to its values of one kind, sorted by declaring file.
pub struct Namespace<T> {
    entries: HashMap<Sym, SmallVec<(FileId, T), 1>>,
}

impl<T> Default for Namespace<T> {
    fn default() -> Self {
        Self { entries: HashMap::default() }
    }
}

impl<T: Copy> Namespace<T> {
    pub fn insert(&mut self, name: Sym, file: FileId, value: T) {
        let entries = self.entries.entry(name).or_default();
        entries.insert(entries.partition_point(|entry| entry.0 <= file), (file, value));
    }

    pub fn contains(&self, name: Sym) -> bool {
        self.entries.contains_key(&name)
    }

    /// Returns the values of `name` in all files.
    pub fn get_all(&self, name: Sym) -> impl Iterator<Item = T> {
        self.entries.get(&name).into_iter().flatten().map(|entry| entry.1)
    }

    /// Returns the declared names, in unspecified order.
    pub fn names(&self) -> impl Iterator<Item = Sym> {
        self.entries.keys().copied()
    }
}
