//! Hover, inlay hints and signature help.

use nyfront::{NameLocation, Symbol};
use serde_json::{Value, json};

use crate::builtins::list_builtins_at;
use crate::navigation::find_symbols;
use crate::program::{Program, ROOT_FILE};

/// Returns the name of `symbol`, with its signature if it has one.
pub fn format_declaration(program: &Program, symbol: &Symbol) -> String {
    let signature = symbol
        .signature
        .as_ref()
        .map(|it| program.get_name(NameLocation { span: it.0, ..symbol.location }));
    signature.unwrap_or(&symbol.name).trim().into()
}

/// Returns the comment lines directly above the declaration of `symbol`.
pub fn find_documentation(program: &Program, symbol: &Symbol) -> String {
    let before = program
        .get_text(symbol.location.file)
        .get(..symbol.range.start as usize)
        .unwrap_or_default();
    let Some(before) = before
        .trim_end_matches([' ', '\t'])
        .strip_suffix('\n')
        .filter(|_| symbol.range.start < symbol.range.end)
    else {
        return String::new();
    };
    let comments = before.rsplit('\n').map_while(|line| line.trim_start().strip_prefix("//"));
    let mut lines: Vec<_> = comments.map(|line| line.trim_start_matches('/').trim()).collect();
    lines.reverse();
    lines.join("\n")
}

pub fn describe_position(program: &Program, offset: u32) -> Option<Value> {
    let word = program.find_word(ROOT_FILE, offset);
    let name = Some(program.get_name(word)).filter(|name| !name.is_empty())?;
    let is_local = program.get_index().find_definition(ROOT_FILE, word.span.start).is_some();
    let builtin =
        || list_builtins_at(program, word).into_iter().find(|it| it.name == name && !is_local);
    let (declaration, documentation) = match find_symbols(program, word).first() {
        Some(symbol) => {
            (Some(format_declaration(program, symbol)), find_documentation(program, symbol))
        }
        None => builtin()
            .map_or_else(Default::default, |it| (Some(it.format_call()), it.signature.doc.into())),
    };
    let types = program.find_types(ROOT_FILE, word.span.start);
    let code = match (declaration, types) {
        (Some(text), Some(types)) if text.ends_with(')') || text == name => {
            format!("{text}: {}", types.value_type)
        }
        (Some(text), _) => text,
        (None, types) => format!("{name}: {}", types?.value_type),
    };
    let value = format!("```nyash\n{code}\n```\n{documentation}");
    Some(
        json!({"contents": {"kind": "markdown", "value": value.trim_end()}, "range": program.format_range(word)}),
    )
}

/// Returns the type of each unannotated local and parameter in `range`, where it is known.
pub fn list_inlay_hints(program: &Program, range: &Value) -> Option<Value> {
    let offsets =
        program.parse_position(&range["start"])?..=program.parse_position(&range["end"])?;
    let locals = program
        .get_index()
        .locals
        .iter()
        .filter(|it| it.file == ROOT_FILE && offsets.contains(&it.span.start));
    let hints = locals.filter_map(|&NameLocation { span, .. }| {
        let is_annotated = program.get_text(ROOT_FILE).get(span.end as usize..)?.trim_start().starts_with(':');
        let name = &program.find_types(ROOT_FILE, span.start)?.value_type;
        (!is_annotated && span.start < span.end && name != "any" && name != "null")
            .then(|| json!({"position": program.format_offset(ROOT_FILE, span.end), "label": format!(": {name}"), "kind": 1}))
    });
    Some(hints.collect())
}

/// Returns the offset of the `(` that is open at the end of `text`, and the number of commas since.
fn find_open_call(text: &str) -> Option<(usize, usize)> {
    let (mut depth, mut comma_count, mut quote) = (0usize, 0, None);
    for (index, character) in text.char_indices().rev() {
        match (character, quote) {
            ('\n', _) => quote = None,
            ('"' | '\'', _) if text[..index].ends_with('\\') => {}
            (_, Some(open)) => quote = quote.filter(|_| character != open),
            ('"' | '\'', None) => quote = Some(character),
            (')' | ']' | '}', _) => depth += 1,
            ('(', _) if depth == 0 => return Some((index, comma_count)),
            ('[', _) if depth == 0 => comma_count = 0,
            ('(' | '[' | '{', _) => depth = depth.checked_sub(1)?,
            (',', _) if depth == 0 => comma_count += 1,
            _ => {}
        }
    }
    None
}

pub fn describe_call(program: &Program, offset: u32) -> Option<Value> {
    let (open, active) = find_open_call(program.get_text(ROOT_FILE).get(..offset as usize)?)?;
    let word = program.find_word(ROOT_FILE, open as u32);
    let (name, all) = (program.get_name(word), &program.get_index().symbols);
    let mut symbols = find_symbols(program, word);
    // A call that does not parse yet has no binding.
    symbols.extend(all.iter().filter(|it| it.name == name).take(
        if symbols.is_empty() && program.checked.compilation.has_errors() { usize::MAX } else { 0 },
    ));
    let constructors = all.iter().filter(|it| {
        it.name == "birth" && it.parent.is_some_and(|parent| all[parent].name == name)
    });
    let declared = symbols.into_iter().chain(constructors).filter_map(|symbol| {
        let parameters = symbol
            .signature
            .as_ref()?
            .1
            .iter()
            .map(|&span| program.get_name(NameLocation { span, ..symbol.location }));
        Some((
            format_declaration(program, symbol),
            parameters.collect::<Vec<_>>(),
            find_documentation(program, symbol),
        ))
    });
    let builtins = list_builtins_at(program, word).into_iter().filter(|it| it.name == name);
    let mut signatures: Vec<_> = declared
        .chain(
            builtins
                .map(|it| (it.format_call(), it.get_parameters().into(), it.signature.doc.into())),
        )
        .collect();
    signatures.dedup_by(|a, b| a.0 == b.0);
    let selected = signatures.iter().position(|it| it.1.len() > active).unwrap_or(0);
    let signatures: Vec<_> = (signatures.into_iter())
        .map(|(label, parameters, documentation)| {
            let parameters: Value = parameters.iter().map(|name| json!({"label": name})).collect();
            json!({"label": label, "parameters": parameters, "documentation": documentation})
        })
        .collect();
    (!signatures.is_empty()).then(|| json!({"signatures": signatures, "activeSignature": selected, "activeParameter": active}))
}
