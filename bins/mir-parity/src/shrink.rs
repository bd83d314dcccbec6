//! Test-case reduction: shrinks a failing program while it still fails.
//!
//! It operates on text in the generator's layout: one statement on each line, and a block's braces
//! offset the ends of lines. A candidate that no longer fails is discarded. It terminates because every
//! accepted candidate is shorter.

use std::ops::Range;

use crate::generate::indent_lines;

/// Marks a line that its loop needs in order to terminate.
const LOOP_STEP_MARKER: &str = "// step";

pub fn shrink_program<E>(
    source: &str,
    mut fails: impl FnMut(&str) -> Result<bool, E>,
) -> Result<String, E> {
    let mut lines: Vec<String> = source.lines().map(|line| line.trim().to_owned()).collect();
    let mut replace = |lines: &mut Vec<String>, range: Range<usize>, replacement: &[String]| {
        let candidate = [&lines[..range.start], replacement, &lines[range.end..]].concat();
        Ok(fails(&indent_lines(&candidate.join("\n")))?.then(|| *lines = candidate).is_some())
    };
    let size = |lines: &[String]| lines.iter().map(|line| line.len() + 1).sum::<usize>();
    loop {
        let before = size(&lines);
        let all_lines = 0..lines.len();
        remove_statements(&mut lines, all_lines, &mut replace)?;
        // Removing statements is much faster, so it runs to a fixed point first.
        if size(&lines) == before {
            simplify_lines(&mut lines, &mut replace)?;
        }
        if size(&lines) == before {
            return Ok(indent_lines(&lines.join("\n")));
        }
    }
}

/// Replaces a range of the lines if the result still fails. Returns `true` if it did.
trait TryReplace<E>: FnMut(&mut Vec<String>, Range<usize>, &[String]) -> Result<bool, E> {}
impl<E, F: FnMut(&mut Vec<String>, Range<usize>, &[String]) -> Result<bool, E>> TryReplace<E>
    for F
{
}

/// Returns the line ranges of the top-level statements in `range`, including their blocks.
fn find_statements(lines: &[String], range: Range<usize>) -> Vec<Range<usize>> {
    let (mut found, mut start, mut depth) = (Vec::new(), range.start, 0);
    for index in range {
        depth += i32::from(lines[index].ends_with('{')) - i32::from(lines[index].starts_with('}'));
        if depth == 0 {
            found.push(start..index + 1);
            start = index + 1;
        }
    }
    found
}

/// Returns the line ranges of the block bodies of `statement`.
fn find_bodies(lines: &[String], statement: Range<usize>) -> Vec<Range<usize>> {
    let (mut found, mut start, mut depth) = (Vec::new(), 0, 0);
    for index in statement {
        depth -= i32::from(lines[index].starts_with('}'));
        if depth == 0 {
            found.extend(lines[index].starts_with('}').then_some(start..index));
            start = index + 1;
        }
        depth += i32::from(lines[index].ends_with('{'));
    }
    found
}

/// Iterates backwards, so that uses are removed before their declarations and earlier indices stay
/// valid.
fn remove_statements<E>(
    lines: &mut Vec<String>,
    range: Range<usize>,
    replace: &mut impl TryReplace<E>,
) -> Result<(), E> {
    let mut pending = find_statements(lines, range);
    let mut stride = pending.len();
    while let Some(last) = pending.last().cloned() {
        let first = pending.len() - stride.clamp(1, pending.len());
        let run = pending[first].start..last.end;
        let contains_step =
            pending[first..].iter().any(|it| lines[it.start].ends_with(LOOP_STEP_MARKER));
        if !contains_step && replace(lines, run, &[])? {
            pending.truncate(first);
            stride *= 2;
        } else if first + 1 < pending.len() {
            stride = (pending.len() - first) / 2;
        } else {
            pending.pop();
            for body in find_bodies(lines, last).into_iter().rev() {
                remove_statements(lines, body, replace)?;
            }
        }
    }
    Ok(())
}

/// Replaces statements by one of their bodies, and bracketed expressions by shorter ones.
fn simplify_lines<E>(lines: &mut Vec<String>, replace: &mut impl TryReplace<E>) -> Result<(), E> {
    for index in (0..lines.len()).rev() {
        if lines[index].ends_with('{') && !lines[index].starts_with('}') {
            let statement = find_statements(lines, index..lines.len()).into_iter().next();
            for body in
                statement.iter().flat_map(|it| find_bodies(lines, it.clone())).collect::<Vec<_>>()
            {
                let body = lines[body].to_vec();
                if replace(lines, statement.clone().unwrap_or_default(), &body)? {
                    break;
                }
            }
        }
        let mut candidates =
            lines.get(index).map(|line| generate_shorter_lines(line)).unwrap_or_default();
        while let Some(candidate) = candidates.pop() {
            if replace(lines, index..index + 1, &[candidate])? {
                candidates = generate_shorter_lines(&lines[index]);
            }
        }
    }
    Ok(())
}

/// Returns shorter variants of `line`, sorted by descending length.
fn generate_shorter_lines(line: &str) -> Vec<String> {
    let (mut open, mut groups) = (Vec::new(), Vec::new());
    for (offset, character) in line.char_indices() {
        match character {
            '(' | '[' => open.push(offset),
            ')' | ']' => groups.extend(open.pop().map(|start| start..offset + 1)),
            _ => {}
        }
    }
    let mut found = Vec::new();
    for group in &groups {
        let (before, after) = (&line[..group.start], &line[group.end..]);
        let inner = groups.iter().filter(|it| group.start < it.start && it.end < group.end);
        let largest_inner = inner.max_by_key(|it| it.len()).map(|it| &line[it.clone()]);
        let empty = if line[group.clone()].starts_with('[') { "[]" } else { "(\"\")" };
        let replacements = ["(1)", empty].into_iter().chain(largest_inner);
        found.extend(replacements.map(|text| format!("{before}{text}{after}")));
    }
    found.retain(|shorter| shorter.len() < line.len());
    found.sort_by_key(|shorter| std::cmp::Reverse(shorter.len()));
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::generate_program;

    #[test]
    fn shrinks_to_failing_statement() {
        let source = generate_program(1)
            + "if (a + b) {\nloop {\nx = 1\nuse((2 * (culprit)), [3, 4])\n}\n} else {\ny\n}\n";
        let small = shrink_program(&source, |text| Ok::<_, ()>(text.contains("(culprit)")));
        assert_eq!(small, Ok("use(culprit)\n".to_owned()));
    }

    #[test]
    fn preserves_loop_step() {
        let source = "loop i < 3 {\nprint(i)\nprint(0)\ni += 1 // step\n}\n";
        let fails = |text: &str| Ok::<_, ()>(text.contains("loop") && text.contains("print(i)"));
        assert_eq!(
            shrink_program(source, fails),
            Ok("loop i < 3 {\n  print(i)\n  i += 1 // step\n}\n".to_owned())
        );
    }
}
