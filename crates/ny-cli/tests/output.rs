//! Output files and temporary directories.

use std::fs::{self, Permissions};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;

use ny_cli::{self as cli, SignalSafeTempDir, Timings, write_executable, write_output};

#[test]
fn output_follows_links_and_keeps_permissions() {
    let directory = tempfile::tempdir().unwrap();
    let (link, target) = (directory.path().join("link"), directory.path().join("出力 file"));
    let mode = || fs::metadata(&target).unwrap().permissions().mode() & 0o777;
    symlink("出力 file", &link).unwrap();
    write_output(&link, "a long first text").unwrap();
    fs::set_permissions(&target, Permissions::from_mode(0o640)).unwrap();
    write_output(&link, "second").unwrap();
    assert_eq!((fs::read_to_string(&target).unwrap().as_str(), mode()), ("second", 0o640));
    write_executable(&link, "third").unwrap();
    assert_eq!(mode(), 0o750);
    assert!(link.is_symlink());
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 2);
}

#[test]
fn open_descriptor_is_appended_to() {
    let log = tempfile::NamedTempFile::new().unwrap();
    fs::write(&log, "earlier ").unwrap();
    write_output(format!("/dev/fd/{}", log.as_raw_fd()).as_ref(), "later").unwrap();
    assert_eq!(fs::read_to_string(&log).unwrap(), "earlier later");
}

#[test]
fn devices_are_not_replaced_and_write_errors_are_reported() {
    write_output(Path::new("/dev/null"), "text").unwrap();
    assert!(fs::metadata("/dev/null").unwrap().file_type().is_char_device());
    let error = write_output(Path::new("/dev/full"), "text").unwrap_err();
    assert_eq!(error.exit_status(), cli::EXIT_FAILURE);
    assert!(error.to_string().starts_with("cannot write /dev/full: No space"), "{error}");
}

#[test]
fn errors_include_the_invalid_path() {
    let directory = tempfile::tempdir().unwrap();
    let cyclic_link = directory.path().join("cyclic_link");
    symlink("cyclic_link", &cyclic_link).unwrap();
    for path in [directory.path(), &cyclic_link, &directory.path().join("absent/file")] {
        let name = path.to_str().unwrap();
        assert!(write_output(path, "text").unwrap_err().to_string().contains(name));
        let error = cli::read_mir(path).unwrap_err();
        assert!(error.exit_status() == cli::EXIT_INVALID_INPUT && error.to_string().contains(name));
    }
}

/// Re-runs itself as a child process, which the signal terminates.
#[test]
fn signal_leaves_no_temporary_files() {
    if std::env::var_os("SIGNALLED_CHILD").is_some() {
        let temp_dir = SignalSafeTempDir::new().unwrap();
        fs::write(temp_dir.path().join("file"), "text").unwrap();
        // SAFETY: `raise` has no preconditions.
        unsafe { libc::raise(libc::SIGTERM) };
        assert!(temp_dir.is_interrupted());
        return println!("deferred");
    }
    let directory = tempfile::tempdir().unwrap();
    let child = Command::new(std::env::current_exe().unwrap())
        .args(["signal_leaves_no_temporary_files", "--nocapture"])
        .env("SIGNALLED_CHILD", "1")
        .env("TMPDIR", directory.path())
        .output()
        .unwrap();
    assert_eq!(child.status.signal(), Some(libc::SIGTERM));
    assert!(String::from_utf8(child.stdout).unwrap().contains("deferred"));
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 0);
}

#[test]
fn timings_accumulate_per_stage() {
    let mut timings = Timings::new(true);
    for (stage, millis) in [("parse", 2), ("run", 10), ("parse", 1)] {
        timings.record_stage(stage, std::time::Duration::from_millis(millis));
    }
    let words = timings.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(words, "parse 3.00 ms run 10.00 ms total 13.00 ms");
}
