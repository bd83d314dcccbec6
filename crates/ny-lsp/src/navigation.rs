//! Definitions, references, renaming and the outline.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use nyfront::{NameLocation, Symbol, SymbolKind};
use serde_json::{Value, json};

use crate::builtins::is_builtin_member;
use crate::program::{Program, ROOT_FILE};
use crate::workspace::Workspace;

/// Identifies a name across programs, by its file and its offset.
type NameKey = (PathBuf, u32);

fn get_key(program: &Program, location: NameLocation) -> NameKey {
    (program.paths[location.file].clone(), location.span.start)
}

/// Returns the declarations that `word` may refer to, other than locals.
pub fn find_symbols(program: &Program, word: NameLocation) -> Vec<&Symbol> {
    let (index, name) = (program.get_index(), program.get_name(word));
    let definition = index.find_definition(word.file, word.span.start);
    let namesakes = index.symbols.iter().filter(|symbol| symbol.name == name);
    if definition.is_some() || index.member_names.binary_search(&word).is_err() {
        return namesakes.filter(|symbol| symbol.location == definition.unwrap_or(word)).collect();
    }
    let classes = program.find_receiver_classes(word);
    let is_possible = |parent: usize| {
        classes.is_empty() || classes.contains(&index.symbols[parent].name.as_str())
    };
    let mut symbols: Vec<_> =
        namesakes.filter(|symbol| symbol.parent.is_some_and(is_possible)).collect();
    // An override precedes what it overrides.
    symbols.sort_by_key(|it| {
        classes
            .iter()
            .position(|class| it.parent.is_some_and(|parent| index.symbols[parent].name == *class))
    });
    symbols
}

fn find_definitions(program: &Program, word: NameLocation) -> Vec<NameLocation> {
    match program.get_index().find_definition(word.file, word.span.start) {
        Some(definition) => vec![definition],
        None => find_symbols(program, word).iter().map(|symbol| symbol.location).collect(),
    }
}

fn format_location(workspace: &Workspace, program: &Program, location: NameLocation) -> Value {
    json!({"uri": workspace.format_uri(&program.paths[location.file]), "range": program.format_range(location)})
}

pub fn list_definitions(workspace: &Workspace, program: &Program, offset: u32) -> Value {
    let definitions = find_definitions(program, program.find_word(ROOT_FILE, offset));
    definitions.into_iter().map(|it| format_location(workspace, program, it)).collect()
}

/// The occurrences of one name. A call that may reach the methods of several boxes joins them.
#[derive(Default)]
pub struct References {
    definitions: BTreeSet<NameKey>,
    pub locations: BTreeMap<NameKey, Value>,
    /// The reason why renaming them could change the program's meaning.
    rename_error: Option<String>,
}

impl References {
    pub fn find(workspace: &Workspace, program: &Program, offset: u32) -> Self {
        let word = program.find_word(ROOT_FILE, offset);
        let (name, definitions) = (program.get_name(word), find_definitions(program, word));
        let is_local = definitions.iter().all(|it| program.get_index().locals.contains(it));
        let paths = if is_local { Vec::new() } else { workspace.find_files_containing(name) };
        let mut references = Self {
            definitions: definitions.iter().map(|&it| get_key(program, it)).collect(),
            ..Self::default()
        };
        references.add_program(workspace, program, name);
        for path in paths.iter().filter(|path| !program.paths.contains(path)) {
            references.add_program(workspace, &Program::check(workspace, path), name);
        }
        references
    }

    fn add_program(&mut self, workspace: &Workspace, program: &Program, name: &str) {
        let index = program.get_index();
        let declared = index.symbols.iter().map(|symbol| symbol.location);
        let all =
            index.iter_occurrences().chain(index.member_names.iter().copied()).chain(declared);
        let mut pending: Vec<_> = (all.filter(|&it| program.get_name(it) == name))
            .map(|word| (word, list_related_definitions(program, word)))
            .collect();
        while let Some(position) =
            pending.iter().position(|it| it.1.iter().any(|key| self.definitions.contains(key)))
        {
            let (word, definitions) = pending.swap_remove(position);
            self.definitions.extend(definitions);
            self.locations
                .insert(get_key(program, word), format_location(workspace, program, word));
            let is_member = index.member_names.binary_search(&word).is_ok();
            let is_local = index
                .find_definition(word.file, word.span.start)
                .is_some_and(|it| index.locals.contains(&it));
            let reason = match is_member {
                _ if program.checked.compilation.has_errors() => "is in a program that has errors",
                true if is_local => "names both a field and a variable",
                true if is_builtin_member(name)
                    && program.find_receiver_classes(word).is_empty() =>
                {
                    "may be a built-in member"
                }
                _ => continue,
            };
            let line =
                program.format_offset(word.file, word.span.start)["line"].as_u64().unwrap_or(0) + 1;
            self.rename_error =
                Some(format!("`{name}` at {}:{line} {reason}", index.paths[word.file]));
        }
    }

    pub fn build_rename_edit(self, new_name: &str) -> Result<Value, String> {
        if !nyfront::syntax::is_identifier(new_name) {
            return Err(format!("`{new_name}` is not a valid name"));
        }
        if let Some(error) = self.rename_error.or_else(|| {
            self.locations.is_empty().then(|| "the program does not declare this name".into())
        }) {
            return Err(error);
        }
        let mut changes: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
        for location in self.locations.values() {
            let edit = json!({"range": location["range"], "newText": new_name});
            changes.entry(location["uri"].as_str().unwrap_or_default()).or_default().push(edit);
        }
        Ok(json!({"changes": changes}))
    }
}

/// Returns the definitions of `word`, the members that they override, and the field that it also names.
fn list_related_definitions(program: &Program, word: NameLocation) -> Vec<NameKey> {
    let (index, name) = (program.get_index(), program.get_name(word));
    let mut definitions = find_definitions(program, word);
    let members = index
        .symbols
        .iter()
        .filter(|it| it.name == name)
        .filter_map(|it| Some((it.location, &index.symbols[it.parent?])));
    let owner = members.clone().find(|it| it.0 == word).map(|it| it.1);
    let is_shorthand = index.member_names.binary_search(&word).is_ok()
        && definitions.iter().any(|it| index.locals.contains(it));
    let is_related =
        |other: &Symbol| is_shorthand || owner.is_some_and(|it| it.ancestors.contains(&other.name));
    definitions.extend(members.filter(|it| is_related(it.1)).map(|it| it.0));
    definitions.into_iter().map(|it| get_key(program, it)).collect()
}

/// Returns the symbols of the root file that are members of `parent`.
pub fn list_symbols(program: &Program, parent: Option<usize>) -> Value {
    let symbols =
        program.get_index().symbols.iter().enumerate().skip(parent.map_or(0, |it| it + 1));
    let symbols = symbols.take_while(|(_, it)| {
        it.location.file == ROOT_FILE && (parent.is_none() || it.parent == parent)
    });
    let declared = symbols.filter(|(_, it)| it.parent == parent && it.range.start < it.range.end);
    let convert = |(position, symbol): (usize, &Symbol)| {
        let kind = match symbol.kind {
            SymbolKind::Box => 5,
            SymbolKind::Method => 6,
            SymbolKind::Field => 8,
            SymbolKind::Enum => 10,
            SymbolKind::Function => 12,
            SymbolKind::Global => 13,
            SymbolKind::Variant => 22,
            SymbolKind::Record => 23,
        };
        json!({
            "name": symbol.name,
            "kind": kind,
            "range": program.format_range(NameLocation { span: symbol.range, ..symbol.location }),
            "selectionRange": program.format_range(symbol.location),
            "children": list_symbols(program, Some(position)),
        })
    };
    declared.map(convert).collect()
}
