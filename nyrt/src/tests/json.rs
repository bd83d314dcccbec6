//! The JSON decoder and encoder, against `serde_json`.

use super::{Random, assert_results, format_value, to_value, try_call_builtin, with_runtime};
use crate::builtins::Builtin;
use crate::object::{Key, Map, Str};

const KEYS: &[&str] = &[
    "id",
    "ids",
    "name",
    "",
    "a",
    "7",
    "-x",
    "é猫",
    r#"a\"b"#,
    r"\u0069d",
    r"a\\",
    "exactly_16_bytes",
    "a_key_that_is_longer_than_thirty_two_bytes",
];
const STRING_PARTS: &[&str] = &[
    "a",
    "plain text",
    "é",
    "😀",
    r"\n",
    r#"\""#,
    r"\\",
    r"\/",
    r"\b\f\r\t",
    r"\u001f",
    r"\u00e9",
    r"\ud83d\ude00",
    "\x7f",
];
const WHITESPACE: &[&str] = &["", "", "", " ", "\r\n\t"];

fn generate_number(random: &mut Random) -> String {
    let mut generate_digits = |max_count| -> String {
        (0..=random.next_below(max_count)).map(|_| random.next_below(10).to_string()).collect()
    };
    let (whole, fraction, exponent) = (generate_digits(9), generate_digits(9), generate_digits(2));
    match random.next_below(5) {
        0 => format!("1{whole}"),
        1 => format!("-9{whole}{}", &fraction[1..]),
        2 => format!("0.{fraction}"),
        3 => format!("-7{whole}.{fraction}"),
        _ => format!("3.5{}{exponent}", random.choose_item(&["e", "E+", "e-"])),
    }
}

fn generate_json(random: &mut Random, depth: usize) -> String {
    let (count, space) = (random.next_below(5), random.choose_item(WHITESPACE));
    let separator = format!("{space},{space}");
    match random.next_below(if depth == 0 { 3 } else { 7 }) {
        0 => random.choose_item(&["null", "true", "false"]).into(),
        1 => generate_number(random),
        2 => {
            let text: String = (0..count).map(|_| random.choose_item(STRING_PARTS)).collect();
            format!("\"{text}\"")
        }
        3 => {
            let elements: Vec<_> = (0..count).map(|_| generate_json(random, depth - 1)).collect();
            format!("[{space}{}{space}]", elements.join(&separator))
        }
        _ => {
            let generate_member = |index: usize| {
                let is_predictable = random.next_below(3) != 0;
                let key = if is_predictable { KEYS[index] } else { random.choose_item(KEYS) };
                format!("\"{key}\"{space}:{space}{}", generate_json(random, depth - 1))
            };
            let members: Vec<_> = (0..count).map(generate_member).collect();
            format!("{{{space}{}{space}}}", members.join(&separator))
        }
    }
}

/// Decodes `text`, and encodes the result with `indent`.
fn reformat_json(text: &str, indent: i64) -> Result<String, String> {
    let (value, options) = (try_call_builtin(Builtin::JsonDecode, &[&to_value(text)])?, Map::new());
    options.set(Key::str(&Str::new("indent")), to_value(indent));
    try_call_builtin(Builtin::JsonEncodeWithOptions, &[&value, &to_value(options)])
        .map(|encoded| format_value(&encoded))
}

#[test]
fn decoded_documents_encode_to_an_equal_document() {
    with_runtime(|| {
        let mut random = Random(31);
        for _ in 0..2000 {
            let text = generate_json(&mut random, 3);
            let mut expected: serde_json::Value = serde_json::from_str(&text).unwrap();
            expected.sort_all_objects();
            assert_eq!(reformat_json(&text, 0), Ok(expected.to_string()), "{text}");
            assert_eq!(reformat_json(&text, 2), Ok(format!("{expected:#}")), "{text}");
        }
    });
}

#[test]
fn mutated_documents_are_rejected_exactly_when_invalid() {
    with_runtime(|| {
        let mut random = Random(37);
        for _ in 0..4000 {
            let mut text = generate_json(&mut random, 2);
            let offset = text.floor_char_boundary(random.next_below(text.len()));
            match random.next_below(3) {
                0 => text.truncate(offset),
                1 => _ = text.remove(offset),
                _ => {
                    text.insert(offset, char::from(random.choose_item(b"\"\\,:[]{}0-+.e \n\0\xe9")))
                }
            }
            // Unlike the decoder, `serde_json` rejects lone surrogates.
            if !text.contains(r"\ud") {
                let is_valid = serde_json::from_str::<serde_json::Value>(&text).is_ok();
                assert_eq!(reformat_json(&text, 0).is_ok(), is_valid, "{text}");
            }
        }
    });
}

#[test]
fn containers_of_every_length_keep_their_elements() {
    with_runtime(|| {
        for len in 0..100 {
            let elements: Vec<_> = (0..len).map(|index| format!("\"text {index}\"")).collect();
            let format_member = |(index, element)| format!("\"key{index:02}\":{element}");
            let members: Vec<_> = elements.iter().enumerate().map(format_member).collect();
            let text = format!("[[{}],{{{}}}]", elements.join(","), members.join(","));
            assert_eq!(reformat_json(&text, 0), Ok(text));
        }
    });
}

#[test]
fn syntax_errors_name_the_line_and_the_column_in_code_points() {
    with_runtime(|| {
        assert_results! {
            JsonDecode("") => "ValueError: bad JSON: unexpected end of text at line 1 column 1";
            JsonDecode("{\r\n\"é猫\" 1}") => "ValueError: bad JSON: expected `:` at line 2 column 6";
            JsonDecode("{'a': 1}") => "ValueError: bad JSON: key must be a string at line 1 column 2";
            JsonDecode("[01]") => "ValueError: bad JSON: invalid number at line 1 column 3";
            JsonDecode("[1e999]") => "ValueError: bad JSON: number out of range at line 1 column 2";
            JsonDecode(r#""\u+123""#) => "ValueError: bad JSON: invalid escape at line 1 column 3";
            JsonDecode("{}\n{}") => "ValueError: bad JSON: trailing characters at line 2 column 1";
        }
    });
}
