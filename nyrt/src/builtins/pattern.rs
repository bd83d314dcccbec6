//! RegexBox, with the syntax of the `regex` crate. A search takes time linear in the text.

mod backtrack;
mod engine;
mod offsets;
mod program;
mod replace;
mod sets;
mod template;

use super::prelude::*;
use crate::state::{Extension, ExtensionSlot, get_extension};
use engine::{Detail, Regex};
use regex_automata::{Span, meta};
use replace::replace_matches;
use std::cell::RefCell;
use std::error::Error;
use std::rc::Rc;

/// Compiling costs as much as thousands of matches, and programs do it inside loops.
const MAX_CACHED_PATTERNS: usize = 32;
const MAX_CACHED_BYTES: usize = 12 << 20;

/// An LRU cache of compiled patterns, least recently used first.
#[derive(Default)]
struct PatternCache(RefCell<Vec<Rc<Regex>>>);

// SAFETY: no other type uses this slot.
unsafe impl Extension for PatternCache {
    const SLOT: ExtensionSlot = ExtensionSlot::PatternCache;
}

#[derive(Default)]
pub struct Pattern(RefCell<Option<Rc<Regex>>>);

// SAFETY: no other payload has this class, and it traces nothing.
unsafe impl Payload for Pattern {
    const CLASS: ClassId = ClassId::REGEX;
}

entries! {
    /// A box with no pattern. Using it before `compile` raises StateError.
    RegexEmpty: Constructor("RegexBox") [] () -> [Object(ClassId::REGEX)] FRESH
        = Native::new(Pattern::default());
    /// A pattern in the syntax of Rust's `regex` crate. An invalid pattern raises ValueError.
    RegexNew: Constructor("RegexBox") [], Global ["RegexBox.compile"] (pattern: Str)
        -> [Object(ClassId::REGEX)] RAISES FRESH = Native::new(Pattern(Some(compile_pattern(pattern)?).into()));
    /// Replaces the pattern.
    RegexCompile: Method(REGEX) ["compile"] (regex: Native<Pattern>, pattern: Str)
        -> [Null] RAISES IO = drop(regex.0.replace(Some(compile_pattern(pattern)?)));
    /// The text of the pattern.
    RegexPattern: Method(REGEX) ["pattern"] (regex: Native<Pattern>) -> [Str] RAISES IO
        = Str::new(&regex.get_regex()?.pattern);
    /// Whether the pattern matches anywhere in the text.
    RegexTest: Method(REGEX) ["test" "isMatch"] (regex: Native<Pattern>, text: Str)
        -> [Bool] RAISES IO = regex.get_regex()?.is_match(text.as_str());
    /// The first match, or null.
    RegexFind: Method(REGEX) ["find"] (regex: Native<Pattern>, text: Str) -> [Null, Str] RAISES IO
        = regex.get_regex()?.find_match(text.as_str(), 0, Detail::Span, |found| extract_span(text, found.span));
    /// An array of all the matches.
    RegexFindAll: Method(REGEX) ["findAll"] (regex: Native<Pattern>, text: Str)
        -> [Container(ClassId::ARRAY, &[Str])] RAISES IO FRESH
        = collect_matches(&*regex.get_regex()?, text);
    /// An array of the first match and then each group, with null for a group that did not
    /// participate. Null if nothing matches.
    RegexCaptures: Method(REGEX) ["captures"] (regex: Native<Pattern>, text: Str)
        -> [Null, Container(ClassId::ARRAY, &[Null, Str])] RAISES IO FRESH
        = regex.get_regex()?.find_match(text.as_str(), 0, Detail::Groups, |found| {
            Array::from_elements(found.iter_groups().map(|group| group.map(|span| extract_span(text, span))))
        });
    /// Replaces every match. `$1` and `${name}` expand to capture groups, and `$$` to `$`. A
    /// group number ends at its last digit.
    RegexReplace: Method(REGEX) ["replace" "replaceAll"]
        (regex: Native<Pattern>, text: Str, replacement: Str) -> [Str] RAISES IO
        = replace_matches(&*regex.get_regex()?, text, replacement);
    /// A function is called with the groups of each match, as `captures` returns them, and the text
    /// of its result is inserted as it is.
    RegexReplaceWith: Method(REGEX) ["replace" "replaceAll"]
        (regex: Native<Pattern>, text: Str, replacement: Function) -> [Str];
    /// The byte offsets of the groups of every match.
    RegexMatchOffsets: Internal [] (regex: Native<Pattern>, text: Str)
        -> [Container(ClassId::ARRAY, &[Int])] RAISES IO FRESH
        = offsets::collect_match_offsets(&*regex.get_regex()?, text);
    /// The groups of the match at `index` of a result of `RegexMatchOffsets`.
    RegexGroupsAt: Internal [] (text: Str, match_offsets: Array, index: Int)
        -> [Container(ClassId::ARRAY, &[Null, Str])] READS_CONTENT FRESH
        = offsets::extract_groups(text, match_offsets, index as usize);
    /// Appends the part of `text` between two byte offsets, if they are valid.
    AppendByOffsets: Internal [] (string: OwnedStr, text: Str, start: Int, end: Int) -> [Str] = {
        let mut string = string;
        offsets::slice_by_offsets(text, start, end).inspect(|slice| string.push_slice(text, slice));
        string
    };
    /// A pattern that matches exactly `text`.
    RegexEscape: Global ["RegexBox.escape"] (text: Str) -> [Str] = regex_syntax::escape(text.as_str());
    /// An array of the parts between matches.
    RegexSplit: Method(REGEX) ["split"] (regex: Native<Pattern>, text: Str)
        -> [Container(ClassId::ARRAY, &[Str])] RAISES IO FRESH
        = split_at_matches(&*regex.get_regex()?, text);
}

impl Pattern {
    fn get_regex(&self) -> RuntimeResult<Rc<Regex>> {
        let regex = self.0.borrow().clone();
        regex.ok_or_else(|| raise_error(ErrorKind::StateError, "this RegexBox has no pattern yet"))
    }
}

#[inline(always)]
fn extract_span(text: &Str, span: Span) -> Strong<Str> {
    text.slice_to_string(&text.as_str()[span])
}

fn collect_matches(regex: &Regex, text: &Str) -> Strong<Array> {
    let matches = Array::new();
    regex.for_each_match(text.as_str(), Detail::Span, |found| {
        matches.push(extract_span(text, found.span).into())
    });
    matches
}

fn split_at_matches(regex: &Regex, text: &Str) -> Strong<Array> {
    let (parts, mut start) = (Array::new(), 0);
    regex.for_each_match(text.as_str(), Detail::Span, |found| {
        parts.push(extract_span(text, Span { start, end: found.span.start }).into());
        start = found.span.end;
    });
    parts.push(extract_span(text, Span { start, end: text.byte_len() }).into());
    parts
}

fn compile_pattern(pattern: &Str) -> RuntimeResult<Rc<Regex>> {
    let mut cache = get_extension::<PatternCache>().0.borrow_mut();
    if let Some(index) = cache.iter().rposition(|it| *it.pattern == *pattern.as_str()) {
        let regex = cache[index].clone();
        cache[index..].rotate_left(1);
        return Ok(regex);
    }
    let regex = Regex::new(pattern.as_str());
    let regex = Rc::new(regex.map_err(|error| raise_invalid_pattern(pattern, &error))?);
    while cache.len() >= MAX_CACHED_PATTERNS
        || cache.iter().map(|it| it.total_size()).sum::<usize>() > MAX_CACHED_BYTES
    {
        cache.remove(0);
    }
    cache.push(regex.clone());
    Ok(regex)
}

/// The crate's report quotes the pattern over several lines, and states the cause on the last.
fn raise_invalid_pattern(pattern: &Str, error: &meta::BuildError) -> PendingException {
    let report = match error.size_limit() {
        Some(limit) => format!("it compiles to more than {} MiB", limit >> 20),
        None => error.source().unwrap_or(error).to_string(),
    };
    let cause = report.lines().last().unwrap_or_default().trim_start_matches("error: ");
    raise_error(ErrorKind::ValueError, format!("bad pattern `{pattern}`: {cause}"))
}
