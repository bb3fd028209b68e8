//! The parts of a document and the links between them, with what has been read out of them so far.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};

use crate::document::element::Element;
use crate::document::look;
use crate::document::manuscript::Manuscript;
use crate::{Contents, Member, Role, Unseen, metadata};

pub(super) struct Package<'a> {
    parts: BTreeMap<&'a str, &'a Member>,
    /// Parts may name each other without end, so each reading of one is paid for.
    budget: Cell<u64>,
    pub text: Manuscript,
    /// For each picture that is used, what the use that shows the most of it leaves unseen.
    pictures: BTreeMap<String, Option<Unseen>>,
    /// Other parts that are not shown.
    pub unseen: BTreeMap<String, Unseen>,
    /// The name and the source of each.
    pub macros: Vec<(String, String)>,
}

/// The relationships of one part: the kind and the target of each, by its identifier.
pub(super) struct Links(HashMap<String, (String, String)>);

impl Links {
    pub fn target(&self, identifier: Option<&str>) -> Option<&str> {
        self.0.get(identifier?).map(|(_, target)| &**target)
    }

    /// In the order in which the text of parts is joined.
    pub fn of_kind(&self, kinds: &[&str]) -> Vec<&str> {
        let links = self.0.values().filter(|(kind, _)| kinds.contains(&&**kind));
        let mut targets = Vec::from_iter(links.map(|(_, target)| &**target));
        targets.sort_by_key(|target| (target.len(), *target));
        targets
    }

    pub fn first(&self, kind: &str) -> &str {
        self.of_kind(&[kind]).first().copied().unwrap_or_default()
    }
}

impl<'a> Package<'a> {
    pub fn new(members: &'a [Member], budget: u64) -> Self {
        Self {
            parts: members.iter().filter_map(|member| Some((member.name.as_deref()?, member))).collect(),
            budget: budget.into(),
            text: Manuscript::default(),
            pictures: BTreeMap::new(),
            unseen: BTreeMap::new(),
            macros: Vec::new(),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.parts.contains_key(name)
    }

    /// In the order in which the text of parts is joined.
    pub fn names(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<&'a str> {
        let mut names = Vec::from_iter(self.parts.keys().copied().filter(|name| is_wanted(name)));
        names.sort_by_key(|name| name.len());
        names
    }

    /// A part that is missing is empty.
    pub fn bytes(&self, name: &str) -> Vec<u8> {
        let Some(part) = self.parts.get(name).filter(|_| self.budget.get() > 0) else { return Vec::new() };
        let unpacked = part.unpack(self.budget.get());
        self.budget.set(self.budget.get().saturating_sub(unpacked.bytes.len() as u64));
        unpacked.bytes.read().unwrap_or_default().into_owned()
    }

    pub fn markup(&self, name: &str) -> String {
        metadata::text(&self.bytes(name)).into_owned()
    }

    pub fn tree(&self, name: &str) -> Element {
        Element::of(&self.markup(name))
    }

    pub fn links(&self, part: &str) -> Links {
        let (folder, name) = part.split_at(part.rfind('/').map_or(0, |slash| slash + 1));
        let tree = self.tree(&format!("{folder}_rels/{name}.rels"));
        let link = |own: &Element| {
            let (kind, target) = (own.attribute("Type")?.rsplit('/').next()?, own.attribute("Target")?);
            let mut path = Vec::new();
            for step in if target.starts_with('/') { "" } else { folder }.split('/').chain(target.split('/')) {
                match step {
                    "" | "." => {}
                    ".." => _ = path.pop(),
                    _ => path.push(step),
                }
            }
            Some((own.attribute("Id")?.to_owned(), (kind.to_owned(), path.join("/"))))
        };
        Links(tree.all("Relationship").filter_map(link).collect())
    }

    /// The name of the main part, if it lies in this folder.
    pub fn main_part(&self, folder: &str, usual: &str) -> Option<String> {
        let named = self.links("").first("officeDocument").to_owned();
        [named, format!("{folder}{usual}")].into_iter().find(|name| name.starts_with(folder) && self.has(name))
    }

    /// Notes one use of a picture, with the share that is cut off at each side.
    pub fn show_picture(&mut self, name: &str, cuts: [f32; 4], area: &str) {
        let (own, known) = (look::cropped(cuts, area), self.pictures.get(name));
        if known.is_none_or(|known| known.is_some() && own.as_ref().is_none_or(|own| own.is_ordinary)) {
            self.pictures.insert(name.into(), own);
        }
    }

    /// Notes the pictures and the objects in some of a part.
    pub fn show_media(&mut self, element: &Element, links: &Links, area: &str) {
        // A drawing is there a second time for older programs.
        for own in element.outside("Fallback") {
            let (link, cuts) = match &*own.name {
                "blipFill" => {
                    let cut = |side| own.child("srcRect").and_then(|cuts| cuts.number(side)).unwrap_or(0.0) / 1e5;
                    (own.child("blip").and_then(|blip| blip.attribute("embed")), ["l", "t", "r", "b"].map(cut))
                }
                "imagedata" => {
                    let cut = |side| match own.attribute(side).and_then(|cut| cut.strip_suffix('f')) {
                        Some(fixed) => fixed.parse().unwrap_or(0.0) / 65536.0,
                        None => own.number(side).unwrap_or(0.0),
                    };
                    (own.attribute("r:id"), ["cropleft", "croptop", "cropright", "cropbottom"].map(cut))
                }
                _ => continue,
            };
            links.target(link).into_iter().for_each(|name| self.show_picture(name, cuts, area));
        }
    }

    /// Notes the files that a part embeds. Those in a wrapper of their own are met when that is opened.
    pub fn show_objects(&mut self, links: &Links, area: &str) {
        for name in links.of_kind(&["package", "oleObject"]).into_iter().filter(|name| !name.ends_with(".bin")) {
            let place = ["in an embedded object", area].join(if area.is_empty() { "" } else { ", " });
            self.unseen.insert(name.into(), Unseen::new(place, false));
        }
    }

    pub fn finish(mut self, contents: &mut Contents) {
        for chart in self.names(|name| name.contains("/charts/chart") && name.ends_with(".xml")) {
            for name in self.links(chart).of_kind(&["package"]) {
                self.unseen.insert(name.into(), Unseen::new("in the workbook behind a chart", true));
            }
        }
        if self.budget.get() == 0 {
            contents.leave_out("some of the document is not checked for hidden text: past the budget");
        }
        contents.unseen = self.unseen;
        contents.unseen.extend(self.pictures.into_iter().filter_map(|(name, unseen)| Some((name, unseen?))));
        for (name, source) in self.macros {
            contents.add("macro", format!("in the source of the macro {name:?}"), source.as_bytes(), Role::HiddenText);
        }
        self.text.add_to(contents);
    }
}
