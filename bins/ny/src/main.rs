//! The `ny` executable.

#[global_allocator]
static ALLOCATOR: nyrt::process::PooledAllocator = nyrt::process::PooledAllocator;

nyrt::prepare_process_before_main!();

fn main() -> std::process::ExitCode {
    let completion = ny::run_command(std::env::args_os().collect());
    // The process is about to exit, and freeing a large program is slow.
    std::mem::forget(completion.vm_execution);
    completion.exit_code
}
