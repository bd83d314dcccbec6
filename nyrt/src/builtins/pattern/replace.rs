//! Replaces the matches of a pattern.

use super::engine::{Detail, Regex};
use super::template::Template;
use crate::object::{MAX_STRING_LEN, Object, Str, Strong};

pub fn replace_matches(regex: &Regex, text: &Str, replacement: &Str) -> Strong<Str> {
    let template = &mut *regex.last_template.borrow_mut();
    let is_literal = !replacement.as_bytes().contains(&b'$');
    if !is_literal && *template.source != *replacement.as_str() {
        *template = Template::parse(replacement.as_str(), regex.group_info());
    }
    let (mut result, mut copied_end) = (None, 0);
    let detail = if is_literal { Detail::Span } else { Detail::Groups };
    regex.for_each_match(text.as_str(), detail, |found| {
        let capacity = MAX_STRING_LEN.min(text.byte_len() + replacement.byte_len() + 16);
        let out = result.get_or_insert_with(|| Str::with_capacity(capacity));
        out.push_slice(text, &text.as_str()[copied_end..found.span.start]);
        copied_end = found.span.end;
        if is_literal {
            return out.push(replacement);
        }
        for (literal, index) in &template.references {
            out.push_str(literal);
            if let Some(span) = found.get_group(*index) {
                out.push_slice(text, &text.as_str()[span]);
            }
        }
        out.push_str(&template.suffix);
    });
    let Some(mut out) = result else { return text.retain() };
    out.push_slice(text, &text.as_str()[copied_end..]);
    out.shrink_to_fit()
}
