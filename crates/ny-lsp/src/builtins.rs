//! Looks up built-ins in the runtime's table.

use nyfront::NameLocation;
use nyrt::builtins::{Builtin, Owner, Signature};
use nyrt::layout::ClassId;

use crate::program::Program;

#[derive(Clone, Copy)]
pub struct BuiltinMember {
    pub name: &'static str,
    pub signature: &'static Signature,
}

impl BuiltinMember {
    pub fn is_field(&self) -> bool {
        matches!(self.signature.owner, Owner::Field(_))
    }

    pub fn get_parameters(&self) -> &'static [&'static str] {
        &self.signature.param_names[usize::from(self.signature.owner.passes_receiver())..]
    }

    pub fn format_call(&self) -> String {
        if self.is_field() {
            self.name.into()
        } else {
            format!("{}({})", self.name, self.get_parameters().join(", "))
        }
    }
}

fn iter_by_owner(is_owner: fn(Owner) -> bool) -> impl Iterator<Item = BuiltinMember> {
    Builtin::ALL.iter().map(|builtin| builtin.signature()).flat_map(move |signature| {
        let names = signature.names_by_owner().filter(move |it| is_owner(it.0)).flat_map(|it| it.1);
        names.map(move |name| BuiltinMember { name, signature })
    })
}

pub fn is_builtin_member(name: &str) -> bool {
    iter_by_owner(|owner| !matches!(owner, Owner::Global | Owner::Constructor(_)))
        .any(|it| it.name == name)
}

/// Returns each overload of every built-in that could stand at `word`.
pub fn list_builtins_at(program: &Program, word: NameLocation) -> Vec<BuiltinMember> {
    let globals = iter_by_owner(|owner| matches!(owner, Owner::Global | Owner::Constructor(_)));
    let Some(qualifier) = program.find_qualifier(word).map(|it| program.get_name(it)) else {
        return globals.filter(|it| !it.name.contains('.')).collect();
    };
    let mut names = program.find_receiver_classes(word);
    names.extend(
        [("console", "ConsoleBox"), ("Math", "MathBox")]
            .iter()
            .filter(|it| it.0 == qualifier)
            .map(|it| it.1),
    );
    let classes = ClassId::BUILTIN
        .iter()
        .filter(|class| class.builtin_name().is_some_and(|it| names.contains(&it)));
    let members = classes.flat_map(|&class| mir_opt::iter_builtin_members(class));
    let statics = globals.filter_map(|it| {
        Some(BuiltinMember { name: it.name.strip_prefix(qualifier)?.strip_prefix('.')?, ..it })
    });
    let universal = iter_by_owner(|owner| owner == Owner::AnyValue).filter(|_| !names.is_empty());
    members
        .map(|(name, signature)| BuiltinMember { name, signature })
        .chain(statics)
        .chain(universal)
        .collect()
}
