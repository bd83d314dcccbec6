//! URLs and request targets.

use std::borrow::Cow;

use http::Uri;
use percent_encoding::{AsciiSet, utf8_percent_encode};

/// The printable characters that a URL must not contain literally. Non-ASCII ones are also encoded.
const ENCODED_CHARACTERS: &AsciiSet =
    &AsciiSet::EMPTY.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

#[derive(Debug, PartialEq, Eq)]
pub struct Url {
    pub is_secure: bool,
    /// The value of the Host header.
    pub authority: String,
    /// A name or an address, without brackets.
    pub host: String,
    pub port: u16,
    /// The path and the query.
    pub target: String,
}

impl Url {
    /// The error is the reason why `text` is not an HTTP or HTTPS URL.
    pub fn parse(text: &str) -> Result<Url, String> {
        let encoded = utf8_percent_encode(text, ENCODED_CHARACTERS).to_string();
        let uri: Uri = encoded.parse().map_err(|error| format!("{error}"))?;
        let (is_secure, authority) = match (uri.scheme_str(), uri.authority()) {
            (Some(scheme @ ("http" | "https")), Some(authority)) => (scheme == "https", authority),
            _ => return Err("it must start with http:// or https://".into()),
        };
        let (host, default_port) = (authority.host(), if is_secure { 443 } else { 80 });
        if authority.as_str().contains('@') {
            return Err("credentials belong in the header `authorization`".into());
        }
        let port = match &authority.as_str()[host.len()..] {
            "" | ":" => default_port,
            _ => authority.port_u16().ok_or("the port must be a number up to 65535")?,
        };
        let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        Ok(Url {
            is_secure,
            authority: authority.to_string(),
            host: host.trim_matches(['[', ']']).into(),
            port,
            target: format!("{}{query}", uri.path()),
        })
    }
}

/// Returns the path and the query of a request target, which may be an absolute URL.
pub fn split_target(target: &str) -> (&str, &str) {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    match path.split_once("://").filter(|_| !path.starts_with('/')) {
        Some((_, rest)) => (rest.find('/').map_or("/", |index| &rest[index..]), query),
        None => (path, query),
    }
}

pub fn decode_query(query: &str) -> impl Iterator<Item = (Cow<'_, str>, Cow<'_, str>)> {
    form_urlencoded::parse(query.as_bytes())
}
