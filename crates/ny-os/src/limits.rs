//! Adapts to the resource limits that `ulimit -v`, `-d`, `-f` and `-n` set.
//!
//! Invariant: raising a memory limit never shrinks a stack or the space left for the heap. A stack
//! therefore takes a fixed fraction of the available memory, never the largest size that fits.

use crate::signal_deferral::swap_signal_action;
use std::fs::File;
use std::io::Read;

/// Under a memory limit, a stack takes at most the available memory divided by this.
const STACK_SHARE_DIVISOR: usize = 10;
/// glibc reserves up to 128 MiB of address space for the arena of each thread.
const MIN_MEMORY_FOR_THREAD_ARENAS: usize = 2 << 30;
/// The indices in `/proc/self/statm` of the page counts that the limits apply to.
const ADDRESS_SPACE_FIELD: usize = 0;
const DATA_FIELD: usize = 5;

/// Returns the soft limits on the address space and on writable private memory, in bytes.
fn get_memory_limits() -> [Option<usize>; 2] {
    [libc::RLIMIT_AS, libc::RLIMIT_DATA].map(|resource| get_soft_limit(resource as _))
}

fn get_soft_limit(resource: u32) -> Option<usize> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `limit` is valid for writes.
    unsafe { libc::getrlimit(resource as _, &mut limit) };
    (limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur as usize)
}

/// Returns the number of descriptors that the process can have open.
pub fn get_descriptor_limit() -> usize {
    get_soft_limit(libc::RLIMIT_NOFILE as _).unwrap_or(usize::MAX)
}

/// Returns `true` if even an inaccessible mapping counts against a limit.
pub fn has_address_space_limit() -> bool {
    get_memory_limits()[0].is_some()
}

/// Returns the number of bytes that the process can still map, or `None` if there is no limit.
pub fn get_available_memory() -> Option<usize> {
    let limits = get_memory_limits();
    if limits == [None; 2] {
        return None;
    }
    // The file is seven decimal numbers. Without `/proc`, the usage counts as zero.
    let mut buffer = [0; 256];
    let length = File::open("/proc/self/statm").and_then(|mut file| file.read(&mut buffer));
    let usage = &buffer[..length.unwrap_or(0)];
    // SAFETY: `sysconf` has no preconditions.
    let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let get_used_bytes = |field| {
        let page_count = str::from_utf8(usage.split(|&byte| byte == b' ').nth(field)?).ok()?;
        Some(page_count.parse::<usize>().ok()? * page_size)
    };
    (limits.into_iter().zip([ADDRESS_SPACE_FIELD, DATA_FIELD]))
        .filter_map(|(limit, field)| {
            Some(limit?.saturating_sub(get_used_bytes(field).unwrap_or(0)))
        })
        .min()
}

/// Returns `preferred_size`, reduced to a stack's share of the available memory, but at least
/// `min_size`.
pub fn fit_stack_size(preferred_size: usize, min_size: usize) -> usize {
    let share = get_available_memory().map_or(usize::MAX, |bytes| bytes / STACK_SHARE_DIVISOR);
    preferred_size.min(share).max(min_size)
}

/// Makes all threads share one `malloc` arena if memory is scarce. Call it before spawning a thread.
pub fn limit_malloc_arenas() {
    if get_available_memory().is_some_and(|bytes| bytes < MIN_MEMORY_FOR_THREAD_ARENAS) {
        #[cfg(target_env = "gnu")]
        // SAFETY: this setting affects only where later blocks are allocated.
        unsafe {
            libc::mallopt(libc::M_ARENA_MAX, 1);
        }
    }
}

/// Makes a write beyond the file size limit fail with `EFBIG`, instead of killing the process.
///
/// It installs an empty handler, because a child process would inherit `SIG_IGN`.
pub fn ignore_file_size_signal() {
    extern "C" fn ignore_signal(_: libc::c_int) {}
    let mut action = swap_signal_action(libc::SIGXFSZ, None);
    if action.sa_sigaction == libc::SIG_DFL {
        action.sa_sigaction = ignore_signal as extern "C" fn(libc::c_int) as usize;
        action.sa_flags = libc::SA_RESTART;
        swap_signal_action(libc::SIGXFSZ, Some(&action));
    }
}
