//! The built-in boxes that the core language depends on.

use super::{Payload, Str, Strong};
use crate::layout::ClassId;

/// The value that a runtime error throws.
pub struct ErrorBox {
    pub kind: Strong<Str>,
    pub message: Strong<Str>,
}

// SAFETY: no other payload has this class, and it traces nothing.
unsafe impl Payload for ErrorBox {
    const CLASS: ClassId = ClassId::ERROR;

    fn format_text(&self) -> Option<Strong<Str>> {
        Some(self.message.clone())
    }
}

/// A JSON integer beyond the range of an Integer: an optional minus sign, and digits.
pub struct JsonNumber(pub Box<str>);

// SAFETY: no other payload has this class, and it traces nothing.
unsafe impl Payload for JsonNumber {
    const CLASS: ClassId = ClassId::JSON_NUMBER;

    fn format_text(&self) -> Option<Strong<Str>> {
        Some(Str::new(&self.0))
    }
}
