//! Block scopes: declares locals, binds references to them, and records their captures.

use super::nonlocal::Usage;
use super::table::Target;
use super::{BindingKind, LocalId, LocalInfo, RecursiveGroup, Resolver};
use crate::collector::DiagnosticPriority;
use crate::diagnostic::{Diagnostic, Lint};
use crate::source::Span;
use crate::syntax::ast::{Function, Ident};
use crate::syntax::symbol::{Sym, word};

struct ScopeEntry {
    id: LocalId,
    closure_depth: usize,
    shadowed_index: Option<usize>,
}

/// What a local function refers to outside itself.
#[derive(Default)]
struct CaptureSet {
    /// The closure depth of the statement that declares the function.
    closure_depth: usize,
    /// Each reference to a local, with its argument count if it is a callee.
    references: Vec<(LocalId, Option<usize>)>,
    uses_receiver: bool,
}

/// The locals in scope, including those of enclosing functions.
pub(super) struct Scopes {
    stack: Vec<ScopeEntry>,
    /// For each symbol, the index in `stack` of the innermost local with that name.
    innermost: Vec<Option<usize>>,
    /// The index in `stack` at which the innermost scope starts.
    scope_start: usize,
    /// The number of closures that enclose the current code.
    pub closure_depth: usize,
    /// One set for each enclosing local function.
    capture_sets: Vec<CaptureSet>,
}

impl Scopes {
    pub fn new(symbol_count: usize) -> Self {
        Self {
            stack: Vec::new(),
            innermost: vec![None; symbol_count],
            scope_start: 0,
            closure_depth: 0,
            capture_sets: Vec::new(),
        }
    }

    pub fn contains(&self, name: Sym) -> bool {
        self.innermost[name.index()].is_some()
    }

    pub fn record_receiver_use(&mut self) {
        self.capture_sets.iter_mut().for_each(|set| set.uses_receiver = true);
    }

    pub fn is_in_local_function(&self) -> bool {
        !self.capture_sets.is_empty()
    }
}

impl<'a> Resolver<'_, 'a> {
    pub(super) fn with_scope(&mut self, body: impl FnOnce(&mut Self)) {
        let start = self.scopes.stack.len();
        let outer_start = std::mem::replace(&mut self.scopes.scope_start, start);
        body(self);
        while self.scopes.stack.len() > start
            && let Some(entry) = self.scopes.stack.pop()
        {
            let LocalInfo { name, kind, is_read, .. } = self.resolution.locals[entry.id];
            self.scopes.innermost[name.sym.index()] = entry.shadowed_index;
            if self.options.lints && kind == BindingKind::Local && !is_read {
                self.warn_unread_local(name);
            }
        }
        self.scopes.scope_start = outer_start;
    }

    fn warn_unread_local(&mut self, name: Ident) {
        let text = self.program.get_symbol_text(name.sym);
        if !text.starts_with('_') {
            let warning = Diagnostic::warning(
                Lint::UnusedVariable,
                format!("the local `{text}` is never read"),
            )
            .help(format!("remove it, or call it `_{text}`"));
            let source = &self.program.module_graph.files[self.file].source;
            self.diagnostics
                .add_with_priority(DiagnosticPriority::Lint, warning.with_span(source, name.span));
        }
    }

    #[cold]
    fn emit_diagnostic(&mut self, span: Span, diagnostic: Diagnostic) {
        self.program.module_graph.emit_diagnostic(self.diagnostics, self.file, span, diagnostic);
    }

    pub(super) fn declare_local(&mut self, name: Ident, kind: BindingKind) -> LocalId {
        let scopes = &mut self.scopes;
        let id = self.resolution.locals.len();
        let shadowed_index = scopes.innermost[name.sym.index()].replace(scopes.stack.len());
        scopes.stack.push(ScopeEntry { id, closure_depth: scopes.closure_depth, shadowed_index });
        if shadowed_index.is_some_and(|index| index >= scopes.scope_start)
            && name.sym != word::UNDERSCORE
        {
            let text = self.program.get_symbol_text(name.sym);
            let error = Diagnostic::error(format!("`{text}` is already declared in this block"));
            self.emit_diagnostic(name.span, error);
        }
        self.resolution.locals.push(LocalInfo {
            name,
            file: self.file,
            kind,
            is_captured: false,
            is_reassigned: false,
            is_read: false,
        });
        self.add_reference(name, Target::Local(id));
        id
    }

    /// Binds `name` to the innermost local with that name, if there is one.
    #[inline]
    pub(super) fn bind_local(&mut self, name: Ident, usage: Usage) -> bool {
        let Some(index) = self.scopes.innermost[name.sym.index()] else { return false };
        let ScopeEntry { id, closure_depth, .. } = self.scopes.stack[index];
        self.add_reference(name, Target::Local(id));
        self.startup.record_local_use(self.body, id);
        let local = &mut self.resolution.locals[id];
        if closure_depth != self.scopes.closure_depth {
            local.is_captured = true;
            let argument_count = if let Usage::Callee(count) = usage { Some(count) } else { None };
            let sets = self.scopes.capture_sets.iter_mut().rev();
            for set in sets.take_while(|set| set.closure_depth >= closure_depth) {
                set.references.push((id, argument_count));
            }
        }
        let Usage::Assignment { is_compound } = usage else {
            local.is_read = true;
            return true;
        };
        local.is_reassigned = true;
        local.is_read |= is_compound;
        let kind = local.kind;
        self.record_assignment(name, Some(closure_depth));
        let role = match kind {
            BindingKind::LoopVariable => "loop variable",
            BindingKind::EditParameter => "`edit` parameter",
            BindingKind::Local | BindingKind::Parameter | BindingKind::Pattern => return true,
        };
        let text = self.program.get_symbol_text(name.sym);
        let error = Diagnostic::error(format!("the {role} `{text}` is read-only"));
        self.emit_diagnostic(name.span, error.help("copy it to a `local` and change that"));
        true
    }

    /// Declares and visits consecutive local `functions`. Each is visible from its own statement
    /// onwards, and also in the earlier ones if its name has no other meaning there.
    pub(super) fn visit_local_functions(&mut self, functions: &[&'a Function<'a>]) {
        let mut early_ids = vec![None; functions.len()];
        for (id, function) in early_ids.iter_mut().zip(functions).skip(1) {
            if function.name.sym != functions[0].name.sym && !self.is_defined(function.name.sym) {
                *id = Some(self.declare_local(function.name, BindingKind::Local));
            }
        }
        let (mut ids, mut sets) = (Vec::new(), Vec::new());
        for (id, function) in early_ids.into_iter().zip(functions) {
            ids.push(id.unwrap_or_else(|| self.declare_local(function.name, BindingKind::Local)));
            let closure_depth = self.scopes.closure_depth;
            self.scopes.capture_sets.push(CaptureSet { closure_depth, ..CaptureSet::default() });
            self.visit_closure(function);
            self.outer_writes.bind_latest_closure(ids[ids.len() - 1]);
            sets.extend(self.scopes.capture_sets.pop());
        }
        self.partition_recursive_groups(functions, &ids, &sets);
    }

    /// Splits `functions` into the shortest ranges from which no reference leads to a later
    /// function, and records those ranges that contain a self or forward reference.
    fn partition_recursive_groups(
        &mut self,
        functions: &[&'a Function<'a>],
        ids: &[LocalId],
        sets: &[CaptureSet],
    ) {
        let indices: foldhash::HashMap<LocalId, usize> = ids.iter().copied().zip(0..).collect();
        let (mut start, mut last_referenced) = (0, None);
        for (index, set) in sets.iter().enumerate() {
            let referenced = set.references.iter().filter_map(|(id, _)| indices.get(id).copied());
            last_referenced = last_referenced.max(referenced.max());
            if last_referenced > Some(index) {
                continue;
            }
            let range = std::mem::replace(&mut start, index + 1)..=index;
            if last_referenced != Some(index) {
                continue;
            }
            let mut captures = Vec::new();
            for &(id, argument_count) in sets[range.clone()].iter().flat_map(|set| &set.references)
            {
                captures.push(id);
                // A function that the group uses as a value has an identity, so its closure must be
                // stored where the group can read it.
                if let Some(&member) = indices.get(&id).filter(|&member| range.contains(member)) {
                    self.resolution.locals[id].is_reassigned |=
                        argument_count != Some(functions[member].arity());
                }
            }
            captures.sort_unstable();
            captures.dedup();
            let group_index = self.resolution.recursive_groups.len();
            let members = ids[range.clone()].iter().map(|&id| (id, group_index));
            self.resolution.group_indices.extend(members);
            self.resolution.recursive_groups.push(RecursiveGroup {
                functions: functions[range.clone()].to_vec(),
                captures,
                captures_receiver: sets[range].iter().any(|set| set.uses_receiver),
            });
        }
    }
}
