//! The variables and control flow that are available at the point being generated.

use super::ty::Ty;

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub ty: Ty,
    pub is_assignable: bool,
}

/// The control flow that the enclosing blocks allow.
#[derive(Clone, Default)]
pub struct Frame {
    first_variable: usize,
    /// The number of enclosing loops. A closure body, which may be called repeatedly, counts as
    /// nested loops.
    pub loop_depth: u32,
    pub may_break: bool,
    pub may_continue: bool,
    /// The type of a `return` value, or `None` where `return` is not allowed.
    pub result: Option<Ty>,
}

impl Frame {
    /// A block that no jump may leave, other than a `return` of `result`.
    pub fn with_jump_barrier(loops: u32, result: Option<Ty>) -> Self {
        Self { loop_depth: loops, result, ..Self::default() }
    }
}

#[derive(Default)]
pub struct Scope {
    /// A later entry shadows an earlier one of the same name.
    variables: Vec<Variable>,
    frames: Vec<Frame>,
    /// The estimated number of statements that one call of the current function executes.
    pub step_count: u32,
}

const ITERATIONS_PER_LOOP: u32 = 4;

impl Scope {
    pub fn frame(&self) -> Frame {
        self.frames.last().cloned().unwrap_or_default()
    }

    pub fn push_frame(&mut self, frame: Frame) {
        self.frames.push(Frame { first_variable: self.variables.len(), ..frame });
    }

    pub fn pop_frame(&mut self) {
        let frame = self.frames.pop().expect("a template closes only what it opened");
        self.variables.truncate(frame.first_variable);
    }

    pub fn declare_variable(&mut self, name: String, ty: Ty, is_assignable: bool) {
        self.variables.push(Variable { name, ty, is_assignable });
    }

    pub fn checkpoint(&self) -> (usize, usize) {
        (self.variables.len(), self.frames.len())
    }

    pub fn roll_back(&mut self, (variables, frames): (usize, usize)) {
        self.variables.truncate(variables);
        self.frames.truncate(frames);
    }

    pub fn visible_variables(&self) -> impl Iterator<Item = &Variable> {
        let is_shadowed =
            |index: usize, name| self.variables[index + 1..].iter().any(|it| it.name == name);
        let all = self.variables.iter().enumerate();
        all.filter(move |(index, it)| !is_shadowed(*index, it.name.as_str())).map(|(_, it)| it)
    }

    /// The variables of the innermost block.
    pub fn innermost_variables(&self) -> &[Variable] {
        &self.variables[self.frame().first_variable..]
    }

    /// Estimates how many times the current point executes in one call.
    pub fn estimate_execution_count(&self) -> u32 {
        ITERATIONS_PER_LOOP.pow(self.frame().loop_depth)
    }
}
