//! Compiles programs that exist only in memory.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use mir_schema::mir::{Callee, Op};
use nyfront::{Compilation, FileSystem, Options};

use crate::{iter_operations, render_diagnostics, verify_compilation};

const WORKING_DIRECTORY: &str = "/in-memory";

struct MemoryFileSystem<'a> {
    files: HashMap<PathBuf, &'a str>,
}

impl FileSystem for MemoryFileSystem<'_> {
    fn read_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        Ok(self.files[&self.canonicalize_path(path)?].into())
    }

    fn is_file(&self, path: &Path) -> bool {
        self.canonicalize_path(path).is_ok()
    }

    fn is_directory(&self, path: &Path) -> bool {
        !self.is_file(path) && self.files.keys().any(|file| file.starts_with(path))
    }

    fn canonicalize_path(&self, path: &Path) -> io::Result<PathBuf> {
        let path = Path::new(WORKING_DIRECTORY).join(path);
        if self.files.contains_key(&path) { Ok(path) } else { Err(io::ErrorKind::NotFound.into()) }
    }

    fn get_working_directory(&self) -> io::Result<PathBuf> {
        Ok(WORKING_DIRECTORY.into())
    }
}

/// Compiles `main.nyash` in a file system that contains only `files`.
fn compile_in_memory(files: &[(&str, &str)]) -> Compilation {
    let files = files.iter().map(|&(name, text)| (Path::new(WORKING_DIRECTORY).join(name), text));
    let file_system = MemoryFileSystem { files: files.collect() };
    nyfront::compile_with_file_system(&file_system, Path::new("main.nyash"), &Options::default())
}

#[test]
fn sources_and_manifests_are_read_through_the_file_system() {
    let module = verify_compilation(compile_in_memory(&[
        ("main.nyash", "using package using sibling new CounterBox()"),
        ("sibling.nyash", ""),
        ("vendor/entry.hako", ""),
        (
            "hako.toml",
            "using.package = { path = 'vendor', main = 'entry.hako' }\nlibraries.demo.boxes = ['CounterBox']",
        ),
        ("nyash_box.toml", "CounterBox.type_id = 7"),
    ]));
    assert_eq!(module.files, ["main.nyash", "vendor/entry.hako", "sibling.nyash"]);
    assert_eq!(module.plugin_boxes[0].type_id, Some(7));
}

#[test]
fn file_system_errors_become_diagnostics() {
    assert!(render_diagnostics(&compile_in_memory(&[])).contains("cannot read `main.nyash`"));
}

#[test]
fn nearest_definition_wins_across_kinds() {
    const FUNCTION: &str = "function f() { }";
    const GLOBAL: &str = "global f = null";
    // The declarations of the root file, of its direct import, and of an indirect import.
    for (root, direct, indirect, expects_function) in [
        (FUNCTION, GLOBAL, "", true),
        (GLOBAL, FUNCTION, "", false),
        ("", FUNCTION, GLOBAL, true),
        ("", GLOBAL, FUNCTION, false),
        ("f = null", FUNCTION, "", false),
        ("function f() { } global f = null", "", "", false),
        ("function f(other_arity) { }", GLOBAL, "", false),
    ] {
        let module = verify_compilation(compile_in_memory(&[
            ("main.nyash", &format!("using direct\n{root}\nf()")),
            ("direct.nyash", &format!("using indirect\n{direct}")),
            ("indirect.nyash", indirect),
        ]));
        let calls_function = iter_operations(&module)
            .any(|op| matches!(op, Op::Call { callee: Callee::Global { .. }, .. }));
        assert_eq!(calls_function, expects_function, "{:?}", [root, direct, indirect]);
    }
}
