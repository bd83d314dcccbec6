//! Keeps trailing comments aligned if they are aligned in the source.

use std::iter::repeat_n;

use unicode_width::UnicodeWidthStr;

/// A line comment that follows code, which one space separates from it in the output.
pub struct TrailingComment {
    /// The byte offset of its start in the output.
    pub start: usize,
    pub end: usize,
    pub source_column: usize,
}

/// Returns the width of the last line of `text`, in terminal columns.
pub fn measure_last_line(text: &str) -> usize {
    text.rsplit('\n').next().unwrap_or_default().width()
}

/// Moves the `comments` of consecutive lines of `output` to one column, if they have the same
/// source column.
pub fn align_comments(output: String, comments: &[TrailingComment]) -> String {
    let get_column = |comment: &TrailingComment| measure_last_line(&output[..comment.start]);
    let groups = comments.chunk_by(|first, second| {
        first.source_column == second.source_column
            && !output[first.end + 1..second.start].contains('\n')
    });
    let (mut aligned, mut copied_length) = (String::new(), 0);
    for group in groups.filter(|group| group.len() > 1) {
        let column = group.iter().map(get_column).max().unwrap_or(0);
        for comment in group {
            aligned.push_str(&output[copied_length..comment.start]);
            aligned.extend(repeat_n(' ', column - get_column(comment)));
            copied_length = comment.start;
        }
    }
    if aligned.is_empty() { output } else { aligned + &output[copied_length..] }
}
