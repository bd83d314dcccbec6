//! Command-line flags, error reporting and the runtime cache.

use crate::{HELLO_SOURCE, TestProject, assert_contains_in_order, get_stderr, get_stdout};
use ny_cli::ToolMessage;
use std::assert_matches;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

#[test]
fn reads_stdin_and_writes_text_to_stdout() {
    let project = TestProject::new(HELLO_SOURCE);
    for (kind, expected) in [("llvm-ir", "i32 @ny_main()"), ("asm", "ny_main:")] {
        let mut command = project.create_mir_llvm_command();
        command
            .args(["--in", "-", "--out", "-", "--emit", kind])
            .write_stdin(project.read_file("app.json"));
        assert_contains_in_order(&get_stdout(&command.assert().success()), &[expected]);
    }
}

#[test]
fn failure_reports_cause_and_preserves_existing_output() {
    let project = TestProject::with_files(HELLO_SOURCE, &[("app", "old"), ("broken.json", "{")]);
    let assert_fails = |command: &mut assert_cmd::Command, status, cause| {
        assert_contains_in_order(&get_stderr(&command.assert().code(status)), &[cause]);
        assert_eq!(project.read_file("app"), b"old");
    };
    assert_fails(
        project.create_mir_llvm_command().args(["--in", "broken.json", "--out", "app"]),
        65,
        "broken.json",
    );
    assert_fails(&mut project.create_compile_command("app", &["--static"]), 2, "need --emit exe");
    assert_fails(
        &mut project.create_compile_command("app", &["--cpu", "abacus"]),
        2,
        "--cpu needs",
    );
    assert_fails(
        &mut project.create_compile_command("app", &["--emit", "exe", "--link-plugin", "app.json"]),
        65,
        "not a static library",
    );
    assert_fails(
        project.create_compile_command("app", &["--emit", "exe"]).env("PATH", "/nowhere"),
        70,
        "install a C compiler",
    );
}

#[test]
fn executable_for_native_cpu_runs() {
    TestProject::new(HELLO_SOURCE)
        .build_executable(&["--cpu", "native"])
        .run_executable(&[])
        .success()
        .stdout("hello\n");
}

#[test]
fn interrupted_link_removes_temporary_files() {
    let interrupting_cc = "#!/bin/sh\ntouch \"$TMPDIR/partial\"\nkill -INT \"$PPID\" $$\n";
    let project = TestProject::with_files(HELLO_SOURCE, &[("cc", interrupting_cc)]);
    fs::set_permissions(project.path("cc"), Permissions::from_mode(0o755)).unwrap();
    fs::create_dir(project.path("tmp")).unwrap();
    let path = format!("{}:{}", project.path("").display(), std::env::var("PATH").unwrap());
    project
        .create_compile_command("app", &["--emit", "exe"])
        .env("PATH", path)
        .env("TMPDIR", project.path("tmp"))
        .assert()
        .failure();
    assert_eq!(fs::read_dir(project.path("tmp")).unwrap().count(), 0);
    assert!(!project.path("app").exists());
}

#[test]
fn runtime_cache_is_private_and_rewritten_when_corrupt() {
    let project = TestProject::new(HELLO_SOURCE);
    let print_runtime = |variables: &[(&str, &str)]| {
        let mut command = project.create_mir_llvm_command();
        command.env_remove("HOME").env_remove("XDG_CACHE_HOME").arg("--print-runtime");
        command.envs(variables.iter().map(|&(name, directory)| (name, project.path(directory))));
        get_stdout(&command.assert().success()).trim_end().to_owned()
    };
    let archive = print_runtime(&[("HOME", "home")]);
    assert!(Path::new(&archive).starts_with(project.path("home/.cache/nyash")));
    let content = fs::read(&archive).unwrap();
    fs::write(&archive, "damaged").unwrap();
    assert_eq!(print_runtime(&[("HOME", "home")]), archive);
    assert!(fs::read(&archive).unwrap() == content);

    let without_home = print_runtime(&[("TMPDIR", "tmp")]);
    assert!(Path::new(&without_home).starts_with(project.path("tmp")));
    fs::set_permissions(project.path("home/.cache/nyash"), Permissions::from_mode(0o777)).unwrap();
    assert_eq!(print_runtime(&[("HOME", "home"), ("TMPDIR", "tmp")]), without_home);
}

#[test]
fn json_messages_report_remarks_progress_timings_and_errors() {
    let source = "local values = [1, \"a\", 2.5]\nloop i in 0..3 { print(values.get(i) + 1) }\n";
    let project = TestProject::new(source);
    let read_messages = |flags: &[&str], status: i32| -> Vec<ToolMessage> {
        let mut command = project.create_compile_command("app.o", flags);
        let stderr = get_stderr(&command.arg("--json-messages").assert().code(status));
        stderr.lines().filter_map(|line| ToolMessage::parse_line(line.as_bytes())).collect()
    };
    assert_matches!(
        &read_messages(&["--remarks", "--timings"], 0)[..],
        [
            ToolMessage::Remark { line: 2, .. },
            ..,
            ToolMessage::Timing { stage, nanoseconds: 1.. },
        ] if stage == "llvm codegen"
    );
    assert_eq!(
        read_messages(&[], 0),
        [0, 1].map(|completed_units| ToolMessage::Progress { completed_units, total_units: 1 })
    );
    // LLVM reports an unknown CPU through its fatal error handler.
    assert_matches!(
        &read_messages(&["--cpu", "abacus"], 2)[..],
        [ToolMessage::Error { message }] if message.starts_with("--cpu needs")
    );
}
