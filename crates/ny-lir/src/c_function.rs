//! The representations of the operands and the result of [`Op::CallC`](crate::Op::CallC).

use mir_schema::mir::CType;

use crate::Repr;
use crate::id::define_id;

define_id!(
    /// An index into `ProgramMetadata::c_functions`.
    CFunctionId,
    "c"
);

impl Repr {
    /// A `bytes` operand is a String or a BufferBox. A `cstring` or a `pointer` is an address.
    pub const fn from_c_parameter(c_type: CType) -> Self {
        match c_type {
            CType::Bool => Self::Bool,
            CType::F32 | CType::F64 => Self::Float,
            CType::Bytes => Self::Ref,
            _ => Self::Int,
        }
    }

    /// A `cstring` result is a String or null. It is copied while the operands are alive, because it
    /// may point into one. An Int is the whole result register, of which only the bits of `c_type`
    /// are specified.
    pub const fn from_c_result(c_type: CType) -> Self {
        match c_type {
            CType::F32 | CType::F64 => Self::Float,
            CType::CString => Self::Ref,
            _ => Self::Int,
        }
    }
}
