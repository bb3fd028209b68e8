//! The kernels of `examples/track-hits`: they group a detector's hits by track, and sum up each track.

#![no_std]

use bytemuck::{Pod, Zeroable};
use warpsmith_simt::{Slice, SliceMut, kernel, module, thread};
use warpsmith_views::{OneToManyView, OneToManyViewMut};

module!(include_str!("../kernels.ptx"));

/// The size of a block.
pub const THREADS: u32 = 256;

/// A hit with less charge than this, in electrons, is noise.
pub const LEAST_CHARGE: u32 = 2000;

/// Where a particle crossed a layer of the detector.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Hit {
    /// The track that it was matched to.
    pub track: u32,
    /// Counted from the beam outwards, and below 32.
    pub layer: u32,
    /// In electrons.
    pub charge: u32,
}

/// What a track's hits add up to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Track {
    /// The number of hits.
    pub hits: u32,
    /// A bit for each layer that has a hit.
    pub layers: u32,
    /// The median of the hits' charges, which a rare large deposit does not move. It tells kinds of particle apart.
    pub median_charge: u32,
}

kernel! {
    /// Announces each hit that is not noise.
    pub fn count_hits(hits: Slice<Hit>, by_track: OneToManyViewMut) [max_threads = THREADS] {
        let index = thread::index_1d();
        if index < hits.len() && hits.load(index).charge >= LEAST_CHARGE {
            by_track.count(hits.load(index).track);
        }
    }
}

kernel! {
    /// Files the index of each of those hits under its track.
    pub fn file_hits(hits: Slice<Hit>, by_track: OneToManyViewMut) [max_threads = THREADS] {
        let index = thread::index_1d();
        if index < hits.len() && hits.load(index).charge >= LEAST_CHARGE {
            by_track.fill(hits.load(index).track, index as u32);
        }
    }
}

kernel! {
    /// Gives each track to a thread, which walks its hits.
    pub fn sum_up_tracks(hits: Slice<Hit>, by_track: OneToManyView, tracks: SliceMut<Track>) [max_threads = THREADS] {
        let number = thread::index_1d();
        if number >= tracks.len() {
            return;
        }
        let row = by_track.row(number as u32);
        let own_hits = || (0..row.len()).map(|place| hits.load(row.load(place) as usize));
        let mut track = Track { hits: row.len() as u32, ..Track::default() };
        for hit in own_hits() {
            track.layers |= 1 << hit.layer;
            // A track has few hits, so ranking each is cheaper than sorting them.
            if own_hits().filter(|other| other.charge < hit.charge).count() <= row.len() / 2 {
                track.median_charge = track.median_charge.max(hit.charge);
            }
        }
        tracks.store(number, track);
    }
}
