//! Fuses an `ArrayGet` and a type guard on its result into an `ArrayGetChecked`.

use ny_lir::{Const, Inst, Op, Repr, TagSet, ValueInfo, ValueTest, Values};
use nyrt::layout::ClassId;

use super::{Definition, Simplifier};

impl Simplifier<'_, '_> {
    /// Emits `guard`, or if it tests an element whose load is still available, an `ArrayGetChecked`
    /// that returns the element unboxed. The original load is then usually dead.
    pub fn fuse_guard_with_load(&mut self, guard: Inst, test: ValueTest) {
        let element = guard.args[0];
        let (repr, tags) = match test {
            ValueTest::Object => {
                (Repr::Ref, self.function.tags(element).intersection(TagSet::OBJECT))
            }
            ValueTest::Class(ClassId::BOOL) => (Repr::Bool, TagSet::BOOL),
            ValueTest::Class(ClassId::INT) => (Repr::Int, TagSet::INT),
            ValueTest::Class(ClassId::FLOAT) => (Repr::Float, TagSet::FLOAT),
            _ => return self.push_instruction(guard),
        };
        let (
            Op::Guard(_, error_template),
            Some(Definition { op: read @ Op::ArrayGet(storage_info), args, block }),
            Some(scope),
        ) = (guard.op, self.get_definition(element), self.find_success_scope(&guard))
        else {
            return self.push_instruction(guard);
        };
        let element_repr = self.function.repr(element);
        if self.loops.innermost_loop(block) != self.loops.innermost_loop(self.block)
            || self.find_available(read, &args[..2], element_repr) != Some(element)
        {
            return self.push_instruction(guard);
        }
        let info = ValueInfo { tags, ..self.function.values[element] };
        let checked = self.function.add_value(ValueInfo { repr, ..info });
        let source_loc = guard.source_loc;
        let op = Op::ArrayGetChecked(storage_info, test, error_template);
        self.push_instruction(Inst {
            op,
            dst: Some(checked),
            args: Values::from(&args[..2]),
            ..guard
        });
        if element_repr == repr {
            self.record_replacement(element, checked, scope);
        } else if scope == self.block {
            let boxed = self.emit_value(Op::Cast, &[checked], info, source_loc);
            self.record_replacement(element, boxed, scope);
        } else {
            let true_value = self.function.intern_constant(Const::Bool(true));
            self.record_available(Op::Is(test), &[element], true_value, scope);
            self.record_available(Op::Cast, &[element], checked, scope);
        }
    }
}
