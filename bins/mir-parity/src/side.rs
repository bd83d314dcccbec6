//! A back end at an optimisation level.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Vm,
    Jit,
    Llvm,
}

impl Backend {
    pub fn name(self) -> &'static str {
        match self {
            Self::Vm => "vm",
            Self::Jit => "jit",
            Self::Llvm => "llvm",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Side {
    pub backend: Backend,
    pub is_optimised: bool,
}

impl Side {
    pub fn level_flag(self) -> &'static str {
        if self.is_optimised { "-O2" } else { "-O0" }
    }

    pub fn with_vm_backend(self) -> Self {
        Self { backend: Backend::Vm, ..self }
    }

    /// Returns the `NYASH_TIER_UP` value of each run of this side. A short program would never leave
    /// the interpreter, so the JIT runs once fully compiled, and once switching tiers at points that
    /// `seed` determines.
    pub fn list_tier_up_modes(self, seed: u64) -> Vec<Option<String>> {
        match self.backend {
            Backend::Jit => vec![Some("eager".into()), Some(format!("random:{seed}"))],
            Backend::Vm | Backend::Llvm => vec![None],
        }
    }
}

impl FromStr for Side {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, level) = text.split_once(':').unwrap_or((text, "O2"));
        let backend =
            [Backend::Vm, Backend::Jit, Backend::Llvm].into_iter().find(|it| it.name() == name);
        match (backend, level) {
            (Some(backend), "O0" | "O2") => Ok(Self { backend, is_optimised: level == "O2" }),
            _ => Err("expected vm, jit or llvm, optionally followed by :O0"),
        }
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.backend.name())?;
        f.write_str(if self.is_optimised { "" } else { ":O0" })
    }
}
