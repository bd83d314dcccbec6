//! Translates a switch to a jump table or to a tree of comparisons.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, JumpTableData, types};
use cranelift_frontend::Switch;
use ny_native::ir::{BlockId, Value};

use super::function::{FunctionTranslator, convert_type};

/// Fewer cases are faster to test one by one, because conditional branches are predicted better than
/// indirect ones.
const MIN_TABLE_CASES: usize = 7;
const MAX_ENTRIES_PER_CASE: u64 = 8;

impl FunctionTranslator<'_> {
    pub fn translate_switch(&mut self, value: Value, cases: &[(i64, BlockId)], default: BlockId) {
        let ty = convert_type(value.ty());
        let (value, default) = (self.get_value(value), self.get_block(default));
        if cases.len() < MIN_TABLE_CASES {
            for &(case, target) in cases {
                let (target, next) = (self.get_block(target), self.builder.create_block());
                let case = self.builder.ins().iconst(ty, case);
                let is_match = self.builder.ins().icmp(IntCC::Equal, value, case);
                self.builder.ins().brif(is_match, target, &[], next, &[]);
                self.builder.switch_to_block(next);
            }
            self.builder.ins().jump(default, &[]);
            return;
        }
        let min = cases.iter().map(|case| case.0).min().unwrap_or(0);
        let last_index = cases.iter().map(|case| case.0.abs_diff(min)).max().unwrap_or(0);
        if last_index >= MAX_ENTRIES_PER_CASE * cases.len() as u64 {
            let mut switch = Switch::new();
            for &(case, target) in cases {
                switch.set_entry(case.cast_unsigned().into(), self.get_block(target));
            }
            return switch.emit(&mut self.builder, value, default);
        }
        // `Switch` would emit one table for each run of consecutive cases, after two range checks.
        let mut targets = vec![default; last_index as usize + 1];
        for &(case, target) in cases {
            targets[case.abs_diff(min) as usize] = self.get_block(target);
        }
        let (min, table_len) = (self.emit_word(min as usize), self.emit_word(targets.len()));
        let builder = &mut self.builder;
        let index = builder.ins().isub(value, min);
        let index = builder.ins().umin(index, table_len);
        let index = builder.ins().ireduce(types::I32, index);
        let mut create_edge = |target| builder.func.dfg.block_call(target, []);
        let default = create_edge(default);
        let edges: Vec<_> = targets.into_iter().map(create_edge).collect();
        let table = builder.create_jump_table(JumpTableData::new(default, &edges));
        builder.ins().br_table(index, table);
    }
}
