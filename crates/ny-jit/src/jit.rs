//! The program thread's side of the JIT: it queues requests, installs results and calls them.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use ny_lir::id::IdVec;
use ny_lir::{BlockId, FuncId, VerifiedProgram};
use nyrt::layout::Value;

use crate::CodeGenerator;
use crate::abi::{
    self, ArgumentLocation, Host, MIN_TRANSFER_WORDS, RegisterArguments, compute_argument_locations,
};
use crate::code::CompiledBatch;
use crate::request::{
    CodeAddress, CompileError, CompileRequest, ConstantAddresses, EntryPoint, Environment,
};

const COMPILER_STACK_BYTES: usize = 8 << 20;
const MIN_COMPILER_STACK_BYTES: usize = 1 << 20;

/// The result of one [`CompileRequest`].
pub struct CompileOutcome {
    pub request: CompileRequest,
    /// Each entry point of the request, with its address and its size in bytes.
    pub result: Result<Vec<(EntryPoint, CodeAddress, usize)>, CompileError>,
    pub elapsed: Duration,
}

type Response = (CompileRequest, Result<CompiledBatch, CompileError>, Duration);

/// Only the compiler thread uses it, except in a forked process.
struct Compiler {
    /// The inputs of `generator`, until the first request.
    inputs: Option<(Arc<VerifiedProgram>, Environment)>,
    generator: Option<CodeGenerator>,
}

/// Owns the compiled code of one program, and the memory that it shares with the interpreter.
/// Dropping it frees the code, and ends the compiler thread after its current request.
pub struct Jit {
    program: Arc<VerifiedProgram>,
    requests: Sender<CompileRequest>,
    responses: Receiver<Response>,
    compiler: Arc<Mutex<Compiler>>,
    /// `Some` if there is no compiler thread.
    own_responses: RefCell<Option<VecDeque<Response>>>,
    batches: RefCell<Vec<CompiledBatch>>,
    /// The code of each function, or the stub that interprets it.
    function_table: IdVec<FuncId, Cell<usize>>,
    /// The function that compiled code is calling through `function_table`.
    pending_callee: Box<Cell<u32>>,
    transfer_buffer: Vec<Cell<u64>>,
    argument_locations: IdVec<FuncId, OnceCell<Box<[ArgumentLocation]>>>,
}

impl Jit {
    /// Starts the compiler thread.
    pub fn start<H: Host>(
        program: Arc<VerifiedProgram>,
        constants: ConstantAddresses,
    ) -> Result<Self, CompileError> {
        let functions = &program.functions;
        let param_counts = functions.iter().map(|function| 2 * function.params().len());
        let buffer_len = param_counts.fold(MIN_TRANSFER_WORDS, usize::max);
        let (requests, request_receiver) = mpsc::channel();
        let (response_sender, responses) = mpsc::channel();
        let jit = Self {
            program: Arc::clone(&program),
            requests,
            responses,
            compiler: Arc::new(Mutex::new(Compiler { inputs: None, generator: None })),
            own_responses: RefCell::default(),
            batches: RefCell::default(),
            function_table: vec![Cell::new(abi::get_interpreter_stub::<H>()); functions.len()]
                .into(),
            pending_callee: Box::default(),
            transfer_buffer: vec![Cell::new(0); buffer_len],
            argument_locations: vec![OnceCell::new(); functions.len()].into(),
        };
        let environment = Environment {
            constants,
            runtime_state: nyrt::abi::get_state_addresses(),
            function_table: jit.function_table.raw.as_ptr() as usize,
            pending_callee: jit.pending_callee.as_ptr() as usize,
            transfer_buffer: jit.transfer_buffer.as_ptr() as usize,
        };
        ny_os::limit_malloc_arenas();
        let stack_bytes = ny_os::fit_stack_size(COMPILER_STACK_BYTES, MIN_COMPILER_STACK_BYTES);
        let thread = thread::Builder::new().name("ny-jit".into()).stack_size(stack_bytes);
        let compiler = Arc::clone(&jit.compiler);
        compiler.lock().unwrap_or_else(PoisonError::into_inner).inputs =
            Some((program, environment));
        let serve = move || {
            let mut responses =
                request_receiver.into_iter().map(|request| compile_request(&compiler, request));
            _ = responses.try_for_each(|response| response_sender.send(response).map_err(drop));
        };
        thread.spawn(serve).map_err(CompileError::Thread)?;
        Ok(jit)
    }

    /// Queues `request`, none of whose entry points may have been requested before.
    pub fn submit_request(&self, request: CompileRequest) {
        match &mut *self.own_responses.borrow_mut() {
            Some(responses) => responses.push_back(compile_request(&self.compiler, request)),
            // The thread ends early only if it panics.
            None => _ = self.requests.send(request),
        }
    }

    /// Compiles every later request at once, as a forked process must. No request may be outstanding.
    pub fn compile_without_thread(&self) {
        self.own_responses.replace(Some(VecDeque::new()));
    }

    /// Installs and returns the next result, if one is ready.
    pub fn poll_outcome(&self) -> Option<CompileOutcome> {
        self.receive_outcome(|responses| responses.try_recv().ok())
    }

    /// Like [`Self::poll_outcome`], but blocks. A request must be outstanding.
    pub fn wait_for_outcome(&self) -> Option<CompileOutcome> {
        self.receive_outcome(|responses| responses.recv().ok())
    }

    fn receive_outcome(
        &self,
        receive: fn(&Receiver<Response>) -> Option<Response>,
    ) -> Option<CompileOutcome> {
        let response = self
            .own_responses
            .borrow_mut()
            .as_mut()
            .map_or_else(|| receive(&self.responses), VecDeque::pop_front);
        response.map(|response| self.install_response(response))
    }

    fn install_response(&self, (request, result, elapsed): Response) -> CompileOutcome {
        let result = result.map(|mut batch| {
            let entry_points = std::mem::take(&mut batch.entry_points);
            for (entry_point, address, _) in &entry_points {
                if entry_point.block == BlockId::ENTRY {
                    self.function_table[entry_point.function].set(address.0);
                }
            }
            self.batches.borrow_mut().push(batch);
            entry_points
        });
        CompileOutcome { request, result, elapsed }
    }

    #[inline]
    fn get_argument_locations(&self, function: FuncId) -> &[ArgumentLocation] {
        self.argument_locations[function]
            .get_or_init(|| compute_argument_locations(&self.program.functions[function]))
    }

    /// Calls the compiled code of `function`. The result's tag is `TAG_RAISED` if it raised.
    ///
    /// # Safety
    /// This thread runs the program, on the runtime's program stack. `code` came from this JIT for
    /// the start of `function`, and `words` points to the function's argument words.
    #[inline]
    pub unsafe fn call_function(
        &self,
        function: FuncId,
        code: CodeAddress,
        words: *const u64,
    ) -> Value {
        let mut registers = RegisterArguments::UNSET;
        for (word_index, &location) in self.get_argument_locations(function).iter().enumerate() {
            // SAFETY: guaranteed by the caller.
            let word = unsafe { *words.add(word_index) };
            match location {
                ArgumentLocation::IntRegister(index) => _ = registers.ints[index].write(word),
                ArgumentLocation::FloatRegister(index) => {
                    registers.floats[index].write(f64::from_bits(word));
                }
                ArgumentLocation::TransferBuffer(index) => self.transfer_buffer[index].set(word),
            }
        }
        // SAFETY: guaranteed by the caller; `batches` keeps the code alive.
        unsafe { registers.call_code(code.0) }
    }

    /// Continues a running function in the compiled code of one of its loops. The result is that of
    /// the function, unless its tag is at least [`crate::TAG_FIRST_LOOP_EXIT`] and not `TAG_RAISED`.
    ///
    /// # Safety
    /// This thread runs the program, on the runtime's program stack. `code` came from this JIT for a
    /// loop region, whose frame maps describe `frame`.
    #[inline]
    pub unsafe fn call_loop(&self, code: CodeAddress, frame: *mut u64) -> Value {
        let mut registers = RegisterArguments::UNSET;
        registers.ints[0].write(frame as u64);
        // SAFETY: guaranteed by the caller; `batches` keeps the code alive.
        unsafe { registers.call_code(code.0) }
    }

    /// Returns the function that compiled code is calling, and its argument words.
    ///
    /// # Safety
    /// `registers` were passed to [`Host::call_interpreted`], and no program code runs between that
    /// call and the last use of the iterator.
    #[inline]
    pub unsafe fn read_pending_call<'a>(
        &'a self,
        registers: &'a RegisterArguments,
    ) -> (FuncId, impl Iterator<Item = u64>) {
        let function = FuncId(self.pending_callee.get());
        // SAFETY: the caller has set the register of each parameter.
        let words = self.get_argument_locations(function).iter().map(|&location| unsafe {
            match location {
                ArgumentLocation::IntRegister(index) => registers.ints[index].assume_init(),
                ArgumentLocation::FloatRegister(index) => {
                    registers.floats[index].assume_init().to_bits()
                }
                ArgumentLocation::TransferBuffer(index) => self.transfer_buffer[index].get(),
            }
        });
        (function, words)
    }
}

fn compile_request(compiler: &Mutex<Compiler>, request: CompileRequest) -> Response {
    let (compiler, start_time) =
        (&mut *compiler.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
    if let Some((program, environment)) = compiler.inputs.take() {
        compiler.generator = CodeGenerator::new(program, environment).ok();
    }
    let generator = compiler.generator.as_mut().ok_or(CompileError::UnsupportedArchitecture);
    let result = generator.and_then(|generator| generator.compile_batch(&request));
    (request, result, start_time.elapsed())
}
