//! Edge cases of the standard boxes: malformed input, limits and I/O errors.

use super::{
    Random, assert_results, call_builtin, format_call_result, format_value, int_value, to_value,
    with_program_stack, with_runtime,
};
use crate::builtins::Builtin::{self, *};
use crate::input::TextReader;
use crate::object::{Array, Map};
use std::io::Read;

/// A reader that returns a few bytes for each `read`, as a pipe may.
struct ShortReader<'a>(&'a [u8], Random);

impl Read for ShortReader<'_> {
    fn read(&mut self, out: &mut [u8]) -> std::io::Result<usize> {
        self.0.read(&mut out[..1 + self.1.next_below(9)])
    }
}

#[test]
fn lines_are_independent_of_read_boundaries() {
    with_runtime(|| {
        let mut random = Random(5);
        for seed in 1..500 {
            let pieces = ["a", "猫", "\n", "\r\n", "\r", "\u{feff}"];
            let text: String =
                (0..random.next_below(12)).map(|_| random.choose_item(&pieces)).collect();
            let mut reader = TextReader::new(ShortReader(text.as_bytes(), Random(seed)));
            let lines = std::iter::from_fn(|| reader.read_line().unwrap()).map(|it| it.to_string());
            let expected: Vec<_> = text.strip_prefix('\u{feff}').unwrap_or(&text).lines().collect();
            assert_eq!(lines.collect::<Vec<_>>(), expected, "{text:?}");
        }
    });
}

#[test]
fn file_write_starts_at_read_position_and_raises_on_failure() {
    with_runtime(|| {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("a.txt");
        std::fs::write(&path, "one\ntwo\nthree").unwrap();
        let (file, path) = (call_builtin(FileNew, &[]), path.to_str().unwrap());
        assert_results! {
            FileOpenAs(&*file, path, "rw") => "1";
            FileReadLine(&*file) => "one";
            FileWrite(&*file, "TWO") => "3";
            FileRead(&*file) => "\nthree";
            EnvFileRead(path) => "one\nTWO\nthree";
            FileOpenAs(&*file, path, "x") => "0";
            FileWrite(&*file, 1i64) => format!(
                "IOError: cannot write to `{path}`: it is not open, because `open` failed: \
                 invalid mode \"x\"; expected \"r\", \"w\", \"a\" or \"rw\""
            );
            FileOpen(&*file, directory.path().to_str().unwrap()) => "0";
            FileOpenAs(&*file, "/dev/full", "w") => "1";
        }
        let failure = format_call_result(FileWrite, &[&file, &to_value("x")]);
        assert!(failure.starts_with("IOError: cannot write to `/dev/full`: No space"), "{failure}");
    });
}

#[test]
fn path_methods_handle_root_and_dot_components() {
    with_runtime(|| {
        assert_results! {
            PathJoin("", "a") => "a";
            PathJoin("", "/a") => "/a";
            PathJoin("/", "a") => "/a";
            PathDirname("/") => "/";
            PathDirname("a//b//") => "a";
            PathBasename("/") => "";
            PathExtname("..") => "";
            PathExtname(".rc.old") => ".old";
            PathNormalize("a/..") => ".";
            PathNormalize("../../a/../b/") => "../../b";
            PathNormalize("//..") => "/";
        }
    });
}

#[test]
fn json_has_a_depth_limit_in_both_directions() {
    with_program_stack(|| {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        let deepest = call_builtin(JsonDecode, &[&to_value(nested(1000))]);
        assert_results!(JsonEncode(&*deepest) => nested(1000););
        let cycle = Array::new();
        cycle.push(to_value(cycle.clone()));
        assert_results!(JsonEncode(cycle) => "ValueError: cannot write as JSON: this ArrayBox contains itself";);
        for failure in [
            format_call_result(JsonDecode, &[&to_value(nested(1001))]),
            format_call_result(JsonDecode, &[&to_value("{\"a\":".repeat(500_000))]),
            format_call_result(JsonEncode, &[&to_value(Array::from_elements([deepest]))]),
        ] {
            assert!(failure.starts_with("ValueError") && failure.contains("1000"), "{failure}");
        }
    });
}

#[test]
fn json_preserves_types_and_rejects_unsupported_values() {
    with_runtime(|| {
        let text = r#"{"10":[1.0,-9223372036854775808,1e+300],"9":"\u0001\"/猫"}"#;
        let json = call_builtin(JsonNew, &[&to_value(format!("\u{feff}{text}\r\n"))]);
        assert_results! {
            JsonStringify(&*json) => text;
            JsonEncode(f64::NAN) => "ValueError: cannot write as JSON: NaN";
            JsonEncode(call_builtin(PathNew, &[])) => "TypeError: cannot write as JSON: PathBox";
            JsonDecode("[1,\n]") => "ValueError: bad JSON: trailing comma at line 2 column 1";
            // A cycle through the box. `with_runtime` checks that it is collected.
            JsonSet(&*json, "me", Array::from_elements([&*json])) => "null";
            JsonSet(&*json, Map::new(), 1i64) => format_call_result(MapSet, &[&to_value(Map::new()), &to_value(Map::new()), &int_value(1)]);
        }
    });
}

#[test]
fn random_numbers_are_splitmix64_and_cover_any_range() {
    with_runtime(|| {
        let random = call_builtin(RandomNew, &[]);
        // The first output of the reference implementation for this seed.
        let first = i64::MIN.wrapping_add_unsigned(6_457_827_717_110_365_317);
        assert_results! {
            RandomSeed(&*random, 1_234_567i64) => "null";
            RandomInt(&*random, i64::MIN, i64::MAX) => first.to_string();
            RandomInt(&*random, i64::MAX, i64::MAX) => i64::MAX.to_string();
            RandomChoice(&*random, Array::new()) => "null";
        }
    });
}

#[test]
fn a_buffer_is_a_queue_of_bytes() {
    with_runtime(|| {
        let (buffer, mut model, mut random) = (call_builtin(BufferNew, &[]), Vec::new(), Random(9));
        for _ in 0..2000 {
            let number = random.next_below(6);
            if random.next_below(4) == 0 {
                let taken: Vec<_> = model.drain(..number.min(model.len())).collect();
                assert_results!(BufferRead(&*buffer, number) => format!("{taken:?}"););
            } else {
                model.push(number);
                assert_results!(BufferWriteU8(&*buffer, number) => model.len().to_string(););
            }
        }
        assert_results! {
            BufferAppend(&*buffer, &*buffer) => (2 * model.len()).to_string();
            BufferReadAll(&*buffer) => format!("{:?}", model.repeat(2));
            BufferWriteU64(&*buffer, -1i64) => "ValueError: -1 does not fit in 64 unsigned bits";
            BufferWriteF32(&*buffer, 1e39) => "ValueError: 1e39 does not fit in a 32-bit float";
        }
        assert!(
            format_call_result(BufferReadU64, &[&buffer, &int_value(i64::MAX)])
                .starts_with("IndexError")
        );
    });
}

#[test]
fn values_out_of_range_raise() {
    with_runtime(|| {
        let date = call_builtin(DateAt, &[&int_value(-1)]);
        assert_eq!(format_value(&call_builtin(DateToIso, &[&date])), "1969-12-31T23:59:59Z");
        assert_results! {
            DateAddDays(&*date, i64::MAX) => "ValueError: a date must lie in the years -9999 to 9999";
            EnvSet("a=b", 1i64) => "ValueError: invalid environment variable name \"a=b\"";
            EnvGet("a\0b") => "null";
            RegexNew("a(") => "ValueError: bad pattern `a(`: unclosed group";
            RegexNew("(a{999}){999}") => "ValueError: bad pattern `(a{999}){999}`: it compiles to more than 10 MiB";
            RegexTest(call_builtin(RegexEmpty, &[]), "") => "StateError: this RegexBox has no pattern yet";
        }
    });
}

#[test]
fn json_negative_zero_is_integer_unless_float_literal() {
    with_runtime(|| {
        assert_results! {
            JsonDecode(r#"["\\\"-0", -0.0, 1e-0, -0, "-0.0", -0e1, -1, -0]"#)
                => r#"[\"-0, -0, 1, 0, -0.0, -0, -1, 0]"#;
        }
    });
}
