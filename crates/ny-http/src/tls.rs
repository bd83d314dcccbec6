//! TLS clients that verify certificates against the system's roots.

use std::io::{self, Read, Write};
use std::sync::{Arc, OnceLock};

use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

pub struct TlsStream<S: Read + Write>(Box<StreamOwned<ClientConnection, S>>);

/// Reads the roots, or those that `SSL_CERT_FILE` or `SSL_CERT_DIR` names.
fn load_config() -> io::Result<Arc<ClientConfig>> {
    static CONFIG: OnceLock<Arc<ClientConfig>> = OnceLock::new();
    if let Some(config) = CONFIG.get() {
        return Ok(Arc::clone(config));
    }
    let (mut roots, loaded) = (RootCertStore::empty(), rustls_native_certs::load_native_certs());
    if roots.add_parsable_certificates(loaded.certs).0 == 0 {
        let cause = loaded.errors.first().map(|error| format!(": {error}")).unwrap_or_default();
        return Err(io::Error::other(format!("no root certificate could be loaded{cause}")));
    }
    #[expect(
        deprecated,
        reason = "the post-quantum provider adds minutes of C compilation to each build"
    )]
    let builder =
        ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let builder = builder.with_safe_default_protocol_versions().map_err(io::Error::other)?;
    let config = builder.with_root_certificates(roots).with_no_client_auth();
    Ok(Arc::clone(CONFIG.get_or_init(|| Arc::new(config))))
}

/// Performs the handshake with `host` over `stream`.
pub fn start_tls<S: Read + Write>(host: &str, mut stream: S) -> io::Result<TlsStream<S>> {
    let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
    let mut connection =
        Box::new(ClientConnection::new(load_config()?, name).map_err(io::Error::other)?);
    while connection.is_handshaking() {
        connection.complete_io(&mut stream)?;
    }
    Ok(TlsStream(Box::new(StreamOwned::new(*connection, stream))))
}

impl<S: Read + Write> Read for TlsStream<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer) {
            // Many servers omit `close_notify`. The message's own framing detects a truncation.
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(0),
            result => result,
        }
    }
}

impl<S: Read + Write> Write for TlsStream<S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
