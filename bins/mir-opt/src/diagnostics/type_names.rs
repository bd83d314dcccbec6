//! Formats types with the class names of the source language.

use nyrt::layout::ClassId;

use crate::infer::{Ty, TypeQuery, mask};

/// A type with more alternatives than this lists the first few and counts the others.
const MAX_LISTED_TYPES: usize = 4;

/// Returns a description of `ty`, such as `Integer, String or null`.
pub fn format_type(query: &TypeQuery, ty: Ty) -> String {
    if ty == Ty::ANY {
        return "a value of any type".into();
    }
    let (types, program) = (&query.types, query.inference.program());
    let decls = types.get_objects(ty).iter().filter_map(|&id| types.objects[id].decl());
    let declared_names = decls.map(|decl| program.interner.resolve(program.decls[decl].name));
    let mut names: Vec<&str> = types
        .iter_builtin_classes(ty)
        .filter(|&class| class != ClassId::NULL)
        .map(get_class_display_name)
        .collect();
    for name in declared_names.chain(ty.has_escaped_instances().then_some("many kinds of box")) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names.extend(ty.may_be(mask::NULL).then_some("null"));
    match &names[..] {
        [] => "no value".into(),
        [name] => (*name).into(),
        [leading @ .., last] if names.len() <= MAX_LISTED_TYPES => {
            format!("{} or {last}", leading.join(", "))
        }
        _ => format!(
            "{} or {} other types",
            names[..MAX_LISTED_TYPES - 1].join(", "),
            names.len() + 1 - MAX_LISTED_TYPES
        ),
    }
}

fn get_class_display_name(class: ClassId) -> &'static str {
    let name = class.builtin_name().unwrap_or("box");
    if class <= ClassId::STRING { name.trim_end_matches("Box") } else { name }
}

/// Like [`format_type`], but also gives the element type of an array or a map, as in `ArrayBox<Integer>`.
pub fn format_detailed_type(query: &mut TypeQuery, ty: Ty) -> String {
    const MAX_DEPTH: usize = 3;
    fn format_at_depth(query: &mut TypeQuery, ty: Ty, depth: usize) -> String {
        let text = if ty.has_escaped_instances() { "any".into() } else { format_type(query, ty) };
        let is_container = [ClassId::ARRAY, ClassId::MAP, ClassId::FUTURE]
            .iter()
            .any(|&it| ty.is_within(mask::of(it) | mask::NULL));
        let element = query.compute_element_type(ty);
        if !is_container || element.is_never() || depth == MAX_DEPTH {
            return text;
        }
        text.replacen("Box", &format!("Box<{}>", format_at_depth(query, element, depth + 1)), 1)
    }
    format_at_depth(query, ty, 0)
}

/// Returns the names for which `is` holds for some value of `ty` other than null, unless `ty` is unknown.
pub fn list_class_names(query: &TypeQuery, ty: Ty) -> Vec<String> {
    if ty.has_escaped_instances() {
        return Vec::new();
    }
    let (types, program) = (&query.types, query.inference.program());
    let builtin = types
        .iter_builtin_classes(ty)
        .filter(|&it| it != ClassId::NULL)
        .filter_map(ClassId::builtin_name);
    let decls = types.get_objects(ty).iter().filter_map(|&id| types.objects[id].decl());
    let declared = decls
        .flat_map(|decl| &program.decls[decl].type_names)
        .map(|&name| program.interner.resolve(name));
    builtin.map(String::from).chain(declared.map(String::from)).collect()
}
