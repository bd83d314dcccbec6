//! Finds the tasks that can never wait. Starting one is a plain call, which can be inlined.

use foldhash::{HashMap, HashSet};
use nyrt::builtins::Effects;

use crate::hir::{Op, SyntheticFunction};
use crate::infer::{SpecializationId, TypeQuery};

/// Returns the specializations during which a built-in may switch tasks. A `StartTask` is among them
/// only if its task is.
pub fn find_waiting_specializations(query: &mut TypeQuery) -> HashSet<SpecializationId> {
    let inference = query.inference;
    let mut dispatch_query = TypeQuery::new(inference);
    let mut callers: HashMap<_, Vec<_>> = HashMap::default();
    let mut worklist = Vec::new();
    query.visit_reachable_insts(|id, typed, callees| {
        callees.iter().for_each(|&callee| callers.entry(callee).or_default().push(id));
        let is_task_start = matches!(
            (inference.get_function(id).synthetic, typed.inst.op),
            (Some(SyntheticFunction::StartTask(_)), Op::Builtin(_))
        );
        if !is_task_start
            && dispatch_query.compute_builtin_effects(typed).contains(Effects::SUSPENDS)
        {
            worklist.push(id);
        }
    });
    let mut waiting = HashSet::default();
    while let Some(id) = worklist.pop() {
        if waiting.insert(id) {
            worklist.extend(callers.remove(&id).unwrap_or_default());
        }
    }
    // Almost any operation can call a `toString` method.
    if inference.hooks().to_string.is_some_and(|hook| waiting.contains(&hook)) {
        waiting.extend(inference.specializations().keys());
    }
    waiting
}
