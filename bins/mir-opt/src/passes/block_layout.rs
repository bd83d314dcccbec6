//! Required lowering: orders blocks as the back ends expect, in reverse postorder with the blocks
//! of each loop contiguous.

use ny_lir::Function;
use ny_lir::cfg::{self, CfgInfo};

use super::join_splitting;

/// `cfg_info` must be valid, unless blocks have been appended since it was computed.
pub fn lay_out_blocks(function: &mut Function, cfg_info: &mut CfgInfo) {
    if function.blocks.len() > 1 {
        if function.blocks.len() != cfg_info.block_count() {
            *cfg_info = cfg::normalise_cfg(&mut function.blocks);
        }
        let block_count = function.blocks.len();
        join_splitting::split_wide_joins(function);
        if function.blocks.len() > block_count {
            *cfg_info = cfg::normalise_cfg(&mut function.blocks);
        }
        if cfg_info.has_cycle() {
            let loops = cfg::Loops::compute(cfg_info, function.blocks.len());
            cfg::reorder_blocks(&mut function.blocks, &loops.compute_contiguous_order());
        }
    }
}
