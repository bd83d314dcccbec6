//! The execution counts and compilation state of one function.

use std::ops::Range;
use std::ptr::null_mut;
use std::rc::Rc;

use ny_jit::CodeAddress;
use ny_lir::{Block, BlockId, Function, LoopRegion, Op, Term};

use crate::machine::{Bytecode, Counter, LoopMap, Pc};

#[derive(Clone, Copy)]
pub enum SiteState {
    Interpreted,
    Requested,
    Compiled(CodeAddress),
    /// The site stays in the interpreter.
    Rejected,
}

/// The start of a function or a loop header. Sizes are in LIR instructions.
pub struct Site {
    pub state: SiteState,
    /// The number of executions, up to the latest expiry of a counter.
    pub execution_count: u64,
    /// The countdown that the latest expiry set.
    pub interval: u32,
    /// The counter that expired last, or null. Tail duplication can give a site several.
    pub counter: *mut Counter,
    /// The enclosing loop, or else the function's start. `None` for the start itself.
    pub parent: Option<usize>,
    /// The size of the code that one execution runs at most, excluding inner loops and callees.
    pub body_size: u64,
    /// The size of the function, or of the loop with its inner loops.
    pub region_size: u64,
    /// The number of times that an enclosing site was compiled instead of this one.
    pub deferral_count: u32,
    /// Set after a request with callees has failed, since one of them may have been the cause.
    pub must_compile_alone: bool,
}

pub struct FunctionProfile {
    /// The start of the function, then one site for each of `loop_maps`.
    pub sites: Vec<Site>,
    pub loop_maps: Rc<[LoopMap]>,
    pub register_count: u32,
    pub code: Pc,
}

impl FunctionProfile {
    /// `bytecode` is `None` if the function has not been called by the interpreter.
    pub fn new(function: &Function, bytecode: Option<&Bytecode>) -> Self {
        let mut profile = Self {
            sites: vec![Site::new(None)],
            loop_maps: Rc::default(),
            register_count: 0,
            code: std::ptr::null(),
        };
        profile.measure_sites(function, bytecode);
        profile
    }

    /// Adds the sites of `bytecode`, and computes the size of every site.
    pub fn measure_sites(&mut self, function: &Function, bytecode: Option<&Bytecode>) {
        if let Some(bytecode) = bytecode {
            self.loop_maps = Rc::clone(&bytecode.loop_maps);
            (self.register_count, self.code) = (bytecode.register_count, bytecode.units.as_ptr());
        }
        let mut last_blocks = vec![BlockId::ENTRY; 1 + self.loop_maps.len()];
        for (id, block) in function.blocks.iter_enumerated() {
            block.for_each_successor(|target| {
                if let Some(index) = self.find_site(target).filter(|_| target <= id) {
                    last_blocks[index] = id;
                }
            });
        }
        self.sites.truncate(1);
        (self.sites[0].body_size, self.sites[0].region_size) = (0, 0);
        let (mut innermost, mut total_size) = (0, 0);
        let mut sizes_before = vec![0];
        let mut sizes_after = vec![None; last_blocks.len()];
        for (id, block) in function.blocks.iter_enumerated() {
            while let Some(parent) = self.sites[innermost].parent
                && last_blocks[innermost] < id
            {
                (sizes_after[innermost], innermost) = (Some(total_size), parent);
            }
            if self
                .loop_maps
                .get(self.sites.len() - 1)
                .is_some_and(|map| map.frame.entry.header == id)
            {
                self.sites.push(Site::new(Some(innermost)));
                sizes_before.push(total_size);
                innermost = self.sites.len() - 1;
            }
            let size = 1 + block.insts.len() as u64;
            total_size += size;
            self.sites[innermost].body_size += if is_error_path(block) { 0 } else { size };
        }
        for ((site, start), end) in self.sites.iter_mut().zip(sizes_before).zip(sizes_after) {
            site.region_size = end.unwrap_or(total_size) - start;
        }
    }

    /// Returns the region that starts at site `index`, or `None` for the start of the function.
    pub fn find_region(&self, function: &Function, index: usize) -> Option<LoopRegion> {
        let get_map = |index: usize| Some(&self.loop_maps[index.checked_sub(1)?].frame);
        Some(LoopRegion::find(function, get_map(index)?, |block| get_map(self.find_site(block)?)))
    }

    /// Returns the indices of the loops inside site `index`, which directly follow it.
    fn find_inner_sites(&self, index: usize) -> Range<usize> {
        let inner = self.sites[index + 1..].iter().take_while(|site| site.parent >= Some(index));
        index + 1..index + 1 + inner.count()
    }

    /// Estimates the work of site `index` and of its inner loops.
    pub fn estimate_nested_work(&self, index: usize) -> u64 {
        self.sites[index..self.find_inner_sites(index).end].iter().map(Site::estimate_work).sum()
    }

    /// Discards the counts of the loops inside site `index`, whose code now includes them. Only a
    /// frame that stays in the interpreter can make one of them hot again.
    pub fn reset_inner_counts(&mut self, index: usize) {
        self.find_inner_sites(index).for_each(|inner| self.sites[inner].execution_count = 0);
    }

    /// Returns the index of the site at `block`.
    pub fn find_site(&self, block: BlockId) -> Option<usize> {
        match block {
            BlockId::ENTRY => Some(0),
            _ => Some(
                1 + self
                    .loop_maps
                    .binary_search_by_key(&block, |map| map.frame.entry.header)
                    .ok()?,
            ),
        }
    }

    /// Estimates the number of LIR instructions that the interpreter has executed in the parts of the
    /// function that it will continue to run.
    pub fn estimate_interpreted_work(&self) -> u64 {
        let is_interpreted = |site: &&Site| matches!(site.state, SiteState::Interpreted);
        self.sites.iter().filter(is_interpreted).map(Site::estimate_work).sum()
    }
}

/// A block that calls a function that never returns may be part of a hot recursion.
fn is_error_path(block: &Block) -> bool {
    matches!(block.term, Term::Unwind | Term::Unreachable)
        && !block.insts.iter().any(|inst| matches!(inst.op, Op::Call(_)))
}

impl Site {
    fn new(parent: Option<usize>) -> Self {
        Self {
            state: SiteState::Interpreted,
            execution_count: 0,
            interval: 0,
            counter: null_mut(),
            parent,
            body_size: 0,
            region_size: 0,
            deferral_count: 0,
            must_compile_alone: false,
        }
    }

    /// Estimates the number of LIR instructions that the interpreter has executed in the body.
    pub fn estimate_work(&self) -> u64 {
        // Most of a long body is usually on the other arms of its branches.
        const LINEAR_SIZE: u64 = 32;
        let executed_size =
            self.body_size.min(LINEAR_SIZE) + self.body_size.saturating_sub(LINEAR_SIZE) / 3;
        self.execution_count * executed_size
    }
}
