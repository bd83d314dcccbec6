//! `--dump-mir`: the declarations, then each function as pseudo-code.

use super::lines::{
    FunctionPrinter, Line, SourceLines, escape_control_characters, join_with_commas,
};
use crate::mir::{BoxDecl, BoxKind, CFunction, EnumDecl, Method, Module, TypeDecl};
use crate::name::{Interner, Name};

/// Formats `module` as pseudo-code. `read_source` returns the text of one of the module's `files`,
/// or `None` if it is unavailable.
pub fn to_text(module: &Module, read_source: impl FnMut(&str) -> Option<String>) -> String {
    let mut output = String::new();
    for line in format_declarations(module) {
        output += &escape_control_characters(line);
        output.push('\n');
    }
    let source_lines = SourceLines::new(module, read_source);
    for function in &module.functions {
        let printer = FunctionPrinter::new(function, &module.interner, &source_lines);
        output += &format!("\n{} {{\n", printer.format_signature());
        for block in &function.blocks {
            output += &format!("{}:\n", block.id);
            for line in printer.format_block(block) {
                match line {
                    Line::Source(text) => output.extend(["    // ", &text, "\n"]),
                    Line::Code(text) => output.extend(["    ", &text, "\n"]),
                }
            }
        }
        output += "}\n";
    }
    output
}

fn format_declarations(module: &Module) -> Vec<String> {
    let interner = &module.interner;
    let mut lines = vec![format!("entry {}", interner.resolve(module.entry))];
    let boxes = module.user_box_decls.iter().map(|decl| format_box(decl, interner));
    let enums = module.enum_decls.iter().map(|decl| format_enum(decl, interner));
    for (header, members) in boxes.chain(enums) {
        lines.push(header);
        lines.extend(members.into_iter().map(|member| format!("    {member}")));
    }
    for table in &module.static_data_plans {
        let symbol = interner.resolve(table.symbol);
        lines.push(format!("table {symbol} = [{}]", join_with_commas(&table.values)));
    }
    for plugin in &module.plugin_boxes {
        lines.push(format!("plugin {} from {}", interner.resolve(plugin.name), plugin.library));
    }
    lines.extend(module.type_decls.iter().map(|decl| format_type(decl, interner)));
    lines.extend(module.c_functions.iter().map(|function| format_c_function(function, interner)));
    lines
}

fn format_c_function(function: &CFunction, interner: &Interner) -> String {
    let params = join_with_commas(function.params.iter().map(|param| match param.name {
        Some(name) => format!("{}: {}", interner.resolve(name), param.c_type.name()),
        None => param.c_type.name().to_owned(),
    }));
    let [name, symbol] = [function.name, function.symbol()].map(|name| interner.resolve(name));
    format!(
        "extern {name}({params}): {} = {symbol} from {}",
        function.result.name(),
        function.library
    )
}

fn format_type(decl: &TypeDecl, interner: &Interner) -> String {
    let kinds = decl.kinds.iter().map(|kind| format!("{kind:?}").to_lowercase());
    let is = decl.is.iter().map(|&name| format!("is {}", interner.resolve(name)));
    let alternatives: Vec<String> = kinds.chain(is).collect();
    let mut line = format!("type {} = {}", interner.resolve(decl.name), alternatives.join(" | "));
    line.extend(decl.min.map(|min| format!(", min {min}")));
    line.extend(decl.max.map(|max| format!(", max {max}")));
    line
}

/// Returns the header line and the member lines of `decl`.
fn format_box(decl: &BoxDecl, interner: &Interner) -> (String, Vec<String>) {
    let resolve = |name| interner.resolve(name);
    let keyword = match decl.kind {
        BoxKind::Box => "box",
        BoxKind::Record => "record",
    };
    let fields = format_names(&decl.fields, interner);
    let mut header = format!("{keyword} {}({fields})", resolve(decl.name));
    if !decl.is.is_empty() {
        header += &format!(" is {}", format_names(&decl.is, interner));
    }
    let mut members = Vec::new();
    for field in &decl.field_decls {
        let name = resolve(field.name);
        members.extend(field.is_weak.then(|| format!("weak {name}")));
        let type_name = field.declared_type.map(resolve);
        members.extend(type_name.map(|type_name| format!("field {name}: {type_name}")));
        let type_name = field.checked_type.map(resolve);
        members.extend(type_name.map(|type_name| format!("assert {name}: {type_name}")));
    }
    for property in &decl.properties {
        members.push(format!("get {} = {}", resolve(property.name), resolve(property.getter)));
    }
    members.extend(decl.methods.iter().map(|method| format_method(method, interner)));
    members.extend(decl.forward_to.map(|field| format!("forward_to {}", resolve(field))));
    members.extend(decl.setup.map(|function| format!("setup {}", resolve(function))));
    (header, members)
}

/// Returns the header line and the member lines of `decl`.
fn format_enum(decl: &EnumDecl, interner: &Interner) -> (String, Vec<String>) {
    let variants = decl.variants.iter().map(|variant| {
        let name = interner.resolve(variant.name);
        match variant.arity {
            0 => name.to_owned(),
            arity if variant.fields.is_empty() => format!("{name}/{arity}"),
            _ => format!("{name}({})", format_names(&variant.fields, interner)),
        }
    });
    let name = interner.resolve(decl.name);
    let header = format!("enum {name} {{ {} }}", join_with_commas(variants));
    (header, decl.methods.iter().map(|method| format_method(method, interner)).collect())
}

fn format_method(method: &Method, interner: &Interner) -> String {
    format!("method {} = {}", interner.resolve(method.name), interner.resolve(method.function))
}

fn format_names(names: &[Name], interner: &Interner) -> String {
    join_with_commas(names.iter().map(|&name| interner.resolve(name)))
}
