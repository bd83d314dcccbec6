//! Template expansion.
//!
//! `«a¦b»` is a choice, and `#` a number that makes this expansion's names unique. A hole is
//! `$word` or `${words}`; [`Generator::fill_hole`] lists them. A type is written `int` or
//! `array:T`, where the type variables `T` and `U` each denote one type throughout a template. A
//! line that ends in `{` opens a scope, and one that starts with `}` closes it. A template with a
//! hole that cannot be filled is skipped.

use super::Generator;
use super::scope::{Frame, Variable};
use super::ty::{BASE_TYPES, Ty, WRAPPERS};
use super::values::Access;

const MAX_ATTEMPTS: usize = 8;
const MAX_LOOP_DEPTH: u32 = 3;
/// More types than the optimiser tracks separately in one type set.
const TYPE_SET_OVERFLOW_COUNT: usize = 35;

/// The bindings that the holes of one template expansion refer to.
#[derive(Clone, Default)]
pub struct Bindings {
    serial: u32,
    /// `T` and `U`, once chosen.
    types: [Option<Ty>; 2],
    substitutions: Vec<(String, String)>,
}

impl Bindings {
    pub fn with_substitution(mut self, name: &str, text: impl Into<String>) -> Self {
        self.substitutions.push((name.into(), text.into()));
        self
    }

    fn find_substitution(&self, name: &str) -> Option<&String> {
        self.substitutions.iter().rev().find(|(bound, _)| bound == name).map(|(_, text)| text)
    }
}

/// The scope changes that take effect at the end of the current line.
struct PendingScopeChanges {
    frame: Frame,
    variables: Vec<Variable>,
}

fn find_type_variable(spelling: &str) -> Option<usize> {
    ["T", "U"].iter().position(|name| spelling.rsplit(':').next() == Some(name))
}

impl Generator {
    pub(super) fn create_bindings(&mut self, subject: Option<&Ty>) -> Bindings {
        Bindings {
            serial: self.next_serial(),
            types: [subject.cloned(), None],
            substitutions: Vec::new(),
        }
    }

    pub(super) fn try_expand_rule(&mut self, rule: &str, bindings: &Bindings) -> Option<String> {
        (0..MAX_ATTEMPTS).find_map(|_| {
            let template = self.grammar.choose_template(rule, &mut self.rng);
            let (checkpoint, steps) = (self.scope.checkpoint(), self.scope.step_count);
            let text = self.expand_template(template, &mut bindings.clone());
            if text.is_none() {
                self.scope.roll_back(checkpoint);
                self.scope.step_count = steps;
            }
            text
        })
    }

    /// Expands `rule`, which must have a template that always succeeds.
    pub(super) fn expand_rule(&mut self, rule: &str, bindings: &Bindings) -> String {
        loop {
            if let Some(text) = self.try_expand_rule(rule, bindings) {
                return text;
            }
        }
    }

    fn expand_template(&mut self, template: &str, bindings: &mut Bindings) -> Option<String> {
        let template = self.resolve_choices(template).replace('#', &bindings.serial.to_string());
        let mut lines = Vec::new();
        for mut rest in template.lines().map(str::trim) {
            if rest.starts_with('}') {
                self.scope.pop_frame();
            }
            let mut pending =
                PendingScopeChanges { frame: self.scope.frame(), variables: Vec::new() };
            let mut line = String::new();
            while let Some((before, hole)) = rest.split_once('$') {
                let words;
                (words, rest) = match hole.strip_prefix('{') {
                    Some(braced) => braced.split_once('}').expect("a hole is closed"),
                    None => {
                        hole.split_at(hole.find(|c: char| !c.is_alphabetic()).unwrap_or(hole.len()))
                    }
                };
                line += before;
                line += &self.fill_hole(
                    &words.split(' ').collect::<Vec<_>>(),
                    bindings,
                    &mut pending,
                )?;
            }
            line += rest;
            if line.trim_end().ends_with('{') {
                self.scope.push_frame(pending.frame);
            }
            for Variable { name, ty, is_assignable } in pending.variables {
                self.scope.declare_variable(name, ty, is_assignable);
            }
            lines.push(line);
        }
        Some(lines.join("\n"))
    }

    /// Resolves each choice, innermost first.
    fn resolve_choices(&mut self, template: &str) -> String {
        let mut text = template.to_owned();
        while let Some((head, after)) = text.split_once('»') {
            let (before, options) = head.rsplit_once('«').expect("a choice is opened");
            let options: Vec<_> = options.split('¦').collect();
            text = [before, options[self.rng.usize(..options.len())], after].concat();
        }
        text
    }

    fn parse_type(&mut self, spelling: &str, bindings: &mut Bindings) -> Ty {
        if let Some((wrapper, element)) = spelling.split_once(':') {
            let wrapper = WRAPPERS.iter().find(|it| **it == wrapper).expect("a known wrapper");
            return self.parse_type(element, bindings).wrapped_in(wrapper);
        }
        match find_type_variable(spelling) {
            Some(index) => bindings.types[index].get_or_insert_with(|| self.choose_type()).clone(),
            None => Ty::Base(BASE_TYPES.iter().find(|it| **it == spelling).expect("a known type")),
        }
    }

    /// Chooses an access path of the type `spelling`. An unbound type variable is bound to a type
    /// for which a path exists.
    fn find_path(
        &mut self,
        access: Access,
        spelling: &str,
        bindings: &mut Bindings,
    ) -> Option<String> {
        let Some(unbound) =
            find_type_variable(spelling).filter(|index| bindings.types[*index].is_none())
        else {
            let ty = self.parse_type(spelling, bindings);
            return self.choose_path(&ty, access);
        };
        let mut types = self.type_pool.clone();
        self.rng.shuffle(&mut types);
        types.into_iter().find_map(|ty| {
            bindings.types[unbound] = Some(ty);
            self.find_path(access, spelling, bindings)
        })
    }

    fn fill_hole(
        &mut self,
        words: &[&str],
        bindings: &mut Bindings,
        pending: &mut PendingScopeChanges,
    ) -> Option<String> {
        let emit_if = |is_allowed: bool| is_allowed.then(String::new);
        match *words {
            // Existing paths: readable, assignable, or a plain assignable variable.
            ["readable", ty] => self.find_path(Access::Read, ty, bindings),
            ["assignable", ty] => self.find_path(Access::Write, ty, bindings),
            ["variable", ty] => self.find_path(Access::Variable, ty, bindings),
            // Values: one to store, which may have the wrong type; a new one; a call's result; a
            // leaf expression.
            [verb @ ("stored" | "new" | "call" | "leaf"), ty] => {
                let ty = self.parse_type(ty, bindings);
                match verb {
                    "stored" => Some(self.generate_stored_value(&ty)),
                    "new" => Some(self.generate_new_value(&ty)),
                    "call" => self.generate_call(&ty),
                    _ => Some(self.with_depth_limit(0, |this| this.generate_expression(&ty))),
                }
            }
            // The value of some type that an `any` may hold.
            ["mixed"] => Some(self.choose_type())
                .filter(Ty::may_be_any)
                .map(|ty| self.generate_expression(&ty)),
            // The rest of the hole: with a variable in scope, without calls, or bound to a name.
            ["with", name, ty, ref rest @ ..] => {
                let (checkpoint, ty) = (self.scope.checkpoint(), self.parse_type(ty, bindings));
                self.scope.declare_variable(name.into(), ty, false);
                let text = self.fill_hole(rest, bindings, pending);
                self.scope.roll_back(checkpoint);
                text
            }
            ["noCalls", ref rest @ ..] => {
                self.without_calls(|this| this.fill_hole(rest, bindings, pending))
            }
            ["name", name, ref rest @ ..] => {
                let text = self.fill_hole(rest, bindings, pending)?;
                bindings.substitutions.push((name.into(), text));
                Some(String::new())
            }
            // Declares a variable of this type from the next line on. `const` makes it read-only.
            [verb @ ("let" | "const"), name, ty] => {
                let name = bindings.find_substitution(name).cloned().unwrap_or(name.into());
                let ty = self.parse_type(ty, bindings);
                pending.variables.push(Variable {
                    name: name.clone(),
                    ty,
                    is_assignable: verb == "let",
                });
                Some(name)
            }
            // The name of a declaration: shared by all types or by one type, or unique to this
            // expansion.
            ["shared", rule] => Some(self.get_or_add_declaration(rule, None, bindings)),
            ["shared", rule, ty] => {
                let ty = (!self.shares_declarations).then_some(self.parse_type(ty, bindings));
                Some(self.get_or_add_declaration(rule, ty, bindings))
            }
            ["unique", rule] => Some(self.add_declaration(rule, bindings)),
            // The kind of block that this line opens. `continue` would skip the step of a `counted`
            // loop.
            [kind @ ("loop" | "counted")] => {
                pending.frame.loop_depth += 1;
                (pending.frame.may_break, pending.frame.may_continue) = (true, kind == "loop");
                emit_if(pending.frame.loop_depth <= MAX_LOOP_DEPTH)
            }
            ["handler"] => {
                pending.frame = Frame::with_jump_barrier(pending.frame.loop_depth, None);
                emit_if(true)
            }
            ["body", ty] => {
                let loops = pending.frame.loop_depth.max(MAX_LOOP_DEPTH - 1);
                pending.frame =
                    Frame::with_jump_barrier(loops, Some(self.parse_type(ty, bindings)));
                emit_if(true)
            }
            // Constructs that are valid only in some connamed_texts.
            ["calls"] => emit_if(!self.forbids_calls),
            ["break"] => pending.frame.may_break.then(|| "break".into()),
            ["continue"] => pending.frame.may_continue.then(|| "continue".into()),
            ["return"] => pending
                .frame
                .result
                .clone()
                .map(|ty| format!("return {}", self.generate_stored_value(&ty))),
            // Statements: a block, a single one, or those that print the named value.
            ["block"] => Some(self.generate_block(3)),
            ["statement"] => Some(self.generate_block(1)),
            ["show", name, ty] => {
                let name = bindings.find_substitution(name).cloned().unwrap_or(name.into());
                let ty = self.parse_type(ty, bindings);
                Some(self.generate_print(&name, &ty))
            }
            // Repeated expansions of a rule, one on each line, with this template's bindings.
            [verb @ ("steps" | "many"), rule] => {
                let count =
                    if verb == "many" { TYPE_SET_OVERFLOW_COUNT } else { self.rng.usize(2..7) };
                Some(
                    (0..count)
                        .map(|_| self.expand_rule(rule, bindings))
                        .collect::<Vec<_>>()
                        .join("\n"),
                )
            }
            [word] if bindings.find_substitution(word).is_some() => {
                bindings.find_substitution(word).cloned()
            }
            [word] if self.grammar.has_rule(word) => self.try_expand_rule(word, bindings),
            [ty] => {
                let ty = self.parse_type(ty, bindings);
                Some(self.generate_expression(&ty))
            }
            _ => panic!("unknown hole `{}`", words.join(" ")),
        }
    }

    fn get_or_add_declaration(
        &mut self,
        rule: &str,
        ty: Option<Ty>,
        bindings: &Bindings,
    ) -> String {
        if let Some((.., name)) =
            self.declaration_cache.iter().find(|it| it.0 == rule && it.1 == ty)
        {
            return name.clone();
        }
        let name = self.add_declaration(rule, bindings);
        self.declaration_cache.push((rule.into(), ty, name.clone()));
        name
    }

    fn add_declaration(&mut self, rule: &str, outer_bindings: &Bindings) -> String {
        let serial = self.next_serial();
        let name = format!("{rule}{serial}");
        let bindings =
            Bindings { serial, ..outer_bindings.clone() }.with_substitution("self", &name);
        let outer = std::mem::take(&mut self.scope);
        let text = self.without_calls(|this| this.expand_rule(rule, &bindings));
        self.scope = outer;
        self.declarations.push(text);
        name
    }
}
