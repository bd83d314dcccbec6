//! Narrows the tags of a value in the code that a test or a guard dominates.
//!
//! Inference narrows within one source function. This also covers inlined code, and facts that
//! follow from several tests. A tagged value whose tag becomes known is replaced with its unboxed
//! payload, so its live range ends at the test and later code needs no reference count for it.

use ny_lir::{BlockId, Const, Op, Repr, SourceLocId, TagSet, Term, Value, ValueInfo, ValueTest};
use nyrt::layout::ClassId;

use super::{Definition, Simplifier};
use crate::passes::unbox::get_scalar_repr;

/// The most facts about one value that a query inspects, newest first.
const MAX_FACTS_SEARCHED: usize = 8;

/// The possible tags of a value in the blocks that `scope` dominates.
#[derive(Clone, Copy)]
pub struct TagFact {
    tags: TagSet,
    scope: BlockId,
}

impl Simplifier<'_, '_> {
    /// Returns the type of `value` in the current block.
    pub fn get_narrowed_info(&self, value: Value) -> ValueInfo {
        let info = self.function.values[value];
        let facts = self.tag_facts.get(&value).into_iter().flatten().rev();
        let fact = facts
            .take(MAX_FACTS_SEARCHED)
            .find(|fact| self.cfg_info.dominates(fact.scope, self.block));
        fact.map_or(info, |fact| ValueInfo { tags: fact.tags, ..info })
    }

    /// Applies the facts that hold because the current block was entered from `pred`, its only
    /// predecessor.
    pub fn narrow_along_edge(&mut self, pred: BlockId) {
        let block = self.block;
        match self.function.blocks[pred].term {
            Term::Branch { cond, then, .. } => {
                let outcome = self.function.intern_constant(Const::Bool(then == block));
                self.record_replacement(cond, outcome, block);
                if let Some(Definition { op: Op::Is(test), args, .. }) = self.get_definition(cond) {
                    self.narrow_by_test(args[0], test, then == block);
                }
            }
            Term::Switch { value, ref cases, default } if default != block => {
                let mut matching = cases.iter().filter(|case| case.1 == block);
                let (Some(&(case, _)), None) = (matching.next(), matching.next()) else { return };
                if let Some(operand) = self.match_unary_op(Op::ClassOf, value) {
                    let class = self.function.intern_constant(Const::Int(case));
                    self.record_replacement(value, class, block);
                    self.narrow_by_test(operand, ValueTest::Class(ClassId(case as u16)), true);
                }
            }
            Term::Jump { .. }
                if self.function.blocks[pred].handler().is_some_and(|it| it != block) =>
            {
                let last = self.function.blocks[pred].insts.last();
                if let Some((Op::Guard(test, _), operand)) =
                    last.and_then(|last| Some((last.op, *last.args.first()?)))
                {
                    self.narrow_by_test(operand, test, true);
                }
            }
            _ => {}
        }
    }

    /// Returns `true` if the current block only passes on `value`, which may be an Integer or a
    /// Float. The two cases then stay identical, and need no unpredictable branch between them.
    fn only_forwards_number(&self, value: Value) -> bool {
        let block = &self.function.blocks[self.block];
        TagSet::INT.union(TagSet::FLOAT).is_subset_of(self.function.tags(value))
            && self.emitted_insts.is_empty()
            && block.insts.is_empty()
            && block.term.operands() == [value]
    }

    /// Records that `test` on `value` has `outcome` from here to the end of the current block's
    /// dominator subtree.
    pub fn narrow_by_test(&mut self, value: Value, test: ValueTest, outcome: bool) {
        let value = self.resolve_value(value);
        let info = self.get_narrowed_info(value);
        let tags = info.narrow_tags(test, outcome);
        if tags == info.tags || tags == TagSet::NONE || info.constant.is_some() {
            return;
        }
        let replacement = match get_scalar_repr(tags) {
            Some(_) if self.only_forwards_number(value) => return,
            Some(repr) if info.repr == Repr::Dyn => {
                let [unboxed, boxed] = [repr, Repr::Dyn].map(|repr| ValueInfo::new(repr, tags));
                let payload = self.emit_value(Op::Cast, &[value], unboxed, SourceLocId::NONE);
                self.emit_value(Op::Cast, &[payload], boxed, SourceLocId::NONE)
            }
            _ if tags == TagSet::NULL => self.function.intern_constant_as(Const::Null, info.repr),
            _ => {
                self.tag_facts.entry(value).or_default().push(TagFact { tags, scope: self.block });
                return;
            }
        };
        self.record_replacement(value, replacement, self.block);
    }
}
