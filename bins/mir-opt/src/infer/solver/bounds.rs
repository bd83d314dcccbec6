//! Proves that the index of an array read is in range, so that its result need not include null.
//!
//! The proof covers `loop item in items`, and `items[i]` under a test `i < items.length()` where
//! `i` only counts up from a constant. If other code runs between the `length` and the read, the
//! proof holds only for arrays from which the program never removes an element.

use foldhash::{HashMap, HashSet};
use mir_schema::Interner;
use mir_schema::mir::{BinOp, CompareOp, Const};
use ny_lir::cfg::{BlockId, Term, Value};
use ny_lir::id::{IdVec, filled_table};
use nyrt::builtins::{Builtin, Effects, Param};
use nyrt::layout::ClassId;
use smallvec::SmallVec;

use super::{InstLocation, Solver};
use crate::hir::{FnId, Function, Inst, Op, Selector};
use crate::infer::result::{collect_element_vars, get_summary_element_var};
use crate::infer::ty::Ty;
use crate::infer::type_table::TypeVarId;

/// The most dominating branches, and the most definitions of an index, that a proof inspects.
const MAX_SEARCH_STEPS: usize = 24;
/// A counter with a step up to this cannot wrap around in any feasible run time.
const MAX_COUNTER_STEP: i64 = 4;
/// A constant up to this leaves a counter the same distance from wrapping around.
const MAX_COUNTER_START: i64 = 1 << 32;

#[derive(Clone, Copy, PartialEq, Eq)]
enum BoundsProof {
    Always,
    UnlessArrayShrinks,
}

#[derive(Default)]
pub(super) struct BoundsAnalysis {
    /// The proven reads of each function that has been searched.
    proofs: HashMap<FnId, HashMap<InstLocation, BoundsProof>>,
    /// The element variables of the arrays that may lose an element.
    shrinking_vars: HashSet<TypeVarId>,
}

impl Solver<'_> {
    /// Records that a call of `builtin` may remove an element from the arrays in `args`.
    pub(super) fn record_shrinking_arrays(&mut self, builtin: Builtin, args: &[Ty]) {
        let signature = builtin.signature();
        if builtin == Builtin::ArraySet || !signature.effects.contains(Effects::RELEASES_CONTENT) {
            return;
        }
        let pairs = signature.params.iter().zip(args);
        for (_, &array) in pairs.filter(|&(&param, _)| param == Param::Object(ClassId::ARRAY)) {
            for var in collect_element_vars(&self.result.types, array) {
                if self.bounds.shrinking_vars.insert(var) {
                    self.enqueue_dependents(var);
                }
            }
        }
    }

    /// Returns the element type of `array` if the `get` at `location` always finds an element.
    pub(super) fn infer_in_bounds_read(&mut self, array: Ty, location: InstLocation) -> Option<Ty> {
        let id = self.result.specializations[self.get_current_id()].function;
        let program = &self.result.program;
        let proofs = self.bounds.proofs.entry(id);
        let proofs =
            proofs.or_insert_with(|| find_proven_reads(&program.functions[id], &program.interner));
        let proof = *proofs.get(&location)?;
        let may_shrink = collect_element_vars(&self.result.types, array).iter().any(|var| {
            *var == get_summary_element_var(ClassId::ARRAY)
                || self.bounds.shrinking_vars.contains(var)
        });
        let element = self.read_element_type(array);
        (proof == BoundsProof::Always || !may_shrink).then_some(element)
    }
}

#[derive(Clone, Copy)]
enum Definition<'a> {
    Unknown,
    Inst(BlockId, &'a Inst),
    Param(BlockId, usize),
}

struct BoundsProver<'a> {
    function: &'a Function,
    interner: &'a Interner,
    definitions: IdVec<Value, Definition<'a>>,
}

fn find_proven_reads(
    function: &Function,
    interner: &Interner,
) -> HashMap<InstLocation, BoundsProof> {
    let mut proofs = HashMap::default();
    if !function.cfg.has_cycle() {
        return proofs;
    }
    let mut definitions: IdVec<Value, _> =
        filled_table(function.constants.len(), Definition::Unknown);
    for (id, block) in function.blocks.iter_enumerated() {
        for (index, &param) in block.params.iter().enumerate().filter(|_| id != BlockId::ENTRY) {
            definitions[param] = Definition::Param(id, index);
        }
        for inst in &block.insts {
            inst.dst.into_iter().for_each(|dst| definitions[dst] = Definition::Inst(id, inst));
        }
    }
    let prover = BoundsProver { function, interner, definitions };
    for (block, body) in function.blocks.iter_enumerated() {
        for (index, inst) in (0..).zip(&body.insts) {
            if matches!(inst.op, Op::Send(Selector::Method(name, 1)) if interner.resolve(name) == "get")
            {
                let location = InstLocation { block, index };
                proofs.extend(
                    prover
                        .prove_read(location, inst.args[0], inst.args[1])
                        .map(|it| (location, it)),
                );
            }
        }
    }
    proofs
}

impl<'a> BoundsProver<'a> {
    fn prove_read(
        &self,
        location: InstLocation,
        array: Value,
        index: Value,
    ) -> Option<BoundsProof> {
        let Function { blocks, cfg, .. } = self.function;
        let dominators = std::iter::successors(Some(location.block), |&block| {
            (block != BlockId::ENTRY).then(|| cfg.idom(block))
        });
        let (body, length) = dominators.take(MAX_SEARCH_STEPS).find_map(|block| {
            let &[pred] = cfg.preds(block) else { return None };
            let Term::Branch { cond, then, .. } = blocks[pred].term else { return None };
            let test = self.get_definition(cond).filter(|_| then == block)?;
            let is_upper_bound = test.op == Op::Compare(CompareOp::Lt) && test.args[0] == index;
            Some((
                block,
                self.match_length(test.args.get(1).copied().filter(|_| is_upper_bound)?, array)?,
            ))
        })?;
        if !self.is_non_negative(index) {
            return None;
        }
        let mut is_adjacent = location.index == 0;
        // An instruction with an error edge ends its block, so the `length` may be a few blocks up.
        let (mut block, mut inst_count) = (location.block, 0);
        let Definition::Inst(length_block, _) = self.definitions[length] else { return None };
        is_adjacent &= block == body;
        while is_adjacent && block != length_block {
            let &[pred] = cfg.preds(block) else { return Some(BoundsProof::UnlessArrayShrinks) };
            inst_count +=
                blocks[pred].insts.iter().rev().take_while(|it| it.dst != Some(length)).count();
            // The one instruction in between is the comparison.
            (block, is_adjacent) = (pred, inst_count <= 1 && pred < block);
        }
        Some(if is_adjacent { BoundsProof::Always } else { BoundsProof::UnlessArrayShrinks })
    }

    fn get_definition(&self, value: Value) -> Option<&'a Inst> {
        if let Definition::Inst(_, inst) = self.definitions[value] { Some(inst) } else { None }
    }

    fn is_constant_within(&self, value: Value, max: i64) -> bool {
        matches!(self.function.constants[value], Some(Const::Int(number)) if (0..=max).contains(&number))
    }

    /// Returns the result of `array.length()` if `limit` is at most that.
    fn match_length(&self, mut limit: Value, array: Value) -> Option<Value> {
        for _ in 0..MAX_SEARCH_STEPS {
            let inst = self.get_definition(limit)?;
            match inst.op {
                Op::Send(Selector::As(_)) => {}
                Op::Binary(BinOp::Sub)
                    if self.is_constant_within(inst.args[1], MAX_COUNTER_START) => {}
                Op::Send(Selector::Method(name, 0)) if inst.args[0] == array => {
                    return matches!(self.interner.resolve(name), "length" | "size" | "len")
                        .then_some(limit);
                }
                _ => return None,
            }
            limit = inst.args[0];
        }
        None
    }

    /// Returns `true` if every definition that reaches `index` is a non-negative constant, or adds a
    /// small one to such a value.
    fn is_non_negative(&self, index: Value) -> bool {
        let mut values: SmallVec<Value, 8> = [index].into();
        for position in 0..MAX_SEARCH_STEPS {
            let Some(&value) = values.get(position) else { return true };
            let inputs: SmallVec<Value, 4> = match self.definitions[value] {
                _ if self.is_constant_within(value, MAX_COUNTER_START) => continue,
                Definition::Param(block, index) => {
                    let preds = self.function.cfg.preds(block).iter();
                    preds.map(|&pred| self.function.blocks[pred].term.operands()[index]).collect()
                }
                Definition::Inst(_, inst) => match inst.op {
                    Op::Send(Selector::As(_)) => [inst.args[0]].into(),
                    Op::Binary(BinOp::Add)
                        if self.is_constant_within(inst.args[1], MAX_COUNTER_STEP) =>
                    {
                        [inst.args[0]].into()
                    }
                    _ => return false,
                },
                Definition::Unknown => return false,
            };
            for input in inputs {
                if values.len() <= MAX_SEARCH_STEPS && !values.contains(&input) {
                    values.push(input);
                }
            }
        }
        false
    }
}
