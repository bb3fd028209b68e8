//! The owner of a binned container on the device.

use warpsmith_kernels_grouping::Pairs;
use warpsmith_kernels_grouping::bin::{Binning, bin_samples};
use warpsmith_runtime::{self as runtime, Stream};
use warpsmith_simt::Slice;
use warpsmith_views::{Binnable, BinnedView, BinnedViewMut, Bins, HostOneToMany};

use super::build::{build, looping};
use super::{OneToMany, RowOrder};
use crate::{Error, Items, Result, checks};

/// Values filed by the bin of a sample, in one or several histograms, so that kernels can find a sample's neighbours.
///
/// It is a [`OneToMany`] whose keys come from [`Bins`], and it reports errors in the same way.
///
/// ```
/// use warpsmith_primitives::{Binned, Bins, RowOrder};
/// use warpsmith_runtime::Device;
///
/// let stream = Device::emulated(1).stream(); // or `Device::best()?`
/// let (angles, layers) = (stream.upload(&[0.1, 3.0, 0.2, 0.15])?, stream.upload(&[0, 0, 0, 1])?);
/// let bins = Bins::new(-3.2..=3.2, 64, 2);
/// let mut hits = Binned::new(&stream, bins, 100)?;
/// hits.build(&stream, &angles, Some(layers.view()), RowOrder::Stable)?;
/// assert_eq!(hits.to_host(&stream)?.rows(bins.window(0, 0.0..=0.5)), [0, 2]);
/// # Ok::<(), warpsmith_primitives::Error>(())
/// ```
#[derive(Debug)]
pub struct Binned<T> {
    bins: Bins<T>,
    map: OneToMany,
}

impl<T: Binnable> Binned<T> {
    /// An empty container with room for `capacity` values, which its histograms share.
    ///
    /// # Errors
    /// [`Error::BadBins`], or as [`OneToMany::new`].
    pub fn new(stream: &Stream, bins: Bins<T>, capacity: u32) -> Result<Self> {
        match bins.flaw() {
            Some(reason) => Err(Error::BadBins { reason }),
            None => Ok(Self { bins, map: OneToMany::new(stream, bins.keys(), capacity)? }),
        }
    }

    /// Files the index of each sample in its bin. `histograms` names each sample's histogram; without it all go to
    /// the first.
    ///
    /// # Errors
    /// As [`OneToMany::build`].
    pub fn build<'a>(
        &mut self,
        stream: &Stream,
        samples: impl Into<Items<'a, T>>,
        histograms: Option<Slice<u32>>,
        order: RowOrder,
    ) -> Result<()> {
        let Items { view: samples, limit } = samples.into();
        let (samples, len) = (samples.cast(), samples.len());
        checks::same_length("histogram numbers", len, histograms.map_or(len, Slice::len))?;
        let histograms = histograms.unwrap_or_default();
        let (mut keys, mut indices) = (stream.alloc(len)?, stream.alloc(len)?);
        let (keys, indices) = (keys.view_mut(), indices.view_mut());
        let pairs = Pairs { keys: keys.read_only(), values: indices.read_only(), limit, vetted: 1 };
        self.map.admit(pairs)?;
        let job = Binning { samples, histograms, limit, keys, indices, bins: self.bins.cast(), tag: T::TAG };
        stream.launch(looping(stream, len), bin_samples(job, self.map.view_mut()))?;
        build(stream, pairs, self.map.view_mut(), order)
    }

    /// Fills the container from your own kernels, with values of your choice. See [`OneToMany::build_in_steps`].
    ///
    /// # Errors
    /// If a launch fails.
    pub fn build_in_steps(
        &mut self,
        stream: &Stream,
        count: impl FnOnce(BinnedViewMut<T>) -> runtime::Result<()>,
        fill: impl FnOnce(BinnedViewMut<T>) -> runtime::Result<()>,
    ) -> Result<()> {
        let bins = self.bins;
        self.map.build_in_steps(
            stream,
            |map| count(BinnedViewMut::new(bins, map)),
            |map| fill(BinnedViewMut::new(bins, map)),
        )
    }

    /// Waits for the device, and tells whether everything has fitted since the last check.
    ///
    /// # Errors
    /// As [`OneToMany::check`]. A histogram that is out of range is reported as a key.
    pub fn check(&mut self, stream: &Stream) -> Result<()> {
        self.map.check(stream)
    }

    /// Checks the container, and returns a copy of its map, which is read with the keys that [`Bins`] gives.
    ///
    /// # Errors
    /// As [`check`](Self::check).
    pub fn to_host(&mut self, stream: &Stream) -> Result<HostOneToMany> {
        self.map.to_host(stream)
    }

    /// The container, for a kernel to read.
    pub fn view(&self) -> BinnedView<'_, T> {
        BinnedView::new(self.bins, self.map.view())
    }
}
