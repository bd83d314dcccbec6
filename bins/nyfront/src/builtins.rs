//! Queries on the runtime's table of built-ins.

use nyrt::builtins::{Builtin, Owner, ReturnType, Signature, find_by_name};
use nyrt::layout::ClassId;

use crate::syntax::symbol::{Sym, word};

fn find_signatures(
    name: &str,
    is_owner: impl Fn(Owner) -> bool,
) -> impl Iterator<Item = &'static Signature> {
    find_by_name(name)
        .map(Builtin::signature)
        .filter(move |entry| entry.find_owners(name).any(&is_owner))
}

/// Returns `true` if `new name(..)` constructs a built-in box.
pub fn is_box(name: &str) -> bool {
    find_signatures(name, |owner| matches!(owner, Owner::Constructor(_))).next().is_some()
}

/// Returns `true` if `name` is a built-in box whose constructors all require arguments.
pub fn requires_arguments(name: &str) -> bool {
    let mut constructors = find_signatures(name, |owner| matches!(owner, Owner::Constructor(_)));
    is_box(name) && constructors.all(|entry| !entry.params.is_empty())
}

/// Returns `true` if `name` is the name of a built-in type.
pub fn is_type(name: &str) -> bool {
    find_class(name).is_some() || is_box(name)
}

pub fn find_class(name: &str) -> Option<ClassId> {
    ClassId::BUILTIN.iter().copied().find(|class| class.builtin_name() == Some(name))
}

/// Returns `true` if `is(name)` can hold for a value that no declared type describes.
pub fn is_type_test_name(name: &str) -> bool {
    ClassId::BUILTIN.iter().any(|class| class.builtin_has_type_name(name))
        || ny_semantics::ErrorKind::from_name(name).is_some()
}

/// Returns `true` if `name` has a meaning as a value or a receiver without any declaration.
pub fn is_predefined_value(name: Sym) -> bool {
    matches!(name, word::CONSOLE | word::MATH | word::NONE | word::ENV)
}

/// Returns `true` if the functions `name.f` exist only after `using nyashstd`.
pub fn is_nyashstd_namespace(name: &str) -> bool {
    matches!(name, "string" | "integer" | "bool" | "array")
}

/// Returns the argument counts that `method` of the built-in box `name` accepts.
fn get_method_arities(name: &str, method: &str) -> impl Iterator<Item = usize> {
    find_class(name).into_iter().flat_map(move |class| {
        let methods = find_signatures(method, move |owner| owner == Owner::Method(class));
        let stateless = find_signatures(method, move |owner| owner == Owner::Stateless(class));
        methods.map(|entry| entry.params.len() - 1).chain(stateless.map(|entry| entry.params.len()))
    })
}

/// Returns `true` if the built-in box `name` has `method`.
pub fn has_method(name: &str, method: &str) -> bool {
    get_method_arities(name, method).next().is_some()
}

pub fn has_method_with_arity(name: &str, method: &str, arity: usize) -> bool {
    get_method_arities(name, method).any(|actual| actual == arity)
}

/// Returns `true` if some built-in box has a method or a field called `name`.
pub fn is_member_name(name: &str) -> bool {
    find_signatures(name, |owner| !matches!(owner, Owner::Global | Owner::Constructor(_)))
        .next()
        .is_some()
}

/// Returns `true` if every value has `method` with `arity` arguments.
pub fn is_universal_method(method: &str, arity: usize) -> bool {
    find_signatures(method, |owner| owner == Owner::AnyValue)
        .any(|entry| entry.params.len() == arity + 1)
}

/// Returns the argument counts that the global function `name` accepts.
pub fn get_function_arities(name: &str) -> impl Iterator<Item = usize> {
    find_signatures(name, |owner| owner == Owner::Global).map(|entry| entry.params.len())
}

fn list_names_by_owner(is_owner: fn(Owner) -> bool) -> impl Iterator<Item = &'static str> {
    let spellings = Builtin::ALL.iter().flat_map(|builtin| builtin.signature().names_by_owner());
    spellings.filter(move |&(owner, _)| is_owner(owner)).flat_map(|(_, names)| names).copied()
}

pub fn list_function_names() -> impl Iterator<Item = &'static str> {
    list_names_by_owner(|owner| owner == Owner::Global)
}

pub fn list_box_names() -> impl Iterator<Item = &'static str> {
    list_names_by_owner(|owner| matches!(owner, Owner::Constructor(_)))
}

/// Returns the class of the result, if it is the same for all built-ins called `name` whose owner
/// `is_owner` accepts.
pub fn find_result_class(name: &str, is_owner: impl Fn(Owner) -> bool) -> Option<ClassId> {
    let mut classes =
        find_signatures(name, is_owner).flat_map(|entry| entry.return_types).map(|return_type| {
            match *return_type {
                ReturnType::Null => Some(ClassId::NULL),
                ReturnType::Bool => Some(ClassId::BOOL),
                ReturnType::Int => Some(ClassId::INT),
                ReturnType::Float => Some(ClassId::FLOAT),
                ReturnType::Char | ReturnType::Str => Some(ClassId::STRING),
                ReturnType::Object(class) | ReturnType::Container(class, _) => Some(class),
                ReturnType::Address
                | ReturnType::Arg(_)
                | ReturnType::ContentOf(_)
                | ReturnType::NestedContentOf(_)
                | ReturnType::Any
                | ReturnType::Never => None,
            }
        });
    let first = classes.next()?;
    first.filter(|_| classes.all(|class| class == first))
}
