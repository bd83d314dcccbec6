//! Builds the head of a message. Text that could end a line early is rejected.

/// Returns `true` if `text` is a valid method or header name.
pub fn is_token(text: &str) -> bool {
    let is_token_byte =
        |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
    !text.is_empty() && text.bytes().all(is_token_byte)
}

pub struct MessageWriter(pub Vec<u8>);

impl MessageWriter {
    const TYPICAL_SIZE: usize = 512;

    /// `method` is a token, and `target` is from a [`crate::Url`].
    pub fn start_request(method: &str, target: &str) -> Self {
        Self::start_message(&[method, " ", target, " HTTP/1.1\r\n"])
    }

    /// Returns `None` unless `status` is that of a final response.
    pub fn start_response(status: i64) -> Option<Self> {
        let status = u16::try_from(status).ok().filter(|status| (200..600).contains(status))?;
        let status = http::StatusCode::from_u16(status).ok()?;
        let reason = status.canonical_reason().unwrap_or_default();
        Some(Self::start_message(&["HTTP/1.1 ", status.as_str(), " ", reason, "\r\n"]))
    }

    fn start_message(parts: &[&str]) -> Self {
        let mut writer = Self(Vec::with_capacity(Self::TYPICAL_SIZE));
        writer.append_parts(parts);
        writer
    }

    #[inline]
    fn append_parts(&mut self, parts: &[&str]) {
        parts.iter().for_each(|part| self.0.extend_from_slice(part.as_bytes()));
    }

    /// Adds a field that comes from a program. The error is a message.
    pub fn add_checked_field(&mut self, name: &str, value: &str) -> Result<(), String> {
        if !is_token(name) {
            return Err(format!("{name:?} is not a valid header name"));
        }
        if value.bytes().any(|byte| byte.is_ascii_control() && byte != b'\t') {
            return Err(format!(
                "the value of the header `{name}` has a line break or another control character"
            ));
        }
        self.add_field(name, value);
        Ok(())
    }

    /// Adds a field that is known to be valid.
    #[inline]
    pub fn add_field(&mut self, name: &str, value: &str) {
        self.append_parts(&[name, ": ", value, "\r\n"]);
    }

    /// Ends the head, and returns the whole message.
    pub fn finish(mut self, body: &[u8]) -> Vec<u8> {
        self.0.reserve(2 + body.len());
        self.0.extend_from_slice(b"\r\n");
        self.0.extend_from_slice(body);
        self.0
    }
}
