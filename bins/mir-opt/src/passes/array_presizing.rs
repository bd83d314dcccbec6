//! Reserves the capacity that the pushes to each new array are expected to need, so that
//! a small array is one allocation and a loop does not grow its array repeatedly.
//!
//! Capacity is unobservable, so a wrong estimate costs only time or memory.

use foldhash::{HashMap, HashSet};
use mir_schema::mir::{BinOp, CompareOp};
use ny_lir::cfg::{self, BlockId, CfgInfo, DefBlocks, Loops, OnError, SourceLocId, Term, Value};
use ny_lir::id::{IdVec, filled_table};
use ny_lir::properties::{MemoryWrite, ResultKind};
use ny_lir::{Const, Function, Inst, Op, Repr, TagSet, ValueInfo};
use nyrt::builtins::Builtin;
use nyrt::layout::{ElementFormat, Storage};

use crate::function_builder::FunctionBuilder;

/// The size in bytes that is reserved for the pushes of a loop whose trip count is unknown.
const DEFAULT_LOOP_RESERVATION: usize = 64;
/// Bounds the depth of the expression that is copied from a loop header.
const MAX_HOISTING_DEPTH: usize = 4;

/// An empty array that the function creates.
struct NewArray {
    value: Value,
    block: BlockId,
    /// The format that suits every value of the array's element type.
    format: ElementFormat,
    pushed_tags: TagSet,
    /// Whether one of its pushes always stores null.
    receives_null: bool,
    push_blocks: Vec<BlockId>,
    /// The nearest block that dominates every use.
    use_dominator: Option<BlockId>,
}

/// A loop with one exit, which continues while `lower < upper`, or `<=` if `is_inclusive`. Each
/// iteration reduces their difference by one.
struct CountedLoop {
    header: BlockId,
    preheader: BlockId,
    /// `None` stands for the length of the array that is being filled.
    lower: Option<Value>,
    upper: Value,
    is_inclusive: bool,
    /// The bounds that move towards each other by one in each iteration.
    counters: [Option<Value>; 2],
}

/// Returns `true` if `function` changed. Preserves the CFG.
pub fn presize_arrays(function: &mut FunctionBuilder, cfg_info: &CfgInfo) -> bool {
    let arrays = find_new_arrays(function, cfg_info);
    if arrays.is_empty() {
        return false;
    }
    let loops = Loops::compute(cfg_info, function.blocks.len());
    let mut presizer = Presizer {
        has_side_exit: find_side_exits(function, &loops),
        varying_fields: find_varying_fields(function, &loops),
        is_reducible: !function.blocks.keys().any(|id| cfg_info.is_irreducible(id)),
        def_blocks: cfg::compute_def_blocks(&function.blocks, function.values.len()),
        creations: HashMap::default(),
        preheader_operands: HashSet::default(),
        appended_insts: Vec::new(),
        function,
        cfg_info,
        loops,
    };
    arrays.iter().for_each(|array| presizer.presize_array(array));
    let Presizer { mut creations, appended_insts, .. } = presizer;
    for block in &mut function.blocks {
        block.insts.retain_mut(|inst| match inst.dst.and_then(|dst| creations.remove(&dst)) {
            Some(replacement) => replacement.map(|creation| *inst = creation).is_some(),
            None => true,
        });
    }
    for (preheader, inst) in appended_insts {
        function.blocks[preheader].insts.push(inst);
    }
    true
}

/// Returns the new arrays that `function` pushes to.
fn find_new_arrays(function: &Function, cfg_info: &CfgInfo) -> Vec<NewArray> {
    let (mut arrays, mut indices) = (Vec::<NewArray>::new(), HashMap::default());
    for (id, block) in function.blocks.iter_enumerated() {
        for inst in &block.insts {
            if let (Op::Runtime(Builtin::ArrayAllocate), Some(value)) = (inst.op, inst.dst)
                && let Some(Const::Int(format)) = function.constant(inst.args[0])
            {
                indices.insert(value, arrays.len());
                arrays.push(NewArray {
                    value,
                    block: id,
                    format: ElementFormat::from_word(format),
                    pushed_tags: TagSet::NONE,
                    receives_null: false,
                    push_blocks: Vec::new(),
                    use_dominator: None,
                });
            } else if let Op::ArrayPush(_) | Op::Runtime(Builtin::ArrayAppendRecord) = inst.op
                && inst.on_error == OnError::Never
                && let Some(&index) = indices.get(&inst.args[0])
            {
                let array = &mut arrays[index];
                array.push_blocks.push(id);
                array.receives_null |= function.constant(inst.args[1]) == Some(Const::Null);
                array.pushed_tags = array.pushed_tags.union(function.tags(inst.args[1]));
            }
        }
        if indices.is_empty() {
            continue;
        }
        for &index in block.operands().filter_map(|operand| indices.get(&operand)) {
            let dominator = arrays[index].use_dominator.get_or_insert(id);
            while !cfg_info.dominates(*dominator, id) {
                *dominator = cfg_info.idom(*dominator);
            }
        }
    }
    arrays.retain(|array| !array.push_blocks.is_empty());
    arrays
}

/// Marks the header of each loop that can end normally other than by the header's test.
fn find_side_exits(function: &Function, loops: &Loops) -> IdVec<BlockId, bool> {
    let mut has_side_exit: IdVec<BlockId, bool> = filled_table(function.blocks.len(), false);
    for (id, block) in function.blocks.iter_enumerated() {
        block.term.for_each_target(|target| {
            if function.blocks[target].term == Term::Unreachable {
                return;
            }
            let is_exited =
                |&header: &BlockId| !loops.enclosing_loops(target).any(|it| it == header);
            for header in loops.enclosing_loops(id).take_while(is_exited) {
                has_side_exit[header] |= header != id;
            }
        });
    }
    has_side_exit
}

/// Returns the offset and alias class of each field that a loop of `function` assigns.
fn find_varying_fields(function: &Function, loops: &Loops) -> HashSet<(u32, u32)> {
    let blocks = function.blocks.iter_enumerated();
    let loop_blocks = blocks.filter(|&(id, _)| loops.innermost_loop(id).is_some());
    let insts = loop_blocks.flat_map(|(_, block)| &block.insts);
    insts
        .filter_map(|inst| match inst.op {
            Op::Store(field) => Some((field.offset, field.alias)),
            _ => None,
        })
        .collect()
}

/// An array whose element type is mixed may still receive only one kind of value. An array of
/// scalars that is prefilled with null needs tags from the start.
fn select_format(array: &NewArray) -> ElementFormat {
    let scalar_storages = [Storage::Bool, Storage::Int, Storage::Float];
    let has_scalars = scalar_storages.iter().any(|&storage| storage as u8 == array.format.storage);
    let storage = match array.pushed_tags {
        _ if array.receives_null && has_scalars => Storage::Mixed,
        _ if array.format.storage != Storage::Mixed as u8 => return array.format,
        TagSet::BOOL => Storage::Bool,
        TagSet::INT => Storage::Int,
        TagSet::FLOAT => Storage::Float,
        tags if tags.is_subset_of(TagSet::OBJECT) => Storage::Ref,
        _ => Storage::Mixed,
    };
    ElementFormat::from_storage_code(storage as u8)
}

fn make_inst(op: Op, dst: Option<Value>, args: &[Value]) -> Inst {
    Inst { op, dst, args: args.into(), source_loc: SourceLocId::NONE, on_error: OnError::Never }
}

struct Presizer<'a> {
    function: &'a mut FunctionBuilder,
    cfg_info: &'a CfgInfo,
    loops: Loops,
    def_blocks: DefBlocks,
    has_side_exit: IdVec<BlockId, bool>,
    varying_fields: HashSet<(u32, u32)>,
    is_reducible: bool,
    /// The instruction that replaces each array's creation, or `None` if the creation has moved.
    creations: HashMap<Value, Option<Inst>>,
    /// The values that copied instructions use in each preheader.
    preheader_operands: HashSet<(BlockId, Value)>,
    /// The instructions to append to preheaders, in order.
    appended_insts: Vec<(BlockId, Inst)>,
}

impl Presizer<'_> {
    fn presize_array(&mut self, array: &NewArray) {
        let (format, own_loop) = (select_format(array), self.loops.innermost_loop(array.block));
        let (straight_pushes, loop_pushes): (Vec<BlockId>, Vec<BlockId>) =
            (array.push_blocks.iter())
                .partition(|&&block| self.loops.innermost_loop(block) == own_loop);
        let format_word = self.intern_int(format.to_word());
        let make_creation = |capacity| {
            let op = Op::Runtime(Builtin::ArrayAllocate);
            make_inst(op, Some(array.value), &[format_word, capacity])
        };
        let mut capacity = straight_pushes.len();
        if let Some((counted_loop, count)) = self.emit_push_count(array, &loop_pushes) {
            let preheader = counted_loop.preheader;
            if array
                .use_dominator
                .is_some_and(|it| self.cfg_info.dominates(counted_loop.header, it))
                && !self.preheader_operands.contains(&(preheader, array.value))
            {
                let extra = self.intern_int(capacity as i64);
                let total = self.emit_int_op(preheader, BinOp::Add, count, extra);
                self.appended_insts.push((preheader, make_creation(total)));
                self.creations.insert(array.value, None);
                return;
            }
            let op = Op::Runtime(Builtin::ArrayReserve);
            self.appended_insts.push((preheader, make_inst(op, None, &[array.value, count])));
        }
        if !loop_pushes.is_empty() {
            capacity = (capacity + 2).max(DEFAULT_LOOP_RESERVATION / format.element_size().max(8));
        }
        let capacity = self.intern_int(capacity as i64);
        self.creations.insert(array.value, Some(make_creation(capacity)));
    }

    /// Finds the first loop that pushes to `array`. If it is counted, returns it with the number of
    /// its unconditional pushes, which is computed in its preheader.
    fn emit_push_count(
        &mut self,
        array: &NewArray,
        push_blocks: &[BlockId],
    ) -> Option<(CountedLoop, Value)> {
        let header = self.loops.innermost_loop(*push_blocks.first()?)?;
        let counted_loop = self.match_counted_loop(header, array)?;
        let preheader = counted_loop.preheader;
        let latches = self.cfg_info.preds(header).iter().filter(|&&pred| pred != preheader);
        let is_unconditional = |&&block: &&BlockId| {
            self.loops.innermost_loop(block) == Some(header)
                && latches.clone().all(|&latch| self.cfg_info.dominates(block, latch))
        };
        let pushes_per_iteration = push_blocks.iter().filter(is_unconditional).count();
        if pushes_per_iteration == 0 {
            return None;
        }
        let mut hoist = |value| self.hoist_value(value, &counted_loop, array.value, 0);
        let mut count = hoist(counted_loop.upper)?;
        let mut factor = 1;
        if let Some(lower) = counted_loop.lower {
            let lower = hoist(lower)?;
            count = self.emit_int_op(preheader, BinOp::Sub, count, lower);
            factor = pushes_per_iteration as i64;
        }
        for (op, operand) in [(BinOp::Add, counted_loop.is_inclusive.into()), (BinOp::Mul, factor)]
        {
            let operand = self.intern_int(operand);
            count = self.emit_int_op(preheader, op, count, operand);
        }
        Some((counted_loop, count))
    }

    /// Matches a loop that runs at most once for each creation of `array`.
    fn match_counted_loop(&self, header: BlockId, array: &NewArray) -> Option<CountedLoop> {
        let (function, cfg_info) = (&*self.function, self.cfg_info);
        let (latches, entries): (Vec<BlockId>, Vec<BlockId>) =
            cfg_info.preds(header).iter().partition(|&&pred| cfg_info.dominates(header, pred));
        let &[preheader] = &entries[..] else { return None };
        let Term::Branch { cond, then, .. } = function.blocks[header].term else { return None };
        let is_supported = self.is_reducible
            && !self.has_side_exit[header]
            && self.loops.enclosing_loops(then).any(|it| it == header)
            && self.loops.innermost_loop(preheader) == self.loops.innermost_loop(array.block)
            && matches!(function.blocks[preheader].term, Term::Jump { .. })
            && function.blocks[preheader].handler().is_none();
        let test = self.find_definition(cond).filter(|_| is_supported)?;
        let (lower, upper, op) = match (test.op, &test.args[..]) {
            (Op::Compare(op @ (CompareOp::Lt | CompareOp::Le)), &[lower, upper])
            | (Op::Compare(op @ (CompareOp::Gt | CompareOp::Ge)), &[upper, lower]) => {
                (lower, upper, op)
            }
            _ => return None,
        };
        let steps_by_one = |value: Value, step_op: BinOp| {
            let position = function.blocks[header].params.iter().position(|&it| it == value);
            position.is_some_and(|position| {
                latches.iter().all(|&latch| {
                    let next =
                        self.find_definition(function.blocks[latch].term.operands()[position]);
                    next.is_some_and(|next| {
                        next.op == Op::Int(step_op)
                            && next.args[0] == value
                            && function.constant(next.args[1]) == Some(Const::Int(1))
                    })
                })
            })
        };
        let is_own_length = self.find_definition(lower).is_some_and(|inst| {
            inst.op == Op::Runtime(Builtin::ArrayLength) && inst.args[0] == array.value
        });
        let counters = [(lower, BinOp::Add), (upper, BinOp::Sub)]
            .map(|(bound, step_op)| steps_by_one(bound, step_op).then_some(bound));
        let is_counted = is_own_length || counters != [None; 2];
        is_counted.then_some(CountedLoop {
            header,
            preheader,
            lower: (!is_own_length).then_some(lower),
            upper,
            is_inclusive: matches!(op, CompareOp::Le | CompareOp::Ge),
            counters,
        })
    }

    fn find_definition(&self, value: Value) -> Option<&Inst> {
        self.function.blocks[self.def_blocks[value]].insts.iter().find(|it| it.dst == Some(value))
    }

    /// Returns what `value` is in the first execution of the loop's header, by copying instructions
    /// of the header to the preheader. Fails if the value depends on `array`, or on a variable or
    /// field that the loop changes other than as a counter: the first value of such a bound can
    /// exceed the trip count by any factor.
    fn hoist_value(
        &mut self,
        value: Value,
        counted_loop: &CountedLoop,
        array: Value,
        depth: usize,
    ) -> Option<Value> {
        let &CountedLoop { header, preheader, counters, .. } = counted_loop;
        if value == array || depth > MAX_HOISTING_DEPTH {
            return None;
        }
        if self.function.constant(value).is_some() {
            return Some(value);
        }
        if self.def_blocks[value] != header {
            self.preheader_operands.insert((preheader, value));
            return Some(value);
        }
        let block = &self.function.blocks[header];
        if let Some(position) = block.params.iter().position(|&param| param == value) {
            if !counters.contains(&Some(value)) {
                return None;
            }
            let entry_value = self.function.blocks[preheader].term.operands()[position];
            return self.hoist_value(entry_value, counted_loop, array, depth + 1);
        }
        // An earlier instruction that raises or writes could be what makes this one safe.
        let is_pure = |inst: &&Inst| {
            let properties = inst.op.properties();
            inst.on_error == OnError::Never
                && !properties.has_side_effect
                && properties.writes == MemoryWrite::Nothing
                && properties.result != ResultKind::Fresh
        };
        let mut copy =
            block.insts.iter().take_while(is_pure).find(|inst| inst.dst == Some(value))?.clone();
        if matches!(copy.op, Op::Load(field) if self.varying_fields.contains(&(field.offset, field.alias)))
        {
            return None;
        }
        for arg in &mut copy.args {
            *arg = self.hoist_value(*arg, counted_loop, array, depth + 1)?;
        }
        let info = self.function.values[value];
        let dst = self.function.add_value(info);
        self.appended_insts.push((preheader, Inst { dst: Some(dst), ..copy }));
        Some(dst)
    }

    fn emit_int_op(&mut self, preheader: BlockId, op: BinOp, left: Value, right: Value) -> Value {
        let dst = self.function.add_value(ValueInfo::new(Repr::Int, TagSet::INT));
        self.appended_insts.push((preheader, make_inst(Op::Int(op), Some(dst), &[left, right])));
        dst
    }

    fn intern_int(&mut self, number: i64) -> Value {
        self.function.intern_constant(Const::Int(number))
    }
}
