//! Selects the fast path of a built-in, and implements those for numbers.

use super::errors::InstLowering;
use crate::ir::{BinaryOp, CallFrequency, MemoryRegion, Type, UnaryOp};

use super::operand::{Operand, Scalars};
use ny_lir::{CompareOp, Const, Operator, Repr};
use nyrt::builtins::Builtin;
use nyrt::layout::{ARRAY_SIZE, ClassId, HEADER_AUX, HEADER_SIZE, Header, MAP_SIZE};

use nyrt::layout::TAG_INT;

impl InstLowering<'_> {
    pub fn lower_builtin(&self, builtin: Builtin, args: &[Operand]) -> Option<Operand> {
        if !self.is_hot {
            return self.emit_builtin_call(builtin, args, CallFrequency::Normal);
        }
        if let Some(result) = self.try_lower_inline(builtin, args) {
            return self.convert_to_result(result);
        }
        match (builtin, Operator::from_builtin(builtin), args) {
            (_, Some(operator), &[left, right]) => {
                self.lower_numeric_operator(builtin, operator, [left, right])
            }
            (Builtin::ArrayAllocate, _, &[format, capacity]) => {
                self.lower_array_allocate([format, capacity])
            }
            (Builtin::ArrayAppendRecord, _, &[array, index, format]) => {
                self.lower_append_record([array, index, format])
            }
            (Builtin::Truthy, _, &[value]) => self.lower_truthy(value),
            (Builtin::Equal, _, &[left, right]) => self.lower_equal([left, right]),
            (Builtin::StrCharAt | Builtin::StrCharCodeAt, _, &[string, index]) => {
                self.lower_char_at(builtin, [string, index])
            }
            (Builtin::StrIndexOfChar, _, &[string, char_code]) => {
                self.lower_index_of_char([string, char_code])
            }
            (Builtin::StrRangeEqual, _, &[string, start, end, other]) => {
                self.lower_range_equal([string, start, end, other])
            }
            (Builtin::StrCompare, _, &[left, right]) => self.lower_string_compare([left, right]),
            (Builtin::StrAsChar, _, &[string]) => self.lower_string_to_char(string),
            (Builtin::CharToStr, _, &[char_code]) => self.lower_char_to_string(char_code),
            (Builtin::AppendChar, _, &[head, tail]) => self.lower_append_char([head, tail]),
            (Builtin::Append, _, &[head, tail]) => self.lower_append([head, tail]),
            (Builtin::StrEqual, _, &[left, right]) => self.lower_string_equal([left, right]),
            (Builtin::CheckRange, _, &[value, min, max, _]) => {
                self.emit_fast_path_with_fallback(builtin, args, CallFrequency::Cold, |slow_path| {
                    self.branch_very_likely(self.emit_tag_test(value, TAG_INT), slow_path);
                    let value = self.convert_repr(value, Repr::Int);
                    self.branch_very_likely(
                        self.emit_comparison(CompareOp::Ge, value, min).value,
                        slow_path,
                    );
                    self.branch_very_likely(
                        self.emit_comparison(CompareOp::Le, value, max).value,
                        slow_path,
                    );
                    Some(value)
                })
            }
            _ => self.lower_map_builtin(builtin, args),
        }
    }

    /// Lowers `builtin` without a fallback call, or returns `None` if it needs one.
    fn try_lower_inline(&self, builtin: Builtin, args: &[Operand]) -> Option<Operand> {
        let values: Scalars = args.iter().map(|arg| arg.value).collect();
        let to_float = |op| Operand::float(self.unary(op, values[0], Type::F64));
        let to_int = |op| Operand::int(self.unary(op, values[0], Type::I64));
        let is_zero = |len| Operand::bool(self.icmp_eq_const(len, 0));
        Some(match builtin {
            Builtin::ArrayNew => self.emit_empty_container(ClassId::ARRAY, ARRAY_SIZE),
            Builtin::MapNew => self.emit_empty_container(ClassId::MAP, MAP_SIZE),
            Builtin::ArrayLength => Operand::int(self.load_array_len(args[0])),
            Builtin::ArrayHasIndex => {
                Operand::bool(self.icmp_ult(values[1], self.load_array_len(args[0])))
            }
            Builtin::ArrayForgetTail => {
                self.store_array_len(args[0], values[1]);
                self.emit_constant(Const::Null)
            }
            Builtin::IsUnique => {
                Operand::bool(self.icmp_eq_const(self.load_refcount(values[0]), 1))
            }
            Builtin::ArrayLengthAs => Operand::int(self.emit_len_if_storage(args[0], values[1])),
            Builtin::ArrayIsEmpty => is_zero(self.load_array_len(args[0])),
            Builtin::StrLength => Operand::int(self.load_char_count(args[0])),
            Builtin::StrIsEmpty => is_zero(self.load_byte_count(args[0])),
            Builtin::IntItself | Builtin::ToFloat | Builtin::BoolNew => args[0],
            Builtin::BoolToInteger => Operand::int(self.emit_payload(args[0])),
            Builtin::Pi => self.emit_constant(Const::Float(std::f64::consts::PI.to_bits())),
            Builtin::Euler => self.emit_constant(Const::Float(std::f64::consts::E.to_bits())),
            Builtin::Sqrt => to_float(UnaryOp::Sqrt),
            Builtin::AbsFloat => to_float(UnaryOp::Abs),
            Builtin::MinInt => Operand::int(self.binary(BinaryOp::Min, values[0], values[1])),
            Builtin::MaxInt => Operand::int(self.binary(BinaryOp::Max, values[0], values[1])),
            Builtin::AbsInt => to_int(UnaryOp::Abs),
            Builtin::FloatToInteger => to_int(UnaryOp::FloatToInt),
            Builtin::FloorFloat => to_int(UnaryOp::FloorToInt),
            Builtin::CeilFloat => to_int(UnaryOp::CeilToInt),
            _ => return None,
        })
    }

    fn emit_empty_container(&self, class: ClassId, size: usize) -> Operand {
        let object = self.emit_allocation(size);
        let arrays = MemoryRegion::Arrays(self.result.and_then(|result| result.alias_class));
        let region = if class == ClassId::ARRAY { arrays } else { MemoryRegion::RuntimeState };
        // The header contains both the reference count and an array's storage kind.
        self.store(
            self.const_word(Header::initial_word(class) as i64),
            object,
            MemoryRegion::Header,
        );
        if class == ClassId::ARRAY {
            self.store(Type::I8.const_zero(), self.offset_address(object, HEADER_AUX), region);
        }
        for offset in (HEADER_SIZE..size).step_by(size_of::<u64>()) {
            self.store(self.const_word(0), self.offset_address(object, offset), region);
        }
        Operand::object(object)
    }
}
