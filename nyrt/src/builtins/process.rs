//! ProcessBox: child processes.

mod launch;
mod wait;

use super::arguments::Data;
use super::os_call::raise_io_error;
use super::prelude::*;
use super::string::validate_count;
use crate::byte_buffer::Buffer;
use crate::input::{TextReader, check_string_length};
use crate::output;
use crate::suspension::TaskMutex;
use launch::{LaunchMode, LaunchedChild, launch_child};
use ny_os::Child;
use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::rc::Rc;
use wait::SharedChild;

pub struct ProcessResult {
    status: i32,
    /// Each is a String or a BufferBox.
    stdout: Owned,
    stderr: Owned,
    has_timed_out: bool,
}

// SAFETY: no other payload has this class, and `trace` visits each value that it owns once.
unsafe impl Payload for ProcessResult {
    const CLASS: ClassId = ClassId::PROCESS_RESULT;

    fn trace(&self, visit: &mut dyn FnMut(&Val)) {
        visit(&self.stdout);
        visit(&self.stderr);
    }

    fn format_text(&self) -> Option<Strong<Str>> {
        let ProcessResult { status, has_timed_out, .. } = self;
        Some(Str::new(&format!(
            "ProcessResultBox {{ status: {status}, timedOut: {has_timed_out} }}"
        )))
    }
}

pub struct Process {
    shared: Rc<SharedChild>,
    reader: TaskMutex<TextReader<ChildOutput>>,
    program: String,
    is_binary: bool,
}

// SAFETY: no other payload has this class, and it traces nothing.
unsafe impl Payload for Process {
    const CLASS: ClassId = ClassId::PROCESS;
}

/// The standard output of a child, as a blocking reader.
struct ChildOutput(Rc<SharedChild>);

impl Read for ChildOutput {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.wait_until(|child| child.stdout.has_received_bytes() || child.stdout.is_closed())?;
        self.0.child.borrow_mut().stdout.read_received_bytes(buffer)
    }
}

entries! {
    /// Runs the program `argv[0]` with the other elements as its arguments, never through a shell,
    /// and waits for it. Raises IOError if it cannot start.
    ProcessRun: Global ["ProcessBox.run"] (argv: Array)
        -> [Object(ClassId::PROCESS_RESULT)] RAISES READS_CONTENT IO FRESH SUSPENDS
        = run_process(argv, &Owned::NULL)?;
    /// The [options](processes.md#options) are `cwd`, `env`, `stdin`, `timeoutMs`, `capture` and
    /// `binary`.
    ProcessRunWithOptions: Global ["ProcessBox.run"] (argv: Array, options: Any)
        -> [Object(ClassId::PROCESS_RESULT)] RAISES READS_CONTENT IO FRESH SUSPENDS
        = run_process(argv, options)?;
    /// Starts a program as `run` does, with pipes to its standard input and output, and does not
    /// wait. It inherits standard error.
    ProcessSpawn: Global ["ProcessBox.spawn"] (argv: Array)
        -> [Object(ClassId::PROCESS)] RAISES READS_CONTENT IO FRESH = spawn_process(argv, &Owned::NULL)?;
    /// The options are those of `run`.
    ProcessSpawnWithOptions: Global ["ProcessBox.spawn"] (argv: Array, options: Any)
        -> [Object(ClassId::PROCESS)] RAISES READS_CONTENT IO FRESH = spawn_process(argv, options)?;

    /// Writes a String or a BufferBox to the child's standard input, and returns the number of
    /// bytes. Raises IOError if either side has closed it.
    ProcessWrite: Method(PROCESS) ["write"] (process: Native<Process>, data: Any)
        -> [Int] RAISES IO SUSPENDS = process.write(data)?;
    /// Closes the child's standard input.
    ProcessCloseInput: Method(PROCESS) ["closeInput"] (process: Native<Process>) -> [Null] IO
        = process.close_input();
    /// The next line of the child's standard output without its LF or CRLF, or null at the end.
    /// Raises IOError if it is not UTF-8.
    ProcessReadLine: Method(PROCESS) ["readLine"] (process: Native<Process>)
        -> [Null, Str] RAISES IO SUSPENDS = process.read(TextReader::read_line)?;
    /// The next `count` bytes of the child's standard output, or fewer if it ends first. Null at the
    /// end.
    ProcessReadBuffer: Method(PROCESS) ["readBuffer"] (process: Native<Process>, count: Int)
        -> [Null, Object(ClassId::BUFFER)] RAISES IO FRESH SUSPENDS = {
            let count = validate_count("readBuffer", count)?;
            process.read(|reader| reader.read_buffer(count))?
        };
    /// The rest of the child's standard output, as `run` returns it.
    ProcessReadAll: Method(PROCESS) ["readAll"] (process: Native<Process>)
        -> [Str, Object(ClassId::BUFFER)] RAISES IO SUSPENDS
        = process.read(|reader| convert_output(reader.read_remaining_bytes()?, process.is_binary))?;
    /// Closes the child's standard input, waits for it to exit, and returns its status. Its output
    /// can still be read.
    ProcessWait: Method(PROCESS) ["wait"] (process: Native<Process>) -> [Int] RAISES IO SUSPENDS = {
        process.close_input();
        i64::from(process.convert_error("wait for", process.shared.wait_for_status(Child::has_exited))?)
    };
    /// Ends the child's process group with SIGKILL, and waits for the child to exit. It does nothing
    /// after `wait`.
    ProcessKill: Method(PROCESS) ["kill"] (process: Native<Process>) -> [Null] RAISES IO
        = process.convert_error("kill", process.shared.kill())?;
    /// Sends the signal with this number instead, and does not wait.
    ProcessSendSignal: Method(PROCESS) ["kill"] (process: Native<Process>, signal: Int)
        -> [Null] RAISES IO = process.send_signal(signal)?;
    /// The process id.
    ProcessGetId: Method(PROCESS) ["pid"] (process: Native<Process>) -> [Int]
        = i64::from(process.shared.child.borrow().id());
    /// Whether `timeoutMs` has ended the child.
    ProcessHasTimedOut: Method(PROCESS) ["timedOut"] (process: Native<Process>) -> [Bool] IO
        = process.shared.child.borrow().has_timed_out();

    /// The exit status, or 128 plus the number of a fatal signal.
    ProcessResultStatus: Field(PROCESS_RESULT) ["status"] (result: Native<ProcessResult>) -> [Int]
        = i64::from(result.status);
    /// The standard output: a String, or a BufferBox with the option `binary`.
    ProcessResultStdout: Field(PROCESS_RESULT) ["stdout"] (result: Native<ProcessResult>)
        -> [Str, Object(ClassId::BUFFER)] = result.stdout.clone();
    /// The standard error, likewise.
    ProcessResultStderr: Field(PROCESS_RESULT) ["stderr"] (result: Native<ProcessResult>)
        -> [Str, Object(ClassId::BUFFER)] = result.stderr.clone();
    /// Whether `timeoutMs` ended the child.
    ProcessResultTimedOut: Field(PROCESS_RESULT) ["timedOut"] (result: Native<ProcessResult>)
        -> [Bool] = result.has_timed_out;
}

fn run_process(argv: &Array, options: &Val) -> RuntimeResult<Strong<Native<ProcessResult>>> {
    let LaunchedChild { child, program, is_binary } = launch_child(LaunchMode::Run, argv, options)?;
    let result = collect_result(SharedChild::new(child), is_binary);
    result.map(Native::new).map_err(|error| raise_io_error(&format!("run `{program}`"), &error))
}

fn collect_result(shared: SharedChild, is_binary: bool) -> io::Result<ProcessResult> {
    let status = shared.wait_for_status(Child::is_finished)?;
    let mut child = shared.child.into_inner();
    Ok(ProcessResult {
        status,
        stdout: convert_output(child.stdout.take_received_bytes(), is_binary)?,
        stderr: convert_output(child.stderr.take_received_bytes(), is_binary)?,
        has_timed_out: child.has_timed_out(),
    })
}

/// Bytes that are not UTF-8 are escaped as in a file name, so that a listed name opens its file.
fn convert_output(bytes: Vec<u8>, is_binary: bool) -> io::Result<Owned> {
    if is_binary {
        return Ok(Native::new(Buffer::from_bytes(bytes)).into());
    }
    let text = match simdutf8::basic::from_utf8(&bytes) {
        Ok(text) => text.into(),
        Err(_) => ny_os::decode_os_string(OsStr::from_bytes(&bytes)),
    };
    check_string_length(text.len())?;
    Ok(Str::new(&text).into())
}

fn spawn_process(argv: &Array, options: &Val) -> RuntimeResult<Strong<Native<Process>>> {
    let LaunchedChild { child, program, is_binary } =
        launch_child(LaunchMode::Spawn, argv, options)?;
    let shared = Rc::new(SharedChild::new(child));
    let reader = TaskMutex::new(TextReader::new(ChildOutput(shared.clone())));
    Ok(Native::new(Process { shared, reader, program, is_binary }))
}

impl Process {
    fn convert_error<T>(&self, verb: &str, result: io::Result<T>) -> RuntimeResult<T> {
        result.map_err(|error| raise_io_error(&format!("{verb} `{}`", self.program), &error))
    }

    #[inline]
    fn read<T>(
        &self,
        read_output: impl FnOnce(&mut TextReader<ChildOutput>) -> io::Result<T>,
    ) -> RuntimeResult<T> {
        self.convert_error("read the output of", self.reader.with_lock(read_output))
    }

    fn write(&self, data: &Val) -> RuntimeResult<usize> {
        let data = Data::from_argument("write", 0, data)?;
        if !self.shared.child.borrow().stdin.is_open() {
            return self.convert_error("write to", Err(io::Error::other("its input is closed")));
        }
        // The child may react to this input by reading a file or by printing.
        output::flush();
        self.shared.child.borrow_mut().stdin.queue_bytes(&data);
        let byte_count = data.len();
        drop(data);
        let mut result = self.shared.wait_until(|child| !child.stdin.has_queued_bytes());
        if result.is_ok() && self.shared.child.borrow().stdin.has_discarded_bytes() {
            result = Err(io::Error::from_raw_os_error(libc::EPIPE));
        }
        self.convert_error("write to", result).map(|()| byte_count)
    }

    fn close_input(&self) {
        output::flush();
        self.shared.child.borrow_mut().stdin.close();
    }

    fn send_signal(&self, signal: i64) -> RuntimeResult<()> {
        let max_signal = libc::SIGRTMAX();
        let Some(signal) = i32::try_from(signal).ok().filter(|it| (1..=max_signal).contains(it))
        else {
            let message = format!("`signal` must be from 1 to {max_signal}, not {signal}");
            return Err(raise_error(ErrorKind::ValueError, message));
        };
        output::flush();
        self.convert_error("signal", self.shared.child.borrow().send_signal(signal))
    }
}
