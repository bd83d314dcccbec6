//! The runtime's own parsers accept any text or raise an error, and what they decode survives a
//! round trip. The first line of the input is also a pattern, which is matched against the rest.

#![no_main]

use nyrt::Runtime;
use nyrt::abi::Hooks;
use nyrt::builtins::Builtin;
use nyrt::layout::{TAG_RAISED, Value};

/// Returns `None` if the built-in raises. The runtime frees the result when it is dropped.
///
/// # Safety
/// This thread holds the runtime, and `words` are live arguments that `builtin` borrows.
unsafe fn call_builtin(builtin: Builtin, words: [u64; 4]) -> Option<Value> {
    type Entry = unsafe extern "C" fn(u64, u64, u64, u64) -> Value;
    // SAFETY: guaranteed by the caller. A C function ignores surplus argument registers.
    let result = unsafe {
        let [first, second, third, fourth] = words;
        std::mem::transmute::<*const (), Entry>(builtin.address())(first, second, third, fourth)
    };
    (result.tag != TAG_RAISED).then_some(result)
}

/// # Safety
/// This thread holds the runtime, and `text` is a string.
unsafe fn check_round_trip(decode: Builtin, encode: Builtin, text: u64) -> Option<()> {
    // SAFETY: each decoder takes a string, and each encoder takes what its decoder returns.
    unsafe {
        let normalize = |text| {
            let value = call_builtin(decode, [text, 0, 0, 0])?;
            Some(call_builtin(encode, [value.payload, value.tag, 0, 0])?.payload)
        };
        let first = normalize(text)?;
        let second = normalize(first).expect("encoded text decodes");
        let is_equal = call_builtin(Builtin::StrEqual, [first, second, 0, 0])?;
        (decode == Builtin::JsonDecode).then(|| assert_eq!(is_equal.payload, 1))
    }
}

unsafe extern "C" fn reject_instance(_instance: Value) -> Value {
    unreachable!("the program has no classes")
}

unsafe extern "C" fn reject_callback(_function: Value, _argument: Value) -> Value {
    unreachable!("the program has no functions")
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let runtime = Runtime::try_acquire().unwrap();
    let (pattern, subject) = text.split_once('\n').unwrap_or(("", text));
    let [text, pattern, subject] =
        [text, pattern, subject].map(|text| runtime.new_immortal_string(text) as u64);
    // SAFETY: the empty program has no objects, and each call matches its built-in's signature.
    unsafe {
        runtime.load_program(
            Default::default(),
            Hooks { to_text: reject_instance, callback: reject_callback, interpreter: None },
            &[],
        );
        check_round_trip(Builtin::JsonDecode, Builtin::JsonEncode, text);
        check_round_trip(Builtin::CsvDecode, Builtin::CsvEncode, text);
        call_builtin(Builtin::TomlDecode, [text, 0, 0, 0]);
        if let Some(regex) = call_builtin(Builtin::RegexNew, [pattern, 0, 0, 0]) {
            for builtin in [Builtin::RegexFindAll, Builtin::RegexCaptures, Builtin::RegexReplace] {
                call_builtin(builtin, [regex.payload, subject, pattern, 0]);
            }
        }
    }
});
