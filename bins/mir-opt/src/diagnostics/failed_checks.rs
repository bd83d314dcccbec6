//! Finds the type checks that fail whenever they run.
//!
//! An argument is compared with the checks at the start of its callee, so a call is reported even
//! if other calls of the same function are valid.

use mir_schema::mir::Const;
use ny_lir::cfg::{BlockId, SourceLocId};

use super::type_names::format_type;
use crate::hir::{
    CallTarget, Check, DispatchTarget, FnId, Function, Op, Selector, SyntheticFunction,
};
use crate::infer::{TypeQuery, TypedInst};

pub struct FailedCheck {
    pub message: String,
    /// For a call, the location of the callee's check, which needs no warning of its own.
    pub callee_location: Option<SourceLocId>,
}

/// Returns the check that `typed`, an instruction of `function`, fails for all its operands.
pub fn find_failed_check(
    query: &mut TypeQuery,
    function: &Function,
    typed: &TypedInst,
) -> Option<FailedCheck> {
    if typed.args.iter().any(|arg| arg.is_never()) {
        return None;
    }
    let mut finder = FailedCheckFinder { query, function, typed };
    match typed.inst.op {
        Op::Check(check) => finder.diagnose_operand(check, 0),
        Op::NewRecord(decl) => (0..typed.args.len()).find_map(|index| {
            let check = finder.query.inference.program().decls[decl].get_field_check(index)?;
            finder.diagnose_operand(check, index)
        }),
        Op::Call(callee) => finder.diagnose_call(callee),
        Op::Send(selector @ (Selector::Method(..) | Selector::Set(_) | Selector::With(_))) => {
            finder.diagnose_send(selector)
        }
        _ => None,
    }
}

struct FailedCheckFinder<'a, 'q> {
    query: &'a mut TypeQuery<'q>,
    function: &'a Function,
    typed: &'a TypedInst<'a>,
}

impl FailedCheckFinder<'_, '_> {
    fn diagnose_operand(&mut self, check: Check, index: usize) -> Option<FailedCheck> {
        let (program, ty) = (self.query.inference.program(), self.typed.args[index]);
        let message = if self.query.narrow_by_check(check, ty).is_never() {
            let reason = check.build_trap_reason(&program.decls);
            reason.to_error_template(&program.interner).format_message(&format_type(self.query, ty))
        } else {
            let Const::Int(number) = self.function.constants[self.typed.inst.args[index]]? else {
                return None;
            };
            let range = check.get_range(&program.decls).filter(|range| !range.contains(number))?;
            let prefix = check.format_range_message(range, &program.decls, &program.interner);
            format!("{prefix}{number}")
        };
        Some(FailedCheck { message, callee_location: None })
    }

    fn diagnose_call(&mut self, callee: FnId) -> Option<FailedCheck> {
        let program = self.query.inference.program();
        let callee = &program.functions[callee];
        for inst in &callee.blocks[BlockId::ENTRY].insts {
            if let Op::CallSynthetic(synthetic @ SyntheticFunction::CallC(_)) = inst.op
                && inst.args[..] == *callee.params()
            {
                return self.diagnose_c_call(synthetic);
            }
            let Op::Check(check) = inst.op else { return None };
            let index = callee.params().iter().position(|&param| param == inst.args[0])?;
            if let Some(failure) = self.diagnose_operand(check, index) {
                return Some(FailedCheck { callee_location: Some(inst.source_loc), ..failure });
            }
        }
        None
    }

    /// Every check in the synthetic function of a C function applies to one of its parameters.
    fn diagnose_c_call(&mut self, synthetic: SyntheticFunction) -> Option<FailedCheck> {
        let program = self.query.inference.program();
        let callee = &program.functions[program.get_callee_id(CallTarget::Synthetic(synthetic))];
        callee.blocks.iter().flat_map(|block| &block.insts).find_map(|inst| {
            let Op::Check(check) = inst.op else { return None };
            let index = callee.params().iter().position(|&param| param == inst.args[0])?;
            self.diagnose_operand(check, index)
        })
    }

    /// Returns the first failure if a check fails for every receiver that understands `selector`.
    fn diagnose_send(&mut self, selector: Selector) -> Option<FailedCheck> {
        let decls = &self.query.inference.program().decls;
        let mut first_failure = None;
        for case in self.query.resolve_cases(self.typed.args[0], selector) {
            let failure = match case.target {
                DispatchTarget::Fail(_) => continue,
                DispatchTarget::CheckedStore(_, check) => self.diagnose_operand(check, 1),
                DispatchTarget::Call(CallTarget::Function(callee)) => self.diagnose_call(callee),
                DispatchTarget::Call(CallTarget::Synthetic(SyntheticFunction::With(id, index))) => {
                    self.diagnose_operand(decls[id].get_field_check(index as usize)?, 1)
                }
                _ => None,
            };
            first_failure.get_or_insert(failure?);
        }
        first_failure
    }
}
