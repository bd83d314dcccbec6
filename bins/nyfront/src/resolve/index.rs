//! Answers queries by position, for editor tools. The index outlives the syntax tree.

use foldhash::HashMap;

use super::Resolution;
use super::outline::{Symbol, build_outline};
use super::table::Target;
use crate::declare::{Definition, Item, Program};
use crate::modules::FileId;
use crate::source::Span;

/// An occurrence of a name. `file` is an index into [`NameIndex::paths`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NameLocation {
    pub file: usize,
    pub span: Span,
}

/// Links each name to its definition. Built-ins, fields and methods have no entries.
#[derive(Default)]
pub struct NameIndex {
    /// The display path of each source file. The root file is first.
    pub paths: Vec<String>,
    pub symbols: Vec<Symbol>,
    /// The declaration of each local variable and parameter.
    pub locals: Vec<NameLocation>,
    /// Each use of a field, a method or a variant, sorted.
    pub member_names: Vec<NameLocation>,
    /// Each occurrence with its definition, sorted. A definition is an occurrence of itself.
    links: Vec<(NameLocation, NameLocation)>,
}

impl NameIndex {
    pub(crate) fn new(program: &Program, resolution: &Resolution) -> Self {
        let locate = |file: FileId, span| NameLocation { file, span };
        let declared = program.iter_declared_items().filter(|&(.., item)| item != Item::Brand);
        let implicit = resolution.implicit_globals.iter();
        let items: HashMap<Item, NameLocation> = declared
            .map(|(file, name, item)| (item, locate(file, name.span)))
            .chain(
                implicit.map(|&(field, file, name)| (Item::Global(field), locate(file, name.span))),
            )
            .collect();
        let functions: Vec<NameLocation> =
            program.functions.iter().map(|it| locate(it.file, it.ast.name.span)).collect();
        let mut links: Vec<_> = items.values().chain(&functions).map(|&it| (it, it)).collect();
        for (file, table) in resolution.references.iter().enumerate() {
            links.extend(table.entries.iter().filter_map(|entry| {
                let definition = match entry.target {
                    Target::Local(id) => {
                        locate(resolution.locals[id].file, resolution.locals[id].name.span)
                    }
                    Target::Definition(Definition::Item(item)) => *items.get(&item)?,
                    Target::Definition(Definition::Function(id)) => functions[id],
                    Target::Definition(Definition::Module(file)) => locate(file, Span::default()),
                    Target::Undefined => return None,
                };
                Some((locate(file, entry.name.span), definition))
            }));
        }
        links.sort_unstable();
        links.dedup();
        let mut member_names = resolution.member_names.clone();
        member_names.sort_unstable();
        let files = program.module_graph.files.iter();
        Self {
            paths: files.map(|module| module.source.path().to_owned()).collect(),
            symbols: build_outline(program),
            member_names,
            locals: resolution.locals.iter().map(|it| locate(it.file, it.name.span)).collect(),
            links,
        }
    }

    /// Returns the definition of the name that contains the byte `offset` of `file`. That of a
    /// module alias is the empty span at the start of its file.
    pub fn find_definition(&self, file: usize, offset: u32) -> Option<NameLocation> {
        let end =
            self.links.partition_point(|(name, _)| (name.file, name.span.start) <= (file, offset));
        let &(name, definition) = self.links[..end].last()?;
        (name.file == file && offset < name.span.end).then_some(definition)
    }

    /// Iterates over every name that has a definition.
    pub fn iter_occurrences(&self) -> impl Iterator<Item = NameLocation> {
        self.links.iter().map(|link| link.0)
    }

    /// Returns every occurrence that resolves to `definition`, in file and source order.
    pub fn find_references(&self, definition: NameLocation) -> impl Iterator<Item = NameLocation> {
        self.links.iter().filter(move |link| link.1 == definition).map(|link| link.0)
    }
}
