//! Collects the declared names, for completion.

use mir_schema::mir::Module;

use crate::declare::Program;
use crate::resolve::Resolution;

/// Each list is in unspecified order, and may have duplicates.
#[derive(Clone, Default)]
pub struct VisibleNames {
    /// The variables, functions, types and module aliases, and each `Enum::Variant`.
    pub top_level: Vec<String>,
    /// The fields, properties and methods of all boxes and records.
    pub members: Vec<String>,
}

impl VisibleNames {
    pub(super) fn collect(program: &Program, resolution: &Resolution, module: &Module) -> Self {
        let (scope, get_text) = (&program.scope, |sym| program.get_symbol_text(sym));
        let symbols = (scope.items.names().chain(scope.functions.names()))
            .chain(scope.modules.names())
            .chain(resolution.assigned_globals.names());
        let variants = program.enums.iter().flat_map(|info| {
            let owner = get_text(info.ast.name.sym);
            info.ast.variants.iter().map(move |it| format!("{owner}::{}", get_text(it.name.sym)))
        });
        let members = module.user_box_decls.iter().flat_map(|decl| {
            (decl.fields.iter().copied())
                .chain(decl.methods.iter().map(|method| method.name))
                .chain(decl.properties.iter().map(|property| property.name))
        });
        let members = members.map(|name| module.interner.resolve(name));
        Self {
            top_level: symbols.map(|sym| get_text(sym).to_owned()).chain(variants).collect(),
            members: members.filter(|name| !name.contains('<')).map(str::to_owned).collect(),
        }
    }
}
