//! Completes SSA construction: inserts the phis, resolves labels, and numbers the values densely.

use mir_schema::mir::{BlockId, Const, Function, Instruction, Op, Phi, ValueId};

use super::reaching::{ValueAliases, resolve_reads};
use super::{NULL, SsaBuilder};

/// Assigns final ids to values in order of first occurrence.
struct ValueRenumbering {
    aliases: ValueAliases,
    ids: Vec<Option<ValueId>>,
    value_count: u32,
}

impl ValueRenumbering {
    #[inline]
    fn renumber_value(&mut self, value: &mut ValueId) {
        let original = self.aliases.resolve(*value);
        *value = *self.ids[original.0 as usize].get_or_insert_with(|| {
            self.value_count += 1;
            ValueId(self.value_count - 1)
        });
    }
}

impl SsaBuilder {
    /// Moves the blocks into `function`, whose parameters and captures must be set, and returns the
    /// number of values. The last block must have been terminated.
    pub fn finish_function(&mut self, function: &mut Function) -> usize {
        let (phis, aliases) = resolve_reads(self);
        let mut blocks = Vec::with_capacity(self.blocks.len());
        blocks.append(&mut self.blocks);
        for phi in phis {
            let from = self.predecessors(phi.block).iter().map(|&block| BlockId(block));
            let incoming = phi.inputs.into_iter().zip(from).collect();
            let block_phis = &mut blocks[phi.block as usize].phis;
            if block_phis.is_empty() {
                block_phis.reserve_exact(1);
            }
            block_phis.push(Phi { dst: phi.dst, incoming, dst_type: None });
            self.value_names
                .extend(self.variable_names.get(&phi.variable).map(|&name| (phi.dst, name)));
        }

        let mut numbering =
            ValueRenumbering { ids: vec![None; aliases.len()], aliases, value_count: 0 };
        function
            .captures
            .iter_mut()
            .chain(&mut function.params)
            .for_each(|v| numbering.renumber_value(v));
        for block in &mut blocks {
            block.phis.iter_mut().for_each(|phi| numbering.renumber_value(&mut phi.dst));
            for Instruction { op, .. } in &mut block.instructions {
                op.for_each_operand_mut(|operand| numbering.renumber_value(operand));
                op.dst_mut().into_iter().for_each(|dst| numbering.renumber_value(dst));
            }
            block
                .terminator
                .operand_mut()
                .into_iter()
                .for_each(|value| numbering.renumber_value(value));
            block.for_each_successor_mut(|target| target.0 = self.labels[target.0 as usize].block);
        }
        for phi in blocks.iter_mut().flat_map(|block| &mut block.phis) {
            phi.incoming.iter_mut().for_each(|(value, _)| numbering.renumber_value(value));
        }
        if let Some(dst) = numbering.ids[NULL.0 as usize] {
            let op = Op::Const { dst, value: Const::Null };
            blocks[0].instructions.insert(0, Instruction { op, pos: None, on_error: None });
        }

        let named = self.value_names.drain(..).filter_map(|(value, name)| {
            let original = numbering.aliases.resolve(value);
            numbering.ids[original.0 as usize].filter(|_| original != NULL).map(|id| (id, name))
        });
        function.value_names = named.collect();
        function.value_names.sort_by_key(|&(value, _)| value);
        function.value_names.dedup_by_key(|&mut (value, _)| value);
        function.blocks = blocks;

        self.block_states.clear();
        self.labels.clear();
        self.loops.clear();
        self.writes.clear();
        self.accesses.clear();
        self.position_count = 0;
        self.variable_groups.clear();
        self.group_keepalives.clear();
        self.variable_names.clear();
        numbering.value_count as usize
    }
}
