//! Estimates whether each decision of a plan pays. Scores are roughly cycles saved, weighted by the
//! depth of the enclosing loops.

use foldhash::HashMap;
use ny_lir::cfg::{CfgInfo, Loops};
use ny_lir::id::{IdVec, filled_table};
use ny_lir::{Function, Inst, Op, Term, Value};
use nyrt::builtins::Builtin;
use nyrt::layout::ClassId;

use super::PassContext;
use super::shapes::{
    InlinePlan, count_words, get_created_array, iter_array_operands, may_hold_object,
};
use super::virtual_values::{Origin, VirtualValues, classify_use, find_virtual_values};

/// The assumed trip count of a loop, and length of an array.
const LOOP_WEIGHT: i64 = 8;
const MAX_WEIGHTED_DEPTH: usize = 6;
/// Following a pointer to an instance, including its share of cache misses.
const INDIRECTION_COST: i64 = 4;
/// Allocating and freeing an instance.
const ALLOCATION_COST: i64 = 12;
/// A retain and its release.
const REFCOUNT_COST: i64 = 4;
/// What the runtime adds to the cost of a copy by interpreting the layout.
const RUNTIME_COPY_COST: i64 = 40;

#[derive(Default)]
pub struct Scores(HashMap<Origin, i64>);

struct FunctionScorer<'a> {
    scores: &'a mut Scores,
    function: &'a Function,
    plan: &'a InlinePlan,
    cx: &'a PassContext<'a>,
    virtuals: VirtualValues,
    /// The `New` that defines each value, if the transformation removes it.
    removed_allocations: HashMap<Value, &'a Inst>,
    /// The estimated execution count of the current block.
    weight: i64,
}

impl Scores {
    pub fn add_function(
        &mut self,
        function: &Function,
        cfg_info: &CfgInfo,
        entry_depth: usize,
        plan: &InlinePlan,
        cx: &PassContext,
    ) {
        let loops = Loops::compute(cfg_info, function.blocks.len());
        let mut scorer = FunctionScorer {
            scores: self,
            virtuals: find_virtual_values(function, plan, cx),
            removed_allocations: HashMap::default(),
            weight: 0,
            function,
            plan,
            cx,
        };
        scorer.find_removed_allocations();
        for (id, block) in function.blocks.iter_enumerated() {
            if block.term == Term::Unreachable {
                continue;
            }
            let depth = entry_depth + loops.enclosing_loops(id).count();
            scorer.weight = LOOP_WEIGHT.pow(depth.min(MAX_WEIGHTED_DEPTH) as u32);
            block.insts.iter().for_each(|inst| scorer.score_instruction(inst));
            for (index, &operand) in block.term.operands().iter().enumerate() {
                if !scorer.is_passed_as_leaves(&block.term, index) {
                    scorer.score_escape(operand);
                }
            }
        }
    }

    pub fn remove_unprofitable(&self, plan: &mut InlinePlan) {
        let get_score = |origin| self.0.get(&origin).copied().unwrap_or(0);
        // Code that runs once does not repay the compile time.
        let min_score = LOOP_WEIGHT * INDIRECTION_COST;
        plan.arrays.retain(|_, array| get_score(Origin::Element(array.class)) >= min_score);
        plan.nested_slots.retain(|&(class, index)| get_score(Origin::NestedSlot(class, index)) > 0);
    }
}

impl<'a> FunctionScorer<'a> {
    fn add_score(&mut self, origin: Origin, score: i64) {
        *self.scores.0.entry(origin).or_default() += score * self.weight;
    }

    /// Returns the cost of copying the slots of an instance.
    fn estimate_copy_cost(&self, class: ClassId) -> i64 {
        let leaves = self.plan.collect_leaves(class, self.cx);
        let reference_count = leaves.iter().filter(|leaf| may_hold_object(leaf)).count();
        count_words(&leaves) as i64 + REFCOUNT_COST * reference_count as i64
    }

    fn is_passed_as_leaves(&self, term: &Term, index: usize) -> bool {
        matches!(term, Term::Jump { target, .. }
            if self.virtuals[self.function.blocks[*target].params[index]].is_some())
    }

    /// Returns `true` if `inst` needs only the leaves of its operand at `index`.
    fn is_copied_as_leaves(&self, inst: &Inst, index: usize) -> bool {
        match (inst.op, inst.dst) {
            (Op::ArraySet { .. } | Op::ArrayPush(_), _) => {
                self.plan.get_array(self.function, inst.args[0]).is_some()
            }
            (Op::New(class), Some(dst)) => {
                self.removed_allocations.contains_key(&dst)
                    && self.plan.nested_slots.contains(&(class, index))
            }
            (op, _) => op == Op::KeepAlive,
        }
    }

    /// Visits uses before definitions, so that nested allocations are found in one traversal.
    fn find_removed_allocations(&mut self) {
        let mut escapes: IdVec<Value, bool> = filled_table(self.function.values.len(), false);
        for block in self.function.blocks.iter().rev() {
            for (index, &operand) in block.term.operands().iter().enumerate() {
                escapes[operand] |= !self.is_passed_as_leaves(&block.term, index);
            }
            for inst in block.insts.iter().rev() {
                if let (Op::New(_), Some(dst)) = (inst.op, inst.dst.filter(|&dst| !escapes[dst])) {
                    self.removed_allocations.insert(dst, inst);
                }
                for (index, &arg) in inst.args.iter().enumerate() {
                    escapes[arg] |=
                        !matches!(inst.op, Op::Load(_)) && !self.is_copied_as_leaves(inst, index);
                }
            }
        }
    }

    fn score_escape(&mut self, value: Value) {
        if let Some(virtual_type) = self.virtuals[value] {
            let cost = ALLOCATION_COST + self.estimate_copy_cost(virtual_type.class);
            self.add_score(virtual_type.origin, -cost);
        }
    }

    /// Scores the store of `value`, of `class`, in an element or a nested slot.
    fn score_store(&mut self, value: Value, class: ClassId, origin: Origin) {
        let Some(&allocation) = self.removed_allocations.get(&value) else {
            return self.add_score(origin, REFCOUNT_COST - self.estimate_copy_cost(class));
        };
        self.add_score(origin, ALLOCATION_COST);
        for (index, &arg) in allocation.args.iter().enumerate() {
            if allocation.op == Op::New(class)
                && let Some(nested_class) = self.plan.get_nested_class(class, index, self.cx)
            {
                self.score_store(arg, nested_class, Origin::NestedSlot(class, index));
            }
        }
    }

    fn score_instruction(&mut self, inst: &Inst) {
        for (index, &arg) in inst.args.iter().enumerate() {
            if let Some(virtual_type) = self.virtuals[arg]
                && classify_use(self.function, inst, virtual_type.class, self.cx).is_none()
                && !self.is_copied_as_leaves(inst, index)
            {
                self.score_escape(arg);
            }
        }
        if let Some(loaded) = inst.dst.and_then(|dst| self.virtuals[dst])
            && inst.op != Op::Cast
        {
            self.add_score(loaded.origin, INDIRECTION_COST);
        }
        for array in iter_array_operands(inst).chain(get_created_array(inst)) {
            let Some(class) = self.plan.get_array(self.function, array).map(|it| it.class) else {
                continue;
            };
            let origin = Origin::Element(class);
            match inst.op {
                Op::ArraySet { .. } | Op::ArrayPush(_) => {
                    self.score_store(inst.args[inst.args.len() - 1], class, origin);
                }
                Op::Runtime(builtin) => {
                    let cost = RUNTIME_COPY_COST + self.estimate_copy_cost(class);
                    self.add_score(origin, -cost * self.estimate_runtime_copies(inst, builtin));
                }
                _ => {}
            }
        }
    }

    /// Returns the number of elements that `inst` converts to or from instances.
    fn estimate_runtime_copies(&self, inst: &Inst, builtin: Builtin) -> i64 {
        use Builtin::*;
        let get_array = |array| self.plan.get_array(self.function, array);
        match builtin {
            ArrayAllocate | ArrayLength | ArrayIsEmpty | ArrayClear | ArrayReverse
            | ArrayReserveTotal | ArrayPrefetch => 0,
            ArraySlice | ArraySliceFrom | ArrayCopy
                if inst.dst.and_then(get_array) == get_array(inst.args[0]) =>
            {
                0
            }
            ArrayInsert | ArrayRemove | ArrayAt | TableGet => 1,
            _ => LOOP_WEIGHT,
        }
    }
}
