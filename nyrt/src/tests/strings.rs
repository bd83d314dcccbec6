//! Model-based tests of strings against `String`.

use super::{Random, assert_results, with_runtime};
use crate::builtins::Builtin;
use crate::object::{Key, Map, Str, Strong};

const FRAGMENTS: &[&str] = &["", "a", "b", "ab", "aab", "é", "日本", "🙂", "0123456789abcdefghij"];

fn generate_text(random: &mut Random, fragments: &[&str], max_count: usize) -> String {
    (0..random.next_below(max_count)).map(|_| random.choose_item(fragments)).collect()
}

/// Returns a string and its model, with varying spare capacity and often near a length threshold.
fn generate_string_with_model(random: &mut Random) -> (Strong<Str>, String) {
    let max_count = random.choose_item(&[1, 3, 8, 60, 250, 900]);
    let kinds = random.choose_item(&[5, FRAGMENTS.len()]);
    let text = generate_text(random, &FRAGMENTS[..kinds], max_count);
    match random.next_below(4) {
        0 => {
            let count = random.next_below(3);
            (Str::new(&text).repeat(count), text.repeat(count))
        }
        1 => (Str::join(&[&Str::new(&text), Str::empty()], Str::empty()), text),
        _ => (Str::new(&text), text),
    }
}

#[test]
fn shared_buffer_strings_have_value_semantics() {
    with_runtime(|| {
        let mut random = Random(1);
        let mut pool = vec![(Str::new(""), String::new()); 4];
        for _ in 0..60_000 {
            let (index, other) = (random.next_below(4), random.next_below(4));
            let (mut string, mut model) = match random.next_below(6) {
                0 => pool[other].clone(),
                _ => std::mem::replace(&mut pool[index], (Str::new(""), String::new())),
            };
            let (more, text) = match random.next_below(12) {
                0 => pool[other].clone(),
                1 | 2 => generate_string_with_model(&mut random),
                _ => {
                    let piece = random.choose_item(FRAGMENTS);
                    (Str::new(piece), piece.to_owned())
                }
            };
            match random.next_below(10) {
                _ if model.len() > 6000 => {
                    (string, model) = generate_string_with_model(&mut random)
                }
                0 | 1 => {
                    let cut = |random: &mut Random| random.next_below(2) * random.next_below(40);
                    let end = string.char_count().saturating_sub(cut(&mut random));
                    let start = cut(&mut random).min(end);
                    model = model.chars().take(end).skip(start).collect();
                    let bytes = string.byte_offset(start)..string.byte_offset(end);
                    let part = string.slice_to_string(&string.as_str()[bytes]);
                    string = if start % 2 == 0 { string.substring(start..end) } else { part };
                }
                2 | 3 => {
                    let tail = std::mem::replace(&mut string, more);
                    string.push(&tail);
                    model.insert_str(0, &text);
                }
                4 => {
                    let mut dropped = string.clone();
                    dropped.push(&more);
                    dropped.char_at(dropped.char_count().saturating_sub(5));
                }
                _ => {
                    string.push(&more);
                    model += &text;
                }
            }
            assert_eq!(string.char_count(), model.chars().count());
            let char_index = string.char_count().saturating_sub(random.next_below(60));
            assert_eq!(string.char_at(char_index), model.chars().nth(char_index));
            pool[index] = (string, model);
            pool.iter().for_each(|(string, model)| assert_eq!(string.as_str(), model));
        }
    });
}

#[test]
fn unique_string_can_append_itself() {
    with_runtime(|| {
        let mut string = Str::new("ab").into_raw();
        for _ in 0..12 {
            type Append = unsafe extern "C" fn(u64, u64) -> crate::layout::Value;
            // SAFETY: the string is consumed as the head and borrowed as the tail.
            string = unsafe {
                let append = std::mem::transmute::<*const (), Append>(Builtin::Append.address());
                append(string as u64, string as u64).payload as *mut _
            };
        }
        // SAFETY: the last append returned this string.
        assert_eq!(unsafe { Strong::<Str>::from_raw(string) }.as_str(), "ab".repeat(1 << 12));
    });
}

#[test]
fn appending_to_a_shared_string_rarely_copies() {
    with_runtime(|| {
        let mut string = Str::new(&"x".repeat(200));
        let mut copies = 0;
        for _ in 0..100_000 {
            let alias = string.clone();
            string.push_str("y");
            copies += usize::from(alias.as_bytes().as_ptr() != string.as_bytes().as_ptr());
        }
        assert!(copies < 30, "{copies} copies");
    });
}

#[test]
fn sliding_a_shared_window_rarely_copies() {
    with_runtime(|| {
        let (mut window, mut copies) = (Str::new(&"é".repeat(2000)), 0);
        for _ in 0..100_000 {
            let mut next = window.substring(1..usize::MAX);
            next.push_str("é");
            copies += usize::from(next.as_bytes().as_ptr() != window.as_bytes()[2..].as_ptr());
            window = next;
        }
        assert!(copies < 100, "{copies} copies");
    });
}

#[test]
fn small_slices_share_their_parent_only_during_a_scan_and_within_a_limit() {
    with_runtime(|| {
        let text = Str::new(&"x".repeat(1 << 20));
        let take_suffix = || text.substring(900_000..usize::MAX);
        let is_view = |it: &Str| text.as_bytes().as_ptr_range().contains(&it.as_bytes().as_ptr());
        assert!(!is_view(&take_suffix()));
        assert!((0..1000).filter(|_| !is_view(&take_suffix())).count() < 20);
        let retained: Vec<_> = (0..100).map(|_| take_suffix()).collect();
        assert!((1..30).contains(&retained.iter().filter(|it| is_view(it)).count()));
    });
}

#[test]
fn prepending_and_wrapping_rarely_copy() {
    with_runtime(|| {
        for suffix in ["", ")"] {
            let (mut string, mut copies) = (Str::new(&"x".repeat(2000)), 0);
            for _ in 0..100_000 {
                let mut longer = Str::new("(");
                longer.push(&string);
                longer.push_str(suffix);
                copies +=
                    usize::from(longer.as_bytes()[1..].as_ptr() != string.as_bytes().as_ptr());
                string = longer;
            }
            assert!(copies < 60, "{copies} copies");
            let expected = ["(".repeat(100_000), "x".repeat(2000), suffix.repeat(100_000)];
            assert_eq!(string.as_str(), expected.concat());
        }
    });
}

#[test]
fn append_stays_amortized_after_discard_or_truncation() {
    let steps: [fn(&mut Strong<Str>); 3] = [
        |string| string.clone().push_str("dropped"),
        |string| *string = string.substring(0..string.char_count() - 1),
        |string| *string = string.substring(1..usize::MAX),
    ];
    with_runtime(|| {
        for (step, is_shared) in steps.iter().flat_map(|step| [(step, false), (step, true)]) {
            let (mut string, mut copies) = (Str::new(&"é".repeat(2000)), 0);
            for _ in 0..50_000 {
                let before = string.as_bytes().as_ptr_range();
                step(&mut string);
                let _alias = is_shared.then(|| string.clone());
                string.push_str("ab");
                copies += usize::from(!before.contains(&string.as_bytes().as_ptr()));
            }
            assert!(copies < 40, "{copies} copies");
        }
    });
}

#[test]
fn prepend_stays_amortized_after_prefix_removal() {
    with_runtime(|| {
        let (mut string, mut copies) = (Str::new(&"é".repeat(2000)), 0);
        for _ in 0..50_000 {
            let end = string.as_bytes().as_ptr_range().end;
            let tail = std::mem::replace(&mut string, Str::new("abc"));
            string.push(&tail);
            drop(tail);
            string = string.substring(1..usize::MAX);
            copies += usize::from(string.as_bytes().as_ptr_range().end != end);
        }
        assert!(copies < 60, "{copies} copies");
    });
}

#[test]
fn append_invalidates_cached_hash() {
    with_runtime(|| {
        let (map, mut key, whole) = (Map::new(), Str::new("ab"), Str::new("abc"));
        map.set(Key::str(&whole), true.into());
        assert_eq!(map.find(Key::str(&key)), None);
        key.push_char('c');
        assert_eq!(map.find(Key::str(&key)), Some(0));
    });
}

#[test]
fn indices_count_code_points() {
    with_runtime(|| {
        let mut random = Random(2);
        for round in 0..300 {
            let fragments = if round % 3 == 0 { &FRAGMENTS[..5] } else { FRAGMENTS };
            let text = generate_text(&mut random, fragments, 200);
            let (string, model) = (Str::new(&text), text.chars().collect::<Vec<_>>());
            for _ in 0..20 {
                let (from, to) =
                    (random.next_below(model.len() + 3), random.next_below(model.len() + 3));
                let part: String = model.iter().take(to).skip(from).collect();
                assert_eq!(string.substring(from..to).as_str(), part);
                let needle = generate_text(&mut random, fragments, 5);
                let chars: Vec<char> = needle.chars().collect();
                let found = |&index: &usize| model[index..].starts_with(&chars);
                assert!(string.range_equals(from..to, &Str::new(&part)));
                assert_eq!(string.range_equals(from..to, &Str::new(&needle)), part == needle);
                let needle_char = random.choose_item(&['b', 'j', 'é', '本']);
                assert_eq!(
                    string.find_char(needle_char),
                    model.iter().position(|&it| it == needle_char)
                );
                let needle = Str::new(&needle);
                assert_eq!(
                    string.find(&needle, from),
                    (from.min(model.len())..=model.len()).find(found)
                );
                assert_eq!(string.rfind(&needle, from), (0..=from.min(model.len())).rfind(found));
            }
            assert!(
                (0..model.len()).rev().all(|index| string.char_at(index) == Some(model[index]))
            );
        }
    });
}

#[test]
fn string_methods_handle_edge_cases() {
    with_runtime(|| {
        assert_results! {
            StrSubstring("héllo", -3i64, 2i64) => "hé";
            StrSubstring("héllo", 1i64, -1i64) => "";
            StrSubstringFrom("héllo", 3i64) => "lo";
            StrCharAt("héllo", -1i64) => "";
            StrCharCodeAt("héllo", 1i64) => "233";
            StrCharCodeAt("abc", 3i64) => "-1";
            StrIndexOfFrom("abc", "", 3i64) => "3";
            StrIndexOfFrom("abc", "", 4i64) => "3";
            StrIndexOfAny("a1", 1i64) => "-1";
            StrLastIndexOf("abc", "") => "3";
            StrLastIndexOfFrom("abab", "ab", -5i64) => "0";
            StrTrim("\u{3000} a b\r\n") => "a b";
            StrReplace("aXbX", "X", "é") => "aébé";
            StrReplace("aé", "", "-") => "-a-é-";
            StrSplit(",a,,", ",") => "[, a, , ]";
            StrSplit("日本", "") => "[日, 本]";
            StrToUpper("straße") => "STRASSE";
            StrRepeat("éa", 5i64) => "éaéaéaéaéa";
            StrRepeat("", i64::MAX) => "";
            StrRepeat("a", -1i64) => "ValueError: `repeat` needs a count of 0 or more, not -1";
            StrRepeat("ab", i64::MAX) => "ValueError: a string cannot reach 2 GiB";
            StrPadStart("7", 4i64, "éb") => "ébé7";
            StrPadStart("a", 1i64 << 31, "b") => "ValueError: a string cannot reach 2 GiB";
            StrPadEnd("abc", 2i64, "-") => "abc";
            StrPadEnd("abc", 9i64, "") => "abc";
            StrPadEnd("é", 4i64, ".") => "é...";
            StrPadStart("", 2i64, "猫") => "猫猫";
            StrSplit("a\0b", "\0") => "[a, b]";
            StrIndexOf("ab", "\0") => "-1";
            StrToInteger(" -12\n") => "-12";
            StrToInteger("1.5") => "ValueError: cannot read \"1.5\" as an Integer";
            StrToIntOrNull("9223372036854775808") => "null";
            StrToFloat("2.5e3") => "2500";
            StrToFloat("1e999") => "ValueError: cannot read \"1e999\" as a Float";
            StrCompare("z", "é") => "-1";
        }
    });
}

#[test]
fn every_code_point_round_trips_through_append_and_index() {
    with_runtime(|| {
        let mut string = Str::new("");
        ('\0'..=char::MAX).for_each(|it| string.push_char(it));
        let cased: String = ('\0'..'\u{20000}').filter(|&it| it != 'Σ').collect();
        assert_results! {
            StrToUpper(&*cased) => cased.to_uppercase();
            StrToLower(&*cased) => cased.to_lowercase();
            StrToUpper("ßéßé\u{8e9}é") => "SSÉSSÉ\u{8e9}É";
            StrToLower("ΣΟΦΟΣ") => "σοφος";
        }
        assert!(string.as_str().chars().eq('\0'..=char::MAX));
        assert!(
            ('\0'..=char::MAX).enumerate().all(|(index, it)| string.char_at(index) == Some(it))
        );
    });
}

#[test]
fn only_large_substring_shares_parent_buffer() {
    with_runtime(|| {
        let parent = Str::new(&"x".repeat(100_000));
        let shares =
            |part: &Str| parent.as_bytes().as_ptr_range().contains(&part.as_bytes().as_ptr());
        assert!(!shares(&parent.substring(1..30_000)));
        let mut rest = parent.clone();
        while !rest.is_empty() {
            assert_eq!(shares(&rest), rest.byte_len() >= 34_000);
            rest = rest.substring(1000..usize::MAX);
        }
    });
}

#[test]
fn sorting_follows_code_points() {
    with_runtime(|| {
        let mut random = Random(8);
        for size in [0, 1, 2, 5, 40, 3000] {
            let fragments = &["\0", "a", "é", "aaaaaaaaaaa", "\0\0\0\0\0\0\0"];
            let mut model: Vec<_> =
                (0..size).map(|_| generate_text(&mut random, fragments, 6)).collect();
            let sorted = Str::sort_with_indices(model.iter().map(|text| Str::new(text)).collect());
            model.sort();
            assert_eq!(sorted.map(|(text, _)| text.to_string()).collect::<Vec<_>>(), model);
        }
    });
}

#[test]
fn editing_matches_the_standard_library() {
    with_runtime(|| {
        let mut random = Random(10);
        for round in 0..3000 {
            let fragments = if round % 2 == 0 { &FRAGMENTS[..5] } else { FRAGMENTS };
            let [text, old, new] =
                [60, 4, 3].map(|max_count| generate_text(&mut random, fragments, max_count));
            assert_results! {
                StrReplace(&*text, &*old, &*new) => text.replace(&old, &new);
                StrToUpper(&*text) => text.to_uppercase();
                StrToLower(text.to_uppercase()) => text;
                StrStartsWith(&*text, &*old) => text.starts_with(&old).to_string();
                StrEndsWith(&*text, &*old) => text.ends_with(&old).to_string();
            }
            if !old.is_empty() {
                let parts = text.split(&old).collect::<Vec<_>>().join(", ");
                let split = super::call_builtin(
                    Builtin::StrSplit,
                    &[&super::to_value(&*text), &super::to_value(&*old)],
                );
                assert_eq!(super::format_value(&split), format!("[{parts}]"));
                let joined =
                    super::call_builtin(Builtin::ArrayJoin, &[&split, &super::to_value(&*new)]);
                assert_eq!(super::format_value(&joined), text.replace(&old, &new));
                assert_results! { StrLength(joined) => text.replace(&old, &new).chars().count().to_string(); }
            }
        }
    });
}

#[test]
fn non_ascii_indexing_is_correct_in_every_access_order() {
    with_runtime(|| {
        let mut random = Random(13);
        let scripts: [&[&str]; 4] = [
            FRAGMENTS,
            &["mostly plain ASCII text, ", "and more of it ", "é"],
            &["кот", " "],
            &["🙂"],
        ];
        for fragments in scripts {
            let text: String = (0..5000).map(|_| random.choose_item(fragments)).collect();
            let model: Vec<_> = text.char_indices().collect();
            let len = model.len();
            type AccessOrder<'a> = &'a dyn Fn(usize, &mut Random) -> usize;
            let orders: [AccessOrder; 5] = [
                &|step, _| step,
                &|step, _| len - 1 - step % len,
                &|_, random| random.next_below(len),
                &|step, random| step.saturating_sub(random.next_below(8).pow(4)),
                &|step, _| step * 200,
            ];
            for order in orders {
                let string = Str::new(&text);
                for step in 0..2 * len {
                    let index = order(step, &mut random) % len;
                    assert_eq!(string.char_at(index), Some(model[index].1));
                    assert_eq!(string.byte_offset(index), model[index].0);
                }
            }
        }
    });
}

#[test]
fn strings_that_share_a_window_slot_or_an_address_keep_their_own_text() {
    with_runtime(|| {
        let mut random = Random(14);
        let create_row = |random: &mut Random| {
            let model: Vec<_> =
                (0..60).map(|_| random.choose_item(&['a', 'é', '本', '🙂'])).collect();
            (Str::new(&String::from_iter(&model)), model)
        };
        let mut rows: Vec<_> = (0..3000).map(|_| create_row(&mut random)).collect();
        for _ in 0..50_000 {
            let row = &mut rows[random.next_below(3000)];
            match random.next_below(8) {
                0 => *row = create_row(&mut random),
                1 => {
                    row.0.push_str("яяя");
                    row.1.extend(['я'; 3]);
                }
                _ => {}
            }
            let index = random.next_below(row.1.len() + 1);
            assert_eq!(row.0.char_at(index), row.1.get(index).copied());
        }
    });
}
