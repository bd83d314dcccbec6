//! Names compiled code for perf, which reads `/tmp/perf-PID.map`.

use std::fs::File;
use std::io::Write;
use std::{env, process};

pub struct PerfMap(File);

impl PerfMap {
    /// Creates the file if `NYASH_PERF_MAP` is set, or if the process runs under `perf record`, which
    /// sets `PERF_BUILDID_DIR`. Returns `None` otherwise, or if the file cannot be created.
    pub fn create_if_requested() -> Option<Self> {
        ["NYASH_PERF_MAP", "PERF_BUILDID_DIR"].into_iter().find_map(env::var_os)?;
        let path = format!("/tmp/perf-{}.map", process::id());
        // An earlier process with this id may have left a file. `create_new` follows no link.
        let _ = std::fs::remove_file(&path);
        File::create_new(path).ok().map(Self)
    }

    pub fn add_symbol(&mut self, address: usize, size: usize, name: &str) {
        let line = format!("{address:x} {size:x} {}\n", name.replace(char::is_control, "_"));
        // A profile without names is no reason to stop the program.
        let _ = self.0.write_all(line.as_bytes());
    }
}
