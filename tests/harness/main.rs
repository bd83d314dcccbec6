//! Tests the toolchain through its real executables. `docs/testing.md` documents its usage.

use libtest_mimic::{Arguments, Trial};

/// One trial for each of these functions, named after its module.
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        pub fn collect_trials() -> Vec<libtest_mimic::Trial> {
            let module = module_path!().trim_start_matches("harness::");
            vec![$(crate::create_trial(format!("{module}/{}", stringify!($test)), $test)),*]
        }
    };
}

mod commands;
mod expectation;
mod failure_modes;
mod files_and_processes;
mod full_size;
mod jit;
mod manual;
mod memory;
mod network;
mod os_strings;
mod parity;
mod programs;
mod projects;
mod resource_limits;
mod standard_streams;
mod toolchain;

fn create_trial(name: String, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}

fn main() -> std::process::ExitCode {
    let arguments = Arguments::from_args();
    if !arguments.list {
        toolchain::tool_directory();
    }
    let groups = [
        parity::collect_trials(),
        programs::collect_trials(),
        manual::collect_trials(),
        commands::collect_trials(),
        failure_modes::collect_trials(),
        resource_limits::collect_trials(),
        standard_streams::collect_trials(),
        os_strings::collect_trials(),
        files_and_processes::collect_trials(),
        network::collect_trials(),
        projects::collect_trials(),
        jit::collect_trials(),
        memory::collect_trials(),
        full_size::collect_trials(),
    ];
    // The runner reports a failed assertion under the name of its trial.
    std::panic::set_hook(Box::new(|_| {}));
    libtest_mimic::run(&arguments, groups.into_iter().flatten().collect()).exit_code()
}
