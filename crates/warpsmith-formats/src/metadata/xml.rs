//! Properties written in XML: XMP, and those of Office and OpenDocument files.

use crate::Contents;
use crate::document::markup::{self, Event};

/// Adds a field for each element that holds text, and for each attribute of an XMP description.
pub(crate) fn read(bytes: &[u8], region: Option<usize>, contents: &mut Contents) {
    // Each open element's name as a property. Lists and typed values only wrap the property around them.
    let mut open: Vec<Option<String>> = Vec::new();
    markup::read(&super::text(bytes), |event| match event {
        Event::Start { name, attributes } => {
            let own_name = attributes.iter().find(|(key, _)| matches!(key.as_str(), "name" | "meta:name"));
            let is_wrapper = name.starts_with("rdf:") || name.starts_with("vt:");
            open.push(match own_name {
                Some((_, own_name)) => Some(own_name.clone()),
                None if is_wrapper => open.last().cloned().flatten(),
                None => Some(name.to_owned()),
            });
            let is_property =
                |key: &str| !["xmlns", "rdf:about", "rdf:parseType", "xml:"].iter().any(|start| key.starts_with(start));
            for (key, value) in attributes.iter().filter(|(key, _)| name == "rdf:Description" && is_property(key)) {
                contents.add_field(region, key, value, super::is_written(key));
            }
        }
        Event::End { .. } => _ = open.pop(),
        Event::Text(text) => {
            if let Some(Some(name)) = open.last() {
                // A name with no prefix is one that the user gave, except among Office's counts of pages and words.
                let is_custom =
                    !name.contains(':') && open.len() > 2 && !name.ends_with("Parts") && !name.ends_with("Pairs");
                contents.add_field(region, name, text.trim(), super::is_written(name) || is_custom);
            }
        }
    });
}
