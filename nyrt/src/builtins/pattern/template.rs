//! A replacement, parsed into literal text and references to groups.

use regex_automata::PatternID;
use regex_automata::util::captures::GroupInfo;
use regex_automata::util::interpolate;

#[derive(Default)]
pub struct Template {
    pub source: Box<str>,
    /// Each group reference, with the literal text before it.
    pub references: Vec<(Box<str>, usize)>,
    pub suffix: Box<str>,
}

impl Template {
    pub fn parse(source: &str, groups: &GroupInfo) -> Template {
        let (mut references, mut literal) = (Vec::new(), String::new());
        interpolate::string(
            &delimit_group_numbers(source),
            |index, literal| references.push((std::mem::take(literal).into(), index)),
            |name| groups.to_index(PatternID::ZERO, name),
            &mut literal,
        );
        Template { source: source.into(), references, suffix: literal.into() }
    }
}

/// Rewrites each `$1` in `replacement` as `${1}`. The crate would read `$1_a` as the name `1_a`.
fn delimit_group_numbers(replacement: &str) -> String {
    let (mut out, mut rest) = (String::with_capacity(2 * replacement.len()), replacement);
    while let Some((literal, reference)) = rest.split_once('$') {
        let digits;
        (digits, rest) =
            reference.split_at(reference.bytes().take_while(u8::is_ascii_digit).count());
        if !digits.is_empty() {
            out.extend([literal, "${", digits, "}"]);
        } else if let Some(suffix) = rest.strip_prefix('$') {
            out.extend([literal, "$$"]);
            rest = suffix;
        } else {
            out.extend([literal, "$"]);
        }
    }
    out + rest
}
