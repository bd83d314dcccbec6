//! Facts that follow from a constant or from a value's tags and class.

use nyrt::layout::ClassId;

use crate::{Const, Repr, TagSet, ValueInfo, ValueTest};

fn get_class_tags(class: ClassId) -> TagSet {
    match class {
        ClassId::NULL => TagSet::NULL,
        ClassId::BOOL => TagSet::BOOL,
        ClassId::INT => TagSet::INT,
        ClassId::FLOAT => TagSet::FLOAT,
        ClassId::STRING => TagSet::STRING,
        _ => TagSet::BOX,
    }
}

impl ValueInfo {
    pub fn exact_class(self) -> Option<ClassId> {
        let mut non_box_classes = ClassId::BUILTIN[..=ClassId::STRING.0.into()].iter().copied();
        match self.tags {
            TagSet::BOX => self.class,
            tags => non_box_classes.find(|&class| tags == get_class_tags(class)),
        }
    }

    /// Returns the tags that the value may have if `test` evaluates to `outcome`.
    pub fn narrow_tags(self, test: ValueTest, outcome: bool) -> TagSet {
        let (accepted_tags, is_exact) = match test {
            ValueTest::Class(class) => {
                let tags = get_class_tags(class);
                (tags, tags != TagSet::BOX || self.class == Some(class))
            }
            ValueTest::Object => (TagSet::OBJECT, true),
            ValueTest::Number => (TagSet::INT.union(TagSet::FLOAT), true),
            ValueTest::Alive => return self.tags,
        };
        match (outcome, is_exact) {
            (true, _) => self.tags.intersection(accepted_tags),
            (false, true) => TagSet(self.tags.0 & !accepted_tags.0),
            (false, false) => self.tags,
        }
    }

    pub fn evaluate_test(self, test: ValueTest) -> Option<bool> {
        let accepted_tags = match test {
            ValueTest::Class(expected) if get_class_tags(expected) != TagSet::BOX => {
                get_class_tags(expected)
            }
            ValueTest::Class(expected) => match self.class {
                Some(class) if class == expected => TagSet::BOX,
                None if self.tags.intersects(TagSet::BOX) => return None,
                _ => return Some(false),
            },
            ValueTest::Object => TagSet::OBJECT,
            ValueTest::Number => TagSet::INT.union(TagSet::FLOAT),
            ValueTest::Alive => return None,
        };
        let may_pass = self.tags.intersects(accepted_tags);
        (!may_pass || self.tags.is_subset_of(accepted_tags)).then_some(may_pass)
    }
}

impl Const {
    /// Returns the signed word that an Int, a Char or a Bool constant compares as.
    pub fn as_word(self) -> Option<i64> {
        match self {
            Self::Int(number) | Self::Char(number) => Some(number),
            Self::Bool(value) => Some(value.into()),
            _ => None,
        }
    }

    /// Returns the constant's unboxed representation and its tag.
    pub fn natural_repr(self) -> (Repr, TagSet) {
        match self {
            Self::Null => (Repr::Ref, TagSet::NULL),
            Self::Bool(_) => (Repr::Bool, TagSet::BOOL),
            Self::Int(_) => (Repr::Int, TagSet::INT),
            Self::Float(_) => (Repr::Float, TagSet::FLOAT),
            Self::Char(_) => (Repr::Char, TagSet::STRING),
            Self::Str(_) => (Repr::Ref, TagSet::STRING),
            Self::Static(_) => (Repr::Ref, TagSet::BOX),
        }
    }

    /// Returns the constant of representation `repr` whose bits are all zero.
    pub fn zero(repr: Repr) -> Self {
        match repr {
            Repr::Bool => Self::Bool(false),
            Repr::Int => Self::Int(0),
            Repr::Float => Self::Float(0),
            Repr::Char => Self::Char(0),
            Repr::Ref | Repr::Dyn => Self::Null,
        }
    }

    /// Returns `text` as a `Char` constant, if it has at most one code point.
    pub fn try_char_from_str(text: &str) -> Option<Self> {
        let mut chars = text.chars();
        let code = chars.next().map_or(-1, |first| i64::from(u32::from(first)));
        chars.next().is_none().then_some(Self::Char(code))
    }

    pub fn char_to_string(code: i64) -> String {
        u32::try_from(code).ok().and_then(char::from_u32).into_iter().collect()
    }
}
