//! The names of the fields and methods that a type has.

use mir_schema::Name;
use nyrt::builtins::{Builtin, Owner, Signature};
use nyrt::layout::ClassId;

use crate::infer::{Ty, TypeQuery};

#[derive(Clone, Debug)]
pub struct MissingMember {
    pub name: String,
    /// The members that the receiver has, each with whether it is a method.
    pub members: Vec<(String, bool)>,
}

/// Iterates over each field and method of the built-in `class`, with one item for each overload.
pub fn iter_builtin_members(
    class: ClassId,
) -> impl Iterator<Item = (&'static str, &'static Signature)> {
    Builtin::ALL.iter().map(|builtin| builtin.signature()).flat_map(move |signature| {
        let is_member = move |owner| matches!(owner, Owner::Method(it) | Owner::Stateless(it) | Owner::Field(it) if it == class);
        let names = signature.names_by_owner().filter(move |it| is_member(it.0)).flat_map(|it| it.1);
        names.map(move |&name| (name, signature))
    })
}

pub fn describe_missing_member(query: &TypeQuery, receiver: Ty, name: Name) -> MissingMember {
    let (program, types) = (query.inference.program(), &query.types);
    let builtin = types.iter_builtin_classes(receiver).flat_map(iter_builtin_members);
    let builtin = builtin
        .map(|(name, signature)| (name.to_owned(), !matches!(signature.owner, Owner::Field(_))));
    let decls = types.get_objects(receiver).iter().filter_map(|&id| types.objects[id].decl());
    let declared = decls.flat_map(|decl| program.decls.iter_member_names(decl));
    let declared =
        declared.map(|(name, is_method)| (program.interner.resolve(name).to_owned(), is_method));
    MissingMember {
        name: program.interner.resolve(name).into(),
        members: builtin.chain(declared).collect(),
    }
}
