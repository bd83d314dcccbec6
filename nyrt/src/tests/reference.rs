//! Writes `docs/builtins.md` from the table.

use crate::builtins::{Builtin, METHOD_EXTERNS, Owner, Param, ReturnType, Signature};
use crate::layout::ClassId;
use std::collections::BTreeMap;

const INTRODUCTION: &str = "\
# Built-in boxes and functions

<!-- Generated from nyrt/src/builtins. Run `UPDATE_DOCS=1 cargo test -p nyrt reference`. -->

Indices start at 0 and count code points in a String. Ranges exclude their end. An argument of the
wrong type raises TypeError. A declaration in the program shadows a built-in of the same name.
A method that calls a function for each element of an array compares the index with the current length
at each step, as `loop x in array` does. A predicate holds if its result is truthy.

`console` is a predefined ConsoleBox and `Math` a MathBox. The functions on `string`, `integer`,
`bool` and `array` need `using nyashstd`. `ResultBox.ok(v)` and `ResultBox.err(e)` create `Result`
values, which have `isOk()`, `getValue()` and `getError()`.

Two map keys are the same if they are `==` or have the same text, such as `1`, `1.0` and `\"1\"`.
`keys()` returns Strings; `loop key, value in map` yields each key as first inserted. An error that the
runtime raises is an ErrorBox of the kind TypeError, NameError, IndexError, ValueError,
ArithmeticError, StateError, IOError, StackOverflow, ContractError, Panic, Cancelled, TimeoutError or
Deadlock.
";

const EXTERNCALL_SECTION: &str = "
## externcall

`externcall \"name\"(a, b)` calls one of the functions above, never a [C function](c-functions.md). Those that start with
`nyash.` can be called in no other way. An unknown name raises NameError when the call runs. These
names call a method of the first argument:

| Name | Method |
|---|---|
";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Functions,
    EveryValue,
    Class(ClassId),
}

fn find_class_section(name: &str) -> Option<Section> {
    ClassId::BUILTIN.iter().find(|it| it.builtin_name() == Some(name)).map(|&it| Section::Class(it))
}

fn find_section(owner: Owner, first_name: &str) -> Option<Section> {
    match owner {
        Owner::Method(class) | Owner::Stateless(class) | Owner::Field(class) => {
            Some(Section::Class(class))
        }
        Owner::Constructor(name) => find_class_section(name),
        Owner::AnyValue => Some(Section::EveryValue),
        Owner::Global => {
            first_name.split('.').next().and_then(find_class_section).or(Some(Section::Functions))
        }
        Owner::Internal => None,
    }
}

/// Returns `None` if `param` accepts every value.
fn describe_type(param: Param) -> Option<&'static str> {
    Some(match param {
        Param::Bool => "Bool",
        Param::Int => "Integer",
        Param::Float => "Float",
        Param::Number | Param::Numeric => "number",
        Param::Char | Param::Str | Param::OwnedStr => "String",
        Param::Object(class) => class.builtin_name().unwrap(),
        Param::Function => "function",
        _ => return None,
    })
}

/// Lists the distinct `items` in order of first occurrence.
fn deduplicate<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut distinct = Vec::new();
    for item in items {
        if !distinct.contains(&item) {
            distinct.push(item);
        }
    }
    distinct
}

/// Formats parameter `index`, with the union of its types in `overloads`.
fn format_parameter(overloads: &[&Signature], index: usize) -> String {
    let name = overloads[0].param_names[index];
    let types: Option<Vec<_>> =
        overloads.iter().map(|it| describe_type(it.params[index])).collect();
    let Some(mut types) = types.map(deduplicate) else { return name.into() };
    if types.contains(&"number") {
        types.retain(|it| !matches!(*it, "Integer" | "Float"));
    }
    format!("{name}: {}", types.join(" or "))
}

fn format_return_type(return_types: &[ReturnType]) -> String {
    let describe = |return_type: &ReturnType| match *return_type {
        ReturnType::Null => "null",
        ReturnType::Bool => "Bool",
        ReturnType::Int => "Integer",
        ReturnType::Address => "PointerBox or null",
        ReturnType::Float => "Float",
        ReturnType::Char | ReturnType::Str => "String",
        ReturnType::Object(class) | ReturnType::Container(class, _) => {
            class.builtin_name().unwrap()
        }
        ReturnType::Arg(_)
        | ReturnType::ContentOf(_)
        | ReturnType::NestedContentOf(_)
        | ReturnType::Any => "any",
        ReturnType::Never => "never",
    };
    let mut kinds = deduplicate(return_types.iter().map(describe));
    kinds.sort_by_key(|&kind| kind == "null");
    if kinds.contains(&"any") { "any".into() } else { kinds.join(" or ") }
}

/// A function or method, with all its overloads.
struct Row {
    owner: Owner,
    names: Vec<&'static str>,
    overloads: Vec<&'static Signature>,
}

/// Formats a call of the `overloads` of `row` that have `param_count` parameters.
fn format_call(row: &Row, param_count: usize) -> String {
    let name = row.names[0];
    let mut overloads = row.overloads.clone();
    overloads.retain(|it| it.params.len() == param_count);
    let indices = usize::from(row.owner.passes_receiver())..param_count;
    let params: Vec<_> = indices.map(|index| format_parameter(&overloads, index)).collect();
    match row.owner {
        Owner::Field(_) => format!("`{name}`"),
        Owner::Constructor(_) => format!("`new {name}({})`", params.join(", ")),
        _ => format!("`{name}({})`", params.join(", ")),
    }
}

fn format_row(row: &Row) -> String {
    let param_counts = deduplicate(row.overloads.iter().map(|it| it.params.len()));
    let calls = param_counts.into_iter().map(|count| format_call(row, count));
    let aliases = deduplicate(&row.names).into_iter().skip(1).map(|name| format!("`{name}`"));
    let calls: Vec<_> = calls.chain(aliases).collect();
    let return_types: Vec<_> =
        row.overloads.iter().flat_map(|it| it.return_types).copied().collect();
    let sentences = row.overloads.iter().flat_map(|it| it.doc.split_inclusive(". ")).map(str::trim);
    let doc = deduplicate(sentences).join(" ").replace('|', "\\|");
    format!("| {} | {} | {doc} |\n", calls.join(", "), format_return_type(&return_types))
}

fn collect_sections() -> BTreeMap<Section, Vec<Row>> {
    let mut sections = BTreeMap::<_, Vec<Row>>::new();
    for signature in Builtin::ALL.iter().map(|it| it.signature()) {
        for (owner, names) in signature.names_by_owner() {
            // `docs/mir.md` describes the methods that source code cannot name.
            let first_name = names.first().filter(|name| !name.starts_with("loop."));
            let Some(section) = first_name.and_then(|name| find_section(owner, name)) else {
                continue;
            };
            let rows = sections.entry(section).or_default();
            match rows.iter_mut().find(|row| (row.owner, row.names[0]) == (owner, names[0])) {
                Some(row) => {
                    row.names.extend(names);
                    row.overloads.push(signature);
                }
                None => rows.push(Row { owner, names: names.to_vec(), overloads: vec![signature] }),
            }
        }
    }
    sections
}

fn render_page() -> String {
    let mut page = INTRODUCTION.to_string();
    for (section, mut rows) in collect_sections() {
        let title = match section {
            Section::Functions => "Functions",
            Section::EveryValue => "Methods of every value",
            Section::Class(class) => class.builtin_name().unwrap(),
        };
        rows.sort_by_key(|row| !matches!(row.owner, Owner::Constructor(_)));
        page += &format!(
            "\n## {title}\n\n| Call | Returns | Description |\n|---|---|---|\n{}",
            rows.iter().map(format_row).collect::<String>()
        );
    }
    page += EXTERNCALL_SECTION;
    page.extend(METHOD_EXTERNS.iter().map(|(name, method)| format!("| `{name}` | `{method}` |\n")));
    page
}

#[test]
fn reference_page_is_up_to_date() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/builtins.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, render_page()).unwrap();
    }
    let is_current = std::fs::read_to_string(path).is_ok_and(|text| text == render_page());
    assert!(
        is_current,
        "docs/builtins.md is stale: run `UPDATE_DOCS=1 cargo test -p nyrt reference`"
    );
}
