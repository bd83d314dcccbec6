//! Plugin errors, and the runtime error that each one raises.

use super::abi;
use super::tlv::{DecodeError, MAX_PAYLOAD};
use crate::error::{PendingException, raise_error};
use crate::error_templates::ErrorKind::{IOError, NameError, StateError, TypeError, ValueError};
use crate::metadata::Plugin;

pub enum PluginError {
    /// The library cannot be found, opened or initialised, for this reason.
    Load(String),
    UnknownMethod,
    Finalised,
    /// The argument at this zero-based index cannot be encoded, for this reason.
    UnsupportedArgument(usize, &'static str),
    ArgumentTooLong(usize),
    TooManyArguments,
    /// The code of a failed call, with the plugin's message if it gave one.
    StatusCode(i32, Option<String>),
    /// The plugin reports a reply of this length, which exceeds its buffer.
    ReplyTooLong(usize),
    MalformedReply(DecodeError),
}

impl PluginError {
    #[cold]
    pub fn raise(self, plugin: &Plugin, method: &str) -> PendingException {
        let (kind, cause) = match self {
            Self::Load(cause) => (IOError, cause),
            Self::UnknownMethod => (NameError, "the plugin has no such method".into()),
            Self::Finalised => (StateError, "the box has been finalised".into()),
            Self::UnsupportedArgument(index, found) => {
                (TypeError, format!("argument {} cannot be sent to a plugin: {found}", index + 1))
            }
            Self::ArgumentTooLong(index) => {
                (ValueError, format!("argument {} is longer than {MAX_PAYLOAD} bytes", index + 1))
            }
            Self::TooManyArguments => (ValueError, "too many arguments".into()),
            Self::StatusCode(code, message) => {
                let (kind, description) = match code {
                    abi::SHORT_BUFFER => (ValueError, "short buffer"),
                    abi::BAD_TYPE => (TypeError, "bad type"),
                    abi::BAD_METHOD => (NameError, "bad method"),
                    abi::BAD_ARGUMENTS => (TypeError, "bad arguments"),
                    abi::FAILURE => (StateError, "plugin failure"),
                    abi::OUT_OF_MEMORY => (StateError, "out of memory"),
                    abi::BAD_UTF8 => (ValueError, "bad UTF-8"),
                    abi::BAD_INSTANCE => (StateError, "bad instance"),
                    abi::VERSION_MISMATCH => (StateError, "version mismatch"),
                    _ => (StateError, "unknown failure"),
                };
                (kind, message.unwrap_or_else(|| format!("{description} (code {code})")))
            }
            Self::ReplyTooLong(len) => {
                (ValueError, format!("malformed reply: {len} bytes do not fit its buffer"))
            }
            Self::MalformedReply(malformed) => {
                (ValueError, format!("malformed reply: {malformed}"))
            }
        };
        raise_error(kind, format!("plugin {}: {}.{method}: {cause}", plugin.library, plugin.name))
    }
}
