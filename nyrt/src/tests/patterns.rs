//! Compares RegexBox with the automata of the `regex` crate, on generated patterns.

use super::{Random, assert_results, call_builtin, to_value, with_runtime};
use crate::builtins::Builtin;
use regex_automata::Span;
use regex_automata::nfa::thompson::pikevm::PikeVM;

const ATOMS: &[&str] = &[
    "a",
    "b",
    "ab",
    "é",
    " ",
    ",",
    "1",
    ".",
    "[ab]",
    "[^a]",
    "[^,]",
    "[а-я]",
    r"\d",
    r"\w",
    r"\S",
    r"\s",
    "(?i:a)",
    "(?s:.)",
    "[🙂a]",
    "[acegikmoq1é]",
    r"(?-u:\w)",
    "日本",
    "",
];
const ASSERTIONS: &[&str] = &["^", "$", r"\b", r"\B", "(?m:^)", "(?m:$)", r"(?-u:\b)"];
const QUANTIFIERS: &[&str] = &["*", "+", "?", "*?", "+?", "??", "{2}", "{1,3}", "{0,2}?", "{2,}"];
const FRAGMENTS: &[&str] =
    &["a", "a", "b", "ab", " ", ",", "1", "A", "\n", "aaaaaaaaaaaaaaaaaaa", "é", "я", "日本", "🙂"];

fn generate_pattern(random: &mut Random, depth: usize) -> String {
    let generate_term = |random: &mut Random| {
        let atom = match random.next_below(if depth == 0 { 7 } else { 10 }) {
            0 => return random.choose_item(ASSERTIONS).to_owned(),
            1..7 => format!("(?:{})", random.choose_item(ATOMS)),
            7 => format!("({})", generate_pattern(random, depth - 1)),
            kind => {
                let [left, right] = [(); 2].map(|()| generate_pattern(random, depth - 1));
                format!("({}{left}|{right})", if kind == 8 { "?:" } else { "" })
            }
        };
        if random.next_below(2) == 0 { atom + random.choose_item(QUANTIFIERS) } else { atom }
    };
    (0..=random.next_below(3)).map(|_| generate_term(random)).collect()
}

#[test]
fn matches_and_groups_equal_those_of_a_pike_vm() {
    with_runtime(|| {
        let mut random = Random(11);
        for _ in 0..400 {
            let pattern = generate_pattern(&mut random, 2);
            let model = PikeVM::new(&pattern).unwrap();
            let cache = &mut model.create_cache();
            let regex = call_builtin(Builtin::RegexNew, &[&to_value(&*pattern)]);
            for round in 0..12 {
                let fragments = if round % 2 == 0 { &FRAGMENTS[..10] } else { FRAGMENTS };
                let max_count = random.choose_item(&[4, 12, 90]);
                let text: String = (0..random.next_below(max_count))
                    .map(|_| random.choose_item(fragments))
                    .collect();
                let matches: Vec<_> = model.captures_iter(cache, &text).collect();
                let format_group =
                    |span: Option<Span>| span.map_or("null", |span| &text[span.range()]);
                let first_groups = matches.first().map_or("null".into(), |groups| {
                    format!("[{}]", groups.iter().map(format_group).collect::<Vec<_>>().join(", "))
                });
                let (mut replaced, mut copied_end) = (String::new(), 0);
                for groups in &matches {
                    let span = groups.get_group(0).unwrap();
                    replaced += &text[std::mem::replace(&mut copied_end, span.end)..span.start];
                    groups.interpolate_string_into(&text, "<${0}|${1}|${2}>", &mut replaced);
                }
                replaced += &text[copied_end..];
                println!("pattern {pattern:?}, text {text:?}");
                assert_results! {
                    RegexTest(&*regex, &*text) => (!matches.is_empty()).to_string();
                    RegexCaptures(&*regex, &*text) => first_groups;
                    RegexReplace(&*regex, &*text, "<$0|$1|$2>") => replaced;
                }
            }
        }
    });
}

#[test]
fn searches_that_exceed_the_backtracking_budget_finish() {
    with_runtime(|| {
        let compile = |pattern: &str| call_builtin(Builtin::RegexNew, &[&to_value(pattern)]);
        let run = "a".repeat(20_000);
        assert_results! {
            RegexTest(compile("^(a+)+$"), format!("{run}b")) => "false";
            RegexCaptures(compile("(?:a|aa)*c|(b)"), format!("{run}b")) => "[b, b]";
            RegexReplace(compile("(a|ab)*(a)"), &*run, "$1$2") => "aa";
            RegexFind(compile("a.*?c|b"), format!("{run}b")) => "b";
            RegexCaptures(compile("key=(é+)"), format!("{run}key=éé")) => "[key=éé, éé]";
        }
    });
}
