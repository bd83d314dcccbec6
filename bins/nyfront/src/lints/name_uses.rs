//! The warnings that depend on every use of a name in the program.

use foldhash::HashMap;

use crate::builtins;
use crate::collector::{DiagnosticCollector, DiagnosticPriority};
use crate::declare::{BoxId, Item, Program};
use crate::diagnostic::{Diagnostic, Lint, find_similar_name};
use crate::modules::FileId;
use crate::syntax::ast::{Ident, ItemKind, Member, MemberKind};
use crate::syntax::symbol::{Sym, word};

/// Bounds the cost, because each search for a similar name scans every name of its kind.
const MAX_SEARCH_COUNT: usize = 200;

#[derive(Clone, Copy)]
#[repr(u8)]
pub enum NameUse {
    VariableRead = 1,
    MemberRead = 2,
    /// A string or the key of a map literal, through which a program can reach a field or an error kind.
    Text = 4,
    PublicMember = 8,
}

pub struct MemberAccess {
    pub file: FileId,
    pub name: Ident,
    pub current_box: Option<BoxId>,
    pub is_on_receiver: bool,
    pub is_write: bool,
}

pub struct NameUses {
    /// The set of [`NameUse`]s of each symbol.
    uses: Vec<u8>,
    private_owners: HashMap<Sym, Vec<BoxId>>,
    declared_fields: Vec<Sym>,
    /// The writes of fields, and every access to a name that some box declares private.
    accesses: Vec<MemberAccess>,
    /// The types of patterns and `catch` clauses that have no definition.
    pub unknown_types: Vec<(FileId, Ident)>,
}

impl NameUses {
    pub fn new(program: &Program) -> Self {
        let mut this = Self {
            uses: vec![0; program.symbols.count()],
            private_owners: HashMap::default(),
            declared_fields: Vec::new(),
            accesses: Vec::new(),
            unknown_types: Vec::new(),
        };
        for (file, module) in program.module_graph.files.iter().enumerate() {
            for item in module.ast.items {
                match item.kind {
                    ItemKind::Box(decl)
                        if let Some(Item::Box(id)) =
                            program.find_declared_item(file, decl.name.sym) =>
                    {
                        this.declare_members(id, decl.members, false);
                    }
                    ItemKind::Record(decl) => decl
                        .fields
                        .iter()
                        .for_each(|it| this.record_use(it.name.sym, NameUse::PublicMember)),
                    _ => {}
                }
            }
        }
        this
    }

    fn declare_members(&mut self, owner: BoxId, members: &[Member], is_private: bool) {
        for member in members {
            let is_private =
                is_private || member.modifiers.iter().any(|it| it.sym == word::PRIVATE);
            let mut declare = |name: Ident, is_field: bool| {
                self.declared_fields.extend(is_field.then_some(name.sym));
                match is_private {
                    true => self.private_owners.entry(name.sym).or_default().push(owner),
                    false => self.record_use(name.sym, NameUse::PublicMember),
                }
            };
            match member.kind {
                MemberKind::Field(field) => declare(field.name, true),
                MemberKind::FieldList(_, fields) => {
                    fields.iter().for_each(|field| declare(field.name, true))
                }
                MemberKind::Method(method) => declare(method.name, false),
                MemberKind::Property(property) => declare(property.getter.name, false),
                MemberKind::Group(keyword, members) => {
                    self.declare_members(owner, members, keyword.sym == word::PRIVATE)
                }
                _ => {}
            }
        }
    }

    #[inline]
    pub fn record_use(&mut self, name: Sym, name_use: NameUse) {
        self.uses[name.index()] |= name_use as u8;
    }

    fn has_use(&self, name: Sym, name_uses: &[NameUse]) -> bool {
        name_uses.iter().any(|&it| self.uses[name.index()] & it as u8 != 0)
    }

    #[inline]
    pub fn record_access(&mut self, access: MemberAccess) {
        match (access.is_write, access.is_on_receiver) {
            (false, _) => self.record_use(access.name.sym, NameUse::MemberRead),
            (true, true) => self.declared_fields.push(access.name.sym),
            (true, false) => {}
        }
        if access.is_write
            || (!access.is_on_receiver && self.private_owners.contains_key(&access.name.sym))
        {
            self.accesses.push(access);
        }
    }

    /// `globals` are the first assignments of the globals that no `global` declares, and `variables`
    /// the names of the locals.
    pub fn emit_warnings(
        &self,
        program: &Program,
        globals: impl Iterator<Item = (FileId, Ident)> + Clone,
        variables: impl Iterator<Item = Sym> + Clone,
        diagnostics: &mut DiagnosticCollector,
    ) {
        let text = |sym| program.get_symbol_text(sym);
        let mut emit = |file: FileId, name: Ident, warning: Diagnostic| {
            let warning = warning.with_span(&program.module_graph.files[file].source, name.span);
            diagnostics.add_with_priority(DiagnosticPriority::Lint, warning);
        };
        for (file, name) in globals
            .clone()
            .filter(|it| !self.has_use(it.1.sym, &[NameUse::VariableRead]))
            .take(MAX_SEARCH_COUNT)
        {
            let declared = program.scope.items.names().chain(globals.clone().map(|it| it.1.sym));
            let candidates = declared
                .filter(|&it| self.has_use(it, &[NameUse::VariableRead]))
                .chain(variables.clone());
            let message =
                format!("this declares the global `{}`, which is never read", text(name.sym));
            match find_similar_name(text(name.sym), candidates.map(text)) {
                Some(similar) => emit(
                    file,
                    name,
                    Diagnostic::warning(Lint::MisspeltName, message).suggest(similar),
                ),
                None if text(name.sym).starts_with('_') => {}
                None => emit(file, name, Diagnostic::warning(Lint::UnusedVariable, message)),
            }
        }
        let is_unread = |access: &&MemberAccess| {
            access.is_write
                && !self.has_use(
                    access.name.sym,
                    &[NameUse::MemberRead, NameUse::Text, NameUse::PublicMember],
                )
                && !self.private_owners.contains_key(&access.name.sym)
        };
        for &MemberAccess { file, name, .. } in
            self.accesses.iter().filter(is_unread).take(MAX_SEARCH_COUNT)
        {
            let fields =
                self.declared_fields.iter().filter(|&&it| self.has_use(it, &[NameUse::MemberRead]));
            if let Some(similar) = find_similar_name(text(name.sym), fields.map(|&it| text(it))) {
                let message =
                    format!("the field `{}` is not declared, and is never read", text(name.sym));
                emit(file, name, Diagnostic::warning(Lint::MisspeltName, message).suggest(similar));
            }
        }
        for access in &self.accesses {
            if let Some(owner) = self.find_private_owner(program, access) {
                let message = format!(
                    "`{}` is private to `{}`",
                    text(access.name.sym),
                    text(program.boxes[owner].name.sym)
                );
                emit(access.file, access.name, Diagnostic::warning(Lint::PrivateAccess, message));
            }
        }
        for &(file, name) in self
            .unknown_types
            .iter()
            .filter(|it| !self.has_use(it.1.sym, &[NameUse::Text]))
            .take(MAX_SEARCH_COUNT)
        {
            let declared = program
                .scope
                .items
                .names()
                .chain(program.enums_by_variant.keys().copied())
                .map(text);
            let builtin = builtins::list_box_names()
                .chain(ny_semantics::ErrorKind::ALL.iter().map(|kind| kind.name()));
            let message =
                format!("no type or variant is called `{}`, so this never matches", text(name.sym));
            let warning = Diagnostic::warning(Lint::UnknownName, message);
            let similar =
                find_similar_name(text(name.sym), declared.chain(builtin.map(|it| -> &str { it })));
            emit(file, name, similar.into_iter().fold(warning, Diagnostic::suggest));
        }
    }

    /// The receiver's type is unknown here, so a name that may also be public is never reported.
    fn find_private_owner(&self, program: &Program, access: &MemberAccess) -> Option<BoxId> {
        let (name, owners) = (access.name.sym, self.private_owners.get(&access.name.sym)?);
        let is_inside = access
            .current_box
            .is_some_and(|id| program.boxes[id].lookup_order.iter().any(|it| owners.contains(it)));
        let may_be_public = self.has_use(name, &[NameUse::Text, NameUse::PublicMember])
            || builtins::is_member_name(program.get_symbol_text(name));
        (!access.is_on_receiver && !is_inside && !may_be_public).then(|| owners[0])
    }
}
