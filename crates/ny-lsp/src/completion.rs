//! Completion.

use std::collections::BTreeMap;

use nyfront::{NameLocation, Symbol, SymbolKind};
use serde_json::{Value, json};

use crate::builtins::list_builtins_at;
use crate::hover::{find_documentation, format_declaration};
use crate::program::{Program, ROOT_FILE};

/// The protocol's `CompletionItemKind`s.
const METHOD: u8 = 2;
const FUNCTION: u8 = 3;
const FIELD: u8 = 5;
const VARIABLE: u8 = 6;
const CLASS: u8 = 7;
const KEYWORD: u8 = 14;
const ENUM_MEMBER: u8 = 20;

const KEYWORDS: &str = "await box break catch cleanup continue else enum false fn from function guard if in local loop match me new \
    nowait null record return static throw true try using while";

fn get_item_kind(symbol: &Symbol) -> u8 {
    match symbol.kind {
        SymbolKind::Box | SymbolKind::Record | SymbolKind::Enum => CLASS,
        SymbolKind::Variant => ENUM_MEMBER,
        SymbolKind::Function => FUNCTION,
        SymbolKind::Method => METHOD,
        SymbolKind::Field => FIELD,
        SymbolKind::Global => VARIABLE,
    }
}

pub fn list_completions(program: &Program, offset: u32) -> Value {
    let (index, word) = (program.get_index(), program.find_word(ROOT_FILE, offset));
    let mut items = BTreeMap::new();
    let mut add_item = |label: &str, kind: u8, detail: &str, documentation: &str| {
        let documentation = json!({"kind": "markdown", "value": documentation});
        items.entry(label.to_owned()).or_insert(
            json!({"label": label, "kind": kind, "detail": detail, "documentation": documentation}),
        );
    };
    let (qualifier, classes) = (program.find_qualifier(word), program.find_receiver_classes(word));
    let definition = qualifier.and_then(|it| index.find_definition(ROOT_FILE, it.span.start));
    let module = definition.filter(|it| it.span.end == 0).map(|it| it.file);
    if qualifier.is_none() {
        let is_around = |symbol: &&Symbol, offset| {
            symbol.location.file == ROOT_FILE
                && symbol.signature.is_some()
                && (symbol.range.start..symbol.range.end).contains(&offset)
        };
        let find_function =
            |offset| index.symbols.iter().find(|it| is_around(it, offset)).map(|it| it.location);
        let (function, locals) =
            (find_function(offset), index.locals.iter().filter(|it| it.file == ROOT_FILE));
        let start = function.map_or(0, |it| it.span.start);
        for &local @ NameLocation { span, .. } in
            locals.filter(|it| (start..word.span.start).contains(&it.span.start)).rev()
        {
            if span.start < span.end && find_function(span.start) == function {
                add_item(
                    program.get_name(local),
                    VARIABLE,
                    program.find_types(ROOT_FILE, span.start).map_or("", |it| &it.value_type),
                    "",
                );
            }
        }
        KEYWORDS.split(' ').for_each(|keyword| add_item(keyword, KEYWORD, "", ""));
    }
    let is_visible = |symbol: &&Symbol| match symbol.parent {
        Some(parent) => {
            qualifier.is_some()
                && symbol.name != "birth"
                && classes.contains(&index.symbols[parent].name.as_str())
        }
        None => qualifier.is_none() || module == Some(symbol.location.file),
    };
    for symbol in index.symbols.iter().filter(is_visible) {
        // The word that is being typed looks like an undeclared field.
        if symbol.range.start < symbol.range.end || symbol.name != program.get_name(word) {
            add_item(
                &symbol.name,
                get_item_kind(symbol),
                &format_declaration(program, symbol),
                &find_documentation(program, symbol),
            );
        }
    }
    for builtin in list_builtins_at(program, word) {
        let kind = if builtin.is_field() {
            FIELD
        } else if qualifier.is_some() {
            METHOD
        } else {
            FUNCTION
        };
        add_item(builtin.name, kind, &builtin.format_call(), builtin.signature.doc);
    }
    items.into_values().collect()
}
