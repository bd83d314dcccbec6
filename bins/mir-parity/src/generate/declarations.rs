//! The top-level structure of a program: its types, boxes, shared state, functions and entry point.

use super::Generator;
use super::scope::Frame;
use super::ty::{ANY, BOX, INT, Ty, WRAPPERS};

pub struct Class {
    pub parent: Option<usize>,
    /// The types of `f0`, `f1` and so on, inherited ones first.
    pub fields: Vec<Ty>,
    pub parameters: Vec<Ty>,
    members: Vec<String>,
}

#[derive(Clone)]
pub struct Callable {
    pub name: String,
    /// Whether every generated box has it. Otherwise it needs no receiver.
    pub is_method: bool,
    pub parameters: Vec<Ty>,
    pub result: Ty,
    pub step_count: u32,
}

fn generate_names(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|index| format!("{prefix}{index}")).collect()
}

impl Generator {
    pub(super) fn generate_program(&mut self) -> String {
        self.choose_types();
        let mut parts = self.generate_shared_state();
        for class in 0..self.classes.len() {
            self.add_to_string_method(class);
        }
        for rank in 0..if self.scenario.is_some() { 0 } else { self.rng.usize(2..7) } {
            parts.extend(self.generate_callable(rank));
        }
        parts.extend(self.generate_entry());
        let mut text = std::mem::take(&mut self.declarations);
        text.extend(self.classes.iter().enumerate().map(|(index, class)| {
            let parent = class.parent.map(|parent| format!(" from C{parent}")).unwrap_or_default();
            format!("box C{index}{parent} {{\n{}\n}}", class.members.join("\n"))
        }));
        text.extend(parts);
        text.join("\n")
    }

    /// A box's fields use only earlier types, so every value can be constructed bottom-up.
    fn choose_types(&mut self) {
        self.type_pool = vec![INT, INT, Ty::Base("str")];
        for base in ["int", "float", "bool", "char", "any"] {
            if self.sample_percent(45) {
                self.type_pool.push(Ty::Base(base));
            }
        }
        for _ in 0..self.rng.usize(1..4) {
            self.add_wrapped_type();
            self.add_class();
        }
        if self.sample_percent(40) {
            self.type_pool.push(BOX);
        }
        self.add_wrapped_type();
        self.add_wrapped_type();
    }

    fn add_wrapped_type(&mut self) {
        let wrapper = if self.sample_percent(35) {
            "array"
        } else {
            WRAPPERS[self.rng.usize(..WRAPPERS.len())]
        };
        let element = self.choose_type();
        // `Option::Some(null)` raises.
        let may_be_null = element == ANY || element.kind() == "nullable";
        let is_usable =
            !(matches!(element.element(), Ty::Wrapper(..)) || wrapper == "option" && may_be_null);
        self.type_pool.push(if is_usable { element } else { INT }.wrapped_in(wrapper));
    }

    fn add_class(&mut self) {
        let index = self.classes.len();
        let parent = self.rng.choice(0..index).filter(|_| self.sample_percent(40));
        let inherited = parent.map(|parent| &self.classes[parent]);
        let (mut fields, mut parameters) =
            inherited.map(|it| (it.fields.clone(), it.parameters.clone())).unwrap_or_default();
        let parent_arguments = generate_names("p", parameters.len()).join(", ");
        let mut birth = Vec::from_iter(
            parent.map(|parent| format!("from C{parent}.birth({parent_arguments})")),
        );
        let mut members = Vec::new();
        let mut own_fields: Vec<_> =
            (0..self.rng.usize(1..4)).map(|_| self.choose_type()).collect();
        own_fields.extend(self.sample_percent(40).then(|| Ty::Class(index).wrapped_in("nullable")));
        for ty in own_fields {
            let name = format!("f{}", fields.len());
            let mut value = self.generate_new_value(&ty);
            fields.push(ty.clone());
            if self.sample_percent(25) {
                members.push(format!("{name} = {value}"));
                continue;
            }
            if self.sample_percent(70) {
                value = format!("p{}", parameters.len());
                parameters.push(ty.clone());
            }
            members.extend(self.sample_percent(85).then(|| format!("{name}: Any")));
            let bindings = self
                .create_bindings(Some(&ty))
                .with_substitution("field", name)
                .with_substitution("source", value);
            birth.push(self.expand_rule("initialise", &bindings));
        }
        members.push(format!(
            "birth({}) {{\n{}\n}}",
            generate_names("p", parameters.len()).join(", "),
            birth.join("\n")
        ));
        members.push(format!(
            "state() {{\nreturn [{}]\n}}",
            generate_names("me.f", fields.len()).join(", ")
        ));
        self.classes.push(Class { parent, fields, parameters, members });
        self.type_pool.push(Ty::Class(index));
    }

    /// Generates static fields and globals, through which a callee can alias its caller's values.
    fn generate_shared_state(&mut self) -> Vec<String> {
        let mut types = self.type_pool.clone();
        types.retain(|_| self.sample_percent(60));
        let values: Vec<_> = types.iter().map(|ty| self.generate_new_value(ty)).collect();
        let (mut fields, mut globals) = (Vec::new(), Vec::new());
        for (index, (ty, value)) in types.into_iter().zip(values).enumerate() {
            if self.sample_percent(75) {
                fields.push(format!("s{index} = {value}"));
                self.scope.declare_variable(format!("Shared.s{index}"), ty, true);
            } else {
                globals.push(format!("global g{index} = {value}"));
                self.scope.declare_variable(format!("g{index}"), ty, true);
            }
        }
        vec![format!("static box Shared {{\n{}\n}}", fields.join("\n")), globals.join("\n")]
    }

    fn add_to_string_method(&mut self, class: usize) {
        if self.sample_percent(50) {
            let checkpoint = self.scope.checkpoint();
            self.scope.declare_variable("me".into(), Ty::Class(class), false);
            let bindings = self.create_bindings(None);
            let method = self.expand_rule("toStringMethod", &bindings);
            self.classes[class].members.push(method);
            self.scope.roll_back(checkpoint);
        }
    }

    /// Adds a method to the boxes and returns `None`, or returns the source of a function.
    fn generate_callable(&mut self, rank: usize) -> Option<String> {
        let is_method = self.sample_percent(40);
        let owner = if !is_method && self.sample_percent(30) { "Shared." } else { "" };
        let mut callable = Callable {
            name: format!("{owner}call{rank}"),
            is_method,
            parameters: (0..self.rng.usize(..4))
                .map(|_| if self.sample_percent(15) { ANY } else { self.choose_type() })
                .collect(),
            result: self.choose_type(),
            step_count: 0,
        };
        let mut function = None;
        if is_method {
            for class in 0..self.classes.len() {
                if self.classes[class].parent.is_none() || self.sample_percent(60) {
                    let method = self.generate_definition(&mut callable, Some(class), 3);
                    self.classes[class].members.push(method);
                }
            }
        } else {
            let prefix = if owner.is_empty() { "" } else { "static " };
            function = Some(format!(
                "{prefix}function {}",
                self.generate_definition(&mut callable, None, 4)
            ));
        }
        self.callables.push(callable);
        function
    }

    /// Returns the signature and body. Raises `callable.step_count` to the cost of this definition.
    fn generate_definition(
        &mut self,
        callable: &mut Callable,
        class: Option<usize>,
        statements: usize,
    ) -> String {
        self.scope.step_count = 1;
        self.scope.push_frame(Frame::with_jump_barrier(0, Some(callable.result.clone())));
        let names = generate_names("p", callable.parameters.len());
        for (name, ty) in names.iter().zip(&callable.parameters) {
            self.scope.declare_variable(name.clone(), ty.clone(), true);
        }
        let signature = format!("{}({})", callable.name, names.join(", "));
        let mut lines = vec![format!("{signature} {{")];
        if let Some(class) = class {
            self.scope.declare_variable("me".into(), Ty::Class(class), false);
            if let Some(parent) = self.classes[class].parent.filter(|_| self.sample_percent(50)) {
                self.scope.step_count += callable.step_count;
                lines.push(format!("from C{parent}.{signature}"));
            }
        }
        // Small functions are the ones that get inlined.
        if statements > 4 || self.sample_percent(80) {
            self.remaining_block_depth = self.rng.u32(..=3).max((statements > 4).into());
            lines.push(self.generate_locals(statements / 2));
            lines.push(self.generate_block(statements));
            lines.extend(self.print_innermost_variables(if statements > 4 { 70 } else { 15 }));
        }
        lines.push(format!(
            "return {}\n}}",
            self.with_depth_limit(2, |this| this.generate_stored_value(&callable.result))
        ));
        self.scope.pop_frame();
        callable.step_count = callable.step_count.max(self.scope.step_count);
        lines.join("\n")
    }

    fn generate_locals(&mut self, max_count: usize) -> String {
        let lines = (0..self.rng.usize(max_count / 2..=max_count)).map(|_| {
            let bindings = self.create_bindings(None);
            self.with_depth_limit(1, |this| this.expand_rule("declare", &bindings))
        });
        lines.collect::<Vec<_>>().join("\n")
    }

    fn print_innermost_variables(&mut self, percent: u32) -> Vec<String> {
        let mut variables = self.scope.innermost_variables().to_vec();
        variables.retain(|_| self.sample_percent(percent));
        variables.iter().map(|it| self.generate_print(&it.name, &it.ty)).collect()
    }

    /// Generates the largest functions, and a `main` that calls them and then prints the shared
    /// state.
    fn generate_entry(&mut self) -> Vec<String> {
        if let Some(scenario) = self.scenario.clone() {
            let bindings = self.create_bindings(None);
            self.remaining_block_depth = 1;
            let text = self.with_depth_limit(1, |this| this.expand_rule(&scenario, &bindings));
            return vec![
                self.expand_rule("focusedMain", &bindings.with_substitution("parts", text)),
            ];
        }
        let (mut parts, mut calls) = (Vec::new(), Vec::new());
        // Code that no handler encloses is compiled differently.
        let catch_rate =
            if self.type_mismatch_rate == 0 && self.sample_percent(30) { 0 } else { 100 };
        // Rarely, a large program exhausts the optimiser's budgets and is split into several
        // codegen units.
        let count = if self.rng.u32(..200) == 0 { 40 } else { self.rng.usize(2..6) };
        for index in 0..count {
            let name = format!("part{index}");
            let mut part = Callable {
                name,
                is_method: false,
                parameters: vec![INT],
                result: INT,
                step_count: 0,
            };
            parts.push(format!("function {}", self.generate_definition(&mut part, None, 9)));
            let is_caught = self.sample_percent(if index + 1 == count {
                catch_rate * 7 / 10
            } else {
                catch_rate
            });
            let bindings = self.create_bindings(None).with_substitution("part", part.name);
            calls.push(
                self.expand_rule(if is_caught { "caughtPart" } else { "uncaughtPart" }, &bindings),
            );
        }
        let bindings = self.create_bindings(None).with_substitution("parts", calls.join("\n"));
        let bindings =
            bindings.with_substitution("state", self.print_innermost_variables(100).join("\n"));
        parts.push(self.expand_rule("main", &bindings));
        parts
    }
}
