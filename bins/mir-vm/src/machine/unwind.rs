//! Finds the handler of a raised error, by walking the frames.

use nyrt::abi;
use nyrt::layout::Value;

use super::frame::{CallSite, FrameHeader};
use super::vm::Vm;
use super::{Fp, Pc};

/// Returns the instruction and frame at which to resume after the instruction at `pc` has raised:
/// an error handler, or else the `Halt` of the innermost host call. Adds each frame that it visits
/// to the error's stack trace.
///
/// # Safety
/// `fp` is the frame of the instruction at `pc`.
pub unsafe fn find_error_handler(vm: &Vm, mut pc: Pc, mut fp: Fp) -> (Pc, Fp) {
    let code_cache = vm.code_cache.borrow();
    while pc != vm.host_call.cast_const().cast() {
        if let Some((edge, entry)) = code_cache.find_error_edge(pc) {
            // SAFETY: bytecode runs on the thread that holds the runtime.
            unsafe { abi::ny_trace(edge.site.0) };
            if let Some(handler) = edge.handler {
                return (entry.wrapping_add(handler as usize), fp);
            }
        }
        // SAFETY: every frame other than a host frame was pushed by a call.
        let header = unsafe { *FrameHeader::of(fp) };
        (pc, fp) = (header.call.cast(), header.caller);
    }
    // SAFETY: the first two registers of a host frame hold the result.
    unsafe { *fp.cast() = Value::RAISED };
    (pc.wrapping_add(CallSite::UNITS), fp)
}
