//! Verifies reference counts along every path of a function, including error paths. Debug builds
//! and `--verify-each` run it, because a wrong count may have no visible effect at run time.

use std::collections::BTreeMap;

use super::borrow::Ownership;
use super::{RefcountContext, returns_borrowed};
use ny_lir::cfg::{BlockId, OnError, Term, Value};
use ny_lir::id::{IdVec, filled_table};
use ny_lir::{ErrorConvention, Function, Inst, Op};

/// The number of references that the function owns to each value at a program point. Entries are
/// never zero.
type RefcountState = BTreeMap<Value, u32>;

/// Panics if a value is used or released while no reference to it is owned, or if a reference is
/// still owned when the function exits.
pub fn verify_refcounts(
    cx: &RefcountContext,
    function: &Function,
    ownership: &IdVec<Value, Ownership>,
) {
    let entry_states = filled_table(function.blocks.len(), None);
    let mut verifier =
        RefcountVerifier { cx, function, ownership, entry_states, worklist: Vec::new() };
    verifier.visit_edge(BlockId::ENTRY, &RefcountState::new());
    while let Some((block, refcounts)) = verifier.worklist.pop() {
        verifier.verify_block(block, refcounts);
    }
}

struct RefcountVerifier<'a> {
    cx: &'a RefcountContext<'a>,
    function: &'a Function,
    ownership: &'a IdVec<Value, Ownership>,
    entry_states: IdVec<BlockId, Option<RefcountState>>,
    worklist: Vec<(BlockId, RefcountState)>,
}

impl RefcountVerifier<'_> {
    fn visit_edge(&mut self, block: BlockId, refcounts: &RefcountState) {
        match &self.entry_states[block] {
            Some(expected) => assert_eq!(
                expected, refcounts,
                "{}: reference counts differ at the join {block:?}",
                self.function.name
            ),
            None => {
                self.entry_states[block] = Some(refcounts.clone());
                self.worklist.push((block, refcounts.clone()));
            }
        }
    }

    fn verify_block(&mut self, id: BlockId, mut refcounts: RefcountState) {
        let block = &self.function.blocks[id];
        for &param in block.params.iter().filter(|&&param| self.ownership[param].is_owned()) {
            increment_refcount(&mut refcounts, param);
        }
        // A borrowed result may be retained by the next instruction, before anything owns it.
        let mut borrowed_result = None;
        for inst in &block.insts {
            if inst.op != Op::Retain || borrowed_result != Some(inst.args[0]) {
                inst.args.iter().for_each(|&arg| self.assert_alive(&refcounts, arg));
            }
            self.verify_instruction(inst, &mut refcounts);
            borrowed_result = inst.dst.filter(|_| returns_borrowed(inst.op));
        }
        match &block.term {
            Term::Jump { target, args } => {
                for (&arg, &param) in args.iter().zip(&self.function.blocks[*target].params) {
                    if self.ownership[param].is_owned() {
                        self.decrement_refcount(&mut refcounts, arg);
                    }
                }
            }
            Term::Return(result) => {
                result.iter().for_each(|&result| self.decrement_refcount(&mut refcounts, result));
                self.assert_no_leaks(&refcounts);
            }
            Term::Unwind => self.verify_error_exit(&refcounts),
            Term::Branch { .. } | Term::Switch { .. } | Term::Unreachable => {}
        }
        block.term.for_each_target(|target| self.visit_edge(target, &refcounts));
    }

    fn verify_instruction(&mut self, inst: &Inst, refcounts: &mut RefcountState) {
        let result_ownership = inst.dst.map_or(Ownership::Uncounted, |dst| self.ownership[dst]);
        let cx = self.cx;
        let consumes = |index| {
            result_ownership == Ownership::Moved || cx.owned_params.consumes_operand(inst, index)
        };
        let args = || inst.args.iter().copied().enumerate();
        args()
            .filter(|&(index, _)| consumes(index))
            .for_each(|(_, arg)| self.decrement_refcount(refcounts, arg));
        for (_, borrowed) in args().filter(|&(index, _)| inst.op != Op::Retain && !consumes(index))
        {
            self.assert_alive(refcounts, borrowed);
        }
        match inst.on_error {
            OnError::Never => {}
            OnError::Propagate => self.verify_error_exit(refcounts),
            OnError::Goto(handler) => self.visit_edge(handler, refcounts),
        }
        match (inst.dst, result_ownership) {
            _ if inst.op == Op::Retain => increment_refcount(refcounts, inst.args[0]),
            (Some(dst), Ownership::Moved) => increment_refcount(refcounts, dst),
            (Some(dst), Ownership::Owned) if !returns_borrowed(inst.op) => {
                increment_refcount(refcounts, dst)
            }
            _ => {}
        }
    }

    fn decrement_refcount(&self, refcounts: &mut RefcountState, value: Value) {
        match refcounts.remove(&value) {
            Some(1) => {}
            Some(count) => _ = refcounts.insert(value, count - 1),
            None => assert!(
                self.ownership[value] == Ownership::Uncounted,
                "{}: {value:?} is consumed but not owned",
                self.function.name
            ),
        }
    }

    fn assert_alive(&self, refcounts: &RefcountState, value: Value) {
        let owner = self.ownership[value].owner(value);
        assert!(
            refcounts.contains_key(&value)
                || owner.is_none_or(|owner| refcounts.contains_key(&owner)),
            "{}: {value:?} is used after its release",
            self.function.name
        );
    }

    fn verify_error_exit(&self, refcounts: &RefcountState) {
        if self.function.error_convention == ErrorConvention::StatusReturn {
            self.assert_no_leaks(refcounts);
        }
    }

    fn assert_no_leaks(&self, refcounts: &RefcountState) {
        assert!(
            refcounts.is_empty(),
            "{}: {refcounts:?} are still owned on exit",
            self.function.name
        );
    }
}

fn increment_refcount(refcounts: &mut RefcountState, value: Value) {
    *refcounts.entry(value).or_default() += 1;
}
