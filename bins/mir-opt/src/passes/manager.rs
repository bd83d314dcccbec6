//! Runs one pass on one function, and applies the [`Instrumentation`] to it.

use ny_lir::cfg::CfgInfo;
use ny_lir::id::IdVec;
use ny_lir::{FuncId, Function, OnError, ProgramView, StringId, ValueInfo};
use nyrt::metadata::ProgramMetadata;

use super::outline::FunctionOutline;
use super::simplify_cfg::simplify_cfg;
use super::{Instrumentation, Pass, PassContext};
use crate::function_builder::FunctionBuilder;

/// The program while the passes transform it.
pub struct PassManager<'cx, 'i> {
    pub functions: IdVec<FuncId, FunctionBuilder>,
    /// Valid between passes, unless `Pass::Refcount` has appended blocks, and until
    /// `Pass::BlockLayout`.
    pub cfg_infos: IdVec<FuncId, CfgInfo>,
    /// Describes each function before any optimisation.
    pub outlines: IdVec<FuncId, FunctionOutline>,
    pub cx: PassContext<'cx>,
    instrumentation: Instrumentation<'i>,
}

impl<'cx, 'i> PassManager<'cx, 'i> {
    /// Takes the lowered `functions`, and simplifies and normalises the CFG of each.
    pub fn new(
        functions: IdVec<FuncId, FunctionBuilder>,
        cx: PassContext<'cx>,
        instrumentation: Instrumentation<'i>,
    ) -> Self {
        let cfg_infos = IdVec::with_capacity(functions.len());
        let outlines = IdVec::with_capacity(functions.len());
        let mut manager = Self { functions, cfg_infos, outlines, cx, instrumentation };
        for id in manager.functions.keys() {
            ny_lir::cfg::prefetch_blocks(&manager.functions[id].blocks);
            if cfg!(debug_assertions) || manager.verifies_each_pass() {
                verify_error_edges(&manager.functions[id]);
            }
            manager.instrument_function(Pass::Lower, id);
            manager.cfg_infos.push(simplify_cfg(&mut manager.functions[id]));
            manager.instrument_function(Pass::SimplifyCfg, id);
            let outline = FunctionOutline::new(&manager.functions[id], &manager.cfg_infos[id]);
            manager.outlines.push(outline);
        }
        manager
    }

    /// Starts loading function `id` into the cache, ahead of a sequence of passes.
    pub fn prefetch_function(&self, id: FuncId) {
        self.cfg_infos[id].prefetch();
        self.functions[id].prefetch();
    }

    pub fn verifies_each_pass(&self) -> bool {
        self.instrumentation.verify_each
    }

    pub fn is_enabled(&self, pass: Pass) -> bool {
        pass.is_required() || !self.instrumentation.disabled_passes.contains(&pass)
    }

    /// Runs a pass that may change every function, and preserves their CFGs.
    pub fn run_program_pass(&mut self, pass: Pass, body: impl FnOnce(&mut Self)) {
        if self.is_enabled(pass) {
            body(self);
            self.functions.keys().for_each(|id| self.instrument_function(pass, id));
        }
    }

    /// Runs a pass that changes only function `id`, and leaves its `CfgInfo` valid. Returns the
    /// result of `body`, or `R::default()` if the pass is disabled.
    pub fn run_pass<R: Default>(
        &mut self,
        pass: Pass,
        id: FuncId,
        body: impl FnOnce(&mut Self) -> R,
    ) -> R {
        if !self.is_enabled(pass) {
            return R::default();
        }
        let result = body(self);
        self.instrument_function(pass, id);
        result
    }

    /// Like [`Self::run_pass`], for a pass that reads no other function.
    pub fn run_function_pass<R: Default>(
        &mut self,
        pass: Pass,
        id: FuncId,
        body: impl FnOnce(&mut FunctionBuilder, &mut CfgInfo, &mut PassContext) -> R,
    ) -> R {
        self.run_pass(pass, id, |manager| {
            body(&mut manager.functions[id], &mut manager.cfg_infos[id], &mut manager.cx)
        })
    }

    /// Runs a pass whose `body` returns `true` if it changed an edge of function `id`. If so,
    /// simplifies the CFG, which removes unreachable blocks, and returns `true`.
    pub fn run_cfg_pass(
        &mut self,
        pass: Pass,
        id: FuncId,
        body: impl FnOnce(&mut IdVec<FuncId, FunctionBuilder>, &CfgInfo, &mut PassContext) -> bool,
    ) -> bool {
        self.run_pass(pass, id, |Self { functions, cfg_infos, cx, .. }| {
            let edges_changed = body(functions, &cfg_infos[id], cx);
            if edges_changed {
                cfg_infos[id] = simplify_cfg(&mut functions[id]);
            }
            edges_changed
        })
    }

    /// Prints and verifies function `id`, as requested for `pass`.
    fn instrument_function(&mut self, pass: Pass, id: FuncId) {
        if self.instrumentation.print_after.contains(&pass) {
            let text = ny_lir::display_function(self, id).to_string();
            if let Some(on_dump) = &mut self.instrumentation.on_dump {
                on_dump(pass, &text);
            }
        }
        if self.instrumentation.verify_each
            && let Err(error) = ny_lir::verify_function(self, &self.functions[id])
        {
            panic!("verification failed after pass `{pass}`: {error}");
        }
    }
}

/// Panics if lowering gave an error edge to an operation whose properties state that it cannot
/// raise. Later passes may keep the edge of an instruction that they rewrite to such an operation.
fn verify_error_edges(function: &Function) {
    for inst in function.blocks.iter().flat_map(|block| &block.insts) {
        assert!(
            inst.on_error == OnError::Never || inst.op.properties().may_raise,
            "{}: {inst:?} has an error edge, but its operation cannot raise",
            function.name
        );
    }
}

impl ProgramView for PassManager<'_, '_> {
    fn metadata(&self) -> &ProgramMetadata {
        &self.cx.tables.metadata
    }

    fn function(&self, id: FuncId) -> &Function {
        &self.functions[id]
    }

    fn string(&self, id: StringId) -> &str {
        self.cx.tables.strings[id].as_ref()
    }

    fn class_name(&self, index: usize) -> &str {
        &self.cx.classes[index].name
    }

    fn slot_types(&self, index: usize) -> &[ValueInfo] {
        &self.cx.classes[index].slot_types
    }
}
