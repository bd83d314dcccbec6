//! The messages of errors that both compiled guards and the generic operators raise.

pub use ny_semantics::ErrorKind;

use serde::{Deserialize, Serialize};

/// An error whose message has at most one placeholder, for the type name of the offending value.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ErrorTemplate {
    pub kind: ErrorKind,
    pub prefix: String,
    /// The text after the placeholder, or `None` if there is no placeholder.
    pub suffix: Option<String>,
}

impl ErrorTemplate {
    pub fn format_message(&self, type_name: &str) -> String {
        match &self.suffix {
            Some(suffix) => [&self.prefix, type_name, suffix].concat(),
            None => self.prefix.clone(),
        }
    }
}

/// Returns a template whose message is `prefix` followed by the value's type name.
pub fn with_trailing_type_name(kind: ErrorKind, prefix: String) -> ErrorTemplate {
    ErrorTemplate { kind, prefix, suffix: Some(String::new()) }
}

/// The error for an operand that the operator `op`, as written in source, does not support.
///
/// The left operand is reported if no right operand could make the operation valid: it is not a
/// number (for bitwise operators not an Integer, for ordering neither a number nor a String).
pub fn invalid_operand(op: &str) -> ErrorTemplate {
    with_trailing_type_name(ErrorKind::TypeError, format!("`{op}` cannot be applied to "))
}

/// The error for an argument of the wrong type. `index` is zero-based and excludes the receiver.
/// `expected` is a noun phrase such as "an Integer".
pub fn invalid_argument(builtin_name: &str, index: usize, expected: &str) -> ErrorTemplate {
    let prefix = format!("argument {} of `{builtin_name}` must be {expected}, not ", index + 1);
    with_trailing_type_name(ErrorKind::TypeError, prefix)
}

pub fn missing_method(name: &str, arity: usize) -> ErrorTemplate {
    let suffix = format!(" has no method `{name}` that takes {}", format_argument_count(arity));
    ErrorTemplate { kind: ErrorKind::NameError, prefix: String::new(), suffix: Some(suffix) }
}

pub fn missing_field(name: &str) -> ErrorTemplate {
    let suffix = Some(format!(" has no field `{name}`"));
    ErrorTemplate { kind: ErrorKind::TypeError, prefix: String::new(), suffix }
}

/// The error for calling a value that is not a function with `arity` parameters.
pub fn not_callable(arity: usize) -> ErrorTemplate {
    let suffix = format!(" with {}", format_argument_count(arity));
    ErrorTemplate {
        kind: ErrorKind::NameError,
        prefix: "cannot call ".into(),
        suffix: Some(suffix),
    }
}

pub fn with_fixed_message(kind: ErrorKind, message: impl Into<String>) -> ErrorTemplate {
    ErrorTemplate { kind, prefix: message.into(), suffix: None }
}

pub fn division_by_zero() -> ErrorTemplate {
    with_fixed_message(ErrorKind::ArithmeticError, "division by zero")
}

pub fn use_after_fini() -> ErrorTemplate {
    let suffix = " was used after `fini()`".into();
    ErrorTemplate { kind: ErrorKind::StateError, prefix: String::new(), suffix: Some(suffix) }
}

fn format_argument_count(count: usize) -> String {
    format!("{count} argument{}", if count == 1 { "" } else { "s" })
}
