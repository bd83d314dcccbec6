//! Operating-system interfaces that the runtime and the tools share: blocking I/O on inherited
//! descriptors, atomic file replacement, child processes, resource limits, and lossless conversion of
//! OS strings.

mod atomic_file;
mod blocking;
mod child;
mod file_buffer;
mod fork;
mod interrupt;
mod limits;
mod os_string;
mod process_handle;
mod signal_deferral;
mod signal_forwarding;
mod termination;

pub use atomic_file::{close_file, replace_file, replace_file_with_copy};
pub use blocking::{Blocking, PollRequest, open_stderr, open_stdin, open_stdout, set_nonblocking};
pub use child::{Child, InputPipe, OutputPipe};
pub use file_buffer::FileBuffer;
pub use fork::ForkedChild;
pub use interrupt::{
    install_interrupt_handler, is_interrupted, reset_interrupt, set_interrupted,
    sleep_interruptibly, take_pending_interrupt,
};
pub use limits::{
    fit_stack_size, get_available_memory, get_descriptor_limit, has_address_space_limit,
    ignore_file_size_signal, limit_malloc_arenas,
};
pub use os_string::{decode_os_string, encode_os_string};
pub use signal_deferral::SignalDeferralGuard;
