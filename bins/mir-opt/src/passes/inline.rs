//! Inlining, under one code-growth budget for the whole program.
//!
//! A function with handlers is never inlined. A rethrown error therefore leaves the same frame, and
//! reports the same call stack, at every optimisation level.

use foldhash::HashMap;

use super::PassContext;
use super::hotness::Hotness;
use super::outline::FunctionOutline;
use super::partial_inlining::build_early_exit_stub;
use crate::Target;
use crate::call_graph::{self, CallGraphScc};
use crate::function_builder::FunctionBuilder;
use crate::program_tables::ProgramTables;
use ny_lir::cfg::{self, BlockId, CfgInfo, Loops, OnError, SourceLocId, Term, Value, Values};
use ny_lir::id::{IdVec, filled_table};
use ny_lir::{Block, FuncId, Function, Inst, Op, TagSet};

/// The maximum callee size, in instructions, for each kind of call site.
const ALWAYS_INLINE_THRESHOLD: usize = 14;
const HOT_CALLER_THRESHOLD: usize = 48;
const LOOP_CALL_THRESHOLD: usize = 100;
const SINGLE_CALL_THRESHOLD: usize = 300;
/// Bounds the compile time of the back ends.
const MAX_CALLER_SIZE: usize = 2500;
/// Total growth in instructions, excluding callees within `ALWAYS_INLINE_THRESHOLD`.
const GROWTH_BUDGET: usize = 24_000;
/// The most objects that an `Unreachable` block of an inlined body keeps alive for its caller.
const MAX_KEEPALIVE_VALUES: usize = 32;

#[derive(Clone, Copy, Default)]
struct InlineSummary {
    size: usize,
    call_site_count: u32,
    hotness: Hotness,
    has_handlers: bool,
    has_loop: bool,
    /// The function's early passes have run, and it has no loop.
    always_terminates: bool,
    is_recursive: bool,
}

pub struct Inliner {
    summaries: IdVec<FuncId, InlineSummary>,
    budget: usize,
    /// The size up to which a function is inlined into itself.
    max_unrolled_size: usize,
    preserves_loop_functions: bool,
}

fn has_handlers(function: &Function) -> bool {
    function.blocks.iter().any(|block| block.handler().is_some())
}

fn always_returns(function: &Function, cfg_info: &CfgInfo) -> bool {
    !cfg_info.has_cycle() && function.blocks.iter().all(|block| block.term != Term::Unreachable)
}

impl Inliner {
    pub fn new(
        outlines: &IdVec<FuncId, FunctionOutline>,
        sccs: &[CallGraphScc],
        hotness: &IdVec<FuncId, Hotness>,
        target: Target,
    ) -> Self {
        let mut summaries: IdVec<FuncId, InlineSummary> =
            filled_table(outlines.len(), InlineSummary::default());
        for scc in sccs {
            for &id in &scc.members {
                let outline = &outlines[id];
                outline.iter_callees().for_each(|callee| summaries[callee].call_site_count += 1);
                summaries[id] = InlineSummary {
                    size: outline.size,
                    hotness: hotness[id],
                    has_handlers: outline.has_handlers,
                    is_recursive: scc.is_recursive,
                    ..summaries[id]
                };
            }
        }
        Self {
            summaries,
            budget: GROWTH_BUDGET,
            max_unrolled_size: if target == Target::Vm { 120 } else { 200 },
            preserves_loop_functions: target == Target::NativeDebug,
        }
    }

    pub fn update_summary(&mut self, id: FuncId, function: &Function, cfg_info: &CfgInfo) {
        self.summaries[id].has_loop = cfg_info.has_cycle();
        self.summaries[id].always_terminates = !cfg_info.has_cycle();
        self.summaries[id].size = function.size();
        self.summaries[id].has_handlers = has_handlers(function);
    }

    /// Inlines the profitable calls of function `id`. Returns `true` if there were any.
    pub fn inline_calls(
        &mut self,
        functions: &mut IdVec<FuncId, FunctionBuilder>,
        id: FuncId,
        cfg_info: &CfgInfo,
        tables: &mut ProgramTables,
    ) -> bool {
        let mut selected = self.select_call_sites(&functions[id], id, cfg_info);
        let keepalives = compute_keepalives(&functions[id], cfg_info, &mut selected);
        if selected.is_empty() {
            return false;
        }
        let placeholder = FunctionBuilder::new(Function {
            values: IdVec::new(),
            blocks: IdVec::new(),
            name: functions[id].name.clone(),
            ..functions[id].function
        });
        let mut caller = std::mem::replace(&mut functions[id], placeholder);
        inline_call_sites(
            &mut caller,
            &selected,
            &keepalives,
            |_, callee| &functions[callee],
            tables,
        );
        functions[id] = caller;
        true
    }

    /// Inlines a small self-recursive function into itself once. Returns `true` if it changed.
    pub fn inline_recursion(
        &mut self,
        function: &mut FunctionBuilder,
        id: FuncId,
        cfg_info: &CfgInfo,
        tables: &mut ProgramTables,
    ) -> bool {
        if !self.summaries[id].is_recursive
            || self.summaries[id].has_handlers
            || (function.has_keepalive() && !always_returns(function, cfg_info))
        {
            return false;
        }
        let sites: Vec<_> = iter_call_sites(function)
            .filter(|&(_, callee)| callee == id)
            .map(|(location, _)| location)
            .collect();
        let growth = function.size() * sites.len();
        let only_calls_itself = call_graph::iter_callees(function).all(|callee| callee == id);
        // A single tail call could be inlined forever without increasing the size.
        if !only_calls_itself
            || sites.len() < 2
            || growth + function.size() > self.max_unrolled_size
            || growth > self.budget
        {
            return false;
        }
        self.budget -= growth;
        let original = function.function.clone();
        inline_call_sites(function, &sites, &KeepAliveMap::default(), |_, _| &original, tables);
        true
    }

    /// Inlines the early exit of each callee that function `id` calls repeatedly. Returns `true` if
    /// there were any.
    pub fn inline_early_exits(
        &mut self,
        functions: &mut IdVec<FuncId, FunctionBuilder>,
        id: FuncId,
        cfg_info: &CfgInfo,
        cx: &mut PassContext,
    ) -> bool {
        let function = &functions[id];
        let loops = Loops::compute(cfg_info, function.blocks.len());
        let repeated_calls = iter_call_sites(function).filter(|&((block, _), _)| {
            self.summaries[id].hotness.is_called_in_loop() || loops.innermost_loop(block).is_some()
        });
        let (locations, stubs): (Vec<CallLocation>, Vec<Function>) = repeated_calls
            .filter_map(|(location, callee)| {
                let result = function.blocks[location.0].insts[location.1]
                    .dst
                    .map(|dst| function.values[dst]);
                let stub = build_early_exit_stub(&functions[callee], callee, result, cx.effects)?;
                self.budget = self.budget.checked_sub(stub.size())?;
                Some((location, stub))
            })
            .unzip();
        inline_call_sites(
            &mut functions[id],
            &locations,
            &KeepAliveMap::default(),
            |location, _| &stubs[locations.partition_point(|&other| other < location)],
            cx.tables,
        );
        !locations.is_empty()
    }

    fn select_call_sites(
        &mut self,
        function: &Function,
        id: FuncId,
        cfg_info: &CfgInfo,
    ) -> Vec<CallLocation> {
        let mut loops = None;
        let mut caller_size = self.summaries[id].size;
        let mut selected = Vec::new();
        let keeps_alive = function.has_keepalive();
        for (location, callee_id) in iter_call_sites(function) {
            let callee = self.summaries[callee_id];
            if callee_id == id
                || callee.has_handlers
                || (keeps_alive && !callee.always_terminates)
                || (callee.has_loop
                    && (self.preserves_loop_functions || !self.summaries[id].hotness.is_hot))
            {
                continue;
            }
            if callee.size > ALWAYS_INLINE_THRESHOLD {
                if !self.summaries[id].hotness.is_hot
                    || callee.size > self.budget
                    || caller_size + callee.size > MAX_CALLER_SIZE
                {
                    continue;
                }
                let loops =
                    loops.get_or_insert_with(|| Loops::compute(cfg_info, function.blocks.len()));
                let limit = match (
                    loops.innermost_loop(location.0).is_some(),
                    self.summaries[id].hotness.is_called_in_loop(),
                ) {
                    (false, false) => 0,
                    _ if callee.call_site_count == 1 => SINGLE_CALL_THRESHOLD,
                    (true, _) if callee.is_recursive => HOT_CALLER_THRESHOLD,
                    _ if callee.is_recursive => HOT_CALLER_THRESHOLD / 2,
                    (true, _) => LOOP_CALL_THRESHOLD,
                    (false, true) => HOT_CALLER_THRESHOLD,
                };
                if callee.size > limit {
                    continue;
                }
                self.budget -= callee.size;
            }
            caller_size += callee.size;
            selected.push(location);
        }
        selected
    }
}

/// A block and the index of an instruction in it.
type CallLocation = (BlockId, usize);

fn iter_call_sites(function: &Function) -> impl Iterator<Item = (CallLocation, FuncId)> + '_ {
    function.blocks.iter_enumerated().flat_map(|(id, block)| {
        block.insts.iter().enumerate().filter_map(move |(index, inst)| match inst.op {
            Op::Call(callee) => Some(((id, index), callee)),
            _ => None,
        })
    })
}

type KeepAliveMap = HashMap<CallLocation, Values>;

/// Returns the objects that must stay alive across each call, even if it never returns. Removes
/// from `locations` the calls with more than `MAX_KEEPALIVE_VALUES` of them.
fn compute_keepalives(
    function: &Function,
    cfg_info: &CfgInfo,
    locations: &mut Vec<CallLocation>,
) -> KeepAliveMap {
    let mut keepalives = KeepAliveMap::default();
    if locations.is_empty() || !function.has_keepalive() {
        return keepalives;
    }
    let as_tracked_object = |value| {
        let is_variable = function.constant(value).is_none();
        (is_variable && function.tags(value).intersects(TagSet::BOX)).then_some(value)
    };
    let def_blocks = cfg::compute_def_blocks(&function.blocks, function.values.len());
    let live_in = cfg::compute_live_in(&function.blocks, cfg_info, &def_blocks, as_tracked_object);
    for block_locations in locations.chunk_by(|a, b| a.0 == b.0) {
        let id = block_locations[0].0;
        cfg::visit_live_across(&function.blocks[id], &live_in, as_tracked_object, |index, live| {
            if live.len() <= MAX_KEEPALIVE_VALUES
                && block_locations.binary_search(&(id, index)).is_ok()
            {
                keepalives.insert((id, index), live.iter().copied().collect());
            }
        });
    }
    locations.retain(|location| keepalives.contains_key(location));
    keepalives
}

/// Replaces the calls at `locations`, which must be sorted, with their callees' bodies.
fn inline_call_sites<'a>(
    caller: &mut FunctionBuilder,
    locations: &[CallLocation],
    keepalives: &KeepAliveMap,
    body_of: impl Fn(CallLocation, FuncId) -> &'a Function,
    tables: &mut ProgramTables,
) {
    let mut cloner =
        BodyCloner { caller, tables, current_block: BlockId::ENTRY, value_map: IdVec::new() };
    for block_locations in locations.chunk_by(|a, b| a.0 == b.0) {
        cloner.current_block = block_locations[0].0;
        let block = &mut cloner.caller.blocks[cloner.current_block];
        let (insts, term) = (
            std::mem::take(&mut block.insts),
            std::mem::replace(&mut block.term, Term::Unreachable),
        );
        let mut indices = block_locations.iter().map(|location| location.1).peekable();
        for (index, inst) in insts.into_iter().enumerate() {
            match inst.op {
                Op::Call(callee) if indices.next_if_eq(&index).is_some() => {
                    let location = (block_locations[0].0, index);
                    cloner.inline_body(&inst, body_of(location, callee), keepalives.get(&location));
                }
                _ => cloner.push_instruction(inst),
            }
        }
        cloner.caller.blocks[cloner.current_block].term = term;
    }
}

struct BodyCloner<'a> {
    caller: &'a mut FunctionBuilder,
    tables: &'a mut ProgramTables,
    current_block: BlockId,
    /// Maps each value of the callee to its copy in the caller.
    value_map: IdVec<Value, Option<Value>>,
}

impl BodyCloner<'_> {
    fn inline_body(&mut self, call: &Inst, callee: &Function, keepalives: Option<&Values>) {
        self.value_map.clear();
        self.value_map.resize(callee.values.len(), None);
        for (&param, &arg) in callee.params().iter().zip(&call.args) {
            self.value_map[param] = Some(arg);
        }
        // The callee's entry block is merged into the current block, so its index is free for the
        // continuation of the call.
        let continuation = self.caller.blocks.next_key();
        let copy_of = |block: BlockId| BlockId(continuation.0 + block.0);
        self.caller.blocks.resize_with(continuation.index() + callee.blocks.len(), Block::default);
        self.caller.blocks[continuation].params.extend(call.dst);
        for (id, block) in callee.blocks.iter_enumerated() {
            if id != BlockId::ENTRY {
                self.current_block = copy_of(id);
                self.caller.blocks[self.current_block].params =
                    self.map_values(callee, &block.params);
            }
            for inst in block.insts.iter().filter(|inst| inst.op != Op::CheckStack) {
                let copy = Inst {
                    op: inst.op,
                    dst: inst.dst.map(|dst| self.map_value(callee, dst)),
                    args: self.map_values(callee, &inst.args),
                    source_loc: self.map_source_location(inst, call.source_loc),
                    on_error: if inst.on_error == OnError::Never {
                        OnError::Never
                    } else {
                        call.on_error
                    },
                };
                self.push_instruction(copy);
            }
            let mut term = block.term.clone();
            term.operands_mut()
                .iter_mut()
                .for_each(|operand| *operand = self.map_value(callee, *operand));
            term.for_each_target_mut(|target| *target = copy_of(*target));
            if let Term::Return(result) = term {
                term = Term::Jump {
                    target: continuation,
                    args: call.dst.and(result).into_iter().collect(),
                };
            }
            if let (Term::Unreachable, Some(keepalives)) = (&term, keepalives) {
                self.caller.blocks[self.current_block].append_keepalive(keepalives.clone());
            }
            self.caller.blocks[self.current_block].term = term;
        }
        self.current_block = continuation;
    }

    fn map_source_location(&mut self, inst: &Inst, call: SourceLocId) -> SourceLocId {
        self.tables.intern_inlined_location(inst.source_loc, call)
    }

    fn push_instruction(&mut self, inst: Inst) {
        let ends_block = matches!(inst.on_error, OnError::Goto(_));
        self.caller.blocks[self.current_block].insts.push(inst);
        if ends_block {
            let next = self.caller.blocks.push_and_get_key(Block::default());
            self.caller.blocks[self.current_block].term = Term::jump(next);
            self.current_block = next;
        }
    }

    fn map_values(&mut self, callee: &Function, values: &[Value]) -> Values {
        values.iter().map(|&value| self.map_value(callee, value)).collect()
    }

    fn map_value(&mut self, callee: &Function, value: Value) -> Value {
        let info = callee.values[value];
        *self.value_map[value].get_or_insert_with(|| match info.constant {
            Some(constant) => self.caller.intern_constant_as(constant, info.repr),
            None => self.caller.add_value(info),
        })
    }
}
