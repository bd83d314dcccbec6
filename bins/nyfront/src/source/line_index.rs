//! Converts byte offsets to lines and columns.
//!
//! Lowering converts one offset for each instruction, so a conversion takes constant time, even on
//! a very long line: the text is divided into chunks, and each chunk records the number of line
//! endings and code points before it.

const CHUNK_SIZE: usize = 64;

/// A 1-based line, and a 1-based column that counts code points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LineColumn {
    pub line: u32,
    pub column: u32,
}

pub(super) struct LineIndex {
    line_starts: Vec<u32>,
    /// For each chunk, the 0-based line that contains its first byte.
    chunk_lines: Vec<u32>,
    /// For each chunk, the number of code points that start before it. Empty for ASCII text.
    chunk_code_points: Vec<u32>,
}

impl LineIndex {
    pub fn new(text: &str) -> Self {
        let chunk_count = text.len() / CHUNK_SIZE + 1;
        let mut line_starts = vec![0];
        let mut chunk_lines = Vec::with_capacity(chunk_count);
        for (newline, _) in text.match_indices('\n') {
            chunk_lines.resize(newline / CHUNK_SIZE + 1, line_starts.len() as u32 - 1);
            line_starts.push(newline as u32 + 1);
        }
        chunk_lines.resize(chunk_count, line_starts.len() as u32 - 1);

        let mut chunk_code_points = Vec::new();
        if !text.is_ascii() {
            let mut total = 0;
            chunk_code_points.push(total);
            for chunk in text.as_bytes().chunks(CHUNK_SIZE) {
                total += count_code_points(chunk);
                chunk_code_points.push(total);
            }
        }
        Self { line_starts, chunk_lines, chunk_code_points }
    }

    pub fn get_line_start(&self, line: u32) -> Option<usize> {
        self.line_starts.get((line as usize).checked_sub(1)?).map(|&start| start as usize)
    }

    /// `text` must be the indexed text, and `offset` at most its length.
    #[inline]
    pub fn get_line_column(&self, text: &str, offset: usize) -> LineColumn {
        let mut line = self.chunk_lines[offset / CHUNK_SIZE] as usize;
        while self.line_starts.get(line + 1).is_some_and(|&start| start as usize <= offset) {
            line += 1;
        }
        let column = self.count_code_points_before(text, offset)
            - self.count_code_points_before(text, self.line_starts[line] as usize);
        LineColumn { line: line as u32 + 1, column: column + 1 }
    }

    #[inline]
    fn count_code_points_before(&self, text: &str, offset: usize) -> u32 {
        let chunk = offset / CHUNK_SIZE;
        match self.chunk_code_points.get(chunk) {
            Some(before) => {
                before + count_code_points(&text.as_bytes()[chunk * CHUNK_SIZE..offset])
            }
            None => offset as u32,
        }
    }
}

/// Counts the bytes that are not UTF-8 continuation bytes.
fn count_code_points(bytes: &[u8]) -> u32 {
    bytes.iter().filter(|&&byte| byte & 0xC0 != 0x80).count() as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_columns_match_a_linear_scan() {
        for seed in 0..400 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let alphabet = &['a', ' ', '\n', 'b', 'é', '猫', '🐈'][..rng.usize(1..=7)];
            let text: String = (0..seed).map(|_| alphabet[rng.usize(..alphabet.len())]).collect();
            let index = LineIndex::new(&text);
            let mut expected = LineColumn { line: 1, column: 1 };
            for (offset, character) in text.char_indices().chain([(text.len(), ' ')]) {
                assert_eq!(index.get_line_column(&text, offset), expected, "{text:?} at {offset}");
                expected = match character {
                    '\n' => LineColumn { line: expected.line + 1, column: 1 },
                    _ => LineColumn { column: expected.column + 1, ..expected },
                };
            }
        }
    }
}
