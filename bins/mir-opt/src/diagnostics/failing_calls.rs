//! Reports a failure at a call, where only that call's argument types cause it, or where it is in the
//! prelude and has no location of its own.

use foldhash::HashMap;
use ny_cli::Lint;
use ny_lir::cfg::SourceLocId;

use super::warnings::Finding;
use crate::infer::{SpecializationId, TypeQuery};

/// `failures` has the message of an unreported failure for some specializations. Returns a finding for
/// each call that reaches only such specializations.
pub fn find_failing_calls(
    query: &mut TypeQuery,
    mut failures: HashMap<SpecializationId, String>,
) -> Vec<(SourceLocId, Finding)> {
    if failures.is_empty() {
        return Vec::new();
    }
    let mut calls = Vec::new();
    query.visit_reachable_insts(|caller, typed, callees| {
        calls.extend(
            (!callees.is_empty()).then(|| (caller, typed.inst.source_loc, callees.to_vec())),
        );
    });
    let find_message = |failures: &HashMap<_, String>, callees: &[SpecializationId]| {
        failures
            .get(&callees[0])
            .filter(|_| callees.iter().all(|it| failures.contains_key(it)))
            .cloned()
    };
    // A synthetic function passes the failure on to its callers.
    let mut pending: Vec<_> = calls
        .iter()
        .filter(|call| query.inference.get_function(call.0).synthetic.is_some())
        .collect();
    loop {
        let count = pending.len();
        pending.retain(|(caller, _, callees)| {
            find_message(&failures, callees)
                .map(|message| failures.insert(*caller, message))
                .is_none()
        });
        if pending.len() == count {
            break;
        }
    }
    let mut messages: HashMap<SourceLocId, Option<String>> = HashMap::default();
    for (_, location, callees) in calls.iter().filter(|call| call.1 != SourceLocId::NONE) {
        let message = find_message(&failures, callees);
        let entry = messages.entry(*location).or_insert_with(|| message.clone());
        *entry = entry.take().and(message);
    }
    let build_finding = |message| {
        Finding::new(
            Lint::FailingOperation,
            format!("this call fails with these arguments: {message}"),
        )
    };
    messages
        .into_iter()
        .filter_map(|(location, message)| Some((location, build_finding(message?))))
        .collect()
}
