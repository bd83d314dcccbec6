//! Computes each variable's definition, uses and live interval.
//!
//! A definition dominates every point where its variable is live, and blocks are in reverse
//! postorder, so an interval starts at its definition. A variable can be live after its last use
//! only through a back edge, so its interval is extended to the end of each loop that contains that
//! use but not the definition.

use super::vcode::{
    ListPool, Operand, Position, VCode, Var, read_position, reset_table, start_position,
    write_position,
};

/// A position, with the block that it is in.
#[derive(Clone, Copy, Default)]
pub struct ProgramPoint {
    pub block: u32,
    pub position: Position,
}

#[derive(Clone, Copy, Default)]
pub struct LiveInterval {
    pub definition: ProgramPoint,
    /// The last position at which it is read.
    last_use: ProgramPoint,
    /// With `end`, covers every position at which its register is in use.
    pub start: Position,
    /// 0 for a variable that needs no register.
    pub end: Position,
    /// Whether it is copied to or from another variable at a jump.
    pub is_copied: bool,
}

/// The blocks from a loop header to the last source of a back edge to it. Loops nest.
#[derive(Clone, Copy)]
struct Loop {
    header: u32,
    last_block: u32,
    parent: Option<u32>,
    /// The nesting depth: 1 for an outermost loop.
    depth: u32,
}

#[derive(Default)]
pub struct Liveness {
    pub intervals: Vec<LiveInterval>,
    /// For each block, the points of its incoming edges.
    pub incoming_edges: ListPool<ProgramPoint>,
    /// For each variable that `is_copied`, the points that read it.
    pub use_points: ListPool<ProgramPoint>,
    loops: Vec<Loop>,
    /// The innermost loop that contains each block.
    innermost_loops: Vec<Option<u32>>,
}

impl Liveness {
    pub fn analyse_function(&mut self, vcode: &VCode) {
        let unused = LiveInterval { start: Position::MAX, ..LiveInterval::default() };
        reset_table(&mut self.intervals, vcode.variable_count, unused);
        self.incoming_edges.reset(vcode.blocks.len());
        self.use_points.reset(vcode.variable_count);
        for &(param, source) in &vcode.copies {
            if let Operand::Var(source) = source {
                self.intervals[param].is_copied = true;
                self.intervals[source].is_copied = true;
            }
        }
        for block in 0..vcode.blocks.len() {
            self.scan_block(vcode, block);
        }
        self.find_loops(vcode.blocks.len());
        if !self.loops.is_empty() {
            self.extend_over_loops(vcode);
        }
    }

    /// Returns the number of loops that contain `block`.
    pub fn loop_depth(&self, block: usize) -> u32 {
        self.get_depth(self.innermost_loops[block])
    }

    /// Returns `true` if `block` is the target of a back edge.
    pub fn is_loop_header(&self, block: usize) -> bool {
        self.innermost_loops[block]
            .is_some_and(|loop_info| self.loops[loop_info as usize].header as usize == block)
    }

    fn get_depth(&self, loop_info: Option<u32>) -> u32 {
        loop_info.map_or(0, |loop_info| self.loops[loop_info as usize].depth)
    }

    fn scan_block(&mut self, vcode: &VCode, index: usize) {
        let block = &vcode.blocks[index];
        let point = |position| ProgramPoint { block: index as u32, position };
        for param in block.params.clone() {
            self.record_definition(param, point(start_position(block.code.start)));
        }
        for position in block.code.clone() {
            let instruction = &vcode.code[position];
            for (param, operand) in instruction.params() {
                match vcode.operands[operand] {
                    Operand::Var(var) if param.is_output() => {
                        self.record_definition(var, point(write_position(position)))
                    }
                    Operand::Var(var) => self.record_read(var, point(read_position(position))),
                    Operand::Block(target) => {
                        self.incoming_edges.push(target, point(read_position(position)))
                    }
                    _ => {}
                }
            }
            if let Some(handler) = vcode.error_target(instruction).and_then(|raise| raise.handler) {
                self.incoming_edges.push(handler.index(), point(read_position(position)));
            }
        }
        let jump = block.code.end - 1;
        for &(param, source) in &vcode.copies[block.copies.clone()] {
            self.record_write(param, write_position(jump));
            if let Operand::Var(source) = source {
                self.record_read(source, point(read_position(jump)));
            }
        }
    }

    #[inline]
    fn record_definition(&mut self, var: Var, point: ProgramPoint) {
        self.intervals[var].definition = point;
        self.intervals[var].last_use = point;
        self.record_write(var, point.position);
    }

    #[inline]
    fn record_write(&mut self, var: Var, position: Position) {
        let interval = &mut self.intervals[var];
        interval.start = interval.start.min(position);
        interval.end = interval.end.max(position + 1);
    }

    #[inline]
    fn record_read(&mut self, var: Var, point: ProgramPoint) {
        let interval = &mut self.intervals[var];
        interval.last_use = point;
        interval.end = interval.end.max(point.position);
        if interval.is_copied {
            self.use_points.push(var, point);
        }
    }

    fn find_loops(&mut self, block_count: usize) {
        self.loops.clear();
        self.innermost_loops.clear();
        let mut innermost = None;
        for block in 0..block_count as u32 {
            innermost = self.close_loops(innermost, block);
            // Edges are iterated in reverse order, so this one has the highest position.
            let latest = self.incoming_edges.iter(block as usize).next();
            if let Some(latch) = latest.filter(|from| from.block >= block) {
                let depth = self.get_depth(innermost) + 1;
                self.loops.push(Loop {
                    header: block,
                    last_block: latch.block,
                    parent: innermost,
                    depth,
                });
                innermost = Some(self.loops.len() as u32 - 1);
            }
            self.innermost_loops.push(innermost);
        }
        // If the function exits only by raising, its last block may be inside a loop.
        self.close_loops(innermost, block_count as u32);
    }

    /// Closes the loops that end before `block`, and returns the innermost one that remains open. A
    /// loop is extended over its inner loops, since its last back edge may leave from one of them.
    fn close_loops(&mut self, mut innermost: Option<u32>, block: u32) -> Option<u32> {
        while let Some(current) = innermost.map(|current| self.loops[current as usize])
            && current.last_block < block
        {
            innermost = current.parent;
            if let Some(outer) = current.parent.map(|outer| &mut self.loops[outer as usize]) {
                outer.last_block = outer.last_block.max(current.last_block);
            }
        }
        innermost
    }

    fn extend_over_loops(&mut self, vcode: &VCode) {
        for interval in self.intervals.iter_mut().filter(|interval| interval.end != 0) {
            let mut enclosing = self.innermost_loops[interval.last_use.block as usize];
            while let Some(loop_info) = enclosing.map(|loop_info| self.loops[loop_info as usize])
                && loop_info.header > interval.definition.block
            {
                let end = vcode.blocks[loop_info.last_block as usize].code.end;
                interval.end = interval.end.max(read_position(end));
                enclosing = loop_info.parent;
            }
        }
    }
}
