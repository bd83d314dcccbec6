//! Parses JSON text (RFC 8259) directly into values.
//!
//! Objects become shaped maps. Each shape predicts the key that follows it, so a key that recurs is
//! compared with the text in place, and is neither allocated nor hashed.

use super::syntax::{check_depth, scan_plain_run};
use crate::input::strip_bom;
use crate::object::{Array, JsonNumber, Key, Map, Native, Shape, Str, Strong};
use crate::value::Owned;
use std::cell::Cell;

/// A longer array is filled directly, instead of from the value stack.
const MAX_STACKED_ELEMENTS: usize = 64;
/// The maximum number of digits that always fit an Integer.
const MAX_INTEGER_DIGITS: usize = 18;
/// The maximum number of digits that always fit the significand of a Float.
const MAX_EXACT_DIGITS: usize = 15;
const POWERS_OF_TEN: [f64; MAX_EXACT_DIGITS + 1] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

/// The shape that the next key is expected to lead to. Its last key has no escapes.
type Prediction = Cell<Option<&'static Shape>>;

/// Parsing has stopped at `Decoder::offset`, for the reason in `Decoder::error_message`.
struct SyntaxError;

struct Decoder<'a> {
    text: &'a str,
    offset: usize,
    depth: usize,
    /// The values of the containers that are being parsed.
    value_stack: Vec<Owned>,
    error_message: &'static str,
}

/// Returns the value, or an error message with the line and column.
pub fn decode(text: &str) -> Result<Owned, String> {
    let (text, value_stack) = (strip_bom(text), Vec::with_capacity(32));
    let mut decoder = Decoder { text, offset: 0, depth: 0, value_stack, error_message: "" };
    decoder.parse_document().map_err(|SyntaxError| decoder.format_error())
}

impl Decoder<'_> {
    fn parse_document(&mut self) -> Result<Owned, SyntaxError> {
        let value = self.parse_value(&Shape::empty().predicted_next)?;
        self.skip_whitespace();
        if self.offset < self.text.len() { self.fail("trailing characters") } else { Ok(value) }
    }

    #[cold]
    fn fail<T>(&mut self, message: &'static str) -> Result<T, SyntaxError> {
        let is_at_end = self.offset >= self.text.len();
        self.error_message = if is_at_end { "unexpected end of text" } else { message };
        Err(SyntaxError)
    }

    #[cold]
    fn format_error(&self) -> String {
        let parsed = &self.text[..self.text.floor_char_boundary(self.offset)];
        let line = 1 + parsed.matches('\n').count();
        let column = 1 + parsed.chars().rev().take_while(|&it| it != '\n').count();
        format!("bad JSON: {} at line {line} column {column}", self.error_message)
    }

    #[inline(always)]
    fn get_remaining_bytes(&self) -> &[u8] {
        &self.text.as_bytes()[self.offset..]
    }

    /// Returns the next byte, or 0 at the end.
    #[inline(always)]
    fn peek_byte(&self) -> u8 {
        self.text.as_bytes().get(self.offset).copied().unwrap_or(0)
    }

    #[inline(always)]
    fn skip_byte_if(&mut self, expected: u8) -> bool {
        let is_match = self.peek_byte() == expected;
        self.offset += usize::from(is_match);
        is_match
    }

    /// Returns the byte after the whitespace, as `peek_byte` does.
    #[inline(always)]
    fn skip_whitespace(&mut self) -> u8 {
        loop {
            match self.peek_byte() {
                byte @ b'!'.. => return byte,
                b' ' | b'\n' | b'\r' | b'\t' => self.offset += 1,
                byte => return byte,
            }
        }
    }

    /// `prediction` is for the first key of an object in this position.
    #[inline(always)]
    fn parse_value(&mut self, prediction: &Prediction) -> Result<Owned, SyntaxError> {
        match self.skip_whitespace() {
            b'"' => self.parse_string().map(Owned::from),
            b'-' | b'0'..=b'9' => self.parse_number(),
            b'{' => self.parse_object(prediction).map(Owned::from),
            b'[' => self.parse_array(prediction).map(Owned::from),
            b't' => self.parse_keyword("true", true.into()),
            b'f' => self.parse_keyword("false", false.into()),
            _ => self.parse_keyword("null", Owned::NULL),
        }
    }

    #[inline(always)]
    fn parse_keyword(&mut self, keyword: &str, value: Owned) -> Result<Owned, SyntaxError> {
        if !self.get_remaining_bytes().starts_with(keyword.as_bytes()) {
            return self.fail("expected value");
        }
        self.offset += keyword.len();
        Ok(value)
    }

    /// Skips an opening bracket. Returns `true` if an element follows, and otherwise skips `closer`.
    #[inline(always)]
    fn enter_container(&mut self, closer: u8) -> Result<bool, SyntaxError> {
        check_depth(self.depth).or_else(|message| self.fail(message))?;
        self.offset += 1;
        let has_element = self.skip_whitespace() != closer;
        if has_element {
            self.depth += 1;
        } else {
            self.offset += 1;
        }
        Ok(has_element)
    }

    /// Skips a comma and returns `true`, or skips `closer` and returns `false`.
    #[inline(always)]
    fn advance_to_next_element(&mut self, closer: u8) -> Result<bool, SyntaxError> {
        match self.skip_whitespace() {
            b',' => {
                self.offset += 1;
                if self.skip_whitespace() == closer {
                    self.fail("trailing comma")
                } else {
                    Ok(true)
                }
            }
            byte if byte == closer => {
                (self.offset, self.depth) = (self.offset + 1, self.depth - 1);
                Ok(false)
            }
            _ if closer == b']' => self.fail("expected `,` or `]`"),
            _ => self.fail("expected `,` or `}`"),
        }
    }

    fn parse_array(&mut self, prediction: &Prediction) -> Result<Strong<Array>, SyntaxError> {
        let base = self.value_stack.len();
        let mut has_element = self.enter_container(b']')?;
        while has_element && self.value_stack.len() - base < MAX_STACKED_ELEMENTS {
            let element = self.parse_value(prediction)?;
            self.value_stack.push(element);
            has_element = self.advance_to_next_element(b']')?;
        }
        let array = Array::from_elements(self.value_stack.drain(base..));
        while has_element {
            array.push(self.parse_value(prediction)?);
            has_element = self.advance_to_next_element(b']')?;
        }
        Ok(array)
    }

    fn parse_object(&mut self, mut prediction: &Prediction) -> Result<Strong<Map>, SyntaxError> {
        if !self.enter_container(b'}')? {
            return Ok(Map::new());
        }
        let mut shape = None;
        loop {
            let next = match prediction.get() {
                Some(next) if self.skip_last_key(next) => next,
                _ => {
                    let (start, key) = (self.offset, self.parse_key()?);
                    let shape = shape.unwrap_or_else(Shape::empty);
                    let Some(next) = shape.find_or_add_transition(Key::str(&key)) else {
                        return self.parse_dictionary(shape, key);
                    };
                    if self.offset - start == key.byte_len() + 2 {
                        prediction.set(Some(next));
                    }
                    next
                }
            };
            let value = self.parse_member_value(&next.predicted_nested)?;
            self.value_stack.push(value);
            if !self.advance_to_next_element(b'}')? {
                return Ok(self.pop_map(next));
            }
            (shape, prediction) = (Some(next), &next.predicted_next);
        }
    }

    /// Skips the last key of `shape` in quotes, and returns `true`, if that is the next token.
    #[inline(always)]
    fn skip_last_key(&mut self, shape: &Shape) -> bool {
        let rest = self.get_remaining_bytes().strip_prefix(b"\"");
        let Some([b'"', rest @ ..]) = rest.and_then(|rest| shape.strip_last_key(rest)) else {
            return false;
        };
        self.offset = self.text.len() - rest.len();
        true
    }

    /// Returns a map with the keys of `shape`, whose values are on top of the stack.
    #[inline(always)]
    fn pop_map(&mut self, shape: &Shape) -> Strong<Map> {
        let mut values = self.value_stack.drain(self.value_stack.len() - shape.keys().len()..);
        Map::from_shape(shape, |_| values.next().into())
    }

    /// Parses the rest of an object after `key`, which cannot follow the keys of `shape` in a shape.
    /// A later duplicate key wins.
    #[inline(never)]
    fn parse_dictionary(
        &mut self,
        shape: &Shape,
        mut key: Strong<Str>,
    ) -> Result<Strong<Map>, SyntaxError> {
        let (map, prediction) = (self.pop_map(shape), Prediction::new(None));
        loop {
            let value = self.parse_member_value(&prediction)?;
            map.set(Key::str(&key), value);
            if !self.advance_to_next_element(b'}')? {
                return Ok(map);
            }
            key = self.parse_key()?;
        }
    }

    #[inline(never)]
    fn parse_key(&mut self) -> Result<Strong<Str>, SyntaxError> {
        if self.peek_byte() == b'"' {
            self.parse_string()
        } else {
            self.fail("key must be a string")
        }
    }

    #[inline(always)]
    fn parse_member_value(&mut self, prediction: &Prediction) -> Result<Owned, SyntaxError> {
        if self.skip_whitespace() != b':' {
            return self.fail("expected `:`");
        }
        self.offset += 1;
        self.parse_value(prediction)
    }

    #[inline(always)]
    fn parse_string(&mut self) -> Result<Strong<Str>, SyntaxError> {
        let start = self.offset + 1;
        let run = scan_plain_run(&self.text.as_bytes()[start..]);
        let end = start + run.len;
        self.offset = end;
        if !self.skip_byte_if(b'"') {
            return self.parse_escaped_string(start);
        }
        Ok(match run.is_ascii {
            // SAFETY: the scan has seen only ASCII bytes.
            true => unsafe { Str::from_ascii(&self.text.as_bytes()[start..end]) },
            false => Str::new(&self.text[start..end]),
        })
    }

    /// Parses the rest of a string, whose text from `start` up to the current offset is plain.
    #[inline(never)]
    fn parse_escaped_string(&mut self, mut start: usize) -> Result<Strong<Str>, SyntaxError> {
        let mut decoded = Str::with_capacity(self.offset - start + 32);
        loop {
            decoded.push_str(&self.text[start..self.offset]);
            if self.skip_byte_if(b'"') {
                return Ok(decoded);
            } else if !self.skip_byte_if(b'\\') {
                return self.fail("control character in a string");
            }
            decoded.push_char(self.parse_escape()?);
            start = self.offset;
            self.offset += scan_plain_run(self.get_remaining_bytes()).len;
        }
    }

    /// Parses what follows a backslash. A lone surrogate becomes U+FFFD.
    fn parse_escape(&mut self) -> Result<char, SyntaxError> {
        const UNICODE_ESCAPE_LEN: usize = r"\u0000".len();
        let escape_start = self.offset - 1;
        let character = match self.peek_byte() {
            byte @ (b'"' | b'\\' | b'/') => byte.into(),
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            _ => {
                let units = [0, 1].into_iter().map_while(|index| {
                    let start = escape_start + index * UNICODE_ESCAPE_LEN;
                    let escape = self.text.get(start..start + UNICODE_ESCAPE_LEN)?;
                    let digits = escape.strip_prefix(r"\u").filter(|it| !it.starts_with('+'))?;
                    u16::from_str_radix(digits, 16).ok()
                });
                let Some(decoded) = char::decode_utf16(units).next() else {
                    return self.fail("invalid escape");
                };
                let character = decoded.unwrap_or(char::REPLACEMENT_CHARACTER);
                self.offset = escape_start + character.len_utf16() * UNICODE_ESCAPE_LEN;
                return Ok(character);
            }
        };
        self.offset += 1;
        Ok(character)
    }

    /// Appends the next digits, of which there must be one, to `significand`, which wraps. Returns
    /// their count.
    #[inline(always)]
    fn parse_digits(&mut self, significand: &mut i64) -> Result<usize, SyntaxError> {
        let start = self.offset;
        let mut end = start;
        while let Some(digit @ b'0'..=b'9') = self.text.as_bytes().get(end) {
            *significand = significand.wrapping_mul(10).wrapping_add((digit - b'0').into());
            end += 1;
        }
        self.offset = end;
        if end == start { self.fail("invalid number") } else { Ok(end - start) }
    }

    #[inline(always)]
    fn parse_number(&mut self) -> Result<Owned, SyntaxError> {
        let (start, mut significand) = (self.offset, 0);
        let is_negative = self.skip_byte_if(b'-');
        let starts_with_zero = self.peek_byte() == b'0';
        let digit_count = self.parse_digits(&mut significand)?;
        if starts_with_zero && digit_count > 1 {
            self.offset -= digit_count - 1;
            return self.fail("invalid number");
        }
        let fraction_len =
            if self.skip_byte_if(b'.') { self.parse_digits(&mut significand)? } else { 0 };
        match (self.peek_byte(), fraction_len) {
            (b'e' | b'E', _) => self.parse_float(start),
            (_, 0) if digit_count <= MAX_INTEGER_DIGITS => {
                Ok(if is_negative { -significand } else { significand }.into())
            }
            (_, 0) => Ok(convert_long_integer(&self.text[start..self.offset])),
            // Both operands are exact, so the quotient is correctly rounded.
            _ if digit_count + fraction_len <= MAX_EXACT_DIGITS => {
                let magnitude = significand as f64 / POWERS_OF_TEN[fraction_len];
                Ok(if is_negative { -magnitude } else { magnitude }.into())
            }
            _ => self.parse_float(start),
        }
    }

    /// Parses the optional exponent of the number that begins at `start`, and converts the number.
    #[inline(never)]
    fn parse_float(&mut self, start: usize) -> Result<Owned, SyntaxError> {
        if self.skip_byte_if(b'e') || self.skip_byte_if(b'E') {
            self.offset += usize::from(matches!(self.peek_byte(), b'+' | b'-'));
            self.parse_digits(&mut 0)?;
        }
        match self.text[start..self.offset].parse::<f64>() {
            Ok(value) if value.is_finite() => Ok(value.into()),
            _ => {
                self.offset = start;
                self.fail("number out of range")
            }
        }
    }
}

#[inline(never)]
fn convert_long_integer(literal: &str) -> Owned {
    let keep_digits = |_| Native::new(JsonNumber(literal.into())).into();
    literal.parse::<i64>().map_or_else(keep_digits, Owned::from)
}
