//! Specializations: copies of a function, one for each distinct key of its argument types.
//!
//! A key is coarser than the types, and each parameter of a specialization has the join of all the
//! arguments passed to it. Any assignment of calls to specializations is therefore sound, including
//! one that results from a hash collision.

use ny_lir::cfg::BlockId;
use ny_lir::id::{IdVec, define_id};

use super::classes::mask;
use super::ty::Ty;
use super::type_table::{AllocationSite, ObjectId, TypeTable, TypeVarId};
use crate::hir::{FnId, Function, Inst};

define_id!(SpecializationId, "specialization");

/// The maximum total size of the specializations of one function, in instructions.
const PER_FUNCTION_INST_BUDGET: usize = 2400;
const MIN_SPECIALIZATIONS: usize = 3;
const MAX_SPECIALIZATIONS: usize = 48;

/// Returns the maximum number of specializations of `function`.
pub fn get_specialization_limit(function: &Function) -> usize {
    (PER_FUNCTION_INST_BUDGET / function.inst_count).clamp(MIN_SPECIALIZATIONS, MAX_SPECIALIZATIONS)
}

/// The position of an instruction within its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InstLocation {
    pub block: BlockId,
    pub index: u32,
}

/// An instruction of a specialization.
#[derive(Clone, Copy)]
pub struct CallSite {
    pub caller: SpecializationId,
    pub location: InstLocation,
}

pub struct Specialization {
    pub function: FnId,
    pub inferred_types: InferredTypes,
    /// The type variables of the parameters follow this one.
    pub(super) result_var: TypeVarId,
    /// The hash of the first call's argument types, with each object identified by its allocating
    /// instruction. Never zero.
    pub(super) context_hash: u64,
    /// For a clone of a factory, the call site that it serves.
    pub(super) cloned_site: Option<AllocationSite>,
}

impl Specialization {
    pub(super) fn param_var(&self, index: usize) -> TypeVarId {
        (self.result_var.index() + 1 + index).into()
    }
}

/// The type of every operand and result in one specialization.
#[derive(Default)]
pub struct InferredTypes {
    /// For each reachable block: its parameters, then the operands and the result of each
    /// instruction up to the first that diverges, then the operands of its terminator.
    pub(super) types: Vec<Ty>,
    /// The index in `types` at which each block starts, or `None` if it is unreachable.
    pub(super) block_offsets: IdVec<BlockId, Option<u32>>,
}

/// An instruction with the types of its operands and result.
pub struct TypedInst<'a> {
    pub inst: &'a Inst,
    pub location: InstLocation,
    pub args: &'a [Ty],
    pub result: Ty,
}

impl InferredTypes {
    /// Starts loading the types into the cache, ahead of a traversal.
    pub fn prefetch(&self) {
        nyrt::prefetch::prefetch_slice(&self.types);
        nyrt::prefetch::prefetch_slice(&self.block_offsets.raw);
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.block_offsets[block].is_some()
    }

    /// Returns the types of the parameters of `block`, or an empty slice if it is unreachable.
    pub fn get_param_types(&self, function: &Function, block: BlockId) -> &[Ty] {
        self.block_offsets[block].map_or(&[], |start| {
            &self.types[start as usize..][..function.blocks[block].params.len()]
        })
    }

    /// Calls `visit` on each reachable instruction of `block`. Returns the types of the
    /// terminator's operands, or `None` if the terminator is unreachable.
    pub fn visit_insts<'a>(
        &'a self,
        function: &'a Function,
        block: BlockId,
        mut visit: impl FnMut(TypedInst<'a>),
    ) -> Option<&'a [Ty]> {
        let body = &function.blocks[block];
        let mut remaining = &self.types[self.block_offsets[block]? as usize + body.params.len()..];
        for (index, inst) in (0..).zip(&body.insts) {
            let (args, result) = (&remaining[..inst.args.len()], remaining[inst.args.len()]);
            visit(TypedInst { inst, location: InstLocation { block, index }, args, result });
            if result.is_never() {
                return None;
            }
            remaining = &remaining[args.len() + 1..];
        }
        Some(&remaining[..body.term.operands().len()])
    }
}

/// Hashes the keys of `args`, with `get_object_key` identifying abstract objects.
pub fn hash_argument_types(
    types: &TypeTable,
    args: &[Ty],
    get_object_key: impl Fn(ObjectId) -> u64,
) -> u64 {
    let keys = args.iter().map(|&arg| compute_argument_key(types, arg, &get_object_key));
    keys.fold(0, combine_hashes)
}

/// Omits the parts of `ty` that tend to grow during solving and are cheap to share: null in a
/// union with objects, and every object but the oldest.
fn compute_argument_key(
    types: &TypeTable,
    ty: Ty,
    get_object_key: impl Fn(ObjectId) -> u64,
) -> u64 {
    if ty.may_be(mask::SCALAR) {
        return if ty.may_be(mask::OBJECT) { 0 } else { ty.bits().into() };
    }
    match types.get_objects(ty).first() {
        Some(&oldest) => get_object_key(oldest).wrapping_add(1).rotate_left(32),
        None if ty == Ty::NULL || ty == Ty::CHAR => ty.bits().into(),
        None => {
            let bits = ty.widen_char_to_string().bits() & !mask::NULL;
            let opaque_ids = types.get_opaque_classes(ty).iter().map(|class| class.0.into());
            opaque_ids.fold(bits.into(), combine_hashes)
        }
    }
}

/// Mixes `site`, if there is one, into `hash`.
pub fn combine_with_site(hash: u64, site: Option<AllocationSite>) -> u64 {
    site.into_iter().flat_map(|site| [site.inst_hash, site.context_hash]).fold(hash, combine_hashes)
}

fn combine_hashes(hash: u64, part: u64) -> u64 {
    (hash.rotate_left(29) ^ part).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
