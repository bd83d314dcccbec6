//! TCP sockets whose operations suspend the current task instead of blocking the process.

mod listener;
mod resolver;
mod socket;

pub use listener::Listener;
pub use resolver::NameResolver;
pub use socket::{Socket, SocketHandle};

/// Formats an address for a message.
pub fn format_address(host: &str, port: u16) -> String {
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}
