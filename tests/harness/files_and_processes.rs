//! What files and child processes guarantee when the program fails, is killed or has little memory.

use crate::toolchain::{APP_RUNNERS, Sandbox};

trials![
    buffered_writes_are_flushed_on_every_exit_path,
    a_signal_neither_loses_nor_repeats_buffered_writes,
    a_failed_flush_is_reported,
    a_failed_or_killed_replacement_keeps_the_old_file,
    a_termination_signal_interrupts_a_blocked_copy,
    large_files_are_streamed_in_constant_memory,
    a_termination_signal_reaches_the_child_group,
    exit_statuses_survive_an_ignored_sigchld,
    a_child_inherits_the_original_action_of_sigxfsz,
    a_timeout_ends_a_child_that_is_not_waited_for,
];

fn buffered_writes_are_flushed_on_every_exit_path() {
    let sandbox = Sandbox::with_built_app(
        r#"global file = new FileBox()
        local exit_path = env.args()[0]
        file.open("out", "w")
        file.write(exit_path)
        if exit_path == "exit" { exit(3) }
        if exit_path == "error" { panic("failure") }
        if exit_path == "memory" { print(new BufferBox(1 << 60).length()) }
        if exit_path == "pipe" { loop { print("line") } }"#,
    );
    for runner in APP_RUNNERS {
        for (exit_path, status) in
            [("return", 0), ("exit", 3), ("error", 70), ("memory", 70), ("pipe", 141)]
        {
            let command = format!("{runner} {exit_path} | true");
            sandbox.run_shell(&command).assert_status(status);
            assert_eq!(sandbox.read_file("out"), exit_path.as_bytes(), "{runner}");
        }
    }
}

fn a_signal_neither_loses_nor_repeats_buffered_writes() {
    // The files fill their buffers at different times, so a lost buffer changes only one line count.
    let sandbox = Sandbox::with_built_app(
        r#"local first = new FileBox(), second = new FileBox(), count = 0
        first.open("first", "w")
        second.open("second", "w")
        loop {
          first.write(f"{count}\n")
          second.write(f"+{count}\n")
          count += 1
        }"#,
    );
    for runner in APP_RUNNERS {
        for (signal, status) in [("INT", 130), ("TERM", 143), ("HUP", 129), ("USR1", 138)] {
            let command = format!(
                "rm -f first second; env --default-signal=INT {runner} &
                 until [ -s second ]; do sleep 0.01; done; kill -{signal} $!; wait $!"
            );
            sandbox.run_shell(&command).assert_status(status);
            let line_counts = ["first", "second"].map(|name| {
                let text = String::from_utf8(sandbox.read_file(name)).unwrap();
                let line_count = text.lines().count();
                assert!(text.lines().zip(0..).all(|(line, index)| line.parse() == Ok(index)));
                line_count
            });
            assert!(line_counts[0] - line_counts[1] <= 1, "{runner} {signal}: {line_counts:?}");
        }
    }
}

fn a_failed_flush_is_reported() {
    let sandbox = Sandbox::with_built_app(
        r#"global file = new FileBox()
        local action = env.args()[0]
        file.open("out", "w")
        file.write("x".repeat(2000))
        if action == "close" { file.close() catch (IOError e) { print(e.message()) } }
        if action == "write" {
          FileBox.stat("out")
          file.write("y") catch (IOError e) { print(e.message()) }
        }
        if action == "exit" { exit(0) }
        if action == "drop" {
          file = null
          FileBox.rename("out", "renamed")
        }"#,
    );
    let message = "cannot write to `out`: File too large";
    for runner in APP_RUNNERS {
        let run_action = |action| sandbox.run_shell(&format!("ulimit -f 1; {runner} {action}"));
        for action in ["close", "write"] {
            run_action(action)
                .assert_status(0)
                .assert_stdout_contains(message)
                .assert_stderr_empty();
        }
        for action in ["return", "exit", "drop"] {
            run_action(action).assert_status(70).assert_stderr_contains(message);
        }
        assert!(!sandbox.path("renamed").exists(), "{runner}");
    }
}

fn a_failed_or_killed_replacement_keeps_the_old_file() {
    const SIZE: usize = 2_000_000;
    let sandbox = Sandbox::with_built_app(&format!(
        r#"local content = "x".repeat({SIZE})
        loop {{
          FileBox.writeAll("data/file", content)
          FileBox.writeAll("started", "")
        }}"#
    ));
    for runner in APP_RUNNERS {
        sandbox.write_file("data/file", "old");
        sandbox
            .run_shell(&format!("ulimit -f 1; {runner}"))
            .assert_status(70)
            .assert_stderr_contains("cannot write to `data/file`: File too large");
        assert_eq!(sandbox.read_file("data/file"), b"old");
        for (signal, status) in [("TERM", 143), ("KILL", 137)] {
            assert_eq!(sandbox.list_directory("data"), ["file"]);
            let command = format!(
                "rm -f started; {runner} & until [ -e started ]; do sleep 0.01; done
                 kill -{signal} $!; wait $!"
            );
            sandbox.run_shell(&command).assert_status(status);
            assert_eq!(sandbox.read_file("data/file").len(), SIZE);
        }
        sandbox.run_shell("rm -f data/.tmp*").assert_status(0);
    }
}

fn a_termination_signal_interrupts_a_blocked_copy() {
    let sandbox = Sandbox::with_built_app(r#"FileBox.copy("fifo", "data/file")"#);
    sandbox.run_shell("mkfifo fifo").assert_status(0);
    for runner in APP_RUNNERS {
        sandbox.write_file("data/file", "old");
        let command = format!(
            "{runner} & exec 3> fifo; echo partial >&3
             until [ -s data/.tmp* ]; do sleep 0.01; done; kill $!; wait $!"
        );
        sandbox.run_shell(&command).assert_status(143);
        assert_eq!(sandbox.list_directory("data"), ["file"]);
        assert_eq!(sandbox.read_file("data/file"), b"old");
        let command = format!("{runner} & {{ echo one; sleep 0.05; echo two; }} > fifo; wait $!");
        sandbox.run_shell(&command).assert_status(0);
        assert_eq!(sandbox.read_file("data/file"), b"one\ntwo\n");
    }
}

fn large_files_are_streamed_in_constant_memory() {
    let sandbox = Sandbox::with_built_app(
        r#"function getPeakKilobytes() {
          return FileBox.readText("/proc/self/status").split("VmHWM:")[1].split("kB")[0].toInteger()
        }
        local initial_peak = getPeakKilobytes()
        FileBox.copy("input.csv", "copy.csv")
        local input = new FileBox(), output = new FileBox()
        input.open("copy.csv")
        output.open("chunks.csv", "w")
        loop {
          local chunk = input.readBuffer(3000)
          if chunk == null { break }
          output.write(chunk)
        }
        local csv = CsvBox.open("chunks.csv"), child = ProcessBox.spawn(["cat", "chunks.csv"])
        local row_count = 0, line_count = 0
        loop csv.next() != null { row_count += 1 }
        loop child.readLine() != null { line_count += 1 }
        local growth = getPeakKilobytes() - initial_peak
        print([row_count, line_count, child.wait(), growth < 24000 ? "small" : growth])"#,
    );
    sandbox.write_file("input.csv", format!("a,{}\n", "b".repeat(997)).repeat(48_000));
    for runner in APP_RUNNERS {
        sandbox.run_shell(runner).assert_status(0).assert_stdout("[48000, 48000, 0, small]\n");
    }
}

fn a_termination_signal_reaches_the_child_group() {
    let sandbox = Sandbox::with_built_app(
        r#"local child = ProcessBox.spawn(["sh", "-c", "sleep 600 & echo started; wait"])
        FileBox.writeAll(child.readLine(), "")
        child.wait()"#,
    );
    for runner in APP_RUNNERS {
        // The descendants inherit standard error, so this returns only once they have all ended.
        let command = format!(
            "rm -f started; {runner} & until [ -e started ]; do sleep 0.01; done; kill $!; wait $!"
        );
        sandbox.run_shell(&command).assert_status(143);
    }
}

fn exit_statuses_survive_an_ignored_sigchld() {
    let sandbox =
        Sandbox::with_built_app(r#"print(ProcessBox.run(["sh", "-c", "exit 3"]).status)"#);
    for runner in APP_RUNNERS {
        sandbox.run_shell(&format!("env --ignore-signal=CHLD {runner}")).assert_stdout("3\n");
    }
}

fn a_child_inherits_the_original_action_of_sigxfsz() {
    let sandbox = Sandbox::with_built_app(
        r#"FileBox.writeAll("replaced", "")
        print(ProcessBox.run(["sh", "-c", "ulimit -c 0; kill -XFSZ $$"]).status)"#,
    );
    for runner in APP_RUNNERS {
        sandbox.run_shell(runner).assert_stdout("153\n");
        sandbox.run_shell(&format!("env --ignore-signal=XFSZ {runner}")).assert_stdout("0\n");
    }
}

fn a_timeout_ends_a_child_that_is_not_waited_for() {
    let sandbox = Sandbox::with_built_app(
        r#"function spawnShell(script) {
          return ProcessBox.spawn(["sh", "-c", script], {timeoutMs: 1000})
        }
        local running = spawnShell("sleep 600 & wait"), exited = spawnShell("sleep 600 &")
        local finished = spawnShell("echo done"), freed_id = spawnShell("sleep 600").pid()
        loop id in [running.pid(), exited.pid(), finished.pid(), freed_id] {
          loop FileBox.exists(f"/proc/{id}") { new TimeBox().sleep(10) }
        }
        loop child in [running, exited, finished] {
          print([child.timedOut(), child.wait(), child.readLine()])
        }"#,
    );
    for runner in APP_RUNNERS {
        // The descendants inherit standard error, so this returns only once they have all ended.
        let expected = "[true, 137, null]\n[true, 0, null]\n[false, 0, done]\n";
        sandbox.run_shell(runner).assert_status(0).assert_stdout(expected);
    }
}
