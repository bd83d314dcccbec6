//! A compiled pattern with its search caches, whose memory counts towards the heap's size.
//!
//! A search starts on the backtracking matcher, which is fastest for a nearby match. The automata of
//! the `regex` crate take over whatever it leaves undecided. Both find the same matches and groups.

use super::backtrack::{Backtracker, Frame, MAX_STACK_BYTES, SearchOutcome, Slots};
use super::program::Program;
use super::template::Template;
use crate::heap::ExternalAllocation;
use regex_automata::nfa::thompson::backtrack::BoundedBacktracker;
use regex_automata::nfa::thompson::pikevm::PikeVM;
use regex_automata::nfa::thompson::{NFA, WhichCaptures};
use regex_automata::util::captures::GroupInfo;
use regex_automata::util::primitives::NonMaxUsize;
use regex_automata::{Anchored, Input, Span, meta};
use std::cell::{Cell, RefCell};

/// A pattern with more groups than this finds them with a [`GroupFinder`].
const MAX_DIRECT_GROUP_COUNT: usize = 64;
/// The approximate size of the parts of a compiled pattern that do not report their memory.
const UNREPORTED_BYTES: usize = 16 << 10;
/// Beyond this many bytes, a search for the pattern's literals is faster than backtracking.
const MAX_UNFILTERED_SCAN_LEN: usize = 128;

pub struct Regex {
    pub pattern: Box<str>,
    /// The replacement that was last used with this pattern.
    pub last_template: RefCell<Template>,
    program: Option<Program>,
    /// The number of bytes in which the backtracker looks for the start of a match.
    max_scan_len: usize,
    matcher: meta::Regex,
    group_finder: Option<Box<GroupFinder>>,
    scratch: RefCell<Scratch>,
    compiled_size: usize,
    /// `compiled_size` plus the size of the cache after the last search.
    total_size: Cell<usize>,
    allocation: ExternalAllocation,
}

struct Scratch {
    cache: meta::Cache,
    stack: Vec<Frame>,
    slots: Box<Slots>,
}

/// A match, and its groups if the search asked for them.
#[derive(Clone, Copy)]
pub struct Match<'a> {
    pub span: Span,
    slots: &'a Slots,
}

impl Match<'_> {
    /// Returns group `index`, or `None` if it did not participate or does not exist.
    #[inline(always)]
    pub fn get_group(self, index: usize) -> Option<Span> {
        if index == 0 {
            return Some(self.span);
        }
        let [start, end] = *self.slots.as_chunks().0.get(index)?;
        Some(Span { start: start?.get(), end: end?.get() })
    }

    /// Iterates over the whole match, then each group.
    pub fn iter_groups(self) -> impl ExactSizeIterator<Item = Option<Span>> {
        (0..self.slots.len() / 2).map(move |index| self.get_group(index))
    }
}

/// What a search must find.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Span,
    Groups,
}

/// Finds the groups of a known match.
///
/// A Pike VM stores every group for every state, so its memory is quadratic in the number of
/// groups. A backtracker stores one bit for each state and byte of the match, and runs whenever
/// that is less.
struct GroupFinder {
    backtracker: BoundedBacktracker,
    pike_vm: PikeVM,
}

impl GroupFinder {
    fn new(pattern: &str) -> Option<GroupFinder> {
        let nfa = NFA::new(pattern).ok()?;
        let pike_vm_size =
            2 * nfa.states().len() * nfa.group_info().slot_len() * size_of::<usize>();
        let backtracker = BoundedBacktracker::builder()
            .configure(BoundedBacktracker::config().visited_capacity(pike_vm_size))
            .build_from_nfa(nfa.clone())
            .ok()?;
        Some(GroupFinder { backtracker, pike_vm: PikeVM::new_from_nfa(nfa).ok()? })
    }

    fn find_groups(&self, input: &Input, slots: &mut Slots) {
        let cache = &mut self.backtracker.create_cache();
        if self.backtracker.try_search_slots(cache, input, slots).is_err() {
            self.pike_vm.search_slots(&mut self.pike_vm.create_cache(), input, slots);
        }
    }
}

impl Regex {
    pub fn new(pattern: &str) -> Result<Regex, Box<meta::BuildError>> {
        let mut matcher = meta::Regex::new(pattern)?;
        let slots = vec![None::<NonMaxUsize>; 2 * matcher.captures_len()].into();
        let has_many_groups = matcher.captures_len() > MAX_DIRECT_GROUP_COUNT;
        let group_finder =
            has_many_groups.then(|| GroupFinder::new(pattern)).flatten().map(Box::new);
        let mut compiled_size = UNREPORTED_BYTES;
        if let Some(finder) = &group_finder {
            let config = meta::Regex::config().which_captures(WhichCaptures::Implicit);
            matcher = meta::Regex::builder().configure(config).build(pattern)?;
            compiled_size += finder.pike_vm.get_nfa().memory_usage();
        }
        let program = regex_syntax::parse(pattern).ok().and_then(|hir| Program::compile(&hir));
        compiled_size += matcher.memory_usage()
            + program.as_ref().map_or(0, |program| program.compute_size() + MAX_STACK_BYTES);
        Ok(Regex {
            pattern: pattern.into(),
            last_template: RefCell::default(),
            program,
            max_scan_len: if matcher.is_accelerated() {
                MAX_UNFILTERED_SCAN_LEN
            } else {
                usize::MAX
            },
            scratch: Scratch { cache: matcher.create_cache(), stack: Vec::new(), slots }.into(),
            matcher,
            group_finder,
            compiled_size,
            total_size: compiled_size.into(),
            allocation: ExternalAllocation::new(compiled_size),
        })
    }

    /// Returns the size in bytes of the compiled pattern and its cache.
    pub fn total_size(&self) -> usize {
        self.total_size.get()
    }

    pub fn group_info(&self) -> &GroupInfo {
        match &self.group_finder {
            Some(finder) => finder.pike_vm.get_nfa().group_info(),
            None => self.matcher.group_info(),
        }
    }

    pub fn is_match(&self, text: &str) -> bool {
        let Scratch { cache, stack, .. } = &mut *self.scratch.borrow_mut();
        match self.backtrack(text, 0, stack, &mut []) {
            SearchOutcome::Match(_) => true,
            SearchOutcome::NoMatch => false,
            SearchOutcome::Undecided(start) => {
                let is_match = self.matcher.is_match_with(cache, &Input::new(text).range(start..));
                self.record_cache_growth(cache);
                is_match
            }
        }
    }

    /// Returns the result of `convert`, which must not use this pattern, for the first match in
    /// `text` from byte `start` on.
    #[inline]
    pub fn find_match<T>(
        &self,
        text: &str,
        start: usize,
        detail: Detail,
        convert: impl FnOnce(Match) -> T,
    ) -> Option<T> {
        self.search(&mut self.scratch.borrow_mut(), text, start, detail).map(convert)
    }

    /// Calls `visit`, which must not use this pattern, on each match in `text`. An empty match
    /// directly after another match is skipped.
    #[inline]
    pub fn for_each_match(&self, text: &str, detail: Detail, mut visit: impl FnMut(Match)) {
        let scratch = &mut *self.scratch.borrow_mut();
        let (mut start, mut previous_end) = (0, None);
        while let Some(found) = self.search(scratch, text, start, detail) {
            if previous_end.replace(found.span.end) != Some(found.span.end) {
                visit(found);
            }
            start = found.span.end;
            if found.span.is_empty() {
                let Some(next) = text[start..].chars().next() else { return };
                start += next.len_utf8();
            }
        }
    }

    #[inline(never)]
    fn search<'a>(
        &self,
        Scratch { cache, stack, slots }: &'a mut Scratch,
        text: &str,
        start: usize,
        detail: Detail,
    ) -> Option<Match<'a>> {
        let slots = if detail == Detail::Groups { &mut **slots } else { &mut [] };
        let span = match self.backtrack(text, start, stack, slots) {
            SearchOutcome::Match(span) => span,
            SearchOutcome::NoMatch => return None,
            SearchOutcome::Undecided(start) => {
                let span =
                    self.search_with_automata(cache, stack, Input::new(text).range(start..), slots);
                self.record_cache_growth(cache);
                span?
            }
        };
        Some(Match { span, slots })
    }

    #[inline(always)]
    fn backtrack(
        &self,
        text: &str,
        start: usize,
        stack: &mut Vec<Frame>,
        slots: &mut Slots,
    ) -> SearchOutcome {
        let Some(program) = &self.program else { return SearchOutcome::Undecided(start) };
        slots.fill(None);
        let scan_end = text.len().min(start.saturating_add(self.max_scan_len));
        match (Backtracker { program, text: text.as_bytes(), stack, slots }).search(start, scan_end)
        {
            SearchOutcome::Undecided(start) => {
                SearchOutcome::Undecided(text.ceil_char_boundary(start))
            }
            outcome => outcome,
        }
    }

    #[inline(never)]
    fn search_with_automata(
        &self,
        cache: &mut meta::Cache,
        stack: &mut Vec<Frame>,
        input: Input,
        slots: &mut Slots,
    ) -> Option<Span> {
        slots.fill(None);
        if !slots.is_empty() && self.program.is_none() && self.group_finder.is_none() {
            self.matcher.search_slots_with(cache, &input, slots)?;
            return Some(Span { start: slots[0]?.get(), end: slots[1]?.get() });
        }
        let span = self.matcher.search_with(cache, &input)?.span();
        if slots.len() <= 2 {
            return Some(span);
        }
        if let Some(program) = &self.program {
            let mut backtracker = Backtracker { program, text: input.haystack(), stack, slots };
            if let SearchOutcome::Match(_) = backtracker.match_at(span.start, &mut 0) {
                return Some(span);
            }
            slots.fill(None);
        }
        let input = input.span(span).anchored(Anchored::Yes);
        match &self.group_finder {
            Some(finder) => finder.find_groups(&input, slots),
            None => _ = self.matcher.search_slots_with(cache, &input, slots),
        }
        Some(span)
    }

    fn record_cache_growth(&self, cache: &meta::Cache) {
        self.total_size.set(self.compiled_size + cache.memory_usage());
        self.allocation.grow_to(self.total_size());
    }
}
