//! Office Open XML and OpenDocument, which are ZIP archives of XML. Their media are members like any other.

mod drawing;
pub(crate) mod locked;
mod open_document;
mod package;
mod sheets;
mod slides;
mod word;

use self::package::Package;
use super::markup::Text;
use crate::{Contents, Member, Role, metadata};

/// Each of them costs a pass over the links.
const MOST_MEDIA: usize = 256;

/// Adds a document's text and properties, if the archive's members are those of a document.
pub(crate) fn read(contents: &mut Contents, budget: u64) {
    let mut members = std::mem::take(&mut contents.members);
    let mut package = Package::new(&members, budget);
    if locked::is_locked(&package) {
        contents.locked.push(String::new());
        // What is encrypted means nothing as it stands.
        members.retain(|member| matches!(member.name.as_deref(), Some("mimetype" | "META-INF/manifest.xml")));
    } else if package.has("[Content_Types].xml") || package.has("content.xml") {
        join_text(&members, contents, budget);
        word::read(&mut package);
        sheets::read(&mut package);
        slides::read(&mut package);
        open_document::read(&mut package);
        package.finish(contents);
    }
    contents.members = members;
}

/// Joins the text of all parts, whatever they are for, and finds the media that none of them names.
fn join_text(members: &[Member], contents: &mut Contents, mut budget: u64) {
    let named = || members.iter().filter_map(|member| Some((member.name.as_deref()?, member)));
    let is_link = |name: &str| name.ends_with(".rels") || matches!(name, "content.xml" | "styles.xml");
    let mut parts: Vec<_> = named().filter(|(name, _)| name.ends_with(".xml") || is_link(name)).collect();
    // Styles come first, and slide 2 before slide 10.
    parts.sort_by_key(|(name, _)| (*name != "styles.xml", name.len(), *name));
    let media = named().map(|(name, _)| name).filter(|name| !name.ends_with(".xml") && !name.ends_with(".rels"));
    let mut unused: Vec<_> = media.take(MOST_MEDIA).filter(|name| is_used_by_link(name)).collect();
    let mut text = Text::default();
    for (name, part) in parts {
        let unpacked = part.unpack(budget);
        let Some(left) = budget.checked_sub(unpacked.weight) else {
            contents.leave_out(format!("the text of {name:?} and of later parts is not joined: past the budget"));
            break;
        };
        let bytes = unpacked.bytes.read().unwrap_or_default();
        budget = left;
        if is_link(name) {
            unused.retain(|name| memchr::memmem::find(&bytes, file_name(name).as_bytes()).is_none());
        }
        if name.ends_with(".rels") {
        } else if name.starts_with("docProps/") || name == "meta.xml" {
            let region = contents.add("properties", format!("in {name:?}"), &bytes, Role::MetadataWithFiles);
            metadata::xml::read(&bytes, region, contents);
        } else if !name.contains("theme") && name != "settings.xml" {
            text.add(&metadata::text(&bytes));
        }
    }
    text.add_to(contents, "in the document's text");
    contents.unused = unused.into_iter().map(String::from).collect();
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether a part that is used has its name in a relationship, or in OpenDocument straight in the XML.
fn is_used_by_link(name: &str) -> bool {
    let is_plain = file_name(name).bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    is_plain && !name.starts_with("Thumbnails/") && !name.starts_with("Object")
}
