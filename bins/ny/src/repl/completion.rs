//! Finds the completions of the name before the cursor. It evaluates nothing, so a `.` is followed by
//! the members of every class.

use nyfront::interactive::VisibleNames;
use nyrt::builtins::{Builtin, Owner};

const KEYWORDS: &str = "await box break catch cleanup console continue else enum false function \
    global guard local loop match Math new nowait null record return static throw true try using while";

/// Returns the byte offset in `before_cursor` of the text to replace, and its sorted replacements.
pub fn find_completions(before_cursor: &str, names: &VisibleNames) -> (usize, Vec<String>) {
    let is_name_part = |character: char| character.is_alphanumeric() || character == '_';
    let before_name = before_cursor.trim_end_matches(is_name_part);
    let before_separator = before_name.strip_suffix('.').filter(|text| !text.ends_with('.'));
    let before_separator = before_separator.or_else(|| before_name.strip_suffix("::"));
    let path_start =
        before_separator.map_or(before_name, |text| text.trim_end_matches(is_name_part));
    // A qualifier is the `env.` of `env.get` or the `Option::` of `Option::Some`.
    let qualifier = &before_name[path_start.len()..];

    let is_top_level = |owner| matches!(owner, Owner::Global | Owner::Constructor(_));
    let top_level = (names.top_level.iter().map(String::as_str))
        .chain(KEYWORDS.split(' '))
        .chain(list_builtin_names(is_top_level).into_iter().filter(|it| !it.starts_with("nyash.")));
    let mut candidates: Vec<&str> = (top_level.filter_map(|name| name.strip_prefix(qualifier)))
        .filter_map(|name| name.split(['.', ':']).next())
        .collect();
    if qualifier.ends_with('.') && candidates.is_empty() {
        candidates.extend(list_builtin_names(|owner| !is_top_level(owner)));
        candidates.extend(names.members.iter().map(String::as_str));
    }
    candidates.retain(|name| name.starts_with(&before_cursor[before_name.len()..]));
    candidates.sort_unstable();
    candidates.dedup();
    (before_name.len(), candidates.into_iter().map(str::to_owned).collect())
}

fn list_builtin_names<'n>(accepts_owner: impl Fn(Owner) -> bool) -> Vec<&'n str> {
    let owners = Builtin::ALL
        .iter()
        .map(|builtin| builtin.signature())
        .flat_map(|signature| signature.names_by_owner());
    owners.filter(|&(owner, _)| accepts_owner(owner)).flat_map(|it| it.1).copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn completions_depend_on_the_qualifier() {
        let names = VisibleNames {
            top_level: vec!["größe".into(), "Shape::Dot".into()],
            members: vec!["radius".into()],
        };
        for (text, expected_offset, expected) in [
            ("1 + grö", 4, "größe"),
            ("loop i in 0..grö", 13, "größe"),
            ("inspe", 0, "inspect"),
            ("Shap", 0, "Shape"),
            ("Shape::", 7, "Dot"),
            ("f().radiu", 4, "radius"),
            ("env.now_m", 4, "now_ms"),
        ] {
            assert_eq!(find_completions(text, &names), (expected_offset, vec![expected.into()]));
        }
    }
}
