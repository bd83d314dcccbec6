//! Patterns and `match`.

use foldhash::HashSet;
use mir_schema::mir::ValueId;

use super::Lowerer;
use super::variants::Variant;
use crate::declare::EnumId;
use crate::diagnostic::{Diagnostic, format_count};
use crate::source::Span;
use crate::ssa::{Label, Variable};
use crate::syntax::ast::*;
use crate::syntax::symbol::{Sym, word};

enum PatternTest<'a> {
    Always,
    Equals(Literal),
    Variant(Variant<'a>),
    Type(Path),
}

/// A pattern with its names resolved.
struct ResolvedPattern<'a> {
    test: PatternTest<'a>,
    /// Each bound name with the index of its variant field. Any other test binds the subject itself.
    bindings: Vec<(Ident, usize)>,
    span: Span,
}

impl<'a> Lowerer<'_, 'a> {
    /// Branches to `otherwise` unless `subject` matches `pattern`, and returns the names that it
    /// binds with their values.
    pub(super) fn match_pattern(
        &mut self,
        pattern: &Pattern<'a>,
        subject: ValueId,
        otherwise: Label,
    ) -> Vec<(Ident, ValueId)> {
        let implied = self.infer_implied_enum(pattern.span, &[pattern]);
        let pattern = self.resolve_pattern(pattern, implied);
        self.match_alternatives(&[pattern], subject, otherwise)
    }

    fn match_alternatives(
        &mut self,
        alternatives: &[ResolvedPattern<'a>],
        subject: ValueId,
        otherwise: Label,
    ) -> Vec<(Ident, ValueId)> {
        let matched = self.create_label();
        for (index, ResolvedPattern { test, span, .. }) in alternatives.iter().enumerate() {
            let is_true = match *test {
                PatternTest::Always => {
                    self.function.ssa.jump(matched);
                    continue;
                }
                PatternTest::Equals(literal) => {
                    let value = self.lower_literal(literal);
                    self.emit_equals_constant(*span, subject, value)
                }
                PatternTest::Variant(variant) => self.emit_variant_test(*span, subject, variant),
                PatternTest::Type(path) => self.emit_type_test(*span, subject, path),
            };
            if index + 1 == alternatives.len() {
                self.function.ssa.branch(is_true, matched, otherwise);
            } else {
                let next = self.create_label();
                self.function.ssa.branch(is_true, matched, next);
                self.function.ssa.enter_block(next);
            }
        }
        self.function.ssa.enter_block(matched);
        let Some(binding) = alternatives.iter().find(|pattern| !pattern.bindings.is_empty()) else {
            return Vec::new();
        };
        if alternatives.len() > 1 {
            let error = Diagnostic::error("alternatives cannot bind names");
            self.emit_diagnostic(
                binding.bindings[0].0.span,
                error.help("use a separate arm for each pattern"),
            );
        }
        let values = binding.bindings.iter().map(|&(name, index)| match binding.test {
            PatternTest::Variant(variant) => {
                (name, self.emit_variant_projection(name.span, subject, variant, index))
            }
            _ => (name, subject),
        });
        values.collect()
    }

    pub(super) fn lower_match_into(
        &mut self,
        span: Span,
        subject: &Expr<'a>,
        arms: &[MatchArm<'a>],
        result: Option<Variable>,
    ) {
        let (subject, end) = (self.lower_expr(subject), self.create_label());
        let patterns: Vec<_> = arms.iter().flat_map(|arm| arm.patterns).collect();
        let implied = self.infer_implied_enum(span, &patterns);
        let (mut has_default, mut covered, mut enums) = (false, HashSet::default(), Vec::new());
        let mut temporaries = Vec::new();
        for arm in arms {
            let alternatives: Vec<_> =
                arm.patterns.iter().map(|pattern| self.resolve_pattern(pattern, implied)).collect();
            for pattern in &alternatives {
                match pattern.test {
                    PatternTest::Always => has_default |= arm.guard.is_none(),
                    PatternTest::Variant(variant) => {
                        enums.push(variant.owner);
                        covered.extend(
                            arm.guard.is_none().then_some((variant.owner, variant.ast.name.sym)),
                        );
                    }
                    _ => {}
                }
            }
            let next = self.create_label();
            let bindings = self.match_alternatives(&alternatives, subject, next);
            self.with_bindings(bindings, |this| {
                if let Some(guard) = arm.guard {
                    this.lower_isolated_test(guard, next);
                }
                this.with_shared_temporaries(&mut temporaries, |this| {
                    this.lower_expr_into(&arm.body, result)
                });
            });
            self.function.ssa.jump(end);
            self.function.ssa.enter_block(next);
        }
        if !has_default {
            enums.dedup();
            self.check_exhaustiveness(span, &enums, &covered);
            self.emit_raise(span, "TypeError", "no arm of the match fits the value");
        }
        self.function.ssa.enter_block(end);
        self.function.temporaries.extend(temporaries);
    }

    fn check_exhaustiveness(
        &mut self,
        span: Span,
        enums: &[EnumId],
        covered: &HashSet<(EnumId, Sym)>,
    ) {
        let program = self.program;
        let missing = |id: EnumId| {
            let names = program.enums[id].ast.variants.iter().map(|variant| variant.name.sym);
            names.filter(move |&name| !covered.contains(&(id, name)))
        };
        let error = match enums.first() {
            Some(_) if enums.iter().any(|&id| missing(id).next().is_none()) => return,
            Some(&id) => {
                let names: Vec<_> =
                    missing(id).map(|name| format!("`{}`", self.get_symbol_text(name))).collect();
                Diagnostic::error(format!("this match does not cover {}", names.join(", ")))
            }
            None => Diagnostic::error("this match does not cover every value"),
        };
        self.emit_diagnostic(span, error.help("add an arm `_ => ...` with no guard"));
    }

    /// Returns the enum that declares every unqualified variant in `patterns`.
    fn infer_implied_enum(&mut self, span: Span, patterns: &[&Pattern<'a>]) -> Option<EnumId> {
        let program = self.program;
        let unqualified = patterns.iter().filter_map(|pattern| match pattern.kind {
            PatternKind::Named(Path { qualifier: None, name }, Binders::Bare)
                if program.is_binding_pattern(self.file, name.sym) =>
            {
                None
            }
            PatternKind::Named(Path { qualifier: None, name }, _) => Some(name.sym),
            _ => None,
        });
        let unqualified: Vec<Sym> =
            unqualified.filter(|name| program.is_variant_name(self.file, *name)).collect();
        let named = patterns.iter().find_map(|pattern| match pattern.kind {
            PatternKind::Variant(owner, ..) => self.find_enum(owner),
            _ => None,
        });
        let owns_all = |&id: &EnumId| {
            unqualified.iter().all(|&name| program.variants.contains_key(&(id, name)))
        };
        let get_enum_priority = |id: EnumId| {
            let info = &program.enums[id];
            let priority = program.get_enum_priority(self.file, id);
            let nearest = self.find_enum(Path { qualifier: None, name: info.ast.name });
            (named == Some(id), nearest == Some(id), priority)
        };
        let mut owners: Vec<_> = program.enums_by_variant[unqualified.first()?]
            .iter()
            .copied()
            .filter(owns_all)
            .collect();
        owners.sort_by_key(|&id| get_enum_priority(id));
        let message = match owners[..] {
            [] => "no single enum declares all the variants in this match".to_owned(),
            [.., a, b] if get_enum_priority(a) == get_enum_priority(b) => {
                let [a, b] = [a, b].map(|id| self.get_symbol_text(program.enums[id].ast.name.sym));
                format!("these variants could be those of `{a}` or of `{b}`")
            }
            [.., nearest] => return Some(nearest),
        };
        self.emit_diagnostic(
            span,
            Diagnostic::error(message).help("write them as `Enum::Variant`"),
        );
        None
    }

    /// Resolves `pattern`. An invalid pattern matches every value, so that it causes no further
    /// error.
    fn resolve_pattern(
        &mut self,
        pattern: &Pattern<'a>,
        implied: Option<EnumId>,
    ) -> ResolvedPattern<'a> {
        let (test, mut bindings) = match pattern.kind {
            PatternKind::Wildcard => (PatternTest::Always, Vec::new()),
            PatternKind::Literal(literal) => (PatternTest::Equals(literal), Vec::new()),
            PatternKind::Some(name) => (
                PatternTest::Variant(self.resolve_option_variant(word::SOME_VARIANT)),
                vec![(name, 0)],
            ),
            PatternKind::Named(Path { qualifier: None, name }, Binders::Bare)
                if self.program.is_binding_pattern(self.file, name.sym) =>
            {
                // As in an expression, `none` stands for the variant.
                if name.sym == word::NONE {
                    let variant = self.resolve_option_variant(word::NONE_VARIANT);
                    (PatternTest::Variant(variant), Vec::new())
                } else {
                    (PatternTest::Always, vec![(name, 0)])
                }
            }
            PatternKind::Named(path, binders) => {
                let test =
                    self.resolve_named_test(path, binders, implied).unwrap_or(PatternTest::Always);
                let bindings = self.resolve_bindings(path.name, &test, binders);
                (test, bindings)
            }
            PatternKind::Variant(owner, name, binders) => {
                let variant = self.expect_enum(owner).and_then(|id| self.expect_variant(id, name));
                let test = variant.map_or(PatternTest::Always, PatternTest::Variant);
                let bindings = self.resolve_bindings(name, &test, binders);
                (test, bindings)
            }
        };
        bindings.retain(|(name, _)| name.sym != word::UNDERSCORE);
        ResolvedPattern { test, bindings, span: pattern.span }
    }

    fn resolve_named_test(
        &mut self,
        path: Path,
        binders: Binders,
        implied: Option<EnumId>,
    ) -> Option<PatternTest<'a>> {
        let name = path.name;
        let owner = match (path.qualifier, binders) {
            (None, _) if self.program.is_variant_name(self.file, name.sym) => implied?,
            (_, Binders::Positional([_])) => return Some(PatternTest::Type(path)),
            (Some(alias), _) => {
                let error = Diagnostic::error("a type pattern must bind exactly one name")
                    .help("write `Module.Type(name)` or `Module.Enum::Variant`");
                self.emit_diagnostic(alias.span.to(name.span), error);
                return None;
            }
            (None, _) => {
                let text = self.get_symbol_text(name.sym);
                let error = Diagnostic::error(format!("no enum has a variant `{text}`")).help(
                    "a pattern is `_`, a literal, a variant, `Type(name)` or a lower-case name",
                );
                let candidates = self
                    .program
                    .enums_by_variant
                    .keys()
                    .map(|&variant| self.get_symbol_text(variant));
                self.emit_diagnostic(
                    name.span,
                    self.diagnostics.suggest_similar_name(error, text, candidates),
                );
                return None;
            }
        };
        self.expect_variant(owner, name).map(PatternTest::Variant)
    }

    fn resolve_bindings(
        &mut self,
        name: Ident,
        test: &PatternTest<'a>,
        binders: Binders,
    ) -> Vec<(Ident, usize)> {
        let variant =
            if let PatternTest::Variant(variant) = test { Some(variant.ast) } else { None };
        match binders {
            Binders::Bare => Vec::new(),
            Binders::Positional(names) => {
                if let Some(variant) = variant.filter(|variant| variant.arity() != names.len()) {
                    let (text, expected_count, actual_count) = (
                        self.get_symbol_text(name.sym),
                        format_count(variant.arity(), "value"),
                        names.len(),
                    );
                    let message = format!(
                        "`{text}` carries {expected_count}, but this pattern has {actual_count}"
                    );
                    self.emit_diagnostic(name.span, Diagnostic::error(message));
                }
                names.iter().copied().zip(0..).collect()
            }
            Binders::Named(pairs) => {
                let bind = |&(field, variable): &(Ident, Ident)| {
                    let Some(variant) = variant else { return (variable, 0) };
                    let index =
                        variant.fields().iter().position(|declared| declared.name.sym == field.sym);
                    if index.is_none() {
                        let declared = variant.fields().iter().map(|it| it.name.sym);
                        self.report_unknown_field(name, declared, field);
                    }
                    (variable, index.unwrap_or_default())
                };
                pairs.iter().map(bind).collect()
            }
        }
    }
}
