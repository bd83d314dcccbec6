//! What the whole-program analyses need to know about each function. It is collected while the
//! function is in the cache, so that they need not traverse the program again.

use ny_lir::cfg::{CfgInfo, Loops};
use ny_lir::{FuncId, Function, Op};

pub struct FunctionOutline {
    /// For each call, the callee and the number of loops that enclose the call.
    pub calls: Vec<(FuncId, usize)>,
    pub max_loop_depth: usize,
    pub size: usize,
    pub has_handlers: bool,
}

impl FunctionOutline {
    pub fn new(function: &Function, cfg_info: &CfgInfo) -> Self {
        let loops = cfg_info.has_cycle().then(|| Loops::compute(cfg_info, function.blocks.len()));
        let (mut calls, mut max_loop_depth, mut has_handlers) = (Vec::new(), 0, false);
        for (id, block) in function.blocks.iter_enumerated() {
            let depth = loops.as_ref().map_or(0, |loops| loops.enclosing_loops(id).count());
            max_loop_depth = max_loop_depth.max(depth);
            has_handlers |= block.handler().is_some();
            for inst in &block.insts {
                if let Op::Call(callee) = inst.op {
                    calls.push((callee, depth));
                }
            }
        }
        Self { calls, max_loop_depth, size: function.size(), has_handlers }
    }

    pub fn iter_callees(&self) -> impl Iterator<Item = FuncId> {
        self.calls.iter().map(|&(callee, _)| callee)
    }
}
