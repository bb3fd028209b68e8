//! Office Open XML and OpenDocument, which are ZIP archives of XML. Their media are members like any other.

use super::markup::Text;
use crate::{Contents, Role, metadata};

/// Adds a document's text and properties, if the archive's members are those of a document.
pub(crate) fn read(contents: &mut Contents) {
    let members = std::mem::take(&mut contents.members);
    let named = || members.iter().filter_map(|member| Some((member.name.as_deref()?, &member.bytes)));
    if named().any(|(name, _)| matches!(name, "[Content_Types].xml" | "content.xml")) {
        let (mut text, mut hidden_styles) = (Text::default(), Vec::new());
        let mut parts: Vec<_> = named().filter(|(name, _)| name.ends_with(".xml")).collect();
        // Styles come first, and slide 2 before slide 10.
        parts.sort_by_key(|(name, _)| (*name != "styles.xml", name.len(), *name));
        for (name, bytes) in parts {
            if name.starts_with("docProps/") || name == "meta.xml" {
                let region = contents.add("properties", format!("in {name:?}"), bytes, Role::MetadataWithFiles);
                metadata::xml::read(bytes, region, contents);
            } else if !name.contains("theme") && name != "settings.xml" {
                text.add(&metadata::text(bytes), &mut hidden_styles);
            }
        }
        text.add_to(contents);
    }
    contents.members = members;
}
