//! The bit-path search.

use std::path::PathBuf;

use pyo3::prelude::*;
use warpsmith_paths::{Search, Settings, Signatures};

use crate::error::{Result, json};
use crate::extract::Content;
use crate::place::{Place, Warned};

/// The keywords that override the settings.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Overrides {
    signatures: Option<Content>,
    bits: Option<String>,
    top: Option<usize>,
    max_bytes: Option<usize>,
    nodes: Option<usize>,
    time_limit: Option<f64>,
    early_stopping: Option<bool>,
}

impl Overrides {
    fn apply(&self, settings: &mut Settings) -> Result<()> {
        if let Some(bits) = &self.bits {
            settings.bit_pruning = bits.parse()?;
        }
        settings.output.top_n_results = self.top.unwrap_or(settings.output.top_n_results);
        settings.limits.max_bytes = self.max_bytes.unwrap_or(settings.limits.max_bytes);
        settings.memoization.max_entries = self.nodes.unwrap_or(settings.memoization.max_entries);
        settings.limits.seconds = self.time_limit.or(settings.limits.seconds);
        settings.early_stopping.enabled = self.early_stopping.unwrap_or(settings.early_stopping.enabled);
        Ok(())
    }
}

/// Gives the outcome as JSON, and the back end. A signature file that the settings name is looked for in `folder`.
#[pyfunction]
pub fn search_paths(
    py: Python,
    content: Content,
    config: Content,
    folder: PathBuf,
    mut overrides: Overrides,
    place: Place,
) -> Result<Warned<(String, &'static str)>> {
    py.detach(|| {
        let mut settings = Settings::parse(&config.read()?)?;
        overrides.apply(&mut settings)?;
        let named = settings.signature_dictionary_path.take().filter(|path| !path.as_os_str().is_empty());
        let signatures = match overrides.signatures.take().or(named.map(|path| Content::Path(folder.join(path)))) {
            Some(file) => Signatures::parse(&file.read()?)?,
            None => Signatures::built_in(),
        };
        let is_worth_a_gpu = warpsmith::is_search_worth_a_gpu(&settings);
        let (search, input) = (Search::new(settings, signatures)?, content.read()?);
        place.run(is_worth_a_gpu, |device| match device {
            Some(device) => Ok((json(&search.clone().on(device.clone()).run(&input)?)?, "cuda")),
            None => Ok((json(&search.run(&input)?)?, "cpu")),
        })
    })
}
