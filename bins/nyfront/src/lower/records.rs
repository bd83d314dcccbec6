//! Record literals, field defaults and `with`.

use foldhash::{HashMap, HashSet};
use mir_schema::Name as MirName;
use mir_schema::mir::{Op, ValueId};

use super::{FunctionHeader, Lowerer};
use crate::declare::Item;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::*;
use crate::syntax::symbol::Sym;

impl<'a> Lowerer<'_, 'a> {
    pub(super) fn lower_record_literal(
        &mut self,
        path: Path,
        arguments: &[(Ident, Expr<'a>)],
    ) -> ValueId {
        match self.program.resolve_path(self.file, path) {
            Some(Item::Record(id)) => self.lower_record_fields(path.name, id, arguments),
            _ => self.report_wrong_kind("a record", path),
        }
    }

    /// Creates an instance of the record `id` from the fields of a literal.
    fn lower_record_fields(
        &mut self,
        name: Ident,
        id: usize,
        arguments: &[(Ident, Expr<'a>)],
    ) -> ValueId {
        let RecordDecl { fields, default_values, .. } = self.program.records[id].ast;
        let values = self.lower_named_arguments(name, fields, default_values, arguments);
        self.emit_record(name.span, id, values)
    }

    /// Lowers `new R(args) { fields }`. `args` fills the leading fields of the record `id`.
    pub(super) fn lower_new_record(
        &mut self,
        span: Span,
        id: usize,
        target: &NewTarget<'a>,
        args: Vec<ValueId>,
    ) -> ValueId {
        let name = target.path.name;
        if let (Some(arguments), []) = (target.fields, &args[..]) {
            return self.lower_record_fields(name, id, arguments);
        }
        let RecordDecl { fields, default_values, .. } = self.program.records[id].ast;
        let omitted = default_values.get(args.len()..);
        if !omitted.is_some_and(|omitted| omitted.iter().all(Option::is_some)) {
            let callee = format!("new {}", self.get_symbol_text(name.sym));
            return self.report_arity_mismatch(span, &callee, args.len());
        }
        let mut values: Vec<_> = args.into_iter().map(Some).collect();
        values.resize(fields.len(), None);
        if let Some(arguments) = target.fields {
            let declared: Vec<_> = fields.iter().map(|field| field.name.sym).collect();
            self.check_field_names(name, &declared, arguments);
            for (name, value) in arguments {
                let value = self.lower_expr(value);
                if let Some(index) = declared.iter().position(|&field| field == name.sym) {
                    values[index] = Some(value);
                }
            }
        }
        self.emit_record(span, id, values)
    }

    /// Creates an instance of the record `id`. Each `None` in `values` stands for the default of
    /// that field.
    fn emit_record(&mut self, span: Span, id: usize, values: Vec<Option<ValueId>>) -> ValueId {
        let args = values.into_iter().enumerate();
        let args = args
            .map(|(index, value)| value.unwrap_or_else(|| self.emit_default_value(span, id, index)))
            .collect();
        let box_type = self.program.records[id].mir_name;
        let record = self.emit_fallible(span, |dst| Op::RecordMake { dst, box_type, args });
        self.emit_record_invariants(span, id, record);
        record
    }

    fn emit_default_value(&mut self, span: Span, id: usize, index: usize) -> ValueId {
        match self.program.records[id].ast.default_values[index].map(|value| value.kind) {
            // The missing field has been reported.
            None => self.emit_null(),
            Some(ExprKind::Literal(literal)) => {
                let value = self.lower_literal(literal);
                self.emit_constant(span, value)
            }
            Some(_) => {
                let value = self.emit_call(span, self.get_default_function(id, index), Vec::new());
                self.register_temporary(value)
            }
        }
    }

    fn get_default_function(&self, id: usize, index: usize) -> MirName {
        let record = &self.program.records[id];
        let owner = self.program.interner.resolve(record.mir_name);
        self.intern(&format!(
            "{owner}.<default {}>",
            self.get_symbol_text(record.ast.fields[index].name.sym)
        ))
    }

    /// Defines a function for each default of the record `id` that is not a literal. A default is
    /// thus resolved in the file of the record, and emitted once.
    pub(super) fn lower_record_defaults(&mut self, id: usize) {
        let record = &self.program.records[id];
        self.file = record.file;
        for (index, value) in record.ast.default_values.iter().enumerate() {
            let Some(value) = value.filter(|value| !matches!(value.kind, ExprKind::Literal(_)))
            else {
                continue;
            };
            let header = FunctionHeader {
                display_name: Some(self.mir_name(record.ast.name.sym)),
                span: Some(record.ast.fields[index].name.span),
                has_receiver: false,
                ..FunctionHeader::for_generated(self.get_default_function(id, index))
            };
            self.define_function(header, |this| this.return_default_value(value));
        }
    }

    fn return_default_value(&mut self, value: &Expr<'a>) {
        self.with_exit_barrier("a field's default", |this| {
            this.with_temporaries(|this| {
                let value = this.lower_expr(value);
                this.emit_return(Some(value));
            });
        });
    }

    /// Evaluates `arguments` in source order, and returns their values in the order of `fields`.
    /// Reports each omitted field that has no entry in `default_values`.
    pub(super) fn lower_named_arguments(
        &mut self,
        owner: Ident,
        fields: &[TypedName],
        default_values: &[Option<&Expr>],
        arguments: &[(Ident, Expr<'a>)],
    ) -> Vec<Option<ValueId>> {
        let declared: Vec<_> = fields.iter().map(|field| field.name.sym).collect();
        let are_names_known = self.check_field_names(owner, &declared, arguments);
        let values: HashMap<Sym, ValueId> =
            arguments.iter().map(|(name, value)| (name.sym, self.lower_expr(value))).collect();
        let missing = declared.iter().enumerate().filter(|&(index, name)| {
            !values.contains_key(name) && default_values.get(index).is_none_or(Option::is_none)
        });
        let missing: Vec<_> =
            missing.map(|(_, &name)| format!("`{}`", self.get_symbol_text(name))).collect();
        if !missing.is_empty() && are_names_known {
            let message = format!(
                "`{}` needs a value for {}",
                self.get_symbol_text(owner.sym),
                missing.join(", ")
            );
            self.emit_diagnostic(owner.span, Diagnostic::error(message));
        }
        declared.iter().map(|name| values.get(name).copied()).collect()
    }

    /// Reports each name in `arguments` that is repeated or is not among the `declared` fields of
    /// `owner`. Returns `true` if all are declared.
    pub(super) fn check_field_names(
        &mut self,
        owner: Ident,
        declared: &[Sym],
        arguments: &[(Ident, Expr)],
    ) -> bool {
        self.reject_duplicate_fields(arguments);
        let known: HashSet<Sym> = declared.iter().copied().collect();
        let mut are_names_known = true;
        for &(name, _) in arguments.iter().filter(|(name, _)| !known.contains(&name.sym)) {
            are_names_known = false;
            self.report_unknown_field(owner, declared.iter().copied(), name);
        }
        are_names_known
    }

    fn reject_duplicate_fields(&mut self, arguments: &[(Ident, Expr)]) {
        let mut seen = HashSet::default();
        for (name, _) in arguments.iter().filter(|(name, _)| !seen.insert(name.sym)) {
            let message = format!("the field `{}` is given twice", self.get_symbol_text(name.sym));
            self.emit_diagnostic(name.span, Diagnostic::error(message));
        }
    }

    #[cold]
    pub(super) fn report_unknown_field(
        &mut self,
        owner: Ident,
        declared: impl Iterator<Item = Sym>,
        name: Ident,
    ) {
        let text = self.get_symbol_text(name.sym);
        let error = Diagnostic::error(format!(
            "`{}` has no field `{text}`",
            self.get_symbol_text(owner.sym)
        ));
        let candidates = declared.map(|field| self.get_symbol_text(field));
        self.emit_diagnostic(
            name.span,
            self.diagnostics.suggest_similar_name(error, text, candidates),
        );
    }

    pub(super) fn lower_record_update(
        &mut self,
        record: ValueId,
        updates: &[(Ident, Expr<'a>)],
    ) -> ValueId {
        self.reject_duplicate_fields(updates);
        let values: Vec<_> = updates.iter().map(|(_, value)| self.lower_expr(value)).collect();
        let updated = updates.iter().zip(values).fold(record, |src, (&(name, _), value)| {
            let field = self.mir_name(name.sym);
            self.emit_fallible(name.span, |dst| Op::RecordWith { dst, src, field, value })
        });
        if let Some(&(name, _)) = updates.first() {
            self.emit_update_invariants(name, updated);
        }
        updated
    }
}
