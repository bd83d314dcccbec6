//! LIR values as NIR values, with conversions between representations and type tests.
//!
//! Invariant: a `Dyn` is two SSA scalars, never an aggregate or a memory location.

use super::ir_builder::IrBuilder;
use crate::ir::{BlockId, MemoryRegion, Symbol, Type, UnaryOp, Value};
use ny_lir::{AliasClass, Const, Repr, StringId, TagSet, ValueInfo, ValueTest};
use nyrt::layout::{ClassId, FINALISED, HEADER_CLASS, HEADER_FLAGS};
use nyrt::layout::{TAG_BOOL, TAG_FLOAT, TAG_INT, TAG_NULL, TAG_REF};
use smallvec::SmallVec;

pub type Scalars = SmallVec<Value, 8>;

#[derive(Clone, Copy)]
pub struct Operand {
    pub repr: Repr,
    pub possible_tags: TagSet,
    /// For a `Dyn`, the payload.
    pub value: Value,
    /// `Some` if and only if `repr` is `Dyn`.
    pub tag: Option<Value>,
    /// `Some` for a string constant.
    pub string_constant: Option<StringId>,
    /// As in [`ValueInfo`].
    pub class: Option<ClassId>,
    pub alias_class: Option<AliasClass>,
}

impl Operand {
    /// `repr` must not be `Dyn`.
    pub fn new(repr: Repr, value: Value) -> Self {
        let tags = match repr {
            Repr::Bool => TagSet::BOOL,
            Repr::Int | Repr::Char => TagSet::INT,
            Repr::Float => TagSet::FLOAT,
            Repr::Ref | Repr::Dyn => TagSet::NULL.union(TagSet::OBJECT),
        };
        Operand {
            repr,
            possible_tags: tags,
            value,
            tag: None,
            string_constant: None,
            class: None,
            alias_class: None,
        }
    }

    pub fn int(value: Value) -> Self {
        Self::new(Repr::Int, value)
    }

    pub fn bool(value: Value) -> Self {
        Self::new(Repr::Bool, value)
    }

    pub fn float(value: Value) -> Self {
        Self::new(Repr::Float, value)
    }

    pub fn object(pointer: Value) -> Self {
        Self::new(Repr::Ref, pointer).with_tags(TagSet::OBJECT)
    }

    pub fn tagged(payload: Value, tag: Value) -> Self {
        Operand { possible_tags: TagSet::ANY, tag: Some(tag), ..Self::new(Repr::Dyn, payload) }
    }

    /// Sets the possible tags of a `Ref` or `Dyn`. A scalar's representation determines its tag.
    pub fn with_tags(self, tags: TagSet) -> Self {
        match self.repr {
            Repr::Dyn => Operand { possible_tags: tags, ..self },
            Repr::Ref => Operand {
                possible_tags: tags.intersection(TagSet::NULL.union(TagSet::OBJECT)),
                ..self
            },
            _ => self,
        }
    }

    pub fn with_type_info(self, info: ValueInfo) -> Self {
        Operand { class: info.class, alias_class: info.alias_class, ..self.with_tags(info.tags) }
    }

    pub fn may_be(self, tags: TagSet) -> bool {
        self.possible_tags.intersects(tags)
    }

    /// Returns the arguments that pass this operand to a Nyash function.
    pub fn scalars(self) -> impl Iterator<Item = Value> {
        std::iter::once(self.value).chain(self.tag)
    }
}

const TAG_SETS: [(u64, TagSet); 5] = [
    (TAG_NULL, TagSet::NULL),
    (TAG_BOOL, TagSet::BOOL),
    (TAG_INT, TagSet::INT),
    (TAG_FLOAT, TagSet::FLOAT),
    (TAG_REF, TagSet::OBJECT),
];

impl IrBuilder<'_> {
    /// Appends the parameters that receive an operand of `repr` to `block`.
    pub fn append_operand_param(&self, block: BlockId, repr: Repr) -> Operand {
        let value = self.append_block_param(block, Type::from_repr(repr));
        match repr {
            Repr::Dyn => Operand::tagged(value, self.append_block_param(block, Type::I64)),
            _ => Operand::new(repr, value),
        }
    }

    /// Returns `constant` in its natural representation.
    pub fn emit_constant(&self, constant: Const) -> Operand {
        match constant {
            Const::Null => Operand::new(Repr::Ref, Type::Ptr.const_zero()).with_tags(TagSet::NULL),
            Const::Bool(value) => Operand::bool(Type::Bool.const_int(value.into())),
            Const::Int(value) => Operand::int(self.const_word(value)),
            Const::Float(bits) => self.decode_payload(self.const_word(bits as i64), Repr::Float),
            Const::Char(code) => Operand::new(Repr::Char, self.const_word(code)),
            Const::Str(id) => Operand {
                string_constant: Some(id),
                ..Operand::object(Value::Address(Symbol::String(id))).with_tags(TagSet::STRING)
            },
            Const::Static(class) => Operand::object(Value::Address(Symbol::StaticInstance(class)))
                .with_tags(TagSet::BOX),
        }
    }

    pub fn emit_payload(&self, operand: Operand) -> Value {
        self.convert_to_word(operand.value)
    }

    /// Returns the bits of `scalar`, zero-extended to a word.
    pub fn convert_to_word(&self, scalar: Value) -> Value {
        match scalar.ty() {
            Type::I64 => scalar,
            Type::F64 | Type::Ptr => self.unary(UnaryOp::Reinterpret, scalar, Type::I64),
            Type::Bool | Type::I8 | Type::I16 | Type::I32 => self.zext_to_word(scalar),
        }
    }

    pub fn emit_tag(&self, operand: Operand) -> Value {
        match (
            TAG_SETS.iter().find(|(_, tags)| operand.possible_tags.is_subset_of(*tags)),
            operand.tag,
        ) {
            (Some(&(only_tag, _)), _) => self.const_word(only_tag as i64),
            (None, Some(tag)) => tag,
            (None, None) => self.select(
                self.icmp_non_zero(operand.value),
                self.const_word(TAG_REF as i64),
                self.const_word(TAG_NULL as i64),
            ),
        }
    }

    /// Returns the operand whose payload is `word`. `repr` must not be `Dyn`.
    pub fn decode_payload(&self, word: Value, repr: Repr) -> Operand {
        let value = match repr {
            Repr::Bool => self.icmp_non_zero(word),
            Repr::Int | Repr::Char | Repr::Dyn => word,
            Repr::Float | Repr::Ref => {
                self.unary(UnaryOp::Reinterpret, word, Type::from_repr(repr))
            }
        };
        Operand::new(repr, value)
    }

    /// Converts `operand` to `repr` without a type check.
    pub fn convert_repr(&self, operand: Operand, repr: Repr) -> Operand {
        let converted = match repr {
            _ if repr == operand.repr => return operand,
            Repr::Dyn => Operand::tagged(self.emit_payload(operand), self.emit_tag(operand)),
            _ => self.decode_payload(self.emit_payload(operand), repr),
        };
        Operand {
            string_constant: operand.string_constant,
            ..converted.with_tags(operand.possible_tags.intersection(converted.possible_tags))
        }
    }

    pub fn emit_pointer(&self, operand: Operand) -> Value {
        self.convert_repr(operand, Repr::Ref).value
    }

    pub fn emit_tag_test(&self, operand: Operand, tag: u64) -> Value {
        let expected = TAG_SETS[tag as usize].1;
        match operand.tag {
            _ if !operand.may_be(expected) => Type::Bool.const_int(0),
            _ if operand.possible_tags.is_subset_of(expected) => Type::Bool.const_int(1),
            Some(actual) => self.icmp_eq_const(actual, tag),
            None if tag == TAG_REF => self.icmp_non_zero(operand.value),
            None => self.icmp_eq(operand.value, Type::Ptr.const_zero()),
        }
    }

    pub fn load_class_id(&self, object: Value) -> Value {
        self.load(Type::I16, self.offset_address(object, HEADER_CLASS), MemoryRegion::ClassAndFlags)
    }

    pub fn emit_class_of(&self, operand: Operand) -> Operand {
        let load_object_class = || match operand.may_be(TagSet::BOX) {
            true => Operand::int(self.zext_to_word(self.load_class_id(self.emit_pointer(operand)))),
            false => Operand::int(self.const_word(ClassId::STRING.0.into())),
        };
        if operand.possible_tags.is_subset_of(TagSet::OBJECT) {
            return load_object_class();
        }
        // The class id of strings equals `TAG_REF`, so the tag is the class id of every non-box.
        const { assert!(ClassId::STRING.0 as u64 == TAG_REF) };
        if !operand.may_be(TagSet::BOX) {
            return Operand::int(self.emit_tag(operand));
        }
        self.emit_diamond(
            |scalar| {
                self.branch_likely(self.emit_tag_test(operand, TAG_REF), scalar);
                load_object_class()
            },
            || {
                Operand::int(if operand.repr == Repr::Ref {
                    self.const_word(TAG_NULL as i64)
                } else {
                    self.emit_tag(operand)
                })
            },
        )
    }

    /// Splits `test` into a condition that does not load the class id, and the class id that the
    /// header must contain, if any.
    fn split_test(&self, operand: Operand, test: ValueTest) -> (Value, Option<ClassId>) {
        let condition = match test {
            ValueTest::Object => self.emit_tag_test(operand, TAG_REF),
            ValueTest::Number => self
                .or(self.emit_tag_test(operand, TAG_INT), self.emit_tag_test(operand, TAG_FLOAT)),
            ValueTest::Alive => {
                let flags = self.load(
                    Type::I8,
                    self.offset_address(self.emit_pointer(operand), HEADER_FLAGS),
                    MemoryRegion::ClassAndFlags,
                );
                self.icmp_eq_const(self.and(flags, Type::I8.const_int(FINALISED.into())), 0)
            }
            ValueTest::Class(class) if class < ClassId::STRING => {
                self.emit_tag_test(operand, class.0.into())
            }
            ValueTest::Class(ClassId::STRING) if !operand.may_be(TagSet::BOX) => {
                self.emit_tag_test(operand, TAG_REF)
            }
            ValueTest::Class(class)
                if operand.may_be(if class == ClassId::STRING {
                    TagSet::STRING
                } else {
                    TagSet::BOX
                }) =>
            {
                return (self.emit_tag_test(operand, TAG_REF), Some(class));
            }
            ValueTest::Class(_) => Type::Bool.const_int(0),
        };
        (condition, None)
    }

    pub fn emit_value_test(&self, operand: Operand, test: ValueTest) -> Operand {
        let (condition, class) = self.split_test(operand, test);
        let Some(class) = class else { return Operand::bool(condition) };
        let has_class = || {
            Operand::bool(
                self.icmp_eq_const(self.load_class_id(self.emit_pointer(operand)), class.0.into()),
            )
        };
        if operand.possible_tags.is_subset_of(TagSet::OBJECT) {
            return has_class();
        }
        self.emit_diamond(
            |scalar| {
                self.branch_unweighted(condition, scalar);
                has_class()
            },
            || self.emit_constant(Const::Bool(false)),
        )
    }

    pub fn branch_on_value_test(&self, operand: Operand, test: ValueTest, otherwise: BlockId) {
        let (condition, class) = self.split_test(operand, test);
        self.branch_very_likely(condition, otherwise);
        if let Some(class) = class {
            self.branch_very_likely(
                self.icmp_eq_const(self.load_class_id(self.emit_pointer(operand)), class.0.into()),
                otherwise,
            );
        }
    }
}
