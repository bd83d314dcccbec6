//! Applies each check to every reachable instruction.
//!
//! Inferred types are upper bounds, so what holds for every value of an instruction's operand types,
//! in every specialization that reaches it, holds whenever it runs.

use foldhash::HashMap;
use ny_cli::Lint;
use ny_lir::cfg::SourceLocId;

use super::failed_checks::find_failed_check;
use super::failing_calls::find_failing_calls;
use super::failing_operations::{diagnose_instruction, is_probably_guarded};
use super::lost_writes::find_lost_writes;
use super::members::{MissingMember, describe_missing_member};
use super::unset_fields::FieldChecker;
use super::value_uses::ValueChecker;
use crate::hir::{Op, Selector};
use crate::infer::{InferenceResult, Ty, TypeQuery};

pub struct Finding {
    pub lint: Lint,
    pub message: String,
    pub missing_member: Option<MissingMember>,
}

impl Finding {
    pub fn new(lint: Lint, message: impl Into<String>) -> Self {
        Self { lint, message: message.into(), missing_member: None }
    }
}

pub fn find_warnings(inference: &InferenceResult) -> Vec<(SourceLocId, Finding)> {
    let mut query = TypeQuery::new(inference);
    let (mut values, mut fields) = (ValueChecker::default(), FieldChecker::default());
    let mut findings: HashMap<SourceLocId, Finding> = HashMap::default();
    // By location, whether some specialization gives no warning there.
    let mut is_valid = Vec::new();
    // Pairs a call with the location of the callee's check that it fails.
    let mut failed_calls = Vec::new();
    let (mut specializations, mut guarded, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    TypeQuery::new(inference).visit_reachable_insts(|id, typed, _| {
        if specializations.last() != Some(&id) {
            specializations.push(id);
        }
        fields.record_writes(&query, inference.get_function(id), typed);
        let (location, function) = (typed.inst.source_loc, inference.get_function(id));
        if function.is_in_prelude()
            && matches!(typed.inst.op, Op::Send(Selector::Invoke(_)))
            && !is_probably_guarded(&query, function, typed)
            && !typed.args.iter().any(|arg| arg.is_never() || arg.has_escaped_instances())
        {
            failures.extend(
                diagnose_instruction(&mut query, typed).map(|message| (id, location, message)),
            );
        }
        if location == SourceLocId::NONE || typed.args.contains(&Ty::NEVER) {
            return;
        }
        let finding = if typed.args.iter().any(|arg| arg.has_escaped_instances())
            && !matches!(typed.inst.op, Op::Fail(_))
        {
            None
        } else if let Some(failure) = find_failed_check(&mut query, function, typed) {
            failed_calls.extend(failure.callee_location.map(|check| (location, check)));
            Some(Finding::new(Lint::TypeMismatch, failure.message))
        } else {
            diagnose_instruction(&mut query, typed).map(|message| {
                let missing_member = match typed.inst.op {
                    Op::Send(
                        Selector::Method(name, _)
                        | Selector::Get(name)
                        | Selector::Set(name)
                        | Selector::With(name),
                    ) => Some(describe_missing_member(&query, typed.args[0], name)),
                    _ => None,
                };
                Finding { missing_member, ..Finding::new(Lint::FailingOperation, message) }
            })
        };
        match &finding {
            Some(_) if is_probably_guarded(&query, function, typed) => guarded.push(location),
            // If the function can return, the caller may know that it takes another path.
            Some(finding)
                if finding.lint == Lint::FailingOperation
                    && inference.get_result_type(id).is_never() =>
            {
                failures.push((id, location, finding.message.clone()));
            }
            _ => {}
        }
        let finding = finding
            .or_else(|| values.check_instruction(&mut query, id, typed))
            .or_else(|| fields.check_read(&query, function, typed));
        match finding {
            Some(finding) => _ = findings.entry(location).or_insert(finding),
            None => {
                is_valid.resize(is_valid.len().max(location.index() + 1), false);
                is_valid[location.index()] = true;
            }
        }
    });
    findings.retain(|location, _| is_valid.get(location.index()) != Some(&true));
    let unreported =
        failures.into_iter().filter(|(_, location, _)| !findings.contains_key(location));
    let unreported = unreported.map(|(id, _, message)| (id, message)).collect();
    findings.extend(find_failing_calls(&mut query, unreported));
    fields.remove_written_fields(&query, &mut findings);
    failed_calls.retain(|(call, _)| findings.contains_key(call));
    for location in failed_calls.into_iter().map(|(_, check)| check).chain(guarded) {
        findings.remove(&location);
    }
    findings.into_iter().chain(find_lost_writes(&mut query, specializations.into_iter())).collect()
}
