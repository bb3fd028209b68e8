//! The sweep alone, for the workspace's differential tests and benchmarks. It may change in any release.

use warpsmith_runtime::{Result, Stream};
use warpsmith_types::sweep::{Hit, Rhythm, Tables, View};

pub use crate::layout::Layout;
use crate::layout::{Depth, Reading, Sameness, Source, swept_layouts};
use crate::search::Wanted;
pub use crate::sweep::{Capacity, Magic, Treatment};
use crate::sweep::{Gpu, Outline, Place, Plan, Rules};
pub use crate::wide;
use warpsmith_formats::Surface;

/// A picture, and the rules that it is swept by.
pub struct Sweep {
    surface: Surface,
    layouts: Vec<Layout>,
    rules: Rules,
}

impl Sweep {
    /// For 8-bit grey, grey and alpha, RGB or RGBA pixels, by the number of `channels`.
    pub fn new(width: u32, height: u32, channels: usize, pixels: Vec<u8>) -> Self {
        let surface = Surface::picture(width, height, channels, pixels);
        let source = Source::of(&surface);
        let sameness = Sameness::of(source.picture().expect("it was made as one"), source.bytes);
        let outline = Outline::new(&source, swept_layouts(&source, Depth::Full, &sameness), Depth::Full, &sameness);
        let layouts = outline.routes.into_iter().map(|route| route.layout).collect();
        Self { surface, layouts, rules: Rules::new(&Self::magics()) }
    }

    fn plan<'a>(&self, source: &'a Source<'a>) -> Plan<'a> {
        let sameness = Sameness::of(source.picture().expect("it was made as one"), source.bytes);
        Plan::new(source, Outline::new(source, self.layouts.clone(), Depth::Full, &sameness).into())
    }

    /// Indexed by a hit's stream.
    pub fn treatments(&self) -> Vec<Treatment> {
        self.plan(&Source::of(&self.surface)).outline.treatments.clone()
    }

    /// Indexed by a hit's kind.
    pub fn magics() -> Vec<Magic> {
        Wanted::new(None).magics(Depth::Full)
    }

    pub fn tables(&self) -> &Tables {
        self.rules.tables()
    }

    /// Drops all but some of the streams.
    pub fn retain(&mut self, keep: impl FnMut(&Layout) -> bool) {
        self.layouts.retain(keep);
    }

    /// Indexed by a hit's stream.
    pub fn streams(&self) -> &[Layout] {
        &self.layouts
    }

    /// The layouts that a stream stands for.
    pub fn views(&self, stream: usize) -> Vec<(View, Layout)> {
        self.layouts[stream].views().map(|view| (view, self.layouts[stream].through(view))).collect()
    }

    pub fn rhythm(&self, stream: usize) -> Rhythm {
        self.with_reading(&self.layouts[stream], |reading| reading.rhythm())
    }

    pub fn read(&self, layout: &Layout, bit_offset: u64) -> Vec<u8> {
        self.with_reading(layout, |reading| reading.read(bit_offset, usize::MAX))
    }

    fn with_reading<T>(&self, layout: &Layout, act: impl FnOnce(&Reading) -> T) -> T {
        act(&Reading::new(&Source::of(&self.surface), layout.clone()).expect("the layout fits the picture"))
    }

    /// The layouts and the offsets that a sweep examines.
    pub fn size(&self) -> (u64, u64) {
        let source = Source::of(&self.surface);
        let plan = self.plan(&source);
        (plan.layouts(), plan.offsets())
    }

    /// All hits, sorted: on `gpu` if there is one, with its usual capacity unless another is given.
    pub fn hits(&self, gpu: Option<&Stream>, capacity: Option<Capacity>) -> Result<Vec<Hit>> {
        let (source, mut hits) = (Source::of(&self.surface), Vec::new());
        let gpu = gpu.map(|stream| Gpu { stream, capacity: capacity.unwrap_or_default(), sharing: None });
        let plan = self.plan(&source);
        Place::of(&plan, gpu)?
            .sweep(&plan, &self.rules, &|_| std::ops::ControlFlow::Continue(()), &mut |batch| hits.extend(batch))?;
        hits.sort_unstable();
        Ok(hits)
    }
}
