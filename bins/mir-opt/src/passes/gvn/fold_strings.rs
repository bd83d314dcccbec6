//! Constant folding and strength reduction for string built-ins, mostly by eliminating temporary
//! strings.

use mir_schema::mir::{BinOp, CompareOp};
use nyrt::builtins::Builtin;

use super::{Definition, Simplifier};
use ny_lir::cfg::{Value, Values};
use ny_lir::{Const, Inst, Op, Repr, TagSet, ValueInfo};

/// Without a limit, folding a chain of concatenations would take quadratic time.
const MAX_FOLDED_STRING_BYTES: usize = 256;

impl Simplifier<'_, '_> {
    /// Returns the `Char` that `string` was converted from, or that equals its constant value.
    fn as_char(&mut self, string: Value) -> Option<Value> {
        let converted = self.match_unary_op(Op::Runtime(Builtin::CharToStr), string);
        converted.or_else(|| {
            Some(
                self.function
                    .intern_constant(Const::try_char_from_str(&self.get_string_constant(string)?)?),
            )
        })
    }

    /// Decomposes `value` into a base value and a constant offset.
    fn split_constant_offset(&self, value: Value) -> (Value, i64) {
        match self.get_definition(value) {
            Some(Definition { op: Op::Int(op), args: [base, offset, _], .. }) => {
                match (op, self.get_int_constant(offset)) {
                    (BinOp::Add, Some(offset)) => (base, offset),
                    (BinOp::Sub, Some(offset)) => (base, offset.wrapping_neg()),
                    _ => (value, 0),
                }
            }
            _ => (value, 0),
        }
    }

    /// Returns an equivalent of `inst` that allocates no one-character string or substring.
    fn elide_temporary_string(&mut self, builtin: Builtin, inst: &Inst) -> Option<(Op, Values)> {
        let rewritten = |op, args: &[Value]| Some((op, Values::from(args)));
        match (builtin, &inst.args[..]) {
            (Builtin::StrSubstring, &[string, start, end]) => {
                let ((from, first), (to, last)) =
                    (self.split_constant_offset(start), self.split_constant_offset(end));
                let has_length_one =
                    (from == to && first.wrapping_add(1) == last) || (to, last) == (start, 1);
                let info = ValueInfo::new(Repr::Char, TagSet::STRING);
                let code = has_length_one.then(|| {
                    self.emit_value(
                        Op::Runtime(Builtin::StrCharAt),
                        &[string, start],
                        info,
                        inst.source_loc,
                    )
                })?;
                rewritten(Op::Runtime(Builtin::CharToStr), &[code])
            }
            (Builtin::StrIndexOf, &[string, needle]) => {
                rewritten(Op::Runtime(Builtin::StrIndexOfChar), &[string, self.as_char(needle)?])
            }
            (Builtin::StrIndexOfAny, &[string, needle]) => {
                let needle = self
                    .match_unary_op(Op::Cast, needle)
                    .filter(|&inner| self.function.tags(inner) == TagSet::STRING)?;
                rewritten(Op::Runtime(Builtin::StrIndexOf), &[string, needle])
            }
            (Builtin::StrContains, &[string, needle]) => {
                let (args, info) =
                    ([string, self.as_char(needle)?], ValueInfo::new(Repr::Int, TagSet::INT));
                let position = self.emit_value(
                    Op::Runtime(Builtin::StrIndexOfChar),
                    &args,
                    info,
                    inst.source_loc,
                );
                rewritten(
                    Op::Compare(CompareOp::Ge),
                    &[position, self.function.intern_constant(Const::Int(0))],
                )
            }
            (Builtin::StrEqual | Builtin::StrCompare, &[lhs, rhs])
                if let Some((lhs, rhs)) = self.as_char(lhs).zip(self.as_char(rhs)) =>
            {
                if builtin == Builtin::StrEqual {
                    return rewritten(Op::Compare(CompareOp::Eq), &[lhs, rhs]);
                }
                // Users of `StrCompare` depend only on the sign of its result.
                let codes = [lhs, rhs].map(|code| {
                    self.emit_value(
                        Op::Cast,
                        &[code],
                        ValueInfo::new(Repr::Int, TagSet::INT),
                        inst.source_loc,
                    )
                });
                rewritten(Op::Int(BinOp::Sub), &codes)
            }
            (Builtin::StrEqual, &[lhs, rhs]) => {
                [(lhs, rhs), (rhs, lhs)].into_iter().find_map(|(substring, other)| {
                    let Definition { op, args: [string, start, end], .. } =
                        self.get_definition(substring)?;
                    rewritten(Op::Runtime(Builtin::StrRangeEqual), &[string, start, end, other])
                        .filter(|_| op == Op::Runtime(Builtin::StrSubstring))
                })
            }
            _ => None,
        }
    }

    fn get_string_constant(&self, value: Value) -> Option<String> {
        match self.function.constant(value)? {
            Const::Str(id) => Some(&*self.cx.tables.strings[id])
                .filter(|text| text.len() <= MAX_FOLDED_STRING_BYTES)
                .map(str::to_owned),
            Const::Char(code) => Some(Const::char_to_string(code)),
            Const::Int(number) => Some(number.to_string()),
            _ => None,
        }
    }

    pub fn fold_string_op(&mut self, builtin: Builtin, inst: &mut Inst) -> Option<Value> {
        if let Some(rewritten) = self.elide_temporary_string(builtin, inst) {
            (inst.op, inst.args) = rewritten;
            return self.fold_instruction(inst);
        }
        let first = inst.args[0];
        let source_char = |value| self.match_unary_op(Op::Runtime(Builtin::CharToStr), value);
        let constant = match builtin {
            Builtin::StrAsChar => match source_char(first) {
                Some(code) => return Some(code),
                None => Const::try_char_from_str(&self.get_string_constant(first)?)?,
            },
            Builtin::StrLength => {
                Const::Int(self.get_string_constant(first)?.chars().count() as i64)
            }
            Builtin::StrCharCodeAt if self.get_int_constant(inst.args[1]) == Some(0) => {
                if let Some(code) = source_char(first) {
                    (inst.op, inst.args) = (Op::Cast, Values::from([code]));
                    return None;
                }
                Const::Int(
                    self.get_string_constant(first)?
                        .chars()
                        .next()
                        .map_or(-1, |first| u32::from(first).into()),
                )
            }
            Builtin::CharToStr | Builtin::IntToText => {
                Const::Str(self.cx.tables.intern_string(&self.get_string_constant(first)?))
            }
            Builtin::Append | Builtin::AppendChar | Builtin::AppendInt => {
                for (conversion, direct) in [
                    (Builtin::CharToStr, Builtin::AppendChar),
                    (Builtin::IntToText, Builtin::AppendInt),
                ] {
                    if let Some(unconverted) =
                        self.match_unary_op(Op::Runtime(conversion), inst.args[1])
                    {
                        (inst.op, inst.args[1]) = (Op::Runtime(direct), unconverted);
                    }
                }
                self.function.constant(inst.args[1])?;
                let concatenated =
                    self.get_string_constant(first)? + &self.get_string_constant(inst.args[1])?;
                Const::Str(self.cx.tables.intern_string(&concatenated))
            }
            _ => return None,
        };
        Some(self.function.intern_constant(constant))
    }
}
