//! Class ids, and the table of built-in classes from which every set of classes is derived.
//!
//! To add a library box, append a row. It needs no header flag.

use serde::{Deserialize, Serialize};

/// The class of a value: its tag if that is below `TAG_REF`, otherwise the class in its header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[repr(transparent)]
pub struct ClassId(pub u16);

/// The properties of a built-in class, as a bit set.
type ClassTraits = u8;
const NO_TRAITS: ClassTraits = 0;
/// The object is a `Native` with a Rust payload.
const NATIVE: ClassTraits = 1;
/// Inference tracks the values that the object holds.
const CONTAINER: ClassTraits = 1 << 1;
/// `weak` accepts the object.
const WEAK_TARGET: ClassTraits = 1 << 2;
const LIBRARY_BOX: ClassTraits = NATIVE | WEAK_TARGET;

macro_rules! builtin_classes {
    ($($(#[$doc:meta])* $class:ident = $id:literal $name:literal $traits:expr,)*) => {
        impl ClassId {
            $($(#[$doc])* pub const $class: ClassId = ClassId($id);)*

            /// Every built-in class, indexed by id.
            pub const BUILTIN: &[ClassId] = &[$(ClassId::$class),*];

            /// Returns the result of `type_name()`, or `None` for a user class.
            pub const fn builtin_name(self) -> Option<&'static str> {
                match self {
                    $(ClassId::$class => Some($name),)*
                    _ => None,
                }
            }

            const fn has_trait(self, class_trait: ClassTraits) -> bool {
                let traits = match self {
                    $(ClassId::$class => $traits,)*
                    _ => NO_TRAITS,
                };
                traits & class_trait != 0
            }
        }

        $(const _: () = assert!(ClassId::BUILTIN[$id].0 == $id, "ids must be consecutive");)*
    };
}

builtin_classes! {
    NULL = 0 "NullBox" NO_TRAITS,
    BOOL = 1 "BoolBox" NO_TRAITS,
    INT = 2 "IntegerBox" NO_TRAITS,
    FLOAT = 3 "FloatBox" NO_TRAITS,
    STRING = 4 "StringBox" NO_TRAITS,
    ARRAY = 5 "ArrayBox" CONTAINER | WEAK_TARGET,
    MAP = 6 "MapBox" CONTAINER | WEAK_TARGET,
    WEAK = 7 "WeakRef" CONTAINER,
    FUTURE = 8 "FutureBox" CONTAINER | NATIVE,
    ERROR = 9 "ErrorBox" LIBRARY_BOX,
    /// A thrown value with its stack trace. It is never visible to a program.
    RAISED_ERROR = 10 "RaisedError" NATIVE,
    CONSOLE = 11 "ConsoleBox" LIBRARY_BOX,
    MATH = 12 "MathBox" LIBRARY_BOX,
    FILE = 13 "FileBox" LIBRARY_BOX,
    PATH = 14 "PathBox" LIBRARY_BOX,
    TIME = 15 "TimeBox" LIBRARY_BOX,
    TIMER = 16 "TimerBox" LIBRARY_BOX,
    DATE_TIME = 17 "DateTimeBox" LIBRARY_BOX,
    RANDOM = 18 "RandomBox" LIBRARY_BOX,
    BUFFER = 19 "BufferBox" LIBRARY_BOX,
    REGEX = 20 "RegexBox" LIBRARY_BOX,
    JSON_DOC = 21 "JsonDocBox" LIBRARY_BOX,
    JSON_NODE = 22 "JsonNodeBox" LIBRARY_BOX,
    JSON = 23 "JSONBox" LIBRARY_BOX,
    /// An instance that a plugin owns.
    PLUGIN_INSTANCE = 24 "PluginInstance" LIBRARY_BOX,
    JSON_NUMBER = 25 "JsonNumberBox" LIBRARY_BOX,
    /// The position of a loop in a map. It is never visible to a source program.
    MAP_CURSOR = 26 "MapCursor" NATIVE,
    FILE_STAT = 27 "FileStatBox" LIBRARY_BOX,
    PROCESS = 28 "ProcessBox" LIBRARY_BOX,
    PROCESS_RESULT = 29 "ProcessResultBox" LIBRARY_BOX,
    CSV = 30 "CsvBox" LIBRARY_BOX,
    CHANNEL = 31 "Channel" CONTAINER | LIBRARY_BOX,
    TCP_LISTENER = 32 "TcpListenerBox" LIBRARY_BOX,
    TCP_STREAM = 33 "TcpStreamBox" LIBRARY_BOX,
    HTTP_SERVER = 34 "HttpServerBox" LIBRARY_BOX,
    HTTP_REQUEST = 35 "HttpRequestBox" LIBRARY_BOX,
    HTTP_RESPONSE = 36 "HttpResponseBox" LIBRARY_BOX,
}

/// The container classes in id order, padded with `NULL`, and their count.
const CONTAINER_TABLE: ([ClassId; ClassId::BUILTIN.len()], usize) = {
    let (mut classes, mut count, mut index) = ([ClassId::NULL; _], 0, 0);
    while index < ClassId::BUILTIN.len() {
        if ClassId::BUILTIN[index].has_trait(CONTAINER) {
            classes[count] = ClassId::BUILTIN[index];
            count += 1;
        }
        index += 1;
    }
    (classes, count)
};

impl ClassId {
    /// The first user class: the number of built-in classes, rounded up so that it rarely changes.
    pub const FIRST_USER: ClassId = ClassId(Self::BUILTIN.len().next_multiple_of(8) as u16);

    /// The built-in classes whose contents inference tracks, in id order.
    pub const CONTAINERS: &[ClassId] = CONTAINER_TABLE.0.split_at(CONTAINER_TABLE.1).0;

    /// Returns `true` for a built-in class whose state is a Rust value.
    pub const fn has_native_payload(self) -> bool {
        self.has_trait(NATIVE)
    }

    /// Returns the index into `ProgramMetadata::classes`, or `None` for a built-in class.
    pub const fn user_index(self) -> Option<usize> {
        (self.0 as usize).checked_sub(Self::FIRST_USER.0 as usize)
    }

    /// Returns `true` if `is(name)` holds for every value of this built-in class.
    ///
    /// An ErrorBox also matches its kind, so for `ERROR` a `false` result is inconclusive.
    pub fn builtin_has_type_name(self, name: &str) -> bool {
        let stem = name.strip_suffix("Box").unwrap_or(name);
        match self {
            Self::NULL => matches!(stem, "Void" | "Null"),
            Self::BOOL => stem == "Bool",
            Self::INT => matches!(stem, "Integer" | "Int" | "i64"),
            Self::FLOAT => stem == "Float",
            Self::STRING => stem == "String",
            Self::ARRAY => matches!(name, "ArrayBox" | "DirectArrayI64"),
            Self::FUTURE => stem == "Future",
            // No declared box can have the second name.
            Self::CHANNEL => matches!(name, "Channel" | "nyash.Channel"),
            Self::ERROR => stem == "Error" || name == "RuntimeError",
            _ => self.builtin_name() == Some(name),
        }
    }

    /// Returns `true` for a built-in class that `weak` accepts.
    pub const fn is_builtin_box(self) -> bool {
        self.has_trait(WEAK_TARGET)
    }
}
