//! A session on a pseudo-terminal.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Child;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use rustix::pty::{self, OpenptFlags};

/// Only ends a test that would otherwise hang.
const OUTPUT_TIMEOUT: Duration = Duration::from_secs(120);
const PROMPT: &str = "ny> ";
const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";
const ARROW_UP: &str = "\x1b[A";

struct Terminal {
    child: Child,
    controller: File,
    output_bytes: Receiver<u8>,
}

impl Terminal {
    /// Starts `ny` with no arguments, and waits for its prompt.
    fn start_repl(directory: &Path) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let controller = File::from(pty::openpt(flags).unwrap());
        pty::unlockpt(&controller).unwrap();
        let device = pty::ioctl_tiocgptpeer(&controller, flags).unwrap();
        let [stdin, stdout] = [(); 2].map(|()| device.try_clone().unwrap());
        let mut command = crate::create_ny_command(directory);
        command.stdin(stdin).stdout(stdout).stderr(device);
        let acquire_terminal = || {
            rustix::process::setsid()?;
            Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
        };
        // SAFETY: the closure makes only system calls, which are async-signal-safe.
        let child = unsafe { command.pre_exec(acquire_terminal) }.spawn().unwrap();
        let (sender, output_bytes) = mpsc::channel();
        let reader = std::io::BufReader::new(controller.try_clone().unwrap());
        std::thread::spawn(move || {
            reader.bytes().map_while(Result::ok).try_for_each(|byte| sender.send(byte))
        });
        let terminal = Self { child, controller, output_bytes };
        terminal.wait_for_output(PROMPT);
        terminal
    }

    /// Consumes the output up to the end of `expected`.
    #[track_caller]
    fn wait_for_output(&self, expected: &str) {
        let mut output = Vec::new();
        while !output.ends_with(expected.as_bytes()) {
            let Ok(byte) = self.output_bytes.recv_timeout(OUTPUT_TIMEOUT) else {
                panic!("expected {expected:?} after {:?}", String::from_utf8_lossy(&output));
            };
            output.push(byte);
        }
    }

    /// Sends `keys`, and waits for each of `expected_outputs` in order.
    #[track_caller]
    fn send_keys(&mut self, keys: &str, expected_outputs: &[&str]) {
        self.controller.write_all(keys.as_bytes()).unwrap();
        for expected in expected_outputs {
            self.wait_for_output(expected);
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[test]
fn terminal_session_has_editing_completion_history_and_ctrl_c() {
    let directory = tempfile::tempdir().unwrap();
    let mut terminal = Terminal::start_repl(directory.path());
    terminal.send_keys("function quadruple(x) {\r\treturn x * 4\r}; 6 * 7\r", &["42\r\n", PROMPT]);
    terminal.send_keys("local total = quadr\t(25); total\r", &["100\r\n", PROMPT]);
    terminal.send_keys("total += 11; total\r", &["111\r\n", PROMPT]);
    terminal.send_keys(&format!("{ARROW_UP}\r"), &["122\r\n", PROMPT]);
    terminal.send_keys("total = [\r0", &["0"]);
    terminal.send_keys(CTRL_C, &["\n", PROMPT]);

    terminal.send_keys(
        "function spin(n) { if n > 0 { spin(n - 1); spin(n - 1) } }; 8 * 9\r",
        &["72\r\n", PROMPT],
    );
    for (code_before, code_after, error_kind) in [
        ("", "loop { try { loop { } } catch { } }", "Interrupted"),
        ("", "spin(99)", "Interrupted"),
        ("", "new TimeBox().sleep(1e9)", "Cancelled"),
        ("nowait TcpBox.listen(\"127.0.0.1\", 0).accept()", "", "Cancelled"),
    ] {
        let input = format!("total += 1; {code_before}; print(\"start\" + \"ed\"); {code_after}\r");
        terminal.send_keys(&input, &["started"]);
        terminal.send_keys(CTRL_C, &[&format!("error: {error_kind}"), PROMPT]);
    }
    terminal.send_keys("total\r", &["126\r\n", PROMPT]);
    terminal.send_keys(CTRL_D, &[]);
    assert!(terminal.child.wait().unwrap().success());
    let history = fs::read_to_string(directory.path().join("nyash/history")).unwrap();
    assert!(history.contains("local total = quadruple(25)"), "{history}");
}
