//! Compiles a pattern to the instructions of the backtracking matcher.
//!
//! A repeated class is one instruction. Each choice is guarded by the bytes that can follow it, so
//! most patterns match without saving any state to return to.

use super::sets::{ByteScanner, ByteSet, CharSet};
use regex_automata::util::look::Look;
use regex_syntax::hir::{self, Class, Hir, HirKind, Repetition};

/// A larger pattern has so many alternatives that an automaton is faster.
const MAX_INSTRUCTION_COUNT: usize = 256;
const MAX_SET_COUNT: usize = 32;

/// The maximum of a repetition that has none.
pub const UNBOUNDED: u32 = u32::MAX;

/// How a repeated class chooses its length.
#[derive(Clone, Copy, PartialEq)]
pub enum RunMode {
    Greedy,
    Lazy,
    /// Only the longest run can be followed by the rest of the pattern.
    Possessive,
}

pub enum Instruction {
    Byte(u8),
    Literal(Box<[u8]>),
    /// Between `min` and `min + optional` members of the set with this index.
    Run {
        set: u8,
        mode: RunMode,
        min: u32,
        optional: u32,
    },
    Assert(Look),
    /// Stores the offset in the capture slot with this index.
    Save(usize),
    /// Continues at `preferred`, and on failure at `other`.
    Split {
        preferred: usize,
        other: usize,
    },
    Jump(usize),
    Match,
}

/// A necessary condition for the instructions from some index on to match.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Guard {
    next_bytes: ByteSet,
    accepts_end: bool,
}

impl Guard {
    #[inline(always)]
    pub fn accepts(&self, text: &[u8], offset: usize) -> bool {
        text.get(offset).map_or(self.accepts_end, |&byte| self.next_bytes.contains(byte))
    }

    fn require_bytes(next_bytes: ByteSet) -> Guard {
        Guard { next_bytes, accepts_end: false }
    }

    fn union(self, other: Guard) -> Guard {
        let next_bytes = self.next_bytes.union(other.next_bytes);
        Guard { next_bytes, accepts_end: self.accepts_end || other.accepts_end }
    }
}

pub struct Program {
    pub instructions: Vec<Instruction>,
    /// The guard of each instruction.
    pub guards: Vec<Guard>,
    pub sets: Vec<CharSet>,
    /// Skips the bytes that no match starts with. `None` if a match can start only at offset 0.
    pub start_scanner: Option<ByteScanner>,
    /// The set of an unbounded run that starts every match. If the pattern fails at the start of
    /// such a run, it fails throughout the run.
    pub leading_set: Option<u8>,
}

impl Program {
    /// Returns `None` if the pattern is too large or uses a construct that has no instruction.
    pub fn compile(hir: &Hir) -> Option<Program> {
        let mut compiler = Compiler::default();
        compiler.compile_hir(hir)?;
        compiler.emit(Instruction::Match)?;
        let Compiler { mut instructions, sets } = compiler;
        let guards = compute_guards(&instructions, &sets);
        for (instruction, next_guard) in instructions.iter_mut().zip(&guards[1..]) {
            if let Instruction::Run { set, mode, optional, .. } = instruction
                && (*optional == 0
                    || sets[usize::from(*set)].first_bytes.is_disjoint(next_guard.next_bytes))
            {
                *mode = RunMode::Possessive;
            }
        }
        let is_anchored =
            matches!(find_first_test(&instructions), Instruction::Assert(Look::Start));
        let start_scanner = (!is_anchored).then(|| {
            let mut skipped_bytes = guards[0].next_bytes.complement();
            // A match never starts at a continuation byte.
            skipped_bytes.insert_range(0x80..=0xBF);
            ByteScanner::new(skipped_bytes)
        });
        let leading_set = match *find_first_test(&instructions) {
            Instruction::Run { set, optional: UNBOUNDED, .. } => Some(set),
            _ => None,
        };
        Some(Program { instructions, guards, sets, start_scanner, leading_set })
    }

    /// Returns an upper bound of the program's heap memory in bytes, apart from its literals.
    pub fn compute_size(&self) -> usize {
        let set_size = |set: &CharSet| CharSet::MAX_TABLE_BYTES + size_of_val(&*set.ranges);
        self.instructions.len() * size_of::<(Instruction, Guard)>()
            + self.sets.iter().map(set_size).sum::<usize>()
    }
}

fn find_first_test(instructions: &[Instruction]) -> &Instruction {
    let is_test = |instruction: &&Instruction| !matches!(instruction, Instruction::Save(_));
    instructions.iter().find(is_test).unwrap_or(&Instruction::Match)
}

/// Computes the least fixed point of the guards, which only grow.
fn compute_guards(instructions: &[Instruction], sets: &[CharSet]) -> Vec<Guard> {
    let require_byte = |byte| {
        let mut next_bytes = ByteSet::default();
        next_bytes.insert_range(byte..=byte);
        Guard::require_bytes(next_bytes)
    };
    let mut guards = vec![Guard::default(); instructions.len()];
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for (index, instruction) in instructions.iter().enumerate().rev() {
            let guard = match *instruction {
                Instruction::Byte(byte) => require_byte(byte),
                Instruction::Literal(ref bytes) => require_byte(bytes[0]),
                Instruction::Run { set, min, .. } => {
                    let guard = Guard::require_bytes(sets[usize::from(set)].first_bytes);
                    if min == 0 { guard.union(guards[index + 1]) } else { guard }
                }
                Instruction::Assert(Look::End) => Guard { accepts_end: true, ..Guard::default() },
                Instruction::Assert(Look::EndLF) => {
                    Guard { accepts_end: true, ..require_byte(b'\n') }
                }
                Instruction::Assert(_) | Instruction::Save(_) => guards[index + 1],
                Instruction::Split { preferred, other } => guards[preferred].union(guards[other]),
                Instruction::Jump(target) => guards[target],
                Instruction::Match => Guard { next_bytes: ByteSet::ALL, accepts_end: true },
            };
            has_changed |= std::mem::replace(&mut guards[index], guard) != guard;
        }
    }
    guards
}

#[derive(Default)]
struct Compiler {
    instructions: Vec<Instruction>,
    sets: Vec<CharSet>,
}

impl Compiler {
    /// Appends `instruction` and returns its index, or `None` if the program is full.
    fn emit(&mut self, instruction: Instruction) -> Option<usize> {
        self.instructions.push(instruction);
        (self.instructions.len() <= MAX_INSTRUCTION_COUNT).then(|| self.instructions.len() - 1)
    }

    /// Appends an instruction that the caller replaces once its target is known.
    fn emit_placeholder(&mut self) -> Option<usize> {
        self.emit(Instruction::Match)
    }

    /// Recurses as deep as the pattern nests, which the parser limits.
    fn compile_hir(&mut self, hir: &Hir) -> Option<()> {
        match hir.kind() {
            HirKind::Empty => {}
            HirKind::Literal(hir::Literal(bytes)) => {
                self.emit(match **bytes {
                    [byte] => Instruction::Byte(byte),
                    _ => Instruction::Literal(bytes.clone()),
                })?;
            }
            HirKind::Class(_) => self.emit_run(list_char_ranges(hir)?, RunMode::Greedy, 1, 0)?,
            HirKind::Look(look) => _ = self.emit(Instruction::Assert(convert_look(*look)?))?,
            HirKind::Repetition(repetition) => self.compile_repetition(repetition)?,
            HirKind::Capture(capture) => {
                self.emit(Instruction::Save(2 * capture.index as usize))?;
                self.compile_hir(&capture.sub)?;
                self.emit(Instruction::Save(2 * capture.index as usize + 1))?;
            }
            HirKind::Concat(parts) => parts.iter().try_for_each(|part| self.compile_hir(part))?,
            HirKind::Alternation(branches) => self.compile_alternation(branches)?,
        }
        Some(())
    }

    fn emit_run(
        &mut self,
        ranges: CharRanges,
        mode: RunMode,
        min: u32,
        optional: u32,
    ) -> Option<()> {
        let set = self.sets.iter().position(|set| set.ranges == ranges).unwrap_or_else(|| {
            self.sets.push(CharSet::new(ranges));
            self.sets.len() - 1
        });
        self.emit(Instruction::Run { set: set as u8, mode, min, optional })?;
        (set < MAX_SET_COUNT).then_some(())
    }

    fn compile_alternation(&mut self, branches: &[Hir]) -> Option<()> {
        let (last_branch, branches) = branches.split_last()?;
        let mut exits = Vec::new();
        for branch in branches {
            let split = self.emit_placeholder()?;
            self.compile_hir(branch)?;
            exits.push(self.emit_placeholder()?);
            self.patch_split(split, split + 1, true);
        }
        self.compile_hir(last_branch)?;
        let end = self.instructions.len();
        exits.into_iter().for_each(|exit| self.instructions[exit] = Instruction::Jump(end));
        Some(())
    }

    /// Makes instruction `index` choose between `body` and the next instruction to be emitted.
    fn patch_split(&mut self, index: usize, body: usize, prefers_body: bool) {
        let end = self.instructions.len();
        let (preferred, other) = if prefers_body { (body, end) } else { (end, body) };
        self.instructions[index] = Instruction::Split { preferred, other };
    }

    fn compile_repetition(&mut self, repetition: &Repetition) -> Option<()> {
        let Repetition { min, max, greedy, ref sub } = *repetition;
        if let Some(ranges) = list_char_ranges(sub) {
            let mode = if greedy { RunMode::Greedy } else { RunMode::Lazy };
            return self.emit_run(ranges, mode, min, max.map_or(UNBOUNDED, |max| max - min));
        }
        // An automaton and a backtracker treat an empty iteration differently.
        if max != Some(1) && sub.properties().minimum_len()? == 0 {
            return None;
        }
        let Some(max) = max else {
            (1..min).try_for_each(|_| self.compile_hir(sub))?;
            let entry = if min == 0 { Some(self.emit_placeholder()?) } else { None };
            let body = self.instructions.len();
            self.compile_hir(sub)?;
            let latch = self.emit_placeholder()?;
            entry
                .into_iter()
                .chain([latch])
                .for_each(|split| self.patch_split(split, body, greedy));
            return Some(());
        };
        (0..min).try_for_each(|_| self.compile_hir(sub))?;
        let mut splits = Vec::new();
        for _ in min..max {
            splits.push(self.emit_placeholder()?);
            self.compile_hir(sub)?;
        }
        splits.into_iter().for_each(|split| self.patch_split(split, split + 1, greedy));
        Some(())
    }
}

type CharRanges = Box<[(char, char)]>;

/// Returns the code points that `hir` matches, if it always matches exactly one.
fn list_char_ranges(hir: &Hir) -> Option<CharRanges> {
    let list_ranges =
        |class: &hir::ClassUnicode| class.iter().map(|it| (it.start(), it.end())).collect();
    match hir.kind() {
        HirKind::Class(Class::Unicode(class)) => Some(list_ranges(class)),
        HirKind::Class(Class::Bytes(class)) => Some(list_ranges(&class.to_unicode_class()?)),
        HirKind::Literal(hir::Literal(bytes)) => {
            let character: char = str::from_utf8(bytes).ok()?.parse().ok()?;
            Some([(character, character)].into())
        }
        _ => None,
    }
}

fn convert_look(look: hir::Look) -> Option<Look> {
    Some(match look {
        hir::Look::Start => Look::Start,
        hir::Look::End => Look::End,
        hir::Look::StartLF => Look::StartLF,
        hir::Look::EndLF => Look::EndLF,
        hir::Look::WordAscii => Look::WordAscii,
        hir::Look::WordUnicode => Look::WordUnicode,
        hir::Look::WordUnicodeNegate => Look::WordUnicodeNegate,
        _ => return None,
    })
}
