//! Enum values, `Option` and `Result`.

use mir_schema::Name as MirName;
use mir_schema::mir::{Const, Method, Op, ValueId};

use super::call::Arguments;
use super::emit::{Join, NO_SPAN, OptionalSpan};
use super::exits::ExitKind;
use super::{FunctionHeader, Lowerer};
use crate::declare::{EnumId, Item, OPTION, RESULT};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, CatchClause, Expr, Ident, Path, Payload};
use crate::syntax::symbol::{Sym, word};

#[derive(Clone, Copy)]
pub(super) struct Variant<'a> {
    pub owner: EnumId,
    pub ast: &'a ast::Variant<'a>,
}

impl<'a> Lowerer<'_, 'a> {
    pub(super) fn find_enum(&self, path: Path) -> Option<EnumId> {
        match self.program.resolve_path(self.file, path) {
            Some(Item::Enum(id)) => Some(id),
            _ => None,
        }
    }

    /// Resolves the enum `path`. Returns `None` after reporting an error.
    pub(super) fn expect_enum(&mut self, path: Path) -> Option<EnumId> {
        let id = self.find_enum(path);
        if id.is_none() {
            self.report_wrong_kind("an enum", path);
        }
        id
    }

    pub(super) fn get_variant(&self, owner: EnumId, index: usize) -> Variant<'a> {
        Variant { owner, ast: &self.program.enums[owner].ast.variants[index] }
    }

    pub(super) fn find_variant(&self, owner: EnumId, name: Sym) -> Option<Variant<'a>> {
        self.program.variants.get(&(owner, name)).map(|&index| self.get_variant(owner, index))
    }

    pub(super) fn expect_variant(&mut self, owner: EnumId, name: Ident) -> Option<Variant<'a>> {
        let found = self.find_variant(owner, name.sym);
        if found.is_none() {
            let (decl, text) = (self.program.enums[owner].ast, self.get_symbol_text(name.sym));
            let error = Diagnostic::error(format!(
                "`{}` has no variant `{text}`",
                self.get_symbol_text(decl.name.sym)
            ));
            let candidates =
                decl.variants.iter().map(|variant| self.get_symbol_text(variant.name.sym));
            self.emit_diagnostic(
                name.span,
                self.diagnostics.suggest_similar_name(error, text, candidates),
            );
        }
        found
    }

    /// Resolves `some` or `none`: to the variant `name` of the program's own `Option` if its arity
    /// matches, or else to the predefined one.
    pub(super) fn resolve_option_variant(&self, name: Sym) -> Variant<'a> {
        let predefined = self.get_variant(OPTION, usize::from(name == word::SOME_VARIANT));
        let user_defined = match self.program.find_item(self.file, word::OPTION) {
            Some(Item::Enum(id)) => self.find_variant(id, name),
            _ => None,
        };
        user_defined
            .filter(|user_defined| user_defined.ast.arity() == predefined.ast.arity())
            .unwrap_or(predefined)
    }

    fn record_variant_use(&mut self, variant: Variant) -> (MirName, MirName) {
        self.used_enums[variant.owner] = true;
        (self.program.enums[variant.owner].mir_name, self.mir_name(variant.ast.name.sym))
    }

    pub(super) fn emit_variant_test(
        &mut self,
        span: impl OptionalSpan,
        value: ValueId,
        variant: Variant,
    ) -> ValueId {
        let (enum_name, variant) = self.record_variant_use(variant);
        self.emit_infallible(span, |dst| Op::VariantTest { dst, value, enum_name, variant })
    }

    /// Extracts the field `index` from `value`, which must be an instance of `variant`.
    pub(super) fn emit_variant_projection(
        &mut self,
        span: impl OptionalSpan,
        value: ValueId,
        variant: Variant,
        index: usize,
    ) -> ValueId {
        let (enum_name, variant) = self.record_variant_use(variant);
        self.emit_infallible(span, |dst| Op::VariantProject {
            dst,
            value,
            enum_name,
            variant,
            index: index as u32,
        })
    }

    /// Lowers `Enum::name(args)`, where `owner` is the enum.
    pub(super) fn lower_variant_call(
        &mut self,
        owner: EnumId,
        name: Ident,
        args: Arguments<'_, 'a>,
    ) -> ValueId {
        let Some(variant) = self.expect_variant(owner, name) else { return self.emit_null() };
        let args = self.lower_arguments(args);
        self.emit_variant(name.span, variant, args)
    }

    /// Lowers `owner::name`, without a payload or with named fields.
    pub(super) fn lower_variant_value(
        &mut self,
        owner: Path,
        name: Ident,
        payload: &Payload<'a>,
    ) -> ValueId {
        let variant = self.expect_enum(owner).and_then(|id| self.expect_variant(id, name));
        let Some(variant) = variant else { return self.emit_null() };
        let Payload::Named(fields) = *payload else {
            return self.emit_variant(name.span, variant, Vec::new());
        };
        let values = self.lower_named_arguments(name, variant.ast.fields(), &[], fields);
        let args: Vec<_> = values.into_iter().flatten().collect();
        if args.len() != variant.ast.arity() {
            return self.emit_null();
        }
        self.emit_variant(name.span, variant, args)
    }

    pub(super) fn emit_variant(
        &mut self,
        span: Span,
        variant: Variant,
        args: Vec<ValueId>,
    ) -> ValueId {
        if args.len() != variant.ast.arity() {
            let owner = self.get_symbol_text(self.program.enums[variant.owner].ast.name.sym);
            let callee = format!("{owner}::{}", self.get_symbol_text(variant.ast.name.sym));
            return self.report_arity_mismatch(span, &callee, args.len());
        }
        if let (OPTION, &[payload]) = (variant.owner, &args[..]) {
            let is_null = self.emit_equals_constant(span, payload, Const::Null);
            let present = self.emit_if(is_null);
            self.emit_raise(span, "TypeError", "Option::Some cannot hold null");
            self.function.ssa.enter_block(present);
        }
        let (enum_name, variant) = self.record_variant_use(variant);
        self.emit_infallible(span, |dst| Op::VariantMake { dst, enum_name, variant, args })
    }

    /// Returns the `predefined` enum, and every enum that the program declares with its `name`.
    fn list_enums_named(&self, predefined: EnumId, name: Sym) -> Vec<EnumId> {
        let declared = self.program.scope.items.get_all(name).filter_map(|item| match item {
            Item::Enum(id) => Some(id),
            _ => None,
        });
        [predefined].into_iter().chain(declared).collect()
    }

    /// Jumps with the payload of `value` to `success` for an `Ok`, and to `failure` for an `Err`.
    /// Falls through if `value` is not a Result.
    pub(super) fn emit_result_dispatch(
        &mut self,
        span: Span,
        value: ValueId,
        success: Join,
        failure: Join,
    ) {
        for id in self.list_enums_named(RESULT, word::RESULT) {
            for (name, join) in [(word::OK_VARIANT, success), (word::ERR_VARIANT, failure)] {
                let variant = self.find_variant(id, name);
                let Some(variant) = variant.filter(|it| it.ast.arity() == 1) else { continue };
                let is_variant = self.emit_variant_test(span, value, variant);
                let next = self.emit_if(is_variant);
                let payload = self.emit_variant_projection(span, value, variant, 0);
                self.jump_to_join(join, payload);
                self.function.ssa.enter_block(next);
            }
        }
    }

    /// Lowers `result catch (error) { value }`.
    pub(super) fn lower_result_catch(
        &mut self,
        result: &Expr<'a>,
        clause: &CatchClause<'a>,
    ) -> ValueId {
        let (span, value) = (result.span, self.lower_expr(result));
        let (success, failure) = (self.begin_join(), self.begin_join());
        self.emit_result_dispatch(span, value, success, failure);
        let placeholder =
            self.emit_raise(span, "TypeError", "the operand of `catch` is not a Result");
        let error = self.finish_join(failure, placeholder);
        let fallback = self.function.ssa.create_variable();
        let bindings = clause.variable.map(|name| (name, error)).into_iter().collect();
        self.with_bindings(bindings, |this| {
            this.lower_statements(clause.body.statements, Some(fallback));
        });
        let fallback = self.function.ssa.read_variable(fallback);
        self.finish_join(success, fallback)
    }

    /// Lowers postfix `?`.
    pub(super) fn lower_propagate(&mut self, span: Span, value: ValueId) -> ValueId {
        self.check_exit(ExitKind::Return, span);
        let (join, failure) = (self.begin_join(), self.create_label());
        let carrier_enums = [
            (RESULT, word::RESULT, word::OK_VARIANT, word::ERR_VARIANT),
            (OPTION, word::OPTION, word::SOME_VARIANT, word::NONE_VARIANT),
        ];
        for (predefined, name, success, failure_variant) in carrier_enums {
            for id in self.list_enums_named(predefined, name) {
                if let Some(success) =
                    self.find_variant(id, success).filter(|success| success.ast.arity() == 1)
                {
                    let is_success = self.emit_variant_test(span, value, success);
                    let next = self.emit_if(is_success);
                    let payload = self.emit_variant_projection(span, value, success, 0);
                    self.jump_to_join(join, payload);
                    self.function.ssa.enter_block(next);
                }
                if let Some(failure_variant) = self.find_variant(id, failure_variant) {
                    let (is_failure, next) =
                        (self.emit_variant_test(span, value, failure_variant), self.create_label());
                    self.function.ssa.branch(is_failure, failure, next);
                    self.function.ssa.enter_block(next);
                }
            }
        }
        let is_ok = self.emit_method_call(span, value, word::IS_OK, Vec::new());
        self.emit_branch_or_continue(is_ok, failure);
        let payload = self.emit_method_call(span, value, word::GET_VALUE, Vec::new());
        self.jump_to_join(join, payload);
        self.function.ssa.enter_block(failure);
        self.emit_return(Some(value));
        self.finish_join(join, value)
    }

    pub(super) fn emit_result_methods(&mut self) -> Vec<Method> {
        let (ok, err) = (self.get_variant(RESULT, 0), self.get_variant(RESULT, 1));
        let methods = [
            ("isOk", ok, false),
            ("is_ok", ok, false),
            ("getValue", ok, true),
            ("getError", err, true),
        ];
        let methods = methods.map(|(name, variant, returns_payload)| {
            let function = self.intern(&format!("Result.{name}/0"));
            self.define_function(FunctionHeader::for_generated(function), |this| {
                let me = this.read_receiver(NO_SPAN);
                let is_true = this.emit_variant_test(NO_SPAN, me, variant);
                if !returns_payload {
                    return this.emit_return(Some(is_true));
                }
                let absent = this.emit_if(is_true);
                let payload = this.emit_variant_projection(NO_SPAN, me, variant, 0);
                this.emit_return(Some(payload));
                this.function.ssa.enter_block(absent);
            });
            Method { name: self.intern(name), function }
        });
        methods.into()
    }
}
