//! Makes reference counting explicit. `docs/reference-counting.md` has a worked example.
//!
//! After Ullrich and de Moura, "Counting Immutable Beans", with one addition for mutable data: a
//! load is borrowed only while its slot cannot be overwritten.

mod borrow;
mod elision;
mod insert;
mod live_set;
mod params;
mod verify;

use ny_lir::cfg::{self, CfgInfo};
use ny_lir::properties::ResultKind;
use ny_lir::{FuncId, Function, Op, Repr, TagSet, Value};

pub use self::params::OwnedParams;
use crate::effects::EffectAnalysis;

/// The program-wide inputs of reference-count insertion.
pub struct RefcountContext<'a> {
    pub effects: &'a EffectAnalysis,
    pub owned_params: &'a OwnedParams,
    /// The program can observe when objects are freed, so no lifetime may be extended.
    pub exact_lifetimes: bool,
    /// Whether to verify the inserted counts along every path.
    pub should_verify: bool,
}

/// Returns `true` if `value` may be a pointer to an object.
fn may_be_object(function: &Function, value: Value) -> bool {
    let info = &function.values[value];
    matches!(info.repr, Repr::Ref | Repr::Dyn) && info.tags.intersects(TagSet::OBJECT)
}

/// Returns `true` if `op` returns an object without retaining it.
fn returns_borrowed(op: Op) -> bool {
    op.properties().result == ResultKind::Borrowed
}

impl RefcountContext<'_> {
    /// Inserts `Retain` and `Release` into function `id`. Its CFG must be normalised and its error
    /// convention assigned. Invalidates `cfg_info`.
    pub fn insert_refcounts(&self, id: FuncId, function: &mut Function, cfg_info: &CfgInfo) {
        let def_blocks = cfg::compute_def_blocks(&function.blocks, function.values.len());
        let ownership = borrow::infer_ownership(self, id, function, cfg_info, &def_blocks);
        insert::insert_retains_and_releases(self, function, cfg_info, &def_blocks, &ownership);
        if self.should_verify {
            verify::verify_refcounts(self, function, &ownership);
        }
        if !self.exact_lifetimes {
            elision::elide_refcounts(self, function);
        }
    }
}
