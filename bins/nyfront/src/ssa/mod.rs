//! Builds one function in SSA form from reads and writes of variables.
//!
//! The algorithm is that of Braun et al., "Simple and Efficient Construction of Static Single
//! Assignment Form" (CC 2013): a read searches backwards from its block for the reaching writes,
//! and inserts a phi at each control-flow join. Here every search is deferred until the function is
//! complete, when all blocks are sealed.
//!
//! Invariants: blocks are numbered in the order in which they are entered; every edge leads to a
//! higher number, except a back edge to a loop header; the blocks of a loop are consecutive.
//! Without a current block the code is unreachable, and nothing is emitted.

mod dominators;
mod finish;
pub mod frames;
mod reaching;
#[cfg(test)]
mod tests;
pub mod type_hints;

use mir_schema::Name;
use mir_schema::mir::{Block, BlockId, Instruction, Op, Pos, Terminator, ValueId};
use smallvec::SmallVec;

/// A branch target. It is bound to a block when it is entered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label(u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variable(u32);

/// A position in emission order. Each call of `current_position` returns a distinct one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockOrderIndex {
    block: u32,
    instruction: u32,
    serial_number: u32,
}

impl BlockOrderIndex {
    const ENTRY: Self = Self { block: 0, instruction: 0, serial_number: 0 };
}

/// The value of a variable before its first write. Its definition is emitted only if it is used.
const NULL: ValueId = ValueId(0);

type Predecessors = SmallVec<u32, 4>;

/// The last value of a variable in each block that writes it, sorted by block.
type Writes = SmallVec<(u32, ValueId), 2>;

#[derive(Default)]
struct LabelState {
    predecessors: Predecessors,
    block: u32,
}

struct BlockState {
    create_label: Label,
    innermost_loop: Option<u32>,
}

struct Loop {
    header: u32,
    last_block: u32,
    outer: Option<u32>,
}

/// A read or a write of a variable, before the instruction with this index in `block`.
struct Access {
    variable: Variable,
    block: u32,
    instruction: u32,
    /// The written value, or the placeholder that a read returned.
    value: ValueId,
    kind: AccessKind,
}

#[derive(Clone, Copy)]
enum AccessKind {
    Write,
    /// Has the last value that the same block wrote, if any.
    Read(Option<ValueId>),
}

#[derive(Default)]
pub struct SsaBuilder {
    /// The terminated blocks. Their edges refer to labels until `finish_function` resolves them.
    blocks: Vec<Block>,
    block_states: Vec<BlockState>,
    labels: Vec<LabelState>,
    loops: Vec<Loop>,
    open_loop: Option<u32>,
    /// The instructions of the current block.
    instructions: Vec<Instruction>,
    is_reachable: bool,
    value_count: u32,
    writes: Vec<Writes>,
    /// In emission order.
    accesses: Vec<Access>,
    position_count: u32,
    /// For each variable, the position at which a frame for it would be allocated.
    variable_groups: Vec<BlockOrderIndex>,
    group_keepalives: foldhash::HashMap<BlockOrderIndex, frames::GroupKeepalives>,
    variable_names: foldhash::HashMap<Variable, Name>,
    value_names: Vec<(ValueId, Name)>,
}

impl SsaBuilder {
    /// Enters the first block of a function. A builder can be used again after `finish_function`.
    pub fn start_function(&mut self) {
        self.value_count = NULL.0 + 1;
        let entry = self.create_label();
        self.open_block(entry);
    }

    pub fn is_reachable(&self) -> bool {
        self.is_reachable
    }

    pub fn create_value(&mut self) -> ValueId {
        self.value_count += 1;
        ValueId(self.value_count - 1)
    }

    pub fn create_label(&mut self) -> Label {
        self.labels.push(LabelState::default());
        Label(self.labels.len() as u32 - 1)
    }

    pub fn is_targeted(&self, label: Label) -> bool {
        !self.labels[label.0 as usize].predecessors.is_empty()
    }

    fn current_block(&self) -> u32 {
        self.block_states.len() as u32 - 1
    }

    pub fn current_position(&mut self) -> BlockOrderIndex {
        self.position_count += 1;
        BlockOrderIndex {
            block: self.current_block(),
            instruction: self.instructions.len() as u32,
            serial_number: self.position_count,
        }
    }

    fn open_block(&mut self, label: Label) {
        self.block_states.push(BlockState { create_label: label, innermost_loop: self.open_loop });
        self.labels[label.0 as usize].block = self.current_block();
        self.is_reachable = true;
    }

    /// Falls through from the current block, if any, to `label`. If no other edge targets `label`,
    /// emission continues in the current block.
    pub fn enter_block(&mut self, label: Label) {
        if self.is_targeted(label) {
            self.jump(label);
            self.open_block(label);
        }
    }

    /// Enters a new loop header and returns its label. Only a loop header may be the target of a
    /// back edge.
    pub fn begin_loop(&mut self) -> Label {
        let label = self.create_label();
        self.jump(label);
        let header = self.block_states.len() as u32;
        self.loops.push(Loop { header, last_block: header, outer: self.open_loop });
        self.open_loop = Some(self.loops.len() as u32 - 1);
        self.enter_block(label);
        label
    }

    pub fn end_loop(&mut self, header: Label) {
        self.jump(header);
        let last = self.current_block();
        if let Some(index) = self.open_loop {
            let finished = &mut self.loops[index as usize];
            finished.last_block = last;
            self.open_loop = finished.outer;
        }
    }

    fn add_edge(&mut self, to: Label) -> BlockId {
        if self.is_reachable {
            let from = self.current_block();
            self.labels[to.0 as usize].predecessors.push(from);
        }
        BlockId(to.0)
    }

    fn terminate_block(&mut self, terminator: Terminator) {
        if std::mem::take(&mut self.is_reachable) {
            let mut instructions = Vec::with_capacity(self.instructions.len());
            instructions.append(&mut self.instructions);
            let id = BlockId(self.current_block());
            self.blocks.push(Block { id, phis: Vec::new(), instructions, terminator });
        }
    }

    pub fn jump(&mut self, target: Label) {
        let target = self.add_edge(target);
        self.terminate_block(Terminator::Jump { target });
    }

    pub fn branch(&mut self, cond: ValueId, then: Label, otherwise: Label) {
        let (then, otherwise) = (self.add_edge(then), self.add_edge(otherwise));
        self.terminate_block(Terminator::Branch { cond, then, otherwise });
    }

    pub fn ret(&mut self, value: Option<ValueId>) {
        self.terminate_block(Terminator::Ret { value });
    }

    /// Emits an instruction without an error edge. An error that it raises propagates to the
    /// caller.
    #[inline]
    pub fn emit(&mut self, op: Op, pos: Option<Pos>) {
        if self.is_reachable {
            self.instructions.push(Instruction { op, pos, on_error: None });
        }
    }

    fn emit_with_error_edge(&mut self, op: Op, pos: Option<Pos>, handler: Option<Label>) {
        let on_error = handler.map(|handler| self.add_edge(handler));
        if self.is_reachable {
            self.instructions.push(Instruction { op, pos, on_error });
        }
    }

    pub fn emit_with_handler(&mut self, op: Op, pos: Option<Pos>, handler: Label) {
        self.emit_with_error_edge(op, pos, Some(handler));
        let next = self.create_label();
        self.jump(next);
        self.enter_block(next);
    }

    /// Emits an instruction that never completes.
    pub fn emit_diverging(&mut self, op: Op, pos: Option<Pos>, handler: Option<Label>) {
        self.emit_with_error_edge(op, pos, handler);
        self.terminate_block(Terminator::Unreachable);
    }

    /// Creates a variable that is null from the current block onwards.
    pub fn create_variable(&mut self) -> Variable {
        let variable = self.add_variable(self.current_block(), BlockOrderIndex::ENTRY);
        if self.is_reachable {
            self.record_access(variable, NULL, AccessKind::Write);
        }
        variable
    }

    /// Creates a variable that is null from the block `start` onwards. It may therefore be read on
    /// paths that branched off between `start` and the current block.
    pub fn create_variable_since(&mut self, start: BlockOrderIndex) -> Variable {
        self.add_variable(start.block, start)
    }

    fn add_variable(&mut self, first_block: u32, group: BlockOrderIndex) -> Variable {
        self.writes.push(Writes::from([(first_block, NULL)]));
        self.variable_groups.push(group);
        Variable(self.writes.len() as u32 - 1)
    }

    fn record_access(&mut self, variable: Variable, value: ValueId, kind: AccessKind) {
        let (block, instruction) = (self.current_block(), self.instructions.len() as u32);
        // A write makes an immediately preceding write of the same variable dead.
        self.accesses.pop_if(|last| {
            matches!((last.kind, kind), (AccessKind::Write, AccessKind::Write))
                && (last.variable, last.block, last.instruction) == (variable, block, instruction)
        });
        self.accesses.push(Access { variable, block, instruction, value, kind });
    }

    /// Sets the `name` that dumps display for the values of `variable`.
    pub fn set_variable_name(&mut self, variable: Variable, name: Name) {
        self.variable_names.insert(variable, name);
    }

    pub fn write_variable(&mut self, variable: Variable, value: ValueId) {
        if !self.is_reachable {
            return;
        }
        if let Some(&name) = self.variable_names.get(&variable) {
            self.value_names.push((value, name));
        }
        self.record_access(variable, value, AccessKind::Write);
        let block = self.current_block();
        let writes = &mut self.writes[variable.0 as usize];
        match writes.last_mut() {
            Some(last) if last.0 == block => last.1 = value,
            _ => writes.push((block, value)),
        }
    }

    pub fn read_variable(&mut self, variable: Variable) -> ValueId {
        if !self.is_reachable {
            return NULL;
        }
        let last_write = self.writes[variable.0 as usize].last();
        let local_value = last_write.filter(|it| it.0 == self.current_block()).map(|it| it.1);
        let placeholder = self.create_value();
        self.record_access(variable, placeholder, AccessKind::Read(local_value));
        placeholder
    }

    fn predecessors(&self, block: u32) -> &[u32] {
        &self.labels[self.block_states[block as usize].create_label.0 as usize].predecessors
    }
}
