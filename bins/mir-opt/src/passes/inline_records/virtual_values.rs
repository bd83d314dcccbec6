//! Finds the values of one function that are held as leaves, and classifies their uses.

use ny_lir::id::{IdVec, filled_table};
use ny_lir::{Function, Inst, Op, Repr, TagSet, Term, Value, ValueTest};
use nyrt::layout::ClassId;

use super::PassContext;
use super::shapes::InlinePlan;

/// The decision that makes a value virtual.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    /// Arrays store this class inline.
    Element(ClassId),
    /// This slot of this class is nested.
    NestedSlot(ClassId, usize),
}

#[derive(Clone, Copy)]
pub struct VirtualType {
    pub class: ClassId,
    pub origin: Origin,
}

pub type VirtualValues = IdVec<Value, Option<VirtualType>>;

/// A use of a virtual value that needs no instance.
#[derive(Clone, Copy)]
pub enum VirtualUse {
    Copy,
    LoadSlot(usize),
    /// `Is`, which is true for an instance if `true`, and for null if `false`.
    TestPresence(bool),
    GuardPresence,
}

/// Returns how `inst` uses its first operand, a virtual value of `class`, or `None` if it escapes.
pub fn classify_use(
    function: &Function,
    inst: &Inst,
    class: ClassId,
    cx: &PassContext,
) -> Option<VirtualUse> {
    let is_presence_test = |test| test == ValueTest::Object || test == ValueTest::Class(class);
    match inst.op {
        Op::Cast if inst.dst.is_some_and(|dst| function.repr(dst) == Repr::Ref) => {
            Some(VirtualUse::Copy)
        }
        Op::Load(field) => cx.find_slot_index(class, field).map(VirtualUse::LoadSlot),
        Op::Is(ValueTest::Class(ClassId::NULL)) => Some(VirtualUse::TestPresence(false)),
        Op::Is(test) if is_presence_test(test) => Some(VirtualUse::TestPresence(true)),
        Op::Guard(test, _) if is_presence_test(test) => Some(VirtualUse::GuardPresence),
        _ => None,
    }
}

/// Finds the elements that are read from inline arrays, their nested instances and copies, and the
/// block parameters that receive any of these.
pub fn find_virtual_values(
    function: &Function,
    plan: &InlinePlan,
    cx: &PassContext,
) -> VirtualValues {
    let mut virtuals: VirtualValues = filled_table(function.values.len(), None);
    // Terminates because a parameter becomes virtual at most once.
    loop {
        let mut changed_on_back_edge = false;
        for (id, block) in function.blocks.iter_enumerated() {
            for inst in &block.insts {
                if let Some(dst) = inst.dst {
                    virtuals[dst] = infer_result_type(function, inst, &virtuals, plan, cx);
                }
            }
            let Term::Jump { target, ref args } = block.term else { continue };
            for (&arg, &param) in args.iter().zip(&function.blocks[target].params) {
                let info = function.values[param];
                if let (Some(virtual_type), None) = (virtuals[arg], virtuals[param])
                    && (info.repr, info.class) == (Repr::Ref, Some(virtual_type.class))
                    && !info.tags.intersects(TagSet::STRING)
                {
                    virtuals[param] = Some(virtual_type);
                    changed_on_back_edge |= target <= id;
                }
            }
        }
        if !changed_on_back_edge {
            return virtuals;
        }
    }
}

fn infer_result_type(
    function: &Function,
    inst: &Inst,
    virtuals: &VirtualValues,
    plan: &InlinePlan,
    cx: &PassContext,
) -> Option<VirtualType> {
    let first = *inst.args.first()?;
    if let Op::ArrayGet(_) | Op::ArrayGetChecked(..) | Op::ArrayPop(_) = inst.op {
        let class = plan.get_array(function, first)?.class;
        return Some(VirtualType { class, origin: Origin::Element(class) });
    }
    let base = virtuals[first]?;
    match classify_use(function, inst, base.class, cx)? {
        VirtualUse::Copy => Some(base),
        VirtualUse::LoadSlot(index) => Some(VirtualType {
            class: plan.get_nested_class(base.class, index, cx)?,
            origin: Origin::NestedSlot(base.class, index),
        }),
        VirtualUse::TestPresence(_) | VirtualUse::GuardPresence => None,
    }
}
