//! The kinds of run-time error.

use serde::{Deserialize, Serialize};

macro_rules! define_error_kinds {
    ($($kind:ident)*) => {
        /// The `kind()` of an ErrorBox that the runtime or a MIR `raise` creates.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum ErrorKind {
            $($kind),*
        }

        impl ErrorKind {
            /// Every kind, in declaration order.
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => stringify!($kind)),*
                }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|kind| kind.name() == name)
            }
        }
    };
}

define_error_kinds! {
    TypeError NameError IndexError ValueError ArithmeticError StateError IOError StackOverflow Panic
    ContractError Cancelled TimeoutError Deadlock
}
