//! Infers from the uses of an object within one function how many of its bytes are dereferenceable.

use ny_lir::compute_loop_headers;
use ny_lir::id::{IdVec, filled_table};
use ny_lir::{BlockId, Function, Inst, OnError, Op, Repr, TagSet, Value, ValueTest};
use nyrt::builtins::Param;
use nyrt::layout::{ARRAY_SIZE, ClassId, STRING_SIZE};

/// Returns, for each object that a later loop accesses, the number of bytes that are
/// dereferenceable at its definition.
///
/// An access proves the object's class at its definition unless an intervening instruction could
/// have narrowed its type: a test of the value or of a cast of it, or a call that succeeded on it.
/// Blocks are in reverse postorder, so comparing instruction positions identifies the intervening
/// instructions.
pub fn compute_dereferenceable_bytes(function: &Function) -> IdVec<Value, usize> {
    let count = function.values.len();
    let mut dereferenceable_bytes: IdVec<Value, _> = filled_table(count, 0);
    let mut cast_root: IdVec<Value, Value> = function.values.keys().collect();
    let mut definitions: IdVec<Value, _> = filled_table(count, (BlockId::ENTRY, 0));
    let mut last_narrowing: IdVec<Value, _> = filled_table(count, 0);
    let headers = compute_loop_headers(function);
    let mut position = 0;
    for (id, block) in function.blocks.iter_enumerated() {
        for &param in &block.params {
            definitions[param] = (id, position);
        }
        for inst in &block.insts {
            position += 1;
            if let Some(bytes) = get_accessed_byte_count(inst) {
                let object = inst.args[0];
                let (def_block, def_position) = definitions[object];
                let is_object = function.repr(object) == Repr::Ref
                    && function.tags(object).is_subset_of(TagSet::OBJECT);
                let is_proven = function.tags(object) == TagSet::STRING
                    || (function.tags(object) == TagSet::BOX
                        && function.values[object].class.is_some())
                    || last_narrowing[cast_root[object]] <= def_position;
                if is_object && is_proven && headers[id].is_some_and(|header| def_block < header) {
                    dereferenceable_bytes[object] = dereferenceable_bytes[object].max(bytes);
                }
            }
            if matches!(
                inst.op,
                Op::ClassOf
                    | Op::Is(ValueTest::Class(_))
                    | Op::Guard(ValueTest::Class(_), _)
                    | Op::Call(_)
            ) {
                inst.args.iter().for_each(|&arg| last_narrowing[cast_root[arg]] = position);
            }
            // A built-in with a `Dyn` parameter may reject most types, which narrows the argument.
            if matches!(inst.op, Op::Runtime(_)) && inst.on_error != OnError::Never {
                let tagged = inst.args.iter().filter(|&&arg| function.repr(arg) == Repr::Dyn);
                tagged.for_each(|&arg| last_narrowing[cast_root[arg]] = position);
            }
            if let Some(dst) = inst.dst {
                definitions[dst] = (id, position);
                if inst.op == Op::Cast {
                    cast_root[dst] = cast_root[inst.args[0]];
                }
            }
        }
    }
    dereferenceable_bytes
}

/// Returns the number of bytes of the first operand that `inst` proves dereferenceable.
fn get_accessed_byte_count(inst: &Inst) -> Option<usize> {
    match inst.op {
        Op::Load(field) => {
            Some(field.offset as usize + if field.repr == Repr::Dyn { 16 } else { 8 })
        }
        Op::ArrayGet(_)
        | Op::ArrayGetChecked(..)
        | Op::ArraySet { .. }
        | Op::ArrayPush(_)
        | Op::LoadElement(_)
        | Op::StoreElement(_)
        | Op::ArrayPop(_) => Some(ARRAY_SIZE),
        Op::Runtime(builtin) => match builtin.signature().params.first()? {
            Param::Str => Some(STRING_SIZE),
            Param::Object(ClassId::ARRAY) => Some(ARRAY_SIZE),
            _ => None,
        },
        _ => None,
    }
}
