//! Generates expressions of a requested type, and blocks of statements.

use super::Generator;
use super::scope::Variable;
use super::ty::{ANY, BOX, Ty};

/// No call is generated that would generate a function exceed this many steps.
const STEP_BUDGET: u32 = 1500;

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
    Variable,
}

impl Generator {
    pub(super) fn with_depth_limit<T>(
        &mut self,
        depth: u32,
        generate: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = std::mem::replace(&mut self.remaining_expression_depth, depth);
        let result = generate(self);
        self.remaining_expression_depth = outer;
        result
    }

    fn with_reduced_depth<T>(&mut self, generate: impl FnOnce(&mut Self) -> T) -> T {
        self.with_depth_limit(self.remaining_expression_depth.saturating_sub(1), generate)
    }

    pub(super) fn without_calls<T>(&mut self, generate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.forbids_calls, true);
        let result = generate(self);
        self.forbids_calls = outer;
        result
    }

    fn is_subtype(&self, actual: &Ty, expected: &Ty) -> bool {
        match (actual, expected) {
            _ if actual == expected => true,
            (Ty::Base("char"), Ty::Base("str")) | (Ty::Class(_), Ty::Base("box")) => true,
            (_, Ty::Base("any")) => actual.may_be_any(),
            (_, Ty::Wrapper("nullable", element)) => self.is_subtype(actual, element),
            (Ty::Class(class), _) => self.classes[*class]
                .parent
                .is_some_and(|parent| self.is_subtype(&Ty::Class(parent), expected)),
            _ => false,
        }
    }

    pub(super) fn generate_expression(&mut self, ty: &Ty) -> String {
        let compound =
            (self.remaining_expression_depth > 0 && self.sample_percent(70)).then(|| {
                let special = format!("value.{}", ty.kind());
                let is_special = self.grammar.has_rule(&special) && self.sample_percent(60);
                let (rule, subject) =
                    if is_special { (special.as_str(), ty.element()) } else { ("value", ty) };
                let bindings = self.create_bindings(Some(subject));
                self.with_reduced_depth(|this| this.try_expand_rule(rule, &bindings))
            });
        let choose_existing = |this: &mut Self| {
            this.sample_percent(70).then(|| this.choose_path(ty, Access::Read))?
        };
        compound
            .flatten()
            .or_else(|| choose_existing(self))
            .unwrap_or_else(|| self.generate_new_value(ty))
    }

    /// Generates a value to store in a variable, field or container. At `type_mismatch_rate`, it
    /// has the wrong type.
    pub(super) fn generate_stored_value(&mut self, ty: &Ty) -> String {
        if self.rng.u32(..1000) >= self.type_mismatch_rate {
            return self.generate_expression(ty);
        }
        let bindings = self.create_bindings(Some(ty));
        self.expand_rule("mismatchedValue", &bindings)
    }

    pub(super) fn generate_new_value(&mut self, ty: &Ty) -> String {
        if !matches!(ty, Ty::Class(_) | Ty::Base("box")) {
            let bindings = self.create_bindings(Some(ty.element()));
            return self.with_reduced_depth(|this| {
                this.expand_rule(&format!("new.{}", ty.kind()), &bindings)
            });
        }
        let mut classes: Vec<_> =
            (0..self.classes.len()).filter(|it| self.is_subtype(&Ty::Class(*it), ty)).collect();
        // A subclass may take its own parent as an argument, so bound the recursion.
        if self.remaining_expression_depth == 0 && *ty != BOX {
            classes.truncate(1);
        }
        let class = self.rng.choice(classes).expect("there is a class");
        let parameters = self.classes[class].parameters.clone();
        format!(
            "new C{class}({})",
            self.with_reduced_depth(|this| this.generate_arguments(&parameters))
        )
    }

    fn generate_arguments(&mut self, parameters: &[Ty]) -> String {
        parameters.iter().map(|ty| self.generate_stored_value(ty)).collect::<Vec<_>>().join(", ")
    }

    pub(super) fn generate_call(&mut self, ty: &Ty) -> Option<String> {
        let budget = STEP_BUDGET.saturating_sub(self.scope.step_count)
            / self.scope.estimate_execution_count();
        let usable = self
            .callables
            .iter()
            .filter(|it| it.step_count <= budget && self.is_subtype(&it.result, ty));
        let callable =
            self.rng.choice(usable.cloned().collect::<Vec<_>>()).filter(|_| !self.forbids_calls)?;
        self.scope.step_count += callable.step_count * self.scope.estimate_execution_count();
        let receiver =
            if callable.is_method { self.generate_expression(&BOX) + "." } else { String::new() };
        Some(format!(
            "{receiver}{}({})",
            callable.name,
            self.generate_arguments(&callable.parameters)
        ))
    }

    /// A variable, or a chain of fields that starts at one.
    pub(super) fn choose_path(&mut self, ty: &Ty, access: Access) -> Option<String> {
        let mut paths: Vec<Variable> = self.scope.visible_variables().cloned().collect();
        if access == Access::Variable {
            paths.retain(|path| !path.name.contains('.'));
        } else {
            let fields: Vec<_> = paths.iter().flat_map(|path| self.list_fields(path)).collect();
            if self.sample_percent(25) {
                paths.extend(fields.iter().flat_map(|path| self.list_fields(path)));
            }
            paths.splice(..0, fields);
        }
        paths.retain(|path| match access {
            Access::Read => self.is_subtype(&path.ty, ty),
            Access::Write | Access::Variable => path.is_assignable && path.ty == *ty,
        });
        // Selection is biased toward recent variables, so that computed values are used.
        let first = if self.sample_percent(40) { paths.len().saturating_sub(2) } else { 0 };
        self.rng.choice(paths.split_off(first)).map(|path| path.name)
    }

    fn list_fields(&self, owner: &Variable) -> Vec<Variable> {
        let field = |name: &str, ty: &Ty, is_assignable| Variable {
            name: format!("{}.{name}", owner.name),
            ty: ty.clone(),
            is_assignable,
        };
        match &owner.ty {
            Ty::Class(class) => {
                let types = self.classes[*class].fields.iter().enumerate();
                types.map(|(index, ty)| field(&format!("f{index}"), ty, true)).collect()
            }
            Ty::Wrapper(kind @ ("cell" | "record"), element) => {
                vec![field("item", element, *kind == "cell")]
            }
            _ => Vec::new(),
        }
    }

    /// Generates from 1 to `max_count` statements.
    pub(super) fn generate_block(&mut self, max_count: usize) -> String {
        let count = self.rng.usize(1..=max_count);
        (0..count).map(|_| self.generate_statement()).collect::<Vec<_>>().join("\n")
    }

    fn generate_statement(&mut self) -> String {
        self.scope.step_count += self.scope.estimate_execution_count();
        let outer = self.remaining_block_depth;
        self.remaining_block_depth = outer.saturating_sub(1);
        let can_nest = outer > 0 && self.scope.frame().loop_depth < 2;
        let rule = match self.rng.u32(..100) {
            0..9 if can_nest => "scenario",
            9..16 if can_nest => "kernel",
            16..40 if outer > 0 => "compound",
            40..52 if !self.forbids_calls => "callStatement",
            _ => "simple",
        };
        let (bindings, depth) = (self.create_bindings(None), self.rng.u32(1..=3));
        let text = self.with_depth_limit(
            if matches!(rule, "scenario" | "kernel") { 1 } else { depth },
            |this| this.try_expand_rule(rule, &bindings),
        );
        self.remaining_block_depth = outer;
        text.unwrap_or_else(|| format!("print({})", self.generate_expression(&ANY)))
    }

    /// Statements that print the state of the value `name`.
    pub(super) fn generate_print(&mut self, name: &str, ty: &Ty) -> String {
        let rule = format!("show.{}", ty.kind());
        let bindings = self.create_bindings(Some(ty.element())).with_substitution("it", name);
        let special = self.grammar.has_rule(&rule).then(|| self.try_expand_rule(&rule, &bindings));
        special.flatten().unwrap_or_else(|| format!("print({name})"))
    }
}
