//! Hints for keywords and names that come from other languages.

/// Returns the Nyash equivalent of `word`, if it starts a declaration or a statement in another
/// language.
pub fn find_keyword_hint(word: &str) -> Option<&'static str> {
    Some(match word {
        "let" | "var" | "const" | "val" | "auto" => "declare a variable with `local`",
        "def" | "fn" | "func" | "fun" => "declare a function with `function`",
        "class" | "struct" => "declare a class with `box`",
        "elif" | "elsif" | "elseif" => "write `else if`",
        "switch" | "case" => "choose among values with `match x { 1 => a, _ => b }`",
        "for" | "foreach" => "write `loop x in array`, `loop i in a..b` or `loop(condition)`",
        "raise" => "raise an error with `throw`",
        _ => return None,
    })
}

/// Returns the Nyash equivalent of `name`, if it is a predefined value or function in another
/// language.
pub fn find_name_hint(name: &str) -> Option<&'static str> {
    Some(match name {
        "self" => "the receiver is called `me`",
        "super" => "call a parent's method with `from Parent.method(...)`",
        "nil" | "undefined" | "NULL" => "no value is written `null`",
        "None" => "no value is written `null`; the empty Option is `Option::None`",
        "Some" => "write `Option::Some(x)`",
        "Ok" | "Err" => "write `Result::Ok(x)` or `Result::Err(e)`",
        "len" => "write `x.length()`",
        "int" | "parseInt" => "write `x.toInteger()`",
        "float" | "parseFloat" => "write `x.toFloat()`",
        "range" => "count with `loop i in a..b`",
        "input" => "read a line with `console.readLine()`",
        _ => return None,
    })
}
