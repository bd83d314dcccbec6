//! Binds the names that are not locals, and declares the globals that assignments define.

use super::table::Target;
use super::{Body, MainUse, Resolver};
use crate::builtins;
use crate::declare::{BoxId, Definition, Item, LookupContext};
use crate::lints::name_uses::NameUse;
use crate::modules::FileId;
use crate::syntax::ast::Ident;
use crate::syntax::symbol::{Sym, word};

/// The syntactic role of a name.
#[derive(Clone, Copy)]
pub(super) enum Usage {
    Value,
    /// Carries the argument count.
    Callee(usize),
    /// The `a` of `a.member` or `a.member(arguments)`.
    Receiver {
        member: Ident,
        argument_count: Option<usize>,
    },
    Assignment {
        is_compound: bool,
    },
}

pub(super) struct PendingReference {
    file: FileId,
    /// The index of the name in the table of `file`.
    index: usize,
    usage: Usage,
    current_box: Option<BoxId>,
    body: Body,
    is_top_level: bool,
    is_in_clause: bool,
}

impl Resolver<'_, '_> {
    /// Returns `true` in top-level code outside any closure.
    pub(super) fn is_top_level(&self) -> bool {
        matches!(self.body, Body::TopLevel | Body::GlobalInitializer(_))
            && self.scopes.closure_depth == 0
    }

    pub(super) fn visit_name(&mut self, name: Ident, usage: Usage) {
        if self.bind_local(name, usage) {
            return;
        }
        if !matches!(usage, Usage::Assignment { is_compound: false }) {
            self.name_uses.record_use(name.sym, NameUse::VariableRead);
        }
        match usage {
            Usage::Assignment { is_compound } if self.is_top_level() => {
                self.declare_implicit_global(name, is_compound);
            }
            Usage::Assignment { .. } => self.record_assignment(name, None),
            Usage::Callee(count)
                if self.scopes.is_in_local_function() && self.has_method(name.sym, count) =>
            {
                self.scopes.record_receiver_use();
            }
            _ => {}
        }
        if self.options.name_index
            && matches!(usage, Usage::Callee(count) if self.has_method(name.sym, count))
        {
            self.index_member_name(name);
        }
        let index = self.add_reference(name, Target::Undefined);
        self.pending_references.push(PendingReference {
            file: self.file,
            index,
            usage,
            current_box: self.current_box,
            body: self.body,
            is_top_level: self.is_top_level(),
            is_in_clause: self.is_in_clause,
        });
    }

    /// Binds the type `name`, or `qualifier.name`. Assignments define no types, so it need not wait.
    pub(super) fn visit_type_name(&mut self, qualifier: Option<Ident>, name: Ident) {
        let program = self.program;
        let item = match qualifier {
            None => program.find_item(self.file, name.sym),
            Some(alias) => {
                match program.resolve_name(self.file, alias.sym, LookupContext::Module) {
                    Some(module @ Definition::Module(file)) => {
                        self.add_reference(alias, Target::Definition(module));
                        program.find_declared_item(file, name.sym)
                    }
                    _ => None,
                }
            }
        };
        if let Some(definition) = item.map(Definition::Item) {
            self.add_reference(name, Target::Definition(definition));
            self.startup.record_reference(self.body, definition, self.file, name.span);
        }
    }

    fn find_variable(&self, name: Sym) -> Option<Definition> {
        let context = LookupContext::Variable(&self.resolution.assigned_globals);
        self.program.resolve_name(self.file, name, context)
    }

    pub(super) fn is_variable(&self, name: Sym) -> bool {
        self.scopes.contains(name)
            || matches!(self.find_variable(name), Some(Definition::Item(Item::Global(_))))
    }

    /// Returns `true` if `name` has any meaning as a value or a callee at the current position.
    pub(super) fn is_defined(&self, name: Sym) -> bool {
        self.scopes.contains(name)
            || self.find_value(name, None, || false).is_some()
            || self.is_builtin_function_or_method(name)
    }

    /// Returns `true` if `name` is a built-in function or a method of `me`, of any arity.
    fn is_builtin_function_or_method(&self, name: Sym) -> bool {
        let (program, text) = (self.program, self.program.get_symbol_text(name));
        let has_method = |id: BoxId| {
            let info = &program.boxes[id];
            let mut parents = info.native_parents.iter();
            info.methods.keys().any(|key| key.0 == name)
                || parents
                    .any(|&parent| builtins::has_method(program.get_symbol_text(parent), text))
        };
        builtins::get_function_arities(text).next().is_some()
            || self.current_box.is_some_and(has_method)
    }

    /// Returns `true` if `name(..)` with `argument_count` arguments may call a method of `me`.
    fn has_method(&self, name: Sym, argument_count: usize) -> bool {
        self.current_box.is_some_and(|id| self.program.has_method(id, name, argument_count))
    }

    /// Declares a global for an assignment in top-level code, unless `name` is already a variable.
    ///
    /// A file that the current one does not import supplies that variable only by a `global` that
    /// has already run. Otherwise an importer could change what a library's assignment means.
    fn declare_implicit_global(&mut self, name: Ident, is_compound: bool) {
        let (program, file) = (self.program, self.file);
        let context = LookupContext::Variable(&self.resolution.assigned_globals);
        let input_field = program.find_input_global_field(file, name.sym);
        let is_variable = match program.scope.find_candidate(file, name.sym, context) {
            // A later import must not take over the variable of an input.
            Some((priority, _))
                if input_field.is_some()
                    && priority.load_position > program.scope.get_load_position(file) =>
            {
                false
            }
            Some((priority, Definition::Item(global @ Item::Global(_)))) => {
                is_compound
                    || priority.is_imported()
                    || (priority.load_position < program.scope.get_load_position(file)
                        && program.scope.items.get_all(name.sym).any(|item| item == global))
            }
            _ => false,
        };
        if is_variable || program.find_declared_item(file, name.sym).is_some() {
            return;
        }
        let (text, resolution) = (program.get_symbol_text(name.sym), &mut self.resolution);
        let is_taken = program.scope.items.contains(name.sym)
            || resolution.assigned_globals.contains(name.sym)
            || program.module_graph.inputs.is_some();
        let spelling = if is_taken { &format!("{text}#0.{file}") } else { text };
        let field = input_field.unwrap_or_else(|| program.interner.intern(spelling));
        resolution.assigned_globals.insert(name.sym, file, field);
        resolution.implicit_globals.push((field, file, name));
    }

    pub(super) fn bind_pending_references(&mut self) {
        let references = std::mem::take(&mut self.pending_references);
        // Assignments come first, because they may change what a read of the same name means.
        for binds_assignments in [true, false] {
            for reference in &references {
                if matches!(reference.usage, Usage::Assignment { .. }) == binds_assignments {
                    self.bind_reference(reference);
                }
            }
        }
        self.resolution.undefined_names.sort_by_key(|&(file, name)| (file, name.span));
    }

    /// Returns `true` if the current file or its imports declare `name`, or it is a predefined enum.
    fn is_imported(&self, name: Sym) -> bool {
        self.find_value(name, None, || true).is_some()
            || (self.program.resolve_name_unless(self.file, name, LookupContext::Module, || true))
                .is_some()
    }

    /// Returns `true` if `name` is a built-in, a method of `me`, or an imported callee of any arity.
    fn is_provided(&self, name: Sym, usage: Usage) -> bool {
        let text = self.program.get_symbol_text(name);
        match usage {
            Usage::Callee(_) => {
                self.find_value(name, None, || true).is_some()
                    || self.is_builtin_function_or_method(name)
                    || matches!(name, word::WEAK | word::SOME)
            }
            Usage::Receiver { member, .. } if self.is_builtin_call(name, member.sym) => true,
            Usage::Receiver { .. } if builtins::is_box(text) => true,
            _ => builtins::is_predefined_value(name),
        }
    }

    fn bind_reference(&mut self, reference: &PendingReference) {
        let &PendingReference { file, index, usage, current_box, body, .. } = reference;
        (self.file, self.current_box, self.body) = (file, current_box, body);
        let name = self.resolution.references[file].entries[index].name;
        let definition = match usage {
            Usage::Value => self.find_value(name.sym, None, || false),
            Usage::Callee(argument_count) => {
                self.startup.record_member_use(body, name.sym);
                self.find_callee(name.sym, argument_count)
            }
            Usage::Assignment { .. } => self.find_assignment_target(name.sym),
            Usage::Receiver { member, argument_count } => {
                let receiver = self.find_receiver(name.sym, member.sym);
                match self.find_module_member(name.sym, receiver, member.sym, argument_count) {
                    Some((module, definition)) => {
                        self.add_reference(member, Target::Definition(definition));
                        self.record_use(reference, member, definition);
                        Some(Definition::Module(module))
                    }
                    None => receiver,
                }
            }
        };
        if let Some(definition) = definition {
            self.resolution.references[file].entries[index].target = Target::Definition(definition);
            self.record_use(reference, name, definition);
        }
        // A declaration in an importer must not activate a clause that is otherwise skipped.
        if reference.is_in_clause
            && !(definition.is_some() && self.is_imported(name.sym))
            && !self.is_provided(name.sym, usage)
        {
            self.resolution.undefined_names.push((file, name));
        }
    }

    fn record_use(&mut self, reference: &PendingReference, name: Ident, definition: Definition) {
        self.startup.record_reference(self.body, definition, self.file, name.span);
        if let Definition::Function(id) = definition
            && self.program.functions[id].is_main()
            && self.body != Body::Function(id)
        {
            let main_use = if reference.is_top_level { MainUse::Direct } else { MainUse::Indirect };
            self.resolution.main_use = self.resolution.main_use.max(main_use);
        }
    }

    /// Resolves `name` as a value, or as a callee of `arity`. `is_provided` returns `true` if the
    /// name has a meaning that outranks the declarations of files that are not imported.
    fn find_value(
        &self,
        name: Sym,
        arity: Option<usize>,
        is_provided: impl FnOnce() -> bool,
    ) -> Option<Definition> {
        let context = LookupContext::Value { globals: &self.resolution.assigned_globals, arity };
        self.program.resolve_name_unless(self.file, name, context, is_provided)
    }

    fn find_callee(&self, name: Sym, arity: usize) -> Option<Definition> {
        let has_method = || self.has_method(name, arity);
        let nearest = self.find_value(name, Some(arity), has_method)?;
        if let Definition::Function(_) | Definition::Item(Item::Global(_)) = nearest {
            return Some(nearest);
        }
        // A type is not callable, so it hides no function.
        let context = LookupContext::Function { arity };
        self.program.resolve_name_unless(self.file, name, context, has_method).or(Some(nearest))
    }

    /// Returns `true` if `root.member` is a built-in function.
    fn is_builtin_call(&self, root: Sym, member: Sym) -> bool {
        let program = self.program;
        let (root_text, member) = (program.get_symbol_text(root), program.get_symbol_text(member));
        let mut imports = program.module_graph.files[self.file].ast.summary.imports.iter();
        let is_enabled = !builtins::is_nyashstd_namespace(root_text)
            || imports.any(|import| import.target.sym == word::NYASHSTD);
        let exists = builtins::get_function_arities(&[root_text, ".", member].concat()).count() > 0;
        (is_enabled && exists) || (root == word::RESULT_BOX && matches!(member, "ok" | "err"))
    }

    fn find_receiver(&self, name: Sym, member: Sym) -> Option<Definition> {
        let nearest = self.find_value(name, None, || self.is_builtin_call(name, member))?;
        // A function has no members, so it hides no type.
        if let Definition::Function(_) = nearest
            && let Some(item @ Definition::Item(kind)) = self.find_variable(name)
            && !matches!(kind, Item::Global(_))
        {
            return Some(item);
        }
        Some(nearest)
    }

    fn find_assignment_target(&mut self, name: Sym) -> Option<Definition> {
        let variable = self.find_variable(name);
        // The global then ranks as a declaration of this file, so that reads observe the write.
        if let Some(Definition::Item(Item::Global(field))) = variable
            && let Some(Definition::Function(_)) = self.find_value(name, None, || false)
        {
            self.resolution.assigned_globals.insert(name, self.file, field);
        }
        variable
    }

    /// Resolves `alias.member` to a box or a function of a module. `receiver` is the meaning of
    /// `alias` alone, whose own members hide the functions.
    fn find_module_member(
        &self,
        alias: Sym,
        receiver: Option<Definition>,
        member: Sym,
        argument_count: Option<usize>,
    ) -> Option<(FileId, Definition)> {
        let program = self.program;
        if !program.scope.modules.contains(alias) {
            return None;
        }
        let Definition::Module(module) =
            program.resolve_name(self.file, alias, LookupContext::Qualifier)?
        else {
            return None;
        };
        let item = receiver.and_then(Definition::as_item);
        let function = match (item, argument_count) {
            (Some(Item::Global(_)), _) => return None,
            (_, None)
                if let Some(inner @ Item::Box(_)) = program.find_declared_item(module, member) =>
            {
                return Some((module, Definition::Item(inner)));
            }
            _ if program.find_declared_item(self.file, alias).is_some() => return None,
            (Some(Item::Box(id)), _) if program.has_member(id, member, argument_count) => {
                return None;
            }
            (Some(_), _) => program.find_declared_function(module, member, argument_count),
            // With another arity, lowering reports the argument count.
            (None, _) => program
                .find_declared_function(module, member, argument_count)
                .or_else(|| program.find_declared_function(module, member, None)),
        };
        Some((module, Definition::Function(function?)))
    }
}
