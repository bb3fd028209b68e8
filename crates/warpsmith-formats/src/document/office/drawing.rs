//! The colours and fills of DrawingML, which all three kinds of Office file share.

use std::collections::HashMap;

use crate::document::element::Element;
use crate::document::look::{BLACK, Ground, Rgb, WHITE, from_hex};

/// The colours of a theme by their names.
#[derive(Default)]
pub(super) struct Theme(HashMap<String, Rgb>);

impl Theme {
    /// `map` is the `clrMap` that gives the colours of text and ground their second names.
    pub fn new(theme: &Element, map: Option<&Element>) -> Self {
        let listed = theme.find("clrScheme").into_iter().flat_map(|scheme| &scheme.children);
        let mut colours =
            HashMap::from_iter(listed.filter_map(|own| Some((own.name.clone(), Self::default().colour(own)?))));
        for (name, usual) in [("bg1", "lt1"), ("tx1", "dk1"), ("bg2", "lt2"), ("tx2", "dk2")] {
            let colour = colours.get(map.and_then(|map| map.attribute(name)).unwrap_or(usual)).copied();
            colours.extend(colour.map(|colour| (name.to_owned(), colour)));
        }
        Self(colours)
    }

    pub fn named(&self, name: &str) -> Option<Rgb> {
        self.0.get(name).copied()
    }

    /// The colour that an element holds, unless it is shaded or partly transparent.
    pub fn colour(&self, holder: &Element) -> Option<Rgb> {
        let own = holder.children.first()?;
        own.children.iter().all(|change| change.name == "alpha" && change.number("val") == Some(1e5)).then_some(())?;
        match (&*own.name, own.attribute("val")?) {
            ("srgbClr", digits) => from_hex(digits),
            ("sysClr", _) => from_hex(own.attribute("lastClr")?),
            ("schemeClr", name) => self.named(name),
            ("prstClr", "black") => Some(BLACK),
            ("prstClr", "white") => Some(WHITE),
            _ => None,
        }
    }

    /// The fill that some properties state. The inner value is missing if they state that there is none.
    pub fn fill(&self, properties: &Element) -> Option<Option<Ground>> {
        properties.children.iter().find_map(|own| match &*own.name {
            "noFill" => Some(None),
            "solidFill" => Some(Some(self.colour(own).map_or(Ground::Unknown, Ground::Plain))),
            "gradFill" | "blipFill" | "pattFill" | "grpFill" => Some(Some(Ground::Unknown)),
            _ => None,
        })
    }

    /// The fill of a shape, by its properties or else by its style.
    pub fn fill_of_shape(&self, shape: &Element) -> Option<Option<Ground>> {
        let by_style = shape.at(&["style", "fillRef"]).filter(|own| own.index("idx") != Some(0));
        let by_style = by_style.map(|own| match self.colour(own).filter(|_| own.index("idx") == Some(1)) {
            Some(colour) => Some(Ground::Plain(colour)),
            None => Some(Ground::Unknown),
        });
        shape.child("spPr").and_then(|own| self.fill(own)).or(by_style)
    }
}
