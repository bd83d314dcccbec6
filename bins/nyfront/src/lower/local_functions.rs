//! Local functions. Recursive ones are lambda-lifted, so that they form no reference cycle.
//!
//! A lifted function receives the captures of its whole group as leading parameters, and the group
//! calls it directly. Its variable holds a closure that forwards to it. A function that is
//! reassigned, or that its group uses as a value, is instead an ordinary closure in a cell.

use std::rc::Rc;

use mir_schema::Name as MirName;
use mir_schema::mir::{Op, ValueId};

use super::call::Arguments;
use super::emit::NO_SPAN;
use super::{FunctionHeader, Lowerer};
use crate::resolve::RecursiveGroup;
use crate::source::Span;
use crate::syntax::ast::Function;

#[derive(Clone)]
pub(super) struct LiftedFunction {
    name: MirName,
    /// The indices of the locals that it receives before its declared parameters.
    captures: Rc<[usize]>,
}

impl<'a> Lowerer<'_, 'a> {
    pub(super) fn lower_local_function(&mut self, function: &Function<'a>) {
        let Some(group) = self.resolution.find_recursive_group(self.file, function.name) else {
            let closure = self.lower_closure(function, false);
            self.declare_local(function.name, closure);
            return;
        };
        if group.functions[0].name.span == function.name.span {
            self.lower_recursive_group(group);
        }
    }

    fn lower_recursive_group(&mut self, group: &RecursiveGroup<'a>) {
        let null = self.emit_null();
        let indices: Vec<usize> =
            group.functions.iter().map(|it| self.declare_local(it.name, null)).collect();
        let captures = self.collect_group_captures(group, indices[0]);
        let group_number = self.functions.len();
        for (function, &index) in group.functions.iter().zip(&indices) {
            let name =
                format!("<{} {group_number}.{index}>", self.get_symbol_text(function.name.sym));
            let lifted = LiftedFunction { name: self.intern(&name), captures: captures.clone() };
            let local = self.locals.get_mut(index);
            local.lifted = (!local.is_in_cell).then_some(lifted);
        }
        let closures: Vec<ValueId> = (group.functions.iter().zip(&indices))
            .map(|(function, &index)| match self.locals.get(index).lifted.clone() {
                Some(lifted) => self.lower_lifted_function(function, &lifted),
                None => self.lower_closure(function, false),
            })
            .collect();
        for (index, closure) in indices.into_iter().zip(closures) {
            self.locals.get_mut(index).lifted = None;
            self.store_local(index, closure);
        }
    }

    /// Returns the indices of the locals that `group` needs, whose own start at `first_index`.
    fn collect_group_captures(&self, group: &RecursiveGroup, first_index: usize) -> Rc<[usize]> {
        let mut captures = Vec::new();
        captures.extend(self.locals.receiver_index.filter(|_| group.captures_receiver));
        for index in group.captures.iter().filter_map(|&id| self.locals.find_index(id)) {
            let local = self.locals.get(index);
            match &local.lifted {
                Some(enclosing) => captures.extend(enclosing.captures.iter()),
                None if index < first_index || local.is_in_cell => captures.push(index),
                None => {}
            }
        }
        captures.sort_unstable();
        captures.dedup();
        captures.into()
    }

    /// Defines `lifted` with the code of `ast`, and returns a closure that calls it.
    fn lower_lifted_function(&mut self, ast: &Function<'a>, lifted: &LiftedFunction) -> ValueId {
        let (header, function_index) = (self.make_closure_header(ast), self.functions.len());
        self.closure_depth += 1;
        self.define_function(FunctionHeader { name: lifted.name, ..header }, |this| {
            // Reading the captures first fixes their order.
            this.read_captures(lifted);
            this.lower_function_body(ast, false);
        });
        let definition = &mut self.functions[function_index];
        definition.params.splice(0..0, std::mem::take(&mut definition.captures));

        let header = FunctionHeader { span: None, ..header };
        self.define_forwarding_function(header, ast.arity(), |this, arguments| {
            let args = [this.read_captures(lifted), arguments].concat();
            this.emit_call(NO_SPAN, lifted.name, args)
        });
        self.closure_depth -= 1;
        let (function, captures) = (header.name, self.read_captures(lifted));
        self.emit_infallible(ast.name.span, |dst| Op::Closure { dst, function, captures })
    }

    fn read_captures(&mut self, lifted: &LiftedFunction) -> Vec<ValueId> {
        lifted.captures.iter().map(|&index| self.read_local_storage(index)).collect()
    }

    pub(super) fn lower_lifted_call(
        &mut self,
        span: Span,
        lifted: &LiftedFunction,
        arguments: Arguments<'_, 'a>,
    ) -> ValueId {
        let args = [self.read_captures(lifted), self.lower_arguments(arguments)].concat();
        self.emit_call(span, lifted.name, args)
    }
}
