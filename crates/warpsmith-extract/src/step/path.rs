//! A row of steps that shares its start with others, so that thousands of layers take little memory.

use std::sync::Arc;

use super::Step;

#[derive(Clone, Default)]
pub(crate) struct Path(Option<Arc<Link>>);

struct Link {
    before: Path,
    step: Step,
    length: usize,
}

impl Path {
    pub fn then(&self, step: Step) -> Self {
        Self(Some(Arc::new(Link { before: self.clone(), step, length: self.len() + 1 })))
    }

    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |link| link.length)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    fn links(&self) -> impl Iterator<Item = &Link> {
        std::iter::successors(self.0.as_deref(), |link| link.before.0.as_deref())
    }

    /// The names of its steps, from the last to the first.
    pub fn names_backwards(&self) -> impl Iterator<Item = &'static str> {
        self.links().map(|link| link.step.name())
    }

    /// The steps after the first `count`.
    pub fn after(&self, count: usize) -> Vec<Step> {
        let mut steps: Vec<_> =
            self.links().take(self.len().saturating_sub(count)).map(|link| link.step.clone()).collect();
        steps.reverse();
        steps
    }

    /// Its first `count` steps.
    pub fn start(&self, count: usize) -> Self {
        self.links().find(|link| link.length == count + 1).map_or(self, |link| &link.before).clone()
    }

    /// Whether both are the very same path, and not only equal.
    pub fn is(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }

    pub fn written(&self) -> Vec<String> {
        self.after(0).iter().map(Step::to_string).collect()
    }
}

impl Drop for Path {
    /// Link by link, since recursion would fill the stack.
    fn drop(&mut self) {
        let mut next = self.0.take();
        while let Some(mut link) = next.and_then(Arc::into_inner) {
            next = link.before.0.take();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Path;
    use crate::step::BYTES;

    #[test]
    fn a_long_path_is_cut_and_dropped() {
        let path = (0..300_000).fold(Path::default(), |path, start| path.then(BYTES.with((start, None))));
        assert_eq!(path.start(2).written(), ["bytes:0", "bytes:1"]);
        assert_eq!(path.after(299_999)[0].to_string(), "bytes:299999");
    }
}
