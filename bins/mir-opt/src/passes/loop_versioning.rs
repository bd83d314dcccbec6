//! Loop versioning: gives a counted loop a second version without bounds or storage checks, and a
//! preheader test that selects it. That version has a single exit, so LLVM can vectorise it.
//!
//! The test passes if the first and last index of each access are ordered and in bounds, so no
//! index between them is out of bounds or has wrapped. No instruction of such a loop shortens an
//! array.

use mir_schema::mir::{BinOp, CompareOp};
use nyrt::builtins::Builtin;
use nyrt::layout::{ClassId, Storage};

use super::inner_loops::{InnerLoop, InnerLoops, insert_preheaders};
use super::ssa_updater::SsaUpdater;
use crate::effects::EffectAnalysis;
use crate::function_builder::FunctionBuilder;
use ny_lir::cfg::{BlockId, CfgInfo, OnError, SourceLocId, Term, Value, Values};
use ny_lir::properties::{MemoryLocation, MemoryWrite, ResultKind};
use ny_lir::{
    Block, Const, ErrorTemplateId, Function, Inst, Op, Repr, StorageInfo, TagSet, ValueInfo,
    ValueTest,
};

/// If the bound and the step are below this, the induction variable cannot overflow.
const MAX_INDUCTION_VALUE: i64 = 1 << 60;

/// `loop counter < limit { ...; counter += step }`, or the same with `<=`.
struct CountedLoop {
    induction_variable: Value,
    limit: LoopBound,
    is_inclusive: bool,
    step: Value,
}

#[derive(Clone, Copy)]
enum LoopBound {
    Invariant(Value),
    LengthOf(Value),
}

/// An array element that every iteration reads or writes.
struct ArrayAccess {
    array: Value,
    index: Value,
    storage: Storage,
    /// The loop-invariant additions and subtractions that compute `index` from the induction
    /// variable.
    offsets: Vec<(BinOp, Value)>,
}

/// Returns `true` if the loop has no calls or allocations, and either stores a scalar element or
/// has several scalar element accesses.
pub fn is_vectorisation_candidate(function: &Function, inner_loop: &InnerLoop) -> bool {
    let is_vectorisable = |inst: &Inst| match inst.op {
        Op::Runtime(builtin) => {
            builtin.signature().effects.is_empty() || builtin == Builtin::ArrayLength
        }
        op => {
            let properties = op.properties();
            // `collect_accesses` proves that no `ArraySet` resizes its array.
            let preserves_lengths = matches!(op, Op::ArraySet { .. })
                || matches!(
                    properties.writes,
                    MemoryWrite::Nothing
                        | MemoryWrite::To { location: MemoryLocation::Field(_), .. }
                );
            preserves_lengths
                && !properties.is_call
                && properties.result != ResultKind::Fresh
                && !matches!(inst.on_error, OnError::Goto(_))
        }
    };
    let accesses =
        || inner_loop.instructions(function).filter(|inst| get_scalar_storage(inst.op).is_some());
    inner_loop.instructions(function).all(is_vectorisable)
        && (accesses().count() > 1 || accesses().any(|inst| matches!(inst.op, Op::ArraySet { .. })))
}

/// Returns the values that need SSA reconstruction, or `None` if `function` is unchanged.
pub fn version_loops(
    function: &mut FunctionBuilder,
    cfg_info: &CfgInfo,
    effects: &EffectAnalysis,
) -> Option<SsaUpdater> {
    let loops = InnerLoops::find(function, cfg_info, effects);
    let mut ssa_updater: Option<SsaUpdater> = None;
    insert_preheaders(function, &loops, |function, inner_loop| {
        let analysis = InductionAnalysis { function, loops: &loops, inner_loop };
        let counted_loop = analysis
            .match_counted_loop(cfg_info)
            .filter(|_| is_vectorisation_candidate(function, inner_loop))?;
        let accesses = analysis.collect_accesses(cfg_info, &counted_loop)?;
        let ssa_updater = ssa_updater.get_or_insert_default();
        let unchecked = inner_loop.clone_body(function, true, ssa_updater);
        (unchecked.index()..function.blocks.len())
            .for_each(|id| remove_bounds_checks(function, id.into(), &accesses, ssa_updater));
        Some(emit_version_check(
            function,
            &counted_loop,
            &accesses,
            [unchecked, inner_loop.header()],
        ))
    });
    ssa_updater
}

fn get_scalar_storage(op: Op) -> Option<Storage> {
    let (Op::ArrayGet(storage_info)
    | Op::ArrayGetChecked(storage_info, ..)
    | Op::ArraySet { storage_info, .. }) = op
    else {
        return None;
    };
    let (StorageInfo::Exactly(storage) | StorageInfo::Likely(storage)) = storage_info else {
        return None;
    };
    let always_fails = storage != Storage::Mixed
        && matches!(op, Op::ArrayGetChecked(_, test, _) if test != get_element_type(storage).1);
    (storage != Storage::Ref && !always_fails).then_some(storage)
}

/// Returns the element type of the scalar `storage`, and the type test that its elements pass.
fn get_element_type(storage: Storage) -> (ValueInfo, ValueTest) {
    let (repr, tags) = match storage {
        Storage::Bool => (Repr::Bool, TagSet::BOOL),
        Storage::Int => (Repr::Int, TagSet::INT),
        _ => (Repr::Float, TagSet::FLOAT),
    };
    (ValueInfo::new(repr, tags), ValueTest::Class(ClassId(storage as u16)))
}

fn find_covered_storage(accesses: &[ArrayAccess], inst: &Inst) -> Option<Storage> {
    let storage = get_scalar_storage(inst.op)?;
    let matches_access = |access: &ArrayAccess| {
        inst.args[..2] == [access.array, access.index] && access.storage == storage
    };
    accesses.iter().any(matches_access).then_some(storage)
}

struct InductionAnalysis<'a> {
    function: &'a Function,
    loops: &'a InnerLoops,
    inner_loop: &'a InnerLoop,
}

impl InductionAnalysis<'_> {
    fn is_invariant(&self, value: Value) -> bool {
        !self.loops.is_defined_in(self.inner_loop, value)
    }

    fn find_definition(&self, value: Value) -> Option<&Inst> {
        self.inner_loop.instructions(self.function).find(|inst| inst.dst == Some(value))
    }

    /// Returns `true` if `value` is loop-invariant and is an array or null before any guard in the
    /// loop.
    fn is_invariant_array(&self, value: Value) -> bool {
        let info = self.function.values[value];
        self.is_invariant(value)
            && info.class == Some(ClassId::ARRAY)
            && !info.tags.intersects(TagSet::STRING)
    }

    fn match_counted_loop(&self, cfg_info: &CfgInfo) -> Option<CountedLoop> {
        let header = &self.function.blocks[self.inner_loop.header()];
        let Term::Branch { cond, then, otherwise } = header.term else { return None };
        let test = self
            .find_definition(cond)
            .filter(|_| self.inner_loop.contains(then) && !self.inner_loop.contains(otherwise))?;
        let Op::Compare(op @ (CompareOp::Lt | CompareOp::Le)) = test.op else { return None };
        let (induction_variable, bound) = (test.args[0], test.args[1]);
        let limit = match self.find_definition(bound) {
            Some(Inst { op: Op::Runtime(Builtin::ArrayLength), args, .. })
                if self.is_invariant_array(args[0]) =>
            {
                LoopBound::LengthOf(args[0])
            }
            _ => self.is_invariant(bound).then_some(LoopBound::Invariant(bound))?,
        };
        let position = header.params.iter().position(|&param| param == induction_variable)?;
        let latches = cfg_info
            .preds(self.inner_loop.header())
            .iter()
            .filter(|&&pred| self.inner_loop.contains(pred));
        let mut steps = latches.map(|&latch| {
            match self.match_induction_offsets(
                self.function.blocks[latch].term.operands()[position],
                induction_variable,
            )?[..]
            {
                [(BinOp::Add, step)] => Some(step),
                _ => None,
            }
        });
        let step = steps.next()?.filter(|&first| steps.all(|other| other == Some(first)))?;
        Some(CountedLoop { induction_variable, limit, is_inclusive: op == CompareOp::Le, step })
    }

    fn match_induction_offsets(
        &self,
        mut index: Value,
        induction_variable: Value,
    ) -> Option<Vec<(BinOp, Value)>> {
        let mut offsets = Vec::new();
        while index != induction_variable {
            let inst = self.find_definition(index)?;
            let (op, from, offset) = match (inst.op, &inst.args[..]) {
                (Op::Int(op @ (BinOp::Add | BinOp::Sub)), &[from, offset])
                    if self.is_invariant(offset) =>
                {
                    (op, from, offset)
                }
                (Op::Int(op @ BinOp::Add), &[offset, from]) if self.is_invariant(offset) => {
                    (op, from, offset)
                }
                _ => return None,
            };
            offsets.push((op, offset));
            index = from;
        }
        Some(offsets)
    }

    fn collect_accesses(
        &self,
        cfg_info: &CfgInfo,
        counted_loop: &CountedLoop,
    ) -> Option<Vec<ArrayAccess>> {
        // The header also executes with the induction variable beyond its bound.
        if self.function.blocks[self.inner_loop.header()]
            .insts
            .iter()
            .any(|inst| get_scalar_storage(inst.op).is_some())
        {
            return None;
        }
        let mut accesses = Vec::new();
        for inst in self
            .inner_loop
            .blocks_dominating_latches(cfg_info)
            .flat_map(|id| &self.function.blocks[id].insts)
        {
            if let Some(storage) = get_scalar_storage(inst.op)
                && self.is_invariant_array(inst.args[0])
                && find_covered_storage(&accesses, inst).is_none()
                && let Some(offsets) =
                    self.match_induction_offsets(inst.args[1], counted_loop.induction_variable)
            {
                accesses.push(ArrayAccess {
                    array: inst.args[0],
                    index: inst.args[1],
                    storage,
                    offsets,
                });
            }
        }
        // Any other store might grow an array or change its storage.
        let preserves_array_layout = |set: &Inst| {
            find_covered_storage(&accesses, set).is_some_and(|storage| {
                let is_copied = self
                    .find_definition(set.args[2])
                    .is_some_and(|get| find_covered_storage(&accesses, get) == Some(storage));
                storage == Storage::Mixed
                    || is_copied
                    || self.function.tags(set.args[2]) == get_element_type(storage).0.tags
            })
        };
        let mut sets = self
            .inner_loop
            .instructions(self.function)
            .filter(|inst| matches!(inst.op, Op::ArraySet { .. }));
        (!accesses.is_empty() && sets.all(preserves_array_layout)).then_some(accesses)
    }
}

/// Removes the storage test of `access`, and the bounds check of a store. A load can still find a
/// null, so it keeps its error edge.
fn assume_mixed_storage(mut access: Inst) -> Inst {
    if let Op::ArrayGet(storage_info)
    | Op::ArrayGetChecked(storage_info, ..)
    | Op::ArraySet { storage_info, .. } = &mut access.op
    {
        *storage_info = StorageInfo::Exactly(Storage::Mixed);
    }
    if let Op::ArraySet { .. } = access.op {
        access.on_error = OnError::Never;
    }
    access
}

fn remove_bounds_checks(
    function: &mut FunctionBuilder,
    block: BlockId,
    accesses: &[ArrayAccess],
    ssa_updater: &mut SsaUpdater,
) {
    for inst in std::mem::take(&mut function.blocks[block].insts) {
        let Some(storage) = find_covered_storage(accesses, &inst) else {
            function.blocks[block].insts.push(inst);
            continue;
        };
        if storage == Storage::Mixed {
            function.blocks[block].insts.push(assume_mixed_storage(inst));
            continue;
        }
        let (storage_info, (info, test)) =
            (StorageInfo::Exactly(storage), get_element_type(storage));
        let element = function.add_value(info);
        let make_inst = |op, dst, args: &[Value]| Inst {
            op,
            dst,
            args: args.into(),
            source_loc: inst.source_loc,
            on_error: OnError::Never,
        };
        let replacement = match inst.op {
            Op::ArraySet { .. } => [
                make_inst(Op::Cast, Some(element), &inst.args[2..]),
                make_inst(
                    Op::ArraySet { storage_info, holds_objects: false },
                    None,
                    &[inst.args[0], inst.args[1], element],
                ),
            ],
            _ => [
                make_inst(
                    Op::ArrayGetChecked(storage_info, test, ErrorTemplateId(0)),
                    Some(element),
                    &inst.args,
                ),
                make_inst(Op::Cast, inst.dst, &[element]),
            ],
        };
        ssa_updater.add_variable(element);
        function.blocks[block].insts.extend(replacement);
    }
}

/// Emits the test that selects between `versions` (unchecked, original) as a chain of blocks.
/// Returns the first block.
fn emit_version_check(
    function: &mut FunctionBuilder,
    counted_loop: &CountedLoop,
    accesses: &[ArrayAccess],
    versions: [BlockId; 2],
) -> BlockId {
    let header_params = function.blocks[versions[1]].params.clone();
    let params: Values = header_params
        .iter()
        .map(|&param| {
            let info = function.values[param];
            function.add_value(info)
        })
        .collect();
    let start = params[header_params
        .iter()
        .position(|&param| param == counted_loop.induction_variable)
        .expect("the induction variable is a header parameter")];
    let [unchecked, fallback] = versions.map(|target| Term::Jump { target, args: params.clone() });
    let fallback = function.blocks.push_and_get_key(Block { term: fallback, ..Block::default() });
    let first = function.blocks.push_and_get_key(Block { params, ..Block::default() });
    let mut builder = PreheaderBuilder { function, current_block: first, fallback_block: fallback };

    let [zero, one, max] = [0, 1, MAX_INDUCTION_VALUE]
        .map(|number| builder.function.intern_constant(Const::Int(number)));
    let mut last = match counted_loop.limit {
        LoopBound::Invariant(limit) => limit,
        LoopBound::LengthOf(array) => builder.emit_length(Builtin::ArrayLength, &[array]),
    };
    for (lesser, greater) in [(last, max), (zero, counted_loop.step), (counted_loop.step, max)] {
        builder.emit_comparison_check(CompareOp::Lt, lesser, greater);
    }
    if !counted_loop.is_inclusive {
        last = builder.emit_int_op(Op::Int(BinOp::Sub), &[last, one]);
    }
    for access in accesses {
        let [low, high] = [start, last].map(|end| {
            access
                .offsets
                .iter()
                .fold(end, |sum, &(op, offset)| builder.emit_int_op(Op::Int(op), &[sum, offset]))
        });
        let storage = builder.function.intern_constant(Const::Int(access.storage as i64));
        let length = builder.emit_length(Builtin::ArrayLengthAs, &[access.array, storage]);
        builder.emit_comparison_check(CompareOp::Le, zero, low);
        builder.emit_comparison_check(CompareOp::Le, low, high);
        builder.emit_comparison_check(CompareOp::Lt, high, length);
    }
    builder.function.blocks[builder.current_block].term = unchecked;
    first
}

struct PreheaderBuilder<'a> {
    function: &'a mut FunctionBuilder,
    current_block: BlockId,
    fallback_block: BlockId,
}

impl PreheaderBuilder<'_> {
    fn emit_value(&mut self, op: Op, args: &[Value], storage: Storage) -> Value {
        let dst = self.function.add_value(get_element_type(storage).0);
        let inst = Inst {
            op,
            dst: Some(dst),
            args: args.into(),
            source_loc: SourceLocId::NONE,
            on_error: OnError::Never,
        };
        self.function.blocks[self.current_block].insts.push(inst);
        dst
    }

    fn emit_int_op(&mut self, op: Op, args: &[Value]) -> Value {
        self.emit_value(op, args, Storage::Int)
    }

    fn emit_length(&mut self, builtin: Builtin, args: &[Value]) -> Value {
        self.emit_check(Op::Is(ValueTest::Object), &args[..1]);
        self.emit_int_op(Op::Runtime(builtin), args)
    }

    fn emit_comparison_check(&mut self, op: CompareOp, lesser: Value, greater: Value) {
        self.emit_check(Op::Compare(op), &[lesser, greater]);
    }

    fn emit_check(&mut self, op: Op, args: &[Value]) {
        let cond = self.emit_value(op, args, Storage::Bool);
        let then = self.function.blocks.push_and_get_key(Block::default());
        self.function.blocks[self.current_block].term =
            Term::Branch { cond, then, otherwise: self.fallback_block };
        self.current_block = then;
    }
}
