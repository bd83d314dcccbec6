//! Distinguishes types that have the same name.
//!
//! Invariant: the MIR name of a declared type is accepted by `typeop` for that type and its
//! descendants only. A type whose name is shared therefore has a suffix, as in `Node#1`.

use mir_schema::Name as MirName;

use super::lookup::ResolutionPriority;
use super::{EnumId, Item, LookupContext, Program};
use crate::builtins;
use crate::modules::FileId;
use crate::syntax::ast::Path;
use crate::syntax::symbol::Sym;

/// How to test a value against a type name in a pattern or a `catch`.
pub struct TypeTest {
    /// The name that the method `is` accepts.
    pub display_name: Sym,
    /// The MIR name of the type, if the program declares it.
    pub declared_name: Option<MirName>,
}

impl Program<'_, '_> {
    /// Adds a suffix to the MIR name of each declared type that shares its name with another type.
    pub(super) fn rename_shared_types(&mut self) {
        let find_new_name = |this: &Self, name: MirName| {
            let text = this.interner.resolve(name);
            let is_shared = this.name_use_counts.get(text).is_some_and(|&count| count > 1)
                // A later input of the REPL may share the name, and must not rename this type.
                || (this.module_graph.inputs.is_some() && !text.contains('#'))
                || builtins::is_type_test_name(text)
                || this.find_plugin(text).is_some();
            if is_shared { this.interner.intern(&format!("{text}#1")) } else { name }
        };
        for id in 0..self.boxes.len() {
            self.boxes[id].mir_name = find_new_name(self, self.boxes[id].mir_name);
        }
        for id in 0..self.records.len() {
            self.records[id].mir_name = find_new_name(self, self.records[id].mir_name);
        }
        for id in 0..self.enums.len() {
            if self.enums[id].file.is_some() {
                self.enums[id].mir_name = find_new_name(self, self.enums[id].mir_name);
            }
        }
    }

    /// Returns the source name and the MIR name of `item`, if it is a type that a file declares.
    fn get_type_names(&self, item: Item) -> Option<(Sym, MirName)> {
        match item {
            Item::Box(id) => Some((self.boxes[id].name.sym, self.boxes[id].mir_name)),
            Item::Record(id) => Some((self.records[id].ast.name.sym, self.records[id].mir_name)),
            Item::Enum(id) if self.enums[id].file.is_some() => {
                Some((self.enums[id].ast.name.sym, self.enums[id].mir_name))
            }
            _ => None,
        }
    }

    /// Resolves the type `name`, which may be an import alias, as the file `from` sees it.
    pub fn resolve_type_test(&self, from: FileId, name: Sym) -> TypeTest {
        let is_builtin = || builtins::is_type_test_name(self.get_symbol_text(name));
        let definition = self.resolve_name_unless(from, name, LookupContext::Type, is_builtin);
        match definition.and_then(|definition| self.get_type_names(definition.as_item()?)) {
            Some((display_name, mir_name)) => {
                TypeTest { display_name, declared_name: Some(mir_name) }
            }
            None => TypeTest { display_name: name, declared_name: None },
        }
    }

    /// Returns the item that `path` names in the file `from`.
    pub fn resolve_path(&self, from: FileId, Path { qualifier, name }: Path) -> Option<Item> {
        match qualifier {
            Some(alias) => {
                self.find_qualified_item(from, alias.sym, name.sym, LookupContext::Module)
            }
            None => self.find_item(from, name.sym),
        }
    }

    /// As `resolve_type_test`. Returns `None` if `path` is qualified and names no type.
    pub fn resolve_path_test(&self, from: FileId, path: Path) -> Option<TypeTest> {
        if path.qualifier.is_none() {
            return Some(self.resolve_type_test(from, path.name.sym));
        }
        let (display_name, mir_name) = self.get_type_names(self.resolve_path(from, path)?)?;
        Some(TypeTest { display_name, declared_name: Some(mir_name) })
    }

    /// Returns the file that declares the type `mir_name`, if its source name is `name` and another
    /// type has that name too.
    pub fn find_shared_type_file(&self, name: Sym, mir_name: MirName) -> Option<FileId> {
        if self.interner.resolve(mir_name) == self.get_symbol_text(name) {
            return None;
        }
        let mut items = self.scope.items.get_all(name);
        match items.find(|&item| self.get_type_names(item) == Some((name, mir_name)))? {
            Item::Box(id) => Some(self.boxes[id].file),
            Item::Record(id) => Some(self.records[id].file),
            Item::Enum(id) => self.enums[id].file,
            _ => None,
        }
    }

    /// Returns the MIR names of the other declared types for which `is` accepts the name of `test`.
    pub fn list_namesakes(&self, test: &TypeTest) -> Vec<MirName> {
        let types = self.scope.items.get_all(test.display_name);
        let namesakes =
            types.filter_map(|item| self.get_type_names(item)).filter_map(|(name, mir_name)| {
                (name == test.display_name && Some(mir_name) != test.declared_name)
                    .then_some(mir_name)
            });
        super::boxes::remove_duplicates(namesakes.collect())
    }

    /// Returns `true` if `name` alone, as a pattern in the file `from`, binds the subject.
    pub fn is_binding_pattern(&self, from: FileId, name: Sym) -> bool {
        !self.get_symbol_text(name).starts_with(char::is_uppercase)
            && !self.has_visible_variant(from, name)
    }

    /// Returns `true` if a predefined enum, or one that `from` declares or imports, has `name`.
    fn has_visible_variant(&self, from: FileId, name: Sym) -> bool {
        let mut owners = self.enums_by_variant.get(&name).into_iter().flatten();
        owners.any(|&id| self.get_enum_priority(from, id) >= ResolutionPriority::BUILTIN)
    }

    pub fn get_enum_priority(&self, from: FileId, id: EnumId) -> ResolutionPriority {
        let file = self.enums[id].file;
        file.map_or(ResolutionPriority::BUILTIN, |file| self.scope.get_priority(from, file))
    }

    /// Returns `true` if the unqualified `name` of a pattern in the file `from` is a variant. A
    /// type outranks a variant of an enum that `from` does not import.
    pub fn is_variant_name(&self, from: FileId, name: Sym) -> bool {
        let is_type = || {
            builtins::is_type_test_name(self.get_symbol_text(name))
                || self.resolve_name_unless(from, name, LookupContext::Type, || true).is_some()
        };
        self.has_visible_variant(from, name)
            || (self.enums_by_variant.contains_key(&name) && !is_type())
    }
}
