//! Inline fast paths for strings. In ASCII text a character index is a byte offset, and other text
//! is indexed through its decoded window.

use super::errors::InstLowering;
use super::ir_builder::IrBuilder;
use super::operand::Operand;
use crate::ir::{BinaryOp, BlockId, CallFrequency, MemoryRegion, Symbol, Type, UnaryOp, Value};
use ny_lir::Const;
use nyrt::builtins::Builtin;
use nyrt::layout::char_window;
use nyrt::layout::{STRING_CAP, STRING_CHARS, STRING_DATA, STRING_HASH, STRING_LEN, STRING_SIZE};

const ASCII_COUNT: i64 = 128;
/// Constants of at most this many bytes are compared inline, one word at a time.
const MAX_INLINE_COMPARE_BYTES: usize = 16;

/// Splits bytes into little-endian integers, each with its offset.
fn split_into_words(bytes: &[u8]) -> impl Iterator<Item = (usize, Value)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let log2_size = (bytes.len() - offset).checked_ilog2()?.min(3);
        let (size, ty) =
            (1 << log2_size, [Type::I8, Type::I16, Type::I32, Type::I64][log2_size as usize]);
        let mut word = [0; 8];
        word[..size].copy_from_slice(&bytes[offset..][..size]);
        offset += size;
        Some((offset - size, ty.const_int(i64::from_le_bytes(word))))
    })
}

impl IrBuilder<'_> {
    fn get_constant_text(&self, string: Operand) -> Option<&str> {
        string.string_constant.map(|id| &*self.context.program.strings[id])
    }

    fn get_short_constant_text(&self, string: Operand) -> Option<&str> {
        self.get_constant_text(string).filter(|text| text.len() <= MAX_INLINE_COMPARE_BYTES)
    }

    fn load_string_size(
        &self,
        string: Operand,
        offset: usize,
        measure_constant: fn(&str) -> usize,
    ) -> Value {
        match self.get_constant_text(string) {
            Some(text) => self.const_word(measure_constant(text) as i64),
            None => self.zext_to_word(self.load(
                Type::I32,
                self.offset_address(string.value, offset),
                MemoryRegion::StringHeader,
            )),
        }
    }

    pub fn load_byte_count(&self, string: Operand) -> Value {
        self.load_string_size(string, STRING_LEN, str::len)
    }

    pub fn load_char_count(&self, string: Operand) -> Value {
        self.load_string_size(string, STRING_CHARS, |text| text.chars().count())
    }

    fn load_string_data(&self, string: Operand) -> Value {
        self.load(
            Type::Ptr,
            self.offset_address(string.value, STRING_DATA),
            MemoryRegion::StringHeader,
        )
    }

    fn load_ascii_byte(&self, data: Value, index: Value) -> Value {
        let address = self.element_address(data, index, 1);
        self.zext_to_word(self.load_in_range(
            Type::I8,
            address,
            MemoryRegion::StringBytes,
            0..ASCII_COUNT,
        ))
    }

    /// Returns the length of an ASCII string and 0 for any other, so that one comparison checks
    /// both the encoding and the bounds.
    fn emit_ascii_len(&self, string: Operand) -> Value {
        let len = self.load_byte_count(string);
        self.select(self.icmp_eq(len, self.load_char_count(string)), len, self.const_word(0))
    }

    /// Loads code point `index` from the decoded window of `string`, or branches to `miss`.
    fn load_window_char(&self, string: Operand, index: Value, miss: BlockId) -> Value {
        let address = self.unary(UnaryOp::Reinterpret, string.value, Type::I64);
        let multiplier = self.const_word(char_window::HASH_MULTIPLIER.cast_signed());
        let hash = self.binary(BinaryOp::Mul, address, multiplier);
        let slot_index = self.and(
            self.binary(BinaryOp::Shr, hash, self.const_word(char_window::HASH_SHIFT.into())),
            self.const_word(char_window::SLOT_COUNT as i64 - 1),
        );
        let slots = Value::Address(Symbol::CharWindows);
        let slot = self.element_address(slots, slot_index, char_window::SLOT_SIZE);
        let load_field = |ty, offset| {
            self.load(ty, self.offset_address(slot, offset), MemoryRegion::StringCache)
        };
        let owner = load_field(Type::Ptr, char_window::SLOT_STRING);
        self.branch_very_likely(self.icmp_eq(owner, string.value), miss);
        let position = self.binary(
            BinaryOp::Sub,
            index,
            self.zext_to_word(load_field(Type::I32, char_window::SLOT_START)),
        );
        let len = self.zext_to_word(load_field(Type::I32, char_window::SLOT_LEN));
        self.branch_very_likely(self.icmp_ult(position, len), miss);
        let cells = load_field(Type::Ptr, char_window::SLOT_CELLS);
        let cell_address = self.element_address(cells, position, size_of::<u32>());
        let cell = self.load(Type::I32, cell_address, MemoryRegion::StringCache);
        self.and(self.zext_to_word(cell), self.const_word(char_window::CODE_MASK.into()))
    }

    fn emit_bytes_equal(&self, data: Value, text: &str) -> Operand {
        let matches = split_into_words(text.as_bytes()).map(|(offset, chunk)| {
            self.icmp_eq(
                self.load(chunk.ty(), self.offset_address(data, offset), MemoryRegion::StringBytes),
                chunk,
            )
        });
        Operand::bool(matches.fold(Type::Bool.const_int(1), |all, next| self.and(all, next)))
    }

    /// Extends `head` by `byte_count` bytes that contain `char_count` code points, and returns
    /// their address. Branches to `slow_path` unless `head` is uniquely owned and has enough
    /// capacity.
    fn emit_extend_in_place(
        &self,
        head: Operand,
        len: usize,
        char_count: usize,
        slow_path: BlockId,
    ) -> Value {
        let field = |offset| self.offset_address(head.value, offset);
        let (old_len, data) = (self.load_byte_count(head), self.load_string_data(head));
        let new_len = self.add_const(old_len, len as i64);
        let capacity =
            self.zext_to_word(self.load(Type::I32, field(STRING_CAP), MemoryRegion::StringCache));
        self.branch_very_likely(self.icmp_eq_const(self.load_refcount(head.value), 1), slow_path);
        self.branch_very_likely(self.not(self.icmp_ult(capacity, new_len)), slow_path);
        let new_chars = self.add_const(self.load_char_count(head), char_count as i64);
        self.store(self.trunc(new_len, Type::I32), field(STRING_LEN), MemoryRegion::StringHeader);
        self.store(
            self.trunc(new_chars, Type::I32),
            field(STRING_CHARS),
            MemoryRegion::StringHeader,
        );
        self.store(Type::I32.const_zero(), field(STRING_HASH), MemoryRegion::StringCache);
        self.element_address(data, old_len, 1)
    }
}

impl InstLowering<'_> {
    /// Lowers `StrCharAt` and `StrCharCodeAt`.
    pub fn lower_char_at(&self, builtin: Builtin, args: [Operand; 2]) -> Option<Operand> {
        let (string, index) = (args[0], args[1].value);
        self.emit_fast_path_with_fallback(builtin, &args, CallFrequency::Cold, |slow_path| {
            let data = self.load_string_data(string);
            let load_byte = |other| {
                self.branch_likely(self.icmp_ult(index, self.emit_ascii_len(string)), other);
                Operand::int(self.load_ascii_byte(data, index))
            };
            if self.get_constant_text(string).is_some_and(str::is_ascii) {
                return Some(load_byte(slow_path));
            }
            let load_cell = || Operand::int(self.load_window_char(string, index, slow_path));
            Some(self.emit_diamond(load_byte, load_cell))
        })
    }

    /// Lowers a search in a constant string to a lookup table from ASCII code to index.
    pub fn lower_index_of_char(&self, args: [Operand; 2]) -> Option<Operand> {
        let text =
            self.get_constant_text(args[0]).filter(|text| text.chars().count() <= i8::MAX as usize);
        let Some(text) = text else {
            return self.emit_builtin_call(Builtin::StrIndexOfChar, &args, CallFrequency::Normal);
        };
        let position = |char_code: u8| {
            text.chars()
                .position(|character| character == char::from(char_code))
                .map_or(u8::MAX, |index| index as u8)
        };
        let positions: Vec<u8> = (0..ASCII_COUNT as u8).map(position).collect();
        let table = self.define_data(positions, false);
        self.emit_fast_path_with_fallback(
            Builtin::StrIndexOfChar,
            &args,
            CallFrequency::Cold,
            |slow_path| {
                self.branch_very_likely(
                    self.icmp_ult(args[1].value, self.const_word(ASCII_COUNT)),
                    slow_path,
                );
                let actual = self.load(
                    Type::I8,
                    self.element_address(table, args[1].value, 1),
                    MemoryRegion::StringBytes,
                );
                Some(Operand::int(self.unary(UnaryOp::SignExtend, actual, Type::I64)))
            },
        )
    }

    pub fn lower_range_equal(&self, args: [Operand; 4]) -> Option<Operand> {
        let [string, start, end, other] = args;
        let Some(text) = self.get_short_constant_text(other).filter(|text| text.is_ascii()) else {
            return self.emit_builtin_call(Builtin::StrRangeEqual, &args, CallFrequency::Normal);
        };
        self.emit_fast_path_with_fallback(
            Builtin::StrRangeEqual,
            &args,
            CallFrequency::Normal,
            |slow_path| {
                let (data, len) = (self.load_string_data(string), self.emit_ascii_len(string));
                self.branch_very_likely(self.icmp_ult(start.value, len), slow_path);
                self.branch_very_likely(self.not(self.icmp_ult(len, end.value)), slow_path);
                self.branch_very_likely(self.icmp_ult(start.value, end.value), slow_path);
                let compare_bytes = |not_equal| {
                    self.branch_unweighted(
                        self.icmp_eq(self.add_const(start.value, text.len() as i64), end.value),
                        not_equal,
                    );
                    self.emit_bytes_equal(self.element_address(data, start.value, 1), text)
                };
                Some(self.emit_diamond(compare_bytes, || self.emit_constant(Const::Bool(false))))
            },
        )
    }

    /// Differing first bytes determine the result, because UTF-8 preserves code point order.
    pub fn lower_string_compare(&self, args: [Operand; 2]) -> Option<Operand> {
        self.emit_fast_path_with_fallback(
            Builtin::StrCompare,
            &args,
            CallFrequency::Normal,
            |slow_path| {
                let [left, right] = args.map(|string| {
                    match self.get_constant_text(string).and_then(|text| text.bytes().next()) {
                        Some(byte) => self.const_word(byte.into()),
                        None => {
                            self.branch_very_likely(
                                self.icmp_non_zero(self.load_byte_count(string)),
                                slow_path,
                            );
                            self.zext_to_word(self.load(
                                Type::I8,
                                self.load_string_data(string),
                                MemoryRegion::StringBytes,
                            ))
                        }
                    }
                });
                let difference = self.binary(BinaryOp::Sub, left, right);
                self.branch_likely(self.icmp_non_zero(difference), slow_path);
                Some(Operand::int(difference))
            },
        )
    }

    pub fn lower_string_to_char(&self, string: Operand) -> Option<Operand> {
        const MULTIPLE_CHARS: i64 = -2;
        self.emit_fast_path_with_fallback(
            Builtin::StrAsChar,
            &[string],
            CallFrequency::Cold,
            |slow_path| {
                let emit_single_byte_path = |other| {
                    self.branch_unweighted(
                        self.icmp_eq_const(self.load_byte_count(string), 1),
                        other,
                    );
                    Operand::int(
                        self.load_ascii_byte(self.load_string_data(string), self.const_word(0)),
                    )
                };
                Some(self.emit_diamond(emit_single_byte_path, || {
                    let char_count = self.load_char_count(string);
                    self.branch_very_likely(self.icmp_ne_const(char_count, 1), slow_path);
                    Operand::int(self.select(
                        self.icmp_non_zero(char_count),
                        self.const_word(MULTIPLE_CHARS),
                        self.const_word(-1),
                    ))
                }))
            },
        )
    }

    pub fn lower_char_to_string(&self, char_code: Operand) -> Option<Operand> {
        self.emit_fast_path_with_fallback(
            Builtin::CharToStr,
            &[char_code],
            CallFrequency::Cold,
            |slow_path| {
                let index = self.add_const(char_code.value, 1);
                self.branch_very_likely(
                    self.icmp_ult(index, self.const_word(ASCII_COUNT + 1)),
                    slow_path,
                );
                let table = Value::Address(Symbol::AsciiStrings);
                Some(Operand::object(self.element_address(table, index, STRING_SIZE)))
            },
        )
    }

    pub fn lower_append_char(&self, args: [Operand; 2]) -> Option<Operand> {
        let [head, tail] = args;
        if head.string_constant.is_some() {
            return self.emit_builtin_call(Builtin::AppendChar, &args, CallFrequency::Normal);
        }
        self.emit_fast_path_with_fallback(
            Builtin::AppendChar,
            &args,
            CallFrequency::Cold,
            |slow_path| {
                self.branch_very_likely(
                    self.icmp_ult(tail.value, self.const_word(ASCII_COUNT)),
                    slow_path,
                );
                self.store(
                    self.trunc(tail.value, Type::I8),
                    self.emit_extend_in_place(head, 1, 1, slow_path),
                    MemoryRegion::StringBytes,
                );
                Some(head)
            },
        )
    }

    pub fn lower_append(&self, args: [Operand; 2]) -> Option<Operand> {
        let [head, tail] = args;
        if head.string_constant.is_none() && tail.string_constant.is_none() {
            return self.emit_fast_path_with_fallback(
                Builtin::Append,
                &args,
                CallFrequency::Normal,
                |slow_path| {
                    self.branch_unweighted(
                        self.icmp_eq_const(self.load_byte_count(tail), 1),
                        slow_path,
                    );
                    let byte =
                        self.load(Type::I8, self.load_string_data(tail), MemoryRegion::StringBytes);
                    self.store(
                        byte,
                        self.emit_extend_in_place(head, 1, 1, slow_path),
                        MemoryRegion::StringBytes,
                    );
                    Some(head)
                },
            );
        }
        // Two bytes or fewer are typically an escape or a separator in a character loop.
        let Some(text) = self
            .get_constant_text(tail)
            .filter(|text| (1..=2).contains(&text.len()) && head.string_constant.is_none())
        else {
            return self.emit_builtin_call(Builtin::Append, &args, CallFrequency::Normal);
        };
        self.emit_fast_path_with_fallback(
            Builtin::Append,
            &args,
            CallFrequency::Cold,
            |slow_path| {
                let end =
                    self.emit_extend_in_place(head, text.len(), text.chars().count(), slow_path);
                for (offset, chunk) in split_into_words(text.as_bytes()) {
                    self.store(chunk, self.offset_address(end, offset), MemoryRegion::StringBytes);
                }
                Some(head)
            },
        )
    }

    pub fn lower_string_equal(&self, args: [Operand; 2]) -> Option<Operand> {
        let [left, right] = args;
        let constant = self.get_short_constant_text(right).map(|text| (left, text));
        let constant =
            constant.or_else(|| self.get_short_constant_text(left).map(|text| (right, text)));
        let compare_bytes = |not_equal| {
            self.branch_unweighted(
                self.icmp_eq(self.load_byte_count(left), self.load_byte_count(right)),
                not_equal,
            );
            let Some((string, text)) = constant else {
                return self.emit_fast_path_with_fallback(
                    Builtin::StrEqual,
                    &args,
                    CallFrequency::Normal,
                    |slow_path| {
                        self.branch_unweighted(self.icmp_eq(left.value, right.value), slow_path);
                        Some(self.emit_constant(Const::Bool(true)))
                    },
                );
            };
            self.convert_to_result(self.emit_bytes_equal(self.load_string_data(string), text))
        };
        self.emit_optional_diamond(compare_bytes, || {
            self.convert_to_result(self.emit_constant(Const::Bool(false)))
        })
    }
}
