//! Calls and their targets.

use ny_lir::FuncId;
use nyrt::abi;
use nyrt::builtins::Builtin;
use nyrt::layout::ClassId;

use super::{BlockId, MemoryRegion};

/// A call may read any memory. The operands and results of its instruction are its signature.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub callee: Callee,
    pub frequency: CallFrequency,
    pub written_region: MemoryRegion,
    /// The arrays that the callee writes in addition to `written_region`.
    pub written_arrays: Option<MemoryRegion>,
    /// The block that a forced unwind out of the callee enters.
    pub landing_pad: Option<BlockId>,
}

impl Call {
    /// Returns a call of `callee` that may write any memory.
    pub fn new(callee: Callee) -> Self {
        Self {
            callee,
            frequency: CallFrequency::Normal,
            written_region: MemoryRegion::AllMemory,
            written_arrays: None,
            landing_pad: None,
        }
    }
}

/// The expected frequency of a call, relative to the surrounding code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CallFrequency {
    Normal,
    /// The call should not be inlined, or cost the caller any registers.
    Cold,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Function(FuncId),
    Runtime(RuntimeFunction),
    Helper(Helper),
    /// The C function, which may be variadic, whose address is operand 0. It has one result.
    CFunction,
}

macro_rules! define_runtime_functions {
    ($($variant:ident = $symbol:ident,)*) => {
        /// A function of `nyrt` with the C calling convention.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum RuntimeFunction {
            Builtin(Builtin),
            $($variant,)*
        }

        impl RuntimeFunction {
            pub fn symbol(self) -> &'static str {
                match self {
                    Self::Builtin(builtin) => builtin.signature().symbol,
                    $(Self::$variant => stringify!($symbol),)*
                }
            }

            /// Returns the function's address in this process.
            #[inline]
            pub fn address(self) -> *const () {
                match self {
                    Self::Builtin(builtin) => builtin.address(),
                    $(Self::$variant => abi::$symbol as *const (),)*
                }
            }
        }
    };
}

define_runtime_functions! {
    Alloc = ny_alloc,
    Free = ny_free,
    Fault = ny_fault,
    DivisionByZero = ny_division_by_zero,
    StackOverflow = ny_stack_overflow,
    Trace = ny_trace,
    LargeFrame = ny_large_frame,
}

/// A generated function that keeps its call sites small. `lower::lower_helper` returns its body.
/// No helper has a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Helper {
    /// Takes a pointer that may be null or, if `is_tagged`, a payload and a tag.
    Refcount { op: RefcountOp, is_tagged: bool },
    /// Takes a dead object and the recursion depth. For `None`, dispatches on the object's class.
    Free(Option<ClassId>),
    /// Raises an error and appends a source location to its stack trace. If `unwinds`, it then
    /// starts a forced unwind instead of returning.
    Raise { kind: RaiseKind, unwinds: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RefcountOp {
    Retain,
    Release,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RaiseKind {
    /// The error has been raised already.
    Pending,
    DivisionByZero,
    StackOverflow,
    /// Also takes an error template, and the payload and tag of the value that it describes.
    Template,
    /// Also takes an error template, which describes null.
    NullTemplate,
}

impl Helper {
    /// Returns a name for symbol tables and profiles.
    pub fn format_name(self) -> String {
        match self {
            Self::Refcount { op, is_tagged } => {
                let verb = if op == RefcountOp::Retain { "retain" } else { "release" };
                format!("ny.{verb}{}", if is_tagged { "_value" } else { "" })
            }
            Self::Free(None) => "ny.free".into(),
            Self::Free(Some(class)) => format!("ny.free.{}", class.0),
            Self::Raise { kind, unwinds } => {
                format!("ny.{}.{kind:?}", if unwinds { "abort" } else { "raise" })
            }
        }
    }
}
