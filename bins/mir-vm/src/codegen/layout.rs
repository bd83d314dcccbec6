//! Orders blocks and eliminates jumps between them where possible.
//!
//! A taken jump ends a superinstruction and stalls on its target's address, so the likely path
//! should fall through. Blocks are ordered by the number of unlikely edges that lead to them; those
//! that only errors reach, or that always raise, go last. A jump to an empty block is forwarded to
//! that block's target. A jump to a short block is replaced by a copy of it (tail duplication),
//! which rotates a loop's test to its bottom.

use std::cmp::Reverse;

use super::allocate::RegisterAllocator;
use super::assemble::{Assembler, Location};
use super::moves::ParallelMoveResolver;
use super::vcode::{CountedLoop, Instruction, Operand, VCode, reset_table};
use crate::format::{MAX_PARAMS, RegisterClass};
use crate::machine::{Bytecode, LoopMap, Opcode};
use crate::opcodes as op;
use ny_lir::{FrameMap, WordLocation};

/// The maximum size of a duplicated block, in instructions.
const MAX_DUPLICATED_BLOCK_SIZE: usize = 8;
/// The maximum number of blocks duplicated to replace one jump.
const MAX_DUPLICATED_BLOCKS: usize = 2;
/// The path cost of a block that raises or handles an error.
const ERROR_PATH_COST: u32 = u32::MAX;

#[derive(Default)]
pub struct BlockLayout {
    pub assembler: Assembler,
    move_resolver: ParallelMoveResolver,
    /// For each block, the block that jumps to it are forwarded to.
    forwarding_targets: Vec<usize>,
    /// For each block, the fewest unlikely edges on any path to it.
    path_costs: Vec<u32>,
    order: Vec<usize>,
    /// The index of each emitted block in `order`.
    order_indices: Vec<usize>,
    copies: Vec<(u32, Location)>,
}

/// A function after register allocation.
#[derive(Clone, Copy)]
struct AllocatedFunction<'a> {
    vcode: &'a VCode,
    allocator: &'a RegisterAllocator,
}

impl AllocatedFunction<'_> {
    #[inline]
    fn location_of(self, operand: Operand) -> Location {
        match (self.allocator.assigned_register(operand), operand) {
            (Some(register), _) => Location::Register(register),
            (_, Operand::Const(bits)) => Location::Const(bits),
            (_, Operand::Block(block)) => Location::Block(block),
            _ => Location::Acc,
        }
    }

    fn block_instructions(&self, block: usize) -> &[Instruction] {
        &self.vcode.code[self.vcode.blocks[block].code.clone()]
    }

    /// The block that an instruction may jump to.
    fn jump_target(self, instruction: &Instruction) -> Option<usize> {
        match self.vcode.operands[instruction.operand_range()].last() {
            Some(&Operand::Block(block)) => Some(block),
            _ => None,
        }
    }

    /// The copies at the end of a block that change a register.
    fn block_copies(self, block: usize) -> impl Iterator<Item = (u32, Location)> {
        let copies = &self.vcode.copies[self.vcode.blocks[block].copies.clone()];
        copies.iter().filter_map(move |&(param, source)| {
            let (target, source) =
                (self.allocator.assigned_register(Operand::Var(param))?, self.location_of(source));
            (source != Location::Register(target)).then_some((target, source))
        })
    }
}

impl BlockLayout {
    pub fn emit_function(&mut self, vcode: &VCode, allocator: &RegisterAllocator) -> Bytecode {
        let function = AllocatedFunction { vcode, allocator };
        self.skip_empty_blocks(function);
        self.order_blocks(function);
        self.assembler.start_function(vcode.blocks.len());
        if !vcode.code[0].op.is(&op::CheckStack) {
            self.assembler.emit_instruction(&op::Nop, &mut [], None);
        }
        for order_index in 0..self.order.len() {
            let block = self.order[order_index];
            self.assembler.bind_label(block);
            self.assembler.invalidate_known_values();
            self.emit_block(function, block, order_index);
        }
        let register_count = allocator.register_count + vcode.outgoing_register_count as u32;
        let mut code =
            self.assembler.finish(register_count, |block| self.forwarding_targets[block]);
        if !vcode.counted_loops.is_empty() {
            code.loop_maps =
                vcode.counted_loops.iter().map(|it| self.build_loop_map(function, it)).collect();
        }
        code
    }

    fn build_loop_map(&self, function: AllocatedFunction, counted_loop: &CountedLoop) -> LoopMap {
        let inputs = &function.vcode.operands[counted_loop.input_operands.clone()];
        let input_locations = inputs.iter().map(|&operand| match function.location_of(operand) {
            Location::Register(register) => WordLocation::Register(register),
            Location::Const(word) => WordLocation::Const(word),
            location => unreachable!("`KeepLive` does not accept {location:?}"),
        });
        let header = counted_loop.entry.header.index();
        LoopMap {
            frame: FrameMap {
                entry: counted_loop.entry.clone(),
                input_locations: input_locations.collect(),
            },
            offset: self.assembler.get_block_offset(header),
        }
    }

    fn skip_empty_blocks(&mut self, function: AllocatedFunction) {
        self.forwarding_targets.clear();
        self.forwarding_targets.extend(0..function.vcode.blocks.len());
        let forwards_to = |block| match function.block_instructions(block) {
            [jump] if jump.op.is(&op::Jump) && function.block_copies(block).next().is_none() => {
                function.jump_target(jump)
            }
            _ => None,
        };
        for block in (1..self.forwarding_targets.len()).rev() {
            // An empty loop header may be an infinite loop, so it is kept.
            if !function.allocator.liveness.is_loop_header(block)
                && let Some(target) = forwards_to(block)
            {
                self.forwarding_targets[block] = self.forwarding_targets[target];
            }
        }
    }

    fn order_blocks(&mut self, function: AllocatedFunction) {
        let blocks = function.vcode.blocks.len();
        reset_table(&mut self.path_costs, blocks, ERROR_PATH_COST);
        self.path_costs[0] = 0;
        for block in 0..blocks {
            let code = function.block_instructions(block);
            if block != 0 && code.iter().rev().take(2).any(|last| last.op.is(&op::Fail)) {
                self.path_costs[block] = ERROR_PATH_COST;
            }
            let unlikely = function.vcode.blocks[block].unlikely_successor.map(|it| it.index());
            let jumps =
                code.iter().rev().map_while(|instruction| function.jump_target(instruction));
            for target in jumps.filter(|&target| target > block) {
                let cost = self.path_costs[block].saturating_add((unlikely == Some(target)).into());
                self.path_costs[target] = self.path_costs[target].min(cost);
            }
        }
        let incoming_edges = &function.allocator.liveness.incoming_edges;
        let has_predecessor = |block| block == 0 || incoming_edges.iter(block).next().is_some();
        self.order.clear();
        self.order.extend(
            (0..blocks).filter(|&it| self.forwarding_targets[it] == it && has_predecessor(it)),
        );
        self.order.sort_by_key(|&block| self.path_costs[block]);
        reset_table(&mut self.order_indices, blocks, 0);
        for (order_index, &block) in self.order.iter().enumerate() {
            self.order_indices[block] = order_index;
        }
    }

    fn emit_block(&mut self, function: AllocatedFunction, mut block: usize, order_index: usize) {
        for duplicated_count in 0..=MAX_DUPLICATED_BLOCKS {
            let Some(target) = self.emit_up_to_jump(function, block, order_index) else { return };
            if self.order_indices[target] == order_index + 1 {
                return;
            }
            let code = function.block_instructions(target);
            let size =
                code.iter().filter(|it| !it.op.is(&op::KeepLive) && !it.op.is(&op::Count)).count()
                    + function.vcode.blocks[target].copies.len() / 4;
            let returns = code.last().is_some_and(|last| !last.op.is(&op::Jump));
            if duplicated_count == MAX_DUPLICATED_BLOCKS
                || size > MAX_DUPLICATED_BLOCK_SIZE
                || self.path_costs[self.order[order_index]] == ERROR_PATH_COST
                || !(returns || self.reaches_loop_header(function, target))
            {
                return self.assembler.emit_instruction(
                    &op::Jump,
                    &mut [Location::Block(target)],
                    None,
                );
            }
            block = target;
        }
    }

    /// Returns `true` if `block` is a loop header or jumps directly to one.
    fn reaches_loop_header(&self, function: AllocatedFunction, block: usize) -> bool {
        let liveness = &function.allocator.liveness;
        let jumps =
            function.block_instructions(block).iter().filter_map(|jump| function.jump_target(jump));
        jumps.chain([block]).any(|target| liveness.is_loop_header(self.forwarding_targets[target]))
    }

    /// Emits `block` without its final jump. Returns that jump's target, or `None` if it has none.
    fn emit_up_to_jump(
        &mut self,
        function: AllocatedFunction,
        block: usize,
        order_index: usize,
    ) -> Option<usize> {
        let target = |jump| function.jump_target(jump).map(|block| self.forwarding_targets[block]);
        match function.block_instructions(block) {
            [body @ .., test, jump] if test.op.negated.is_some() && jump.op.is(&op::Jump) => {
                let (then, otherwise) = (target(test)?, target(jump)?);
                let hotness = |block| {
                    (function.allocator.liveness.loop_depth(block), Reverse(self.path_costs[block]))
                };
                // Fall through to the next block if possible; otherwise branch to the hotter one.
                let negate = self.order_indices[then] == order_index + 1
                    || (self.order_indices[otherwise] != order_index + 1
                        && hotness(otherwise) > hotness(then));
                self.emit_instructions(function, body);
                match test.op.negated.filter(|_| negate) {
                    Some(negated) => {
                        self.emit_instruction(function, test, negated, Some(otherwise))
                    }
                    None => self.emit_instruction(function, test, test.op, None),
                }
                Some(if negate { then } else { otherwise })
            }
            [body @ .., jump] if jump.op.is(&op::Jump) => {
                let target = target(jump);
                self.emit_instructions(function, body);
                self.emit_copies(function, block);
                target
            }
            code => {
                self.emit_instructions(function, code);
                None
            }
        }
    }

    fn emit_instructions(&mut self, function: AllocatedFunction, code: &[Instruction]) {
        for instruction in code.iter().filter(|it| !it.op.is(&op::Nop) && !it.op.is(&op::KeepLive))
        {
            self.emit_instruction(function, instruction, instruction.op, None);
        }
    }

    fn emit_instruction(
        &mut self,
        function: AllocatedFunction,
        instruction: &Instruction,
        op: &'static Opcode,
        new_target: Option<usize>,
    ) {
        let operands = &function.vcode.operands[instruction.operand_range()];
        let locations = &mut [Location::Acc; MAX_PARAMS][..operands.len()];
        for (location, &operand) in locations.iter_mut().zip(operands) {
            *location = function.location_of(operand);
        }
        if let Some(block) = new_target {
            locations[operands.len() - 1] = Location::Block(block);
        }
        self.assembler.emit_instruction(op, locations, function.vcode.error_target(instruction));
    }

    fn emit_copies(&mut self, function: AllocatedFunction, block: usize) {
        self.copies.clear();
        // Moves preserve the accumulator, so reading it can break a cycle.
        let prefer_accumulator = |(target, source)| {
            (target, self.assembler.prefer_accumulator(RegisterClass::Word, source))
        };
        self.copies.extend(function.block_copies(block).map(prefer_accumulator));
        self.move_resolver.resolve_moves(
            &self.copies,
            function.allocator.register_count,
            |target, source| {
                self.assembler.emit_instruction(
                    &op::Move,
                    &mut [source, Location::Register(target)],
                    None,
                );
            },
        );
    }
}
