//! HTTP/1.1 message framing (RFC 9112), URLs and TLS over any blocking stream.
//!
//! It is strict: a message that two parsers could frame differently is rejected.

mod head;
mod reader;
mod tls;
mod url;
mod writer;

pub use head::{BodyLength, Head, MAX_HEAD_BYTES, MAX_HEADER_COUNT, MessageKind, StartLine};
pub use reader::{MessageError, MessageReader};
pub use tls::{TlsStream, start_tls};
pub use url::{Url, decode_query, split_target};
pub use writer::{MessageWriter, is_token};
