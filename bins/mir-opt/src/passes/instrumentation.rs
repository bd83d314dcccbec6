//! The names of the passes, and the options that disable, print and verify them.

use std::fmt::{self, Display, Formatter};

use clap::ValueEnum;

/// A step between lowering and the final LIR, in order of first execution. `docs/passes.md`
/// describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Pass {
    Lower,
    SimplifyCfg,
    Ipcp,
    PruneEh,
    Speculation,
    Inline,
    Gvn,
    Dce,
    JumpThreading,
    ArraySroa,
    EscapeAnalysis,
    UnboxParams,
    RecursiveInline,
    InPlaceAppend,
    StackChecks,
    InlineRecords,
    NullFilledArrays,
    PartialInline,
    ArrayPresizing,
    LoopUnrolling,
    LoopPeeling,
    LoopVersioning,
    SwitchFormation,
    InPlaceUpdate,
    ErrorConventions,
    Refcount,
    BlockLayout,
}

impl Pass {
    /// Returns `true` if the pass also runs at `-O0`, and cannot be disabled.
    pub fn is_required(self) -> bool {
        matches!(
            self,
            Self::Lower
                | Self::SimplifyCfg
                | Self::PruneEh
                | Self::StackChecks
                | Self::ErrorConventions
                | Self::Refcount
                | Self::BlockLayout
        )
    }
}

impl Display for Pass {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().expect("every pass has a name").get_name())
    }
}

/// Receives a pass and the text of the function that it has just run on.
pub type DumpCallback<'a> = &'a mut dyn FnMut(Pass, &str);

/// Options for observing a compilation. The default changes nothing.
#[derive(Default)]
pub struct Instrumentation<'a> {
    /// The passes to skip. A required pass runs regardless.
    pub disabled_passes: &'a [Pass],
    /// The passes after each run of which `on_dump` is called.
    pub print_after: &'a [Pass],
    pub on_dump: Option<DumpCallback<'a>>,
    /// Whether to verify the function after each run of a pass, and panic if it is invalid.
    pub verify_each: bool,
    /// Whether to derive warnings from the inferred types.
    pub collects_warnings: bool,
}
