//! The part of a function that runs when another tier takes over at a loop header.

use crate::id::{IdVec, filled_table};
use crate::{BlockId, Function, LoopEntry};

#[derive(Clone, Copy, Debug)]
pub enum WordLocation {
    /// The index of a word of the frame.
    Register(u32),
    Const(u64),
}

/// The state of an interpreter frame at a loop header.
#[derive(Clone, Debug)]
pub struct FrameMap {
    pub entry: LoopEntry,
    /// The location of each word of the entry's inputs.
    pub input_locations: Box<[WordLocation]>,
}

/// A loop with its inner loops, and the code that follows it up to the header of any other loop.
/// That loop may never be hot, and gets a region of its own if it is.
pub struct LoopRegion {
    pub start: FrameMap,
    /// In ascending order.
    pub blocks: Vec<BlockId>,
    /// The headers at which the interpreter continues.
    pub exits: Vec<FrameMap>,
}

impl LoopRegion {
    /// `find_map` returns the map of a block if that block is a loop header.
    pub fn find<'a>(
        function: &Function,
        start: &FrameMap,
        find_map: impl Fn(BlockId) -> Option<&'a FrameMap>,
    ) -> Self {
        let header = start.entry.header;
        let iter_blocks = || function.blocks.iter_enumerated().skip(header.index());
        let mut loop_blocks = header..=header;
        for (id, block) in iter_blocks() {
            block.for_each_successor(|target| {
                if loop_blocks.contains(&target) {
                    loop_blocks = header..=id;
                }
            });
        }
        let mut region = Self { start: start.clone(), blocks: Vec::new(), exits: Vec::new() };
        let mut is_reached: IdVec<BlockId, _> = filled_table(function.blocks.len(), false);
        is_reached[header] = true;
        for (id, block) in iter_blocks() {
            if !is_reached[id] {
                continue;
            }
            region.blocks.push(id);
            block.for_each_successor(|target| {
                match find_map(target).filter(|_| !loop_blocks.contains(&target)) {
                    None => is_reached[target] = true,
                    Some(_) if region.find_exit(target).is_some() => {}
                    Some(exit) => region.exits.push(exit.clone()),
                }
            });
        }
        region
    }

    pub fn header(&self) -> BlockId {
        self.start.entry.header
    }

    pub fn find_exit(&self, block: BlockId) -> Option<&FrameMap> {
        self.exits.iter().find(|exit| exit.entry.header == block)
    }
}
