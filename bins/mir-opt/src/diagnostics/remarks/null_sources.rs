//! Reports what adds null to a field or an array of numbers or Bools that a loop reads.
//!
//! Such a field needs a tag, and such an array a test of its storage kind, at every access.

use foldhash::HashMap;
use ny_lir::cfg::SourceLocId;
use nyrt::builtins::{Builtin, Param};
use nyrt::layout::ClassId;
use smallvec::SmallVec;

use super::origins::{ValueNames, find_definition};
use crate::diagnostics::type_names::format_type;
use crate::hir::{DispatchTarget, Op, Selector};
use crate::infer::{ObjectId, SpecializationId, Ty, TypeQuery, TypedInst, mask};

/// A field of an instance, or index 0 for the elements of an array.
type Slot = (ObjectId, usize);

/// The slots whose type is one scalar class or null, each with a read of it in a loop.
#[derive(Default)]
pub struct NullableSlots(HashMap<Slot, SourceLocId>);

enum Access {
    Read,
    /// Stores the operand with this index.
    Write(usize),
}

/// Returns the accesses of `typed` to slots whose type is one scalar class or null.
fn find_accesses(query: &mut TypeQuery, typed: &TypedInst) -> SmallVec<(Slot, Access), 2> {
    let mut accesses = SmallVec::new();
    let Op::Send(selector) = typed.inst.op else { return accesses };
    if typed.args.contains(&Ty::NEVER) {
        return accesses;
    }
    for case in query.resolve_cases(typed.args[0], selector) {
        for &object in query.types.get_objects(case.receiver) {
            let (index, access) = match case.target {
                DispatchTarget::Load(index) => (index, Access::Read),
                DispatchTarget::Store(index) | DispatchTarget::CheckedStore(index, _) => {
                    (index, Access::Write(1))
                }
                DispatchTarget::Builtin(set)
                    if query.types.objects[object].class_id() == ClassId::ARRAY =>
                {
                    let builtin = query.inference.program().overload_sets[set].most_general();
                    match builtin
                        .signature()
                        .params
                        .iter()
                        .position(|&param| param == Param::Stored)
                    {
                        Some(operand) => (0, Access::Write(operand)),
                        None if matches!(builtin, Builtin::ArrayGet | Builtin::ArrayPop) => {
                            (0, Access::Read)
                        }
                        None => continue,
                    }
                }
                _ => continue,
            };
            let ty = query.inference.get_field_type(object, index as usize);
            if ty.may_be(mask::NULL)
                && [mask::BOOL, mask::INT, mask::FLOAT].contains(&(ty.classes() & !mask::NULL))
            {
                accesses.push(((object, index as usize), access));
            }
        }
    }
    accesses
}

impl NullableSlots {
    /// Records the slots that `typed`, an instruction in a loop, reads.
    pub fn record_reads(&mut self, query: &mut TypeQuery, typed: &TypedInst) {
        for (slot, access) in find_accesses(query, typed) {
            if matches!(access, Access::Read) && typed.inst.source_loc != SourceLocId::NONE {
                self.0.entry(slot).or_insert(typed.inst.source_loc);
            }
        }
    }

    /// Returns a remark for each store that may put null in a recorded slot, and one for each slot
    /// that has no such store.
    pub fn describe_sources(
        self,
        query: &mut TypeQuery,
        names: &ValueNames,
    ) -> Vec<(SourceLocId, String)> {
        let (mut messages, mut unexplained) = (Vec::new(), self.0.clone());
        if self.0.is_empty() {
            return messages;
        }
        TypeQuery::new(query.inference).visit_reachable_insts(|id, typed, _| {
            for (slot, access) in find_accesses(query, typed) {
                if let Access::Write(operand) = access
                    && typed.args[operand].may_be(mask::NULL)
                    && typed.inst.source_loc != SourceLocId::NONE
                    && self.0.contains_key(&slot)
                {
                    let cause = describe_stored_value(query, names, id, typed, operand);
                    messages.push((
                        typed.inst.source_loc,
                        format!("{}: {cause}", describe_cost(query, slot)),
                    ));
                    unexplained.remove(&slot);
                }
            }
        });
        for (slot, location) in unexplained {
            let cause = match query.types.objects[slot.0].decl() {
                Some(_) => "it may be null before it is assigned",
                None => "it may be created with null elements",
            };
            messages.push((location, format!("{}: {cause}", describe_cost(query, slot))));
        }
        messages
    }
}

fn describe_cost(query: &TypeQuery, (object, index): Slot) -> String {
    let program = query.inference.program();
    let holder = query.types.objects[object].decl().map_or("the array".into(), |decl| {
        format!("the field `{}`", program.interner.resolve(program.decls[decl].fields[index].0))
    });
    let ty = format_type(query, query.inference.get_field_type(object, index));
    format!("{holder} holds {ty}, so each use checks for null")
}

fn describe_stored_value(
    query: &TypeQuery,
    names: &ValueNames,
    id: SpecializationId,
    typed: &TypedInst,
    operand: usize,
) -> String {
    if typed.args[operand] == Ty::NULL {
        return "null is stored here".into();
    }
    let (inference, value) = (query.inference, typed.inst.args[operand]);
    let origin =
        names.describe_value(inference.program(), inference.specializations()[id].function, value);
    let reason = match find_definition(inference.get_function(id), value).map(|inst| inst.op) {
        Some(Op::Send(Selector::Method(name, _))) => {
            match inference.program().interner.resolve(name) {
                "get" => "is null if the index or key is missing",
                "pop" => "is null if the array is empty",
                _ => "may be null",
            }
        }
        _ => "may be null",
    };
    format!("{origin} is stored here, and {reason}")
}
