//! Office Open XML and OpenDocument, which are ZIP archives of XML. Their media are members like any other.

use super::markup::Text;
use crate::{Contents, Role, metadata};

/// Each of them costs a pass over the links.
const MOST_MEDIA: usize = 256;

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
        // A part is used through a relationship, or in OpenDocument straight from the XML.
        let links: Vec<_> = named()
            .filter(|(name, _)| name.ends_with(".rels") || matches!(*name, "content.xml" | "styles.xml"))
            .collect();
        let is_unused = |name: &&str| {
            let own = name.rsplit('/').next().unwrap_or(name).as_bytes();
            let is_plain = own.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(byte));
            is_plain
                && !name.starts_with("Thumbnails/")
                && !name.starts_with("Object")
                && links.iter().all(|(_, xml)| memchr::memmem::find(xml, own).is_none())
        };
        let media = named().map(|(name, _)| name).filter(|name| !name.ends_with(".xml") && !name.ends_with(".rels"));
        contents.unused = media.take(MOST_MEDIA).filter(is_unused).map(String::from).collect();
    }
    contents.members = members;
}
