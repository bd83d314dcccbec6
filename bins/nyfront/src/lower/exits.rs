//! Non-local exits, and the `catch`, `cleanup` and `fini` code that they run.
//!
//! An exit jumps to the innermost frame that has a target for its kind. A cleanup frame runs its
//! block and then resumes the same exit in the enclosing frame. The block is therefore emitted once
//! per kind of exit, regardless of the number of exits. Inside another cleanup block, where the
//! copies would grow exponentially, it is emitted once, and a variable records which exit to
//! resume.

use mir_schema::mir::{Const, Op, ValueId};

use super::Lowerer;
use super::emit::NO_SPAN;
use super::lifetimes::ScopeMark;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::ssa::{Label, Variable};
use crate::syntax::ast::{Block, CatchClause, Handlers, Stmt};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ExitKind {
    Error,
    Return,
    Break,
    Continue,
    /// Normal completion. It is last, so that its code falls through to the next statement.
    FallThrough,
}

const EXIT_KINDS: [ExitKind; 5] =
    [ExitKind::Error, ExitKind::Return, ExitKind::Break, ExitKind::Continue, ExitKind::FallThrough];

struct ExitFrame<'a> {
    /// The target of each kind of exit that this frame intercepts.
    targets: [Option<Label>; EXIT_KINDS.len()],
    scope_mark: ScopeMark,
    cleanup: Option<Cleanup<'a>>,
}

/// What every exit from a frame runs.
#[derive(Clone, Copy)]
pub(super) enum CleanupAction<'a> {
    RunBlock(Block<'a>),
    /// The end of the `co` at this position.
    ExitScope(Span),
    /// A call of this function of the runtime.
    CallRuntime(&'static str),
}

#[derive(Clone, Copy)]
struct Cleanup<'a> {
    action: CleanupAction<'a>,
    /// For a `fini`, the number of locals in scope at its registration. A `fini` also keeps all
    /// locals of its scope alive.
    fini_local_count: Option<usize>,
}

#[derive(Default)]
pub(super) struct CleanupStack<'a> {
    frames: Vec<ExitFrame<'a>>,
    /// The number of enclosing loops inside the function, or inside `exit_barrier` if there is one.
    loop_depth: usize,
    /// The description, for diagnostics, of the innermost construct that only an error may exit.
    exit_barrier: Option<&'static str>,
    /// Stores the value of a `return` while cleanup blocks run.
    return_variable: Option<Variable>,
}

/// The code that `catch` and `cleanup` handlers follow.
#[derive(Clone, Copy)]
pub(super) enum TryBody<'s, 'a> {
    Statements(&'s [Stmt<'a>]),
    /// An expression statement. If its value is used, `catch` also unwraps a Result.
    Expression(&'s Stmt<'a>),
}

impl CleanupStack<'_> {
    pub fn depth(&self) -> usize {
        self.frames.len()
    }
}

impl<'a> Lowerer<'_, 'a> {
    fn push_frame(&mut self, intercepted: &[(ExitKind, Label)], cleanup: Option<Cleanup<'a>>) {
        let mut targets = [None; EXIT_KINDS.len()];
        for &(exit, label) in intercepted {
            targets[exit as usize] = Some(label);
        }
        let mark = self.mark_scope();
        self.function.cleanup_stack.frames.push(ExitFrame { targets, scope_mark: mark, cleanup });
    }

    #[inline]
    pub(super) fn find_error_handler(&self) -> Option<Label> {
        self.function
            .cleanup_stack
            .frames
            .iter()
            .rev()
            .find_map(|frame| frame.targets[ExitKind::Error as usize])
    }

    /// Ends the lifetimes of the values that `exit` takes out of scope. Returns its target, or
    /// `None` if it leaves the function.
    fn prepare_exit(&mut self, exit: ExitKind) -> Option<Label> {
        let mut frames = self.function.cleanup_stack.frames.iter().rev();
        let frame = frames.find(|frame| frame.targets[exit as usize].is_some());
        let target = frame.and_then(|frame| frame.targets[exit as usize]);
        let retained_mark = frame.map_or_else(ScopeMark::default, |frame| match frame.cleanup {
            Some(Cleanup { fini_local_count: Some(_), .. }) => {
                self.extend_mark_to_scope_end(frame.scope_mark)
            }
            _ => frame.scope_mark,
        });
        self.emit_keepalive_since(retained_mark);
        target
    }

    pub(super) fn emit_keepalive_for_error_exit(&mut self) {
        self.prepare_exit(ExitKind::Error);
    }

    pub(super) fn with_loop_targets(
        &mut self,
        exit: Label,
        next: Label,
        body: impl FnOnce(&mut Self),
    ) {
        self.push_frame(&[(ExitKind::Break, exit), (ExitKind::Continue, next)], None);
        self.function.cleanup_stack.loop_depth += 1;
        body(self);
        self.function.cleanup_stack.loop_depth -= 1;
        self.function.cleanup_stack.frames.pop();
    }

    /// Lowers a block in which `return` jumps to the end of the block.
    pub(super) fn lower_block_with_local_return(&mut self, block: Block<'a>) {
        let end = self.create_label();
        self.push_frame(&[(ExitKind::Return, end)], None);
        self.lower_block(block);
        self.function.cleanup_stack.frames.pop();
        self.function.ssa.enter_block(end);
        self.function.cleanup_stack.return_variable = None;
    }

    /// Lowers `body`, a function's statements, and continues after each of its returns. Returns
    /// the function's result.
    pub(super) fn capture_return_value(&mut self, body: impl FnOnce(&mut Self)) -> ValueId {
        let end = self.create_label();
        self.push_frame(&[(ExitKind::Return, end)], None);
        body(self);
        self.emit_return(None);
        self.function.cleanup_stack.frames.pop();
        self.function.ssa.enter_block(end);
        match self.function.cleanup_stack.return_variable.take() {
            Some(result) => self.function.ssa.read_variable(result),
            None => self.emit_null(),
        }
    }

    /// Reports an error if `exit` is not allowed at the current position.
    pub(super) fn check_exit(&mut self, exit: ExitKind, span: Span) {
        let CleanupStack { loop_depth, exit_barrier, .. } = self.function.cleanup_stack;
        let keyword = match exit {
            ExitKind::Break | ExitKind::Continue if loop_depth > 0 => return,
            ExitKind::Break => "`break`",
            ExitKind::Continue => "`continue`",
            _ if exit_barrier.is_some() => "a return",
            _ => return,
        };
        let message = match exit_barrier {
            Some(exit_barrier) => format!("{keyword} cannot leave {exit_barrier}"),
            None => format!("{keyword} is outside any loop"),
        };
        self.emit_diagnostic(span, Diagnostic::error(message));
    }

    /// Lowers code that `return`, `?`, `break` and `continue` may not leave.
    pub(super) fn with_exit_barrier(
        &mut self,
        description: &'static str,
        body: impl FnOnce(&mut Self),
    ) {
        let stack = &mut self.function.cleanup_stack;
        let outer =
            (std::mem::take(&mut stack.loop_depth), stack.exit_barrier.replace(description));
        body(self);
        (self.function.cleanup_stack.loop_depth, self.function.cleanup_stack.exit_barrier) = outer;
    }

    pub(super) fn emit_loop_exit(&mut self, exit: ExitKind) {
        if let Some(target) = self.prepare_exit(exit) {
            self.function.ssa.jump(target);
        }
    }

    pub(super) fn emit_return(&mut self, value: Option<ValueId>) {
        self.emit_return_at(NO_SPAN, value);
    }

    /// Like `emit_return`. A failed check of the result type is reported at `span`.
    pub(super) fn emit_return_at(&mut self, span: Option<Span>, value: Option<ValueId>) {
        let Some(cleanup) = self.prepare_exit(ExitKind::Return) else {
            self.emit_result_check(span, value);
            return self.function.ssa.ret(value);
        };
        let value = value.unwrap_or_else(|| self.emit_null());
        let function = &mut self.function;
        let result = *function
            .cleanup_stack
            .return_variable
            .get_or_insert_with(|| function.ssa.create_variable());
        function.ssa.write_variable(result, value);
        function.ssa.jump(cleanup);
    }

    fn push_cleanup(&mut self, cleanup: Cleanup<'a>) {
        let intercepted = EXIT_KINDS.map(|exit| (exit, self.create_label()));
        self.push_frame(&intercepted, Some(cleanup));
    }

    pub(super) fn register_fini(&mut self, block: Block<'a>) {
        let action = CleanupAction::RunBlock(block);
        self.push_cleanup(Cleanup { action, fini_local_count: Some(self.locals.count()) });
    }

    pub(super) fn with_cleanup(&mut self, action: CleanupAction<'a>, body: impl FnOnce(&mut Self)) {
        let depth = self.function.cleanup_stack.depth();
        self.push_cleanup(Cleanup { action, fini_local_count: None });
        body(self);
        self.pop_cleanups_to(depth);
    }

    /// Pops and emits the cleanup frames above `depth`, innermost first.
    pub(super) fn pop_cleanups_to(&mut self, depth: usize) {
        while self.function.cleanup_stack.depth() > depth {
            self.pop_cleanup();
        }
    }

    fn pop_cleanup(&mut self) {
        let Some(ExitFrame { targets, cleanup: Some(cleanup), .. }) =
            self.function.cleanup_stack.frames.pop()
        else {
            return;
        };
        if let Some(count) = cleanup.fini_local_count {
            self.pop_locals(count);
        }
        if let Some(end) = targets[ExitKind::FallThrough as usize] {
            self.function.ssa.jump(end);
        }
        let intercepted =
            EXIT_KINDS.into_iter().zip(targets).filter_map(|(exit, target)| Some((exit, target?)));
        let used_exits: Vec<_> =
            intercepted.filter(|&(_, target)| self.function.ssa.is_targeted(target)).collect();
        let is_block = matches!(cleanup.action, CleanupAction::RunBlock(_));
        if !is_block || (self.cleanup_depth == 0 && !used_exits.is_empty()) {
            used_exits
                .chunks(1)
                .for_each(|single_exit| self.emit_cleanup_copy(single_exit, cleanup.action));
        } else {
            self.emit_cleanup_copy(&used_exits, cleanup.action);
        }
    }

    /// Emits one copy of `action`, shared by all `exits`. Only a block may have several.
    fn emit_cleanup_copy(&mut self, exits: &[(ExitKind, Label)], action: CleanupAction<'a>) {
        let (pending, error) =
            (self.function.ssa.create_variable(), self.function.ssa.create_variable());
        let start = self.create_label();
        for &(exit, target) in exits {
            self.function.ssa.enter_block(target);
            if exit == ExitKind::Error {
                let caught = self.emit_catch();
                self.function.ssa.write_variable(error, caught);
            }
            if exits.len() > 1 {
                let code = self.emit_constant(NO_SPAN, Const::Int(exit as i64));
                self.function.ssa.write_variable(pending, code);
                self.function.ssa.jump(start);
            }
        }
        self.function.ssa.enter_block(start);

        self.cleanup_depth += 1;
        let pending_values = exits.iter().filter_map(|&(exit, _)| match exit {
            ExitKind::Error => Some(error),
            ExitKind::Return => self.function.cleanup_stack.return_variable,
            _ => None,
        });
        self.with_live_variables(&pending_values.collect::<Vec<_>>(), |this| {
            match (action, exits) {
                (CleanupAction::RunBlock(block), _) => {
                    this.with_exit_barrier("a `fini` or `cleanup` block", |this| {
                        this.lower_block(block)
                    });
                }
                (CleanupAction::ExitScope(_), [(ExitKind::Error, _)]) => {
                    let error = Some(this.function.ssa.read_variable(error));
                    this.emit_diverging(NO_SPAN, Op::ScopeExit { error });
                }
                (CleanupAction::ExitScope(span), _) => {
                    this.emit_effect(span, Op::ScopeExit { error: None })
                }
                (CleanupAction::CallRuntime(name), _) => this.emit_runtime_call(name),
            }
        });
        self.cleanup_depth -= 1;

        let Some((&(last, _), others)) = exits.split_last() else { return };
        for &(exit, _) in others {
            let code = self.function.ssa.read_variable(pending);
            let is_pending = self.emit_equals_constant(NO_SPAN, code, Const::Int(exit as i64));
            let next = self.emit_if(is_pending);
            self.resume_exit(exit, error);
            self.function.ssa.enter_block(next);
        }
        self.resume_exit(last, error);
    }

    fn resume_exit(&mut self, exit: ExitKind, error: Variable) {
        match exit {
            ExitKind::Error => {
                let error = self.function.ssa.read_variable(error);
                self.emit_diverging(NO_SPAN, Op::Rethrow { error });
            }
            ExitKind::Return => {
                let value = self
                    .function
                    .cleanup_stack
                    .return_variable
                    .map(|result| self.function.ssa.read_variable(result));
                self.emit_return(value);
            }
            ExitKind::Break | ExitKind::Continue => self.emit_loop_exit(exit),
            ExitKind::FallThrough => {}
        }
    }

    fn emit_catch(&mut self) -> ValueId {
        self.emit_infallible(NO_SPAN, |dst| Op::Catch { dst })
    }

    /// Lowers `body` with an error handler. `recover` receives the thrown value and the label to
    /// jump to once the error is handled. If `recover` falls through, the error is rethrown.
    pub(super) fn with_error_handler(
        &mut self,
        body: impl FnOnce(&mut Self),
        recover: impl FnOnce(&mut Self, ValueId, Label),
    ) {
        let (handler, end) = (self.create_label(), self.create_label());
        self.push_frame(&[(ExitKind::Error, handler)], None);
        body(self);
        self.function.cleanup_stack.frames.pop();
        self.function.ssa.jump(end);
        self.function.ssa.enter_block(handler);
        let error = self.emit_catch();
        let thrown = self.emit_infallible(NO_SPAN, |dst| Op::CaughtValue { dst, error });
        recover(self, thrown, end);
        self.emit_diverging(NO_SPAN, Op::Rethrow { error });
        self.function.ssa.enter_block(end);
    }

    /// Lowers `body` under `handlers`. The value of the path that completes is written to `result`.
    pub(super) fn lower_try(
        &mut self,
        body: TryBody<'_, 'a>,
        handlers: &Handlers<'a>,
        result: Option<Variable>,
    ) {
        let depth = self.function.cleanup_stack.depth();
        if let Some(block) = handlers.cleanup {
            self.push_cleanup(Cleanup {
                action: CleanupAction::RunBlock(block),
                fini_local_count: None,
            });
        }
        let statements = match body {
            TryBody::Statements(statements) => statements,
            TryBody::Expression(statement) => std::slice::from_ref(statement),
        };
        // A clause without a type accepts every payload, so an `Err` never reaches the rethrow.
        let unwrapping = match (body, result) {
            (TryBody::Expression(statement), Some(result))
                if handlers.catches.iter().any(|catch| catch.type_name.is_none()) =>
            {
                Some((statement.span, result, self.begin_join()))
            }
            _ => None,
        };
        if handlers.catches.is_empty() {
            self.lower_statements(statements, result);
        } else {
            self.with_error_handler(
                |this| {
                    this.lower_statements(statements, result);
                    if let Some((span, result, failure)) = unwrapping {
                        let (value, success) =
                            (this.function.ssa.read_variable(result), this.begin_join());
                        this.emit_result_dispatch(span, value, success, failure);
                        let value = this.finish_join(success, value);
                        this.function.ssa.write_variable(result, value);
                    }
                },
                |this, thrown, end| {
                    let thrown = unwrapping
                        .map_or(thrown, |(.., failure)| this.finish_join(failure, thrown));
                    // A `fini` may have raised after the body wrote `result`.
                    if let Some(result) = result {
                        let null = this.emit_null();
                        this.function.ssa.write_variable(result, null);
                    }
                    handlers
                        .catches
                        .iter()
                        .for_each(|catch| this.lower_catch_clause(catch, thrown, result, end));
                },
            );
        }
        self.pop_cleanups_to(depth);
    }

    fn lower_catch_clause(
        &mut self,
        catch: &CatchClause<'a>,
        thrown: ValueId,
        result: Option<Variable>,
        end: Label,
    ) {
        let next = self.create_label();
        if let Some(path) = catch.type_name {
            let is_match = self.emit_type_test(path.name.span, thrown, path);
            self.emit_branch_or_continue(is_match, next);
        }
        self.with_scope(|this| {
            if let Some(name) = catch.variable {
                this.declare_local(name, thrown);
            }
            this.lower_statements(catch.body.statements, result);
        });
        self.function.ssa.jump(end);
        self.function.ssa.enter_block(next);
    }
}
