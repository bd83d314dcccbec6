//! Detects Hakorune's `canonical_transport_v1` JSON, which changes too often to be imported.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::error::Error;

const MARKER_KEY: &str = "canonical_transport_v1";

/// A module, a function or a function's metadata. Each may have the marker key.
#[derive(Deserialize)]
struct Outline {
    canonical_transport_v1: Option<IgnoredAny>,
    metadata: Option<Box<Outline>>,
    #[serde(default)]
    functions: Vec<Outline>,
}

impl Outline {
    fn has_marker(&self) -> bool {
        self.canonical_transport_v1.is_some()
            || self.metadata.as_deref().into_iter().chain(&self.functions).any(Self::has_marker)
    }
}

/// Returns an error if the JSON `text` is in the unstable dialect.
pub fn reject_unstable_dialect(text: &str) -> Result<(), Error> {
    if text.contains(MARKER_KEY)
        && serde_json::from_str::<Outline>(text).is_ok_and(|outline| outline.has_marker())
    {
        let message = format!(
            "this file is in Hakorune's unstable `{MARKER_KEY}` format, which cannot be imported; \
             compile its source instead, with `ny run FILE` or `nyfront FILE --emit-mir-json OUT`"
        );
        return Err(Error::at_path("$", message));
    }
    Ok(())
}
