//! Submits requests to the JIT, and transfers control between the tiers.
//!
//! Invariant: no borrow of the manager's state is held while program code runs.

use std::cell::{OnceCell, RefCell};
use std::fmt;
use std::rc::Rc;
use std::time::Duration;

use ny_jit::{
    CodeAddress, CompileError, CompileOutcome, CompileRequest, Jit, RegisterArguments,
    TAG_FIRST_LOOP_EXIT,
};
use ny_lir::id::IdVec;
use ny_lir::{Block, BlockId, FuncId, Op};
use nyrt::layout::{TAG_RAISED, Value};

use super::policy::{MAX_REGION_SIZE, Policy, TierUp};
use super::profile::{FunctionProfile, SiteState};
use crate::codegen::LoadedProgram;
use crate::machine::{Counter, Fp, Tier, TierOutcome, Vm};

/// With one core, the interpreter waits only for a request of at most this many LIR instructions.
/// The work of a large function is overestimated if it returns early, so it may be compiled too soon.
const MAX_BLOCKING_REQUEST_SIZE: usize = 500;
/// The compiler's peak memory per LIR instruction, measured on code that consists of array accesses.
const COMPILER_BYTES_PER_INSTRUCTION: usize = 32 << 10;
const COMPILER_BYTES_PER_REQUEST: usize = 4 << 20;

/// The result of one request, for `--timings`.
pub struct CompilationRecord {
    /// The name of each function or loop.
    names: Vec<String>,
    /// The size of the code in bytes.
    result: Result<usize, CompileError>,
    elapsed: Duration,
}

impl fmt::Display for CompilationRecord {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (names, milliseconds) = (self.names.join(", "), self.elapsed.as_secs_f64() * 1e3);
        match &self.result {
            Ok(size) => {
                write!(formatter, "jit: compiled {names} to {size} bytes in {milliseconds:.2} ms")
            }
            Err(error) => write!(formatter, "jit: {names} stays in the interpreter: {error}"),
        }
    }
}

pub type StartJit = fn(&LoadedProgram) -> Result<Jit, CompileError>;

pub struct TierManager {
    program: Rc<LoadedProgram>,
    start_jit: StartJit,
    /// Started by the first request.
    jit: OnceCell<Jit>,
    state: RefCell<State>,
}

struct State {
    policy: Policy,
    /// Empty until a counter expires.
    profiles: IdVec<FuncId, Option<Box<FunctionProfile>>>,
    outstanding_request_count: usize,
    /// Whether the interpreter blocks until the latest request has been compiled.
    waits_for_compiler: bool,
    /// Set by an error that every later request would have too.
    is_disabled: bool,
    records: Vec<CompilationRecord>,
}

impl TierManager {
    pub fn new(program: Rc<LoadedProgram>, mode: TierUp, start_jit: StartJit) -> Self {
        let state = State {
            policy: Policy::new(mode),
            profiles: IdVec::new(),
            outstanding_request_count: 0,
            waits_for_compiler: false,
            is_disabled: false,
            records: Vec::new(),
        };
        Self { program, start_jit, jit: OnceCell::new(), state: RefCell::new(state) }
    }

    pub fn take_records(&self) -> Vec<CompilationRecord> {
        std::mem::take(&mut self.state.borrow_mut().records)
    }

    /// Waits until the compiler thread is idle.
    pub fn finish_requests(&self, vm: &Vm) {
        let state = &mut *self.state.borrow_mut();
        state.waits_for_compiler = true;
        self.install_outcomes(state, vm);
    }

    pub fn enter_forked_process(&self) {
        self.jit.get().inspect(|jit| jit.compile_without_thread());
    }

    /// Calls `function` from a runtime hook, unless it has no code or the VM's stack is nearly full.
    ///
    /// # Safety
    /// As for [`Vm::call_function`].
    #[inline]
    pub unsafe fn try_call_hook(
        &self,
        vm: &Vm,
        function: FuncId,
        arguments: &[Value],
    ) -> Option<Value> {
        let state = self.state.borrow().profiles.get(function)?.as_ref()?.sites[0].state;
        let SiteState::Compiled(code) = state else { return None };
        let (jit, caller) = (self.jit.get()?, vm.get_hook_caller());
        // SAFETY: guaranteed by the caller; a `Value` is the two words of a `Dyn`.
        let call = || unsafe { jit.call_function(function, code, arguments.as_ptr().cast()) };
        (caller.end <= vm.stack.limit.get()).then(|| vm.with_native_caller(caller, call))
    }

    /// Runs the function that compiled code has called through the function table.
    ///
    /// # Safety
    /// As for [`ny_jit::Host::call_interpreted`].
    pub unsafe fn call_interpreted(&self, vm: &Vm, registers: &RegisterArguments) -> Value {
        let jit = self.jit.get().expect("compiled code exists");
        // SAFETY: guaranteed by the caller. The VM copies the words before it runs the function.
        unsafe {
            let (function, words) = jit.read_pending_call(registers);
            vm.call_from_native(function, words)
        }
    }

    fn get_profile<'s>(
        &self,
        profiles: &'s mut IdVec<FuncId, Option<Box<FunctionProfile>>>,
        vm: &Vm,
        function: FuncId,
    ) -> &'s mut FunctionProfile {
        let (functions, code_cache) = (&self.program.functions, vm.code_cache.borrow());
        profiles.resize_with(functions.len(), || None);
        let bytecode = code_cache.get_bytecode(function);
        let profile = profiles[function]
            .get_or_insert_with(|| Box::new(FunctionProfile::new(&functions[function], bytecode)));
        if profile.code.is_null() && bytecode.is_some() {
            profile.measure_sites(&functions[function], bytecode);
        }
        profile
    }

    /// Updates the site of `counter`, and returns its code if it has any.
    ///
    /// # Safety
    /// `counter` is in the bytecode of `vm`.
    #[cold]
    unsafe fn update_site(&self, vm: &Vm, counter: *mut Counter) -> Option<CodeAddress> {
        // SAFETY: guaranteed by the caller.
        let Counter { function, site_index, .. } = unsafe { *counter };
        let (function, index) = (FuncId(function), site_index as usize);
        let state = &mut *self.state.borrow_mut();
        self.install_outcomes(state, vm);
        let profile = self.get_profile(&mut state.profiles, vm, function);
        profile.sites[index].counter = counter;
        state.policy.record_expiry(&mut profile.sites[index]);
        if state.is_disabled {
            profile.sites[index].state = SiteState::Rejected;
        } else if let Some(chosen) = state.policy.choose_site(profile, index) {
            self.request_site(state, vm, function, chosen);
        }
        let site = &mut self.get_profile(&mut state.profiles, vm, function).sites[index];
        site.interval = state.policy.choose_interval(site);
        // SAFETY: guaranteed by the caller.
        unsafe { (*counter).countdown = site.interval };
        if let SiteState::Compiled(code) = site.state { Some(code) } else { None }
    }

    fn request_site(&self, state: &mut State, vm: &Vm, function: FuncId, index: usize) {
        let profile = self.get_profile(&mut state.profiles, vm, function);
        let region = profile.find_region(&self.program.functions[function], index);
        let mut request = CompileRequest { function, region, callees: Vec::new() };
        let site = &mut profile.sites[index];
        if self.measure_request(&request) as u64 > MAX_REGION_SIZE {
            site.state = SiteState::Rejected;
            return;
        }
        site.state = SiteState::Requested;
        if !site.must_compile_alone {
            self.add_callees(state, vm, &mut request);
        }
        let request_size = self.measure_request(&request);
        if let Err(error) = self.prepare_compiler(request_size) {
            let outcome = CompileOutcome { request, result: Err(error), elapsed: Duration::ZERO };
            return self.apply_outcome(state, vm, outcome);
        }
        state.waits_for_compiler = !state.policy.is_adaptive()
            || (state.outstanding_request_count == 0
                && request_size <= MAX_BLOCKING_REQUEST_SIZE
                && std::thread::available_parallelism().is_ok_and(|count| count.get() == 1));
        self.jit.get().expect("the JIT has started").submit_request(request);
        state.outstanding_request_count += 1;
        self.install_outcomes(state, vm);
    }

    /// Returns the number of LIR instructions that `request` generates code for.
    fn measure_request(&self, request: &CompileRequest) -> usize {
        let callees = request.callees.iter();
        let callee_blocks = callees.flat_map(|&callee| &self.program.functions[callee].blocks);
        let blocks = self.collect_root_blocks(request).into_iter().chain(callee_blocks);
        blocks.map(|block| 1 + block.insts.len()).sum()
    }

    /// Returns the blocks of `request`, excluding its callees.
    fn collect_root_blocks(&self, request: &CompileRequest) -> Vec<&Block> {
        let blocks = &self.program.functions[request.function].blocks;
        match &request.region {
            Some(region) => region.blocks.iter().map(|&id| &blocks[id]).collect(),
            None => blocks.iter().collect(),
        }
    }

    /// Starts the JIT if necessary. Fails if compiling `request_size` instructions could exceed a
    /// memory limit, because a failed allocation on the compiler thread exits the process.
    fn prepare_compiler(&self, request_size: usize) -> Result<(), CompileError> {
        let required_bytes =
            COMPILER_BYTES_PER_REQUEST + request_size * COMPILER_BYTES_PER_INSTRUCTION;
        if ny_os::get_available_memory().is_some_and(|bytes| bytes < required_bytes) {
            return Err(CompileError::InsufficientMemory);
        }
        if self.jit.get().is_none() {
            _ = self.jit.set((self.start_jit)(&self.program)?);
        }
        Ok(())
    }

    fn add_callees(&self, state: &mut State, vm: &Vm, request: &mut CompileRequest) {
        let mut worklist = self.collect_root_blocks(request);
        while let Some(block) = worklist.pop() {
            for inst in &block.insts {
                let Op::Call(callee) = inst.op else { continue };
                let profile = self.get_profile(&mut state.profiles, vm, callee);
                if state.policy.includes_callee(profile) {
                    profile.sites[0].state = SiteState::Requested;
                    request.callees.push(callee);
                    worklist.extend(&self.program.functions[callee].blocks);
                }
            }
        }
    }

    fn install_outcomes(&self, state: &mut State, vm: &Vm) {
        while state.outstanding_request_count > 0
            && let Some(jit) = self.jit.get()
            && let Some(outcome) =
                if state.waits_for_compiler { jit.wait_for_outcome() } else { jit.poll_outcome() }
        {
            state.outstanding_request_count -= 1;
            self.apply_outcome(state, vm, outcome);
        }
    }

    fn apply_outcome(&self, state: &mut State, vm: &Vm, outcome: CompileOutcome) {
        let CompileOutcome { request, result, elapsed } = outcome;
        debug_assert!(!matches!(result, Err(CompileError::Cranelift(_))), "{result:?}");
        state.is_disabled |= result.as_ref().is_err_and(CompileError::is_permanent);
        for (index, entry) in request.iter_entry_points().enumerate() {
            let profile = self.get_profile(&mut state.profiles, vm, entry.function);
            let site_index = profile.find_site(entry.block).expect("a request is for a site");
            if result.is_ok() {
                profile.reset_inner_counts(site_index);
            }
            let site = &mut profile.sites[site_index];
            site.state = match &result {
                Ok(entry_points) => SiteState::Compiled(entry_points[index].1),
                Err(_) if request.callees.is_empty() => SiteState::Rejected,
                Err(_) => SiteState::Interpreted,
            };
            site.must_compile_alone = true;
            // SAFETY: a counter is part of the bytecode, which lives as long as `vm`.
            if let Some(counter) = unsafe { site.counter.as_mut() } {
                counter.countdown = 0;
            }
        }
        let names =
            request.iter_entry_points().map(|entry| entry.format_name(&self.program)).collect();
        let result = result.map(|entry_points| entry_points.iter().map(|entry| entry.2).sum());
        state.records.push(CompilationRecord { names, result, elapsed });
    }

    /// Runs the rest of the function of frame `fp` in `code`, or until it reaches another loop.
    ///
    /// # Safety
    /// `fp` is at the site of `counter`, and `code` was compiled for that site.
    unsafe fn enter_code(
        &self,
        vm: &Vm,
        counter: Counter,
        code: CodeAddress,
        fp: Fp,
    ) -> TierOutcome {
        let (jit, function) =
            (self.jit.get().expect("compiled code exists"), FuncId(counter.function));
        let profile: *const FunctionProfile =
            self.state.borrow().profiles[function].as_deref().expect("the site has a profile");
        // SAFETY: a profile is never moved or freed, and these fields no longer change once the
        // function has bytecode. The parameters are in the first registers, and a loop map names
        // registers of the frame.
        unsafe {
            let (loop_maps, bytecode) = (&*(*profile).loop_maps, (*profile).code);
            let caller = fp..fp.add((*profile).register_count as usize);
            if counter.site_index == 0 {
                let call = || jit.call_function(function, code, fp);
                return TierOutcome::Finished(vm.with_native_caller(caller, call));
            }
            let result = vm.with_native_caller(caller, || jit.call_loop(code, fp));
            if result.tag < TAG_FIRST_LOOP_EXIT || result.tag == TAG_RAISED {
                return TierOutcome::Finished(result);
            }
            let header = BlockId((result.tag - TAG_FIRST_LOOP_EXIT) as u32);
            let target_index =
                loop_maps.binary_search_by_key(&header, |map| map.frame.entry.header);
            let target = &loop_maps[target_index.expect("every loop of the function has a map")];
            TierOutcome::Resume(bytecode.add(target.offset as usize))
        }
    }

    /// Returns the code of the site of `counter`, if it is known without updating any count.
    #[inline]
    fn find_installed_code(&self, counter: Counter) -> Option<CodeAddress> {
        let state = self.state.borrow();
        let profile = state.profiles.get(FuncId(counter.function))?.as_ref()?;
        match profile.sites.get(counter.site_index as usize)?.state {
            SiteState::Compiled(code) if !profile.code.is_null() => Some(code),
            _ => None,
        }
    }
}

impl Tier for TierManager {
    unsafe fn on_counter_expired(&self, vm: &Vm, counter: *mut Counter, fp: Fp) -> TierOutcome {
        // SAFETY: guaranteed by the caller.
        unsafe {
            match self.find_installed_code(*counter).or_else(|| self.update_site(vm, counter)) {
                Some(code) if !self.state.borrow_mut().policy.bypasses_code() => {
                    self.enter_code(vm, *counter, code, fp)
                }
                _ => TierOutcome::Continue,
            }
        }
    }
}
