//! Reads settings and signature files.

use serde::de::DeserializeOwned;
use serde_path_to_error::{Deserializer, Track};

use crate::{Error, Result};

/// JSON is YAML too, so one parser reads both, whatever the file is called.
pub(crate) fn parse<T: DeserializeOwned>(file: &[u8]) -> Result<T> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(file);
    if is_malformed || text.contains('\0') {
        return Err(Error::Invalid("it is not text in UTF-8, or in UTF-16 with a BOM; save it as UTF-8".into()));
    }
    let mut track = Track::new();
    let parsed =
        serde_saphyr::with_deserializer_from_str(&text, |yaml| T::deserialize(Deserializer::new(yaml, &mut track)));
    parsed.map_err(|error| {
        let (key, error) = (track.path(), error.without_snippet());
        Error::Invalid(if key.iter().len() == 0 { error.to_string() } else { format!("{key}: {error}") })
    })
}
