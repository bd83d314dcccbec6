//! The names of the warnings, which are stable because programs and manifests silence them by name.

use serde::{Serialize, Serializer};

/// The `externcall` that stands for an expression which the front end has already reported. It
/// always raises, and the checker continues after it with a value of unknown type.
pub const UNKNOWN_VALUE_FUNCTION: &str = "<unknown value>";

macro_rules! lints {
    ($($variant:ident $name:literal $is_default:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Lint {
            $($variant,)*
        }

        impl Lint {
            pub const ALL: &[Lint] = &[$(Lint::$variant),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Lint::$variant => $name,)*
                }
            }

            /// Returns `true` if it means a probable bug, so that every command shows it.
            pub fn is_default(self) -> bool {
                match self {
                    $(Lint::$variant => $is_default,)*
                }
            }
        }
    };
}

lints! {
    AmbiguousMinus "ambiguous-minus" true,
    BitwisePrecedence "bitwise-precedence" true,
    ConstantCondition "constant-condition" true,
    DiscardedResult "discarded-result" true,
    DuplicateDeclaration "duplicate-declaration" true,
    DuplicateKey "duplicate-key" true,
    FailingOperation "failing-operation" true,
    GuardFallthrough "guard-fallthrough" true,
    ImpossibleComparison "impossible-comparison" true,
    InconsistentReturn "inconsistent-return" false,
    InvalidMain "invalid-main" true,
    LostWrite "lost-write" true,
    MissingInterpolation "missing-interpolation" true,
    MissingMethod "missing-method" true,
    MissingReturn "missing-return" true,
    MisspeltName "misspelt-name" true,
    NothingOverridden "nothing-overridden" true,
    OrAsDefault "or-as-default" true,
    PrivateAccess "private-access" true,
    ReadAfterMove "read-after-move" true,
    SelfAssignment "self-assignment" true,
    TypeMismatch "type-mismatch" true,
    UnknownEscape "unknown-escape" true,
    UnknownName "unknown-name" true,
    UnreachableCode "unreachable-code" false,
    UnsetField "unset-field" true,
    UnusedVariable "unused-variable" false,
    VoidResult "void-result" true,
}

impl Serialize for Lint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
