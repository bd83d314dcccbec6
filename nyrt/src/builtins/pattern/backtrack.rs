//! A backtracking matcher with a step budget.
//!
//! It finds a short match, with its groups, in one pass that skips each repeated class a chunk at a
//! time. The budget is linear in the text that it has examined. When that is spent, the search
//! continues on an automaton, so no pattern takes more than linear time.

use super::program::{Instruction, Program, RunMode, UNBOUNDED};
use crate::byte_ops::{CHUNK_SIZE, bytes_equal};
use crate::utf8::is_char_start;
use regex_automata::Span;
use regex_automata::util::look::{Look, LookMatcher};
use regex_automata::util::primitives::NonMaxUsize;

/// The steps that an attempt, or a search, may take beyond those that its progress allows.
const BASE_STEP_BUDGET: usize = 256;
const ATTEMPT_STEPS_PER_BYTE: usize = 8;
/// An automaton scans a byte in about the time of this many steps.
const SEARCH_STEPS_PER_BYTE: usize = 2;
const MAX_FRAME_COUNT: usize = 1 << 10;
pub const MAX_STACK_BYTES: usize = 2 * MAX_FRAME_COUNT * size_of::<Frame>();

/// The start and end offsets of each group.
pub type Slots = [Option<NonMaxUsize>];

pub enum SearchOutcome {
    Match(Span),
    NoMatch,
    /// No match starts before this offset, and the rest is unknown.
    Undecided(usize),
}

/// What to do when the instructions after a choice fail.
pub enum Frame {
    Resume {
        index: usize,
        offset: usize,
    },
    /// Shortens the greedy run before instruction `index`, which ends at `offset`.
    Shorten {
        index: usize,
        offset: usize,
        min_offset: usize,
    },
    /// Extends the lazy run of `set` before instruction `index`, by at most `remaining` members.
    Extend {
        index: usize,
        offset: usize,
        set: u8,
        remaining: u32,
    },
    RestoreSlot {
        slot: usize,
        value: Option<NonMaxUsize>,
    },
}

pub struct Backtracker<'a> {
    pub program: &'a Program,
    pub text: &'a [u8],
    pub stack: &'a mut Vec<Frame>,
    /// The slots to fill, which are all `None` before a search. It is empty to find no groups.
    pub slots: &'a mut Slots,
}

impl Backtracker<'_> {
    /// Finds the leftmost match from `start` on. It leaves the offsets from `scan_end` on undecided,
    /// unless that is the end of the text.
    #[inline(always)]
    pub fn search(&mut self, start: usize, scan_end: usize) -> SearchOutcome {
        let (program, text, mut step_count) = (self.program, self.text, 0);
        let Some(scanner) = &program.start_scanner else {
            return if start == 0 { self.match_at(0, &mut 0) } else { SearchOutcome::NoMatch };
        };
        let mut offset = start;
        while offset <= text.len() {
            offset = scanner.skip_members(&text[..scan_end.max(offset)], offset);
            let budget = BASE_STEP_BUDGET + SEARCH_STEPS_PER_BYTE * (offset - start);
            if step_count > budget || (scan_end..text.len()).contains(&offset) {
                return SearchOutcome::Undecided(offset);
            }
            if !program.guards[0].accepts(text, offset) {
                break;
            }
            match self.match_at(offset, &mut step_count) {
                SearchOutcome::NoMatch => self.slots.fill(None),
                outcome => return outcome,
            }
            if let Some(set) = program.leading_set {
                offset = program.sets[usize::from(set)].skip_members(text, offset);
            }
            offset += 1;
        }
        SearchOutcome::NoMatch
    }

    /// Finds the match that starts at `start`, and adds its steps to `total_step_count`.
    #[inline(never)]
    pub fn match_at(&mut self, start: usize, total_step_count: &mut usize) -> SearchOutcome {
        let (Program { instructions, guards, sets, .. }, text) = (self.program, self.text);
        let (mut index, mut offset, mut max_offset, mut step_count) = (0, start, start, 0);
        self.stack.clear();
        loop {
            step_count += 1;
            let instruction = &instructions[index];
            index += 1;
            let is_matched = match *instruction {
                Instruction::Byte(byte) => {
                    offset += 1;
                    text.get(offset - 1) == Some(&byte)
                }
                Instruction::Literal(ref bytes) => {
                    let actual = text.get(offset..offset + bytes.len());
                    offset += bytes.len();
                    actual.is_some_and(|actual| bytes_equal(actual, bytes))
                }
                Instruction::Run { set: set_index, mode, min, optional } => 'run: {
                    let set = &sets[usize::from(set_index)];
                    for _ in 0..min {
                        let Some(next) = set.match_char(text, offset) else { break 'run false };
                        (offset, step_count) = (next, step_count + 1);
                    }
                    let min_offset = offset;
                    if mode == RunMode::Lazy {
                        let remaining = optional;
                        self.stack.push(Frame::Extend { index, offset, set: set_index, remaining });
                        break 'run self.stack.len() <= MAX_FRAME_COUNT;
                    }
                    if optional == UNBOUNDED {
                        offset = set.skip_members(text, offset);
                        step_count += (offset - min_offset) / (CHUNK_SIZE / 4);
                    } else {
                        for _ in 0..optional {
                            let Some(next) = set.match_char(text, offset) else { break };
                            (offset, step_count) = (next, step_count + 1);
                        }
                    }
                    if mode == RunMode::Greedy && offset != min_offset {
                        self.stack.push(Frame::Shorten { index, offset, min_offset });
                        break 'run self.stack.len() <= MAX_FRAME_COUNT;
                    }
                    true
                }
                Instruction::Assert(look) => is_assertion_true(look, text, offset),
                Instruction::Save(slot) => match self.slots.get_mut(slot) {
                    Some(entry) => {
                        let value = std::mem::replace(entry, NonMaxUsize::new(offset));
                        if !self.stack.is_empty() {
                            self.stack.push(Frame::RestoreSlot { slot, value });
                        }
                        self.stack.len() <= MAX_FRAME_COUNT
                    }
                    None => true,
                },
                Instruction::Split { preferred, other } => {
                    let is_preferred_viable = guards[preferred].accepts(text, offset);
                    if is_preferred_viable && guards[other].accepts(text, offset) {
                        self.stack.push(Frame::Resume { index: other, offset });
                    }
                    index = if is_preferred_viable { preferred } else { other };
                    self.stack.len() <= MAX_FRAME_COUNT
                }
                Instruction::Jump(target) => {
                    index = target;
                    true
                }
                Instruction::Match => return SearchOutcome::Match(Span { start, end: offset }),
            };
            if is_matched {
                continue;
            }
            max_offset = max_offset.max(offset);
            if self.stack.len() > MAX_FRAME_COUNT
                || step_count > BASE_STEP_BUDGET + ATTEMPT_STEPS_PER_BYTE * (max_offset - start)
            {
                return SearchOutcome::Undecided(start);
            }
            let (choice, scanned_len) = self.take_next_choice();
            step_count += scanned_len;
            let Some(choice) = choice else {
                *total_step_count += step_count;
                return SearchOutcome::NoMatch;
            };
            (index, offset) = choice;
        }
    }

    /// Returns the instruction index and offset of the most recent choice that is left, and the
    /// number of bytes that were scanned to find it.
    #[inline(always)]
    fn take_next_choice(&mut self) -> (Option<(usize, usize)>, usize) {
        let (Program { guards, sets, .. }, text) = (self.program, self.text);
        let mut scanned_len = 0;
        while let Some(frame) = self.stack.last_mut() {
            match frame {
                &mut Frame::Resume { index, offset } => {
                    self.stack.pop();
                    return (Some((index, offset)), scanned_len);
                }
                Frame::Shorten { index, offset, min_offset } => {
                    let is_viable = |&end: &usize| {
                        guards[*index].accepts(text, end) && is_char_start(text[end])
                    };
                    let end = (*min_offset..*offset).rfind(is_viable);
                    scanned_len += *offset - end.unwrap_or(*min_offset);
                    if let Some(end) = end {
                        *offset = end;
                        return (Some((*index, end)), scanned_len);
                    }
                }
                Frame::Extend { index, offset, set, remaining } => {
                    let (set, mut end) = (&sets[usize::from(*set)], *offset);
                    while *remaining > 0
                        && let Some(next) = set.match_char(text, end)
                    {
                        (end, *remaining, scanned_len) = (next, *remaining - 1, scanned_len + 1);
                        if guards[*index].accepts(text, end) {
                            *offset = end;
                            return (Some((*index, end)), scanned_len);
                        }
                    }
                }
                &mut Frame::RestoreSlot { slot, value } => self.slots[slot] = value,
            }
            self.stack.pop();
        }
        (None, scanned_len)
    }
}

#[inline(always)]
fn is_assertion_true(look: Look, text: &[u8], offset: usize) -> bool {
    let is_word_byte = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    match look {
        Look::Start => return offset == 0,
        Look::End => return offset == text.len(),
        Look::WordUnicode => {
            let [before, after] =
                [offset.wrapping_sub(1), offset].map(|it| text.get(it).copied().unwrap_or(b' '));
            if (before | after).is_ascii() {
                return is_word_byte(before) != is_word_byte(after);
            }
        }
        _ => {}
    }
    LookMatcher::new().matches(look, text, offset)
}
