//! Lowers calls of built-ins: the guards that their signatures require, and specialised instruction
//! sequences for the hot ones.

use mir_schema::mir::CompareOp;
use ny_lir::cfg::Values;
use ny_lir::{Const, Op, Repr, StorageInfo};
use ny_semantics::ErrorKind;
use nyrt::builtins::Builtin;
use nyrt::layout::{ElementFormat, Storage};
use smallvec::SmallVec;

use super::emit::{Emitter, TypedValue};
use crate::hir::OverloadSetId;
use crate::infer::{Ty, get_accepted_classes, mask, select_overload};
use crate::program_tables::TrapReason;

/// Returns the storage of an array whose stored values all have the type `element_type`.
fn infer_storage_info(element_type: Ty) -> StorageInfo {
    let storage = match element_type.classes() & !mask::NULL {
        mask::BOOL => Storage::Bool,
        mask::INT => Storage::Int,
        mask::FLOAT => Storage::Float,
        classes if classes & mask::SCALAR == 0 => return StorageInfo::Exactly(Storage::Ref),
        _ => return StorageInfo::Unknown,
    };
    if element_type.may_be(mask::NULL) {
        StorageInfo::Likely(storage)
    } else {
        StorageInfo::Exactly(storage)
    }
}

impl Emitter<'_, '_> {
    pub fn emit_builtin_call(
        &mut self,
        set: OverloadSetId,
        args: &[TypedValue],
        is_unit_substring: bool,
        result: Ty,
    ) -> Option<TypedValue> {
        let set = &self.cx.inference.program().overload_sets[set];
        let mut args: SmallVec<TypedValue, 4> = args[set.ignored_operand_count()..].into();
        for (index, &param) in set.most_general().signature().params.iter().enumerate() {
            let reason = set.build_argument_trap_reason(index, param);
            args[index] = self.guard_classes(args[index], get_accepted_classes(param), reason)?;
        }
        let builtin = select_overload(set, args.iter().map(|arg| arg.ty));
        if matches!(builtin, Builtin::CCallInt | Builtin::CCallFloat | Builtin::CCallString) {
            return Some(self.emit_c_call(&args));
        }
        if self.cx.inference.is_dynamic() {
            return self.emit_runtime_call(builtin, &args, result);
        }
        Some(match builtin {
            Builtin::StrSubstring if is_unit_substring => {
                self.emit_fixed_type_call(Builtin::StrCharAt, &args[..2])
            }
            Builtin::ToText => self.emit_to_string(args[0]),
            Builtin::StrConcat => self.emit_concat(args[0], args[1]),
            Builtin::Equal => self.emit_equality(CompareOp::Eq, args[0], args[1]),
            Builtin::IntItself | Builtin::BoolNew => args[0],
            Builtin::IntNew if args[0].ty == Ty::INT => args[0],
            Builtin::ToFloat => TypedValue { value: self.emit_to_float(args[0]), ty: Ty::FLOAT },
            Builtin::ArrayGet if !result.may_be(mask::NULL) => {
                let element_type = self.cx.query.compute_element_type(args[0].ty);
                return self.emit_existing_element_read(&args, element_type);
            }
            Builtin::ArrayNew => return self.emit_new_array(result),
            Builtin::ArrayFilled
                if args[1].ty == Ty::NULL
                    && self.cx.query.compute_element_type(result).may_be(mask::SCALAR) =>
            {
                return self.emit_runtime_call(Builtin::ArrayFilledMixed, &args[..1], result);
            }
            Builtin::ArrayGet | Builtin::ArrayPop => self.emit_element_read(builtin, &args),
            Builtin::ArrayAt => return self.emit_existing_element_read(&args, result),
            Builtin::ArraySet | Builtin::ArrayPush => self.emit_element_write(builtin, &args),
            Builtin::MapHas | Builtin::MapGet | Builtin::MapGetOr | Builtin::MapSet => {
                return self.emit_map_access(builtin, &args, result);
            }
            _ => return self.emit_runtime_call(builtin, &args, result),
        })
    }

    /// Creates an empty array of type `ty`, with the storage that it is expected to need. The
    /// `array-presizing` pass chooses its capacity.
    fn emit_new_array(&mut self, ty: Ty) -> Option<TypedValue> {
        let storage = match infer_storage_info(self.cx.query.compute_element_type(ty)) {
            StorageInfo::Exactly(storage) | StorageInfo::Likely(storage) => storage,
            StorageInfo::Unknown => Storage::Mixed,
        };
        let args = [ElementFormat::from_storage_code(storage as u8).to_word(), 0]
            .map(|number| self.intern_constant(Const::Int(number), Ty::INT));
        self.emit_runtime_call(Builtin::ArrayAllocate, &args, ty)
    }

    /// Converts the array operand, and the index operand if there is one.
    fn coerce_array_operands(&mut self, args: &[TypedValue]) -> Values {
        args.iter()
            .zip([Repr::Ref, Repr::Int])
            .map(|(&arg, repr)| self.coerce_value(arg, repr))
            .collect()
    }

    fn emit_element_read(&mut self, builtin: Builtin, args: &[TypedValue]) -> TypedValue {
        let element_type = self.cx.query.compute_element_type(args[0].ty);
        let (storage_info, operands) =
            (infer_storage_info(element_type), self.coerce_array_operands(args));
        let op = if builtin == Builtin::ArrayGet {
            Op::ArrayGet(storage_info)
        } else {
            Op::ArrayPop(storage_info)
        };
        let ty = self.cx.query.types.join(element_type, Ty::NULL);
        self.emit_pure(op, &operands, ty)
    }

    /// Reads an element of type `element_type`, at an index that is known to be in range.
    fn emit_existing_element_read(
        &mut self,
        args: &[TypedValue],
        element_type: Ty,
    ) -> Option<TypedValue> {
        if element_type.is_never() {
            return self.emit_runtime_call(Builtin::ArrayAt, args, element_type);
        }
        let element = self.emit_element_read(Builtin::ArrayGet, args);
        // The guard lets `gvn` form a checked read, which needs no tag.
        if !element_type.may_be(mask::NULL)
            && let Some(test) = self.find_discriminating_test(element_type, Ty::NULL)
        {
            let message = self.cx.inference.program().interner.intern("the index is out of range");
            self.emit_guard(
                test,
                element.value,
                TrapReason::Message(ErrorKind::IndexError, message),
            );
        }
        Some(TypedValue { ty: element_type, ..element })
    }

    fn emit_element_write(&mut self, builtin: Builtin, args: &[TypedValue]) -> TypedValue {
        let element_type = self.cx.query.compute_element_type(args[0].ty);
        let (value, array_args) = args.split_last().expect("an element write has a value operand");
        let (storage_info, mut operands) =
            (infer_storage_info(element_type), self.coerce_array_operands(array_args));
        operands.push(self.coerce_value(*value, value.ty.widen_char_to_string().repr()));
        let op = match builtin {
            Builtin::ArraySet => {
                Op::ArraySet { storage_info, holds_objects: element_type.may_be(mask::OBJECT) }
            }
            _ => Op::ArrayPush(storage_info),
        };
        self.emit_inst(op, None, operands, builtin == Builtin::ArraySet);
        self.intern_constant(Const::Null, Ty::NULL)
    }
}
