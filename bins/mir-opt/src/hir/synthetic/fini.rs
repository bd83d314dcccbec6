//! The bodies of the functions that implement `fini()`.
//!
//! The first levels of fields are finalised by direct calls. Each level has its own functions, so
//! none is recursive. Deeper boxes are finalised by a loop with an explicit stack, in the same
//! order, so a list of any length needs constant call depth. Inference never reaches that loop in a
//! program whose boxes nest less deeply.

use mir_schema::Name;
use mir_schema::mir::{CompareOp, Const};
use ny_lir::cfg::{Block, Term, Value};
use nyrt::builtins::Builtin;

use super::BodyBuilder;
use crate::hir::decls::{FieldConstraint, HIDDEN_FIELD_COUNT};
use crate::hir::{DeclId, FiniMode, Op, Selector};

/// The depth of the last box whose fields are finalised by direct calls.
const MAX_DIRECT_DEPTH: u8 = 3;

impl BodyBuilder<'_> {
    pub(super) fn emit_fini(&mut self, decl: DeclId, mode: FiniMode) -> Value {
        match mode {
            FiniMode::Depth(depth @ ..=MAX_DIRECT_DEPTH) => self.emit_direct_fini(decl, depth),
            FiniMode::Depth(_) => self.emit_fini_loop(),
            FiniMode::Push => {
                let [me, boxes, steps] = self.declare_params();
                self.emit_step_push(me, [boxes, steps], 0);
            }
            FiniMode::Step => self.emit_fini_step(decl),
        }
        self.add_constant(Const::Null)
    }

    fn emit_direct_fini(&mut self, decl: DeclId, depth: u8) {
        let [me] = self.declare_params();
        let finalise_field = |body: &mut Self, value| {
            body.emit_send(Selector::FiniField(FiniMode::Depth(depth + 1)), &[value]);
        };
        let is_first_call = self.emit_builtin(Builtin::FiniBegin, &[me]);
        self.emit_if(is_first_call, |body| {
            body.emit_user_fini(decl, me);
            body.emit_side_table_loop(me, false, finalise_field);
            for name in body.list_strong_fields(decl) {
                let value = body.emit_send(Selector::LoadSlot(name), &[me]);
                finalise_field(body, value);
            }
            body.emit_fini_end(decl, me);
        });
    }

    /// Finalises a box by running steps from a stack, which is two arrays: the boxes, and the
    /// number of the next step of each.
    fn emit_fini_loop(&mut self) {
        let [me] = self.declare_params();
        let stack @ [boxes, steps] = [(); 2].map(|()| self.emit_builtin(Builtin::ArrayNew, &[]));
        self.emit_step_push(me, stack, 0);
        self.emit_loop_until_empty(boxes, |body| {
            let [next, step] = stack.map(|array| body.emit_builtin(Builtin::ArrayPop, &[array]));
            body.emit_send(Selector::FiniField(FiniMode::Step), &[next, boxes, steps, step]);
        });
    }

    /// Step 0 calls the user's method, each later step pushes one field, and the last clears the
    /// box. A field is read only once those before it are finalised, which may have changed it.
    fn emit_fini_step(&mut self, decl: DeclId) {
        let [me, boxes, steps, step] = self.declare_params();
        let push_field = |body: &mut Self, value| {
            body.emit_send(Selector::FiniField(FiniMode::Push), &[value, boxes, steps]);
        };
        self.emit_step_case(step, 0, |body| {
            let is_first_call = body.emit_builtin(Builtin::FiniBegin, &[me]);
            body.emit_if(is_first_call, |body| {
                body.emit_user_fini(decl, me);
                body.emit_step_push(me, [boxes, steps], 1);
                body.emit_side_table_loop(me, true, push_field);
            });
        });
        for (number, name) in (1..).zip(self.list_strong_fields(decl)) {
            self.emit_step_case(step, number, |body| {
                body.emit_step_push(me, [boxes, steps], number + 1);
                let value = body.emit_send(Selector::LoadSlot(name), &[me]);
                push_field(body, value);
            });
        }
        self.emit_fini_end(decl, me);
    }

    /// Emits code that runs, and then returns, if `step` equals `number`.
    fn emit_step_case(&mut self, step: Value, number: i64, emit_code: impl FnOnce(&mut Self)) {
        let [number, null] = [Const::Int(number), Const::Null].map(|it| self.add_constant(it));
        let is_current = self.emit_inst(Op::Compare(CompareOp::Eq), &[step, number]);
        self.emit_if(is_current, |body| {
            emit_code(body);
            body.emit_return(null);
        });
    }

    fn emit_step_push(&mut self, me: Value, [boxes, steps]: [Value; 2], number: i64) {
        let number = self.add_constant(Const::Int(number));
        self.emit_builtin(Builtin::ArrayPush, &[boxes, me]);
        self.emit_builtin(Builtin::ArrayPush, &[steps, number]);
    }

    fn emit_user_fini(&mut self, decl: DeclId, me: Value) {
        let decls = &self.program.decls;
        if let Some(user_fini) = decls.find_method(decl, decls.names.fini, 0) {
            self.emit_inst(Op::Call(user_fini), &[me]);
        }
    }

    fn emit_fini_end(&mut self, decl: DeclId, me: Value) {
        self.emit_builtin(Builtin::FiniEnd, &[me]);
        // `FiniEnd` cleared every slot, and a static box must not be initialised again.
        if self.program.decls[decl].setup.is_some() {
            self.emit_mark_initialised(me);
        }
    }

    /// Returns the declared fields that can own a box, last first.
    fn list_strong_fields(&self, decl: DeclId) -> Vec<Name> {
        let declared = self.program.decls[decl].fields.iter().rev().skip(HIDDEN_FIELD_COUNT);
        declared
            .filter(|field| {
                matches!(field.1, FieldConstraint::Unconstrained | FieldConstraint::Checked(_))
            })
            .map(|field| field.0)
            .collect()
    }

    /// Calls `visit` on the value of each undeclared field of `me`, last first unless
    /// `is_first_to_last`.
    fn emit_side_table_loop(
        &mut self,
        me: Value,
        is_first_to_last: bool,
        visit: impl FnOnce(&mut Self, Value),
    ) {
        let table = self.emit_side_table_load(me);
        self.emit_if(table, |body| {
            let method = body.program.interner.intern("values");
            body.program.overload_sets.register_name(method, &body.program.interner);
            let values = body.emit_send(Selector::Method(method, 0), &[table]);
            if is_first_to_last {
                body.emit_builtin(Builtin::ArrayReverse, &[values]);
            }
            body.emit_loop_until_empty(values, |body| {
                let value = body.emit_builtin(Builtin::ArrayPop, &[values]);
                visit(body, value);
            });
        });
    }

    fn emit_loop_until_empty(&mut self, array: Value, emit_iteration: impl FnOnce(&mut Self)) {
        let header = self.blocks.push_and_get_key(Block::default());
        self.terminate_block(Term::jump(header));
        self.current_block = header;
        let length = self.emit_builtin(Builtin::ArrayLength, &[array]);
        self.emit_if(length, |body| {
            emit_iteration(body);
            body.terminate_block(Term::jump(header));
        });
    }
}
