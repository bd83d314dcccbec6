//! Checks `override` and `implements`.

use foldhash::HashMap;

use crate::builtins;
use crate::collector::DiagnosticCollector;
use crate::declare::{BoxId, Item, Program, TO_STRING_METHODS};
use crate::diagnostic::{Diagnostic, Lint};
use crate::syntax::ast::{BoxDecl, BoxKind, Ident, ItemKind, MemberKind};
use crate::syntax::symbol::word;

pub fn check_box_declarations(program: &Program, diagnostics: &mut DiagnosticCollector) {
    let files = program.module_graph.files.iter().enumerate();
    let items =
        files.flat_map(|(file, module)| module.ast.items.iter().map(move |item| (file, item.kind)));
    let boxes = items.filter_map(|(file, kind)| {
        let ItemKind::Box(decl) = kind else { return None };
        let Item::Box(id) = program.find_declared_item(file, decl.name.sym)? else { return None };
        Some((id, decl))
    });
    let interfaces: HashMap<BoxId, _> =
        boxes.clone().filter(|it| it.1.kind == BoxKind::Interface).collect();
    for (id, decl) in boxes {
        let (info, text) = (&program.boxes[id], |name: Ident| program.get_symbol_text(name.sym));
        let emit = |diagnostics: &mut _, name: Ident, warning| {
            program.module_graph.emit_diagnostic(diagnostics, info.file, name.span, warning);
        };
        let mut inherited: Vec<&str> = Vec::new();
        for interface in decl.interfaces {
            let Some(Item::Box(interface_id)) = program.find_item(info.file, interface.name.sym)
            else {
                if interface.segments.is_empty() {
                    let message = format!("unknown interface `{}`", text(interface.name));
                    let names = interfaces.values().map(|it| text(it.name));
                    let warning = diagnostics.suggest_similar_name(
                        Diagnostic::warning(Lint::UnknownName, message),
                        text(interface.name),
                        names,
                    );
                    emit(diagnostics, interface.name, warning);
                }
                continue;
            };
            for (name, arity) in
                interfaces.get(&interface_id).into_iter().flat_map(|it| iter_signatures(it))
            {
                inherited.push(text(name));
                if decl.kind != BoxKind::Interface && !program.has_method(id, name.sym, arity) {
                    let parameters = crate::diagnostic::format_count(arity, "parameter");
                    let message = format!(
                        "`{}` lacks the method `{}` with {parameters}",
                        text(decl.name),
                        text(name)
                    );
                    emit(
                        diagnostics,
                        interface.name,
                        Diagnostic::warning(Lint::MissingMethod, message),
                    );
                }
            }
        }
        for member in
            decl.iter_members().filter(|it| it.modifiers.iter().any(|it| it.sym == word::OVERRIDE))
        {
            let MemberKind::Method(method) = member.kind else { continue };
            let ancestors = info.lookup_order[1..].iter().map(|&ancestor| &program.boxes[ancestor]);
            let methods = ancestors.flat_map(|it| &it.own_methods);
            let is_inherited = methods
                .clone()
                .any(|it| it.name.sym == method.name.sym && it.arity == method.arity());
            let is_builtin = !info.native_parents.is_empty()
                || TO_STRING_METHODS.contains(&text(method.name))
                || builtins::is_universal_method(text(method.name), method.arity());
            let is_constructor = matches!(method.name.sym, word::BIRTH | word::FINI);
            if !(is_inherited
                || is_builtin
                || is_constructor
                || inherited.contains(&text(method.name)))
            {
                let parameters = crate::diagnostic::format_count(method.arity(), "parameter");
                let message = format!(
                    "no parent of `{}` has the method `{}` with {parameters}",
                    text(decl.name),
                    text(method.name)
                );
                let warning = Diagnostic::warning(Lint::NothingOverridden, message);
                let warning = diagnostics.suggest_similar_name(
                    warning,
                    text(method.name),
                    methods.map(|it| text(it.name)),
                );
                emit(diagnostics, method.name, warning);
            }
        }
    }
}

/// Iterates over the name and the arity of each method that `interface` requires.
fn iter_signatures<'a>(interface: &BoxDecl<'a>) -> impl Iterator<Item = (Ident, usize)> + use<'a> {
    interface.iter_members().filter_map(|member| match member.kind {
        MemberKind::MethodSignature(name, signature) => Some((name, signature.parameters.len())),
        _ => None,
    })
}
