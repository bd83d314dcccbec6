//! Compares every superinstruction with its instructions executed one at a time.
//!
//! Operands are generated randomly, one instruction at a time, until each stays on its fast path.

use std::cell::Cell;

use fastrand::Rng;
use nyrt::layout::{Header, TAG_FLOAT, TAG_INT, TAG_REF, Value};

use super::builder::LirBuilder;
use super::fixture::{FRAME_REGISTERS, FREE_LIST, INSTANCE_CLASS, MachineFixture, ObjectKind};
use super::with_vm;
use crate::format::{
    AddressingMode, CodeUnit, HEADER_UNITS, MAX_PARAMS, Param, REGISTER_SIZE, RegisterClass,
    encode_u64,
};
use crate::fusion::{self, SUPERINSTRUCTIONS, SequenceHash};
use crate::machine::{ControlTransfer, Fp, Machine, Opcode, Pc, Vm};
use crate::opcodes as op;

type Steps = &'static [(&'static Opcode, u8)];

thread_local!(static MOCK_BUILTIN_RESULT: Cell<u64> = const { Cell::new(0) });

extern "C" fn mock_builtin() -> Value {
    Value { payload: MOCK_BUILTIN_RESULT.get(), tag: TAG_INT }
}

struct SequenceTester<'a> {
    vm: &'a Vm,
    fixture: MachineFixture,
    random: Rng,
    code: Vec<CodeUnit>,
    /// The registers that instructions read, and their values.
    inputs: Vec<(CodeUnit, u64)>,
    /// The last register that an instruction wrote.
    last_written_register: Option<CodeUnit>,
}

/// All state that an instruction can modify.
#[derive(Debug, PartialEq)]
struct MachineSnapshot {
    registers: (Pc, Fp, u64, u64),
    memory: Vec<u64>,
}

impl SequenceTester<'_> {
    /// Returns random input words for `op`, or `None` if they or the accumulator have the wrong
    /// type.
    fn generate_inputs(&mut self, op: &Opcode, mut variant: u8, m: &Machine) -> Option<Vec<u64>> {
        let (fixture, random) = (&self.fixture, &mut self.random);
        let mut words: Vec<u64> = Vec::new();
        for &(name, declared) in op.declared_inputs.iter().filter(|it| it.1 != "InputsEnd") {
            let last = words.last().copied().unwrap_or(0);
            let is_object = |word| fixture.kind_of(word).is_some();
            let tag = |random: &mut Rng, payload| match random.u8(..3) {
                0 if is_object(payload) => TAG_REF,
                1 => TAG_FLOAT,
                _ => TAG_INT,
            };
            if declared == "Dyn" {
                let payload = fixture.generate_word(random);
                words.extend([payload, tag(random, payload)]);
                continue;
            }
            let writes_slot = op.name.starts_with("Store") || op.name.starts_with("Replace");
            let pointee = match declared {
                _ if declared.contains("Array") => Some(Some(ObjectKind::Array)),
                _ if declared.contains("StringPointer") => Some(Some(ObjectKind::String)),
                _ if declared.contains("Map") => Some(Some(ObjectKind::Map)),
                _ if name == "object" && writes_slot => Some(Some(ObjectKind::Instance)),
                _ => (declared.contains("Object") && name != "payload").then_some(None),
            };
            let word = match (op.params.all()[words.len()].take_mode(&mut variant), name) {
                (AddressingMode::Accumulator, _) => m.word_accumulator,
                _ if let Some(kind) = pointee => fixture.choose_object(random, kind),
                (_, "tag") => tag(random, last),
                (_, "expected") => last,
                // SAFETY: the previous operand is an object.
                (_, "class") => unsafe { (*(last as *const Header)).class.0.into() },
                (_, "offset") if fixture.kind_of(last) == Some(ObjectKind::Instance) => {
                    8 * random.u64(2..9)
                }
                (_, "offset") => 8,
                (_, "entry") => mock_builtin as *const () as u64,
                (_, "frame") => (FRAME_REGISTERS as u64 - 8) * u64::from(REGISTER_SIZE),
                (_, "header") => Header::initial_word(INSTANCE_CLASS) + 1,
                (_, "size_class") => FREE_LIST as u64,
                (_, "count") => 0,
                _ if declared.contains("f64") => (random.f64() - 0.3).to_bits(),
                _ if declared == "Imm32" => random.u64(..16),
                _ => fixture.generate_word(random),
            };
            let found = fixture.kind_of(word);
            if pointee.is_some_and(|kind| found.is_none() || kind.is_some() && found != kind) {
                return None;
            }
            if name == "offset" && op.name.starts_with("Replace") {
                // SAFETY: the slot is inside an instance.
                let old = unsafe { *((last + word) as *const Value) };
                let is_counted = op.is(&op::ReplaceRef) || old.tag == TAG_REF;
                if is_counted && old.payload != 0 && !is_object(old.payload) {
                    return None;
                }
            }
            words.push(word);
        }
        Some(words)
    }

    /// Appends the instruction numbered `index`, and sets the registers that it reads.
    fn encode_instruction(
        &mut self,
        index: usize,
        (op, mut variant): (&Opcode, u8),
        words: &[u64],
    ) {
        self.code.extend(encode_u64((op.handler)(variant) as usize as u64));
        self.code.extend([0; HEADER_UNITS - 2]);
        for (position, &param) in op.params.all().iter().enumerate() {
            let register = (index * MAX_PARAMS + position) as CodeUnit * REGISTER_SIZE;
            match (param, param.take_mode(&mut variant), words.get(position).copied()) {
                (_, AddressingMode::Accumulator, _) => {}
                (_, _, None) => self.code.push(*self.last_written_register.insert(register)),
                (Param::Imm32, _, Some(word)) => self.code.push(word as CodeUnit),
                (Param::Imm64 | Param::Target, _, Some(word))
                | (_, AddressingMode::Immediate, Some(word)) => {
                    self.code.extend(encode_u64(word));
                }
                (_, _, Some(word)) => {
                    self.inputs.push((register, word));
                    let is_number =
                        op.name.starts_with("Int") || param == Param::AnyMode(RegisterClass::Float);
                    let earlier =
                        self.last_written_register.filter(|_| is_number && self.random.bool());
                    self.code.push(earlier.unwrap_or(register));
                    self.code.extend(&[0, 0][..param.unit_count(AddressingMode::Register) - 1]);
                }
            }
        }
    }

    fn set_inputs(&self) {
        for &(register, word) in &self.inputs {
            // SAFETY: the register is in the frame.
            unsafe { *self.fixture.frame.byte_add(register as usize) = word };
        }
    }

    /// Appends a jump, which ends a chain of handlers. A switch reads it as its one case.
    fn append_exit(&mut self) {
        self.encode_instruction(0, (&op::Jump, 0), &[(self.code.as_ptr_range().end) as u64]);
        self.code.extend([8, 0]);
    }

    /// Appends and executes instruction `index` of `steps`. Returns whether it jumped, or `None` if
    /// no operands keep it on its fast path and satisfy `may_jump`.
    fn append_and_execute(
        &mut self,
        m: &mut Machine,
        index: usize,
        steps: Steps,
        may_jump: bool,
    ) -> Option<bool> {
        let (op, variant) = steps[index];
        let (start, written) = (self.code.len(), self.last_written_register);
        (0..40).find_map(|_| {
            let words = self.generate_inputs(op, variant, m)?;
            self.code.truncate(start);
            self.last_written_register = written;
            self.encode_instruction(index, (op, variant), &words);
            let end = self.code.len();
            self.append_exit();
            self.set_inputs();
            m.pc = self.code[start..].as_ptr();
            // SAFETY: the operands have the types that the opcode declares.
            let outcome = unsafe { (op.execute)(m, variant) };
            self.code.truncate(end);
            match outcome {
                Ok(()) => Some(false),
                Err(ControlTransfer::Jump | ControlTransfer::JumpTo(_)) if may_jump => Some(true),
                Err(_) => None,
            }
        })
    }

    /// Executes `steps` unfused and then fused. Returns `None` if no valid operands were found.
    fn run_unfused_and_fused(
        &mut self,
        steps: Steps,
        may_exit_early: bool,
    ) -> Option<[MachineSnapshot; 2]> {
        let call_site = &mut [0_u64; 8];
        self.fixture.randomize(&mut self.random, call_site.as_mut_ptr());
        MOCK_BUILTIN_RESULT.set(self.fixture.generate_word(&mut self.random));
        (self.inputs, self.last_written_register) = (Vec::new(), None);
        self.code.clear();
        let (before, word) =
            (self.fixture.save_memory(), self.fixture.generate_word(&mut self.random));
        let first = Machine::new(self.code.as_ptr(), self.fixture.frame, self.vm, word, 0.75);
        let mut m = first;
        for index in 0..steps.len() {
            if self.append_and_execute(
                &mut m,
                index,
                steps,
                may_exit_early || index + 1 == steps.len(),
            )? {
                break;
            }
        }
        self.append_exit();
        let unfused = self.take_snapshot((m.pc, m.fp, m.word_accumulator, m.float_accumulator));

        self.fixture.restore_memory(&before);
        self.set_inputs();
        let hash =
            steps.iter().fold(SequenceHash::EMPTY, |hash, &(op, variant)| hash.append(op, variant));
        let handler = fusion::find_handler(hash).flatten().expect("the trie has every sequence");
        // SAFETY: the same instructions have just run from this state.
        unsafe {
            handler(first.pc, first.fp, self.vm, first.word_accumulator, first.float_accumulator)
        };
        Some([unfused, self.take_snapshot(self.vm.suspended.take().expect("every jump suspends"))])
    }

    fn take_snapshot(&self, (pc, fp, word, float): (Pc, Fp, u64, f64)) -> MachineSnapshot {
        MachineSnapshot {
            registers: (pc, fp, word, float.to_bits()),
            memory: self.fixture.save_memory(),
        }
    }
}

#[test]
fn fused_handlers_match_unfused_execution() {
    let (mut entry, _) = LirBuilder::new(&[]);
    let zero = entry.int_constant(0);
    with_vm(vec![entry.finish(zero)], |vm| {
        vm.dispatch_stack_limit.set(usize::MAX);
        vm.stack.limit.set(usize::MAX as Fp);
        let (fixture, random, code) =
            (MachineFixture::new(), Rng::with_seed(1), Vec::with_capacity(512));
        let mut tester = SequenceTester {
            vm,
            fixture,
            random,
            code,
            inputs: Vec::new(),
            last_written_register: None,
        };
        let mut untested = Vec::new();
        for fusion in SUPERINSTRUCTIONS {
            let name: Vec<_> = fusion.steps.iter().map(|it| (it.0.name, it.1)).collect();
            for may_exit_early in [false, false, true, true] {
                let Some([unfused, fused]) = (0..1000)
                    .find_map(|_| tester.run_unfused_and_fused(fusion.steps, may_exit_early))
                else {
                    untested.push(name);
                    break;
                };
                assert!(unfused == fused, "{name:?} differs when fused");
            }
        }
        // The model that selects sequences ignores types, so a few use a number as an object.
        assert!(
            untested.len() <= SUPERINSTRUCTIONS.len() / 50,
            "no valid operands for {untested:?}"
        );
    });
}
