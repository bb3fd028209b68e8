//! Which styles of a Word document hide their text.

use std::collections::HashMap;

use super::markup::{Event, read};

/// Whether an element such as `w:vanish` switches its property on (ECMA-376, the type ST_OnOff).
pub(super) fn is_on(value: Option<&str>) -> bool {
    !matches!(value, Some("0" | "false" | "off"))
}

/// The identifiers of the styles that hide, by themselves or through the style that they are based on.
pub(super) fn hiding(styles: &str) -> Vec<String> {
    /// Word allows no longer chain, and a file may have a loop.
    const LONGEST_CHAIN: usize = 16;
    let (mut current, mut hides, mut bases) = (String::new(), HashMap::new(), HashMap::new());
    read(styles, |event| {
        let Event::Start { name, attributes } = event else { return };
        let value = |key: &str| attributes.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str());
        match name {
            "w:style" => current = value("w:styleId").unwrap_or_default().to_owned(),
            "w:basedOn" => _ = bases.insert(current.clone(), value("w:val").unwrap_or_default().to_owned()),
            // Word hides the marks that it puts around a form from a web page, whose styles' names start so.
            "w:vanish" if !current.starts_with("z-") => _ = hides.insert(current.clone(), is_on(value("w:val"))),
            _ => {}
        }
    });
    let is_hiding = |&style: &&String| {
        let chain = std::iter::successors(Some(style), |style| bases.get(*style)).take(LONGEST_CHAIN);
        chain.into_iter().find_map(|style| hides.get(style).copied()).unwrap_or(false)
    };
    hides.keys().chain(bases.keys()).filter(is_hiding).cloned().collect()
}
