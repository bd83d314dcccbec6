//! Standard streams that are non-blocking, interactive, or also opened as files.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::toolchain::{APP_RUNNERS, Sandbox};

trials![
    writer_waits_for_a_full_nonblocking_stream,
    reader_waits_for_an_empty_nonblocking_stream,
    output_is_flushed_before_input_blocks,
    file_on_an_output_stream_preserves_order,
    invalid_utf8_error_names_its_line,
];

/// Gives a command time to reach the call that blocks. A slower command still passes.
const PEER_DELAY: Duration = Duration::from_millis(300);
const READ_TIMEOUT: Duration = Duration::from_secs(60);

fn create_shell_command(sandbox: &Sandbox, line: &str) -> Command {
    let mut command = sandbox.create_std_command("bash");
    command.args(["-c", line]);
    command
}

/// Runs `line` with a full non-blocking socket as standard output, and returns its status and output.
fn run_with_full_stdout(sandbox: &Sandbox, line: &str) -> (Option<i32>, String) {
    let (mut reader, mut writer) = UnixStream::pair().unwrap();
    writer.set_nonblocking(true).unwrap();
    while writer.write(&[0; 4096]).is_ok() {}
    let mut child =
        create_shell_command(sandbox, line).stdout(OwnedFd::from(writer)).spawn().unwrap();
    std::thread::sleep(PEER_DELAY);
    let mut text = String::new();
    reader.read_to_string(&mut text).unwrap();
    (child.wait().unwrap().code(), text.trim_start_matches('\0').into())
}

fn writer_waits_for_a_full_nonblocking_stream() {
    let sandbox = Sandbox::with_built_app(
        "if env.args().length() > 0 { console.error(\"first\") }\n\
         print(\"x\".repeat(1000000))\n\
         local file = new FileBox()\n\
         file.open(\"/dev/stdout\", \"w\")\n\
         file.write(\"y\".repeat(1000000))\n",
    );
    let expected = format!("{}\n{}", "x".repeat(1_000_000), "y".repeat(1_000_000));
    for runner in APP_RUNNERS {
        assert!(run_with_full_stdout(&sandbox, runner) == (Some(0), expected.clone()), "{runner}");
        let (status, text) = run_with_full_stdout(&sandbox, &format!("{runner} error 2>&1"));
        assert!(status == Some(0) && text == format!("[error] first\n{expected}"), "{runner}");
    }
    sandbox.write_file("bad.nyash", "print(");
    for (line, expected_status, expected_text) in [
        ("nyfront app.nyash --emit-mir-json -", 0, "schema_version"),
        ("ny --help", 0, "Usage"),
        ("ny run --absent 2>&1", 2, "--absent"),
        ("ny check bad.nyash 2>&1", 65, "bad.nyash:1:"),
    ] {
        let (status, text) = run_with_full_stdout(&sandbox, line);
        assert!(status == Some(expected_status) && text.contains(expected_text), "{line}: {text}");
    }
}

fn reader_waits_for_an_empty_nonblocking_stream() {
    let sandbox = Sandbox::with_built_app("print(console.readLine() + console.readAll())\n");
    sandbox.write_file("hello.nyash", "print(\"ab\")");
    let mir = sandbox.run_shell("nyfront hello.nyash --emit-mir-json -").stdout;
    let [vm_runner, native_runner] = APP_RUNNERS;
    for (line, input) in [
        (vm_runner, "a\nb"),
        (native_runner, "a\nb"),
        ("ny run -", "print(\"ab\")"),
        ("mir-vm --in -", &mir),
    ] {
        let (reader, mut writer) = UnixStream::pair().unwrap();
        reader.set_nonblocking(true).unwrap();
        let child = create_shell_command(&sandbox, line)
            .stdin(OwnedFd::from(reader))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        for part in <[&str; 2]>::from(input.split_at(2)) {
            std::thread::sleep(PEER_DELAY);
            writer.write_all(part.as_bytes()).unwrap();
        }
        drop(writer);
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stdout == b"ab\n", "{line}: {output:?}");
    }
}

fn output_is_flushed_before_input_blocks() {
    let sandbox = Sandbox::with_built_app(
        "print(\"console?\")\n\
         print(console.readLine() + \" file?\")\n\
         local file = new FileBox()\n\
         file.open(\"/dev/stdin\")\n\
         print(file.readLine() + \" fifo?\")\n\
         print(env.file.read(\"fifo\"))\n",
    );
    sandbox.run_shell("mkfifo fifo").assert_status(0);
    for runner in APP_RUNNERS {
        let (reader, writer) = UnixStream::pair().unwrap();
        reader.set_read_timeout(Some(READ_TIMEOUT)).unwrap();
        let mut child = create_shell_command(&sandbox, runner)
            .stdin(Stdio::piped())
            .stdout(OwnedFd::from(writer))
            .spawn()
            .unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let mut lines = BufReader::new(reader).lines().map(Result::unwrap);
        assert_eq!(lines.next().unwrap(), "console?");
        stdin.write_all(b"one\n").unwrap();
        assert_eq!(lines.next().unwrap(), "one file?");
        stdin.write_all(b"two\n").unwrap();
        assert_eq!(lines.next().unwrap(), "two fifo?");
        std::fs::write(sandbox.path("fifo"), "three").unwrap();
        assert_eq!(lines.next().unwrap(), "three");
        assert!(child.wait().unwrap().success());
    }
}

fn file_on_an_output_stream_preserves_order() {
    let sandbox = Sandbox::with_built_app(
        "local file = new FileBox()\n\
         print(1)\n\
         file.open(env.args()[0], env.args()[1])\n\
         file.write(\"2\\n\")\n\
         print(3)\n\
         file.write(\"4\\n\")\n\
         file.close()\n\
         print(5)\n",
    );
    for runner in APP_RUNNERS {
        for arguments in ["/dev/stdout w", "/dev/stdout a", "/dev/fd/1 rw", "/dev/stderr w"] {
            for redirection in ["2>&1 | cat", "> log 2>&1; cat log"] {
                sandbox
                    .run_shell(&format!("{{ echo 0; {runner} {arguments}; }} {redirection}"))
                    .assert_stdout("0\n1\n2\n3\n4\n5\n");
            }
        }
    }
}

fn invalid_utf8_error_names_its_line() {
    let sandbox = Sandbox::with_built_app(
        "local file = new FileBox()\n\
         function report(action) { action() catch (IOError e) { print(e.message()) } }\n\
         file.open(\"data\")\n\
         loop i in 0..2 { report(fn() { loop file.readLine() != null {} }) }\n\
         file.open(\"data\")\n\
         file.readLine()\n\
         report(fn() { file.read() })\n\
         report(fn() { loop console.readLine() != null {} })\n",
    );
    sandbox.write_file("data", [&b"valid\n".repeat(20_000)[..], b"\xe9\n\n\xff"].concat());
    for runner in APP_RUNNERS {
        sandbox.run_shell(&format!("{runner} < data")).assert_status(0).assert_stdout(
            "cannot read `data`: line 20001 is not UTF-8 text\n\
             cannot read `data`: line 20003 is not UTF-8 text\n\
             cannot read `data`: line 20001 is not UTF-8 text\n\
             cannot read standard input: line 20001 is not UTF-8 text\n",
        );
    }
}
