//! XML as a tree, with the prefixes of its names left aside.

use super::markup::{self, Event};

/// Deeper elements give their text to the one that holds them.
const DEEPEST: usize = 128;

/// An element, or a piece of text if it has no name.
#[derive(Debug, Default)]
pub(super) struct Element {
    pub name: String,
    pub text: String,
    pub attributes: Vec<(String, String)>,
    pub children: Vec<Element>,
}

fn local(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name)
}

impl Element {
    /// All of a file, as the children of an element with no name.
    pub fn of(markup: &str) -> Self {
        Self::giving(markup, &[], |_, _| {})
    }

    /// The same without the outermost elements of the `wanted` names. Each of those goes to `each` with the elements
    /// around it, so that a long file is never held as a whole.
    pub fn giving(markup: &str, wanted: &[&str], mut each: impl FnMut(&[Self], Self)) -> Self {
        let (mut open, mut too_deep) = (vec![Self::default()], 0usize);
        let mut close = |open: &mut Vec<Self>| {
            let is_wanted = |own: &Self| wanted.contains(&&*own.name);
            match open.pop() {
                Some(closed) if is_wanted(&closed) && !open.iter().any(is_wanted) => each(open, closed),
                closed => open.last_mut().into_iter().zip(closed).for_each(|(outer, own)| outer.children.push(own)),
            }
        };
        markup::read(markup, |event| match event {
            Event::Start { .. } if open.len() > DEEPEST => too_deep += 1,
            Event::Start { name, attributes } => {
                open.push(Self { name: local(name).into(), attributes: attributes.to_vec(), ..Self::default() });
            }
            Event::End { .. } if too_deep > 0 => too_deep -= 1,
            Event::End { .. } if open.len() > 1 => close(&mut open),
            // Indentation between elements is no text.
            Event::Text(text) if !(text.trim().is_empty() && text.contains('\n')) => {
                let piece = Self { text: text.into(), ..Self::default() };
                open.last_mut().into_iter().zip([piece]).for_each(|(outer, own)| outer.children.push(own));
            }
            _ => {}
        });
        while open.len() > 1 {
            close(&mut open);
        }
        open.pop().unwrap_or_default()
    }

    /// A name with a prefix is taken as it stands.
    pub fn attribute(&self, name: &str) -> Option<&str> {
        let found = self.attributes.iter().find(|(own, _)| own == name || local(own) == name);
        found.map(|(_, value)| &**value)
    }

    pub fn number(&self, name: &str) -> Option<f32> {
        self.attribute(name)?.parse().ok()
    }

    pub fn index(&self, name: &str) -> Option<usize> {
        self.attribute(name)?.parse::<u32>().ok().map(|own| own as usize)
    }

    pub fn is_set(&self, name: &str) -> bool {
        matches!(self.attribute(name), Some("1" | "true"))
    }

    pub fn child(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.name == name)
    }

    /// The first element at the end of a path of children.
    pub fn at(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |element, name| element.child(name))
    }

    /// Itself and all that it holds, in the order of the file.
    pub fn descendants(&self) -> impl Iterator<Item = &Self> {
        self.outside("/")
    }

    /// The same without the elements of one name.
    pub fn outside(&self, name: &'static str) -> impl Iterator<Item = &Self> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || {
            waiting.pop().inspect(|next| waiting.extend(next.children.iter().rev().filter(|own| own.name != name)))
        })
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> {
        self.descendants().filter(move |own| own.name == name)
    }

    pub fn find(&self, name: &str) -> Option<&Self> {
        self.descendants().find(|own| own.name == name)
    }

    /// All of its text, with a line for each paragraph.
    pub fn words(&self) -> String {
        let mut text = String::new();
        for own in self.descendants() {
            if own.name == "p" {
                markup::end_with(&mut text, '\n');
            }
            text += &own.text;
        }
        text
    }
}
