//! Keeps variables in memory when their SSA form would have quadratic size.
//!
//! A variable costs a phi input or a release on each edge that leaves its live range. If many
//! variables are live across many edges, they become the fields of a *frame*, a hidden box: each
//! write is a `field_set` and each read a `field_get`. Only the frame is then live, and one release
//! frees all its variables.
//!
//! The variables that were created since the same [`BlockOrderIndex`] form a *group*, which has at
//! most one frame, allocated at that position. Where lifetimes are observable, a group is the locals
//! of a scope or the temporaries of a statement, so the lifetimes of its variables end together.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use mir_schema::Name;
use mir_schema::mir::{Instruction, Op, ValueId};

use super::{Access, AccessKind, BlockOrderIndex, NULL, SsaBuilder, Variable};

/// A group with at most this many long-lived variables never has a frame.
const MAX_SSA_VARIABLES: usize = 64;
/// A variable is long-lived if its accesses span this many exit points: block ends and calls.
const MIN_LONG_SPAN: usize = 64;
/// A group has a frame if the spans of its long-lived variables total more than `BASE_SPAN_BUDGET`
/// plus `SPAN_BUDGET_PER_EXIT_POINT` for each exit point of the function.
const BASE_SPAN_BUDGET: usize = 50_000;
const SPAN_BUDGET_PER_EXIT_POINT: usize = 16;
/// A group also has a frame once `keepalive`s have named each variable this often on average.
const MAX_KEEPALIVES_PER_VARIABLE: usize = 32;
/// Of a group with a frame, this many variables that loops access stay in SSA form.
const MAX_LOOP_VARIABLES: usize = 32;

/// The `keepalive`s of a group that has more than `MAX_SSA_VARIABLES` variables.
#[derive(Default)]
pub(super) struct GroupKeepalives {
    operand_count: usize,
    /// Set once `keepalive`s name the frame instead of the variables, which must then all be in it.
    frame: Option<ValueId>,
}

/// The names of a frame's box and of its fields.
pub struct FrameLayout {
    pub box_type: Name,
    pub fields: Vec<Name>,
}

#[derive(Clone, Copy, Default)]
struct VariableUsage {
    /// The number of exit points before the first access, and between it and the last access.
    first_exit_point: Option<usize>,
    span: usize,
    /// The greatest loop depth of an access, and the number of accesses at that depth.
    loop_usage: (usize, usize),
    write_count: usize,
    has_computed_value: bool,
    /// MIR does not allow the result of a `catch` in a field.
    holds_caught_error: bool,
}

impl VariableUsage {
    fn is_long_lived(&self) -> bool {
        let is_constant = self.write_count <= 1 && !self.has_computed_value;
        self.span >= MIN_LONG_SPAN && !is_constant && !self.holds_caught_error
    }
}

impl SsaBuilder {
    /// Appends to `values` the operands of a `keepalive` of `variables`, in which the members of
    /// each group are adjacent.
    pub fn read_keepalive_operands(
        &mut self,
        mut variables: &[Variable],
        values: &mut Vec<ValueId>,
    ) {
        while let Some(first) = variables.first().filter(|_| self.is_reachable) {
            let group = self.variable_groups[first.0 as usize];
            let member_count = match group {
                BlockOrderIndex::ENTRY => 1,
                _ => variables.partition_point(|it| self.variable_groups[it.0 as usize] == group),
            };
            let (members, others) = variables.split_at(member_count.max(1));
            match self.find_keepalive_frame(group, members.len()) {
                Some(frame) => values.push(frame),
                None => values.extend(members.iter().map(|&member| self.read_variable(member))),
            }
            variables = others;
        }
    }

    /// Counts a `keepalive` of `member_count` variables of `group`. Returns the frame to name
    /// instead, if the group has exceeded its budget.
    fn find_keepalive_frame(
        &mut self,
        group: BlockOrderIndex,
        member_count: usize,
    ) -> Option<ValueId> {
        if member_count <= MAX_SSA_VARIABLES {
            return None;
        }
        let mut keepalives = self.group_keepalives.remove(&group).unwrap_or_default();
        keepalives.operand_count += member_count;
        if keepalives.operand_count > MAX_KEEPALIVES_PER_VARIABLE * member_count {
            keepalives.frame.get_or_insert_with(|| self.create_value());
        }
        self.group_keepalives.entry(group).or_insert(keepalives).frame
    }

    /// Moves the variables that are too costly in SSA form to frames. `declare_frame` receives the
    /// number of fields of each. The last block must have been terminated.
    pub fn move_variables_to_frames(
        &mut self,
        mut declare_frame: impl FnMut(usize) -> FrameLayout,
    ) {
        if self.writes.len() <= MAX_SSA_VARIABLES {
            return;
        }
        let mut insertions = Vec::new();
        let mut slots = HashMap::default();
        for (group, variables) in self.select_frame_variables() {
            let FrameLayout { box_type, fields } = declare_frame(variables.len());
            let frame = self.get_keepalive_frame(group).unwrap_or_else(|| self.create_value());
            let allocation = Op::Newbox { dst: frame, box_type, args: Vec::new() };
            insertions.push((group.block, group.instruction, allocation));
            slots.extend(variables.into_iter().zip(fields).map(|(it, field)| (it, (frame, field))));
        }
        if insertions.is_empty() {
            return;
        }
        self.accesses.retain(|&Access { variable, block, instruction, value, kind }| {
            let Some(&(receiver, field)) = slots.get(&variable) else { return true };
            let op = match kind {
                AccessKind::Write => Op::FieldSet { receiver, field, value },
                AccessKind::Read(_) => Op::FieldGet { dst: value, receiver, field },
            };
            insertions.push((block, instruction, op));
            false
        });
        self.insert_instructions(insertions);
    }

    fn get_keepalive_frame(&self, group: BlockOrderIndex) -> Option<ValueId> {
        self.group_keepalives.get(&group)?.frame
    }

    /// Returns each group that needs a frame, with the variables to store in it.
    fn select_frame_variables(&self) -> BTreeMap<BlockOrderIndex, Vec<Variable>> {
        let (usages, exit_point_count) = self.measure_usage();
        let get_usage = |variable: &Variable| usages[variable.0 as usize];
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (index, &group) in (0..).zip(&self.variable_groups) {
            groups.entry(group).or_default().push(Variable(index));
        }
        // The frame of this group would hold each value until the function returns.
        if self.iter_ops().any(|op| matches!(op, Op::Keepalive { .. })) {
            groups.remove(&BlockOrderIndex::ENTRY);
        }
        let span_budget = BASE_SPAN_BUDGET + SPAN_BUDGET_PER_EXIT_POINT * exit_point_count;
        groups.retain(|&group, variables| {
            if self.get_keepalive_frame(group).is_some() {
                return true;
            }
            variables.retain(|variable| get_usage(variable).is_long_lived());
            let total_span: usize = variables.iter().map(|variable| get_usage(variable).span).sum();
            if variables.len() <= MAX_SSA_VARIABLES || total_span <= span_budget {
                return false;
            }
            variables.sort_by_key(|variable| Reverse(get_usage(variable).loop_usage));
            let loop_count = variables.partition_point(|it| get_usage(it).loop_usage.0 > 0);
            variables.drain(..loop_count.min(MAX_LOOP_VARIABLES));
            true
        });
        groups
    }

    fn iter_ops(&self) -> impl Iterator<Item = &Op> {
        self.blocks.iter().flat_map(|block| &block.instructions).map(|instruction| &instruction.op)
    }

    /// Returns the usage of each variable, and the number of exit points in the function.
    fn measure_usage(&self) -> (Vec<VariableUsage>, usize) {
        let (mut constants, mut caught_errors) = (HashSet::from_iter([NULL]), HashSet::default());
        for op in self.iter_ops() {
            match *op {
                Op::Const { dst, .. } => _ = constants.insert(dst),
                Op::Catch { dst } => _ = caught_errors.insert(dst),
                _ => {}
            }
        }
        let mut usages = vec![VariableUsage::default(); self.writes.len()];
        let mut accesses = self.accesses.iter().peekable();
        let mut exit_point_count = 0;
        for (block, state) in self.blocks.iter().zip(&self.block_states) {
            let get_outer = |&index: &u32| self.loops[index as usize].outer;
            let loop_depth = std::iter::successors(state.innermost_loop, get_outer).count();
            let is_call = |it: &Instruction| matches!(it.op, Op::Call { .. } | Op::Boxcall { .. });
            for (index, is_exit_point) in
                (0..).zip(block.instructions.iter().map(is_call).chain([true]))
            {
                while let Some(access) =
                    accesses.next_if(|it| (it.block, it.instruction) == (block.id.0, index))
                {
                    let usage = &mut usages[access.variable.0 as usize];
                    usage.span =
                        exit_point_count - *usage.first_exit_point.get_or_insert(exit_point_count);
                    if loop_depth > 0 {
                        usage.loop_usage = usage.loop_usage.max((loop_depth, 0));
                        usage.loop_usage.1 += usize::from(usage.loop_usage.0 == loop_depth);
                    }
                    if let AccessKind::Write = access.kind {
                        usage.write_count += 1;
                        usage.has_computed_value |= !constants.contains(&access.value);
                        usage.holds_caught_error |= caught_errors.contains(&access.value);
                    }
                }
                exit_point_count += usize::from(is_exit_point);
            }
        }
        (usages, exit_point_count)
    }

    /// Inserts each operation before the instruction with its block and index. Operations with
    /// the same position keep their order.
    fn insert_instructions(&mut self, mut insertions: Vec<(u32, u32, Op)>) {
        insertions.sort_by_key(|&(block, index, _)| (block, index));
        let mut insertions = insertions.into_iter().peekable();
        for block in &mut self.blocks {
            let originals = std::mem::take(&mut block.instructions).into_iter();
            for (index, original) in (0..).zip(originals.map(Some).chain([None])) {
                while let Some((.., op)) =
                    insertions.next_if(|it| (it.0, it.1) == (block.id.0, index))
                {
                    block.instructions.push(Instruction { op, pos: None, on_error: None });
                }
                block.instructions.extend(original);
            }
        }
    }
}
