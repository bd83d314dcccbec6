//! The entry function: static initialization, top-level statements, then `main` or a test.

use mir_schema::Name as MirName;
use mir_schema::mir::{Const, Op, ValueId};

use super::emit::NO_SPAN;
use super::{ENTRY_FUNCTION_NAME, FunctionHeader, Lowerer};
use crate::declare::{BoxId, FunctionInfo, Item, OPTION, Program, RESULT};
use crate::diagnostic::{Diagnostic, Lint};

use crate::modules::{FileId, ROOT};
use crate::resolve::MainUse;
use crate::ssa::Variable;
use crate::syntax::ast::{BoxKind, ItemKind, StmtKind};
use crate::syntax::symbol::word;

/// The exit status of a passing test. It differs from 0, the status of an `exit(0)` or a top-level
/// `return` that ends the test early.
pub const TEST_PASSED_STATUS: u8 = 86;

/// The hidden global that is true once the function `main` has started.
const MAIN_CALLED_FIELD: &str = "<main called>";

/// Returns the test functions of the root file, in source order.
pub fn find_test_functions<'p, 'a>(
    program: &'p Program<'_, 'a>,
) -> impl Iterator<Item = &'p FunctionInfo<'a>> {
    program.functions.iter().filter(|function| {
        let is_test = program.get_symbol_text(function.ast.name.sym).starts_with("test_");
        is_test && function.file == ROOT
    })
}

impl Lowerer<'_, '_> {
    /// Adds the function `name`, whose top-level code `body` emits.
    pub(super) fn define_top_level_function(&mut self, name: &str, body: impl FnOnce(&mut Self)) {
        let header = FunctionHeader {
            display_name: Some(self.intern("<top level>")),
            has_receiver: false,
            ..FunctionHeader::for_generated(self.intern(name))
        };
        self.define_function(header, |this| {
            this.function.is_top_level = true;
            body(this);
        });
    }

    /// Lowers the top-level statements of `file`, and writes the last one's value to `result`.
    pub(super) fn lower_file_statements(&mut self, file: FileId, result: Option<Variable>) {
        self.file = file;
        let ast = &self.program.module_graph.files[file].ast;
        self.lower_statements(&ast.statements().copied().collect::<Vec<_>>(), result);
    }

    pub(super) fn lower_entry(&mut self) {
        self.define_top_level_function(ENTRY_FUNCTION_NAME, |this| {
            this.initialize_static_boxes();
            for &file in &this.program.module_graph.load_order {
                this.lower_file_statements(file, None);
            }
            if this.options.tests { this.emit_test_dispatch() } else { this.emit_main_call() }
        });
    }

    /// Sets the flag that keeps the entry function from calling `function` a second time.
    pub(super) fn record_main_call(&mut self, function: &FunctionInfo) {
        if function.is_main() && self.resolution.main_use == MainUse::Indirect {
            self.set_hidden_global(MAIN_CALLED_FIELD, Const::Bool(true));
        }
    }

    fn emit_program_arguments(&mut self) -> ValueId {
        self.emit_extern_call(NO_SPAN, self.intern("env.args"), Vec::new())
    }

    fn emit_main_call(&mut self) {
        let Some((owner, function, arity)) = self.find_main() else {
            return self.warn_invalid_main();
        };
        if owner.is_none() && self.resolution.main_use == MainUse::Indirect {
            let has_run = self.get_hidden_global(MAIN_CALLED_FIELD);
            let has_not_run = self.emit_if(has_run);
            self.emit_return(None);
            self.function.ssa.enter_block(has_not_run);
        }
        let mut args: Vec<_> =
            owner.map(|id| self.emit_static_instance(NO_SPAN, id)).into_iter().collect();
        if arity == 1 {
            args.push(self.emit_program_arguments());
        }
        let result = self.emit_call(NO_SPAN, function, args);
        self.emit_return(Some(result));
    }

    /// Warns of a `main` that is not a valid entry point, since the program would silently do
    /// nothing.
    fn warn_invalid_main(&mut self) {
        let program = self.program;
        if self.has_statements() {
            return;
        }
        let is_main = |it: &&FunctionInfo| it.file == ROOT && it.ast.name.sym == word::MAIN;
        let function = program.functions.iter().find(is_main).map(|it| it.ast.name);
        let main_box = match program.find_declared_item(ROOT, word::MAIN_BOX) {
            Some(Item::Box(id)) => Some(program.boxes[id].name),
            _ => None,
        };
        if let Some(name) = function.or(main_box) {
            let warning = Diagnostic::warning(
                Lint::InvalidMain,
                "no valid entry point: `main` must take 0 or 1 parameters",
            );
            self.emit_diagnostic(
                name.span,
                warning.help("write `main()`, or `main(args)` to get the arguments"),
            );
        }
    }

    /// Returns `true` if the root file has a statement other than an import or a `global`.
    fn has_statements(&self) -> bool {
        self.program.module_graph.files[ROOT].ast.items.iter().any(|item| {
            matches!(item.kind, ItemKind::Stmt(it) if !matches!(it.kind, StmtKind::Import(_)))
        })
    }

    /// Returns the box (if any), the function and the arity of the program's `main`.
    fn find_main(&self) -> Option<(Option<BoxId>, MirName, usize)> {
        const ARITIES: [usize; 2] = [1, 0];
        let program = self.program;
        let find_in_box = |id: BoxId| {
            let methods = &program.boxes[id].methods;
            ARITIES
                .into_iter()
                .find_map(|arity| Some((Some(id), *methods.get(&(word::MAIN, arity))?, arity)))
        };
        let in_main_box = match program.find_declared_item(ROOT, word::MAIN_BOX) {
            Some(Item::Box(id)) => find_in_box(id),
            _ => None,
        };
        let function = || {
            let is_called = self.resolution.main_use == MainUse::Direct;
            ARITIES.into_iter().filter(|_| !is_called).find_map(|arity| {
                let id = program.find_declared_function(ROOT, word::MAIN, Some(arity))?;
                Some((None, program.functions[id].mir_name, arity))
            })
        };
        let find_in_static_box = || {
            let is_candidate = |&id: &BoxId| {
                program.boxes[id].file == ROOT && program.boxes[id].kind == BoxKind::Static
            };
            (0..program.boxes.len())
                .filter(is_candidate)
                .find_map(find_in_box)
                .filter(|_| !self.has_statements())
        };
        in_main_box.or_else(function).or_else(find_in_static_box)
    }

    /// Calls the test that program argument 0 names.
    fn emit_test_dispatch(&mut self) {
        let (arguments, first) =
            (self.emit_program_arguments(), self.emit_constant(NO_SPAN, Const::Int(0)));
        let requested_name = self.emit_method_call(NO_SPAN, arguments, word::GET, vec![first]);
        for test in find_test_functions(self.program) {
            let name = self.mir_name(test.ast.name.sym);
            let is_requested =
                self.emit_equals_constant(NO_SPAN, requested_name, Const::String(name));
            let next = self.emit_if(is_requested);
            if test.ast.arity() == 0 {
                let result = self.emit_call(NO_SPAN, test.mir_name, Vec::new());
                self.emit_test_result_check(result);
            } else {
                self.emit_raise(NO_SPAN, "TypeError", "a test must take no parameters");
            }
            self.function.ssa.enter_block(next);
        }
        self.emit_raise(NO_SPAN, "NameError", "the first argument names no test");
    }

    /// Fails the test if its result `value` is false, an `Err` or a `None`.
    fn emit_test_result_check(&mut self, value: ValueId) {
        let is_false = self.emit_equals_constant(NO_SPAN, value, Const::Bool(false));
        let next = self.emit_if(is_false);
        self.emit_raise(NO_SPAN, "Panic", "the test returned false");
        self.function.ssa.enter_block(next);
        for (owner, name) in [(RESULT, word::ERR_VARIANT), (OPTION, word::NONE_VARIANT)] {
            let Some(failure) = self.find_variant(owner, name) else { continue };
            let has_failed = self.emit_variant_test(NO_SPAN, value, failure);
            let next = self.emit_if(has_failed);
            self.emit_diverging(NO_SPAN, Op::Throw { value });
            self.function.ssa.enter_block(next);
        }
        let status = self.emit_constant(NO_SPAN, Const::Int(TEST_PASSED_STATUS.into()));
        self.emit_return(Some(status));
    }
}
