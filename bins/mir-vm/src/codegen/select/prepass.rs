//! A pass that collects the facts that instruction selection needs about later code.

use mir_schema::mir::BinOp;
use ny_lir::{BlockId, Function, OnError, Op, Term, Value};

use super::reset_table;

/// The number of edges that lead to a block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PredecessorCount {
    Zero,
    One,
    Many,
    /// If-conversion has merged the block into its only predecessor.
    Merged,
}

#[derive(Default)]
pub struct SelectionPrepass {
    pub predecessor_counts: Vec<PredecessorCount>,
    /// For each value that is the sum of a value and a constant, and that only jumps use, its
    /// operands.
    pub increments: Vec<Option<[Value; 2]>>,
}

impl SelectionPrepass {
    pub fn analyse_function(&mut self, function: &Function) {
        reset_table(&mut self.predecessor_counts, function.blocks.len(), PredecessorCount::Zero);
        reset_table(&mut self.increments, function.values.len(), None);
        for block in &function.blocks {
            for inst in &block.insts {
                self.record_uses(&inst.args);
                if let (Op::Int(BinOp::Add), Some(dst), &[a, b]) =
                    (inst.op, inst.dst, &inst.args[..])
                    && function.constant(b).is_some()
                {
                    self.increments[dst.index()] = Some([a, b]);
                }
                if let OnError::Goto(handler) = inst.on_error {
                    self.record_edge(handler);
                }
            }
            block.term.for_each_target(|target| self.record_edge(target));
            if !matches!(block.term, Term::Jump { .. }) {
                self.record_uses(block.term.operands());
            }
        }
    }

    fn record_uses(&mut self, values: &[Value]) {
        values.iter().for_each(|value| self.increments[value.index()] = None);
    }

    fn record_edge(&mut self, block: BlockId) {
        let count = &mut self.predecessor_counts[block.index()];
        *count = if *count == PredecessorCount::Zero {
            PredecessorCount::One
        } else {
            PredecessorCount::Many
        };
    }
}
